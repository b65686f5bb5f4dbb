"""An order's life. Only a fill changes the account: no other word about an order does."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from bokgi.domain.bookkeeping import is_halted
from bokgi.domain.books import book_of, id_in
from bokgi.domain.calendar import SEOUL
from bokgi.domain.errors import BadInput, BokgiError, did_you_mean, sentence
from bokgi.domain.money import ZERO
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.broker_link import is_sent_to
from bokgi.lib.records.account.entries import append_entries, entries_of
from bokgi.lib.records.account.statement import Account, account_of, open_account
from bokgi.lib.risk.gate import RiskGate
from bokgi.lib.risk.tickets import OrderRequest, write_ticket
from bokgi.trader.order_requests import advisor_now, objection_to_buying
from bokgi_contracts.account.book import (
    MOCK,
    PAPER,
    REAL,
    Book,
    CancelAsked,
    Currency,
    Entry,
    Mark,
    Order,
    OrderMarked,
    PaperPlan,
    SessionDone,
    Ticket,
)
from bokgi_contracts.core.common import Reason

# The source of a ticket that the user asked for, and no pick or study.
BY_HAND = "hand"
UNSENT = ("proposed", "approved")


def today(desk: Desk) -> dt.date:
    """Returns today's date in Seoul."""
    return desk.clock().astimezone(SEOUL).date()


def is_kill_switch_on(desk: Desk) -> bool:
    """Returns whether the kill switch is on. It is kept in the first real book, and stops buying in all."""
    return is_halted(entries_of(desk.journal, REAL))


def current_gate(account: Account, currency: Currency, desk: Desk, leaving_out: str | None = None) -> RiskGate:
    """Returns the risk gate for an order that is proposed or approved now.

    A real book stands at today; the paper one, at the last session that its broker has worked.
    """
    if account.book != PAPER:
        return RiskGate(account, today(desk), currency, is_kill_switch_on(desk), leaving_out=leaving_out)
    plan = next((entry for entry in account.entries if isinstance(entry, PaperPlan)), None)
    sessions_done = [entry.date for entry in account.entries if isinstance(entry, SessionDone)]
    if plan is None or not sessions_done:
        raise BokgiError("error.paper_not_started")
    if currency != "KRW":
        raise BadInput("error.paper_krx_only")
    return RiskGate(account, max(sessions_done), currency, is_kill_switch_on(desk), plan.caps, leaving_out)


def mark_entry(order_id: str, name: Mark, day: dt.date, *reasons: Reason) -> OrderMarked:
    """Returns the entry that gives an order this mark. Its id is fixed, so each mark is stored once."""
    return OrderMarked(id=f"{order_id}/{name}", date=day, order_id=order_id, mark=name, reasons=reasons)


def proposal_entries(request: OrderRequest, gate: RiskGate) -> Iterator[Entry]:
    """Yields a request's ticket, and then the gate's rejection if there is one: what was refused stays on record."""
    letter = "P" if gate.account.book == PAPER else "R"
    number = sum(isinstance(entry, Ticket) for entry in gate.account.entries) + 1
    ticket = write_ticket(request, gate, id_in(gate.account.book, f"{letter}{number}"))
    yield ticket
    if refusals := [*filter(None, [request.objection]), *gate.refusals(ticket)]:
        yield mark_entry(ticket.id, "rejected", gate.day, *refusals)
    elif ticket.side == "sell" and gate.account.book != PAPER:
        for order in gate.account.orders().values():
            if (order.ticket.code, order.ticket.side) == (ticket.code, "buy") and order.state in UNSENT:
                yield mark_entry(order.id, "rejected", gate.day, Reason("order.overruled", {"id": ticket.id}))


def propose(requests: Sequence[OrderRequest], book: Book, desk: Desk, *, again: bool = True) -> list[Order]:
    """Writes a ticket for each request, passes it through the gate, and returns the orders.

    An action, a pick or a study gets one ticket. With `again`, it gets another if that one came to nothing.
    """
    ids: list[str] = []

    def change(present: list[Entry]) -> list[Entry]:
        account = account_of(desk, book, present)
        for wanted in requests:
            request = wanted
            gate = current_gate(account, request.currency, desk)
            same = [order for order in account.orders().values() if _is_for(order, request, gate.session)]
            if again and request.shares:
                new, request = _resized(request, same, gate.day)
                account = account.with_entries([*account.entries, *new])
                gate = current_gate(account, request.currency, desk)
                same = [order for order in same if order.is_open and not request.shares]
            existing = [order for order in same if not again or order.state not in ("rejected", "expired")]
            if existing:
                ids.append(existing[-1].id)
            else:
                new = list(proposal_entries(request, gate))
                ids.append(new[0].id)
                account = account.with_entries([*account.entries, *new])
        return list(account.entries[len(present) :])

    append_entries(desk.journal, book, change)
    orders = open_account(desk, book).orders()
    return [orders[order_id] for order_id in ids]


def _is_for(order: Order, request: OrderRequest, session: dt.date) -> bool:
    """Returns whether an order was written for this request, or for the same advice under another source."""
    ticket = order.ticket
    is_alike = ticket.source != BY_HAND and ticket.session > session
    is_same_way = (ticket.code, ticket.side) == (request.code, request.side)
    return request.source != BY_HAND and is_same_way and (ticket.source == request.source or is_alike)


def _resized(request: OrderRequest, same: Sequence[Order], day: dt.date) -> tuple[list[Entry], OrderRequest]:
    """Returns the rejections of a request's outdated tickets, and the request for what its other tickets leave.

    Within one evening a trim can become an exit, and a portfolio get another capital.
    """
    live = [order for order in same if order.is_open]
    if sum(order.ticket.shares - order.filled_shares for order in live) == request.shares:
        return [], replace(request, shares=ZERO)
    outdated = [order for order in live if order.state == "proposed"]
    covered = sum((order.ticket.shares - order.filled_shares for order in live if order not in outdated), ZERO)
    rejections: list[Entry] = [mark_entry(order.id, "rejected", day, Reason("order.outdated")) for order in outdated]
    return rejections, replace(request, shares=max((request.shares or ZERO) - covered, ZERO))


def find_order(account: Account, order_id: str) -> Order:
    """Returns the order with this id, in either case. Raises BadInput if there is none."""
    orders = {order.id.upper(): order for order in account.orders().values()}
    if order_id.upper() not in orders:
        raise BadInput("error.order_not_found", id=order_id, near=did_you_mean(order_id.upper(), orders))
    return orders[order_id.upper()]


def load_order(order_id: str, desk: Desk) -> Order:
    """Reads an order from its book, in its present state."""
    return find_order(open_account(desk, book_of(order_id)), order_id)


def _kill_switch_error(order: Order) -> BokgiError:
    """Returns the error for a purchase that the kill switch holds up.

    The switch says nothing against the ticket, so the action is refused and the ticket is left as it is.
    """
    return BokgiError("error.order_kill_switch", order=order.id, state=sentence(f"state.{order.state}"))


def rival_action(order: Order, desk: Desk) -> Reason | None:
    """Returns why a strategy's or a study's real purchase may not go ahead: the holding is to be sold. Else None."""
    ticket = order.ticket
    is_advised = ticket.side == "buy" and ticket.source != BY_HAND and book_of(order.id) not in (PAPER, MOCK)
    return objection_to_buying(ticket.code, advisor_now(desk)) if is_advised else None


def approve(order_id: str, desk: Desk, *, by_person: bool = False) -> Order:
    """Approves a proposed order, or rejects it if the gate now refuses it, and returns the order.

    The gate is asked again, as the book and the market may have moved. Approving twice does nothing.
    Only an approval `by_person`, given while sending is on, lets the desk send the order.
    """
    objection = rival_action(load_order(order_id, desk), desk)

    def change(present: list[Entry]) -> list[Entry]:
        account = account_of(desk, book_of(order_id), present)
        order = find_order(account, order_id)
        if order.state in ("rejected", "expired"):
            raise BokgiError("error.order_not_approvable", order=order.id, state=sentence(f"state.{order.state}"))
        if order.state != "proposed":
            return []
        gate = current_gate(account, order.ticket.currency, desk, leaving_out=order.id)
        if gate.halted and order.ticket.side == "buy":
            raise _kill_switch_error(order)
        refusals = [*filter(None, [objection]), *gate.refusals(order.ticket)]
        if refusals:
            return [mark_entry(order.id, "rejected", gate.day, *refusals)]
        return [_approval(order.ticket, account, gate.day, by_person)]

    append_entries(desk.journal, book_of(order_id), change)
    return load_order(order_id, desk)


def _approval(ticket: Ticket, account: Account, day: dt.date, by_person: bool) -> OrderMarked:
    """Returns the mark that approves a ticket: for the desk to send or, with the reason, for the user to type."""
    settings = account.quotes.settings
    approved = mark_entry(ticket.id, "approved", day)
    if not is_sent_to(account.book, account.entries, settings):
        return approved
    if not by_person:
        why_not = Reason("broker.approved_by_program")
    elif ticket.currency != "KRW" or ticket.shares % 1:
        why_not = Reason("broker.korean_only")
    elif ticket.amount > settings.broker_order_krw:
        why_not = Reason("broker.over_order_cap", {"cap": settings.broker_order_krw})
    else:
        return structs.replace(approved, to_send=True)
    return structs.replace(approved, reasons=(Reason("broker.will_not_send"), why_not))


def report_order(order_id: str, name: Mark, desk: Desk, note: str = "", *, by_person: bool = False) -> Order:
    """Records what has become of an order, and returns the order as it then stands."""
    record_report(order_id, name, desk, note, by_person=by_person)
    return load_order(order_id, desk)


def record_report(order_id: str, name: Mark, desk: Desk, note: str = "", *, by_person: bool = False) -> bool:
    """Records what a person or a broker says has become of an order. Returns False if the book already had it."""

    def change(present: list[Entry]) -> list[Entry]:
        order = find_order(account_of(desk, book_of(order_id), present), order_id)
        if name != "rejected" and book_of(order_id) == PAPER:
            raise BadInput("error.order_on_paper", order=order.id)
        if by_person and name == "rejected" and order.state == "filled":
            raise BokgiError("error.order_already_filled", order=order.id)
        if order.was_sent_by_desk and not by_person:
            raise BadInput("error.broker_order_is_desks", order=order.id)
        cancel: list[Entry] = []
        if order.was_sent_by_desk and name in ("rejected", "expired"):
            cancel.append(CancelAsked(id=f"{order.id}/cancel", date=today(desk), order_id=order.id))
        # Only the broker can say that an order which it holds has ended.
        if cancel and order.number and order.is_open:
            return cancel
        if by_person and name == "sent":
            if order.state in ("proposed", "rejected", "expired"):
                raise BokgiError("error.order_not_sendable", order=order.id, state=sentence(f"state.{order.state}"))
            if is_kill_switch_on(desk) and order.ticket.side == "buy":
                raise _kill_switch_error(order)
        reasons = [Reason("order.note", {"note": note[:500]})] if note else []
        return [*cancel, mark_entry(order.id, name, today(desk), *reasons)]

    return bool(append_entries(desk.journal, book_of(order_id), change))
