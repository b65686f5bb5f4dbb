"""What a brief opens with, what it leaves out, and that its words match its figures."""

import polars as pl
import pytest
from msgspec.structs import replace
from polars import col, when

from bokgi.briefing.agents.board import Board
from bokgi.briefing.leads import Morning
from bokgi.briefing.session import session_facts
from bokgi.briefing.stock_flows import stock_flows
from bokgi.briefing.workflow import AGENTS
from bokgi.domain.marking import right_from_open
from bokgi.domain.panels.paths import ThemePaths
from bokgi.gateway.notify.digests import brief_lines
from bokgi.lib.market.materials import read_materials
from bokgi.lib.market.panels import read_korea, read_us
from bokgi.lib.records.watchlist import set_watched
from bokgi.lib.reports.account.holdings import action_line
from bokgi.lib.reports.brief.document import brief_report
from bokgi.lib.text.words import Words
from bokgi_contracts.brief.facts import Gauge, Spread, ThemeDay
from bokgi_contracts.brief.results import Facts
from tests.briefing.support import CALENDAR, DAY, EVE, at, brief, text, world
from tests.briefing.test_agents import linked_lead, morning
from tests.lib.llm.helpers import bokgi

HELD, WATCHED = "DM0002", "DM0003"
WORDS = Words("en")


def bar(code, day):
    return world()["bars"].filter(date=day, code=code).row(0, named=True)


def panels(desk, day):
    snapshot = desk.lake.snapshot(at(day, "16:00"))
    korea = read_korea(snapshot, CALENDAR, day, 70, sized_on=day)
    return snapshot, korea, read_us(snapshot, korea.sessions[0], snapshot.as_of)


def test_the_close_opens_with_the_accounts_day_and_only_the_evening_gives_the_action(desk):
    before, today = bar(HELD, EVE), bar(HELD, DAY)
    assert today["low"] < before["close"]
    bokgi("account", "buy", HELD, 10, before["close"], "--date", EVE, "--stop", today["low"], "--force")
    bokgi("watch", "add", WATCHED)

    close, evening = brief(desk, "close"), brief(desk, "evening")

    title, profit, *others = brief_lines(close, WORDS)
    made = 10 * (today["close"] - before["close"])
    assert close.account.profit == made
    assert title.startswith(f"{DAY} close: your account")
    assert f"{made:+,.0f} won" in profit
    assert f"{bar(WATCHED, DAY)['change_pct']:+.1f}%" in next(line for line in others if "Watchlist" in line)
    assert f"reached its stop of {today['low']:,.0f} won on 03-26." in text(close).partition("## What happened")[0]
    assert close.holdings == ()

    [held] = evening.holdings
    assert held.action == "exit"
    assert action_line(held, WORDS) in brief_report(evening, WORDS).sections[0].blocks[0].items
    assert f"• {action_line(held, WORDS)}" in brief_lines(evening, WORDS)


def test_a_crash_is_the_days_largest_fact_and_stress_is_stated_until_the_next_morning(desk_on):
    crash = when(col("date") >= EVE, index="KOSPI").then(0.9).otherwise(1)
    desk = desk_on(world() | {"indices": world()["indices"].with_columns(col("open", "high", "low", "close") * crash)})

    close, next_morning = brief(desk, "close", EVE), brief(desk, "morning")

    _, largest, stress, *_ = brief_lines(close, WORDS)
    assert largest.startswith(f"KOSPI moved {close.session.indices[0].change:+.2%} today")
    assert stress == WORDS.phrase(close.stress) == WORDS.phrase(next_morning.stress)


def test_a_day_on_which_no_index_moved_much_is_called_quiet(desk_on):
    indices = world()["indices"].sort("index", "date")
    flat = when(date=EVE).then(col("close").shift() * 0.99999).otherwise("close")

    close = brief(desk_on(world() | {"indices": indices.with_columns(close=flat)}), "close", EVE)

    assert WORDS.phrase(close.largest_fact).startswith("No index made half of its usual move")
    assert "-0.00%" not in WORDS.phrase(close.largest_fact)


def test_held_and_overheated_stocks_are_no_ideas_and_a_watched_one_is_flagged(desk, desk_on):
    snapshot, korea, _ = panels(desk, EVE)
    themes = korea.themes[:1]
    held, hot, *_ = (stock.code for stock in stock_flows(korea, themes, snapshot, (), ()))
    churned = when(code=hot).then(col("market_cap") // 5).otherwise("value")
    heated = desk_on(world() | {"bars": world()["bars"].with_columns(value=churned)})
    snapshot, korea, _ = panels(heated, EVE)
    set_watched(heated.journal, {hot: "Hot"}, is_watched=True)

    offered = {stock.code for stock in stock_flows(korea, themes, snapshot, (), {held})}

    assert offered
    assert not offered & {held, hot}
    assert "Hot Overheated" in text(brief(heated, "morning"))


def test_only_a_leaders_business_speaks_for_its_theme_and_only_if_the_theme_went_its_way(desk, desk_on):
    _, korea, _ = panels(desk, DAY)
    paths = ThemePaths(korea)
    best = korea.ranked(korea.theme_excess[-1])[0]
    leaders = [korea.codes[place] for place in korea.baskets[best][:3]]
    code = max(leaders, key=lambda code: korea.returns[-1, korea.column[code]])
    titles = ("단일판매ㆍ공급계약체결", "유상증자결정", "영업(잠정)실적(공정공시)")
    some = world()["disclosures"].head(len(titles))
    filings = some.with_columns(date=EVE, code=pl.lit(code), title=pl.Series(titles))
    snapshot, korea, us = panels(desk_on(world() | {"disclosures": filings}), DAY)
    found = read_materials(snapshot, CALENDAR, paths, at(EVE, "16:00")).found
    filed = {item.event: item for item in found if item.kind == "filing"}

    def credited(material):
        return session_facts(korea, us, [material], snapshot).strongest[0].material

    assert {event: item.moves_theme for event, item in filed.items()} == {
        "contract": True,
        "dilution": False,
        "earnings": True,
    }
    assert credited(filed["contract"]) == filed["contract"].id
    assert credited(filed["earnings"]) is None
    korea.returns[-1, korea.column[code]] = -0.05
    assert credited(filed["contract"]) is None


def test_a_theme_that_only_fell_less_than_the_rest_has_not_surged(desk):
    def surges(market):
        _, korea, us = panels(desk, EVE)
        members = korea.members[next(iter(korea.members))]
        korea.returns[-1] = market
        korea.returns[-1, members] += 0.08
        korea.values[-1, members] *= 10
        return [lead for lead in Morning(DAY, korea, us, (), (), ()).leads() if lead.source == "synthesizer"]

    assert (len(surges(0)), len(surges(-0.1))) == (1, 0)


@pytest.mark.parametrize(("rising", "is_named"), [(3, False), (10, True)])
def test_a_theme_is_broad_only_if_most_of_it_rose(rising, is_named, cycle):
    spread = Spread(members=13, rising=rising, median=-0.01, best="A", best_return=0.3, worst="B", worst_return=-0.1)
    day = ThemeDay(theme="Kites", change=0.012, excess=0.067, excess_5d=0.16, money_ratio=4, spread=spread)
    facts = replace(cycle.facts["close"], session=replace(cycle.close.session, strongest=(day,)))

    assert ("Kites" in WORDS.phrase(AGENTS["ranker"].by_rules(Board(facts)).says[0])) == is_named


def test_the_sides_of_a_fork_between_two_sector_leads_have_two_names():
    [fork] = morning(linked_lead(), linked_lead(direction="DOWN", expected=-0.02))["synthesizer"].forks
    assert [(side.focus, side.direction) for side in fork.viewpoints] == [("rise", "UP"), ("fall", "DOWN")]


def test_a_night_on_which_the_market_fell_is_not_risk_on():
    def gauge(symbol, z):
        return Gauge(symbol=symbol, level=None, change=z / 100, change_5d=0, change_20d=0, usual=0.01, z=z)

    facts = Facts(edition="morning", date=DAY, gauges=(gauge("SPY", -0.3), gauge("VIX", -0.6)))
    assert AGENTS["global_observer"].by_rules(Board(facts)).mood == "MIXED"


def test_the_record_is_from_the_open(cycle):
    up = replace(cycle.close.scorecard[0], direction="UP", verdict="HIT", actual=0.03)
    scorecard = tuple(replace(up, at_open=at_open) for at_open in (0.04, 0.01, None))

    assert right_from_open(scorecard) == [False, True]
    assert "From the open, 1 of this morning's 2 signals" in text(replace(cycle.close, scorecard=scorecard))
