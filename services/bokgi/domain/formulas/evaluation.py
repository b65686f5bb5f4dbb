"""Working a formula out over a frame of bars, sorted by code and date, with their `stock`, `bar` and `factor`.

Each value is in the units of its own day, so `close > 5000` means the price as it was quoted. A function over time
restates the earlier days in those units first, so that no corporate action shows as a move.
"""

from collections.abc import Callable, Hashable

import polars as pl
from msgspec import Struct
from polars import col

from bokgi.domain.formulas.functions import ACROSS_STOCKS, ARITHMETIC, COMPARISONS, LOGIC, OVER_TIME, PLAIN
from bokgi.domain.formulas.tree import UNSCALED, Formula, Scale

# Sums carry rounding from outside their window, which must not tip a tie or a threshold.
FIGURES = 11
FACTOR = col("factor")


class Population(Struct, frozen=True):
    """The rows among which stocks are compared. Two with the same `key` have the same `mask`."""

    key: Hashable
    mask: pl.Series


class Evaluator(Struct, frozen=True):
    """Evaluates formulas on one frame, and keeps what is dear to work out. `column` gives a field for each row."""

    bars: pl.DataFrame
    column: Callable[[str], pl.Series]
    _known: dict[tuple[Formula, Hashable], pl.Series] = {}

    def values(self, formula: Formula, among: Population, rows: pl.Series | None = None) -> pl.Series:
        """Returns the formula's value on the rows that `rows` marks, by default those of the population.

        What cannot be worked out, as a division by zero, is null.
        """
        mask = among.mask if rows is None else rows
        expression = self._expression(formula, among, mask)
        if formula.kind == "number":
            expression = _tidied(expression)
        return self.bars.select("bar").filter(mask).with_columns(value=expression)["value"]

    def _expression(self, formula: Formula, among: Population, mask: pl.Series | None) -> pl.Expr:
        """Returns the formula as an expression over the marked rows, or over all.

        Each window and each comparison of stocks in it is worked out already.
        """
        operation = formula.operation
        if operation == "constant":
            return pl.lit(formula.value)
        if operation == "field" or operation in OVER_TIME or operation in ACROSS_STOCKS:
            whole = self._column_of(formula, among)
            return pl.lit(whole if mask is None else whole.filter(mask))
        inputs = [self._expression(inner, among, mask) for inner in formula.inputs]
        if operation in LOGIC:
            result = LOGIC[operation](*inputs)
            return result.cast(pl.Float64) if formula.kind == "number" else result
        if formula.inputs[0].kind != "text":
            inputs = [inner.cast(pl.Float64) for inner in inputs]
        if operation in COMPARISONS:
            return COMPARISONS[operation](*(inputs if formula.inputs[0].kind == "text" else map(_tidied, inputs)))
        result = ARITHMETIC[operation](*inputs) if operation in ARITHMETIC else PLAIN[operation](*inputs)
        return _finite(result) if operation in ("**", "round") else result

    def _column_of(self, formula: Formula, among: Population) -> pl.Series:
        """Returns a field, a function over time or one across stocks, for every row."""
        if formula.operation == "field":
            return self.column(str(formula.value))
        key = (formula, None if formula.ranks_back is None else among.key)
        if key not in self._known:
            work_out = self._over_time if formula.operation in OVER_TIME else self._across_stocks
            self._known[key] = work_out(formula, among)
        return self._known[key]

    def _over_time(self, formula: Formula, among: Population) -> pl.Series:
        """Returns a function over each stock's own bars."""
        function = OVER_TIME[formula.operation]
        rows = self.bars.lazy().select("stock", "bar", "factor")
        for name, inner in zip("xy", formula.inputs, strict=False):
            restated = _restated(self._expression(inner, among, None).cast(pl.Float64), inner.scale, FACTOR)
            if inner.scale != UNSCALED and function.units not in ("level", "total"):
                # Restating leaves an unchanged price a hair off, which these would take for a move.
                restated = restated.round_sig_figs(FIGURES + 2)
            rows = rows.with_columns(restated.alias(name)).with_columns(_finite(col(name)).alias(name))
        rows = rows.with_columns(x=function.build(formula.window, formula.fewest))
        rows = rows.select(x=_restated(col("x"), formula.scale, 1 / FACTOR))
        return rows.select(_finite(col("x"))).collect().to_series()

    def _across_stocks(self, formula: Formula, among: Population) -> pl.Series:
        """Returns a function across each day's population, or each of its groups. It is null outside them."""
        inner, *groups = formula.inputs
        rows = self.bars.select("date").with_row_index().filter(among.mask)
        rows = rows.with_columns(x=self.values(inner, among).cast(pl.Float64))
        compared = rows.with_columns(self.values(group, among).alias("group") for group in groups).drop_nulls()
        found = compared.select(ACROSS_STOCKS[formula.operation].over(["date", "group"] if groups else "date"))
        everywhere = pl.repeat(None, self.bars.height, dtype=pl.Float64, eager=True)
        return everywhere.scatter(compared["index"], found.to_series())


def _restated(value: pl.Expr, scale: Scale, factor: pl.Expr) -> pl.Expr:
    """Returns the value as it is when prices are multiplied by `factor`."""
    if scale.power:
        value = value * (factor if scale.power == 1 else factor**scale.power)
    if scale.logs:
        value = value + scale.logs * factor.log()
    return value


def _finite(value: pl.Expr) -> pl.Expr:
    return pl.when(value.is_finite()).then(value)


def _tidied(value: pl.Expr) -> pl.Expr:
    """Returns the value without the digits that are only rounding, and null if it is not finite."""
    return _finite(value).round_sig_figs(FIGURES)
