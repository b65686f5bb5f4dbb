"""The table of corporate actions, and those who read it besides the account."""

from decimal import Decimal

import pytest

from bokgi.domain.actions.evidence import usual_rate
from bokgi.domain.calendar import Calendar
from bokgi.domain.fills import KRX, SIMPLE, Bar, PlannedTrade, simulate_trade
from bokgi.domain.market_rules import SALE_TAX, sale_tax
from bokgi.lib.market.actions import read_bars
from bokgi.lib.market.forward_returns import ForwardReturns
from bokgi.lib.market.stock_data import StockData
from tests.support.hand_made import T0, day
from tests.trader.actions.market import BOUGHT, CODES, EX, LISTED

KINDS = {
    "Splitter": ("split", 5, "listed_shares"),
    "Tenth": ("reduction", 0.1, "listed_shares"),
    "Doomed": ("reduction", 0.02, "listed_shares"),
    "Reopener": ("reopening", 1, "auction"),
    "Sinker": ("reopening", 1, "auction"),
    "Diluted": ("reopening", 1, "listed_shares"),
    "Parent": ("spin_off", 0.8, "listed_shares"),
    "Bonus": ("bonus", 2, "listed_shares"),
    "Told": ("bonus", 2, "schedule"),
    "Double": ("rights", None, "schedule"),
    "Offer": ("rights", None, "schedule"),
    "Absorbed": ("merger", 0, "schedule"),
    "Payer": ("distribution", None, "dividend"),
    "Target": ("delisting", None, "listing"),
    **dict.fromkeys(
        ("Shedder", "Halver", "Rights", "Fund", "Riser", "Mixed", "Mingler"), ("unexplained", None, "prices")
    ),
}


def test_each_reset_gets_the_kind_that_its_evidence_bears_out(user):
    found = user("actions")
    kinds = {found["names"][row["code"]]: (row["kind"], row["ratio"], row["evidence"]) for row in found["actions"]}
    assert kinds == KINDS
    assert {row["date"] for row in found["actions"]} == {str(EX)}
    assert "Spin-off 0.8 shares, 0.2 of Child Listed shares" in user.sees("actions Parent")
    assert "인적분할" in user.sees("actions Parent --lang ko")


def test_a_bonus_issue_is_known_only_once_its_shares_are_listed_and_its_step_never_changes(user):
    [before] = user(f"actions Bonus --to {day(-6)}")["actions"]
    [after] = user(f"actions Bonus --to {LISTED}")["actions"]
    assert (before["kind"], before["ratio"], after["kind"], after["listed"]) == (
        "unexplained",
        None,
        "bonus",
        str(LISTED),
    )
    assert before["step"] == after["step"]


@pytest.mark.parametrize(
    ("listed", "rate"),
    [
        (0.964, "1"),
        (0.97031, "1"),
        (0.97, None),
        (0.8, "0.8"),
        (0.0475, "0.05"),
        (2.93, "3"),
        (6.83, "7"),
        (0.8312, None),
    ],
)
def test_a_holders_rate_is_the_usual_one_just_above_the_rise_in_listed_shares(listed, rate):
    assert usual_rate(listed) == (rate and Decimal(rate))


# What 10,000 won in each stock before its action is worth after it.
WORTH = {"Splitter": 10_050, "Tenth": 11_000, "Doomed": 2_000, "Reopener": 20_000, "Sinker": 7_000, "Parent": 10_000}


@pytest.mark.parametrize(("name", "worth"), WORTH.items())
def test_features_scores_and_fills_all_see_what_a_holder_really_made(user, name, worth):
    snapshot = user.desk.snapshot(T0)
    code = CODES[name]
    bars = read_bars(snapshot, BOUGHT, None, [code]).adjusted()
    assert (bars["ret"] + 1).product() == pytest.approx(worth / 10_000)
    window = ForwardReturns(snapshot, Calendar(), [code], BOUGHT).of_stock(code, BOUGHT, 20)
    assert window.stock_return == pytest.approx(worth / 10_000 - 1)
    held = list(map(Bar._make, bars.select(Bar._fields).iter_rows()))
    for rules in (KRX, SIMPLE):
        trip = simulate_trade(PlannedTrade(code, BOUGHT, day(-10)), held, rules, Calendar(), T0)
        assert trip.gross_return == pytest.approx(worth / 10_000 - 1)
        assert (trip.split_ratio == 1) == (KINDS[name][0] == "reopening")


def test_the_sale_tax_changes_with_the_first_trade_that_settles_in_the_new_year():
    calendar = Calendar()
    for first in (date for date in SALE_TAX if date.year > 2019):
        last = calendar.shift(first, -1)
        assert (calendar.shift(last, 2).year, calendar.shift(first, 2).year) == (first.year, first.year + 1)
        assert sale_tax(last) != sale_tax(first)
    assert sale_tax(T0.replace(2025, 12, 29)) == Decimal("0.002")


def test_a_study_counts_the_bonus_shares_that_have_yet_to_be_listed_in_the_market_cap(user):
    snapshots = (user.desk.snapshot(date) for date in (day(-20), EX, T0))
    caps = [StockData(snapshot, CODES["Bonus"], True).bars(90)["market_cap"][-1] for snapshot in snapshots]
    assert caps == pytest.approx([1e10] * 3, rel=0.005)
