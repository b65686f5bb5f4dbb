"""What the lab has measured, each figure from outcomes that were known by its date."""

import datetime as dt
from typing import Literal

from msgspec import Struct

Grade = Literal["behind", "unproven", "proven", "unmeasured"]


class Estimate(Struct, frozen=True):
    """A mean over `n` cases with its 95% interval, which is null while there are too few to form one."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0


class Lead(Struct, frozen=True, kw_only=True):
    """An account against KOSPI over some days. `yearly` is how much faster it grew in a year, with its interval."""

    years: float
    total_return: float
    kospi_return: float
    yearly: Estimate
    information_ratio: float | None


class TrackRecord(Struct, frozen=True, kw_only=True):
    """A strategy's closed trades after costs. The sealed record has no account, and so no total return."""

    since: dt.date
    through: dt.date
    excess_vs_kospi: Estimate
    excess_vs_universe: Estimate
    hit_rate: Estimate
    open_trades: int
    total_return: float | None = None
    kospi_return: float | None = None
    max_drawdown: float | None = None
    grade: Grade = "unmeasured"


class Horizon(Struct, frozen=True, kw_only=True):
    """A stock signal hits when the stock beats KOSPI; a macro signal, when KOSPI rises.

    `excess_return` is over KOSPI for a stock, and over KOSPI's return on all days for a macro signal.
    `excess_vs_base` is over the same days' universe, or again over all days.
    """

    hit_rate: Estimate
    base_rate: float | None
    lift: Estimate
    excess_return: Estimate
    rank_ic: Estimate
    excess_vs_base: Estimate = Estimate()


class SignalRecord(Struct, frozen=True, kw_only=True):
    """`grade` is one or two stars, "none" when measured without earning any, and null when unmeasured."""

    name: str
    group: str
    side: str
    through: dt.date
    grade: str | None
    d5: Horizon
    d20: Horizon


def is_watch_only(grade: Grade | None) -> bool:
    """Returns whether a strategy's picks are only to be watched: it is behind KOSPI, or has no record."""
    return grade in (None, "behind", "unmeasured")


def classify_excess(excess: Estimate) -> Literal["no_trades", "lagged", "inconclusive", "led"]:
    """Classifies a strategy's excess return. Any shortfall counts against it; a lead, only beyond its interval."""
    if excess.mean is None:
        return "no_trades"
    if excess.mean < 0:
        return "lagged"
    return "led" if excess.low is not None and excess.low > 0 else "inconclusive"
