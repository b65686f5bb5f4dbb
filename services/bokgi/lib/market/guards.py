"""The guards on one day, as sentences: overheated stocks, a stressed market, and KRX's designations."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import get_args

import polars as pl
from polars import col

from bokgi.domain import guards
from bokgi.domain.calendar import DAY
from bokgi.domain.features.windows import stock_number
from bokgi.lib.market.actions import read_bars
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.designations import Designation, DesignationKind
from bokgi_contracts.core.flags import Flagged

# Enough for 21 sessions, across the longest holidays.
HISTORY = 45 * DAY
# A bar or a list that is older says nothing of the day. Chuseok has closed the market for ten days.
CURRENT_FOR = 10 * DAY


def overheated(
    snapshot: Snapshot, day: dt.date, codes: Iterable[str], adjusted: pl.DataFrame | None = None
) -> dict[str, Reason]:
    """Returns why each of these Korean stocks is overheated at its last bar by `day`. The others are left out.

    `adjusted` saves a read, for a caller that has the market's adjusted bars in hand.
    """
    if adjusted is None:
        bars = read_bars(snapshot, day - HISTORY, day, codes).adjusted()
    else:
        # A whole market's bars are filtered faster by number than by code.
        stocks = stock_number(pl.lit(pl.Series(list(codes), dtype=pl.String)))
        bars = adjusted.filter(col("stock").is_in(stocks.implode()), col("date") <= day)
    is_latest = col("code").is_last_distinct() & (col("date") >= day - CURRENT_FOR)
    latest = guards.with_heat(bars).filter(is_latest).drop_nulls("heat")
    return {row["code"]: _heat_reason(row["heat"], row[row["heat"]]) for row in latest.iter_rows(named=True)}


def _heat_reason(name: str, figure: float) -> Reason:
    """Returns the sentence that names a rule, the stock's figure and the rule's record."""
    rule = guards.HEAT_RULES[name]
    return Reason(f"overheated.{name}", {"figure": figure, "bars": rule.bars, "mean": rule.mean})


def market_stress(snapshot: Snapshot, day: dt.date) -> Reason | None:
    """Returns why the market is stressed at KOSPI's last close by `day`. None if it is not, or KOSPI is unknown."""
    closes = snapshot.scan("indices", day - HISTORY, day).filter(index="KOSPI").select("date", "close").collect()
    latest = guards.with_stress(closes).tail(1).filter("stressed", col("date") >= day - CURRENT_FOR)
    if latest.is_empty():
        return None
    row = latest.row(0, named=True)
    if row["crash"] is None:
        return Reason("stress.drawdown", {"fall": -row["drawdown"], "sessions": guards.PEAK_SESSIONS})
    return Reason("stress.crash", {"fall": -row["crash"], "date": str(row["crash_date"])})


def designations_date(snapshot: Snapshot, day: dt.date) -> dt.date | None:
    """Returns the date of the list of designations that applies on `day`, or None if the lake has no recent one."""
    latest = snapshot.latest_day("designations", day)
    return latest if latest and latest >= day - CURRENT_FOR else None


def designations(snapshot: Snapshot, day: dt.date, codes: Iterable[str]) -> dict[str, tuple[Designation, ...]]:
    """Returns the designations of those of these stocks that have any, gravest first.

    Each day's list is whole, so a stock is released by the first list that lacks it.
    """
    as_of = designations_date(snapshot, day)
    if as_of is None:
        return {}
    rows = snapshot.scan("designations", as_of, as_of).filter(col("code").is_in(list(codes)))
    gravity = col("kind").cast(pl.Enum(get_args(DesignationKind)))
    found: dict[str, tuple[Designation, ...]] = defaultdict(tuple)
    for code, kind, since in rows.sort(gravity).select("code", "kind", "since").collect().iter_rows():
        found[code] += (Designation(kind=kind, since=since, as_of=as_of),)
    return dict(found)


def flags_of(
    snapshot: Snapshot, day: dt.date, codes: Collection[str], adjusted: pl.DataFrame | None = None
) -> dict[str, Flagged]:
    """Returns the warnings of each of these Korean stocks. `adjusted` is as for `overheated`."""
    if not codes:
        return {}
    heat = overheated(snapshot, day, codes, adjusted)
    designated = designations(snapshot, day, codes)
    unlisted = () if designations_date(snapshot, day) else None
    return {
        code: Flagged(
            overheated=code in heat, overheated_reason=heat.get(code), designations=designated.get(code, unlisted)
        )
        for code in codes
    }
