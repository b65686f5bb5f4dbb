"""Bringing a broker's account into its book. One reading is stored whole or not at all, and never twice."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from bokgi.domain.broker import Broker, BrokerFailed, Right
from bokgi.domain.calendar import DAY, SEOUL
from bokgi.domain.errors import BadInput
from bokgi.domain.money import round_money
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.broker_link import last_reconciled, link_of
from bokgi.lib.records.account.entries import append_entries, entries_of
from bokgi.lib.records.account.statement import Account, account_of
from bokgi.trader.broker import fills, placed_orders, rights
from bokgi.trader.broker.reading import Reading, differences, read_account
from bokgi.trader.orders import today
from bokgi_contracts.account.book import Book, BrokerLink, Entry, Fill, Reconciled, Transfer
from bokgi_contracts.core.common import Reason
from bokgi_contracts.study.reviews import UNDATED

# A year-end dividend is paid up to five months after its record date.
RIGHTS_LOOK_BACK = 200 * DAY


@dataclass(frozen=True)
class Connection:
    """A book and its broker. `fingerprint` tells that account from another, without giving its number away."""

    book: Book
    broker: Broker
    fingerprint: str

    def link_in(self, entries: Sequence[Entry]) -> BrokerLink | None:
        """Returns the book's link, if it has one. Raises BadInput if that is to another account."""
        link = link_of(entries)
        if link and link.account != self.fingerprint:
            raise BadInput("error.broker_other_account", book=self.book)
        return link


def sync_book(connection: Connection, desk: Desk) -> tuple[list[Entry], Reading]:
    """Books what the broker has that the book lacks, and records what still differs. Returns that, and the reading.

    Raises BrokerFailed, and changes nothing, if the orders or the balance cannot be read.
    """
    known = entries_of(desk.journal, connection.book)
    connection.link_in(known)
    day = today(desk)
    last = last_reconciled(known)
    reading = read_account(connection.broker, min(last.through, day) if last else day, day)
    if _lacks_fills(reading, known):
        raise BrokerFailed("the list of orders lacks fills that it showed before")
    problem = None
    try:
        received = connection.broker.rights(reading.since - RIGHTS_LOOK_BACK, day)
    except BrokerFailed as failure:
        # A dividend can wait, and a fill cannot.
        received = ()
        problem = Reason("broker.no_rights", {"cause": failure.cause})

    def change(present: list[Entry]) -> list[Entry]:
        # Another process has booked a later reading, beside which this balance is out of date.
        if _lacks_fills(reading, present):
            return []
        account = _with_reading(account_of(desk, connection.book, present), connection, reading, received, desk)
        found = differences(account, reading.balance, day)
        reconciled = Reconciled(id=account.next_id(), date=day, through=day, differences=found, problem=problem)
        return [*account.entries[len(present) :], *_if_new(reconciled, present)]

    return append_entries(desk.journal, connection.book, change), reading


def record_failure(book: Book, cause: str, desk: Desk) -> None:
    """Records that a linked book's broker cannot be read. What differed at the last reading still does."""

    def change(present: list[Entry]) -> list[Entry]:
        last = last_reconciled(present)
        if last is None:
            return []
        problem = Reason("broker.unread", {"cause": cause, "date": str(last.through)})
        failed = replace(last, id=account_of(desk, book, present).next_id(), date=today(desk), problem=problem)
        return _if_new(failed, present)

    append_entries(desk.journal, book, change)


def relink(book: Book, desk: Desk, *, confirmed: bool) -> None:
    """Records that real orders are `confirmed` for the book's linked account, or else that the link has ended."""

    def change(present: list[Entry]) -> list[Entry]:
        link = link_of(present)
        if link is None:
            raise BadInput("error.broker_not_linked")
        changed = replace(link, orders_confirmed=True) if confirmed else replace(link, account=None)
        return [replace(changed, id=account_of(desk, book, present).next_id(), date=today(desk))]

    append_entries(desk.journal, book, change)


def _if_new(reconciled: Reconciled, present: Sequence[Entry]) -> list[Entry]:
    """Returns the entry, unless the day's last one says the same."""
    last = last_reconciled(present)
    is_same = last is not None and (last.date, last.differences) == (reconciled.date, reconciled.differences)
    kinds = {entry.problem and entry.problem.key for entry in (last or reconciled, reconciled)}
    return [] if is_same and len(kinds) == 1 else [reconciled]


def _lacks_fills(reading: Reading, present: Sequence[Entry]) -> bool:
    """Returns whether the book has taken more of any order's fills from the broker than this reading shows."""
    filled = {(order.date, order.number): order.filled_shares for order in reading.orders}
    booked = fills.readings_of(present)
    return any(entry.shares > filled.get(key, 0) for key, entry in booked.items() if entry.date >= reading.since)


def _with_reading(
    account: Account, connection: Connection, reading: Reading, received: Sequence[Right], desk: Desk
) -> Account:
    """Returns the account with each step's entries added. A step sees those of the steps before it."""
    now = desk.clock().astimezone(SEOUL)
    day = now.date()

    def add(entries: Iterable[Entry]) -> None:
        nonlocal account
        for entry in entries:
            if all(entry.id != other.id for other in account.entries):
                account = account.with_entries([*account.entries, entry])

    link = connection.link_in(account.entries)
    if link is None:
        add(_opening_holdings(account, reading, day))
    add(placed_orders.resolve_unknown(account, reading.orders, now))
    for placed in reading.orders:
        add(fills.new_fills(placed, reading.orders, account))
    add(placed_orders.close_ended(account, reading.orders, day))
    for right in received:
        add(rights.entries_for(right, reading.balance, account, link.since if link else day, day))
    if link is None:
        add(_opening_cash(account, reading, day))
        add([BrokerLink(id=account.next_id(), date=day, since=day, account=connection.fingerprint)])
    return account


def _opening_holdings(account: Account, reading: Reading, day: dt.date) -> Iterator[Entry]:
    """Yields the broker's holdings of the stocks that the book lacks. Today's fills of those are in them already."""
    traded_today = (entry.code for entry in account.in_force if isinstance(entry, Fill) and entry.date == day)
    held = {*account.ledger().positions, *traded_today}
    session = account.quotes.calendar("KRW").shift(day + DAY, -1)
    new = {code: holding for code, holding in reading.balance.holdings.items() if code not in held}
    for number, (code, holding) in enumerate(new.items()):
        yield Fill(
            id=account.next_id(number),
            date=session,
            code=code,
            name=holding.name,
            currency="KRW",
            side="buy",
            shares=holding.shares,
            price=round(holding.cost / holding.shares, fills.PRICE_DECIMALS),
            cash=-round_money(holding.cost, "KRW"),
            brought_in=True,
            why=UNDATED,
        )
    for placed in reading.orders:
        if placed.filled_shares and placed.code not in held:
            yield fills.read_entry(placed, account)


def _opening_cash(account: Account, reading: Reading, day: dt.date) -> Iterator[Entry]:
    """Yields the deposit that gives the book the broker's cash, unless the user has recorded their own in won."""
    has_deposits = any(isinstance(entry, Transfer) and entry.currency == "KRW" for entry in account.in_force)
    amount = reading.balance.cash - account.ledger().cash["KRW"]
    if amount and not has_deposits:
        yield Transfer(id=account.next_id(), date=day, amount=amount, currency="KRW")
