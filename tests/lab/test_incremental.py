"""Records that are extended session by session, through revisions, equal those that are computed afresh."""

import datetime as dt
import shutil
import sys
from random import Random

import polars as pl
import pytest
from msgspec.structs import replace
from polars import col
from sqlalchemy import select

from bokgi.app.demo.market import LAST_DAY
from bokgi.app.submit import run_here
from bokgi.domain.calendar import Calendar, in_seoul
from bokgi.lab.backtest import BacktestRequest, backtest
from bokgi.lab.derived.inputs import Inputs
from bokgi.lab.derived.store import FOLDER, DerivedStore
from bokgi.lab.freshness import is_measured
from bokgi.lab.records import measure
from bokgi.lib.market.features import Market
from bokgi.lib.records.statistics import LATEST_SIGNALS, Statistics, publish
from bokgi.lib.store.journal.schema import statistics
from bokgi.lib.store.lake.tables import TABLES
from bokgi_contracts.discovery.events import Trigger
from tests.lib.market.support import YEARS_LATER, fetch, store
from tests.support.hand_made import table
from tests.support.markets import desk_at, load, small_market
from tests.support.strategies import MOMENTUM, add_strategy, cut_after

CALENDAR = Calendar()
SESSIONS = CALENDAR.sessions(CALENDAR.shift(LAST_DAY, -169), LAST_DAY)
PRICES = ("open", "high", "low", "close")
ADDED = {"valuations", "stock_flows", "actions"}
WEEKLY = """
[universe]
where = "mean(value, 5) > 0"
order = "market_cap"
size = 25
[score]
formula = "change(close, 10)"
[portfolio]
rebalance = "weekly"
hold = 12
keep_within = 18
"""
VALUED = WEEKLY.replace("change(close, 10)", "rank(foreign_net_buy) - rank(pbr) + change(close, 10)")
# Each seed revises the market in three of these ways.
REVISIONS = [
    ("bars", "actions", "macro"),
    ("split", "themes", "valuations"),
    ("indices", "financials", "intraday"),
    ("macro", "instruments", "stock_flows"),
]
SCALED = {"valuations": "pbr", "stock_flows": "foreign_net_shares", "intraday": "volume"}
STOPPED = MOMENTUM.replace("picks = 2", "picks = 6").replace("= 5", "= 25\nstop_loss = 0.1")


def eventful_market(random):
    """Splits, halts, delistings, late listings, and stocks that go silent for weeks and come back."""
    tables = small_market(sessions=len(SESSIONS))
    bars = tables["bars"]
    instruments = tables["instruments"]
    codes = random.sample(instruments["code"].to_list(), 12)
    for code, event in zip(codes, ["split", "split", "halt", "delisting", "listing", "silence"] * 2, strict=True):
        place = random.randrange(70, len(SESSIONS) - 5)
        day = SESSIONS[place]
        since = (col("code") == code) & (col("date") >= day)
        spell = since & (col("date") < CALENDAR.shift(day, random.choice([3, 30, 50])))
        if event == "split":
            bars = split(bars, since, 3)
        elif event == "halt":
            bars = bars.with_columns(volume=pl.when(spell).then(0).otherwise("volume"))
        else:
            absent = {"delisting": since, "listing": (col("code") == code) & ~since, "silence": spell}
            bars = bars.filter(~absent[event])
        if event in ("delisting", "listing"):
            date = f"{event}_date"
            instruments = instruments.with_columns(pl.when(code=code).then(day).otherwise(date).alias(date))
    month_ends = bars.filter(col("date") == col("date").max().over(col("date").dt.month()))
    shares = {"inst_net_shares": -col("volume") // 9, "foreign_net_shares": col("volume") // 7}
    return tables | {
        "bars": bars,
        "instruments": instruments,
        "valuations": month_ends.select("date", "code", per=col("close") / 900, pbr=col("close") / 9_000),
        "stock_flows": bars.select("date", "code", **shares, foreign_pct=12.5),
    }


def split(bars, rows, ratio):
    prices = (pl.when(rows).then(col(name) // ratio).otherwise(name).alias(name) for name in PRICES)
    counts = (pl.when(rows).then(col(name) * ratio).otherwise(name).alias(name) for name in ("volume", "shares"))
    return bars.with_columns(*prices, *counts)


def listed_by(tables, day):
    """The market as a user had it on `day`, with no later listing or delisting in its list."""
    listing = tables["instruments"].filter(col("listing_date").fill_null(day) <= day)
    known = listing.with_columns(pl.when(col("delisting_date") <= day).then("delisting_date"))
    cut = {name: rows.filter(TABLES[name].day <= day) for name, rows in tables.items() if name in ADDED}
    return cut_after({name: tables[name] for name in tables.keys() - ADDED}, day) | cut | {"instruments": known}


def revise_split(tables, code, day):
    return {"bars": split(tables["bars"], (col("code") == code) & (col("date") >= day), 2)}


def revise(tables, kind, day, random):
    """Changes what the market says of `day`."""
    code = random.choice(tables["instruments"]["code"].to_list())
    on_day = col("date") == day
    if kind == "bars":
        return {"bars": tables["bars"].with_columns(value=pl.when(on_day, code=code).then(10**12).otherwise("value"))}
    if kind == "split":
        return revise_split(tables, code, day)
    if kind == "indices":
        return {"indices": tables["indices"].with_columns(open=pl.when(on_day).then("close").otherwise("open"))}
    if kind == "macro":
        return {"macro": tables["macro"].with_columns(value=col("value") * pl.when(on_day).then(1.5).otherwise(1))}
    if kind == "financials":
        filed_late = col("filed") >= day - dt.timedelta(days=60)
        income = pl.when(filed_late, code=code).then(col("op_income") * 5).otherwise("op_income")
        return {"financials": tables["financials"].with_columns(op_income=income)}
    if kind == "actions":
        bonus = {"date": day, "code": code, "kind": "bonus", "ratio": 2.0}
        return revise_split(tables, code, day) | {"actions": pl.DataFrame([bonus], TABLES["actions"].columns)}
    if kind == "themes":
        return {"themes": tables["themes"].with_columns(col("code").reverse(), as_of=day).unique(["theme", "code"])}
    if kind in SCALED:
        figure = col(SCALED[kind])
        near = TABLES[kind].day.is_between(day - dt.timedelta(days=31), day)
        scaled = figure * (1 + col("code").hash(0) % 9).cast(pl.Int64)
        return {kind: tables[kind].with_columns(pl.when(near).then(scaled).otherwise(figure))}
    industry = pl.when(code=code).then(pl.lit(tables["instruments"]["industry"][0])).otherwise("industry")
    return {"instruments": tables["instruments"].with_columns(industry=industry)}


def records_of(desk):
    with desk.journal.database.reading() as connection:
        rows = connection.execute(select(statistics).order_by(statistics.c.seq)).all()
    latest = {(row.subject, row.date): row.body for row in rows if not row.subject.startswith(("inputs:", "measured"))}
    return {key: body for key, body in latest.items() if key[0] != LATEST_SIGNALS or key[1] == LAST_DAY}


def as_read(desk):
    """What a reader is given of each subject on every day, whether or not that has a row of its own."""
    records = records_of(desk)
    latest = {}
    found = {}
    for day in pl.date_range(SESSIONS[0], LAST_DAY, eager=True):
        latest |= {subject: body for (subject, date), body in records.items() if date == day}
        found[day] = {subject: body for subject, body in latest.items() if subject != LATEST_SIGNALS}
    return found, Statistics.latest(desk.journal, LAST_DAY).read(LATEST_SIGNALS, list)


def with_wrong_kospi(tables, day):
    close = col("close") * pl.when(date=day).then(1.01).otherwise(1)
    return tables | {"indices": tables["indices"].with_columns(close)}


def afresh(desk, home):
    """The same lake and runs, with no derived data and no record."""
    desk.journal.database.engine.dispose()
    fresh = desk_at(shutil.copytree(desk.settings.home, home, ignore=shutil.ignore_patterns("cache")))
    with fresh.journal.database.writing("statistics") as connection:
        connection.execute(statistics.delete())
    return fresh


def results(desk, **request):
    found = backtest(BacktestRequest(["v6", "mine", "weekly", "valued"], placebos=0, reveal=True, **request), desk)
    return [replace(item, looks=None, metrics=replace(item.metrics, deflated_sharpe=None)) for item in found]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 4))])
def test_extended_records_equal_those_computed_afresh(seed, tmp_path):
    random = Random(seed)
    tables = eventful_market(random)
    desk = desk_at(tmp_path / "home")
    add_strategy(desk, "mine", STOPPED)
    add_strategy(desk, "weekly", WEEKLY)
    add_strategy(desk, "valued", VALUED)
    kinds = REVISIONS[seed]
    places = sorted(random.sample(range(75, len(SESSIONS) - 2), 4))
    for step, place in enumerate([*places, len(SESSIONS) - 2, len(SESSIONS) - 1]):
        day = SESSIONS[place]
        if 1 <= step <= len(kinds):
            tables |= revise(tables, kinds[step - 1], SESSIONS[place - random.choice([1, 10, 45])], random)
        load(desk, listed_by(tables, day))
        assert measure(desk).through == day
        if step < 2:
            that_evening = desk_at(desk.settings.home, clock=lambda day=day: in_seoul(day, dt.time(20, 5)))
            assert run_here(Trigger(date=day, strategy="mine"), that_evening).sealed
            that_evening.close()

    fresh = afresh(desk, tmp_path / "fresh")
    assert results(desk) == results(fresh)
    measure(fresh)
    extended = records_of(desk)
    assert {"sealed:mine", "signals", LATEST_SIGNALS} < {subject for subject, _ in extended}
    assert extended == records_of(fresh)


@pytest.fixture
def spans(monkeypatch):
    """The first and last day of each market that reads bars."""
    seen = set()
    read = Market.bars

    def bars(market, *arguments):
        seen.add((market.first, market.last))
        return read(market, *arguments)

    monkeypatch.setattr(Market, "bars", bars)
    return seen


def test_a_new_session_costs_only_its_own_figures_and_a_revision_those_from_its_day(spans, tmp_path):
    tables = eventful_market(Random(0))
    day = SESSIONS[-3]
    desk = load(desk_at(tmp_path), listed_by(tables, SESSIONS[-4]))
    measure(desk)
    spans.clear()

    # A new listing changes the one file that has every stock.
    newcomer = {"code": pl.lit("DM9999"), "listing_date": day}
    tables["instruments"] = pl.concat([tables["instruments"], tables["instruments"].head(1).with_columns(**newcomer)])
    measure(load(desk, listed_by(tables, day)))
    assert spans == {(day, day)}

    spans.clear()
    tables |= revise(tables, "indices", SESSIONS[-30], Random(0))
    measure(load(desk, listed_by(tables, day)))
    assert spans == {(SESSIONS[-30], day)}


def test_a_new_session_works_out_no_record_of_an_earlier_one(tmp_path, monkeypatch):
    tables = eventful_market(Random(0))
    day = SESSIONS[-3]
    desk = load(desk_at(tmp_path), listed_by(tables, SESSIONS[-4]))
    measure(desk)
    subjects = {}
    monkeypatch.setattr("bokgi.lab.records.publish", lambda known, values: subjects.update(values) or 0)
    measure(load(desk, listed_by(tables, day)))
    records = (values for subject, values in subjects.items() if subject.startswith(("backtest:", "signals")))
    assert {date for values in records for date in values} == {day}


def test_a_new_session_reads_only_its_months_tallies_and_checks_only_the_month_before(tmp_path, monkeypatch):
    tables = eventful_market(Random(0))
    desk = load(desk_at(tmp_path), listed_by(tables, SESSIONS[-4]))
    measure(desk)
    load(desk, listed_by(tables, SESSIONS[-3]))
    months = {"tallies": set(), "keys": set()}
    read_file = DerivedStore.read_any
    read_value = Statistics.read

    def file(store, item, day):
        months["tallies"] |= {day.month} if item.name == "signal-tallies" else set()
        return read_file(store, item, day)

    def value(known, subject, kind):
        months["keys"] |= {known.date.month} if subject.startswith("inputs:") and known.date < LAST_DAY else set()
        return read_value(known, subject, kind)

    monkeypatch.setattr(DerivedStore, "read_any", file)
    monkeypatch.setattr(Statistics, "read", value)
    measure(desk)
    assert months == {"tallies": {LAST_DAY.month}, "keys": {LAST_DAY.month - 1}}


@pytest.mark.parametrize(("is_revised", "gap"), [(True, SESSIONS[-45]), (False, dt.date(2026, 2, 2))])
def test_records_end_at_a_new_gap_and_come_back_once_it_is_filled(is_revised, gap, tmp_path):
    tables = eventful_market(Random(0))
    desk = load(desk_at(tmp_path / "home"), tables)
    measure(desk)
    records = records_of(desk)

    one_board = tables["bars"].with_columns(market=pl.when(date=gap).then(pl.lit("KOSPI")).otherwise("market"))
    wrong = with_wrong_kospi(tables, SESSIONS[-70]) if is_revised else tables
    assert measure(load(desk, wrong | {"bars": one_board})).through == CALENDAR.shift(gap, -1)
    fresh = afresh(desk, tmp_path / "fresh")
    measure(fresh)
    assert as_read(desk) == as_read(fresh)
    assert measure(desk).rows_published == 0

    measure(load(desk, tables))
    assert records_of(desk) == records


def test_records_follow_a_calendar_that_closes_a_months_first_session_and_opens_it_again(tmp_path):
    desk = load(desk_at(tmp_path / "home"), eventful_market(Random(0)))
    measure(desk)
    before = as_read(desk)

    months_first = next(day for day in SESSIONS if day.month == LAST_DAY.month)
    corrections = desk.settings.home / "calendar.toml"
    corrections.write_text(f"closed = [{SESSIONS[-70]}, {months_first}]")
    fresh = afresh(desk, tmp_path / "fresh")
    measure(fresh)
    measure(desk_at(desk.settings.home))
    assert as_read(desk) == as_read(fresh) != before

    corrections.unlink()
    measure(desk_at(desk.settings.home))
    assert as_read(desk) == before


def test_measuring_with_the_clock_set_back_keeps_the_later_records_and_has_them_checked_again(tmp_path):
    tables = small_market(sessions=len(SESSIONS))
    desk = load(desk_at(tmp_path), tables)
    measure(desk)
    before = as_read(desk)
    earlier = desk_at(tmp_path, clock=lambda: in_seoul(SESSIONS[120], dt.time(21)))
    assert is_measured(earlier)

    assert measure(earlier).through == SESSIONS[120]
    assert as_read(desk) == before
    assert (is_measured(earlier), is_measured(desk)) == (True, False)

    measure(load(earlier, with_wrong_kospi(tables, SESSIONS[80])))
    measure(load(desk, tables))
    assert as_read(desk) == before


@pytest.mark.parametrize("is_wrong_one_slower", [True, False])
def test_a_measuring_that_another_has_overtaken_begins_again(is_wrong_one_slower, tmp_path, monkeypatch):
    tables = small_market(sessions=len(SESSIONS))
    wrong = cut_after(with_wrong_kospi(tables, SESSIONS[80]), SESSIONS[130])
    desk = load(desk_at(tmp_path / "home"), wrong)

    def overtaken(known, subjects):
        monkeypatch.undo()
        if is_wrong_one_slower:
            measure(load(desk, tables))
        else:
            publish(*held)
        return publish(known, subjects)

    if not is_wrong_one_slower:
        measure(load(desk, cut_after(tables, SESSIONS[130])))
        held = []
        monkeypatch.setattr("bokgi.lab.records.publish", lambda *arguments: held.extend(arguments) or 0)
        measure(load(desk, wrong))
        load(desk, tables)
    monkeypatch.setattr("bokgi.lab.records.publish", overtaken)
    measure(desk)

    fresh = afresh(desk, tmp_path / "fresh")
    measure(fresh)
    assert is_measured(desk)
    assert records_of(desk) == records_of(fresh)


def test_a_measuring_that_was_killed_before_it_tidied_up_leaves_no_outdated_file_in_use(tmp_path, monkeypatch):
    tables = eventful_market(Random(0))
    desk = load(desk_at(tmp_path), tables)
    measure(desk)
    files = set((tmp_path / FOLDER).rglob("*"))

    with monkeypatch.context() as patch:
        patch.setattr(DerivedStore, "finish", lambda store: sys.exit())
        with pytest.raises(SystemExit):
            measure(load(desk, with_wrong_kospi(tables, SESSIONS[70])))
    assert set((tmp_path / FOLDER).rglob("*")) > files

    measure(load(desk, tables))
    assert set((tmp_path / FOLDER).rglob("*")) == files


def test_a_backtest_reads_no_bars_for_what_is_prepared_and_leaves_nothing_behind(lab_desk, spans):
    files = set((lab_desk.settings.home / FOLDER).rglob("*"))
    backtest(BacktestRequest(["v6", "steady", "core"], last=SESSIONS[-3], placebos=0), lab_desk)
    assert not spans

    backtest(BacktestRequest([add_strategy(lab_desk)], placebos=0), lab_desk)
    assert len(spans) == 1
    assert set((lab_desk.settings.home / FOLDER).rglob("*")) == files


@pytest.mark.slow
def test_derived_files_that_are_deleted_or_damaged_change_no_result(lab_desk):
    request = BacktestRequest(["v6", "trend"], placebos=0)
    before = backtest(request, lab_desk)
    random = Random(0)
    for path in sorted((lab_desk.settings.home / FOLDER).rglob("*")):
        fate = random.choice(["kept", "kept", "kept", "deleted", "cut", "flipped"])
        if path.is_file() and fate == "deleted":
            path.unlink()
        elif path.is_file() and fate != "kept":
            content = bytearray(path.read_bytes())
            content[len(content) // 2] ^= 1
            path.write_bytes(content[: len(content) // 3] if fate == "cut" else content)

    assert backtest(request, lab_desk) == before
    with lab_desk.journal.database.writing("statistics") as connection:
        connection.execute(statistics.delete().where(statistics.c.subject.startswith("inputs:")))
    records = records_of(lab_desk)
    measure(lab_desk)
    assert records_of(lab_desk) == records


@pytest.mark.slow
def test_deleting_the_derived_data_has_a_wrong_record_published_again(lab_desk):
    records = records_of(lab_desk)
    subject, day = min(key for key in records if key[0].startswith("backtest"))
    with lab_desk.journal.database.writing("statistics") as connection:
        connection.execute(statistics.delete().where(statistics.c.subject == subject, statistics.c.date == day))

    shutil.rmtree(lab_desk.settings.home / FOLDER)
    assert measure(lab_desk).rows_published == 1
    assert records_of(lab_desk) == records


def test_the_derived_data_of_a_strategy_goes_with_it(lab_desk):
    def folders():
        return {path.name for path in (lab_desk.settings.home / FOLDER).iterdir()}

    shipped = folders()
    add_strategy(lab_desk)
    measure(lab_desk)
    assert folders() > shipped

    (lab_desk.strategies.folder / "mine.toml").unlink()
    measure(lab_desk)
    assert folders() == shipped


def test_a_vendor_that_confirms_an_imported_dividend_changes_the_fingerprint(tmp_path):
    lake = desk_at(tmp_path).lake
    paid = table("dividends", [("DM0001", SESSIONS[0], None, None, 100, SESSIONS[0])])

    def fingerprint():
        return Inputs(lake.snapshot(YEARS_LATER), tmp_path / "inputs").through("dividends", LAST_DAY)

    store(lake, dividends=paid)
    imported = fingerprint()
    fetch(lake, in_seoul(LAST_DAY, dt.time(9)), "dividends", paid)
    assert fingerprint() != imported


def test_a_stock_whose_first_filing_is_taken_back_counts_from_its_next(tmp_path):
    tables = small_market(sessions=len(SESSIONS))
    code = tables["instruments"]["code"][0]
    filings = tables["financials"].filter(code=code).sort("filed")
    desk = load(desk_at(tmp_path), {"instruments": tables["instruments"], "financials": filings})
    whole = desk.lake.snapshot(YEARS_LATER)
    Inputs(whole, tmp_path / "inputs").remember()

    first_period = whole.periods("financials")[0].name
    later = {key: part for key, part in whole.manifest.tables["financials"].items() if part.period != first_period}
    cut = whole.with_table("financials", replace(whole.manifest, tables={"financials": later}))

    def fingerprints(snapshot, name):
        inputs = Inputs(snapshot, tmp_path / name)
        return [inputs.through("instruments", day) for day in (*filings["filed"] + dt.timedelta(days=5), LAST_DAY)]

    assert fingerprints(cut, "inputs") == fingerprints(cut, "none") != fingerprints(whole, "none")
