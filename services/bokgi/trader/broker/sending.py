"""Sending approved tickets to the broker, and cancelling them.

The broker cannot tell a repeat from a new order. So the intent is journaled first, under the book's lock, and only the
process that wrote it makes the one try. Whatever happens next, that ticket is never sent again.
"""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from bokgi.domain.broker import BrokerFailed, BrokerOrder, LiveQuote, OrderRefused
from bokgi.domain.calendar import Calendar
from bokgi.domain.errors import BokgiError
from bokgi.domain.money import ZERO
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.broker_link import is_sent_to
from bokgi.lib.records.account.entries import append_entries
from bokgi.lib.records.account.statement import Account, account_of, open_account
from bokgi.lib.risk.gate import NEVER_BOUGHT, RiskGate
from bokgi.trader.broker.placed_orders import broker_mark, cancellations_asked, family_of, placed_entry, unclaimed
from bokgi.trader.broker.reading import Reading
from bokgi.trader.broker.sync import Connection
from bokgi.trader.orders import current_gate, is_kill_switch_on, rival_action, today
from bokgi_contracts.account.book import Entry, Order, OrderPlaced, OrderSending, Ticket
from bokgi_contracts.core.common import Reason

CLOSING_AUCTION = dt.timedelta(minutes=10)
# A base price further than this from the last close means a corporate action, which the ticket knows nothing of.
SAME_BASE = Decimal("0.01")


def is_trading(calendar: Calendar, now: dt.datetime, session: dt.date) -> bool:
    """Returns whether the session has opened, so that a quote is fresh, and its closing auction has not begun."""
    return calendar.opens_at(session) <= now < calendar.closes_at(session) - CLOSING_AUCTION


def due_orders(account: Account, desk: Desk) -> list[Order]:
    """Returns the tickets that a person approved for sending and whose session is trading, sales first."""
    if not is_sent_to(account.book, account.entries, desk.settings):
        return []
    approved = (order for order in account.orders().values() if order.to_send and order.state == "approved")
    due = [order for order in approved if is_trading(account.quotes.krx, desk.clock(), order.ticket.session)]
    return sorted(due, key=lambda order: order.ticket.side == "buy")


def send_order(order: Order, connection: Connection, reading: Reading, desk: Desk) -> None:
    """Checks a due ticket again and sends it, rejects it, or leaves it to wait. `reading` has just been booked.

    Raises BrokerFailed if the checks get no answer, and BokgiError if the order gets none, which leaves it unknown.
    """
    broker = connection.broker
    ticket = order.ticket
    quote = broker.quote(ticket.code)
    buyable = broker.buyable(ticket.code) if ticket.side == "buy" else ZERO
    rival = rival_action(order, desk)
    day = today(desk)

    def change(present: list[Entry]) -> list[Entry]:
        account = account_of(desk, connection.book, present)
        gate = current_gate(account, "KRW", desk, leaving_out=order.id)
        if order.id not in (due.id for due in due_orders(account, desk)) or _has_to_wait(ticket, gate, buyable):
            return []
        refusals = [
            *filter(None, [rival]),
            *gate.refusals(ticket),
            *_quote_refusals(ticket, quote, gate),
            *_account_refusals(ticket, reading, buyable, gate),
            *_cap_refusals(ticket, account),
        ]
        if refusals:
            return [broker_mark(order.id, "rejected", day, Reason("broker.not_sent"), *refusals)]
        earlier = tuple(placed.number for placed in reading.orders if (placed.date, placed.code) == (day, ticket.code))
        return [
            OrderSending(
                id=f"{order.id}/sending", date=day, order_id=order.id, at=desk.clock(), earlier_numbers=earlier
            )
        ]

    if not any(isinstance(entry, OrderSending) for entry in append_entries(desk.journal, connection.book, change)):
        return
    outcome: Entry
    try:
        outcome = placed_entry(order, broker.send(ticket))
    except OrderRefused as refusal:
        outcome = broker_mark(order.id, "rejected", day, Reason("broker.rejected", {"cause": refusal.cause}))
    except BrokerFailed as failure:
        raise BokgiError("error.broker_order_lost", order=order.id, cause=failure.cause) from None
    append_entries(desk.journal, connection.book, lambda present: [outcome])


def _has_to_wait(ticket: Ticket, gate: RiskGate, buyable: Decimal) -> bool:
    """Returns whether the ticket may yet be sent, but not now."""
    others = [order for order in gate.account.orders().values() if order.ticket.session == ticket.session]
    # Two orders without an answer could not be told apart.
    if any(order.state == "unknown" and order.ticket.code == ticket.code for order in others):
        return True
    is_selling = any(order.is_open and order.to_send and order.ticket.side == "sell" for order in others)
    return ticket.side == "buy" and (gate.halted or (is_selling and _cost(ticket, gate) > buyable))


def _cost(ticket: Ticket, gate: RiskGate) -> Decimal:
    """Returns the most that a purchase takes from the cash."""
    return -gate.account.quotes.terms(ticket.code, "KRW").cash("buy", Decimal(1), ticket.amount, ticket.session)


def _quote_refusals(ticket: Ticket, quote: LiveQuote, gate: RiskGate) -> Iterator[Reason]:
    """Yields what has happened to the stock since the close on which the ticket was written, if that forbids it."""
    last = gate.quote(ticket.code)
    if quote.halted or not quote.price:
        yield Reason("broker.halted")
    elif last and last.date == gate.session and abs(quote.base / last.price - 1) > SAME_BASE:
        yield Reason("broker.base_moved", {"base": f"{quote.base:,f}", "close": f"{last.price:,f}"})
    if ticket.side == "sell":
        return
    if quote.designation in NEVER_BOUGHT or (quote.designation == "warning" and not ticket.forced):
        yield Reason("designation.as_of", {"kind": f"krx_{quote.designation}", "as_of": str(ticket.session)})
    stop = ticket.sized_to or ticket.stop
    if stop and 0 < quote.price <= stop:
        yield Reason("broker.below_stop", {"price": f"{quote.price:,f}", "stop": f"{stop:,f}"})


def _account_refusals(ticket: Ticket, reading: Reading, buyable: Decimal, gate: RiskGate) -> Iterator[Reason]:
    """Yields what the broker's account cannot bear, and any order like this one that the desk did not place."""
    holding = reading.balance.holdings.get(ticket.code)
    sellable = holding.sellable if holding else ZERO
    if ticket.side == "sell" and ticket.shares > sellable:
        yield Reason("broker.not_sellable", {"sellable": f"{sellable:,f}"})
    # KIS would lend the rest on a margin account, even for a cash order.
    if ticket.side == "buy" and _cost(ticket, gate) > buyable:
        yield Reason("broker.not_buyable", {"cost": f"{_cost(ticket, gate):,f}", "buyable": f"{buyable:,f}"})
    trade = (ticket.session, ticket.code, ticket.side)
    others = (
        placed for placed in unclaimed(gate.account, reading.orders) if placed.open_shares or placed.filled_shares
    )
    if any((placed.date, placed.code, placed.side) == trade for placed in others):
        yield Reason("broker.already_ordered")


def _cap_refusals(ticket: Ticket, account: Account) -> Iterator[Reason]:
    """Yields each cap in won that the ticket would break. An order that may have been placed counts in full."""
    settings = account.quotes.settings
    orders = account.orders().values()
    sent = [order for order in orders if order.was_sent_by_desk and order.ticket.session == ticket.session]
    so_far = sum((order.ticket.amount for order in sent if order.number or order.state == "unknown"), ZERO)
    if ticket.amount > settings.broker_order_krw:
        yield Reason("broker.over_order_cap", {"cap": settings.broker_order_krw})
    elif so_far + ticket.amount > settings.broker_day_krw:
        yield Reason("broker.over_day_cap", {"cap": settings.broker_day_krw, "sent": f"{so_far:,f}"})


def cancel_orders(connection: Connection, at_broker: Sequence[BrokerOrder], desk: Desk) -> dict[str, BokgiError | None]:
    """Asks the broker to cancel what the user or the kill switch wants cancelled. Returns each order's failure, if any.

    Only the next reading says that an order has been cancelled.
    """
    account = open_account(desk, connection.book)
    asked = cancellations_asked(account)
    halted = is_kill_switch_on(desk)
    closed = account.quotes.session(today(desk), "KRW")
    branches = {entry.order_id: entry.branch for entry in account.entries if isinstance(entry, OrderPlaced)}
    outcomes: dict[str, BokgiError | None] = {}
    for order in account.orders().values():
        if order.ticket.session <= closed or not (order.id in asked or (halted and order.ticket.side == "buy")):
            continue
        for placed in (placed for placed in family_of(order, at_broker) if placed.open_shares):
            try:
                connection.broker.cancel(replace(placed, branch=placed.branch or branches[order.id]))
                outcomes.setdefault(order.id, None)
            except (OrderRefused, BrokerFailed) as failure:
                # It may have been filled just now. The other orders still have to go.
                outcomes[order.id] = failure
    return outcomes
