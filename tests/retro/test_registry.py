"""What is proposed when, and what becomes of it."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bokgi.domain.calendar import DAY
from bokgi.domain.cycle import week_cutoff
from bokgi.domain.errors import BadInput
from bokgi.domain.registry import prescriptions_at_week, prescriptions_from
from bokgi.lib.records.prescriptions import REGISTRY, in_force_on, prescriptions
from bokgi.retro import defects
from bokgi.retro.decisions import Decisions
from bokgi_contracts.retro.prescriptions import Change, InForce
from tests.lib.llm.helpers import answer_of, bokgi, printed
from tests.retro.support import (
    FIRST,
    FOLLOWS_US,
    SECOND,
    THIRD,
    WEEK,
    marked,
    proposal,
    record_week,
    review,
    saturday_desk,
)

APPROVED = Change(id=FOLLOWS_US, state="ACTIVE", since=SECOND)


@pytest.fixture
def desk(tmp_path):
    """No lake, and the first week's proposal."""
    desk = saturday_desk(tmp_path / "home", FIRST, max_committees=1)
    record_week(desk, FIRST, [], [proposal()])
    return desk


def states(desk):
    return [item.state for item in prescriptions(desk.journal)]


def closes(monday, cause="transfer_failure", days=2, shaped=False):
    in_force = (InForce(id=FOLLOWS_US, defect="us_lag_overweight", viewpoints=("domestic_flow",)),) * shaped
    return {
        day: SimpleNamespace(
            scorecard=[marked(day, cause)] * 2 if cause else [], other_marks=[], prescriptions=in_force
        )
        for day in (monday + n * DAY for n in range(days))
    }


def due(monday, briefs, *entries, reviews=()):
    return [
        item.due
        for item in defects.diagnose(monday, briefs, prescriptions_at_week(entries, monday, reviewed=False), reviews)
    ]


def test_a_defect_needs_cases_on_two_days_and_three_weeks_for_a_committee():
    assert due(FIRST, closes(FIRST, days=1)) == due(FIRST, closes(FIRST, "noise")) == []
    assert due(SECOND, closes(FIRST) | closes(SECOND)) == [1]
    assert due(SECOND, closes(FIRST) | closes(SECOND), proposal()) == [0]
    assert due(THIRD, closes(FIRST) | closes(SECOND) | closes(THIRD), proposal()) == [2]


def test_a_week_proposes_for_two_defects_at_most():
    briefs = closes(FIRST)
    for day, brief in briefs.items():
        brief.scorecard += [marked(day, "stale_material"), marked(day, "narrow_leadership")]
    assert due(FIRST, briefs) == [1, 1, 0]


def test_a_later_weeks_proposal_changes_nothing_about_an_earlier_week():
    assert due(FIRST, closes(FIRST), proposal(THIRD, 2)) == [1]


@pytest.mark.parametrize(("weeks", "expected"), [(0, 0), (3, 0), (4, 1)])
def test_a_refusal_is_respected_for_four_weeks_from_when_it_was_made(weeks, expected):
    refusal = Change(id=FOLLOWS_US, state="REJECTED", since=FIRST + 6 * WEEK)
    monday = refusal.since + weeks * WEEK
    assert due(monday, closes(monday), proposal(), refusal) == [expected]


@pytest.mark.parametrize(("size", "expected"), [(1, 2), (2, 3), (3, 0)])
def test_a_failure_proposes_the_next_form_up_until_there_is_none(size, expected):
    assert due(SECOND, closes(SECOND), proposal(size=size), APPROVED, reviews=[review(SECOND, "FAILED")]) == [expected]


@pytest.mark.parametrize(
    ("cause", "days", "finding"),
    [("transfer_failure", 3, "FAILED"), ("transfer_failure", 2, "TOO_EARLY"), (None, 5, "TOO_EARLY")],
)
def test_a_prescription_fails_if_the_defect_returns_and_is_not_verified_untested(cause, days, finding):
    [item] = prescriptions_from([proposal(), APPROVED])
    assert (
        defects.review_prescription(item, SECOND, closes(SECOND, cause, days, shaped=True).values()).finding == finding
    )
    assert defects.review_prescription(item, SECOND, closes(SECOND, cause, days).values()) is None


@given(st.permutations([proposal(), proposal(SECOND), proposal(THIRD, 2), proposal(SECOND, defect="recency_bias")]))
def test_weeks_in_any_order_leave_one_open_proposal_for_a_defect(entries):
    assert {item.id for item in prescriptions_from(entries) if item.state == "PROPOSED"} == {
        "20260323-us_lag_overweight",
        "20260316-recency_bias",
    }
    assert [(item.id, item.state) for item in prescriptions_at_week(entries, FIRST, reviewed=True)] == [
        (FOLLOWS_US, "PROPOSED")
    ]


def test_replicas_that_record_the_same_week_add_it_once(desk):
    def record(_):
        record_week(saturday_desk(desk.settings.home, SECOND), SECOND, [review(SECOND)], [proposal(SECOND, 2)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(record, range(4)))
    assert REGISTRY.read(desk.journal) == [proposal(), review(SECOND), proposal(SECOND, 2)]


def test_the_last_review_of_a_week_stands_even_if_it_repeats_an_older_one(desk):
    for finding in ("VERIFIED", "FAILED", "VERIFIED"):
        record_week(desk, SECOND, [review(SECOND, finding)], [])
    assert prescriptions(desk.journal)[0].reviews == (review(SECOND, "VERIFIED"),)


def test_it_applies_only_from_its_approval_to_its_rollback(desk):
    assert in_force_on(desk.journal, SECOND) == ()
    with pytest.raises(BadInput, match="cannot apply before 2026-03-16"):
        Decisions(desk).approve(FOLLOWS_US, FIRST)
    assert Decisions(desk).approve("us_lag") == Decisions(desk).approve(FOLLOWS_US, THIRD)
    Decisions(desk).roll_back(FOLLOWS_US, THIRD)
    assert [len(in_force_on(desk.journal, day)) for day in (SECOND - DAY, SECOND, THIRD - DAY, THIRD)] == [0, 1, 1, 0]
    with pytest.raises(BadInput, match="is ROLLED_BACK"):
        Decisions(desk).approve(FOLLOWS_US)


def test_a_decision_made_on_friday_is_in_that_weeks_report_and_no_earlier_one(desk):
    friday = type(desk)(desk.settings, lambda: week_cutoff(SECOND) - DAY / 2)
    assert Decisions(friday).approve(FOLLOWS_US).since == THIRD
    seen = [
        prescriptions_at_week(REGISTRY.read(desk.journal), monday, reviewed=True)[0].state for monday in (FIRST, SECOND)
    ]
    assert seen == ["PROPOSED", "ACTIVE"]


def test_committees_are_capped_but_one_may_replace_its_own(desk):
    other, larger = proposal(SECOND, 2, "recency_bias"), proposal(THIRD, 3, "recency_bias")
    record_week(desk, SECOND, [], [other, proposal(SECOND, 2)])
    Decisions(desk).approve(other.id)
    with pytest.raises(BadInput, match=f"BOKGI_MAX_COMMITTEES is 1, and these are active: {other.id}"):
        Decisions(desk).approve(proposal(SECOND).id)
    record_week(desk, THIRD, [], [larger])
    Decisions(desk).approve(larger.id)
    assert states(desk) == ["SUPERSEDED", "SUPERSEDED", "PROPOSED", "ACTIVE"]


@pytest.mark.parametrize(
    ("changes", "until"),
    [({}, THIRD + WEEK), ({"helped": 1}, None), ({"finding": "FAILED", "hurt": 1}, None), ({"sessions": 2}, None)],
)
def test_it_retires_after_two_weeks_in_which_it_was_not_needed(desk, changes, until):
    Decisions(desk).approve(FOLLOWS_US)
    record_week(desk, SECOND, [review(SECOND)], [])
    record_week(desk, THIRD, [review(THIRD, **changes)], [])
    [item] = prescriptions_at_week(REGISTRY.read(desk.journal), THIRD, reviewed=True)
    assert (item.state, item.until) == ("RETIRED" if until else "ACTIVE", until)
    assert prescriptions_at_week(REGISTRY.read(desk.journal), THIRD, reviewed=False)[0].state == "ACTIVE"


def test_the_commands_list_show_approve_roll_back_and_reject(desk):
    record_week(desk, FIRST, [], [proposal(defect="recency_bias")])
    assert f"bokgi prescriptions approve {FOLLOWS_US}" in printed("prescriptions", "list")
    assert "2026-03-09 Chips 강세 예상" in printed("prescriptions", "show", "us_lag", "--lang", "ko")
    assert "Give the whole id" in printed("prescriptions", "approve", "20260309", exits=2)
    assert "There is no prescription" in printed("prescriptions", "show", "nothing", exits=2)
    bokgi("prescriptions", "rollback", "us_lag", exits=2)
    assert "briefs from 2026-03-17" in printed("prescriptions", "approve", "us_lag", "--from", "2026.3.17")
    assert answer_of("prescriptions", "rollback", "us_lag", "--from", "20260320")["until"] == "2026-03-20"
    bokgi("prescriptions", "reject", "recency")
    assert [item["state"] for item in answer_of("prescriptions", "list")] == ["ROLLED_BACK", "REJECTED"]
