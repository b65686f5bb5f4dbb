"""Fourth: did the desk read the week? Three grades, each from its cases, and the prescriptions that are due."""

import re
from collections.abc import Iterator, Sequence
from typing import get_args

from pydantic import Field

from bokgi.domain.marking import WRONG
from bokgi.domain.phrases import phrase
from bokgi.lib.llm.answers import Part, Statement
from bokgi.lib.llm.one_case import choice_errors, picked
from bokgi.lib.llm.sheet import Sheet
from bokgi.retro.agents.base import Board, Reading, RetroAgent, cited_in
from bokgi.retro.agents.case_facts import of_week
from bokgi.retro.defects import REMEDIES
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.retro.prescriptions import Case, Defect, Proposal, Viewpoint
from bokgi_contracts.retro.results import Axis, AxisGrade, BigMove, Diagnosed, DiagnosisStage, Grade, Week

CAUSES = {
    "interpretation": ("formulaic_reasoning", "stale_material", "narrow_leadership"),
    "crossing": ("transfer_failure", "gap_faded", "catalyst_timing_blind"),
}
DROPS = {
    "collection": ("collection",),
    "interpretation": ("evening", "observer"),
    "crossing": ("synthesizer",),
}
INDICES = ("KOSPI", "KOSDAQ")
WEAK_FROM = 2
FAILED_SHARE = 1 / 3
SCENARIO = re.compile(r"\b(if|unless|suppos(e|ing)|assum(e|ing)|imagine|were to)\b|만약|만일|가정하", re.IGNORECASE)


def _scored_signals(week: Week) -> list[Case]:
    """Returns the week's signals that could be marked."""
    return [case for day in week.days for case in day.what_we_saw.signals or () if case.verdict != "UNSCORED"]


def _answerable_moves(week: Week) -> list[BigMove]:
    """Returns the big moves of the days on which the desk wrote, since it answers only for those."""
    judged = {day.date for day in week.days if day.what_we_saw.signals is not None}
    return [move for move in week.moves if move.date in judged]


def _grade_axis(axis: Axis, week: Week) -> AxisGrade:
    """Returns the rules' grade on one axis, from the wrong signals and dropped moves that count against it."""
    signals = _scored_signals(week)
    moves = _answerable_moves(week)
    knowable = [move for move in moves if move.kind == "knowable"]
    if not any(day.what_we_saw.signals is not None for day in week.days):
        return AxisGrade(axis=axis, grade=None, cases=(), why=phrase("axis.nothing"))
    dropped = [move.id for move in knowable if move.dropped_by in DROPS[axis]]
    if axis == "collection":
        blind = [move.id for move in moves if move.kind == "cannot_tell"]
        cases = [*dropped, *blind]
        occasions = len(moves)
        why = phrase("axis.collection", moves=occasions, dropped=len(dropped), blind=len(blind))
    else:
        missed = [case.id for case in signals if case.root_cause in CAUSES[axis]]
        cases = list(dict.fromkeys([*missed, *dropped]))
        occasions = len(signals) + len(knowable)
        why = phrase(
            f"axis.{axis}", signals=len(signals), missed=len(missed), knowable=len(knowable), dropped=len(dropped)
        )
    grade: Grade = "ADEQUATE"
    if len(cases) >= WEAK_FROM:
        grade = "FAILED" if len(cases) >= FAILED_SHARE * occasions else "WEAK"
    # A move that nothing explains may have had no news at all, so such moves alone cannot fail collection.
    if axis == "collection" and grade == "FAILED" and len(dropped) < WEAK_FROM:
        grade = "WEAK"
    return AxisGrade(axis=axis, grade=grade if occasions else None, cases=tuple(cases), why=why)


def _proposal(found: Diagnosed, viewpoints: Sequence[Viewpoint], board: Board, judge: str) -> Proposal:
    """Returns the prescription that proposes these viewpoints for a defect, from next week at the earliest."""
    return Proposal(
        id=f"{board.week.monday:%Y%m%d}-{found.defect}",
        defect=found.defect,
        viewpoints=tuple(viewpoints),
        week=board.week.monday,
        earliest=board.next_session,
        weeks_seen=found.weeks_seen,
        cases=found.cases,
        after_failure_of=found.after_failure_of,
        judged_by=judge,
    )


def _add_call(sheet: Sheet, case: Case) -> dict[str, object]:
    """Adds a marked call, and returns its id with where it came from and why it failed."""
    if case.target in INDICES:
        sheet.index(case.target, case.id).on(case.date).add("index_call", case)
    else:
        sheet.theme(case.target, case.id).on(case.date).add("theme_call", case)
    return picked(case, "id", "source", "confidence", "threshold", "root_cause")


def _add_move(sheet: Sheet, move: BigMove) -> dict[str, object]:
    """Adds a theme's big day and what is known of its cause, and returns what the desk made of it."""
    about = sheet.theme(move.theme, move.id).on(move.date).add("KR_flow", move)
    return picked(move, "id", "kind", "called", "dropped_by", "missed") | {"why": about.points([Phrase((move.why,))])}


class Graded(Part):
    axis: Axis
    grade: Grade
    cases: list[str] = Field(max_length=12, description="Ids of `wrong_signals` and `big_moves`.")
    why: Statement


class Seat(Part):
    viewpoint: Viewpoint
    sees: list[str] = Field(
        description="The ids of the defect's cases: the same, and all of them, for every viewpoint."
    )
    focus: Statement = Field(description="What it would have looked at in those cases, as they were.")


class Remedy(Part):
    defect: Defect
    seats: list[Seat] = Field(max_length=3)


class Diagnosis(Reading):
    axes: list[Graded] = Field(max_length=3)
    prescriptions: list[Remedy] = Field(
        max_length=len(REMEDIES), description="One for each defect whose `due` is not 0."
    )


class Diagnoser(RetroAgent[DiagnosisStage]):
    """Grades the week's collection, interpretation and crossing, and proposes the prescriptions that are due."""

    shape = Diagnosis

    def by_rules(self, board: Board) -> DiagnosisStage:
        week = board.week
        return DiagnosisStage(
            cited=self.required_citations(week),
            axes=tuple(_grade_axis(axis, week) for axis in get_args(Axis)),
            proposals=tuple(
                _proposal(item, REMEDIES[item.defect][: item.due], board, "rules") for item in week.defects if item.due
            ),
        )

    def fill_case(self, board: Board, sheet: Sheet) -> dict[str, object] | None:
        week = board.week
        signals = _scored_signals(board.week)
        if not signals:
            return None
        of_week(sheet, week).add("week", signals_scored=len(signals))
        return {
            "days": [picked(day, "date", "must_cite") | {"gaps": list(day.gaps)} for day in week.days],
            "wrong_signals": [_add_call(sheet, case) for case in signals if case.verdict in WRONG],
            "big_moves": [_add_move(sheet, move) for move in _answerable_moves(week)],
            "claims": [picked(claim, "subject", "direction", "check") for claim in board.stages["flow_tracker"].claims],
            "defects": [
                picked(found, "defect", "weeks_seen", "due")
                | {"cases": [_add_call(sheet, case) for case in found.cases]}
                for found in week.defects
            ],
            "reviews": week.reviews,
            "oversteps": [picked(item, "date", "agent") for item in week.oversteps],
        }

    def content_errors(self, board: Board, answer: Diagnosis) -> Iterator[str]:
        week = board.week
        due = {item.defect: item for item in board.week.defects if item.due}
        wrong = [case.id for case in _scored_signals(week) if case.verdict in WRONG]
        if sorted(item.axis for item in answer.axes) != sorted(get_args(Axis)):
            yield "axes must grade each of the three once"
        for item in answer.axes:
            blind = "cannot_tell" if item.axis == "collection" else None
            fair = [move.id for move in _answerable_moves(week) if move.dropped_by or move.kind == blind]
            yield from choice_errors(dict.fromkeys(item.cases), [*wrong, *fair], f"failures of {item.axis}")
            if item.grade != "ADEQUATE" and not item.cases:
                yield f"{item.axis} is graded {item.grade} without a case"
        if sorted(remedy.defect for remedy in answer.prescriptions) != sorted(due):
            yield f"prescriptions must be for exactly these defects: {', '.join(due) or 'none'}"
        for remedy in (remedy for remedy in answer.prescriptions if remedy.defect in due):
            found = due[remedy.defect]
            if len({seat.viewpoint for seat in remedy.seats}) != found.due or len(remedy.seats) != found.due:
                yield f"{remedy.defect} is due {found.due} different viewpoints"
            for seat in remedy.seats:
                same_facts = set(seat.sees) == {case.id for case in found.cases}
                if not same_facts or SCENARIO.search(f"{seat.focus.en} {seat.focus.ko}"):
                    yield f"{seat.viewpoint} is a scenario: every viewpoint must see the defect's own cases, unchanged"

    def from_answer(self, board: Board, answer: Diagnosis, model: str) -> DiagnosisStage:
        found = {item.defect: item for item in board.week.defects}
        return DiagnosisStage(
            cited=cited_in(answer, board.week),
            axes=tuple(
                AxisGrade(axis=item.axis, grade=item.grade, cases=tuple(item.cases), why=item.why.phrase())
                for item in answer.axes
            ),
            proposals=tuple(
                _proposal(found[item.defect], [seat.viewpoint for seat in item.seats], board, model)
                for item in answer.prescriptions
            ),
        )
