"""The evening's plan, its tickets, and the one voice of all the reports."""

import datetime as dt
from decimal import Decimal

import pytest

from bokgi import api
from bokgi.domain.calendar import in_seoul
from bokgi.lib.advice.judgement import Judgement
from bokgi.lib.records.account.period import period_of
from bokgi.lib.records.account.quotes import Quotes
from bokgi.lib.records.account.statement import open_real_accounts
from bokgi_contracts.account.book import TeamRating
from tests.support.hand_made import T0, day, kospi, market_tables, stock
from tests.trader.market import CODES, ODD_NAME, at, ending, evening, has


def actions(plan):
    return {held["name"]: (held["action"], held["size"]) for held in plan["holdings"]}


def use_lake(user, desk):
    (lake := user.desk.lake.root).unlink()
    lake.symlink_to(desk.lake.root)


def test_the_plan_opens_with_the_day_in_won_and_gives_each_holding_one_action(funded):
    funded.bought("Flat", 100, on=-10)
    funded.bought("Faller", 200, on=-10, stop=9_000)
    funded.bought("Winner", 100, 11_200, on=-1)
    funded.bought(ODD_NAME, 3_000, on=-10)
    plan = funded("plan")
    has(plan["account"], profit=-340_000, kospi=0.01, other=0)
    assert [(cause["name"], cause["profit"]) for cause in plan["account"]["causes"][:2]] == [
        ("Faller", -400_000),
        ("Winner", 60_000),
    ]
    assert plan["account"]["profit"] == funded("account")["performance"]["profit_day"]
    has(plan, status="WRITTEN", sealed=True, discovered=False)
    assert plan["market"]["state"] == "normal"
    assert list(actions(plan).items())[:2] == [("Faller", ("exit", 200)), (ODD_NAME, ("trim", 2_014))]
    page = funded.sees("plan --lang ko")
    assert page.index("내 계좌 -340,000원(-0.3%, 코스피 +1.0%)") < page.index("Faller: 200주 전량 매도")


def test_the_actions_become_tickets_once_and_following_them_ends_them(funded):
    funded.bought("Faller", 200, on=-10, stop=9_000)
    funded.bought("Loner", 3_000, on=-10)
    before = funded("plan")
    has(funded.order("propose Faller")["ticket"], side="sell", shares=200)
    orders = funded("orders propose --plan")["orders"]
    assert [(order["id"], order["state"], order["ticket"]["shares"]) for order in orders] == [
        ("R1", "proposed", 200),
        ("R2", "proposed", actions(before)["Loner"][1]),
    ]
    assert funded("plan") == before
    funded(f"account sell Loner {actions(before)['Loner'][1]} 10000")
    assert actions(funded("plan"))["Loner"] == ("keep", 0)


def test_no_purchase_stands_beside_a_sale(funded):
    funded.bought("Winner", 100, 11_200, on=-1)
    funded.order("propose Winner --buy 5")
    funded("account intent Winner --horizon 2026-03-31 --date 2026-03-30")
    funded("discover")
    has(funded.order("propose Winner")["ticket"], side="sell", shares=100)
    assert funded("orders list")["orders"][0]["state"] == "rejected"
    assert "no order may go against it" in funded.order("propose --force", exits=1)["message"]


def test_a_stock_in_two_accounts_has_one_action_and_is_sold_where_its_stop_was_reached(funded):
    funded("account open isa")
    funded(f"account buy Faller 7 10000 --stop 9000 --date {day(-5)} --account isa")
    funded.bought("Faller", 200, on=-10)
    [held] = funded("plan")["holdings"]
    has(held, action="exit", shares=207, trades=[{"account": "isa", "shares": 7}])
    has(funded.order("propose Faller"), id="isa-R1")


def test_holdings_without_cash_are_not_held_against_limits(user):
    user.bought("Flat", 100, on=-10)
    assert actions(user("plan")) == {"Flat": ("keep", 0)}


def test_a_pick_is_watch_only_and_what_is_due_is_listed(funded):
    funded.bought("Bonus", 10, on=-10)
    assert "bokgi discover" in funded.sees("plan")
    funded("discover")
    plan = funded("plan")
    [idea] = plan["ideas"]
    has(idea, name="Winner", grade="unmeasured", watch_only=True, followed=False)
    assert ("question", CODES["Bonus"]) in [(item["kind"], item["code"]) for item in plan["due"]]


def test_a_day_without_bars_has_no_plan(funded):
    funded.at(evening(day(1)))
    has(funded("plan", exits=1), status="DATA_UNAVAILABLE", holdings=[])


def test_a_past_plan_knows_nothing_of_later_trades(funded):
    funded.bought("Faller", 200, on=-10, stop=9_000)
    before = funded(f"plan {day(-1)}")
    funded("account sell Faller 200 8000")
    assert funded(f"plan {day(-1)}") == before
    assert (actions(before), before["sealed"]) == ({"Faller": ("keep", 0)}, False)


def test_a_deposit_is_no_profit_and_a_sale_counts_from_the_close_before(funded):
    funded.bought("Winner", 100, on=-10)
    funded("account deposit 500만")
    funded("account sell Winner 40 11700 --fee 0 --tax 0")
    period = period_of(open_real_accounts(funded.desk), day(-1), T0)
    assert (period.profit, period.causes[0].change) == (40 * 500 + 60 * 600, pytest.approx(11_800 / 11_200 - 1, 1e-4))
    assert period_of(open_real_accounts(funded.desk), day(-15), T0).causes[0].change is None


@pytest.fixture
def stressed(funded, desk_with):
    """KOSPI fell 6% two sessions ago. One stock is calm, and the other trades its whole value each day."""
    calm = stock("000010", ending(), volume=10**6, shares=10**8)
    hot = stock("000020", [at(10_000)] * 70, volume=10**6, shares=10**6)
    use_lake(funded, desk_with(market_tables(calm, hot, indices=kospi([2_000] * 67 + [1_880] * 3))))
    return funded


def test_a_stressed_market_halves_a_new_position_and_sells_nothing(stressed):
    has(stressed.order("propose 000010 --buy auto")["ticket"], shares=490, sized_by="stress")
    stressed(f"account buy 000010 100 10000 --date {day(-10)}")
    plan = stressed("plan")
    assert (plan["market"]["state"], plan["holdings"][0]["action"]) == ("stressed", "keep")


def test_an_overheated_stock_is_refused_unless_forced_also_at_the_approval(stressed):
    assert "Overheated" in stressed.order("propose 000020 --buy 1", exits=1)["message"]
    forced = stressed.order("propose 000020 --buy 1 --force")
    assert stressed.order(f"approve {forced['id']}")["state"] == "approved"


def test_the_morning_after_repeats_the_plan(funded):
    funded.bought("Loner", 3_000, on=-10)
    planned = actions(funded(f"plan {day(-1)}"))
    funded.at(in_seoul(T0, dt.time(8, 40)))
    [held] = funded("brief morning")["holdings"]
    assert (held["action"], Decimal(held["size"])) == planned["Loner"]


def test_python_gets_the_same_plan(funded):
    funded.bought("Faller", 200, on=-10, stop=9_000)
    plan = api.plan(T0)
    assert (plan.run_id, plan.holdings[0].reason) == (
        funded("plan")["run_id"],
        f"It reached your stop of 9,000 on {T0}.",
    )
    assert "Faller: exit" in repr(plan)


def test_a_stock_that_cannot_be_sold_makes_no_other_go_in_its_place(funded):
    funded.bought("Halted", 3_000, on=-40, stop=7_000)
    funded.bought("Flat", 300, on=-10)
    assert set(actions(funded("plan")).values()) == {("keep", 0)}


@pytest.mark.parametrize(("approved", "states"), [(False, ["rejected", "proposed"]), (True, ["approved", "proposed"])])
def test_a_trim_that_becomes_an_exit_gets_tickets_for_all_the_shares(funded, approved, states):
    funded.bought("Faller", 3_000, on=-10)
    assert funded.order("propose Faller")["ticket"]["shares"] < 3_000
    if approved:
        funded.order("approve R1")
    funded(f"account stop Faller 9000 --date {day(-5)}")
    for _ in range(2):
        assert funded.order("propose Faller")["id"] == "R2"
    orders = funded("orders list")["orders"]
    assert [order["state"] for order in orders] == states
    assert sum(order["ticket"]["shares"] for order in orders if order["is_open"]) == 3_000


def test_the_days_additions_together_stay_within_a_cap(funded, monkeypatch):
    monkeypatch.setattr(Judgement, "ratings", [TeamRating("quick", "BUY"), TeamRating("panel", "BUY")])
    monkeypatch.setattr(Quotes, "theme", lambda *stock: "Kites")
    for name in ("Flat", "Second", "Third", "Loner"):
        funded.bought(name, 100, on=-10)
    sizes = {name: size for name, (_, size) in actions(funded("plan")).items() if size}
    assert len(sizes) == 3
    assert 2_400 < 400 + sum(sizes.values()) <= 2_500
    orders = funded("orders propose --plan")["orders"]
    assert {order["ticket"]["name"]: order["ticket"]["shares"] for order in orders if order["is_open"]} == sizes


def test_the_exit_is_planned_on_the_eve_of_its_date(funded):
    funded(f"account buy Flat 10 10000 --date {day(-5)} --horizon {T0}")
    assert [funded.holding(f"plan {day(offset)}")["action"] for offset in (-2, -1)] == ["keep", "exit"]


def test_todays_dollars_are_not_silently_lost_from_the_worth(funded):
    funded("account exchange 1400만 10000")
    account = funded("plan")["account"]
    has(account, worth=86_000_000, dollars_left_out=True)
