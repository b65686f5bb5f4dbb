"""What the desk asks of a broker, and what one answers. Korean stocks only, so money is in won."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, Protocol

from bokgi.domain.errors import BokgiError
from bokgi_contracts.account.book import Side, Ticket
from bokgi_contracts.core.designations import DesignationKind


class BrokerFailed(BokgiError):
    """The broker gave no usable answer. After an order, that leaves open whether it was placed."""

    def __init__(self, cause: str) -> None:
        super().__init__("error.broker_failed", cause=cause)
        self.cause = cause


class OrderRefused(BokgiError):
    """The broker has said that it did not take the order, or the cancellation."""

    def __init__(self, cause: str) -> None:
        super().__init__("error.broker_refused", cause=cause)
        self.cause = cause


@dataclass(frozen=True)
class BrokerHolding:
    """The shares of one stock that the broker holds for the user."""

    name: str
    shares: Decimal
    sellable: Decimal
    cost: Decimal


@dataclass(frozen=True)
class Balance:
    """The holdings by code, and the cash once every trade so far has settled."""

    holdings: Mapping[str, BrokerHolding]
    cash: Decimal


@dataclass(frozen=True, kw_only=True)
class BrokerOrder:
    """An order at the broker, however it was placed, with its running totals. Numbers begin again each day."""

    date: dt.date
    number: str
    code: str
    name: str
    side: Side
    shares: Decimal
    limit: Decimal | None
    filled_shares: Decimal
    filled_amount: Decimal
    open_shares: Decimal
    branch: str = ""
    """Which of the broker's offices took it."""
    replaces: str | None = None
    """The number of the order that it amends or cancels."""
    is_rejected: bool = False


@dataclass(frozen=True)
class Receipt:
    """What a broker answers when it takes an order."""

    number: str
    branch: str = ""


@dataclass(frozen=True, kw_only=True)
class Right:
    """What a company gave to those who held it on `record_date`. `amount` is before `tax`."""

    kind: Literal["dividend", "bonus", "rights"]
    code: str
    record_date: dt.date
    amount: Decimal
    tax: Decimal
    pay_date: dt.date | None


@dataclass(frozen=True)
class LiveQuote:
    """A stock as it trades now. `base` is the price from which today's change is measured."""

    price: Decimal
    base: Decimal
    halted: bool = False
    designation: DesignationKind | None = None


class Broker(Protocol):
    """One account at a broker. Any call may raise BrokerFailed, and none returns a part of its answer."""

    def balance(self) -> Balance: ...

    def orders(self, first: dt.date, last: dt.date) -> Sequence[BrokerOrder]:
        """Returns the orders of these days, oldest first."""

    def rights(self, first: dt.date, last: dt.date) -> Sequence[Right]: ...

    def quote(self, code: str) -> LiveQuote: ...

    def buyable(self, code: str) -> Decimal:
        """Returns the most that can be spent on the stock without borrowing."""

    def send(self, ticket: Ticket) -> Receipt:
        """Places the ticket's order, with one try. Raises OrderRefused if it is certain that there is none."""

    def cancel(self, order: BrokerOrder) -> None:
        """Cancels what is still open of the order. Raises OrderRefused if it cannot be."""
