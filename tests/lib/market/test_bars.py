"""The bars that a day's figures are computed from."""

import datetime as dt
from contextlib import closing
from dataclasses import replace
from random import Random

import polars as pl
import pytest
from polars import col
from polars.testing import assert_frame_equal

from bokgi.app.demo.market import LAST_DAY
from bokgi.domain.calendar import DAY, in_seoul
from bokgi.domain.features.prices import BAR_COLUMNS, YEAR_BARS
from bokgi.domain.formulas.fields import TERMS
from bokgi.domain.formulas.parser import parse_formula
from bokgi.lib.market.features import Market
from tests.lib.market.support import fetch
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


def test_some_stocks_bars_are_those_of_a_scan_before_and_after_a_revision(tmp_path):
    tables = small_market(sessions=70)
    random = Random(1)
    codes = tables["bars"]["code"].unique().sort().to_list()
    days = tables["bars"]["date"].unique().sort().to_list()
    revised_at = in_seoul(LAST_DAY + DAY, dt.time(9))
    with closing(desk_at(tmp_path)) as desk:
        load(desk, {**tables, "bars": tables["bars"].filter(col("date") < BACK)})
        late = tables["bars"].filter(col("date") >= BACK)
        fetch(desk.lake, in_seoul(LAST_DAY, dt.time(17)), "bars", late)
        fetch(desk.lake, revised_at, "bars", late.with_columns(col("volume") + 7))
        volumes = []
        for instant in (in_seoul(BACK, dt.time(12)), in_seoul(LAST_DAY, dt.time(20)), revised_at):
            snapshot = desk.lake.snapshot(instant)
            volumes.append(snapshot.bars(["volume"], LAST_DAY, None, codes[:1])["volume"].to_list())
            for first in (None, *random.sample(days, 5)):
                last = random.choice([None, random.choice(days), LAST_DAY])
                wanted = random.sample(codes, 3)
                scanned = snapshot.scan("bars", first, last).filter(col("code").is_in(wanted)).select(BAR_COLUMNS)
                assert_frame_equal(snapshot.bars(BAR_COLUMNS, first, last, wanted), scanned.collect())
    volume = late.filter(date=LAST_DAY, code=codes[0])["volume"].item()
    assert volumes == [[], [volume], [volume + 7]]


def test_the_end_of_a_market_shares_its_bars_and_has_the_figures_of_a_market_of_its_own(tmp_path):
    with closing(desk_at(tmp_path)) as desk:
        load(desk, small_market(sessions=300))
        v6 = desk.strategies.get("v6")
        alone = desk.latest_market(LAST_DAY, v6)
        wider = replace(Market.of(alone.snapshot, CALENDAR, BACK, LAST_DAY, [v6.universe]), warm_up=YEAR_BARS)
        end = wider.since(LAST_DAY)
        momentum = {"momentum": parse_formula("change(close, 240)")}
        assert end.screened_bars is wider.screened_bars
        assert_frame_equal(end.figures(v6, TERMS), alone.figures(v6, TERMS))
        assert_frame_equal(end.formula_values(v6.universe, momentum), alone.formula_values(v6.universe, momentum))
        # A formula of discovery's figures looks back through a market that begins before the wider one.
        earlier = replace(end, first=CALENDAR.shift(BACK, -10))
        assert earlier.screened_bars["date"].min() < wider.screened_bars["date"].min()
