"""Reading a broker's account as of one moment, and comparing a book with it."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from bokgi.domain.broker import Balance, Broker, BrokerFailed, BrokerOrder
from bokgi.domain.money import ZERO
from bokgi.lib.records.account.statement import Account
from bokgi_contracts.account.book import Difference

TRIES = 3


@dataclass(frozen=True)
class Reading:
    """A balance, with the orders from `since` on whose fills it holds."""

    since: dt.date
    orders: Sequence[BrokerOrder]
    balance: Balance


def read_account(broker: Broker, since: dt.date, today: dt.date) -> Reading:
    """Reads the orders before and after the balance, until no fill has come between the two."""
    before = broker.orders(since, today)
    for _ in range(TRIES):
        balance = broker.balance()
        after = broker.orders(since, today)
        if _fills(after) == _fills(before):
            return Reading(since, after, balance)
        before = after
    raise BrokerFailed("orders kept filling while the balance was being read")


def _fills(orders: Sequence[BrokerOrder]) -> dict[tuple[dt.date, str], Decimal]:
    return {(order.date, order.number): order.filled_shares for order in orders if order.filled_shares}


def differences(account: Account, balance: Balance, day: dt.date) -> tuple[Difference, ...]:
    """Returns the Korean stocks of which the book and the broker hold different numbers."""
    positions = {code: held for code, held in account.ledger(day).positions.items() if held.currency == "KRW"}
    found = []
    for code in sorted(positions.keys() | balance.holdings.keys()):
        position = positions.get(code)
        holding = balance.holdings.get(code)
        in_book = position.shares if position else ZERO
        at_broker = holding.shares if holding else ZERO
        # The book counts bonus shares from the ex-date, and a broker may only once they are listed.
        owed = sum((shares for listed, shares in position.bonus_shares if listed > day), ZERO) if position else ZERO
        if at_broker not in (in_book, in_book - owed):
            name = position.name if position else balance.holdings[code].name
            found.append(Difference(code=code, name=name, book=in_book, broker=at_broker))
    return tuple(found)
