"""A span of the market as the lab needs it: prices by session and stock, and each pick's trip through them."""

import datetime as dt
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars import col

from bokgi.domain.estimates import Floats
from bokgi.domain.features.windows import stock_number
from bokgi.domain.fills import Bar, FillRules, PlannedTrade, Trip, price_at_open, settlement_day, simulate_trade
from bokgi.domain.strategy import Universe
from bokgi.lib.market.features import Market

BARS_AT_A_TIME = 32


@dataclass(frozen=True)
class Prices:
    """Adjusted prices, by session and column. Where a stock did not trade, its last close serves for both."""

    open: Floats
    close: Floats
    traded: NDArray[np.bool_]


@dataclass(frozen=True)
class ValuedTrip:
    """A trip placed on the history's sessions.

    `marks` is one share's value at each close while it is held. `exit_session` is None if it is still held.
    """

    trip: Trip
    exit_session: int | None
    marks: Floats


class History:
    """The market over a range, as arrays. A session is an index into `sessions`, and a stock is a column.

    Trips and benchmarks are cached, since the variants of a grid share most of them.
    """

    def __init__(self, market: Market) -> None:
        self.market = market
        self.calendar = market.calendar
        self.sessions = self.calendar.sessions(market.first, market.last)
        self.session_of = {day: index for index, day in enumerate(self.sessions)}
        self.session_table = pl.DataFrame({"date": self.sessions}).with_row_index("session").cast({"session": pl.Int64})
        kospi = self.session_table.join(market.kospi, on="date", how="left", maintain_order="left")
        self.kospi_open: Floats = kospi["kospi_open"].to_numpy()
        self.kospi_close: Floats = kospi["kospi_close"].to_numpy()
        self._courses: dict[tuple[PlannedTrade, FillRules], ValuedTrip] = {}
        self._last_bars: dict[tuple[str, int], Bar] = {}
        self._members: dict[Universe, NDArray[np.bool_]] = {}
        self._universe_returns: dict[tuple[Universe, int, int, bool], float | None] = {}

    @cached_property
    def _columns(self) -> pl.DataFrame:
        """The column of each stock in the price arrays."""
        return self.market.subjects.select(col("stock").unique(maintain_order=True)).with_row_index("column")

    def with_indices(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Adds to (date, code) rows their `session` and `column` in the prices, and drops the rows that have none."""
        rows = rows if "stock" in rows else rows.with_columns(stock=stock_number(col("code")))
        session = col("date").replace_strict(self.session_table["date"], self.session_table["session"], default=None)
        column = col("stock").replace_strict(self._columns["stock"], self._columns["column"], default=None)
        return rows.with_columns(session=session, column=column).drop_nulls(["session", "column"])

    @cached_property
    def prices(self) -> Prices:
        """The opens and closes of every stock that is ever in the universe."""
        bars = self.with_indices(self.market.subject_bars.select("date", "stock", "open", "close", "halted"))
        shape = (len(self.sessions), self._columns.height)
        where = (bars["session"].to_numpy(), bars["column"].to_numpy())
        opens = np.full(shape, np.nan)
        closes = np.full(shape, np.nan)
        traded = np.zeros(shape, bool)
        opens[where] = bars["open"]
        closes[where] = bars["close"]
        traded[where] = ~bars["halted"]
        for session in range(1, shape[0]):
            np.copyto(closes[session], closes[session - 1], where=np.isnan(closes[session]))
        return Prices(np.where(traded, opens, closes), closes, traded)

    def members(self, universe: Universe) -> NDArray[np.bool_]:
        """Returns, by session and column, whether the stock is in this universe."""
        if universe not in self._members:
            rows = self.with_indices(self.market.subjects.filter(self.market.inside(universe)).select("date", "stock"))
            self._members[universe] = np.zeros_like(self.prices.traded)
            self._members[universe][rows["session"].to_numpy(), rows["column"].to_numpy()] = True
        return self._members[universe]

    @cached_property
    def column_of(self) -> dict[str, int]:
        """Each stock's column in the prices, by code."""
        stocks = self.market.subjects.select("code", "stock").unique("stock").join(self._columns, on="stock")
        return dict(stocks.select("code", "column").iter_rows())

    @cached_property
    def valuation_closes(self) -> Floats:
        """The closes, with 0 where a stock has yet to list and so cannot be held."""
        return np.nan_to_num(self.prices.close)

    def with_forward_returns(self, rows: pl.DataFrame, hold: int) -> pl.DataFrame:
        """Adds to rows `with_indices` the return from the next open to the open `hold` sessions later, before costs.

        Rows that could not be bought, or whose window is unfinished, are dropped.
        """
        rows = rows.filter(col("session") + 1 + hold < len(self.sessions))
        entry = rows["session"].to_numpy() + 1
        column = rows["column"].to_numpy()
        opens = self.prices.open
        gain = opens[entry + hold, column] / opens[entry, column] - 1
        excess = gain - (self.kospi_open[entry + hold] / self.kospi_open[entry] - 1)
        return rows.with_columns(gain=gain, excess=excess).filter(self.prices.traded[entry, column])

    def locked_up(self, rules: FillRules) -> pl.DataFrame:
        """Returns each (session, column) that traded but could not be bought, as it stayed at the upper limit."""
        flat = self.market.screened_bars.filter(col("high") == col("low"), col("ret") > 0, ~col("halted"))
        flat = self.with_indices(flat)
        bars = map(Bar._make, flat.select(Bar._fields).iter_rows())
        refused = [isinstance(price_at_open(bar, bar.date, rules, buying=True), str) for bar in bars]
        return flat.filter(pl.Series(refused, dtype=pl.Boolean)).select("session", "column")

    def kospi_return(self, entry: int, leave: int, at_open: bool) -> float:
        """Returns KOSPI's return from the open of session `entry` to the open, or else the close, of `leave`."""
        return float((self.kospi_open if at_open else self.kospi_close)[leave] / self.kospi_open[entry] - 1)

    def universe_return(self, universe: Universe, entry: int, leave: int, at_open: bool) -> float | None:
        """Returns the return of equal amounts in the signal day's universe over the same days, before costs."""
        key = (universe, entry, leave, at_open)
        if key not in self._universe_returns:
            prices = self.prices
            bought = np.flatnonzero(self.members(universe)[entry - 1] & prices.traded[entry])
            ratios = (prices.open if at_open else prices.close)[leave, bought] / prices.open[entry, bought]
            self._universe_returns[key] = float(ratios.mean() - 1) if len(bought) else None
        return self._universe_returns[key]

    def universe_curve(self, universe: Universe) -> Floats:
        """Returns the growth of one won in the previous close's universe, equally weighted each day, before costs."""
        held = self.members(universe)[:-1]
        closes = self.prices.close
        daily = np.where(held, closes[1:] / closes[:-1] - 1, 0).sum(axis=1) / np.maximum(held.sum(axis=1), 1)
        return np.concatenate([[1.0], np.cumprod(1 + daily)])

    def order(
        self, code: str, signal: int, hold: int, stop_loss: float | None, target_gain: float | None
    ) -> PlannedTrade:
        """Returns the order for a pick of session `signal`. An exit beyond the history's end is never due."""
        due = signal + 1 + hold
        exit_date = self.sessions[due] if due < len(self.sessions) else dt.date.max
        return PlannedTrade(code, self.sessions[signal + 1], exit_date, stop_loss, target_gain)

    def course(self, order: PlannedTrade, rules: FillRules) -> ValuedTrip:
        """Simulates an order under these rules, and returns its trip with its daily values."""
        if (order, rules) not in self._courses:
            delisting = self._delistings.get(order.code)
            trip = simulate_trade(order, self._bars_from(order), rules, self.calendar, self.market.last, delisting)
            leave = bisect_left(self.sessions, trip.exit_date) if trip.exit_date else None
            marks = self._marks(trip.held, self.session_of[order.entry_date], leave)
            # A grid keeps many thousands of trips, and only their first and last bars matter from here on.
            self._courses[order, rules] = ValuedTrip(trip._replace(held=trip.held[:1] + trip.held[-1:]), leave, marks)
        return self._courses[order, rules]

    def _marks(self, held: Sequence[Bar], entry: int, leave: int | None) -> Floats:
        """Returns one share's value at each close from `entry` to before `leave`. A day with no bar keeps the last."""
        if not held:
            return np.zeros(0)
        closes = {bar.date: bar.close for bar in held}
        mark = held[0].close
        marks = []
        for day in self.sessions[entry:leave]:
            mark = closes.get(day, mark)
            marks.append(mark)
        return np.divide(marks, held[0].factor)

    @cached_property
    def _delistings(self) -> dict[str, dt.date]:
        """The delisting date of each delisted stock, by code."""
        return dict(self.market.instruments.drop_nulls("delisting_date").select("code", "delisting_date").iter_rows())

    @cached_property
    def _indexed_bars(self) -> tuple[pl.DataFrame, NDArray[np.datetime64], dict[str, tuple[int, int]]]:
        """All bars by stock and date, their dates as an array, and each code's range of rows."""
        bars = self.market.screened_bars
        firsts = bars.select("code", "bar").with_row_index().filter(bar=1)
        starts = [*firsts["index"], bars.height]
        return (
            bars.select(Bar._fields),
            bars["date"].to_numpy(),
            dict(zip(firsts["code"], pairwise(starts), strict=True)),
        )

    def last_bar(self, code: str, session: int) -> Bar:
        """Returns the latest bar, up to this session, of a stock that has had one."""
        if (code, session) not in self._last_bars:
            bars, dates, extents = self._indexed_bars
            start, end = extents[code]
            count = int(dates[start:end].searchsorted(np.datetime64(self.sessions[session]), "right"))
            self._last_bars[code, session] = Bar._make(bars.row(start + count - 1))
        return self._last_bars[code, session]

    @cached_property
    def settlements(self) -> dict[int, list[str]]:
        """The stocks whose delisting becomes known on each session."""
        _, dates, extents = self._indexed_bars
        found: dict[int, list[str]] = {}
        for code in self.column_of:
            last = dates[extents[code][1] - 1].astype(dt.date)
            if last < self.market.last:
                day = settlement_day(last, self._delistings.get(code), self.calendar)
                found.setdefault(bisect_left(self.sessions, day), []).append(code)
        return found

    def _bars_from(self, order: PlannedTrade) -> Iterator[Bar]:
        """Yields the stock's bars from the order's entry date on, a few rows at a time: most trips need no more."""
        bars, dates, extents = self._indexed_bars
        start, end = extents.get(order.code, (0, 0))
        start += int(dates[start:end].searchsorted(np.datetime64(order.entry_date)))
        for row in range(start, end, BARS_AT_A_TIME):
            yield from map(Bar._make, bars.slice(row, min(BARS_AT_A_TIME, end - row)).rows())
