"""Stocks' returns over KOSPI's from one close to a later one, as far as a snapshot knows them.

A halted bar repeats an old close, which is no price: a window that ends in a halt runs on to the first
session that trades. A delisted stock ends at its last close, so that the worst cases stay in every mean.
"""

import datetime as dt
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from polars import col

from bokgi.domain.calendar import DAY, Calendar
from bokgi.domain.features.strength import RUN_UP_SESSIONS
from bokgi.domain.fills import DELISTED_AFTER
from bokgi.lib.market.actions import read_bars
from bokgi.lib.market.stock_data import StockData, index_bars
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.core.windows import Window

DECIMALS = 6
DATE = attrgetter("date")


class _Bar(NamedTuple):
    """One stock's session in adjusted prices."""

    date: dt.date
    open: float
    close: float
    halted: bool


class ForwardReturns:
    """What became of some stocks, and of KOSPI, after given days."""

    def __init__(
        self, snapshot: Snapshot, calendar: Calendar, codes: Iterable[str], first: dt.date, index: str = "KOSPI"
    ) -> None:
        """Reads what is needed for these stocks' windows that begin on `first` or later.

        With another `index`, that stands wherever KOSPI is named. With SPY, the stocks and the calendar are the US's.
        """
        self._shift = cache(calendar.shift)
        start = calendar.shift(first, -RUN_UP_SESSIONS)
        codes = sorted(set(codes))
        days = (snapshot.as_of.date() - start).days
        korean = index != "SPY"
        levels = index_bars(snapshot, index, days)
        self._kospi: dict[dt.date, float] = dict(levels.select("date", "close").iter_rows())
        self._kospi_open: dict[dt.date, float | None] = dict(levels.select("date", "open").iter_rows())
        self._days = list(self._kospi)
        latest = snapshot.latest_day("bars" if korean else "us_bars")
        self.through = min(max(self._days, default=start), latest or start)
        """The last session for which there are both bars and KOSPI."""
        self._bars: dict[str, list[_Bar]] = {}
        if korean:
            adjusted = read_bars(snapshot, start, self.through, codes).adjusted().select("code", *_Bar._fields)
            self._bars = {code: list(map(_Bar._make, bars)) for code, bars in adjusted.rows_by_key("code").items()}
        # Funds and US stocks are not in the whole market's bars.
        for code in codes:
            if code not in self._bars:
                own = StockData(snapshot, code, korean).bars(days).filter(col("date") <= self.through)
                self._bars[code] = list(map(_Bar._make, own.select(_Bar._fields).iter_rows()))
        gone = snapshot.scan("instruments").filter(col("code").is_in(codes), col("delisting_date") <= self.through)
        self._delisted: dict[str, dt.date] = dict(gone.select("code", "delisting_date").collect().iter_rows())

    def of_kospi(self, day: dt.date, sessions: int) -> Window:
        """Returns KOSPI's return from `day`'s close over this many sessions, or why it is not known."""
        due = self._shift(day, sessions)
        if due > self.through:
            return Window(sessions=sessions, due=due, state="PENDING")
        if day not in self._kospi or due not in self._kospi:
            return Window(sessions=sessions, due=due, state="NO_DATA")
        change = round(self._kospi[due] / self._kospi[day] - 1, DECIMALS)
        return Window(sessions=sessions, due=due, state="SCORED", known_on=due, kospi_return=change)

    def of_stock(self, code: str, day: dt.date, sessions: int) -> Window:
        """Returns the stock's and KOSPI's returns over this many sessions from `day`, or why they are not known."""
        due = self._shift(day, sessions)
        bars = self._bars.get(code, [])
        start = self._traded_index(code, day)
        if start is None and day <= self.through:
            return Window(sessions=sessions, due=due, state="NO_DATA")
        if start is None or due > self.through:
            return Window(sessions=sessions, due=due, state="PENDING")
        later = range(bisect_left(bars, due, key=DATE), len(bars))
        end = next((index for index in later if not bars[index].halted), None)
        gone = self._delisted_on(code) if end is None else None
        if end is None and gone is None:
            return Window(sessions=sessions, due=due, state="HALTED")
        if end is None:
            end = len(bars) - 1
        if (changes := self._returns_between(bars, start, end)) is None:
            return Window(sessions=sessions, due=due, state="NO_DATA")
        stock_return, kospi_return = changes
        return Window(
            sessions=sessions,
            due=due,
            state="DELISTED" if gone else "SCORED",
            known_on=max(due, gone or bars[end].date),
            stock_return=round(stock_return, DECIMALS),
            kospi_return=round(kospi_return, DECIMALS),
            excess=round(stock_return - kospi_return, DECIMALS),
        )

    def has_close(self, code: str, day: dt.date) -> bool:
        """Tells whether the stock traded on this day."""
        return self._traded_index(code, day) is not None

    def run_up(self, code: str, day: dt.date) -> float | None:
        """Returns the stock's return less KOSPI's over the sessions that end with `day`."""
        start = self._traded_index(code, self._shift(day, -RUN_UP_SESSIONS))
        end = self._traded_index(code, day)
        changes = None if start is None or end is None else self._returns_between(self._bars[code], start, end)
        return None if changes is None else round(changes[0] - changes[1], DECIMALS)

    def opening_gap(self, code: str, day: dt.date) -> float | None:
        """Returns the stock's return less KOSPI's from `day`'s close to the next open, which no buyer can have."""
        after = self._shift(day, 1)
        start = self._traded_index(code, day)
        end = self._traded_index(code, after)
        index_open = self._kospi_open.get(after)
        if start is None or end is None or not index_open or day not in self._kospi:
            return None
        bars = self._bars[code]
        return round(bars[end].open / bars[start].close - index_open / self._kospi[day], DECIMALS)

    def _traded_index(self, code: str, day: dt.date) -> int | None:
        """Returns the index of the stock's bar of this day, if it has one and was not halted."""
        bars = self._bars.get(code, [])
        index = bisect_left(bars, day, key=DATE)
        return index if index < len(bars) and bars[index].date == day and not bars[index].halted else None

    def _returns_between(self, bars: list[_Bar], start: int, end: int) -> tuple[float, float] | None:
        """Returns the stock's and KOSPI's returns from one bar's close to another's, or None across a gap."""
        first = bars[start]
        last = bars[end]
        # Across a missing bar a move cannot be told from a split.
        whole = end - start >= bisect_right(self._days, last.date) - bisect_right(self._days, first.date)
        if not whole or first.date not in self._kospi or last.date not in self._kospi:
            return None
        return last.close / first.close - 1, self._kospi[last.date] / self._kospi[first.date] - 1

    def _delisted_on(self, code: str) -> dt.date | None:
        """Returns the session on which the stock's delisting was known: from the listing, or else from its silence."""
        last = self._bars[code][-1].date
        listed = self._delisted.get(code)
        gone = self._shift((listed if listed and listed >= last else last + DELISTED_AFTER) - DAY, 1)
        return gone if gone <= self.through else None
