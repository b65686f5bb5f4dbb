"""The lake's size after a year of daily imports, over that after one import of the same rows."""

import datetime as dt
import shutil
import time
from pathlib import Path

import polars as pl

from benchmarks.harness import Goal, Timing, progress
from benchmarks.workspace import Workspace
from bokgi.app.upkeep import compact_home, lake_size
from bokgi.collector.files.importer import import_files
from bokgi.lib.desk import Desk
from bokgi.lib.settings import Settings
from bokgi.lib.store.lake.tables import TABLES

SESSIONS = 250
DAYS = {name: table.day for name, table in TABLES.items() if table.day is not None}


def measure(workspace: Workspace, rounds: int) -> tuple[list[Timing], list[Goal]]:
    """Imports the last sessions' rows of every dated table. All versions are recent, so the compaction keeps each."""
    paths = {name: workspace.market / f"{name}.parquet" for name in DAYS}
    tables = {name: pl.read_parquet(path) for name, path in paths.items() if path.exists()}
    before, *sessions = tables["bars"]["date"].unique().sort().tail(SESSIONS + 1)
    once, daily = (
        Desk(Settings(home=workspace.scratch / name, journal_url=None, lake_url=None)) for name in ("once", "daily")
    )
    _import_days(tables, before, sessions[-1], once, workspace.scratch / "days")
    progress(f"Importing {SESSIONS} sessions, one at a time")
    for previous, session in zip([before, *sessions], sessions, strict=False):
        _import_days(tables, previous, session, daily, workspace.scratch / "days")
    started = time.perf_counter()
    done = compact_home(daily)
    whole = lake_size(once.lake)
    progress(
        f"One import takes {whole / 1e6:.1f} MB, and the daily ones {done.bytes_before / whole:.2f} times that. "
        f"Compacting kept {done.versions_after} versions, in {time.perf_counter() - started:.0f} s with its wait"
    )
    return [], [Goal("250 daily imports, compacted / one import", done.bytes_after / whole, 1.3)]


def _import_days(tables: dict[str, pl.DataFrame], after: dt.date, last: dt.date, desk: Desk, folder: Path) -> None:
    """Imports the rows about the days later than `after`, up to `last`."""
    folder.mkdir()
    for name, rows in tables.items():
        if (new := rows.filter(DAYS[name].is_between(after, last, closed="right"))).height:
            new.write_parquet(folder / f"{name}.parquet")
    import_files([folder], desk.lake, desk.calendar())
    shutil.rmtree(folder)
