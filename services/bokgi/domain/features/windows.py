"""Windows over a frame of bars sorted by code and date, in which `bar` counts each stock's own bars."""

from collections.abc import Sequence

import polars as pl
from polars import col

DAY_AND_STOCK = ["date", "code"]
# Figures that meet a threshold are rounded, so that the order of a sum cannot tip a tie.
DECIMALS = 10
# Above the rounding error of adjusted prices, and far below a tick.
TIE_TOLERANCE = 1e-9


def quotient(top: pl.Expr, bottom: pl.Expr) -> pl.Expr:
    """Returns `top / bottom`, which is null and not infinite where the divisor is zero."""
    return pl.when(bottom != 0).then(top / bottom)


def rounded(figure: pl.Expr) -> pl.Expr:
    """Rounds a figure of adjusted prices with halves up, since its last bit depends on where their factor began."""
    return (figure * (1 + 1e-14)).round(DECIMALS)


def exceeds(value: pl.Expr, level: pl.Expr | float) -> pl.Expr:
    """Returns whether a value is above a level that is not negative. Adjusting prices must not break their tie."""
    return value > level * (1 + TIE_TOLERANCE)


def falls_short(value: pl.Expr, level: pl.Expr | float) -> pl.Expr:
    """Returns whether a value is below a level that is not negative, by more than a tie."""
    return value < level * (1 - TIE_TOLERANCE)


def direction(value: pl.Expr, level: pl.Expr) -> pl.Expr:
    """Returns 1 where a value `exceeds` a level, -1 where it `falls_short`, and 0 for a tie."""
    return exceeds(value, level).cast(pl.Int8) - falls_short(value, level).cast(pl.Int8)


def z_of(value: pl.Expr, mean: pl.Expr, deviation: pl.Expr) -> pl.Expr:
    """Returns the value's z-score, or null where there is no deviation."""
    # Rounding leaves a constant series a tiny deviation, which must count as none.
    return pl.when(deviation > mean.abs() * 1e-9).then((value - mean) / deviation)


def z_within(value: pl.Expr) -> pl.Expr:
    """Returns each value's z-score among the values of its column or group."""
    return z_of(value, value.mean(), value.std())


def rolling_z(value: pl.Expr, size: int) -> pl.Expr:
    """Returns each value's z-score among the last `size` values, or null where they are all the same."""
    varies = value.rolling_max(size) > value.rolling_min(size)
    return pl.when(varies).then(z_of(value, value.rolling_mean(size), value.rolling_std(size)))


def once_warmed_up(bars: int, figure: pl.Expr) -> pl.Expr:
    """Returns `figure` once the stock has this many bars, and null before.

    Until then the figure's window reaches into the rows of the stock above.
    """
    return pl.when(col("bar") >= bars).then(figure)


def bars_ago(value: pl.Expr, bars: int = 1) -> pl.Expr:
    """Returns the value that the same stock had this many bars before, or null."""
    return once_warmed_up(bars + 1, value.shift(bars))


def window_sums(bars: pl.LazyFrame, size: int, **values: pl.Expr) -> pl.LazyFrame:
    """Adds each value's sum over the last `size` bars.

    A running sum would carry rounding errors in from outside the window. These are built from the window's
    own values, by doubling: sums of 2, 4, 8 and so on, put together as the binary digits of `size` say.
    """
    names = list(values)
    bars = bars.with_columns(**values, **{f"single_{name}": value for name, value in values.items()})
    covered = 1
    for digit in f"{size:b}"[1:]:
        bars = bars.with_columns(col(names) + col(names).shift(covered))
        covered *= 2
        if digit == "1":
            bars = bars.with_columns(col(name) + col(f"single_{name}").shift(covered) for name in names)
            covered += 1
    return bars.drop(f"single_{name}" for name in names).with_columns(once_warmed_up(size, col(names)))


def stock_number(code: pl.Expr) -> pl.Expr:
    """Returns a code as an integer of the same order. Millions of rows join and group far faster on it."""
    return code.str.to_integer(base=36, dtype=pl.UInt32)


def stock_runs(rows: pl.DataFrame) -> pl.LazyFrame:
    """Returns each run of one stock's rows: its `code`, the index of its `start`, and the index after its `end`."""
    runs = rows.lazy().select(col("code").rle().struct.unnest())
    return runs.select(code="value", start=col("len").cum_sum() - col("len"), end=col("len").cum_sum())


def in_stock_order(rows: pl.DataFrame) -> pl.DataFrame:
    """Sorts the rows by code, stably, by moving whole runs of rows as the lake's files hold them."""
    runs = stock_runs(rows).sort("code", maintain_order=True)
    order = runs.select(pl.int_ranges("start", "end", dtype=pl.UInt32).explode())
    return rows[order.collect(engine="in-memory").to_series()]


def previous_of_stock(rows: pl.DataFrame, column: str) -> pl.Series:
    """Returns each row's value in its stock's row before, for rows in the order of the lake's files."""
    runs = stock_runs(rows).collect(engine="in-memory")
    last_values = runs.with_columns(last=rows[column].gather(runs["end"] - 1))
    carried = last_values.select(col("last").shift().over("code")).to_series()
    return rows[column].shift().scatter(runs["start"], carried)


def look_up_columns(rows: pl.DataFrame, many: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Returns these columns of `many` for each (date, stock) of `rows`, in their order; null where it has none."""
    # One integer key, and a hash table of the small side only: several times faster than a plain left join.
    stock = col("stock") if "stock" in many else stock_number(col("code"))
    wanted = rows.select(key=col("date").cast(pl.Int64) * 2**32 + col("stock"))
    found = many.lazy().select(*columns, key=col("date").cast(pl.Int64) * 2**32 + stock)
    found = found.filter(col("key").is_in(wanted["key"].implode()))
    return (
        wanted.lazy().join(found, on="key", how="left", maintain_order="left").drop("key").collect(engine="in-memory")
    )


def trailing_windows(bars: pl.DataFrame, ends: pl.DataFrame, size: int) -> pl.DataFrame:
    """Returns the last `size` bars up to each (date, code) of `ends`, oldest first.

    `date` becomes the window's end, `day` is the bar's own date, `age` is 0 for the newest, and `window` numbers the
    windows.
    """
    rows = (
        bars.lazy()
        .select("date", "code", "bar")
        .with_row_index("end")
        # Spares the join the warm-up rows.
        .filter(col("date") >= pl.lit(ends["date"]).min())
        .join(ends.lazy(), on=DAY_AND_STOCK, how="semi", maintain_order="left")
        .select("date", "end", age=pl.int_ranges(col("bar").clip(upper_bound=size) - 1, -1, -1))
        .explode("age")
        .select("date", "age", window=col("end").set_sorted(), row=col("end") - col("age"))
        .collect(engine="in-memory")
    )
    places = rows.drop_in_place("row")
    return bars.rename({"date": "day"})[places].hstack(rows)


def summarise(windows: pl.DataFrame | pl.LazyFrame, **aggregations: pl.Expr) -> pl.DataFrame:
    """Returns each trailing window's (date, code) with these aggregations of its bars."""
    summary = windows.lazy().group_by("window").agg(col(DAY_AND_STOCK).first(), **aggregations)
    return summary.drop("window").collect(engine="in-memory")


def newest(value: pl.Expr, size: int) -> pl.Expr:
    """Returns the values of the last `size` bars, inside an aggregation over trailing windows."""
    return value.filter(col("age") < size)


def if_window_has(size: int, figure: pl.Expr) -> pl.Expr:
    """Returns `figure` if the window has this many bars, inside an aggregation over trailing windows."""
    return pl.when(pl.len() >= size).then(figure)
