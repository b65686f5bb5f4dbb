"""Builds D8's package: the model book's open positions, with their profit, alpha and what has changed since entry."""

import datetime as dt
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple

import polars as pl
from msgspec import structs
from polars import col

from bokgi.domain.features.orderflow import FLOW_BARS, flow_figures
from bokgi.domain.features.patterns import volume_balance
from bokgi.domain.features.windows import DAY_AND_STOCK, summarise, trailing_windows
from bokgi.domain.fills import Trip
from bokgi.domain.gates import macro_alarm
from bokgi.domain.packages import build_package, fields_for
from bokgi.domain.signals import FALLING_DAILY_CVD, HEAVY_DOWN_DAYS, WEAK_DAILY_BUYING
from bokgi.domain.strategy import MacroGate
from bokgi.lib.desk import Desk
from bokgi.lib.market.articles import for_model
from bokgi.lib.market.features import Market
from bokgi.lib.records.model_book import SETTLED_SESSIONS, EarlierDays
from bokgi.monitor.holdings import Entry, trace_picks
from bokgi_contracts.account.book import Entry as BookEntry
from bokgi_contracts.discovery.agents.positions import D8Input, HoldingFacts, Profit, Settled
from bokgi_contracts.discovery.agents.selection import MacroCall
from bokgi_contracts.discovery.results import Decision

CHART_WARNINGS = {
    "ofm_bvc_5bar_low": WEAK_DAILY_BUYING,
    "vp_up_down_ratio_log_low": HEAVY_DOWN_DAYS,
    "cvd_z_low": FALLING_DAILY_CVD,
}
LATEST_EVENTS = 10
MACRO_ORDER = ("NEGATIVE", "NEUTRAL", "POSITIVE")
CONFIDENCE_ORDER = ("LOW", "MED", "HIGH")


class BookState(NamedTuple):
    """The model book's open positions, and the picks that lately left it."""

    held: list[tuple[MacroCall, dict[str, Any]]]
    """Each position's figures, with D1's call on the day of its pick."""
    settled: list[dict[str, Any]]


def positions_package(book: EarlierDays, market: Market, macro: MacroCall, gate: MacroGate) -> D8Input:
    """Builds D8's package of the model book. `macro` is today's call by D1."""
    held, settled = book_state(book, market, gate)
    positions = [fields_for(HoldingFacts, {**facts, **_regime_fields(then, macro)}) for then, facts in held]
    return build_package(D8Input, {"date": market.last, "positions": positions, "settled": settled})


def book_state(book: EarlierDays, market: Market, gate: MacroGate) -> BookState:
    """Returns all of D8's figures that do not wait for the day's decision, computed once for a market."""
    return market.kept((book, gate), lambda: _compute_book_state(book, market, gate))


def _compute_book_state(book: EarlierDays, market: Market, gate: MacroGate) -> BookState:
    trips, bars = trace_picks(book, market)
    settled_since = market.calendar.shift(market.last, -SETTLED_SESSIONS)
    listed = set(market.instruments.filter((col("delisting_date") > market.last).fill_null(True))["code"])

    def is_held(entry: Entry, trip: Trip) -> bool:
        # Without the entry day's bar nobody can say that there was no fill: warn until the exit date.
        unknown = trip.outcome == "no_bar_at_entry" and entry.pick.code in listed and entry.exit_date > market.last
        return trip.outcome == "open" or unknown

    held = [(entry, trip) for entry, trip in trips if is_held(entry, trip)]
    warnings = _chart_warnings(bars, market.last) if held else {}
    since = min((entry.entry_date for entry, _ in held), default=None)
    alarms = replace(market, first=since).macro.filter(macro_alarm(gate))["date"].to_list() if since else []
    events_since = _event_finder({entry.pick.code for entry, _ in held}, [entry.day.date for entry, _ in held], market)
    index = market.snapshot.scan("indices", since or market.last).filter(index="KOSPI")
    kospi_opens = dict(index.select("date", "open").collect().iter_rows())
    positions = [
        (
            entry.day.macro,
            {
                **_holding_fields(entry, trip, market, kospi_opens),
                **warnings.get(entry.pick.code, dict.fromkeys(CHART_WARNINGS)),
                "alarm_days": [day for day in alarms if day >= entry.entry_date],
                "events_since_entry": events_since(entry),
            },
        )
        for entry, trip in held
    ]
    settled = [_settled_fields(entry, trip) for entry, trip in trips if not is_held(entry, trip)]
    return BookState(positions, [item for item in settled if item["date"] > settled_since])


def with_holdings(
    package: D8Input, entries: Sequence[BookEntry], desk: Desk, market: Market, decision: Decision | None = None
) -> D8Input:
    """Returns the package with the user's own holdings and their actions. `decision` is the followed strategy's."""
    if not entries:
        return package
    from bokgi.lib.advice.advisor import Advisor

    holdings = Advisor(desk, entries, market.snapshot, market.last, decision).holdings()
    return structs.replace(package, blocks=structs.replace(package.blocks, holdings=holdings))


def _pick_fields(entry: Entry) -> dict[str, Any]:
    return {"code": entry.pick.code, "name": entry.pick.name, "signal_date": entry.day.date}


def _holding_fields(entry: Entry, trip: Trip, market: Market, kospi_opens: Mapping[dt.date, float]) -> dict[str, Any]:
    """Returns an open position's dates, prices and profit. Those that need a missing bar are None."""
    days_held = len(market.calendar.sessions(entry.entry_date, market.last)) - 1
    facts = {
        **_pick_fields(entry),
        "sealed": entry.day.sealed,
        "entry_date": entry.entry_date,
        "exit_date": entry.exit_date,
        "days_held": days_held,
        "days_remaining": max(entry.day.decision.hold_sessions - days_held, 0),
        **dict.fromkeys(("entry_price", "close", "halted", *Profit.__struct_fields__)),
    }
    if not trip.held:
        return facts
    cost = trip.held[0].open
    latest = trip.held[-1]
    facts["entry_price"] = round(cost / latest.factor, 2)
    if latest.date != market.last:
        return facts

    path = [cost, *(bar.close for bar in trip.held)]
    current = latest.close / cost - 1
    kospi_open = kospi_opens.get(entry.entry_date)
    kospi = market.kospi["kospi_close"][-1] / kospi_open - 1 if kospi_open else None
    return facts | {
        "close": round(latest.close / latest.factor, 2),
        "halted": latest.halted,
        "current_ret": current,
        "kospi_ret": kospi,
        "alpha": None if kospi is None else current - kospi,
        "drawdown_from_entry": min(path) / cost - 1,
        "max_drawdown": min(price / peak - 1 for price, peak in zip(path, accumulate(path, max), strict=True)),
    }


def _settled_fields(entry: Entry, trip: Trip) -> dict[str, Any]:
    """Returns the fields of a `Settled`, for a pick that has closed or never opened."""
    facts = {
        "date": trip.exit_date or entry.entry_date,
        "outcome": trip.outcome,
        "gross_return": trip.gross_return,
    }
    return fields_for(Settled, _pick_fields(entry) | facts)


def _regime_fields(then: MacroCall, now: MacroCall) -> dict[str, str | None]:
    """Returns D1's call on the day of the pick and today's, and the shift between them."""
    return {
        "entry_d1_verdict": f"{then.verdict}_{then.confidence}",
        "today_d1_verdict": f"{now.verdict}_{now.confidence}",
        "regime_shift": _regime_shift(then, now),
    }


def _regime_shift(then: MacroCall, now: MacroCall) -> str | None:
    """Returns how D1's call has changed, or None if either day's was unknown. Confidence counts only when POSITIVE."""
    if then.verdict not in MACRO_ORDER or now.verdict not in MACRO_ORDER:
        return None
    change = MACRO_ORDER.index(now.verdict) - MACRO_ORDER.index(then.verdict)
    if change == 0 and now.verdict == "POSITIVE":
        change = CONFIDENCE_ORDER.index(str(now.confidence)) - CONFIDENCE_ORDER.index(str(then.confidence))
    if change == 0:
        return "none"
    if change > 0:
        return "improvement"
    return "major_degradation" if now.verdict == "NEGATIVE" else "minor_degradation"


def _chart_warnings(bars: pl.DataFrame, today: dt.date) -> dict[str, dict[str, Any]]:
    """Returns, by code, whether each chart warning fires today, or None where its figure is missing."""
    windows = trailing_windows(bars, bars.filter(date=today), FLOW_BARS)
    figures = summarise(windows, **volume_balance()).join(flow_figures(windows), on=DAY_AND_STOCK, how="left")
    fired = {
        name: pl.when(col(signal.field).is_not_null()).then(signal.expression())
        for name, signal in CHART_WARNINGS.items()
    }
    return figures.select("code", **fired).rows_by_key("code", named=True, unique=True)


def _event_finder(
    codes: Collection[str], days: Sequence[dt.date], market: Market
) -> Callable[[Entry], list[dict[str, Any]] | None]:
    """Returns a function that gives an entry's latest filings and news. One read of the lake serves them all.

    It gives None, not an empty list, when the lake has no filings of any stock for the entry's days.
    """
    first = min(days, default=dt.date.max)
    filings = market.snapshot.scan("disclosures", first)
    # The rules and a model share one package.
    news = for_model(market.snapshot).scan("news", first)
    rows = pl.concat(
        [
            filings.select("code", "date", "title", kind=pl.lit("disclosure")),
            news.drop_nulls("code").select("code", col("ts").dt.date().alias("date"), "title", kind=pl.lit("news")),
        ]
    ).collect()
    latest = rows.select(col("date").max()).item() or dt.date.min
    of_held = rows.filter(col("code").is_in(list(codes))).unique().sort("date", "title", "kind").to_dicts()

    def since_entry(entry: Entry) -> list[dict[str, Any]] | None:
        of_entry = [row for row in of_held if row["code"] == entry.pick.code and row["date"] >= entry.day.date]
        events = [{"date": row["date"], "title": row["title"][:200], "kind": row["kind"]} for row in of_entry]
        return events[-LATEST_EVENTS:] if latest >= entry.day.date else None

    return since_entry
