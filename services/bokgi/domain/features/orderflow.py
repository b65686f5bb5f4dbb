"""Order flow estimated from bars by bulk volume classification, for daily and half-hour bars alike."""

import datetime as dt
import math

import polars as pl
from polars import col

from bokgi.domain.calendar import SEOUL, Calendar
from bokgi.domain.features.as_known import seoul_date
from bokgi.domain.features.patterns import CANDLES, LOWER_WICK, SPREAD, UPPER_WICK
from bokgi.domain.features.windows import (
    DAY_AND_STOCK,
    DECIMALS,
    direction,
    falls_short,
    newest,
    quotient,
    summarise,
    trailing_windows,
    z_of,
    z_within,
)

FLOW_BARS = 40
FLOW_COLUMNS = ("open", "high", "low", "close", "volume")
STRONG_ABSORPTION = 1.5
HALF_HOUR = dt.timedelta(minutes=30)
# Forty half-hours are about three sessions. Older ones than this say nothing about today's flow.
OLDEST_HALF_HOUR = dt.timedelta(days=30)


def flow_figures(windows: pl.DataFrame) -> pl.DataFrame:
    """Returns the order-flow figures of each trailing window that has all `FLOW_BARS` bars."""
    move = (col("close") / col("open")).log()
    volume = col("volume")
    standardised = quotient(col("move"), col("move").std().round(12).over("window"))
    effort_beyond_result = (z_within(volume) - z_within(SPREAD / col("close"))).clip(lower_bound=0)
    lean = 2 * col("close") - col("high") - col("low")
    side = direction(2 * col("close"), col("high") + col("low"))
    bars = (
        windows.lazy()
        .filter(pl.len().over("window") == FLOW_BARS)
        .with_columns(
            move=move,
            absorption=effort_beyond_result.over("window") * side,
            pressure=quotient(lean, SPREAD).fill_null(0),
        )
        .with_columns(share=(1 + (standardised / math.sqrt(2)).erf()) / 2)
        .with_columns(delta=volume * (2 * col("share") - 1))
        .with_columns(cvd=col("delta").cum_sum().over("window"))
    )

    def by_volume(column: str, size: int) -> pl.Expr:
        """Returns the column's mean over the last `size` bars, weighted by volume."""
        mean = quotient(newest(col(column) * volume, size).sum(), newest(volume, size).sum())
        return pl.when(col(column).count() > 0).then(mean).round(DECIMALS)

    cvd = col("cvd")
    delta = col("delta")
    close = col("close")
    cvd_direction = (cvd.last() - newest(cvd, 21).first()).sign()
    price_direction = direction(close.last(), newest(close, 21).first())
    at_peak = ~falls_short(col("high").last(), col("high").max())
    return summarise(
        bars,
        cvd_last=cvd.last(),
        cvd_z=z_of(cvd.last(), cvd.mean(), cvd.std()).round(DECIMALS),
        cvd_slope_z=z_of(newest(delta, 5).mean(), delta.mean(), delta.std()),
        cvd_price_divergence=(cvd_direction * (cvd_direction * price_direction < 0)).cast(pl.Int8),
        bvc_5bar=by_volume("share", 5),
        bvc_20bar=by_volume("share", 20),
        buy_pres_sell_pres_diff=by_volume("pressure", 5),
        lower_upper_wick_ratio=quotient(newest(LOWER_WICK, CANDLES).sum(), newest(UPPER_WICK, CANDLES).sum()),
        absorption_score_last=col("absorption").last(),
        absorption_count_20bar=pl.when(col("absorption").count() > 0).then(
            (newest(col("absorption"), 20) > STRONG_ABSORPTION).sum()
        ),
        exhaustion_flag=at_peak & (z_within(volume).last() > 2) & (side.last() < 0),
    )


def half_hour_flow(intraday: pl.DataFrame, wanted: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    """Returns the order flow over half-hour bars, and how complete they are, for each (date, code) of `wanted`."""
    # Seoul's half-hours are UTC's, where polars finds them ten times as fast.
    start = col("ts").dt.convert_time_zone("UTC").dt.truncate(HALF_HOUR).dt.convert_time_zone(SEOUL.key)
    half_hours = (
        intraday.lazy()
        .sort("code", "ts")
        .group_by("code", start, maintain_order=True)
        .agg(col("open").first(), col("high").max(), col("low").min(), col("close").last(), col("volume").sum())
        .filter(col("volume") > 0)
        .with_columns(date=col("ts"), bar=pl.int_range(1, pl.len() + 1).over("code"))
        .collect(engine="in-memory")
    )
    day_ends = half_hours.group_by("code", seoul_date(col("ts")).alias("on")).agg(col("date").max())
    ends = day_ends.join(wanted, left_on=["on", "code"], right_on=DAY_AND_STOCK, how="semi")
    windows = (
        trailing_windows(half_hours, ends, FLOW_BARS)
        .with_columns(seoul_date(col("date", "day")))
        .filter(col("day") >= col("date") - OLDEST_HALF_HOUR)
    )
    days = windows["day"].unique()
    lengths = [(calendar.closes_at(day) - calendar.opens_at(day)) // HALF_HOUR for day in days]
    full_counts = pl.DataFrame({"day": days, "full_count": pl.Series(lengths, dtype=pl.Int64)})
    windows = windows.join(full_counts, on="day", maintain_order="left")
    # The window usually starts in mid-session, so its first day is not held to a full count.
    is_whole_day = col("day") > col("day").first()
    expected = col("full_count").filter(is_whole_day & col("day").is_first_distinct()).sum()
    present = quotient(is_whole_day.sum(), expected)
    availability = summarise(
        windows, bars_count=pl.len(), last_bar=col("ts").last(), missing_bars_pct=(1 - present).clip(0, 1)
    )
    return (
        wanted.lazy()
        .select(DAY_AND_STOCK)
        .join(availability.lazy(), on=DAY_AND_STOCK, how="left", maintain_order="left")
        .join(flow_figures(windows).lazy(), on=DAY_AND_STOCK, how="left", maintain_order="left")
        .with_columns(col("bars_count").fill_null(0))
        .with_columns(has_30min=col("bars_count") == FLOW_BARS)
        .rename({"cvd_z": "ofm_cvd_z", "bvc_5bar": "ofm_bvc_5bar"})
        .collect(engine="in-memory")
    )
