"""Files that only their owner can read, and that are never seen half-written."""

import errno
import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bokgi.domain.errors import BokgiError, sentence

OWNER_ONLY = 0o600
DRAFT_NAME = re.compile(r"\.[0-9a-f]{32}\.tmp")
ABANDONED_AFTER_SECONDS = 3_600
OPEN_FILES = Path("/proc/self/fd")
NO_ROOM = sentence("error.disk_no_room")
NO_ACCESS = sentence("error.disk_no_access")
ADVICE = {
    errno.ENOSPC: NO_ROOM,
    errno.EDQUOT: NO_ROOM,
    errno.EFBIG: sentence("error.disk_file_limit"),
    errno.EROFS: NO_ACCESS,
    errno.EACCES: NO_ACCESS,
    errno.EPERM: NO_ACCESS,
}


@contextmanager
def replacing(path: Path, *, only_if_new: bool = False) -> Iterator[BinaryIO]:
    """Yields a file that takes the place of `path` once it is complete and on disk.

    With `only_if_new`, it then raises FileExistsError instead if there is a file at `path`.
    """
    make_folder(path.parent)
    _remove_abandoned_drafts(path.parent)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with _writing(draft) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if only_if_new:
            _link(path, draft)
        else:
            draft.replace(path)
    except OSError as error:
        # A failed write names no file, and the draft's name would mean nothing to the user.
        if error.errno and error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def make_folder(folder: Path) -> None:
    """Creates the folder, and any above it that are missing, for their owner alone."""
    if not folder.parent.exists():
        make_folder(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)


def explain_os_error(error: OSError) -> str:
    """Returns what went wrong with which file, and what to do about it."""
    cause = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    if advice := ADVICE.get(error.errno or 0):
        return str(BokgiError("error.disk_problem", cause=cause, advice=advice))
    return cause.strip()


def _link(path: Path, draft: Path) -> None:
    """Gives the draft a second name. It was just written in the same folder, so a refusal is the disk's."""
    try:
        path.hardlink_to(draft)
    except OSError as error:
        if error.errno in (errno.EPERM, errno.ENOTSUP):
            raise BokgiError("error.disk_no_links", path=path.parent) from error
        raise


@contextmanager
def _writing(draft: Path) -> Iterator[BinaryIO]:
    """Yields a new file. On Linux it gets its name only when it is complete, so that a kill leaves nothing."""
    unnamed = _open_unnamed(draft.parent)
    if unnamed is None:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, OWNER_ONLY)) as file:
            yield file
        return
    with open(OPEN_FILES / str(unnamed), "wb", opener=lambda name, flags: unnamed) as file:
        yield file
        # Python follows the link under /proc only when it is given a descriptor, which is otherwise unused.
        os.link(file.name, draft, src_dir_fd=unnamed)


def _open_unnamed(folder: Path) -> int | None:
    """Returns the descriptor of a file without a name, or None where the system or the disk has no such files."""
    if hasattr(os, "O_TMPFILE") and OPEN_FILES.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, OWNER_ONLY)
    return None


def _remove_abandoned_drafts(folder: Path) -> None:
    """Removes what killed processes left. A recent draft may be another process's, so it stays."""
    for draft in folder.glob(".*.tmp"):
        with suppress(OSError):
            if DRAFT_NAME.fullmatch(draft.name) and time.time() - draft.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                draft.unlink()
