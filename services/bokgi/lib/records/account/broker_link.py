"""What a book's entries say of its broker: whether it is linked, may be sent orders, and agrees with it."""

import datetime as dt
from collections.abc import Iterator, Sequence

from bokgi.domain.books import account_option
from bokgi.lib.settings import Settings
from bokgi_contracts.account.book import (
    MOCK,
    Book,
    BrokerLink,
    Difference,
    Entry,
    FillsRead,
    OrderMarked,
    Reconciled,
    Ticket,
)
from bokgi_contracts.core.common import Reason


def link_of(entries: Sequence[Entry]) -> BrokerLink | None:
    """Returns the book's link to a broker's account, or None if it has none now."""
    latest = next((entry for entry in reversed(entries) if isinstance(entry, BrokerLink)), None)
    return latest if latest and latest.account else None


def is_sent_to(book: Book, entries: Sequence[Entry], settings: Settings) -> bool:
    """Returns whether the desk sends this book's approved tickets to its broker."""
    link = link_of(entries)
    if link is None or settings.broker_orders == "off":
        return False
    if settings.broker_orders == "mock":
        return book == MOCK
    return book == settings.kis_book and link.orders_confirmed


def last_reconciled(entries: Sequence[Entry]) -> Reconciled | None:
    """Returns the latest comparison of a linked book with its broker."""
    found = (entry for entry in reversed(entries) if isinstance(entry, Reconciled))
    return next(found, None) if link_of(entries) else None


def differences_of(entries: Sequence[Entry]) -> Sequence[Difference]:
    """Returns the stocks of which the book and its broker last held different numbers."""
    reconciled = last_reconciled(entries)
    return reconciled.differences if reconciled else ()


def difference_alert(difference: Difference, book: Book) -> Reason:
    values = {"book": f"{difference.book:,f}", "broker": f"{difference.broker:,f}", "account": account_option(book)}
    return Reason("broker.differs", {"name": difference.name, "code": difference.code, **values})


def broker_alerts(book: Book, entries: Sequence[Entry], day: dt.date) -> dict[str, Reason]:
    """Returns what was wrong between the book and its broker on `day`, each under a key that changes when it does."""
    reconciled = last_reconciled([entry for entry in entries if entry.date <= day])
    if reconciled is None:
        return {}
    alerts = {
        f"differs/{book}/{item.code}/{item.broker - item.book}": difference_alert(item, book)
        for item in reconciled.differences
    }
    if problem := reconciled.problem:
        alerts[f"{problem.key}/{book}/{reconciled.date}"] = problem
    return alerts


def broker_news(entries: Sequence[Entry], since: dt.date) -> Iterator[tuple[str, tuple[Reason, ...]]]:
    """Yields each fill that the broker has reported from that day on, and each order that failed there, by entry id."""
    names = {entry.id: entry.name for entry in entries if isinstance(entry, Ticket)}
    for entry in (entry for entry in entries if entry.date >= since):
        if isinstance(entry, FillsRead) and entry.news:
            yield entry.id, (entry.news,)
        elif isinstance(entry, OrderMarked) and entry.by_broker and entry.reasons:
            yield (
                entry.id,
                (Reason("broker.order", {"id": entry.order_id, "name": names[entry.order_id]}), *entry.reasons),
            )
