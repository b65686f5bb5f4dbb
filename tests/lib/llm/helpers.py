"""Asking about a few cases written by hand, and running commands."""

import json

from typer.testing import CliRunner

from bokgi.app.submit import run_here
from bokgi.cli.main import app
from bokgi.judge.definitions import JUDGES
from bokgi.lib.llm.cases import Case
from bokgi.lib.llm.client import ModelClient
from bokgi.lib.llm.sheet import Sheet
from bokgi_contracts.discovery.events import Trigger
from tests.support.hand_made import T0
from tests.support.model_server import sound_answer
from tests.support.strategies import add_strategy

GANA, OTHER, THIRD = "000010", "000020", "000030"
FIRST, SECOND = "claude-sonnet-5-5", "claude-haiku-5-5"
CHART, STRENGTH, SELECTION = "Is this stock's chart", "Is this stock really", "Which of today's"
# What the server's usual reply costs on the first model: 1,000 × $2 + 500 × $0.20 + 200 × $10, a million.
CALL_USD = 0.0041


def case(code=GANA, name="가나전자", close=52_300, **setting):
    sheet = Sheet().stock(name).add("stock_figure", close=close, ret_20d=-0.0823)
    routes = [{"route": "only", "checks": {"stock_rs > 0": True}, "open": True}]
    return Case(code, sheet.facts, {"date": T0, "code": code, "routes": routes, **setting})


def many_cases(count):
    return [case(f"{number:06}") for number in range(1, count + 1)]


def consult(desk, cases=None, agent="D3", run_id="run", **options):
    client = ModelClient(desk, run_id, desk.snapshot(T0), online=False, **options)
    return client.consult(JUDGES[agent].definition(desk.settings.home), cases or [case()])


def ask(desk, **options):
    """The advice on 가나전자, or the reason that there is none."""
    return consult(desk, **options)[GANA]


def in_turn(*responses):
    """A script that gives these responses, and then sound answers."""
    waiting = iter(responses)
    return lambda call: next(waiting, None)


def changing(when, **changes):
    """Sound answers, but with these changes to the cases that have the field `when`."""
    return lambda shown: sound_answer(shown, **(changes if when in shown else {}))


def with_wide_margin(desk):
    """Returns a strategy like v6 in which any candidate may be taken in the leader's place."""
    return add_strategy(
        desk, text=desk.strategies.text("v6").replace("runner_up_margin = 0.3", "runner_up_margin = 99")
    )


def run(desk, date=T0, **options):
    return run_here(Trigger(date=date, **options), desk)


def bokgi(*arguments, exits=0):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == exits, done.output
    return done


def printed(*arguments, **options):
    """A command's output on one line, however it was wrapped."""
    return " ".join(bokgi(*arguments, **options).output.split())


def answer_of(*arguments):
    return json.loads(bokgi(*arguments, "--json").stdout)
