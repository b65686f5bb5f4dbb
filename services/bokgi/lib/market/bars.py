"""Adjusted bars of a span of sessions, with the warm-up that a figure needs."""

import datetime as dt
from collections import deque
from collections.abc import Sequence

import polars as pl
from msgspec import Struct
from polars import col

from bokgi.domain.calendar import DAY, Calendar
from bokgi.domain.features.prices import BAR_COLUMNS, MARKETS
from bokgi.domain.features.windows import in_stock_order
from bokgi.lib.market.actions import ActionTable
from bokgi.lib.store.lake.store import Snapshot

# How far beyond its window to look for the bars of a stock that has had sessions without any.
GAP_SESSIONS = 250
READS_KEPT = 4


class _Read(Struct, frozen=True):
    """Some stocks' unadjusted bars from `first` to `last`."""

    codes: frozenset[str]
    first: dt.date
    last: dt.date
    rows: pl.DataFrame


class BarReader:
    """Reads the bars of the sessions from `first` to `last`, and keeps its latest reads of a few stocks."""

    def __init__(self, snapshot: Snapshot, calendar: Calendar, first: dt.date, last: dt.date) -> None:
        self._snapshot = snapshot
        self._calendar = calendar
        self._first = first
        self._last = last
        self._reads: deque[_Read] = deque(maxlen=READS_KEPT)

    def adjusted(self, warm_up: int, codes: Sequence[str] | None) -> pl.DataFrame:
        """Returns these stocks' bars, or all, with at least `warm_up` up to the span's start where a stock has them."""
        start = self._calendar.shift(self._first, 1 - warm_up)
        recent = self._raw(start, self._last, codes)
        short = self._short_of(warm_up, recent)
        earlier = (self._calendar.shift(start, -GAP_SESSIONS), start - DAY)
        # Most are new listings, and one column is enough to tell.
        if short and self._snapshot.bars(["date"], *earlier, short).height:
            recent = pl.concat([self._raw(*earlier, short), recent])
        # Files are in date order and so are a stock's rows in each: a stable sort by code is enough.
        return ActionTable(self._snapshot, in_stock_order(recent)).adjusted()

    def _short_of(self, warm_up: int, bars: pl.DataFrame) -> list[str]:
        """Returns the span's stocks that have fewer than `warm_up` of these bars up to its start."""
        stocks = bars.lazy().group_by("code").agg(ends=col("date").max(), warm=(col("date") <= self._first).sum())
        return stocks.filter(col("ends") >= self._first, col("warm") < warm_up).collect()["code"].to_list()

    def _raw(self, first: dt.date, last: dt.date, codes: Sequence[str] | None) -> pl.DataFrame:
        """Returns the unadjusted bars of these stocks, or of all."""
        # The report's charts ask for less of the stocks that a gate has read.
        for read in tuple(self._reads):
            if codes is not None and read.first <= first and last <= read.last and read.codes.issuperset(codes):
                return read.rows.filter(col("code").is_in(list(codes)), col("date").is_between(first, last))
        rows = self._snapshot.bars(BAR_COLUMNS, first, last, codes).cast({"market": MARKETS})
        if codes is not None:
            self._reads.append(_Read(frozenset(codes), first, last, rows))
        return rows
