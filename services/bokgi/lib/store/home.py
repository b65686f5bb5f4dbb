"""The home folder, which holds the user's account and so is closed to everyone else."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from bokgi.domain.errors import BokgiError

# Lists the files of a restore that is under way, and stays if that is killed.
UNFINISHED_RESTORE = "restore.unfinished"
# The user's files as they were when the home last agreed with its bucket.
AGREED_FILES = "shared-files.json"
BACKTESTS = "reports/backtests"
SAVED_BACKTEST = re.compile(rf"{BACKTESTS}/[^/]+\.json")


def make_private(path: Path) -> None:
    """Takes away the group's and others' access, if the path exists, is this user's and can be changed.

    What is read-only or another user's may still be read, so it is no error.
    """
    with suppress(OSError):
        found = path.stat()
        open_to_others = found.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
        # The sticky bit marks a folder that all users need, such as /tmp.
        shared = found.st_mode & stat.S_ISVTX
        if os.name == "posix" and open_to_others and not shared and found.st_uid == os.geteuid():
            path.chmod(stat.S_IMODE(found.st_mode) - open_to_others)


def require_finished_restore(home: Path) -> None:
    """Raises if a restore into the home is under way or was killed."""
    if (home / UNFINISHED_RESTORE).exists():
        raise BokgiError("error.restore_unfinished", home=home)
