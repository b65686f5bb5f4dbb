"""KRX's ticks, daily price limits and sale tax, by date."""

import datetime as dt
from bisect import bisect_right
from decimal import Decimal

TICK_REFORM = dt.date(2023, 1, 25)
# The prices at which a tick begins to apply, and the ticks.
TICKS = ((0, 2_000, 5_000, 20_000, 50_000, 200_000, 500_000), (1, 5, 10, 50, 100, 500, 1_000))
OLD_KOSPI_TICKS = ((0, 1_000, 5_000, 10_000, 50_000, 100_000, 500_000), (1, 5, 10, 50, 100, 500, 1_000))
OLD_KOSDAQ_TICKS = ((0, 1_000, 5_000, 10_000, 50_000), (1, 5, 10, 50, 100))
# The daily price limit, in percent of the base price, doubled on this day.
LIMIT_REFORM = dt.date(2015, 6, 15)
LIMIT_PCT = 30
OLD_LIMIT_PCT = 15
# From each trade date on, the share of a sale's proceeds. It is the same on both boards. The law goes by the day of
# settlement, so each rate begins two sessions before it came into force.
SALE_TAX = {
    dt.date.min: Decimal("0.0030"),
    dt.date(2019, 5, 30): Decimal("0.0025"),
    dt.date(2020, 12, 29): Decimal("0.0023"),
    dt.date(2022, 12, 28): Decimal("0.0020"),
    dt.date(2023, 12, 27): Decimal("0.0018"),
    dt.date(2024, 12, 27): Decimal("0.0015"),
    dt.date(2025, 12, 29): Decimal("0.0020"),
}


def tick_size(price: float, day: dt.date, market: str) -> int:
    """Returns the smallest price step, in won, at this price on this day and board."""
    old = OLD_KOSPI_TICKS if market == "KOSPI" else OLD_KOSDAQ_TICKS
    floors, ticks = TICKS if day >= TICK_REFORM else old
    return ticks[bisect_right(floors, price) - 1]


def limit_pct(day: dt.date) -> int:
    """Returns how far a price may move in one session, in percent."""
    return LIMIT_PCT if day >= LIMIT_REFORM else OLD_LIMIT_PCT


def suspect_return(day: dt.date) -> float:
    """Returns the size of a day's return beyond which it is bad data or a listing event: just past the limit."""
    return (limit_pct(day) + 0.5) / 100


def price_limits(previous_close: int, day: dt.date, market: str) -> tuple[int, int]:
    """Returns the day's lowest and highest allowed price.

    Rounding to ticks usually puts a limit a little nearer than `limit_pct` says.
    """
    tick = tick_size(previous_close, day, market)
    base = -(-previous_close // tick) * tick  # Rounded up to a tick.
    tick = tick_size(base, day, market)
    width = base * limit_pct(day) // 100 // tick * tick
    upper = base + width
    return base - width, upper - upper % tick_size(upper, day, market)


def sale_tax(day: dt.date) -> Decimal:
    """Returns the tax on a sale that day, as a share of its proceeds."""
    return SALE_TAX[max(start for start in SALE_TAX if start <= day)]
