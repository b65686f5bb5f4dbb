"""A book's entries in the journal. A change is checked against the book and added to it under one lock."""

from collections.abc import Callable, Sequence

import msgspec
from sqlalchemy import Connection, func, insert, select

from bokgi.lib.store.journal.schema import book_entries
from bokgi.lib.store.journal.store import Journal
from bokgi_contracts.account.book import MOCK, PAPER, REAL, Book, Entry

DECODER: msgspec.json.Decoder[Entry] = msgspec.json.Decoder(Entry)
rows = book_entries.c


def _read(connection: Connection, book: Book) -> list[Entry]:
    """Returns the book's entries, in the order in which they were recorded."""
    return [
        DECODER.decode(body)
        for body in connection.scalars(select(rows.body).where(rows.book == book).order_by(rows.seq))
    ]


def entries_of(journal: Journal, book: Book) -> list[Entry]:
    """Returns a book's entries in the order in which they were added, including the reversed ones."""
    with journal.database.reading() as connection:
        return _read(connection, book)


def real_books(journal: Journal) -> list[Book]:
    """Returns the names of the user's real accounts: the one that every home has, and then the others as opened."""
    query = (
        select(rows.book).where(rows.book.not_in([REAL, PAPER, MOCK])).group_by(rows.book).order_by(func.min(rows.seq))
    )
    with journal.database.reading() as connection:
        return [REAL, *connection.scalars(query)]


def real_entries(journal: Journal) -> list[Entry]:
    """Returns the entries of all the real accounts, in the order in which they were added."""
    query = select(rows.body).where(rows.book.not_in([PAPER, MOCK])).order_by(rows.seq)
    with journal.database.reading() as connection:
        return [DECODER.decode(body) for body in connection.scalars(query)]


def count_entries(journal: Journal, book: Book) -> int:
    """Returns how many entries a book has. Entries are only added, so this changes whenever the book does."""
    with journal.database.reading() as connection:
        return connection.execute(select(func.count()).where(rows.book == book)).scalar_one()


def append_entries(journal: Journal, book: Book, change: Callable[[list[Entry]], Sequence[Entry]]) -> list[Entry]:
    """Adds the entries that `change` returns for the book's present ones, and returns those that were new.

    An entry whose id is in the book is skipped. If `change` raises, nothing is added.
    """
    with journal.database.writing(f"book {book}") as connection:
        present = _read(connection, book)
        ids = {entry.id for entry in present}
        new = [entry for entry in change(present) if entry.id not in ids]
        now = journal.clock()
        for entry in new:
            row = {"book": book, "id": entry.id, "recorded_at": now, "body": msgspec.json.encode(entry).decode()}
            connection.execute(insert(book_entries), row)
    return new
