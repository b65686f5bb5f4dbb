"""Every stock's adjusted prices as arrays, one month at a time, each read or computed when it is first needed.

A stock keeps its column, and its `factor` compounds from the lake's first bar. So any two months can be compared, and
a month follows from the one before it and its own bars.
"""

import datetime as dt
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import takewhile
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars import col

from bokgi.domain.actions.reported import RESET_AFTER, RESET_BEFORE
from bokgi.domain.calendar import DAY
from bokgi.domain.estimates import Floats, Ints
from bokgi.domain.features.prices import BAR_COLUMNS, HALTED, MARKETS
from bokgi.domain.features.windows import in_stock_order, stock_number
from bokgi.domain.fills import Bar
from bokgi.lab.derived.files import to_parquet
from bokgi.lab.derived.store import DerivedStore, Item
from bokgi.lib.market.actions import ActionTable

PRICES = Item("prices")
MONTHS_AT_A_TIME = 24
EPOCH = dt.date(1970, 1, 1).toordinal()
BOARD_NAMES = MARKETS.categories.to_list()
# What a cell holds before its stock's first bar. `date` counts days from 1970, and prices are as quoted.
UNLISTED: dict[str, Any] = {
    "date": np.int32(0),
    "market": np.uint8(0),
    **dict.fromkeys(("open", "high", "low", "close"), np.int32(0)),
    "ret": np.float64(0),
    "halted": np.True_,
    "factor": np.float64(1),
}
Fields = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class MonthPrices:
    """Each stock's latest bar on each of a month's `days`: the `UNLISTED` fields, by day and column."""

    days: list[dt.date]
    fields: Fields
    read_codes: Callable[[], list[str]]

    @classmethod
    def decode(cls, content: bytes) -> "MonthPrices":
        days = list(map(dt.date.fromisoformat, pl.read_parquet_metadata(content)["days"].split()))
        rows = pl.read_parquet(content, columns=list(UNLISTED))
        fields = {name: rows[name].to_numpy().reshape(-1, len(days)).T for name in UNLISTED}
        return cls(days, fields, lambda: pl.read_parquet(content, columns=["code"])["code"].drop_nulls().to_list())

    def encode(self) -> bytes:
        """Returns the month as Parquet, stock after stock, so that what stays the same takes no room."""
        rows = pl.DataFrame({name: cells.T.ravel() for name, cells in self.fields.items()})
        codes = pl.Series(self.read_codes(), dtype=pl.String)
        rows = rows.with_columns(code=codes.extend_constant(None, rows.height - len(codes)))
        return to_parquet(rows, days=" ".join(map(str, self.days)))

    @cached_property
    def row_of(self) -> dict[dt.date, int]:
        return {day: row for row, day in enumerate(self.days)}

    @property
    def width(self) -> int:
        """How many stocks the lake has had by the month's end."""
        return int(self.fields["date"].shape[1])

    @cached_property
    def has_bar(self) -> NDArray[np.bool_]:
        found: NDArray[np.bool_] = self.fields["date"] == _numbers(self.days)[:, None]
        return found

    @cached_property
    def silent(self) -> list[set[int]]:
        """For each day, the columns that have no bar on it."""
        return [set(np.flatnonzero(~row).tolist()) for row in self.has_bar]

    @cached_property
    def close(self) -> Floats:
        """The latest adjusted close, which is 0 before a stock's first."""
        return np.multiply(self.fields["close"], self.fields["factor"], order="C")

    @cached_property
    def traded_open(self) -> Floats:
        """The adjusted open, which is 0 where the stock did not trade."""
        opens: Floats = self.fields["open"] * (self.has_bar & ~self.fields["halted"]) * self.fields["factor"]
        return opens

    @cached_property
    def open(self) -> Floats:
        """The adjusted open or, where the stock did not trade, its latest close."""
        return np.where(self.traded_open > 0, self.traded_open, self.close)

    def bars(self, column: int, rows: slice) -> Iterator[Bar]:
        """Yields the stock's latest bar on each of these days. Its prices are adjusted."""
        cells = zip(*(field[rows, column].tolist() for field in self.fields.values()), strict=True)
        for date, market, open_, high, low, close, ret, halted, factor in cells:
            prices = (open_ * factor, high * factor, low * factor, close * factor)
            yield Bar(dt.date.fromordinal(date + EPOCH), BOARD_NAMES[market], *prices, ret, halted, factor)


class Prices:
    """The months from the lake's first up to the day `last`. Those before the day `first` are not kept in memory."""

    def __init__(self, store: DerivedStore, first: dt.date, last: dt.date) -> None:
        self._store = store
        self._first = first
        self.sessions = by_month(store.calendar.sessions(store.starts, last))
        """The sessions of each month."""
        self._months: dict[int, MonthPrices] = {}

    def month(self, index: int) -> MonthPrices:
        if index not in self._months:
            self._months[index] = self._read(index) or self._catch_up(index)
        return self._months[index]

    def prepare(self) -> None:
        """Computes the months that the store lacks."""
        lacking = self._store.lacking(PRICES, [days[-1] for days in self.sessions])
        for index, days in enumerate(self.sessions):
            if days[-1] in lacking:
                self.month(index)

    def _read(self, index: int) -> MonthPrices | None:
        content = self._store.read(PRICES, self.sessions[index][-1])
        return MonthPrices.decode(content) if content else None

    def _catch_up(self, wanted: int) -> MonthPrices:
        """Computes a month, with those before it that are missing, and those after it that can be done in one go."""
        start = wanted
        before = None
        while start and not (before := self._months.get(start - 1) or self._read(start - 1)):
            start -= 1
        while start <= wanted:
            following = self.sessions[start + 1 : start + MONTHS_AT_A_TIME]
            missing = takewhile(lambda days: not self._store.has(PRICES, days[-1]), following)
            for month in _compute(self._store, [self.sessions[start], *missing], before):
                self._store.write(PRICES, month.days[-1], month.encode)
                if month.days[-1] >= self._first or start == wanted:
                    self._months[start] = month
                before = month
                start += 1
        return self._months[wanted]


def by_month(days: list[dt.date]) -> list[list[dt.date]]:
    """Returns days that are in order as one list for each month."""
    # A search for each month, since every import splits the whole history several times.
    months = []
    start = 0
    while start < len(days):
        next_month = (days[start].replace(day=1) + 31 * DAY).replace(day=1)
        end = bisect_left(days, next_month, start)
        months.append(days[start:end])
        start = end
    return months


def _numbers(days: Sequence[dt.date]) -> Ints:
    return np.array([day.toordinal() - EPOCH for day in days])


def _compute(store: DerivedStore, months: Sequence[list[dt.date]], before: MonthPrices | None) -> list[MonthPrices]:
    """Returns the prices of consecutive months, given by their sessions, which follow the month `before`."""
    first = before.days[-1] + DAY if before else store.starts
    known = pl.DataFrame({"code": before.read_codes() if before else []}, {"code": pl.String})
    bars = _bars_with_steps(store, first, months[-1][-1], known, before)
    listings = bars.group_by("code").agg(col("date").min()).join(known, on="code", how="anti").sort("date", "code")
    codes = pl.concat([known, listings.select("code")])
    stocks = codes.select(stock_number(col("code"))).to_series()
    # A day that the user has closed may have bars all the same, and an action among them.
    days = sorted({*bars["date"].unique(), *(day for sessions in months for day in sessions)})
    rows = 1 + _numbers(days).searchsorted(bars["date"].to_physical().to_numpy())
    columns = bars["stock"].replace_strict(stocks, pl.int_range(len(stocks), eager=True)).to_numpy()
    fields = _carried_forward(bars, (rows, columns), (1 + len(days), len(stocks)), before)

    found = []
    start = 0
    for sessions in months:
        end = days.index(sessions[-1]) + 1
        width = known.height + int((listings["date"] <= sessions[-1]).sum())
        cells = {name: field[1 + start : 1 + end, :width].copy() for name, field in fields.items()}
        found.append(MonthPrices(days[start:end], cells, partial(pl.Series.to_list, codes["code"].head(width))))
        start = end
    return found


def _bars_with_steps(
    store: DerivedStore, first: dt.date, last: dt.date, known: pl.DataFrame, before: MonthPrices | None
) -> pl.DataFrame:
    """Returns the bars from `first` to `last`, as quoted, each with the step of its corporate actions as `factor`."""

    def read(start: dt.date, end: dt.date, only: pl.Expr | bool = True) -> pl.DataFrame:
        rows = store.snapshot.scan("bars", start, end).filter(only)
        return rows.select(BAR_COLUMNS).cast({"market": MARKETS}).collect()

    if before is None:
        bars = read(first, last)
    else:
        # A reported action is matched with a reset among those of the weeks around it.
        reach = RESET_AFTER + RESET_BEFORE if store.snapshot.periods("actions") else 0 * DAY
        start = max(before.days[-1] - reach, store.starts)
        bars = read(start, last)
        last_bars = known.with_columns(date=pl.Series(before.fields["date"][-1]).cast(pl.Date))
        returning = last_bars.filter(col("date") < start, col("code").is_in(bars["code"].unique().implode()))
        by_day = returning.group_by("date").agg("code").iter_rows()
        bars = pl.concat([*(read(day, day, col("code").is_in(codes)) for day, codes in by_day), bars])
    table = ActionTable(store.snapshot, in_stock_order(bars))
    prices = (pl.when(HALTED).then("close").otherwise(name).alias(name) for name in ("open", "high", "low", "close"))
    return table.bars.select(
        "date", "code", "market", *prices, stock=stock_number(col("code")), halted=HALTED, factor=table.steps()
    ).filter(col("date") >= first)


def _carried_forward(
    bars: pl.DataFrame, cells: tuple[Ints, Ints], shape: tuple[int, int], before: MonthPrices | None
) -> Fields:
    """Returns each stock's latest bar by day and column. The first row is the last of the month `before`."""
    fields = {name: np.full(shape, value) for name, value in UNLISTED.items()}
    for name, field in fields.items():
        if before:
            field[0, : before.width] = before.fields[name][-1]
        if name in bars:
            field[cells] = bars[name].to_physical().to_numpy()
    has_bar = np.zeros(shape, bool)
    has_bar[cells] = True
    for row in range(1, shape[0]):
        step = fields["factor"][row]
        close_before = fields["close"][row - 1]
        moved = np.divide(fields["close"][row], close_before, out=1 / step, where=close_before > 0)
        fields["ret"][row] = moved * step - 1
        step *= fields["factor"][row - 1]
        for field in fields.values():
            np.copyto(field[row], field[row - 1], where=~has_bar[row])
    return fields
