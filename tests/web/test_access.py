"""Who gets in. The home is empty and no demo, so these also show a new user's pages."""

import datetime as dt
import logging
import re
from contextlib import closing
from random import Random

import pytest
from litestar.testing import TestClient

from bokgi.app.backup.restoring import restore
from bokgi.app.backup.saving import save
from bokgi.app.logins import Access, token_of
from bokgi.domain.errors import BadInput
from bokgi.lib.clock import system_clock
from bokgi.lib.desk import Desk
from bokgi.lib.settings import Settings
from bokgi.web.actions import BODY_BYTES
from bokgi.web.request_context import MENU
from bokgi.web.site import CHANGES_A_MINUTE, WebDesk
from tests.support.markets import desk_at
from tests.support.web import ADDRESS, BEARER, PLANTED, TOKEN, app_of, log_in, submit

OPEN_TO_ALL = {"/healthz", "/metrics", "/login", "/assets/x", "/asyncapi.json", "/openapi.json"}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with closing(desk_at(tmp_path_factory.mktemp("home"), gateway_token=TOKEN, web_hosts="desk.test:443, ")) as desk:
        yield app_of(desk)


@pytest.fixture
def client(app):
    with TestClient(app, base_url=ADDRESS) as client:
        yield client
        client.blocking_portal.call(app.stores.get("POST").delete_all)


def test_without_a_login_every_route_but_the_public_ones_refuses(app, client):
    routes = [
        (method, re.sub(r"{.*?}", "x", route.path))
        for route in app.routes
        for method in route.methods - {"OPTIONS"}
        if not route.path.startswith("/openapi.json/")
    ]
    private = [(method, path) for method, path in routes if path not in OPEN_TO_ALL]
    assert len(private) > 40
    for method, path in private:
        client.blocking_portal.call(app.stores.get("POST").delete_all)
        reply = client.request(method, path, headers={"Authorization": f"Bearer {TOKEN}x"}, follow_redirects=False)
        expected = (401, "") if path.startswith("/api/") else (303, "/login")
        assert (reply.status_code, reply.headers.get("location", "")[:6]) == expected, (method, path)


def test_with_a_session_every_change_needs_its_forms_value(app, client):
    log_in(client)
    changes = [re.sub(r"{.*?}", "x", route.path) for route in app.routes if "POST" in route.methods]
    assert "/actions/buy" in changes
    for path in set(changes) - {"/login", "/api/mcp"}:
        client.blocking_portal.call(app.stores.get("POST").delete_all)
        assert client.post(path, data={"csrf": "forged"}).status_code == 403, path


def test_a_login_sets_a_guarded_cookie_and_a_logout_clears_it(client):
    assert client.post("/login", data={"token": "틀린 토큰"}).status_code == 401
    reply = client.post("/login", data={"token": f" {TOKEN}\n", "next": "/runs?status=OPEN"}, follow_redirects=False)
    assert reply.headers["location"] == "/runs?status=OPEN"
    assert {"HttpOnly", "SameSite=lax"} <= set(reply.headers["set-cookie"].split("; "))
    assert TOKEN not in reply.headers["set-cookie"]
    assert client.get("/api/orders").json() == []
    client.post("/logout", data=log_in(client))
    assert client.get("/api/orders").status_code == 401


@pytest.mark.parametrize("elsewhere", ["//other.test", "/\\other.test", "https://other.test", "/\r\nX: y"])
def test_a_login_leads_only_to_the_desks_own_pages(client, elsewhere):
    reply = client.post("/login", data={"token": TOKEN, "next": elsewhere}, follow_redirects=False)
    assert reply.headers["location"] == "/"


def test_a_session_acts_only_with_its_own_forms(client):
    earlier = log_in(client)
    log_in(client)
    for form in ({}, {"csrf": "위조"}, earlier):
        assert client.post("/actions/approve", data=form).status_code == 403
    assert client.post("/api/discover", json={}).status_code == 403
    assert "There is no order" in submit(client, "approve", order="R1").text


def test_a_session_is_good_on_another_copy_until_it_expires_or_the_token_changes(app, client):
    desk = app.state.desk
    other_copy = Access(desk, TOKEN)
    sessions = {
        other_copy.issue("session"): 200,
        other_copy.issue("session", system_clock() - dt.timedelta(days=31)): 401,
        other_copy.issue("link"): 401,
        Access(desk, TOKEN, demo=True).issue("session"): 401,
        Access(desk, f"{TOKEN}-before").issue("session"): 401,
    }
    for session, status in sessions.items():
        assert client.get("/api/orders", headers={"Cookie": f"{other_copy.cookie}={session}"}).status_code == status


def status_with(app, cookies):
    with TestClient(app, base_url=ADDRESS, cookies=cookies) as client:
        return client.get("/api/orders").status_code


def test_a_logged_out_cookie_works_on_no_copy_nor_after_a_restore_and_other_sessions_go_on(app, client, tmp_path):
    desk = app.state.desk
    form = log_in(client)
    copied = dict(client.cookies)
    other_browser = {app.state.access.cookie: app.state.access.issue("session")}
    assert status_with(app, copied) == 200
    client.post("/logout", data=form)
    client.cookies.update(copied)
    assert client.post("/actions/approve", data=form).url.path == "/login"

    save(desk, tmp_path / "backup.zip")
    for home in (desk.settings.home, tmp_path / "restored"):
        with closing(desk_at(home, gateway_token=TOKEN)) as other:
            if other.settings.home != desk.settings.home:
                restore(other, tmp_path / "backup.zip")
            assert [status_with(app_of(other), cookies) for cookies in (copied, other_browser)] == [401, 200]


def test_a_link_logs_in_once_and_the_journal_holds_no_signature(app, client):
    link = app.state.access.issue("link")
    assert client.get("/login", params={"link": link}).url.path == "/setup"
    assert client.get("/api/orders").status_code == 200
    with (
        closing(desk_at(app.state.desk.settings.home, gateway_token=TOKEN)) as restarted,
        TestClient(app_of(restarted), base_url=ADDRESS) as second,
    ):
        again = second.get("/login", params={"link": link})
        assert (again.status_code, "has been used" in again.text, dict(second.cookies)) == (401, True, {})
    stored = b"".join(file.read_bytes() for file in restarted.settings.home.glob("journal.sqlite*"))
    _, login_id, signature = link.encode().split(b".")
    assert (login_id in stored, signature in stored) == (True, False)


@pytest.mark.parametrize("clock", ["2020-06-23T20:30+09:00", "2090-06-23T20:30+09:00"])
def test_logins_go_by_the_real_time_whatever_the_products_clock_says(tmp_path, clock):
    with closing(Desk(Settings(home=tmp_path, clock=clock))) as desk:
        access = Access(desk, TOKEN)
        assert access.spend("link", access.issue("link"))
        assert not access.spend("link", access.issue("link", system_clock() - dt.timedelta(minutes=16)))


def test_while_the_journal_is_down_no_session_is_trusted_and_the_page_says_why(tmp_path):
    with closing(desk_at(tmp_path, gateway_token=TOKEN)) as desk, TestClient(app_of(desk), base_url=ADDRESS) as client:
        log_in(client)
        desk.close()
        (tmp_path / "journal.sqlite").rename(tmp_path / "moved")
        (tmp_path / "journal.sqlite").mkdir()
        page = client.get("/backtests")
        assert (page.status_code, "journal" in page.text) == (503, True)


def test_no_session_with_one_character_changed_is_valid(app):
    access = app.state.access
    random = Random(1)
    session = access.issue("session")
    assert access.is_valid("session", session)
    for at, old in enumerate(session):
        new = random.choice([character for character in "019af. \0é\ud800" if character != old])
        assert not access.is_valid("session", session[:at] + new + session[at + 1 :])


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9", 200), ("[::1]:9", 200), ("DESK.test", 200), ("localhost.other.test", 400), ("[", 400)],
)
def test_only_the_probes_answer_under_any_host_name(client, host, status):
    headers = {**BEARER, "Host": host}
    assert {client.get(path, headers=headers).status_code for path in ("/login", "/api/orders")} == {status}
    assert {client.get(path, headers={"Host": host}).status_code for path in ("/healthz", "/metrics")} == {200}


def test_bodies_and_changes_have_their_limits(client):
    assert client.post("/api/research", json={"stock": "x" * BODY_BYTES}, headers=BEARER).status_code == 413
    guesses = [client.post("/login", data={"token": "guess"}).status_code for _ in range(CHANGES_A_MINUTE)]
    assert guesses == [401] * (CHANGES_A_MINUTE - 1) + [429]
    assert client.get("/api/orders", headers=BEARER).status_code == 200


@pytest.mark.parametrize(("language", "advice"), [("en", "1. Market data · To do"), ("ko", "1. 시장 데이터 · 할 일")])
def test_an_empty_home_has_every_page_and_says_how_to_begin(client, language, advice):
    log_in(client)
    assert advice in client.get("/", params={"lang": language}).text
    for path in (*MENU.values(), "/days/2026-03-31", "/account?book=paper", "/lenses", "/costs", "/deadletters"):
        page = client.get(path)
        assert (page.status_code, f'<html lang="{language}">' in page.text) == (200, True), path


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/nowhere", 404, "no such page"),
        ("/days/2026-02-30", 400, "is not a date"),
        ("/days?strategy=v7", 400, "v6"),
        ("/lenses?first=0001-01-01", 400, "is not between"),
        ("/runs?offset=-1", 400, "offset"),
        ("/runs/%00", 400, "run_id"),
        ("/backtests/..%5Cgateway-token", 404, "no backtest"),
        (f"/runs/{PLANTED.partition('><')[0]}", 404, "&lt;img"),
    ],
)
def test_a_bad_address_gets_a_page_that_names_the_cause(client, path, status, cause):
    page = client.get(path, headers=BEARER)
    assert (page.status_code, cause in page.text, "<nav" in page.text) == (status, True, True)
    assert page.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")


def test_a_token_is_made_once_kept_private_and_never_shown(tmp_path, caplog, capsys):
    desk = desk_at(tmp_path / "new")
    with caplog.at_level(logging.INFO):
        WebDesk(desk, print_link=True).announce(ADDRESS)
    file, printed = desk.settings.home / "gateway-token", capsys.readouterr().out
    token, shown = file.read_text().strip(), printed + str([vars(record) for record in caplog.records])
    assert (token_of(desk.settings), file.stat().st_mode & 0o777) == ((token, str(file)), 0o600)
    assert (token in shown, shown.count(str(file))) == (False, 2)
    assert Access(desk, token).is_valid("link", re.search(r"link=(\S+)", printed)[1])


def test_a_short_token_stops_the_start(tmp_path):
    with pytest.raises(BadInput, match="BOKGI_GATEWAY_TOKEN needs 16"):
        WebDesk(desk_at(tmp_path, gateway_token="admin"))
