"""The known answers on the real market."""

import datetime as dt

import pytest
from msgspec.structs import astuple

from bokgi.app.submit import run_here
from bokgi.domain.errors import BadInput
from bokgi.lib.records.account.quotes import Quotes
from bokgi_contracts.discovery.events import Trigger
from tests.support.hand_made import judged

on = dt.date.fromisoformat


def run(desk, date, **flags):
    return run_here(Trigger(date=on(date), **flags), desk)


def test_2026_05_26_selects_069540(real_desk):
    result = run(real_desk, "2026-05-26")
    pick = result.selected
    assert judged(real_desk, "D1", date=result.date)[0]["fed_net_liquidity_usd_b"] == pytest.approx(5931, abs=1)
    assert (result.macro.regime, result.macro.verdict) == ("L_UP_S_UP_BULL", "POSITIVE")
    assert astuple(result.funnel) == (200, 28, 23, 12, 8, 8)
    assert [candidate.code for candidate in result.candidates[:4]] == ["069540", "009150", "356680", "011070"]
    assert (pick.code, pick.primary_theme, pick.theme_rank) == ("069540", "광통신(광케이블/광섬유 등)", 2)
    figures = (pick.stock_rs, pick.theme_rs, pick.accel_ratio, pick.ea_z, pick.final_score)
    assert figures == pytest.approx((4.4685, 1.2008, 2.1831, 1.8405, 3.7813), abs=5e-5)

    [held] = judged(real_desk, "D8", date=on("2026-06-24"))[1].positions
    assert (held.entry_price, held.exit_date, held.current_ret < -0.6) == (7100, on("2026-06-25"), True)


def test_2026_06_10_has_no_candidate_after_d4(real_desk):
    result = run(real_desk, "2026-06-10", ignore_macro=True)
    assert (result.status, result.stopped_at, astuple(result.funnel)[:4]) == ("NO_CANDIDATE", "D4", (200, 7, 6, 0))


def test_2022_11_15_is_passed_on_a_bear_signal(real_desk):
    result = run(real_desk, "2022-11-15")
    assert (result.status, result.macro.regime, result.macro.verdict) == ("MACRO_PASS", "L_UP_S_UP_BULL", "NEGATIVE")


def test_2022_03_17_is_neutral_with_industries_as_themes(real_desk):
    result = run(real_desk, "2022-03-17")
    assert (result.macro.regime, result.macro.verdict) == ("L_DOWN_S_DOWN", "NEUTRAL")
    assert "note.industries" in [note.key for note in result.notes]
    assert astuple(result.funnel)[:5] == (200, 34, 23, 12, 12)
    assert (result.selected.code, result.selected.final_score) == ("215100", pytest.approx(1.6120, abs=5e-5))


def test_the_pick_of_2025_06_24_is_halted_next_day_so_never_traded(real_desk):
    result = run(real_desk, "2025-06-24")
    assert astuple(result.funnel)[:5] == (200, 42, 34, 20, 20)
    assert (result.selected.code, result.selected.final_score) == ("201490", pytest.approx(5.5860, abs=5e-5))
    _, review = judged(real_desk, "D8", date=on("2025-06-25"))
    assert (review.positions, [trip.outcome for trip in review.settled]) == ((), ["halted_at_entry"])


def test_2026_06_03_is_no_session(real_desk):
    with pytest.raises(BadInput, match="2026-06-02 and 2026-06-04"):
        run(real_desk, "2026-06-03")


def test_the_crash_of_2026_06_23_flags_its_pick_and_raises_no_exposure(real_desk):
    result = run(real_desk, "2026-06-23")
    assert (result.selected.code, result.selected.overheated, result.selected.plan.stop) == ("320000", True, 18_220)
    assert (result.stress.key, result.verdicts.D7.suggested_exposure) == ("stress.crash", pytest.approx(0.3))


def test_the_known_overheated_stocks_and_peer_groups(real_desk):
    day = on("2026-06-23")
    quotes = Quotes(real_desk.snapshot(day), real_desk.calendar(), real_desk.settings, day)
    cases = {"069540": "2026-05-26", "079650": "2026-06-23", "009150": "2026-06-22"}
    assert [bool(quotes.overheated(code, on(date))) for code, date in cases.items()] == [True, True, False]
    groups = [quotes.theme(code, day) for code in ("034730", "105560", "086790", "005930", "005935", "000660")]
    assert groups == ["지주사", "은행", "은행", *["반도체 대표주(생산)"] * 3]
