"""The base of the agents of briefs and retrospectives, each of which asks a model about one case at most."""

from collections.abc import Iterable, Iterator
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from bokgi.lib.llm.agent import Answers
from bokgi.lib.llm.answers import Answer
from bokgi.lib.llm.authorship import author_fields
from bokgi.lib.llm.cases import Case
from bokgi.lib.llm.definitions import FOLDER, Definition, load_definition
from bokgi.lib.llm.sheet import Sheet
from bokgi_contracts.brief.results import View
from bokgi_contracts.core.common import Reason

Board = TypeVar("Board")
V = TypeVar("V", bound=View)


class OneCaseAgent(Generic[Board, V]):
    """An `Agent` that reads a board and gives a view. A subclass writes `by_rules`, `fill_case` and `from_answer`."""

    service: ClassVar[str]
    """The package that ships its prompt, and the folder in the home that holds the user's changes to it."""
    shape: ClassVar[type[Answer]] = Answer
    """The class of the model's answer, which `objections` and `from_answer` are given."""

    def __init__(self, name: str) -> None:
        self.name = name

    def by_rules(self, board: Board, /) -> V:
        """Returns the view that needs no model."""
        raise NotImplementedError

    def case_id(self, board: Board) -> str:
        """Returns the id under which the model is shown the case."""
        raise NotImplementedError

    def fill_case(self, board: Board, sheet: Sheet) -> dict[str, object] | None:
        """Adds the case's facts to the sheet and returns its setting, or None if there is nothing to ask about."""
        raise NotImplementedError

    def objections(self, board: Board, answer: Any) -> Iterable[str]:
        """Returns what is wrong with the model's answer. If anything is, the model is told so and asked again."""
        return ()

    def from_answer(self, board: Board, answer: Any, model: str) -> V:
        """Returns the view that a checked answer gives. `apply` adds the model's summary and name."""
        raise NotImplementedError

    def cases(self, board: Board, ruled: V, /) -> list[Case]:
        """Returns the one case, or none if there is nothing to ask about."""
        sheet = Sheet()
        setting = self.fill_case(board, sheet)
        if setting is None:
            return []
        return [Case(self.case_id(board), sheet.facts, setting, partial(self.objections, board))]

    def definition(self, home: Path) -> Definition:
        """Loads the prompt that is named after this agent, with the user's changes."""
        shipped = files(f"bokgi.{self.service}") / FOLDER
        return load_definition(self.name, shipped, {self.shape.__name__: self.shape}, home / self.service)

    def apply(self, board: Board, ruled: V, answers: Answers, /) -> V:
        """Returns the model's view or, if it gave none, the rules' view labelled with the reason."""
        advice = answers[self.case_id(board)]
        if isinstance(advice, Reason):
            return replace(ruled, model_failure=advice)
        view = self.from_answer(board, advice.answer, advice.opinion.model)
        return replace(view, says=(advice.answer.summary.phrase(),), **author_fields(advice))


def picked(value: Struct, *names: str) -> dict[str, object]:
    """Returns these fields of the struct, by name."""
    return {name: getattr(value, name) for name in names}


def choice_errors(chosen: Iterable[str], offered: Iterable[str], what: str) -> Iterator[str]:
    """Yields an objection for each name that was not on offer, or was chosen twice. `what` names the offer."""
    names = list(chosen)
    allowed = set(offered)
    yield from (f"{name!r} is not among the case's {what}" for name in names if name not in allowed)
    yield from (f"{name!r} is named twice" for name in dict.fromkeys(names) if names.count(name) > 1)
