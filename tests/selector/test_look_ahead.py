"""Nothing that became known after 20:00 in Seoul on T0 may change T0's packages or result.

What counts as "after" is worked out here from the documented rules, not from the lake's own stamps.
"""

import datetime as dt
from random import Random

import msgspec
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from polars import col

from bokgi.app.submit import run_here
from bokgi.collector.files import importer
from bokgi.domain.calendar import in_seoul
from bokgi.lib.store.lake.tables import TABLES
from bokgi_contracts.discovery.events import PACKAGES, Trigger
from tests.support.hand_made import day, table, themes
from tests.support.markets import every_table

# A Thursday and a Friday, either side of the Fed's weekly release, in weeks with no holiday in either country.
DATES = [dt.date(2026, 3, 19), dt.date(2026, 3, 20)]
DAY = dt.timedelta(days=1)


def unknown_on(t0):
    """For each table, which rows nobody knew on the evening of `t0`."""
    date, name = col("date"), col("series")
    macro = (
        pl.when(name == "KR_10Y")
        .then(date > t0)
        .when(name.is_in(["VIX", "RRPONTSYD", "SP500", "SOX"]))
        .then(date >= t0)
        .when(name.is_in(["WALCL", "WTREGEN", "KR_CUSTOMER_DEPOSITS"]))
        .then(date + 2 * DAY > t0)
        .otherwise(date + DAY >= t0)
    )
    ended = pl.date("year", 3 * col("quarter"), 1).dt.month_end()
    deadline = pl.when(col("quarter") == 4).then(ended + 90 * DAY).otherwise(ended + 45 * DAY)
    return {
        **dict.fromkeys(("bars", "indices", "market_flows", "stock_flows"), date > t0),
        **dict.fromkeys(("us_bars", "disclosures"), date >= t0),
        **dict.fromkeys(("intraday", "news"), col("ts") > in_seoul(t0, dt.time(20))),
        "macro": macro,
        "financials": pl.coalesce("filed", deadline) >= t0,
        "themes": col("as_of") > t0,
        "instruments": col("listing_date") > t0,
    }


def unknown_in_other_tables(t0):
    """The same for the tables that a daily run does not read. A day's US filings count from New York's midnight."""
    date, evening = col("date"), in_seoul(t0, dt.time(20))
    return {
        **dict.fromkeys(("stock_bars", "short_sales", "actions", "valuations", "designations"), date > t0),
        **dict.fromkeys(("filing_texts", "insiders", "us_filings"), date >= t0),
        **dict.fromkeys(("us_fundamentals", "us_options"), col("ts") > evening),
        **dict.fromkeys(("us_financials", "dividends"), col("filed") >= t0),
        "social": col("ts") + dt.timedelta(hours=1) > evening,
    }


def market():
    """The small market, with something on each side of every boundary."""
    tables = {name: rows for name, rows in every_table().items() if name in unknown_on(DATES[0])}
    codes = tables["instruments"]["code"].to_list()
    last_quarter = tables["financials"].filter(year=2025, quarter=4).head(12)
    filed = pl.Series([DATES[0] - DAY, *DATES, None] * 3)
    filings = ({"date": date, "code": code, "title": f"Filed on {date}"} for date in DATES for code in codes)
    more = {
        "financials": last_quarter.with_columns(col("op_income") * 2, filed=filed),
        "themes": themes({"Odd": codes[1::2], "Even": codes[::2]}, DATES[1] + DAY),
        "disclosures": table("disclosures", filings),
        "instruments": table("instruments", [{"code": "DM9999", "name": "새내기", "kind": "common"}]).with_columns(
            listing_date=day(0), industry=pl.lit(tables["instruments"]["industry"][0])
        ),
    }
    tables["financials"] = tables["financials"].join(last_quarter, on=["code", "year", "quarter"], how="anti")
    return tables | {name: pl.concat([tables[name], rows]) for name, rows in more.items()}


def with_another_future(tables, t0, seed, deleted):
    """Deletes this share of what was not yet known, and rewrites the rest."""
    random, changed = Random(seed), {}
    for name, rows in tables.items():
        unknown = unknown_on(t0)[name].fill_null(False)
        future = rows.filter(unknown)
        assert future.height, f"{name} has no future to change"
        future = future.sample(fraction=1 - deleted, seed=seed)
        noise = pl.Series([random.uniform(0.2, 3) for _ in range(future.height)], dtype=pl.Float64)
        numbers = [c for c, dtype in rows.schema.items() if dtype.is_numeric() and c not in TABLES[name].key]
        future = future.with_columns(
            *((col(column) * noise).cast(rows.schema[column]) for column in numbers),
            col("^(title|theme|name)$") + " (rewritten)",
        )
        changed[name] = pl.concat([rows.filter(~unknown), future])
    if seed % 2:
        changed["instruments"] = changed["instruments"].with_columns(delisting_date=t0 + DAY)
    return changed


@pytest.fixture(scope="module")
def answer(desk_with):
    def answer(tables, t0):
        desk = desk_with(tables)
        run_here(Trigger(date=DATES[0] - DAY), desk)  # So that D8 has a position to review.
        result = run_here(Trigger(date=t0), desk)
        assert (result.status, len(result.positions)) == ("SELECTED", 1)
        packages = {agent: desk.journal.items(result.run_id, kind) for agent, kind in PACKAGES.items()}
        return packages | {"result": msgspec.structs.replace(result, reports=())}

    return answer


@pytest.fixture(scope="module")
def true_answers(answer):
    return {t0: answer(market(), t0) for t0 in DATES}


def differences(one, other):
    return [part for part in one if one[part] != other[part]]


@settings(max_examples=2)
@example(t0=DATES[0], seed=1, deleted=1)
@example(t0=DATES[1], seed=2, deleted=0)
@given(t0=st.sampled_from(DATES), seed=st.integers(0, 99), deleted=st.sampled_from([0, 0.5, 1]))
def test_changing_or_deleting_the_future_changes_nothing(answer, true_answers, t0, seed, deleted):
    assert differences(true_answers[t0], answer(with_another_future(market(), t0, seed, deleted), t0)) == []


@pytest.mark.parametrize(
    ("leaky_table", "leaked", "agent"),
    [("macro", col("series") == "WALCL", "D1"), ("financials", col("filed").is_not_null(), "D6")],
    ids=["the Fed's balance sheet", "a financial report"],
)
def test_the_check_catches_data_made_usable_a_day_early(leaky_table, leaked, agent, answer, monkeypatch):
    honest, t0 = importer.known_at, DATES[0]

    def too_early(name, *arguments):
        stamp = honest(name, *arguments)
        return pl.when(leaked).then(stamp - DAY).otherwise(stamp) if name == leaky_table else stamp

    monkeypatch.setattr(importer, "known_at", too_early)
    assert agent in differences(answer(market(), t0), answer(with_another_future(market(), t0, 1, 1), t0))


def test_every_table_has_a_rule_here_but_the_lists_of_names():
    assert TABLES.keys() - unknown_on(DATES[0]).keys() - unknown_in_other_tables(DATES[0]).keys() == {
        "former_names",
        "us_instruments",
    }


@pytest.mark.parametrize("name", unknown_in_other_tables(DATES[0]))
def test_a_snapshot_has_all_that_was_known_of_the_other_tables_and_no_more(name, desk_with):
    rows, key = every_table()[name], TABLES[name].key
    if "ts" in rows:
        rows = pl.concat(rows.with_columns(col("ts") - dt.timedelta(minutes=back)) for back in (0, 30, 60, 90))
    if "stock" in rows:
        rows = pl.concat([rows, rows.with_columns(stock=pl.lit("AAPL"))])
    desk = desk_with({name: rows})
    for t0 in DATES:
        known = rows.filter(~unknown_in_other_tables(t0)[name])
        assert 0 < known.height < rows.height
        assert desk.snapshot(t0).scan(name).select(rows.columns).sort(key).collect().equals(known.sort(key))


def test_a_us_filing_is_not_known_until_its_day_has_ended_in_new_york(desk_with):
    t0, tables = DATES[0], every_table()
    filed = {
        "us_filings": tables["us_filings"].filter(date=t0),
        "us_financials": tables["us_financials"].filter(filed=t0),
        **{
            name: tables[name].filter(date=t0).with_columns(stock=pl.lit("AAPL"))
            for name in ("insiders", "filing_texts")
        },
    }
    lake = desk_with(filed).lake
    for time, count in ((dt.time(12, 59), 0), (dt.time(13), 1)):
        assert {lake.snapshot(in_seoul(t0 + DAY, time)).scan(name).collect().height for name in filed} == {count}
