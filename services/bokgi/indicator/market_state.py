"""The state of the whole market, as D7's suggested exposure needs it."""

from dataclasses import replace

from polars import col

from bokgi.domain.exposure import NO_CEILING, exposure_for, last_suggested, market_extreme
from bokgi.domain.features.macro import EXPECTED
from bokgi.domain.gates import macro_alarm, macro_confidence, macro_rule, passes
from bokgi.domain.guards import with_stress
from bokgi.domain.packages import convert_or_stop, fields_for
from bokgi.domain.strategy import Strategy
from bokgi.lib.market.features import Market
from bokgi_contracts.discovery.agents.selection import MarketState

# How far before a spell of stress to look for the last day on which D1 let a share be suggested.
SESSIONS_BEFORE_STRESS = 20


def market_state(market: Market, strategy: Strategy) -> MarketState:
    """Returns whether KOSPI is at an extreme, the figures that say so, and the most exposure that stress allows."""
    kospi = market.kospi.row(-1, named=True)
    state = {
        "market_extreme_regime": market_extreme(kospi["kospi_drawdown_60d"], kospi["kospi_vs_ma60"]),
        "exposure_ceiling": _exposure_ceiling(market, strategy),
    }
    return convert_or_stop(MarketState, fields_for(MarketState, kospi | state), f"market_{market.last}")


def _exposure_ceiling(market: Market, strategy: Strategy) -> float:
    """Returns the share that was last suggested before today, if the market is stressed.

    The earlier days are worked out again by rule, so that no run depends on which other dates have run.
    """
    kospi = with_stress(market.kospi.rename({"kospi_close": "close"}))
    if not kospi["stressed"][-1]:
        return NO_CEILING
    spell = kospi["stressed"].rle().struct.field("len")[-1]
    days = kospi.tail(spell + SESSIONS_BEFORE_STRESS).head(-1).drop_nulls("kospi_vs_ma60")
    if days.is_empty():
        return NO_CEILING
    gate = strategy.macro_gate
    earlier = replace(market, first=days["date"][0])
    is_gap = col("series").is_in(EXPECTED) & (col("value").is_null() | col("stale"))
    gaps = earlier.macro_samples.group_by("date").agg(gaps=is_gap.sum())
    calls = earlier.macro.select("date", verdict=macro_rule(gate).verdict, alarm=macro_alarm(gate))
    suggestions = []
    for day in days.join(calls, on="date").join(gaps, on="date").sort("date").iter_rows(named=True):
        confidence = macro_confidence(day["verdict"], day["gaps"], gate, bear_signal=bool(day["alarm"]))
        # A day that D1 ended suggested nothing.
        if strategy.gates.D1 is None or passes("D1", day["verdict"], confidence):
            extreme = market_extreme(day["kospi_drawdown_60d"], day["kospi_vs_ma60"])
            suggestions.append((exposure_for(day["verdict"], confidence, extreme), day["stressed"]))
    return last_suggested(suggestions)
