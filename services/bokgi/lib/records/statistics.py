"""The lab's dated statistics. Each is stored under the last session whose outcomes it knows.

The one writer is `bokgi.lab.records`.
"""

import datetime as dt
from collections.abc import Mapping
from functools import lru_cache
from typing import TypeVar

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, bindparam, func, insert, select

from bokgi.domain.strategy import Rules
from bokgi.lib.store.journal.schema import statistics
from bokgi.lib.store.journal.store import Journal
from bokgi.lib.store.lake.manifest import Manifest
from bokgi_contracts.core.evidence import Grade, SignalRecord, TrackRecord
from bokgi_contracts.discovery.events import RecordsMeasured

T = TypeVar("T")
SIGNALS = "signals"
MEASURED_LAKE = "measured:lake"
LATEST_SIGNALS = "signals:latest"
# Before a subject, this names the keys of what it was measured from.
INPUTS = "inputs:"
VERSIONS_KEPT = 8
_LATEST = (
    select(statistics.c.body)
    .where(statistics.c.subject == bindparam("subject"))
    .where(statistics.c.date <= bindparam("date"), statistics.c.seq <= bindparam("version"))
    .order_by(statistics.c.date.desc(), statistics.c.seq.desc())
    .limit(1)
)


def backtest_subject(strategy: Rules) -> str:
    """Returns the subject under which a strategy's backtest record is stored.

    It goes by the rules, not the name: an edited strategy does not inherit a record. The grade in it also depends on
    where they were found.
    """
    found = f":{strategy.found.first}:{strategy.found.last}" if strategy.found else ""
    return f"backtest:{strategy.digest}{found}"


def sealed_subject(name: str) -> str:
    """Returns the subject under which the record of a strategy's sealed picks is stored."""
    return f"sealed:{name}"


class Statistics(Struct, frozen=True):
    """What was known on `date`, as the lab had it at `version`."""

    journal: Journal
    date: dt.date
    version: int

    @classmethod
    def latest(cls, journal: Journal, date: dt.date) -> "Statistics":
        """Returns the statistics for `date` as the lab has them now."""
        with journal.database.reading() as connection:
            return cls(journal, date, _version(connection))

    @classmethod
    def of_run(cls, journal: Journal, run_id: str) -> "Statistics":
        """Returns the statistics at the version that the run has pinned."""
        run = journal.run(run_id)
        measured = journal.event(run_id, RecordsMeasured) if run.online else None
        return cls(journal, run.date, (measured or run).statistics_version)

    def read(self, subject: str, kind: type[T]) -> T | None:
        """Returns the subject's latest value up to this date and version, or None if it has none."""
        with self.journal.database.reading() as connection:
            body = connection.scalar(_LATEST, {"subject": subject, "date": self.date, "version": self.version})
        return None if body is None else msgspec.json.decode(body, type=kind)

    def records(self, name: str, strategy: Rules) -> tuple[TrackRecord | None, TrackRecord | None]:
        """Returns the strategy's backtest record and the record of its sealed picks."""
        return self.read(backtest_subject(strategy), TrackRecord), self.read(sealed_subject(name), TrackRecord)

    def grade(self, strategy: Rules) -> Grade:
        """Returns the grade of the strategy's backtest."""
        record = self.read(backtest_subject(strategy), TrackRecord)
        return record.grade if record else "unmeasured"

    def is_outdated(self, lake: Manifest) -> bool:
        """Tells whether the figures were measured on another version of the lake, perhaps since corrected."""
        return self.read(MEASURED_LAKE, str) not in (None, lake.history)

    def is_of(self, lake: Manifest) -> bool:
        """Tells whether the figures were measured on this version of the lake."""
        return self.read(MEASURED_LAKE, str) == lake.history

    def signals(self) -> Mapping[str, SignalRecord]:
        """Returns, by name, the record of each signal that has been graded."""
        return _graded_signals(self)


@lru_cache(maxsize=VERSIONS_KEPT)
def _graded_signals(known: Statistics) -> Mapping[str, SignalRecord]:
    """Reads them once for all of a run's steps: what a version holds never changes."""
    return {record.name: record for record in known.read(SIGNALS, list[SignalRecord]) or () if record.grade}


def publish(known: Statistics, subjects: Mapping[str, Mapping[dt.date, object]]) -> int | None:
    """Appends, in one step, the values that differ from those stored. Returns how many.

    A subject's values replace what it has from their first date up to the `known` one. They extend the `known` version,
    so if another has been published since, it appends nothing and returns None.
    """
    rows = []
    with known.journal.database.writing("statistics") as connection:
        if _version(connection) != known.version:
            return None
        for subject, values in subjects.items():
            stored = _bodies(connection, subject, min(values, default=dt.date.max))
            # A clock that was set back leaves the later records, but their keys must no longer vouch for them.
            replaced = (date for date in stored if date <= known.date or subject.startswith(INPUTS))
            body = None
            # A date that has lost its own value, to a gap or a closed day, repeats the one before it.
            for date in sorted({*values, *replaced}):
                if date in values:
                    body = msgspec.json.encode(values[date]).decode()
                if stored.get(date) != body:
                    rows.append({"subject": subject, "date": date, "body": body})
        if rows:
            connection.execute(insert(statistics), rows)
    return len(rows)


def _version(connection: Connection) -> int:
    return connection.scalar(select(func.max(statistics.c.seq))) or 0


def _bodies(connection: Connection, subject: str, since: dt.date) -> dict[dt.date, str]:
    """Returns the subject's latest body for each date from `since` on."""
    query = select(statistics.c.date, statistics.c.body).where(
        statistics.c.subject == subject, statistics.c.date >= since
    )
    return dict(connection.execute(query.order_by(statistics.c.seq)).all())
