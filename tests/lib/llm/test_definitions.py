"""The nine prompts: complete, true to their cases, within the API's limits, and open to the user's changes."""

import json
import re
from dataclasses import replace
from typing import get_args, get_type_hints

import anthropic
import msgspec
import pytest

from bokgi.app.estimate import foreseen_cases
from bokgi.app.inspection import Inspection
from bokgi.domain.errors import BadInput
from bokgi.judge.base import SHIPPED_PROMPTS, Assignment
from bokgi.judge.definitions import JUDGES, check_setup
from bokgi.lib.llm.answers import reply_type
from bokgi.lib.llm.definitions import load_definition
from bokgi.lib.llm.glossary import sections
from bokgi.lib.llm.tools import TOOLS
from bokgi_contracts.core.common import Call
from bokgi_contracts.discovery.agents.positions import Advice
from bokgi_contracts.discovery.agents.self_check import Cause
from bokgi_contracts.discovery.registry import AGENTS
from tests.lib.llm.helpers import ask, bokgi, run
from tests.retro.picks.support import after, wrong_pick
from tests.support.hand_made import T0, day
from tests.support.markets import desk_at
from tests.support.model_server import names_in
from tests.support.runs import desk_on_lake

# Values that the contracts type as plain text, and facts that this market does not give.
TEXT_VALUES = {
    "D4": {"stronger_theme"},
    "D7": {"measured_terms"},
    "D2": {"shooting_star", "UPTHRUST", "BUYING_CLIMAX"},
    "D8": {"NEGATIVE_HIGH"},
}
LIMITS = {"optional fields": 24, "unions": 16, "strict tools": 20}
KEYWORDS = {"type", "title", "description", "properties", "required", "additionalProperties", "items", "enum", "const"}
KEYWORDS |= {"anyOf", "$ref", "$defs", "format"}


@pytest.fixture(scope="module")
def shown(full_home, tmp_path_factory):
    """Every case of every agent, on a day with an open position."""
    desk = desk_on_lake(tmp_path_factory.mktemp("shown"), full_home / "lake")
    run(desk, day(-1))
    study = Inspection(desk, T0)
    asked = foreseen_cases(study, "llm", True) | {
        "D9": JUDGES["D9"].cases(Assignment([after(wrong_pick())], study.strategy, "llm"), [])
    }
    return {agent: [case.shown() for case in cases] for agent, cases in asked.items()}


def nodes(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    for part in [*inner, *filter(None, [schema.get("items")])]:
        yield from nodes(part)


def vocabulary(definition, cases):
    """The fields of the agent's cases and answer, the values that they can have, and its tools."""
    names = names_in(cases) | set(sections().get(definition.agent, ()))
    package = AGENTS[definition.agent].package
    values = {value for node in nodes(msgspec.json.schema(package)) for value in node.get("enum", ())}
    own = {*definition.tools, *definition.verdicts, *get_type_hints(definition.answer)}
    return names | values | own | TEXT_VALUES.get(definition.agent, set())


def unreal_names(definition, cases):
    return set(re.findall(r"`([^`]+)`", definition.brief)) - vocabulary(definition, cases)


def orphans(folder):
    return {path.name for path in folder.iterdir()} ^ {f"{agent.lower()}.toml" for agent in AGENTS}


def beyond_limits(schemas):
    every = [node for schema in schemas for node in nodes(schema)]
    counts = {
        "optional fields": sum(
            len(node.get("properties", {}).keys() - set(node.get("required", ()))) for node in every
        ),
        "unions": sum("anyOf" in node or isinstance(node.get("type"), list) for node in every),
        "strict tools": len(schemas) - 1,
    }
    faults = {name for name, count in counts.items() if count > LIMITS[name]}
    faults |= {keyword for node in every for keyword in node.keys() - KEYWORDS}
    objects = [node for node in every if node.get("type") == "object"]
    if any(node.get("additionalProperties") is not False or not node.get("properties") for node in objects):
        faults.add("open object")
    return faults | {"recursion" for schema in schemas if _recurs(schema, schema.get("$defs", {}))}


def _recurs(schema, parts, within=()):
    names = re.findall(r'"#/\$defs/(\w+)"', json.dumps({**schema, "$defs": None}))
    return any(name in within or _recurs(parts[name], parts, (*within, name)) for name in names)


def test_there_is_one_file_for_each_agent_and_no_other(tmp_path):
    assert orphans(SHIPPED_PROMPTS) == set()
    for name in AGENTS.keys() - {"D8"} | {"D0"}:
        (tmp_path / f"{name.lower()}.toml").touch()
    assert orphans(tmp_path) == {"d8.toml", "d0.toml"}


@pytest.mark.parametrize("agent", AGENTS)
def test_a_definition_asks_one_question_and_names_only_what_exists(agent, shown, tmp_path):
    definition = JUDGES[agent].definition(tmp_path)
    assert definition.question.count("?") == 1
    assert set(definition.verdicts) <= set(get_args({"D8": Advice, "D9": Cause}.get(agent, Call)))
    assert shown[agent]
    assert unreal_names(definition, shown[agent]) == set()


@pytest.mark.parametrize("name", ["rs_61d", "ea_z_cs", "financials", "L_UP_S_UP_BULL"])
def test_a_name_that_is_invented_or_another_agents_is_caught(name, shown, tmp_path):
    definition = replace(JUDGES["D3"].definition(tmp_path), guide=f"Weigh `rs_20d` against `{name}`.")
    assert unreal_names(definition, shown["D3"]) == {name}


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (r"question = .*", "", "missing required field `question`"),
        (r"tools = .*", "", "missing required field `tools`"),
        (r'(?s)guide = """.*"""', 'guide = " "', r"\$.guide"),
        (r"(?s)\[answer.verdicts.*", "", "missing required field `verdicts`"),
        ("daily_bars", "hourly_bars", "names the tool 'hourly_bars'"),
    ],
)
def test_a_definition_that_lacks_a_part_does_not_load(old, new, complaint, tmp_path):
    (tmp_path / "d3.toml").write_text(re.sub(old, new, (SHIPPED_PROMPTS / "d3.toml").read_text("utf-8")), "utf-8")
    with pytest.raises(BadInput, match=complaint):
        load_definition("D3", tmp_path, JUDGES["D3"].answer_shapes(), tmp_path)


def override(home, text, name="d3.toml"):
    (home / "prompts").mkdir(exist_ok=True)
    (home / "prompts" / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def test_every_request_is_within_the_hosted_limits_even_with_every_tool(claude, desk, home):
    override(home, f"tools = {list(TOOLS)}")
    ask(desk)
    [body] = [call.body for call in claude.asked]
    assert [tool["strict"] for tool in body["tools"]] == [True] * len(TOOLS)
    # The newest models refuse a forced tool and a temperature.
    assert body["tool_choice"] == {"type": "auto"}
    assert "temperature" not in body
    answers = {agent: anthropic.transform_schema(reply_type(JUDGES[agent].definition(home).answer)) for agent in AGENTS}
    assert body["output_config"]["format"] == {"type": "json_schema", "schema": answers["D3"]}
    for answer in answers.values():
        assert beyond_limits([answer, *(tool["input_schema"] for tool in body["tools"])]) == set()


def closed(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


@pytest.mark.parametrize(
    ("schemas", "fault"),
    [
        ([closed(a={"type": "integer", "minimum": 1})], "minimum"),
        ([closed(a=closed())], "open object"),
        ([closed(**{f"a{n}": {"anyOf": []} for n in range(17)})], "unions"),
        ([closed(**{f"a{n}": {} for n in range(25)}) | {"required": []}], "optional fields"),
        ([closed(a={})] * 22, "strict tools"),
        ([closed(a={"$ref": "#/$defs/A"}) | {"$defs": {"A": closed(a={"$ref": "#/$defs/A"})}}], "recursion"),
    ],
)
def test_a_schema_beyond_a_limit_is_caught(schemas, fault):
    assert beyond_limits(schemas) == {fault}


def test_an_override_replaces_its_parts_only_and_is_asked_anew(claude, desk, home):
    ask(desk)
    override(home, '\ufeffguide = "강한 종목만 통과시키세요."\ntools = []')
    ask(desk)
    shipped, own = claude.asked
    assert (own.question, own.verdicts) == (shipped.question, shipped.verdicts)
    assert "강한 종목만" in own.body["system"][0]["text"]
    assert "stock_rs_60d` is the" not in own.body["system"][0]["text"]
    assert "tools" not in own.body


@pytest.mark.parametrize(
    ("text", "name", "complaint"),
    [
        ('guide = "unfinished', "d3.toml", "d3.toml is wrong"),
        ('gide = "x"', "d3.toml", "unknown field `gide`"),
        ('guide = ""', "d3.toml", "d3.toml is wrong"),
        ('[answer]\nshape = "choice"', "d3.toml", "unknown field `answer`"),
        ('tools = ["daily_bar"]', "d3.toml", "daily_bars"),
        ('guide = "강함"'.encode("cp949"), "d3.toml", "not UTF-8"),
        (f'guide = "{"x" * 70_000}"', "d3.toml", "over the limit of 64 KB"),
        ('guide = "x"', "d3.md", "would change no agent"),
    ],
    ids=range(8),
)
def test_a_broken_override_is_refused_by_name(text, name, complaint, tmp_path):
    override(tmp_path, text, name)
    with pytest.raises(BadInput, match=complaint):
        check_setup(desk_at(tmp_path).settings)


def test_a_broken_override_stops_the_command_before_any_run_or_call(claude, desk, home):
    (home / "prompts" / "d7.toml").mkdir(parents=True)
    assert "d7.toml cannot be read" in bokgi("discover", T0, exits=2).stderr
    assert (desk.journal.run_counts(), claude.requests) == ({}, [])
