"""The features of a span of sessions, read from one snapshot of the lake and computed when first needed.

Each read takes only the history that its figures declare, so its cost does not grow with the lake.
"""

import datetime as dt
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import polars as pl
from polars import col

from bokgi.domain.calendar import Calendar
from bokgi.domain.errors import BadInput
from bokgi.domain.features import chart, earnings, macro, orderflow, patterns, prices, strength, themes
from bokgi.domain.features.windows import DAY_AND_STOCK, DECIMALS, look_up_columns, quotient, trailing_windows
from bokgi.domain.formulas.tree import Formula, lookback_of
from bokgi.domain.selection import Selection, select_picks
from bokgi.domain.strategy import GIVEN, AverageGate, Rules, Strategy, Universe
from bokgi.lib.market.bars import BarReader
from bokgi.lib.market.formulas import Panel
from bokgi.lib.store.lake.store import Snapshot
from bokgi.lib.store.lake.tables import TABLES
from bokgi.lib.store.once import get_or_compute, once

T = TypeVar("T")
# Over a longer span, reading every stock's year of warm-up is cheaper than reading the subjects' bars again.
LONG_SPAN = dt.timedelta(days=90)
# Thirteen quarters, and the 200 days for which the newest of them stays current.
EARNINGS_HISTORY = dt.timedelta(days=13 * 92 + earnings.MAX_QUARTER_AGE_DAYS)
# A series that has been silent for longer is reported as missing instead of stale.
MACRO_SILENCE = dt.timedelta(days=365)
PRICE_DETAIL = ("open", "high", "low", "close", "volume", "value", "ret", "factor")
AVERAGE_COLUMNS = ("close_vs_average", "previous_close_vs_average", "average_vs_trend")
# The frames that figures come from: who else needs each, and the columns that it gives.
SOURCES = {
    "leadership": (("D4",), ("primary_theme", "as_of", "theme_n", "theme_rank", "theme_rs", "rs_vs_theme")),
    "area_bars": (("D2",), ("run", "accel_ratio")),
    "chart_bars": ((), ("high_proximity_52w",)),
    "flows": (("D5",), ("has_30min", "ofm_cvd_z", "ofm_bvc_5bar")),
    "earnings": (("D6", "earnings_yield"), ("ea_z", "sue", "op_income_ttm")),
}


@dataclass(frozen=True)
class Market:
    """Discovery's figures for the sessions from `first` to `last`. Each frame is computed when first read."""

    snapshot: Snapshot
    calendar: Calendar
    first: dt.date
    last: dt.date
    universe_size: int
    """How many of the most traded stocks are in the universe."""
    chosen: tuple[str, ...] | None = None
    """The stocks to study, in place of the universe."""
    universes: tuple[Universe, ...] = ()
    """Those that formulas choose. Their stocks are in the universe too."""
    given_scores: pl.DataFrame | None = field(default=None, compare=False, repr=False)
    """A caller's own `given` score for each (date, code)."""
    warm_up: int = field(default=prices.SCREEN_BARS, compare=False)
    """How many bars of every stock are read. Formulas that look no further back need no read of their own."""
    wider: "Market | None" = field(default=None, compare=False, repr=False)
    """The market that this one is the end of."""
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False, compare=False, repr=False)

    @classmethod
    def of(
        cls, snapshot: Snapshot, calendar: Calendar, first: dt.date, last: dt.date, universes: Iterable[Universe]
    ) -> "Market":
        """Returns the market whose universe has the stocks of all of these."""
        distinct = dict.fromkeys(universes)
        size = max((universe.most_traded or 0 for universe in distinct), default=0)
        return cls(
            snapshot, calendar, first, last, size, universes=tuple(one for one in distinct if not one.most_traded)
        )

    def since(self, first: dt.date) -> "Market":
        """Returns the market of the sessions from `first` on, which shares this one's bars."""
        return self if first == self.first else replace(self, first=first, wider=self)

    def bars(self, warm_up: int, codes: Sequence[str] | None = None) -> pl.DataFrame:
        """Returns adjusted bars of the span, with at least `warm_up` bars up to its start where a stock has them."""
        return self._bar_reader.adjusted(warm_up, codes)

    @once
    def _bar_reader(self) -> BarReader:
        return BarReader(self.snapshot, self.calendar, self.first, self.last)

    @property
    def _screened_warm_up(self) -> int:
        return max(self.warm_up, prices.YEAR_BARS) if self.last - self.first > LONG_SPAN else self.warm_up

    def _in_span(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Drops the warm-up rows that come before the span."""
        return rows.filter(col("date") >= self.first)

    @once
    def instruments(self) -> pl.DataFrame:
        """Returns the Korean listing."""
        return self.snapshot.scan("instruments").collect()

    @once
    def names(self) -> dict[str, str]:
        """Returns each stock's name by its code."""
        return dict(zip(self.instruments["code"].to_list(), self.instruments["name"].to_list(), strict=True))

    @once
    def kospi(self) -> pl.DataFrame:
        """Returns KOSPI's closes and returns, with a year of warm-up."""
        start = self.calendar.shift(self.first, -prices.YEAR_BARS)
        bars = self.snapshot.scan("indices", start, self.last).filter(index="KOSPI").select("date", "open", "close")
        return prices.kospi_figures(bars.collect(engine="in-memory"))

    @once
    def macro_samples(self) -> pl.DataFrame:
        """Returns each macro series as it was known on each session."""
        # One session more than the warm-up, so that yesterday's verdict can be recomputed.
        start = self.calendar.shift(self.first, -macro.WARM_UP_SESSIONS - 1)
        series = self.snapshot.vintages("macro", start - MACRO_SILENCE).select(
            "series", "date", "value", "unit", "known_at"
        )
        spy = (
            self.snapshot.scan("us_bars", start - MACRO_SILENCE)
            .filter(symbol="SPY")
            .select(series="symbol", date="date", value=pl.coalesce("adj_close", "close"), known_at="known_at")
        )
        sessions = pl.DataFrame({"date": self.calendar.sessions(start, self.last)})
        return macro.sample_as_known(pl.concat([series, spy], how="diagonal").collect(), sessions)

    @once
    def macro(self) -> pl.DataFrame:
        """Returns the macro gate's figures for each session."""
        return macro.macro_figures(self.macro_samples)

    @once
    def screened_bars(self) -> pl.DataFrame:
        """Returns every stock's bars, warm-up included, with the figures that the universe is chosen by."""
        # A copy of this market may have been made to begin earlier still.
        if self.wider and self.wider.first <= self.first:
            return self.wider.screened_bars
        return prices.with_screen_figures(self.bars(self._screened_warm_up))

    @once
    def stocks(self) -> pl.DataFrame:
        """Returns a row for every stock with a bar, on every session of the span."""
        stocks = prices.cross_section(
            self._in_span(self.screened_bars.drop(*PRICE_DETAIL)), self.kospi, self.instruments, self.universe_size
        )
        for number, universe in enumerate(self.universes):
            panel = self.panel(universe.formulas)
            members = panel.table(panel.members(universe)).with_columns(inside=True)
            inside = look_up_columns(stocks, members, ["inside"]).to_series().fill_null(False)
            stocks = stocks.with_columns(inside.alias(f"universe_{number}"), in_universe=col("in_universe") | inside)
        return stocks

    def inside(self, universe: Universe) -> pl.Expr:
        """Returns whether a row of `stocks` is in this universe, which is one that the market was opened for."""
        if universe.most_traded:
            return (col("liquidity_rank") <= universe.most_traded).fill_null(False)
        return col(f"universe_{self.universes.index(universe)}")

    def panel(self, chain: Sequence[Formula]) -> Panel:
        """Returns the whole market with the history that these formulas read. They are as for `lookback_of`."""
        lookback = lookback_of(chain)
        warm_up = max(lookback.bars, self._screened_warm_up)

        def read() -> pl.DataFrame:
            is_read = warm_up == self._screened_warm_up
            return self.screened_bars if is_read else prices.with_screen_figures(self.bars(warm_up))

        bars = self.kept(("bars", warm_up), read)
        return self.kept(("panel", warm_up, lookback.sessions), lambda: Panel(self, bars, lookback.sessions))

    def thin_fields(self, rules: Rules) -> dict[str, float]:
        """Returns the coverage of each field of the rules that most of their stocks lack."""
        if not rules.has_fields_beside_bars:
            return {}
        scored = rules.formulas[len(rules.universe.formulas) :]
        return self.panel(rules.formulas).thin_fields(rules.universe, scored)

    def formula_values(self, universe: Universe, formulas: Mapping[str, Formula]) -> pl.DataFrame:
        """Returns each (date, code, stock) of the universe with the value of each formula among its stocks."""
        panel = self.panel([*universe.formulas, *formulas.values()])
        return panel.table(panel.members(universe), **formulas)

    @once
    def subjects(self) -> pl.DataFrame:
        """Returns the (date, code) rows that get the full set of figures."""
        studied = col("in_universe") if self.chosen is None else col("code").is_in(self.chosen)
        return self.stocks.filter(studied)

    @once
    def subject_bars(self) -> pl.DataFrame:
        """Returns the subjects' bars with a year of warm-up."""
        if self._screened_warm_up >= prices.YEAR_BARS:
            bars = self.screened_bars.drop("market", "market_cap", "value_20d", "stk_ret_60d", "suspect")
            return bars.filter(col("stock").is_in(self.subjects["stock"].unique().implode()))
        return self.bars(prices.YEAR_BARS, self.subjects["code"].unique().to_list())

    @once
    def area_bars(self) -> pl.DataFrame:
        """Returns `subject_bars` with each bar's value area."""
        return chart.with_value_area(self.subject_bars)

    @once
    def chart_bars(self) -> pl.DataFrame:
        """Returns `area_bars` with the chart's price levels."""
        return chart.with_atr_and_extremes(self.area_bars)

    @once
    def charts(self) -> pl.DataFrame:
        """Returns each subject's trend, patterns, volume profile and daily order flow."""
        bars = patterns.mark_bars(chart.with_slopes(self.chart_bars))
        rows = (
            self._in_span(bars).lazy().join(self.subjects.lazy(), on=DAY_AND_STOCK, how="semi", maintain_order="left")
        )
        for summary_of, size, columns in (
            (chart.summarise_trend, chart.TREND_BARS, chart.TREND_COLUMNS),
            (patterns.summarise_swings, patterns.SWING_BARS, patterns.SWING_COLUMNS),
            (patterns.summarise_signals, patterns.SIGNAL_BARS, patterns.SIGNAL_COLUMNS),
            (patterns.volume_profile, patterns.PROFILE_BARS, patterns.PROFILE_COLUMNS),
            (orderflow.flow_figures, orderflow.FLOW_BARS, orderflow.FLOW_COLUMNS),
        ):
            summary = summary_of(trailing_windows(bars.select(*DAY_AND_STOCK, "bar", *columns), self.subjects, size))
            rows = rows.join(summary.lazy(), on=DAY_AND_STOCK, how="left", maintain_order="left")
        return rows.collect(engine="in-memory")

    @once
    def strength_paths(self) -> pl.DataFrame:
        """Returns the course of each subject's lead over KOSPI."""
        return strength.strength_path(self.chart_bars, self.kospi, self.subjects)

    @once
    def theme_members(self) -> pl.DataFrame:
        """Returns which stocks belong to which themes, from the latest snapshot at the span's start onwards."""
        start = self.snapshot.latest_day("themes", self.first) or self.first
        return themes.membership(self.snapshot.scan("themes", start, self.last).collect(), self.instruments)

    @once
    def theme_standings(self) -> pl.DataFrame:
        """Returns each stock's rank within each of its themes."""
        ranked = themes.member_ranks(self.stocks, self.theme_members)
        return ranked.drop("primary").join(self.theme_members, on=["theme_id", "stock"], maintain_order="left")

    @once
    def leadership(self) -> pl.DataFrame:
        """Returns each subject's primary theme, with that theme's strength and the subject's place in it."""
        return themes.leadership(self.subjects, self.theme_members, self.stocks)

    @once
    def flows(self) -> pl.DataFrame:
        """Returns each subject's order flow, from its half-hour bars."""
        rows = self.snapshot.scan("intraday", self.first - orderflow.OLDEST_HALF_HOUR, self.last)
        wanted = col("code").is_in(self.subjects["code"].unique().implode())
        bars = rows.filter(wanted).select(TABLES["intraday"].columns.names())
        return orderflow.half_hour_flow(bars.collect(), self.subjects, self.calendar)

    @once
    def earnings(self) -> pl.DataFrame:
        """Returns each subject's earnings figures, from the reports that had been filed."""
        reports = self.snapshot.scan("financials", self.first - EARNINGS_HISTORY).collect()
        return earnings.earnings_as_known(reports, self.subjects, self.instruments.filter(kind="common")["code"])

    def figures(self, strategy: Strategy, more: Iterable[str] = ()) -> pl.DataFrame:
        """Returns one row for each subject, with what the strategy's gates and score read, and the terms in `more`."""
        needs = {*strategy.stock_gates, *strategy.score.weights, *more}
        gate = strategy.gates.D2
        rows = self.terms(needs - {"D2"} if isinstance(gate, AverageGate) else needs)
        if isinstance(gate, AverageGate):
            rows = rows.hstack(self.averages(gate.average_bars, gate.trend_bars))
        rows = self.with_score_figures(rows, strategy)
        return rows if self.chosen else rows.filter(self.subjects.select(self.inside(strategy.universe)).to_series())

    def averages(self, average_bars: int, trend_bars: int) -> pl.DataFrame:
        """Returns where the close stands against these moving averages, in the order of the subjects."""
        sizes = (average_bars, trend_bars)
        return self._subject_columns(
            sizes, lambda: chart.with_moving_averages(self.subject_bars, *sizes), AVERAGE_COLUMNS
        )

    def with_score_figures(self, rows: pl.DataFrame, rules: Rules) -> pl.DataFrame:
        """Adds to (date, code, stock) rows the figures that the score reads and that they lack."""
        if rules.score.given:
            if self.given_scores is None:
                raise BadInput("error.strategy_scores_not_given")
            return rows.hstack(look_up_columns(rows, self.given_scores, [GIVEN]))
        lacking = {name: formula for name, formula in rules.score.formulas.items() if name not in rows}
        if not lacking:
            return rows
        found = look_up_columns(rows, self.formula_values(rules.universe, lacking), list(lacking))
        return rows.hstack(found.cast(pl.Float64))

    def terms(self, names: Iterable[str]) -> pl.DataFrame:
        """Returns one row for each subject, with these of discovery's terms, and what these gates read."""
        needs = set(names)
        rows = self.subjects.select(
            *DAY_AND_STOCK,
            "stock",
            "liquidity_rank",
            "stock_rs",
            "market_cap",
            turnover=quotient(col("value_20d"), col("market_cap")).round(DECIMALS),
        )
        wanted = {name: columns for name, (users, columns) in SOURCES.items() if needs & {*users, *columns}}
        # Each keeps one core busy for most of its time, and polars releases the interpreter while it works.
        with ThreadPoolExecutor(2) as pool:
            for found in pool.map(
                lambda name: self._subject_columns(name, partial(getattr, self, name), wanted[name]), wanted
            ):
                rows = rows.hstack(found)
        if "op_income_ttm" in rows:
            rows = rows.with_columns(earnings_yield=quotient(col("op_income_ttm"), col("market_cap")).round(DECIMALS))
        return rows

    def _subject_columns(
        self, key: Hashable, frame: Callable[[], pl.DataFrame], columns: Sequence[str]
    ) -> pl.DataFrame:
        """Returns these columns of a frame in the order of the subjects, cached for a grid's other variants."""
        return self.kept(key, lambda: look_up_columns(self.subjects, frame(), columns))

    def kept(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Computes once, and caches, something that follows from this market and the key alone."""
        return get_or_compute(self._cache, key, compute)

    def select(self, strategy: Strategy) -> Selection:
        """Applies the strategy's gates and score to every session of the span."""
        return select_picks(self.figures(strategy), self._in_span(self.macro), strategy)
