"""What followed each signal, 5 and 20 sessions on, from the next open and before costs.

A stock signal is compared with the rest of the same day's universe, so that a good month for the market
cannot flatter it. A macro signal is compared with all days.
"""

import datetime as dt
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from polars import col

from bokgi.domain import signals
from bokgi.domain.estimates import Floats, estimate, estimate_difference, rounded
from bokgi.domain.features import chart, orderflow, patterns
from bokgi.domain.features.windows import DAY_AND_STOCK, trailing_windows
from bokgi.domain.formulas.fields import TERMS
from bokgi.domain.strategy import ChartGate, Strategy, require_gate
from bokgi.lab.history import History
from bokgi_contracts.core.evidence import Estimate, Horizon, SignalRecord

HORIZONS = (5, 20)
ENTRY_SCENARIOS = ("transition_to_imb_up_confirmed", "imb_up_acceleration_confirmed")
MIN_CROSS_SECTION = 10
TWO_STAR_MARGINS = 1.5  # Of the 95% interval's half-width: about three standard errors.
TALLIES = ("fired", "hits", "expected", "gain", "known", "rose", "all_gain", "ic", "has_ic", "value")


@dataclass(frozen=True)
class Probe:
    """A signal to measure. It `fires` among the rows that have its `field`."""

    name: str
    group: str
    side: str
    field: str
    fires: pl.Expr


def signal_records(history: History, strategy: Strategy, dates: Iterable[dt.date]) -> dict[dt.date, list[SignalRecord]]:
    """Returns every signal's record as of each of these days, from the windows that had closed by then."""
    stocks = history.with_indices(_stock_figures(history, strategy))
    days = history.session_table.join(history.market.macro, on="date", maintain_order="left")
    macro_rows = {hold: _kospi_forward(days, history, hold) for hold in HORIZONS}
    stock_rows = {hold: history.with_forward_returns(stocks, hold) for hold in HORIZONS}
    probes = list(_probes(strategy))
    tallies = {}
    for probe in probes:
        rows = macro_rows if probe.group == "macro" else stock_rows
        for hold in HORIZONS:
            tallies[probe.name, hold] = _tally(probe, rows[hold], history)

    def record(probe: Probe, day: dt.date) -> SignalRecord:
        closed = {hold: max(history.session_of[day] - hold, 0) for hold in HORIZONS}
        measure = _macro_horizon if probe.group == "macro" else _stock_horizon
        d5, d20 = (
            measure({name: column[: closed[hold]] for name, column in tallies[probe.name, hold].items()}, hold)
            for hold in HORIZONS
        )
        grade = _grade(d20.lift, probe.side)
        return SignalRecord(
            name=probe.name, group=probe.group, side=probe.side, through=day, grade=grade, d5=d5, d20=d20
        )

    return {day: [record(probe, day) for probe in probes] for day in dates}


def rank_ic(figure: str, outcome: str) -> pl.Expr:
    """Returns the rank correlation of two columns over one day's stocks. Null if they are few, or either is flat."""
    # fill_nan would work the correlation out twice.
    correlation = pl.corr(figure, outcome, method="spearman").replace(np.nan, None)
    return pl.when(pl.len() >= MIN_CROSS_SECTION).then(correlation)


def _probes(strategy: Strategy) -> Iterator[Probe]:
    """Yields all that is measured: the named signals, D2's entry scenarios, and the top fifth of each score term."""
    for group, rules in (
        ("macro", (*signals.REGIME_SIGNALS, *signals.macro_signals(strategy.macro_gate))),
        ("chart", signals.CHART_SIGNALS),
        ("order_flow", signals.flow_signals(require_gate(strategy.gates.D5))),
    ):
        yield from (Probe(rule.name, group, rule.side, rule.field, rule.expression()) for rule in rules)
    yield from (Probe(name, "chart", "bull", "run", col("scenario") == name) for name in ENTRY_SCENARIOS)
    for term in TERMS:
        top = col(term).rank("average").over("session") > 0.8 * pl.len().over("session") + 0.5
        yield Probe(signals.top_fifth_name(term), "score", "bear" if term == "turnover" else "bull", term, top)


def _stock_figures(history: History, strategy: Strategy) -> pl.DataFrame:
    """Returns each (date, code) of the universe with every figure that a stock signal reads."""
    market = history.market
    gate = strategy.gates.D2
    assert isinstance(gate, ChartGate)
    figures = market.figures(strategy, TERMS)
    # These chart figures need a window of bars apiece, and change slowly: each week's first session is enough.
    weekly = history.session_table.filter(col("date").dt.truncate("1w").is_first_distinct())
    sampled = figures.select(DAY_AND_STOCK).join(weekly, on="date", how="semi")
    bars = market.chart_bars.with_columns(spring=patterns.is_spring(), close_pos=patterns.CLOSE_POSITION)
    prices = bars.select(*DAY_AND_STOCK, "bar", "open", "high", "low", "close", "volume", "value")
    month = trailing_windows(prices.hstack(bars.select("ret", "spring")), sampled, orderflow.FLOW_BARS)
    for more in (
        bars.join(market.subjects, on=["date", "stock"], how="semi").select(
            *DAY_AND_STOCK, "close_pos", scenario=chart.scenario(gate)
        ),
        month.group_by(DAY_AND_STOCK).agg(**patterns.volume_balance(), spring_count_20d=patterns.spring_count()),
        orderflow.flow_figures(month).select(*DAY_AND_STOCK, "bvc_5bar", "absorption_score_last"),
        patterns.volume_profile(
            trailing_windows(prices.hstack(bars.select("typical", "atr")), sampled, patterns.PROFILE_BARS)
        ),
        market.flows.select(*DAY_AND_STOCK, "lower_upper_wick_ratio", "buy_pres_sell_pres_diff"),
    ):
        figures = figures.join(more, on=DAY_AND_STOCK, how="left", maintain_order="left")
    return figures


def _kospi_forward(days: pl.DataFrame, history: History, hold: int) -> pl.DataFrame:
    """Adds KOSPI's return over `hold` sessions from the next open, as `excess`, and drops the unfinished days."""
    opens = pl.Series(history.kospi_open)
    return days.with_columns(excess=opens.shift(-1 - hold) / opens.shift(-1) - 1).drop_nulls("excess")


def _tally(probe: Probe, rows: pl.DataFrame, history: History) -> dict[str, Floats]:
    """Returns each of the `TALLIES` by session, summed over the rows that have the signal's figure."""
    fired = col("fires")
    rose = col("excess") > 0
    known = rows.select(*dict.fromkeys(("session", "excess", probe.field, *probe.fires.meta.root_names())))
    sums = (
        known.drop_nulls(probe.field)
        .select("session", "excess", value=col(probe.field).cast(pl.Float64), fires=probe.fires)
        .group_by("session")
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
    )
    dense = history.session_table.join(sums, on="session", how="left", maintain_order="left")
    return {name: dense[name].cast(pl.Float64).fill_null(0).to_numpy() for name in TALLIES}


def _stock_horizon(tally: dict[str, Floats], hold: int) -> Horizon:
    """Returns a stock signal's record over one horizon, against the same days' universe."""
    fired = tally["fired"]
    return Horizon(
        hit_rate=estimate(tally["hits"], fired, hold, share=True),
        base_rate=estimate(tally["expected"], fired, hold).mean,
        lift=estimate(tally["hits"] - tally["expected"], fired, hold),
        excess_return=estimate(tally["gain"], fired, hold),
        rank_ic=estimate(tally["ic"], tally["has_ic"], hold),
        excess_vs_base=estimate(tally["gain"] - fired * tally["all_gain"] / np.maximum(tally["known"], 1), fired, hold),
    )


def _macro_horizon(tally: dict[str, Floats], hold: int) -> Horizon:
    """Returns a macro signal's record over one horizon, against all days."""
    fired = tally["fired"]
    known = tally["known"]
    # With one case a day, the rank correlation is the mean product of the standardised ranks.
    products = np.zeros_like(known)
    present = known > 0
    ranks = [_ranks(tally[name][present]) for name in ("value", "all_gain")]
    varies = present.sum() >= MIN_CROSS_SECTION and all(rank.std() > 0 for rank in ranks)
    if varies:
        products[present] = np.prod([(rank - rank.mean()) / rank.std() for rank in ranks], axis=0)
    excess = estimate_difference((tally["gain"], fired), (tally["all_gain"], known), hold)
    return Horizon(
        hit_rate=estimate(tally["hits"], fired, hold, share=True),
        base_rate=rounded(tally["rose"].sum() / known.sum()) if present.any() else None,
        lift=estimate_difference((tally["hits"], fired), (tally["rose"], known), hold),
        excess_return=excess,
        excess_vs_base=excess,
        rank_ic=estimate(products, known if varies else np.zeros_like(known), hold),
    )


def _ranks(values: Floats) -> Floats:
    """Returns the values' ranks. Equal values share the mean of theirs."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2


def _grade(lift: Estimate, side: str) -> str | None:
    """Returns a signal's grade, or None if it has too few cases for an interval.

    Stars go to a hit rate that is apart from the base rate, on the side that the signal claims.
    """
    if lift.mean is None or lift.low is None:
        return None
    margins = (lift.mean if side == "bull" else -lift.mean) / max(lift.mean - lift.low, 1e-9)
    if margins > TWO_STAR_MARGINS:
        return "★★"
    return "★" if margins > 1 else "none"
