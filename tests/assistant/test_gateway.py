"""The tools at /api/mcp."""

from contextlib import closing

import httpx
import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from mcp.client.streamable_http import streamable_http_client

from bokgi.app.demo.discovery import load_demo_market
from bokgi.app.serving.health import probe_server
from bokgi.web.site import BODY_BYTES, CHANGES_A_MINUTE
from tests.assistant.support import connected
from tests.support.markets import desk_at, small_market
from tests.support.web import BEARER, TOKEN, app_of, log_in, probes_of

LISTING = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """A demo, whose pages anyone may read."""
    with closing(desk_at(tmp_path_factory.mktemp("home"), gateway_token=TOKEN, web_hosts="desk.test")) as desk:
        load_demo_market(desk, small_market)
        serving = probe_server(probes_of(desk), "127.0.0.1", 0, lambda probes: app_of(desk))
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(serving) as address:
            yield address


@pytest.fixture(scope="module")
def client(address):
    headers = {"Accept": "application/json, text/event-stream"}
    with httpx.Client(base_url=address, headers=headers, follow_redirects=True, trust_env=False, timeout=30) as client:
        yield client


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_client_with_the_token_reads_a_result_over_several_requests(address, mode):
    stock = small_market()["bars"]["code"][0]
    http = httpx2.AsyncClient(headers=BEARER, trust_env=False, timeout=30)
    with connected(streamable_http_client(f"{address}/api/mcp", http_client=http), mode=mode) as assistant:
        assert "why" in assistant.tools()
        assert len(assistant.whole("bars", stock=stock, first="2025-01-01")["bars"]) == 130


def test_nothing_but_the_token_opens_it(client):
    log_in(client)
    for method in ("POST", "GET"):
        for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}):
            reply = client.request(method, "/api/mcp", json=LISTING, headers=headers)
            assert (reply.status_code, "token" in reply.json()["error"]) == (401, True)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "desk.test", "Origin": "https://desk.test"}, 200),
        ({"Host": "other.test"}, 400),
        ({"Origin": "https://other.test"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_it_answers_only_under_its_own_names(client, headers, status):
    assert client.post("/api/mcp", json=LISTING, headers=BEARER | headers).status_code == status


def test_a_body_has_the_desks_limit_and_a_call_does_not_count_as_a_change(client):
    # On a connection that is kept open, each small reply would wait for a delayed acknowledgement.
    headers = BEARER | {"Connection": "close"}
    too_long = LISTING | {"params": {"x": "x" * BODY_BYTES}}
    assert client.post("/api/mcp", json=too_long, headers=headers).status_code == 413
    replies = [client.post("/api/mcp", json=LISTING, headers=headers) for _ in range(CHANGES_A_MINUTE + 1)]
    assert {reply.status_code for reply in replies} == {200}
