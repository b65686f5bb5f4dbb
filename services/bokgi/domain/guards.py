"""The two guards: an overheated stock and a stressed market, each with its measured record.

Both are warnings about new positions. Neither is read by a gate, a score or a backtest.
"""

from typing import NamedTuple

import polars as pl
from polars import col

from bokgi.domain.features.patterns import first_match
from bokgi.domain.features.prices import LIQUIDITY_BARS, stock_return
from bokgi.domain.features.windows import DECIMALS, once_warmed_up, quotient
from bokgi.domain.market_rules import LIMIT_PCT, LIMIT_REFORM, OLD_LIMIT_PCT


class HeatRule(NamedTuple):
    """A stock is overheated when its figure over `bars` bars reaches `threshold`.

    `mean` and `median` are such stocks' excess over KOSPI in the 20 sessions from the next open, before costs,
    among the 200 most traded stocks of 2021 to 2026.
    """

    bars: int
    threshold: float
    mean: float
    median: float


# Worst mean first: a stock that meets several rules is described by the first.
HEAT_RULES = {
    "limit_ups": HeatRule(bars=10, threshold=2, mean=-0.104, median=-0.163),
    "week_surge": HeatRule(bars=5, threshold=0.6, mean=-0.103, median=-0.172),
    "long_surge": HeatRule(bars=15, threshold=1.0, mean=-0.095, median=-0.165),
    "turnover": HeatRule(bars=LIQUIDITY_BARS, threshold=0.1, mean=-0.051, median=-0.086),
}
# The same record for the stocks that met no rule.
CALM_MEAN = -0.010
CALM_MEDIAN = -0.025
# Rounding to ticks leaves a limit-up close up to this many points short of the limit.
LIMIT_ROUNDING_PCT = 0.5

CRASH_RETURN = -0.05
CRASH_SESSIONS = 5
STRESS_DRAWDOWN = -0.1
PEAK_SESSIONS = 20
# KOSPI's yearly volatility over the next 20 sessions, since 2019. Its return after stress was no lower.
STRESSED_VOLATILITY = 0.41
CALM_VOLATILITY = 0.19


def heat_figures() -> dict[str, pl.Expr]:
    """Returns each rule's figure, over adjusted bars sorted by code and date. It is null until it has its bars."""
    limit_pct = pl.when(col("date") >= LIMIT_REFORM).then(LIMIT_PCT).otherwise(OLD_LIMIT_PCT)
    is_limit_up = (col("ret") * 100 >= limit_pct - LIMIT_ROUNDING_PCT).cast(pl.Int32)
    limit_ups = is_limit_up.cum_sum().over("stock")
    mean_value = once_warmed_up(LIQUIDITY_BARS, col("value").rolling_sum(LIQUIDITY_BARS)) / LIQUIDITY_BARS
    return {
        # A new listing's two limit-ups count before it has ten bars.
        "limit_ups": limit_ups - limit_ups.shift(HEAT_RULES["limit_ups"].bars, fill_value=0).over("stock"),
        "week_surge": stock_return(HEAT_RULES["week_surge"].bars).round(DECIMALS),
        "long_surge": stock_return(HEAT_RULES["long_surge"].bars).round(DECIMALS),
        "turnover": quotient(mean_value, col("market_cap")).round(DECIMALS),
    }


def with_heat(adjusted: pl.DataFrame) -> pl.DataFrame:
    """Adds each rule's figure, and `heat`: the first rule that the bar meets, or null."""
    met = {name: col(name) >= rule.threshold for name, rule in HEAT_RULES.items()}
    return adjusted.with_columns(**heat_figures()).with_columns(heat=first_match(met))


def with_stress(kospi: pl.DataFrame) -> pl.DataFrame:
    """Adds to KOSPI's (date, close) rows `stressed`, and its causes.

    `crash` and `crash_date` are the latest fall of 5% within five sessions, or null. `drawdown` is from the highest
    close of 20.
    """
    change = col("close").pct_change().round(DECIMALS)
    crashed = change <= CRASH_RETURN
    drawdown = col("close") / col("close").rolling_max(PEAK_SESSIONS, min_samples=1) - 1
    return (
        kospi.sort("date")
        .with_columns(
            crash=pl.when(crashed).then(change).forward_fill(CRASH_SESSIONS - 1),
            crash_date=pl.when(crashed).then("date").forward_fill(CRASH_SESSIONS - 1),
            drawdown=drawdown.round(DECIMALS),
        )
        .with_columns(stressed=col("crash").is_not_null() | (col("drawdown") <= STRESS_DRAWDOWN))
    )
