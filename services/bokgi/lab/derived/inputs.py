"""Fingerprints of a snapshot's rows, summed up to any day.

A row counts from the first day whose figures it can change. A sum of hashes does not depend on how the rows are filed,
so a compaction, or a vendor's confirmation of the same figures, changes no fingerprint.
"""

import datetime as dt
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars import col

from bokgi.domain.actions.reported import RESET_BEFORE
from bokgi.domain.features.as_known import first_evening, seoul_date
from bokgi.domain.features.themes import MIN_MEMBERS
from bokgi.domain.features.windows import stock_number
from bokgi.lab.derived.files import read_checked, to_parquet, write_checked
from bokgi.lib.store.lake.manifest import Period
from bokgi.lib.store.lake.store import Snapshot
from bokgi.lib.store.lake.tables import INSTANT, TABLES

ALWAYS = pl.lit(dt.date(1900, 1, 1))
ONCE_KNOWN = first_evening(col("known_at"))
SCHEMA = pl.Schema(
    {
        "table": pl.String(),
        "files": pl.String(),
        "changed_at": INSTANT,
        "day": pl.Date(),
        "hash": pl.UInt64(),
        "stocks": pl.List(pl.UInt32),
    }
)


class Input(NamedTuple):
    """How the lab reads a table: from which `day` a row counts, and whether as it is now or as it once was."""

    day: pl.Expr
    reads: tuple[Callable[..., pl.LazyFrame], ...] = (Snapshot.scan,)
    only: pl.Expr | bool = True
    stamps: tuple[str, ...] = ()
    names_stocks: bool = False
    """From a stock's first row here, its line in the listing counts too."""


INPUTS = {
    "bars": Input(col("date"), names_stocks=True),
    "actions": Input(col("date")),
    "indices": Input(col("date"), only=col("index") == "KOSPI"),
    "themes": Input(col("as_of")),
    "intraday": Input(seoul_date(col("ts"))),
    "financials": Input(ONCE_KNOWN, (Snapshot.scan, Snapshot.vintages), stamps=("known_at",), names_stocks=True),
    "macro": Input(ONCE_KNOWN, (Snapshot.vintages,), stamps=("known_at",)),
    "us_bars": Input(ONCE_KNOWN, only=col("symbol") == "SPY", stamps=("known_at",)),
    "valuations": Input(col("date"), stamps=("known_at",)),
    "stock_flows": Input(col("date"), (Snapshot.vintages,), stamps=("known_at",)),
    # A file of dividends says by its extent that the other stocks paid none, so any row can change any day.
    "dividends": Input(
        ALWAYS, (Snapshot.scan, Snapshot.vintages), stamps=("known_at", "source", "grade", "provisional")
    ),
}


class Inputs:
    """The fingerprints of one snapshot. `path` remembers each period's, so that only changed periods are read."""

    def __init__(self, snapshot: Snapshot, path: Path) -> None:
        self.snapshot = snapshot
        self._path = path

    def through(self, table: str, day: dt.date) -> int:
        """Returns the fingerprint of the table's rows that can change a figure of this day or an earlier one."""
        if table == "actions":
            # A schedule may date an action a few days after the price moved. It applies once its date has come.
            day = min(day + RESET_BEFORE, self.snapshot.as_of.date())
        if table not in self._running_sums:
            return 0
        days, sums = self._running_sums[table]
        count = days.searchsorted(np.datetime64(day), "right")
        return int(sums[count - 1]) if count else 0

    def remember(self) -> None:
        """Stores the periods' fingerprints, and each stock only on its first day of all."""
        firsts = _stock_days(self._by_period).filter(col("day") == col("day").min().over("stock"))
        stocks = firsts.group_by("files", "day").agg(stocks="stock")
        rows = self._by_period.drop("stocks").join(stocks, on=["files", "day"], how="left")
        # A period with rows from after the snapshot's instant is read again. Unnamed, it only keeps its first days.
        settled = pl.when(col("changed_at") <= self.snapshot.as_of).then("files")
        write_checked(self._path, to_parquet(rows.with_columns(files=settled)))

    @cached_property
    def _running_sums(self) -> dict[str, tuple[NDArray[np.datetime64], NDArray[np.uint64]]]:
        """By table, its days in order, and the sum of the hashes up to each, which wraps around."""
        rows = pl.concat([self._by_period.select("table", "day", "hash"), self._listing()]).sort("day")
        return {
            table: (part["day"].to_numpy(), part["hash"].to_numpy().cumsum())
            for (table,), part in rows.partition_by("table", as_dict=True).items()
        }

    @cached_property
    def _by_period(self) -> pl.DataFrame:
        """A row for each period and day, with its hash and the stocks that may have their first row on it."""
        periods = {_files_of(period): (table, period) for table in INPUTS for period in self.snapshot.periods(table)}
        content = read_checked(self._path)
        remembered = pl.read_parquet(content) if content else pl.DataFrame(schema=SCHEMA)

        def completed(known: pl.DataFrame) -> pl.DataFrame:
            unread = periods.keys() - set(known["files"].unique())
            return pl.concat([known, *(self._read(*periods[files]) for files in unread)], rechunk=True)

        rows = completed(remembered.filter(col("files").is_in(list(periods)), col("changed_at") <= self.snapshot.as_of))
        # If a revision took a stock's first row away, any period may have its next.
        return rows if self._keeps_first_days(remembered, rows) else completed(remembered.clear())

    def _keeps_first_days(self, before: pl.DataFrame, now: pl.DataFrame) -> bool:
        """Tells whether every stock that had begun by the snapshot's day still begins as early."""
        begun = _first_days(before).filter(col("day") <= self.snapshot.as_of.date())
        compared = begun.join(_first_days(now), on="stock", how="left", suffix="_now")
        return (compared["day_now"] <= compared["day"]).fill_null(False).all()

    def _read(self, table: str, period: Period) -> pl.DataFrame:
        """Returns one period's rows of `_by_period`."""
        source = INPUTS[table]
        rows = (
            pl.concat(read(self.snapshot, table, period.first, period.last) for read in source.reads)
            .filter(source.only)
            .with_columns(day=source.day, hash=pl.struct(*TABLES[table].columns, *source.stamps).hash())
        )
        stock = pl.lit(None, pl.UInt32)
        if source.names_stocks:
            # A code that is no number cannot be in the Korean listing.
            number = col("code").str.to_integer(base=36, dtype=pl.UInt32, strict=False)
            stock = pl.when(col("day") == col("day").min().over("code")).then(number)
        by_day = rows.with_columns(stocks=stock).group_by("day").agg(col("hash").sum(), col("stocks").drop_nulls())
        found = by_day.join(self.snapshot.last_change(table, period), how="cross")
        return found.with_columns(table=pl.lit(table), files=pl.lit(_files_of(period))).select(*SCHEMA).collect()

    def _listing(self) -> pl.DataFrame:
        """Returns the listing's hashes by day. A stock counts only once the lake has it, and a name never does."""
        rows = (
            self.snapshot.scan("instruments")
            .with_columns(stock=stock_number(col("code")), is_theme=pl.len().over("industry") >= MIN_MEMBERS)
            .collect()
            .join(_first_days(self._by_period), on="stock", how="left")
        )
        facts = {"day": ("kind", "industry", "is_theme"), "listing_date": (), "delisting_date": ()}
        hashes = (
            rows.select(table=pl.lit("instruments"), day=day, hash=pl.struct("code", day, *more).hash(seed))
            for seed, (day, more) in enumerate(facts.items())
        )
        return pl.concat(hashes).drop_nulls("day")


def _stock_days(by_period: pl.DataFrame) -> pl.DataFrame:
    """Returns a row for each `stock` that a period has, with its first `day` there."""
    return by_period.select("files", "day", stock="stocks").explode("stock").drop_nulls("stock")


def _first_days(by_period: pl.DataFrame) -> pl.DataFrame:
    """Returns each `stock` with the `day` of its first row."""
    return _stock_days(by_period).group_by("stock").agg(col("day").min())


def _files_of(period: Period) -> str:
    """Returns a text that two periods share only if they have the same rows, and were hashed by the same polars."""
    return " ".join([pl.__version__, *(f"{part.file}@{part.version}" for part in period.parts)])
