"""Builds D1's package."""

import datetime as dt
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace
from polars import col

from bokgi.domain.features.macro import EXPECTED
from bokgi.domain.gates import macro_rule
from bokgi.domain.packages import build_package, fields_for
from bokgi.domain.signals import REGIME_SIGNALS, Evidence, best_grade, fired_signals, macro_signals
from bokgi.domain.strategy import Strategy
from bokgi.lib.market.features import Market
from bokgi.lib.market.guards import market_stress
from bokgi_contracts.discovery.agents.macro import D1Input, Derivatives, Liquidity, Rates, Sentiment

GRADED_BLOCKS: dict[str, type[Struct]] = {
    "liquidity": Liquidity,
    "sentiment": Sentiment,
    "rates": Rates,
    "derivatives": Derivatives,
}


def macro_packages(market: Market, strategy: Strategy, codes: Sequence[str], evidence: Evidence) -> list[D1Input]:
    """Builds D1's one package, which is about the whole market: `codes` is not read."""
    # Yesterday's verdict is recomputed by rule, so that no run depends on which other dates have run.
    recent = market.macro.tail(2).with_columns(verdict=macro_rule(strategy.macro_gate).verdict)
    yesterday, today = recent.rows(named=True)
    series = market.macro_samples.filter(date=market.last)
    observed: dict[str, dt.date] = dict(series.drop_nulls("value").select("series", "observed_on").iter_rows())
    signals = macro_signals(strategy.macro_gate)
    graded = {}
    for name, block in GRADED_BLOCKS.items():
        block_signals = [signal for signal in (*REGIME_SIGNALS, *signals) if signal.field in block.__struct_fields__]
        graded[name] = fields_for(block, {**today, "evidence_grade": best_grade(block_signals, evidence)})
    package = build_package(
        D1Input,
        {
            **today,
            **graded,
            "s317_active_signals": fired_signals(signals, today, evidence),
            "is_option_expiry": market.calendar.is_option_expiry(market.last),
            "yesterday_d1_verdict": yesterday["verdict"],
            "missing_series": [name for name in EXPECTED if name not in observed],
            "stale_data": series.filter(col("stale"))["series"].to_list(),
            "lagging_series": series.filter(col("lagging") & ~col("stale"))["series"].to_list(),
            "observed_on": observed,
        },
    )
    return [replace(package, stress=market_stress(market.snapshot, market.last))]
