"""The tools through a real client, on a home that has holdings, a ticket and a prescription waiting."""

import datetime as dt
import json
import threading
from contextlib import closing

import jsonschema
import pytest
from sqlalchemy import select

from bokgi.app.accounts import list_orders
from bokgi.app.demo.discovery import EVENING
from bokgi.app.demo.market import LAST_DAY
from bokgi.assistant import toolbox
from bokgi.assistant.tools import ideas
from bokgi.lib.desk import Desk
from bokgi.lib.records.prescriptions import REGISTRY
from bokgi.lib.settings import load_settings
from bokgi.lib.store.journal import schema
from bokgi_contracts.retro.prescriptions import Proposal
from tests.assistant.support import assistant_at, without_reports
from tests.research.support import bokgi
from tests.support.markets import desk_at, load, small_market
from tests.support.runs import rows

DAY = str(LAST_DAY)
EARLIER = "2026-03-26"
STOCK = small_market()["bars"]["code"][0]
CLOSE = int(small_market()["bars"].filter(code=STOCK, date=dt.date.fromisoformat(EARLIER))["close"].item())
RULES = '[universe]\n[score]\nformula = "-turnover"\n[portfolio]\nrebalance = "weekly"\nhold = 5\n'
# Each tool's arguments, and the command that must print the same.
CALLS = {
    "status": ({}, "status"),
    "plan": ({"date": DAY}, f"plan {DAY}"),
    "account": ({"date": DAY, "account": "ALL"}, f"account --date {DAY} --all"),
    "discovery": ({"date": DAY, "strategy": "trend"}, f"discover {DAY} --strategy trend"),
    "brief": ({"edition": "intraday", "date": DAY, "at": "10:30"}, f"brief intraday {DAY} --at 10:30"),
    "retrospective": ({"date": EARLIER}, f"retro week {EARLIER}"),
    "why": ({"stock": STOCK, "date": EARLIER}, f"why {STOCK} {EARLIER}"),
    "facts": ({"stock": STOCK, "date": EARLIER}, f"facts {STOCK} {EARLIER}"),
    "bars": ({"stock": STOCK, "first": "2025-01-01"}, f"bars {STOCK} --from 2025-01-01"),
    "study": ({"stock": STOCK, "date": "2026-02-04"}, f"research {STOCK} --date 2026-02-04"),
    "lessons": ({"date": DAY}, f"memory --date {DAY}"),
    "fields": ({"date": EARLIER}, f"fields --date {EARLIER}"),
    "scan": ({"where": "ret>0", "rank": "value", "top": 3}, "scan --where ret>0 --rank value --top 3"),
    "factor": ({"formula": "-turnover", "hold": 5}, "factor -turnover --hold 5"),
    "strategies": ({"date": EARLIER}, f"strategies --date {EARLIER}"),
    "backtest": ({"strategy": "trend", "placebos": 0}, "backtest --strategy trend --placebos 0"),
}


@pytest.fixture
def seeded(desk, monkeypatch):
    """A holding, a ticket, a reviewed week and a proposed prescription, with the same clock as the commands."""
    monkeypatch.setenv("BOKGI_CLOCK", EVENING.isoformat())
    bokgi("account", "deposit", "5000만", "--date", EARLIER)
    bokgi("account", "buy", STOCK, 10, CLOSE, "--date", EARLIER)
    bokgi("orders", "propose", STOCK, "--sell", 5)
    terms = {"week": dt.date(2026, 3, 2), "earliest": dt.date(2026, 3, 9), "weeks_seen": 1, "cases": ()}
    proposal = Proposal(id="20260302-recency_bias", defect="recency_bias", viewpoints=("breadth",), **terms)
    REGISTRY.extend(desk.journal, lambda entries: [proposal])
    bokgi("retro", "week", EARLIER)
    with closing(Desk(load_settings(), lambda: EVENING)) as at_evening:
        yield at_evening


@pytest.fixture
def assistant(desk):
    with assistant_at(desk) as assistant:
        yield assistant


def journal_of(desk):
    with desk.journal.database.reading() as connection:
        return {name: connection.execute(select(table)).all() for name, table in schema.metadata.tables.items()}


def files_of(desk):
    paths = (path for path in desk.settings.home.rglob("*") if path.is_file() and "journal" not in path.name)
    return {path: path.stat().st_mtime_ns for path in paths}


def test_every_tool_gives_its_commands_json_and_leaves_the_account_orders_and_prescriptions_alone(seeded):
    guarded = (schema.book_entries.name, schema.prescription_entries.name)
    at_first = journal_of(seeded)
    assert all(at_first[name] for name in guarded)
    assert list_orders(seeded, "real")
    with assistant_at(seeded) as assistant:
        tools = assistant.tools()
        assert set(tools) == {*CALLS, "page"}
        for name, (arguments, command) in CALLS.items():
            jsonschema.validate(arguments, tools[name].input_schema)
            before = (journal_of(seeded), files_of(seeded))
            given = assistant.whole(name, **arguments)
            after = (journal_of(seeded), files_of(seeded))
            assert [after[0][table] for table in guarded] == [at_first[table] for table in guarded], name
            if tools[name].annotations.read_only_hint:
                assert after == before, name
            printed = bokgi(*command.split(), "--json")
            if name in ("factor", "backtest"):
                assert without_reports(given) | {"looks": None} == without_reports(printed) | {"looks": None}, name
            else:
                assert given == printed, name


def test_a_week_that_has_no_retrospective_gets_none_since_that_would_change_prescriptions(desk, assistant):
    assert "`bokgi retro week 2026-03-23`" in assistant.error("retrospective", date=EARLIER)
    assert desk.journal.run_counts() == {}


def test_ideas_count_as_trials_and_reading_their_pages_does_not(desk, assistant):
    assistant.page("factor", formula="-turnover", hold=5)
    first = assistant.page("backtest", rules=RULES, placebos=0)
    result = first["data"]
    assert (result["metrics"]["variants_tried"], result["looks"]) == (2, None)
    assert result["last"] < result["held_back_from"]
    assert "trades" in first["on_later_pages"]
    assistant.page("page", **first["next"]["arguments"])
    assert [name for (name,) in rows(desk, "select strategy from trials")] == ["factor", result["strategy"]]
    assert assistant.page("backtest", rules=RULES, placebos=0, reveal=True)["data"]["looks"] == 1


@pytest.mark.slow
def test_no_answer_changes_when_later_data_is_taken_away(desk, tmp_path):
    cut = dt.date.fromisoformat(EARLIER)
    tables = small_market()
    for name in ("bars", "indices"):
        tables[name] = tables[name].filter(tables[name]["date"] <= cut)
    shorter = load(desk_at(tmp_path / "shorter"), tables)
    calls = {"facts": {"date": EARLIER}, "bars": {"last": EARLIER}, "why": {"date": EARLIER}}
    with assistant_at(desk) as knows_more, assistant_at(shorter) as knows_less:
        for name, arguments in calls.items():
            assert knows_more.whole(name, stock=STOCK, **arguments) == knows_less.whole(name, stock=STOCK, **arguments)


@pytest.mark.slow
def test_no_tool_calls_a_model_but_what_one_has_answered_is_shown(desk, assistant, claude):
    assert assistant.whole("study", stock=STOCK, date=DAY)["judge"] == "rules"
    assert assistant.whole("discovery", date=DAY)["judge"] == "rules"
    assert assistant.whole("brief", edition="close", date=DAY)["judge"] == "rules"
    assert claude.asked == []
    paid_for = bokgi("discover", DAY, "--json")
    calls = len(claude.asked)
    assert (paid_for["judge"], calls > 0) == ("hybrid", True)
    assert assistant.whole("discovery", date=DAY) == paid_for
    # The command would now ask again. A run by the rules would take the place of the model's.
    bokgi("account", "deposit", "5000만", "--date", EARLIER)
    bokgi("account", "buy", STOCK, 10, CLOSE, "--date", EARLIER)
    assert assistant.whole("discovery", date=DAY) == paid_for
    assert len(claude.asked) == calls


@pytest.mark.parametrize("language", ["en", "ko"])
def test_an_error_is_the_commands_own_sentence(desk, language):
    mistakes = [
        ("why", {"stock": "없는회사", "date": DAY}, f"why 없는회사 {DAY}", 2),
        ("why", {"stock": STOCK, "date": "2026-04-02"}, f"why {STOCK} 2026-04-02", 1),
        ("factor", {"formula": "pbrr"}, "factor pbrr", 2),
        ("backtest", {"capital": 5}, "backtest --capital 5", 2),
    ]
    with assistant_at(desk, language) as assistant:
        for tool, arguments, command, exits in mistakes:
            printed = bokgi(*command.split(), "--lang", language, "--json", exits=exits)
            assert assistant.error(tool, **arguments) == printed["error"]
        no_plan = bokgi("plan", "2026-04-02", "--lang", language, "--json", exits=1)
        assert assistant.error("plan", date="2026-04-02") == no_plan["message"]


def test_a_wrong_call_is_refused_with_the_reason(assistant):
    refusals = [
        ("buy", {}, "no tool named buy"),
        ("why", {}, "`stock`"),
        ("discovery", {"judge": "llm"}, "unknown field `judge`"),
        ("scan", {"export": "rows.csv"}, "unknown field `export`"),
        ("scan", {"name": "../scan"}, "'../scan'"),
        ("backtest", {"strategy": "../rules"}, "not a strategy's name"),
        ("backtest", {"strategy": "v6", "rules": RULES}, "not both"),
        ("backtest", {"rules": RULES + " " * ideas.RULES_CHARACTERS}, "length <= 8000"),
        ("study", {"stock": STOCK, "team": "../team"}, "not a valid team"),
        ("facts", {"stock": "a\0"}, "not a valid stock"),
        ("bars", {"stock": STOCK, "last": "2020-01-02"}, "no bars in that range"),
        ("account", {"date": "0001-01-01"}, "is not between"),
        ("account", {"date": "2099-01-01"}, "future"),
    ]
    for tool, arguments, reason in refusals:
        assert reason in assistant.error(tool, **arguments)


def test_only_the_latest_long_results_are_kept(assistant, monkeypatch):
    monkeypatch.setattr(toolbox, "RESULTS_KEPT", 1)
    older = assistant.page("bars", stock=STOCK, first="2025-01-01")["next"]["arguments"]
    newer = assistant.page("bars", stock=STOCK, first="2025-01-01")["next"]["arguments"]
    assert "Call the tool again" in assistant.error("page", **older)
    assert assistant.page("page", **newer)["path"] == ["bars"]
    assert "ends at page 3" in assistant.error("page", **newer | {"page": 4})


def test_a_question_is_answered_while_a_trial_runs_and_a_crash_is_only_an_error(assistant, monkeypatch):
    begun = threading.Event()
    released = threading.Event()

    def slow_and_broken(request, desk):
        begun.set()
        released.wait(30)
        raise RuntimeError("a secret")

    monkeypatch.setattr(ideas, "study_factor", slow_and_broken)
    trial = assistant.portal.start_task_soon(assistant.client.call_tool, "factor", {"formula": "ret"})
    assert begun.wait(30)
    assert assistant.page("status")["data"]["tables"]
    assert not trial.done()
    released.set()
    failure = trial.result(30)
    assert (failure.is_error, "a secret" in failure.content[0].text) == (True, False)


def test_a_host_cuts_nothing_off_the_descriptions_and_their_example_is_a_strategy(assistant):
    tools = assistant.tools()
    texts = [assistant.client.instructions, *(tool.description for tool in tools.values())]
    assert all(100 < len(text.encode()) <= 2048 for text in texts)
    assert "$ref" not in json.dumps([tool.input_schema for tool in tools.values()])
    [example] = (part for part in tools["backtest"].description.split("\n\n") if part.startswith("[universe]"))
    assert ideas.parse_rules(example).kind == "portfolio"


def test_the_commands_for_a_stock_print_for_people(desk):
    assert "market_cap" in bokgi("facts", STOCK)
    assert "거래량" in bokgi("bars", STOCK, "--quoted", "--lang", "ko")
    bars = bokgi("bars", STOCK, "--to", EARLIER, "--json")["bars"]
    facts = bokgi("facts", STOCK, EARLIER, "--json")
    assert (len(bars), bars[-1]["close"], facts["figures"]["close"]) == (60, CLOSE, CLOSE)
