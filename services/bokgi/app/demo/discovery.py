"""`bokgi demo`: the real pipeline on an invented market, in a home of its own."""

import datetime as dt
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path

import polars as pl

from bokgi.app.demo.market import LAST_DAY, invent_market
from bokgi.app.submit import run_here
from bokgi.collector.files.importer import store_tables
from bokgi.domain.calendar import in_seoul
from bokgi.lab.freshness import is_measured
from bokgi.lab.records import measure
from bokgi.lib.desk import Desk
from bokgi.lib.settings import load_settings
from bokgi_contracts.discovery.events import Trigger
from bokgi_contracts.discovery.results import Result

SESSIONS_RUN = 4
# When a demo's history is made, so that whatever its user then runs comes later.
EVENING = in_seoul(LAST_DAY, dt.time(21, 30))


def load_demo_market(desk: Desk, market: Callable[[], Mapping[str, pl.DataFrame]]) -> None:
    """Stores the invented market and measures its records, unless that has been done."""
    if not desk.lake.manifest().demo:
        tables = {name: rows.with_columns(source=pl.lit("demo")) for name, rows in market().items()}
        store_tables(tables, desk.lake, desk.calendar(), demo=True)
    if not is_measured(desk):
        measure(desk)


def run_demo(home: Path, market: Mapping[str, pl.DataFrame] | None = None) -> Result:
    """Runs the last few sessions, so that the final report has positions to review."""
    # Whatever the environment says, the demo stays out of the real journal and lake.
    desk = Desk(load_settings(home=home, journal_url=None, nats_url=None, lake_url=None, clock=EVENING))
    calendar = desk.calendar()
    load_demo_market(desk, lambda: market or invent_market())
    days = calendar.sessions(calendar.shift(LAST_DAY, 1 - SESSIONS_RUN), LAST_DAY)
    with closing(desk):
        return [run_here(Trigger(date=day, judge="rules"), desk) for day in days][-1]
