"""Compacting the lake: each period's files become one pack, which holds a row once for all the versions that have it.

The packs are written first, and then committed as the lake's next version, which has the same rows as the last. So
writers on any host go on meanwhile, and whoever commits second takes the other's work into account. What the packs
replace is only retired then, and deleted once the reads that had begun are over. A kill at any point therefore
leaves at worst files for the next compaction.
"""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import pairwise

import polars as pl
from msgspec.structs import replace
from polars import col

from bokgi.collector.commits import Draft
from bokgi.collector.parts import join_same_rows, number_copies, write_part
from bokgi.lib.store.lake.manifest import FORMAT, Manifest, Part, encode_with_checksum, version_file
from bokgi.lib.store.lake.objects import Objects
from bokgi.lib.store.lake.packs import FOLDER, Packs, new_packs_file
from bokgi.lib.store.lake.parquet import LIFETIME, read_verified
from bokgi.lib.store.lake.store import Lake
from bokgi.lib.store.lake.tables import TABLES, Table

# A backtest reads one version throughout, and a run has its version a moment before the journal does.
VERSION_IN_USE_SECONDS = 3_600
# From choosing a scan's files to having opened the last.
SCAN_SECONDS = 60
DUE_AFTER_SECONDS = 7 * 86_400
RETIRABLE = re.compile(rf"({'|'.join(TABLES)})/[^/]+\.parquet|(versions|{FOLDER})/\d[^/]*\.json")
History = Mapping[int, Sequence[Part]]
"""A period's files, by the version in which it changed."""


def compact(lake: Lake, pinned: Callable[[], Collection[int]]) -> None:
    """Packs the lake, keeping the current version, recent ones and the `pinned` ones. `reclaim` then frees the room."""
    with Draft(lake) as draft:
        current = draft.base
        if not current.version:
            return
        # Damage that a backup could mend must not be made final.
        lake.check_files()
        packing = _Packing(draft)
        packing.add(_versions_to_keep(lake, current, pinned()))
        if packing.is_needless():
            return
        while not draft.commit(packing.next_manifest(current)):
            last = current.version
            current = lake.manifest()
            if draft.is_overtaken(current):
                return
            packing.add(range(last + 1, current.version + 1))


def reclaim(lake: Lake) -> float:
    """Deletes the retired files if no scan can still be opening them. Otherwise returns the seconds until then."""
    packs = lake.packs(lake.manifest())
    present = lake.objects.list() if packs.retired else {}
    retired = present.keys() & packs.retired
    commit = present.get(version_file(packs.version))
    if retired and commit and (wait := commit.modified + SCAN_SECONDS - time.time()) > 0:
        return wait
    lake.objects.delete(retired)
    return 0


def is_due(lake: Lake) -> bool:
    """Tells whether a write that has yet to be compacted is a week old."""
    compacted = lake.packs(lake.manifest()).version
    return any(age > DUE_AFTER_SECONDS for version, age in _ages(lake).items() if version > compacted)


class _Packing:
    """The packs for the versions to keep. When writers add versions, only the periods that they changed are redone."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.before = draft.lake.packs(draft.base)
        self.versions: set[int] = set()
        self.histories: dict[str, dict[int, list[Part]]] = defaultdict(dict)
        self.written: dict[str, Part] = {}

    def add(self, versions: Collection[int]) -> None:
        """Keeps these versions too, and packs each period that they change and that has several files."""
        lake = self.draft.lake
        self.versions.update(versions)
        changed = set()
        for manifest in map(lake.manifest, versions):
            for period in manifest.periods():
                if period.version not in self.histories[period.name]:
                    self.histories[period.name][period.version] = self.before.resolve(period.parts)
                    changed.add(period.name)
        present = lake.objects.list().keys()
        for name in sorted(changed):
            files = _file_names(self.histories[name])
            self.written.pop(name, None)
            # A user may have deleted an earlier version's damaged file. Such a period is left as it is.
            if len(files) > 1 and files <= present:
                self.written[name] = _pack(self.draft, name, self.histories[name])

    def is_needless(self) -> bool:
        """Tells whether the lake's last version is a compaction already, and this one would free no rows."""
        base = self.draft.base
        is_compacted = self.before.version == base.version
        return is_compacted and not any(name.endswith(".parquet") for name in self._packs_after(base).retired)

    def next_manifest(self, current: Manifest) -> Manifest:
        """Writes which packs stand in for what, and returns the version after `current` that would commit that."""
        after = self._packs_after(current)
        name = new_packs_file(current.version)
        self.draft.put(name, encode_with_checksum(after))
        return replace(current, format=FORMAT, version=after.version, packs=name)

    def _packs_after(self, current: Manifest) -> Packs:
        """Returns what this compaction would leave, as the version after `current`."""
        in_use = {name for history in self.histories.values() for name in _file_names(history)}
        packs = {period: pack for period, pack in self.before.by_period.items() if pack.file in in_use}
        after = Packs(version=current.version + 1, kept=frozenset(self.versions), by_period=packs | self.written)
        needed = set(map(version_file, self.versions))
        for history in self.histories.values():
            needed |= {part.file for parts in history.values() for part in after.resolve(parts)}
        # A writer whose files are among these has yet to commit. It will find this version first, and begin again.
        retired = frozenset(filter(RETIRABLE.fullmatch, self.draft.lake.objects.list().keys() - needed))
        return replace(after, retired=retired)


def _versions_to_keep(lake: Lake, current: Manifest, pinned: Collection[int]) -> list[int]:
    """Returns the versions that are pinned, or that were current within the last hour."""
    versions = lake.kept_versions(current)
    ages = _ages(lake)
    earlier = (
        version
        for version, successor in pairwise(versions)
        if version in pinned or ages.get(successor, 0) < VERSION_IN_USE_SECONDS
    )
    return [*earlier, current.version]


def _ages(lake: Lake) -> dict[int, float]:
    """Returns the seconds since each version was committed."""
    entries = lake.objects.list("versions")
    found = ((version, entries.get(version_file(version))) for version in lake.versions())
    return {version: time.time() - entry.modified for version, entry in found if entry}


def _file_names(history: History) -> set[str]:
    """Returns the names of the files that any version of the period has."""
    return {part.file for parts in history.values() for part in parts}


def _pack(draft: Draft, period: str, history: History) -> Part:
    """Writes a period's history as one file."""
    table = TABLES[period.partition("/")[0]]
    rows = _rows_with_lifetimes(table, draft.lake.objects, history)
    part = write_part(draft, table, period, rows, counted=rows.filter(col("removed_in").is_null()))
    return replace(part, version=max(history), packed=True)


def _rows_with_lifetimes(table: Table, objects: Objects, history: History) -> pl.DataFrame:
    """Returns the rows of a period's history, each with the versions in which it was added and removed.

    A row that moves from one file to the next lives on.
    """
    nothing = pl.DataFrame(schema={**table.stored_columns, **LIFETIME})
    alive: dict[str, pl.DataFrame] = {}
    removed = []
    for version, parts in sorted(history.items()):
        # A pack has other rows in each version.
        sources = {f"{part.file}@{part.version}" if part.packed else part.file: part for part in parts}
        new = [
            read_verified(table, objects, part).with_columns(source_file=pl.lit(name))
            for name, part in sources.items()
            if name not in alive
        ]
        if not new:
            continue
        arriving = number_copies(table, pl.concat(new))
        leaving = number_copies(table, pl.concat([nothing, *(alive.pop(name) for name in alive.keys() - sources)]))
        gone = join_same_rows(table, leaving, arriving, "anti")
        removed.append(gone.with_columns(removed_in=pl.lit(version, pl.Int32)).select(nothing.columns))
        dated = join_same_rows(table, arriving, leaving, "left").with_columns(col("added_in").fill_null(version))
        alive |= {name: dated.filter(source_file=name).select(nothing.columns) for name in sources.keys() - alive}
    return pl.concat([*removed, *alive.values()])
