"""The accounts, and their orders."""

from dataclasses import replace
from typing import Any

from litestar import Request, get, post
from litestar.params import FromPath, FromQuery
from litestar.response import Redirect

from bokgi.app.accounts import account_names, list_entries, list_orders, needs_attention, overview_on, sends_orders
from bokgi.domain.books import book_of
from bokgi.lib.reports.account.blocks import order_card, statement_page
from bokgi.lib.reports.account.performance import performance_sections
from bokgi.lib.reports.render.document import Paragraph, Section
from bokgi.lib.text.words import Words
from bokgi.web import commands
from bokgi.web.request_context import Context, Page, Part, Text
from bokgi.web.widgets import Link, Links, Panel, Pending, Widget, address
from bokgi_contracts.account.book import PAPER, REAL, Book, Order

ORDERS_SHOWN = 10


def _order_widget(order: Order, words: Words) -> Widget:
    """Returns an order's card, with buttons for the choices that its state leaves open."""
    card = order_card(order, words)
    action = address("orders", order.id)
    # The buttons take the place of the command.
    card = replace(card, lines=[line for line in card.lines if line != words("order.next_proposed", id=order.id)])
    if order.state == "proposed":
        return Pending(card, action)
    return Pending(card, action, ("reject",)) if order.state == "approved" or (order.number and order.is_open) else card


@get("/account", sync_to_thread=True)
def account_page(context: Context, book: FromQuery[Book] = REAL, decided: Text = None) -> Page:
    desk = context.desk
    words = context.words
    links = [Link(words.text(f"web.book_{name}") or name, "account", book=name) for name in account_names(desk)]
    tabs = Links(links, address("account", book=book))
    if not list_entries(desk, book):
        empty = Paragraph(words("web.no_paper" if book == PAPER else "web.no_real"))
        return context.page("account", words("web.account"), [Panel("", [tabs, empty])])
    orders = list_orders(desk, book)[::-1]
    # The order just decided stays on top, so that a refusal by the gate cannot be missed.
    current = [order for order in orders if needs_attention(order) or order.id == decided]
    past = [order for order in orders if order not in current][:ORDERS_SHOWN]
    figures, performance = overview_on(desk, book, None)
    statement = statement_page(figures, performance, words)
    panels: list[Panel | Section] = [
        Panel("", [tabs]),
        Panel(
            words("web.open_orders"),
            [_order_widget(order, words) for order in current] or [Paragraph(words("web.no_orders"))],
        ),
        *statement.sections,
        *(performance_sections(performance, words) if performance else ()),
        Panel(words("web.past_orders"), [_order_widget(order, words) for order in past]),
    ]
    footer = words("web.sent_to_broker" if sends_orders(book, desk) else "web.no_broker")
    return context.page("account", statement.title, panels, footer=footer if book != PAPER else "")


@post("/orders/{order_id:str}/{choice:str}", sync_to_thread=True, status_code=303)
def decide_order(
    context: Context, request: Request[Any, Any, Any], order_id: Part, choice: FromPath[commands.Choice]
) -> Redirect:
    # A browser logs in. A program sends the token.
    by_person = "authorization" not in request.headers
    order = commands.decide_order(order_id, choice, context.desk, by_person=by_person)
    return Redirect(address("account", book=book_of(order.id), decided=order.id), status_code=303)


PAGES = [account_page, decide_order]
