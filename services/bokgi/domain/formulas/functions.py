"""The functions of the formula language, as polars expressions. The catalogue describes each, under `function.NAME`.

Those over time work on bars sorted by code and date, and read only a stock's own row and the rows before it.
"""

import operator
from collections.abc import Callable
from typing import Literal

import polars as pl
from msgspec import Struct
from polars import col

from bokgi.domain.features.windows import bars_ago, once_warmed_up, quotient, z_within

X = col("x")
Y = col("y")
# An exponential average is cut off where a bar's weight has fallen to e^-8 of the latest one's.
EMA_REACH = 4
WILDER_REACH = 8

Units = Literal["level", "total", "spread", "ratio", "slope"]


class OverTime(Struct, frozen=True):
    """A function of a stock's last bars of `x`, or of `x` and `y`. `build` takes the window and the fewest bars."""

    build: Callable[[int, int], pl.Expr]
    units: Units
    """How its result scales with its input: as a value of it, their sum, their difference, not at all, or as x / y."""
    inputs: int = 1
    extra_bars: int = 0
    """The bars that it needs beyond its window."""
    reach: int = 1
    """How many windows back it still reads."""
    smallest: int = 1
    takes_fewest: bool = False


def _rolling(name: str) -> Callable[[int, int], pl.Expr]:
    """Returns the builder of polars' rolling statistic of this name."""

    def build(size: int, fewest: int) -> pl.Expr:
        statistic: pl.Expr = getattr(X, f"rolling_{name}")(size, min_samples=fewest)
        return statistic.over("stock")

    return build


def _varies(value: pl.Expr, size: int, fewest: int) -> pl.Expr:
    """Returns whether the window's values differ. Rounding leaves a constant series a deviation, which is none."""
    return value.rolling_max(size, min_samples=fewest) > value.rolling_min(size, min_samples=fewest)


def _deviation(size: int, fewest: int) -> pl.Expr:
    return (X.rolling_std(size, min_samples=fewest) * _varies(X, size, fewest)).over("stock")


def _correlation(size: int, fewest: int) -> pl.Expr:
    both_vary = _varies(X, size, size) & _varies(Y, size, size)
    return pl.when(both_vary).then(pl.rolling_corr(X, Y, window_size=size)).over("stock")


def _slope(size: int, fewest: int) -> pl.Expr:
    slope = pl.rolling_cov(X, Y, window_size=size) * _varies(X, size, size) / Y.rolling_var(size)
    return pl.when(_varies(Y, size, size)).then(slope).over("stock")


def _decayed_sum(value: pl.Expr, alpha: float, reach: int) -> pl.Expr:
    """Returns the exponentially weighted sum of the last `reach` values, where a missing one counts as 0.

    Cut off so, it does not depend on how much more history was read.
    """
    # The recursion gives its first value the whole weight.
    first_weighted = value.fill_null(0) * pl.when(col("bar") == 1).then(alpha).otherwise(1.0)
    total = first_weighted.ewm_mean(alpha=alpha, adjust=False)
    return (total - (1 - alpha) ** reach * total.shift(reach, fill_value=0)).over("stock")


def _exponential_average(size: int, fewest: int) -> pl.Expr:
    alpha = 2 / (size + 1)
    known = X.is_not_null()
    average = _decayed_sum(X, alpha, EMA_REACH * size) / _decayed_sum(known.cast(pl.Float64), alpha, EMA_REACH * size)
    return pl.when(once_warmed_up(size, known.cast(pl.Int32).rolling_sum(size)) == size).then(average)


def _relative_strength_index(size: int, fewest: int) -> pl.Expr:
    move = pl.when(col("bar") > 1).then(X - X.shift())
    rises = _decayed_sum(move.clip(lower_bound=0), 1 / size, WILDER_REACH * size)
    moves = _decayed_sum(move.abs(), 1 / size, WILDER_REACH * size)
    has_moved = _varies(X, WILDER_REACH * size + 1, 1).over("stock")
    is_whole = once_warmed_up(size + 1, move.is_not_null().cast(pl.Int32).rolling_sum(size)) == size
    return pl.when(is_whole & has_moved).then(100 * rises / moves)


OVER_TIME = {
    "lag": OverTime(lambda size, _: bars_ago(X, size), "level", extra_bars=1, smallest=0),
    "change": OverTime(lambda size, _: quotient(X - bars_ago(X, size), bars_ago(X, size).abs()), "ratio", extra_bars=1),
    "delta": OverTime(lambda size, _: X - bars_ago(X, size), "spread", extra_bars=1),
    "mean": OverTime(_rolling("mean"), "level", takes_fewest=True),
    "median": OverTime(_rolling("median"), "level", takes_fewest=True),
    "sum": OverTime(_rolling("sum"), "total"),
    "std": OverTime(_deviation, "spread", smallest=2, takes_fewest=True),
    "max": OverTime(_rolling("max"), "level", takes_fewest=True),
    "min": OverTime(_rolling("min"), "level", takes_fewest=True),
    "ema": OverTime(_exponential_average, "level", reach=EMA_REACH),
    "rsi": OverTime(_relative_strength_index, "ratio", extra_bars=1, reach=WILDER_REACH, smallest=2),
    "corr": OverTime(_correlation, "ratio", inputs=2, smallest=2),
    "beta": OverTime(_slope, "slope", inputs=2, smallest=2),
}


def percentile(value: pl.Expr) -> pl.Expr:
    """Returns (rank - ½) / n among the values that are known. Ties share their mean rank."""
    return (value.rank("average") - 0.5) / value.count()


ACROSS_STOCKS: dict[str, pl.Expr] = {
    "rank": X.rank("average"),
    "percentile": percentile(X),
    "zscore": z_within(X),
}


def _both_known(first: pl.Expr, second: pl.Expr, result: pl.Expr) -> pl.Expr:
    return pl.when(first.is_not_null() & second.is_not_null()).then(result)


PLAIN: dict[str, Callable[..., pl.Expr]] = {
    "abs": lambda x: x.abs(),
    "sign": lambda x: x.sign(),
    "log": lambda x: pl.when(x > 0).then(x.log()),
    "sqrt": lambda x: pl.when(x >= 0).then(x.sqrt()),
    "round": lambda x, digits: (x * 10**digits).round() / 10**digits,
    "greater": lambda x, y: _both_known(x, y, pl.max_horizontal(x, y)),
    "lesser": lambda x, y: _both_known(x, y, pl.min_horizontal(x, y)),
    "fill": lambda x, y: pl.coalesce(x, y),
    "missing": lambda x: x.is_null(),
}
"""Functions of one stock's figures on one day."""
TAKES_TWO = ("round", "greater", "lesser", "fill")
ARITHMETIC: dict[str, Callable[[pl.Expr, pl.Expr], pl.Expr]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": quotient,
    "**": operator.pow,
}
COMPARISONS: dict[str, Callable[[pl.Expr, pl.Expr], pl.Expr]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
LOGIC: dict[str, Callable[..., pl.Expr]] = {
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "if": lambda test, then, otherwise: pl.when(test).then(then).when(~test).then(otherwise),
}
FUNCTIONS = (*OVER_TIME, *ACROSS_STOCKS, *PLAIN)
