"""A strategy's model book: a query over its decisions, never stored state."""

import datetime as dt
from dataclasses import dataclass

from sqlalchemy import select

from bokgi.runtime import wire
from bokgi.runtime.journal.schema import events, outcomes, runs
from bokgi.runtime.journal.store import Journal
from bokgi_contracts.events import DecisionMade
from bokgi_contracts.runs import ANSWERS


@dataclass(frozen=True)
class BookDay:
    strategy: str
    date: dt.date
    sealed: bool
    decision: DecisionMade


def model_book(journal: Journal, strategy: str | None = None, before: dt.date | None = None) -> list[BookDay]:
    """For each date the first sealed decision, else the latest replay. Only runs that gave an answer count."""
    query = (
        select(runs.c.strategy, runs.c.date, outcomes.c.sealed, events.c.body)
        .join_from(runs, outcomes, outcomes.c.run_id == runs.c.id)
        .join(events, (events.c.run_id == runs.c.id) & (events.c.subject == DecisionMade.subject()))
        .where(outcomes.c.status.in_(ANSWERS), ~runs.c.ignore_macro, runs.c.date < (before or dt.date.max))
        .order_by(outcomes.c.seq)
    )
    if strategy:
        query = query.where(runs.c.strategy == strategy)
    days: dict[tuple[str, dt.date], BookDay] = {}
    with journal.database.reading() as connection:
        for name, date, sealed, body in connection.execute(query):
            if (name, date) not in days or not days[name, date].sealed:
                days[name, date] = BookDay(name, date, sealed, wire.decode(body, DecisionMade))
    return [days[key] for key in sorted(days)]
