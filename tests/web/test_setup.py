"""The first run and the settings page."""

import shutil
import threading
from contextlib import closing

import pytest
from litestar.testing import TestClient

from bokgi.app.status import needs_first_fetch
from bokgi.app.wiring import routes_of
from bokgi.collector.sync import scheduled
from bokgi.collector.vendors.catalogue import VENDORS
from bokgi.gateway.schedule.keeper import keep_schedule
from bokgi.gateway.schedule.syncs import latest_sync, request_sync
from bokgi.lib.desk import Desk
from bokgi.lib.records.schedule import schedule_began_at
from bokgi.lib.records.sync_results import store_sync_result
from bokgi_contracts.core.common import Reason
from bokgi_contracts.schedule.events import SyncEnded
from tests.gateway.schedule.support import Clock, Phone
from tests.gateway.schedule.test_serving import alone
from tests.support.browser import SCREENS, visit
from tests.support.live_market import Live
from tests.support.markets import desk_at
from tests.support.runs import serving
from tests.support.servers import Nats, eventually
from tests.support.vendor_server import Response
from tests.support.web import ADDRESS, BEARER, PLANTED, TOKEN, app_of, log_in, submit

SECRET = "plantedsecret"
ACCOUNT = "87654321"


@pytest.fixture
def phone():
    with closing(Phone()) as server:
        yield server


def empty_desk(home, **settings):
    return desk_at(home, Clock("2026-03-31 09:00"), **{"gateway_token": TOKEN, "offline": False, **settings})


def client_of(desk):
    return TestClient(app_of(desk), base_url=ADDRESS)


def end(trigger, desk, lacks=None):
    problem = Reason("schedule.sync_incomplete", {"lacks": lacks}) if lacks else None
    store_sync_result(desk.journal, SyncEnded(id=trigger.id, at=desk.clock(), problem=problem))


def test_an_empty_home_opens_on_the_first_step_in_the_browser_s_language(tmp_path):
    with client_of(empty_desk(tmp_path, offline=True)) as client:
        log_in(client)
        for asked, step in (("ko-KR,en;q=0.8", "1. 시장 데이터 · 할 일"), ("de,en;q=0.8", "1. Market data · To do")):
            assert step in client.get("/", headers={"Accept-Language": asked}).text
        refused = submit(client, "fetch_market")
        assert refused.status_code == 400
        assert "Start it without BOKGI_OFFLINE" in refused.text
        assert "BOKGI_KIS_ACCOUNT" in submit(client, "sync_broker").text
        assert "BOKGI_SLACK_WEBHOOK" in submit(client, "send_test").text


def test_a_fetch_is_asked_for_once_and_can_be_tried_again_after_a_failure(vendors, tmp_path):
    desk = empty_desk(tmp_path)
    with client_of(desk) as client:
        log_in(client)
        assert "Fetching: 0 of" in submit(client, "fetch_market").text
        assert "being fetched already" in submit(client, "fetch_market").text
        [first] = keep_schedule(desk)
        end(first, desk, PLANTED)
        page = client.get("/setup").text
        assert "could not be fetched" in page
        assert PLANTED not in page
        assert keep_schedule(desk) == []
        submit(client, "fetch_market")
        [second] = keep_schedule(desk)
        assert second != first
        desk.clock.skip(hours=1)
        assert "did not finish the sync in time" in client.get("/setup").text
    assert schedule_began_at(desk.journal) is None


def test_the_schedule_s_sync_and_the_user_s_take_turns(tmp_path):
    desk = empty_desk(tmp_path / "schedule first", schedule=True)
    [trigger] = keep_schedule(desk)
    assert not request_sync(desk)
    assert latest_sync(desk).trigger == trigger

    desk = empty_desk(tmp_path / "user first", schedule=True)
    assert request_sync(desk)
    [users] = keep_schedule(desk)
    end(users, desk)
    assert keep_schedule(desk) == [trigger]


def test_the_first_fetch_is_unfinished_until_it_ends_though_prices_have_come(tmp_path, small_lake):
    shutil.copytree(small_lake, tmp_path / "lake")
    desk = empty_desk(tmp_path)
    assert not needs_first_fetch(desk)
    request_sync(desk)
    assert needs_first_fetch(desk)
    end(latest_sync(desk).trigger, desk)
    request_sync(desk)
    assert not needs_first_fetch(desk)


def test_only_a_delivered_test_completes_its_step(tmp_path, phone):
    phone.script["slack"][1] = "no_service"
    with client_of(empty_desk(tmp_path, **phone.settings("slack"))) as client:
        log_in(client)
        assert "No test message was delivered" in submit(client, "send_test").text
        assert "4. Notifications · Optional" in client.get("/setup").text
        assert "4. Notifications · Done" in submit(client, "send_test").text
    assert len(phone.read("slack")) == 1


def test_no_secret_is_shown_and_no_vendor_is_called(vendors, set_env, tmp_path):
    urls = {name: url.replace("//", f"//user:{SECRET}@") for name, url in vendors.environment().items()}
    keys = {vendor.setting(suffix): SECRET for vendor in VENDORS.values() for suffix in vendor.credentials}
    set_env({name: url for name, url in urls.items() if name.endswith("_URL")} | keys)
    local = f"http://127.0.0.1:{vendors.http.server_port}/{SECRET}"
    set_env({"ANTHROPIC_API_KEY": SECRET, "ANTHROPIC_BASE_URL": local})
    desk = empty_desk(
        tmp_path,
        schedule=True,
        telegram_token=f"1:{SECRET}",
        telegram_chat=f"@{SECRET}",
        telegram_url=local,
        slack_webhook=local,
        model_servers=f"own={local}",
        model_keys=f"own={SECRET}",
        kis_account=f"{ACCOUNT}-01",
        kis_mock_account=f"{ACCOUNT}-02",
    )
    stores = dict.fromkeys(("lake_key", "lake_secret", "nats_url", "journal_url", "lake_endpoint"), local)
    with client_of(desk) as client:
        client.get("/setup", headers=BEARER)
        desk.settings = desk.settings.model_copy(update=stores)
        for path in ("/settings", "/setup", "/api/settings", "/api/setup"):
            for lang in ("en", "ko"):
                reply = client.get(path, params={"lang": lang}, headers=BEARER)
                assert reply.status_code == 200
                assert [secret for secret in (SECRET, ACCOUNT, TOKEN) if secret in reply.text] == []
    assert vendors.requests == []


@pytest.mark.slow
def test_a_fetch_that_every_vendor_refuses_says_so_without_their_secrets(vendors, monkeypatch, set_env, tmp_path):
    live = Live(vendors, monkeypatch, tmp_path / "home")
    for name in list(vendors.handlers):
        live.spoil(name, Response(f"no such key: {SECRET}" if name == "krx" else "no", status=403))
    urls = {name: url for name, url in vendors.environment().items() if name.endswith("_URL")}
    set_env({name: url.replace("//", f"//user:{SECRET}@") for name, url in urls.items()} | {"BOKGI_KRX_KEY": SECRET})
    desk = live.new_desk(live.home, gateway_token=TOKEN)
    request_sync(desk)
    scheduled.sync(*keep_schedule(desk), desk)
    with client_of(desk) as client:
        page = client.get("/setup", headers=BEARER).text
        assert "could not be fetched" in page
        assert SECRET not in page
        assert SECRET not in client.get("/api/setup", headers=BEARER).text


def test_the_demo_opens_on_a_plan_and_fetches_nothing(client):
    assert "/actions/write_plan" not in client.get("/").text
    assert "invented market" in client.post("/api/actions/fetch_market", json={}).json()["error"]


def test_a_gateway_without_keys_knows_which_the_collector_has(set_env, tmp_path):
    set_env({"BOKGI_VENDORS_WITH_KEY": " krx_key kis_key  data_go_kr_key"})
    with client_of(empty_desk(tmp_path, offline=True)) as client:
        found = client.get("/api/settings", headers=BEARER).json()["vendors"]
        assert [one["vendor"] for one in found if one["keys"] and one["has_keys"]] == ["krx", "data_go_kr"]
        set_env({"BOKGI_KRX_RATE": "fast"})
        assert "BOKGI_KRX_RATE" in client.get("/settings", headers=BEARER).text


@pytest.mark.slow
def test_on_nats_the_collector_does_the_fetch_that_a_gateway_asks_for(vendors, monkeypatch, tmp_path):
    synced = []
    monkeypatch.setattr(scheduled, "_sync_and_list_failures", lambda trigger, desk: synced.append(desk) or "")
    with Nats("--jetstream") as server:
        gateway = empty_desk(tmp_path, nats_url=server.url, sweep_seconds=0.2)
        collector = Desk(gateway.settings, gateway.clock)
        with serving(gateway, routes_of(["gateway"])), serving(collector, routes_of(["collector"])):
            assert request_sync(gateway)
            eventually(lambda: not latest_sync(gateway).is_running, "the sync")
    assert synced == [collector]


@pytest.mark.slow
@pytest.mark.parametrize("screen", SCREENS)
def test_a_new_user_goes_from_an_empty_home_to_a_plan(vendors, monkeypatch, tmp_path, phone, screen):
    monkeypatch.setattr("bokgi.lab.handlers.is_measured", lambda desk: True)
    live = Live(vendors, monkeypatch, tmp_path / "home")
    release = threading.Event()
    live.spoil("marcap", lambda reply: release.wait(30) and reply)
    desk = live.new_desk(live.home, sweep_seconds=0.2, gateway_token=TOKEN, **phone.settings("slack"))
    with alone(desk), visit(desk, SCREENS[screen], logged_in=False) as user:
        user.open(f"/login?link={user.site.access.issue('link')}")
        user.see("1. Market data · To do")
        user.press("Fetch the market", taps=2)
        user.see("Under way", "Fetching: 0 of", "Listing")
        user.check_access()
        release.set()
        user.see("1. Market data · Done")
        assert latest_sync(desk).trigger.request_id == "user-1"

        user.open("/actions/deposit")
        user.fill(amount="5000000")
        with user.page.expect_navigation():
            user.page.locator("main form button").first.click()
        user.page.go_back()
        user.page.go_back()
        user.see("2. Your holdings · Done")

        user.page.context.clear_cookies()
        user.press("Send a test notification")
        user.see("The first time, open the link")
        user.fill(token=TOKEN)
        user.press("Log in")
        user.see("Send a test notification")
        user.press("Send a test notification", taps=2)
        user.see("4. Notifications · Done")

        user.press("Write my plan", taps=2)
        user.page.wait_for_url(f"{user.address}/")
        assert user.page.locator("form[action='/actions/write_plan']").count() == 0

        user.open("/settings")
        for summary in user.page.locator("main summary").all():
            summary.click()
        user.see("BOKGI_KRX_KEY", "Add to Home Screen", "Sessions behind")
        user.check_access()
