"""What the home holds, and how fresh it is."""

import datetime as dt
from dataclasses import dataclass

from bokgi.collector.status import TableStatus, table_statuses
from bokgi.gateway.schedule.syncs import latest_sync
from bokgi.lib.desk import Desk
from bokgi.lib.records.sync_results import has_any_sync_ended


@dataclass(frozen=True)
class HomeStatus:
    home: str
    demo: bool
    lake: str
    """Its folder, or its place in a bucket."""
    lake_version: int
    latest_session: dt.date
    tables: list[TableStatus]
    runs: dict[str, int]
    """How many runs are in each state."""
    dead_letters: int


@dataclass(frozen=True)
class Freshness:
    latest_session: dt.date
    tables: list[TableStatus]


def is_demo(desk: Desk) -> bool:
    """Returns whether the home holds the demo's invented market."""
    return desk.lake.manifest().demo


def is_lake_empty(desk: Desk) -> bool:
    return not desk.lake.manifest().tables


def needs_first_fetch(desk: Desk) -> bool:
    """Returns whether the lake has no prices yet, or a home that has never made a run is in its first sync."""
    if "bars" not in desk.lake.manifest().tables:
        return True
    if has_any_sync_ended(desk.journal):
        return False
    sync = latest_sync(desk)
    return bool(sync and sync.is_running) and not desk.journal.run_counts()


def home_status(desk: Desk) -> HomeStatus:
    manifest = desk.lake.manifest()
    latest = desk.session(None)
    return HomeStatus(
        home=str(desk.settings.home),
        demo=manifest.demo,
        lake=desk.lake.objects.place(),
        lake_version=manifest.version,
        latest_session=latest,
        tables=table_statuses(manifest, desk.calendar(), latest),
        runs=desk.journal.run_counts(),
        dead_letters=len(desk.journal.dead_letters()),
    )


def freshness(desk: Desk) -> Freshness:
    """Returns how far each table that has rows is behind the latest finished session."""
    latest = desk.session(None)
    tables = table_statuses(desk.lake.manifest(), desk.calendar(), latest)
    return Freshness(latest, [table for table in tables if table.rows])
