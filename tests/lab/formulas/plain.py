"""Formulas worked out plainly: one stock and one day at a time, from prices restated as of that day.

A formula is a field's name, a number, or a tuple of an operation and its arguments.
"""

import math
import statistics
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from hypothesis import strategies as st

PRICES = ("open", "high", "low", "close")
WINDOWS = ("lag", "change", "delta", "mean", "median", "sum", "std", "max", "min", "ema", "rsi")
ACROSS = ("rank", "percentile", "zscore")


def text_of(formula):
    if not isinstance(formula, tuple):
        return str(formula)
    name, *arguments = formula
    texts = [text_of(argument) for argument in arguments]
    return f"{name}({', '.join(texts)})" if name.isalpha() else f"({f' {name} '.join(texts)})"


def _grown(inner):
    size = st.integers(2, 6)
    return st.one_of(
        st.tuples(st.sampled_from(WINDOWS), inner, size),
        st.tuples(st.sampled_from(ACROSS), inner),
        st.tuples(st.sampled_from(ACROSS), inner, st.just("industry")),
        st.tuples(st.sampled_from(["*", "/"]), inner, inner | st.just(3)),
        st.tuples(st.just("abs"), inner),
    )


FIELDS = st.sampled_from([*PRICES, "volume", "value", "market_cap"])
LEAVES = st.one_of(
    FIELDS,
    st.tuples(st.sampled_from(["-", "+", ">"]), st.just("close"), st.sampled_from(PRICES[:3])),
    st.tuples(st.sampled_from(["corr", "beta"]), st.sampled_from(PRICES), st.just("volume"), st.integers(4, 6)),
    st.tuples(st.just("delta"), st.tuples(st.just("log"), FIELDS), st.integers(1, 3)),
)
FORMULAS = st.recursive(LEAVES, _grown, max_leaves=4)


def _weighted(values, alpha):
    """The exponentially weighted sum of values that are newest first."""
    return sum(value * (1 - alpha) ** age for age, value in enumerate(values) if value is not None)


@dataclass(frozen=True, eq=False, repr=False)
class PlainMarket:
    """`bars` has each stock's rows as quoted, oldest first and on the same days. `splits` are (code, day, ratio)."""

    bars: dict
    industries: dict
    splits: tuple

    @cache  # noqa: B019 - one market lasts as long as its tests
    def value(self, formula, code, day, as_of):
        """The formula on `day`, in the shares of `as_of`."""
        if isinstance(formula, int):
            return formula
        if isinstance(formula, str):
            ratio = math.prod(ratio for own, on, ratio in self.splits if own == code and day < on <= as_of)
            power = -1 if formula in PRICES else 1 if formula == "volume" else 0
            return self.bars[code][day][formula] * ratio**power
        name, *arguments = formula
        if name in ACROSS:
            return self._across(name, arguments, code, day)
        if name in (*WINDOWS, "corr", "beta"):
            *inputs, size = arguments
            reach = {"ema": 4 * size, "rsi": 8 * size + 1}.get(name, size + 1)
            days = range(day, max(day - reach, -1), -1)
            return _over_time(name, size, *([self.value(x, code, on, as_of) for on in days] for x in inputs))
        values = [self.value(argument, code, day, as_of) for argument in arguments]
        if None in values or (name == "/" and not values[1]):
            return None
        x, y = values[0], values[-1]
        if name == "log":
            return math.log(x)
        return {"+": x + y, "-": x - y, "*": x * y, ">": float(x > y), "abs": abs(x), "/": x / (y or 1)}[name]

    def _across(self, name, arguments, code, day):
        peers = [other for other in self.bars if len(arguments) == 1 or self.industries[other] == self.industries[code]]
        found = {other: self.value(arguments[0], other, day, day) for other in peers}
        values = {other: float(f"{value:.10g}") for other, value in found.items() if value is not None}
        if code not in values:
            return None
        own = values[code]
        if name == "zscore":
            varies = len(set(values.values())) > 1
            return (own - statistics.fmean(values.values())) / statistics.stdev(values.values()) if varies else None
        rank = sum(value < own for value in values.values()) + (list(values.values()).count(own) + 1) / 2
        return rank if name == "rank" else (rank - 0.5) / len(values)


def _over_time(name, size, xs, ys=None):
    """A function of values that are newest first."""
    if name in ("lag", "change", "delta"):
        then = xs[size] if len(xs) > size else None
        if name == "lag" or then is None or xs[0] is None:
            return then if name == "lag" else None
        return xs[0] - then if name == "delta" else (xs[0] - then) / abs(then) if then else None
    needed = size + (name == "rsi")
    if len(xs) < needed or None in xs[:needed]:
        return None
    window = xs[:size]
    if name == "ema":
        alpha = 2 / (size + 1)
        return _weighted(xs, alpha) / _weighted([None if x is None else 1 for x in xs], alpha)
    if name == "rsi":
        moves = [x - before if None not in (x, before) else 0 for x, before in pairwise(xs)]
        total = _weighted(map(abs, moves), 1 / size)
        return 100 * _weighted([max(move, 0) for move in moves], 1 / size) / total if total else None
    if ys:
        slope = statistics.linear_regression(ys[:size], window).slope
        return slope if name == "beta" else statistics.correlation(window, ys[:size])
    simple = {"mean": statistics.fmean, "median": statistics.median, "std": statistics.stdev}
    return (simple | {"sum": math.fsum, "max": max, "min": min})[name](window)
