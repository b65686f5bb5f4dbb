"""Where the lake's files are kept: the few operations that a folder and a bucket both have."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import Struct

from bokgi.lib.store.files import replacing


class Entry(NamedTuple):
    size_bytes: int
    modified: float
    """Seconds since the epoch."""


class Objects(Protocol):
    """Files by name, as in `bars/2026-06.v3.1f0c.parquet`. Each is seen whole or not at all."""

    def place(self, name: str = "") -> str:
        """Returns what a message calls the file, or the whole store."""

    def get(self, name: str) -> bytes | None:
        """Returns the file's content, or None if there is no such file."""

    def put(self, name: str, content: bytes) -> None:
        """Writes the file, in place of any that has its name."""

    def create(self, name: str, content: bytes) -> bool:
        """Writes the file unless its name is taken, and tells whether it did. Of any who race, one does."""

    def list(self, folder: str = "") -> dict[str, Entry]:
        """Returns the files under the folder, by their full names."""

    def delete(self, names: Collection[str]) -> None:
        """Deletes those of the files that exist."""

    def local_path(self, name: str) -> Path:
        """Returns where this machine has a file that never changes, or will once it is given to `keep_local`."""

    def keep_local(self, name: str, content: bytes) -> None:
        """Makes sure that a file that has just been read is at its `local_path`."""


class Folder(Struct, frozen=True):
    """Objects in a folder of this machine.

    obstore's LocalStore would leave them readable by everyone, and report a full disk without its errno.
    """

    root: Path

    def place(self, name: str = "") -> str:
        return str(self.root / name)

    def get(self, name: str) -> bytes | None:
        try:
            return (self.root / name).read_bytes()
        except FileNotFoundError:
            return None

    def put(self, name: str, content: bytes) -> None:
        with replacing(self.root / name) as file:
            file.write(content)

    def create(self, name: str, content: bytes) -> bool:
        try:
            with replacing(self.root / name, only_if_new=True) as file:
                file.write(content)
        except FileExistsError:
            # A file in the place of its folder raises the same.
            if not (self.root / name).exists():
                raise
            return False
        return True

    def list(self, folder: str = "") -> dict[str, Entry]:
        found = {}
        for parent, _, names in os.walk(self.root / folder, onerror=_raise_unless_missing, followlinks=True):
            # Hidden files are still being written.
            for path in (Path(parent, name) for name in names if not name.startswith(".")):
                with suppress(FileNotFoundError):
                    status = path.stat()
                    found[path.relative_to(self.root).as_posix()] = Entry(status.st_size, status.st_mtime)
        return found

    def delete(self, names: Collection[str]) -> None:
        for name in names:
            (self.root / name).unlink(missing_ok=True)

    def local_path(self, name: str) -> Path:
        return self.root / name

    def keep_local(self, name: str, content: bytes) -> None:
        """Does nothing, as the file is read where it is."""


def _raise_unless_missing(error: OSError) -> None:
    """Keeps a folder that cannot be read from passing for an empty one."""
    if not isinstance(error, FileNotFoundError):
        raise error
