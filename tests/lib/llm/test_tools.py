"""What a model can look up: only the past, only so often, and on the record."""

import datetime as dt

import polars as pl
import pytest

from bokgi.lib.llm.tool_facts import as_facts
from bokgi.lib.llm.tools import TOOLS, ToolError, run_tool
from bokgi.lib.store.lake.tables import TABLES
from tests.lib.llm.helpers import GANA, OTHER, ask, case, changing, consult, in_turn
from tests.support.hand_made import T0, day, market_tables, stock
from tests.support.markets import desk_at, every_table, load
from tests.support.model_server import data_in, saying, use_tool, values_of
from tests.support.strategies import cut_after

EARLIER = day(-3)


@pytest.fixture(scope="module")
def with_and_without_the_future(desk_with):
    tables = every_table(companies=12, sessions=70)
    desks = [desk_with(tables), desk_with(cut_after(tables, EARLIER))]
    member = tables["themes"].row(0, named=True)
    filer = tables["disclosures"].filter(pl.col("date").is_between(day(-40), EARLIER))["code"][0]
    return desks, {"code": filer, "theme": member["theme"], "series": "VIX", "count": 5, "days": 90}


@pytest.mark.parametrize("name", TOOLS)
def test_a_tool_answers_the_same_whether_or_not_the_future_is_in_the_lake(name, with_and_without_the_future):
    desks, arguments = with_and_without_the_future
    own = {key: value for key, value in arguments.items() if key in TOOLS[name].__annotations__}
    whole, cut = (run_tool(name, own, (name,), desk.snapshot(EARLIER)) for desk in desks)
    assert whole == cut
    assert all(whole.values())


def test_the_comparison_would_notice_a_later_day(with_and_without_the_future):
    desks, arguments = with_and_without_the_future
    asked = ("daily_bars", {"code": arguments["code"], "count": 5}, ("daily_bars",))
    assert run_tool(*asked, desks[0].snapshot(T0)) != run_tool(*asked, desks[1].snapshot(T0))


def test_news_of_the_evening_after_the_cut_off_is_not_yet_known(with_and_without_the_future):
    desks, arguments = with_and_without_the_future
    asked = ("company_news", {"code": arguments["code"], "days": 5}, ("company_news",))
    newest = run_tool(*asked, desks[0].snapshot(EARLIER))["articles"][0]["published"]
    assert newest.astimezone(dt.UTC).date() == day(-4)


def test_bars_are_adjusted_for_a_split_and_end_at_the_quoted_price(desk_with):
    desk = desk_with(market_tables(stock(GANA, [5000, 5500, {"close": 1100, "change_pct": 0}, 1210])))
    bars = run_tool("daily_bars", {"code": GANA, "count": 3}, ("daily_bars",), desk.snapshot(T0))["bars"]
    assert [(bar["close"], round(bar["ret"], 4)) for bar in bars] == [(1100, 0.1), (1100, 0), (1210, 0.1)]


def table(name, rows):
    return pl.DataFrame(rows, schema=TABLES[name].columns, orient="row")


def test_a_monthly_series_is_not_cut_short(desk_with):
    months = [("CPI", dt.date(2025, month, 1), 100.0 + month, "index") for month in range(1, 13)]
    snapshot = desk_with({"macro": table("macro", months)}).snapshot(T0)
    found = run_tool("macro_series", {"series": "CPI", "count": 10}, tuple(TOOLS), snapshot)["observations"]
    assert [row["value"] for row in found] == list(range(103, 113))


@pytest.mark.parametrize(
    ("value", "unit", "field", "written"),
    [(6_712_000, "USD mn", "dollars", "$6.7tn"), (4.37, "%", "percent", "4.37%"), (3, "kg", "quantity", "3.00 kg")],
)
def test_a_series_is_written_as_people_quote_it(claude, desk, value, unit, field, written):
    load(desk, {"macro": table("macro", [("OWN", day(-10), value, unit)])})
    claude.script = in_turn(use_tool("macro_series", series="OWN", count=1))
    claude.answer = changing("close", summary=saying(f"See {{macro_series_1.{day(-10)}.{field}}}."))
    assert ask(desk, agent="D1").opinion.reasoning["en"] == f"See OWN's reading on {day(-10)} ({written})."


@pytest.mark.parametrize("name", TOOLS)
def test_every_tools_result_becomes_facts_that_can_be_written(name, with_and_without_the_future):
    desks, arguments = with_and_without_the_future
    own = {key: value for key, value in arguments.items() if key in TOOLS[name].__annotations__}
    snapshot = desks[0].snapshot(EARLIER)
    facts, _ = as_facts("result", run_tool(name, own, (name,), snapshot), snapshot)
    valued = [fact.citation() for fact in facts.values() if fact.unit != "name"]
    assert valued
    assert all(cited.field.startswith("result.") and cited.text["ko"].endswith(")") for cited in valued)


def test_a_us_quarter_is_known_by_its_end_and_not_by_the_calendar(desk_with):
    fiscal_fourth = ("NVDA", dt.date(2026, 1, 25), dt.date(2026, 2, 25), 5, 4, 3, 2, 9)
    snapshot = desk_with({"us_financials": table("us_financials", [fiscal_fourth])}).snapshot(T0)
    [quarter] = run_tool("financials", {"code": "NVDA"}, tuple(TOOLS), snapshot)["quarters"]
    assert (quarter["period_end"], "quarter" in quarter) == (dt.date(2026, 1, 25), False)


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("daily_bars", {"code": GANA, "count": 61}, "less than or equal to 60"),
        ("daily_bars", {"code": GANA, "count": 5, "as_of": "2030-01-01"}, "Extra inputs"),
        ("daily_bars", {"code": "999999", "count": 5}, "gap in its data"),
        ("disclosures", {"code": GANA, "days": 5}, "gap in its data"),
        ("macro_series", {"series": "GOLD", "count": 5}, "VIX"),
        ("_stock", {"code": GANA}, "no tool"),
    ],
)
def test_a_bad_request_is_explained_to_the_model(name, arguments, complaint, desk):
    with pytest.raises(ToolError, match=complaint):
        run_tool(name, arguments, tuple(TOOLS), desk.snapshot(T0))


def test_a_result_is_evidence_for_its_own_stock_only_and_its_use_is_recorded(claude, desk):
    claude.script = in_turn(use_tool("daily_bars", code=GANA, count=2))
    close = f"daily_bars_1.{day(-1)}.close"
    claude.answer = changing("close", evidence=[close], summary=saying(f"It matters that {{{close}}} held."))
    outcomes = consult(desk, [case(GANA), case(OTHER)])
    [result] = claude.asked[1].tool_results
    assert values_of(data_in(result["content"]))[close] == 1120
    assert outcomes[GANA].opinion.reasoning["en"] == f"It matters that 가나전자's close on {day(-1)} (1,120 won) held."
    assert (outcomes[GANA].tools_used, outcomes[OTHER].key) == (("daily_bars",), "model.rejected")
    # A replay has neither the tool's result nor any need of it.
    assert ask(desk, run_id="again") == outcomes[GANA]


def test_a_look_that_finds_nothing_is_recorded_and_another_agents_tool_is_refused(claude, desk):
    claude.script = in_turn(use_tool("disclosures", code=GANA, days=30), use_tool("daily_bars", code=GANA, count=2))
    assert ask(desk, agent="D6").tools_used == ("disclosures",)
    assert [call.tool_results[0]["is_error"] for call in claude.asked[1:]] == [True, True]


def test_at_the_step_limit_tools_are_withdrawn_and_a_model_that_insists_has_failed(claude, home):
    claude.script = lambda call: use_tool("daily_bars", code=GANA, count=2)
    failure = ask(desk_at(home, model_tool_steps=3, models="claude-sonnet-5-5"))
    assert [call.body["tool_choice"]["type"] for call in claude.asked] == ["auto", "auto", "auto", "none"]
    assert (failure.key, failure.values["stop_reason"]) == ("model.stopped", "tool_use")


def test_with_no_steps_no_tool_is_offered(claude, home):
    assert ask(desk_at(home, model_tool_steps=0)).tools_used == ()
    assert "tools" not in claude.asked[0].body
