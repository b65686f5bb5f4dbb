"""The API and a browser on a small copy of the demo's home. They share a file so that it is furnished once."""

import asyncio
import datetime as dt
import shutil
import threading
from contextlib import closing
from functools import partial

import anyio.from_thread
import httpx
import jsonschema
import msgspec
import polars as pl
import pytest
from faststream.specification.asyncapi.v3_0_0.schema import ApplicationSchema
from litestar.testing import TestClient
from playwright.sync_api import expect, sync_playwright
from sqlalchemy import select

from bokgi.app.demo.desk import demo_desk, seed_demo_history
from bokgi.app.demo.discovery import EVENING
from bokgi.app.demo.market import LAST_DAY
from bokgi.app.serving.health import probe_server
from bokgi.app.serving.metrics import Metrics
from bokgi.app.serving.run_starter import finish_alone, starter
from bokgi.app.wiring import ROUTES
from bokgi.collector.files.importer import store_tables
from bokgi.domain.calendar import in_seoul
from bokgi.domain.errors import BadInput
from bokgi.lib.bus.nats_bus import NatsBus
from bokgi.lib.bus.sweeper import admit_queued
from bokgi.lib.records.prescriptions import REGISTRY
from bokgi.lib.store.journal.schema import events
from bokgi.lib.store.lake.tables import TABLES
from bokgi.trader.entries import set_kill_switch
from bokgi.web.site import WebDesk
from bokgi_contracts.retro.prescriptions import Proposal
from tests.research.support import bokgi
from tests.support.markets import desk_at, small_market
from tests.support.servers import PATIENCE_SECONDS, Nats, eventually
from tests.support.tools import require
from tests.support.web import ADDRESS, BEARER, PLANTED, TOKEN, app_of, probes_of

DISCOVERY = f"discover.{LAST_DAY}.v6.rules.1"
PRESCRIPTION = "20260316-recency_bias"
PHONE = {"width": 390, "height": 800}
WAIT_MS = PATIENCE_SECONDS * 1000


@pytest.fixture(scope="module")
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


def references(node):
    if isinstance(node, dict):
        yield from [node["$ref"]] if "$ref" in node else []
        node = list(node.values())
    for inner in node if isinstance(node, list) else ():
        yield from references(inner)


def assert_references_resolve(document):
    for reference in set(references(document)):
        node = document
        for name in reference.split("/")[1:]:
            node = node[name]


def test_every_reading_operation_answers_as_the_openapi_document_says(client):
    document, order = client.get("/openapi.json").json(), client.get("/api/orders").json()[0]
    assert_references_resolve(document)
    examples = {"run_id": DISCOVERY, "stock": order["ticket"]["code"], "name": client.get("/api/backtests").json()[0]}
    readings = {path: item["get"] for path, item in document["paths"].items() if "get" in item}
    assert len(readings) == 17
    answers = {}
    for path, operation in readings.items():
        reply = client.get(path.format(**examples))
        schema = operation["responses"][str(reply.status_code)]["content"]["application/json"]["schema"]
        answers[path] = reply.raise_for_status().json()
        jsonschema.Draft202012Validator({**schema, "components": document["components"]}).validate(answers[path])
    latest, stock = answers["/api/today"]["days"][0], answers["/api/stocks/{stock}"]
    assert (latest["discovery"]["run_id"], latest["sealed"]) == (DISCOVERY, False)
    assert answers["/api/reports/{run_id}"]["selected"]["code"] == examples["stock"]
    assert (stock["why"]["selected"], stock["prices"]["date"][-1]) == (True, "26-03-31")
    earlier = client.get(f"/api/stocks/{examples['stock']}", params={"date": "2026-03-30"}).json()
    assert (earlier["prices"]["date"][-1], earlier["headlines"], earlier["study_run_id"]) == ("26-03-30", [], None)


def test_the_other_pages_show_the_history_with_names_as_text(client):
    pages = {
        f"/reports/{DISCOVERY}": "/stocks/DM",
        f"/reports/brief.{LAST_DAY}.morning.rules.1": "replayed after the fact",
        "/days/2026-03-30": "discover.2026-03-30",
        "/account?book=paper": "The paper account",
        "/backtests": "2026-03-31.krx",
        "/retros": "The week of 2026-03-23",
        "/deadletters": "DecodeError: &lt;img",
        "/reports/retro.2026-03-23.week.rules.1": "data-figure",
        "/runs?status=SELECTED": DISCOVERY,
    }
    for path, text in pages.items():
        page = client.get(path).text
        assert (text in page, "<img src=x" in page) == (True, False), path


def test_the_asyncapi_document_has_every_route_and_fits_the_messages_that_were_sent(client, desk):
    document = client.get("/asyncapi.json").json()
    ApplicationSchema.model_validate(document)
    assert_references_resolve(document)
    assert {route.consumer for route in ROUTES} <= set(document["operations"])
    with desk.journal.database.reading() as connection:
        sent = dict(connection.execute(select(events.c.subject, events.c.body)).all())
    assert len(sent) > 40
    for subject, body in sent.items():
        (message,) = document["channels"][subject]["messages"].values()
        validator = jsonschema.Draft7Validator({"allOf": [message["payload"]], "components": document["components"]})
        validator.validate(msgspec.json.decode(body))
        assert not validator.is_valid({"schema": subject})


def test_the_api_starts_runs_once_and_decides_through_the_gate(client, desk):
    request = {"request_id": "once"}
    first, again = (client.post("/api/discover", json=request) for _ in range(2))
    assert (first.status_code, again.json()) == (202, first.json())
    assert client.get(first.headers["location"]).json()["run"]["status"] == "SELECTED"
    runs = client.get("/api/runs").json()
    for wrong, cause in (({"date": "2026-03-29"}, "not a session"), ({"stratgy": "v6"}, "stratgy"), (None, "no body")):
        refusal = client.post("/api/discover", json=wrong)
        assert (refusal.status_code, cause in refusal.json()["error"]) == (400, True)
    assert client.get("/api/runs").json() == runs

    assert client.post("/api/orders/R1/sell").status_code == 400
    set_kill_switch(desk, halted=True, note="")
    refused = client.post("/api/orders/R1/approve")
    assert (refused.status_code, "R1 stays proposed" in refused.json()["error"]) == (409, True)
    set_kill_switch(desk, halted=False, note="")
    assert client.post("/api/orders/R1/reject").json()["state"] == "rejected"
    assert client.post("/api/orders/R1/approve").status_code == 409
    assert client.post(f"/api/prescriptions/{PRESCRIPTION}/reject").json()["state"] == "REJECTED"


def test_on_nats_an_accepted_run_reaches_the_services_without_a_sweeper(desk):
    async def write_a_brief(served):
        routes = [route for route in ROUTES if route.service.startswith(("collector", "briefing", "gateway"))]
        bus = NatsBus(served, routes, Metrics(routes).observe)
        await bus.start()
        transport = httpx.ASGITransport(app_of(served, starter(served, bus)))
        async with httpx.AsyncClient(transport=transport, base_url=ADDRESS, headers=BEARER) as client:
            accepted = await client.post("/api/briefs", json={"edition": "close", "date": "2026-03-25"})
            await asyncio.to_thread(eventually, lambda: not served.journal.open_runs(), "the brief")
            report = await client.get(f"/api/reports/{accepted.json()['run_id']}")
        await bus.stop()
        return report.json()

    with Nats("-js") as nats:
        served = desk_at(desk.settings.home, desk.clock, gateway_token=TOKEN, nats_url=nats.url)
        assert asyncio.run(write_a_brief(served))["status"] == "WRITTEN"


def test_the_demo_keeps_out_of_a_real_home_and_a_second_start_adds_nothing(desk, tmp_path, monkeypatch):
    real = desk_at(tmp_path / "real")
    store_tables({"themes": small_market()["themes"].with_columns(source=pl.lit("test"))}, real.lake, real.calendar())
    with pytest.raises(BadInput, match="holds other data"):
        demo_desk(real.settings.home)
    monkeypatch.setenv("BOKGI_JOURNAL_URL", f"sqlite:///{tmp_path}/real.sqlite")
    counts = desk.journal.run_counts()
    with closing(demo_desk(desk.settings.home)) as again:
        seed_demo_history(again)
        assert again.journal.run_counts() == counts
    assert not (tmp_path / "real.sqlite").exists()


def test_a_phone_walks_the_main_paths_and_planted_scripts_stay_text(desk):
    let_go, let_finish, trouble, site = threading.Event(), threading.Event(), [], WebDesk(desk)

    def held():
        let_go.wait(PATIENCE_SECONDS)
        [started] = admit_queued(desk)
        let_finish.wait(PATIENCE_SECONDS)
        finish_alone(started.run_id, desk)

    def press(name, role="link"):
        page.get_by_role(role, name=name).first.click()

    def see(*texts):
        for text in texts:
            expect(page.locator("main")).to_contain_text(text, timeout=WAIT_MS)
        assert page.locator("main img, main script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    executable = require("chromium", "chromium-browser", "google-chrome")
    server = probe_server(probes_of(desk), "127.0.0.1", 0, partial(site.app, start=partial(asyncio.to_thread, held)))
    with (
        anyio.from_thread.start_blocking_portal() as portal,
        portal.wrap_async_context_manager(server) as address,
        sync_playwright() as playwright,
    ):
        # A turning spinner would be drawn sixty times a second.
        page = playwright.chromium.launch(executable_path=executable).new_page(viewport=PHONE, reduced_motion="reduce")
        page.set_default_timeout(WAIT_MS)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        # The content security policy reports here whatever it blocks.
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith(address) or trouble.append(request.url))

        page.goto(address)
        see("is selected", "In its backtest", "Sessions behind", PLANTED)
        press("1 order to approve")
        press("Log in to do this")
        page.get_by_label("Token").fill(TOKEN)
        press("Log in", "button")
        press("Approve", "button")
        see("type it into your broker's app, then")

        page.locator("td a").first.click()
        expect(page.locator(".chart .legendtext", has_text=PLANTED)).to_have_count(2, timeout=WAIT_MS)
        see(f"공급계약 체결 {PLANTED}", "Why, or why not")
        press("Start research", "button")
        see("Queued", "waiting for its turn")
        let_go.set()
        see("Running", "0 stages done")
        let_finish.set()
        see("Decided", "Full report")

        press("History")
        see("Replayed")
        page.get_by_label("Date").fill("2026-03-25")
        press("Run", "button")
        see("discover.2026-03-25.v6.rules.1", "Full report")

        press("한국어")
        press("처방")
        page.locator(f"form[action$='{PRESCRIPTION}/approve'] button").click()
        see("적용 중")
    assert trouble == []


def test_an_order_approved_on_the_demos_page_is_filled_by_the_commands_that_it_names(desk, set_env):
    set_env({"BOKGI_GATEWAY_TOKEN": TOKEN})
    with closing(demo_desk(desk.settings.home)) as served, TestClient(app_of(served), ADDRESS) as client:
        order = client.post("/api/orders/R1/approve", headers=BEARER).json()
        assert "bokgi orders sent R1" in client.get("/account").text
    set_env({"BOKGI_HOME": str(desk.settings.home)})
    bokgi("orders", "sent", "R1")
    bokgi("orders", "fill", "R1", order["ticket"]["shares"], order["ticket"]["limit"])
    assert [order["state"] for order in bokgi("orders", "list", "--json")["orders"]] == ["filled"]
