"""A stored answer is found by what was asked, and by nothing else."""

import json
from collections import defaultdict
from importlib.resources import files
from pathlib import Path
from typing import Literal

import pytest
from pydantic import Field, create_model

from bokgi.briefing.workflow import AGENTS as BRIEF_AGENTS
from bokgi.judge.definitions import JUDGES
from bokgi.lib.llm.answers import Answer, Part, Statement
from bokgi.lib.llm.definitions import load_definition
from bokgi.research.agents.answers import load_agent_definition
from bokgi.research.reviews.agents import PostmortemAgent, ReviewAgent
from bokgi.retro.picks.model_cases import PicksAgent
from bokgi.retro.workflow import AGENTS as RETRO_AGENTS

PACKAGE = Path(str(files("bokgi")))
NO_HOME = Path("no-home")
# By prompt file. Users have paid for answers under these: change one only together with what its agent is asked.
PINNED = json.loads((Path(__file__).parents[2] / "fixtures" / "prompt_digests.json").read_text("utf-8"))
PICKS = "The codes of the candidates to enter, best first. Empty to pass."


def digest(prompt, shape):
    path = PACKAGE / prompt
    return load_definition(path.name, path.parent, defaultdict(lambda: shape), NO_HOME).digest


def shipped_definition(prompt):
    """The definition that the agent of this prompt file really asks with."""
    folder, name = prompt.split("/prompts/")
    if folder == "research":
        return load_agent_definition(name, NO_HOME)
    agents = {
        "judge": JUDGES.values(),
        "briefing": BRIEF_AGENTS.values(),
        "retro": [*RETRO_AGENTS.values(), PicksAgent()],
        "research/reviews": [ReviewAgent(), PostmortemAgent()],
    }
    [agent] = (agent for agent in agents[folder] if agent.name.lower() == name)
    return agent.definition(NO_HOME)


def test_every_shipped_prompt_is_pinned():
    assert {path.relative_to(PACKAGE).with_suffix("").as_posix() for path in PACKAGE.rglob("prompts/*.toml")} == set(
        PINNED
    )


@pytest.mark.parametrize("prompt", PINNED)
def test_a_shipped_agent_keeps_its_digest(prompt):
    assert shipped_definition(prompt).digest == PINNED[prompt]


def test_a_renamed_class_with_a_new_docstring_keeps_a_shipped_digest():
    class Wording(Statement):
        """Reworded."""

    class Selected(Answer):
        """Reworded too."""

        summary: Wording = Field(description=Answer.model_fields["summary"].description)
        picks: list[str] = Field(description=PICKS)

    assert digest("judge/prompts/d7", Selected) == PINNED["judge/prompts/d7"]


def shape_with(name, docstring, **fields):
    part = create_model(f"{name}Part", __base__=Part, __doc__=docstring, **fields)
    return create_model(name, __base__=Answer, __doc__=docstring, parts=(list[part], ...))


def test_a_new_shape_can_be_renamed_too():
    first = shape_with("First", "One.", title=(str, ...))
    second = shape_with("Second", "Two.", title=(str, ...))
    assert digest("judge/prompts/d3", first) == digest("judge/prompts/d3", second)


def test_whatever_is_asked_changes_the_digest():
    variants = [
        {"title": (str, ...)},
        {"description": (str, ...)},
        {"title": (int, ...)},
        {"title": (str, Field(description="A headline."))},
        {"title": (str, Field(max_length=3))},
        {"title": (Literal["A", "B"], ...)},
        {"title": (Literal["A", "C"], ...)},
    ]
    digests = {digest("judge/prompts/d3", shape_with("Same", None, **fields)) for fields in variants}
    assert len(digests) == len(variants)
