import calendar
import datetime as dt
from random import Random

import polars as pl
from polars import col

from bokgi.domain.calendar import DAY, DISCOVERY_CUTOFF, SEOUL, in_seoul
from bokgi.domain.features.as_known import first_evening, seoul_date
from bokgi.domain.features.earnings import quarter_end

TICK = dt.timedelta(microseconds=1)


def instants():
    random = Random(1)
    days = [dt.date(1990, 1, 1) + random.randrange(20_000) * DAY for _ in range(200)]
    times = (dt.time(), dt.time(9), DISCOVERY_CUTOFF)
    return [in_seoul(day, time) + step * TICK for day in days for time in times for step in (-1, 0, 1)]


def test_an_instant_has_its_day_and_its_evening_in_seoul_whichever_zone_it_is_stored_in():
    given = instants()
    evenings = [at.date() + (at.time() > DISCOVERY_CUTOFF) * DAY for at in given]
    for zone in (SEOUL.key, "UTC", "America/New_York"):
        rows = pl.DataFrame({"at": given}).with_columns(col("at").dt.convert_time_zone(zone))
        assert rows.select(seoul_date(col("at"))).to_series().to_list() == [at.date() for at in given]
        assert rows.select(first_evening(col("at"))).to_series().to_list() == evenings


def test_a_quarter_ends_on_its_last_months_last_day():
    ends = pl.DataFrame({"quarter": [1, 2, 3, 4]}).select(quarter_end(pl.lit(2024), col("quarter"))).to_series()
    assert ends.to_list() == [dt.date(2024, month, calendar.monthrange(2024, month)[1]) for month in (3, 6, 9, 12)]
