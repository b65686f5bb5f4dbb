"""The rule-based agents, on boards made by hand or taken from one real morning."""

from typing import get_type_hints

import numpy as np
import pytest
from msgspec.structs import replace

from bokgi.briefing.agents.board import Board
from bokgi.briefing.workflow import AGENTS, stages
from bokgi.domain.panels.links import closest_followers, find_followers
from bokgi.domain.us_market import SECTOR_MEMBERS
from bokgi.lib.market.panels import read_korea, read_us
from bokgi_contracts.brief.facts import Link, Rates, SectorFlow, StockFlow
from bokgi_contracts.brief.results import CallsView, Facts, GlobalView, Graded, MaterialView, SectorView
from bokgi_contracts.retro.prescriptions import InForce
from tests.briefing.support import CALENDAR, DAY, EVE, at, lead, world

OWN_FACTS = {
    "global_observer": ("gauges", "rates"),
    "sector_observer": ("sectors", "options"),
    "material_observer": ("materials",),
}
CHIPS = SectorFlow(
    symbol="SMH", spread=None, **dict.fromkeys(set(SectorFlow.__struct_fields__) - {"symbol", "spread"}, 0.02)
)


def morning(*leads, viewpoints=(), stocks=()):
    prescriptions = (InForce(id="P1", defect="us_lag_overweight", viewpoints=viewpoints),) if viewpoints else ()
    facts = Facts(
        edition="morning", date=DAY, leads=leads, sectors=(CHIPS,), prescriptions=prescriptions, stocks=stocks
    )
    views = {
        "global_observer": GlobalView(mood="QUIET"),
        "sector_observer": SectorView(into=("SMH",)),
        "material_observer": MaterialView(),
    }
    for name in (*viewpoints, "synthesizer", "linker"):
        views[name] = AGENTS[name].by_rules(Board(facts, views))
    return views


def linked_lead(*names, expected=0.03, **more):
    return lead(*names, expected=expected, link=Link(correlation=0.4, n=200), **more)


def signals(views):
    return [
        (call.target, call.direction, call.confidence) for call in views["synthesizer"].calls if call.role == "signal"
    ]


@pytest.mark.parametrize("name", OWN_FACTS)
def test_an_observer_needs_and_is_shown_nothing_but_its_own_facts(name, cycle):
    facts, agent = cycle.facts["morning"], AGENTS[name]
    own = {field: getattr(facts, field) for field in ("edition", "date", "us_sessions", *OWN_FACTS[name])}

    assert name in stages(facts)[0]
    assert agent.by_rules(Board(Facts(**own))) == cycle.morning.agents[name]
    boards = (Board(Facts(**own)), Board(facts, cycle.morning.agents))
    [alone], [beside_others] = (agent.cases(board, agent.by_rules(board)) for board in boards)
    assert alone.shown() == beside_others.shown()
    empty = Board(replace(facts, gauges=(), rates=Rates(), sectors=(), materials=()))
    assert agent.cases(empty, cycle.morning.agents[name]) == []


def test_no_observer_has_a_field_in_which_to_call_the_korean_market():
    def own(view):
        return set(get_type_hints(view)) - set(get_type_hints(CallsView))

    assert [own(view) for view in (GlobalView, SectorView, MaterialView)] == [{"mood"}, {"into", "out_of"}, {"kept"}]
    assert not {"calls", "forks"} & {*GlobalView.__struct_fields__, *SectorView.__struct_fields__}
    assert Graded.__struct_fields__ == ("id", "grade", "direction")


def test_links_are_found_where_the_data_has_them_and_nowhere_else(desk):
    snapshot = desk.lake.snapshot(at(DAY, "08:30"))
    korea = read_korea(snapshot, CALENDAR, EVE, 250, sized_on=EVE)
    us = read_us(snapshot, korea.sessions[0], snapshot.as_of)
    planted = dict(zip(SECTOR_MEMBERS, sorted(set(world()["themes"]["theme"]))[:6], strict=False))

    found = {
        fund: closest_followers(korea, find_followers(korea, us, fund, len(korea.sessions))) for fund in SECTOR_MEMBERS
    }

    assert {fund: [link.theme for link in links] for fund, links in found.items() if links} == {
        fund: [theme] for fund, theme in planted.items()
    }
    assert all(link.link.correlation * np.sqrt(link.link.n) > 3 for links in found.values() for link in links)


def test_there_are_at_most_six_signals_strongest_first_and_one_a_target():
    leads = [linked_lead(f"T{n}", expected=0.005 * n) for n in range(1, 9)]
    alias = linked_lead("T8 again", members=("T8",), expected=0.039)
    called = signals(morning(*leads, alias))

    assert [target for target, *_ in called] == ["T8", "T7", "T6", "T5", "T4", "T3"]
    assert [confidence for *_, confidence in called[-2:]] == ["HIGH", "MED"]


def test_a_sector_that_the_observer_did_not_name_gives_no_signal():
    assert signals(morning(linked_lead(driver="XLE"))) == []


def test_a_lead_that_fights_its_themes_own_week_is_a_fork_and_less_sure():
    views = morning(linked_lead(setting={"last_5d": -0.06}))
    [fork] = views["synthesizer"].forks

    assert signals(views) == [("Kites", "UP", "MED")]
    assert [(side.focus, side.direction) for side in fork.viewpoints] == [("sector", "UP"), ("domestic_flow", "DOWN")]
    assert morning(linked_lead())["synthesizer"].forks == ()


@pytest.mark.parametrize(
    ("viewpoints", "expected"),
    [(("domestic_flow",), []), (("domestic_flow", "accumulation"), [("Kites", "DOWN", "LOW")])],
)
def test_prescribed_viewpoints_withdraw_a_signal_on_a_tie_and_turn_it_by_a_majority(viewpoints, expected):
    views = morning(linked_lead(setting={"last_5d": -0.03, "last_20d": -0.1}), viewpoints=viewpoints)

    assert signals(views) == expected
    assert len(views["synthesizer"].forks) == 1
    assert [call.direction for call in views["synthesizer"].calls if call.role == "unshaped"] == ["UP"]


def test_the_close_says_which_viewpoint_was_right(cycle):
    [fork] = cycle.close.forks
    right = [side.focus for side in fork.viewpoints if (side.direction == "UP") == (fork.actual > 0)]
    assert fork.winner == (right[0] if abs(fork.actual) >= fork.lead.threshold else None)


def test_the_linker_names_only_stocks_that_draw_money_in_themes_called_up():
    def stock(code, **changes):
        figures = {"theme": "Kites", "return_5d": 0.05, "value_ratio": 2, "up_value_share": 0.8, "big_buyers_krw": None}
        return StockFlow(code=code, name=code, in_discovery=False, **figures | changes)

    stocks = (
        stock("drawing"),
        stock("bought", big_buyers_krw=1e9),
        stock("sold", big_buyers_krw=-1e9),
        stock("quiet", value_ratio=1),
        stock("falling", return_5d=-0.01),
        stock("busy on down days", up_value_share=0.4),
        stock("called down", theme="Sails"),
    )
    views = morning(linked_lead(), linked_lead("Sails", direction="DOWN", expected=-0.03), stocks=stocks)

    assert [item.code for item in views["linker"].stocks] == ["drawing", "bought"]
