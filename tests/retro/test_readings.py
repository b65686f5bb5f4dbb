"""The rules that read a week: big moves, claims, causes, grades, oversteps and lens cards."""

import dataclasses
import datetime as dt
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from bokgi.domain.calendar import DAY, Calendar, SpecialHours, in_seoul
from bokgi.domain.panels.series import spread_of
from bokgi.lib.market.materials import Materials
from bokgi.lib.reports.retro.charts import flow_reach
from bokgi.retro.agents.base import Board
from bokgi.retro.agents.flow_tracker import check_claim
from bokgi.retro.big_moves import MoveSorter
from bokgi.retro.calls import Call
from bokgi.retro.lenses import _card, grade, record
from bokgi.retro.oversteps import oversteps
from bokgi.retro.workflow import AGENTS
from bokgi_contracts.brief.facts import Material, ThemePath
from bokgi_contracts.brief.results import Graded, MaterialView, SectorView, View
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.retro.results import Record, Tendency
from tests.retro.support import CALENDAR, FIRST, SECOND, case, saturday_desk, week_reader

TUESDAY = FIRST + DAY


@pytest.fixture(scope="module")
def collector(first_home):
    desk = saturday_desk(first_home, FIRST)
    return week_reader(desk, FIRST)


@pytest.fixture(scope="module")
def week(collector):
    return collector.week(())


def material(hours, theme="Drums", **changes):
    """Known so many hours after Tuesday began. That day Drums surged."""
    known_at = in_seoul(TUESDAY, dt.time()) + hours * DAY / 24
    fields = dict.fromkeys(Material.__struct_fields__) | {"id": "m-1", "kind": "news", "title": "An order"}
    fields |= {"date": known_at.date(), "direction": "UP", "moves_theme": True}
    return Material(**fields | changes | {"known_at": known_at, "themes": (ThemePath(theme=theme, path="direct"),)})


def brief(shown=(), kept=(), out_of=(), signals=()):
    kept = tuple(Graded(id=item.id, grade="A", direction="UP") for item in kept)
    agents = {"material_observer": MaterialView(kept=kept), "sector_observer": SectorView(out_of=out_of)}
    return SimpleNamespace(materials=shown, agents=agents, signals=signals)


def sorted_move(panels, theme, found=(), morning=None, evening=None, news_days=()):
    materials = Materials(list(found), 0, frozenset(news_days))
    sorter = MoveSorter(panels, CALENDAR, materials, {TUESDAY: morning}, {TUESDAY - DAY: evening})
    return next(move for move in sorter.moves() if move.id == f"{TUESDAY} {theme}")


def altered(panels, change):
    returns = panels.korea.returns.copy()
    change(returns, panels.korea.baskets, panels.start + 1)
    return dataclasses.replace(panels, korea=dataclasses.replace(panels.korea, returns=returns))


EARLY = material(-4)


@pytest.mark.parametrize(
    ("morning", "evening", "fate"),
    [
        (None, None, ("no_brief", None)),
        (brief(), brief(), ("collection", "material")),
        (brief(), brief([EARLY]), ("evening", "material")),
        (brief([EARLY]), brief([EARLY]), ("observer", "material")),
        (brief([EARLY], [EARLY]), None, ("synthesizer", "link")),
    ],
)
def test_a_knowable_move_names_the_stage_that_dropped_it(collector, morning, evening, fate):
    move = sorted_move(collector.panels, "Drums", [EARLY], morning, evening)
    assert (move.kind, move.material, move.dropped_by, move.missed) == ("knowable", "m-1", *fate)


@pytest.mark.parametrize(("direction", "dropped_by"), [("UP", None), ("DOWN", "collection")])
def test_a_move_that_we_called_was_dropped_by_nobody(collector, direction, dropped_by):
    signal = SimpleNamespace(direction=direction, members=collector.panels.korea.basket_codes("Drums"))
    move = sorted_move(collector.panels, "Drums", [EARLY], brief(signals=[signal]))
    assert (move.called, move.dropped_by) == (direction == "UP", dropped_by)


@pytest.mark.parametrize(
    ("found", "news_days", "kind", "why"),
    [
        ([material(8.5)], [], "knowable", "material"),
        ([material(8.6)], [], "new_during_day", "new"),
        ([material(20, kind="filing")], [], "cannot_tell", "undated"),
        (
            [material(20), material(-4, direction="DOWN"), material(-4, "Kites")],
            [TUESDAY],
            "cannot_tell",
            "nothing_found",
        ),
        ([material(-120)], [], "cannot_tell", "no_news"),
    ],
)
def test_a_move_is_sorted_by_when_its_cause_was_public(collector, found, news_days, kind, why):
    move = sorted_move(collector.panels, "Drums", found, brief(), news_days=news_days)
    assert (move.kind, move.why.key, bool(move.dropped_by)) == (kind, f"moves.{why}", kind == "knowable")


@pytest.mark.parametrize(("out_of", "fate"), [((), ("observer", "material")), (("SMH",), ("synthesizer", "link"))])
def test_a_fall_after_its_us_sectors_fall_was_knowable(collector, out_of, fate):
    def fall(returns, baskets, row):
        returns[row, baskets["Chips"]] = -0.025

    move = sorted_move(altered(collector.panels, fall), "Chips", morning=brief(out_of=out_of))
    assert (move.kind, move.sector, move.excess < 0, move.dropped_by, move.missed) == ("knowable", "SMH", True, *fate)


def test_a_theme_that_always_doubles_the_market_is_just_the_market(collector):
    def crash(returns, baskets, row):
        returns[row] = -0.07
        returns[:, baskets["Ropes"]] = 2 * returns.mean(1)[:, None]

    assert sorted_move(altered(collector.panels, crash), "Ropes").kind == "market"


def flow_of(week, excess, *members, **changes):
    rest = sorted(members, reverse=excess > 0)[1:]
    spread = spread_of({f"M{place}": move for place, move in enumerate(members)})
    figures = {"excess": excess, "spread": spread, "without_leader": sum(rest) / len(rest) if rest else None}
    return replace(week.flows[0], **figures | changes)


@pytest.mark.parametrize(
    ("excess", "members", "direction", "check"),
    [
        (0.05, (0.06, 0.05, 0.04, -0.01), "IN", "BROAD"),
        (0.05, (0.30, -0.01, -0.02, 0.01), "IN", "CONCENTRATED"),
        (0.08, (0.30, 0.001, 0.002, 0.003), "IN", "CONCENTRATED"),
        (0.05, (0.06, 0.05, 0.04, -0.01), "OUT", "CONTRADICTED"),
        (0.002, (-0.05, -0.06, -0.04, -0.07), "OUT", "BROAD"),
        (0.05, (), "IN", "UNCHECKED"),
    ],
)
def test_a_claim_is_checked_against_the_members(week, excess, members, direction, check):
    assert check_claim(flow_of(week, excess, *members), direction).check == check


def test_a_flat_fund_whose_holdings_all_fell_is_claimed_beside_the_three_weakest(week):
    weak = [flow_of(week, -0.09, subject=symbol) for symbol in ("XLE", "XLV", "TAN", "XBI")]
    hidden = flow_of(week, 0.001, -0.05, -0.06, -0.04, -0.07, subject="ITA")
    claims = AGENTS["flow_tracker"].by_rules(Board(replace(week, flows=(hidden, *weak)), SECOND, {})).claims
    assert [(claim.subject, claim.direction) for claim in claims[2:]] == [("TAN", "OUT"), ("ITA", "OUT")]


@pytest.mark.parametrize(
    ("members", "key"),
    [
        ((0.02, 0.03, 0.02), "arrived"),
        ((0.13, -0.1, -0.1), "leader_only"),
        ((-0.01, 0.2, -0.01), "partly_arrived"),
        ((0.06, 0.01, -0.2), "not_arrived"),
    ],
)
def test_a_flow_reaches_a_theme_its_leader_or_neither(week, members, key):
    figures = {"excess": sum(members) / 3, "spread": flow_of(week, 1, *members).spread, "largest_excess": members[0]}
    assert flow_reach(replace(week.flows[0].arrivals[0], **figures), 1)[0] == key


@pytest.mark.parametrize(("hours", "close", "cause"), [(15, 16, "m-1"), (18, 16, None), (15, 14, None)])
def test_news_of_the_evening_after_a_move_is_not_its_cause(week, hours, close, cause):
    calendar = Calendar(hours=frozenset(SpecialHours(day.date, dt.time(9), dt.time(close)) for day in week.days))
    drums = next(flow for flow in week.flows if flow.subject == "Drums")
    stages = {"flow_tracker": SimpleNamespace(claims=[check_claim(drums, "IN")])}
    board = Board(replace(week, materials=(material(hours),)), SECOND, stages, calendar)
    assert AGENTS["material_cause"].by_rules(board).causes[0].material == cause


@pytest.mark.parametrize(("night", "sector"), [(0.02, "SMH"), (-0.02, None)])
def test_a_sector_that_went_the_other_way_before_the_biggest_day_is_not_its_cause(week, night, sector):
    drums = next(flow for flow in week.flows if flow.subject == "Drums")
    lesser_day = replace(week.moves[0], theme="Drums", excess=0.01, sector="SMH")
    days = tuple(replace(day, global_flow=(replace(day.global_flow[0], excess=night),)) for day in week.days)
    stages = {"flow_tracker": SimpleNamespace(claims=[check_claim(drums, "IN")])}
    board = Board(replace(week, days=days, moves=(lesser_day,)), SECOND, stages)
    assert AGENTS["material_cause"].by_rules(board).causes[0].sector == sector


@pytest.mark.parametrize(
    ("direction", "level", "outcome"), [("UP", 0.02, "CONFIRMED"), ("UP", 0.2, "NEITHER"), ("DOWN", -0.02, "REFUTED")]
)
def test_a_tendency_is_scored_on_the_members_that_it_was_made_with(collector, direction, level, outcome):
    members, levels = collector.panels.korea.basket_codes("Chips"), {"confirmed_at": level, "refuted_at": -level}
    made = Tendency(market="KR", subject="Renamed", members=members, direction=direction, why=Phrase(), **levels)
    assert collector.panels.score_tendency(made).outcome == outcome
    assert collector.panels.score_tendency(replace(made, market="US", subject="ITA")).outcome == "UNSCORED"


def grades(week, misses=0, moves=(), briefed=5):
    signals = [case(id=str(n), root_cause="transfer_failure") if n < misses else case("HIT") for n in range(12)]
    own = [tuple(signals), *[()] * (briefed - 1), *[None] * 5]
    days = tuple(replace(day, what_we_saw=replace(day.what_we_saw, signals=own[n])) for n, day in enumerate(week.days))
    axes = AGENTS["diagnoser"].by_rules(Board(replace(week, days=days, moves=moves), SECOND, {})).axes
    return {axis.axis: axis.grade for axis in axes}


def test_an_axis_is_graded_by_how_many_of_its_occasions_went_wrong(week):
    assert [grades(week, misses)["crossing"] for misses in (1, 2, 3, 4)] == ["ADEQUATE", "WEAK", "WEAK", "FAILED"]
    assert grades(week, 4) == {"collection": None, "interpretation": "ADEQUATE", "crossing": "FAILED"}


def test_only_knowable_moves_on_days_with_briefs_can_fail_collection(week):
    blind = tuple(replace(week.moves[0], id=str(n), date=TUESDAY, kind="cannot_tell") for n in range(3))
    dropped = tuple(replace(move, kind="knowable", dropped_by="collection") for move in blind)
    assert [grades(week, moves=moves)["collection"] for moves in (blind, dropped)] == ["WEAK", "FAILED"]
    assert grades(week, moves=dropped, briefed=1)["collection"] is None


@pytest.mark.parametrize(
    ("agent", "words", "flagged"),
    [
        ("global_observer", "So KOSPI will open lower.", True),
        ("global_observer", "The Korean stock fund fell in a risk-off night.", False),
        ("global_observer", "한국 증시 ETF가 내렸습니다.", False),
        ("sector_observer", "국내 테마로 번질 것입니다.", True),
        ("sector_observer", "The market is risk-off.", True),
        ("material_observer", "It bears on one Korean theme.", False),
        ("material_observer", "국내 증시 전체에 악재입니다.", True),
    ],
)
def test_an_observer_that_concludes_beyond_its_lens_is_flagged(agent, words, flagged):
    views = dict.fromkeys(("global_observer", "sector_observer", "material_observer"), View())
    views[agent] = View(says=(Phrase(text={"en": f"Oil fell. {words}"}),))
    found = oversteps([SimpleNamespace(date=FIRST, agents=views)])
    assert [(item.agent, item.words) for item in found] == [(agent, words)] * flagged


@pytest.mark.parametrize(
    ("right", "n", "patterns", "expected"),
    [
        (7, 7, 0, None),
        (15, 20, 0, "SHARP"),
        (15, 20, 1, "OK"),
        (11, 20, 0, "OK"),
        (10, 20, 0, "DULL"),
        (20, 20, 2, "DULL"),
    ],
)
def test_dull_wins_where_the_grades_overlap_and_few_calls_get_none(right, n, patterns, expected):
    assert grade(Record(n=n, right=right), patterns) == expected


def test_a_card_counts_published_calls_and_compares_claude_with_the_rules():
    by_claude = [Call("L_signal", case(verdict), True, True) for verdict in ("HIT", "PARTIAL", "REVERSE", "UNSCORED")]
    card = _card("L_signal", [*by_claude, Call("L_signal", case("MISS"), False, True, published=False)])
    assert (card.calls, card.n, card.hits, card.right) == (4, 3, 1, 2)
    assert [(own.right, own.n) for own in (card.by_claude, card.by_rules)] == [(2, 3), (0, 1)]
    assert (card.read_well, card.missed) == ((case("HIT"),), (case("REVERSE"),))


@given(st.lists(st.tuples(st.sampled_from(["HIT", "PARTIAL", "MISS"]), st.integers(0, 40)), min_size=1, max_size=60))
def test_an_interval_holds_its_share_and_is_never_a_point(calls):
    accuracy = record([case(verdict, FIRST + days * DAY) for verdict, days in calls]).accuracy
    assert 0 <= accuracy.low <= accuracy.mean <= accuracy.high <= 1
    assert accuracy.low < accuracy.high
