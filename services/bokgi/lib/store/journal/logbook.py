"""A small table, or the end of a growing one, whose state is a fold over its entries."""

import datetime as dt
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct
from sqlalchemy import Column, ColumnElement, Connection, Table, insert, select

from bokgi.lib.store.journal.store import Journal, Write

E = TypeVar("E")


class Logbook(Struct, Generic[E], frozen=True):
    table: Table
    kinds: Any
    lasts: dt.timedelta | None = None
    """Older entries are no longer read."""

    def read(self, journal: Journal) -> list[E]:
        with journal.database.reading() as connection:
            return self._entries(connection, journal)

    def extend(self, journal: Journal, decide: Callable[[list[E]], Sequence[E]]) -> Sequence[E]:
        """Adds what `decide` makes of the entries so far. Nobody else writes meanwhile."""
        with journal.database.writing(self.table.name) as connection:
            return self._extend(connection, journal, decide)

    def extension(self, journal: Journal, decide: Callable[[list[E]], Sequence[E]]) -> Write:
        """Returns `extend` as a write that a handler returns, so that it happens in the handler's own commit."""
        return Write(self.table.name, lambda connection: self._extend(connection, journal, decide))

    def _extend(
        self, connection: Connection, journal: Journal, decide: Callable[[list[E]], Sequence[E]]
    ) -> Sequence[E]:
        """Appends what `decide` makes of the present entries, and returns what was added."""
        if added := decide(self._entries(connection, journal)):
            rows = [{"recorded_at": journal.clock(), "body": msgspec.json.encode(item).decode()} for item in added]
            connection.execute(insert(self.table), rows)
        return added

    def _entries(self, connection: Connection, journal: Journal) -> list[E]:
        """Returns the entries, oldest first, without those older than `lasts`."""
        query = select(self.table.c.body).order_by(self.table.c.seq)
        decoder = msgspec.json.Decoder(self.kinds)
        if self.lasts:
            query = query.where(rows_since(connection, self.table.c.recorded_at, journal.clock() - self.lasts))
        return [decoder.decode(body) for body in connection.scalars(query)]


# Rows written under BOKGI_CLOCK look old, and must not hide the recent ones before them.
OUT_OF_ORDER_ROWS = 2_000


def rows_since(connection: Connection, instant: Column[dt.datetime], since: dt.datetime) -> ColumnElement[bool]:
    """Returns a condition for the rows stamped at or after `since`, which reads only the end of their table.

    Only the rows' numbers have an index. Given a subquery for the bound, PostgreSQL would plan for many rows.
    """
    seq = instant.table.c.seq
    older = select(seq).where(instant < since).order_by(seq.desc()).offset(OUT_OF_ORDER_ROWS).limit(1)
    return (seq > (connection.scalar(older) or 0)) & (instant >= since)
