"""An account that holds a portfolio.

It decides at a close, and trades at the next open: sales first, then purchases as far as the cash goes. A sale that
a halt or a price limit prevents is made at the next open that allows it, and such a purchase is dropped.
"""

import datetime as dt
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import dropwhile

import msgspec
import numpy as np
from msgspec.structs import replace

from bokgi.domain import money
from bokgi.domain.fills import Bar, FillRules, Outcome, PlannedTrade, Trip, price_at_open, settlement_price
from bokgi.domain.money import ONE, ZERO, to_decimal
from bokgi.domain.portfolio import (
    SESSIONS_BETWEEN,
    Candidate,
    Holding,
    Orders,
    Target,
    can_decide,
    choose_targets,
    orders_for,
    ranked,
)
from bokgi.domain.strategy import Portfolio
from bokgi.lab.account import Intent, Lot, SimulatedAccount
from bokgi.lab.derived.catalogue import candidates_of
from bokgi.lab.history import History, ValuedTrip
from bokgi.lib.market.portfolios import candidates_by_day

Decisions = Mapping[int, Sequence[Candidate]]
"""The candidates of each session on which a portfolio decides."""


class _Shares(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Some of the shares of one purchase, counted as on its day, with their cost."""

    code: str
    session: int
    bar: Bar
    price: float
    shares: Decimal
    cost: Decimal


class _Sale(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """How some shares left."""

    session: int
    bar: Bar
    price: float
    proceeds: Decimal
    outcome: Outcome


class Holdings(msgspec.Struct, kw_only=True):
    """A portfolio's account between two sessions."""

    cash: Decimal
    shares: dict[str, list[_Shares]] = {}
    """Each stock's purchases, oldest first."""
    orders: Orders = msgspec.field(default_factory=lambda: Orders({}, {}))
    decided: int = 0
    """The session at whose close the orders' shares were counted."""


def decisions_on(portfolio: Portfolio, history: History, sessions: range) -> Decisions:
    """Returns the decision days among these sessions."""
    table = candidates_of(portfolio, history.calendar)
    rows = history.tables.rows(table, history.sessions[sessions[0]], history.sessions[sessions[-1]])
    found = {} if rows is None else candidates_by_day(rows)
    return {history.session_of[day]: found[day] for day in sorted(found)}


def decisions_of(portfolio: Portfolio, history: History, sessions: range | None = None) -> Decisions:
    """Returns the decision days among these sessions, or all, beginning with the first that has a stock to hold."""
    found = decisions_on(portfolio, history, sessions or range(len(history.sessions)))
    return dict(dropwhile(lambda decision: not ranked(decision[1], portfolio.portfolio), found.items()))


@dataclass
class Rebalancer:
    """Trades one portfolio through a history. `holdings` change, and `targets` and `unfilled` fill, as it goes."""

    portfolio: Portfolio
    history: History
    rules: FillRules
    holdings: Holdings
    targets: dict[int, list[Target]] = field(default_factory=dict)
    unfilled: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._held = self.holdings.shares
        self._sold: list[tuple[_Shares, _Sale]] = []
        # In adjusted shares, by the history's columns.
        self._units = np.zeros(len(self.history.column_of))
        for code in self._held:
            self._count_units(code)

    def final_equity(self, decisions: Decisions) -> float:
        """Follows the decisions from the first of them, and returns the equity at the history's last close."""
        sessions = range(min(decisions), len(self.history.sessions))
        for session in sessions:
            self._trade(session, decisions.get(session))
        return self._equity(sessions[-1])

    def _trade(self, session: int, candidates: Sequence[Candidate] | None) -> None:
        """Fills the orders at the session's open and, if it has candidates, decides at its close."""
        holdings = self.holdings
        construction = self.portfolio.portfolio
        if self.rules.settles_delistings:
            self._settle_delistings(session)
        if any(holdings.orders):
            holdings.orders = self._fill(holdings.orders, session)
        if candidates is not None and can_decide(candidates, construction):
            targets = choose_targets(candidates, self._held, construction)
            self.targets[session] = targets
            holdings.orders = orders_for(targets, self._holdings(session), to_decimal(self._equity(session)))
            holdings.decided = session

    def _equity(self, session: int) -> float:
        """Returns the cash and the holdings' value at the session's close."""
        closes = self.history.closes(session)
        value = float(self.holdings.cash) + float(self._units[: len(closes)] @ closes)
        return round(value) if self.rules.whole_units else value

    def _count_units(self, code: str) -> None:
        units = sum(float(part.shares) / part.bar.factor for part in self._held[code])
        self._units[self.history.column_of[code]] = units

    def _holdings(self, session: int) -> dict[str, Holding]:
        """Returns each stock's shares and price at the session's close."""
        bars = {code: self.history.last_bar(code, session) for code in self._held}
        return {
            code: Holding(self._shares_of(code, bar), to_decimal(round(bar.close / bar.factor, 4)))
            for code, bar in bars.items()
        }

    def _shares_of(self, code: str, bar: Bar) -> Decimal:
        """Returns the shares held, counted as on this bar's day."""
        shares = ZERO
        for part in self._held[code]:
            shares += part.shares if part.bar.factor == bar.factor else part.shares * _growth(part, bar)
        return shares

    def _fill(self, orders: Orders, session: int) -> Orders:
        """Fills the orders at the session's open, and returns the sales that have to wait."""
        waiting = {}
        for code, shares in orders.sales.items():
            if code in self._held and not self._sell_at_open(code, shares, session):
                waiting[code] = shares
        for code, amount in orders.purchases.items():
            if reason := self._buy_at_open(code, amount, session):
                self.unfilled[reason] += 1
        return Orders(waiting, {})

    def _sell_at_open(self, code: str, shares: Decimal, session: int) -> bool:
        """Sells shares that were counted at the close before. Returns False if the stock cannot be sold."""
        bar = self.history.last_bar(code, session)
        price = price_at_open(bar, self.history.sessions[session], self.rules, buying=False)
        if isinstance(price, str):
            return False
        decided_on = self.history.last_bar(code, self.holdings.decided)
        part = min(shares / self._shares_of(code, decided_on), ONE)
        self._sell(code, part, _Sale(session, bar, price, ZERO, "exited"))
        return True

    def _buy_at_open(self, code: str, amount: Decimal, session: int) -> str | None:
        """Buys for up to this amount. Returns why nothing was bought, or None."""
        bar = self.history.last_bar(code, session)
        price = price_at_open(bar, self.history.sessions[session], self.rules, buying=True)
        if isinstance(price, str):
            return price
        shares = money.affordable_shares(amount, self.holdings.cash, price, self.rules)
        if not shares or self.holdings.cash < amount * self.rules.least_fill:
            reason = "share_above_budget" if price > amount else "no_cash"
            # Costs leave the last of many small top-ups short, which is no stock missed.
            return None if code in self._held else reason
        cost = money.cost_of(shares, price, self.rules)
        self.holdings.cash -= cost
        self._held.setdefault(code, []).append(_Shares(code, session, bar, price, shares, cost))
        self._count_units(code)
        return None

    def _settle_delistings(self, session: int) -> None:
        """Sells, at their last close, the stocks whose delisting is known on this session."""
        for code in self.history.delisted_among(self._held, session):
            bar = self.history.last_bar(code, session)
            self._sell(code, ONE, _Sale(session, bar, settlement_price(bar, self.rules), ZERO, "delisted"))

    def _sell(self, code: str, part: Decimal, sale: _Sale) -> None:
        """Sells this part of a holding, oldest shares first."""
        held = self._held[code]
        shares = self._shares_of(code, sale.bar)
        left = shares if part == 1 else round(shares * part, 6)
        while held and (left > 0 or part == 1):
            oldest = held.pop(0)
            growth = _growth(oldest, sale.bar)
            taken = oldest.shares if part == 1 else min(oldest.shares, left / growth)
            sold = replace(oldest, shares=taken, cost=oldest.cost * taken / oldest.shares)
            proceeds = money.proceeds_of(taken * growth, sale.price, self.history.sessions[sale.session], self.rules)
            self.holdings.cash += proceeds
            self._sold.append((sold, replace(sale, proceeds=proceeds)))
            left -= taken * growth
            if taken < oldest.shares:
                held.insert(0, replace(oldest, shares=oldest.shares - taken, cost=oldest.cost - sold.cost))
                break
        self._count_units(code)
        if not held:
            del self._held[code]

    def account(self, decisions: Decisions, sessions: range | None = None) -> SimulatedAccount:
        """Follows the decisions, by default from the first of them, and returns the account.

        Each part of a purchase that left on its own is a lot.
        """
        sessions = sessions or range(min(decisions), len(self.history.sessions))
        equity = np.empty(len(sessions))
        for index, session in enumerate(sessions):
            self._trade(session, decisions.get(session))
            equity[index] = self._equity(session)
        still_held = ((part, None) for parts in self._held.values() for part in parts)
        parts = sorted([*self._sold, *still_held], key=lambda pair: pair[0].session)
        lots = [self._lot(*pair) for pair in parts]
        return SimulatedAccount(sessions[0], equity, lots, self.unfilled, self.holdings.cash)

    def _lot(self, part: _Shares, sale: _Sale | None) -> Lot:
        """Returns some shares as the lot of a trade."""
        history = self.history
        sessions = history.sessions
        order = PlannedTrade(part.code, sessions[part.session], sessions[sale.session] if sale else dt.date.max)
        hold = SESSIONS_BETWEEN[self.portfolio.portfolio.rebalance]
        intent = Intent(part.session - 1, order, ZERO, hold, self.portfolio.universe)
        if sale is None:
            trip = Trip("open", (part.bar, history.last_bar(part.code, len(sessions) - 1)), part.price)
        else:
            trip = Trip(sale.outcome, (part.bar, sale.bar), part.price, order.exit_date, sale.price)
        course = ValuedTrip(trip, sale.session if sale else None, np.zeros(0))
        return Lot(intent, course, part.shares, part.cost, sale.proceeds if sale else None)


def _growth(part: _Shares, bar: Bar) -> Decimal:
    """Returns how many shares one of these has become by this bar."""
    return ONE if bar.factor == part.bar.factor else to_decimal(bar.factor / part.bar.factor)
