"""How a decision turned out: from the next session's open to the end of its horizon, before costs."""

import datetime as dt

import polars as pl
from polars import col

from bokgi.domain.calendar import Calendar
from bokgi.domain.fills import DELISTED_AFTER, Bar, FillRules, PlannedTrade, Trip, simulate_trade
from bokgi.lib.market.actions import read_bars
from bokgi.lib.market.stock_data import StockData, benchmark_of, index_bars
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.study.results import Listing, Outcome

BEFORE_COSTS = FillRules(slippage=0, whole_units=False)


def outcome_of(listing: Listing, day: dt.date, sessions: int, snapshot: Snapshot, calendar: Calendar) -> Outcome | None:
    """Returns what followed a decision on `day`, over `sessions` from the next open and against its index.

    None while the window is unfinished, or the lake has yet to reach its end.
    """
    entry = calendar.shift(day, 1)
    benchmark = benchmark_of(listing)
    exit_day = calendar.shift(entry, sessions)
    days = (snapshot.as_of.date() - day).days + 1
    index = index_bars(snapshot, benchmark, days).filter(col("date") >= entry)
    if index.is_empty() or index["date"][-1] < exit_day:
        return None
    order = PlannedTrade(listing.code, entry, exit_day)
    # Most trips end on time, and then no later bar need be read.
    trip = _trip(order, day, exit_day, snapshot, calendar) if listing.country == "KR" else None
    if listing.country == "KR" and (trip is None or trip.exit_date != exit_day or trip.outcome == "delisted"):
        trip = _trip(order, day, index["date"][-1], snapshot, calendar)
    if trip:
        if trip.outcome == "open" or (
            trip.outcome == "no_bar_at_entry" and (snapshot.latest_day("bars") or day) < entry
        ):
            return None
        gain = trip.gross_return
        exit_day = trip.exit_date or exit_day
        price = "open"
        if trip.outcome == "delisted" and _delisting_date(listing.code, snapshot) is None:
            # Only a month of silence showed that it was gone.
            exit_day = calendar.shift(exit_day + DELISTED_AFTER, 1)
    else:
        stock_bars = StockData(snapshot, listing.code, listing.country == "KR").bars(days)
        # Where the history has only closes, the trade and its benchmark both run from close to close.
        price = (
            "open"
            if _return_between(stock_bars, "open", entry, exit_day) is not None
            and _return_between(index, "open", entry, exit_day) is not None
            else "close"
        )
        if (gain := _return_between(stock_bars, price, entry, exit_day)) is None:
            return None
    market = _return_between(index, price, entry, exit_day)
    if gain is not None and market is None:
        return None
    return Outcome(
        known_at=calendar.closes_at(exit_day),
        entry_date=entry,
        exit_date=exit_day,
        stock_return=None if gain is None else round(gain, 6),
        benchmark=benchmark,
        benchmark_return=None if market is None else round(market, 6),
        excess=None if gain is None or market is None else round(gain - market, 6),
    )


def _delisting_date(code: str, snapshot: Snapshot) -> dt.date | None:
    return next(
        iter(snapshot.scan("instruments").filter(code=code).select("delisting_date").collect().to_series()), None
    )


def _trip(order: PlannedTrade, day: dt.date, through: dt.date, snapshot: Snapshot, calendar: Calendar) -> Trip | None:
    """Simulates the order on the bars up to `through`. None for a stock that has no such bars, such as a fund."""
    adjusted = read_bars(snapshot, day, through, [order.code]).adjusted()
    if adjusted.is_empty():
        return None
    bars = adjusted.filter(col("date") >= order.entry_date).select(Bar._fields).iter_rows()
    return simulate_trade(
        order, map(Bar._make, bars), BEFORE_COSTS, calendar, through, _delisting_date(order.code, snapshot)
    )


def _return_between(bars: pl.DataFrame, price: str, first: dt.date, last: dt.date) -> float | None:
    """Returns the change in the column `price` from one day to another, or None if either lacks it."""
    start, end = (next(iter(bars.filter(date=day)[price]), None) for day in (first, last))
    return float(end / start - 1) if start and end else None
