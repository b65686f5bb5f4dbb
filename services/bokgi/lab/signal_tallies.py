"""The signals that are measured, and what followed each on every session, as sums that a record is made of."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from polars import col

from bokgi.domain import signals
from bokgi.domain.features import chart, orderflow, patterns
from bokgi.domain.features.windows import DAY_AND_STOCK, rounded, summarise, trailing_windows
from bokgi.domain.formulas.fields import TERMS
from bokgi.domain.strategy import ChartGate, Strategy, require_gate
from bokgi.lab.derived.catalogue import DISCOVERY_TABLES, MACRO
from bokgi.lab.derived.store import Item
from bokgi.lab.derived.tables import Table
from bokgi.lab.history import History
from bokgi.lib.market.features import Market

HORIZONS = (5, 20)
ENTRY_SCENARIOS = ("transition_to_imb_up_confirmed", "imb_up_acceleration_confirmed")
MIN_CROSS_SECTION = 10
TALLIES = ("fired", "hits", "expected", "gain", "known", "rose", "all_gain", "ic", "has_ic", "value")
# One session's stocks over one horizon.
WINDOW = ("session", "hold")


@dataclass(frozen=True)
class Probe:
    """A signal to measure. It `fires` among the rows that have its `field`."""

    name: str
    group: str
    side: str
    field: str
    fires: pl.Expr


def rank_ic(figure: str, outcome: str) -> pl.Expr:
    """Returns the rank correlation of two columns over one day's stocks. Null if they are few, or either is flat."""
    # fill_nan would work the correlation out twice.
    correlation = pl.corr(figure, outcome, method="spearman").replace(np.nan, None)
    return pl.when(pl.len() >= MIN_CROSS_SECTION).then(correlation)


def probes_of(strategy: Strategy) -> Iterator[Probe]:
    """Yields all that is measured: the named signals, D2's entry scenarios, and the top fifth of each score term."""
    for group, rules in (
        ("macro", (*signals.REGIME_SIGNALS, *signals.macro_signals(strategy.macro_gate))),
        ("chart", signals.CHART_SIGNALS),
        ("order_flow", signals.flow_signals(require_gate(strategy.gates.D5))),
    ):
        yield from (Probe(rule.name, group, rule.side, rule.field, rule.expression()) for rule in rules)
    yield from (Probe(name, "chart", "bull", "run", col("scenario") == name) for name in ENTRY_SCENARIOS)
    for term in TERMS:
        top = col(term).rank("average").over(WINDOW) > 0.8 * pl.len().over(WINDOW) + 0.5
        yield Probe(signals.top_fifth_name(term), "score", "bear" if term == "turnover" else "bull", term, top)


def signal_figures_of(strategy: Strategy) -> Table:
    """Returns the table of the universe's stocks, with every figure that a stock signal reads."""
    item = Item("signal-figures", DISCOVERY_TABLES, strategy.digest)
    return Table(item, lambda market: _stock_figures(market, strategy), strategy.universe)


def tallies_of(strategy: Strategy, history: History) -> Table:
    """Returns the table of the `TALLIES` of each `probe`, by its number, for each `session` and `hold`.

    A row's date is that on which its window closes.
    """
    item = Item("signal-tallies", (*DISCOVERY_TABLES, *MACRO.item.tables), strategy.digest)
    return Table(item, lambda market: _tallies(history, strategy, market.first, market.last))


def _stock_figures(market: Market, strategy: Strategy) -> pl.DataFrame:
    gate = strategy.gates.D2
    assert isinstance(gate, ChartGate)
    figures = market.figures(strategy, TERMS)
    bars = market.chart_bars.with_columns(spring=patterns.is_spring(), close_pos=patterns.CLOSE_POSITION)
    daily = bars.join(market.subjects, on=["date", "stock"], how="semi")
    parts = [
        daily.select(*DAY_AND_STOCK, "close_pos", scenario=chart.scenario(gate)),
        market.flows.select(*DAY_AND_STOCK, "lower_upper_wick_ratio", "buy_pres_sell_pres_diff"),
    ]
    # These chart figures need a window of bars apiece, and change slowly: each week's first session is enough.
    calendar = market.calendar
    sessions = calendar.sessions(market.first, market.last)
    weekly = [day for day in sessions if calendar.shift(day, -1) < day - dt.timedelta(days=day.weekday())]
    sampled = figures.select(DAY_AND_STOCK).filter(col("date").is_in(pl.Series(weekly, dtype=pl.Date).implode()))
    prices = bars.select(*DAY_AND_STOCK, "bar", "open", "high", "low", "close", "volume", "value")
    month = trailing_windows(prices.hstack(bars.select("ret", "spring")), sampled, orderflow.FLOW_BARS)
    profiled = trailing_windows(prices.hstack(bars.select("typical", "atr")), sampled, patterns.PROFILE_BARS)
    parts += [
        summarise(month, **patterns.volume_balance(), spring_count_20d=patterns.spring_count()),
        orderflow.flow_figures(month).select(*DAY_AND_STOCK, "bvc_5bar", "absorption_score_last"),
        patterns.volume_profile(profiled),
    ]
    for part in parts:
        figures = figures.join(part, on=DAY_AND_STOCK, how="left", maintain_order="left")
    probes = [probe for probe in probes_of(strategy) if probe.group != "macro"]
    read = dict.fromkeys(probe.field for probe in probes)
    # Rounded, so that no tie depends on how much history was read with the bars.
    return figures.select("date", "stock", "scenario", *(rounded(col(name).cast(pl.Float64)) for name in read))


def _tallies(history: History, strategy: Strategy, first: dt.date, last: dt.date) -> pl.DataFrame:
    """Returns the tallies of the windows that close from `first` to `last`."""
    closing = range(history.session_of[first], history.session_of[last] + 1)
    signalled = range(max(closing.start - 1 - max(HORIZONS), 0), closing.stop)
    stocks = history.with_indices(history.rows(signal_figures_of(strategy), signalled))
    days = history.rows(MACRO, signalled).join(history.session_table, on="date", maintain_order="left")
    stock_rows = []
    macro_rows = []
    for hold in HORIZONS:
        closes = (col("session") + 1 + hold).is_between(closing[0], closing[-1])
        stock_rows.append(history.with_forward_returns(stocks.filter(closes), hold).with_columns(hold=hold))
        macro_rows.append(_kospi_forward(days.filter(closes), history, hold).with_columns(hold=hold))
    cases = {False: pl.concat(stock_rows).lazy(), True: pl.concat(macro_rows).lazy()}
    tallies = (
        _tally(probe, cases[probe.group == "macro"]).with_columns(probe=number)
        for number, probe in enumerate(probes_of(strategy))
    )
    found = pl.concat(tallies).sort("session", "hold", "probe").collect(engine="in-memory")
    return found.with_columns(date=history.session_table["date"].gather(found["session"] + 1 + found["hold"]))


def _kospi_forward(days: pl.DataFrame, history: History, hold: int) -> pl.DataFrame:
    """Adds KOSPI's return over `hold` sessions from the next open, as `excess`."""
    entry = days["session"].to_numpy() + 1
    return days.with_columns(excess=history.kospi_open[entry + hold] / history.kospi_open[entry] - 1)


def _tally(probe: Probe, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Returns each of the `TALLIES` by window, summed over the rows that have the signal's figure."""
    fired = col("fires")
    rose = col("excess") > 0
    return (
        rows.drop_nulls(probe.field)
        .select(*WINDOW, "excess", value=col(probe.field).cast(pl.Float64), fires=probe.fires)
        .group_by(WINDOW)
        .agg(
            col("value").first(),
            fired=fired.sum(),
            hits=(fired & rose).sum(),
            expected=fired.sum() * rose.mean(),
            gain=(col("excess") * fired).sum(),
            known=pl.len(),
            rose=rose.sum(),
            all_gain=col("excess").sum(),
            ic=rank_ic("value", "excess"),
        )
        .with_columns(has_ic=col("ic").is_not_null())
        .with_columns(col(TALLIES).cast(pl.Float64).fill_null(0))
    )
