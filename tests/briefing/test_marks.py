"""Marks, root causes and premises."""

from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import asdict
from polars import col

from bokgi.briefing.scorecard import check_premise
from bokgi.domain.marking import TargetOutcome, mark, opposite, root_cause
from bokgi.lib.text.words import Words
from bokgi_contracts.brief.results import Premise, RootCause, Signal
from bokgi_contracts.core.phrases import Phrase
from tests.briefing.support import DAY, EVE, lead, world

MARKS = {0.02: "HIT", 0.01: "HIT", 0.009: "PARTIAL", 0: "MISS", -0.009: "MISS", -0.01: "REVERSE", None: "UNSCORED"}
# What it takes for each cause to fit an UP call: the signal, its setting and the session. In order of precedence.
CAUSES = {
    "new_material": ({}, {}, {"new_material": "DOWN"}),
    "catalyst_timing_blind": ({}, {"catalyst": "DOWN"}, {}),
    "stale_material": ({"material_age": 1}, {}, {}),
    "gap_faded": ({}, {}, {"at_open": 0.005}),
    "narrow_leadership": ({}, {}, {"other_part": 0.01}),
    "formulaic_reasoning": ({}, {"yesterday": 0.02}, {}),
    "transfer_failure": ({"source": "sector"}, {}, {}),
    "noise": ({}, {}, {}),
}


def test_a_call_is_marked_against_its_own_threshold():
    assert {actual: mark("UP", 0.01, actual) for actual in MARKS} == MARKS


@given(st.sampled_from(["UP", "DOWN"]), st.floats(0.003, 0.1), st.floats(-0.3, 0.3))
def test_one_sides_hit_is_the_others_reverse(direction, threshold, actual):
    assert mark(direction, threshold, actual) == mark(opposite(direction), threshold, -actual)
    assert (mark(direction, threshold, actual) == "HIT") == (mark(opposite(direction), threshold, actual) == "REVERSE")


@pytest.mark.parametrize("cause", get_args(RootCause))
def test_a_miss_gets_the_first_cause_that_fits(cause):
    signal, setting, session = {"source": "material"}, {}, {}
    for own in list(CAUSES.values())[list(CAUSES).index(cause) :]:
        signal, setting, session = signal | own[0], setting | own[1], session | own[2]
    call = Signal(**asdict(lead(setting=setting, **signal)), confidence="LOW")

    assert root_cause(call, TargetOutcome(-0.02, **session)) == cause
    assert all(Words(language)(f"{part}.{cause}") for language in ("en", "ko") for part in ("root_cause", "cause_name"))


def test_a_premise_is_checked_against_the_number_that_refutes_it():
    premise = Premise(subject="SMH", lens="sector", direction="DOWN", refuted_at=0.01, basis=Phrase())
    expected = {-0.01: "STRENGTHENED", -0.005: "HELD", 0.009: "HELD", 0.01: "WEAKENED", None: "UNCHECKED"}
    assert {actual: check_premise(premise, actual).status for actual in expected} == expected


def test_the_morning_checks_the_evenings_premises_against_the_night(cycle):
    nights = world()["us_bars"].with_columns(move=col("adj_close").pct_change().over("symbol")).filter(date=EVE)
    moves = dict(nights.select("symbol", "move").iter_rows())
    premises = [item for item in cycle.morning.premises if item.subject != "VIX"]

    assert [item.subject for item in cycle.morning.premises] == [item.subject for item in cycle.evening.premises]
    assert {item.lens for item in premises} == {"sector", "macro"}
    for item in premises:
        assert item.actual == pytest.approx(moves[item.subject] - moves["SPY"] * (item.lens == "sector"), abs=2e-6)
        assert (item.refuted_at < 0) == (item.direction == "UP")


def test_the_close_marks_each_signal_by_the_days_own_bars_and_traces_it(cycle):
    bars, kosdaq = world()["bars"].filter(date=DAY), world()["indices"].filter(col("date") <= DAY, index="KOSDAQ")

    assert [(item.id, item.source) for item in cycle.close.scorecard] == [
        (item.id, item.source) for item in cycle.morning.signals
    ]
    assert {item.source for item in cycle.close.scorecard} == {"global", "sector", "material"}
    for item in cycle.close.scorecard:
        if item.kind == "theme":
            own = bars.filter(col("code").is_in(item.members))
            actual = (own["change_pct"].mean() - bars["change_pct"].mean()) / 100
        else:
            actual = kosdaq["close"].pct_change()[-1]
        assert item.actual == pytest.approx(actual, abs=2e-6)
        assert (item.root_cause is not None) == (item.verdict in ("MISS", "REVERSE"))


def test_the_close_reads_the_night_as_the_morning_did(cycle):
    [call] = [signal for signal in cycle.morning.signals if signal.kind == "index"]
    assert [day.expected_from_us for day in cycle.close.session.indices if day.index == call.target] == [call.expected]
