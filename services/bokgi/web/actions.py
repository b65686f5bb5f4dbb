"""The things that a user can do on the desk. One declaration gives an action its form, its route and its API operation.

An action is a function of the request's context and of what was typed, as text. Its parameters are the form's fields,
of which the keyword-only ones are folded away. The catalogue has its title at `form.<name>`, any explanation at
`form.<name>_note`, and a field's label at `label.<name>_<parameter>` or else `label.<parameter>`.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import msgspec
from litestar.background_tasks import BackgroundTask

from bokgi.web.widgets import Widget

BODY_BYTES = 16 * 1024


@dataclass(frozen=True)
class Done:
    """What an action did. A browser is sent to `next_page`, which shows `message`. A program also gets `result`."""

    message: str
    next_page: str
    result: object = None
    background: BackgroundTask | None = None


@dataclass(frozen=True)
class Preview:
    """An answer that is shown under the form, which keeps what was typed."""

    message: str
    blocks: Sequence[Widget]
    result: object = None


class Upload(msgspec.Struct, frozen=True):
    """A file. In JSON its content is in base64."""

    name: str
    content: bytes


Perform = TypeVar("Perform", bound=Callable[..., Done | Preview])


@dataclass(frozen=True)
class Action:
    """`place` is its entry in the menu. A sentence that names its `command` links to its form."""

    name: str
    perform: Callable[..., Done | Preview]
    place: str
    command: str = ""
    about: Callable[..., Sequence[Widget]] | None = None
    """Returns what the form's own page shows above it, given the context and the values so far."""
    in_api: bool = True
    """False where the API has an operation of its own for it."""
    body_bytes: int = BODY_BYTES

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.perform).parameters.values())[1:]

    @cached_property
    def values(self) -> type[msgspec.Struct]:
        """The type of what is sent."""
        fields = [
            (one.name, one.annotation, msgspec.NODEFAULT if one.default is one.empty else one.default)
            for one in self.parameters
        ]
        name = self.name.title().replace("_", "")
        return msgspec.defstruct(f"{name}Values", fields, kw_only=True, forbid_unknown_fields=True)


ACTIONS: dict[str, Action] = {}


def action(place: str, command: str = "", **options: Any) -> Callable[[Perform], Perform]:
    """Declares the function as the action of its own name. `options` are the other fields of `Action`."""

    def declare(perform: Perform) -> Perform:
        ACTIONS[perform.__name__] = Action(perform.__name__, perform, place, command, **options)
        return perform

    return declare
