"""On a random market, a row's company data is what a reader had on that evening, whatever came later."""

import datetime as dt
import random

import polars as pl
import pytest
from polars import col
from polars.testing import assert_frame_equal

from bokgi.domain.calendar import DAY, in_seoul
from bokgi.domain.features.earnings import earnings_as_known
from bokgi.lib.store.lake.store import Lake
from tests.lib.market.support import YEARS_LATER, every_field, fetch, rows_of, store
from tests.support.hand_made import CALENDAR, SHARES, market_tables, stock, table

CODES = [f"0000{number}0" for number in range(1, 9)]
SESSIONS = CALENDAR.sessions(dt.date(2023, 1, 2), dt.date(2025, 6, 30))


def random_bars(draw, code):
    """A walk with splits, and with bonus issues whose shares list 15 sessions after the ex-date."""
    bars = []
    close = 500_000
    shares = SHARES
    listings = {}
    for index in range(len(SESSIONS)):
        step = draw.choice((2, 3)) if draw.random() < 0.004 else 1
        if step > 1:
            listings[index + draw.choice((0, 15))] = step
        shares *= listings.get(index, 1)
        base = close / step
        close = round(base * draw.uniform(0.97, 1.03))
        bars.append({"close": close, "shares": shares, "change_pct": round((close / base - 1) * 100, 2)})
    return stock(code, bars, SESSIONS[-1])


def random_tables(draw):
    def figure(low, high):
        return draw.randint(low, high) if draw.random() < 0.95 else None

    quarters = [
        (code, year, quarter, basis, dt.date(year, 3 * quarter, 28) + draw.randint(20, 150) * DAY)
        for code in CODES
        for year in (2022, 2023, 2024)
        for quarter in (1, 2, 3, 4)
        for basis in ("CFS", "OFS", "CFS")
    ]
    dividends = [
        (code, date, None, None, draw.randint(1, 900), date + draw.randint(-20, 90) * DAY)
        for code in CODES[:6]
        for date in draw.sample(SESSIONS, draw.choice((2, 12)))
    ]
    valuations = [(date, code, figure(0, 30), figure(1, 5)) for code in CODES for date in draw.sample(SESSIONS, 8)]
    flows = [(date, code, figure(-9, 9), figure(-9, 9), figure(0, 50)) for code in CODES[:3] for date in SESSIONS]
    results = [(*key, *(figure(-(10**9), 10**10) for _ in range(5))) for key in dict.fromkeys(quarters)]
    return {
        "financials": table("financials", results),
        "dividends": table("dividends", dividends),
        "valuations": table("valuations", valuations),
        "stock_flows": table("stock_flows", flows),
    }


def random_lake(root, seed):
    draw = random.Random(seed)
    lake = Lake(root)
    tables = random_tables(draw)
    store(lake, **market_tables(*(random_bars(draw, code) for code in CODES), **tables))
    # The same source revises some rows at any hour, and another dates some dividends differently.
    for name, figure in (("financials", "net_income"), ("dividends", "amount"), ("stock_flows", "inst_net_shares")):
        at = in_seoul(draw.choice(SESSIONS), dt.time(draw.choice((9, 22))))
        revised = tables[name].sample(fraction=0.3, seed=seed).with_columns(col(figure) + 7)
        fetch(lake, at, name, revised, "file:all.csv")
    moved = (
        tables["dividends"].sample(fraction=0.3, seed=seed + 1).with_columns(col("ex_date") + DAY, filed=col("ex_date"))
    )
    fetch(lake, YEARS_LATER, "dividends", moved, "yahoo", provisional=True)
    return lake


@pytest.fixture(scope="module", params=range(1, 3))
def lake(request, tmp_path_factory):
    return random_lake(tmp_path_factory.mktemp("lake"), request.param)


@pytest.fixture(scope="module")
def history(lake):
    snapshot = lake.snapshot(YEARS_LATER)
    return every_field(snapshot, rows_of(snapshot))


def test_later_data_changes_no_earlier_row(lake, history):
    assert max(history.null_count().row(0)) < 0.8 * history.height
    for date in SESSIONS[150::80]:
        then = lake.snapshot(in_seoul(date, dt.time(20)))
        assert_frame_equal(every_field(then, rows_of(then)), history.filter(col("date") <= date), check_exact=True)


def test_a_row_does_not_depend_on_the_others_that_are_asked_for(lake, history):
    snapshot = lake.snapshot(YEARS_LATER)
    asked = [col("date") == date for date in SESSIONS[300::60]]
    for wanted in (*asked, (col("code") == CODES[1]) & (col("date").dt.day() == 7)):
        assert_frame_equal(every_field(snapshot, rows_of(snapshot).filter(wanted)), history.filter(wanted))


def test_trailing_operating_income_is_discoverys(lake, history):
    financials = lake.snapshot(YEARS_LATER).vintages("financials", dt.date.min).collect()
    discovered = earnings_as_known(financials, history, pl.Series(CODES)).sort("code", "date")
    assert discovered["op_income_ttm"].equals(history["op_income_ttm"])
