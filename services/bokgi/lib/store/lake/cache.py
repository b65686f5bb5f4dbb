"""This machine's copies of a bucket's immutable files. Any number of processes may share them."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from bokgi.lib.store.lake.objects import Folder

# A file's time is that of its last use, to within this. Setting it makes each process verify the file again.
USE_NOTED_SECONDS = 60
# A scan may still be about to open a file that was used so lately, so it stays even in a cache that is too full.
IN_USE_SECONDS = 600


@dataclass(frozen=True)
class FileCache:
    """A folder of Parquet files, from which the least recently used go once they exceed `limit_bytes`."""

    root: Path
    limit_bytes: int

    def use(self, name: str) -> Path:
        """Returns the file's path. If the file is there on return, it stays for a scan to open."""
        path = self.root / name
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > USE_NOTED_SECONDS:
                with self._lock():
                    os.utime(path)
        return path

    def add(self, name: str, content: bytes) -> None:
        """Writes the file, and deletes those that no longer fit."""
        folder = Folder(self.root)
        folder.put(name, content)
        # Or a file could be used between being chosen and being deleted.
        with self._lock():
            entries = {name: entry for name, entry in folder.list().items() if name.endswith(".parquet")}
            excess = sum(entry.size_bytes for entry in entries.values()) - self.limit_bytes
            for oldest, entry in sorted(entries.items(), key=lambda item: item[1].modified):
                if excess <= 0 or time.time() - entry.modified < IN_USE_SECONDS:
                    break
                folder.delete([oldest])
                excess -= entry.size_bytes

    def _lock(self) -> FileLock:
        return FileLock(self.root / "cache.lock")
