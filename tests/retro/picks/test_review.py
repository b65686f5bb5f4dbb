"""`bokgi retro picks` and `bokgi retro car`."""

import datetime as dt
import re
from pathlib import Path
from typing import get_args

import pytest

from bokgi.domain.calendar import in_seoul
from bokgi.lib.market.forward_returns import ForwardReturns
from bokgi.lib.records.model_book import BookDay, model_book
from bokgi.lib.text.words import Words
from bokgi.retro.picks.cohorts import PICKED, Cohort
from bokgi.retro.picks.conclusions import verdict_by_rules
from bokgi.retro.picks.model_cases import PicksAgent
from bokgi.retro.picks.outcomes import pick_outcomes
from bokgi.retro.picks.record import record_of
from bokgi.retro.picks.review import review_picks
from bokgi_contracts.discovery.agents.selection import MacroCall
from bokgi_contracts.discovery.results import Decision
from bokgi_contracts.retro.picks import Finding, Standing, Timing
from tests.lib.llm.helpers import answer_of, bokgi, changing, printed, run
from tests.retro.picks.support import SECOND, WINNER
from tests.retro.support import raw_codes
from tests.support.hand_made import CALENDAR, T0, day, market_tables, sessions, stock
from tests.support.markets import desk_at
from tests.support.model_server import names_in


def test_a_pick_is_pending_until_due_and_then_filled_in(desk):
    early, late = review_picks(desk, "v6", day(4)), review_picks(desk, "v6", day(5))
    assert [(pick.d1, pick.d5, pick.timing) for pick in early.picks] == [(-0.05, None, "PENDING")]
    assert (early.replayed.picks.excess["d5"].n, early.replayed.picks.pending["d5"]) == (0, 1)
    assert (early.replayed.reading.verdict, early.sealed) == ("PENDING", None)
    [pick] = late.picks
    assert (pick.d1, pick.d5, pick.d10, pick.timing) == (-0.05, -0.15, None, "PRICED_IN")
    assert (pick.run_up, pick.opening_gap, pick.judge, pick.sealed) == (0.18, 0.05, "rules", False)


def test_outcomes_as_of_an_instant_have_no_later_pick_or_price(desk):
    def known(date, hour):
        return [
            pick.d1 for pick in pick_outcomes(desk, model_book(desk.journal), T0, day(5), in_seoul(date, dt.time(hour)))
        ]

    assert (known(T0, 19), known(T0, 20), known(day(1), 12), known(day(1), 20)) == ([], [None], [None], [-0.05])


def test_each_gate_is_measured_by_what_it_rejected_and_one_day_proves_nothing(desk):
    record = review_picks(desk, "v6", day(5)).replayed
    gates = {gate.gate: gate for gate in record.gates}
    means = {name: gate.rejected.excess["d5"].mean for name, gate in gates.items()}
    assert means == {"D1": None, "D2": 0.05, "D3": 0.05, "D4": 0.05, "D5": 0.05, "D7": 0.15}
    assert (gates["D5"].added["d5"].mean, gates["D7"].added["d5"].mean) == (-0.05, -0.3)
    assert {gate.finding for gate in record.gates} == {"too_few"}
    assert {"car.no_interval", "car.gate_too_few"} <= {reason.key for reason in record.reading.reasons}


def test_sealed_picks_are_never_averaged_with_replayed_ones(desk):
    in_time = desk_at(desk.settings.home, clock=lambda: in_seoul(day(1), dt.time(21)))
    assert run(in_time, day(1)).sealed
    review = review_picks(desk, "v6", day(6))
    assert [(pick.date, pick.sealed) for pick in review.picks] == [(T0, False), (day(1), True)]
    assert (review.replayed.picks.excess["d5"].mean, review.replayed.picks.cases) == (-0.15, 1)
    assert review.sealed.picks.excess["d5"].mean == review.picks[1].d5


def test_a_planted_gate_and_factor_are_found_and_a_harmful_gate_too(desk_with):
    growth = {"000010": 0.01, "000020": 0.005, "000030": 0, "000040": -0.01, "000050": 0.02}
    wobble = [1 + 0.01 * (step * step % 7) for step in range(50)]
    stocks = (
        stock(code, [round(10_000 * (1 + rate) ** step * wobble[step * n % 50]) for step in range(50)])
        for n, (code, rate) in enumerate(growth.items(), 1)
    )
    desk = desk_with(market_tables(*stocks))
    exits = dict(zip(growth, (PICKED, "D7", "D7", "D3", "D2"), strict=True))
    factors = {code: {"final_score": growth[code], "turnover": -growth[code]} for code in list(growth)[:3]}
    decision = Decision(strategy="v6", status="SELECTED", picks=(), hold_sessions=20)
    cohorts = [
        Cohort(BookDay(date, False, "run", True, MacroCall(), decision), exits, factors) for date in sessions(50)
    ]
    after = ForwardReturns(desk.snapshot(T0), CALENDAR, growth, day(-49))
    record = record_of(cohorts, after, CALENDAR, desk.strategies.get("v6"))
    found = {gate.gate: gate.finding for gate in record.gates} | {item.name: item.finding for item in record.factors}
    expected = {"D2": "negative", "D3": "positive", "final_score": "positive", "turnover": "negative"}
    assert expected.items() <= found.items()
    reading = verdict_by_rules(record)
    assert (reading.verdict, record.picks.excess["d5"].n, record.picks.pending["d5"]) == ("LED", 45, 5)
    assert "D2 Chart hurt" in Words("en").reasons(reading.reasons)


def test_the_command_writes_its_reports_in_both_languages(desk):
    review = answer_of("retro", "picks", day(5), "--lang", "ko")
    texts = {".".join(path.split(".")[-2:]): Path(path).read_text("utf-8") for path in review["reports"]}
    assert list(texts) == ["ko.md", "ko.html", "ko.json", "en.md", "en.html", "en.json"]
    assert "-15.0%p" in review["replayed"]["reading"]["points"]["ko"][0]
    assert "| -5.0 | -15.0 | PENDING | PENDING | +18.0 | +5.0 | priced in |" in texts["en.md"]
    assert "선반영" in texts["ko.html"]


def test_a_book_kept_beside_another_strategys_runs_says_what_it_lacks(desk):
    assert "decided beside another's run" in printed("retro", "picks", day(5), "--strategy", "trend")


def test_car_gives_fractions_and_null_while_pending(desk):
    answer = answer_of("retro", "car", "Second", T0)
    assert [answer[name] for name in ("code", "d1", "d5", "d10", "d20")] == [SECOND, 0, 0.15, None, None]
    assert "-20.00% -5.00% -15.00" in printed("retro", "car", WINNER, T0, "--lang", "ko")


@pytest.mark.parametrize(
    ("arguments", "code", "complaint"),
    [
        (("picks", day(-1)), 1, "has made no decision"),
        (("picks", day(5), "--from", day(1)), 1, "made no decision from"),
        (("picks", T0, "--from", day(1)), 2, "is after"),
        (("picks", "--strategy", "v66"), 2, "v6"),
        (("car", "Halted", T0), 1, "no traded close"),
        (("car", "Winner", day(9)), 1, "no traded close"),
        (("car", "Winner", "2026-06-03"), 2, "not a session"),
    ],
)
def test_what_cannot_be_reviewed_is_refused_with_its_cause(desk, arguments, code, complaint):
    assert complaint in bokgi("retro", *arguments, exits=code).stderr


def test_claude_reads_a_record_once_and_is_not_asked_before_anything_is_due(claude, desk):
    assert answer_of("retro", "picks", day(4))["spend"]["calls"] == 0
    reading = answer_of("retro", "picks", day(5))["replayed"]["reading"]
    assert (reading["verdict"], reading["rules_verdict"]) == ("INCONCLUSIVE", "LAGGED")
    assert "Watch the run-ups." in printed("retro", "picks", day(5))
    [call] = claude.asked
    names = names_in(call.cases[0])
    named = set(re.findall(r"`([^`]+)`", PicksAgent().definition(desk.settings.home).guide))
    # With two candidates this record has no factors.
    assert named - names == {"lessons", "correlation", "score_weight"}


@pytest.mark.parametrize("claim", [{"verdict": "LED"}, {"evidence": ["picks.d60"]}])
def test_a_lead_or_a_fact_that_is_not_there_leaves_the_rules_reading(claude, desk, claim):
    claude.answer = changing("latest_picks", **claim)
    reading = answer_of("retro", "picks", day(5))["replayed"]["reading"]
    assert (reading["verdict"], reading["judged_by"], reading["model_failure"]["key"]) == (
        "LAGGED",
        "rules",
        "model.rejected",
    )


def test_every_finding_has_its_words():
    keys = [f"car.{name}" for name in get_args(Standing)] + [f"car.timing_{name}" for name in get_args(Timing)]
    keys += [f"car.{kind}_{name}" for kind in ("gate", "factor", "added", "told") for name in get_args(Finding)]
    assert set(keys) - set(Words("en").texts) == set()


def test_the_korean_review_has_no_raw_codes(desk):
    page = printed("retro", "picks", "--lang", "ko")
    assert "최종 심사 탈락" in page
    assert raw_codes(page) == set()
