"""What a study of a factor finds. Returns are fractions, and each `Estimate` has its 95% interval."""

import datetime as dt
from typing import Literal

from msgspec import Struct

from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.evidence import Estimate

Verdict = Literal["predicts", "reverse", "inconclusive"]


def verdict_of(figure: Estimate) -> Verdict:
    """Returns on which side of zero the whole interval lies, if on either."""
    if (figure.low or 0) > 0:
        return "predicts"
    return "reverse" if (figure.high or 0) < 0 else "inconclusive"


class Decay(Struct, frozen=True, kw_only=True):
    """The rank IC against the return over so many sessions."""

    sessions: int
    rank_ic: Estimate


class FactorSlice(Struct, frozen=True, kw_only=True):
    """A factor within one calendar year, or within one third of the universe by market cap."""

    name: str
    coverage: float
    rank_ic: Estimate
    gross_spread: Estimate


class Growth(Struct, frozen=True, kw_only=True):
    """What one won had become at each of the study's `rebalances`."""

    total_return: float
    annual_return: float | None
    """Null for less than a year."""
    curve: tuple[float, ...]


class Group(Struct, frozen=True, kw_only=True):
    """Equal amounts of a quintile's stocks, or of those with one value, after costs. It is cash while it has none."""

    quintile: int | None
    """From 1 for the lowest values. Null if the formula has so few that each `value` is a group."""
    value: float | None
    periods: int
    """The holding periods in which it had stocks. The means below are over these."""
    stocks: float
    turnover: float | None
    """The share of it that is bought at a rebalance, after the first."""
    excess_vs_ranked: Estimate
    """Against the stocks that have a value, since having one can itself go with doing well."""
    growth: Growth


class FactorStudy(Struct, frozen=True, kw_only=True):
    """A formula against the returns that followed it, over `hold` sessions from the next open."""

    formula: str
    where: str | None
    size: int | None
    hold: int
    first: dt.date
    last: dt.date
    demo: bool
    lake_version: int
    digest: str
    verdict: Verdict
    rank_ic: Estimate
    """The mean of each day's rank correlation. Its `n` counts days."""
    decay: tuple[Decay, ...]
    gross_spread: Estimate
    """The top group's return less the bottom's, before costs, from every day."""
    spread: Estimate
    """The same after each one's costs, from the rebalances."""
    top_turnover: float | None
    stocks: float
    """How many the universe has on an average day."""
    coverage: float
    rebalances: tuple[dt.date, ...]
    """The sessions at whose open the groups are bought, and lastly the one at whose open they are valued."""
    groups: tuple[Group, ...]
    """From the lowest values to the highest."""
    ranked: Growth
    """All the stocks that have a value. This, the universe and KOSPI are before costs."""
    universe: Growth
    kospi: Growth
    by_year: tuple[FactorSlice, ...]
    by_size: tuple[FactorSlice, ...]
    biases: tuple[Reason, ...]
    held_back_from: dt.date | None
    """The first of the latest sessions, if this study stopped short of them."""
    looks: int | None
    """If it read those sessions, how often the user's own ideas have done so, this one included."""
    bias_notes: tuple[str, ...] = ()
    reports: tuple[str, ...] = ()
