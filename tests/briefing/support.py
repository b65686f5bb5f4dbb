"""A small market with a world around it, and the briefs written on it."""

import datetime as dt
import re
from functools import cache

import polars as pl
from msgspec.structs import replace
from polars import col

from bokgi.app.demo.market import LAST_DAY
from bokgi.app.demo.world import with_world
from bokgi.app.submit import submit
from bokgi.domain.calendar import Calendar, in_seoul
from bokgi.lib.reports.brief.document import brief_report
from bokgi.lib.reports.render.markdown import to_markdown
from bokgi.lib.store.lake.tables import TABLES
from bokgi.lib.text.words import Words
from bokgi_contracts.brief.events import BriefTrigger
from bokgi_contracts.brief.facts import Lead, Setting
from tests.support.markets import small_market

CALENDAR = Calendar()
# A Thursday on which the morning calls indices and themes, and some of its calls miss.
DAY = dt.date(2026, 3, 26)
EVE = CALENDAR.shift(DAY, -1)
assert CALENDAR.shift(DAY, 2) <= LAST_DAY


@cache
def _world():
    return with_world(small_market(companies=60, sessions=160))


def world():
    return dict(_world())


def rows_of(table, *rows):
    return pl.DataFrame(list(rows), schema=TABLES[table].columns)


def moved(tables, symbols, day, factor):
    """The US session of `day` closed this much higher, for good."""
    later = col("symbol").is_in(symbols) & (col("date") >= day)
    prices = col("close", "adj_close") * pl.when(later).then(factor).otherwise(1)
    return {**tables, "us_bars": tables["us_bars"].with_columns(prices)}


def at(day, time):
    return in_seoul(day, dt.time.fromisoformat(time))


def brief(desk, edition, day=DAY, **options):
    return submit(BriefTrigger(edition=edition, date=day, **options), desk)


def content(written):
    """Without where it was stored."""
    return replace(written, reports=(), lake_version=None)


def text(written):
    """In English. Wording it in Korean too shows that neither catalogue lacks a line."""
    english, korean = (to_markdown(brief_report(written, Words(language))) for language in ("en", "ko"))
    assert english != korean
    assert not re.search("없음(배|%|원|일|로|입니다)", korean), "a missing figure was given a unit"
    return english.replace("\\", "")


def lacks(written):
    return {note.key.removeprefix("lacks.") for note in written.notes}


def lead(target="Kites", source="sector", direction="UP", *, setting=None, **more):
    calm = dict.fromkeys(("yesterday", "last_5d", "last_20d"), 0.0) | {"breadth_5d": 0.5, "money_ratio": 1.0}
    figures = {"usual": 0.02, "range_ratio": 1.0, **calm, **(setting or {})}
    usual = {"kind": "theme", "members": (target,), "driver": "SMH", "threshold": 0.01}
    return Lead(
        id=f"{target}/{source}",
        target=target,
        source=source,
        direction=direction,
        setting=Setting(**figures),
        **usual | more,
    )
