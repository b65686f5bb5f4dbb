"""The rows in the lake's Parquet files."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

import polars as pl
from polars import col

from bokgi.lib.store.lake.manifest import Part
from bokgi.lib.store.lake.objects import Objects
from bokgi.lib.store.lake.tables import Table

# In a pack, a row belongs to the versions from `added_in` up to, but not including, `removed_in`.
LIFETIME = pl.Schema({"added_in": pl.Int32(), "removed_in": pl.Int32()})


def scan_periods(table: Table, objects: Objects, periods: Iterable[Sequence[Part]]) -> pl.LazyFrame:
    """Scans every row of these periods' files, superseded or not, by period and then by key."""
    scans = []
    for is_simple, run in groupby(periods, key=lambda parts: len(parts) == 1 and not parts[0].packed):
        if is_simple:
            # One scan of many files is much cheaper than many scans.
            scans.append(_scan_files(table.stored_columns, [part.path(objects) for [part] in run]))
        else:
            scans += [_scan_period(table, objects, parts) for parts in run]
    return pl.concat(scans) if scans else pl.LazyFrame(schema=table.stored_columns)


def read_verified(table: Table, objects: Objects, part: Part) -> pl.DataFrame:
    """Returns a part's rows after verifying it afresh, or damaged rows would go into a file with a good checksum."""
    return _scan_part(table, part.content(objects), part).collect()


def _scan_period(table: Table, objects: Objects, parts: Sequence[Part]) -> pl.LazyFrame:
    """Scans one period's files as if they were one."""
    scans = [_scan_part(table, part.path(objects), part) for part in parts]
    return scans[0] if len(scans) == 1 else pl.concat(scans).sort(table.key, maintain_order=True)


def _scan_part(table: Table, file: Path | bytes, part: Part) -> pl.LazyFrame:
    """Scans a file or, if it is a pack, its rows of the part's version."""
    if not part.packed:
        return _scan_files(table.stored_columns, file)
    rows = _scan_files(pl.Schema({**table.stored_columns, **LIFETIME}), file)
    not_removed = col("removed_in").is_null() | (col("removed_in") > part.version)
    return rows.filter(col("added_in") <= part.version, not_removed).drop(LIFETIME.names())


def _scan_files(columns: pl.Schema, files: list[Path] | Path | bytes) -> pl.LazyFrame:
    """Scans these files. One from before a column was added has it empty."""
    # The manifest has chosen the files by their days. Consulting their statistics too costs more than it saves.
    return pl.scan_parquet(
        files, schema=columns, missing_columns="insert", glob=False, hive_partitioning=False, use_statistics=False
    )
