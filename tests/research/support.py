"""Running studies and commands, and a scripted Claude for every agent of the desk."""

import json
from functools import cache
from pathlib import Path
from typing import get_args

import msgspec
from typer.testing import CliRunner

from bokgi.app.studies import study_trigger, worded_study
from bokgi.app.submit import submit
from bokgi.app.wiring import ROUTES
from bokgi.cli.main import app
from bokgi.lib.desk import Desk
from bokgi.research.agents.answers import load_agent_definition
from bokgi_contracts.study.results import Analyst, Voice
from tests.research.market import DAY, GANA
from tests.support.model_server import first_fact, reply, saying

AGENTS = (*get_args(Analyst), *get_args(Voice))
SCORES = {"BULLISH": 75, "NEUTRAL": 50, "BEARISH": 25}


def study(desk, stock=GANA, team="quick", *, date=DAY, routes=ROUTES, lang="en", report=False, **options):
    return worded_study(
        submit(study_trigger(stock, date=date, team=team, report=report, **options), desk, routes), lang
    )


def with_settings(desk, **changes):
    return Desk(desk.settings.model_copy(update=changes), desk.clock)


def report_of(result, analyst):
    return next(report for report in result.analysts if report.analyst == analyst)


def figures(result, analyst):
    return {figure.name: figure.value for figure in report_of(result, analyst).figures}


def said(result, analyst):
    report = report_of(result, analyst)
    return " ".join([report.summary or "", *report.key_points, *report.risks, *report.data_gaps])


def content(result):
    """Without what tells one run of it from another."""
    whole = json.loads(msgspec.json.encode(result))
    return {name: value for name, value in whole.items() if name not in ("run_id", "reports", "lake_version", "spend")}


def page(result, ending="en.md"):
    return Path(next(path for path in result.reports if path.endswith(ending))).read_text("utf-8")


def bokgi(*arguments, exits=0):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == exits, done.output
    return json.loads(done.stdout) if "--json" in arguments else " ".join(done.output.split())


@cache
def _askers():
    return {load_agent_definition(agent, Path("no-home")).question: agent for agent in AGENTS}


def agent_of(call):
    return _askers()[call.question]


def answer(call, verdict=None, **changes):
    """By default the keenest verdict on offer, in words that hold no figure."""
    [case], verdict, words = call.cases, verdict or call.verdicts[0], saying("The evidence points this way.")
    parts = {"id": case["id"], "evidence": [first_fact(case)], "confidence": "MED"}
    if "BULLISH" in call.verdicts:
        parts |= {"key_points": [words], "risks": [], "score": SCORES[verdict]}
    if agent_of(call) == "news":
        parts["events"] = [{"number": item["number"], "why": words, "direction": "unclear"} for item in case["events"]]
    if "STRONG" in call.verdicts:
        parts["points"] = [words]
    if "BUY" in call.verdicts:
        parts |= {"time_horizon": "medium", "entry_logic": words, "exit_logic": words}
        parts |= {"catalysts": [], "invalidators": [words]}
    return reply([{**parts, "summary": words, "verdict": verdict, **changes}])


def script(claude, **agents):
    """Each agent's verdict, or its function from a call to a response."""

    def respond(call):
        own = agents.get(agent_of(call))
        return own(call) if callable(own) else answer(call, own)

    claude.script = respond


def calls_of(claude, agent):
    return [call for call in claude.asked if agent_of(call) == agent]
