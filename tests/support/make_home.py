"""Writes a small demo home as this version stores it: python -m tests.support.make_home NAME"""

import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from bokgi.app.demo import run_demo
from tests.support.markets import small_market

HOMES = Path(__file__).parents[1] / "fixtures" / "homes"


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    # Reports are rebuilt from the journal, and the chart script alone is five megabytes.
    return None if member.name.endswith(("reports", ".lock", "-wal", "-shm")) else member


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="bokgi-") as folder:
        run_demo(Path(folder), small_market(companies=16, sessions=100))
        with closing(sqlite3.connect(Path(folder) / "journal.sqlite")) as journal:
            journal.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with tarfile.open(HOMES / f"{sys.argv[1]}.tar.xz", "x:xz") as archive:
            archive.add(folder, "home", filter=anonymous)
