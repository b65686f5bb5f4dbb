"""Three weeks with no key, from prices with two planted habits to prescriptions that are judged."""

import re
import shutil
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from bokgi.app.serving.gauges import lenses
from bokgi.domain.calendar import DAY
from bokgi.lib.records.prescriptions import prescriptions
from bokgi.lib.reports.render.document import Chart
from bokgi.lib.reports.render.markdown import to_markdown
from bokgi.lib.reports.retro.document import retro_report
from bokgi.lib.reports.retro.story import week_story
from bokgi.lib.text.words import Words, catalogue
from bokgi.retro.decisions import Decisions
from tests.lib.llm.helpers import answer_of, bokgi, printed
from tests.retro.support import (
    FIRST,
    FOLLOWS_US,
    SECOND,
    SURGES,
    THIRD,
    brief_days,
    days_of,
    planted_market,
    raw_codes,
    review_week,
    saturday_desk,
)
from tests.support.markets import load

COMMITTEE = f"{SECOND:%Y%m%d}-recency_bias"


@pytest.fixture(scope="module")
def story(first_home, tmp_path_factory):
    """Each Saturday the week is reviewed, and whatever it proposes is approved."""
    home = shutil.copytree(first_home, tmp_path_factory.mktemp("story") / "home")
    story = SimpleNamespace(home=home, mornings={}, retros={})
    for monday in (FIRST, SECOND, THIRD):
        desk = story.desk = saturday_desk(home, monday)
        if monday == SECOND:
            load(desk, planted_market(THIRD + 4 * DAY))
        if monday > FIRST:
            story.mornings |= brief_days(desk, days_of(monday)[:3])
        story.retros[monday] = review_week(desk, monday)
        for item in story.retros[monday].prescriptions:
            Decisions(desk).approve(item.id)
    return story


def calls(signals):
    return [(signal.target, signal.direction, signal.shaped_by) for signal in signals]


def findings(retro):
    return {item.id: (item.finding, item.helped, item.hurt) for item in retro.reviews}


def test_one_planted_defect_is_corrected_and_verified_and_another_fails_and_escalates(story):
    first, second, third = story.retros.values()
    assert {
        item.id: (item.state, item.viewpoints, [case.id for case in item.cases]) for item in first.prescriptions
    } == {
        FOLLOWS_US: ("PROPOSED", ("domestic_flow",), [f"{day} Chips" for day in days_of(FIRST)]),
        SURGES: ("PROPOSED", ("exhaustion",), ["2026-03-10 Kites", "2026-03-11 Drums"]),
    }

    tuesday = story.mornings[SECOND + DAY]
    unshaped = [call for call in tuesday.other_calls if call.role == "unshaped"]
    assert calls(unshaped) == [("Chips", "DOWN", (FOLLOWS_US,)), ("Kites", "UP", (SURGES,))]
    assert tuesday.signals == ()
    assert [fork.viewpoints[1].focus for fork in tuesday.forks] == ["domestic_flow", "exhaustion"]

    assert findings(second) == {FOLLOWS_US: ("VERIFIED", 3, 0), SURGES: ("FAILED", 0, 2)}
    escalated = second.prescriptions[-1]
    assert (escalated.id, escalated.after_failure_of) == (COMMITTEE, SURGES)
    assert escalated.viewpoints == ("exhaustion", "accumulation")

    assert calls(story.mornings[THIRD + DAY].signals) == [("Kites", "UP", (COMMITTEE,))]
    assert third.reviews[1].viewpoint_calls == {"exhaustion": (0, 2), "accumulation": (2, 2)}
    assert [(item.id, item.state, item.since, item.until) for item in prescriptions(story.desk.journal)] == [
        (FOLLOWS_US, "ACTIVE", SECOND, None),
        (SURGES, "SUPERSEDED", SECOND, THIRD),
        (COMMITTEE, "ACTIVE", THIRD, None),
    ]


def test_a_week_reads_the_same_after_later_prices_briefs_reviews_and_decisions(story):
    before = prescriptions(story.desk.journal)
    assert review_week(story.desk, THIRD) == story.retros[THIRD]
    for monday in (FIRST, SECOND):
        again, then = review_week(story.desk, monday), story.retros[monday]
        assert again.run_id != then.run_id
        assert replace(again, run_id=then.run_id, lake_version=then.lake_version, reports=then.reports) == then
    assert prescriptions(story.desk.journal) == before


def test_the_forward_lens_is_scored_a_week_later_against_its_own_thresholds(story):
    made, scored = story.retros[SECOND].agents["forward_lens"].tendencies, story.retros[THIRD].last_lens
    assert story.retros[FIRST].last_lens is None
    assert tuple(replace(item, outcome=None, actual=None) for item in scored) == made
    chips = next(item for item in scored if item.subject == "Chips")
    week = next(flow.excess for flow in story.retros[THIRD].flows if flow.subject == "Chips")
    assert chips.refuted_at < 0 < chips.confirmed_at < chips.actual == pytest.approx(week, abs=1e-5)
    assert chips.outcome == "CONFIRMED"


@pytest.mark.parametrize("language", ["en", "ko"])
def test_the_report_has_its_parts_in_order_and_both_pictures(story, language):
    words = Words(language)
    document = retro_report(story.retros[SECOND], words)
    parts = ("money", "materials", "diagnosis", "next", "prescriptions", "lenses", "days")
    appendix = [section for section in document.sections if not section.in_terminal]
    assert [section.title for section in appendix] == [words(f"week.{part}") for part in parts]
    flow, heat = (block.figure["data"][0] for block in appendix[0].blocks if isinstance(block, Chart))
    assert [label.split()[-1] for label in flow["node"]["label"]] == ["-8.2", "+3.5"]
    assert heat["text"][0] == ["-1.7"] * 5
    assert words("prescription.escalates", id=SURGES) in str(document)
    # Every call was withdrawn, and no calls is not a good week.
    assert [axis.grade for axis in story.retros[SECOND].agents["diagnoser"].axes[1:]] == [None, None]


def test_the_korean_reports_have_no_raw_codes(story, monkeypatch):
    monkeypatch.setenv("BOKGI_HOME", str(story.home))
    pages = [to_markdown(retro_report(retro, Words("ko"))).replace("\\", "") for retro in story.retros.values()]
    pages += [printed(*command, "--lang", "ko") for command in (("retro", "lenses"), ("prescriptions", "list"))]
    pages += [re.sub(r"{[^}]*}", "", text) for part in ("retro.", "picks.") for text in catalogue("ko", part).values()]
    assert raw_codes("\n".join(pages)) == set()
    assert raw_codes("MACRO_PASS로 D7이 us_lag_overweight `a_b`") == {"MACRO_PASS", "D7", "us_lag_overweight"}


def test_a_missing_figure_takes_its_clause_with_it(story):
    retro = story.retros[THIRD]
    gaps = dict.fromkeys(("week_before", "excess_20d", "money_ratio", "without_leader"))
    bare = replace(
        retro,
        kospi=None,
        top_two_returns=dict.fromkeys(retro.top_two_returns),
        flows=tuple(replace(flow, **gaps) for flow in retro.flows),
        last_lens=tuple(replace(item, outcome="UNSCORED", actual=None) for item in retro.last_lens),
    )
    words = Words("en")
    assert words("unit.missing") not in to_markdown(retro_report(bare, words))


@pytest.mark.parametrize(
    ("days", "kospi", "average", "opening"),
    [
        ((0.01, -0.1, 0.03, 0.054, -0.058), -0.071, -0.116, "On Tuesday 03-10 KOSPI fell 10.0% in a day. It also"),
        (
            (0.05, 0.02, 0.02, 0.02, 0),
            0.114,
            -0.038,
            "Over the week KOSPI made +11.4%, and the average stock -3.8%. So",
        ),
    ],
)
def test_the_story_leads_with_the_weeks_largest_fact(story, days, kospi, average, opening):
    retro = story.retros[FIRST]
    moved = (
        replace(day, what_happened=replace(day.what_happened, kospi=move))
        for day, move in zip(retro.days, days, strict=True)
    )
    week = replace(retro, days=tuple(moved), kospi=kospi, average_stock=average)
    assert week_story(week, Words("en")).startswith(opening)


def test_lens_cards_cover_any_span(story, monkeypatch):
    monkeypatch.setenv("BOKGI_HOME", str(story.home))

    def signals(*span):
        card = next(card for card in answer_of("retro", "lenses", *span)["lenses"] if card["lens"] == "L_signal")
        return card["n"], card["hits"], card["grade"], card["recurring"]

    patterns = {"transfer_failure": 5, "formulaic_reasoning": 2}
    assert signals() == (9, 2, "DULL", patterns)
    assert signals("--to", SECOND) == (7, 0, None, patterns)
    assert all(card.n for card in story.retros[FIRST].lenses if card.lens == "L_theme")
    assert "부진" in printed("retro", "lenses", "--lang", "ko")
    assert "bokgi replay" in printed("retro", "lenses", "--from", "1999-01-01", "--to", "1999-02-01")
    assert "is after" in bokgi("retro", "lenses", "--from", THIRD, "--to", FIRST, exits=2).output


def test_the_gauge_holds_the_latest_weeks_hit_rates_even_after_an_older_week_is_reviewed(story):
    review_week(story.desk, FIRST)
    samples = {
        (item.name, *item.labels.values()): item.value for metric in lenses(story.desk) for item in metric.samples
    }
    assert (samples["bokgi_lens_hit_rate", "L_signal"], samples["bokgi_lens_scored", "L_signal"]) == (1, 2)
    assert samples["bokgi_lens_right_rate", "L_signal", "low"] < 0.5
    assert ("bokgi_lens_hit_rate", "L_discover") not in samples
