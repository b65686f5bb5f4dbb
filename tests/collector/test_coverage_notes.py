"""What a day's check says of sessions that have no bars."""

from contextlib import closing
from dataclasses import replace

import pytest
from polars import col

from bokgi.app.demo.market import LAST_DAY
from bokgi.collector.coverage import check_coverage
from bokgi.domain.calendar import DAY
from bokgi.domain.errors import RunStop
from tests.support.hand_made import CALENDAR
from tests.support.markets import desk_at, load, small_market

OLD = CALENDAR.shift(LAST_DAY, -100)


@pytest.mark.parametrize("whole_market", [False, True])
def test_an_old_session_is_a_gap_only_if_no_stock_has_a_bar(whole_market, tmp_path):
    tables = small_market(sessions=130)
    lost = (col("date") == OLD) & ((col("code") == col("code").min()) | whole_market)
    tables["bars"] = tables["bars"].filter(~lost)
    with closing(desk_at(tmp_path)) as desk:
        notes = check_coverage(load(desk, tables).snapshot(LAST_DAY), CALENDAR, LAST_DAY)
    gaps = [note.values["dates"] for note in notes if note.key == "note.old_gaps"]
    assert gaps == ([str(OLD)] if whole_market else [])


def test_a_day_that_has_since_been_declared_closed_gets_no_answer(tmp_path):
    day = CALENDAR.shift(LAST_DAY + DAY, 1)
    closed = replace(CALENDAR, closed=frozenset(CALENDAR.sessions(LAST_DAY + DAY, day)))
    with closing(desk_at(tmp_path)) as desk, pytest.raises(RunStop) as stop:
        check_coverage(load(desk, small_market()).snapshot(day), closed, day)
    assert stop.value.reason.key == "problem.no_bars"
