"""Booking a broker's fills. It gives each order's running totals, so a fill is their growth since the last reading."""

import datetime as dt
from collections.abc import Iterator, Sequence
from decimal import Decimal

from bokgi.domain.books import id_in
from bokgi.domain.broker import BrokerFailed, BrokerOrder
from bokgi.domain.money import ZERO
from bokgi.domain.repeats import reversed_ids
from bokgi.lib.records.account.alerts import Values
from bokgi.lib.records.account.statement import Account
from bokgi.trader.broker.placed_orders import family_of
from bokgi_contracts.account.book import Entry, Fill, FillsRead, Order
from bokgi_contracts.core.common import Reason

PRICE_DECIMALS = 4


def readings_of(entries: Sequence[Entry]) -> dict[tuple[dt.date, str], FillsRead]:
    """Returns the latest reading of each of the broker's orders, by its date and number."""
    return {(entry.date, entry.number): entry for entry in entries if isinstance(entry, FillsRead)}


def read_entry(placed: BrokerOrder, account: Account, typed: Decimal = ZERO, news: Reason | None = None) -> FillsRead:
    """Returns the entry that says that the book has taken the order's fills so far into account."""
    return FillsRead(
        id=id_in(account.book, f"E{placed.date:%Y%m%d}-{placed.number}/{placed.filled_shares:f}"),
        date=placed.date,
        number=placed.number,
        code=placed.code,
        side=placed.side,
        shares=placed.filled_shares,
        amount=placed.filled_amount,
        typed_shares=typed,
        news=news,
    )


def new_fills(placed: BrokerOrder, at_broker: Sequence[BrokerOrder], account: Account) -> Iterator[Entry]:
    """Yields the fill that the order has gained since it was last read, unless the user has typed it already."""
    last = readings_of(account.entries).get((placed.date, placed.number))
    grown = placed.filled_shares - (last.shares if last else ZERO)
    if grown <= 0:
        return
    price = (placed.filled_amount - (last.amount if last else ZERO)) / grown
    if price <= 0:
        raise BrokerFailed(f"an order for {placed.code} has filled shares without their amount")
    shares = grown - min(grown, _typed_shares(placed, account))
    typed = grown - shares + (last.typed_shares if last else ZERO)
    if not shares:
        yield read_entry(placed, account, typed)
        return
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
        synced=True,
    )
    yield fill
    values: Values = {"name": fill.name, "shares": f"{shares:,f}", "price": float(price), "date": str(placed.date)}
    news = Reason(f"broker.{placed.side}_filled", values)
    if order and (left := order.ticket.shares - order.filled_shares - shares) > 0:
        news = Reason(f"broker.{placed.side}_part_filled", {**values, "id": order.id, "left": f"{left:,f}"})
    yield read_entry(placed, account, typed, news)


def _typed_shares(placed: BrokerOrder, account: Account) -> Decimal:
    """Returns the book's shares of that stock, side and day that no reading of the broker accounts for."""
    trade = (placed.date, placed.code, placed.side)
    fills = [
        entry
        for entry in account.entries
        if isinstance(entry, Fill) and (entry.date, entry.code, entry.side) == trade
        if not (entry.brought_in or entry.why)
    ]
    cancelled = reversed_ids(account.entries)
    typed = sum((fill.shares for fill in fills if not fill.synced and fill.id not in cancelled), ZERO)
    # A synced fill is corrected by reversing it and typing it again.
    retyped = sum((fill.shares for fill in fills if fill.synced and fill.id in cancelled), ZERO)
    readings = readings_of(account.entries).values()
    matched = sum((item.typed_shares for item in readings if (item.date, item.code, item.side) == trade), ZERO)
    return max(typed - retyped - matched, ZERO)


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
