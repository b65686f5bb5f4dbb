"""The one list of the kinds of run. The bus and the store know the product's messages only from here."""

from typing import Any

from bokgi_contracts.account.events import FillReported, OrderAnswered, OrderReported
from bokgi_contracts.brief.kind import BRIEF
from bokgi_contracts.core.kind import R, RunKind, RunTrigger
from bokgi_contracts.core.messages import LakeChanged, Message
from bokgi_contracts.discovery.kind import DISCOVERY
from bokgi_contracts.plan.kind import PLAN
from bokgi_contracts.retro.kind import RETRO
from bokgi_contracts.schedule.events import SyncTrigger
from bokgi_contracts.study.kind import STUDY

_EVERY_KIND: tuple[RunKind[Any], ...] = (DISCOVERY, STUDY, BRIEF, PLAN, RETRO)
KINDS = {kind.name: kind for kind in _EVERY_KIND}
EVENTS = {event.subject(): event for kind in _EVERY_KIND for event in kind.events}
TRIGGERS = {kind.trigger.subject(): kind.trigger for kind in _EVERY_KIND}
# Outside any run. Only their sender has these, so the bus keeps them until they have been read.
KEPT_UNTIL_READ: tuple[type[Message], ...] = (OrderReported, FillReported)
# Every other message on the bus.
MESSAGES: tuple[type[Message], ...] = (
    *EVENTS.values(),
    *TRIGGERS.values(),
    *(kind.answered for kind in _EVERY_KIND),
    LakeChanged,
    SyncTrigger,
    OrderAnswered,
)


def kind_of(trigger: RunTrigger[R]) -> RunKind[R]:
    """Returns the kind of run that this trigger asks for."""
    return next(kind for kind in _EVERY_KIND if isinstance(trigger, kind.trigger))
