"""Frozen series, old listing files and missing series: the next source serves, and the report says so."""

import datetime as dt

import polars as pl
import pytest
from polars import col

from bokgi.collector.plans.downloads import notes_on
from bokgi.collector.plans.gap_notes import listing_notes, macro_notes
from bokgi.collector.revisions import merge_listings
from bokgi.lib.store.lake.tables import TABLES
from bokgi.lib.text.words import Words
from tests.support.live_market import CALENDAR, FIRST, STOCK, T0, market, message
from tests.support.syncing import stored
from tests.support.unruly_vendors import change_on_yahoo, freeze_on_yahoo, hang_on_browsers, stop_folder, with_vix3m
from tests.support.vendor_server import Response, keys

FROZE = dt.date(2026, 3, 18)
FROZEN = {
    "it stops": lambda rows: rows.filter(col("date") <= FROZE),
    "only the latest quote follows": lambda rows: rows.filter(
        (col("date") <= FROZE) | (col("date") == col("date").max())
    ),
    "it repeats": lambda rows: rows.with_columns(close=pl.when(col("date") <= FROZE).then("close").forward_fill()),
}


def said(live):
    return " ".join(map(Words("en").reason, notes_on(live.report)))


def without(tables, series, after):
    return {**tables, "macro": tables["macro"].filter((col("series") != series) | (col("date") <= after))}


@pytest.mark.parametrize("vendor", ["fred_csv", "fred"])
def test_fred_is_not_sent_a_browsers_agent(live, set_env, vendor):
    set_env({"BOKGI_CHAIN_MACRO": vendor, **keys("fred")})
    live.desk = live.new_desk(live.home, vendor_timeout_seconds=2)
    hang_on_browsers(live, vendor)

    live.sync("macro")

    assert "WALCL" in stored(live.desk, "macro")["series"]


@pytest.mark.parametrize("frozen", FROZEN.values(), ids=FROZEN)
def test_a_frozen_series_moves_on_to_the_next_vendor(live, frozen):
    live.serve(with_vix3m(market()))
    change_on_yahoo(live, "^VIX3M", frozen)

    live.sync("macro")

    rows = stored(live.desk, "macro").filter(series="VIX3M").sort("date")
    true = live.tables["macro"].filter(col("date").is_between(FROZE, T0, closed="left"), series="VIX3M").sort("date")
    assert rows.filter(col("date") >= FROZE)["value"].to_list() == true["value"].to_list()
    assert rows["source"][0] == "yfinance"
    assert f"yfinance has not updated VIX3M since {FROZE}, so the later figures came from fred_csv" in said(live)


@pytest.mark.parametrize(
    ("series", "last", "is_stale"),
    [
        ("WALCL", "2026-03-18", False),
        ("WALCL", "2026-03-11", True),
        ("DGS10", "2026-03-25", False),
        ("DGS10", "2026-03-24", True),
    ],
)
def test_a_series_is_judged_by_its_own_frequency_and_lag(live, series, last, is_stale):
    live.serve(without(market(), series, dt.date.fromisoformat(last)))

    live.sync("macro")

    assert (f"has not updated {series} since {last}" in said(live)) == is_stale
    assert live.report.is_complete


def test_the_whole_gap_is_filled_when_a_frozen_symbol_thaws(live):
    freeze_on_yahoo(live, "SPY", "2026-01-15")
    assert live.sync("us_bars").state == "partial"
    assert "has not updated SPY since 2026-01-15, and no other vendor" in said(live)

    live.serve(market())
    live.sync("us_bars")

    assert "SPY since" not in said(live)
    assert stored(live.desk, "us_bars").filter(symbol="SPY", date=dt.date(2026, 1, 16)).height == 1


@pytest.mark.parametrize("fate", ["trading", "halted", "delisted"])
def test_a_stock_that_does_not_trade_has_no_stale_flows(live, fate):
    tables = market()
    later = (col("code") == STOCK) & (col("date") > FROZE)
    flows = tables["bars"].filter(~later, code=STOCK).select("date", "code", inst_net_shares=1, foreign_net_shares=2)
    tables["stock_flows"] = flows.with_columns(foreign_pct=5.0)
    if fate == "halted":
        idle = ("open", "high", "low", "volume", "value")
        tables["bars"] = tables["bars"].with_columns(pl.when(later).then(0).otherwise(n).alias(n) for n in idle)
    if fate == "delisted":
        tables["bars"] = tables["bars"].filter(~later)
    live.serve(tables)

    live.sync("listing", "bars", "flows", stocks=[STOCK])

    assert (f"naver has not updated {STOCK} since {FROZE}" in said(live)) == (fate == "trading")


def test_old_listing_files_serve_and_stay_labelled(live):
    stop_folder(live, "delisting", "2026-03-10")
    stop_folder(live, "desc", "2026-03-16", blank_from="2026-03-13")

    assert live.sync("listing").state == "fetched"

    assert stored(live.desk, "instruments")["industry"].null_count() == 0
    assert [(note.key, note.values["date"]) for note in listing_notes(live.desk.lake, CALENDAR, T0)] == [
        ("note.old_desc_file", "2026-03-12"),
        ("note.old_delisting_file", "2026-03-10"),
    ]
    live.serve(market())
    live.at("2026-04-01 09:00").sync("listing")
    assert listing_notes(live.desk.lake, CALENDAR, T0) == []


def test_known_industries_stand_when_every_file_is_blank(live):
    live.sync("listing")
    known = stored(live.desk, "instruments")
    stop_folder(live, "desc", "2026-04-30", blank_from="2026-03-01")

    live.at("2026-04-08 20:00").sync("listing")

    assert stored(live.desk, "instruments").equals(known)
    assert [note.values for note in listing_notes(live.desk.lake, CALENDAR, dt.date(2026, 4, 8))] == [{"date": str(T0)}]


@pytest.mark.parametrize("blank", [None, "", "  ", "-"])
def test_no_vendors_blank_replaces_a_known_industry(blank):
    known = market()["instruments"].head(1)
    fetched = known.with_columns(industry=pl.lit(blank, pl.String))

    assert merge_listings(TABLES["instruments"], [fetched], known)["industry"].equals(known["industry"])


@pytest.mark.slow
def test_no_industries_and_no_themes_is_missing_data_until_they_come(live, unmeasured):
    stop_folder(live, "desc", str(T0), blank_from="2026-03-01")
    live.spoil("naver", Response(status=404), "/theme")

    lacking = live.discover()

    assert lacking.status == "DATA_UNAVAILABLE"
    assert "no stock has an industry" in message(lacking)
    assert live.discover(strategy="trend").status == "SELECTED"
    live.serve(market(), "fdr_cache")
    assert live.discover().problem is None


def test_a_run_without_liquidity_names_the_series_the_key_and_the_flag(live, bokgi, unmeasured):
    live.spoil("fred_csv", Response(status=403))

    shown = bokgi(live, "discover", exits=1)

    assert "D1 has no current figure for BAMLH0A0HYM2, DFII10, DGS10, DGS2, RRPONTSYD, WALCL, WTREGEN" in shown
    assert "set BOKGI_FRED_KEY, or add --ignore-macro" in shown


def test_the_advice_on_a_stale_series_fits_the_home(live, set_env):
    live.serve(without(market(), "WALCL", dt.date(2026, 3, 4)))
    live.sync("macro", first=FIRST)

    def advice(online):
        [note] = macro_notes(live.desk.latest_market(T0, live.desk.strategies.get("v6")), online=online)
        return Words("en").reason(note)

    assert "for WALCL (2026-03-04), and this run used stored data only" in advice(online=False)
    assert "BOKGI_FRED_KEY" in advice(online=True)
    set_env(keys("fred"))
    assert "BOKGI_FRED_KEY" not in advice(online=True)
