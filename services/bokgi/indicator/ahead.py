"""The figures that a discovery is going to ask for, so that they can be computed before it does."""

import datetime as dt
from collections.abc import Callable, Iterator
from functools import partial

from bokgi.domain.strategy import Strategy
from bokgi.indicator.gate_packages import BUILDERS
from bokgi.lib.desk import Desk
from bokgi.lib.market.decisions import decision_by_rule
from bokgi.lib.store.strategy_files import SHIPPED_PICKS


def steps_ahead(day: dt.date, strategy: Strategy, desk: Desk) -> Iterator[Callable[[], object]]:
    """Yields the steps that compute the day's figures in the gates' order, and then the other strategies' picks."""
    # The collector will pin this version, unless it has to fetch first.
    market = desk.latest_market(day, strategy)
    for frame in ("stocks", "macro", *(frame for gate in strategy.stock_gates for frame in BUILDERS[gate].frames)):
        yield partial(getattr, market, frame)
    for name in SHIPPED_PICKS:
        other = desk.strategies.get(name)
        if other != strategy:
            yield partial(decision_by_rule, name, other, desk.latest_market(day, other))
