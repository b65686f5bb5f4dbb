"""What a chart reader would add: swings, volume spread analysis, candles and the volume profile.

None of it decides a gate. It shapes D2's confidence and reasoning.
"""

import polars as pl
from polars import col

from bokgi.domain.features.windows import (
    TIE_TOLERANCE,
    bars_ago,
    direction,
    exceeds,
    falls_short,
    if_window_has,
    newest,
    once_warmed_up,
    quotient,
    summarise,
)

PIVOT_SIDE = 3
SWING_BARS = 120
VSA_BARS = 20
# A month of signals, each of which looks back a month.
SIGNAL_BARS = 2 * VSA_BARS
PROFILE_BARS = 60
PROFILE_BINS = 20
LOW_VOLUME_NODE = 0.3  # Of an average bin's value.
CANDLES = 10
# What the summaries read of each bar in their windows.
SWING_COLUMNS = ("close", "pivot_high", "pivot_low")
SIGNAL_COLUMNS = (
    *("open", "high", "low", "close", "ret", "value", "volume", "halted"),
    *("effort", "width", "spring", "ceiling", "close_pos"),
)
PROFILE_COLUMNS = ("high", "low", "close", "value", "typical", "atr")
BULLISH_VSA = ["SPRING", "SOS", "STOPPING_VOLUME", "NO_SUPPLY"]

SPREAD = col("high") - col("low")
CLOSE_POSITION = quotient(col("close") - col("low"), SPREAD).clip(0, 1)
BODY_RATIO = quotient((col("close") - col("open")).abs(), SPREAD).clip(0, 1)
LOWER_WICK = (pl.min_horizontal("open", "close") - col("low")).clip(lower_bound=0)
UPPER_WICK = (col("high") - pl.max_horizontal("open", "close")).clip(lower_bound=0)


def first_match(cases: dict[str, pl.Expr]) -> pl.Expr:
    """Returns the name of the first case whose condition holds, or null if none does."""
    return pl.coalesce(pl.when(condition).then(pl.lit(name)) for name, condition in cases.items())


def is_spring() -> pl.Expr:
    """Returns whether a bar broke below the last 20 bars' low and closed back above it, in its upper half."""
    floor = once_warmed_up(VSA_BARS + 1, bars_ago(col("low").rolling_min(VSA_BARS)))
    return falls_short(col("low"), floor) & exceeds(col("close"), floor) & exceeds(CLOSE_POSITION, 0.5)


def mark_bars(bars: pl.DataFrame) -> pl.DataFrame:
    """Adds to each bar the swing high or low that it confirms, and how it compares with the 20 bars before it."""
    width = 2 * PIVOT_SIDE + 1

    def pivot(price: pl.Expr, extreme: pl.Expr) -> pl.Expr:
        # A pivot is known only three bars later, and is recorded there. Of equal prices the first counts.
        centre = price.shift(PIVOT_SIDE)
        is_pivot = (direction(centre, extreme) == 0) & (direction(centre, centre.shift()) != 0)
        return once_warmed_up(width, pl.when(is_pivot).then(centre))

    def recent_mean(value: pl.Expr) -> pl.Expr:
        return value.rolling_mean(VSA_BARS).shift().over("stock")

    # A rolling sum of zeros can keep a rounding error, which is no spread.
    usual_spread = recent_mean(SPREAD)
    return bars.with_columns(
        pivot_high=pivot(col("high"), col("high").rolling_max(width)),
        pivot_low=pivot(col("low"), col("low").rolling_min(width)),
        effort=quotient(col("volume"), recent_mean(col("volume")).round(6)),
        width=quotient(SPREAD, pl.when(usual_spread.round(6) > 0).then(usual_spread)),
        spring=is_spring(),
        ceiling=once_warmed_up(VSA_BARS + 1, bars_ago(col("high").rolling_max(VSA_BARS))),
        close_pos=CLOSE_POSITION,
    )


def _vsa_signal() -> pl.Expr:
    """Returns the name of a bar's volume spread (VSA) signal, or null if it gives none."""
    up = col("ret") > 0
    down = col("ret") < 0
    position = col("close_pos")
    forceful = exceeds(col("width"), 1.2) & (col("effort") > 1.5)
    listless = falls_short(col("width"), 0.7) & (col("effort") < 0.7) & ~col("halted")
    is_rejected = exceeds(col("high"), col("ceiling")) & falls_short(col("close"), col("ceiling"))
    return first_match(
        {
            "SPRING": col("spring"),
            "UPTHRUST": is_rejected & falls_short(position, 0.5),
            "SOS": up & forceful & exceeds(position, 0.7),
            "SOW": down & forceful & falls_short(position, 0.3),
            "STOPPING_VOLUME": down & (col("effort") > 2) & exceeds(position, 0.5),
            "BUYING_CLIMAX": up & (col("effort") > 2) & falls_short(position, 0.5),
            "NO_SUPPLY": down & listless,
            "NO_DEMAND": up & listless,
        }
    )


def _candle() -> pl.Expr:
    """Returns the name of a bar's candle shape."""
    rising = col("close") > col("open")
    body = col("body_ratio")
    is_long = ~falls_short(body, 0.7)
    return first_match(
        {
            "halted": col("halted"),
            "flat": SPREAD == 0,
            "hammer": ~falls_short(LOWER_WICK, 0.6 * SPREAD),
            "shooting_star": ~falls_short(UPPER_WICK, 0.6 * SPREAD),
            "doji": ~exceeds(body, 0.1),
            "long_bullish": rising & is_long,
            "long_bearish": is_long,
            "bullish": rising,
            "bearish": pl.lit(True),
        }
    )


def _month_total(column: str, condition: pl.Expr) -> pl.Expr:
    """Returns the aggregation that sums a column over those of the last 20 bars that meet the condition."""
    return (col(column) * ((col("age") < VSA_BARS) & condition).fill_null(False)).sum()


def volume_balance() -> dict[str, pl.Expr]:
    """Returns the aggregations, over trailing windows, that set up days' trading against down days'."""
    up = col("ret") > 0
    down = col("ret") < 0
    ratio = quotient(_month_total("value", up), _month_total("value", down))
    net_volume = _month_total("volume", up) - _month_total("volume", down)
    return {
        "up_down_amount_ratio_log": if_window_has(VSA_BARS + 1, pl.when(ratio > 0).then(ratio.log())),
        "volume_asymmetry_20d": if_window_has(VSA_BARS + 1, quotient(net_volume, _month_total("volume", up | down))),
    }


def spring_count() -> pl.Expr:
    """Returns the aggregation, over trailing windows, that counts the springs of the last 20 bars."""
    return if_window_has(SIGNAL_BARS, newest(col("spring"), VSA_BARS).sum())


def summarise_signals(windows: pl.DataFrame) -> pl.DataFrame:
    """Returns the volume spread signals and the last candles of each trailing window of marked bars."""
    strength = 1 + (col("effort") > 1.5).cast(pl.Int32) + (col("effort") > 2.5).cast(pl.Int32)
    labelled = (
        windows.lazy()
        .with_columns(body_ratio=BODY_RATIO)
        .with_columns(vsa=_vsa_signal(), vsa_strength=strength.fill_null(1), candle=_candle())
    )
    signalled = (col("age") < VSA_BARS) & col("vsa").is_not_null()
    bullish = col("vsa").is_in(BULLISH_VSA)
    signal = pl.struct(id="vsa", strength="vsa_strength", age="age")
    candle = pl.struct(date="day", type="candle", body_ratio=col("body_ratio").round(4))
    return summarise(
        labelled,
        last_signal=signal.filter(signalled).last(),
        spring_count_20d=spring_count(),
        bullish_strength_sum=if_window_has(SIGNAL_BARS, _month_total("vsa_strength", bullish)),
        bearish_strength_sum=if_window_has(SIGNAL_BARS, _month_total("vsa_strength", ~bullish)),
        **volume_balance(),
        last_10=newest(candle, CANDLES),
    )


def summarise_swings(windows: pl.DataFrame) -> pl.DataFrame:
    """Returns the pattern of the last swings in each trailing window of marked bars, and where the close stands."""
    highs = col("pivot_high").drop_nulls()
    lows = col("pivot_low").drop_nulls()
    summary = summarise(
        windows,
        higher_high=exceeds(highs, highs.shift()).last(),
        higher_low=exceeds(lows, lows.shift()).last(),
        above_swing=exceeds(col("close").last(), highs.last()),
        below_swing=falls_short(col("close").last(), lows.last()),
    )
    rising = col("higher_high") & col("higher_low")
    falling = ~col("higher_high") & ~col("higher_low")
    return summary.with_columns(
        swing_pattern=first_match(
            {
                "HH_HL": rising,
                "LH_LL": falling,
                "HH_LL": col("higher_high") & ~col("higher_low"),
                "LH_HL": ~col("higher_high") & col("higher_low"),
            }
        ),
        structure_break_stage=first_match(
            {
                "REVERSAL_UP": col("above_swing") & falling,
                "BREAK_UP": col("above_swing"),
                "REVERSAL_DOWN": col("below_swing") & rising,
                "BREAK_DOWN": col("below_swing"),
                "NONE": ~col("above_swing") & ~col("below_swing"),
            }
        ),
    )


def volume_profile(windows: pl.DataFrame) -> pl.DataFrame:
    """Returns where the close lies in the trading value by price of each trailing window of `PROFILE_BARS`.

    Daily bars do not say where within its range a day traded, so its value goes to its typical price.
    """
    low = col("low").min().over("window")
    height = (col("high").max().over("window") - low) / PROFILE_BINS

    def bin_of(price: pl.Expr) -> pl.Expr:
        return (quotient(price - col("bottom"), col("height")) + TIE_TOLERANCE).floor().clip(0, PROFILE_BINS - 1)

    bins = (
        windows.lazy()
        .filter(pl.len().over("window") == PROFILE_BARS)
        .with_columns(col("close", "atr").last().over("window"), bottom=low, height=height)
        .with_columns(bin=bin_of(col("typical")), close_bin=bin_of(col("close")))
        .with_columns(bin_value=col("value").sum().over(col("window") * PROFILE_BINS + col("bin").cast(pl.Int64)))
    )
    value = col("value")
    busiest = col("bin").filter(col("bin_value") == col("bin_value").max()).min()
    point_of_control = col("bottom").first() + (busiest + 0.5) * col("height").first()
    at_close = quotient((value * (col("bin") == col("close_bin"))).sum(), value.sum())
    return summarise(
        bins,
        poc_dist_atr=quotient(col("close").first() - point_of_control, col("atr").first()),
        in_lvn=pl.when(col("height").first() > 0).then(at_close < LOW_VOLUME_NODE / PROFILE_BINS),
        overhang_below_pct=quotient((value * falls_short(col("typical"), col("close"))).sum(), value.sum()),
    )
