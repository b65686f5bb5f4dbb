"""Nothing that became known after a study's instant can change it."""

from functools import cache

import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from polars import col

from bokgi.collector.publication import known_at
from bokgi.domain.calendar import SEOUL
from bokgi.lib.records.lessons import known_lessons
from bokgi.lib.store.lake.tables import TABLES
from tests.research.market import DAY, DOOMED, GANA, KRX, ago, full_market
from tests.research.support import calls_of, content, study
from tests.support.markets import load


@pytest.fixture(scope="module")
def undisturbed(new_desk):
    desk = new_desk()
    return cache(lambda stock: study(desk, stock, "debate"))


def disturbed(instant, factor_of):
    """Each table's later rows, scaled and retitled or, for a factor of 0, deleted."""
    tables = {}
    for name, rows in full_market().items():
        later, factor = known_at(name, rows, KRX) > instant.astimezone(SEOUL), factor_of(name)
        numbers = [key for key, kind in rows.schema.items() if kind.is_numeric() and key not in TABLES[name].key]
        changes = {key: (col(key) * factor).cast(rows.schema[key]) for key in numbers}
        changes |= {key: col(key) + " 상장폐지" for key in ("title", "text") if key in rows}
        rows = rows if factor else rows.filter(~later)
        if rows.height:
            tables[name] = rows.with_columns(
                pl.when(later).then(new).otherwise(key).alias(key) for key, new in changes.items()
            )
    return tables


@pytest.mark.parametrize("stock", [GANA, "ACME"])
@settings(max_examples=2, phases=[Phase.generate])
@given(factors=st.fixed_dictionaries({name: st.sampled_from([0, 0.3, 7]) for name in full_market()}))
def test_changing_or_deleting_the_future_changes_nothing(undisturbed, desk_with, stock, factors):
    expected = undisturbed(stock)
    assert content(study(desk_with(disturbed(expected.as_of, factors.get)), stock, "debate")) == content(expected)


def test_the_same_disturbance_a_day_earlier_is_noticed(undisturbed, desk_with):
    desk = desk_with(disturbed(undisturbed(GANA).as_of.replace(day=DAY.day - 1), lambda name: 1.1))
    assert study(desk).levels.close != undisturbed(GANA).levels.close


def test_a_later_delisting_is_not_known(desk):
    doomed = study(desk, DOOMED, "panel")
    listing = full_market()["instruments"].with_columns(delisting_date=pl.lit(None, pl.Date))
    assert doomed.instrument.delisting_date is None
    assert content(study(load(desk, {"instruments": listing}), DOOMED, "panel")) == content(doomed)


def test_a_lesson_from_the_future_changes_no_prompt_and_no_decision(claude, desk, new_desk):
    # This decision came before DAY, and its outcome after.
    study(desk, date=ago(10), judge="rules")
    [lesson] = known_lessons(desk.journal, desk.clock())
    assert lesson.date < DAY < lesson.outcome.known_at.date()
    taught, untaught = (study(home, team="panel") for home in (desk, new_desk()))
    first, second = calls_of(claude, "chair")
    assert (content(taught), first.body) == (content(untaught), second.body)
    study(desk, team="panel", date=lesson.outcome.exit_date)
    assert str(lesson.date) in calls_of(claude, "chair")[-1].cases[0]["lessons.finding_1"]
