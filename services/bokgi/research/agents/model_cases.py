"""The model's form of each analyst and voice: the case that it is shown, and its answer in place of the rules'."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec.structs import asdict, replace

from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.notebook import Notebook, stance_of
from bokgi.lib.analysis.tally import voters
from bokgi.lib.llm.authorship import author_fields, phrase_of
from bokgi.lib.llm.cases import Case, as_shown
from bokgi.lib.llm.client import Advice
from bokgi.lib.text.words import Words
from bokgi.research.agents.answers import CONFIDENCE, NewsReport, Report
from bokgi.research.decision import SHARE_OF_FULL_SIZE, SIDES, Table, size_for, sizing
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.results import AnalystReport, Decision, Holding, Rating, Turn, Voice

# The sides that each panel outcome allows: 1 is buying, -1 selling, and 0 neither.
PANEL_ALLOWS = {"Pass": (1, 0), "Fail": (-1, 0), "Gray Zone": (0,)}
REPORT_FIELDS_SHOWN = ("stance", "score", "confidence", "as_of", "summary", "key_points", "risks", "data_gaps")
DECISION_FIELDS_SHOWN = ("rating", "rationale", "entry_logic", "exit_logic", "invalidators", "size")


def report_case(dossier: Dossier, note: Notebook) -> Case:
    """Returns what a model is shown in an analyst's place: the notebook's figures, without the rules' findings."""
    words = Words("en", dossier.listing.currency)
    data: dict[str, object] = {
        "as_of": note.as_of,
        "figures": {name: figure.value for name, figure in note.figures.items()},
        "conflicting": [name for name, figure in note.figures.items() if figure.grade == "conflicting"],
    }
    if note.events:
        data["events"] = [
            {"number": number, "date": event.date, "kind": event.kind, "source": event.source, "title": event.title}
            for number, event in enumerate(note.events)
        ]
    data |= words.fill_phrases(note.detail)
    data["data_gaps"] = words.fill_phrases(note.gaps)

    def objections(answer: Report) -> Iterator[str]:
        if stance_of(answer.score) != answer.verdict.lower():
            yield f"a score of {answer.score} is {stance_of(answer.score).upper()}, not {answer.verdict}"
        numbers = list(range(len(note.events)))
        if isinstance(answer, NewsReport) and sorted(event.number for event in answer.events) != numbers:
            yield "events must read each of the case's events once, by its number"

    return _case(dossier, data, objections)


def report_from(advice: Advice | Reason, ruled: AnalystReport[Phrase]) -> AnalystReport[Phrase]:
    """Returns the rules' report with the model's judgement in it or, if there is none, labelled with the reason."""
    if isinstance(advice, Reason):
        return replace(ruled, model_failure=advice)
    answer = advice.answer
    by_number = {event.number: event for event in getattr(answer, "events", ())}
    return replace(
        ruled,
        **author_fields(advice),
        stance=answer.verdict.lower(),
        score=answer.score,
        confidence=CONFIDENCE[answer.confidence],
        summary=phrase_of(answer.reasoning),
        key_points=tuple(map(phrase_of, answer.key_points)),
        risks=tuple(map(phrase_of, answer.risks)),
        events=tuple(
            replace(event, why=phrase_of(by_number[number].why), direction=by_number[number].direction)
            for number, event in enumerate(ruled.events)
        ),
        rules_stance=ruled.stance,
        rules_score=ruled.score,
    )


def turn_case(dossier: Dossier, table: Table, holding: Holding | None, ruled: Turn[Phrase]) -> Case:
    """Returns what a model is shown in a voice's place: the analysts' reports and the turns so far."""

    def objections(answer: Any) -> Iterable[str]:
        return _rating_objections(answer.verdict, ruled.voice, table) if ruled.decision else ()

    table_data = Words("en", dossier.listing.currency).fill_phrases(_table_data(table))
    return _case(dossier, {"round": ruled.round, "holding": holding, **table_data}, objections)


def turn_from(advice: Advice | Reason, ruled: Turn[Phrase], table: Table) -> Turn[Phrase]:
    """Returns the rules' turn with the model's words in it or, if there are none, labelled with the reason."""
    if isinstance(advice, Reason):
        decision = replace(ruled.decision, model_failure=advice) if ruled.decision else None
        return replace(ruled, model_failure=advice, decision=decision)
    answer = advice.answer
    turn = replace(ruled, **author_fields(advice))
    if ruled.decision:
        return replace(turn, decision=_decision(advice, table, ruled.decision))
    says = tuple(map(phrase_of, (answer.reasoning, *getattr(answer, "points", ()))))
    if ruled.size:
        return replace(turn, says=says, size=answer.verdict)
    return replace(turn, says=says, case=answer.verdict)


def _case(dossier: Dossier, data: dict[str, object], objections: Callable[[Any], Iterable[str]]) -> Case:
    """Returns a case that opens with the study's date and stock."""
    listing = dossier.listing
    stock = {"code": listing.code, "name": listing.display_name, "kind": listing.kind, "currency": listing.currency}
    return Case(listing.code, as_shown({"date": str(dossier.date), **stock, **data}), objections)


def _table_data(table: Table) -> dict[str, object]:
    """Returns the part of the table that a model is shown."""
    assessed = table.assessed
    analysts = {
        report.analyst: {
            "weight": assessed.tally.weights[report.analyst],
            **{name: getattr(report, name) for name in REPORT_FIELDS_SHOWN},
            "figures": {figure.name: figure.value for figure in report.figures},
        }
        for report in voters(table.reports)
    }
    return {
        "analysts": analysts,
        "absent": [report.analyst for report in table.reports if report.status != "reported"],
        "tally": {"score": assessed.tally.score, "panel": assessed.tally.panel, "vote": table.team.vote},
        "levels": asdict(assessed.levels),
        "next_earnings": assessed.next_earnings,
        "lessons": [lesson.text for lesson in assessed.lessons],
        "said_so_far": [_turn_data(turn) for turn in table.turns],
    }


def _rating_objections(rating: Rating, voice: Voice, table: Table) -> Iterator[str]:
    """Yields an objection for each of the team's rules that forbids this rating, whatever the argument for it."""
    side = SIDES[rating]
    panel = table.assessed.tally.panel
    if panel and side not in PANEL_ALLOWS[panel]:
        yield f"the panel's outcome is {panel}, which does not allow {rating}"
    if side and table.team.vote == "unanimous" and len({report.stance for report in voters(table.reports)}) > 1:
        yield f"the vote must be unanimous and the analysts differ, which does not allow {rating}"
    if side > 0 and not table.size_factor:
        yield f"every risk voice asked for no position, which does not allow {rating}"
    # Otherwise a purchase could be made that no risk voice had been asked about.
    before = table.latest_decision if voice in ("trader", "portfolio_manager") else None
    if before and SHARE_OF_FULL_SIZE.get(rating, 0) > SHARE_OF_FULL_SIZE.get(before.rating, 0):
        yield f"the rating so far is {before.rating}, and you may not buy more than that"


def _turn_data(turn: Turn[Phrase]) -> dict[str, object]:
    """Returns the part of an earlier turn that a model is shown."""
    data: dict[str, object] = {"voice": turn.voice, "round": turn.round}
    if turn.decision:
        return data | {name: getattr(turn.decision, name) for name in DECISION_FIELDS_SHOWN}
    return data | {"says": turn.says, "size": turn.size, "case": turn.case}


def _decision(advice: Advice, table: Table, ruled: Decision[Phrase]) -> Decision[Phrase]:
    """Returns the model's ruling as a decision. Code still writes the size and the risk limits."""
    answer = advice.answer
    size, limits = sizing(answer.verdict, table)
    return Decision(
        **author_fields(advice),
        rating=answer.verdict,
        confidence=CONFIDENCE[answer.confidence],
        time_horizon=answer.time_horizon,
        rationale=phrase_of(answer.reasoning),
        entry_logic=phrase_of(answer.entry_logic),
        exit_logic=phrase_of(answer.exit_logic),
        position_sizing=size,
        risk_limits=limits,
        catalysts=tuple(map(phrase_of, answer.catalysts)),
        invalidators=tuple(map(phrase_of, answer.invalidators)),
        size=size_for(answer.verdict, table),
        rules_rating=ruled.rating,
    )
