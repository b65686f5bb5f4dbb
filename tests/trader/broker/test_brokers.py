"""What every broker does, asked of the paper one and of KIS."""

from contextlib import ExitStack
from decimal import Decimal

import pytest

from bokgi.app.brokers import connect
from bokgi.domain.broker import OrderRefused
from bokgi.domain.fills import Bar
from bokgi.trader.paper_broker import PaperBroker
from bokgi_contracts.account.book import Ticket, Transfer
from tests.support.hand_made import T0
from tests.trader.broker.conftest import FLAT, SESSION, at, desk_of

CASH = 10**8


def ticket(number, side, shares, limit):
    terms = {"shares": Decimal(shares), "limit": Decimal(limit), "amount": Decimal(shares * limit)}
    return Ticket(
        id=f"P{number}",
        date=T0,
        session=SESSION,
        code=FLAT,
        name="Flat",
        currency="KRW",
        side=side,
        source="hand",
        **terms,
    )


@pytest.fixture(params=["paper", "kis"])
def market(request, user):
    """A broker on a day when Flat trades at 10,000 won, and a function that sends it a ticket and lets it trade."""
    if request.param == "paper":
        prices = dict.fromkeys(("open", "high", "low", "close"), 10_000.0)
        usual = dict.fromkeys(Bar._fields, 0) | prices | {"high": 10_050.0, "low": 9_950.0, "factor": 1.0}
        bars = {FLAT: [Bar(**usual | {"date": date}) for date in (T0, SESSION)]}
        cash = Transfer(id="capital", date=T0, amount=Decimal(CASH), currency="KRW")
        broker = PaperBroker(SESSION, [cash], bars, user.desk.calendar(), {}, halted=False)
        yield broker, lambda order: (broker.entries.append(order), broker.send(order))[1]
        return
    kis = request.getfixturevalue("live")
    kis.holdings.clear()
    user.at(at("09:01"))

    def send(order):
        receipt = broker.send(order)
        placed = kis.orders[-1]
        if placed.limit >= 10_000 if placed.side == "buy" else placed.limit <= 10_000:
            kis.fill(placed, placed.shares, 10_000)
        return receipt

    with ExitStack() as stack:
        broker = stack.enter_context(connect("real", desk_of(user))).broker
        yield broker, send


def test_a_new_account_has_its_cash_and_nothing_else(market):
    broker, _ = market
    assert (broker.balance().holdings, broker.balance().cash, broker.buyable(FLAT)) == ({}, CASH, CASH)
    assert (list(broker.orders(SESSION, SESSION)), list(broker.rights(T0, SESSION))) == ([], [])
    quote = broker.quote(FLAT)
    assert (quote.price, quote.base, quote.halted) == (10_000, 10_000, False)


def test_a_purchase_fills_within_its_limit_under_its_receipt_and_is_then_held(market):
    broker, send = market
    receipt = send(ticket(1, "buy", 10, 10_100))
    [order] = broker.orders(SESSION, SESSION)
    assert (order.number, order.side, order.shares, order.limit) == (receipt.number, "buy", 10, 10_100)
    assert (order.filled_shares, order.open_shares) == (10, 0)
    assert 100_000 <= order.filled_amount <= 101_000
    assert broker.balance().holdings[FLAT].shares == 10
    assert 0 < CASH - order.filled_amount - broker.balance().cash < 1_000
    assert list(broker.orders(T0, T0)) == []


def test_an_order_away_from_the_market_fills_nothing_and_can_be_ended(market):
    broker, send = market
    send(ticket(1, "buy", 10, 9_000))
    for order in broker.orders(SESSION, SESSION):
        if order.open_shares:
            broker.cancel(order)
    orders = broker.orders(SESSION, SESSION)
    assert {(order.filled_shares, order.open_shares) for order in orders} == {(0, 0)}
    assert (broker.balance().holdings, broker.buyable(FLAT)) == ({}, CASH)
    with pytest.raises(OrderRefused):
        broker.cancel(orders[0])
