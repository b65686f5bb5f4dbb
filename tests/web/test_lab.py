"""The lab's pages and actions."""

import csv
import html
import io
import re

import pytest

from bokgi.app.backtests import backtest_names, read_backtest
from bokgi.app.heavy_jobs import heavy_job
from bokgi.app.scans import EXAMPLES
from bokgi.app.strategy_editing import check_rules
from bokgi.domain.errors import BadInput
from bokgi.lab.freshness import is_measured
from bokgi.lab.trials import tried_digests
from bokgi.lib.records.following import followed
from tests.support.browser import SCREENS, visit
from tests.support.web import PLANTED, TOKEN, submit

RULES = """[universe]
size = 30

[score]
formula = "close / lag(close, 5)"

[trade]
hold_sessions = 5
"""


def text_of(page):
    assert "<img src=x" not in page.text
    assert "`" not in page.text.partition("<main")[2].partition("</main>")[0]
    return html.unescape(page.text)


@pytest.mark.parametrize(
    ("right", "wrong", "line"),
    [
        ("size = 30", "size = ", 2),
        ("size = 30", "sise = 30", 2),
        ("lag(close", "lag(clos", 5),
        ("hold_sessions = 5", "hold_sessions = -5", 8),
        ("hold_sessions = 5", 'hold_sessions = """5', 8),
        ("= 5\n", '= 5\n[walk_forward.grid]\n"trade.hold_sessions" = [0]\n', 10),
    ],
)
def test_a_mistake_in_a_strategy_names_its_line(right, wrong, line):
    with pytest.raises(BadInput, match=f"^Line {line}: "):
        check_rules(RULES.replace(right, wrong))


def test_a_strategy_is_saved_whole_or_not_at_all_and_overwrites_nothing_unseen(person, desk):
    assert 'value="my-v6"' in person.get("/lab/strategies/v6/rules").text
    assert "Saved mine" in submit(person, "save_strategy", name="mine", rules=RULES.replace("\n", "\r\n")).text
    path = desk.strategies.path("mine")
    version = person.get("/api/rules?strategy=mine").json()["version"]
    changed = RULES.replace("30", "20")
    refusals = {
        "Line 4: sise": {"rules": "\r\n\r\n" + RULES.replace("size", "sise"), "replaces": version},
        "lag(►clos,": {"rules": RULES.replace("lag(close", "lag(clos"), "replaces": version},
        "64 KB": {"rules": RULES + "#" * 66_000, "replaces": version},
        "would lose them": {"rules": changed},
        "shipped strategy's name": {"rules": changed, "name": "v6"},
        "not a strategy's name": {"rules": changed, "name": "../mine"},
    }
    for why, fields in refusals.items():
        page = submit(person, "save_strategy", **{"name": "mine", **fields})
        assert (page.status_code, why in text_of(page), fields["rules"] in text_of(page)) == (400, True, True), why
    assert path.read_bytes() == RULES.encode()
    submit(person, "save_strategy", name="mine", rules=changed, replaces=version)
    assert path.read_text() == changed
    path.write_text("[universe")
    assert "Line 1" in text_of(person.get("/lab/strategies/mine/rules"))
    assert "invalid" in text_of(person.get("/backtests"))


def test_a_value_out_of_bounds_is_explained_in_korean():
    with pytest.raises(BadInput) as refusal:
        check_rules(f"{RULES}stop_loss = 7\n")
    assert "trade.stop_loss 값(7)은 1보다 작아야 합니다." in refusal.value.worded("ko")


def test_a_copy_is_a_draft_that_no_measuring_reads_until_its_first_line_goes(person, desk):
    editor = text_of(person.get("/lab/strategies/trend/rules"))
    rules = re.search(r"(?s)<textarea[^>]*>\s*(.*?)</textarea>", editor)[1].replace("size = 200", "size = 20")
    assert "A draft has no measured record" in submit(person, "save_strategy", name="mine", rules=rules).text
    digest = desk.strategies.rules("mine").digest
    assert "A draft has no measured record" in submit(person, "measure").text
    assert digest not in tried_digests(desk.journal)

    desk.strategies.path("mine").write_text(rules.partition("\n")[2])
    assert (desk.strategies.rules("mine").digest, is_measured(desk)) == (digest, False)
    submit(person, "measure")
    assert digest in tried_digests(desk.journal)


def test_a_backtest_is_a_trial_that_stops_short_and_can_be_compared_and_downloaded(person, desk):
    submit(person, "save_strategy", name="mine", rules=RULES)
    with heavy_job():
        assert submit(person, "backtest", strategy="mine").status_code == 409
    assert "are held back" in text_of(submit(person, "backtest", strategy="mine", placebos="0"))
    assert desk.strategies.rules("mine").digest in tried_digests(desk.journal)
    assert "This is look 1" in text_of(submit(person, "backtest", strategy="mine", placebos="0", reveal="true"))
    names = [name for name in backtest_names(desk) if name.startswith("mine.")]
    short = read_backtest(desk, names[0])
    compared = person.get("/api/comparison", params={"names": ",".join(names)}).json()
    assert compared["dates"][-1] == str(short.last)
    assert compared["results"][0]["total_return"] == pytest.approx(short.metrics.total_return, abs=1e-4)
    assert compared["kospi"]["total_return"] == pytest.approx(short.metrics.kospi_return, abs=1e-4)
    assert "data-figure" in text_of(person.get("/lab/comparison", params=dict.fromkeys(names, "true")))
    assert f"of {len(short.trades)}," in text_of(person.get(f"/backtests/{names[0]}/trades"))
    rows = list(csv.DictReader(io.StringIO(person.get(f"/backtests/{names[0]}/trades.csv").text)))
    assert [row["name"] for row in rows] == [trade.name for trade in short.trades]
    (desk.reports / "backtests" / f"{names[0]}.json").write_text("{")
    listing = text_of(person.get("/lab/results"))
    assert ("cannot be read" in listing, names[1] in listing) == (True, True)


def test_a_scan_links_its_stocks_and_a_mistake_keeps_the_form(person):
    for screen in EXAMPLES.values():
        page = text_of(person.get("/lab/scan", params={"where": screen.where, "rank": screen.rank}))
        assert "There is no" not in page
    saved = text_of(submit(person, "save_scan", name="big", where="close > 0"))
    assert ("/stocks/DM" in saved, ">Market cap</th>" in saved) == (True, True)
    assert "already" in submit(person, "save_scan", name="big").text
    for query in ({"where": "market_cap > 5억 and pbrr < 1"}, {"date": "2026-03-28"}, {"top": "0"}, {"name": "none"}):
        page = person.get("/lab/scan", params=query)
        assert (page.status_code, 'role="alert"' in text_of(page)) == (200, True), query
    assert "비슷한 이름: market_cap" in person.get("/lab/scan", params={"where": "시가총액 > 1조", "lang": "ko"}).text
    assert "5억 and ►pbrr" in person.get("/lab/scan", params={"where": "market_cap > 5억 and pbrr < 1"}).text


def test_a_factor_is_a_trial_and_is_kept(person, desk):
    before = tried_digests(desk.journal)
    assert "are held back" in text_of(submit(person, "factor", formula="ret", hold="5"))
    assert len(tried_digests(desk.journal) - before) == 1
    [name] = person.get("/api/factors").json()
    assert name in person.get("/lab/factors").text


def test_measuring_names_the_strategies_that_it_measured(person):
    assert "Measured the records of v6" in text_of(submit(person, "measure"))


def test_following_shows_the_record_first_and_can_be_stopped(person, desk):
    grade = person.get("/api/strategies").json()[0]["grade"]
    warning = {"behind": "is behind KOSPI", "unproven": "may be luck", "unmeasured": "no measured record"}[grade]
    page = text_of(person.get("/actions/follow?strategy=v6"))
    assert (warning in page, "<select" in page) == (True, False)
    assert warning in text_of(submit(person, "follow", strategy="v6", capital="500만"))
    assert followed(desk)["picks"] == ("v6", 5_000_000)
    assert "Nothing was sold" in submit(person, "unfollow", strategy="v6").text
    assert followed(desk) == {}


@pytest.mark.slow
@pytest.mark.parametrize("screen", SCREENS)
def test_an_idea_goes_from_a_scan_to_being_followed(desk, screen):
    with visit(desk, SCREENS[screen]) as user:
        user.open("/lab/scan")
        user.follow("Volume surge")
        user.fill(where="close > 0")
        user.press("Scan")
        user.see(PLANTED)
        user.check_access()

        user.open("/lab/strategies/core/rules")
        long_rules = RULES + "# 긴 메모를 적어 둡니다.\n" * 40
        user.fill(name="mine", rules=long_rules.replace("size", "sise"))
        user.press("Save the strategy")
        user.see("Line 2: sise")
        user.check_access()
        user.fill(rules=long_rules)
        user.page.context.clear_cookies()
        user.press("Save the strategy")
        user.fill(token=TOKEN)
        user.page.keyboard.press("Enter")
        user.press("Save the strategy", taps=2)
        user.see("Saved mine")
        assert desk.strategies.text("mine") == long_rules

        user.unfold("More options")
        user.fill(placebos="0")
        user.press("Run the backtest", taps=2)
        user.see("are held back")
        assert sum(name.startswith("mine.") for name in backtest_names(desk)) == 1
        user.follow("Trades")
        user.see(PLANTED)
        with user.page.expect_download() as download:
            user.follow("Download as CSV")
        assert download.value.suggested_filename.endswith(".trades.csv")
        user.page.go_back()
        user.follow("Compare results")
        user.see("Over the sessions")
        user.check_access()

        user.open("/lab/strategies/mine")
        user.follow("Follow")
        user.see("no measured record")
        user.press("Follow it", taps=2)
        user.see("You now follow mine")
        user.check_access()
