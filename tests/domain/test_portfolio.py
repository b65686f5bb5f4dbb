"""A portfolio's targets and orders, worked by hand."""

import datetime as dt
from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bokgi.domain.calendar import Calendar
from bokgi.domain.portfolio import Candidate, Holding, choose_targets, decision_days, is_decision_day, orders_for
from bokgi.domain.strategy import Construction


def stock(code, score, size=1.0, index_weight=0.0, industry=None):
    return Candidate(code, 100.0, score, size, index_weight, industry)


def weights(candidates, held=(), **rules):
    targets = choose_targets(candidates, held, Construction(rebalance="monthly", **rules))
    return {target.candidate.code: pytest.approx(target.weight) for target in targets}


def test_a_held_stock_stays_while_it_ranks_within_the_buffer():
    stocks = [stock(code, -rank) for rank, code in enumerate("ABCDE")]
    assert weights(stocks, "DE", hold=2, keep_within=4) == {"A": 0.5, "D": 0.5}
    assert weights(stocks, "DE", hold=2) == {"A": 0.5, "B": 0.5}


def test_anchors_take_their_index_weight_whatever_their_score_and_the_rest_share_what_is_left():
    stocks = [stock("Giant", None, index_weight=0.2), stock("B", 1, 3.0), stock("A", 1, 1.0), stock("C", 1, 9.0)]
    assert weights(stocks, hold=2, anchor_above=0.02) == {"Giant": 0.2, "B": 0.6, "A": 0.2}


def test_what_a_limit_cuts_goes_to_the_others_and_then_to_cash():
    stocks = [stock("A", 3, 8.0, industry="X"), stock("B", 2, 1.0, industry="X"), stock("C", 1, 1.0)]
    assert weights(stocks, hold=3, max_position=0.4) == {"A": 0.4, "B": 0.3, "C": 0.3}
    assert weights(stocks, hold=3, max_industry=0.45) == {"A": 0.4, "B": 0.05, "C": 0.55}
    assert weights(stocks, hold=3, max_position=0.2) == {"A": 0.2, "B": 0.2, "C": 0.2}


STOCKS = st.lists(st.tuples(st.floats(0.1, 50), st.sampled_from(["X", "Y", "Z", None])), min_size=1, max_size=12)


@given(STOCKS, st.floats(0.05, 1), st.floats(0.05, 1))
def test_no_limit_is_broken_and_cash_is_left_only_when_every_stock_has_met_one(drawn, position, industry):
    stocks = [stock(str(number), 1, size, industry=name) for number, (size, name) in enumerate(drawn)]
    rules = Construction(rebalance="weekly", hold=12, max_position=position, max_industry=industry)
    targets = choose_targets(stocks, (), rules)
    totals = Counter()
    for target in targets:
        totals[target.candidate.industry] += target.weight
    room = [
        (position - weight, industry - totals[item.industry] if item.industry else 1) for item, weight, _ in targets
    ]
    assert min(map(min, room)) > -1e-9
    assert totals.total() == pytest.approx(1) or (totals.total() < 1 and max(map(min, room)) < 1e-9)


def test_orders_sell_what_is_not_wanted_and_skip_less_than_a_share():
    targets = choose_targets([stock(code, 1) for code in "ABCD"], (), Construction(rebalance="monthly", hold=4))
    held = {"A": ("40", 100), "B": ("24.5", 100), "C": ("10", 100), "Old": ("2.5", 80)}
    holdings = {code: Holding(Decimal(shares), Decimal(price)) for code, (shares, price) in held.items()}
    assert orders_for(targets, holdings, Decimal(10_000)) == (
        {"A": 15, "Old": Decimal("2.5")},
        {"D": 2_500, "C": 1_500},
    )


@pytest.mark.parametrize(("rebalance", "days"), [("weekly", [19, 26, 2]), ("monthly", [30]), ("quarterly", [30])])
def test_it_decides_on_the_last_session_of_each_period(rebalance, days):
    calendar = Calendar()
    sessions = calendar.sessions(dt.date(2025, 12, 15), dt.date(2026, 1, 2))
    rules = Construction(rebalance=rebalance, hold=1)
    assert [day.day for day in sessions if is_decision_day(day, rules, calendar)] == days
    assert [day.day for day in decision_days(sessions, rules, calendar)] == days
