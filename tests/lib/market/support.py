import datetime as dt

import polars as pl
from polars import col

from bokgi.collector import writer
from bokgi.collector.files.importer import store_tables
from bokgi.collector.publication import known_at
from bokgi.domain.calendar import in_seoul
from bokgi.domain.features.windows import stock_number
from bokgi.lib.market import fundamentals
from tests.support.hand_made import CALENDAR

YEARS_LATER = in_seoul(dt.date(2030, 1, 2), dt.time(20))
READERS = (fundamentals.ratios, fundamentals.trailing_results, fundamentals.dividend_yields, fundamentals.net_buying)


def store(lake, source="file:all.csv", **tables):
    store_tables({name: rows.with_columns(source=pl.lit(source)) for name, rows in tables.items()}, lake, CALENDAR)


def fetch(lake, at, name, rows, source="kis", provisional=False):
    """Writes rows as a sync at that instant does."""
    stamps = {"known_at": known_at(name, rows, CALENDAR, at), "source": pl.lit(source), "provisional": provisional}
    writer.write(lake, {name: rows.with_columns(**stamps)}, fetched_at=at)


def rows_of(snapshot, first=None, last=None):
    bars = snapshot.scan("bars", first, last).sort("code", "date")
    return bars.select(
        "date", "code", col("close").cast(pl.Float64), "market_cap", stock=stock_number(col("code"))
    ).collect()


def every_field(snapshot, rows):
    return rows.hstack([column for read in READERS for column in read(snapshot, rows)])
