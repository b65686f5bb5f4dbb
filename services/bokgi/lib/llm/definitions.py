"""An agent's definition: a shipped file, with whatever the user's file of the same name changes."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from bokgi.domain.errors import BadInput, did_you_mean
from bokgi.lib.llm.answers import Answer, answer_type, reply_type
from bokgi.lib.llm.schema_identity import without_class_names
from bokgi.lib.llm.tools import TOOLS, tool_specification
from bokgi.lib.store.toml_files import read_toml

Text = Annotated[str, Meta(pattern=r"\S")]
FOLDER = "prompts"


class _AnswerFile(Struct, forbid_unknown_fields=True):
    shape: str
    verdicts: dict[str, Text]


class _File(Struct, forbid_unknown_fields=True):
    question: Text
    guide: Text
    tools: tuple[str, ...]
    answer: _AnswerFile


class _Override(Struct, forbid_unknown_fields=True):
    """A user's prompt file. It has no `answer`: code acts on the verdicts, so they are not the user's to rename."""

    question: Text | None = None
    guide: Text | None = None
    tools: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Definition:
    """All that a model is told about one agent's job, and the type of its answer."""

    agent: str
    question: str
    guide: str
    tools: tuple[str, ...]
    verdicts: Mapping[str, str]
    answer: type[Answer]

    @cached_property
    def brief(self) -> str:
        """The agent's own part of the system prompt: its question, guide and verdicts."""
        meanings = "\n".join(f"- {verdict}: {meaning}" for verdict, meaning in self.verdicts.items())
        return f"# Your question\n\n{self.question}\n\n# Your guide\n\n{self.guide.strip()}\n\n# Verdicts\n\n{meanings}"

    @cached_property
    def system_prompt(self) -> str:
        """The rules that all agents share, followed by this agent's brief."""
        return f"{(files(__package__) / 'house_rules.md').read_text('utf-8')}\n{self.brief}"

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        """The English words that the model is given, in its prompt or its answer's choices, and so may write."""
        given = self.system_prompt + json.dumps(self.answer.model_json_schema())
        return frozenset(re.findall(r"[A-Za-z][A-Za-z_&]*", given))

    @cached_property
    def digest(self) -> str:
        """A hash of what is asked: the prompt, the tools and the answer's fields. Stored answers are found by it."""
        tools = [tool_specification(name) for name in self.tools]
        whole = [self.system_prompt, tools, without_class_names(reply_type(self.answer).model_json_schema())]
        return hashlib.sha256(json.dumps(whole, sort_keys=True).encode()).hexdigest()


def load_definition(agent: str, shipped: Traversable, shapes: Mapping[str, type[Answer]], home: Path) -> Definition:
    """Reads the agent's shipped prompt file, and the user's changes to it in the `prompts` folder under `home`.

    `shapes` has the answer types, by the names that a prompt file may give as its `shape`.
    """
    name = f"{agent.lower()}.toml"
    file = read_toml(shipped / name, _File)
    user_path = home / FOLDER / name
    changed = read_toml(user_path, _Override) if user_path.exists() else _Override()
    tools = file.tools if changed.tools is None else tuple(dict.fromkeys(changed.tools))
    for tool in tools:
        if tool not in TOOLS:
            raise BadInput(
                "error.prompt_unknown_tool",
                path=user_path,
                tool=tool,
                near=did_you_mean(tool, TOOLS),
                tools=", ".join(TOOLS),
            )
    answer = answer_type(shapes[file.answer.shape], tuple(file.answer.verdicts))
    return Definition(
        agent, changed.question or file.question, changed.guide or file.guide, tools, file.answer.verdicts, answer
    )
