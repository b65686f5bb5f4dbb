"""Writing the lake's Parquet files, and as few rows as a change needs."""

import io
import uuid
import zlib
from collections.abc import Mapping
from typing import Literal

import polars as pl
from polars import col

from bokgi.collector.commits import Draft
from bokgi.lib.store.lake.manifest import Part
from bokgi.lib.store.lake.tables import Table

# Between compactions, a period that has this many files has its smaller ones written again as one.
MOST_FILES = 12
COPY = "copy"


def rewrite_period(
    draft: Draft, table: Table, period: str, stored: Mapping[Part, pl.DataFrame], wanted: pl.DataFrame
) -> list[Part]:
    """Returns the files that hold a period's `wanted` rows: the stored ones whose rows all stand, and new ones."""
    if not stored:
        return [write_part(draft, table, period, wanted)]
    had = pl.concat(rows.with_columns(file=pl.lit(part.file)) for part, rows in stored.items())
    touched, standing, added = _compare(table, had, wanted)
    if len(stored) >= MOST_FILES:
        touched |= {part.file for part, rows in stored.items() if rows.height <= had.height / len(stored)}
    carried = standing.filter(col("file").is_in(touched))
    # Apart, because the newest rows are revised next, and would take ever more of the old ones along.
    # A change that only removes rows leaves an empty file, whose version marks it.
    pieces = [rows for rows in (carried, added) if rows.height] or [added]
    written = [write_part(draft, table, period, rows.select(table.stored_columns.names())) for rows in pieces]
    return [*(part for part in stored if part.file not in touched), *written]


def _compare(table: Table, had: pl.DataFrame, wanted: pl.DataFrame) -> tuple[set[str], pl.DataFrame, pl.DataFrame]:
    """Returns the files that lose a row, the rows that stand, and the new rows."""
    # Most writes only append, which is far quicker to see.
    if wanted.head(had.height).equals(had.drop("file")):
        return set(), had, wanted.slice(had.height)
    had = number_copies(table, had)
    wanted = number_copies(table, wanted)
    touched = set(join_same_rows(table, had, wanted, "anti")["file"])
    return touched, join_same_rows(table, had, wanted, "semi"), join_same_rows(table, wanted, had, "anti")


def number_copies(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds a column that tells identical rows apart, such as a figure that was given and taken back twice."""
    return rows.with_columns(pl.int_range(pl.len()).over(table.stored_columns.names()).alias(COPY))


def join_same_rows(
    table: Table, left: pl.DataFrame, right: pl.DataFrame, how: Literal["left", "semi", "anti"]
) -> pl.DataFrame:
    """Joins numbered rows with those that are the same in every stored column."""
    return left.join(right, on=[*table.stored_columns, COPY], how=how, nulls_equal=True)


def write_part(
    draft: Draft, table: Table, period: str, rows: pl.DataFrame, counted: pl.DataFrame | None = None
) -> Part:
    """Writes rows of one period as a new file. Returns its entry for a manifest, with the `counted` rows or all."""
    version = draft.base.version + 1
    name = f"{period}.v{version}.{uuid.uuid4().hex[:12]}.parquet"
    # Through memory, so that the checksum is of what was meant, and a full disk is an OSError and not polars's own.
    buffer = io.BytesIO()
    rows.sort(table.key).write_parquet(buffer, compression="lz4")
    content = buffer.getvalue()
    draft.put(name, content)
    rows = rows if counted is None else counted
    first, last = (None, None) if table.day is None else rows.select(a=table.day.min(), z=table.day.max()).row(0)
    superseded = rows.select(col("superseded_at").count()).item()
    return Part(name, rows.height - superseded, first, last, len(content), superseded, zlib.crc32(content), version)
