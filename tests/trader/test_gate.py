"""Each rule of the gate, alone, and the sales that none of them may stop."""

from decimal import Decimal

import pytest

from bokgi.lib.records.account.entries import append_entries
from bokgi.lib.text.words import Words
from bokgi_contracts.account.book import Fill
from bokgi_contracts.core.common import Reason
from tests.support.hand_made import T0, day
from tests.trader.market import evening, has

# By rule: an order that is let through, and one like it that is not.
EDGES = {
    "cash": ("Flat --buy 499", "Flat --buy 500"),
    "position": ("Flat --buy 600", "Flat --buy 601"),
    "theme": ("Flat --buy 500", "Flat --buy 501"),
    "heat": ("Flat --buy 236", "Flat --buy 237"),
    "traded_value": ("Thin --buy 10", "Thin --buy 11"),
    "administrative": ("Diluter --buy 1", "Listed --buy 1"),
    "stale": ("Flat --buy 1", "Absent --buy 1"),
    "cool_down": ("Flat --buy 1", "Loner --buy 1"),
}
# What the account has traded before: the stock, the shares and the terms.
HISTORIES = {
    "cash": [("Loner", 9_500, {"stop": 9_890})],
    "position": [("Flat", 400, {})],
    "theme": [("Second", 1_000, {}), ("Third", 1_000, {})],
    "heat": [("Loner", 1_000, {"stop": 4_100})],
    "cool_down": [
        (name, 1, {"on": on, "side": side}) for name, on in (("Flat", -5), ("Loner", -4)) for side in ("buy", "sell")
    ],
}


def rules(order):
    reasons = [Reason(reason["key"], reason["values"]) for reason in order["reasons"]]
    assert all(Words(language).reason(reason) for reason in reasons for language in ("en", "ko"))
    assert order["state"] == "rejected"
    return [reason.key.removeprefix("gate.") for reason in reasons]


@pytest.mark.parametrize("rule", EDGES)
def test_a_purchase_just_inside_a_rule_passes_and_one_just_outside_is_refused_by_its_name(funded, rule):
    allowed, refused = EDGES[rule]
    for name, shares, terms in HISTORIES.get(rule, ()):
        funded.bought(name, shares, fee=0, **terms)
    assert rules(funded.order(f"propose {refused} --limit 10000", exits=1)) == [rule]
    assert funded.order(f"propose {allowed} --limit 10000")["state"] == "proposed"


def test_a_halted_stock_can_be_neither_bought_nor_sold(funded):
    funded.bought("Halted", 1, on=-35)
    assert rules(funded.order("propose Halted --buy 1", exits=1))[0] == "halted"
    assert rules(funded.order("propose Halted --sell 1", exits=1)) == ["halted"]


def test_a_stock_with_an_impossible_move_is_suspect(funded):
    assert rules(funded.order("propose Suspect --buy 1 --force", exits=1)) == ["suspect"]


def test_a_bad_day_stops_buying_and_a_withdrawal_is_no_bad_day(funded):
    funded.bought("Faller", 1400, on=-10, stop=7_900, fee=0)
    funded("account withdraw 1000만")
    assert funded.order("propose Flat --buy 1")["state"] == "proposed"
    funded.bought("Faller", 100, on=-10, fee=0)
    assert rules(funded.order("propose Flat --buy 1", exits=1)) == ["daily_loss"]


def test_an_old_loss_on_shares_brought_in_today_is_not_todays(funded):
    terms = {"shares": Decimal(500), "price": Decimal(30_000), "cash": Decimal(-15_000_000), "brought_in": True}
    old = Fill(id="old", date=T0, code="000050", name="Loner", currency="KRW", side="buy", **terms)
    append_entries(funded.desk.journal, "real", lambda present: [old])
    assert funded.order("propose Flat --buy 1")["state"] == "proposed"


def test_open_orders_take_up_room_until_they_are_rejected(funded):
    funded.order("propose Flat --buy 900")
    assert rules(funded.order("propose Flat --buy 200", exits=1)) == ["position"]
    funded.order("reject R1")
    assert funded.order("propose Flat --buy 200")["state"] == "proposed"


def test_a_stock_that_is_about_to_be_sold_is_not_bought_back(funded):
    funded.bought("Flat", 10)
    funded.order("propose Flat --sell all")
    assert rules(funded.order("propose Flat --buy 10", exits=1)) == ["cool_down"]


def test_the_gate_is_asked_again_at_approval(funded):
    funded.order("propose Flat --buy 900")
    funded.bought("Flat", 500)
    assert rules(funded.order("approve R1", exits=1)) == ["position"]


def test_no_cap_stops_a_sale_in_an_account_that_breaks_them_all(user):
    names = ("Faller", "Flat", "Thin", "Listed", "Absent")
    user.bought("Faller", 1000, on=-11, stop=100)
    for name in names:
        user.bought(name, 1000, on=-10, stop=100)
    user.bought("Flat", 1, side="sell")
    broken = {"daily_loss", "cool_down", "cash", "position", "heat"}
    assert broken <= set(rules(user.order("propose Flat --buy 1", exits=1)))
    for name in names:
        order = user.order(f"propose {name} --sell 900")
        assert order["ticket"]["heat"][1] < order["ticket"]["heat"][0]
    assert user.order(f"approve {order['id']}")["state"] == "approved"


def test_shares_cannot_be_sold_twice(funded):
    funded.bought("Flat", 100)
    funded.order("propose Flat --sell 60")
    assert rules(funded.order("propose Flat --sell 41", exits=1)) == ["shares"]


def test_the_kill_switch_stops_a_purchase_and_leaves_its_ticket_as_it_was(funded):
    funded.order("propose Flat --buy 1")
    funded.order("approve R1")
    funded.order("propose Loner --buy 1")
    assert funded("halt --note away") == funded("halt") == {"halted": True}
    assert "R2 stays proposed" in funded.is_refused("orders approve R2", exits=1)
    assert "R1 stays approved" in funded.is_refused("orders sent R1", exits=1)
    assert rules(funded.order("propose Third --buy 1", exits=1)) == ["kill_switch"]
    funded("resume")
    assert funded.order("approve R2")["state"] == "approved"


def test_under_the_kill_switch_a_person_can_record_a_trade_and_sell_what_is_held(funded):
    funded("halt")
    has(funded("account buy Second 5 10000"), halted=True)
    assert rules(funded.order("propose Second --sell 6", exits=1)) == ["shares"]
    steps = ("propose Second --sell 5", "approve R2", "sent R2")
    assert [funded.order(step)["state"] for step in steps] == ["proposed", "approved", "sent"]


def test_a_cap_is_a_setting_and_a_wrong_one_is_named(funded, monkeypatch):
    monkeypatch.setenv("BOKGI_MAX_POSITION", "0.025")
    assert "Position cap (2.5% of equity)" in funded.sees("orders propose Flat --buy 300", exits=1)
    monkeypatch.setenv("BOKGI_MAX_HEAT", "6")
    assert "BOKGI_MAX_HEAT" in funded.is_refused("orders propose Flat --buy 1")


def test_a_ticket_says_when_there_were_no_filings_to_check(funded):
    funded("account deposit 100000 --currency USD")
    assert "administrative" in funded.sees("orders propose ACME --buy 1")
    assert "administrative" not in funded.sees("orders propose Flat --buy 1")


def test_a_lake_that_has_fallen_behind_stops_buying(funded):
    funded.at(evening(day(1)))
    assert rules(funded.order("propose Flat --buy 1", exits=1)) == ["stale"]
