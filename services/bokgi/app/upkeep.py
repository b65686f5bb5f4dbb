"""Keeping the home from growing: compacting the lake, and deleting the old reports of runs."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from bokgi.collector import compaction
from bokgi.lib.desk import Desk
from bokgi.lib.records.lake_users import has_other_journals
from bokgi.lib.records.run_history import ended_run_ids, pinned_lake_versions
from bokgi.lib.store.journal.database import RECORDS
from bokgi.lib.store.lake.store import Lake

REPORTS_KEPT_DAYS = 90


@dataclass(frozen=True)
class Compacted:
    """What a compaction left of the lake, and how many report files it deleted."""

    bytes_before: int
    bytes_after: int
    versions_before: int
    versions_after: int
    reports_deleted: int


def compact_home(desk: Desk) -> Compacted:
    """Compacts the lake and prunes the reports now. It waits up to a minute for other processes' reads to end."""
    lake = desk.lake
    bytes_before = lake_size(lake)
    versions = set(lake.versions())
    if versions:
        compaction.compact(lake, partial(_versions_in_use, desk))
    while wait := compaction.reclaim(lake):
        time.sleep(wait)
    # The compaction's own version is not counted, as it has no rows of its own.
    kept = versions.intersection(lake.versions())
    return Compacted(bytes_before, lake_size(lake), len(versions), len(kept), prune_reports(desk))


def compact_lake_if_due(desk: Desk) -> None:
    """Deletes what the last compaction retired, and compacts again if a week's writes have gathered."""
    compaction.reclaim(desk.lake)
    if compaction.is_due(desk.lake):
        compaction.compact(desk.lake, partial(_versions_in_use, desk))


def prune_reports(desk: Desk) -> int:
    """Deletes the old report files that can be written again from the journal. Returns how many."""
    written_before = time.time() - REPORTS_KEPT_DAYS * 86_400
    old = [path for path in desk.reports.glob("*/*.*.*") if path.stat().st_mtime < written_before]
    ended = ended_run_ids(desk.journal) if old else set()
    # A run's files are named for it, and then for their language and format.
    pruned = [path for path in old if path.name.rsplit(".", 2)[0] in ended]
    for path in pruned:
        path.unlink(missing_ok=True)
    return len(pruned)


def _versions_in_use(desk: Desk) -> Collection[int]:
    """Returns the versions of the lake that stored runs read: all, if another journal or home may have runs too."""
    # First, so that the home has a record of this journal.
    pinned = pinned_lake_versions(desk.journal)
    is_shared = len(list(desk.settings.home.glob(RECORDS))) > 1 or desk.lake.root.is_symlink()
    return desk.lake.versions() if is_shared or has_other_journals(desk) else pinned


def lake_size(lake: Lake) -> int:
    """Returns the bytes in all the lake's files."""
    return sum(entry.size_bytes for entry in lake.objects.list().values())
