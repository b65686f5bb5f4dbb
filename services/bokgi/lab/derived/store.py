"""The folder of derived data: for each item, at most one file a month, named for its last day and its inputs."""

import datetime as dt
import hashlib
import os
from bisect import bisect_right
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from bokgi.domain.calendar import Calendar
from bokgi.lab.derived.files import read_checked, write_checked
from bokgi.lab.derived.inputs import Inputs
from bokgi.lab.freshness import METHOD_REVISION
from bokgi.lib.store.lake.store import Snapshot

FOLDER = "cache/derived"
FINGERPRINTS = "inputs"
# Whatever is derived rests on these.
MARKET_TABLES = ("bars", "actions", "instruments", "indices")


@dataclass(frozen=True)
class Item:
    """A kind of derived data. `terms` is whatever else than the lake decides it, such as a strategy's rules."""

    name: str
    tables: tuple[str, ...] = ()
    """Those that it reads beside the `MARKET_TABLES`."""
    terms: str = ""
    journal_through: Callable[[dt.date], int] = field(default=lambda day: 0, compare=False)
    """The fingerprint of what it reads from the journal, up to a day."""

    @cached_property
    def folder(self) -> str:
        return f"{self.name}-{_digest(self.terms):016x}"


class Stored(NamedTuple):
    """An item's file, by what its name says."""

    day: dt.date
    key: int

    @property
    def name(self) -> str:
        return f"{self.day}.{self.key:016x}"


class DerivedStore:
    """The derived data that holds for one snapshot, whose market begins on the day `starts`.

    Only the measuring of the records `writes`. Anyone else computes what is missing, and leaves nothing behind.
    """

    def __init__(self, home: Path, snapshot: Snapshot, calendar: Calendar, starts: dt.date, *, writes: bool) -> None:
        self.snapshot = snapshot
        self.calendar = calendar
        self.starts = starts
        self.writes = writes
        self._root = home / FOLDER
        self._inputs = Inputs(snapshot, self._root / FINGERPRINTS)
        self._method = _digest(repr((METHOD_REVISION, starts, *calendar.corrections)))
        self._sessions = calendar.sessions(starts, snapshot.as_of.date())
        self.is_new = not (self._root / FINGERPRINTS).exists()
        """Whether no measuring had finished here, as after the folder has been deleted."""
        self._lake_through = cache(self._read_lake_through)
        self._listings: dict[str, list[Stored]] = {}
        self._files: dict[str, dict[tuple[int, int], Stored]] = {}

    def key(self, item: Item, day: dt.date) -> int:
        """Returns a digest of everything that decides the item up to this day."""
        inputs = f"{self._lake_through(item.tables, day)} {item.journal_through(day)}"
        return _digest(f"{self._method} {item.folder} {inputs}")

    def _read_lake_through(self, tables: tuple[str, ...], day: dt.date) -> str:
        # Sessions are stored by their number, which a newer list of holidays could shift.
        session = bisect_right(self._sessions, day)
        return f"{day} {session} {[self._inputs.through(table, day) for table in (*MARKET_TABLES, *tables)]}"

    def has(self, item: Item, day: dt.date) -> bool:
        """Tells whether there is a file of the item as it is on this day."""
        stored = self._by_month(item).get(_month(day))
        return stored is not None and stored.day == day and stored.key == self.key(item, day)

    def lacking(self, item: Item, days: Sequence[dt.date]) -> set[dt.date]:
        """Returns those of these days, which are in order, for which the item has to be written.

        Files are written oldest first, so those before one that still stands need only be there.
        """
        outdated = set(takewhile(lambda day: not self.has(item, day), reversed(days)))
        return outdated | set(days).difference(stored.day for stored in self._by_month(item).values())

    def read(self, item: Item, day: dt.date) -> bytes | None:
        """Returns the item as it is on this day, or None if that has to be computed."""
        return self.read_any(item, day) if self.has(item, day) else None

    def read_any(self, item: Item, day: dt.date) -> bytes | None:
        """Returns the item's file of this day's month, even if it is of another day or of other inputs."""
        stored = self._by_month(item).get(_month(day))
        return read_checked(self._root / item.folder / stored.name) if stored else None

    def latest(self, item: Item, until: dt.date) -> tuple[dt.date, bytes] | None:
        """Returns the last day up to `until` for which the item is stored, and its content."""
        days = sorted((stored.day for stored in self._by_month(item).values() if stored.day <= until), reverse=True)
        return next(((day, content) for day in days if (content := self.read(item, day))), None)

    def write(self, item: Item, day: dt.date, encode: Callable[[], bytes]) -> None:
        """Stores the item as it is on this day, in place of its month's file. A store that only reads does nothing."""
        if self.writes:
            stored = Stored(day, self.key(item, day))
            write_checked(self._root / item.folder / stored.name, encode())
            self._by_month(item)[_month(day)] = stored
            self._listing(item.folder).append(stored)

    def keep_only(self, item: Item, days: Collection[dt.date]) -> None:
        """Lets `finish` delete the item's files of any other days."""
        self._files[item.folder] = {month: file for month, file in self._by_month(item).items() if file.day in days}

    def finish(self) -> None:
        """Remembers the inputs' fingerprints, and deletes the replaced files and the items that nobody asked for."""
        self._inputs.remember()
        for folder in self._root.glob("*-*"):
            unwanted = set(self._listing(folder.name)).difference(self._files.get(folder.name, {}).values())
            # Newest first: after a kill, a file that is left must still have its earlier months.
            for stored in sorted(unwanted, reverse=True):
                (folder / stored.name).unlink(missing_ok=True)
            if folder.name not in self._files:
                with suppress(OSError):
                    folder.rmdir()

    def _by_month(self, item: Item) -> dict[tuple[int, int], Stored]:
        """Returns the item's file of each month. Where a kill has left several, it is the latest that still stands."""
        if item.folder not in self._files:
            files: dict[tuple[int, int], Stored] = {}
            for stored in self._listing(item.folder):
                month = _month(stored.day)
                if month not in files or stored.key == self.key(item, stored.day):
                    files[month] = stored
            self._files[item.folder] = files
        return self._files[item.folder]

    def _listing(self, folder: str) -> list[Stored]:
        """Returns the files that a folder had when it was first asked about, and those written since."""
        if folder not in self._listings:
            self._listings[folder] = _files_in(self._root / folder)
        return self._listings[folder]


def _files_in(folder: Path) -> list[Stored]:
    """Returns a folder's files in the order of their days. Whatever is named otherwise is not ours."""
    files = []
    with suppress(FileNotFoundError, NotADirectoryError):
        for name in sorted(entry.name for entry in os.scandir(folder)):
            day, _, key = name.partition(".")
            try:
                files.append(Stored(dt.date.fromisoformat(day), int(key, 16)))
            except ValueError:
                continue
    return files


def _month(day: dt.date) -> tuple[int, int]:
    return day.year, day.month


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
