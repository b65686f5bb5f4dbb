"""The files of a SQLite journal.

SQLite takes a missing or empty file for a new database, and then deletes the log beside it. So the file is looked at
before it is opened, and a new one is never empty under its own name. Only `stat` looks: closing a file that
this process has open in SQLite would drop SQLite's locks on it.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from stat import S_ISREG

from bokgi.domain.errors import Sentence, sentence
from bokgi.lib.store.files import OWNER_ONLY, make_folder
from bokgi.lib.store.home import make_private

SMALLEST_PAGE_BYTES = 512


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.log = Path(f"{self.path}-wal")
        # The last of these is in homes that were made before they kept a record of their journal.
        self.companions = (self.log, Path(f"{self.path}-shm"), Path(f"{self.path}.lock"))

    def is_new(self) -> bool:
        """Tells whether there is neither the file nor any trace of one."""
        return not any(path.exists() for path in (*self.companions, self.path))

    def create(self) -> None:
        """Creates a database without tables, unless another process has just done so."""
        from filelock import FileLock

        make_folder(self.path.parent)
        draft = self.path.with_name(f".{self.path.name}.new")
        with FileLock(f"{self.path}.new.lock"):
            if self.path.exists():
                return
            try:
                draft.touch(OWNER_ONLY)
                with closing(sqlite3.connect(draft)) as connection:
                    connection.execute("PRAGMA journal_mode=WAL")
                draft.replace(self.path)
            finally:
                draft.unlink(missing_ok=True)

    def make_private(self) -> None:
        """Closes the files to others. SQLite gives those that it makes later the database's own mode."""
        for path in (self.path, *self.companions):
            make_private(path)

    def loss(self) -> Sentence | None:
        """Returns how the whole database was lost, or None if it is there."""
        try:
            status = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return sentence("error.journal_file_missing")
        if S_ISREG(status.st_mode) and status.st_size < SMALLEST_PAGE_BYTES:
            return sentence("error.journal_file_emptied")
        return None

    def ends_inside_a_page(self, page_bytes: int) -> bool:
        """Tells whether the last page is cut, which SQLite would fill with zeros unless its log has that page."""
        cut = self.path.stat().st_size % page_bytes > 0
        return cut and not (self.log.exists() and self.log.stat().st_size)
