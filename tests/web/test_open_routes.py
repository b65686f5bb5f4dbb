"""What can be read without a login says nothing about the real account."""

import shutil
from contextlib import closing
from decimal import Decimal

import pytest
from litestar import Litestar
from litestar.testing import TestClient

from bokgi.app.demo.market import LAST_DAY
from bokgi.app.serving.gauges import GAUGES
from bokgi.app.serving.health import probe_handlers
from bokgi.app.serving.metrics import AtEachScrape
from bokgi.app.serving.run_starter import starter
from bokgi.app.submit import run_here
from bokgi.trader.entries import record_transfer
from bokgi.trader.handlers import FILLS, REPORTS
from bokgi.web.site import WebDesk
from bokgi_contracts.discovery.events import Trigger
from tests.support.markets import desk_at
from tests.support.web import ADDRESS, BEARER, TOKEN, log_in, probes_of

OPEN = ("/metrics", "/healthz", "/openapi.json", "/asyncapi.json", "/login", "/nowhere", "/account", "/api/account")
PRIVATE = ('book="real"', 'agent="D8"', 'subject="bokgi.v1.order.filled"', 'subject="bokgi.v1.order.reported"')


@pytest.fixture
def gateway(small_lake, tmp_path):
    shutil.copytree(small_lake, tmp_path / "lake")
    with closing(desk_at(tmp_path, gateway_token=TOKEN)) as desk:
        run_here(Trigger(date=LAST_DAY), desk)
        site = WebDesk(desk)
        probes = probes_of(desk, site.is_bearer)
        probes.metrics.registry.register(AtEachScrape(desk, GAUGES))
        with TestClient(site.app(probe_handlers(probes), starter(desk, None)), base_url=ADDRESS) as client:
            yield client, probes


def use_the_account(probes):
    record_transfer(Decimal(10**8), "KRW", LAST_DAY, probes.desk)
    for route in (FILLS, REPORTS):
        probes.metrics.observe(route, "handled", 0.1)


def test_no_open_route_changes_when_the_account_is_used(gateway):
    client, probes = gateway

    def read():
        lines = (line for path in OPEN for line in client.get(path).text.splitlines())
        return [line for line in lines if not line.startswith("process_")]

    before = read()
    use_the_account(probes)
    assert read() == before
    assert 'bokgi_gauges_read{source="books"} 1.0' in before


def test_only_the_token_as_a_bearer_gets_the_private_figures(gateway):
    client, probes = gateway
    use_the_account(probes)
    whole = client.get("/metrics", headers=BEARER)
    assert [label for label in PRIVATE if label not in whole.text] == []
    assert whole.headers["content-type"].startswith("text/plain; version=0.0.4")
    log_in(client)
    for authorization in ("", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}"):
        text = client.get("/metrics", headers={"Authorization": authorization}).text
        assert ([label for label in PRIVATE if label in text], "bokgi_discovery_funnel{" in text) == ([], True)


@pytest.mark.parametrize("headers", [{}, BEARER])
def test_a_service_without_the_token_shows_nobody_its_order_messages(tmp_path, headers):
    with TestClient(Litestar(probe_handlers(probes_of(desk_at(tmp_path))))) as client:
        text = client.get("/metrics", headers=headers).text
    assert ("bokgi.v1.order." in text, "bokgi.v1.run.started" in text) == (False, True)
