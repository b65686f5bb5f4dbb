"""Tickets, and the states that they pass through."""

import asyncio
import datetime as dt
from decimal import Decimal

import pytest

from bokgi.app.serving.serve import serve
from bokgi.domain.calendar import in_seoul
from bokgi.domain.errors import BadInput
from bokgi.lib.records.account.entries import entries_of
from bokgi.trader.handlers import run_background_jobs, take_fill, take_report
from bokgi_contracts.account.events import FillReported, OrderReported
from tests.support.hand_made import T0, day
from tests.support.markets import desk_at, small_market
from tests.trader.market import evening, has

MORNING = in_seoul(day(1), dt.time(10))


def filled(shares, reference="a", price=10_000):
    return FillReported(order_id="R1", reference=reference, date=day(1), shares=shares, price=Decimal(price))


def state(user):
    return user.order("list")["state"]


def test_a_ticket_is_sized_for_the_risk_on_a_valid_tick_and_shows_its_effects(funded):
    funded.bought("Second", 500, stop=9_000, fee=0)
    ticket = funded.order("propose Winner --buy auto --stop 10000")["ticket"]
    # 2% above 11,800 is 12,036, and the tick is 10. A share loses 2,030, and 23.3 in costs.
    has(ticket, limit=12_030, shares=487, amount=5_858_610, loss_at_stop=999_958, session=str(day(1)))
    has(ticket, sized_by="risk_per_trade", heat=[0.005, 0.015], theme="Kites", theme_exposure=[0.05, 0.1086])
    has(funded.order("propose Loner --buy auto")["ticket"], stop=9_600, shares=980, sized_by="position")
    assert "Stop at 10,000 won, a loss of 999,958 won" in funded.sees("orders list")
    assert "487주를 지정가 12,030원에 매수" in funded.sees("orders list --lang ko")


def test_the_days_pick_gets_one_ticket_with_the_strategys_exit_date(funded):
    assert "bokgi discover" in funded.is_refused("orders propose", exits=1)
    run_id = funded("discover")["run_id"]
    assert "watch only" in funded.is_refused("orders propose", exits=1)
    has(funded.order("propose --force")["ticket"], id="R1", name="Winner", source=run_id, exit_date=str(day(21)))
    assert funded.order("propose --force")["id"] == "R1"
    assert funded("discover")["run_id"] == run_id


def test_a_running_trader_proposes_a_followed_strategys_sealed_pick_once_and_approves_nothing(funded):
    run_background_jobs(funded.desk)
    funded("discover")
    run_background_jobs(funded.desk)
    assert funded("orders list")["orders"] == []
    funded("follow v6")
    run_background_jobs(funded.desk)
    assert state(funded) == "proposed"
    funded.order("reject R1")
    run_background_jobs(funded.desk)
    assert state(funded) == "rejected"


def test_a_running_trader_proposes_nothing_under_the_kill_switch_and_the_pick_after_it(funded):
    funded("follow v6")
    funded("discover")
    funded("halt")
    run_background_jobs(funded.desk)
    assert funded("orders list")["orders"] == []
    funded("resume")
    run_background_jobs(funded.desk)
    assert state(funded) == "proposed"


def test_a_trader_told_to_follow_an_unknown_strategy_refuses_to_start(user):
    with pytest.raises(BadInput, match="v66"):
        asyncio.run(serve([], desk_at(user.desk.settings.home, follow="v66"), "127.0.0.1", 0))


def test_a_studys_decision_becomes_a_purchase_at_its_stop_and_gives_way_to_the_action_on_a_holding(funded, desk_with):
    (lake := funded.desk.lake.root).unlink()
    lake.symlink_to(desk_with(small_market()).lake.root)
    assert "bokgi research" in funded.is_refused("orders propose DM0001", exits=1)
    liked, disliked = funded("research DM0001"), funded("research DM0002")
    assert [study["decision"]["rating"] for study in (liked, disliked)] == ["OVERWEIGHT", "UNDERWEIGHT"]
    ticket = funded.order("propose DM0001")["ticket"]
    has(ticket, side="buy", source=liked["run_id"], stop=liked["levels"]["stop"])
    assert 0 < ticket["amount"] <= liked["decision"]["size"] * 100_000_000
    assert "none of it is held" in funded.is_refused("orders propose DM0002", exits=1)
    funded(f"account buy DM0002 9 {disliked['levels']['close']}")
    assert "is to keep it" in funded.is_refused("orders propose DM0002", exits=1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("propose Flat --buy 0", "above 0"),
        ("propose Flat --buy 99999999999999", "no number of shares"),
        ("propose Flat --sell all", "0 can be sold"),
        ("propose Flat --buy 1 --sell 1", "one stock"),
        ("propose Flat --buy 1 --limit 10005", "10,000 and 10,010"),
        ("propose Flat --buy 1 --limit 0", "above 0"),
        ("propose Flat --sell 1 --limit 1000", "7,000 to 13,000"),
        ("propose Flat --sell 1 --stop 9000", "no stop"),
        ("propose Flat --buy 1 --stop 10300", "below the entry"),
        ("approve R7", "no order"),
    ],
)
def test_an_order_that_makes_no_sense_is_refused_and_not_recorded(user, line, cause):
    assert cause in user.is_refused(f"orders {line}")


def test_only_a_fill_changes_the_account_and_approving_twice_does_nothing(funded):
    funded.order("propose Flat --buy 100")
    assert "only an approved order" in funded.is_refused("orders sent R1", exits=1)
    approved, entries = funded.order("approve R1"), entries_of(funded.desk.journal, "real")
    assert (funded.order("approve r1"), entries_of(funded.desk.journal, "real")) == (approved, entries)
    assert [approved["state"], funded.order("sent R1")["state"]] == ["approved", "sent"]
    has(funded("account"), cash=100_000_000, holdings=[])
    assert "has not begun" in funded.is_refused("orders fill R1 40 10000")
    funded.at(MORNING)
    has(funded.order("fill R1 40 10000"), state="part-filled", filled_shares=40)
    assert "already recorded" in funded.sees("orders fill R1 40 10,000.0")
    assert "40 are filled" in funded.is_refused("orders fill R1 61 10000")
    has(funded.order("fill R1 60 10000"), state="filled", is_open=False)
    has(funded.holding(), shares=100, stop=9_600)
    assert "has been filled" in funded.is_refused("orders reject R1", exits=1)


@pytest.mark.parametrize(
    ("steps", "ends"), [([], "expired"), (["approve"], "expired"), (["approve", "sent"], "unknown")]
)
def test_at_its_sessions_close_a_ticket_expires_unless_it_reached_a_broker(funded, steps, ends):
    funded.order("propose Flat --buy 100")
    for step in steps:
        funded.order(f"{step} R1")
    funded.at(in_seoul(day(1), dt.time(15, 29)))
    assert funded.order("list")["is_open"]
    funded.at(in_seoul(day(1), dt.time(15, 30)))
    assert state(funded) == ends
    if ends == "expired":
        assert "no longer be approved" in funded.is_refused("orders approve R1", exits=1)
    else:
        assert "Check your broker" in funded("account")["alerts"][0]
        assert funded.order("reject R1 --note lapsed")["message"] == "lapsed"


def test_a_rejected_exit_leaves_the_shares_and_an_alert_and_a_fill_sent_twice_counts_once(funded):
    funded.bought("Flat", 100)
    funded.order("propose Flat --sell all")
    funded.order("approve R1")
    funded.at(MORNING)
    take_report(OrderReported(order_id="R1", state="rejected"), funded.desk)
    after = funded("account")
    assert after["holdings"][0]["shares"] == 100
    assert after["alerts"] == [
        "The order R1 to sell Flat ended before it was filled: the unsold shares are still yours."
    ]
    for _ in range(2):
        take_fill(filled(40), funded.desk)
    assert (funded.holding()["shares"], state(funded)) == (60, "part-filled")


def test_a_wrong_fill_is_corrected_by_reversal_and_a_redelivery_does_not_bring_it_back(funded):
    funded.order("propose Flat --buy 100")
    funded.at(MORNING)
    take_fill(filled(40), funded.desk)
    assert "bokgi account reverse R1/a" in funded.is_refused("orders fill R1 45 10000 --ref a")
    funded("account reverse R1/a")
    take_fill(filled(40), funded.desk)
    assert funded("account")["holdings"] == []
    funded.order("fill R1 45 10000 --ref a")
    for shares in (40, 45):
        take_fill(filled(shares), funded.desk)
    assert funded.holding()["shares"] == 45


def test_a_stock_sold_at_its_stop_is_not_bought_back_though_it_ranks_first_that_evening(funded):
    funded.bought("Winner", 100, 11_200, on=-1, stop=11_100)
    funded("account sell Winner 100 11700")
    assert funded("discover")["selected"]["name"] == "Winner"
    refusal = funded.order("propose --force", exits=1)["message"]
    assert refusal == f"Cool-down: with a sale on {T0}, it cannot be bought again until after {day(5)}."


def test_paper_and_real_never_mix(funded):
    assert "bokgi paper start" in funded.is_refused("account --paper", exits=1)
    funded.at(evening(day(-1)))
    funded("paper start --capital 5000만")
    assert funded.order("approve P1")["state"] == "approved"
    assert "never mix" in funded.is_refused("orders fill P1 1 11800")
    assert "on paper" in funded.is_refused("orders sent P1")
    assert "already has" in funded.is_refused("paper start")
    funded.at(evening(T0))
    assert funded.holding("paper run")["name"] == "Winner"
    has(funded("account"), cash=100_000_000, holdings=[])
    assert funded("orders list")["orders"] == funded("positions")["holdings"] == []
    funded.bought("Flat", 1)
    assert funded.holding("account --paper")["name"] == "Winner"
