"""The bars that a day's figures are computed from."""

from contextlib import closing

import polars as pl
import pytest
from polars import col

from bokgi.app.demo.market import LAST_DAY
from bokgi.lib.store.lake.store import Snapshot
from tests.support.hand_made import CALENDAR
from tests.support.markets import desk_at, load, small_market

WARM_UP = 20
BACK = CALENDAR.shift(LAST_DAY, -4)


@pytest.mark.parametrize(("listed_again", "bars", "reads"), [(False, 5 + 100, 2), (True, 5, 1)])
def test_a_gap_is_made_up_from_earlier_bars_and_a_new_listing_is_not(listed_again, bars, reads, tmp_path, monkeypatch):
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
        scans, scan = [], Snapshot.scan
        monkeypatch.setattr(
            Snapshot, "scan", lambda self, table, *span: scans.append(table) or scan(self, table, *span)
        )
        found = desk.latest_market(LAST_DAY, desk.strategies.get("v6")).bars(WARM_UP, [code])
    assert (found.height, scans.count("bars")) == (bars, reads)
