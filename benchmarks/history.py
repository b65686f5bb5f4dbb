"""Writes parts of a market, as files to import.

`python -m benchmarks.history older MARKET FOLDER N` writes a copy that lies N spans of the market further back.
`python -m benchmarks.history days MARKET FOLDER FIRST LAST` writes the rows about those days.
"""

import datetime as dt
import sys
from pathlib import Path

import polars as pl
from polars import col

from bokgi.domain.calendar import Calendar
from bokgi.lib.store.lake.tables import TABLES

# Whole weeks keep each row on its weekday.
YEAR_DAYS = 52 * 7
DAYS = {name: table.day for name, table in TABLES.items() if table.day is not None}


def write_older_copy(market: Path, folder: Path, spans_back: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tables = {name: pl.read_parquet(path) for name in DAYS if (path := market / f"{name}.parquet").exists()}
    spans = {
        name: rows.select((DAYS[name].max() - DAYS[name].min()).dt.total_days()).item() // YEAR_DAYS + 1
        for name, rows in tables.items()
    }
    sessions = tables["bars"]["date"].unique().sort()
    earlier = _earlier_sessions(sessions, spans_back)
    for name, rows in tables.items():
        # A short table moves as far as the bars, or its copies would fill the windows that a run reads.
        years = spans_back * max(spans[name], spans["bars"])
        if name in ("bars", "indices"):
            moved = col("date").replace_strict(sessions, earlier, default=None)
            older = rows.with_columns(moved).filter(col("date") < rows["date"].min())
        elif name == "financials":
            older = rows.with_columns(col("year") - years, col("filed").dt.offset_by(f"-{years}y"))
        else:
            older = rows.with_columns(pl.selectors.temporal() - pl.duration(days=years * YEAR_DAYS))
        if name == "bars":
            older = _with_every_stock(older, earlier)
        older.write_parquet(folder / f"{name}.parquet", compression="lz4")


def _earlier_sessions(sessions: pl.Series, spans_back: int) -> list[dt.date]:
    """Returns as many sessions, so that the copies join up without a gap. Before the calendar they are weekdays."""
    calendar = Calendar()
    first = calendar.shift(sessions[0], -spans_back * len(sessions))
    return calendar.sessions(first, sessions[0])[: len(sessions)]


def _with_every_stock(bars: pl.DataFrame, sessions: list[dt.date]) -> pl.DataFrame:
    """Returns the bars of the stocks that the copy begins with.

    The next copy begins with those too, and the loss of the others in one day would be taken for a file cut short.
    """
    return bars.filter(col("code").is_in(bars.filter(date=sessions[0])["code"].implode()))


def write_days(market: Path, folder: Path, first: dt.date, last: dt.date) -> None:
    """Writes the rows about these days. Reports go by when they were filed, and undated tables with the first day."""
    folder.mkdir(parents=True, exist_ok=True)
    days = DAYS | {"financials": pl.coalesce("filed", DAYS["financials"])}
    for path in market.glob("*.parquet"):
        if path.stem in TABLES:
            day = days.get(path.stem, pl.lit(dt.date(1900, 1, 1)))
            rows = pl.read_parquet(path).filter(day.is_between(first, last))
            if rows.height:
                rows.write_parquet(folder / path.name, compression="lz4")


if __name__ == "__main__":
    part, source, target, *more = sys.argv[1:]
    if part == "older":
        write_older_copy(Path(source), Path(target), int(*more))
    else:
        write_days(Path(source), Path(target), *map(dt.date.fromisoformat, more))
