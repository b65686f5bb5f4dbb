"""Analysts that fail or never answer, a study over a real NATS server, and one that goes online."""

import threading

import polars as pl
import pytest
from msgspec.structs import replace

from bokgi.app.wiring import ROUTES
from bokgi.collector.vendors.failures import Faltered
from bokgi.domain.errors import BadInput
from bokgi.lib.clock import system_clock
from tests.research.market import GANA, ago, at, full_market, prices
from tests.research.support import content, figures, page, report_of, study, with_settings
from tests.support.korean_vendors import serve_korean_market
from tests.support.markets import desk_at
from tests.support.runs import BRISK, DAILY_ROUTES, serving
from tests.support.servers import Nats
from tests.support.vendor_server import keys
from tests.support.world_vendors import serve_world


def with_handler(service, handler):
    return [replace(route, handler=handler) if route.service == service else route for route in ROUTES]


def fault(message, desk):
    raise RuntimeError("planted fault")


def test_a_failing_analyst_is_named_the_rest_go_on_and_it_is_tried_again(desk):
    result = study(desk, routes=with_handler("research.news", fault), report=True)
    assert (report_of(result, "news").status, result.tally.weight_present) == ("failed", 0.8)
    assert "went on without its News analyst. It failed: RuntimeError: planted fault" in page(result)
    assert len(desk.journal.dead_letters()) == 1
    assert study(desk).tally.weight_present == 1


def test_a_failing_decider_fails_the_study(desk):
    result = study(desk, team="panel", routes=with_handler("research.chair", fault))
    assert (result.status, result.decision) == ("FAILED", None)
    assert "research.chair" in result.message


def test_an_analyst_that_hangs_is_named_and_the_rest_go_on(desk):
    released = threading.Event()
    hanging = with_handler("research.news", lambda message, desk: released.wait() and [])
    try:
        result = study(with_settings(desk, analyst_seconds=2), routes=hanging)
    finally:
        released.set()
    assert report_of(result, "news").data_gaps == ("It did not answer within 2 seconds.",)
    assert (result.status, result.tally.weight_present) == ("DECIDED", 0.8)


@pytest.fixture
def nats_url():
    with Nats("--jetstream") as server:
        yield server.url


def test_over_nats_a_study_equals_the_local_one(desk, new_desk, nats_url):
    remote = new_desk(nats_url=nats_url, **BRISK)
    with serving(with_settings(remote, offline=False), DAILY_ROUTES):
        result = study(remote, GANA, "debate", report=True)
        with pytest.raises(BadInput, match="Near matches"):
            study(remote, "가나전차")
    local = study(desk, GANA, "debate", report=True)
    assert (content(result), page(result)) == (content(local), page(local))
    # The sender was offline, though the services were not.
    assert not remote.journal.run(result.run_id).online
    assert remote.journal.dead_letters() == []


def test_over_nats_a_dead_analyst_is_named_and_the_rest_go_on(new_desk, nats_url):
    remote = new_desk(nats_url=nats_url, clock=system_clock, analyst_seconds=3, **BRISK)
    with serving(remote, [route for route in DAILY_ROUTES if route.service != "research.news"]):
        result = study(remote)
    assert report_of(result, "news").data_gaps == ("It did not answer within 3 seconds.",)
    assert (result.status, result.tally.weight_present) == ("DECIDED", 0.8)


@pytest.fixture
def online(vendors, set_env, monkeypatch, tmp_path):
    """An empty home some days after DAY, and the fake of Yahoo."""
    tables, now = full_market(), lambda: at(ago(-18), 21)
    tables["bars"] = tables["bars"].filter(pl.col("date") >= ago(130))
    set_env(keys("opendart", "naver_news", "fred"))
    serve_korean_market(vendors, tables, now)
    yahoo = serve_world(vendors, tables, now, monkeypatch)
    yahoo.answers["profile"] = lambda symbol: {"longName": "Acme Corp", "quoteType": "EQUITY", "marketCap": 840e6}
    return desk_at(tmp_path / "home", now), yahoo


def test_an_empty_home_fetches_what_a_korean_study_needs(online, vendors):
    desk, _ = online
    result = study(desk, "가나전자", "debate")
    assert result.levels.close == prices(GANA)[-1]
    assert figures(result, "flow")["foreign_20d"] == 0.05
    assert figures(result, "fundamental")["profit_growth"] == 0.4
    assert {"disclosure", "company_news"} <= {event.kind for event in report_of(result, "news").events}
    asked = len(vendors.requests)
    assert (study(desk, "가나전자", offline=True).status, len(vendors.requests)) == ("DECIDED", asked)


def test_an_empty_home_fetches_what_a_us_study_needs(online):
    desk, _ = online
    result = study(desk, "ACME", "debate")
    assert result.levels.close == prices("ACME")[-1]
    assert any("QQQ" in note and "came from no vendor" in note for note in result.notes)
    assert [report_of(result, name).status for name in ("technical", "news", "macro")] == ["reported"] * 3
    assert figures(result, "technical")["vs_index_60d"] is not None


def test_prices_that_could_not_be_fetched_are_not_no_trade(online):
    desk, yahoo = online
    working = yahoo.answers["bars"]

    def all_but_acme(symbol, *asked):
        if symbol == "ACME":
            raise Faltered("did not answer")
        return working(symbol, *asked)

    yahoo.answers["bars"] = all_but_acme
    result = study(desk, "ACME", "panel")
    assert (result.status, result.decision) == ("DATA_UNAVAILABLE", None)
    assert "could not be fetched" in result.message
