"""Naver's articles never reach a model. Each test plants a marked headline and searches every request for it."""

import json

import polars as pl
import pytest

from bokgi.app.submit import run_here, submit
from bokgi.collector.writer import write as write_rows
from bokgi.lib.llm.cases import Case
from bokgi.lib.llm.sheet import Sheet
from bokgi.lib.llm.withholding import WITHHELD, RestrictedHeadlines
from bokgi.lib.store.lake.tables import TABLES
from bokgi.lib.text.words import Words
from bokgi_contracts.discovery.events import Trigger
from bokgi_contracts.retro.events import RetroTrigger
from tests.briefing.support import DAY, EVE, at, brief, world
from tests.research.reviews import market as held
from tests.research.support import study
from tests.support.hand_made import T0, backdrop, day, market_tables, one_leader, stock
from tests.support.markets import desk_at, load
from tests.support.model_server import message, use_tool

MARK, OTHER = "NAVERMARK", "OTHERMARK"


def plant(desk, code, when, source="naver_news", title=None):
    mark = MARK if source == "naver_news" else OTHER
    title = title or (f"{mark}  대규모 공급계약 체결" if source == "naver_news" else f"{mark} 자사주 소각 결정")
    rows = [
        {"ts": when, "title": f"{title} - 가나일보", "summary": mark, **about}
        for about in ({"code": code}, {"region": "kr"})
    ]
    news = pl.DataFrame(rows, schema=TABLES["news"].columns).with_columns(known_at="ts", source=pl.lit(source))
    write_rows(desk.lake, {"news": news})


def sent(claude):
    return json.dumps([call.body for call in claude.asked], ensure_ascii=False)


@pytest.fixture
def curious(claude):
    """A model that looks up the stock's news where it may, and then refuses, so the rules' views are passed on."""

    def script(call):
        tools = [tool["name"] for tool in call.body.get("tools", ())]
        if "company_news" in tools and len(call.body["messages"]) == 1:
            return use_tool("company_news", code=call.cases[0].get("code", "000010"), days=30)
        return message("No.", stop_reason="refusal")

    claude.script = script
    return claude


@pytest.fixture
def holder(tmp_path):
    desk = load(desk_at(tmp_path / "home"), held.tables())
    plant(desk, held.RISER, at(day(-32), "10:00"))
    plant(desk, held.RISER, at(day(-1), "10:00"), title=f"{MARK} 유상증자 결정에 급락")
    plant(desk, held.RISER, at(day(-1), "11:00"), "bigkinds")
    return desk


def test_a_study_by_rules_reads_them_and_one_by_a_model_does_not(holder, curious):
    assert MARK in repr(study(holder, held.RISER, date=T0, judge="rules"))

    judged = study(holder, held.RISER, "debate", date=T0, judge="llm")

    assert any(OTHER in str(call.tool_results) for call in curious.asked)
    assert any(call.cases[0].get("said_so_far") for call in curious.asked)
    assert MARK not in sent(curious) + repr(judged)


def test_a_review_and_a_postmortem_withhold_what_a_stored_study_quotes(holder, curious):
    study(holder, held.RISER, "debate", date=day(-31), judge="rules")
    held.buy(holder, held.RISER)

    assert MARK in repr(held.review(holder, judge="llm"))
    held.trade(holder, "sell", held.RISER, 16_500, T0)
    held.postmortem(holder, judge="llm")

    assert all(Words("en").phrase(WITHHELD) in str(call.cases) for call in curious.asked)
    assert {"closed" in call.cases[0] for call in curious.asked} == {True, False}
    assert OTHER in sent(curious)
    assert MARK not in sent(curious)


def test_an_earlier_copy_of_theirs_does_not_hide_another_vendors(tmp_path, curious):
    desk = load(desk_at(tmp_path / "home"), held.tables())
    plant(desk, held.RISER, at(T0, "10:00"), title="같은 기사, 대규모 공급계약 체결")
    plant(desk, held.RISER, at(T0, "11:00"), "gdelt", title="같은 기사, 대규모 공급계약 체결")

    study(desk, held.RISER, "debate", date=T0, judge="llm")

    assert any("같은 기사" in str(call.cases) for call in curious.asked)
    assert MARK not in sent(curious)


def test_discovery_shows_a_model_only_the_other_news_of_a_position(tmp_path, curious):
    desk = load(desk_at(tmp_path / "home"), one_leader())
    code = run_here(Trigger(date=T0, judge="rules"), desk).selected.code
    others = [stock(other, [1000], day(1)) for other in ("000020", "000030")]
    load(desk, market_tables(stock(code, [1120, 1130], day(1)), *others, macro=backdrop(last=day(1))))
    plant(desk, code, at(day(1), "10:00"))
    plant(desk, code, at(day(1), "09:00"), "bigkinds")

    result = run_here(Trigger(date=day(1), judge="llm"), desk)

    assert result.positions, result.problem
    assert OTHER in sent(curious)
    assert MARK not in sent(curious) + repr(result)


def test_briefs_and_the_retrospective_after_briefs_by_rules(tmp_path, curious):
    tables = {name: rows for name, rows in world().items() if name != "news"}
    desk = load(desk_at(tmp_path / "home"), tables)
    largest = tables["bars"].filter(date=EVE).sort("market_cap", descending=True)["code"]
    plant(desk, largest[0], at(EVE, "16:00"))
    plant(desk, largest[1], at(EVE, "16:30"), "bigkinds")
    editions = (("evening", EVE), ("morning", DAY), ("close", DAY))
    assert MARK in repr([brief(desk, *edition, judge="rules") for edition in editions])

    submit(RetroTrigger(date=DAY, judge="llm"), desk)
    assert OTHER in sent(curious)
    assert MARK not in sent(curious)
    curious.requests.clear()
    judged = [brief(desk, *edition, judge="llm") for edition in reversed(editions)]

    assert OTHER in sent(curious)
    assert MARK not in sent(curious) + repr(judged[1:])


def test_a_shortened_quotation_is_withheld_and_a_name_is_not(tmp_path):
    desk = load(desk_at(tmp_path / "home"), held.tables())
    long = f"{MARK} " + "가나다 " * 80
    plant(desk, held.RISER, at(T0, "10:00"), title=long)
    plant(desk, held.RISER, at(T0, "11:00"), title="가나전자")
    sheet = Sheet().stock("가나전자")
    quoting, other = (sheet.event(key, "headline", T0, title) for key, title in (("a", long[:160]), ("b", "Fine.")))

    shown = RestrictedHeadlines(desk.snapshot(T0)).removed_from(Case("a", sheet.facts, {}))

    assert {name for name, fact in shown.facts.items() if fact == sheet.facts[name]} == {"name", other}
    assert shown.facts[quoting].value == WITHHELD
