"""Working a formula out over a frame of bars, sorted by code and date, with their `stock`, `bar` and `factor`.

Each value is in the units of its own day, so `close > 5000` means the price as it was quoted. A function over time
restates the earlier days in those units first, so that no corporate action shows as a move.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import polars as pl
from polars import col

from bokgi.domain.formulas.functions import ACROSS_STOCKS, ARITHMETIC, COMPARISONS, LOGIC, OVER_TIME, PLAIN
from bokgi.domain.formulas.tree import Formula, Scale

# Sums carry rounding from outside their window, which must not tip a tie or a threshold.
FIGURES = 11
FACTOR = col("factor")


@dataclass(frozen=True)
class Population:
    """The rows among which stocks are compared. Two with the same `key` have the same `mask`."""

    key: Hashable
    mask: pl.Series = field(compare=False)


@dataclass(frozen=True)
class Evaluator:
    """Evaluates formulas on one frame, and keeps what is dear to work out. `column` gives a field for each row."""

    bars: pl.DataFrame
    column: Callable[[str], pl.Series]
    _known: dict[tuple[Formula, Population | None], pl.Series] = field(default_factory=dict)

    def values(self, formula: Formula, among: Population) -> pl.Series:
        """Returns the formula's value on each row. What cannot be worked out, as a division by zero, is null."""
        expression = self._expression(formula, among)
        if formula.kind == "number":
            expression = _tidied(expression)
        return self.bars.select("bar").with_columns(value=expression)["value"]

    def numbers(self, formula: Formula, among: Population) -> pl.Series:
        """Returns the values as numbers, with 1 and 0 for a condition."""
        return self.values(formula, among).cast(pl.Float64)

    def _expression(self, formula: Formula, among: Population) -> pl.Expr:
        """Returns the formula as an expression, in which each window and comparison of stocks is worked out already."""
        operation = formula.operation
        if operation == "constant":
            return pl.lit(formula.value)
        if operation == "field":
            return pl.lit(self.column(str(formula.value)))
        if operation in OVER_TIME or operation in ACROSS_STOCKS:
            key = (formula, None if formula.ranks_back is None else among)
            if key not in self._known:
                work_out = self._over_time if operation in OVER_TIME else self._across_stocks
                self._known[key] = work_out(formula, among)
            return pl.lit(self._known[key])
        inputs = [self._expression(inner, among) for inner in formula.inputs]
        if operation in LOGIC:
            result = LOGIC[operation](*inputs)
            return result.cast(pl.Float64) if formula.kind == "number" else result
        if formula.inputs[0].kind != "text":
            inputs = [inner.cast(pl.Float64) for inner in inputs]
        if operation in COMPARISONS:
            return COMPARISONS[operation](*(inputs if formula.inputs[0].kind == "text" else map(_tidied, inputs)))
        result = ARITHMETIC[operation](*inputs) if operation in ARITHMETIC else PLAIN[operation](*inputs)
        return _finite(result) if operation in ("**", "round") else result

    def _over_time(self, formula: Formula, among: Population) -> pl.Series:
        """Returns a function over each stock's own bars."""
        rows = self.bars.select("stock", "bar", "factor")
        for name, inner in zip("xy", formula.inputs, strict=False):
            restated = _restated(self._expression(inner, among).cast(pl.Float64), inner.scale, FACTOR)
            rows = rows.with_columns(_finite(restated).alias(name))
        result = OVER_TIME[formula.operation].build(formula.window, formula.fewest)
        rows = rows.with_columns(x=result)
        return rows.select(_finite(_restated(col("x"), formula.scale, 1 / FACTOR))).to_series()

    def _across_stocks(self, formula: Formula, among: Population) -> pl.Series:
        """Returns a function across each day's population, or each of its groups. It is null outside them."""
        inner, *groups = formula.inputs
        rows = self.bars.select("date").with_columns(x=self._expression(inner, among).cast(pl.Float64))
        rows = rows.with_columns(self._expression(group, among).alias("group") for group in groups)
        compared = rows.with_row_index().filter(among.mask).with_columns(_tidied(col("x")).alias("x")).drop_nulls()
        found = compared.select(ACROSS_STOCKS[formula.operation].over(rows.drop("x").columns)).to_series()
        return pl.repeat(None, rows.height, dtype=pl.Float64, eager=True).scatter(compared["index"], found)


def _restated(value: pl.Expr, scale: Scale, factor: pl.Expr) -> pl.Expr:
    """Returns the value as it is when prices are multiplied by `factor`."""
    if scale.power:
        value = value * (factor if scale.power == 1 else factor**scale.power)
    if scale.logs:
        value = value + scale.logs * factor.log()
    # Restating leaves an unchanged price a hair off, which would count as a move.
    return value.round_sig_figs(FIGURES + 2) if scale != Scale() else value


def _finite(value: pl.Expr) -> pl.Expr:
    return pl.when(value.is_finite()).then(value)


def _tidied(value: pl.Expr) -> pl.Expr:
    """Returns the value without the digits that are only rounding, and null if it is not finite."""
    return _finite(value).round_sig_figs(FIGURES)
