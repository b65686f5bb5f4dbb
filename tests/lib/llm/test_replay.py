"""An answer is paid for once."""

import itertools
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bokgi.gateway.intake import accept
from bokgi.judge import handlers
from bokgi.lib.clock import system_clock
from bokgi.lib.llm import client
from bokgi.lib.records.discoveries import discovery_result, verdicts_of
from bokgi_contracts.discovery.events import D2Packages, Trigger
from tests.lib.llm.helpers import (
    CALL_USD,
    CHART,
    FIRST,
    GANA,
    OTHER,
    SECOND,
    ask,
    case,
    consult,
    printed,
    run,
    with_wide_margin,
)
from tests.support.hand_made import T0, series
from tests.support.markets import desk_at, load
from tests.support.model_server import sound_answer
from tests.support.runs import BRISK, DAILY_ROUTES, running
from tests.support.servers import PATIENCE_SECONDS, Nats

DIES_BEFORE_COMMITTING = f"""
import datetime, os, signal
from msgspec.structs import replace
from bokgi.app.submit import run_here
from bokgi.app.wiring import ROUTES
from bokgi.lib.desk import Desk
from bokgi.lib.settings import load_settings
from bokgi_contracts.discovery.events import Trigger

def fatal(route):
    return replace(route, handler=lambda *given: (route.handler(*given), os.kill(os.getpid(), signal.SIGKILL)))

routes = [fatal(route) if route.service == "judge.d2" else route for route in ROUTES]
run_here(Trigger(date={T0!r}, judge="llm"), Desk(load_settings()), routes)
"""


def chart_calls(claude):
    return [call for call in claude.asked if call.question.startswith(CHART)]


def test_an_answer_is_kept_under_its_prompt_case_and_model(claude, desk, home):
    first = ask(desk)
    assert consult(desk, [case(OTHER), case(GANA)], run_id="later")[GANA] == first
    assert [shown["id"] for shown in claude.asked[1].cases] == [OTHER]
    ask(desk, cases=[case(close=52_400)])
    ask(desk, agent="D2")
    ask(desk_at(home, model_effort="high"))
    assert ask(desk_at(home, models=SECOND)).opinion.model == SECOND
    assert len(claude.asked) == 6


def test_a_rerun_costs_no_call_even_as_a_new_attempt_or_offline(claude, desk, monkeypatch):
    first = run(desk)
    report = Path(first.reports[0]).read_bytes()
    assert (run(desk), Path(first.reports[0]).read_bytes()) == (first, report)
    load(desk, {"macro": series("GOLD", [1.0, 2.0])})
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name)
    again = run(desk, judge="hybrid")
    assert (again.run_id, again.model.spend.calls) == (first.run_id[:-1] + "2", 0)
    assert (again.verdicts, again.picks, again.model.answered) == (first.verdicts, first.picks, first.model.answered)
    assert len(claude.asked) == first.model.spend.calls == 2


def test_offline_nothing_new_is_asked_of_a_model_elsewhere(claude, desk, monkeypatch):
    stored = ask(desk)
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    outcomes = consult(desk, [case(GANA), case(OTHER)], run_id="later")
    assert (outcomes[GANA], outcomes[OTHER].key) == (stored, "model.offline")


def test_a_model_that_wavers_gives_one_answer_until_fresh_shows_the_other(claude, home):
    picks = itertools.cycle([GANA, OTHER])
    claude.answer = lambda shown: sound_answer(shown, **{"picks": [next(picks)]} if "candidates" in shown else {})
    command = ("discover", T0, "--strategy", with_wide_margin(desk_at(home)))
    first = printed(*command)
    assert (printed(*command), len(claude.asked)) == (first, 2)
    fresh = printed(*command, "--fresh")
    assert len(claude.asked) == 4
    assert "changed 1 verdict: - D7 Selection: 가나전자 before, 가나화학 now." in fresh
    assert (printed(*command), len(claude.asked)) == (fresh, 4)
    journal = desk_at(home).journal
    versions = [discovery_result(journal, f"discover.{T0}.mine.hybrid.{n}").verdicts.D7 for n in (1, 2)]
    assert [(choice.selected.code, choice.opinion.version) for choice in versions] == [(GANA, 1), (OTHER, 2)]


def test_a_redelivered_fresh_run_does_not_ask_a_third_time(claude, desk):
    ask(desk)
    assert ask(desk, run_id="fresh", fresh=True) == ask(desk, run_id="fresh", fresh=True)
    assert len(claude.asked) == 2


def test_a_worker_killed_after_the_answer_was_stored_costs_no_second_call(claude, home):
    assert subprocess.run([sys.executable, "-c", DIES_BEFORE_COMMITTING], check=False).returncode == -signal.SIGKILL
    desk = desk_at(home, clock=system_clock)
    [abandoned] = desk.journal.open_runs()
    assert (len(chart_calls(claude)), verdicts_of(desk.journal, abandoned.id, "D2")) == (1, None)
    result = run(desk, judge="llm")
    assert (result.run_id, result.verdicts.D2.judged_by, len(chart_calls(claude))) == (abandoned.id, FIRST, 1)


def test_a_run_over_nats_pays_once_though_a_second_replica_gets_the_same_gate(claude, home, monkeypatch):
    waiting, replica = threading.Event(), ThreadPoolExecutor(1)
    is_calling, copies = client.is_calling, []
    monkeypatch.setattr(client, "is_calling", lambda *given: is_calling(*given) and not waiting.set())

    def hand_to_a_replica(call):
        if call.question.startswith(CHART) and not copies:
            batch = desk.journal.event(accept(Trigger(date=T0), desk), D2Packages)
            copies.append(replica.submit(handlers.judge_batch, "D2", batch, desk))
            waiting.wait(PATIENCE_SECONDS)

    claude.script = hand_to_a_replica
    with Nats("--jetstream") as server, replica:
        desk = desk_at(home, nats_url=server.url, judge="llm", **BRISK)
        with running(desk, DAILY_ROUTES) as run_on_nats:
            result = run_on_nats(T0)
    assert (result.judge, result.selected.code, result.model.answered) == ("llm", GANA, 15)
    assert list(copies[0].result()[0].items) == verdicts_of(desk.journal, result.run_id, "D2")
    assert (len(claude.asked), result.model.spend.usd) == (7, round(7 * CALL_USD, 4))
