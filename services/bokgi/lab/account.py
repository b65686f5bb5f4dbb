"""An account that follows a strategy's picks with limited cash.

Each morning it first sells what is due, then buys the previous evening's picks, best first. What a stop
or a target brings in during the day can be spent only from the next morning.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import polars as pl

from bokgi.domain import money
from bokgi.domain.estimates import Floats
from bokgi.domain.fills import FillRules, PlannedTrade
from bokgi.domain.strategy import Strategy, Universe
from bokgi.lab.history import History, ValuedTrip

DEFAULT_CAPITAL_KRW = 1_000_000_000


@dataclass(frozen=True, slots=True)
class Intent:
    """A pick that is to be bought.

    `signal` is the index of the session that picked it, `hold` its holding period in sessions, and `universe` the
    stocks that it is compared with.
    """

    signal: int
    order: PlannedTrade
    share_of_equity: Decimal
    hold: int
    universe: Universe


@dataclass(frozen=True, slots=True)
class Lot:
    """The shares that one intent bought. `proceeds` is None while they are still held."""

    intent: Intent
    course: ValuedTrip
    shares: Decimal
    cost: Decimal
    proceeds: Decimal | None


@dataclass(frozen=True)
class SimulatedAccount:
    """A simulated account's equity curve, its lots, and the picks that it could not buy, counted by reason."""

    first: int
    equity: Floats
    """At each close from session `first`, which is the first signal's, on."""
    lots: list[Lot]
    unfilled: Counter[str]
    cash: Decimal


class Opening(NamedTuple):
    """An account at the close of a session: its cash and equity, and each pick that it holds with its shares."""

    session: int
    cash: Decimal
    equity: float
    held: Sequence[tuple[Intent, Decimal]] = ()

    @classmethod
    def with_cash(cls, capital: int, session: int = 0) -> "Opening":
        return cls(session, Decimal(capital), float(capital))


def intents_of(picks: pl.DataFrame, strategy: Strategy, history: History) -> list[Intent]:
    """Returns an intent for each (date, code) of `picks`, on the strategy's terms.

    A pick of the last session has no next open yet, and so is no order.
    """
    signals = ((code, history.session_of[day]) for day, code in picks.select("date", "code").iter_rows())
    return [
        intent_of(code, signal, strategy, history) for code, signal in signals if signal + 1 < len(history.sessions)
    ]


def intent_of(code: str, signal: int, strategy: Strategy, history: History) -> Intent:
    """Returns the intent to buy a pick of the session `signal`, on the strategy's terms."""
    trade = strategy.trade
    order = history.order(code, signal, trade.hold_sessions, trade.stop_loss, trade.target_gain)
    return Intent(signal, order, money.to_decimal(strategy.position_share), trade.hold_sessions, strategy.universe)


def simulate_account(
    intents: Sequence[Intent], history: History, rules: FillRules, opening: Opening, until: int | None = None
) -> SimulatedAccount:
    """Trades the intents from the opening to the session `until`, or to the history's end, and returns the account."""
    length = len(history.sessions)
    first = opening.session
    end = length if until is None else until + 1
    by_entry: dict[int, list[Intent]] = defaultdict(list)
    for intent in intents:
        by_entry[intent.signal + 1].append(intent)
    # A lot's marks and proceeds are laid out when it is bought, but each is read only on its own session.
    holdings = np.zeros(length)
    equity = np.full(length, opening.equity)
    proceeds_at_open: dict[int, Decimal] = defaultdict(Decimal)
    proceeds_during_day: dict[int, Decimal] = defaultdict(Decimal)
    cash = opening.cash
    lots: list[Lot] = []
    unfilled: Counter[str] = Counter()

    def hold(lot: Lot) -> None:
        course = lot.course
        lots.append(lot)
        holdings[lot.intent.signal + 1 : course.exit_session] += course.marks * float(lot.shares)
        if lot.proceeds is not None and course.exit_session is not None:
            proceeds = proceeds_at_open if course.trip.exit_at_open else proceeds_during_day
            proceeds[course.exit_session] += lot.proceeds

    for intent, shares in opening.held:
        hold(_lot(intent, history.course(intent.order, rules), shares, rules))
    for session in range(first + 1, end):
        cash += proceeds_at_open[session]
        for intent in by_entry[session]:
            course = history.course(intent.order, rules)
            if not course.trip.held:
                unfilled[course.trip.outcome] += 1
                continue
            budget = money.to_decimal(float(equity[session - 1])) * intent.share_of_equity
            price = course.trip.entry_price
            shares = money.affordable_shares(budget, cash, price, rules)
            if not shares or cash < budget * rules.least_fill:
                unfilled["share_above_budget" if price > budget else "no_cash"] += 1
                continue
            lot = _lot(intent, course, shares, rules)
            cash -= lot.cost
            hold(lot)
        cash += proceeds_during_day[session]
        value = float(cash) + holdings[session]
        equity[session] = round(value) if rules.whole_units else value
    return SimulatedAccount(first, equity[first:end], lots, unfilled, cash)


def _lot(intent: Intent, course: ValuedTrip, shares: Decimal, rules: FillRules) -> Lot:
    """Returns the lot of these shares, with its cost and, if the trip has ended, its proceeds."""
    trip = course.trip
    proceeds = None
    if trip.exit_date and trip.exit_price is not None:
        proceeds = money.proceeds_of(
            shares * money.to_decimal(trip.split_ratio), trip.exit_price, trip.exit_date, rules
        )
    return Lot(intent, course, shares, money.cost_of(shares, trip.entry_price, rules), proceeds)
