"""The home that a plan starts from, and what one process makes of that plan when nothing goes wrong."""

import datetime as dt
from contextlib import closing
from decimal import Decimal

from bokgi.app.demo.market import LAST_DAY
from bokgi.app.wiring import ROUTES
from bokgi.domain.calendar import in_seoul
from bokgi.lab.records import measure
from bokgi.lib.bus import local
from bokgi.lib.bus.delivery import deliver
from bokgi.lib.desk import Desk
from bokgi.lib.risk.tickets import OrderRequest
from bokgi.lib.store.strategy_files import SHIPPED
from bokgi.trader import entries, orders, paper
from bokgi_contracts.account.events import FillReported, OrderReported
from tests.support.strategies import add_strategy

ROUTE_OF = {route.takes: route for route in ROUTES}
CAPITAL = Decimal(10**8)


def furnish(desk, plan):
    """Adds the plan's strategies, a paper account and two real orders. Returns what a broker will say of those."""
    shipped = desk.strategies.text("v6")
    for name in {lane[0].strategy for lane in plan.lanes} - set(SHIPPED):
        sessions = name.removeprefix("hold") if name.startswith("hold") else 20
        add_strategy(desk, name, shipped.replace("hold_sessions = 20", f"hold_sessions = {sessions}"))
    # No lane runs this strategy, so its tickets do not depend on which runs end before the trader gets to them.
    paper.start(desk, add_strategy(desk), CAPITAL, plan.days[0], auto=True, caps=False)

    # After every date that is run, so that no report depends on when a fill arrives.
    with closing(Desk(desk.settings, lambda: in_seoul(LAST_DAY, dt.time(21)))) as evening:
        entries.record_transfer(CAPITAL, "KRW", LAST_DAY, evening)
        stocks = desk.snapshot(LAST_DAY).scan("instruments").select("code", "name").head(2).collect().rows()
        wishes = [OrderRequest(code, name, "KRW", "buy", orders.BY_HAND, Decimal(10)) for code, name in stocks]
        tickets = [orders.approve(order.id, evening).ticket for order in orders.propose(wishes, "real", evening)]
    return [OrderReported(order_id=ticket.id, state="sent") for ticket in tickets] + [
        # They leave room, so that a fill counted twice is not refused for its size.
        FillReported(order_id=ticket.id, reference=f"part{part}", date=ticket.session, shares=1, price=ticket.limit)
        for part in range(min(len(plan.days), 4))
        for ticket in tickets
    ]


def run_undisturbed(desk, plan):
    news = furnish(desk, plan)
    if "lab" in plan.services:
        measure(desk)
    paper.advance(desk)
    for trigger in plan.triggers:
        answer, *_ = deliver(ROUTE_OF[type(trigger)], trigger, desk)
        assert answer.refusal is None
        local.finish(answer.run_id, desk, ROUTES)
    for item in news:
        deliver(ROUTE_OF[type(item)], item, desk)
