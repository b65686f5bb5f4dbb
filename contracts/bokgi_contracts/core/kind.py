"""What makes a kind of run: the messages that ask for one, answer, pin its data and publish its result."""

import datetime as dt
import uuid
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from msgspec import Struct, field

from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.messages import Message, Name, RunEnded, RunEvent
from bokgi_contracts.core.runs import Judge, Run, Status


class RunResult(Protocol):
    @property
    def run_id(self) -> str: ...
    @property
    def status(self) -> str: ...
    @property
    def reports(self) -> tuple[str, ...]: ...


R = TypeVar("R", bound=RunResult)


# Unknown fields are refused, so that a misspelt option cannot start a different run.
class RunTrigger(Message, Generic[R], frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Asks for a run whose result is an R. Sending the same `request_id` again only asks how that request stands."""

    date: dt.date | None = None
    judge: Judge | None = None
    """By default the model, where the gateway's settings allow it, and else the rules."""
    offline: bool = False
    fresh: bool = False
    request_id: Name = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def wants_report(self) -> bool:
        """Whether the result comes with report files."""
        return True


class RunAnswered(Message, Generic[R], frozen=True, kw_only=True):
    """Either a refusal, or the run that serves the request, with its result if it has one already."""

    request_id: str
    refusal: str | None = None
    run_id: str | None = None
    result: R | None = None


class DataPinned(RunEvent, frozen=True, kw_only=True):
    """The version of the lake that the whole run reads."""

    lake_version: int


class DataReadyWithNotes(DataPinned, frozen=True, kw_only=True):
    notes: tuple[Reason, ...] = ()
    """What the report should say of the run's downloads."""


class RunPublished(RunEvent, Generic[R], frozen=True, kw_only=True):
    """A run's last event."""

    result: R
    inputs_digest: str | None = None
    """Of the inputs as the run's own downloads left them."""

    @property
    def is_sealed(self) -> bool:
        """Whether the result holds calls that were recorded before the market could answer them."""
        return False


class RunKind(Struct, Generic[R], frozen=True, kw_only=True):
    """`name` begins its runs' ids, and names its modules in gateway/runs and collector/plans."""

    name: str
    trigger: type[RunTrigger[R]]
    answered: type[RunAnswered[R]]
    started: type[RunEvent]
    download: type[RunEvent]
    ready: type[DataPinned]
    published: type[RunPublished[R]]
    work: tuple[type[RunEvent], ...]
    """The other events that its runs store."""
    failed: Callable[[Run, Status, Reason], R]
    """Makes the result of a run that has no answer."""
    slow: tuple[type[RunEvent], ...] = ()
    """Events that, like `download`, give a run the time for a sync on top of its deadline."""

    @property
    def events(self) -> tuple[type[RunEvent], ...]:
        return (self.started, self.download, self.ready, *self.work, RunEnded, self.published)
