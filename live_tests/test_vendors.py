"""Asks the real vendors, with the keys that are set, for a little of everything: `make test-live`.

Each kind is synced from one vendor alone into a home of its own, so a fallback cannot hide a broken adapter.
"""

import datetime as dt
import shutil
from dataclasses import replace

import pytest
from polars import col

from bokgi.collector.sync.chains import Chains
from bokgi.collector.sync.kinds import KINDS, Scope
from bokgi.collector.sync.runner import Sync
from bokgi.collector.vendors.best_effort import Declined
from bokgi.collector.vendors.catalogue import VENDORS
from bokgi.collector.vendors.failures import Throttled
from bokgi.domain.calendar import SEOUL
from bokgi.lib.desk import Desk
from bokgi.lib.settings import load_settings

STOCKS = ("005930", "AAPL")
LISTINGS = ("listing", "us_listing")
# KIS's bars take a call for every stock of the market.
OFFERS = [
    (vendor.name, kind)
    for vendor in VENDORS.values()
    for kind in vendor.fetchers
    if kind not in (*LISTINGS, *vendor.last_resort)
]


def skip_unless_on(name, desk):
    if desk.settings.offline:
        pytest.skip("BOKGI_OFFLINE is set")
    with Chains(desk) as chains:
        if not chains.is_on(link := chains.links[name]):
            pytest.skip(f"{name} is off: see {' and '.join(link.access.missing) or 'BOKGI_VENDORS_OFF'}")


def is_named(name, desk):
    with Chains(desk) as chains:
        return chains.is_named(chains.links[name])


def last_week(desk):
    """It ends some sessions ago, as the slowest vendors are that far behind."""
    calendar, latest = desk.calendar(), desk.session(None)
    today = desk.clock().astimezone(SEOUL).date()
    return Scope(calendar.shift(latest, -6), today, calendar.shift(latest, -3), STOCKS, backfill=True)


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    """A desk with the listings, and what each vendor of them said."""
    desk = Desk(load_settings(home=tmp_path_factory.mktemp("listed")))
    if desk.settings.offline:
        pytest.skip("BOKGI_OFFLINE is set")
    return desk, Sync(desk, last_week(desk), [KINDS[name] for name in LISTINGS]).run()


@pytest.fixture
def desk(listed, tmp_path):
    """The cache is shared, because KIS issues one token a minute."""
    source = listed[0].settings.home
    shutil.copytree(source / "lake", tmp_path / "lake")
    (source / "cache").mkdir(exist_ok=True)
    (tmp_path / "cache").symlink_to(source / "cache")
    return Desk(load_settings(home=tmp_path))


@pytest.mark.parametrize("name", VENDORS)
def test_the_vendor_answers_and_accepts_its_key(name, desk):
    skip_unless_on(name, desk)
    with Chains(desk) as chains:
        link, problem = chains.links[name], None
        try:
            VENDORS[name].probe(link)
        except Declined as refusal:
            pytest.skip(f"{name} {refusal}")
        except Exception as error:
            # A traceback would show the key.
            problem = link.describe(error)
    assert problem is None


def test_the_listing_has_samsung_electronics(listed):
    desk, report = listed
    assert [str(trouble) for kind in report.kinds for trouble in (*kind.failures, *kind.fallbacks)] == []
    samsung = desk.lake.snapshot(desk.clock()).scan("instruments").filter(col("code") == STOCKS[0]).collect()
    assert samsung.select("name", "market", "kind").rows() == [("삼성전자", "KOSPI", "common")]


@pytest.mark.parametrize(("name", "kind"), OFFERS)
def test_the_vendor_alone_delivers_sound_rows(name, kind, desk, monkeypatch):
    skip_unless_on(name, desk)
    if VENDORS[name].terms and not is_named(name, desk):
        pytest.skip(f"{name} is in no chain, so its results are not stored")
    monkeypatch.setenv(f"BOKGI_CHAIN_{kind.upper()}", name)

    sync = Sync(desk, last_week(desk), [KINDS[kind]])
    sync.chains.be_patient()

    [report] = sync.run().kinds

    refusal = sync.chains.links[name].down
    if VENDORS[name].best_effort and isinstance(refusal, Declined | Throttled):
        pytest.skip(f"{name} {refusal}")
    assert [f"{trouble} ({', '.join(trouble.subjects)})" for trouble in (*report.failures, *report.remarks)] == []
    assert report.added or report.replaced or KINDS[kind].may_be_empty
    if KINDS[kind].table == "news":
        # Samsung, Apple and the markets are in the news every week, and an adapter that misreads times keeps none.
        assert report.articles, "it found no article"
        assert report.articles["used"], report.articles


def synced_since_2024(name, kind, stock, desk, monkeypatch):
    skip_unless_on(name, desk)
    monkeypatch.setenv(f"BOKGI_CHAIN_{kind.upper()}", name)
    Sync(desk, replace(last_week(desk), first=dt.date(2024, 1, 1), stocks=(stock,)), [KINDS[kind]]).run()
    return desk.lake.snapshot(desk.clock()).scan(KINDS[kind].table).collect()


@pytest.mark.parametrize("name", KINDS["dividends"].chain)
def test_samsungs_dividend_of_june_2024_has_its_ex_date_and_amount(name, desk, monkeypatch):
    rows = synced_since_2024(name, "dividends", "005930", desk, monkeypatch)
    assert rows.filter(ex_date=dt.date(2024, 6, 27))["amount"].to_list() == [361]


def test_ls_electrics_split_of_2026_has_its_date_and_ratio(desk, monkeypatch):
    rows = synced_since_2024("kis", "actions", "010120", desk, monkeypatch)
    assert rows.filter(date=dt.date(2026, 4, 13)).select("kind", "ratio").rows() == [("split", 5)]
