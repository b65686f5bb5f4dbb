"""What a backup holds: `home/` with the files, `journal/` with a line of JSON for each row, and their index."""

import datetime as dt
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from bokgi.lib.store.home import AGREED_FILES, UNFINISHED_RESTORE
from bokgi.lib.store.journal.database import RECORDS

FORMAT = 1
INDEX = "bokgi-backup.json"
LAKE = "lake"
# By name, because a home may be a folder that holds other things too, such as keys or earlier backups.
KEPT = (
    LAKE,
    "reports",
    "strategies",
    "scans",
    "prompts",
    "teams",
    "research",
    "briefing",
    "retro",
    "calendar.toml",
    "prices.toml",
)
# Downloads, which can be fetched again, and the SQLite journal, whose rows are copied instead.
DISPOSABLE = (
    "cache",
    "journal.sqlite",
    "journal.sqlite-wal",
    "journal.sqlite-shm",
    RECORDS,
    UNFINISHED_RESTORE,
    AGREED_FILES,
)


class StoredTable(Struct, frozen=True):
    columns: list[str]
    rows: int


class Index(Struct, frozen=True, kw_only=True):
    """A backup's table of contents."""

    format: int = FORMAT
    created_at: dt.datetime
    journal_format: Annotated[str, Meta(pattern=r"\A\d{4}\Z")]
    tables: dict[str, StoredTable]
    files: list[str]


class Summary(Struct, frozen=True, kw_only=True):
    """What a backup holds, in counts. `left_out` names what else the home holds."""

    created_at: dt.datetime
    journal_format: str
    rows: dict[str, int]
    files: int
    left_out: tuple[str, ...] = ()

    @classmethod
    def of(cls, index: Index, left_out: tuple[str, ...] = ()) -> "Summary":
        return cls(
            created_at=index.created_at,
            journal_format=index.journal_format,
            rows={name: table.rows for name, table in index.tables.items()},
            files=len(index.files),
            left_out=left_out,
        )


def file_member(name: str) -> str:
    """Returns the name in the archive of one of the home's files."""
    return f"home/{name}"


def table_member(name: str) -> str:
    """Returns the name in the archive of one of the journal's tables."""
    return f"journal/{name}.jsonl"


def is_disposable(entry: Path) -> bool:
    """Tells whether a backup can leave out this entry of the home without mentioning it."""
    return any(entry.match(pattern) for pattern in DISPOSABLE)


def entries(folder: Path) -> list[Path]:
    """Lists the folder without locks, and without hidden files, which include those still being written."""
    return sorted(path for path in folder.glob("[!.]*") if path.suffix != ".lock")


def files_under(path: Path) -> Iterator[Path]:
    """Yields the file at `path`, or every file below it that `entries` lists."""
    if path.is_dir():
        for entry in entries(path):
            yield from files_under(entry)
    elif path.exists():
        yield path
