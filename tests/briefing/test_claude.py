"""Every agent's Claude form, against the local Messages API."""

import re
import shutil
from contextlib import closing
from types import SimpleNamespace
from typing import get_args

import pytest

from bokgi.briefing.workflow import AGENTS
from bokgi.lib.llm.glossary import sections
from bokgi_contracts.retro.prescriptions import InForce, Viewpoint
from tests.briefing.support import EVE, brief, text
from tests.lib.llm.helpers import answer_of, printed
from tests.lib.llm.test_definitions import beyond_limits
from tests.support.markets import desk_at
from tests.support.model_server import ModelServer, error, first_fact, names_in, reply, saying

EVERY_VIEWPOINT = (InForce(id="P1", defect="single_signal_confidence", viewpoints=get_args(Viewpoint)),)
# Sections of the glossary of which this market shows only a part.
RARE = ("options", "spread", "material")
WHY = saying("The S&P 500's week and the month before decide it.")


def own_part(agent, case):
    match agent:
        case "sector_observer":
            field = "z" if "night" in case["judge"] else "excess_5d"
            ranked = sorted(case["sectors"], key=lambda symbol: case[f"{symbol}.{field}"])
            return {"into": ranked[-3:], "out_of": ranked[:3]}
        case "material_observer":
            return {"kept": [{"id": item["id"], "grade": "A", "direction": "UP"} for item in case["materials"][:3]]}
        case "premise_writer":
            return {"premises": [{"subject": "VIX", "direction": "DOWN", "basis": WHY}]}
        case "synthesizer":
            calls = [{"lead": lead["id"], "direction": "UP", "confidence": "MED", "why": WHY} for lead in case["leads"]]
            return {
                "signals": calls[:6],
                "forks": [{"lead": calls[0]["lead"], "phenomenon": WHY, "up": WHY, "down": WHY}],
            }
        case "linker":
            return {"codes": [case["stocks"][0]["code"]]}
        case "ranker":
            return {"themes": [case["strongest"][0]]}
        case "global_observer" | "narrator":
            return {}
    direction = "NONE" if agent == "volatility" else "DOWN"
    return {"stances": [{"lead": case["leads"][0]["id"], "direction": direction, "size": "larger", "why": WHY}]}


def scripted(home, asked, **changes):
    """Sound answers, but with these changes to these agents'."""
    agents = {agent.definition(home).question: name for name, agent in AGENTS.items()}

    def script(call):
        agent, [case] = agents[call.question], call.cases
        asked.setdefault(agent, []).append(call)
        if not isinstance(change := changes.get(agent, {}), dict):
            return change
        cited = {"evidence": [first_fact(case)], "summary": WHY, "confidence": "MED"}
        return reply([{"id": case["id"], "verdict": call.verdicts[0], **cited, **own_part(agent, case), **change}])

    return script


@pytest.fixture(scope="module")
def written(world_home, tmp_path_factory):
    home, asked = shutil.copytree(world_home, tmp_path_factory.mktemp("claude") / "home"), {}
    with closing(ModelServer()) as server, pytest.MonkeyPatch.context() as patch:
        patch.delenv("SSL_CERT_FILE", raising=False)
        for name, value in {**server.environment(), "SSL_CERT_DIR": str(home)}.items():
            patch.setenv(name, value)
        patch.setattr("bokgi.gateway.runs.brief.in_force_on", lambda journal, day: EVERY_VIEWPOINT)
        server.script, desk = scripted(home, asked), desk_at(home)
        briefs = [
            brief(desk, "evening", EVE, judge="llm"),
            *(brief(desk, name, judge="llm") for name in ("morning", "close")),
        ]
    return SimpleNamespace(home=home, asked=asked, briefs=briefs)


def test_every_agent_answers_through_claude_and_code_keeps_the_numbers(written, cycle):
    evening, morning, close = written.briefs
    views = [view for item in written.briefs for view in item.agents.values()]
    by_rules = {signal.id: signal.threshold for signal in cycle.morning.signals}

    assert set(written.asked) == set(AGENTS)
    assert [(view.judged_by, view.model_failure) for view in views] == [("claude-sonnet-5-5", None)] * len(views)
    assert [(item.subject, item.refuted_at > 0) for item in evening.premises] == [("VIX", True)]
    assert {signal.direction for signal in morning.signals} == {"UP"}
    assert (morning.signals[0].threshold, morning.signals[0].expected) == (by_rules[morning.signals[0].id], None)
    assert {item.judged_by for item in close.scorecard} == {"claude-sonnet-5-5"}
    assert {item.id for item in close.other_marks if item.role == "rules"} <= set(by_rules)
    assert "rules" in {item.role for item in close.other_marks}, "the rules' calls are marked beside Claude's"
    assert all(WHY["en"] in text(item) for item in written.briefs)
    assert "The bull says up" in text(morning)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_prompt_names_only_what_its_case_has_and_is_within_the_hosted_limits(agent, written):
    definition, calls = AGENTS[agent].definition(written.home), written.asked[agent]
    fields = names_in([call.cases for call in calls])
    fields |= {*calls[0].cases[0], "options", *(name for part in RARE for name in sections()[part])}
    schema = calls[0].body["output_config"]["format"]["schema"]
    fields |= {name for part in schema["$defs"].values() for name in part["properties"]}

    assert definition.question.count("?") == 1
    assert set(re.findall(r"`([^`]+)`", definition.brief)) - fields == set()
    assert beyond_limits([schema]) == set()


def test_a_later_agent_gets_the_facts_that_an_observer_cited_and_none_of_its_words(written):
    [observed, *_] = written.briefs[1].agents["global_observer"].evidence
    [case] = written.asked["synthesizer"][0].cases

    assert [case[name] for name in case["global_observer"]["points"]] == [observed.text["en"]]
    assert not any(WHY["en"] in str(call.body) for calls in written.asked.values() for call in calls)


def test_costs_show_the_briefs_calls_by_run_and_agent(written, monkeypatch):
    monkeypatch.setenv("BOKGI_HOME", str(written.home))
    monkeypatch.setenv("COLUMNS", "200")
    costs = answer_of("costs")

    assert {run["run_id"]: run["spend"]["calls"] for run in costs["runs"]} == {
        item.run_id: len(item.agents) for item in written.briefs
    }
    assert set(costs["agents"]) == set(AGENTS)
    assert "global_observer 2 " in printed("costs")


def test_the_rules_stand_in_by_name_for_an_invented_choice_or_an_outage(claude, desk, cycle):
    invented = [{"lead": "Kites/SMH", "direction": "UP", "confidence": "HIGH", "why": WHY}]
    faults = {
        "global_observer": {"evidence": ["chips"]},
        "sector_observer": {"into": ["KODEX"]},
        "material_observer": {"kept": [{"id": "m-0", "grade": "A", "direction": "UP"}]},
        "synthesizer": {"signals": invented},
        "linker": error(400),
    }
    claude.script = scripted(desk.settings.home, asked := {}, **faults)

    morning = brief(desk, "morning", judge="llm")

    assert {name for name, view in morning.agents.items() if view.model_failure and view.judged_by == "rules"} == set(
        faults
    )
    assert (morning.signals, morning.stocks) == (cycle.morning.signals, cycle.morning.stocks)
    assert "not among the case's leads" in str(asked["synthesizer"][1].problems)
    assert "Synthesizer: the rules' answer stands" in text(morning)
