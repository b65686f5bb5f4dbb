"""Writing the lake: new files first, then one swap of the manifest, so a write is whole or absent.

A write makes its parts, then versions/N.json, then manifest.json. If it fails, it removes what it made. If it is
killed, the next write removes its parts or, where versions/N.json shows that they are all there, commits them.
"""

import datetime as dt
import io
import uuid
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from filelock import FileLock
from polars import col

from bokgi.collector import revisions
from bokgi.domain.errors import BadInput, sentence
from bokgi.lib.market.former_names import names_other_than
from bokgi.lib.store.files import make_folder, replacing
from bokgi.lib.store.lake.manifest import LakeDamaged, Manifest, Part, encode_manifest
from bokgi.lib.store.lake.store import Lake, read_parts
from bokgi.lib.store.lake.tables import TABLES, Table

# Vendors give these for a few stocks at a time, nearly every day, which is no reason to measure every record again.
FETCHED_BY_STOCK = {"intraday", "dividends", "stock_flows"}
BACKTESTED = {
    *("bars", "indices", "instruments", "themes", "macro", "us_bars", "financials", "valuations", "actions"),
    *FETCHED_BY_STOCK,
}


@dataclass
class Change:
    """What one write did to one table. It is false if nothing changed."""

    table: str
    rows: int
    added: int = 0
    replaced: int = 0
    """Stored rows that a revision superseded. Earlier versions of the lake keep them."""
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
    make_folder(lake.root)
    with FileLock(lake.root / "write.lock"):
        current = _finish_killed_write(lake)
        if current.version and current.demo != demo:
            key = "error.file_into_demo_lake" if current.demo else "error.file_demo_into_real_lake"
            raise BadInput(key, root=lake.root)
        _remove_uncommitted(lake)
        try:
            return _write_version(lake, current, _with_former_names(lake, current, tables), demo, fetched_at)
        except BaseException:
            _remove_uncommitted(lake)
            raise


def _with_former_names(lake: Lake, current: Manifest, tables: Mapping[str, pl.DataFrame]) -> Mapping[str, pl.DataFrame]:
    """Returns the tables with the names that their listing replaces, so that those still find their stocks."""
    if "instruments" not in tables:
        return tables
    files = [lake.root / part.verified(lake.root).file for part in current.tables.get("instruments", {}).values()]
    stored = read_parts(TABLES["instruments"], files).select("code", "name", "known_at", "source").collect()
    replaced = names_other_than(tables["instruments"], stored)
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
    lake: Lake, current: Manifest, tables: Mapping[str, pl.DataFrame], demo: bool, fetched_at: dt.datetime | None
) -> tuple[Manifest, list[Change]]:
    """Writes the changed parts and then the next version's manifest. If nothing changes, `current` stays."""
    if not lake.manifest_path().exists():
        # From here on, files without a manifest can only mean that it was lost.
        _write_manifest(lake.manifest_path(), current)
    version = current.version + 1
    parts = {name: dict(stored) for name, stored in current.tables.items()}
    changes = [
        _merge_table(lake, version, TABLES[name], rows, parts.setdefault(name, {}), fetched_at)
        for name, rows in tables.items()
    ]
    if not any(changes):
        return current, changes
    for stored in parts.values():
        _add_checksums(lake, stored)
    backtested = BACKTESTED - FETCHED_BY_STOCK if fetched_at else BACKTESTED
    stamp = uuid.uuid4().hex
    manifest = Manifest(
        version=version,
        stamp=stamp,
        history_stamp=stamp if any(item and item.table in backtested for item in changes) else current.history,
        demo=demo,
        tables={name: stored for name, stored in parts.items() if stored},
    )
    _write_manifest(lake.manifest_path(version), manifest)
    _write_manifest(lake.manifest_path(), manifest)
    return manifest, changes


def _write_manifest(path: Path, manifest: Manifest) -> None:
    with replacing(path) as file:
        file.write(encode_manifest(manifest))


def _add_checksums(lake: Lake, parts: dict[str, Part]) -> None:
    """Gives a checksum to each part that lacks one. A damaged part gets none, so that it is still found out."""
    for period, part in parts.items():
        if part.crc32 is None:
            with suppress(LakeDamaged):
                parts[period] = part.verified(lake.root)


def _merge_table(
    lake: Lake, version: int, table: Table, rows: pl.DataFrame, parts: dict[str, Part], fetched_at: dt.datetime | None
) -> Change:
    """Merges the rows into each period's file, and puts the new files in `parts`."""
    change = Change(table.name, rows.height)
    period = pl.lit("all") if table.day is None else table.day.dt.strftime(table.period)
    absent = {name: pl.lit(None, dtype) for name, dtype in table.stored_columns.items() if name not in rows}
    for (name,), incoming in (
        rows.with_columns(**absent).select(*table.stored_columns, period=period).group_by("period")
    ):
        # Verified afresh, or damaged rows would go into a new file with a good checksum.
        files = [lake.root / parts[name].verified(lake.root).file] if name in parts else []
        stored = read_parts(table, files).collect()
        if fetched_at is None or table.restated:
            merged = revisions.merge_corrections(table, stored, incoming.drop("period"))
        else:
            merged = revisions.merge_vendor_rows(table, stored, incoming.drop("period"), fetched_at)
        if any(merged[1:]):
            parts[name] = _write_part(lake, version, table, name, merged.rows)
            change.added += merged.added
            change.replaced += merged.replaced
            change.revised += merged.revised
            change.withdrawn += merged.withdrawn
            change.confirmed += merged.confirmed
            change.conflicting += merged.conflicting
    return change


def _write_part(lake: Lake, version: int, table: Table, period: str, rows: pl.DataFrame) -> Part:
    """Writes one period's rows as a new file, and returns its entry for the manifest."""
    name = f"{table.name}/{period}.v{version}.{uuid.uuid4().hex[:12]}.parquet"
    # Through memory, so that the checksum is of what was meant, and a full disk is an OSError and not polars's own.
    buffer = io.BytesIO()
    rows.sort(table.key).write_parquet(buffer, compression="lz4")
    content = buffer.getvalue()
    with replacing(lake.root / name) as file:
        file.write(content)
    first, last = (None, None) if table.day is None else rows.select(a=table.day.min(), z=table.day.max()).row(0)
    superseded = rows.select(col("superseded_at").count()).item()
    return Part(name, rows.height - superseded, first, last, len(content), superseded, zlib.crc32(content))
