"""The model's form of each analyst and voice: the case that it is shown, and its answer in place of the rules'."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from bokgi.domain.phrases import phrase
from bokgi.domain.stated_amounts import stated_amount_krw
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.notebook import Notebook, stance_of
from bokgi.lib.analysis.tally import voters
from bokgi.lib.llm.answers import Statement
from bokgi.lib.llm.authorship import author_fields
from bokgi.lib.llm.cases import Case
from bokgi.lib.llm.client import Advice
from bokgi.lib.llm.facts import NOTHING
from bokgi.lib.llm.sheet import Sheet
from bokgi.lib.llm.tool_facts import add_quarters
from bokgi.research.agents.answers import CONFIDENCE, NewsReport, Report
from bokgi.research.agents.study_facts import about_view, add_figures
from bokgi.research.decision import SHARE_OF_FULL_SIZE, SIDES, Table, size_for, sizing
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.results import AnalystReport, Decision, Holding, Rating, Turn, Voice

# The sides that each panel outcome allows: 1 is buying, -1 selling, and 0 neither.
PANEL_ALLOWS = {"Pass": (1, 0), "Fail": (-1, 0), "Gray Zone": (0,)}


def report_case(dossier: Dossier, note: Notebook) -> Case:
    """Returns what a model is shown in an analyst's place: the notebook's figures, without the rules' findings."""
    sheet = _stock_sheet(dossier)
    detail = note.detail
    add_figures(sheet, {**detail, **{name: figure.value for name, figure in note.figures.items()}})
    add_quarters(sheet.under("quarters"), detail.get("quarters", ()))
    for number, (date, title) in enumerate(detail.get("headlines", ())):
        sheet.event(f"headlines.{number}", "headline", date, title)
    events = []
    for number, (event, excerpt) in enumerate(zip(note.events, detail.get("excerpts", ()), strict=True)):
        about = sheet.under("", subject=NOTHING) if event.kind == "macro_news" else sheet
        amount = stated_amount_krw(excerpt) if event.kind == "disclosure" else None
        fact = about.event(f"events.{number}", event.kind, event.date, event.title, amount)
        events.append({"number": number, "fact": fact, "kind": event.kind, "source": event.source, "excerpt": excerpt})
    setting = {
        "as_of": note.as_of,
        "conflicting": [name for name, figure in note.figures.items() if figure.grade == "conflicting"],
        "events": events,
        "warnings": sheet.points(detail.get("warnings", ())),
        "data_gaps": sheet.points(note.gaps),
    }

    def objections(answer: Report) -> Iterator[str]:
        if stance_of(answer.score) != answer.verdict.lower():
            yield f"a score of {answer.score} is {stance_of(answer.score).upper()}, not {answer.verdict}"
        numbers = list(range(len(note.events)))
        if isinstance(answer, NewsReport) and sorted(event.number for event in answer.events) != numbers:
            yield "events must read each of the case's events once, by its number"

    return _case(dossier, sheet, setting, objections)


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
        summary=answer.summary.phrase(),
        key_points=tuple(map(Statement.phrase, answer.key_points)),
        risks=tuple(map(Statement.phrase, answer.risks)),
        events=tuple(
            replace(event, why=by_number[number].why.phrase(), direction=by_number[number].direction)
            for number, event in enumerate(ruled.events)
        ),
        rules_stance=ruled.stance,
        rules_score=ruled.score,
    )


def turn_case(dossier: Dossier, table: Table, holding: Holding | None, ruled: Turn[Phrase]) -> Case:
    """Returns what a model is shown in a voice's place: the analysts' reports and the turns so far."""

    def objections(answer: Any) -> Iterable[str]:
        return _rating_objections(answer.verdict, ruled.voice, table) if ruled.decision else ()

    sheet = _stock_sheet(dossier)
    if holding:
        subject = phrase("subject.holding", name=dossier.listing.display_name)
        sheet.under("holding", subject=subject).add("holding", holding)
    setting = {"round": ruled.round, "holding": holding is not None, **_add_table(sheet, table)}
    return _case(dossier, sheet, setting, objections)


def turn_from(advice: Advice | Reason, ruled: Turn[Phrase], table: Table) -> Turn[Phrase]:
    """Returns the rules' turn with the model's words in it or, if there are none, labelled with the reason."""
    if isinstance(advice, Reason):
        decision = replace(ruled.decision, model_failure=advice) if ruled.decision else None
        return replace(ruled, model_failure=advice, decision=decision)
    answer = advice.answer
    turn = replace(ruled, **author_fields(advice))
    if ruled.decision:
        return replace(turn, decision=_decision(advice, table, ruled.decision))
    says = tuple(map(Statement.phrase, (answer.summary, *getattr(answer, "points", ()))))
    if ruled.size:
        return replace(turn, says=says, size=answer.verdict)
    return replace(turn, says=says, case=answer.verdict)


def _stock_sheet(dossier: Dossier) -> Sheet:
    return Sheet(currency=dossier.listing.currency).stock(dossier.listing.display_name)


def _case(
    dossier: Dossier, sheet: Sheet, setting: Mapping[str, object], objections: Callable[[Any], Iterable[str]]
) -> Case:
    """Returns a case that opens with the study's date and stock."""
    listing = dossier.listing
    opening = {"date": dossier.date, "code": listing.code, "kind": listing.kind}
    return Case(listing.code, sheet.facts, {**opening, **setting}, objections)


def _add_table(sheet: Sheet, table: Table) -> dict[str, object]:
    """Adds the analysts' figures, the levels and the lessons, and returns who said what, by the ids of its facts."""
    assessed = table.assessed
    tally = assessed.tally
    reports = voters(table.reports)
    for report in reports:
        add_figures(sheet, {figure.name: figure.value for figure in report.figures})
    sheet.add("stock_figure", next_earnings=assessed.next_earnings)
    sheet.under("levels").add("levels", assessed.levels)
    outcome = {"panel": tally.panel} if tally.panel else {"score": tally.score}
    sheet.under("tally", subject=NOTHING).add("tally", outcome)
    return {
        "analysts": {report.analyst: _add_report(sheet, report, tally.weights[report.analyst]) for report in reports},
        "absent": [report.analyst for report in table.reports if report.status != "reported"],
        "vote": table.team.vote,
        "lessons": sheet.under("lessons", subject=NOTHING).points(lesson.text for lesson in assessed.lessons),
        "said_so_far": [_add_turn(sheet.under("said"), turn) for turn in table.turns],
    }


def _add_report(sheet: Sheet, report: AnalystReport[Phrase], weight: float) -> dict[str, object]:
    """Adds an analyst's stance and score, and returns its points."""
    about = about_view(sheet, report.analyst, report.analyst).add("view", report)
    return {
        "weight": weight,
        "confidence": report.confidence,
        "as_of": report.as_of,
        "rests_on": about.points([report.summary, Phrase(evidence=report.evidence)]),
        **{name: about.points(getattr(report, name)) for name in ("key_points", "risks", "data_gaps")},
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


def _add_turn(sheet: Sheet, turn: Turn[Phrase]) -> dict[str, object]:
    """Adds the facts that an earlier turn cited, and returns its conclusion with their ids."""
    shown: dict[str, object] = {"voice": turn.voice, "round": turn.round}
    evidence = Phrase(evidence=turn.evidence)
    decision = turn.decision
    if decision is None:
        points = [sheet.points([said]) for said in (*turn.says, evidence)]
        return shown | {"points": list(filter(None, points)), "size": turn.size, "case": turn.case}
    return shown | {
        "rating": decision.rating,
        "size": decision.size,
        "rests_on": sheet.points([decision.rationale, evidence]),
        "entry_logic": sheet.points([decision.entry_logic]),
        "exit_logic": sheet.points([decision.exit_logic]),
        "invalidators": sheet.points(decision.invalidators),
    }


def _decision(advice: Advice, table: Table, ruled: Decision[Phrase]) -> Decision[Phrase]:
    """Returns the model's ruling as a decision. Code still writes the size and the risk limits."""
    answer = advice.answer
    size, limits = sizing(answer.verdict, table)
    return Decision(
        **author_fields(advice),
        rating=answer.verdict,
        confidence=CONFIDENCE[answer.confidence],
        time_horizon=answer.time_horizon,
        rationale=answer.summary.phrase(),
        entry_logic=answer.entry_logic.phrase(),
        exit_logic=answer.exit_logic.phrase(),
        position_sizing=size,
        risk_limits=limits,
        catalysts=tuple(map(Statement.phrase, answer.catalysts)),
        invalidators=tuple(map(Statement.phrase, answer.invalidators)),
        size=size_for(answer.verdict, table),
        rules_rating=ruled.rating,
    )
