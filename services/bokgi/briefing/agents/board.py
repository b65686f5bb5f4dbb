"""What an agent is given: the facts, and the views of the stages before its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from bokgi.lib.llm.one_case import OneCaseAgent
from bokgi_contracts.brief.results import Facts, View

V = TypeVar("V", bound=View)


@dataclass(frozen=True)
class Board:
    """The brief's facts, and the views that have been given so far."""

    facts: Facts
    views: Mapping[str, Any] = field(default_factory=dict)
    """By agent. Each agent has its own class of view."""


class BriefAgent(OneCaseAgent[Board, V]):
    """The base of every agent of the briefs. Its prompt is briefing/prompts/<name>.toml."""

    service = "briefing"

    def case_id(self, board: Board) -> str:
        return str(board.facts.date)
