"""The bill: what a call costs, and the caps that hold however many processes spend."""

import datetime as dt
import subprocess
import sys
import threading
from contextlib import ExitStack, closing

import pytest

from bokgi.app.serving.metrics import Metrics
from bokgi.lib.llm.client import Advice
from bokgi.lib.records.model_calls import OverBudget, reserve_call, spend_of, spending
from tests.lib.llm.helpers import CALL_USD, CHART, FIRST, OTHER, ask, case, consult, in_turn, many_cases, run
from tests.support.markets import desk_at
from tests.support.model_server import USAGE, error, reply
from tests.support.runs import Clock
from tests.support.servers import PATIENCE_SECONDS, ROOT, Postgres
from tests.support.vendor_server import Response, seoul

# Only output costs, so a call reserves exactly $1 and a reply of 1,000 tokens spends it.
DOLLAR_A_CALL = "[models.dear]\ninput = 0\noutput = 1000\ncache_write = 0\ncache_read = 0\n"
SPENDER = """
import sys
from bokgi.lib.desk import Desk
from bokgi.lib.llm import conversation
from bokgi.lib.settings import load_settings
from tests.lib.llm.helpers import case, consult

settings = {"models": "dear", "model_max_tokens": 1000, "budget_run_usd": 4, "budget_day_usd": 7}
print(flush=True)
for line in sys.stdin:
    url, run_id, own = line.split()
    desk = Desk(load_settings(journal_url=url, **settings))
    for number in range(3):
        consult(desk, [case(f"{run_id}{own}{number}")], run_id=run_id)
    desk.close()
    print(flush=True)
"""


def test_each_kind_of_token_is_priced_and_a_users_price_wins(claude, desk, home):
    usage = {**USAGE, "cache_creation_input_tokens": 2000}
    claude.script = lambda call: reply(map(claude.answer, call.cases), usage=usage)
    ask(desk)
    assert spend_of(desk.journal, "run").usd == pytest.approx(CALL_USD + 2000 * 2.5 / 1e6)
    (home / "prices.toml").write_text(f"[models.{FIRST}]\ninput = 1\noutput = 2\ncache_write = 3\ncache_read = 4\n")
    consult(desk, [case(OTHER)], run_id="repriced")
    assert spend_of(desk.journal, "repriced").usd == pytest.approx((1000 + 400 + 6000 + 2000) / 1e6)


@pytest.mark.parametrize("setting", ["budget_run_calls", "budget_run_usd", "budget_day_usd"])
def test_an_exhausted_budget_makes_no_call_and_names_its_setting(setting, claude, home):
    failure = ask(desk_at(home, **{setting: 0}))
    assert (failure.key, failure.values["setting"], claude.requests) == ("model.budget", f"BOKGI_{setting.upper()}", [])


def test_the_days_budget_starts_anew_at_midnight_in_seoul(home):
    clock = Clock()
    desk = desk_at(home, clock=clock, budget_day_usd=1)

    def spend_a_dollar(at):
        clock.now = seoul(at).astimezone(dt.UTC)
        return reserve_call(desk.journal, desk.settings, at, "D1", FIRST, 1_000_000)

    spend_a_dollar("2026-04-01T00:00")
    with pytest.raises(OverBudget, match="day_usd"):
        spend_a_dollar("2026-04-01T23:59")
    spend_a_dollar("2026-04-02T00:00")
    assert [spend.usd for spend in spending(desk.journal, by="day").values()] == [1, 1]


@pytest.mark.slow
def test_the_budgets_hold_across_processes_on_sqlite_and_on_postgresql(claude, home):
    (home / "prices.toml").write_text(DOLLAR_A_CALL)
    claude.script = lambda call: reply(map(claude.answer, call.cases), usage={**USAGE, "output_tokens": 1000})
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ROOT, "text": True}
    with ExitStack() as stack:
        spenders = [stack.enter_context(subprocess.Popen([sys.executable, "-c", SPENDER], **options)) for _ in "ab"]

        def wait_for_both():
            assert [spender.stdout.readline() for spender in spenders] == ["\n", "\n"]

        def check(url):
            claude.requests.clear()
            with closing(desk_at(home, journal_url=url)) as desk:
                desk.journal.open_runs()
                for runs in (("shared", "shared"), ("first", "second")):
                    for spender, run_id in zip(spenders, runs, strict=True):
                        print(url, run_id, spender.pid, file=spender.stdin, flush=True)
                    wait_for_both()
                spent = (spend_of(desk.journal, "shared").usd, spending(desk.journal)[None].usd)
                assert (*spent, len(claude.requests)) == (4, 7, 7)
                assert next(iter(spending(desk.journal, by="run_id"))) == "shared"

        wait_for_both()
        check(f"sqlite:///{home}/journal.sqlite")
        with Postgres() as postgres:
            check(postgres.new_database())


def test_one_analyst_never_answers_and_a_restart_gets_no_new_budget(claude, home):
    def desk():
        return desk_at(home, budget_run_calls=5, model_call_seconds=0.5 if hanging else 60)

    claude.script = lambda call: Response(hang=True) if call.question.startswith(CHART) else None
    outcomes = {}
    for agent in ("D3", "D2", "D4", "D5", "D6"):
        hanging = agent == "D2"
        outcomes[agent] = ask(desk(), agent=agent)
    assert [isinstance(outcome, Advice) for outcome in outcomes.values()] == [True, False, True, True, False]
    assert (outcomes["D2"].key, outcomes["D6"].key) == ("model.unavailable", "model.budget")
    assert spend_of(desk().journal, "run").calls == 5


def test_a_run_out_of_budget_ends_with_an_answer_that_names_who_went_without(claude, home):
    result = run(desk_at(home, budget_run_calls=3), judge="llm")
    [fallback] = result.model.fallbacks
    assert (result.status, fallback.reason.key, fallback.agents) == (
        "SELECTED",
        "model.budget",
        ("D4", "D5", "D6", "D7"),
    )
    assert result.model.spend.calls == len(claude.requests) == 3


def test_batches_are_asked_at_once_up_to_the_setting_behind_one_cached_prompt(claude, home):
    together, lock, open_calls, most = threading.Barrier(2, timeout=PATIENCE_SECONDS), threading.Lock(), [], []

    def meet(call):
        with lock:
            open_calls.append(call)
            most.append(len(open_calls))
        together.wait()
        with lock:
            open_calls.remove(call)

    claude.script = meet
    outcomes = consult(desk_at(home, model_concurrency=2), many_cases(70))
    assert all(isinstance(outcome, Advice) for outcome in outcomes.values())
    assert (sorted(len(call.cases) for call in claude.asked), max(most)) == ([17, 17, 18, 18], 2)
    [system] = {str(call.body["system"]) for call in claude.asked}
    assert "'cache_control': {'type': 'ephemeral'}" in system
    assert "가나전자" not in system


def test_a_call_waits_for_money_that_another_has_only_reserved(claude, home):
    # Each reserves about $0.2 and spends under a cent.
    outcomes = consult(desk_at(home, budget_run_usd=0.25), many_cases(21))
    assert all(isinstance(outcome, Advice) for outcome in outcomes.values())


def test_metrics_count_calls_tokens_and_dollars_by_agent_and_model(claude, desk):
    metrics = Metrics()
    desk.meter, claude.script = metrics.meter, in_turn(error(529))
    ask(desk)

    def value(name, **labels):
        return metrics.registry.get_sample_value(f"bokgi_model_{name}_total", {"agent": "D3", "model": FIRST, **labels})

    assert (value("calls", outcome="answered"), value("calls", outcome="busy")) == (1, 1)
    assert [value("tokens", kind=kind) for kind in ("input", "output", "cache_read")] == [1000, 200, 500]
    assert value("cost_usd") == CALL_USD
