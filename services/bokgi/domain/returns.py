"""Time-weighted and money-weighted returns, from an account's worth and flows day by day."""

import datetime as dt
from collections.abc import Sequence
from itertools import accumulate
from operator import mul
from typing import NamedTuple

from bokgi_contracts.account.performance import Returns

DAYS_A_YEAR = 365.25
SHORTEST_YEAR = 365
DECIMALS = 6
LEAST_GROWTH = 1e-9
MOST_GROWTH = 1e9
BISECTIONS = 100


class DayResult(NamedTuple):
    """One day of an account. `capital` is what it had at the close, after that day's net `flow` into it.

    `base` is what the day's profit was made with: the capital of the evening before, and what was paid in.
    """

    date: dt.date
    capital: float
    flow: float
    profit: float
    base: float


def years_between(first: dt.date, last: dt.date) -> float:
    """Returns the time from one day to another, in calendar years."""
    return (last - first).days / DAYS_A_YEAR


def annual_rate(total: float | None, first: dt.date, last: dt.date) -> float | None:
    """Returns a period's return as a yearly rate. None under a year, where compounding makes noise look like a rate."""
    if total is None or total < -1 or (last - first).days < SHORTEST_YEAR:
        return None
    rate: float = (1 + total) ** (1 / years_between(first, last)) - 1
    return round(rate, DECIMALS)


def growth_of(days: Sequence[DayResult]) -> list[float]:
    """Returns what 1 has become by each day's close. A day without capital changes nothing."""
    return list(accumulate((1 + day.profit / day.base if day.base > 0 else 1.0 for day in days), mul))


def money_weighted(days: Sequence[DayResult]) -> float | None:
    """Returns the period's return at which the flows grow into the last capital, or None if no rate does."""
    last = days[-1]
    length = (last.date - days[0].date).days
    flows = [(day.flow, (last.date - day.date).days / length if length else 1.0) for day in days if day.flow]

    def surplus(growth: float) -> float:
        grown: float = sum(amount * growth**share for amount, share in flows)
        return grown - last.capital

    low = LEAST_GROWTH
    high = MOST_GROWTH
    if not surplus(low) < 0 < surplus(high):
        return None
    for _ in range(BISECTIONS):
        middle = (low * high) ** 0.5
        if surplus(middle) < 0:
            low = middle
        else:
            high = middle
    return low - 1


def returns_of(days: Sequence[DayResult], growth: float) -> Returns:
    """Returns both returns over these days. `growth` is the last of `growth_of`."""
    first = days[0].date
    last = days[-1].date
    by_time = growth - 1 if any(day.base > 0 for day in days) else None
    by_money = money_weighted(days)
    return Returns(
        time_weighted=None if by_time is None else round(by_time, DECIMALS) + 0,
        money_weighted=None if by_money is None else round(by_money, DECIMALS) + 0,
        annual_time_weighted=annual_rate(by_time, first, last),
        annual_money_weighted=annual_rate(by_money, first, last),
    )
