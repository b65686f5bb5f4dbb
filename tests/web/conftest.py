"""A small copy of the demo's home, which each process furnishes once."""

import datetime as dt
import shutil
from contextlib import closing

import polars as pl
import pytest
from litestar.testing import TestClient

from bokgi.app.demo.desk import demo_desk, seed_demo_history
from bokgi.app.demo.discovery import EVENING
from bokgi.app.demo.market import LAST_DAY
from bokgi.domain.calendar import in_seoul
from bokgi.lib.records.prescriptions import REGISTRY
from bokgi.lib.store.lake.tables import TABLES
from bokgi_contracts.retro.prescriptions import Proposal
from tests.support.markets import desk_at, small_market
from tests.support.web import ADDRESS, BEARER, PLANTED, TOKEN, app_of, log_in

PRESCRIPTION = "20260316-recency_bias"


@pytest.fixture(scope="session")
def furnished(tmp_path_factory):
    """Every company's name, one headline of each, and a dead letter carry a script."""
    market = small_market()
    market["instruments"] = market["instruments"].with_columns(pl.col("name") + PLANTED)
    headlines = [
        {"ts": in_seoul(LAST_DAY, dt.time(7)), "code": code, "title": f"공급계약 체결 {PLANTED}", "publisher": PLANTED}
        for code in market["instruments"]["code"]
    ]
    market["news"] = pl.DataFrame(headlines, schema=TABLES["news"].columns)
    with closing(demo_desk(tmp_path_factory.mktemp("demo"), clock=EVENING)) as desk:
        seed_demo_history(desk, market, sessions=3)
        terms = {"week": dt.date(2026, 3, 16), "earliest": dt.date(2026, 3, 23), "weeks_seen": 1, "cases": ()}
        proposal = Proposal(id=PRESCRIPTION, defect="recency_bias", viewpoints=("breadth",), **terms)
        REGISTRY.extend(desk.journal, lambda entries: [proposal])
        desk.journal.park("gateway", "bokgi.v1.trigger.discover", PLANTED.encode(), f"DecodeError: {PLANTED}", None)
    return desk


@pytest.fixture
def desk(furnished, tmp_path):
    home = shutil.copytree(furnished.settings.home, tmp_path / "copy", ignore=shutil.ignore_patterns("assets"))
    with closing(desk_at(home, furnished.clock, gateway_token=TOKEN)) as desk:
        yield desk


@pytest.fixture
def client(desk):
    with TestClient(app_of(desk), base_url=ADDRESS) as client:
        client.headers.update(BEARER)
        yield client


@pytest.fixture
def person(client):
    """The client with a browser's login in place of the token."""
    del client.headers["Authorization"]
    log_in(client)
    return client
