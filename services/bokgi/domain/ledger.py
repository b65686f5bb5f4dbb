"""What a book's entries add up to: cash, positions, and what corporate actions have left open."""

import datetime as dt
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from math import isclose, prod
from typing import NamedTuple

from bokgi.domain.actions.reported import AMOUNT_TOLERANCE
from bokgi.domain.money import ZERO, round_money
from bokgi.domain.stops import Stop
from bokgi_contracts.account.actions import Action
from bokgi_contracts.account.book import Currency, Exchange, Fill, Intent, Payment, StopSet, Transfer


@dataclass(eq=False)
class Position:
    """A holding of one stock, from its first purchase until none is left.

    `cost` is that of the shares still held, and `paid` that of all that it ever had. Both include fees.
    """

    code: str
    name: str
    currency: Currency
    opened: dt.date
    first_purchase: Fill
    """With which the money went in. After a spin-off or a merger, it is one of the old stock."""
    last_day: dt.date = dt.date.max
    """The day on which its last share went, once it is closed."""
    shares: Decimal = ZERO
    cost: Decimal = ZERO
    paid: Decimal = ZERO
    realised: Decimal = ZERO
    stop_history: Stop = field(default_factory=Stop)
    mean_lot_stop: Decimal | None = None
    """On paper each lot leaves at a stop of its own. This one price loses the same as all of them, for heat."""
    initial_risk: Decimal | None = ZERO
    """What its purchases stood to lose at their first stops: 1 R. Null if any was made without one."""
    fills: list[Fill] = field(default_factory=list)
    stops: list[StopSet] = field(default_factory=list)
    steps: list[tuple[dt.date, Decimal]] = field(default_factory=list)
    """The day of each corporate action, and what it divided the price by."""
    bonus_shares: list[tuple[dt.date, Decimal]] = field(default_factory=list)
    """The day on which each bonus issue lists, and the shares that it gave."""
    intent: Intent | None = None
    portfolio_part: Decimal = ZERO
    """The part of its shares that the followed portfolio bought. As a share of 1, it outlasts any split."""

    @property
    def stop(self) -> Decimal | None:
        """The price of the stop now in force, if there is one."""
        return self.stop_history.price

    @property
    def portfolio_shares(self) -> Decimal:
        return (self.shares * self.portfolio_part).to_integral_value()

    def step_since(self, day: dt.date) -> Decimal:
        """Returns what a price of that day is divided by, to compare with today's."""
        return prod((step for date, step in self.steps if date > day), start=Decimal(1))

    def rebase(self, day: dt.date, step: Decimal) -> None:
        """Divides the stops by a corporate action's step, as it divided the price."""
        self.steps.append((day, step))
        self.stop_history.split(step)
        if self.mean_lot_stop:
            self.mean_lot_stop /= step

    def remove(self, shares: Decimal) -> Decimal:
        """Takes shares off at the average cost, and returns what they had cost."""
        cost = self.cost if shares == self.shares else round_money(self.cost * shares / self.shares, self.currency)
        self.shares -= shares
        self.cost -= cost
        return cost


@dataclass(eq=False)
class Claim:
    """The value that a corporate action took out of a price, until the book is told what the holder got for it.

    It carries its part of the cost, so that the price's fall is neither a loss nor, in a sale, a realised one.
    """

    action: Action
    position: Position
    shares: Decimal
    """Those held when the action came."""
    cost: Decimal
    amount: Decimal
    """What the price fell by, on all of those shares."""
    missing_shares: Decimal
    """The shares that would make up for the step. If the price rose they are negative: the book has too many."""

    def is_held(self, ledger: "Ledger") -> bool:
        """Returns whether the position that the claim came from is still open."""
        return ledger.positions.get(self.action.code) is self.position

    def is_paid_by(self, dividend: Decimal) -> bool:
        """Returns whether a dividend of this amount is what the price fell for.

        An ordinary one is not, though it shares its ex-date with a stock dividend.
        """
        return isclose(self.amount, dividend, rel_tol=AMOUNT_TOLERANCE)

    def value(self, price: Decimal) -> Decimal:
        """Returns the claim's worth. Shares that the book may have too many of count against it at `price`."""
        worth = self.missing_shares * price if self.missing_shares < 0 else self.amount
        return round_money(worth, self.position.currency)


class FractionPaid(NamedTuple):
    """A part of a share that an action left, and the estimate of its cash that stands until the real sum is given."""

    position: Position
    date: dt.date
    shares: Decimal
    estimate: Decimal


class Flow(NamedTuple):
    """Money that entered or left one currency, other than as profit or loss."""

    entry: Transfer | Exchange | Fill
    currency: Currency
    amount: Decimal


class Gain(NamedTuple):
    """A profit or, if negative, a loss that was realised on a day."""

    date: dt.date
    currency: Currency
    amount: Decimal


class Shortfall(NamedTuple):
    """A sale of more shares than were held."""

    sale: Fill
    held: Decimal


@dataclass
class Ledger:
    """The cash and the positions that a book's entries add up to.

    `flows` lists the deposits, withdrawals and exchanges, and the cost of imported shares. `income` lists the
    dividends, interest, fees and taxes.
    """

    cash: dict[Currency, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    flows: list[Flow] = field(default_factory=list)
    positions: dict[str, Position] = field(default_factory=dict)
    closed: list[Position] = field(default_factory=list)
    gains: list[Gain] = field(default_factory=list)
    income: list[Payment] = field(default_factory=list)
    dividends: dict[Currency, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    """After tax, and only those that no base price was lowered for: what a price index leaves out."""
    claims: list[Claim] = field(default_factory=list)
    fractions: list[FractionPaid] = field(default_factory=list)
    shortfalls: list[Shortfall] = field(default_factory=list)
    portfolio_cash: Decimal = ZERO
    """What the followed portfolio's trades have added to the capital that it was given."""
    rebalanced_on: dt.date | None = None

    def realised(self, currency: Currency) -> Decimal:
        """Returns the profit realised in this currency, on open and closed positions alike."""
        return sum((gain.amount for gain in self.gains if gain.currency == currency), ZERO)

    def net_income(self, currency: Currency) -> Decimal:
        """Returns the dividends and interest in this currency, less what was withheld and charged."""
        return sum((payment.amount - payment.tax for payment in self.income if payment.currency == currency), ZERO)

    def paid_in(self, currency: Currency) -> Decimal:
        """Returns the money that was put into this currency, less what was taken out."""
        return sum((flow.amount for flow in self.flows if flow.currency == currency), ZERO)

    def claims_on(self, code: str) -> list[Claim]:
        return [claim for claim in self.claims if claim.action.code == code]

    def realise(self, position: Position, day: dt.date, amount: Decimal) -> None:
        """Books a profit or a loss of this position."""
        position.realised += amount
        self.gains.append(Gain(day, position.currency, amount))

    def close_if_empty(self, position: Position, day: dt.date) -> None:
        """Moves an open position that has no share left to the closed ones.

        Whoever has parted with every share did not have too many, so that doubt ends with the position.
        """
        if position.shares or self.positions.get(position.code) is not position:
            return
        for claim in self.claims_on(position.code):
            if claim.position is position and claim.missing_shares < 0:
                self.claims.remove(claim)
                self.realise(position, day, -claim.cost)
        position.last_day = day
        self.closed.append(self.positions.pop(position.code))

    def settle(self, entry: Fill | Payment) -> Claim | None:
        """Removes and returns the claim that these new shares or this payment are for, if there is one."""
        for claim in self.claims:
            action = claim.action
            if (action.code, action.date) != (entry.code, entry.ex_date):
                continue
            if isinstance(entry, Payment) and entry.kind == "dividend":
                fits = action.kind == "distribution" or claim.is_paid_by(entry.amount)
            else:
                fits = action.kind != "distribution"
            if fits:
                self.claims.remove(claim)
                return claim
        return None
