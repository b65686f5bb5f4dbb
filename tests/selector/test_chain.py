"""What each verdict does to the chain, and every way that a run can end."""

import datetime as dt

import polars as pl
import pytest
from msgspec.structs import asdict, replace
from polars import col

from bokgi.app.submit import run_here
from bokgi.app.wiring import ROUTES
from bokgi.domain.calendar import in_seoul
from bokgi.lib.records.discoveries import verdicts_of
from bokgi.lib.records.model_book import model_book
from bokgi.lib.store import wire
from bokgi_contracts.discovery.events import VERDICTS, CandidatesMeasured, Trigger
from tests.support.hand_made import T0, backdrop, climber, day, market_tables, one_leader, stock, themes
from tests.support.markets import load

CALLS = [("POSITIVE", "LOW"), ("NEGATIVE", "HIGH"), ("NEUTRAL", "HIGH"), ("NEUTRAL", "MED")]
CALLS += [("UNKNOWN", "HIGH"), ("UNAVAILABLE", "LOW")]
# For each gate, the weight that each of the calls above leaves a stock with. None drops it.
EFFECTS = {
    "D2": [1, None, None, None, None, None],
    "D3": [1, None, None, None, None, None],
    "D4": [1, None, None, None, None, None],
    "D5": [1, None, 1, None, None, 0.8],
    "D6": [1, 0.5, 0.8, 0.8, 0.8, 0.8],
}


def scripted(calls):
    """The real routes, with every stock judged POSITIVE except for the (gate, code) pairs in `calls`."""

    def overruling(route, gate):
        def overrule(item):
            verdict, confidence = calls.get((gate, item.code), ("POSITIVE", "HIGH"))
            return replace(item, verdict=verdict, confidence=confidence)

        def handler(event, desk):
            return [replace(batch, items=tuple(map(overrule, batch.items))) for batch in route.handler(event, desk)]

        return replace(route, handler=handler)

    gates = {f"judge.{gate.lower()}": gate for gate in EFFECTS}
    return [overruling(route, gates[route.service]) if route.service in gates else route for route in ROUTES]


def entries(desk):
    return [(entry.date, pick.code) for entry in model_book(desk.journal) for pick in entry.decision.picks]


def test_each_verdict_of_each_stock_gate_drops_passes_or_weighs(desk_with):
    cases = {f"{gate[1]}{number:04}0": (gate, number) for gate in EFFECTS for number in range(len(CALLS))}
    desk = desk_with(market_tables(*map(climber, cases), themes=themes({"Kites": list(cases)}), macro=backdrop()))
    routes = scripted({(gate, code): CALLS[number] for code, (gate, number) in cases.items()})
    result = run_here(Trigger(date=T0), desk, routes)

    weights = {candidate.code: candidate.weight for candidate in result.candidates}
    assert {case: weights.get(code) for code, case in cases.items()} == {
        (gate, number): weight for gate, row in EFFECTS.items() for number, weight in enumerate(row)
    }
    assert asdict(result.funnel) == {"universe": 30, "D2": 25, "D3": 20, "D4": 15, "D5": 12, "D6": 12}
    assert len(verdicts_of(desk.journal, result.run_id, "D3")) == 25


@pytest.mark.parametrize(
    ("liquidity", "fear", "verdict", "status", "exposure"),
    [
        (1, -1, "POSITIVE", "SELECTED", 0.4),
        (-1, 1, "NEUTRAL", "SELECTED", 0.2),
        (-1, -1, "NEGATIVE", "MACRO_PASS", None),
        (0, 0, "UNKNOWN", "NEEDS_REVIEW", None),
    ],
)
def test_d1_opens_the_chain_ends_the_day_or_asks_for_a_person(liquidity, fear, verdict, status, exposure, desk_with):
    desk = desk_with(one_leader(macro=backdrop(liquidity, fear)))
    result = run_here(Trigger(date=T0), desk)
    went_on = status == "SELECTED"
    assert (result.macro.verdict, result.status, result.positions_reviewed) == (verdict, status, True)
    assert bool(desk.journal.events(result.run_id, VERDICTS["D2"])) == went_on
    assert entries(desk) == [(T0, "000010")] * went_on
    assert (result.verdicts.D7 and result.verdicts.D7.suggested_exposure) == exposure


def test_ignoring_the_macro_verdict_selects_but_records_no_entry(desk_with):
    desk = desk_with(one_leader(macro=backdrop(-1, -1)))
    result = run_here(Trigger(date=T0, ignore_macro=True), desk)
    assert (result.macro.verdict, result.selected.code) == ("NEGATIVE", "000010")
    assert model_book(desk.journal) == []


def test_only_runners_up_within_the_margin_are_called_out(desk_with):
    gains = {"000010": 59, "000020": 60, "000030": 40, "000040": 0, "000050": 0, "000060": 0}
    tables = market_tables(*map(climber, gains, gains.values()), themes=themes({"Kites": gains}), macro=backdrop())
    result = run_here(Trigger(date=T0), desk_with(tables))
    assert [candidate.code for candidate in result.candidates] == ["000020", "000010", "000030"]
    assert [rival.code for rival in result.verdicts.D7.runners_up] == ["000010"]


def test_the_plan_has_a_stop_two_atrs_down_and_the_years_high_as_target(desk_with):
    def ranging(close):
        return {"close": close, "high": close + 20, "low": close - 20}

    closes = [{"close": 1000, "high": 1260}, *map(ranging, [1000] * 246 + [1020, 1040, 1060])]
    flat = [stock(code, [1000] * 250) for code in ("000020", "000030")]
    tables = one_leader() | market_tables(stock("000010", closes), *flat)
    plan = run_here(Trigger(date=T0), desk_with(tables)).selected.plan
    assert (plan.stop, plan.target, plan.reward_to_risk) == pytest.approx((980, 1260, 2.5))
    assert (plan.entry_date, plan.exit_date) == (dt.date(2026, 4, 1), dt.date(2026, 4, 29))


def test_a_closure_that_the_user_adds_moves_the_exit_date(desk_with):
    desk = desk_with(one_leader())
    run_here(Trigger(date=T0), desk)
    (desk.settings.home / "calendar.toml").write_text("closed = [2026-04-15]")
    assert run_here(Trigger(date=T0), desk).selected.plan.exit_date == dt.date(2026, 4, 30)
    assert entries(desk) == [(T0, "000010")]


@pytest.mark.parametrize(("time", "sealed"), [(dt.time(8, 59), True), (dt.time(9), False)])
def test_a_call_is_sealed_only_before_the_next_open(time, sealed, desk_with):
    desk = desk_with(one_leader(macro=backdrop(-1, -1)), clock=lambda: in_seoul(day(1), time))
    assert run_here(Trigger(date=T0), desk).sealed == sealed


def test_a_package_that_fails_validation_stops_the_run_and_says_why(desk_with):
    impossible = backdrop().with_columns(value=pl.when(series="VIX").then(-col("value")).otherwise("value"))
    desk = desk_with(one_leader(macro=impossible))
    result = run_here(Trigger(date=T0), desk)
    assert (result.status, result.selected, entries(desk)) == ("FAILED", None, [])
    assert result.problem.values["package"] == "D1_input_2026-03-31"
    assert "blocks.sentiment.vix" in result.problem.values["error"]


def test_one_suspect_stock_is_left_out_and_reported_and_the_run_goes_on(desk_with):
    tables = one_leader(themes=themes({"Kites": ["000010", "000020", "000030", "000040"]}))
    tables |= market_tables(tables["bars"], stock("000040", [1000] * 68 + [3000, 3300]))
    result = run_here(Trigger(date=T0), desk_with(tables))
    assert (result.selected.code, result.selected.theme_rs, result.funnel.universe) == (
        "000010",
        pytest.approx(0.04),
        3,
    )
    assert [(suspect.code, suspect.date, suspect.jump) for suspect in result.suspects] == [("000040", day(-1), 2)]


def test_a_day_without_bars_has_no_answer_until_they_come(desk_with):
    tables = one_leader()
    desk = desk_with(tables | {"bars": tables["bars"].filter(col("date") < T0)})
    assert run_here(Trigger(date=day(-1)), desk).status == "SELECTED"
    missing = run_here(Trigger(date=T0), desk)
    assert (missing.status, missing.selected, missing.candidates) == ("DATA_UNAVAILABLE", None, ())
    assert run_here(Trigger(date=T0), load(desk, tables)).status == "SELECTED"


def test_survivors_too_many_for_one_message_are_ranked_together(desk_with, monkeypatch):
    codes = [f"{number:05}0" for number in range(1, 13)]
    tables = market_tables(*map(climber, codes), themes=themes({"Kites": codes}), macro=backdrop())
    in_one = run_here(Trigger(date=T0), desk_with(tables), scripted({}))

    monkeypatch.setattr(wire, "BATCH_BYTES", 2_000)
    desk = desk_with(tables)
    in_parts = run_here(Trigger(date=T0), desk, scripted({}))

    assert len(desk.journal.events(in_parts.run_id, CandidatesMeasured)) > 2
    assert len(in_parts.candidates) == len(codes)
    assert in_parts.candidates == in_one.candidates
