"""What all discovery agents share. Each is an `Agent` from a batch of packages to one verdict for each.

A run by rules imports every agent, so the model's code and the answer shapes are imported only where they are used.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from bokgi.domain.strategy import Strategy
from bokgi.lib.llm.agent import Answers
from bokgi_contracts.core.common import Agent, Package, RulesCall, Verdict

if TYPE_CHECKING:
    from bokgi.lib.llm.answers import Answer
    from bokgi.lib.llm.cases import Case
    from bokgi.lib.llm.client import Advice
    from bokgi.lib.llm.definitions import Definition
    from bokgi.lib.llm.sheet import Sheet

P = TypeVar("P", bound=Package)
V = TypeVar("V", bound=Verdict)
SHIPPED_PROMPTS = files("bokgi.judge") / "prompts"
# The verdicts that say only that the figures are missing.
NO_DATA = ("UNKNOWN", "UNAVAILABLE")


class Assignment(Struct, Generic[P], frozen=True):
    """The packages that an agent is to judge, and by which strategy."""

    packages: Sequence[P]
    strategy: Strategy
    mode: str = "rules"
    """With `hybrid` a model sees only a gate's close calls, and with `llm` all its packages."""


class DiscoveryAgent(ABC, Generic[P, V]):
    """The base of D1 to D9."""

    @property
    @abstractmethod
    def name(self) -> Agent: ...

    @abstractmethod
    def by_rules(self, given: Assignment[P]) -> list[V]:
        """Returns the rules' verdict on each package."""

    @abstractmethod
    def cases(self, given: Assignment[P], ruled: list[V]) -> "list[Case]":
        """Returns what a model is asked. The rules' verdict is never shown, so that the two can be compared."""

    @abstractmethod
    def apply_to(self, package: P, ruled: V, answers: Answers, strategy: Strategy) -> V:
        """Returns one package's verdict, changed where the model answered and labelled where it could not."""

    def apply(self, given: Assignment[P], ruled: list[V], answers: Answers) -> list[V]:
        """Applies the model's answers to each package's verdict."""
        return [
            self.apply_to(package, verdict, answers, given.strategy)
            for package, verdict in zip(given.packages, ruled, strict=True)
        ]

    def answer_shapes(self) -> "Mapping[str, type[Answer]]":
        """Returns the type of the model's answer, under the name that the prompt file gives as `shape`."""
        from bokgi.lib.llm.answers import Answer

        return {"verdict": Answer}

    def definition(self, home: Path) -> "Definition":
        """Loads the agent's prompt, tools and answer type, with the user's changes."""
        from bokgi.lib.llm.definitions import load_definition

        return load_definition(self.name, SHIPPED_PROMPTS, self.answer_shapes(), home)


def new_sheet() -> "Sheet":
    """Returns an empty sheet for a case's facts."""
    from bokgi.lib.llm.sheet import Sheet

    return Sheet()


def new_case(
    case_id: str,
    sheet: "Sheet",
    setting: Mapping[str, object],
    objections: Callable[[Any], Iterable[str]],
    needs_evidence: "Callable[[Answer], bool]" = lambda answer: True,
) -> "Case":
    """Returns a case with the sheet's facts. `objections` lists what is wrong with an answer to it."""
    from bokgi.lib.llm.cases import Case

    return Case(case_id, sheet.facts, setting, objections, needs_evidence)


def with_advice(ruled: V, advice: "Advice", rules_picks: tuple[str, ...] = ()) -> V:
    """Returns the verdict with the model's call in place of the rules', which is recorded beside it.

    The stock, the date and every figure stay as code stamped them.
    """
    return replace(
        ruled,
        verdict=advice.answer.verdict,
        confidence=advice.answer.confidence,
        judged_by=advice.opinion.model,
        opinion=advice.opinion,
        tools_used=advice.tools_used,
        rules=RulesCall(verdict=ruled.verdict, confidence=ruled.confidence, codes=rules_picks),
    )
