"""Turning what the user typed into trades, tickets and decisions for the trader."""

import datetime as dt
from dataclasses import replace
from decimal import Decimal
from typing import Literal

from bokgi.domain.errors import BadInput, BokgiError
from bokgi.domain.instrument import Instrument
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.statement import open_account
from bokgi.lib.records.instruments import calendar_of
from bokgi.lib.risk.tickets import OrderRequest
from bokgi.trader import paper
from bokgi.trader.entries import Trade, record_trade
from bokgi.trader.intents import IntentChange
from bokgi.trader.order_requests import request_from_study, requests_from_action
from bokgi.trader.orders import BY_HAND, current_gate
from bokgi.trader.proposals import Proposer
from bokgi_contracts.account.book import MOCK, PAPER, REAL, Book, Currency, Entry, Order, Side

Shares = Decimal | Literal["auto", "all"]
"""A number; `auto` to size a purchase by risk; or `all` that can be sold."""


def currency_of(stock: Instrument) -> Currency:
    return "KRW" if stock.is_korean else "USD"


def record_user_trade(
    desk: Desk,
    book: Book,
    stock: Instrument,
    side: Side,
    shares: Decimal,
    price: Decimal,
    day: dt.date | None,
    *,
    stop: Decimal | None = None,
    fee: Decimal | None = None,
    tax: Decimal | None = None,
    force: bool = False,
    separate: bool = False,
    intent: IntentChange | None = None,
) -> list[Entry]:
    """Records a trade made at a broker, and returns the new entries. By default it is of the latest session begun."""
    day = day or _latest_session_begun(stock, desk)
    trade = Trade(
        stock.code,
        stock.display_name,
        currency_of(stock),
        side,
        shares,
        price,
        day,
        stop=stop,
        fee=fee,
        tax=tax,
        force=force,
        separate=separate,
    )
    return list(record_trade(trade, desk, book, intent))


def _latest_session_begun(stock: Instrument, desk: Desk) -> dt.date:
    """Returns today once the stock's market takes orders, and until then the session before."""
    calendar = calendar_of(desk, stock)
    now = desk.clock()
    today = now.astimezone(calendar.zone).date()
    if calendar.is_session(today) and now >= calendar.opens_at(today) - calendar.pre_open:
        return today
    return calendar.shift(today, -1)


def propose_stock(
    proposer: Proposer,
    stock: Instrument,
    typed: tuple[Side, Shares] | None,
    *,
    limit: Decimal | None = None,
    stop: Decimal | None = None,
) -> list[Order]:
    """Writes a ticket for the side and shares typed. Without them it is for a holding's action, or else a study's."""
    desk = proposer.desk
    currency = currency_of(stock)
    gate = current_gate(open_account(desk, proposer.book), currency, desk)
    if typed:
        side, shares = typed
        count = _count_shares(shares, gate.sellable(stock.code))
        requests = {proposer.book: OrderRequest(stock.code, stock.display_name, currency, side, BY_HAND, count)}
    elif proposer.book not in (PAPER, MOCK) and (held := proposer.advisor.holding(stock.code)):
        requests = requests_from_action(held, proposer.advisor)
        if not requests:
            raise BokgiError("error.order_keep", name=held.name, why=held.reason.reasons[0])
        if proposer.book != REAL:
            if proposer.book not in requests:
                raise BokgiError("error.order_other_account", name=held.name, accounts=", ".join(requests))
            requests = {proposer.book: requests[proposer.book]}
    else:
        requests = {proposer.book: request_from_study(desk, stock.code, gate.session)}
    orders = []
    for book, request in requests.items():
        with_stop = request if stop is None else replace(request, stop=stop, stop_typed=True)
        orders += proposer.write([replace(with_stop, limit=limit)], book)
    return orders


def _count_shares(shares: Shares, sellable: Decimal) -> Decimal | None:
    """Returns the number to trade, or None to size it by risk. Only `all` may come to a fraction."""
    if shares == "auto":
        return None
    count = sellable if shares == "all" else shares
    if count <= 0 or (count % 1 and shares != "all"):
        raise BadInput("error.propose_shares", sellable=sellable)
    return count


def open_paper_account(
    desk: Desk, strategy: str, capital: Decimal, first: dt.date | None, *, auto: bool, caps: bool
) -> None:
    """Opens the paper account, and writes its first session's tickets."""
    paper.start(desk, strategy, capital, first, auto=auto, caps=caps)
    paper.advance(desk, desk.session(first))
