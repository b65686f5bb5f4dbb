import datetime as dt
from contextlib import closing

import pytest

from bokgi.domain.calendar import SEOUL, in_seoul
from bokgi.lib.desk import Desk
from bokgi.lib.settings import load_settings
from bokgi.trader.broker.sync import relink
from tests.support.hand_made import day
from tests.support.kis_broker import KisLedger
from tests.support.vendor_server import VendorServer
from tests.trader.market import CODES

FLAT, SECOND, THIRD = (CODES[name] for name in ("Flat", "Second", "Third"))
SESSION = day(1)


def at(time, date=SESSION):
    return in_seoul(date, dt.time.fromisoformat(time))


def desk_of(user):
    """A desk with the settings as they now stand in the environment."""
    return Desk(load_settings(), user.desk.clock)


def book_shares(user, account="real"):
    return {held["code"]: held["shares"] for held in user(f"account --account {account}")["holdings"]}


@pytest.fixture
def server(set_env, tmp_path, monkeypatch):
    # Loading the certificates is most of the cost of a client.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    set_env({"BOKGI_RETRY_DELAY_SECONDS": "0", "BOKGI_VENDOR_TIMEOUT_SECONDS": "1"})
    with closing(VendorServer()) as server:
        yield server


@pytest.fixture
def kis(server, user, set_env):
    """A real account with 100 million won, and its settings. Sending is off."""
    ledger = KisLedger(server, lambda: user.desk.clock().astimezone(SEOUL).date())
    ledger.cash = 10**8
    set_env(ledger.environment())
    return ledger


@pytest.fixture
def live(kis, user, set_env):
    """The same, linked, holding 100 of Second, and with real orders confirmed."""
    kis.hold(SECOND, 100, 9_000)
    set_env({"BOKGI_BROKER_ORDERS": "real"})
    user("broker sync")
    relink("real", user.desk, confirmed=True)
    return kis


def approved(user, terms="Flat --buy 100 --limit 10100 --stop 9500"):
    return user.order(f"approve {user.order(f'propose {terms}')['id']}")


def state_of(user, order_id="R1", account="real"):
    return next(order for order in user(f"orders list --account {account}")["orders"] if order["id"] == order_id)
