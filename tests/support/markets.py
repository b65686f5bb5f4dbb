"""Small invented markets, and desks that hold them."""

import datetime as dt
import os
from functools import cache
from pathlib import Path

import polars as pl

from bokgi.app.demo.market import LAST_DAY, invent_market
from bokgi.collector.files.importer import store_tables
from bokgi.lib.desk import Desk
from bokgi.lib.settings import load_settings
from bokgi.lib.store.lake.tables import TABLES

SHARED = Path(__file__).parents[3] / "shared"
MONTH = dt.timedelta(days=30)
LATER = dt.datetime.combine(LAST_DAY + dt.timedelta(days=30), dt.time(), dt.UTC)


@cache
def _invented(seed, companies, sessions):
    return invent_market(seed, companies, sessions)


def small_market(seed=1, companies=40, sessions=130):
    """Tables by name, ending on LAST_DAY. The dict is the caller's to change."""
    return dict(_invented(seed, companies, sessions))


def every_table(**size):
    """The small market, with rows for every other table too."""
    tables = small_market(**size)
    bars = tables["bars"]
    investors = {"market": pl.lit("KOSPI"), "investor": pl.lit("foreign")}
    shares = {"inst_net_shares": -pl.col("volume") // 9, "foreign_net_shares": pl.col("volume") // 7}
    evening = pl.col("date").dt.combine(dt.time(20, 30)).dt.replace_time_zone("Asia/Seoul")
    one_stock = bars.filter(code=bars["code"][0])
    more = {
        "market_flows": bars.group_by("date").agg(**investors, net_buy_krw=pl.col("value").sum() // 50).sort("date"),
        "stock_flows": bars.with_columns(**shares, foreign_pct=12.5),
        "news": bars.with_columns(ts=evening, title=pl.format('{}, "급등" {}%', "code", "change_pct")),
        "actions": one_stock.with_columns(kind=pl.lit("bonus"), ratio=1.05, listed=pl.col("date") + MONTH),
        "dividends": one_stock.with_columns(
            ex_date="date", record_date="date", pay_date=pl.col("date") + MONTH, amount=12.5, filed="date"
        ),
        "designations": one_stock.with_columns(kind=pl.lit("caution"), since="date"),
    }
    # In these, each column takes the bars' own where there is one, and otherwise a value of its type.
    stand_ins = {
        pl.Date: pl.col("date"),
        pl.Datetime: evening,
        pl.String: pl.format("X{}", pl.col("date").dt.strftime("%Y%m%d")),
        pl.Int64: pl.col("volume"),
        pl.Float64: pl.col("change_pct"),
    }
    few = one_stock.with_columns(stock="code", symbol=pl.lit("SPY"))
    for name in TABLES.keys() - tables.keys() - more.keys():
        table = TABLES[name]
        lacking = {column: stand_ins[dtype.base_type()] for column, dtype in table.columns.items() if column not in few}
        more[name] = few.with_columns(**lacking).unique(table.key, keep="last", maintain_order=True)
    for name, rows in sorted(more.items()):
        tables[name] = pl.DataFrame(rows.to_dicts(), schema=TABLES[name].columns)
    return tables


def desk_at(home, clock=None, **settings):
    # A fixture that outlives its test is made before that test's environment is.
    offline = os.environ.get("BOKGI_OFFLINE") != "0"
    settings = {
        "offline": offline,
        "journal_url": None,
        "nats_url": None,
        "lake_url": None,
        "retry_delay_seconds": 0,
        **settings,
    }
    return Desk(load_settings(home=home, **settings), clock or (lambda: LATER))


def load(desk, tables):
    sourced = {name: rows.with_columns(source=pl.lit("test")) for name, rows in tables.items() if rows.height}
    store_tables(sourced, desk.lake, desk.calendar())
    return desk


def write_files(tables, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        rows.write_parquet(folder / f"{name}.parquet")
    return folder


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
