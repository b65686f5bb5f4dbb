"""Dividends from Yahoo, and from several sources at once."""

import polars as pl
import pytest

from bokgi.collector.doctor import diagnose
from bokgi.collector.vendors.yahoo_client import DAYS_WITH_EVENTS
from bokgi.lib.market.dividends import read_dividends
from tests.support.hand_made import table
from tests.support.markets import load
from tests.support.syncing import day, sync
from tests.support.vendor_server import keys, seoul
from tests.support.world_desks import desk_knowing, stock
from tests.support.world_vendors import fake_yahoo, portal_page

CODE = "005930"
PAID = (day("2025-06-27"), day("2025-08-20"), 367)


@pytest.fixture
def yahoo(vendors, monkeypatch):
    return fake_yahoo(monkeypatch)


@pytest.fixture
def desk(yahoo, tmp_path):
    return desk_knowing(tmp_path, instruments=[stock(CODE)])


@pytest.fixture
def from_yahoo(desk, yahoo, set_env):
    """Syncs these (date, close, dividend, split) rows, and returns the report."""

    def synced(*days, kind="dividends", subject=CODE):
        set_env({"BOKGI_CHAIN_DIVIDENDS": "yfinance"})
        rows = [(day(date), *figures) for date, *figures in days]
        yahoo.answers["events"] = lambda *asked: pl.DataFrame(rows, schema=DAYS_WITH_EVENTS, orient="row")
        return sync(desk, kind, first="2025-01-02", stocks=[subject], refresh=True).kinds[0]

    return synced


@pytest.fixture
def from_portal(desk, vendors, set_env):
    def synced(record="20250630", amount="367"):
        set_env({**keys("data_go_kr"), "BOKGI_CHAIN_DIVIDENDS": "data_go_kr"})
        dates = {"basDt": "20260501", "dvdnBasDt": record, "cashDvdnPayDt": "20250820"}
        page = portal_page([{"isinCd": "KR7005930003", "stckGenrDvdnAmt": amount, **dates}])
        vendors.handlers["data_go_kr"] = lambda request: page
        sync(desk, "dividends", first="2025-01-02", stocks=[CODE], refresh=True)

    return synced


def known(desk, code=CODE, at="2026-05-26 20:00"):
    dividends = read_dividends(desk.lake.snapshot(seoul(at)), [code], day("2024-01-01"))
    return [(item.ex_date, item.pay_date, float(item.amount)) for item in dividends]


@pytest.mark.parametrize(("kind", "code", "symbol"), [("dividends", CODE, "005930.KS"), ("us_dividends", "KO", "KO")])
def test_yahoos_amounts_are_put_back_as_they_were_paid_before_later_splits(desk, yahoo, from_yahoo, kind, code, symbol):
    days = [("2025-03-28", 100, 0.72, 0), ("2025-04-14", 100, 0, 5), ("2025-06-27", 100, 0.8, 0)]
    from_yahoo(*days, ("2025-09-01", 100, 0, 2), ("2025-09-29", 100, 0.9, 0), kind=kind, subject=code)
    assert [amount for *_, amount in known(desk, code)] == [7.2, 1.6, 0.9]
    assert yahoo.calls[0][1] == symbol


def test_an_amount_that_the_price_did_not_fall_by_is_left_out_and_named(desk, from_yahoo):
    report = from_yahoo(("2025-03-28", 10_000, 50, 0), ("2025-04-29", 10_000, 5 * 1_350, 0))
    assert known(desk) == [(day("2025-03-28"), None, 50)]
    assert "2025-04-29" in report.remarks[0].problem


def test_a_history_that_is_mostly_too_large_is_refused_whole(desk, from_yahoo):
    report = from_yahoo(*((f"2025-0{n}-28", 10_000, won * 1_350, 0) for n, won in ((3, 50), (4, 1), (5, 40))))
    assert (report.state, known(desk)) == ("failed", [])


def test_a_distribution_of_nearly_the_whole_price_is_believed_when_the_price_falls(desk, from_yahoo):
    from_yahoo(("2025-12-15", 1_675, 0, 0), ("2025-12-16", 22, 1_670, 0))
    assert known(desk) == [(day("2025-12-16"), None, 1_670)]


def test_an_undated_amount_is_known_once_it_must_have_been_decided_or_has_been_fetched(desk, from_yahoo):
    from_yahoo(("2025-12-29", 50_000, 500, 0), ("2026-05-20", 50_000, 300, 0))
    counts = [len(known(desk, at=f"{date} 20:00")) for date in ("2026-03-31", "2026-04-08", "2026-05-25", "2026-05-26")]
    assert counts == [0, 1, 1, 2]


@pytest.mark.parametrize("yahoo_first", [True, False])
@pytest.mark.parametrize("yahoos", [("2025-06-27", 367), ("2025-06-27", 370), ("2025-06-30", 367), ("2025-06-26", 360)])
def test_the_fuller_row_wins_and_counts_once_whichever_came_first(desk, from_yahoo, from_portal, yahoo_first, yahoos):
    ex_date, amount = yahoos
    syncs = [lambda: from_yahoo((ex_date, 50_000, amount, 0)), from_portal]
    for synced in syncs if yahoo_first else reversed(syncs):
        synced()
    assert known(desk) == [PAID]


def test_a_dividend_that_moved_to_the_spring_is_not_also_paid_in_december(desk, from_yahoo, from_portal):
    from_yahoo(("2024-12-27", 50_000, 367, 0))
    from_portal("20250331")
    assert [ex_date for ex_date, *_ in known(desk)] == [day("2025-03-28")]


def test_two_equal_payments_that_yahoo_has_both_count(desk, from_yahoo, from_portal):
    from_portal("20250331")
    from_yahoo(("2024-12-27", 50_000, 367, 0), ("2025-03-28", 50_000, 367, 0))
    assert [ex_date for ex_date, *_ in known(desk)] == [day("2024-12-27"), day("2025-03-28")]


def test_doctor_shows_an_amount_on_which_a_vendor_contradicts_a_file(desk, from_portal, set_env):
    load(desk, {"dividends": table("dividends", [{"code": CODE, "ex_date": PAID[0], "amount": 361}])})
    history = desk.lake.manifest().history
    from_portal()
    desk.settings = desk.settings.model_copy(update={"offline": True})

    [conflict] = diagnose(desk).conflicts

    assert (conflict.date, conflict.used, conflict.other) == (PAID[0], "test: amount 361.0", "data_go_kr: amount 367.0")
    assert desk.lake.manifest().history == history
