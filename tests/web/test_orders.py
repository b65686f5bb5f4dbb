"""Tickets after their session, and the paper account's, on the pages."""

from contextlib import closing
from types import SimpleNamespace

import pytest
from litestar.testing import TestClient

from bokgi.app import recording
from bokgi.app.accounts import list_orders
from bokgi.app.demo.market import LAST_DAY
from bokgi.app.submit import run_here
from bokgi.domain.calendar import DISCOVERY_CUTOFF, Calendar, in_seoul
from bokgi_contracts.plan.events import PlanTrigger
from tests.support.markets import desk_at, load, small_market
from tests.support.web import ADDRESS, BEARER, TOKEN, app_of

EVE = Calendar().shift(LAST_DAY, -1)
BARS = small_market()["bars"].filter(date=LAST_DAY)
CODE, CLOSE = BARS.select("code", "close").row(0)
RANKED = '[universe]\nsize = 30\n[score]\nformula = "market_cap"\n'
THREE_A_DAY = f"{RANKED}[trade]\nhold_sessions = 5\npicks = 3\n"


@pytest.fixture
def evenings(tmp_path):
    """A desk on the evening before the market's last day, with 50 shares. `next()` moves it on by a session."""
    days = [EVE]
    with closing(desk_at(tmp_path, lambda: in_seoul(days[-1], DISCOVERY_CUTOFF), gateway_token=TOKEN)) as desk:
        load(desk, small_market())
        recording.deposit(desk, "10억")
        recording.buy(desk, CODE, "50", f"{CLOSE:.0f}", force=True)
        with TestClient(app_of(desk), base_url=ADDRESS) as client:
            client.headers.update(BEARER)

            def do(action, **fields):
                return client.post(f"/api/actions/{action}", json=fields).raise_for_status().json()["message"]

            yield SimpleNamespace(
                desk=desk, do=do, read=lambda path: client.get(path).text, next=lambda: days.append(LAST_DAY)
            )


@pytest.mark.parametrize("recorded_as", ["fill", "sell"])
def test_a_sale_that_expired_unrecorded_can_be_recorded_in_the_evening(evenings, recorded_as):
    evenings.do("ticket", stock=CODE, side="sell", shares="25")
    evenings.next()
    assert all("/actions/fill?order=R1" in evenings.read(path) for path in ("/", "/account/orders"))
    which = {"order": "R1"} if recorded_as == "fill" else {"stock": CODE}
    evenings.do(recorded_as, shares="25", price=f"{CLOSE:.0f}", **which)
    assert "still yours" not in evenings.read("/")


def test_a_ticket_for_more_than_is_held_leaves_no_alert(evenings):
    evenings.do("ticket", stock=CODE, side="sell", shares="500")
    assert list_orders(evenings.desk, "real")[0].state == "rejected"
    assert "still yours" not in evenings.read("/")


def test_a_fill_beyond_its_limit_is_recorded_with_a_warning(evenings):
    evenings.do("ticket", stock=CODE, side="sell", shares="25")
    limit = list_orders(evenings.desk, "real")[0].ticket.limit
    evenings.next()
    for price, is_warned in ((limit, False), (limit - 100, True)):
        said = evenings.do("fill", order="R1", shares="5", price=f"{price:f}", force=True)
        assert ("worse than the ticket's limit" in said) == is_warned


def test_the_paper_account_is_approved_at_once_and_brought_up_to_date(evenings):
    assert "of the paper account" not in evenings.read("/")
    evenings.do("save_strategy", name="three", rules=THREE_A_DAY)
    evenings.do("start_paper", strategy="three")
    assert "3 tickets of the paper account to decide on" in evenings.read("/")
    assert "/actions/approve_paper" in evenings.read("/account/orders?book=paper")
    assert evenings.do("approve_paper") == "Approved 3 of 3 tickets."
    assert "/actions/run_paper" not in evenings.read("/account?book=paper")

    evenings.next()
    assert f"yet to work the session of {LAST_DAY}" in evenings.read("/account?book=paper")
    evenings.do("run_paper")
    assert "filled" in {order.state for order in list_orders(evenings.desk, "paper")}
    assert "/actions/run_paper" not in evenings.read("/account?book=paper")


def test_today_drops_a_rebalancing_once_its_portfolio_is_not_followed(evenings):
    evenings.do("save_strategy", name="five", rules=f"{RANKED}[portfolio]\nhold = 5\nrebalance = 'monthly'\n")
    evenings.do("follow", strategy="five", capital="1억")
    evenings.next()
    assert run_here(PlanTrigger(judge="rules"), evenings.desk).rebalances
    assert "/actions/plan_tickets" in evenings.read("/")
    evenings.do("unfollow", strategy="five")
    assert "/actions/plan_tickets" not in evenings.read("/")
