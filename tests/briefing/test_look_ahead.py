"""A brief knows what was public at its hour, all of it and nothing more."""

from dataclasses import replace
from functools import cache
from random import Random

import polars as pl
import pytest
from polars import col

from bokgi.briefing.facts import Gatherer
from bokgi.collector.publication import known_at
from bokgi.domain.cycle import cutoff
from bokgi.lib.store.lake.store import Snapshot
from bokgi.lib.store.lake.tables import TABLES
from tests.briefing.support import CALENDAR, DAY, EVE, at, brief, content, moved, rows_of, world
from tests.support.markets import every_table

# Names, kinds and industries have no date: the manual's one exception.
UNDATED = {"instruments", "former_names", "us_instruments"}
AFTER = CALENDAR.shift(DAY, 1)


@cache
def everything():
    """Every table has rows from before and after each brief of DAY, some only a minute after."""
    tables = every_table(companies=8, sessions=40) | world()
    theme, code = tables["themes"].select("theme", "code").row(0)
    late = (
        {"ts": at(DAY, time), "title": f"{theme}, 대규모 공급계약 체결 {time}"} for time in ("08:31", "16:01", "21:01")
    )
    filed = tables["financials"].tail(1).with_columns(filed=pl.lit(AFTER), year=pl.lit(2025), quarter=pl.lit(4))
    more = {
        "news": rows_of("news", *late),
        "themes": tables["themes"].with_columns(as_of=pl.lit(AFTER), theme=col("theme").reverse()),
        "disclosures": rows_of("disclosures", {"date": DAY, "code": code, "title": "유상증자결정"}),
        "financials": filed.cast(dict(TABLES["financials"].columns)),
    }
    return tables | {name: pl.concat([tables[name], rows]) for name, rows in more.items()}


@cache
def public_from(name):
    rows = everything()[name]
    return rows.select(known_at(name, rows, CALENDAR).alias("at")).to_series()


def with_another_future(hour, seed):
    """Of each table's later rows some are gone, and the rest have other figures and titles."""
    random, tables = Random(seed), dict(everything())
    for name in sorted(TABLES.keys() - UNDATED):
        rows, table, later = tables[name], TABLES[name], public_from(name) > hour
        assert later.any(), f"{name} has no future to change"
        future = rows.filter(later).sample(fraction=random.uniform(0.5, 0.9), seed=seed)
        figures = [column for column, kind in table.columns.items() if kind.is_numeric() and column not in table.key]
        future = future.with_columns(
            *((col(column) * random.uniform(1.05, 1.2)).cast(table.columns[column]) for column in figures),
            *([col("title") + " 영업이익 급감"] if "title" in future else []),
        )
        tables[name] = pl.concat([rows.filter(~later), future])
    return tables


@pytest.fixture(scope="module")
def desks(desk_on):
    """The desk with the true future, and one with another future from an edition's hour on."""
    untouched = desk_on(everything())
    return cache(lambda edition, seed: (untouched, desk_on(with_another_future(cutoff(edition, DAY, CALENDAR), seed))))


@pytest.mark.parametrize(
    ("edition", "seed"),
    [
        ("morning", 1),
        ("close", 2),
        *(pytest.param(edition, seed, marks=pytest.mark.slow) for edition in ("morning", "evening") for seed in (3, 4)),
    ],
)
def test_changing_anything_that_became_public_later_changes_nothing(edition, seed, desks):
    untouched, other = desks(edition, seed)
    if edition == "close":
        brief(untouched, "morning"), brief(other, "morning")
    written = brief(untouched, edition)

    assert written.signals or written.premises or written.scorecard
    assert content(brief(other, edition)) == content(written)


@pytest.mark.parametrize("table", ["news", "macro"])
def test_a_planted_look_ahead_is_caught(table, desks, monkeypatch):
    honest = Snapshot.scan

    def peeking(snapshot, name, *span):
        return honest(replace(snapshot, as_of=at(AFTER, "08:30")) if name == table else snapshot, name, *span)

    def facts(desk):
        run = desk.journal.run(run_id)
        return Gatherer(run, desk.lake.snapshot(run.as_of), desk, []).facts()

    [run_id] = {brief(desk, "morning").run_id for desk in desks("morning", 1)}
    monkeypatch.setattr(Snapshot, "scan", peeking)
    first, second = map(facts, desks("morning", 1))

    assert first != second


def test_the_us_session_that_closed_that_morning_changes_the_calls(cycle, desk_on):
    crashed = brief(desk_on(moved(world(), ["SMH"], EVE, 0.9)), "morning")

    [call] = [signal for signal in crashed.signals if signal.driver == "SMH"][:1]
    assert call.direction == "DOWN"
    assert call.id not in [signal.id for signal in cycle.morning.signals]
