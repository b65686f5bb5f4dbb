"""Searching for a stock, and its page."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from bokgi.app import recording
from bokgi.app.stocks import stock_on
from bokgi.app.watchlist import watched_stocks
from bokgi.collector.files.importer import store_tables
from bokgi.domain.hangul import keystrokes
from bokgi.lib.text.words import Words
from bokgi.trader.entries import reverse_entry
from tests.support import hand_made
from tests.support.browser import SCREENS, WAIT_MS, visit
from tests.support.markets import desk_at, small_market
from tests.support.web import PLANTED, TOKEN, log_in, submit

CODE, NAME = small_market()["instruments"].select("code", "name").row(0)
INITIALS = "".join(keystrokes(syllable)[0] for syllable in NAME)


def test_a_miss_offers_links_and_a_trade_is_refused_on_it(client):
    assert CODE in [one["stock"] for one in client.get("/api/search", params={"q": INITIALS}).json()["matches"]]
    for path in (f"/stocks?q={INITIALS}", f"/stocks/{INITIALS}"):
        page = client.get(path)
        assert (page.status_code, f'href="/stocks/{CODE}"' in page.text, "<img src=x" in page.text) == (
            200,
            True,
            False,
        )
    assert "No stock is known" in client.get("/stocks/뷁뷁뷁").text
    refused = client.post("/api/actions/buy", json={"stock": NAME, "shares": "1", "price": "1000"})
    assert (refused.status_code, "Near matches" in refused.json()["error"]) == (400, True)


def test_a_holiday_keeps_the_form(client):
    page = client.get(f"/stocks/{CODE}?date=2026-03-29&lang=ko").text
    assert 'name="date" value="2026-03-29"' in page
    assert re.search(r'role="alert">[^<]*[가-힣]', page)


def test_research_starts_for_the_pages_date_and_each_teams_latest_is_shown(client):
    form = client.get(f"/stocks/{CODE}?date=2026-03-27").text.split('action="/actions/research"')[1].split("</form>")[0]
    sent = dict(re.findall(r'name="(stock|date)" value="([^"]*)"', form))
    client.headers.pop("authorization")
    log_in(client)
    for fields in ({"date": "2026-03-26"}, {"team": "panel"}, {}):
        submit(client, "research", **sent | fields)
    studies = client.get(f"/api/stocks/{CODE}?date=2026-03-27").json()["team_studies"]
    assert (list(studies), all("2026-03-27" in run for run in studies.values())) == (["quick", "panel"], True)
    assert all(f"/reports/{run}" in client.get(f"/stocks/{CODE}?date=2026-03-30").text for run in studies.values())
    assert list(client.get(f"/api/stocks/{CODE}?date=2026-03-26").json()["team_studies"]) == ["quick"]


def test_watching_shows_on_the_search_page(client):
    client.post("/api/actions/watch", json={"stock": CODE}).raise_for_status()
    assert [one["code"] for one in client.get("/api/watchlist").json()] == [CODE]
    assert f'href="/stocks/{CODE}"' in client.get("/stocks").text
    assert [client.post("/api/actions/unwatch", json={"stock": CODE}).status_code for _ in range(2)] == [200, 400]


def test_a_holdings_buttons_name_its_account_while_only_one_has_it(client, desk):
    def links():
        return re.findall(r'href="/actions/sell\?([^"]*)"', client.get(f"/stocks/{CODE}").text)

    client.post("/api/actions/open_account", json={"name": "isa"}).raise_for_status()
    recording.buy(desk, CODE, "1", "10000", "2026-03-30", force=True, account="isa")
    assert "account=isa" in links()[0]
    recording.buy(desk, CODE, "1", "10000", "2026-03-30", force=True)
    assert "account=" not in links()[0]
    recording.sell(desk, CODE, "1", "10000", "2026-03-31", force=True, account="isa")
    assert "account=real" in links()[0]


def test_trades_follow_a_split_and_a_page_knows_nothing_later(tmp_path):
    after = {"close": 10_000, "shares": 5 * hand_made.SHARES, "change_pct": 0.0}
    bars = hand_made.stock("000010", [50_000] * 5 + [after] * 3)
    with closing(desk_at(tmp_path)) as desk:
        store_tables(hand_made.market_tables(bars), desk.lake, desk.calendar())
        recording.deposit(desk, "1000000", date=str(hand_made.day(-7)))
        recording.buy(desk, "000010", "10", "49500", str(hand_made.day(-5)), force=True)
        recording.buy(desk, "000010", "1", "50000", str(hand_made.day(-4)))
        reverse_entry("E3", desk, "real")
        recording.sell(desk, "Stock 000010 (000010)", "20", "10100", str(hand_made.day(-1)), force=True)
        seen = []
        for offset in (-6, -3, 0):
            stock = stock_on(desk, "000010", hand_made.day(offset), None, Words("en"))
            seen.append((stock.holding and stock.holding.shares, [trade.chart_price for trade in stock.trades]))
    assert seen == [(None, []), (10, [49_500]), (30, [9_900, 10_100])]


@pytest.mark.slow
@pytest.mark.parametrize("screen", SCREENS)
def test_a_stock_is_found_watched_and_bought_in_a_browser(desk, screen):
    with visit(desk, SCREENS[screen], locale="ko-KR") as user:
        page = user.page
        user.open("/stocks")
        field = page.get_by_role("combobox").first
        option = page.get_by_role("option").filter(has_text=CODE)

        # A late reply to earlier text is dropped.
        late = []
        page.route("**/api/search?q=zz*", lambda route: late.append(route))
        with page.expect_request("**/api/search?q=zz*"):
            field.fill("zz")
        field.fill(NAME[:-1])
        page.context.new_cdp_session(page).send(
            "Input.imeSetComposition", {"text": INITIALS[-1], "selectionStart": 1, "selectionEnd": 1}
        )
        expect(option).to_contain_text(PLANTED, timeout=WAIT_MS)
        late[0].fulfill(json={"summary": "", "matches": []})
        field.dispatch_event("keydown", {"key": "ArrowDown", "isComposing": True})
        expect(page.get_by_role("option", selected=True)).to_have_count(0)
        user.check_access()
        option.click()
        user.see("전일 대비", PLANTED)

        user.press("관심 등록", taps=2)
        user.see("관심 종목에 추가했습니다")
        assert list(watched_stocks(desk)) == [CODE]
        user.follow("매수 기록")
        field.fill(CODE)
        expect(option).to_be_visible(timeout=WAIT_MS)
        field.press("ArrowDown")
        field.press("Enter")
        expect(field).to_have_value(f"{NAME}{PLANTED} ({CODE})")
        close = stock_on(desk, CODE, None, None, Words("ko")).prices["close"][-1]
        user.fill(shares="1", price=f"{close:.0f}", date="2026-03-31")
        user.press("매수 기록")
        page.wait_for_url("**/account*")
        user.open(f"/stocks/{CODE}")
        user.see("평균 단가", "내 매매 내역 1건")
        expect(page.locator(".chart .scatter .point")).to_have_count(1, timeout=WAIT_MS)
        expect(page.locator(".xtick").first).to_have_text(re.compile(r"\d+월 \d+일"))
        user.check_access()

        user.open(f"/stocks?q={INITIALS}")
        user.see("이 종목을 찾으시나요?")
        page.go_back()
        user.see("관심 종목 해제")
        page.context.clear_cookies()
        user.press("관심 종목 해제")
        user.fill(token=TOKEN)
        user.press("로그인")
        user.press("관심 종목 해제")
        user.see("관심 종목에서 뺐습니다")
