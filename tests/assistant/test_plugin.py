"""The Claude Code plugin, the server's instructions and the manual name only what exists."""

import json
import re
from importlib.metadata import version

import pytest
import yaml

from bokgi.assistant.server import INSTRUCTIONS
from bokgi.assistant.toolbox import TOOLS
from bokgi.cli.main import PANEL_OF
from tests.support.servers import ROOT

SKILLS = ("todays-plan", "study-stock", "test-idea", "review-week")
CALL = re.compile(r"(\w+)\((.*)\)")


def read(path):
    return json.loads((ROOT / path).read_text("utf-8"))


def is_real(quoted):
    """Whether the text is a tool with arguments that it has, or a command."""
    if call := CALL.fullmatch(quoted):
        return call[1] in TOOLS and set(re.findall(r"\w+", call[2])) <= set(TOOLS[call[1]].__struct_fields__)
    return quoted.startswith("bokgi ") and quoted.split()[1] in PANEL_OF


def test_the_check_catches_a_planted_name():
    assert list(filter(is_real, ("buy()", "why(ticker)", "bokgi buy", "why(stock)"))) == ["why(stock)"]


def test_the_marketplace_leads_to_a_plugin_that_starts_this_server():
    [entry] = read(".claude-plugin/marketplace.json")["plugins"]
    manifest = read(f"{entry['source']}/.claude-plugin/plugin.json")
    assert (manifest["name"], manifest["version"]) == (entry["name"], version("bokgi"))
    [server] = read(f"{entry['source']}/.mcp.json")["mcpServers"].values()
    assert is_real(" ".join([server["command"], *server["args"]]))
    assert {path.name for path in (ROOT / entry["source"] / "skills").iterdir()} == set(SKILLS)


@pytest.mark.parametrize("name", SKILLS)
def test_a_skill_names_only_tools_that_exist(name):
    _, front, body = (ROOT / "plugin/skills" / name / "SKILL.md").read_text("utf-8").split("---\n")
    about = yaml.safe_load(front)
    assert (about["name"], "Use when" in about["description"]) == (name, True)
    quoted = re.findall(r"`(.+?)`", body)
    assert len(quoted) > 3
    assert [text for text in quoted if not is_real(text)] == []


def test_the_instructions_and_the_manual_name_the_tools():
    assert set(re.findall(r"`(\w+)`", INSTRUCTIONS)) - {"bokgi"} == set(TOOLS)
    manual = (ROOT / "docs/assistant.md").read_text("utf-8")
    assert re.findall(r"^\| `(\w+)` \|", manual.partition("## Limits")[0], re.MULTILINE) == list(TOOLS)
