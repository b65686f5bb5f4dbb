"""Down the chain of models to the rules, within the deadlines."""

import datetime as dt
import logging

import pytest
import stamina

from bokgi.lib.records.model_calls import spend_of
from tests.lib.llm.helpers import FIRST, OTHER, SECOND, ask, bokgi, case, consult, in_turn, run
from tests.support.hand_made import T0
from tests.support.markets import desk_at, files_under
from tests.support.model_server import KEY, error, reply
from tests.support.runs import Clock
from tests.support.servers import silent_port
from tests.support.vendor_server import LOGIN_PAGE, SECRET, Response


def models(claude):
    return [call.model for call in claude.asked]


@pytest.mark.parametrize("trouble", [error(429), error(500), error(529), Response(reply([]).body, cut=True)])
def test_a_passing_fault_is_retried_on_the_same_model(trouble, claude, desk):
    claude.script = in_turn(trouble, trouble)
    assert ask(desk).opinion.model == FIRST
    assert (spend_of(desk.journal, "run").calls, spend_of(desk.journal, "run").failed_calls) == (3, 2)


def test_the_waits_grow_and_follow_retry_after(claude, home):
    waits = []
    claude.script = in_turn(error(529), error(529), error(529), error(429, **{"retry-after": "1"}))
    stamina.instrumentation.set_on_retry_hooks([lambda retry: waits.append(retry.wait_for)])
    try:
        ask(desk_at(home, retry_delay_seconds=0.01))
    finally:
        stamina.instrumentation.set_on_retry_hooks([])
    assert 0.02 <= waits[0] <= 0.04 <= waits[1] <= 0.06
    assert waits[2:] == [1]


@pytest.mark.parametrize(
    ("trouble", "tries"),
    [
        (error(429), 3),
        (error(529), 3),
        (error(429, **{"retry-after": "3600"}), 1),
        (error(404), 1),
        (error(400), 1),
        (Response(LOGIN_PAGE), 1),
        (Response({"content": "?"}, headers={"Content-Type": "application/json"}), 1),
    ],
)
def test_a_model_that_stays_down_gives_way_to_the_next(trouble, tries, claude, desk):
    claude.script = lambda call: trouble if call.model == FIRST else None
    assert ask(desk).opinion.model == SECOND
    assert models(claude) == [FIRST] * tries + [SECOND]


def test_a_run_does_not_return_to_a_model_that_it_found_down(claude, desk):
    claude.script = lambda call: error(529) if call.model == FIRST else None
    ask(desk)
    consult(desk, [case(OTHER)])
    assert models(claude) == [FIRST] * 3 + [SECOND] * 2


def test_a_hang_ends_at_the_calls_deadline_and_is_charged_in_full(claude, home):
    claude.script = lambda call: Response(hang=True)
    desk = desk_at(home, model_call_seconds=0.2)
    assert ask(desk).values["detail"] == f"{FIRST}: no answer within 0.2 s; {SECOND}: no answer within 0.2 s"
    spend = spend_of(desk.journal, "run")
    assert spend.unconfirmed_usd == spend.usd > 16_000 * 10 / 1e6


def test_the_runs_deadline_cuts_a_call_short_and_is_shared_by_its_agents(claude, home):
    clock = Clock()
    desk = desk_at(home, clock=clock, model_run_seconds=600)
    ask(desk)
    clock.now += dt.timedelta(seconds=599.8)
    claude.script = lambda call: Response(hang=True)
    assert ask(desk, agent="D2").key == "model.deadline"
    assert SECOND not in models(claude)


def test_no_server_is_an_outage_that_costs_nothing(claude, desk, monkeypatch):
    with silent_port() as port:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{port}")
        assert ask(desk).values["detail"] == f"{FIRST}: no connection; {SECOND}: no connection"
    assert spend_of(desk.journal, "run").usd == 0


def test_with_every_model_down_the_rules_decide_and_the_next_trigger_asks_again(claude, desk):
    claude.script = lambda call: error(529, "Overloaded")
    down = run(desk)
    [fallback] = down.model.fallbacks
    assert (down.status, down.verdicts.D7.judged_by, down.model.answered) == ("SELECTED", "rules", 0)
    assert (fallback.reason.key, fallback.agents) == ("model.unavailable", ("D1", "D7"))
    assert len(claude.asked) == 6
    claude.script = in_turn()
    assert run(desk).verdicts.D7.judged_by == FIRST


def test_a_bad_key_is_tried_once_said_once_and_written_nowhere(claude, home, caplog):
    claude.script = lambda call: error(401, f"invalid key {KEY}")
    with caplog.at_level(logging.INFO, "bokgi"):
        page = bokgi("discover", T0)
    assert len(claude.asked) == 1
    assert " ".join(page.output.split()).count("Anthropic refused the API key") == 1
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == ["the API key was refused"]
    for_programs = bokgi("discover", T0, "--json")
    assert for_programs.stderr.count("Anthropic refused the API key (HTTP 401 invalid key [key])") == 1
    assert SECRET not in page.output + for_programs.output + repr([vars(record) for record in caplog.records])
    assert not [path for path, content in files_under(home).items() if SECRET.encode() in content]


@pytest.mark.parametrize("refusal", [error(402), error(403), error(400, "Your credit balance is too low")])
def test_an_account_that_cannot_pay_is_not_retried(refusal, claude, desk):
    claude.script = lambda call: refusal
    assert ask(desk).key == ask(desk, agent="D2").key == "model.bad_key"
    assert len(claude.asked) == 1


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("ANTHROPIC_API_KEY", f"{SECRET}\n키", "Copy it again"),
        ("ANTHROPIC_BASE_URL", f"ftp://{SECRET}@127.0.0.1", "should be an address"),
        ("BOKGI_MODELS", "claude-unpriced", "has no price"),
    ],
)
def test_a_bad_setting_is_refused_without_showing_a_secret(name, value, complaint, claude, home, monkeypatch):
    monkeypatch.setenv(name, value)
    errors = bokgi("discover", T0, "--judge", "hybrid", exits=2).stderr
    assert complaint in errors
    assert SECRET not in errors
