"""The agents of a review and of a postmortem. A model is shown prices and returns, and never how much is held."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from msgspec.structs import replace
from pydantic import Field

from bokgi.domain.ledger import Position
from bokgi.domain.phrases import phrase
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.thesis import Origin
from bokgi.lib.llm.agent import Answers
from bokgi.lib.llm.answers import Answer, Part, Statement
from bokgi.lib.llm.authorship import author_fields
from bokgi.lib.llm.cases import Case
from bokgi.lib.llm.definitions import FOLDER, Definition, load_definition
from bokgi.lib.llm.sheet import Sheet
from bokgi.lib.records.account.statement import Account
from bokgi.research.agents.study_facts import about_view, add_figures
from bokgi.research.reviews.postmortem import postmortem_of
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.reviews import Change, Postmortem, Reading, Review


class ReadView(Part):
    view: str = Field(description="The view's name in the case.")
    why: Statement
    change: Change


class Reviewed(Answer):
    views: list[ReadView] = Field(max_length=7)


class Learnt(Answer):
    lesson: Statement


SHAPES: dict[str, type[Answer]] = {"review": Reviewed, "postmortem": Learnt}


@dataclass(frozen=True)
class OpenTrade:
    """What a review is given: the holding with its views and its action."""

    review: Review[Phrase]
    is_judged: bool
    """Whether today's figures can be trusted, and are enough to read the thesis by."""


@dataclass(frozen=True)
class ClosedTrade:
    """What a postmortem is given: a trade, why it was bought, and the stock's data on the evening of the sale."""

    position: Position
    origin: Origin
    account: Account
    at_exit: Dossier


class ReviewAgent:
    """Reads a holding's thesis again. A model's verdict is shown as its opinion, and changes no action."""

    name = "review"

    def by_rules(self, given: OpenTrade) -> Review[Phrase]:
        return given.review

    def cases(self, given: OpenTrade, ruled: Review[Phrase]) -> list[Case]:
        """Returns the review as a case, unless today's figures are untrusted or too few to act on."""
        if not given.is_judged:
            return []
        lacks_data = {view.view: view.change == "unknown" for view in ruled.views}

        def objections(answer: Reviewed) -> Iterator[str]:
            if sorted(view.view for view in answer.views) != sorted(lacks_data):
                yield f"views must read each of these once: {', '.join(lacks_data)}"
            for view in answer.views:
                if lacks_data.get(view.view) and view.change != "unknown":
                    yield f"{view.view} has no data today, so its change is unknown"
            if ruled.plan_says_exit and answer.verdict != "EXIT":
                yield "the holder's own plan says to sell, so the verdict is EXIT"

        sheet, setting = _opening(ruled)
        sheet.under("", subject=phrase("subject.holding", name=ruled.name)).add("holding", ruled)
        sheet.add("stock_figure", close=ruled.close)
        views = []
        for view in ruled.views:
            then = sheet.under("", as_of=ruled.thesis.date)
            readings: dict[str, object] = {
                "then": _add_reading(then, view.view, "then", view.then),
                "now": _add_reading(sheet, view.view, "now", view.now),
            }
            if view.then_by_rules:
                readings["then_by_rules"] = view.then_by_rules.stance, view.then_by_rules.score
            views.append({"view": view.view, "change": view.change, **readings})
        setting |= {
            "date": ruled.date,
            "plan_says_exit": ruled.plan_says_exit,
            "warnings": sheet.points(ruled.warnings),
            "views": views,
        }
        return [Case(ruled.code, sheet.facts, setting, objections)]

    def definition(self, home: Path) -> Definition:
        return _definition(self.name, home)

    def apply(self, given: OpenTrade, ruled: Review[Phrase], answers: Answers) -> Review[Phrase]:
        """Returns the review with the model's changes and opinion or, if it gave none, labelled with the reason."""
        advice = answers[ruled.code]
        if isinstance(advice, Reason):
            return replace(ruled, model_failure=advice)
        by_name = {view.view: view for view in advice.answer.views}
        return replace(
            ruled,
            **author_fields(advice),
            views=tuple(
                replace(view, change=by_name[view.view].change, why=by_name[view.view].why.phrase())
                for view in ruled.views
            ),
            model_action=advice.answer.verdict.lower(),
            model_rationale=advice.answer.summary.phrase(),
            rules_action=ruled.action,
        )


class PostmortemAgent:
    """Says what caused a closed trade's result, and what to remember from it."""

    name = "postmortem"

    def by_rules(self, given: ClosedTrade) -> Postmortem[Phrase]:
        return postmortem_of(given.position, given.origin, given.account, given.at_exit)

    def cases(self, given: ClosedTrade, ruled: Postmortem[Phrase]) -> list[Case]:
        """Returns the postmortem as a case, unless the trade cannot be scored yet."""
        if ruled.lesson is None:
            return []
        sheet, setting = _opening(ruled)
        trade = phrase("subject.closed_trade", name=ruled.name, date=ruled.closed)
        sheet.under("", subject=trade).add("closed_trade", ruled)
        then = sheet.under("", as_of=ruled.thesis.date)
        setting |= {
            "date": ruled.closed,
            "views": [
                {"view": view.view, "right": view.right, "then": _add_reading(then, view.view, "then", view.then)}
                for view in ruled.views
            ],
            "plan": [
                {"name": part.name, "kept": part.kept, "finding": sheet.points([part.text])} for part in ruled.plan
            ],
        }
        return [Case(ruled.code, sheet.facts, setting)]

    def definition(self, home: Path) -> Definition:
        return _definition(self.name, home)

    def apply(self, given: ClosedTrade, ruled: Postmortem[Phrase], answers: Answers) -> Postmortem[Phrase]:
        """Returns the postmortem with the model's cause and lesson or, if it gave none, labelled with the reason."""
        advice = answers[ruled.code]
        if isinstance(advice, Reason):
            return replace(ruled, model_failure=advice)
        return replace(
            ruled,
            **author_fields(advice),
            cause=advice.answer.verdict.lower(),
            rationale=advice.answer.summary.phrase(),
            lesson=advice.answer.lesson.phrase(),
            rules_cause=ruled.cause,
        )


def _definition(agent: str, home: Path) -> Definition:
    """Loads the agent's prompt with the user's changes, but never with tools."""
    definition = load_definition(agent, files(__package__) / FOLDER, SHAPES, home / "research")
    return dataclasses.replace(definition, tools=())


def _opening(result: Review[Phrase] | Postmortem[Phrase]) -> tuple[Sheet, dict[str, object]]:
    """Returns a sheet about the stock, and the start of its case's setting."""
    sheet = Sheet(currency=result.currency).stock(result.name)
    return sheet, {"code": result.code, "thesis": sheet.points([result.thesis.text])}


def _add_reading(sheet: Sheet, view: str, when: str, reading: Reading[Phrase]) -> list[str]:
    """Adds what a view made of the stock on one day, with its figures, and returns the ids of its points."""
    add_figures(sheet.under(when), reading.figures)
    return about_view(sheet, view, f"{view}.{when}").add("view", reading).points(reading.points)
