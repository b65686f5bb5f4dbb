import datetime as dt
import json

import polars as pl
import pytest

from bokgi.collector.vendors import pacing
from bokgi.collector.vendors.failures import Faltered, Malformed, NotFound, NotYet, Throttled, VendorFailure
from bokgi.domain.calendar import Calendar, in_seoul
from bokgi.lib.store.lake.tables import TABLES
from tests.support.korean_keyed import kis_error, kis_reply
from tests.support.korean_vendors import serve_korean_market
from tests.support.markets import desk_at, load
from tests.support.syncing import day, fetch, stored, sync
from tests.support.vendor_server import keys, recorded, seoul

TOO_MANY = kis_error("EGW00201", "초당 거래건수를 초과하였습니다.")


@pytest.fixture
def kis(vendors, set_env, tmp_path):
    """Serves a dict of tables, or else what a function answers to each quotation's query."""
    set_env(keys("kis"))

    def served(source, kind, subject, first, last=None, now="2026-03-31 20:00"):
        desk = desk_at(tmp_path, clock=lambda: seoul(now))
        vendor = serve_korean_market(vendors, {} if callable(source) else source, desk.clock)["kis"]
        if callable(source):
            vendor.quotations = dict.fromkeys(vendor.quotations, source)
        return next(iter(fetch(desk, "kis", kind, subject, first, last).values()), None)

    return served


def quotations(vendors):
    return [request for request in vendors.calls("kis") if request.method == "GET"]


def table(name, rows):
    return {name: pl.DataFrame(rows, schema=TABLES[name].columns, orient="row")}


def listing(home, *stocks):
    rows = [(code, code, None, market, kind, None, None, gone, None) for code, market, kind, gone in stocks]
    load(desk_at(home), table("instruments", rows))


def minutes(*days):
    """Every minute of these sessions, each a won above the last, and then the closing auction."""
    calendar, rows = Calendar(), []
    for session in map(day, days):
        opens, closes = calendar.opens_at(session), calendar.closes_at(session)
        for n in range((closes - opens).seconds // 60 - 10):
            rows.append((opens + dt.timedelta(minutes=n), "005930", 1000 + n, 1002 + n, 999 + n, 1001 + n, 10))
        rows.append((closes, "005930", 2000, 2000, 2000, 2000, 500))
    return rows


def by_start(rows):
    return {f"{ts:%m-%d %H:%M}": tuple(bar) for ts, *bar in rows["ts", "open", "high", "low", "close", "volume"].rows()}


def test_recorded_daily_bar(kis, vendors, tmp_path):
    listing(tmp_path, ("000660", "KOSPI", "common", None))
    reply = kis_reply(**json.loads(recorded("kis/daily_bar_row_FHKST03010100.json")), output1={"lstn_stcn": "1000"})
    assert kis(lambda query: reply, "bars", "2022", "2022-05-09", now="2022-05-09 16:00").to_dicts() == [
        {
            **{"date": day("2022-05-09"), "code": "000660", "market": "KOSPI", "change_pct": 0, "provisional": True},
            **{"open": 107_000, "high": 109_000, "low": 106_500, "close": 107_500, "volume": 2_203_472},
            **{"value": 237_914_727_500, "shares": 1000, "market_cap": 107_500_000},
        }
    ]
    assert quotations(vendors)[0].query["FID_ORG_ADJ_PRC"] == "1"


def test_bars_are_asked_for_listed_stocks_only_and_written_as_krx_does(kis, vendors, tmp_path):
    today = day("2026-03-31")
    listing(
        tmp_path,
        *[("000010", "KOSPI", "common", None), ("000020", "KOSDAQ GLOBAL", "common", None)],
        *[("000030", "KOSPI", "common", today), ("000040", "KONEX", "common", None), ("069500", "KOSPI", "etf", None)],
    )
    bars = [
        (today, "000010", "KOSPI", 4800, 4810, 4700, 4770, 9, 43_000, -0.63, 100, 477_000),
        (today, "000020", "KOSDAQ", 0, 0, 0, 500, 0, 0, 0.0, 10, 5000),
    ]
    assert kis(table("bars", bars), "bars", "2026", today).select(TABLES["bars"].columns.names()).rows() == bars
    assert len(quotations(vendors)) == 2


def test_todays_listed_shares_do_not_hide_the_split_that_a_halt_was_for(kis, tmp_path):
    listing(tmp_path, ("000010", "KOSPI", "common", None))
    halted = ("000010", "KOSPI", 0, 0, 0, 5000, 0, 0, 0.0, 100, 500_000)
    load(
        desk_at(tmp_path), {"bars": pl.DataFrame([(day("2026-03-27"), *halted)], TABLES["bars"].columns, orient="row")}
    )
    resumed = (day("2026-03-31"), "000010", "KOSPI", 1000, 1000, 1000, 1000, 9, 9000, 0.0, 500, 500_000)
    rows = kis(table("bars", [(day("2026-03-30"), *halted), resumed]), "bars", "2026", "2026-03-30", "2026-03-31")
    assert rows.sort("date")["shares"].to_list() == [100, 500]


def test_old_bars_cost_no_call_and_new_ones_need_the_listing(kis, vendors):
    assert kis({}, "bars", "2026", "2026-01-02", "2026-03-26") is None
    with pytest.raises(NotFound, match="needs the listing"):
        kis({}, "bars", "2026", "2026-03-31")
    assert not vendors.requests


@pytest.mark.parametrize(("count", "calls"), [(49, 1), (50, 1), (51, 2)])
def test_index_rows_around_the_page_size(kis, vendors, count, calls):
    days = Calendar().sessions(day("2025-12-01"), day("2026-03-31"))
    market = table("indices", [(on, "KOSDAQ", 1, 900, 1, n + 1, None, None) for n, on in enumerate(days)])
    rows = kis(market, "indices", "KOSDAQ", days[-count], days[-1]).sort("date")
    assert rows["date"].to_list() == days[-count:]
    assert rows.filter("provisional")["close"].to_list() == [len(days)]
    assert len(quotations(vendors)) == calls


def test_a_page_that_repeats_is_a_bounded_error(kis, vendors):
    reply = kis_reply(output2=[{"stck_bsop_date": "20260331", "orgn_ntby_qty": "1", "frgn_ntby_qty": "2"}])
    with pytest.raises(Malformed, match="same page twice"):
        kis(lambda query: reply, "flows", "005930", "2026-01-02", "2026-03-31")
    assert len(quotations(vendors)) == 2


@pytest.mark.parametrize(("now", "days"), [("15:39", [30]), ("15:40", [31, 30])])
def test_todays_flows_are_not_asked_for_until_it_has_them(kis, now, days):
    market = table("stock_flows", [(day(f"2026-03-{n}"), "005930", -n, 2 * n, None) for n in (27, 30, 31)])
    rows = kis(market, "flows", "005930", "2026-03-28", "2026-03-31", now=f"2026-03-31 {now}")
    assert rows["inst_net_shares", "foreign_net_shares", "provisional"].rows() == [(-n, 2 * n, n == 31) for n in days]


def test_market_flows_are_in_won_and_a_day_of_zeros_is_no_day(kis, vendors):
    fields = ("stck_bsop_date", *(f"{investor}_ntby_tr_pbmn" for investor in ("prsn", "frgn", "orgn", "etc_corp")))
    days = [("20260331", "0", "0", "0", "0"), ("20260330", "-1500", "1200", "300", "0")]
    reply = kis_reply(output=[*(dict(zip(fields, row, strict=True)) for row in days), {}, dict.fromkeys(fields, "")])
    rows = kis(lambda query: reply, "market_flows", "KOSDAQ", "2026-03-30", "2026-03-31")
    assert set(rows["date", "market"].rows()) == {(day("2026-03-30"), "KOSDAQ")}
    assert dict(rows["investor", "net_buy_krw"].rows()) == {
        **{"individual": -1_500_000_000, "foreign": 1_200_000_000, "institution": 300_000_000, "other_corp": 0}
    }
    assert {"1001", "KSQ"} < set(quotations(vendors)[0].query.values())


def test_short_sales(kis):
    sold = [(day("2026-03-30"), "005930", 1200, 84_000_000, 3.25)]
    rows = kis(table("short_sales", sold), "short_sales", "005930", "2026-03-02", "2026-03-31")
    assert rows.select(TABLES["short_sales"].columns.names()).rows() == sold


@pytest.mark.parametrize(
    ("series", "won"),
    [("KR_CUSTOMER_DEPOSITS", [57.2306e12, 56.7872e12]), ("KR_MARGIN_LOANS", [19.173e12, 19.1876e12])],
)
def test_recorded_customer_money_is_in_won(kis, series, won):
    reply = recorded("kis/mktfunds_FHKST649100C0.json")
    rows = kis(lambda query: reply, "macro", series, "2024-04-29", "2024-05-03")
    assert rows["series", "date", "value", "unit"].rows() == [
        (series, day(on), value, "KRW") for on, value in zip(("2024-04-30", "2024-04-29"), won, strict=True)
    ]


def test_recorded_minutes(kis):
    page = recorded("kis/minute_bars_FHKST03010230.json")
    rows = kis(
        lambda query: page if query["INPUT_HOUR_1"] > "140000" else kis_reply(output2=[]),
        *("half_hours", "005930", "2024-11-08"),
        now="2024-11-08 20:00",
    )
    assert by_start(rows) == {
        "11-08 12:00": (57_700, 57_800, 57_700, 57_700, 3856),
        "11-08 13:30": (57_400, 57_500, 57_300, 57_300, 118_619),
        "11-08 14:00": (57_300, 57_400, 57_200, 57_300, 59_047),
    }


@pytest.mark.parametrize(
    ("on", "first", "last", "count"),
    [("2026-03-31", "09:00", "15:00", 13), ("2026-01-02", "10:00", "15:00", 11), ("2025-11-13", "10:00", "16:00", 13)],
    ids=["ordinary", "first of the year", "exam day"],
)
def test_the_closing_auction_ends_the_last_half_hour(kis, on, first, last, count):
    outside = [(in_seoul(day(on), dt.time(*time)), "005930", 1, 1, 1, 1, 7) for time in ((8, 35), (16, 45))]
    bars = by_start(kis(table("intraday", minutes(on) + outside), "half_hours", "005930", on))
    opening = 1000 + 30 * (count - 1)
    assert len(bars) == count
    assert bars[f"{on[5:]} {first}"] == (1000, 1031, 999, 1030, 300)
    assert bars[f"{on[5:]} {last}"] == (opening, 2000, opening - 1, 2000, 700)


def test_half_hours_stop_once_forty_are_in_hand(kis, vendors):
    market = table("intraday", minutes(*(f"2026-03-{n}" for n in (19, 20, 23, 25, 26, 27, 30, 31))))
    rows = kis(market, "half_hours", "005930", "2026-03-02", "2026-03-27")
    assert rows["ts"].dt.day().unique(maintain_order=True).to_list() == [27, 26, 25, 23]
    assert rows.height == 52
    # Four calls a day, and one for the 24th, when it was halted.
    assert len(quotations(vendors)) == 17


@pytest.mark.parametrize(("now", "provisional"), [("08:00", None), ("10:03", [False, True]), ("10:29", [False, False])])
def test_a_running_half_hour_is_left_out(kis, vendors, now, provisional):
    rows = kis(table("intraday", minutes("2026-03-31")), "half_hours", "005930", "2026-03-31", now=f"2026-03-31 {now}")
    assert (rows if rows is None else rows["provisional"].to_list()) == provisional
    assert all(call.query["FID_INPUT_HOUR_1"] <= now.replace(":", "") + "00" for call in quotations(vendors))


def test_minutes_beyond_its_reach_are_not_asked_for(kis, vendors):
    assert kis({}, "half_hours", "005930", "2025-03-20", "2025-03-28") is None
    assert not vendors.requests


def test_throttling_sent_as_http_500_is_waited_out(kis):
    sold = {"stck_bsop_date": "20260331", "ssts_cntg_qty": "5", "ssts_tr_pbmn": "", "ssts_vol_rlim": "0.10"}
    replies = iter([TOO_MANY, TOO_MANY, kis_reply(output2=[sold])])
    rows = kis(lambda query: next(replies), "short_sales", "005930", "2026-03-31")
    assert rows["short_shares", "short_krw"].rows() == [(5, None)]


def test_throttling_that_never_ends_is_named(kis, monkeypatch):
    monkeypatch.setattr(pacing, "PATIENCE_SECONDS", 0.2)
    with pytest.raises(Throttled, match="EGW00201"):
        kis(lambda query: TOO_MANY, "short_sales", "005930", "2026-03-31")


@pytest.mark.parametrize(
    ("on", "now", "is_close"),
    [
        ("2026-09-14", "2026-09-14 15:59", True),
        ("2026-09-14", "2026-09-14 16:00", False),
        ("2026-09-14", "2026-09-14 23:59", False),
        ("2026-09-14", "2026-09-15 08:00", True),
        ("2026-09-11", "2026-09-11 20:00", True),
        ("2026-11-19", "2026-11-19 16:45", True),
    ],
)
def test_a_price_of_the_after_market_is_no_close(kis, vendors, tmp_path, on, now, is_close):
    listing(tmp_path, ("000010", "KOSPI", "common", None))
    market = table("bars", [(day(on), "000010", "KOSPI", 4800, 4810, 4700, 4770, 9, 43_000, -0.63, 100, 477_000)])
    if is_close:
        assert kis(market, "bars", "2026", on, now=now)["close"].to_list() == [4770]
    else:
        with pytest.raises(NotYet, match="after-market"):
            kis(market, "bars", "2026", on, now=now)
        assert not vendors.requests


def test_bars_whose_download_runs_into_the_after_market_are_dropped(vendors, set_env, tmp_path):
    set_env(keys("kis"))
    listing(tmp_path, ("000010", "KOSPI", "common", None), ("000020", "KOSDAQ", "common", None))
    prices = (4800, 4810, 4700, 4770, 9, 43_000, -0.63, 100, 477_000)
    stocks = [("000010", "KOSPI"), ("000020", "KOSDAQ")]
    days = [day("2026-09-14"), day("2026-09-15")]
    market = table("bars", [(on, *stock, *prices) for on in days for stock in stocks])
    desk = desk_at(tmp_path, clock=lambda: seoul("2026-09-15 16:00" if quotations(vendors) else "2026-09-15 15:59"))
    serve_korean_market(vendors, market, desk.clock)
    set_env({"BOKGI_CHAIN_BARS": "kis"})

    assert sync(desk, "bars", first=days[0]).kinds[0].missing_sessions == days[1:]
    assert set(stored(desk, "bars")["date"]) == {days[0]}


@pytest.mark.parametrize(
    ("reply", "failure", "text", "calls"),
    [
        (kis_error("EGW00301", "시간 초과"), Faltered, "시간 초과", 3),
        (kis_error("OPSQ0002", "없는 서비스 코드 입니다", status=200), VendorFailure, "OPSQ0002: 없는 서비스", 1),
        (kis_reply(), Malformed, "output2", 1),
    ],
)
def test_an_error_is_never_an_empty_answer(kis, vendors, reply, failure, text, calls):
    with pytest.raises(failure, match=text):
        kis(lambda query: reply, "short_sales", "005930", "2026-03-31")
    assert len(quotations(vendors)) == calls
