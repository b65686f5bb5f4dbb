"""What has happened lately. Each query reads a table back from its end, so its cost does not grow with the journal.

The one writer of outcomes and dead letters is the `Journal`.
"""

import datetime as dt
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Text, cast, func, select

from bokgi.lib.store.journal.logbook import rows_since
from bokgi.lib.store.journal.schema import dead_letters, outcomes, runs
from bokgi.lib.store.journal.store import Journal
from bokgi_contracts.core.runs import ANSWERS
from bokgi_contracts.discovery.kind import DISCOVERY
from bokgi_contracts.retro.kind import RETRO

# How far back the last run of a kind is looked for, among runs of other kinds.
LAST_OUTCOMES = 2_000


@dataclass(frozen=True)
class EndedRun:
    """A finished run: its kind, the key that its attempts share, its status and how long it took."""

    kind: str
    key: str
    status: str
    seconds: float


def ended_since(journal: Journal, since: dt.datetime) -> list[EndedRun]:
    """Returns the runs that ended at or after `since`, in the order that they ended."""
    query = select(runs.c.kind, runs.c.key, outcomes.c.status, runs.c.started_at, outcomes.c.finished_at)
    query = query.join_from(outcomes, runs, runs.c.id == outcomes.c.run_id).order_by(outcomes.c.seq)
    with journal.database.reading() as connection:
        rows = connection.execute(query.where(rows_since(connection, outcomes.c.finished_at, since)))
        return [EndedRun(kind, key, status, (end - start).total_seconds()) for kind, key, status, start, end in rows]


def parked_since(journal: Journal, since: dt.datetime) -> int:
    """Counts the messages that were parked at or after `since`."""
    with journal.database.reading() as connection:
        query = (
            select(func.count())
            .select_from(dead_letters)
            .where(rows_since(connection, dead_letters.c.parked_at, since))
        )
        return connection.execute(query).scalar_one()


def last_discovery(journal: Journal) -> str | None:
    """Returns the id of the discovery that last ended with an answer."""
    answered = outcomes.c.status.in_(ANSWERS) & (runs.c.kind == DISCOVERY.name)
    return _last_run_id(journal, answered & ~runs.c.ignore_macro)


def last_retro(journal: Journal) -> str | None:
    """Returns the id of the latest week's retrospective, so that reviewing an old week does not take its place."""
    # As text, or SQLite would go through every run by the index of their dates.
    week = cast(runs.c.date, Text)
    return _last_run_id(journal, (outcomes.c.status == "WRITTEN") & (runs.c.kind == RETRO.name), week)


def _last_run_id(journal: Journal, wanted: ColumnElement[bool], *first_by: ColumnElement[str]) -> str | None:
    """Returns the id of the wanted run that is greatest in `first_by` and then ended last, among recent runs."""
    query = select(runs.c.id).join_from(outcomes, runs, runs.c.id == outcomes.c.run_id).where(wanted)
    query = query.order_by(*(column.desc() for column in (*first_by, outcomes.c.seq)))
    with journal.database.reading() as connection:
        lately = outcomes.c.seq > (connection.scalar(select(func.max(outcomes.c.seq))) or 0) - LAST_OUTCOMES
        run_id: str | None = connection.scalar(query.where(lately).limit(1))
    return run_id
