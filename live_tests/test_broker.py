"""Reads the balance and today's orders of each KIS account that is set: `make test-live`. It orders nothing."""

import pytest

from bokgi.app.brokers import connect, connected_books
from bokgi.lib.desk import Desk
from bokgi.lib.settings import load_settings
from bokgi.trader.broker.reading import read_account
from bokgi.trader.orders import today


@pytest.mark.parametrize("book", ["real", "mock"])
def test_the_broker_gives_a_balance(book, tmp_path):
    desk = Desk(load_settings(home=tmp_path, kis_book="real", broker_orders="off"))
    if desk.settings.offline or book not in connected_books(desk.settings):
        pytest.skip("BOKGI_OFFLINE is set, or this account's number is not")
    with connect(book, desk) as connection:
        balance = read_account(connection.broker, today(desk), today(desk)).balance
    assert balance.cash or balance.holdings, "the account reads as empty"
    assert all(0 <= held.sellable <= held.shares for held in balance.holdings.values())
