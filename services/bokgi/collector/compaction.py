"""Compacting the lake: each period's files become one pack, which holds a row once for all the versions that have it.

The packs are written first, and one swap of packs.json commits them. What they replace is only retired then, and
deleted once the reads that had begun are over. So a kill at any point leaves at worst files for the next compaction.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import polars as pl
from msgspec.structs import replace
from polars import col

from bokgi.collector.parts import join_same_rows, number_copies, write_part
from bokgi.collector.writer import writing
from bokgi.lib.store.files import replacing
from bokgi.lib.store.lake.manifest import Part, encode_with_checksum
from bokgi.lib.store.lake.packs import PACKS_COPY, PACKS_FILE, Packs, read_packs
from bokgi.lib.store.lake.parquet import LIFETIME, read_verified
from bokgi.lib.store.lake.store import Lake
from bokgi.lib.store.lake.tables import TABLES, Table

# A backtest reads one version throughout, and a run has its version a moment before the journal does.
VERSION_IN_USE_SECONDS = 3_600
# From choosing a scan's files to having opened the last.
SCAN_SECONDS = 60
DUE_AFTER_SECONDS = 7 * 86_400
History = Mapping[int, Sequence[Part]]
"""A period's files, by the version in which it changed."""


def compact(lake: Lake, pinned: Callable[[], Collection[int]]) -> None:
    """Packs the lake, keeping the current version, recent ones and the `pinned` ones. `reclaim` then frees the room."""
    with writing(lake) as current:
        if not current.version:
            return
        # Damage that a backup could mend must not be made final.
        lake.check_files()
        before = read_packs(lake.root)
        versions = _versions_to_keep(lake, pinned())
        histories = _histories(lake, versions, before)
        in_use = {name for history in histories.values() for name in _file_names(history)}
        packs = {period: pack for period, pack in before.by_period.items() if pack.file in in_use}
        packs |= _write_packs(lake, current.version, histories)
        after = Packs(version=current.version, kept=frozenset(versions), by_period=packs)
        needed = {lake.manifest_path(version) for version in versions}
        for history in histories.values():
            needed |= {lake.root / part.file for parts in history.values() for part in after.resolve(parts)}
        retired = frozenset(name for name, path in _files_on_disk(lake).items() if path not in needed)
        for name in (PACKS_FILE, PACKS_COPY):
            with replacing(lake.root / name) as file:
                file.write(encode_with_checksum(replace(after, retired=retired)))


def reclaim(lake: Lake) -> float:
    """Deletes the retired files if no scan can still be opening them. Otherwise returns the seconds until then."""
    # Read before its age is, so that a compaction in between can only make it seem younger.
    names = read_packs(lake.root).retired
    retired = [path for name, path in _files_on_disk(lake).items() if name in names]
    if retired and (wait := SCAN_SECONDS - _age(lake.root / PACKS_FILE)) > 0:
        return wait
    for path in retired:
        path.unlink(missing_ok=True)
    return 0


def is_due(lake: Lake) -> bool:
    """Tells whether a write that has yet to be compacted is a week old."""
    compacted = read_packs(lake.root).version
    first = next((version for version in lake.kept_versions() if version > compacted), None)
    return first is not None and _age(lake.manifest_path(first)) > DUE_AFTER_SECONDS


def _versions_to_keep(lake: Lake, pinned: Collection[int]) -> list[int]:
    """Returns the versions that are pinned, or that were current within the last hour."""
    versions = lake.kept_versions()
    earlier = (
        version
        for version, successor in pairwise(versions)
        if version in pinned or _age(lake.manifest_path(successor)) < VERSION_IN_USE_SECONDS
    )
    return [*earlier, versions[-1]]


def _histories(lake: Lake, versions: Sequence[int], packs: Packs) -> dict[str, History]:
    """Returns each period's history over these versions."""
    histories: dict[str, dict[int, list[Part]]] = defaultdict(dict)
    for manifest in map(lake.manifest, versions):
        for period in manifest.periods():
            histories[period.name][period.version] = packs.resolve(period.parts)
    return dict(histories)


def _file_names(history: History) -> set[str]:
    """Returns the names of the files that any version of the period has."""
    return {part.file for parts in history.values() for part in parts}


def _write_packs(lake: Lake, version: int, histories: Mapping[str, History]) -> dict[str, Part]:
    """Packs each period that has several files. If that fails, as on a full disk, it removes what it wrote."""
    packs = {}
    with ExitStack() as undo:
        for period, history in histories.items():
            names = _file_names(history)
            # A user may have deleted an earlier version's damaged file. Such a period is left as it is.
            if len(names) > 1 and all((lake.root / name).exists() for name in names):
                packs[period] = _pack(lake.root, version, period, history)
                undo.callback((lake.root / packs[period].file).unlink)
        undo.pop_all()
    return packs


def _pack(root: Path, version: int, period: str, history: History) -> Part:
    """Writes a period's history as one file."""
    table = TABLES[period.partition("/")[0]]
    rows = _rows_with_lifetimes(table, root, history)
    part = write_part(root, version, table, period, rows, counted=rows.filter(col("removed_in").is_null()))
    return replace(part, version=max(history), packed=True)


def _rows_with_lifetimes(table: Table, root: Path, history: History) -> pl.DataFrame:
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
            read_verified(table, root, part).with_columns(source_file=pl.lit(name))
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


def _files_on_disk(lake: Lake) -> dict[str, Path]:
    """Returns the tables' files and the versions' manifests, by their names within the lake."""
    parts = (path for table in TABLES for path in lake.root.glob(f"{table}/*.parquet"))
    paths = (*parts, *map(lake.manifest_path, lake.versions()))
    return {path.relative_to(lake.root).as_posix(): path for path in paths}


def _age(path: Path) -> float:
    """Returns the seconds since the file was written."""
    return time.time() - path.stat().st_mtime
