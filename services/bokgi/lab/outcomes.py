"""Closed trades beside their benchmarks, and their means over any part of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypedDict

import msgspec
import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from bokgi.domain.estimates import Floats, Ints, estimate, sum_by_session
from bokgi.domain.fills import FillRules
from bokgi.lab.account import Intent, Lot
from bokgi.lab.history import History, ValuedTrip
from bokgi_contracts.core.evidence import Estimate

NEVER = 2**31
Mask = NDArray[np.bool_]


class Means(TypedDict):
    """The mean results of a group of closed trades."""

    excess_vs_kospi: Estimate
    excess_vs_universe: Estimate
    hit_rate: Estimate


class Outcome(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A filled trade, with its net return and its benchmarks' over the same days. An open one has none, nor a `leave`.

    `signal` and `leave` are sessions, and `hold` is the holding period that was meant.
    """

    column: int
    signal: int
    hold: int
    leave: int | None = None
    net: float | None = None
    kospi: float | None = None
    universe: float | None = None


@dataclass(frozen=True)
class Outcomes:
    """Outcomes as arrays, with one element for each. An open trade has NaN returns, and leaves after every session."""

    column: Ints
    signal: Ints
    hold: Ints
    leave: Ints
    net: Floats
    kospi: Floats
    universe: Floats

    @classmethod
    def of(cls, outcomes: Iterable[Outcome]) -> "Outcomes":
        values = np.fromiter(chain.from_iterable(map(astuple, outcomes)), np.float64)
        fields = values.reshape(-1, len(Outcome.__struct_fields__)).T
        column, signal, hold, leave = np.nan_to_num(fields[:4], nan=NEVER).astype(np.int64)
        return cls(column, signal, hold, leave, *fields[4:])

    def __add__(self, later: "Outcomes") -> "Outcomes":
        return Outcomes(*map(np.concatenate, zip(vars(self).values(), vars(later).values(), strict=True)))

    def open_on(self, session: int) -> int:
        """Returns how many purchases are held, wholly or in part, at this session's close."""
        is_open = (self.signal < session) & (self.leave > session)
        return len(set(zip(self.signal[is_open].tolist(), self.column[is_open].tolist(), strict=True)))

    def means(self, among: Mask | None = None) -> Means:
        """Returns the means over the closed trades, or over those of them that are in `among`.

        A hit is a trade that made money after costs.
        """
        closed = ~np.isnan(self.net) if among is None else among & ~np.isnan(self.net)
        overlap = int(self.hold[closed].max(initial=1))

        def mean(values: Floats, share: bool = False) -> Estimate:
            usable = closed & ~np.isnan(values)
            return estimate(*sum_by_session(self.signal[usable], values[usable]), overlap, share=share)

        return {
            "excess_vs_kospi": mean(self.net - self.kospi),
            "excess_vs_universe": mean(self.net - self.universe),
            "hit_rate": mean((self.net > 0).astype(np.float64), share=True),
        }


def outcomes_of_lots(lots: Sequence[Lot], history: History) -> Outcomes:
    """Returns the outcomes of the lots that an account bought, after their actual costs."""
    return Outcomes.of(outcome_of_lot(lot, history, len(history.sessions) - 1) for lot in lots)


def outcomes_of_every_pick(intents: Sequence[Intent], history: History, rules: FillRules) -> Outcomes:
    """Returns the outcomes of all the picks that could be filled, as if there had been cash for each."""
    last = len(history.sessions) - 1
    return Outcomes.of(filter(None, (outcome_of_pick(intent, history, rules, last) for intent in intents)))


def outcome_of_lot(lot: Lot, history: History, until: int) -> Outcome:
    """Returns a lot's outcome at the close of the session `until`, after its actual costs."""
    net = None if lot.proceeds is None else float(lot.proceeds / lot.cost - 1)
    return _outcome(lot.intent, lot.course, net, history, until)


def outcome_of_pick(intent: Intent, history: History, rules: FillRules, until: int) -> Outcome | None:
    """Returns a pick's outcome at the close of the session `until`, or None if it could not be filled."""
    course = history.course(intent.order, rules)
    return _outcome(intent, course, course.trip.net_return(rules), history, until) if course.trip.held else None


def _outcome(intent: Intent, course: ValuedTrip, net: float | None, history: History, until: int) -> Outcome:
    """Sets a trade beside KOSPI and the universe over the same days, if it has closed by the session `until`."""
    bought = (history.column_of[intent.order.code], intent.signal, intent.hold)
    if course.exit_session is None or course.exit_session > until:
        return Outcome(*bought)
    window = (intent.signal + 1, course.exit_session, course.trip.exit_at_open)
    benchmarks = (history.kospi_return(*window), history.universe_return(intent.universe, *window))
    return Outcome(*bought, course.exit_session, net, *benchmarks)
