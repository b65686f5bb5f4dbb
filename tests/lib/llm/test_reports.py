"""What the daily report says of Claude."""

import html
from pathlib import Path

import pytest

from bokgi.lib.llm.answers import MAX_STATEMENT_CHARACTERS
from bokgi.lib.reports.discovery.document import daily_report
from bokgi.lib.reports.render.markdown import to_markdown
from bokgi.lib.store import wire
from bokgi.lib.text.words import Words
from bokgi_contracts.discovery.events import ReportPublished
from tests.lib.llm.helpers import GANA, bokgi, run
from tests.support.hand_made import T0, backdrop, day, market_tables, stock
from tests.support.model_server import saying, sound_answer
from tests.support.strategies import add_strategy

MARKUP = "<script>alert(x)</script> [red]y[/red] ![i](javascript:z) \x1bc\n# heading"
WIDE = """
[universe]
size = 200
[gates.D3]
stock_rs_above = 0
[score]
terms = { stock_rs = 1.0 }
[trade]
picks = 20
hold_sessions = 20
"""


def report(home, ending):
    [path] = (home / "reports").rglob(f"*{ending}")
    return Path(path).read_text("utf-8")


def test_a_pass_and_a_rejection_are_reported_in_each_language_with_claudes_words_as_text(claude, home):
    def answer(shown):
        if "candidates" in shown:
            return sound_answer(shown, verdict="NEGATIVE", picks=[], summary=saying(MARKUP, "모두 의심스럽습니다."))
        invents = "l2_scenario" in shown and shown["id"] == GANA
        return sound_answer(shown, **{"evidence": ["target"]} if invents else {})

    claude.answer = answer
    terminal = bokgi("discover", T0, "--judge", "llm").output
    assert "[red]y[/red]" in terminal
    assert "\x1b" not in terminal
    page = report(home, ".en.html")
    assert "<script>alert" not in page
    assert f"The model passed on every candidate. {MARKUP}" in html.unescape(page)
    english, korean = report(home, ".en.md"), report(home, ".ko.md")
    assert r"\<script\>alert(x)\</script\> \[red\]y\[/red\] !\[i\](javascript:z)" in english
    assert "\n# heading" not in english
    assert "\x1b" not in english
    assert "The rules alone would have decided otherwise: 가나전자 (000010)." in english
    assert "The rules would take 가나전자: " in english
    assert "Model: no pick · rules: 가나전자" in english
    assert "The rules' verdict stands in 1 case (D2: 가나전자)." in english
    assert english.endswith("Model: 8 calls, 12,000 tokens in and 1,600 out, \\$0.0328.\n")
    assert "A model's sentences here are its opinion." in english
    assert "모두 의심스럽습니다." in korean
    assert "alert" not in korean


@pytest.mark.slow
def test_the_wordiest_llm_run_with_a_large_book_fits_in_one_message(claude, desk_with):
    stocks = [stock(f"{number:05}0", [1000] * 60 + [1100] * 10) for number in range(1, 61)]
    desk = desk_with(market_tables(*stocks, macro=backdrop()))
    mine = add_strategy(desk, text=WIDE)
    for offset in (-3, -2, -1):
        run(desk, day(offset), strategy=mine, judge="rules")
    longest = saying(*["긺" * MAX_STATEMENT_CHARACTERS] * 2)

    def contrary(shown):
        dropped = "rs_20d" in shown and shown["id"] > "000250"
        changes = {"verdict": "WARN"} if "alpha" in shown else {"verdict": "NEUTRAL"} if dropped else {}
        return sound_answer(shown, summary=longest, **changes)

    claude.answer = contrary
    result = run(desk, strategy=mine, judge="llm")
    assert (result.status, len(result.positions), result.model.differing) == ("SELECTED", 60, 95)
    assert len(wire.encode(ReportPublished(run_id=result.run_id, result=result))) < wire.MAX_MESSAGE_BYTES
    assert {held.status for held in result.positions} == {"WARN"}
    page = to_markdown(daily_report(result, Words("en")))
    assert f"{95 - len(result.model.differences)} more differences" in page
    assert "Its words are left out" in page
