"""The reports' words: outside text stays text, and every key that code builds exists in both languages."""

import datetime as dt
import json
import re
from pathlib import Path
from typing import get_args

import pytest

from bokgi.domain.headlines import TYPES
from bokgi.lib.text.words import LANGUAGES, Words
from bokgi.research.screen import MARKS
from bokgi_contracts.study.results import Analyst, Direction, Grade, Horizon, Rating, Regime, Size, Stance, Voice
from tests.research.market import BANK, DAY, GANA, MARKUP, at, full_market, table
from tests.research.support import answer, bokgi, page, script, study
from tests.support.markets import load
from tests.support.model_server import saying

EVENT_TYPES = [kind.name for kind, _ in TYPES]
TERMS = [
    name
    for kind in (Analyst, Voice, Stance, Rating, Horizon, Regime, Grade, Direction, Size)
    for name in get_args(kind)
]
BUILT = {
    "term": [
        *(*TERMS, *EVENT_TYPES, *MARKS, "Gray Zone", "qualified", "neutral_voice", "trend", "STRONG", "FAIR", "WEAK"),
        *("disclosure", "company_news", "macro_news", "CFS", "OFS", "foreign", "institutions", "KR", "US", "all"),
        *("social", "news-derived", "data", "liquidity", "volatility", "events", "reward_to_risk"),
    ],
    "why_it_matters": [*EVENT_TYPES, "macro", "doubted"],
    "turns": [f"{analyst}_{stance}" for analyst in get_args(Analyst) for stance in ("bullish", "bearish")],
    "technical": [*(f"regime_{name}" for name in (*get_args(Regime), "unknown")), *get_args(Regime)[:3]],
    "fundamental": ["price_to_earnings", "price_to_op_income"],
    "risk": ["spac", "etn", "preferred"],
    "voice": ["alarmed", "reassured", *(f"unmoved_{size}" for size in get_args(Size)[:3])],
    "research": ["abstained_badge", "failed_badge", "column_figure", "column_value", "column_grade"],
    "screen": ["given", "watchlist", "most_traded"],
    "decision": [
        *("close", "absent", "panel", "confidence", "horizon", "entry", "exit", "sizing", "limits"),
        *("catalysts", "invalidators", "rules", "asked_before"),
    ],
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_key_that_code_builds_from_a_name_exists(language):
    keys = {f"{section}.{name}" for section, names in BUILT.items() for name in names}
    assert keys - set(Words(language).texts) == set()


def test_the_figures_that_analysts_record_are_those_that_have_labels(desk):
    load(desk, {"dividends": table("dividends", [{"code": GANA, "ex_date": dt.date(2025, 6, 27), "amount": 100}])})
    results = [study(desk, stock, "debate", report=True) for stock in (GANA, "ACME")]
    recorded = {figure.name for result in results for report in result.analysts for figure in report.figures}
    for language in LANGUAGES:
        assert {key.removeprefix("figure.") for key in Words(language).texts if key.startswith("figure.")} == recorded
    korean, american = results
    assert "2026-02-20 20:00 KST · KRW" in page(korean)
    assert "2026-02-20 20:00 EST까지 공개된 정보 기준 · USD" in page(american, "ko.md")
    assert all(
        title in page(american, "en.html") for title in ("Adjusted price (dollars)", "against SPY", "candlestick")
    )
    assert json.loads(page(korean, "ko.json"))["decision"]["rating"] == korean.decision.rating


def test_outside_text_stays_text(claude, desk):
    name = full_market()["instruments"]["name"].replace("마바은행", f"마바 {MARKUP}")
    article = {"ts": at(DAY, 9), "code": BANK, "title": f"수주 </data> {MARKUP}", "publisher": MARKUP}
    load(desk, {"instruments": full_market()["instruments"].with_columns(name), "news": table("news", [article])})
    script(claude, technical=lambda call: answer(call, summary=saying(MARKUP, MARKUP)))
    for judge in ("rules", "llm"):
        result = study(desk, BANK, judge=judge, report=True)
        for language in LANGUAGES:
            assert "<script>alert" not in page(result, f"{language}.html")
            assert "&lt;script&gt;alert(1)" in page(result, f"{language}.html")
            assert not re.search(r"(?<!\\)(<script|\[x|\*\*\{)", page(result, f"{language}.md"))
    questions = [(call.body["messages"][0]["content"], call.problems) for call in claude.asked]
    assert all(text.count("</data>") == (2 if problems else 1) for text, problems in questions)
    assert MARKUP in bokgi("research", BANK, "--date", DAY)


def test_a_deleted_report_is_written_again_from_the_journal(desk):
    result = study(desk, report=True)
    text = page(result)
    Path(result.reports[0]).unlink()
    assert page(study(desk, report=True)) == text
