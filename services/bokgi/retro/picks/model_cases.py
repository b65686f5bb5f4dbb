"""The agent that judges a record of picks: the rules' verdict, and a model's in its place."""

import uuid
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from msgspec.structs import replace
from pydantic import Field

from bokgi.domain.features.strength import STEEP_RUN_UP
from bokgi.domain.phrases import phrase
from bokgi.lib.desk import Desk
from bokgi.lib.llm.agent import Answers, run_agent
from bokgi.lib.llm.answers import Answer, Statement
from bokgi.lib.llm.cases import Case
from bokgi.lib.llm.client import Advice, ModelClient
from bokgi.lib.llm.definitions import FOLDER, Definition, load_definition
from bokgi.lib.llm.sheet import Sheet
from bokgi.lib.records.model_calls import spend_of
from bokgi.lib.text.words import LANGUAGES
from bokgi.retro.picks.conclusions import verdict_by_rules
from bokgi.retro.picks.outcomes import HEADLINE
from bokgi_contracts.core.common import Reason
from bokgi_contracts.retro.picks import PickReview, Reading, Record

LATEST_PICKS = 20


class Lessons(Answer):
    lessons: list[Statement] = Field(max_length=3, description="What to watch next, weightiest first.")


class PicksAgent:
    """Gives a verdict on each of a review's two records: the sealed picks and the replayed ones."""

    name = "picks"

    def by_rules(self, given: PickReview) -> PickReview:
        """Returns the review with the rules' verdict on each record."""
        judged = {name: replace(record, reading=verdict_by_rules(record)) for name, record in _records(given).items()}
        return replace(given, **judged)

    def cases(self, given: PickReview, ruled: PickReview) -> list[Case]:
        """Returns a case for each record in which a pick has come due."""
        return [
            _case(name, record, record.reading, ruled)
            for name, record in _records(ruled).items()
            if record.reading and record.reading.verdict != "PENDING"
        ]

    def definition(self, home: Path) -> Definition:
        return load_definition(self.name, files("bokgi.retro") / FOLDER, {"lessons": Lessons}, home / "retro")

    def apply(self, given: PickReview, ruled: PickReview, answers: Answers) -> PickReview:
        """Returns the review with the model's verdict on each record that it was asked about."""
        judged = {
            name: replace(record, reading=_verdict_from(record.reading, answers[name]))
            for name, record in _records(ruled).items()
            if record.reading and name in answers
        }
        return replace(ruled, **judged)


def judge_picks_by_model(review: PickReview, desk: Desk, mode: str) -> PickReview:
    """Returns the review as a model judges it, with the bill. It takes one call at most; `mode` names the judge."""
    run_id = f"picks.{review.date}.{review.strategy}.{uuid.uuid4().hex[:8]}"
    client = ModelClient(desk, run_id, desk.snapshot(review.date), online=not review.demo)
    judged = run_agent(PicksAgent(), review, client)
    return replace(judged, judge=mode, spend=spend_of(desk.journal, run_id))


def _records(review: PickReview) -> dict[str, Record]:
    """Returns the records that the review has, by the name of their field."""
    records = {"sealed": review.sealed, "replayed": review.replayed}
    return {name: record for name, record in records.items() if record}


def _case(name: str, record: Record, by_rules: Reading, review: PickReview) -> Case:
    """Returns what a model is shown of one record: its means, gates, factors and latest picks."""
    picks = [pick for pick in review.picks if pick.sealed == (name == "sealed")][-LATEST_PICKS:]
    sheet = Sheet()
    for part in ("picks", "runners_up", "after_run_up", "fresh"):
        sheet.under(part, subject=phrase(f"subject.{part}")).add("record", getattr(record, part).excess)
    sheet.under("picks", subject=phrase("subject.picks")).add("record", opening_gap=record.opening_gap)
    for gate in record.gates:
        sheet.under(gate.gate, subject=phrase("subject.gate", name=gate.gate)).add("record", added=gate.added[HEADLINE])
    for item in record.factors:
        about = sheet.under(item.name, subject=phrase("subject.factor", name=item.name))
        about.add("record", correlation=item.correlation[HEADLINE])
    for pick in picks:
        stock = sheet.stock(pick.name, pick.code)
        stock.under(pick.date, subject=phrase("subject.pick", name=pick.name, date=pick.date)).add("pick", pick)
    setting = {
        "date": review.date,
        "strategy": review.strategy,
        "steep_run_up": STEEP_RUN_UP,
        "gates": {gate.gate: {"finding": gate.finding} for gate in record.gates},
        "factors": {item.name: {"score_weight": item.score_weight, "finding": item.finding} for item in record.factors},
        "latest_picks": [{"code": pick.code, "date": pick.date, "timing": pick.timing} for pick in picks],
    }

    def objections(answer: Lessons) -> Iterator[str]:
        # The model may doubt a lead, or a shortfall that could be chance. It may not claim one that is not there.
        high = record.picks.excess[HEADLINE].high
        allowed = {by_rules.verdict} if high is not None and high < 0 else {by_rules.verdict, "INCONCLUSIVE"}
        if answer.verdict not in allowed:
            yield f"picks.{HEADLINE} does not allow the verdict {answer.verdict}"

    return Case(name, sheet.facts, setting, objections)


def _verdict_from(by_rules: Reading, outcome: Advice | Reason) -> Reading:
    """Returns the model's verdict and lessons or, if it gave none, the rules' verdict labelled with the reason."""
    if isinstance(outcome, Reason):
        return replace(by_rules, model_failure=outcome)
    said = [statement.phrase() for statement in (outcome.answer.summary, *outcome.answer.lessons)]
    return replace(
        by_rules,
        verdict=outcome.answer.verdict,
        judged_by=outcome.opinion.model,
        points={language: tuple(item.text[language] for item in said) for language in LANGUAGES},
        opinion=outcome.opinion,
        rules_verdict=by_rules.verdict,
    )
