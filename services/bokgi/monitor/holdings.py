"""Which of the book's picks are still held, found without reading the history of those long closed."""

import datetime as dt

import polars as pl
from msgspec import Struct
from polars import col

from bokgi.domain.features.orderflow import FLOW_BARS
from bokgi.domain.fills import Bar, FillRules, PlannedTrade, Trip, simulate_trade
from bokgi.lib.market.features import Market
from bokgi.lib.records.model_book import SETTLED_SESSIONS, BookDay, EarlierDays
from bokgi_contracts.discovery.results import Pick

BEFORE_COSTS = FillRules(slippage=0)


class Entry(Struct, frozen=True):
    """One pick of the model book, with the days on which it is due to be bought and sold."""

    day: BookDay
    pick: Pick
    entry_date: dt.date
    exit_date: dt.date


def trace_picks(book: EarlierDays, market: Market) -> tuple[list[tuple[Entry, Trip]], pl.DataFrame]:
    """Returns the picks that may be open or lately settled, each with its trade so far, and their bars."""
    calendar = market.calendar
    today = market.last
    if book.older_version is None and not any(day.decision.picks for day in book.recent):
        return [], pl.DataFrame()
    settled_since = calendar.shift(today, -SETTLED_SESSIONS)
    delistings = market.instruments.filter(col("delisting_date") <= today).select("code", "delisting_date")
    delisted_on: dict[str, dt.date] = dict(delistings.iter_rows())
    trading = market.snapshot.scan("bars", settled_since, settled_since).filter(
        col("volume") > 0, col("high") > col("low")
    )
    # A pick that was due by then has certainly left if its stock traded freely that day, or was gone.
    cleared = {
        *trading.select("code").collect()["code"],
        *(code for code, on in delisted_on.items() if on <= settled_since),
    }
    overdue = book.older_days_of(set(market.instruments["code"]) - cleared)
    entries = [
        Entry(day, pick, calendar.shift(day.date, 1), calendar.shift(day.date, 1 + day.decision.hold_sessions))
        for day in (*overdue, *book.recent)
        for pick in day.decision.picks
    ]
    entries = [entry for entry in entries if entry.exit_date > settled_since or entry.pick.code not in cleared]
    if not entries:
        return [], pl.DataFrame()

    sessions = len(calendar.sessions(min(entry.entry_date for entry in entries), today))
    bars = market.bars(max(sessions, FLOW_BARS) + 1, sorted({entry.pick.code for entry in entries}))
    by_code = bars.select("code", *Bar._fields).rows_by_key("code")

    def trip(entry: Entry) -> Trip:
        code = entry.pick.code
        decision = entry.day.decision
        order = PlannedTrade(code, entry.entry_date, entry.exit_date, decision.stop_loss, decision.target_gain)
        history = (Bar(*row) for row in by_code.get(code, []) if row[0] >= entry.entry_date)
        return simulate_trade(order, history, BEFORE_COSTS, calendar, today, delisted_on.get(code))

    return [(entry, trip(entry)) for entry in entries], bars
