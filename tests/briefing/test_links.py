"""Links from US sectors to Korean themes: found where they were planted, and not where luck would put them."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pytest

from bokgi.briefing.agents.board import Board
from bokgi.briefing.agents.observers import OBSERVERS, STANDS_OUT
from bokgi.briefing.leads import Morning
from bokgi.briefing.workflow import AGENTS
from bokgi.domain.cycle import US
from bokgi.domain.panels.america import GAUGES, UsPanel
from bokgi.domain.panels.korea import INDICES, KoreanPanel
from bokgi.domain.panels.links import find_followers
from bokgi.domain.panels.paths import ThemePaths
from bokgi.domain.us_market import MEMBERS, SECTOR_MEMBERS
from bokgi.lib.market.panels import LINK_SESSIONS, read_korea, read_us
from bokgi_contracts.brief.results import Facts
from tests.briefing.support import CALENDAR, DAY, EVE, at

SESSIONS = CALENDAR.sessions(CALENDAR.shift(EVE, -LINK_SESSIONS), EVE)
SYMBOLS = list(dict.fromkeys((*GAUGES, *SECTOR_MEMBERS, *MEMBERS)))
THEMES = 60
SIZE = 5


def made_up_us(seed):
    """Fat-tailed funds that share the market's move. Chips have twice its beta, and jump on the last night."""
    random = np.random.default_rng(seed)
    sessions = US.sessions(SESSIONS[0] - dt.timedelta(21), EVE)
    market = 0.01 * random.standard_normal(len(sessions))
    returns = {symbol: market + 0.007 * random.standard_t(4, len(sessions)) for symbol in SYMBOLS}
    returns |= {"SPY": market, "SMH": returns["SMH"] + market}
    returns["SMH"][-1] = 2 * market[-1] + 0.06
    closes = {symbol: np.cumprod(1 + moves) for symbol, moves in returns.items()}
    return UsPanel(sessions, closes, dict.fromkeys(SYMBOLS, np.ones(len(sessions))))


def made_up_korea(seed, planted):
    """Sixty themes of five stocks, largest first. `planted` adds daily moves to the themes with these numbers."""
    random = np.random.default_rng([seed, 1])
    themes = 0.007 * random.standard_t(4, (len(SESSIONS), THEMES))
    for number, moves in planted.items():
        themes[:, number] += np.nan_to_num(moves)
    returns = np.repeat(themes, SIZE, 1) + 0.01 * random.standard_normal((len(SESSIONS), THEMES * SIZE))
    codes = [f"{place:06}" for place in range(THEMES * SIZE)]
    return KoreanPanel(
        sessions=SESSIONS,
        codes=codes,
        names=codes,
        boards=["KOSPI"] * len(codes),
        market_caps=np.arange(len(codes), 0.0, -1),
        returns=returns,
        at_open=np.zeros_like(returns),
        values=np.ones_like(returns),
        members={f"T{number}": range(number * SIZE, (number + 1) * SIZE) for number in range(THEMES)},
        index_closes=dict.fromkeys(INDICES, np.full(len(SESSIONS), np.nan)),
    )


def chips(us):
    """What the chip fund made each night beyond its beta."""
    return us.nights("SMH", SESSIONS) - 2 * us.nights("SPY", SESSIONS)


def shuffled(us, seed):
    """The same US sessions, each whole, in another order."""
    order = np.random.default_rng(seed).permutation(len(us.sessions) - 1)
    steps = {symbol: (closes[1:] / closes[:-1])[order] for symbol, closes in us.closes.items()}
    closes = {symbol: np.cumprod([1, *np.nan_to_num(moves, nan=1)]) for symbol, moves in steps.items()}
    return replace(us, closes=closes)


def sector_signals(korea, us, day):
    # The rules name no other sector, and measuring links takes most of the time.
    sectors = tuple(item for item in us.sectors(us.rows(korea.sessions[-1], day)) if abs(item.z or 0) >= STANDS_OUT)
    facts = Facts(edition="morning", date=day, sectors=sectors, leads=Morning(day, korea, us, sectors, (), ()).leads())
    views = {agent.name: agent.by_rules(Board(facts)) for agent in OBSERVERS}
    calls = AGENTS["synthesizer"].by_rules(Board(facts, views)).calls
    return [(call.driver, call.target, call.direction) for call in calls if call.source == "sector"]


def followers(korea, us):
    return find_followers(korea, us, "SMH", len(SESSIONS))


def test_planted_links_give_signals_and_shuffled_nights_give_almost_none():
    real = []
    by_luck = []
    for seed in range(10):
        us = made_up_us(seed)
        korea = made_up_korea(seed, {20: 0.6 * chips(us), 40: 0.6 * chips(us)})
        real += sector_signals(korea, us, DAY)
        by_luck += sector_signals(korea, shuffled(us, seed), DAY)

    assert sorted(real) == [("SMH", "T20", "UP")] * 10 + [("SMH", "T40", "UP")] * 10
    assert len(by_luck) <= 0.05 * len(real)


def test_a_links_slope_is_the_planted_one_and_a_move_that_beta_explains_implies_nothing():
    us = made_up_us(0)
    [follower] = followers(made_up_korea(0, {20: 0.6 * chips(us)}), us).values()

    assert follower.expected(0.02, market=0) == pytest.approx(0.012, abs=0.002)
    assert follower.expected(0.02, market=0.02) == pytest.approx(0, abs=0.002)


def test_two_wild_days_make_no_link():
    us = made_up_us(0)
    for row in (60, 230):
        us.closes["SMH"][row:] *= 1.25
    korea = made_up_korea(0, {20: np.where(chips(us) > 0.15, 0.28, 0)})
    known = np.isfinite(chips(us))

    assert np.corrcoef(chips(us)[known], korea.daily_excess("T20")[known])[0, 1] > 0.7
    assert followers(korea, us) == {}


def test_a_link_that_stopped_is_none():
    us = made_up_us(0)
    stopped = np.where(np.arange(len(SESSIONS)) < 165, chips(us), 0)

    assert followers(made_up_korea(0, {20: stopped}), us) == {}


def test_a_theme_that_follows_the_us_market_or_is_merely_large_follows_no_sector():
    us = made_up_us(0)
    largest_tenth = dict.fromkeys(range(THEMES // 10), chips(us))

    assert followers(made_up_korea(0, {20: us.nights("SPY", SESSIONS)}), us) == {}
    assert followers(made_up_korea(0, largest_tenth), us) == {}


def test_only_a_company_that_is_large_in_the_market_speaks_for_its_theme():
    paths = ThemePaths(made_up_korea(0, {}))

    assert paths.leads("000100", "T20")
    assert not paths.leads("000104", "T20")
    assert not paths.leads("000250", "T50")


@pytest.mark.slow
def test_shuffled_nights_give_at_most_a_twentieth_of_the_real_markets_sector_signals(real_desk):
    shuffles = 5
    real = 0
    by_luck = 0
    for day in CALENDAR.sessions(dt.date(2025, 7, 1), dt.date(2026, 6, 30)):
        eve = CALENDAR.shift(day, -1)
        snapshot = real_desk.lake.snapshot(at(day, "08:30"))
        korea = read_korea(snapshot, CALENDAR, eve, LINK_SESSIONS, sized_on=eve)
        us = read_us(snapshot, korea.sessions[0], snapshot.as_of)
        real += len(sector_signals(korea, us, day))
        by_luck += sum(len(sector_signals(korea, shuffled(us, [day.toordinal(), n]), day)) for n in range(shuffles))

    assert real >= 10
    assert by_luck / shuffles <= 0.05 * real
