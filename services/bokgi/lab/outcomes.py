"""Closed trades beside their benchmarks, and their means over any part of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from bokgi.domain.estimates import Floats, Ints, estimate, sum_by_session
from bokgi.domain.fills import FillRules
from bokgi.lab.account import Intent, Lot
from bokgi.lab.history import History, ValuedTrip
from bokgi_contracts.core.evidence import Estimate

Mask = NDArray[np.bool_]


class Means(TypedDict):
    """The mean results of a group of closed trades."""

    excess_vs_kospi: Estimate
    excess_vs_universe: Estimate
    hit_rate: Estimate


@dataclass(frozen=True)
class Outcomes:
    """The results of the filled trades, as arrays with one element for each.

    `signal` and `leave` are sessions. An open trade has NaN returns, and leaves after the last session. `overlap` is
    the longest holding period.
    """

    signal: Ints
    leave: Ints
    net: Floats
    kospi: Floats
    universe: Floats
    overlap: int

    def means(self, among: Mask | None = None) -> Means:
        """Returns the means over the closed trades, or over those of them that are in `among`.

        A hit is a trade that made money after costs.
        """
        closed = ~np.isnan(self.net) if among is None else among & ~np.isnan(self.net)

        def mean(values: Floats, share: bool = False) -> Estimate:
            usable = closed & ~np.isnan(values)
            return estimate(*sum_by_session(self.signal[usable], values[usable]), self.overlap, share=share)

        return {
            "excess_vs_kospi": mean(self.net - self.kospi),
            "excess_vs_universe": mean(self.net - self.universe),
            "hit_rate": mean((self.net > 0).astype(np.float64), share=True),
        }


def outcomes_of_lots(lots: Sequence[Lot], history: History) -> Outcomes:
    """Returns the outcomes of the lots that an account bought, after their actual costs."""
    returns = (None if lot.proceeds is None else float(lot.proceeds / lot.cost - 1) for lot in lots)
    return _outcomes(zip((lot.intent for lot in lots), (lot.course for lot in lots), returns, strict=True), history)


def outcomes_of_every_pick(intents: Sequence[Intent], history: History, rules: FillRules) -> Outcomes:
    """Returns the outcomes of all the picks that could be filled, as if there had been cash for each."""
    courses = ((intent, history.course(intent.order, rules)) for intent in intents)
    filled = ((intent, course, course.trip.net_return(rules)) for intent, course in courses if course.trip.held)
    return _outcomes(filled, history)


def _outcomes(trades: Iterable[tuple[Intent, ValuedTrip, float | None]], history: History) -> Outcomes:
    """Sets each (intent, course, net return) beside KOSPI and the universe over the same days."""
    rows: list[tuple[float | None, ...]] = []
    overlap = 1
    for intent, course, net in trades:
        overlap = max(overlap, intent.hold)
        if course.exit_session is None:
            rows.append((intent.signal, len(history.sessions), None, None, None))
            continue
        window = (intent.signal + 1, course.exit_session, course.trip.exit_at_open)
        benchmarks = (history.kospi_return(*window), history.universe_return(intent.universe, *window))
        rows.append((intent.signal, course.exit_session, net, *benchmarks))
    signal, leave, net_returns, kospi, universe = np.array(rows, np.float64).reshape(-1, 5).T
    return Outcomes(signal.astype(np.int64), leave.astype(np.int64), net_returns, kospi, universe, overlap)
