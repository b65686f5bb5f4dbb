"""Tickets, from their proposal to their fills, and the kill switch."""

from collections.abc import Mapping, Sequence
from typing import Literal

from litestar import get
from litestar.params import FromQuery
from msgspec.structs import replace

from bokgi.app.accounts import alerts_about, list_orders, needs_attention, sends_orders
from bokgi.app.parsing import optional_date, optional_number, parse_number, parse_stock
from bokgi.app.trading import Shares, propose_stock
from bokgi.domain.books import book_of, is_placed_by_user
from bokgi.domain.errors import BadInput, BokgiError
from bokgi.lib.reports.account.blocks import order_card, withdrawal_text
from bokgi.lib.reports.account.holdings import format_money
from bokgi.lib.reports.render.document import Paragraph
from bokgi.lib.text.words import Words
from bokgi.trader.entries import set_kill_switch
from bokgi.trader.fills import Execution, record_typed_fill
from bokgi.trader.orders import load_order, report_order
from bokgi.trader.proposals import Proposer
from bokgi.web import commands
from bokgi.web.actions import Done, action
from bokgi.web.forms import action_button, action_link
from bokgi.web.pages.account_tabs import account_panels
from bokgi.web.request_context import PAGE_SIZE, Context, Offset, Page, RequestContext, Text
from bokgi.web.widgets import Buttons, Form, Link, Links, Panel, Pending, Widget, address
from bokgi_contracts.account.book import ALL, MOCK, PAPER, REAL, Book, Order, Side


def order_widget(order: Order, words: Words) -> Widget:
    """Returns an order's card, with buttons for what its state leaves open."""
    card = order_card(order, words, commands=False)
    card = replace(card, title=Link(card.title, "stocks", order.ticket.code))
    is_typed = is_placed_by_user(order)
    buttons: list[Form | Link] = []
    if order.state == "proposed":
        buttons += [action_button(words, "approve", order=order.id)]
        buttons += [action_button(words, "cancel", words("web.reject"), quiet=True, order=order.id)]
    elif needs_attention(order):
        if is_typed and order.state == "approved":
            card = replace(card, lines=[*card.lines, words("web.type_it_in")])
            buttons.append(action_button(words, "sent", order=order.id))
        if is_typed:
            buttons.append(_fill_link(order, words))
        buttons.append(action_link(words, "cancel", order=order.id))
    elif is_typed and order.state in ("expired", "part-filled"):
        # It may have been filled by day, and recorded only in the evening.
        buttons.append(_fill_link(order, words))
    return Pending(card, buttons) if buttons else card


def _fill_link(order: Order, words: Words) -> Link:
    left = order.ticket.shares - order.filled_shares
    return action_link(words, "fill", order=order.id, shares=f"{left:f}")


def sending_note(book: Book, orders: Sequence[Order], context: RequestContext) -> str:
    """Returns what approving one of this account's tickets does, if any of these waits for that."""
    if book == PAPER or all(order.state != "proposed" for order in orders):
        return ""
    return context.words("web.sent_to_broker" if sends_orders(book, context.desk) else "web.no_broker")


@get("/account/orders", sync_to_thread=True)
def orders_page(context: Context, book: FromQuery[Book] = REAL, first: Text = None, offset: Offset = 0) -> Page:
    words = context.words
    orders = list_orders(context.desk, book)[::-1]
    # What was just written or decided stays on top, so that a refusal by the gate cannot be missed.
    on_top = (first or "").split(",")
    current = [order for order in orders if order.id in on_top]
    current += [order for order in orders if needs_attention(order) and order.id not in on_top]
    past = [order for order in orders if not (needs_attention(order) or order.id in on_top)]
    blocks: list[Widget] = [order_widget(order, words) for order in current] or [Paragraph(words("web.no_orders"))]
    if book != PAPER:
        own = None if book == ALL else book
        writing: list[Form | Link] = [action_link(words, "ticket", account=own)]
        # The plan is of the real accounts.
        if book != MOCK:
            writing.append(action_button(words, "plan_tickets", quiet=True))
        blocks += [Paragraph(sending_note(book, current, context)), Buttons(writing)]
    elif sum(order.state == "proposed" for order in current) > 1:
        blocks.insert(0, Buttons([action_button(words, "approve_paper")]))
    earlier: list[Widget] = [order_widget(order, words) for order in past[offset : offset + PAGE_SIZE]]
    if len(past) > offset + PAGE_SIZE:
        earlier.append(Links([Link(words("web.older"), "account", "orders", book=book, offset=offset + PAGE_SIZE)]))
    panels = [
        *account_panels(context, book, "orders"),
        Panel(words("web.open_orders"), blocks),
        Panel(words("web.past_orders"), earlier, folded=not offset),
    ]
    return context.page("account", words("web.orders"), panels)


def _done(message: str, orders: Sequence[Order], result: object) -> Done:
    """Returns the outcome that shows these orders first."""
    books = {book_of(order.id) for order in orders} or {REAL}
    book = books.pop() if len(books) == 1 else ALL
    return Done(message, address("account", "orders", book=book, first=",".join(one.id for one in orders)), result)


def _proposed(orders: Sequence[Order], proposer: Proposer, words: Words) -> Done:
    refused = sum(order.state == "rejected" for order in orders)
    counts = {"web.tickets_written": len(orders) - refused, "web.tickets_refused": refused}
    message = " ".join(words(key, count=count) for key, count in counts.items() if count)
    return _done(message or words("order.nothing", date=proposer.session), orders, list(orders))


def _about_order(context: RequestContext, values: Mapping[str, str]) -> list[Widget]:
    if "order" not in values:
        return []
    return [order_card(load_order(values["order"], context.desk), context.words, commands=False)]


@action("account", "orders propose")
def ticket(
    context: RequestContext,
    stock: str,
    side: Literal["advised", "buy", "sell"] = "advised",
    shares: str | None = None,
    limit: str | None = None,
    *,
    stop: str | None = None,
    force: bool = False,
    account: Book = REAL,
) -> Done:
    """Writes a ticket for the next session. `advised` follows a holding's action or a stock's latest study.

    Without `shares`, a purchase is sized by risk and a sale is of everything.
    """
    desk = context.desk
    typed: tuple[Side, Shares] | None = None
    if side != "advised":
        typed = (side, parse_number(shares, "SHARES") if shares else "auto" if side == "buy" else "all")
    elif shares:
        raise BadInput("error.web_side_needed")
    proposer = Proposer(desk, account, force)
    prices = {"limit": optional_number(limit, "--limit"), "stop": optional_number(stop, "--stop")}
    return _proposed(propose_stock(proposer, parse_stock(stock, desk), typed, **prices), proposer, context.words)


@action("today")
def act_on_plan(context: RequestContext, stock: str, advice: Literal["add", "trim", "exit"]) -> Done:
    """Writes the ticket for a holding's action, unless that is no longer the `advice` that was shown."""
    proposer = Proposer(context.desk)
    instrument = parse_stock(stock, context.desk)
    held = proposer.advisor.holding(instrument.code)
    if held is None or held.action != advice:
        raise BokgiError("error.web_advice_changed", name=instrument.display_name)
    return _proposed(propose_stock(proposer, instrument, None), proposer, context.words)


@action("account", "orders propose --plan")
def plan_tickets(context: RequestContext) -> Done:
    """Writes the tickets for every action of the plan, and for what is followed."""
    proposer = Proposer(context.desk)
    return _proposed(proposer.plan(), proposer, context.words)


@action("account", "orders approve", about=_about_order, in_api=False)
def approve(context: RequestContext, order: str) -> Done:
    """Approves a ticket, if the gate still lets it through."""
    decided = commands.decide_order(order, "approve", context.desk, by_person=context.is_person)
    key = "web.gate_refused" if decided.state == "rejected" else "web.approved"
    return _done(context.words(key, id=decided.id), [decided], decided)


@action("account", "orders cancel", about=_about_order, in_api=False)
def cancel(context: RequestContext, order: str) -> Done:
    """Withdraws a ticket. One that the desk has placed is cancelled at the trader's next round."""
    decided = commands.decide_order(order, "reject", context.desk, by_person=context.is_person)
    message = context.words("web.cancel_asked", id=decided.id)
    return _done(message if decided.is_open else withdrawal_text(decided, context.words), [decided], decided)


@action("account", "orders sent", about=_about_order)
def sent(context: RequestContext, order: str) -> Done:
    """Records that an approved ticket has been typed into the broker's app."""
    marked = report_order(order, "sent", context.desk, by_person=True)
    return _done(context.words("web.marked_sent", id=marked.id), [marked], marked)


@action("account", "orders fill", about=_about_order)
def fill(
    context: RequestContext,
    order: str,
    shares: str,
    price: str,
    date: str | None = None,
    *,
    ref: str | None = None,
    fee: str | None = None,
    force: bool = False,
    separate: bool = False,
) -> Done:
    """Records a fill of a real order. Recording the same one twice changes nothing."""
    words = context.words
    terms = (parse_number(shares, "SHARES"), parse_number(price, "PRICE"), optional_date(date))
    execution = Execution(order, *terms, ref, force, separate, optional_number(fee, "--fee"))
    is_new = record_typed_fill(execution, context.desk)
    filled = load_order(order, context.desk)
    message = words("web.fill_recorded", id=filled.id, shares=execution.shares) if is_new else words("order.same_fill")
    lines = [message, *map(words.reason, alerts_about(filled, context.desk))]
    limit = filled.ticket.limit
    if limit and (execution.price > limit if filled.ticket.side == "buy" else execution.price < limit):
        lines.insert(1, words("web.fill_beyond_limit", limit=format_money(limit, filled.ticket.currency, words)))
    return _done(" ".join(lines), [filled], filled)


@action("account", "halt")
def halt(context: RequestContext, note: str = "") -> Done:
    """Turns the kill switch on: no purchase passes the gate, and those that the desk has placed are cancelled."""
    set_kill_switch(context.desk, halted=True, note=note)
    return Done(context.words("web.halted"), address("account"), {"halted": True})


@action("account", "resume")
def resume(context: RequestContext) -> Done:
    """Turns the kill switch off."""
    set_kill_switch(context.desk, halted=False)
    return Done(context.words("entry.resumed"), address("account"), {"halted": False})


PAGES = [orders_page]
