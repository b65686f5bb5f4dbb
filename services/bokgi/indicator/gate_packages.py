"""Builds each gate's packages: the market's figures under the names that the agents know."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl
from polars import col

from bokgi.domain.features.chart import area_position, scenario
from bokgi.domain.features.windows import DAY_AND_STOCK, z_within
from bokgi.domain.packages import build_package
from bokgi.domain.signals import CHART_SIGNALS, Evidence, fired_signals, flow_signals
from bokgi.domain.strategy import AverageGate, ChartGate, Strategy, require_gate
from bokgi.indicator.candidates import in_won, rows_of
from bokgi.indicator.macro_package import macro_packages
from bokgi.indicator.theme_package import theme_packages
from bokgi.lib.market.features import Market
from bokgi_contracts.core.common import Gate, Package
from bokgi_contracts.discovery.agents.chart import D2Input
from bokgi_contracts.discovery.agents.earnings import D6Input
from bokgi_contracts.discovery.agents.orderflow import D5Input
from bokgi_contracts.discovery.agents.strength import D3Input

DRIFT_SESSIONS = 60
USUAL_AVERAGES = (20, 60)


def chart_packages(market: Market, strategy: Strategy, codes: Sequence[str], evidence: Evidence) -> list[D2Input]:
    """Builds D2's package for each stock, with prices in won."""
    gate = strategy.gates.D2
    average_bars, trend_bars = USUAL_AVERAGES
    if isinstance(gate, AverageGate):
        average_bars = gate.average_bars
        trend_bars = gate.trend_bars
    averaged = market.subjects.select(DAY_AND_STOCK).hstack(market.averages(average_bars, trend_bars))
    figures = market.charts.join(averaged, on=DAY_AND_STOCK).with_columns(
        average_bars=average_bars,
        trend_bars=trend_bars,
        va_position=area_position(),
        close=in_won("close"),
        atr_14=in_won("atr"),
        value_area_low=in_won("area_low"),
        value_area_high=in_won("area_high"),
        l2_scenario=scenario(gate) if isinstance(gate, ChartGate) else None,
    )
    return [
        build_package(D2Input, {**row, "s317_signals_active": fired_signals(CHART_SIGNALS, row, evidence)})
        for row in rows_of(figures, market, codes)
    ]


def strength_packages(market: Market, strategy: Strategy, codes: Sequence[str], evidence: Evidence) -> list[D3Input]:
    """Builds D3's package for each stock."""
    figures = market.stocks.with_columns(
        stock_rs_60d="stock_rs", rs_60d="stock_rs", rs_z_cs=z_within(pl.when("member").then("stock_rs"))
    ).join(market.strength_paths, on=DAY_AND_STOCK)
    return [build_package(D3Input, row) for row in rows_of(figures, market, codes)]


def flow_packages(market: Market, strategy: Strategy, codes: Sequence[str], evidence: Evidence) -> list[D5Input]:
    """Builds D5's package for each stock."""
    signals = flow_signals(require_gate(strategy.gates.D5))
    return [
        build_package(D5Input, {**row, "s317_signals_active": fired_signals(signals, row, evidence)})
        for row in rows_of(market.flows.with_columns(cvd_z_40bar="ofm_cvd_z", bvc_5bar="ofm_bvc_5bar"), market, codes)
    ]


def earnings_packages(market: Market, strategy: Strategy, codes: Sequence[str], evidence: Evidence) -> list[D6Input]:
    """Builds D6's package for each stock."""
    figures = market.earnings.with_columns(
        ea_z_cs="ea_z",
        days_since_report=(col("date") - col("report_date")).dt.total_days(),
        is_in_pead_window=col("report_date") >= market.calendar.shift(market.last, -DRIFT_SESSIONS),
        missing_data=col("ea_z").is_null(),
    )
    return [build_package(D6Input, row) for row in rows_of(figures, market, codes)]


class Builder(NamedTuple):
    """How one gate's packages are made."""

    build: Callable[[Market, Strategy, Sequence[str], Evidence], Sequence[Package]]
    frames: tuple[str, ...] = ()
    """The market's slow frames that it reads, which can be computed before the gate is reached."""


BUILDERS: dict[Gate, Builder] = {
    "D1": Builder(macro_packages),
    "D2": Builder(chart_packages, frames=("charts",)),
    "D3": Builder(strength_packages, frames=("strength_paths",)),
    "D4": Builder(theme_packages, frames=("leadership", "theme_standings")),
    "D5": Builder(flow_packages, frames=("flows",)),
    "D6": Builder(earnings_packages, frames=("earnings",)),
}
