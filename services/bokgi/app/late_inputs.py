"""What a report lacked when it was written, and the desk has since got.

A published report never changes, as it may be a sealed record. Asking for it again makes a new attempt that has them.
"""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass

from bokgi.app.history import RunResult, answered_runs, day_of, result_of
from bokgi.lib.desk import Desk
from bokgi.lib.records.briefs import brief_of
from bokgi.lib.records.run_history import RunSummary, list_runs
from bokgi_contracts.brief.results import Brief, Edition
from bokgi_contracts.plan.results import Plan
from bokgi_contracts.retro.results import Retro

# By the key of the note that says that a brief was missing.
LACKED: dict[str, Edition] = {"lacks.morning": "morning", "lacks.evening": "evening"}
ATTEMPTS_SEARCHED = 50


@dataclass(frozen=True)
class LateInputs:
    run_ids: list[str]
    """The runs that the report would have built on, had they come first."""
    newer_run_id: str | None = None
    """A later attempt at the same report that lacks none of them."""
    can_be_rewritten: bool = True
    """False for a sealed morning brief, whose signals are the day's only ones."""


def late_inputs(desk: Desk, run: RunSummary) -> LateInputs:
    """Returns what the run's report was written without, and has been written since."""
    late = _late_run_ids(desk, result_of(desk, run))
    if not late:
        return LateInputs([])
    same = list_runs(
        desk.journal, kind=run.kind, strategy=run.strategy, first=run.date, last=run.date, limit=ATTEMPTS_SEARCHED
    )
    others = (other for other in answered_runs(same) if other.stock == run.stock)
    newer = next((other.run_id for other in others if not _late_run_ids(desk, result_of(desk, other))), None)
    return LateInputs(late, newer, can_be_rewritten=not (run.sealed and run.strategy == "morning"))


def _late_run_ids(desk: Desk, result: RunResult | None) -> list[str]:
    if isinstance(result, Brief):
        return [brief.run_id for brief in _late_briefs(desk, result)]
    if isinstance(result, Retro):
        unmarked = (day.date for day in result.days if day.what_we_saw.signals is None)
        closes = (brief_of(desk.journal, "close", date) for date in unmarked)
        return [close.run_id for close in closes if close and not _lacked(close)]
    if isinstance(result, Plan) and result.status == "WRITTEN" and not result.discovered:
        day = day_of(desk, None, result.date)
        return [day.discovery.run_id] if day.decision and day.discovery else []
    return []


def _lacked(brief: Brief) -> list[tuple[Edition, dt.date]]:
    """Returns the edition and the date of each earlier brief that this one did without."""
    notes = (note for note in brief.notes if note.key in LACKED)
    return [(LACKED[note.key], dt.date.fromisoformat(str(note.values["date"]))) for note in notes]


def _late_briefs(desk: Desk, brief: Brief) -> Iterator[Brief]:
    return filter(None, (brief_of(desk.journal, edition, date) for edition, date in _lacked(brief)))
