"""D1's package."""

import datetime as dt

from polars import col

from bokgi.domain.features.macro import EXPECTED
from bokgi.domain.gates import macro_rule
from bokgi.domain.signals import active, macro_signals
from bokgi.domain.strategy import Strategy
from bokgi.runtime.market import Market
from bokgi.runtime.packaging import assemble
from bokgi_contracts.agents.macro import D1Input


def macro_package(market: Market, strategy: Strategy) -> D1Input:
    # Yesterday's verdict is recomputed by rule, so that no run depends on which other dates have run.
    recent = market.macro.tail(2).with_columns(verdict=macro_rule(strategy.gates.D1).verdict)
    yesterday, today = recent.rows(named=True)
    series = market.macro_samples.filter(date=market.last)
    observed: dict[str, dt.date] = dict(series.drop_nulls("value").select("series", "observed_on").iter_rows())
    return assemble(
        D1Input,
        {
            **today,
            "s317_active_signals": active(macro_signals(strategy.gates.D1), today),
            "is_option_expiry": market.calendar.is_option_expiry(market.last),
            "yesterday_d1_verdict": yesterday["verdict"],
            "missing_series": [name for name in EXPECTED if name not in observed],
            "stale_data": series.filter(col("stale"))["series"].to_list(),
            "observed_on": observed,
        },
    )
