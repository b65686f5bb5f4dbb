"""Windows over a frame of bars sorted by code and date, in which `bar` counts each stock's own bars."""

import polars as pl
from polars import col

DAY_AND_STOCK = ["date", "code"]
# Figures that meet a threshold are rounded, so that the order of a sum cannot tip a tie.
DECIMALS = 10


def quotient(top: pl.Expr, bottom: pl.Expr) -> pl.Expr:
    """Missing, not infinite, when the divisor is zero."""
    return pl.when(bottom != 0).then(top / bottom)


def z_of(value: pl.Expr, mean: pl.Expr, deviation: pl.Expr) -> pl.Expr:
    # Rounding leaves a constant series a tiny deviation, which must count as none.
    return pl.when(deviation > mean.abs() * 1e-9).then((value - mean) / deviation)


def z_within(value: pl.Expr) -> pl.Expr:
    return z_of(value, value.mean(), value.std())


def rolling_z(value: pl.Expr, size: int) -> pl.Expr:
    varies = value.rolling_max(size) > value.rolling_min(size)
    return pl.when(varies).then(z_of(value, value.rolling_mean(size), value.rolling_std(size)))


def after(bars: int, figure: pl.Expr) -> pl.Expr:
    """`figure` once the stock has this many bars. Until then its window reaches into the stock above."""
    return pl.when(col("bar") >= bars).then(figure)


def earlier(value: pl.Expr, bars: int = 1) -> pl.Expr:
    return after(bars + 1, value.shift(bars))


def window_sum(column: str, size: int) -> pl.Expr:
    """Added up afresh on every row: a running sum would carry rounding errors from outside the window."""
    return after(size, pl.sum_horizontal(col(column).shift(lag) for lag in range(size)))


def trailing(bars: pl.DataFrame, ends: pl.DataFrame, size: int) -> pl.DataFrame:
    """The last `size` bars up to each (date, code) of `ends`, oldest first.

    `date` becomes the window's end, `day` is the bar's own date, and `age` is 0 for the newest.
    """
    rows = (
        bars.select("date", "code", "bar")
        .with_row_index("end")
        .join(ends, on=DAY_AND_STOCK, how="semi", maintain_order="left")
        .select("date", "end", age=pl.int_ranges(col("bar").clip(upper_bound=size) - 1, -1, -1))
        .explode("age")
    )
    return bars.rename({"date": "day"})[rows["end"] - rows["age"]].hstack(rows.select("date", "age"))


def newest(value: pl.Expr, size: int) -> pl.Expr:
    """Inside an aggregation over `trailing` windows: the values of the last `size` bars."""
    return value.filter(col("age") < size)


def with_bars(size: int, figure: pl.Expr) -> pl.Expr:
    """Inside an aggregation over `trailing` windows: `figure`, if the window has this many bars."""
    return pl.when(pl.len() >= size).then(figure)
