"""The API, and a walk through the main pages."""

import asyncio
import threading
from contextlib import closing
from functools import partial

import httpx
import jsonschema
import msgspec
import polars as pl
import pytest
from faststream.specification.asyncapi.v3_0_0.schema import ApplicationSchema
from playwright.sync_api import expect
from sqlalchemy import select

from bokgi.app.demo.desk import demo_desk, seed_demo_history
from bokgi.app.demo.market import LAST_DAY
from bokgi.app.serving.metrics import Metrics
from bokgi.app.serving.run_starter import finish_alone, starter
from bokgi.app.wiring import ROUTES
from bokgi.collector.files.importer import store_tables
from bokgi.domain.errors import BadInput
from bokgi.lib.bus.nats_bus import NatsBus
from bokgi.lib.bus.sweeper import admit_queued
from bokgi.lib.store.journal.schema import events
from bokgi.trader.entries import set_kill_switch
from tests.support.browser import WAIT_MS, visit
from tests.support.markets import desk_at, small_market
from tests.support.servers import PATIENCE_SECONDS, Nats, eventually
from tests.support.web import ADDRESS, BEARER, PLANTED, TOKEN, app_of
from tests.web.conftest import PRESCRIPTION

DISCOVERY = f"discover.{LAST_DAY}.v6.rules.1"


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
    assert len(readings) >= 17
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
        "/account?book=paper": "with imaginary money",
        "/backtests": "2026-03-31.krx",
        "/retros": "The week of 2026-03-23",
        "/deadletters": "DecodeError: &lt;img",
        "/reports/retro.2026-03-23.week.rules.1": "data-figure",
        "/runs?status=SELECTED": DISCOVERY,
    }
    for path, text in pages.items():
        page = client.get(path).text
        assert (text in page, "<img src=x" in page) == (True, False), path


def test_a_runs_page_offers_to_retry_its_own_dead_letter_and_no_other(client, desk):
    desk.journal.park("judge", "bokgi.v1.test", b"{}", "ValueError: of this run", DISCOVERY)
    page = client.get(f"/runs/{DISCOVERY}").text
    assert (page.count("/actions/retry_letter"), "ValueError: of this run" in page) == (1, True)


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
    let_go, let_finish = threading.Event(), threading.Event()

    def held():
        let_go.wait(PATIENCE_SECONDS)
        [started] = admit_queued(desk)
        let_finish.wait(PATIENCE_SECONDS)
        finish_alone(started.run_id, desk)

    with visit(desk, start=partial(asyncio.to_thread, held), logged_in=False) as user:
        user.open("/")
        user.see("The pick and its record", PLANTED)
        user.follow("Log in to do this")
        user.fill(token=TOKEN)
        user.press("Log in")
        user.press("Approve")
        user.see("Ticket R1 is approved", "Type it into your broker's app")

        user.follow("R1")
        expect(user.page.locator(".chart .legendtext", has_text=PLANTED)).to_have_count(2, timeout=WAIT_MS)
        user.see(f"공급계약 체결 {PLANTED}", "Why, or why not")
        user.press("Start research")
        user.see("Queued", "waiting for its turn")
        let_go.set()
        user.see("Running", "0 stages done")
        let_finish.set()
        user.see("Decided", "Full report")
