"""`bokgi import`: every file is read and checked before the lake is touched, and all commit together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from polars import col

from bokgi.collector import writer
from bokgi.collector.cells import typed_rows
from bokgi.collector.publication import known_at
from bokgi.collector.soundness import check_rows
from bokgi.collector.table_files import PLACE, find_files, open_table_file
from bokgi.domain.calendar import Calendar
from bokgi.domain.errors import BadInput
from bokgi.runtime.lake.store import Lake
from bokgi.runtime.lake.tables import TABLES, Table


@dataclass(frozen=True)
class Imported:
    lake_version: int
    tables: list[writer.Change]
    notes: list[str]


def import_files(paths: Sequence[Path], lake: Lake, calendar: Calendar) -> Imported:
    found, skipped = find_files(paths)
    notes = [f"{path.name}: skipped, as it is not named for a table or is not Parquet or CSV." for path in skipped]
    pieces: dict[str, list[pl.DataFrame]] = {}
    for path, table in found.items():
        file = open_table_file(path, table)
        rows = typed_rows(file)
        check_rows(file, rows)
        notes += file.notes
        del file  # Its cells, as text, are several times the size of the rows.
        pieces.setdefault(table.name, []).append(rows.with_columns(source=pl.lit(f"file:{path.name}")))
    tables = {name: _without_repeats(TABLES[name], pl.concat(frames)) for name, frames in pieces.items()}
    for name in sorted(tables.keys() & {"bars", "indices"}):
        if closed := [day for day in tables[name]["date"].unique().sort() if not calendar.is_session(day)]:
            notes.append(
                f"{name}: has rows on {len(closed)} day(s) that the calendar has as closed, the first {closed[0]}. "
                "If KRX traded then, list them under `open` in calendar.toml."
            )
    version, changes = store(tables, lake, calendar)
    return Imported(version, changes, notes)


def store(
    tables: Mapping[str, pl.DataFrame], lake: Lake, calendar: Calendar, *, demo: bool = False
) -> tuple[int, list[writer.Change]]:
    stamped = {name: rows.with_columns(known_at=known_at(name, rows, calendar)) for name, rows in tables.items()}
    manifest, changes = writer.write(lake, stamped, demo=demo)
    return manifest.version, changes


def _without_repeats(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    if rows.n_unique(table.key) == rows.height:
        return rows
    repeated_key = pl.len().over(table.key) > 1
    rows = rows.unique(table.columns.names(), keep="first", maintain_order=True)
    if (clashes := rows.filter(repeated_key).sort(table.key, maintain_order=True)).height:
        key = ", ".join(f"{name} {clashes[name][0]}" for name in table.key)
        places = clashes.select(pl.format("{} row {}", col("source").str.strip_prefix("file:"), PLACE)).to_series()
        raise BadInput(f"{places[0]} and {places[1]} give different values for {key}. Nothing was imported.")
    return rows
