"""Formulas over the whole market: each field's column, and the universe that a strategy's formulas choose."""

import datetime as dt
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl
from msgspec import Struct
from polars import col

from bokgi.domain.errors import BadInput
from bokgi.domain.features import prices, themes
from bokgi.domain.features.windows import look_up_columns
from bokgi.domain.formulas.evaluation import Evaluator, Population
from bokgi.domain.formulas.fields import FIELDS, Source
from bokgi.domain.formulas.parser import near_names
from bokgi.domain.formulas.tree import Formula
from bokgi.domain.strategy import Universe
from bokgi.lib.market import fundamentals
from bokgi.lib.store.lake.store import Snapshot
from bokgi.lib.store.once import get_or_compute, once

if TYPE_CHECKING:
    from bokgi.lib.market.features import Market

EVERY_STOCK = 10**6
# A stock's bars reach further back than as many sessions if it has missed some.
SPARE_SESSIONS = 10
# A field that fewer of a universe's stocks have is named beside the result.
LEAST_COVERAGE = 0.5
COMPANY_DATA: dict[Source, Callable[[Snapshot, pl.DataFrame], pl.DataFrame]] = {
    "ratios": fundamentals.ratios,
    "results": fundamentals.trailing_results,
    "dividends": fundamentals.dividend_yields,
    "net_buying": fundamentals.net_buying,
}
QUOTED_CLOSE = (col("close") / col("factor")).round(4)
IN_KOSPI = pl.when(col("common") & (col("market") == "KOSPI")).then("market_cap")
FROM_BARS = {
    **{name: (col(name) / col("factor")).round(4) for name in ("open", "high", "low", "close")},
    "volume": (col("volume") * col("factor")).round(),
    "shares": (col("market_cap") / QUOTED_CLOSE).round(),
    "value": col("value").cast(pl.Float64),
    "market_cap": col("market_cap").cast(pl.Float64),
    "ret": pl.when(col("bar") > 1).then("ret"),
    "market": col("market").cast(pl.String).replace("KOSDAQ GLOBAL", "KOSDAQ"),
    "code": col("code"),
    "index_weight": (IN_KOSPI / IN_KOSPI.sum().over("date")).fill_null(0),
}


class Panel(Struct, frozen=True, dict=True):
    """A market's bars with the warm-up that some formulas need, and its other data for the last `sessions` of that."""

    market: "Market"
    screened: pl.DataFrame
    sessions: int
    _cache: dict[Any, Any] = {}

    @once
    def bars(self) -> pl.DataFrame:
        """Every stock's adjusted bars, with whether it is a common share of KOSPI or KOSDAQ."""
        return self.screened.with_columns(common=prices.is_common(self.market.instruments))

    @once
    def in_span(self) -> pl.Series:
        return self.bars["date"] >= self.market.first

    @once
    def eligible(self) -> Population:
        """The common shares that traded that day and are not suspect: those that any universe is chosen from."""
        return Population("eligible", self.bars.select(prices.ELIGIBLE).to_series())

    @once
    def evaluator(self) -> Evaluator:
        return Evaluator(self.bars, self.column)

    def passing(self, universe: Universe) -> Population:
        """Returns the eligible stocks that meet the universe's condition."""
        if universe.condition is None:
            return self.eligible

        def choose() -> Population:
            assert universe.condition
            self._require_industries(universe.condition)
            meets = self.evaluator.values(universe.condition, self.eligible).fill_null(False)
            return self._population(universe.where, self.eligible.mask.arg_true().filter(meets))

        return get_or_compute(self._cache, ("where", universe.where), choose)

    def _require_industries(self, condition: Formula) -> None:
        """Raises BadInput if the condition names an industry that no stock has."""
        known = self.market.instruments["industry"].drop_nulls().unique().sort().to_list()
        for name in condition.texts_compared_with("industry"):
            if name not in known:
                raise BadInput("error.formula_industry", name=name, near=near_names(name, known))

    def members(self, universe: Universe) -> Population:
        """Returns the stocks of the universe: those that pass, and of them the first in its order. Ties go by code."""
        passing = self.passing(universe)
        if universe.size is None:
            return passing

        def choose() -> Population:
            order = self.evaluator.values(universe.ordering, passing).cast(pl.Float64)
            rows = self.bars.select("date").with_row_index().filter(passing.mask).with_columns(order=order).drop_nulls()
            first = rows.filter((-col("order")).rank("ordinal").over("date") <= universe.size)
            return self._population(universe, first["index"])

        return get_or_compute(self._cache, universe, choose)

    def _population(self, key: Hashable, rows: pl.Series) -> Population:
        """Returns the population of the bars that have these indices."""
        return Population(key, pl.repeat(False, self.bars.height, eager=True).scatter(rows, True))

    def table(self, among: Population, **formulas: Formula) -> pl.DataFrame:
        """Returns the span's (date, code, stock) rows of a population, with each formula's value among them."""
        rows = self.in_span & among.mask
        values = {name: self.evaluator.values(formula, among, rows) for name, formula in formulas.items()}
        return self.bars.select("date", "code", "stock").filter(rows).with_columns(**values)

    def coverage(self, names: Sequence[str], among: Population) -> dict[str, float | None]:
        """Returns, for each field, the share of the population's rows in the span that have it. None with no rows."""
        rows = self.in_span & among.mask
        known = {name: self.column(name).filter(rows) for name in names}
        return {name: round(values.count() / len(values), 4) if len(values) else None for name, values in known.items()}

    def _fields_asked(self, universe: Universe, formulas: Sequence[Formula]) -> Iterator[tuple[str, Population]]:
        """Yields each field that stocks may lack, with the stocks that it is asked of."""
        asked = [(formulas, self.members(universe))]
        if universe.size:
            asked.append(([universe.ordering], self.passing(universe)))
        if universe.condition:
            asked.append(([universe.condition], self.eligible))
        for group, among in asked:
            names = (name for formula in group for name in formula.fields())
            yield from ((name, among) for name in names if FIELDS[name].source != "bars")

    def thin_fields(self, universe: Universe, formulas: Sequence[Formula]) -> dict[str, float]:
        """Returns the coverage of each field that most of the stocks lack, among those that it is asked of."""
        shares = ((name, self.coverage([name], among)[name]) for name, among in self._fields_asked(universe, formulas))
        return {name: share for name, share in shares if share is not None and share < LEAST_COVERAGE}

    def thin_days(self, universe: Universe, formulas: Sequence[Formula]) -> dict[str, list[dt.date]]:
        """Returns, by field, the span's days on which most of the stocks that it is asked of lack it."""
        thin = {}
        for name, among in self._fields_asked(universe, formulas):
            known = self.bars.select("date", known=self.column(name).is_not_null()).filter(self.in_span & among.mask)
            if days := known.group_by("date").mean().filter(col("known") < LEAST_COVERAGE)["date"].sort().to_list():
                thin[name] = days
        return thin

    def days_without_data(self, formulas: Sequence[Formula]) -> set[dt.date]:
        """Returns the span's days on which no eligible stock has one of the fields that these formulas read."""
        names = {name for formula in formulas for name in formula.fields()}
        known = self.bars.select("date", **{name: self.column(name).is_not_null() for name in names})
        by_day = known.filter(self.in_span & self.eligible.mask).group_by("date").agg(pl.all().any())
        return set(by_day.filter(~pl.all_horizontal(True, *names))["date"])

    def column(self, name: str) -> pl.Series:
        """Returns a field for each row of the bars."""
        return get_or_compute(self._cache, ("field", name), lambda: self._read(name))

    def _read(self, name: str) -> pl.Series:
        """Reads a field. All but those of the bars are null before the sessions that are needed."""
        source = FIELDS[name].source
        if source == "bars":
            return self.bars.select(FROM_BARS[name]).to_series()
        rows = self._recent_rows
        if source in COMPANY_DATA:
            read = COMPANY_DATA[source]
            found = get_or_compute(self._cache, source, lambda: read(self.market.snapshot, rows.drop("index")))[name]
        elif source == "discovery":
            found = look_up_columns(rows, self._whole_market.terms([name]), [name]).to_series()
        elif name == "industry":
            industries = self.market.instruments.select("code", "industry")
            found = rows.join(industries, on="code", how="left", maintain_order="left")["industry"]
        elif name == "theme":
            found = themes.with_primary_theme(rows, self._whole_market.theme_members)["primary_theme"]
        else:
            closes = self._whole_market.kospi.select("date", "kospi_close")
            found = rows.join(closes, on="date", how="left", maintain_order="left")["kospi_close"]
        places = pl.repeat(None, self.bars.height, dtype=pl.UInt32, eager=True)
        return found.gather(places.scatter(rows["index"], pl.int_range(rows.height, dtype=pl.UInt32, eager=True)))

    @once
    def _whole_market(self) -> "Market":
        """The market with every eligible stock as a subject, over the sessions that are needed."""
        back = self.sessions - 1 + SPARE_SESSIONS if self.sessions > 1 else 0
        first = self.market.calendar.shift(self.market.first, -back) if back else self.market.first
        return replace(self.market, first=first, universe_size=EVERY_STOCK, universes=(), chosen=None)

    @once
    def _recent_rows(self) -> pl.DataFrame:
        """The rows of the sessions that are needed, each with its index among the bars."""
        rows = self.bars.with_row_index().filter(col("date") >= self._whole_market.first)
        return rows.select("index", "date", "code", "stock", QUOTED_CLOSE, "market_cap")
