"""Derived rows that each belong to one session, kept by month and extended a session at a time."""

import datetime as dt
import gc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

import polars as pl
from polars import col

from bokgi.domain.features.prices import SCREEN_BARS
from bokgi.domain.strategy import Universe
from bokgi.lab.derived.files import to_parquet
from bokgi.lab.derived.prices import MONTHS_AT_A_TIME, by_month
from bokgi.lab.derived.store import DerivedStore, Item
from bokgi.lib.market.features import Market

# In a file, each row has the key of its own day. So the rows before a revised day still stand.
KEY = "inputs_key"
# Where more are missing, a backtest works out its whole span once, and not a different part for each table.
FEW_MONTHS = 2
Days = list[dt.date]


@dataclass(frozen=True)
class Table:
    """An item with rows by `date`. `compute` returns those of a market's span, and may look only at the past."""

    item: Item
    compute: Callable[[Market], pl.DataFrame] = field(compare=False)
    universe: Universe | None = None
    """The one whose stocks it needs of the market."""
    days_among: Callable[[Days], Days] = field(default=list, compare=False)
    """Returns those of a month's sessions that it has rows on."""
    warm_up: int = SCREEN_BARS
    """How many bars of every stock its formulas read."""


class _Month(NamedTuple):
    """A table's days in one month, the stored rows that still stand, and the days that those do not cover."""

    days: Days
    rows: pl.LazyFrame | None
    missing: Days


class Tables:
    """The tables over a market's span: from the store where it has them, and otherwise computed."""

    def __init__(self, store: DerivedStore, market: Market) -> None:
        self._store = store
        self._whole = market
        self._part = market
        self._months = by_month(market.calendar.sessions(market.first, market.last))
        self._days: dict[Table, list[Days]] = {}

    def rows(self, table: Table, first: dt.date = dt.date.min, last: dt.date = dt.date.max) -> pl.DataFrame | None:
        """Returns the table's rows from `first` to `last`, month after month. None if it has no day among them."""
        months = [self._read(table, days) for days in self._days_of(table) if days[-1] >= first and days[0] <= last]
        if not months:
            return None
        frames: list[pl.LazyFrame] = []
        for is_lacking, run in groupby(months, lambda month: bool(month.missing)):
            together = list(run)
            if is_lacking:
                frames += self._complete(table, together, self._market({table: together}))
            else:
                frames += [month.rows for month in together if month.rows is not None]
        wanted = col("date").is_between(max(first, self._whole.first), min(last, self._whole.last))
        return pl.concat(frames, how="vertical_relaxed").collect(engine="in-memory").filter(wanted).rechunk()

    def prepare(self, until: Mapping[Table, dt.date]) -> None:
        """Stores what each table lacks of the months that end by its day. They share each reading of the lake."""
        lacking = {
            table: self._store.lacking(table.item, [days[-1] for days in self._days_of(table) if days[-1] <= last])
            for table, last in until.items()
        }
        for start in range(0, len(self._months), MONTHS_AT_A_TIME):
            sessions = {day for days in self._months[start : start + MONTHS_AT_A_TIME] for day in days}
            work = {
                table: [self._read(table, days) for days in self._days_of(table) if days[-1] in due]
                for table, ends in lacking.items()
                if (due := ends & sessions)
            }
            if any(len(months) > FEW_MONTHS for months in work.values()):
                self._complete_together(work, self._market(work))
                self._part = self._whole
                # A market's panels refer back to it, so its gigabyte would wait for the next collection.
                gc.collect()
            else:
                # One table that lacks a month must not make the others work out more than their day.
                since = {table: min(_days_to_compute(months)) for table, months in work.items()}
                for day in sorted(set(since.values())):
                    together = {table: work[table] for table in work if since[table] == day}
                    self._complete_together(together, self._market(work).since(day))

    def _complete_together(self, work: Mapping[Table, Sequence[_Month]], market: Market) -> None:
        for table, months in work.items():
            self._complete(table, months, market)

    def _days_of(self, table: Table) -> list[Days]:
        """Returns the table's days, for each month that has any."""
        if table not in self._days:
            self._days[table] = [days for month in self._months if (days := table.days_among(month))]
        return self._days[table]

    def _read(self, table: Table, days: Days) -> _Month:
        """Returns what the store has of a month."""
        content = self._store.read_any(table.item, days[-1])
        if content is None:
            return _Month(days, None, days)
        rows = pl.scan_parquet(content)
        if self._store.has(table.item, days[-1]):
            return _Month(days, rows.drop(KEY), [])
        keys = dict(rows.select("date", KEY).unique().collect().iter_rows())
        unchanged = (day for day in reversed(days) if keys.get(day) == self._store.key(table.item, day))
        through = next(unchanged, dt.date.min)
        return _Month(days, rows.filter(col("date") <= through).drop(KEY), [day for day in days if day > through])

    def _market(self, work: Mapping[Table, Sequence[_Month]]) -> Market:
        """Returns the market over the days that these tables lack. It keeps its figures for the next call."""
        whole = self._whole
        if max(map(len, work.values())) > FEW_MONTHS and not self._store.writes:
            return whole
        days = [day for months in work.values() for day in _days_to_compute(months)]
        universes = (table.universe for table in work if table.universe)
        wanted = Market.of(whole.snapshot, whole.calendar, min(days), max(days), universes)
        wanted = replace(wanted, given_scores=whole.given_scores, warm_up=max(table.warm_up for table in work))
        if wanted != self._part:
            self._part = wanted
        return self._part

    def _complete(self, table: Table, months: Sequence[_Month], market: Market) -> list[pl.LazyFrame]:
        """Returns each month's rows, with the missing ones computed, and stores them."""
        computed = table.compute(market).lazy()
        if not self._store.writes and all(month.rows is None for month in months):
            return [computed.filter(col("date").is_between(months[0].days[0], months[-1].days[-1]))]
        frames = []
        for month in months:
            rows = computed.filter(col("date").is_in(pl.Series(month.missing, dtype=pl.Date).implode()))
            rows = rows.sort("date", maintain_order=True)
            if month.rows is not None:
                rows = pl.concat([month.rows, rows], how="vertical_relaxed")
            complete = rows.collect(engine="in-memory")
            frames.append(complete.lazy())
            self._store.write(table.item, month.days[-1], partial(self._encode, table, month.days, complete))
        return frames

    def _encode(self, table: Table, days: Days, rows: pl.DataFrame) -> bytes:
        keys = pl.Series([self._store.key(table.item, day) for day in days], dtype=pl.UInt64)
        return to_parquet(rows.with_columns(col("date").replace_strict(days, keys, return_dtype=pl.UInt64).alias(KEY)))


def _days_to_compute(months: Sequence[_Month]) -> Days:
    """Returns the months' missing days. A month that only has to be written anew counts with its last."""
    return [day for month in months for day in month.missing or month.days[-1:]]
