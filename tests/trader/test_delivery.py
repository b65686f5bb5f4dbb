"""Cash and shares are the sum of the fills, however often and in whatever order their news comes."""

import datetime as dt
import random
from contextlib import closing
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bokgi.domain.bookkeeping import replay_entries
from bokgi.domain.calendar import in_seoul
from bokgi.lib.bus.delivery import deliver
from bokgi.lib.records.account.statement import open_account
from bokgi.lib.risk.tickets import OrderRequest
from bokgi.lib.store import wire
from bokgi.trader import entries, orders
from bokgi.trader.handlers import ROUTES
from bokgi_contracts.account.book import Fill
from bokgi_contracts.account.events import FillReported, OrderReported
from tests.lib.bus.test_nats_delivery import drained, publish
from tests.support.hand_made import T0, day
from tests.support.markets import desk_at
from tests.support.runs import BRISK, Clock, desk_on_lake, serving
from tests.support.servers import Nats, Postgres, eventually
from tests.trader.market import evening

FLAT, LONER = "000020", "000050"
# 100 million, less 100 of Flat.
CASH = 98_999_850


def with_two_orders(desk):
    """R1 sells the 100 of Flat that are held, and R2 buys 100 of Loner. It is then the next morning."""
    entries.record_transfer(Decimal(10**8), "KRW", T0, desk)
    entries.record_trade(entries.Trade(FLAT, "Flat", "KRW", "buy", Decimal(100), Decimal(10_000), T0), desk)
    wishes = [
        OrderRequest(code, code, "KRW", side, "hand", Decimal(100)) for code, side in ((FLAT, "sell"), (LONER, "buy"))
    ]
    for order in orders.propose(wishes, "real", desk):
        orders.approve(order.id, desk)
    desk.clock.now = in_seoul(day(1), dt.time(10))


def news(chance):
    """Each order is filled in parts, wholly or not, among reports that contradict each other."""
    for order in ("R1", "R2"):
        for number, shares in enumerate(chance.choice([(100,), (30, 30, 40), (25, 25), (1, 98)])):
            price = Decimal(chance.choice([9_990, 10_000]))
            yield FillReported(order_id=order, reference=str(number), date=day(1), shares=shares, price=price)
        for state in chance.sample(["sent", "rejected", "expired", "unknown"], 2):
            yield OrderReported(order_id=order, state=state)


def assert_is_the_sum_of(events, desk):
    cash, filled = CASH, {"R1": 0, "R2": 0}
    for fill in {event for event in events if isinstance(event, FillReported)}:
        amount = fill.shares * int(fill.price)
        cash += (amount - amount // 500 if fill.order_id == "R1" else -amount) - amount * 15 // 100_000
        filled[fill.order_id] += fill.shares
    account = open_account(desk, "real")
    ledger, shares = account.ledger(), {FLAT: 100 - filled["R1"], LONER: filled["R2"]}
    assert ledger.cash["KRW"] == cash
    assert {code: held.shares for code, held in ledger.positions.items()} == {c: n for c, n in shares.items() if n}
    for order in account.orders().values():
        assert order.filled_shares == filled[order.id]
        assert (order.state == "filled", order.state == "part-filled") == (
            filled[order.id] == 100,
            0 < filled[order.id] < 100,
        )


@pytest.mark.parametrize("seed", range(3))
def test_after_every_event_through_repeats_reordering_and_restarts(user, seed):
    chance, routes = random.Random(seed), {route.takes: route for route in ROUTES}
    with_two_orders(user.desk)
    events = [event for event in news(chance) for _ in range(chance.randint(1, 3))]
    chance.shuffle(events)
    for count, event in enumerate(events, 1):
        with closing(desk_at(user.desk.settings.home, user.desk.clock)) as restarted:
            deliver(routes[type(event)], event, chance.choice([user.desk, restarted]))
        assert_is_the_sum_of(events[:count], user.desk)


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 999), st.integers(1, 10**7)), max_size=30), st.randoms())
def test_no_won_is_made_or_lost_by_averaging_costs(trades, chance):
    fills, held = [], 0
    for number, (selling, shares, amount) in enumerate(trades):
        change = -min(shares, held) if selling and held else shares
        held += change
        terms = {"side": "buy" if change > 0 else "sell", "cash": Decimal(-amount if change > 0 else amount)}
        terms |= {"shares": Decimal(abs(change)), "price": Decimal(1), "date": T0 + dt.timedelta(days=number)}
        fills.append(Fill(id=str(number), code=FLAT, name="Flat", currency="KRW", **terms))
    ledger = replay_entries(chance.sample(fills * 2, 2 * len(fills)))
    assert ledger.cash["KRW"] == sum(fill.cash for fill in fills)
    assert sum(position.shares for position in ledger.positions.values()) == held
    assert ledger.realised("KRW") == ledger.cash["KRW"] + sum(position.cost for position in ledger.positions.values())


def test_two_traders_on_nats_and_postgresql_count_each_fill_once_and_park_what_cannot_be(eventful, tmp_path):
    clock, chance = Clock(), random.Random(1)
    clock.now = evening(T0)
    events = [*news(chance)] * 3
    chance.shuffle(events)
    too_many = FillReported(order_id="R2", reference="more", date=day(1), shares=101, price=Decimal(10_000))
    with Nats("--jetstream") as nats, Postgres() as postgres:
        settings = {"clock": clock, "nats_url": nats.url, "journal_url": postgres.new_database(), **BRISK}
        with closing(desk_on_lake(tmp_path / "home", eventful / "lake", **settings)) as desk:
            with_two_orders(desk)
            with serving(desk, ROUTES), serving(desk, ROUTES):
                publish(nats, [(event.subject(), wire.encode(event)) for event in (too_many, *events)])
                eventually(lambda: drained(nats), "every message to be acknowledged")
            assert_is_the_sum_of(events, desk)
            [letter] = desk.journal.dead_letters()
            assert "Order R2 is for 100 shares" in letter.error
