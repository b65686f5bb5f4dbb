"""Writing the lake: rows are merged into new files, which one commit makes the next version, whole or not at all."""

import datetime as dt
import uuid
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl
from msgspec.structs import replace

from bokgi.collector import revisions
from bokgi.collector.commits import Draft
from bokgi.collector.parts import rewrite_period
from bokgi.domain.errors import BadInput
from bokgi.lib.market.former_names import names_other_than
from bokgi.lib.store.lake.manifest import LakeDamaged, Manifest, Part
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
    while True:
        with Draft(lake) as draft:
            base = draft.base
            if base.version and base.demo != demo:
                key = "error.file_into_demo_lake" if base.demo else "error.file_demo_into_real_lake"
                raise BadInput(key, root=lake.objects.place())
            files = _files_by_period(lake, base)
            changes = [
                _merge_table(draft, TABLES[name], rows, files, fetched_at)
                for name, rows in _with_former_names(lake, files, tables).items()
            ]
            if not any(changes):
                return base, changes
            if manifest := _commit(draft, files, changes, demo, fetched_at):
                return manifest, changes


def _files_by_period(lake: Lake, current: Manifest) -> Files:
    files: Files = defaultdict(list)
    for part in lake.files_of(current, current):
        files[part.period].append(part)
    return files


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


def _commit(
    draft: Draft, merged: Files, changes: Sequence[Change], demo: bool, fetched_at: dt.datetime | None
) -> Manifest | None:
    """Commits the merged tables, after any versions that changed only others. None means that they need merging again.

    A sync writes many tables side by side, and so seldom merges one twice.
    """
    lake = draft.lake
    base = draft.base
    tables = {change.table for change in changes}
    backtested = BACKTESTED - FETCHED_BY_STOCK if fetched_at else BACKTESTED
    changes_history = any(change and change.table in backtested for change in changes)
    stamp = uuid.uuid4().hex
    current = base
    while not draft.is_overtaken(current) and all(current.tables.get(name) == base.tables.get(name) for name in tables):
        if current.version and current.demo != demo:
            break
        version = current.version + 1
        files = _files_by_period(lake, current)
        for period, parts in merged.items():
            if period.partition("/")[0] in tables:
                files[period] = [
                    replace(part, version=version) if part.version > base.version else part for part in parts
                ]
        manifest = Manifest(
            version=version,
            stamp=stamp,
            history_stamp=stamp if changes_history else current.history,
            demo=demo,
            packs=current.packs,
            tables=_listing(lake, files),
        )
        if draft.commit(manifest):
            return manifest
        current = lake.manifest()
    return None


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
            content = part.content(lake.objects)
            return replace(part, size_bytes=len(content), crc32=zlib.crc32(content))
    return part


def _read_period(lake: Lake, table: Table, parts: Sequence[Part]) -> dict[Part, pl.DataFrame]:
    return {part: read_verified(table, lake.objects, part) for part in parts}


def _all_rows(table: Table, by_part: Mapping[Part, pl.DataFrame]) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=table.stored_columns), *by_part.values()])


def _merge_table(
    draft: Draft, table: Table, rows: pl.DataFrame, files: Files, fetched_at: dt.datetime | None
) -> Change:
    """Merges the rows into their periods, and brings those periods' `files` up to date."""
    change = Change(table.name, rows.height)
    name = pl.lit("all") if table.day is None else table.day.dt.strftime(table.period)
    absent = {column: pl.lit(None, dtype) for column, dtype in table.stored_columns.items() if column not in rows}
    filed = rows.with_columns(**absent).select(*table.stored_columns, period=f"{table.name}/" + name)
    periods = filed["period"].cast(pl.Categorical)
    for period in periods.unique():
        # One at a time: grouping would copy all the rows at once.
        incoming = filed.filter(periods == period)
        by_part = _read_period(draft.lake, table, files[period])
        stored = _all_rows(table, by_part)
        if fetched_at is None or table.restated:
            merged = revisions.merge_corrections(table, stored, incoming.drop("period"))
        else:
            merged = revisions.merge_vendor_rows(table, stored, incoming.drop("period"), fetched_at)
        if any(merged[1:]):
            files[period] = rewrite_period(draft, table, period, by_part, merged.rows)
            change.added += merged.added
            change.replaced += merged.replaced
            change.revised += merged.revised
            change.withdrawn += merged.withdrawn
            change.confirmed += merged.confirmed
            change.conflicting += merged.conflicting
    return change
