"""What a tool is: a struct of its arguments, whose docstring is the description that an assistant reads."""

import inspect
from enum import Enum, auto
from typing import Annotated, Any, ClassVar

import msgspec
from msgspec import Meta, Struct

from bokgi.lib.desk import Desk
from bokgi.lib.text.words import Words

Text = Annotated[str, Meta(max_length=200)]
Stock = Annotated[Text, Meta(description="A name (삼성전자), a code (005930) or a Yahoo symbol.")]
Session = Annotated[Text | None, Meta(description="A trading day, as 2026-05-26. By default the latest finished one.")]
StoredSession = Annotated[Text | None, Meta(description="A trading day, as 2026-05-26. By default the data's last.")]
Offline = Annotated[bool, Meta(description="Fetch nothing: use the stored data as it is.")]


class Effect(Enum):
    """What a call may change. None of them touches an account, an order or a prescription."""

    NONE = auto()
    CATCHES_UP = auto()
    """It writes what follows from earlier runs and is not yet there: a lesson, or a report's file."""
    RUN = auto()
    """It fetches what the date lacks, and records a run."""
    TRIAL = auto()
    """It records a try of an idea, each time."""


class Tool(Struct, forbid_unknown_fields=True):
    """One call of a tool. The tool's name is the class's, in lower case."""

    effect: ClassVar[Effect] = Effect.NONE
    numeric_money: ClassVar[bool] = False
    """Whether its command prints money as numbers."""

    def answer(self, desk: Desk, words: Words) -> object:
        """Returns the value that the tool's command prints with --json."""
        raise NotImplementedError


def description_of(tool: type[Struct]) -> str:
    return inspect.cleandoc(tool.__doc__ or "")


def schema_of(tool: type[Struct]) -> dict[str, Any]:
    """Returns the JSON schema of the tool's arguments."""
    _, components = msgspec.json.schema_components([tool])
    return {key: value for key, value in components[tool.__name__].items() if key not in ("title", "description")}
