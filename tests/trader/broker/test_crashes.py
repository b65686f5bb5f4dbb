"""Traders as processes, killed at each point of a send, beside one another."""

import os
import signal
import subprocess
import sys
import threading

import pytest

from tests.support.servers import PATIENCE_SECONDS
from tests.support.vendor_server import Response
from tests.trader.broker.conftest import SECOND, approved, at, book_shares

pytestmark = pytest.mark.slow


def start_trader(time):
    environment = os.environ | {"BOKGI_CLOCK": at(time).isoformat(), "BOKGI_VENDOR_TIMEOUT_SECONDS": "10"}
    command = [sys.executable, "-m", "bokgi", "broker", "send", "--json"]
    return subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)


def two_at_once(kis, time):
    """Runs two traders, each held at its last check until the other has reached it too."""
    together = threading.Barrier(2, timeout=5)

    def meet(name):
        if name == "inquire-psbl-order" and not together.broken:
            try:
                together.wait()
            except threading.BrokenBarrierError:
                return

    kis.before = meet
    for trader in [start_trader(time) for _ in range(2)]:
        trader.wait(2 * PATIENCE_SECONDS)


@pytest.mark.parametrize(
    ("call", "moment", "placed"),
    [
        ("inquire-psbl-order", "before", 1),
        ("order-cash", "before", 0),
        ("order-cash", "after", 1),
        ("inquire-daily-ccld", "before", 1),
    ],
    ids=["before the intent", "before the broker has it", "before its answer", "after the send"],
)
def test_a_killed_trader_and_two_after_it_place_one_order_at_most(call, moment, placed, live, user):
    approved(user)
    user.at(at("09:05"))

    def kill(name):
        if name == call and (call != "inquire-daily-ccld" or live.orders):
            first.send_signal(signal.SIGKILL)
            return Response(hang=True)
        return None

    setattr(live, moment, kill)
    first = start_trader("09:05")
    assert first.wait(2 * PATIENCE_SECONDS) == -signal.SIGKILL
    live.after = lambda name: None
    two_at_once(live, "09:07")
    assert (len(live.orders), len(live.posts())) == (placed, 1)

    for order in live.orders:
        live.fill(order, order.open, 10_000)
    user.at(at("09:09"))
    status = user("broker sync")
    assert (book_shares(user), status["book_cash"]) == (live.shares(), live.cash)
    assert user("orders list")["orders"][0]["state"] == ("filled" if placed else "unknown")


def test_two_traders_whose_replies_are_all_dropped_place_each_ticket_once(live, user):
    for name in ("Flat", "Third", "Loner"):
        approved(user, f"{name} --buy 100")
    approved(user, "Second --sell 60")
    user.at(at("09:05"))
    live.after = lambda name: Response(b"{}" * 9, cut=True) if name == "order-cash" else None
    for minute in range(5, 9):
        two_at_once(live, f"09:0{minute}")
        for order in live.orders:
            live.fill(order, order.open // 2, 10_000)
        if len(live.orders) == 4:
            break
    user.at(at("09:10"))
    user("broker sync")
    assert (len(live.posts()), len({order.code for order in live.orders})) == (4, 4)
    assert (book_shares(user), book_shares(user)[SECOND] < 100) == (live.shares(), True)
    assert {order["state"] for order in user("orders list")["orders"]} == {"part-filled"}
