"""Following a strategy of picks, and a portfolio with a capital of its own."""

import pytest

from bokgi.trader.handlers import run_background_jobs
from tests.support.hand_made import T0, day
from tests.support.strategies import add_strategy
from tests.trader.market import CODES, evening, has

TWO = f"""
[universe]
where = "code in ('{CODES["Flat"]}', '{CODES["Second"]}', '{CODES["Winner"]}')"
[score]
formula = "-close + (code == '{CODES["Winner"]}') * 5000 * (close > 11500) - (code == '{CODES["Winner"]}')"
[portfolio]
rebalance = "monthly"
hold = 2
"""


def terms(orders):
    return [(order["ticket"]["name"], order["ticket"]["side"], order["ticket"]["shares"]) for order in orders]


def test_nothing_is_followed_until_the_user_says_so_and_one_of_a_kind_replaces_another(user):
    assert user("follow")["following"] == []
    user("follow v6")
    user("follow core --capital 3000만")
    assert [(one["strategy"], one["capital"]) for one in user("follow steady")["following"]] == [
        ("steady", None),
        ("core", 30_000_000),
    ]
    assert [one["strategy"] for one in user("unfollow core")["following"]] == ["steady"]
    for line, cause in (
        ("follow stedy", "steady"),
        ("unfollow v6", "do not follow"),
        ("follow v6 --capital 2000", "만"),
    ):
        assert cause in user.is_refused(line)


def test_the_setting_still_follows(funded, monkeypatch):
    monkeypatch.setenv("BOKGI_FOLLOW", "v6")
    funded("discover")
    assert funded.order("propose")["state"] == "proposed"
    assert "BOKGI_FOLLOW" in funded.is_refused("unfollow v6")


@pytest.mark.parametrize(("option", "shares"), [("", 415), ("--capital 2000만", 83)])
def test_a_pick_gets_its_strategys_share_of_the_capital(funded, option, shares):
    funded(f"follow v6 {option}")
    funded("discover")
    has(funded.order("propose")["ticket"], shares=shares, sized_by="source")
    assert funded.order("propose --plan")["id"] == "R1"


def test_a_share_that_costs_more_than_a_picks_budget_is_not_bought(funded):
    funded("follow v6 --capital 10만")
    funded("discover")
    assert "single share costs" in funded.order("propose", exits=1)["message"]


def test_a_held_stock_that_is_picked_again_is_an_add_before_and_after_the_discovery(funded):
    funded.bought("Winner", 10, on=-10)
    funded("follow v6")
    before = funded.holding("plan")
    [in_report] = funded("discover")["verdicts"]["D8"]["holdings"]
    has(before, action="add", basis="strategy", size=415)
    assert (in_report["action"], funded.holding("plan")["action"]) == ("add", "add")


@pytest.fixture
def invested(funded):
    """Follows a portfolio of two with 40 million won, beside 50 shares of Flat that were bought by hand."""
    add_strategy(funded.desk, "two", TWO)
    funded.bought("Flat", 50, on=-10)
    funded.at(evening(day(-4)))
    assert "bokgi follow two" in funded.is_refused("orders propose --strategy two", exits=1)
    funded("follow two --capital 4000만")
    orders = funded("orders propose")["orders"]
    assert terms(orders) == [("Flat", "buy", 2_000), ("Second", "buy", 2_000)]
    assert [(order["state"], order["ticket"]["stop"]) for order in orders] == [("proposed", None)] * 2
    funded.at(evening(day(-3)))
    funded.order("fill R1 2000 10000 --fee 0")
    funded("account buy Second 2000 10000 --fee 0")
    return funded


def test_a_portfolio_has_its_own_limits_and_is_left_alone_between_its_days(invested):
    plan = invested("plan")
    assert [(held["action"], held["portfolio_shares"]) for held in plan["holdings"]] == [("keep", 2_000)] * 2
    assert [item["date"] for item in plan["due"] if item["kind"] == "rebalancing"] == [str(T0)]
    assert invested("account")["purses"][0]["heat"] < 0.001
    assert invested("orders propose")["orders"] == []
    has(invested("portfolio --strategy two"), capital=40_000_000, trades=[])


def test_on_its_day_a_portfolio_trades_only_its_own_shares_and_a_running_trader_writes_the_tickets(invested):
    invested.at(evening(T0))
    run_background_jobs(invested.desk)
    assert len(invested("orders list")["orders"]) == 2
    plan = invested("plan")
    assert [(held["name"], held["action"]) for held in plan["holdings"]] == [("Second", "exit"), ("Flat", "keep")]
    for _ in range(2):
        run_background_jobs(invested.desk)
    assert terms(invested("orders list")["orders"][2:]) == [("Second", "sell", 2_000), ("Winner", "buy", 1_694)]


def test_once_it_is_not_followed_its_shares_are_the_users_own(invested):
    invested("unfollow two")
    assert {(held["action"], held["basis"]) for held in invested("plan")["holdings"]} == {("trim", "limit")}


def test_an_advised_purchase_is_not_approved_once_the_action_is_a_sale(funded):
    funded.bought("Winner", 100, on=-10)
    funded("follow v6")
    funded("discover")
    funded.order("propose")
    funded(f"account intent Winner --horizon {T0} --date {day(-1)}")
    assert "no order may go against it" in funded.order("approve R1", exits=1)["message"]


def test_a_pick_that_only_another_account_holds_is_an_add_in_the_first(funded):
    funded("account open isa")
    funded(f"account buy Winner 7 10000 --date {day(-5)} --account isa")
    funded("follow v6")
    funded("discover")
    has(funded.holding("plan"), action="add", trades=[{"account": "real", "shares": 415}])
    assert terms(funded("orders propose --plan")["orders"]) == [("Winner", "buy", 415)]
    assert "another account" in funded.is_refused("orders propose Winner --account isa", exits=1)


def test_a_portfolio_pays_for_a_top_up_with_its_own_sales_in_the_plan_as_in_its_tickets(invested):
    invested("account withdraw 5949만")
    invested("follow two --capital 5000만")
    invested.at(evening(T0))
    planned = {held["name"]: held["size"] for held in invested("plan")["holdings"]}
    orders = invested("orders propose")["orders"]
    assert {name: shares for name, _, shares in terms(orders) if name in planned} == {
        name: size for name, size in planned.items() if size
    }
    assert terms(orders)[0] == ("Second", "sell", 2_000)


def test_a_followed_strategy_whose_file_is_gone_leaves_the_holdings_their_plan(invested):
    (invested.desk.strategies.folder / "two.toml").unlink()
    assert "cannot be read" in invested.sees("plan")
    assert invested("unfollow two")["following"] == []


def test_a_rebalancing_says_what_it_spends_and_leaves_out_and_a_new_capital_replaces_its_tickets(funded):
    add_strategy(funded.desk, "two", TWO)
    funded.bought("Flat", 3_000, on=-10)
    funded.at(evening(day(-4)))
    funded("follow two --capital 2000만")
    [due] = funded("plan")["due"][:1]
    assert "1 purchase for about 10.0m won. It leaves out Flat (10.0m won)" in due["text"]
    assert terms(funded("orders propose")["orders"]) == [("Second", "buy", 1_000)]
    assert funded("follow two --capital 1억")["following"][0]["cash_short"] > 0
    assert terms(funded("orders propose")["orders"]) == [("Second", "buy", 5_000)]
    funded("unfollow two")
    assert {order["state"] for order in funded("orders list")["orders"]} == {"rejected"}
