"""Runs of any kind as an operator sees them: the status of each, where its time went, and what it cost.

The one writer of runs, events and outcomes is the `Journal`.
"""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec
from sqlalchemy import ColumnElement, func, select

from bokgi.domain.errors import BadInput, did_you_mean
from bokgi.lib.records.model_calls import calls, spending
from bokgi.lib.store.journal.schema import dead_letters, events, handled, outcomes, runs
from bokgi.lib.store.journal.store import DeadLetter, Journal
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.messages import Batch, RunEnded
from bokgi_contracts.core.opinions import Spend
from bokgi_contracts.core.runs import Run
from bokgi_contracts.kinds import EVENTS

OPEN = "OPEN"
UNANSWERED = ("FAILED", "DATA_UNAVAILABLE", "NEEDS_REVIEW")
# It asks for the runs that failed together with those that had no data.
NO_ANSWER = "NO_ANSWER"
WITHOUT_ANSWER = ("FAILED", "DATA_UNAVAILABLE")
RUNS = runs.outerjoin(outcomes, outcomes.c.run_id == runs.c.id)
STATUS = func.coalesce(outcomes.c.status, OPEN)


class _Pinned(msgspec.Struct):
    lake_version: int


@dataclass(frozen=True)
class RunSummary:
    run_id: str
    kind: str
    date: dt.date
    strategy: str
    stock: str | None
    judge: str
    attempt: int
    status: str
    sealed: bool
    started_at: dt.datetime
    finished_at: dt.datetime | None
    seconds: float | None
    spend: Spend


@dataclass(frozen=True)
class Stage:
    """One message, or all the batches of one. `seconds` is from its recording to its answer, waiting included."""

    name: str
    consumers: tuple[str, ...]
    messages: int
    unhandled: int
    started_at: dt.datetime
    seconds: float | None


@dataclass(frozen=True)
class RunDetail:
    run: RunSummary
    problem: Reason | None
    stages: list[Stage]
    spend_by_agent: dict[str, Spend]
    dead_letters: list[DeadLetter]


def list_runs(
    journal: Journal,
    *,
    kind: str | None = None,
    status: str | None = None,
    strategy: str | None = None,
    first: dt.date | None = None,
    last: dt.date | None = None,
    limit: int = 20,
    offset: int = 0,
) -> list[RunSummary]:
    """Returns the matching runs, the latest started first. `first` and `last` bound a run's date, not when it ran."""
    conditions = []
    if kind:
        conditions.append(runs.c.kind == kind.lower())
    if status:
        conditions.append(STATUS.in_(WITHOUT_ANSWER if status.upper() == NO_ANSWER else [status.upper()]))
    if strategy:
        conditions.append(runs.c.strategy == strategy)
    within = runs.c.date.between(first or dt.date.min, last or dt.date.max)
    return _summaries(journal, [*conditions, within], limit, offset)


def run_dates(journal: Journal, kinds: Sequence[str], last: dt.date, limit: int) -> list[dt.date]:
    """Returns the latest dates up to `last` that have a run of these kinds, newest first."""
    query = select(runs.c.date).distinct().where(runs.c.kind.in_(kinds), runs.c.date <= last)
    with journal.database.reading() as connection:
        return list(connection.scalars(query.order_by(runs.c.date.desc()).limit(limit)))


def ended_run_ids(journal: Journal) -> set[str]:
    with journal.database.reading() as connection:
        return set(connection.scalars(select(outcomes.c.run_id)))


def pinned_lake_versions(journal: Journal) -> set[int]:
    """Returns every version of the lake that a run's event names."""
    subjects = [subject for subject, event in EVENTS.items() if "lake_version" in event.__struct_fields__]
    with journal.database.reading() as connection:
        bodies = connection.scalars(select(events.c.body).where(events.c.subject.in_(subjects)))
        return {msgspec.json.decode(body, type=_Pinned).lake_version for body in bodies}


def run_detail(journal: Journal, run_id: str) -> RunDetail:
    """Returns a run with its stages, spending and dead letters. Raises BadInput for an unknown id."""
    if not (found := _summaries(journal, [runs.c.id == run_id], 1, 0)):
        recent = (run.run_id for run in list_runs(journal, limit=200))
        raise BadInput("error.history_no_run", run_id=run_id, near=did_you_mean(run_id, recent))
    ending = journal.event(run_id, RunEnded)
    parked = select(dead_letters).where(dead_letters.c.run_id == run_id).order_by(dead_letters.c.seq)
    with journal.database.reading() as connection:
        letters = [DeadLetter(**row) for row in connection.execute(parked).mappings()]
    return RunDetail(
        run=found[0],
        problem=ending.problem if ending else None,
        stages=list(_stages(journal, found[0])),
        spend_by_agent=spending(journal, calls.run_id == run_id, by="agent"),
        dead_letters=letters,
    )


def _summaries(journal: Journal, conditions: list[ColumnElement[bool]], limit: int, offset: int) -> list[RunSummary]:
    """Returns a page of the runs that meet the conditions, the latest started first."""
    query = select(runs.c.id, runs.c.body, runs.c.started_at, STATUS, outcomes.c.sealed, outcomes.c.finished_at)
    query = query.select_from(RUNS).where(*conditions).order_by(runs.c.started_at.desc(), runs.c.id.desc())
    with journal.database.reading() as connection:
        rows = connection.execute(query.limit(limit).offset(offset)).all()
    spends = spending(journal, calls.run_id.in_([row.id for row in rows]), by="run_id")
    summaries = []
    for run_id, body, started_at, status, sealed, finished_at in rows:
        run = msgspec.json.decode(body, type=Run)
        summary = RunSummary(
            run_id=run_id,
            kind=run.kind,
            date=run.date,
            strategy=run.strategy,
            stock=run.stock,
            judge=run.judge,
            attempt=run.attempt,
            status=status,
            sealed=bool(sealed),
            started_at=started_at,
            finished_at=finished_at,
            seconds=(finished_at - started_at).total_seconds() if finished_at else None,
            spend=spends.get(run_id, Spend()),
        )
        summaries.append(summary)
    return summaries


def _stages(journal: Journal, run: RunSummary) -> Iterator[Stage]:
    """Yields the run's stages in the order that they began."""
    query = (
        select(events.c.id, events.c.subject, events.c.recorded_at, handled.c.consumer, handled.c.handled_at)
        .select_from(events.outerjoin(handled, handled.c.event_id == events.c.id))
        .where(events.c.run_id == run.run_id)
        .order_by(events.c.seq)
    )
    with journal.database.reading() as connection:
        rows = connection.execute(query).all()
    # What is recorded along with the outcome is the run's result, and is not work for anyone.
    if run.finished_at and rows and rows[-1].handled_at is None and rows[-1].recorded_at == run.finished_at:
        rows = rows[:-1]
    names = {row.id: _stage_name(row.id.removeprefix(f"{run.run_id}/"), row.subject) for row in rows}
    for name in dict.fromkeys(names.values()):
        parts = [row for row in rows if names[row.id] == name]
        started_at = parts[0].recorded_at
        answers = [part.handled_at for part in parts if part.handled_at]
        unhandled = len(parts) - len(answers)
        yield Stage(
            name=name,
            consumers=tuple(dict.fromkeys(part.consumer for part in parts if part.consumer)),
            messages=len({part.id for part in parts}),
            unhandled=unhandled,
            started_at=started_at,
            seconds=None if unhandled else (max(answers) - started_at).total_seconds(),
        )


def _stage_name(event: str, subject: str) -> str:
    """Returns the event's name within its run, without a batch's number."""
    return event.rpartition("/")[0] if issubclass(EVENTS[subject], Batch) else event
