"""Today and the account: their forms, their operations in the API, and a browser on both."""

import base64
import re

import pytest

from bokgi.app.accounts import list_entries, list_orders
from bokgi.app.submit import run_here
from bokgi.lib.text.words import LANGUAGES
from bokgi.web.actions import ACTIONS
from bokgi.web.pages.entries import UPLOAD_BYTES
from bokgi_contracts.plan.events import PlanTrigger
from tests.support.browser import SCREENS, visit
from tests.support.web import PLANTED, TOKEN, submit


def holding(client):
    return client.get("/api/account").json()["holdings"][0]


def holdings_file(code):
    return f"종목코드,보유수량,매입단가\n{code},7,50000\n".encode("cp949")


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_action_has_a_form_in_words(client, language):
    for name in ACTIONS:
        page = client.get(f"/actions/{name}", params={"lang": language})
        assert (page.status_code, "`" in page.text, "\x03" in page.text) == (200, False, False), name


def test_a_form_is_done_once_and_confirmed_once(person, desk):
    before = len(list_entries(desk, "real"))
    form = dict(re.findall(r'name="(csrf|once)" value="([\w.]+)"', person.get("/actions/deposit").text))
    # A proxy may ask for a password of its own.
    person.headers["Authorization"] = "Basic dTpw"
    assert person.post("/actions/deposit", data=form | {"amount": "abc"}).status_code == 400
    first, second = (person.post("/actions/deposit", data=form | {"amount": "5000만"}) for _ in range(2))
    assert ("50,000,000" in first.text, "had been sent already" in second.text) == (True, True)
    assert (len(list_entries(desk, "real")), 'class="confirmation"' in person.get("/account").text) == (
        before + 1,
        False,
    )


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"date": "2026-03-29"}, "휴장|거래일"),
        ({"shares": "열 주"}, "수량.* '?&#39;열 주"),
        ({"price": ""}, "가격.* 칸을 채워"),
        ({"price": "1"}, "그대로 진행. 항목을 선택하"),
    ],
)
def test_a_mistake_keeps_the_form_and_says_why_in_the_pages_language(person, desk, change, said):
    held = holding(person)
    entries = list_entries(desk, "real")
    person.headers["Accept-Language"] = "ko-KR,ko;q=0.9,en;q=0.8"
    typed = {"stock": held["code"], "shares": "3", "price": held["close"], "date": "2026-03-31", "thesis": PLANTED}
    page = submit(person, "buy", **typed | change)
    assert re.search(said, re.search(r'role="alert">(.*)</p>', page.text.partition("<main")[2])[1])
    assert (page.status_code, f'value="{held["code"]}"' in page.text, 'value="&lt;img' in page.text) == (
        400,
        True,
        True,
    )
    assert list_entries(desk, "real") == entries


def test_the_api_records_reverses_and_refuses_as_the_forms_do(client):
    held = holding(client)
    trade = {"stock": held["code"], "shares": "3", "price": held["close"], "date": "2026-03-31"}
    [entry] = client.post("/api/actions/buy", json=trade).json()["result"]
    assert float(holding(client)["shares"]) == float(held["shares"]) + 3
    assert "--separate" in client.post("/api/actions/buy", json=trade).json()["error"]
    assert client.post("/api/actions/buy", json=trade | {"sahres": "1"}).status_code == 400
    client.post("/api/actions/reverse", json={"entry": entry["id"]}).raise_for_status()
    assert holding(client)["shares"] == held["shares"]
    assert client.get("/api/account/entries").json()[-1]["of"] == entry["id"]


def test_a_file_is_previewed_before_it_is_recorded_and_has_its_limit(client, desk):
    entries = list_entries(desk, "real")

    def upload(name, content, **more):
        file = {"name": name, "content": base64.b64encode(content).decode()}
        return client.post("/api/actions/import_file", json={"file": file, "add": True, "force": True, **more})

    content = holdings_file(holding(client)["code"])
    assert (len(upload("잔고.csv", content).json()["result"]["recorded"]), list_entries(desk, "real")) == (1, entries)
    upload("C:\\내 문서\\잔고.CSV", content, confirmed=True).raise_for_status()
    assert len(list_entries(desk, "real")) == len(entries) + 1
    refusal = upload("../잔고.pdf", content).json()["error"]
    assert ("잔고.pdf" in refusal, "upload" in refusal) == (True, False)
    too_large = client.post("/actions/import_file", files={"file": ("a.csv", bytes(UPLOAD_BYTES))})
    assert (too_large.status_code, "20 MB" in too_large.text) == (413, True)


def test_todays_button_writes_only_the_action_that_it_shows(desk, client):
    code = holding(client)["code"]
    client.post("/api/actions/intent", json={"stock": code, "horizon": "2026-03-31", "date": "2026-03-30"})
    run_here(PlanTrigger(judge="rules"), desk)
    client.post("/api/actions/ticket", json={"stock": code, "side": "buy", "shares": "1"}).raise_for_status()
    page = client.get("/").text
    assert ("/actions/act_on_plan" in page, "See ticket" in page) == (True, False)
    client.post("/api/actions/intent", json={"stock": code, "horizon": "long"}).raise_for_status()
    page = client.get("/").text
    assert ("/actions/act_on_plan" in page, "You have changed this holding" in page) == (False, True)
    assert client.post("/api/actions/act_on_plan", json={"stock": code, "advice": "exit"}).status_code == 409


def test_a_form_sends_nothing_that_nobody_saw_or_chose(client):
    page = client.get("/actions/dividend?separate=false&ex_date=2026-03-30").text
    assert (" checked" in page, page.index('name="ex_date"') < page.index("<details")) == (False, True)
    client.post("/api/actions/open_account", json={"name": "isa"}).raise_for_status()
    for query, chosen in (("", ""), ("?account=isa", "isa")):
        assert re.findall(r'<option value="(\w*)" selected', client.get(f"/actions/buy{query}").text) == [chosen]


def test_a_day_whose_plan_has_no_idea_still_shows_its_decision_and_grade(desk, client):
    pick = list_orders(desk, "real")[0].ticket.code
    purchase = {"stock": pick, "shares": "1", "price": "10000", "force": True}
    client.post("/api/actions/buy", json=purchase).raise_for_status()
    assert run_here(PlanTrigger(judge="rules"), desk).ideas == ()
    page = client.get("/").text
    assert (f"({pick}) is selected" in page, "Grade: " in page) == (True, True)


def test_a_stop_and_an_intent_are_removed_in_korean_too(client):
    code = holding(client)["code"]
    client.post("/api/actions/stop", json={"stock": code, "price": "1000"}).raise_for_status()
    client.post("/api/actions/intent", json={"stock": code, "horizon": "장기"}).raise_for_status()
    client.post("/api/actions/stop", json={"stock": code, "price": "없음"}).raise_for_status()
    client.post("/api/actions/intent", json={"stock": code, "horizon": "없음"}).raise_for_status()
    assert (holding(client)["stop"], holding(client)["horizon"]) == (None, None)


def test_an_entry_is_told_with_its_stocks_name_and_a_reversal_with_what_it_reverses(client):
    held = holding(client)
    stop = client.post("/api/actions/stop", json={"stock": held["code"], "price": "1000"}).json()
    said = f"The stop of {held['name']} is now 1,000 won."
    assert stop["message"].endswith(said)
    reversal = client.post("/api/actions/reverse", json={"entry": stop["result"][0]["id"]}).json()
    assert reversal["message"].endswith(f"Reverses this: {said}")


def test_a_run_without_an_answer_is_a_notice_beside_the_last_real_pick(desk, client):
    desk.clock = lambda clock=desk.clock: clock().replace(month=4, day=1, hour=23)
    for path, body in (("discover", {}), ("plans", {}), ("briefs", {"edition": "close"})):
        client.post(f"/api/{path}", json=body).raise_for_status()
    page = client.get("/").text
    assert page.count("2026-04-01: Data unavailable") == 2
    assert f"/stocks/{list_orders(desk, 'real')[0].ticket.code}?date=2026-03-31" in page


@pytest.mark.slow
@pytest.mark.parametrize("screen", SCREENS)
def test_a_holdings_action_becomes_a_ticket_and_a_fill(desk, client, screen):
    held = holding(client)
    client.post("/api/actions/intent", json={"stock": held["code"], "horizon": "2026-03-31", "date": "2026-03-30"})
    run_here(PlanTrigger(judge="rules"), desk)
    with visit(desk, SCREENS[screen]) as user:
        user.open("/")
        user.see("To do", f"Exit: sell {held['shares']}", PLANTED, "Waiting for you")
        user.check_access()
        user.press("Write its ticket", taps=2)
        user.see("1 ticket below")
        assert [order.ticket.side for order in list_orders(desk, "real")] == ["buy", "sell"]
        user.press("Approve", taps=2)
        user.see("Ticket R2 is approved")
        user.check_access()
        user.page.go_back()
        user.see("Type it into your broker's app")
        user.press("I have placed it")
        user.see("marked as placed")

        desk.clock = lambda clock=desk.clock: clock().replace(month=4, day=1, hour=10)
        user.follow("Record a fill")
        user.fill(price="1")
        user.press("Record a fill")
        user.see("Go ahead anyway")
        user.check_access()
        user.page.context.clear_cookies()
        user.fill(price=held["close"])
        user.press("Record a fill")
        user.fill(token=TOKEN)
        user.press("Log in")
        assert user.page.input_value("[name=price]") == held["close"]
        user.press("Record a fill", taps=2)
        user.see("is recorded for order R2")
        assert list_orders(desk, "real")[1].state == "filled"


@pytest.mark.slow
@pytest.mark.parametrize("screen", SCREENS)
def test_a_korean_browser_imports_reverses_and_halts(desk, client, screen):
    file = {"name": "잔고.csv", "mimeType": "text/csv", "buffer": holdings_file(holding(client)["code"])}
    before = len(list_entries(desk, "real"))
    with visit(desk, SCREENS[screen], locale="ko-KR") as user:
        user.open("/account")
        user.see("평가 손익", PLANTED)
        user.check_access()
        user.follow("증권사 파일 가져오기")
        user.page.set_input_files("[name=file]", file)
        user.press("미리 보기")
        user.see("이미 계좌에 있습니다")
        user.page.check("[name=add]")
        user.page.check("[name=force]")
        user.press("미리 보기")
        user.see("이대로 기록", PLANTED)
        assert len(list_entries(desk, "real")) == before
        user.press("이대로 기록", taps=2)
        user.page.wait_for_url("**/account?book=real")
        assert len(list_entries(desk, "real")) == before + 1

        user.follow("내역")
        user.follow("기록 취소")
        user.press("기록 취소")
        user.see("취소됨")
        user.check_access()
        user.follow("성과")
        user.page.wait_for_selector(".xtick:has-text('월')")
        user.check_access()
        user.follow("잔고")
        user.follow("긴급 중단")
        user.press("긴급 중단")
        user.see("긴급 중단을 켰습니다")
        user.press("긴급 중단 해제")
        user.page.wait_for_selector("a[href='/actions/halt']")
        assert not client.get("/api/account").json()["halted"]


@pytest.mark.slow
def test_the_desk_can_be_installed_to_a_home_screen(desk):
    with visit(desk) as user:
        user.open("/")
        browser = user.page.context.new_cdp_session(user.page)
        errors = browser.send("Page.getInstallabilityErrors")["installabilityErrors"]
        assert {error["errorId"] for error in errors} <= {"in-incognito"}
        assert browser.send("Page.getAppManifest")["manifest"]["display"] == "kStandalone"
