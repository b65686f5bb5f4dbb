"""Small invented markets, and desks that hold them."""

import datetime as dt
from functools import cache
from pathlib import Path

import polars as pl

from bokgi.app.demo_market import LAST_DAY, invent_market
from bokgi.collector.importer import store
from bokgi.runtime.desk import Desk
from bokgi.runtime.settings import load_settings

SHARED = Path(__file__).parents[3] / "shared"
LATER = dt.datetime.combine(LAST_DAY + dt.timedelta(days=30), dt.time(), dt.UTC)


@cache
def _invented(seed, companies, sessions):
    return invent_market(seed, companies, sessions)


def small_market(seed=1, companies=40, sessions=130):
    """Tables by name, ending on LAST_DAY. The dict is the caller's to change."""
    return dict(_invented(seed, companies, sessions))


def desk_at(home, clock=None, **settings):
    settings = {"journal_url": None, "nats_url": None, "retry_delay_seconds": 0, **settings}
    return Desk(load_settings(home=home, **settings), clock or (lambda: LATER))


def load(desk, tables):
    sourced = {name: rows.with_columns(source=pl.lit("test")) for name, rows in tables.items() if rows.height}
    store(sourced, desk.lake, desk.calendar())
    return desk


def write_files(tables, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        rows.write_parquet(folder / f"{name}.parquet")
    return folder
