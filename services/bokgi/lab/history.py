"""A span of the market as the lab needs it: prices and figures by session and stock, and each pick's trip."""

import datetime as dt
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars import col

from bokgi.domain.estimates import Floats, Ints
from bokgi.domain.features.windows import stock_number
from bokgi.domain.fills import Bar, FillRules, PlannedTrade, Trip, price_at_open, settlement_day, simulate_trade
from bokgi.domain.formulas.fields import TERMS
from bokgi.domain.grades import Curves
from bokgi.domain.selection import Selection, select_picks
from bokgi.domain.strategy import Rules, Strategy, Universe
from bokgi.lab.derived.catalogue import MACRO, figures_of, members_of
from bokgi.lab.derived.prices import MonthPrices, Prices, by_month
from bokgi.lab.derived.store import DerivedStore
from bokgi.lab.derived.tables import Table, Tables
from bokgi.lib.market.features import Market
from bokgi.lib.market.formulas import LEAST_COVERAGE


@dataclass(frozen=True)
class ValuedTrip:
    """A trip placed on the history's sessions.

    `marks` is one share's value at each close while it is held. `exit_session` is None if it is still held.
    """

    trip: Trip
    exit_session: int | None
    marks: Floats


class History:
    """The market over a range. A session is an index into `sessions`, and a stock is a column of the prices.

    Only the months that are asked about are read. Trips and benchmarks are cached, since the variants of a grid share
    most of them.
    """

    def __init__(self, market: Market, store: DerivedStore) -> None:
        self.market = market
        self.store = store
        self.calendar = market.calendar
        self.prices = Prices(store, market.first, market.last)
        self.tables = Tables(store, market)
        self.sessions = self.calendar.sessions(max(market.first, store.starts), market.last)
        self.months = by_month(self.sessions)
        self.session_of = {day: index for index, day in enumerate(self.sessions)}
        self.session_table = pl.DataFrame({"date": self.sessions}).with_row_index("session").cast({"session": pl.Int64})
        kospi = self.session_table.join(market.kospi, on="date", how="left", maintain_order="left")
        self.kospi_open: Floats = kospi["kospi_open"].to_numpy()
        self.kospi_close: Floats = kospi["kospi_close"].to_numpy()
        first_month = len(self.prices.sessions) - len(self.months)
        self._month_of = [month for month, days in enumerate(self.months, first_month) for _ in days]
        self._whole_tables: dict[str, pl.DataFrame] = {}
        self._courses: dict[tuple[PlannedTrade, FillRules], ValuedTrip] = {}
        self._places: dict[int, tuple[MonthPrices, int]] = {}
        self._last_bars: dict[tuple[str, int], Bar] = {}
        self._members: dict[Universe, dict[int, Ints]] = {}
        self._universe_returns: dict[tuple[Universe, int, int, bool], float | None] = {}

    def rows(self, table: Table, sessions: range | None = None) -> pl.DataFrame:
        """Returns the rows of a table on these sessions, or on all. It must have a day among them."""
        if sessions is None:
            if table.item.folder not in self._whole_tables:
                self._whole_tables[table.item.folder] = self.rows(table, range(len(self.sessions)))
            return self._whole_tables[table.item.folder]
        rows = self.tables.rows(table, self.sessions[sessions[0]], self.sessions[sessions[-1]])
        assert rows is not None
        return rows

    def select(self, strategy: Strategy, sessions: range | None = None) -> Selection:
        """Applies the strategy's gates and score to these sessions, or to all."""
        return select_picks(self.rows(figures_of(strategy), sessions), self.rows(MACRO, sessions), strategy)

    def thin_fields(self, rules: Rules) -> dict[str, float]:
        """Returns the coverage of each field of the rules that most of their stocks lack."""
        if not (rules.universe.most_traded and isinstance(rules, Strategy) and set(rules.score.weights) <= set(TERMS)):
            return self.market.thin_fields(rules)
        # The strategy's own figures have these, and reading them for the whole market would be dear.
        shares = self.rows(figures_of(rules)).select(col(list(rules.score.weights)).is_not_null().mean().round(4))
        return {name: share for name, share in shares.row(0, named=True).items() if (share or 0) < LEAST_COVERAGE}

    @cached_property
    def column_of(self) -> dict[str, int]:
        """Each stock's column in the prices, by code."""
        return {code: column for column, code in enumerate(self.prices.month(self._month_of[-1]).read_codes())}

    @cached_property
    def _stocks(self) -> pl.Series:
        """Each column's stock number."""
        return pl.select(stock_number(pl.lit(pl.Series(list(self.column_of), dtype=pl.String)))).to_series()

    def with_indices(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Adds to (date, code) rows their `session` and `column` in the prices, and drops the rows that have none."""
        rows = rows if "stock" in rows else rows.with_columns(stock=stock_number(col("code")))
        session = col("date").replace_strict(self.session_table["date"], self.session_table["session"], default=None)
        column = col("stock").replace_strict(self._stocks, pl.int_range(len(self._stocks), eager=True), default=None)
        return rows.with_columns(session=session, column=column).drop_nulls(["session", "column"])

    def _place(self, session: int) -> tuple[MonthPrices, int]:
        """Returns the session's month, and its row there."""
        if session not in self._places:
            month = self.prices.month(self._month_of[session])
            self._places[session] = (month, month.row_of[self.sessions[session]])
        return self._places[session]

    def _month_around(self, session: int) -> range:
        """Returns the sessions that are in this one's month."""
        month = self._month_of[session]
        return range(bisect_left(self._month_of, month), bisect_left(self._month_of, month + 1))

    def closes(self, session: int) -> Floats:
        """Returns the latest adjusted closes, of as many columns as have a stock by the end of the session's month."""
        month, row = self._place(session)
        closes: Floats = month.close[row]
        return closes

    def _gather(self, field: Callable[[MonthPrices], NDArray[Any]], sessions: Ints, columns: Ints) -> Floats:
        """Returns a field of the prices at each (session, column). It is 0 for a stock that has yet to list."""
        found = np.zeros(len(sessions))
        order = np.argsort(sessions, kind="stable")
        ordered = sessions[order]
        start = 0
        while start < len(order):
            first = int(ordered[start])
            after = self._month_around(first).stop
            end = int(ordered.searchsorted(after))
            month, _ = self._place(first)
            rows = np.array([month.row_of[day] for day in self.sessions[first:after]])
            cases = order[start:end][columns[order[start:end]] < month.width]
            found[cases] = field(month)[rows[sessions[cases] - first], columns[cases]]
            start = end
        return found

    def members(self, universe: Universe, session: int) -> Ints:
        """Returns the columns of the stocks that are in this universe on a session."""
        known = self._members.setdefault(universe, {})
        if session not in known:
            # Measuring asks about a few months, and a backtest about all.
            unread = self._month_around(session) if self.store.writes else range(len(self.sessions))
            rows = self.with_indices(self.rows(members_of(universe), unread)).sort("session", maintain_order=True)
            starts = rows["session"].to_numpy().searchsorted(unread[1:])
            known.update(zip(unread, np.split(rows["column"].to_numpy(), starts), strict=True))
        return known[session]

    def with_forward_returns(self, rows: pl.DataFrame, hold: int) -> pl.DataFrame:
        """Adds to rows `with_indices` the return from the next open to the open `hold` sessions later, before costs.

        Rows that could not be bought, or whose window is unfinished, are dropped.
        """
        rows = rows.filter(col("session") + 1 + hold < len(self.sessions))
        entry = rows["session"].to_numpy() + 1
        column = rows["column"].to_numpy()
        paid = self._gather(lambda month: month.traded_open, entry, column)
        gain = self._gather(lambda month: month.open, entry + hold, column) / np.where(paid > 0, paid, 1) - 1
        excess = gain - (self.kospi_open[entry + hold] / self.kospi_open[entry] - 1)
        return rows.with_columns(gain=gain, excess=excess).filter(paid > 0)

    def locked_up(self, rules: FillRules) -> pl.DataFrame:
        """Returns each (session, column) that traded but could not be bought, as it stayed at the upper limit."""
        flat = self.market.screened_bars.filter(col("high") == col("low"), col("ret") > 0, ~col("halted"))
        flat = self.with_indices(flat)
        bars = map(Bar._make, flat.select(Bar._fields).iter_rows())
        refused = [isinstance(price_at_open(bar, bar.date, rules, buying=True), str) for bar in bars]
        return flat.filter(pl.Series(refused, dtype=pl.Boolean)).select("session", "column")

    def curves(self, first: int, equity: Floats, rules: Rules) -> Curves:
        """Returns an account's curve from the session `first` on beside KOSPI's, to be compared and graded."""
        return Curves(self.session_table["date"].to_numpy()[first:], equity, self.kospi_close[first:], rules.found)

    def kospi_return(self, entry: int, leave: int, at_open: bool) -> float:
        """Returns KOSPI's return from the open of session `entry` to the open, or else the close, of `leave`."""
        return float((self.kospi_open if at_open else self.kospi_close)[leave] / self.kospi_open[entry] - 1)

    def universe_return(self, universe: Universe, entry: int, leave: int, at_open: bool) -> float | None:
        """Returns the return of equal amounts in the signal day's universe over the same days, before costs."""
        key = (universe, entry, leave, at_open)
        if key not in self._universe_returns:
            members = self.members(universe, entry - 1)
            first, first_row = self._place(entry)
            last, last_row = self._place(leave)
            paid = first.traded_open[first_row, members]
            ratios = (last.open if at_open else last.close)[last_row, members[paid > 0]] / paid[paid > 0]
            self._universe_returns[key] = float(ratios.mean() - 1) if len(ratios) else None
        return self._universe_returns[key]

    def universe_curve(self, universe: Universe) -> Floats:
        """Returns the growth of one won in the previous close's universe, equally weighted each day, before costs."""
        growth = np.ones(len(self.sessions))
        for session in range(1, len(self.sessions)):
            held = self.members(universe, session - 1)
            if len(held):
                growth[session] = (self.closes(session)[held] / self.closes(session - 1)[held]).sum() / len(held)
        return np.cumprod(growth, dtype=np.float64)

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

    def last_bar(self, code: str, session: int) -> Bar:
        """Returns the latest bar, up to this session, of a stock that has had one."""
        bar = self._last_bars.get((code, session))
        if bar is None:
            month, row = self._place(session)
            bar = next(month.bars(self.column_of[code], slice(row, row + 1)))
            self._last_bars[code, session] = bar
        return bar

    def delisted_among(self, codes: Collection[str], session: int) -> list[str]:
        """Returns those of these stocks that are known to be gone by this session."""
        month, row = self._place(session)
        if month.silent[row].isdisjoint(map(self.column_of.get, codes)):
            return []
        silent = (code for code in codes if self.column_of[code] in month.silent[row])
        return [
            code
            for code in silent
            if settlement_day(self.last_bar(code, session).date, self._delistings.get(code), self.calendar)
            <= self.sessions[session]
        ]

    def _bars_from(self, order: PlannedTrade) -> Iterator[Bar]:
        """Yields the stock's bars from the order's entry date on."""
        column = self.column_of.get(order.code)
        for index in range(self._month_of[self.session_of[order.entry_date]], self._month_of[-1] + 1):
            month = self.prices.month(index)
            if column is not None and column < month.width:
                start = month.row_of.get(order.entry_date, 0)
                latest = zip(month.days[start:], month.bars(column, slice(start, None)), strict=True)
                yield from (bar for day, bar in latest if bar.date == day)
