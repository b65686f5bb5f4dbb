"""The value area, the run above it, acceleration, and where the price stands in its year."""

import polars as pl
from polars import col

from bokgi.domain.features.patterns import first_match
from bokgi.domain.features.prices import YEAR_BARS
from bokgi.domain.features.windows import (
    DECIMALS,
    bars_ago,
    exceeds,
    falls_short,
    if_window_has,
    once_warmed_up,
    quotient,
    summarise,
    window_sums,
    z_of,
)
from bokgi.domain.strategy import ChartGate

AREA_BARS = 20
FAST_BARS = 5
ATR_BARS = 14
TREND_BARS = 60
# Each slope, and the bars of its moving average.
SLOPES = {f"ma_{size}_slope": size for size in (20, 60, 120)}
TREND_COLUMNS = ("close", "year_high", "year_low", *SLOPES)


def with_value_area(bars: pl.DataFrame) -> pl.DataFrame:
    """Adds the value area of the 20 bars before each bar, in adjusted prices, then `run` and `accel_ratio`.

    The area is one deviation either side of the mean typical price, weighted by trading value. `run` counts the
    closes in a row above it. `accel_ratio` is the mean gain of the last 5 bars over that of the last 20.
    """
    typical = col("typical")
    weight = col("value").cast(pl.Float64)
    gain = col("ret").clip(lower_bound=0)
    rows = bars.lazy().with_columns(typical=(col("high") + col("low") + col("close")) / 3)
    rows = window_sums(
        rows, AREA_BARS, weight=weight, first=weight * typical, second=weight * typical * typical, slow=gain
    )
    rows = window_sums(rows, FAST_BARS, fast=gain)
    row = pl.int_range(pl.len(), dtype=pl.Int32)
    above = exceeds(col("close"), col("area_high")).fill_null(False)
    acceleration = quotient(col("fast"), col("slow"))
    return (
        rows.with_columns(
            bars_ago(quotient(col(moment), col("weight"))).alias(moment) for moment in ("first", "second")
        )
        .with_columns(centre="first", deviation=(col("second") - col("first") ** 2).clip(lower_bound=0).sqrt())
        .with_columns(area_low=col("centre") - col("deviation"), area_high=col("centre") + col("deviation"))
        .with_columns(
            run=pl.when(col("area_high").is_not_null()).then(row - pl.when(~above).then(row).forward_fill()),
            accel_ratio=(acceleration * (AREA_BARS / FAST_BARS)).round(DECIMALS),
        )
        .drop("weight", "first", "second", "slow", "fast", "centre", "deviation")
        .collect(engine="in-memory")
    )


def area_position() -> pl.Expr:
    """Returns whether the close is above, below or inside its value area."""
    below = falls_short(col("close"), col("area_low"))
    return first_match({"above_vah": col("run") > 0, "below_val": below, "inside": col("run") == 0})


def scenario(gate: ChartGate) -> pl.Expr:
    """Returns the name of D2's scenario for a bar with its value area, by the gate's thresholds."""
    run = col("run")
    return (
        pl.when(run.is_null())
        .then(None)
        .when(area_position() == "below_val")
        .then(pl.lit("imb_down"))
        .when(run == 0)
        .then(pl.lit("balance"))
        .when(run < gate.min_run)
        .then(pl.lit("imb_up_unconfirmed"))
        .when(run <= gate.max_transition_run)
        .then(pl.lit("transition_to_imb_up_confirmed"))
        .when(col("accel_ratio") >= gate.min_accel_ratio)
        .then(pl.lit("imb_up_acceleration_confirmed"))
        .otherwise(pl.lit("imb_up_slowing"))
    )


def with_moving_averages(bars: pl.DataFrame, size: int, trend_size: int) -> pl.DataFrame:
    """Adds the close against its average, today and the bar before, and that average against a longer one."""

    def mean(length: int) -> pl.Expr:
        return col("close").rolling_mean(length).over("stock")

    return (
        bars.lazy()
        .with_columns(average=mean(size), trend=mean(trend_size))
        .with_columns(
            close_vs_average=(col("close") / col("average") - 1).round(DECIMALS),
            average_vs_trend=(col("average") / col("trend") - 1).round(DECIMALS),
        )
        .with_columns(previous_close_vs_average=bars_ago(col("close_vs_average")))
        .drop("average", "trend")
        .collect(engine="in-memory")
    )


def with_atr_and_extremes(bars: pl.DataFrame) -> pl.DataFrame:
    """Adds Wilder's ATR and the 52-week extremes, in adjusted prices."""
    previous = bars_ago(col("close"))
    true_range = pl.max_horizontal("high", previous) - pl.min_horizontal("low", previous)
    return (
        bars.lazy()
        .with_columns(true_range=true_range)
        .with_columns(
            atr=once_warmed_up(
                ATR_BARS + 1, col("true_range").ewm_mean(alpha=1 / ATR_BARS, adjust=False).over("stock")
            ),
            year_high=once_warmed_up(YEAR_BARS, col("high").rolling_max(YEAR_BARS)),
            year_low=once_warmed_up(YEAR_BARS, col("low").rolling_min(YEAR_BARS)),
        )
        .with_columns(high_proximity_52w=(col("close") / col("year_high")).round(DECIMALS))
        .collect(engine="in-memory")
    )


def with_slopes(bars: pl.DataFrame) -> pl.DataFrame:
    """Adds the change in each of three moving averages over 5 bars."""
    return bars.with_columns(
        col("close").rolling_mean(size).pct_change(FAST_BARS).round(DECIMALS).over("stock").alias(name)
        for name, size in SLOPES.items()
    )


def summarise_trend(windows: pl.DataFrame) -> pl.DataFrame:
    """Returns the slopes' z-scores, the drawdown and the place in the year's range, by trailing window."""
    close = col("close").last()
    year_low = col("year_low").last()

    def z_score(slope: pl.Expr) -> pl.Expr:
        is_whole = slope.count() == TREND_BARS
        varies = slope.max() > slope.min()
        return pl.when(is_whole, varies).then(z_of(slope.last(), slope.mean(), slope.std()))

    return summarise(
        windows,
        **{f"{name}_z": z_score(col(name)) for name in SLOPES},
        drawdown_60d=if_window_has(TREND_BARS, close / col("close").max() - 1),
        range_pos_52w=quotient(close - year_low, col("year_high").last() - year_low),
    )
