"""The table of corporate actions over every change of base price in the real market."""

import datetime as dt
from collections import Counter

import polars as pl
import pytest
from polars import col

from bokgi.domain.calendar import Calendar
from bokgi.domain.fills import KRX, Bar, PlannedTrade, simulate_trade
from bokgi.lib.market.actions import read_bars
from bokgi.lib.market.forward_returns import ForwardReturns
from tests.support.markets import SHARED

LAST = dt.date(2026, 6, 30)


def test_shares_change_only_where_the_listed_shares_moved_by_that_ratio(real_desk):
    actions = read_bars(real_desk.snapshot(LAST), None, None, None).actions()
    bars = pl.read_parquet(SHARED / "market" / "bars.parquet").sort("code", "date")
    moves = bars.select("code", "date", move=(col("shares") / col("shares").shift()).over("code")).filter(
        col("move") != 1
    )
    listed = {(code, date): move for code, date, move in moves.iter_rows()}
    changes = [action for action in actions if action.ratio not in (None, 1)]
    for action in changes:
        move = listed[action.code, action.listed or action.date]
        if action.kind == "bonus":
            assert 0.9 <= (move - 1) / float(action.ratio - 1) <= 1.001, action
        else:
            assert move == pytest.approx(float(action.ratio), rel=0.025), action
    gaps = (action for action in actions if action.kind == "reopening" and action.evidence == "auction")
    assert not [gap for gap in gaps if gap.close < gap.close_before / 2 and listed.get((gap.code, gap.date), 1) > 1.45]
    assert Counter(action.kind for action in changes).keys() == {"split", "reduction", "bonus", "spin_off"}


def test_the_gap_of_a_reopening_is_scored_and_filled_as_a_real_move(real_desk):
    snapshot = real_desk.snapshot(LAST)
    picked = dt.date(2023, 3, 13)
    window = ForwardReturns(snapshot, Calendar(), ["078130"], picked).of_stock("078130", picked, 20)
    assert window.stock_return == pytest.approx(559 / 800 - 1)
    bought = dt.date(2022, 1, 14)
    bars = read_bars(snapshot, bought, None, ["215090"]).adjusted().select(Bar._fields).iter_rows()
    trip = simulate_trade(
        PlannedTrade("215090", bought, dt.date(2022, 3, 2)), map(Bar._make, bars), KRX, Calendar(), LAST
    )
    assert (trip.exit_date, trip.exit_price, trip.split_ratio) == (dt.date(2025, 5, 9), 1_399, 1)
