from urllib.parse import quote

import pytest

from bokgi.collector.vendors.data_go_kr import isin_of
from bokgi.collector.vendors.failures import Faltered, Malformed, QuotaSpent, Refused
from tests.support.syncing import day, fetch, sync
from tests.support.vendor_server import Response, keys
from tests.support.world_desks import desk_knowing, probe
from tests.support.world_vendors import portal_page

KEY = "k3y+with/signs=="


@pytest.fixture
def desk(vendors, set_env, tmp_path):
    set_env(keys("data_go_kr"))
    return desk_knowing(tmp_path)


def row(record, amount, pay="", loaded="20260501", isin="KR7005930003"):
    return {"basDt": loaded, "isinCd": isin, "dvdnBasDt": record, "cashDvdnPayDt": pay, "stckGenrDvdnAmt": amount}


def dividends(desk):
    rows = fetch(desk, "data_go_kr", "dividends", "005930", "2021-01-01", "2026-05-26")["dividends"]
    return rows.sort("ex_date").select("ex_date", "record_date", "pay_date", "amount").rows()


def gateway_error(code):
    return (
        "<OpenAPI_ServiceResponse><cmmMsgHeader><errMsg>SERVICE ERROR</errMsg>"
        f"<returnReasonCode>{code}</returnReasonCode></cmmMsgHeader></OpenAPI_ServiceResponse>"
    )


@pytest.mark.parametrize("isin", ["KR7005930003", "KR7000660001", "KR7005380001", "KR7035420009"])
def test_the_isin_follows_from_the_code(isin):
    assert isin_of(isin[3:9]) == isin


def test_a_preferred_share_has_its_own_isin():
    assert [isin_of("005935"), isin_of("005387")] == ["KR7005931001", "KR7005382007"]


@pytest.mark.parametrize(
    ("record", "ex_date"),
    [("20211231", "2021-12-29"), ("20241231", "2024-12-27"), ("20240630", "2024-06-27"), ("20250228", "2025-02-27")],
)
def test_the_ex_date_is_the_session_before_the_last_one_by_the_record_date(desk, vendors, record, ex_date):
    vendors.handlers["data_go_kr"] = lambda request: portal_page([row(record, "361")])
    assert dividends(desk) == [(day(ex_date), day(record), None, 361)]


def test_only_the_newest_load_of_this_shares_cash_dividends_counts(desk, vendors):
    pages = [
        [row("20240630", "361", "20240820"), row("20240630", "360", loaded="20240701")],
        [row("20240630", "362", isin="KR7005931001"), row("20240930", "0"), row("19991231", "5"), row("", "5")],
    ]
    vendors.handlers["data_go_kr"] = lambda request: portal_page(pages[int(request.query["pageNo"]) - 1], total=6)
    assert dividends(desk) == [(day("2024-06-27"), day("2024-06-30"), day("2024-08-20"), 361)]


@pytest.mark.parametrize("items", ["", {}, {"item": []}])
def test_a_share_without_rows_has_no_dividends(desk, vendors, items):
    reply = {"response": {"header": {"resultCode": "00"}, "body": {"totalCount": 0, "items": items}}}
    vendors.handlers["data_go_kr"] = lambda request: reply
    assert fetch(desk, "data_go_kr", "dividends", "005930", "2026-01-02") == {}


@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        (gateway_error(30), Refused),
        (Response("Unauthorized", status=401), Refused),
        (gateway_error(22), QuotaSpent),
        (gateway_error("04"), Faltered),
        ({"response": {"header": {"resultCode": "10"}}}, Malformed),
        (portal_page([], total=3), Malformed),
    ],
)
def test_an_error_is_never_taken_for_no_dividends(desk, vendors, reply, failure):
    vendors.handlers["data_go_kr"] = lambda request: reply
    with pytest.raises(failure):
        dividends(desk)


@pytest.mark.parametrize("given", [KEY, quote(KEY, safe="")])
def test_either_form_of_the_key_works_and_neither_is_shown(desk, vendors, set_env, given):
    set_env({"BOKGI_DATA_GO_KR_KEY": given})
    vendors.handlers["data_go_kr"] = lambda request: portal_page([])
    probe(desk, "data_go_kr")
    assert vendors.requests[-1].query["serviceKey"] == KEY

    vendors.handlers["data_go_kr"] = lambda request: portal_page([row("20240630", "1", loaded=KEY)])
    [failure] = sync(desk, "dividends", first="2026-01-02", stocks=["005930"]).kinds[0].failures
    assert "[key]" in failure.problem
    assert "k3y" not in failure.problem
