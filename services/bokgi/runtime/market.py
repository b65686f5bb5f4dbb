"""The features of a span of sessions, read from one snapshot of the lake and computed when first needed.

Each read takes only the history that its figures declare, so its cost does not grow with the lake.
"""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl
from polars import col

from bokgi.domain.calendar import Calendar
from bokgi.domain.features import chart, earnings, macro, orderflow, patterns, prices, strength, themes
from bokgi.domain.features.windows import DAY_AND_STOCK, trailing
from bokgi.runtime.lake.store import Snapshot

# How far beyond its window to look for the bars of a stock that has had sessions without any.
GAP_SESSIONS = 250
# Thirteen quarters, and the 200 days for which the newest of them stays current.
EARNINGS_HISTORY = dt.timedelta(days=13 * 92 + earnings.MAX_QUARTER_AGE_DAYS)
# A series that has been silent for longer is reported as missing instead of stale.
MACRO_SILENCE = dt.timedelta(days=365)


@dataclass(frozen=True)
class Market:
    snapshot: Snapshot
    calendar: Calendar
    first: dt.date
    last: dt.date
    universe_size: int
    chosen: tuple[str, ...] | None = None
    """The stocks to study, in place of the universe."""

    def bars(self, warm_up: int, codes: Sequence[str] | None = None) -> pl.DataFrame:
        """Adjusted bars of the span, with at least `warm_up` bars up to its start where a stock has them."""
        start = self.calendar.shift(self.first, 1 - warm_up)
        recent = self._raw_bars(start, self.last, codes)
        seen = recent.group_by("code").agg(count=(col("date") <= self.first).sum(), last=col("date").max())
        short = seen.filter(col("count") < warm_up, col("last") >= self.first)["code"].to_list()
        if short:
            earliest = self.calendar.shift(start, -GAP_SESSIONS)
            recent = pl.concat([self._raw_bars(earliest, start - dt.timedelta(days=1), short), recent])
        # Files are in date order and so are a stock's rows in each: a stable sort by code is enough.
        return prices.adjust(recent.sort(col("code").str.to_integer(base=36), maintain_order=True))

    def _raw_bars(self, first: dt.date, last: dt.date, codes: Sequence[str] | None) -> pl.DataFrame:
        rows = self.snapshot.scan("bars", first, last)
        if codes is not None:
            rows = rows.filter(col("code").is_in(list(codes)))
        return rows.select(*prices.BAR_COLUMNS, "market_cap").collect()

    def _in_span(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(col("date") >= self.first)

    @cached_property
    def instruments(self) -> pl.DataFrame:
        return self.snapshot.scan("instruments").collect()

    @cached_property
    def names(self) -> dict[str, str]:
        return dict(self.instruments.select("code", "name").iter_rows())

    @cached_property
    def kospi(self) -> pl.DataFrame:
        start = self.calendar.shift(self.first, -prices.YEAR_BARS)
        return prices.benchmark(self.snapshot.scan("indices", start, self.last).filter(index="KOSPI").collect())

    @cached_property
    def macro_samples(self) -> pl.DataFrame:
        # One session more than the warm-up, so that yesterday's verdict can be recomputed.
        start = self.calendar.shift(self.first, -macro.WARM_UP_SESSIONS - 1)
        series = self.snapshot.scan("macro", start - MACRO_SILENCE).select(
            "series", "date", "value", "unit", "known_at"
        )
        spy = (
            self.snapshot.scan("us_bars", start - MACRO_SILENCE)
            .filter(symbol="SPY")
            .select(series="symbol", date="date", value=pl.coalesce("adj_close", "close"), known_at="known_at")
        )
        sessions = pl.DataFrame({"date": self.calendar.sessions(start, self.last)})
        return macro.sample(pl.concat([series, spy], how="diagonal").collect(), sessions)

    @cached_property
    def macro(self) -> pl.DataFrame:
        return macro.panel(self.macro_samples)

    @cached_property
    def screened_bars(self) -> pl.DataFrame:
        return prices.screen(self.bars(prices.SCREEN_BARS))

    @cached_property
    def stocks(self) -> pl.DataFrame:
        """Every stock with a bar, on every session of the span."""
        return prices.cross_section(self._in_span(self.screened_bars), self.kospi, self.instruments, self.universe_size)

    @cached_property
    def subjects(self) -> pl.DataFrame:
        """The (date, code) rows that get the full set of figures."""
        studied = col("in_universe") if self.chosen is None else col("code").is_in(self.chosen)
        return self.stocks.filter(studied)

    @cached_property
    def chart_bars(self) -> pl.DataFrame:
        codes = self.subjects["code"].unique().to_list()
        return chart.levels(chart.value_area(self.bars(prices.YEAR_BARS, codes)))

    @cached_property
    def charts(self) -> pl.DataFrame:
        bars = patterns.mark_bars(chart.trend(self.chart_bars))
        rows = bars.join(self.subjects, on=DAY_AND_STOCK, how="semi", maintain_order="left")
        for summarise, size in (
            (patterns.read_patterns, patterns.SWING_BARS),
            (patterns.volume_profile, patterns.PROFILE_BARS),
            (orderflow.flow, orderflow.FLOW_BARS),
        ):
            summary = summarise(trailing(bars, self.subjects, size))
            rows = rows.join(summary, on=DAY_AND_STOCK, how="left", maintain_order="left")
        return rows

    @cached_property
    def strength_paths(self) -> pl.DataFrame:
        return strength.strength_path(self.chart_bars, self.kospi, self.subjects)

    @cached_property
    def theme_members(self) -> pl.DataFrame:
        start = self.snapshot.latest_day("themes", self.first) or self.first
        return themes.membership(self.snapshot.scan("themes", start, self.last).collect(), self.instruments)

    @cached_property
    def theme_standings(self) -> pl.DataFrame:
        return themes.standings(self.stocks, self.theme_members)

    @cached_property
    def leadership(self) -> pl.DataFrame:
        return themes.leadership(self.subjects, self.theme_members, self.theme_standings)

    @cached_property
    def flows(self) -> pl.DataFrame:
        rows = self.snapshot.scan("intraday", self.first - orderflow.OLDEST_HALF_HOUR, self.last)
        wanted = col("code").is_in(self.subjects["code"].unique().implode())
        return orderflow.half_hour_flow(rows.filter(wanted).drop("known_at", "source").collect(), self.subjects)

    @cached_property
    def earnings(self) -> pl.DataFrame:
        reports = self.snapshot.scan("financials", self.first - EARNINGS_HISTORY).collect()
        return earnings.earnings(reports, self.subjects, self.instruments.filter(kind="common")["code"])
