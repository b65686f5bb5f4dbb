"""Which sessions a backtest can cover."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from bokgi.domain.calendar import DAY, FIRST_YEAR, Calendar
from bokgi.domain.errors import BadInput, RunStop, data_unavailable
from bokgi.domain.features.prices import SCREEN_BARS
from bokgi.domain.strategy import AverageGate, Rules, Strategy, Universe
from bokgi.lab.derived.store import DerivedStore, Item
from bokgi.lab.history import History
from bokgi.lib.desk import Desk
from bokgi.lib.market.completeness import first_incomplete_session, require_tables
from bokgi.lib.market.features import Market
from bokgi.lib.store.lake.manifest import Period
from bokgi.lib.store.lake.store import Snapshot

# Stored for a day up to which no session lacks its bars or its index.
COMPLETE = Item("complete")


def warm_up_sessions(rules: Rules) -> int:
    """Returns how many sessions of history a strategy needs before its first decision."""
    gate = rules.gates.D2 if isinstance(rules, Strategy) else None
    needs = [SCREEN_BARS, gate.trend_bars if isinstance(gate, AverageGate) else 0]
    return max(*needs, *(formula.warm_up for formula in rules.formulas))


def _kospi_days(snapshot: Snapshot, periods: Iterable[Period]) -> list[dt.date]:
    """Returns the days that have KOSPI, in the first of these periods that has any."""
    for period in periods:
        days = snapshot.scan("indices", period.first, period.last).filter(index="KOSPI").select("date")
        if found := days.collect(engine="in-memory")["date"].to_list():
            return found
    return []


class Span:
    """The sessions that the lake has bars and KOSPI for, up to the latest finished one."""

    def __init__(self, desk: Desk, *, stores_derived: bool = False) -> None:
        self.desk = desk
        self._stores_derived = stores_derived
        self._stores: dict[dt.date, DerivedStore] = {}
        self.calendar: Calendar = desk.calendar()
        snapshot = desk.snapshot(desk.session(None))
        require_tables(snapshot)
        self.manifest = snapshot.manifest
        years = snapshot.periods("indices")
        kospi = sorted([*_kospi_days(snapshot, years), *_kospi_days(snapshot, reversed(years))])
        bars = snapshot.periods("bars")
        latest = snapshot.latest_day("bars")
        if not kospi or latest is None:
            raise data_unavailable("problem.no_table", table="bars" if latest is None else "indices")
        self.starts: dt.date = max(bars[0].first or latest, kospi[0], dt.date(FIRST_YEAR, 1, 1))
        self.ends = self.calendar.shift(min(latest, kospi[-1]) + DAY, -1)

    def earliest(self, bars: int = SCREEN_BARS) -> dt.date:
        """Returns the first session that has this many sessions of data, itself included."""
        return self.calendar.shift(self.starts - DAY, bars)

    def choose(self, first: dt.date | None, last: dt.date | None, bars: int) -> tuple[dt.date, dt.date]:
        """Returns the first and last session to test within the range asked for. Raises BadInput if too few are.

        By default the range runs from when `bars` sessions of history exist to the end of the data.
        """
        if first and last and first > last:
            raise BadInput("error.backtest_range_reversed", first=first, last=last)
        # A range may begin while a long window is still filling; those days count as having no answer.
        if (first and first < self.earliest()) or (last and last <= self.earliest(bars)):
            raise BadInput("error.backtest_short_history", starts=self.starts, bars=bars, earliest=self.earliest(bars))
        last = self.calendar.shift(min(last or self.ends, self.ends) + DAY, -1)
        first = self.calendar.shift(min(first, self.ends + DAY) - DAY, 1) if first else self.earliest(bars)
        if first >= last:
            raise BadInput("error.backtest_range_too_short", earliest=self.earliest(bars), ends=self.ends)
        return first, last

    def fault(self, first: dt.date, last: dt.date) -> tuple[dt.date, RunStop] | None:
        """Returns the first session of the range or its warm-up that lacks bars or the index, with the error for it."""
        start = self.calendar.shift(first, 1 - SCREEN_BARS)
        if first < last and (checked := self._store(last).latest(COMPLETE, last)):
            start = max(start, checked[0])
        snapshot = self.desk.snapshot(last, self.manifest.version)
        return first_incomplete_session(snapshot, self.calendar.sessions(start, last))

    def market(self, first: dt.date, last: dt.date, universes: Iterable[Universe] = ()) -> Market:
        """Returns the market over a range, with the stocks of all these universes."""
        return Market.of(self.desk.snapshot(last, self.manifest.version), self.calendar, first, last, universes)

    def market_on(self, day: dt.date | None, bars: int = SCREEN_BARS) -> Market:
        """Returns the market on one session, by default the latest, once it has this many sessions of data up to it."""
        session = self.desk.session(day) if day else self.ends
        bars = max(bars, SCREEN_BARS)
        if session < self.earliest(bars):
            raise BadInput("error.backtest_short_history", starts=self.starts, bars=bars, earliest=self.earliest(bars))
        if fault := self.fault(session, session):
            raise fault[1]
        return self.market(session, session)

    def history(
        self, first: dt.date, last: dt.date, strategies: Iterable[Rules], scores: pl.DataFrame | None = None
    ) -> History:
        """Returns the market over a range, for these strategies. `scores` are a caller's own, by date and code."""
        market = self.market(first, last, (strategy.universe for strategy in strategies))
        return History(replace(market, given_scores=scores), self._store(last))

    def _store(self, last: dt.date) -> DerivedStore:
        """Returns the derived data of the lake as it was known on this day."""
        if last not in self._stores:
            snapshot = self.desk.snapshot(last, self.manifest.version)
            home = self.desk.settings.home
            self._stores[last] = DerivedStore(home, snapshot, self.calendar, self.starts, writes=self._stores_derived)
        return self._stores[last]
