"""`bokgi sync` and `bokgi doctor`, as a person reads them."""

import logging

import polars as pl
import pytest
from polars import col

from bokgi.collector.vendors.catalogue import VENDORS
from tests.support.live_market import EVE, STOCK, T0, changed, market
from tests.support.markets import files_under
from tests.support.syncing import stored
from tests.support.vendor_server import LOGIN_PAGE, SECRET, Response

RECENT = ("--from", EVE, "--no-measure")


def test_sync_says_what_came_what_did_not_and_which_keys_are_missing(live, bokgi):
    live.spoil("marcap", LOGIN_PAGE)

    words = bokgi(live, "sync", *RECENT, exits=1)

    assert "bars fetched fdr_cache 80" in words
    assert "bars: marcap sent a web page, perhaps a login page, in place of data; fdr_cache answered." in words
    assert "macro lacks DCOILWTICO, VIX3M" in words
    assert "us_options failed" in words, "a kind of which nothing at all came"
    assert words.count("BOKGI_OPENDART_KEY") == 1


def test_sync_exits_1_for_a_failure_and_for_a_named_kind_that_has_no_vendor(live, bokgi):
    assert "BOKGI_OPENDART_KEY" in bokgi(live, "sync", "financials", *RECENT, exits=1)
    live.spoil("naver", Response(status=503))
    [themes] = bokgi(live, "sync", "themes", "--json", *RECENT, exits=1)["kinds"]
    assert (themes["state"], themes["failures"][0]["problem"]) == ("failed", "answered HTTP 503")


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["bar"], "Did you mean"),
        (["--from", "2026-04-01"], "the latest finished session"),
        (["--from", "yesterday"], "not a date"),
    ],
)
def test_bad_usage_exits_2_before_any_call(live, bokgi, arguments, text):
    assert text in bokgi(live, "sync", *arguments, exits=2)
    assert live.take_calls() == []


def test_offline_sync_refuses_and_doctor_calls_nobody(live, bokgi, set_env):
    set_env({"BOKGI_OFFLINE": "1"})

    assert "BOKGI_OFFLINE" in bokgi(live, "sync", exits=2)
    assert "marcap unchecked" in bokgi(live, "doctor")
    assert live.take_calls() == []


def test_gs_is_seouls_until_new_yorks_is_known_and_gs_us_says_which(live, bokgi):
    tables = changed(market(), "instruments", col("code") == STOCK, name=pl.lit("GS"))
    live.serve({**tables, "us_bars": tables["us_bars"].with_columns(symbol=pl.lit("GS"))})

    bokgi(live, "sync", "news", "us_news", "--stock", "GS", *RECENT)
    assert [call[1] for call in live.yahoo.calls] == [f"{STOCK}.KQ"]
    bokgi(live, "sync", "us_bars", "--stock", "GS.US", *RECENT)
    assert set(stored(live.desk, "us_bars")["symbol"]) == {"GS"}

    assert f"GS ({STOCK}), GS (GS.US)" in bokgi(live, "sync", "news", "--stock", "GS", *RECENT, exits=2)
    assert "Near matches" in bokgi(live, "sync", "news", "--stock", "가온구름선", *RECENT, exits=2)


def test_doctor_names_the_key_that_would_give_each_agent_more(after_first_run, bokgi):
    live = after_first_run(with_keys=False)
    live.spoil("naver", LOGIN_PAGE)

    found = bokgi(live, "doctor", "--json")

    vendors = {item["vendor"]: (item["state"], item["sessions_behind"]) for item in found["vendors"]}
    assert found["can_run"]
    assert [vendors[name] for name in ("marcap", "naver", "krx")] == [
        ("reachable", 1),
        ("failing", 0),
        ("no key", None),
    ]
    assert {(lack["agents"], lack["data"]): lack["keys"] for lack in found["lacking"]} == {
        ("D1", "KR_CUSTOMER_DEPOSITS"): ["BOKGI_KIS_KEY", "BOKGI_KIS_SECRET"],
        ("D1", "KR_10Y"): ["BOKGI_ECOS_KEY"],
        ("D1", "futures and options"): ["BOKGI_KRX_KEY"],
        ("D6", "financials"): ["BOKGI_OPENDART_KEY"],
        ("D8", "disclosures"): ["BOKGI_OPENDART_KEY"],
    }


@pytest.mark.slow
def test_doctor_finds_nothing_lacking_with_keys_until_the_data_is_stale(after_first_run, bokgi):
    live = after_first_run(with_keys=True)
    found = bokgi(live, "doctor", "--json")
    assert ({item["state"] for item in found["vendors"]}, found["lacking"]) == ({"reachable", "in no chain"}, [])

    words = bokgi(live.at("2026-04-02 20:00"), "doctor")
    assert "does not cover the latest session, 2026-04-02" in words
    assert f"bars (last {T0}) run `bokgi sync bars`" in words


def test_doctor_shows_both_sides_of_a_conflict(keyed, bokgi):
    keyed.serve(changed(keyed.tables, "bars", col("code") == STOCK, volume=1), "krx")
    keyed.sync("bars")

    [conflict] = bokgi(keyed, "doctor", "--json")["conflicts"]

    assert (conflict["subject"], conflict["date"]) == (STOCK, str(EVE))
    assert (conflict["used"][:7], conflict["other"][:4], conflict["other"][-8:]) == ("marcap:", "krx:", "volume 1")


def echoing(status):
    """An error in every vendor's shape at once, which repeats all that it was sent."""

    def handler(request):
        said = f"{request.path} {request.query} {request.body} {[v for v in request.headers.values() if SECRET in v]}"
        fields = ("respMsg", "msg1", "message", "error_message", "Information", "error_description")
        codes = {"respCode": "500", "rt_cd": "1", "status": "100", "RESULT": {"CODE": "ERROR-1", "MESSAGE": said}}
        return Response(codes | dict.fromkeys(fields, said), status)

    return handler


@pytest.mark.parametrize("status", [200, 400])
def test_no_key_reaches_a_log_an_error_the_journal_a_report_or_the_lake(keyed, bokgi, caplog, status):
    caplog.set_level(logging.DEBUG)
    bokgi(keyed, "sync", "listing", "us_listing", "half_hours", "--stock", "000020", *RECENT)
    keyed.server.handlers.update(dict.fromkeys(VENDORS, echoing(status)))
    keyed.at(f"{T0} 23:00")

    said = [
        bokgi(keyed, "sync", "--stock", STOCK, "--stock", "GANA.US", "--json", *RECENT, exits=1),
        bokgi(keyed, "doctor"),
        bokgi(keyed, "discover", exits=1),
        caplog.text,
    ]

    assert "[key]" in str(said), "the vendors' echoes were quoted"
    assert SECRET[:8] not in str(said)
    for path, content in files_under(keyed.home).items():
        readable = str(pl.read_parquet(path).rows()).encode() if path.suffix == ".parquet" else content
        assert SECRET.encode() not in readable or path.suffix == ".token", path
