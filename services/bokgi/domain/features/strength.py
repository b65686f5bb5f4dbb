"""How a stock came by its relative strength: steadily, or in a few leaps."""

import polars as pl
from polars import col

from bokgi.domain.features.prices import SCREEN_BARS, STRENGTH_BARS, stock_return
from bokgi.domain.features.windows import if_window_has, newest, once_warmed_up, summarise, trailing_windows

WEEK = 5
MONTH = 20
LONG_AVERAGE = 200
RUN_UP_SESSIONS = 5
# A lead over KOSPI of this much in the sessions up to a pick means that the move had already begun.
STEEP_RUN_UP = 0.1


def strength_path(bars: pl.DataFrame, kospi: pl.DataFrame, wanted: pl.DataFrame) -> pl.DataFrame:
    """Returns how steadily each (date, code) of `wanted` has beaten KOSPI over its last 60 bars."""
    close = col("close")
    compared = bars.join(kospi, on="date", how="left", maintain_order="left").select(
        "date",
        "code",
        "bar",
        "close",
        rs_5d=stock_return(WEEK) - col("kospi_ret_5d"),
        rs_20d=stock_return(MONTH) - col("kospi_ret_20d"),
        beat=col("ret") > col("kospi_ret_1d"),
        ma200_above=once_warmed_up(LONG_AVERAGE, close > close.rolling_mean(LONG_AVERAGE)),
    )
    beat = newest(col("beat"), STRENGTH_BARS)
    streaks = beat.rle()
    weeks = col("rs_5d").filter(col("age") % WEEK == 0, col("age") < STRENGTH_BARS)
    losing_streaks = streaks.struct.field("len") * ~streaks.struct.field("value")
    return summarise(
        trailing_windows(compared, wanted, SCREEN_BARS),
        **{name: col(name).last() for name in ("rs_5d", "rs_20d", "ma200_above")},
        monotonic_up_pct=if_window_has(SCREEN_BARS, (weeks > 0).mean()),
        recent_20d_drawdown=if_window_has(MONTH, close.last() / newest(close, MONTH).max() - 1),
        days_above_kospi_60d=if_window_has(SCREEN_BARS, beat.sum()),
        max_consec_below=if_window_has(SCREEN_BARS, losing_streaks.max()),
    )
