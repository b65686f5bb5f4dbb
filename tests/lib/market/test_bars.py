"""The bars that a day's figures are computed from."""

from contextlib import closing
from dataclasses import replace

import polars as pl
import pytest
from polars import col

from bokgi.app.demo.market import LAST_DAY
from tests.support.hand_made import CALENDAR
from tests.support.markets import desk_at, load, small_market

WARM_UP = 20
BACK = CALENDAR.shift(LAST_DAY, -4)


@pytest.mark.parametrize("listed_again", [False, True])
def test_a_gap_is_made_up_from_earlier_bars_whatever_the_listing_date(listed_again, tmp_path):
    tables = small_market(sessions=130)
    code = tables["bars"].group_by("code").len().filter(len=130)["code"].min()
    is_it = col("code") == code
    gap = is_it & col("date").is_between(CALENDAR.shift(BACK, -25), BACK, closed="left")
    tables["bars"] = tables["bars"].filter(~gap)
    if listed_again:
        listed = pl.when(is_it).then(BACK).otherwise("listing_date")
        tables["instruments"] = tables["instruments"].with_columns(listing_date=listed)
    with closing(desk_at(tmp_path)) as desk:
        load(desk, tables)
        found = desk.latest_market(LAST_DAY, desk.strategies.get("v6")).bars(WARM_UP, [code])
    assert found.height == 130 - 25


def test_bars_cut_from_an_earlier_read_are_those_of_the_lake(tmp_path):
    tables = small_market(sessions=130)
    codes = tables["bars"]["code"].unique().sort().to_list()
    with closing(desk_at(tmp_path)) as desk:
        load(desk, tables)
        market = desk.latest_market(LAST_DAY, desk.strategies.get("v6"))
        market.bars(60, codes[:4])
        # Within that read, further back than it, and of another stock too.
        for warm_up, wanted in ((20, codes[1:3]), (90, codes[:2]), (20, codes[3:5])):
            found = market.bars(warm_up, wanted)
            assert found.height == warm_up * len(wanted)
            assert found.equals(replace(market).bars(warm_up, wanted))
