"""Finding the bars whose price does not continue from the close before.

KRX publishes each day's change from a base price. Where that is not the last close, something has happened to the
shares, but the price alone does not say what.
"""

import datetime as dt
from decimal import Decimal
from typing import NamedTuple

import polars as pl
from polars import col

from bokgi.domain.features.prices import HALTED, PUBLISHED_CHANGE_TOLERANCE, suspect_returns
from bokgi.domain.money import to_decimal

SAME_PRICE = 0.001


class Reset(NamedTuple):
    """A bar whose base price is not the close before. `row` is its index among the bars that were searched."""

    row: int
    code: str
    date: dt.date
    market: str
    close_before: int
    close: int
    base: float
    shares_before: float
    shares: float
    halted: bool
    after_halt: bool
    at_auction: bool
    """Trading resumed with this bar, and its base price is its own open."""

    @property
    def price_step(self) -> float:
        """The close before over the base price: 5 for a split into five."""
        return self.close_before / self.base

    @property
    def listed_ratio(self) -> float:
        """The listed shares over those of the bar before. 1 where either is not known."""
        return self.shares / self.shares_before if self.shares and self.shares_before else 1.0

    @property
    def closes(self) -> tuple[Decimal, Decimal]:
        """The close before and the bar's own, as money."""
        return to_decimal(self.close_before), to_decimal(self.close)


def may_be_reset(close_before: pl.Expr) -> pl.Expr:
    """Returns whether a bar's move from this close is not its published change, or is past the daily limit."""
    change = col("close") / close_before - 1
    rebased = (change * 100 - col("change_pct")).abs() > PUBLISHED_CHANGE_TOLERANCE
    return rebased | (change > suspect_returns(col("date")))


def find_resets(bars: pl.DataFrame) -> list[Reset]:
    """Returns the resets among raw bars, which are sorted by code and date.

    A leap past the daily limit as trading resumes is one too: before a delisting KRX sets no base price at all.
    """
    rows = bars.select(pl.arg_where(may_be_reset(col("close").shift()))).to_series()
    before = bars[rows - 1].select(
        code_before="code", close_before="close", shares_before=col("market_cap") / col("close"), after_halt=HALTED
    )
    base = col("close") / (1 + col("change_pct") / 100)
    is_rebased = ((col("close") / col("close_before") - 1) * 100 - col("change_pct")).abs() > PUBLISHED_CHANGE_TOLERANCE
    found = (
        bars[rows]
        .hstack(before)
        .lazy()
        .with_columns(row=rows, halted=HALTED, shares=col("market_cap") / col("close"))
        .filter(col("code") == col("code_before"), is_rebased | col("after_halt"))
        .with_columns(
            base=pl.when(is_rebased).then(base).otherwise("close_before"),
            at_auction=col("after_halt") & ~col("halted") & ((base / col("open") - 1).abs() < SAME_PRICE),
        )
    )
    return list(map(Reset._make, found.select(Reset._fields).collect(engine="in-memory").iter_rows()))
