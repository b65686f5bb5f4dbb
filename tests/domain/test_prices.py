import datetime as dt

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bokgi.domain.features import chart
from bokgi.indicator.candidates import suspects
from tests.support import reference
from tests.support.awkward import histories
from tests.support.hand_made import (
    adjusted_as_published,
    day,
    halt,
    judged,
    kospi,
    market_on,
    market_tables,
    row_of,
    stock,
)


def in_todays_won(bars, column):
    return (bars[column] / bars["factor"][-1]).to_list()


def test_a_split_is_no_return_and_earlier_prices_are_restated():
    bars = adjusted_as_published(stock("000010", [10_000, 11_000, {"close": 2310, "change_pct": 5.0}, 2310]))
    assert bars["ret"].to_list() == pytest.approx([0, 0.1, 0.05, 0])
    assert in_todays_won(bars, "close") == pytest.approx([2000, 2200, 2310, 2310])


@pytest.mark.parametrize(("published", "expected"), [(1.01, 0.01), (1.02, 0.0102)])
def test_the_published_change_wins_only_beyond_its_own_rounding(published, expected):
    bars = adjusted_as_published(stock("000010", [1000, {"close": 1010, "change_pct": published}]))
    assert bars["ret"][-1] == pytest.approx(expected)


@pytest.mark.parametrize("bar", [halt(1000), {"open": 900, "close": 1000, "volume": 0}, {**halt(1000), "volume": 5}])
def test_a_halts_close_stands_in_for_its_other_prices(bar):
    bars = adjusted_as_published(stock("000010", [1000, bar]))
    assert bars.select("halted", "open", "high", "low").row(-1) == (True, 1000, 1000, 1000)


@given(st.lists(histories(), min_size=2, max_size=2))
def test_value_area_run_and_acceleration_equal_the_plain_definitions(two):
    above, raw = stock("000010", two[0]), stock("000020", two[1])
    found = chart.with_value_area(adjusted_as_published(pl.concat([above, raw]))).filter(code="000020")
    expected = reference.adjusted(raw.to_dicts())
    area = reference.value_area(expected)

    assert in_todays_won(found, "close") == pytest.approx([bar["close"] for bar in expected])
    assert (in_todays_won(found, "area_low")[-1], in_todays_won(found, "area_high")[-1]) == pytest.approx(
        area or (None, None)
    )
    assert found["run"][-1] == (reference.run(expected) if area else None)
    assert found["accel_ratio"][-1] == pytest.approx(reference.accel_ratio(expected))


def test_a_stock_is_suspect_for_sixty_bars_after_a_return_beyond_the_limit(desk_with):
    cases = {
        "000010": [1000] * 10 + [1310] * 60,
        "000020": [1000] * 9 + [1310] * 61,
        "000030": [1000] * 69 + [690],
        "000040": [1000] * 69 + [1300],
        "000050": [1000] * 69 + [{"close": 200, "change_pct": 0.0}],
    }
    stocks = market_on(desk_with(market_tables(*(stock(*case) for case in cases.items())))).stocks
    assert stocks.filter("suspect")["code"].to_list() == ["000010", "000030"]
    assert stocks.filter("in_universe")["code"].to_list() == ["000020", "000040", "000050"]


def test_the_universe_is_the_most_traded_common_shares_with_ties_to_the_lower_code(desk_with):
    steady, busy = [1000] * 70, {"volume": 9000}
    tables = market_tables(
        stock("000010", [{"close": 1000, **busy}] * 50 + [1000] * 20, volume=10),
        stock("00002A", steady),
        stock("000029", steady),
        stock("000030", steady[:20], market="KOSDAQ GLOBAL", **busy),
        stock("000040", steady[:19], **busy),
        stock("000050", [*steady[1:], halt(1000)], **busy),
        stock("000060", steady, market="KONEX", **busy),
        stock("000075", steady, **busy),
        stock("000080", steady[1:], last=day(-1), **busy),
        stock("000090", steady, **busy),
        listings={"000075": {"kind": "preferred"}, "000090": {"delisting_date": day(200)}},
    )
    assert market_on(desk_with(tables), universe_size=3).subjects["code"].to_list() == ["000029", "000030", "000090"]


def test_strength_is_the_return_over_a_stocks_own_sixty_bars_less_kospis(desk_with):
    rising = [900] * 9 + [1000] + [1200] * 60
    with_gap = stock("000030", rising).filter(pl.col("date") != day(-30))
    tables = market_tables(stock("000010", rising), stock("000020", [1000] * 60), with_gap)
    desk = desk_with(tables | {"indices": kospi([1900] * 9 + [2000] + [2100] * 60)})
    stocks = market_on(desk).stocks

    assert row_of(stocks, "000010")["stock_rs"] == pytest.approx(0.2 - 0.05)
    assert row_of(stocks, "000030")["stock_rs"] == pytest.approx(1200 / 900 - 1 - 0.05)
    assert [judged(desk, "D3", code)[1].verdict for code in ("000010", "000020")] == ["POSITIVE", "UNKNOWN"]


def test_a_return_is_suspect_by_the_limit_of_its_own_day(desk_with):
    last = dt.date(2015, 6, 15)
    cases = {
        "000010": [1000] * 68 + [1200, 1200],
        "000020": [1000] * 68 + [1150, 1150],
        "000030": [1000] * 69 + [1200],
    }
    tables = market_tables(*(stock(code, closes, last) for code, closes in cases.items()))
    found = suspects(market_on(desk_with(tables | {"indices": kospi([100] * 70, last)}), last))
    assert [(suspect.code, suspect.date) for suspect in found] == [("000010", dt.date(2015, 6, 12))]
