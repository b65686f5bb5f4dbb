"""D9, on a pick made on T0 that then lags KOSPI by 15 points."""

from pathlib import Path

import polars as pl
import pytest
from msgspec.structs import replace

from bokgi.app.estimate import estimate
from bokgi.app.inspection import Inspection
from bokgi.app.submit import run_here
from bokgi.app.wiring import ROUTES
from bokgi.gateway.intake import accept, first_attempt
from bokgi.judge.definitions import judge_packages
from bokgi.lab.model_vs_rules import compare_model_with_rules
from bokgi.lib.bus import local
from bokgi.lib.bus.delivery import deliver
from bokgi.lib.records.discoveries import discovery_result
from bokgi.lib.text.words import Words
from bokgi.monitor.self_check import mark_of
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.windows import Window
from bokgi_contracts.discovery.agents.self_check import Said
from bokgi_contracts.discovery.events import (
    D9Packages,
    DataReady,
    PackagesRequested,
    RunStarted,
    SelfCheckRequested,
    Trigger,
)
from tests.lib.llm.helpers import changing, printed, run
from tests.retro.picks.support import WINNER, after, week_after, wrong_pick
from tests.support.hand_made import T0, day
from tests.support.runs import failing

BLAME = "Why did this earlier call go wrong?"
WINDOW = wrong_pick().window


def checked(desk, date):
    study = Inspection(desk, date)
    return study.verdict("D9", study.package("D9"))


def marks(check):
    return [(call.kind, call.date, call.outcome) for call in check.calls]


def test_a_call_is_pending_and_in_no_rate_until_its_fifth_session_and_is_then_reported_once(desk):
    early = checked(desk, day(4))
    assert (early.verdict, marks(early)) == ("UNKNOWN", [("pick", T0, "PENDING"), ("macro", T0, "PENDING")])
    assert [(tally.pending, tally.hit_rate.n) for tally in early.record] == [(1, 0), (1, 0)]

    result = run(desk, day(5))
    pick, macro = result.verdicts.D9.calls[:2]
    assert (pick.code, pick.move, pick.outcome, pick.root_cause, pick.at_fault) == (
        WINNER,
        -0.15,
        "REVERSE",
        "MARKET_TURN",
        "D1",
    )
    assert (macro.move, macro.outcome, macro.at_fault, result.verdicts.D9.verdict) == (
        -0.05,
        "REVERSE",
        "D1",
        "NEGATIVE",
    )
    english, korean = (Path(path).read_text("utf-8") for path in result.reports if path.endswith(".md"))
    assert "-15.0 pts against KOSPI. Cause: market turn (D1 Macro)." in english
    assert "원인: 시장 반전(D1 매크로)." in korean

    later = checked(desk, day(6))
    assert (later.finished, later.record[0].reverse, later.record[0].hit_rate.n) == ({}, 1, 1)


def test_an_earlier_day_without_a_pick_is_an_input_of_the_run(desk):
    before = first_attempt(Trigger(date=day(5)), desk).inputs_digest
    assert run(desk, day(-4)).status == "NO_CANDIDATE"
    assert first_attempt(Trigger(date=day(5)), desk).inputs_digest != before
    assert checked(desk, day(5)).record[1].miss == 1


def test_later_prices_change_nothing(desk, desk_with):
    tables = week_after()
    shorter = desk_with(tables | {name: tables[name].filter(pl.col("date") <= day(5)) for name in ("bars", "indices")})
    shorter.journal = desk.journal
    assert checked(shorter, day(5)) == checked(desk, day(5))


@pytest.mark.parametrize("kind", [SelfCheckRequested, D9Packages])
def test_a_self_check_that_crashes_is_said_and_the_run_goes_on(desk, kind):
    result = run_here(Trigger(date=day(1)), desk, failing(kind, lambda: True))
    assert (result.status, result.verdicts.D9.verdict) == ("SELECTED", "UNAVAILABLE")
    assert "The self-check could not be made" in Path(result.reports[0]).read_text("utf-8")
    assert len(desk.journal.dead_letters()) == 1


def test_a_run_left_open_by_a_version_without_d9_is_finished_and_its_advice_is_marked(desk):
    run_id, routes = accept(Trigger(date=day(1)), desk), {route.takes: route for route in ROUTES}
    [ready] = deliver(routes[RunStarted], RunStarted(run_id=run_id), desk)
    macro = PackagesRequested(run_id=run_id, lake_version=ready.lake_version, gate="D1", codes=())
    desk.journal.commit(ready, routes[DataReady].consumer, [macro])
    local.finish(run_id, desk, ROUTES)
    result = discovery_result(desk.journal, run_id)
    assert (result.status, result.verdicts.D9) == ("SELECTED", None)

    [hold] = [call for call in checked(desk, day(6)).calls if call.kind == "hold"]
    assert (hold.date, hold.call, hold.outcome, hold.at_fault) == (day(1), "HOLD", "REVERSE", "D8")
    assert hold.move == pytest.approx(944 / 1121 - 1900 / 2000, abs=1e-6)


@pytest.mark.parametrize(
    ("gain", "state", "mark"),
    [
        (0.03, "SCORED", "HIT"),
        (0.029, "SCORED", "PARTIAL"),
        (0, "SCORED", "MISS"),
        (-0.03, "DELISTED", "REVERSE"),
        (None, "HALTED", "PENDING"),
        (None, "NO_DATA", "UNSCORED"),
    ],
)
def test_marks(gain, state, mark):
    assert mark_of(Window(sessions=5, due=T0, state=state), gain, 0.03) == mark


def said(agent, **facts):
    return Said(agent=agent, verdict="POSITIVE", **facts)


@pytest.mark.parametrize(
    ("changes", "cause", "agent"),
    [
        ({}, "PRICED_IN", "D7"),
        ({"run_up": 0.09}, "THIN_DATA", "D5"),
        ({"outcome": "HIT"}, None, None),
        ({"outcome": "MISS"}, "NOISE", None),
        ({"window": replace(WINDOW, state="DELISTED")}, "TRADING_STOPPED", None),
        ({"window": replace(WINDOW, kospi_return=-0.03)}, "MARKET_TURN", "D1"),
        ({"window": replace(WINDOW, kospi_return=-0.03), "verdicts": (said("D7"),)}, "PRICED_IN", "D7"),
        ({"verdicts": (said("D3", overruled_rules=True),)}, "OVERRULED", "D3"),
        ({"run_up": 0, "verdicts": (said("D6", warnings=(Reason("d6.no_reports"),)),)}, "WARNING_IGNORED", "D6"),
        ({"run_up": None, "verdicts": ()}, "UNFORESEEN", "D7"),
        ({"kind": "hold", "expected": "down", "run_up": None, "verdicts": (said("D8"),)}, "FALSE_ALARM", "D8"),
        (
            {"kind": "hold", "expected": "down", "run_up": None, "verdicts": (said("D1"), said("D8"))},
            "FALSE_ALARM",
            "D1",
        ),
    ],
)
def test_the_root_cause_follows_from_the_stored_verdicts(changes, cause, agent):
    [call] = judge_packages("D9", [after(wrong_pick(**changes))], None)[0].calls
    assert (call.root_cause, call.at_fault, bool(Words("ko").reasons(call.why))) == (cause, agent, bool(cause))


def test_claude_is_asked_once_about_what_has_gone_wrong_and_chooses_among_the_supported_causes(claude, desk):
    def calls_foreseen(date):
        return [row.calls for row in estimate(Trigger(date=date), desk).agents if row.agent == "D9"]

    assert (calls_foreseen(day(4)), calls_foreseen(day(5))) == ([0], [1])
    claude.answer = changing("explanations", verdict="PRICED_IN", at_fault="D7")
    result = run(desk, day(5))
    pick = result.verdicts.D9.calls[0]
    assert (pick.outcome, pick.root_cause, pick.at_fault, pick.rules_cause) == (
        "REVERSE",
        "PRICED_IN",
        "D7",
        "MARKET_TURN",
    )
    assert [call.question for call in claude.asked].count(BLAME) == 1
    assert [(item.agent, item.name) for item in result.model.differences] == [("D9", "Winner")]
    periods = compare_model_with_rules(desk)
    assert (periods.after_cutoff.differed, periods.before_cutoff.differed) == (0, 0)


def test_a_cause_that_the_facts_do_not_support_leaves_the_rules_verdict(claude, desk):
    claude.answer = changing("explanations", verdict="OVERRULED", at_fault="D2")
    shown = printed("judge", "D9", "--date", day(5), "--judge", "llm")
    assert "Cause: market turn (D1 Macro)." in shown
    assert "OVERRULED with D2 at fault is not one of the explanations" in str(claude.asked[-1].problems)
