"""A strategy's model book: a query over its decisions, never stored state.

The one writer of decisions is the selector. The gateway adds each to an index as it publishes the run's result.
"""

import datetime as dt
import zlib
from bisect import bisect_left
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import accumulate

from msgspec import Struct
from sqlalchemy import Column, ColumnElement, insert, select

from bokgi.domain.calendar import Calendar
from bokgi.lib.store import wire
from bokgi.lib.store.journal.schema import decisions, events, outcomes, runs
from bokgi.lib.store.journal.store import Journal, Write
from bokgi_contracts.core.runs import ANSWERS, Run
from bokgi_contracts.discovery.agents.selection import MacroCall
from bokgi_contracts.discovery.events import DecisionMade
from bokgi_contracts.discovery.results import Decision

# How far back D9 marks calls. Seven windows: the fewest that give a hit rate an interval, and one that is still open.
MARKED_SESSIONS = 35
# For how long a pick that has closed, or never opened, is still mentioned.
SETTLED_SESSIONS = 5
indexed = decisions.c


class BookDay(Struct, frozen=True):
    """The decision that counts for one date, and the run that made it."""

    date: dt.date
    sealed: bool
    run_id: str
    own_run: bool
    """False when the decision was made beside another strategy's run."""
    macro: MacroCall
    decision: Decision


@dataclass(frozen=True)
class EarlierDays:
    """A strategy's model book before one date. Only its recent days are read in advance."""

    journal: Journal = field(repr=False)
    strategy: str
    since: dt.date
    recent: tuple[BookDay, ...]
    """The days from `since` on: those that D9 marks, and those whose picks are not yet due or were due lately."""
    older_version: int | None
    """Changes whenever a day before `since` is decided anew."""

    @classmethod
    def read(cls, journal: Journal, strategy: str, before: dt.date, calendar: Calendar) -> "EarlierDays":
        until_forgotten = 1 + longest_hold(journal, strategy, before) + SETTLED_SESSIONS
        since = calendar.shift(before, -max(MARKED_SESSIONS, until_forgotten))
        older_version = _greatest(journal, indexed.seq, strategy, since)
        return cls(journal, strategy, since, tuple(model_book(journal, strategy, before, since)), older_version)

    def older_days_of(self, codes: Collection[str]) -> list[BookDay]:
        """Returns the days before `since` on which any attempt picked one of these stocks, oldest first."""
        picked = select(indexed.date).where(_earlier(self.strategy, self.since), indexed.code.in_(codes))
        with self.journal.database.reading() as connection:
            dates = set(connection.scalars(picked))
        return _book_days(self.journal, self.strategy, indexed.date.in_(dates))


def own_decision(made: DecisionMade, strategy: str) -> Decision:
    """Returns the decision of the run's own strategy, in the form that the other strategies' have."""
    terms = {name: getattr(made, name) for name in Decision.__struct_fields__ if name != "strategy"}
    return Decision(strategy=strategy, **terms)


def model_book(
    journal: Journal, strategy: str = "v6", before: dt.date | None = None, since: dt.date = dt.date.min
) -> list[BookDay]:
    """Returns the strategy's decision for each date, oldest first: the first sealed one, else the latest replay.

    Only decisions that are answers count.
    """
    return _book_days(journal, strategy, (indexed.date >= since) & (indexed.date < (before or dt.date.max)))


def sealed_through(journal: Journal, strategy: str) -> Callable[[dt.date], int]:
    """Returns a function that gives a checksum of the strategy's sealed decisions before a date."""
    query = (
        select(indexed.date, indexed.run_id, indexed.code, indexed.hold_sessions)
        .join_from(decisions, outcomes, outcomes.c.run_id == indexed.run_id)
        .where(indexed.strategy == strategy, outcomes.c.sealed)
        .order_by(indexed.date, indexed.seq)
    )
    with journal.database.reading() as connection:
        rows = connection.execute(query).all()
    dates = [row.date for row in rows]
    sums = list(accumulate((zlib.crc32(repr(row).encode()) for row in rows), initial=0))
    return lambda before: sums[bisect_left(dates, before)]


def longest_hold(journal: Journal, strategy: str, before: dt.date) -> int:
    """Returns the most sessions for which a decision before this date has meant to hold its picks."""
    return _greatest(journal, indexed.hold_sessions, strategy, before) or 0


def index_decisions(run: Run, made: DecisionMade) -> Write:
    """Returns the write by which the model books find this run's decisions."""
    rows = [
        {"strategy": decision.strategy, "hold_sessions": decision.hold_sessions, "code": code}
        for decision in (own_decision(made, run.strategy), *made.others)
        for code in tuple(pick.code for pick in decision.picks) or (None,)
    ]
    statement = insert(decisions).values(run_id=run.id, date=run.date)
    return Write(decisions.name, lambda connection: connection.execute(statement, rows))


def _earlier(strategy: str, before: dt.date) -> ColumnElement[bool]:
    """Returns the condition for the strategy's decisions before this date, for a query that another index narrows."""
    # Given a bare comparison, SQLite would go through all the earlier dates.
    return (indexed.strategy == strategy) & (indexed.date < before).is_(True)


def _greatest(journal: Journal, column: Column[int], strategy: str, before: dt.date) -> int | None:
    """Returns the column's greatest value among the strategy's decisions before this date, if there are any."""
    query = select(column).where(_earlier(strategy, before)).order_by(column.desc())
    with journal.database.reading() as connection:
        greatest: int | None = connection.scalar(query.limit(1))
    return greatest


def _book_days(journal: Journal, strategy: str, dated: ColumnElement[bool]) -> list[BookDay]:
    """Returns the strategy's days among the dates that meet the condition, oldest first."""
    query = (
        select(runs.c.strategy, runs.c.date, outcomes.c.sealed, events.c.body)
        .join_from(runs, outcomes, outcomes.c.run_id == runs.c.id)
        .join(events, (events.c.run_id == runs.c.id) & (events.c.subject == DecisionMade.subject()))
        .where(runs.c.id.in_(select(indexed.run_id).where(indexed.strategy == strategy, dated)))
        .order_by(outcomes.c.seq)
    )
    days: dict[dt.date, BookDay] = {}
    with journal.database.reading() as connection:
        for name, date, sealed, body in connection.execute(query):
            made = wire.decode(body, DecisionMade)
            for decision in (own_decision(made, name), *made.others):
                if decision.strategy == strategy and decision.status in ANSWERS:
                    day = BookDay(date, sealed, made.run_id, name == strategy, made.macro, decision)
                    if _supersedes(day, days.get(date)):
                        days[date] = day
    return [days[date] for date in sorted(days)]


def _supersedes(later: BookDay, current: BookDay | None) -> bool:
    """Tells whether a later decision takes the place of the one that counts for its date so far."""
    if current is None:
        return True
    if current.decision == later.decision and current.sealed == later.sealed:
        # The same call: keep the strategy's own run, which has the verdicts behind it.
        return later.own_run and not (current.sealed and current.own_run)
    return not current.sealed
