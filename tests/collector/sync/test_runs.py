"""A discovery run fetches what its date lacks, and nothing else."""

from collections import Counter
from pathlib import Path

import pytest
from polars import col

from bokgi.app.submit import run_here
from bokgi.app.wiring import ROUTES
from bokgi.gateway.intake import accept
from bokgi_contracts.discovery.events import PACKAGES, HalfHoursRequested, Trigger
from tests.support.live_market import CALENDAR, EVE, FIRST, T0, changed, market, message, notes, selection
from tests.support.markets import load
from tests.support.runs import BRISK, send, serving
from tests.support.servers import Nats
from tests.support.syncing import stored
from tests.support.vendor_server import LOGIN_PAGE, Response, keys

NOT_APPROVED = Response({"respCode": "401", "respMsg": "Unauthorized API Call"}, 401)


def test_with_keys_an_empty_home_selects_as_the_files_do(after_first_run, tmp_path):
    live = after_first_run(with_keys=True)
    from_files = run_here(Trigger(), load(live.new_desk(tmp_path / "files"), live.tables))

    assert from_files.status == "SELECTED"
    assert selection(live.result) == selection(from_files)
    assert live.take_calls() == [], "files that cover the date need no vendor"


def test_a_second_sync_downloads_next_to_nothing(after_first_run):
    live = after_first_run(with_keys=True)
    kinds = ("listing", "bars", "indices", "derivatives", "themes", "financials", "disclosures")
    version = live.desk.lake.manifest().version

    live.sync(*kinds, first=FIRST)
    assert ({kind.state for kind in live.report.kinds}, live.take_calls()) == ({"current"}, [])

    live.at(f"{T0} 21:00").sync(*kinds, first=FIRST)
    assert live.report.calls < len(live.calls) / 10
    assert not any(kind.added or kind.revised for kind in live.report.kinds)
    assert live.desk.lake.manifest().version == version


def test_without_keys_the_report_has_a_record_and_names_what_d6_lacks(after_first_run):
    live = after_first_run(with_keys=False)
    report = Path(live.result.reports[0]).read_text()

    assert live.result.status == "SELECTED"
    assert {vendor for vendor, *_ in live.calls} == {
        "marcap",
        "fdr_cache",
        "naver",
        "fred_csv",
        "yfinance",
        "cnn",
        "kis_master",
    }
    assert "D6 has no financial statements" in report
    assert "BOKGI_OPENDART_KEY" in report
    assert "In its backtest from 2025-04-03 to 2026-03-31, the average trade" in report
    assert "The bars of 2026-03-31 are provisional" in report

    steady = live.discover(strategy="steady")
    assert (steady.status, live.take_calls()) == ("DATA_UNAVAILABLE", [])
    assert "BOKGI_OPENDART_KEY" in message(steady)


def test_a_key_that_is_added_later_is_used_by_the_next_run(after_first_run, set_env, unmeasured):
    live = after_first_run(with_keys=False)
    set_env(keys("opendart"))

    again = live.discover()

    assert again.run_id != live.result.run_id
    assert "D6 has no" not in notes(again)
    assert again.selected.ea_z is not None


@pytest.mark.parametrize("with_keys", [False, True])
def test_a_date_that_is_run_again_is_the_same_run_though_a_series_is_lacking(after_first_run, with_keys):
    live = after_first_run(with_keys=with_keys)
    assert "Macro series (VIX3M) came from no vendor" in notes(live.result)

    assert live.at("2026-04-03 10:00").discover(T0).run_id == live.result.run_id
    assert live.take_calls() == []


def test_an_earlier_date_that_the_lake_covers_fetches_only_half_hours(after_first_run):
    live = after_first_run(with_keys=True)

    assert live.discover(CALENDAR.shift(T0, -4), strategy="trend", ignore_macro=True).status == "SELECTED"
    assert live.take_calls() == []
    assert live.discover(EVE, ignore_macro=True).status == "SELECTED"
    assert {call[1].rpartition("/")[2] for call in live.take_calls() if call[0] != "yfinance"} - {"tokenP"} == {
        "inquire-time-dailychartprice"
    }


def test_half_hours_are_fetched_only_for_the_stocks_that_reach_d5(after_first_run):
    live = after_first_run(with_keys=False)
    journal, run_id = live.desk.journal, live.result.run_id
    reached = set(journal.event(run_id, HalfHoursRequested).codes)

    assert len(reached) == live.result.funnel.D4 == len(journal.items(run_id, PACKAGES["D5"]))
    assert Counter(call[2][:6] for call in live.calls if call[-1] == "30m") == dict.fromkeys(reached, 1)


def test_offline_fetches_nothing_and_does_not_resume_an_interrupted_run(live):
    interrupted = accept(Trigger(), live.desk)

    result = live.discover(offline=True)

    assert (result.status, live.take_calls()) == ("DATA_UNAVAILABLE", [])
    assert result.run_id != interrupted
    assert "bokgi sync" in message(result)


def test_the_next_evening_fetches_a_day_and_names_the_fallback(after_first_run, unmeasured):
    live = after_first_run(with_keys=False)
    following = CALENDAR.shift(T0, 1)
    tables = market()
    for name in ("bars", "indices"):
        last = tables[name].filter(date=T0)
        repeated = last.with_columns(date=following, **({"change_pct": 0.0} if name == "bars" else {}))
        tables[name] = tables[name].vstack(repeated)
    live.at(f"{following} 20:00").serve(tables)
    live.spoil("fdr_cache", LOGIN_PAGE, "/index/")

    result = live.discover()

    assert (result.date, result.problem) == (following, None)
    assert "Indices came from naver instead, because fdr_cache sent a web page, perhaps a login page" in notes(result)
    assert stored(live.desk, "bars").filter("provisional")["date"].unique().to_list() == [following]
    assert ("marcap", "/marcap-2025.parquet") not in live.take_calls()


def test_when_every_vendor_fails_each_is_named_and_the_next_run_tries_again(live, unmeasured):
    live.spoil("marcap", LOGIN_PAGE)
    live.spoil("fdr_cache", Response(status=500), "/listing/krx/")

    first = live.discover()

    assert first.status == "DATA_UNAVAILABLE"
    assert "marcap sent a web page, perhaps a login page" in message(first)
    assert "fdr_cache answered HTTP 500" in message(first)
    live.serve(market())
    assert live.discover().status == "SELECTED"


def test_a_day_that_is_not_out_yet_is_not_given_the_day_befores_answer_and_is_asked_for_again(live, unmeasured):
    live.at(f"{T0} 15:35").spoil("fdr_cache", Response(status=404), f"/krx/{T0}")

    early = live.discover()

    assert early.status == "DATA_UNAVAILABLE"
    assert f"marcap had nothing for {T0}; fdr_cache had nothing for {T0}" in message(early)
    assert "can be hours late" in message(early)
    live.at(f"{T0} 15:40").serve(market())
    assert live.discover().status == "SELECTED"


def test_a_macro_outage_is_no_verdict(live, unmeasured):
    live.spoil("fred_csv", Response(status=503))

    result = live.discover()

    assert result.status == "NEEDS_REVIEW"
    assert "fred_csv answered HTTP 503" in Path(result.reports[0]).read_text()
    assert live.discover().run_id != result.run_id


def test_a_service_that_is_not_approved_is_asked_once_a_date(live, set_env, unmeasured):
    set_env(keys("krx"))
    live.spoil("krx", NOT_APPROVED, "/drv/opt")

    result = live.discover()

    assert result.status == "SELECTED"
    assert "has not approved this key for 옵션 일별매매정보" in notes(result)
    assert sum("/drv/" in call[1] for call in live.take_calls()) == 2
    assert live.discover().run_id == result.run_id
    assert (live.discover(strategy="trend").status, live.take_calls()) == ("SELECTED", [])


def test_a_wrong_setting_ends_the_run_before_any_call(live, set_env):
    set_env({"BOKGI_CHAIN_BARS": "marcp"})

    result = live.discover()

    assert (result.status, live.take_calls()) == ("FAILED", [])
    assert "BOKGI_CHAIN_BARS names 'marcp'" in message(result)


def test_a_revision_is_kept_and_the_old_decision_still_replays(after_first_run):
    live = after_first_run(with_keys=False)
    pick = live.result.selected.code
    that_bar = (col("code") == pick) & (col("date") == EVE)
    [volume] = live.tables["bars"].filter(that_bar)["volume"]
    live.at("2026-04-01 08:00").serve(
        changed(live.tables, "bars", that_bar, volume=volume * 50, value=col("value") * 50)
    )

    assert live.sync("bars", first=FIRST).revised == 1
    replay = live.discover(T0)

    assert sorted(live.desk.lake.versions_of("bars").filter(that_bar).collect()["volume"]) == [volume, volume * 50]
    assert replay.run_id != live.result.run_id
    assert selection(replay) == selection(live.result)
    for gate in ("D1", "D2", "D3", "D4"):
        before, after = (live.desk.journal.items(run.run_id, PACKAGES[gate]) for run in (live.result, replay))
        assert before == after


def test_a_trigger_on_nats_syncs_what_its_date_lacks(live, first_evenings, unmeasured):
    with Nats("--jetstream") as server:
        desk = live.new_desk(live.home, nats_url=server.url, **BRISK)
        with serving(desk, ROUTES):
            first, second = send(desk, T0), send(desk, T0)

    downloads = Counter(call for call in live.take_calls() if call[0] == "marcap")
    assert selection(first.result) == selection(first_evenings(False)[2])
    assert (second.run_id, list(downloads.values())) == (first.run_id, [1, 1])
