"""The figures that a discovery is going to ask for, so that they can be computed before it does."""

import datetime as dt
from collections.abc import Callable
from functools import partial

from bokgi.domain.strategy import Strategy
from bokgi.indicator.gate_packages import BUILDERS
from bokgi.lib.desk import Desk
from bokgi.lib.market.features import Market
from bokgi.lib.store.strategy_files import SHIPPED_PICKS


def steps_ahead(day: dt.date, strategy: Strategy, desk: Desk) -> list[Callable[[], object]]:
    """Returns the steps that compute the day's figures, in the order in which the gates read them."""
    # The collector will pin this version, unless it has to fetch first.
    version = desk.lake.manifest().version
    market = desk.market(day, version, strategy)
    frames = ("stocks", *(frame for gate in strategy.stock_gates for frame in BUILDERS[gate].frames))
    others = map(desk.strategies.get, SHIPPED_PICKS)
    return [
        *(partial(getattr, market, frame) for frame in frames),
        *(partial(Market.figures, desk.market(day, version, other), other) for other in others),
    ]
