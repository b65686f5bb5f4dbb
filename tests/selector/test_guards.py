"""The guards in a discovery: what they flag and say, and that they select nothing."""

import polars as pl
import pytest
from msgspec.structs import replace

from bokgi.app.inspection import Inspection
from bokgi.app.submit import run_here
from bokgi.app.views.why import why_blocks, why_title
from bokgi.app.why import explain
from bokgi.domain.exposure import last_suggested
from bokgi.gateway.notify.digests import pick_lines
from bokgi.lab.scan import Screen, scan
from bokgi.lib.text.words import Words
from bokgi_contracts.discovery.events import Trigger
from tests.support.hand_made import T0, climber, day, kospi, one_leader, stock, table

LEADER = "000010"
RECORD = "-5.1 pts against KOSPI"


@pytest.fixture(scope="module")
def hot_day(desk_with):
    """The leader trades half its shares a day and is under a warning. KOSPI, overheated until yesterday, falls 9%."""
    others = (stock(code, [1000] * 70) for code in ("000020", "000030"))
    desk = desk_with(
        one_leader(
            bars=pl.concat([climber(LEADER, gain=143, volume=500, shares=1000), *others]),
            indices=kospi([2000] * 66 + [2400] * 3 + [2184]),
            designations=table("designations", [(T0, LEADER, "warning", day(-2))]),
        )
    )
    return desk, run_here(Trigger(date=T0), desk)


def test_a_flagged_stock_is_still_selected_and_is_flagged_wherever_it_is_listed(hot_day):
    _, result = hot_day
    for named in (result.selected, *result.picks, *result.candidates, *result.record.picks):
        assert (named.code, named.overheated, named.designations[0].kind) == (LEADER, True, "warning")


def test_the_notification_says_watch_only_with_the_warnings_and_presses_no_plan(hot_day):
    _, result = hot_day
    title, *lines = pick_lines(result, Words("en"))
    text = " ".join(lines)
    assert (result.watch_only, "watch only" in title) == (True, True)
    assert all(part in text for part in (RECORD, "investment warning", "KOSPI fell 9.0%"))
    assert "stop" not in text
    assert "관찰용" in next(pick_lines(result, Words("ko")))


def test_a_strategy_that_is_ahead_gets_its_plan_on_the_tick(hot_day):
    _, result = hot_day
    plan = result.selected.plan
    title, *lines = pick_lines(replace(result, watch_only=False), Words("en"))
    assert "watch only" not in title
    assert plan.stop == int(plan.close - 2 * plan.atr_14) < plan.close - 2 * plan.atr_14
    assert any(f"{plan.stop:,.0f} won" in line for line in lines)


def test_a_crash_that_ends_an_overheated_market_does_not_raise_the_exposure(hot_day):
    desk, result = hot_day
    state = Inspection(desk, T0).selection.blocks.exposure_context
    # Yesterday, which was never run, had 0.8 halved for a low confidence and again for the extreme.
    assert (state.market_extreme_regime, result.verdicts.D7.suggested_exposure) == ("normal", 0.2)
    assert "d1.blind_to_stress" in [reason.key for reason in result.verdicts.D1.reasons]


def test_exposure_may_fall_under_stress_and_rises_only_after_it():
    spell = [(0.3, False), (0.6, True), (0.2, True), (0.6, True), (0.6, False)]
    assert [last_suggested(spell[:count]) for count in range(1, 6)] == [0.3, 0.3, 0.2, 0.2, 0.6]


def test_why_and_scan_flag_it_too(hot_day):
    desk, _ = hot_day
    explanation = explain(Inspection(desk, T0), LEADER)
    assert "watch only" in why_title(explanation, Words("en"))
    assert RECORD in why_blocks(explanation, Words("en"))[0].text
    rows = scan(Screen(), T0, desk).rows
    assert {row.code: row.overheated for row in rows} == {LEADER: True, "000020": False, "000030": False}


def test_a_flagged_pick_can_key_the_cache_of_the_model_book(hot_day):
    [pick] = hot_day[1].record.picks
    assert pick in {replace(pick, overheated_reason=replace(pick.overheated_reason))}
