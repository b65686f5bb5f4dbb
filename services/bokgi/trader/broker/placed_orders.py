"""Telling which of a broker's orders are the book's tickets, and what has become of them."""

import datetime as dt
from collections.abc import Iterator, Sequence

from bokgi.domain.broker import BrokerOrder, Receipt
from bokgi.lib.records.account.alerts import Values
from bokgi.lib.records.account.statement import Account
from bokgi_contracts.account.book import CancelAsked, Entry, Mark, Order, OrderMarked, OrderPlaced, OrderSending
from bokgi_contracts.core.common import Reason

# An order whose reply has not come may still be on its way for this many timeouts.
TIMEOUTS_IN_FLIGHT = 3


def broker_mark(order_id: str, name: Mark, day: dt.date, *reasons: Reason) -> OrderMarked:
    """Returns the mark for what became of an order at the broker, or on the way there. Its reasons are notified."""
    return OrderMarked(id=f"{order_id}/{name}", date=day, order_id=order_id, mark=name, reasons=reasons, by_broker=True)


def placed_entry(order: Order, receipt: Receipt) -> OrderPlaced:
    return OrderPlaced(id=f"{order.id}/placed", date=order.ticket.session, order_id=order.id, **vars(receipt))


def family_of(order: Order, at_broker: Sequence[BrokerOrder]) -> list[BrokerOrder]:
    """Returns the broker's order for a ticket that the desk placed, followed by its amendments and cancellations."""
    numbers = {order.number} if order.number else set()
    family = []
    for placed in at_broker:
        if placed.date == order.ticket.session and numbers & {placed.number, placed.replaces}:
            numbers.add(placed.number)
            family.append(placed)
    return family


def unclaimed(account: Account, at_broker: Sequence[BrokerOrder]) -> list[BrokerOrder]:
    """Returns the broker's orders that the desk is not known to have placed."""
    claimed = {placed for order in account.orders().values() for placed in family_of(order, at_broker)}
    return [placed for placed in at_broker if placed not in claimed]


def cancellations_asked(account: Account) -> set[str]:
    """Returns the ids of the sent orders that the user has withdrawn."""
    return {entry.order_id for entry in account.entries if isinstance(entry, CancelAsked)}


def resolve_unknown(account: Account, at_broker: Sequence[BrokerOrder], now: dt.datetime) -> Iterator[Entry]:
    """Yields what the broker's orders say of each ticket that was sent without an answer.

    One new order on exactly its terms is that ticket's. With none or several, the person has to look.
    """
    orders = account.orders()
    others = unclaimed(account, at_broker)
    given_up = cancellations_asked(account)
    ids = {entry.id for entry in account.entries}
    in_flight = dt.timedelta(seconds=TIMEOUTS_IN_FLIGHT * account.quotes.settings.vendor_timeout_seconds)
    for sending in (entry for entry in account.entries if isinstance(entry, OrderSending)):
        order = orders[sending.order_id]
        ticket = order.ticket
        is_given_up = order.id in given_up
        # Once the person has looked and given it up, an order like it is one that they typed themselves.
        if order.number or (is_given_up and f"{order.id}/unknown" in ids):
            continue
        terms = (ticket.session, ticket.code, ticket.side, ticket.shares, ticket.limit, None)
        matches = [
            placed
            for placed in others
            if (placed.date, placed.code, placed.side, placed.shares, placed.limit, placed.replaces) == terms
            and placed.number not in sending.earlier_numbers
        ]
        # One that the person gave up at once may still turn up. One that the broker refused cannot.
        if order.state != "unknown" and not is_given_up:
            continue
        if len(matches) == 1:
            others.remove(matches[0])
            yield placed_entry(order, Receipt(matches[0].number, matches[0].branch))
        elif matches or now - sending.at > in_flight:
            key = "broker.several_match" if matches else "broker.none_match"
            yield broker_mark(order.id, "unknown", now.date(), Reason(key, {"id": order.id}))


def close_ended(account: Account, at_broker: Sequence[BrokerOrder], today: dt.date) -> Iterator[Entry]:
    """Yields a mark for each ticket that was the desk's to send, and that has ended without being filled."""
    ids = {entry.id for entry in account.entries}
    for order in account.orders().values():
        if order.to_send and order.state == "expired" and not order.was_sent_by_desk:
            yield broker_mark(order.id, "expired", today, Reason("broker.lapsed"))
        family = family_of(order, at_broker)
        filled = sum(placed.filled_shares for placed in family)
        if not family or filled >= order.ticket.shares or f"{order.id}/rejected" in ids:
            continue
        left: Values = {"shares": f"{order.ticket.shares - filled:,f}"}
        if any(placed.is_rejected for placed in family) and not any(placed.open_shares for placed in family):
            yield broker_mark(order.id, "rejected", today, Reason("broker.rejected_later", left))
        elif account.quotes.session(today, "KRW") >= order.ticket.session:
            yield broker_mark(order.id, "expired", today, Reason("broker.unfilled", left))
        elif not any(placed.open_shares for placed in family):
            yield broker_mark(order.id, "rejected", today, Reason("broker.cancelled", left))
