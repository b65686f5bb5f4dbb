"""D8, on a pick made on T0 at 1,120 and whatever its bars do next."""

import datetime as dt
import shutil

import polars as pl
import pytest

from bokgi.app.submit import run_here
from bokgi.domain.calendar import in_seoul
from bokgi_contracts.discovery.events import Trigger
from tests.support.hand_made import (
    T0,
    backdrop,
    bear_signal,
    day,
    halt,
    judged,
    kospi,
    market_tables,
    one_leader,
    stock,
    table,
)
from tests.support.markets import desk_at, load

CODE = "000010"
ENTRY = {"open": 1200, "close": 1200}


@pytest.fixture(scope="module")
def picked(desk_with):
    desk = desk_with(one_leader())
    assert run_here(Trigger(date=T0), desk).selected.code == CODE
    return desk.settings.home


@pytest.fixture
def review(picked, tmp_path):
    def review(bars, sessions=None, listing=None, **tables):
        """D8 after this many sessions; by default, on the last of `bars`."""
        sessions = sessions or len(bars)
        today, home = day(sessions), tmp_path / f"after {sessions}"
        shutil.copytree(picked, home, ignore=shutil.ignore_patterns("reports"))
        others = [stock(code, [1000] * sessions, today) for code in ("000020", "000030")]
        later = market_tables(stock(CODE, [1120, *bars], day(len(bars))), *others, listings={CODE: listing or {}})
        later |= {"macro": backdrop(last=today), **tables}
        return judged(load(desk_at(home, clock=lambda: in_seoul(today, dt.time(21))), later), "D8", date=today)[1]

    return review


def keys(position):
    return [warning.key for warning in position.warnings]


def test_profit_alpha_and_drawdowns_run_from_the_next_open(review):
    index = kospi([(2100, 2000), 2200, 2205], day(3))
    [held] = review([{"open": 1200, "close": 1500}, 1140, 1320], indices=index).positions
    assert (held.entry_date, held.exit_date, held.days_held, held.days_remaining) == (day(1), day(21), 2, 18)
    assert (held.entry_price, held.current_ret, held.kospi_ret, held.alpha) == pytest.approx((1200, 0.1, 0.05, 0.05))
    assert (held.drawdown_from_entry, held.max_drawdown, held.status) == (
        pytest.approx(-0.05),
        pytest.approx(-0.24),
        "HOLD",
    )


def test_a_split_while_held_is_no_loss(review):
    [held] = review([ENTRY, halt(1200), {"close": 252, "change_pct": 5.0}]).positions
    assert (held.entry_price, held.close, held.current_ret, held.status) == (240, 252, pytest.approx(0.05), "HOLD")


@pytest.mark.parametrize(
    ("last_bar", "status", "warnings"),
    [(900, "HOLD", []), (899, "WARN", ["d8.deep_loss"]), (halt(1200), "WARN", ["d8.halted"])],
)
def test_a_loss_beyond_a_quarter_and_a_halt_are_warnings(last_bar, status, warnings, review):
    [held] = review([ENTRY, last_bar]).positions
    assert (held.status, keys(held)) == (status, warnings)


@pytest.mark.parametrize("bars", [[ENTRY], []], ids=["today", "since the pick"])
def test_a_missing_bar_is_an_unknown_value_and_a_warning(bars, review):
    [held] = review(bars, sessions=2).positions
    assert (held.status, held.current_ret, held.alpha, keys(held)) == ("WARN", None, None, ["d8.no_price"])


def test_exit_is_advised_only_when_the_macro_verdict_is_negative_with_high_confidence(review):
    [alarmed] = review([ENTRY] * 2, macro=pl.concat([backdrop(last=day(2)), bear_signal(day(2))])).positions
    [uneasy] = review([ENTRY] * 3, macro=backdrop(-1, -1, day(3))).positions
    assert (alarmed.status, uneasy.status) == ("EXIT", "HOLD")


def test_advice_to_exit_ends_when_the_macro_verdict_recovers(review):
    signal = bear_signal(day(2))
    recovered = signal.tail(1).with_columns(date=day(3), value=signal["value"].max() * 2)
    [held] = review([ENTRY] * 3, macro=pl.concat([backdrop(last=day(3)), signal, recovered])).positions
    assert (held.status, held.warnings) == ("HOLD", ())


def test_a_halt_at_entry_is_no_trade(review):
    verdict = review([halt(1120), 1300])
    assert (verdict.positions, [(s.outcome, s.gross_return) for s in verdict.settled]) == (
        (),
        [("halted_at_entry", None)],
    )


def test_the_exit_is_at_the_open_twenty_sessions_after_entry(review):
    assert review([ENTRY] * 20).positions[0].days_remaining == 1
    verdict = review([ENTRY] * 20 + [{"open": 1260, "close": 1500}])
    assert (verdict.positions, [(s.date, s.gross_return) for s in verdict.settled]) == (
        (),
        [(day(21), pytest.approx(0.05))],
    )


def test_a_halt_delays_the_exit_to_the_next_traded_open(review):
    halted = [ENTRY] * 19 + [halt(1200)] * 12
    assert keys(review(halted).positions[0]) == ["d8.halted_past_exit"]
    [sold] = review([*halted, {"open": 840, "close": 900}]).settled
    assert (sold.date, sold.outcome, sold.gross_return) == (day(32), "exited", pytest.approx(-0.3))


@pytest.mark.parametrize("sessions", [3, 7])
def test_a_delisted_stock_leaves_at_its_last_close(sessions, review):
    verdict = review([ENTRY, 960], sessions=sessions, listing={"delisting_date": day(sessions)})
    assert (verdict.positions, [(s.outcome, s.gross_return) for s in verdict.settled]) == (
        (),
        [("delisted", pytest.approx(-0.2))],
    )


def test_the_latest_filing_since_the_pick_is_noted(review):
    filings = table("disclosures", ({"date": day(n), "code": CODE, "title": f"Filing {n}"} for n in (-9, 1, 2)))
    [held] = review([ENTRY] * 2, disclosures=filings).positions
    assert [note.values["title"] for note in held.notes if note.key == "d8.event"] == ["Filing 1"]
