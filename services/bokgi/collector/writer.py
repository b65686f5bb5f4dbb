"""Writing the lake: new files first, then one swap of the manifest, so a write is whole or absent.

A write makes its parts, then versions/N.json, then manifest.json. If it fails, it removes what it made. If it is
killed, the next write removes its parts or, where versions/N.json shows that they are all there, commits them.
"""

import datetime as dt
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from filelock import FileLock

from bokgi.collector import revisions
from bokgi.collector.parts import rewrite_period
from bokgi.domain.errors import BadInput, sentence
from bokgi.lib.market.former_names import names_other_than
from bokgi.lib.store.files import make_folder, replacing
from bokgi.lib.store.lake.manifest import LakeDamaged, Manifest, Part, encode_with_checksum
from bokgi.lib.store.lake.parquet import read_verified
from bokgi.lib.store.lake.store import Lake
from bokgi.lib.store.lake.tables import TABLES, Table

# Vendors give these for a few stocks at a time, nearly every day, which is no reason to measure every record again.
FETCHED_BY_STOCK = {"intraday", "dividends", "stock_flows"}
BACKTESTED = {
    *("bars", "indices", "instruments", "themes", "macro", "us_bars", "financials", "valuations", "actions"),
    *FETCHED_BY_STOCK,
}
Files = defaultdict[str, list[Part]]
"""The files of each period."""


@dataclass
class Change:
    """What one write did to one table. It is false if nothing changed."""

    table: str
    rows: int
    added: int = 0
    replaced: int = 0
    """Stored rows that a revision superseded. The runs that read them still can."""
    revised: int = 0
    """Those of them that a vendor had called final."""
    withdrawn: int = 0
    confirmed: int = 0
    conflicting: int = 0

    def __bool__(self) -> bool:
        return bool(self.added or self.replaced or self.withdrawn or self.confirmed or self.conflicting)


def write(
    lake: Lake, tables: Mapping[str, pl.DataFrame], *, demo: bool = False, fetched_at: dt.datetime | None = None
) -> tuple[Manifest, list[Change]]:
    """Merges stamped rows into the lake. A write that would change nothing makes no new version.

    A user's rows correct what is stored. A vendor's, which come with `fetched_at`, are weighed against it.
    """
    with writing(lake) as current:
        if current.version and current.demo != demo:
            key = "error.file_into_demo_lake" if current.demo else "error.file_demo_into_real_lake"
            raise BadInput(key, root=lake.root)
        files: Files = defaultdict(list)
        for part in lake.files_of(current):
            files[part.period].append(part)
        return _write_version(lake, current, files, _with_former_names(lake, files, tables), demo, fetched_at)


@contextmanager
def writing(lake: Lake) -> Iterator[Manifest]:
    """Keeps other writers out, and yields the current version. A failed or killed write's files are removed."""
    make_folder(lake.root)
    with FileLock(lake.root / "write.lock"):
        current = _finish_killed_write(lake)
        _remove_uncommitted(lake)
        try:
            yield current
        except BaseException:
            _remove_uncommitted(lake)
            raise


def _with_former_names(lake: Lake, files: Files, tables: Mapping[str, pl.DataFrame]) -> Mapping[str, pl.DataFrame]:
    """Returns the tables with the names that their listing replaces, so that those still find their stocks."""
    if "instruments" not in tables:
        return tables
    table = TABLES["instruments"]
    stored = _all_rows(table, _read_period(lake, table, files["instruments/all"]))
    replaced = names_other_than(tables["instruments"], stored.select("code", "name", "known_at", "source"))
    if replaced.is_empty():
        return tables
    names = pl.concat([tables.get("former_names", replaced), replaced], how="diagonal")
    return {**tables, "former_names": names.unique(TABLES["former_names"].key)}


def _finish_killed_write(lake: Lake) -> Manifest:
    """Commits a version that lacks only the swap of the manifest, and returns the current version."""
    current = lake.manifest()
    later = [version for version in lake.versions() if version > current.version]
    if not later:
        return current
    if later != [current.version + 1]:
        raise lake.manifest_damage(sentence("error.lake_manifest_outdated"))
    try:
        finished = lake.manifest(later[0])
        for part in set(finished.parts()) - set(current.parts()):
            part.verified(lake.root)
    except LakeDamaged as damage:
        way_back = sentence("error.sync_unfinished_write", path=lake.manifest_path(later[0]))
        raise LakeDamaged(damage.problem, way_back) from damage
    _write_manifest(lake.manifest_path(), finished)
    return finished


def _remove_uncommitted(lake: Lake) -> None:
    """Removes the files of the version after the current one."""
    version = lake.manifest().version + 1
    lake.manifest_path(version).unlink(missing_ok=True)
    for path in lake.root.glob(f"*/*.v{version}.*.parquet"):
        path.unlink()
    if version == 1:
        lake.manifest_path().unlink(missing_ok=True)


def _write_version(
    lake: Lake,
    current: Manifest,
    files: Files,
    tables: Mapping[str, pl.DataFrame],
    demo: bool,
    fetched_at: dt.datetime | None,
) -> tuple[Manifest, list[Change]]:
    """Writes the changed parts and then the next version's manifest. If nothing changes, `current` stays."""
    if not lake.manifest_path().exists():
        # From here on, files without a manifest can only mean that it was lost.
        _write_manifest(lake.manifest_path(), current)
    version = current.version + 1
    changes = [_merge_table(lake, version, TABLES[name], rows, files, fetched_at) for name, rows in tables.items()]
    if not any(changes):
        return current, changes
    backtested = BACKTESTED - FETCHED_BY_STOCK if fetched_at else BACKTESTED
    stamp = uuid.uuid4().hex
    manifest = Manifest(
        version=version,
        stamp=stamp,
        history_stamp=stamp if any(item and item.table in backtested for item in changes) else current.history,
        demo=demo,
        tables=_listing(lake, files),
    )
    _write_manifest(lake.manifest_path(version), manifest)
    _write_manifest(lake.manifest_path(), manifest)
    return manifest, changes


def _write_manifest(path: Path, manifest: Manifest) -> None:
    with replacing(path) as file:
        file.write(encode_with_checksum(manifest))


def _listing(lake: Lake, files: Files) -> dict[str, dict[str, Part]]:
    """Returns the files as a manifest lists them: by table, and then by period, with a number for any further file."""
    tables: dict[str, dict[str, Part]] = {}
    for period, parts in files.items():
        table, _, name = period.partition("/")
        for number, part in enumerate(parts):
            tables.setdefault(table, {})[f"{name}+{number}" if number else name] = _with_checksum(lake, part)
    return tables


def _with_checksum(lake: Lake, part: Part) -> Part:
    """Gives a checksum to a part that lacks one. A damaged part gets none, so that it is still found out."""
    if part.crc32 is None:
        with suppress(LakeDamaged):
            return part.verified(lake.root)
    return part


def _read_period(lake: Lake, table: Table, parts: Sequence[Part]) -> dict[Part, pl.DataFrame]:
    return {part: read_verified(table, lake.root, part) for part in parts}


def _all_rows(table: Table, by_part: Mapping[Part, pl.DataFrame]) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=table.stored_columns), *by_part.values()])


def _merge_table(
    lake: Lake, version: int, table: Table, rows: pl.DataFrame, files: Files, fetched_at: dt.datetime | None
) -> Change:
    """Merges the rows into their periods, and brings those periods' `files` up to date."""
    change = Change(table.name, rows.height)
    name = pl.lit("all") if table.day is None else table.day.dt.strftime(table.period)
    absent = {column: pl.lit(None, dtype) for column, dtype in table.stored_columns.items() if column not in rows}
    filed = rows.with_columns(**absent).select(*table.stored_columns, period=f"{table.name}/" + name)
    for (period,), incoming in filed.group_by("period"):
        by_part = _read_period(lake, table, files[period])
        stored = _all_rows(table, by_part)
        if fetched_at is None or table.restated:
            merged = revisions.merge_corrections(table, stored, incoming.drop("period"))
        else:
            merged = revisions.merge_vendor_rows(table, stored, incoming.drop("period"), fetched_at)
        if any(merged[1:]):
            files[period] = rewrite_period(lake.root, version, table, period, by_part, merged.rows)
            change.added += merged.added
            change.replaced += merged.replaced
            change.revised += merged.revised
            change.withdrawn += merged.withdrawn
            change.confirmed += merged.confirmed
            change.conflicting += merged.conflicting
    return change
