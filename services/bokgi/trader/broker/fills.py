"""Booking a broker's fills. It gives each order's running totals, so a fill is their growth since the last reading."""

import datetime as dt
from collections.abc import Iterator, Sequence
from decimal import Decimal

from bokgi.domain.books import id_in
from bokgi.domain.broker import BrokerOrder
from bokgi.domain.money import ZERO
from bokgi.lib.records.account.alerts import Values
from bokgi.lib.records.account.statement import Account
from bokgi.trader.broker.placed_orders import family_of
from bokgi_contracts.account.book import Entry, Fill, FillsRead, Order
from bokgi_contracts.core.common import Reason

PRICE_DECIMALS = 4


def readings_of(entries: Sequence[Entry]) -> dict[tuple[dt.date, str], FillsRead]:
    """Returns the latest reading of each of the broker's orders, by its date and number."""
    return {(entry.date, entry.number): entry for entry in entries if isinstance(entry, FillsRead)}


def read_entry(placed: BrokerOrder, account: Account, news: Reason | None = None) -> FillsRead:
    """Returns the entry that says that the book has taken the order's fills so far into account."""
    return FillsRead(
        id=id_in(account.book, f"E{placed.date:%Y%m%d}-{placed.number}/{placed.filled_shares:f}"),
        date=placed.date,
        number=placed.number,
        code=placed.code,
        side=placed.side,
        shares=placed.filled_shares,
        amount=placed.filled_amount,
        news=news,
    )


def new_fills(placed: BrokerOrder, at_broker: Sequence[BrokerOrder], account: Account) -> Iterator[Entry]:
    """Yields the fill that the order has gained since it was last read, unless the user has typed it already."""
    last = readings_of(account.entries).get((placed.date, placed.number))
    grown = placed.filled_shares - (last.shares if last else ZERO)
    if grown <= 0:
        return
    shares = grown - min(grown, _typed_shares(placed, account))
    if not shares:
        yield read_entry(placed, account)
        return
    price = (placed.filled_amount - (last.amount if last else ZERO)) / grown
    order = _order_for(placed, shares, at_broker, account)
    fill = Fill(
        id=account.next_id(),
        date=placed.date,
        code=placed.code,
        name=order.ticket.name if order else placed.name,
        currency="KRW",
        side=placed.side,
        shares=shares,
        price=Decimal(f"{round(price, PRICE_DECIMALS).normalize():f}"),
        # From the amount, which an average price does not give back exactly. The broker states no fee for an order.
        cash=account.quotes.terms(placed.code, "KRW").cash(
            placed.side, Decimal(1), round(shares * price, 0), placed.date
        ),
        stop=order.ticket.stop if order else None,
        order_id=order.id if order else None,
    )
    yield fill
    values: Values = {"name": fill.name, "shares": f"{shares:,f}", "price": float(price), "date": str(placed.date)}
    yield read_entry(placed, account, Reason(f"broker.{placed.side}_filled", values))


def _typed_shares(placed: BrokerOrder, account: Account) -> Decimal:
    """Returns the book's shares of that stock, side and day that no reading of the broker accounts for."""
    trade = (placed.date, placed.code, placed.side)
    fills = (entry for entry in account.in_force if isinstance(entry, Fill) and not (entry.brought_in or entry.why))
    booked = sum((fill.shares for fill in fills if (fill.date, fill.code, fill.side) == trade), ZERO)
    readings = readings_of(account.entries).values()
    read = sum((item.shares for item in readings if (item.date, item.code, item.side) == trade), ZERO)
    return max(booked - read, ZERO)


def _order_for(
    placed: BrokerOrder, shares: Decimal, at_broker: Sequence[BrokerOrder], account: Account
) -> Order | None:
    """Returns the ticket that these shares fill: the one that the desk placed, or the one that the user typed in."""
    orders = account.orders().values()
    if own := next((order for order in orders if placed in family_of(order, at_broker)), None):
        return own
    trade = (placed.date, placed.code, placed.side)
    fitting = [
        order
        for order in orders
        if (order.ticket.session, order.ticket.code, order.ticket.side) == trade
        and not order.was_sent_by_desk
        and order.filled_shares + shares <= order.ticket.shares
    ]
    # A ticket that the desk would not send may have been typed all the same.
    likeliest = [order for order in fitting if order.state != "rejected"] or fitting
    return likeliest[0] if len(likeliest) == 1 else None
