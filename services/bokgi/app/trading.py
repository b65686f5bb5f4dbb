"""Turning what the user typed into trades, tickets and decisions for the trader."""

import datetime as dt
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from bokgi.domain.errors import BadInput
from bokgi.domain.instrument import Instrument
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.statement import open_account
from bokgi.lib.records.following import daily_strategy
from bokgi.lib.records.instruments import calendar_of
from bokgi.lib.risk.tickets import OrderRequest
from bokgi.trader import paper
from bokgi.trader.entries import Trade, record_trade
from bokgi.trader.order_requests import request_from_study, requests_from_picks
from bokgi.trader.orders import BY_HAND, current_gate, propose
from bokgi_contracts.account.book import Book, Currency, Entry, Order, Side

Shares = Decimal | Literal["auto", "all"]
"""A number; `auto` to size a purchase by risk; or `all` that can be sold."""


@dataclass(frozen=True)
class PickOrders:
    """The tickets for a strategy's picks. There are none if it picked nothing on `session`."""

    strategy: str
    session: dt.date
    orders: list[Order]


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
    return list(record_trade(trade, desk, book))


def _latest_session_begun(stock: Instrument, desk: Desk) -> dt.date:
    """Returns today once the stock's market takes orders, and until then the session before."""
    calendar = calendar_of(desk, stock)
    now = desk.clock()
    today = now.astimezone(calendar.zone).date()
    if calendar.is_session(today) and now >= calendar.opens_at(today) - calendar.pre_open:
        return today
    return calendar.shift(today, -1)


def propose_picks(desk: Desk, book: Book, strategy: str | None) -> PickOrders:
    """Writes a ticket for each of the day's picks. The strategy is by default the one that the user follows."""
    gate = current_gate(open_account(desk, book), "KRW", desk)
    strategy = strategy or daily_strategy(desk)
    desk.strategies.get(strategy)  # A misspelt name must not pass for a day without a pick.
    return PickOrders(strategy, gate.session, propose(requests_from_picks(desk, strategy, gate.session), book, desk))


def propose_stock(
    desk: Desk,
    book: Book,
    stock: Instrument,
    typed: tuple[Side, Shares] | None,
    *,
    limit: Decimal | None = None,
    stop: Decimal | None = None,
) -> list[Order]:
    """Writes a ticket for the side and shares typed or, without them, for what the stock's latest study decided."""
    currency = currency_of(stock)
    gate = current_gate(open_account(desk, book), currency, desk)
    sellable = gate.sellable(stock.code)
    if typed:
        side, shares = typed
        request = OrderRequest(stock.code, stock.display_name, currency, side, BY_HAND, _count_shares(shares, sellable))
    else:
        request = request_from_study(desk, stock.code, gate.session, sellable)
    if stop is not None:
        request = replace(request, stop=stop, stop_typed=True)
    return propose([replace(request, limit=limit)], book, desk)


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
