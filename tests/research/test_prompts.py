"""Every prompt is true to the cases that its agent is shown, and within the hosted API's limits."""

import re
from dataclasses import replace
from typing import get_args

import msgspec

from bokgi.research.agents.answers import SHIPPED, load_agent_definition
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.results import Rating, Research, Size, Team
from tests.lib.llm.test_definitions import beyond_limits, nodes
from tests.research.market import GANA
from tests.research.support import AGENTS, calls_of, study, with_settings
from tests.support.model_server import names_in

# Values that the contracts type as plain text.
TEXT_VALUES = {"sentiment": {"social", "news-derived"}}
ENUMS = {
    value
    for kind in (Research[Phrase], Team)
    for node in nodes(msgspec.json.schema(kind))
    for value in node.get("enum", ())
}


def unreal_names(definition, calls):
    real = names_in([call.cases for call in calls]) | set(definition.answer.model_fields) | set(definition.tools)
    return set(re.findall(r"`([^`]+)`", definition.brief)) - real - ENUMS - TEXT_VALUES.get(definition.agent, set())


def test_there_is_one_prompt_for_each_agent_with_verdicts_that_code_knows(tmp_path):
    assert {path.name for path in SHIPPED.iterdir()} == {f"{agent}.toml" for agent in AGENTS}
    known = [{"BULLISH", "NEUTRAL", "BEARISH"}, {"STRONG", "FAIR", "WEAK"}, {*get_args(Rating)}, {*get_args(Size)}]
    assert all(set(load_agent_definition(agent, tmp_path).verdicts) in known for agent in AGENTS)


def test_prompts_name_only_real_fields_and_tools_and_requests_are_within_the_limits(claude, desk):
    for team in ("debate", "panel"):
        study(with_settings(desk, debate_rounds=1, risk_rounds=1), GANA, team)
    study(with_settings(desk, debate_rounds=1, risk_rounds=1), "ACME", "debate")
    for agent in AGENTS:
        definition, calls = load_agent_definition(agent, desk.settings.home), calls_of(claude, agent)
        assert (agent, unreal_names(definition, calls)) == (agent, set())
        assert definition.question.count("?") == 1
        body = calls[0].body
        assert [tool["name"] for tool in body.get("tools", ())] == list(definition.tools)
        schemas = [body["output_config"]["format"]["schema"], *(tool["input_schema"] for tool in body.get("tools", ()))]
        # The API takes a minItems of 0 or 1.
        assert beyond_limits(schemas) <= {"minItems"}
        assert all(node.get("minItems", 0) <= 1 for schema in schemas for node in nodes(schema))
    planted = replace(
        load_agent_definition("flow", desk.settings.home), guide="Weigh `rsi_14`, `financials` and `short_5d`."
    )
    assert unreal_names(planted, calls_of(claude, "flow")) == {"rsi_14", "financials"}
