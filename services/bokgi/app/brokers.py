"""The user's accounts at KIS: connecting to one, comparing it with its book, and working its orders."""

import datetime as dt
import hashlib
import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from bokgi.collector.vendors.access import access_to
from bokgi.collector.vendors.kis_account import PRACTICE_LEDGER, REAL_LEDGER, KisBroker
from bokgi.collector.vendors.link import Link
from bokgi.domain.books import book_of
from bokgi.domain.broker import Balance, BrokerFailed
from bokgi.domain.calendar import SEOUL
from bokgi.domain.errors import BadInput, BokgiError
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.broker_link import is_sent_to, link_of
from bokgi.lib.records.account.entries import entries_of
from bokgi.lib.records.account.statement import open_account
from bokgi.lib.settings import Settings, is_loopback
from bokgi.trader.broker.reading import differences
from bokgi.trader.broker.sending import cancel_orders, due_orders, send_order
from bokgi.trader.broker.sync import Connection, record_failure, relink, sync_book
from bokgi.trader.orders import load_order, report_order, today
from bokgi.trader.paper_broker import PaperBroker
from bokgi_contracts.account.book import MOCK, PAPER, Book, Entry, Order
from bokgi_contracts.account.broker import BrokerStatus

# Four of a hash's digits tell accounts apart, and leave thousands of numbers that could be meant.
FINGERPRINT_DIGITS = 4
WHILE_ORDERING = dt.timedelta(seconds=15)
OTHERWISE = dt.timedelta(minutes=10)
# From before the morning brief until the after-market has closed.
HOURS = (dt.time(7, 30), dt.time(20, 30))
FAILURES_BEFORE_AN_ALERT = 3
log = logging.getLogger(__name__)


def connected_books(settings: Settings) -> list[Book]:
    """Returns the books that have an account at KIS."""
    numbers = {settings.kis_book: settings.kis_account, MOCK: settings.kis_mock_account}
    return [book for book, number in numbers.items() if number]


def chosen_book(named: Book | None, settings: Settings) -> Book:
    """Returns the book that was named, else the practice one while orders go there, and else the first connected."""
    if named or settings.broker_orders == "mock":
        return named or MOCK
    return next(iter(connected_books(settings)), settings.kis_book)


@contextmanager
def connect(book: Book, desk: Desk) -> Iterator[Connection]:
    """Yields the book's connection. Its broker can place orders only if the desk sends this book's tickets."""
    settings = desk.settings
    ledger = PRACTICE_LEDGER if book == MOCK else REAL_LEDGER
    number = settings.kis_mock_account if book == MOCK else settings.kis_account
    if book not in (MOCK, settings.kis_book):
        raise BadInput("error.broker_other_book", book=book, connected=settings.kis_book)
    access = access_to(ledger.vendor)
    if number is None or access.missing:
        lacking = [*access.missing, *([] if number else [ledger.vendor.setting("ACCOUNT")])]
        raise BadInput("error.broker_not_set", settings=", ".join(lacking))
    # A past day or an invented market must not be mixed up with a real account.
    if not is_loopback(access.url or "") and (settings.offline or desk.is_trial or desk.lake.manifest().demo):
        raise BadInput("error.broker_offline")
    plain = number.get_secret_value()
    may_order = is_sent_to(book, entries_of(desk.journal, book), settings)
    with closing(Link(ledger.vendor, access, desk)) as link:
        fingerprint = hashlib.sha256(plain.encode()).hexdigest()[:FINGERPRINT_DIGITS]
        yield Connection(book, KisBroker(link, ledger, plain, may_order=may_order), fingerprint)


def broker_status(book: Book, desk: Desk) -> BrokerStatus:
    """Compares the book with its broker's balance, and changes nothing."""
    if book == PAPER:
        return _status(book, PaperBroker.at_rest(entries_of(desk.journal, PAPER), desk.calendar()).balance(), desk)
    with connect(book, desk) as connection:
        connection.link_in(entries_of(desk.journal, book))
        return _status(book, connection.broker.balance(), desk)


def sync_broker(book: Book, desk: Desk) -> tuple[list[Entry], BrokerStatus]:
    """Brings the broker's fills, dividends and rights into the book. Returns the new entries, and its status."""
    with connect(book, desk) as connection:
        entries, reading = sync_book(connection, desk)
    return entries, _status(book, reading.balance, desk)


def _status(book: Book, balance: Balance, desk: Desk) -> BrokerStatus:
    account = open_account(desk, book)
    return BrokerStatus(
        book=book,
        linked=link_of(account.entries) is not None,
        sends_orders=is_sent_to(book, account.entries, desk.settings),
        differences=differences(account, balance, today(desk)),
        book_cash=account.ledger(today(desk)).cash["KRW"],
        broker_cash=balance.cash,
    )


def work_orders(book: Book, desk: Desk, *, send: bool = True) -> None:
    """Syncs the book, cancels what is to be cancelled, and with `send` sends the tickets that are due.

    Each step goes by a reading of its own, so that it knows what the one before did.
    """
    with connect(book, desk) as connection:
        try:
            _, reading = sync_book(connection, desk)
        except BrokerFailed:
            # A cancellation needs only the day's orders.
            cancel_orders(connection, connection.broker.orders(today(desk), today(desk)), desk)
            raise
        if failures := cancel_orders(connection, reading.orders, desk):
            _, reading = sync_book(connection, desk)
        for order in due_orders(open_account(desk, book), desk) if send else ():
            try:
                send_order(order, connection, reading, desk)
            except BrokerFailed as failure:
                # One stock's quote must not hold up another's sale.
                failures[order.id] = failure
            _, reading = sync_book(connection, desk)
    orders = open_account(desk, book).orders()
    if lasting := [failure for order_id, failure in failures.items() if failure and orders[order_id].is_open]:
        raise lasting[0]


def send_now(book: Book, desk: Desk) -> list[Order]:
    """Sends the book's due tickets, and returns them as they then stand. Raises BadInput if sending is off."""
    account = open_account(desk, book)
    if not is_sent_to(book, account.entries, desk.settings):
        raise BadInput("error.broker_reads_only")
    due = due_orders(account, desk)
    work_orders(book, desk)
    return [load_order(order.id, desk) for order in due]


def confirm_real_orders(desk: Desk, ask: Callable[[], None]) -> None:
    """Records that real orders may be sent to the linked account. `ask` raises unless the user says so."""
    book = desk.settings.kis_book
    if desk.settings.broker_orders != "real":
        raise BadInput("error.broker_not_real")
    with connect(book, desk) as connection:
        if connection.link_in(entries_of(desk.journal, book)) is None:
            raise BadInput("error.broker_not_linked")
    ask()
    relink(book, desk, confirmed=True)


def cancel_now(order_id: str, desk: Desk) -> Order:
    """Withdraws a ticket, at the broker too if the desk has placed it, and returns it as it then stands."""
    order = load_order(order_id, desk)
    if order.was_sent_by_desk and order.state == "unknown":
        # If the broker has it, it must be cancelled there, and not just forgotten here.
        sync_broker(book_of(order.id), desk)
    if report_order(order.id, "rejected", desk, by_person=True).is_open:
        work_orders(book_of(order.id), desk, send=False)
    return load_order(order.id, desk)


def cancel_open_purchases(desk: Desk) -> list[Order]:
    """Carries the kill switch to each connected broker, and returns the purchases that it ended.

    Raises BokgiError if one may still be open there.
    """
    ended = []
    for book in connected_books(desk.settings):
        if not (placed := _open_purchases(book, desk)):
            continue
        try:
            work_orders(book, desk, send=False)
        except BokgiError as error:
            raise BokgiError("error.broker_halted_only", orders=", ".join(placed), cause=error) from None
        if still_open := _open_purchases(book, desk):
            raise BokgiError("error.broker_halted_only", orders=", ".join(still_open), cause="")
        ended += [load_order(order_id, desk) for order_id in placed]
    return ended


def _open_purchases(book: Book, desk: Desk) -> list[str]:
    """Returns the ids of today's purchases that the desk has sent, and that may still be filled."""
    orders = open_account(desk, book).orders().values()
    sent = (order for order in orders if order.was_sent_by_desk and order.ticket.session == today(desk))
    return [order.id for order in sent if order.ticket.side == "buy" and (order.is_open or order.state == "unknown")]


@dataclass
class BrokerWatch:
    """A server's round of one connected book: often while an order is under way, and else a few times an hour."""

    book: Book
    desk: Desk
    last_round: dt.datetime | None = None
    failures: int = 0

    def tend(self) -> None:
        """Works the book's orders if a round is due. A failure that lasts becomes an alert."""
        now = self.desk.clock()
        if not self._is_due(now):
            return
        self.last_round = now
        try:
            work_orders(self.book, self.desk)
            self.failures = 0
        except BokgiError as error:
            self.failures += 1
            log.warning("the broker could not be worked", extra={"book": self.book, "error": str(error)})
            if self.failures >= FAILURES_BEFORE_AN_ALERT:
                cause = error.cause if isinstance(error, BrokerFailed) else error.worded(self.desk.settings.lang)
                record_failure(self.book, cause, self.desk)

    def _is_due(self, now: dt.datetime) -> bool:
        if self.last_round is None:
            return True
        waited = now - self.last_round
        local = now.astimezone(SEOUL)
        if waited < WHILE_ORDERING or not HOURS[0] <= local.time() <= HOURS[1]:
            return False
        if waited >= OTHERWISE or 0 < self.failures < FAILURES_BEFORE_AN_ALERT:
            return True
        account = open_account(self.desk, self.book)
        under_way = (order for order in account.orders().values() if order.is_open and order.was_sent_by_desk)
        return bool(due_orders(account, self.desk)) or any(under_way)
