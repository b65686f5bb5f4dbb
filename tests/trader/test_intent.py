"""The user's own horizon, target and thesis."""

import datetime as dt

import pytest

from bokgi.domain.calendar import Calendar
from bokgi.trader.intents import parse_horizon
from tests.support.hand_made import T0, day
from tests.trader.market import evening, has

JANUARY = dt.date(2026, 1, 30)


@pytest.mark.parametrize(
    ("text", "horizon", "until"),
    [
        ("장기", "long", None),
        (" Short ", "short", None),
        ("5", "short", dt.date(2026, 2, 6)),
        ("1m", "short", dt.date(2026, 2, 28)),
        ("6개월", "medium", dt.date(2026, 7, 30)),
        ("2 years", "long", dt.date(2028, 1, 30)),
        ("20260930", "medium", dt.date(2026, 9, 30)),
    ],
)
def test_a_horizon_is_a_word_a_length_or_a_date(text, horizon, until):
    assert parse_horizon(text, JANUARY, Calendar()) == (horizon, until)


def test_an_intent_comes_with_a_purchase_and_is_changed_part_by_part(funded):
    bought = funded(f"account buy Winner 10 10000 --date {day(-5)} --horizon 3 --target 12000 --thesis '=HBM  <b>'")
    has(bought["holdings"][0], horizon="short", exit_date=str(day(-2)), target=12_000, thesis="=HBM <b>")
    has(funded.holding("plan"), action="exit", basis="exit_date")
    has(funded.holding("account intent Winner --horizon long"), exit_date=None, target=12_000, thesis="=HBM <b>")
    assert funded.holding("plan")["action"] == "keep"
    assert 'In your words: "=HBM <b>"' in funded.sees("review")
    has(funded.holding("account intent Winner --target none --thesis none"), horizon="long", target=None, thesis=None)
    assert funded.holding("account reverse E5")["target"] == 12_000


def test_a_target_is_reached_by_a_close_and_is_divided_by_a_split(funded):
    funded(f"account buy Winner 10 10000 --date {day(-5)} --target 11500")
    funded(f"account buy Splitter 10 50000 --date {day(-5)} --target 60000")
    winner, splitter = funded("plan")["holdings"]
    has(winner, action="exit", basis="target")
    assert (splitter["target"], splitter["basis"] == "target") == (12_000, False)


def test_a_long_term_holding_without_a_stop_is_no_heat_and_gets_no_stop_or_date_from_a_ticket(funded):
    funded.at(evening(day(-1)))
    assert funded("account buy Flat 100 10000")["purses"][0]["heat"] > 0
    assert funded("account intent Flat --horizon long")["purses"][0]["heat"] == 0
    has(funded.order("propose Flat --buy 10")["ticket"], stop=None, exit_date=None)
    funded.at(evening(T0))
    funded.order("fill R1 10 10000")
    has(funded.holding(), stop=None, at_risk=0)
    assert funded("account stop Flat 9000")["purses"][0]["heat"] > 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("buy Flat 1 10000 --horizon soon", "is no horizon"),
        ("buy Flat 1 10000 --horizon 0", "not after"),
        ("buy Flat 1 10000 --horizon 9999y", "is no horizon"),
        ("buy Flat 1 10000 --horizon 2026", "is no horizon"),
        ("buy Flat 1 10000 --target 30만", "20 times"),
        ("buy Flat 1 10000 --target 9000", "above the price"),
        (f"buy Flat 1 10000 --thesis {'x' * 1001}", "1,000 characters"),
        ("intent Flat --horizon long", "000020"),
        ("intent Flat", "--horizon"),
    ],
)
def test_a_wrong_intent_is_refused_together_with_its_purchase(funded, line, cause):
    assert cause in funded.is_refused(f"account {line}")
