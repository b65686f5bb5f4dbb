"""Delivering one message to one handler, whatever carried it: store, then publish, then acknowledge."""

import datetime as dt
import logging
import traceback
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from msgspec import Struct

from bokgi.domain.errors import BadInput, BokgiError, RunStop
from bokgi.lib.bus.logs import logging_for
from bokgi.lib.desk import Desk
from bokgi.lib.store import wire
from bokgi.lib.store.journal.store import Write
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.messages import Message, RunEnded, RunEvent
from bokgi_contracts.core.runs import Run
from bokgi_contracts.kinds import KINDS

TRIES = 4
log = logging.getLogger(__name__)
# A command shows no traceback: the dead letter keeps it.
log.addHandler(logging.NullHandler())


class WarmUp(Struct, frozen=True):
    """Computes what a service is about to be asked for, in one of its copies, once NATS brings the event `on`."""

    on: type[RunEvent]
    compute: Callable[[Any, Desk], None]

    def attempt(self, body: bytes, desk: Desk) -> None:
        """Computes for this encoded event. A failure is only logged."""
        try:
            self.compute(desk.journal.recorded(wire.decode(body, self.on)), desk)
        except Exception as error:
            # The run's own messages meet the fault again, and decide what follows from it.
            log.warning("could not compute ahead", extra={"error": describe_error(error)})


class Route(Struct, frozen=True):
    """One kind of message, and the service's handler that takes it."""

    service: str
    takes: type[Message]
    handler: Callable[[Any, Desk], Sequence[Message | Write]]
    concurrent: bool = False
    """In one process, it is handled beside the run's other waiting work instead of after it."""
    fallback: Callable[[Any, Reason], Sequence[RunEvent]] | None = None
    """What stands in for its outputs if it fails or is too slow. Without this, that fails the run."""
    ahead: WarmUp | None = None
    unreadable: Callable[[bytes, str], Sequence[Message]] | None = None
    """Answers a message that does not fit its contract, given its body and the cause."""

    @property
    def consumer(self) -> str:
        """Names the route in the journal and on NATS, whose older servers allow one subject a consumer."""
        topic = self.takes.subject().removeprefix("bokgi.")
        return f"{self.service}-{topic}".replace(".", "-")


def lazily(module: str, name: str) -> Callable[..., Any]:
    """Returns a handler that is imported when first called, so that a run pays only for the services that it uses."""
    return lambda *arguments: getattr(import_module(module), name)(*arguments)


def deliver(route: Route, message: Message, desk: Desk) -> Sequence[Message]:
    """Handles a message, and returns the messages to publish. A repeated event yields what was stored."""
    if not isinstance(message, RunEvent):
        return [output for output in route.handler(message, desk) if isinstance(output, Message)]
    stored = desk.journal.stored_outputs(message, route.consumer)
    return handle(route, desk.journal.recorded(message), desk) if stored is None else stored


def handle(route: Route, event: RunEvent, desk: Desk) -> Sequence[RunEvent]:
    """Handles an event that the journal has as unhandled. Returns the outputs that stand: the first to be stored."""
    try:
        with logging_for(event.run_id):
            outputs = route.handler(event, desk)
        events = [output for output in outputs if isinstance(output, RunEvent)]
        writes = [output for output in outputs if isinstance(output, Write)]
        return desk.journal.commit(event, route.consumer, events, writes)
    except RunStop as stop:
        return _stop_run(route, event, stop, desk)
    except BadInput as mistake:
        # A wrong setting or prompt is not worth the retries that a failing handler gets.
        reason = Reason("problem.bad_setting", {"error": mistake.worded(desk.settings.lang)})
        return _stop_run(route, event, RunStop("FAILED", reason), desk)


def give_up(
    route: Route, message: Message, error: BaseException, desk: Desk, sent: dt.datetime | None = None
) -> Sequence[Message]:
    """Parks the message, and fails its run now instead of leaving it to the deadline."""
    cause = describe_error(error)
    trace = "".join(traceback.format_exception(error))
    run_id = message.run_id if isinstance(message, RunEvent) else None
    log.error("gave up on a message", extra={"consumer": route.consumer, "run_id": run_id}, exc_info=error)
    desk.journal.park(route.consumer, message.subject(), wire.encode(message), f"{cause}\n{trace}", run_id, sent)
    if not isinstance(message, RunEvent):
        return []
    reason = Reason("problem.handler_failed", {"service": route.service, "error": cause})
    if route.fallback:
        # Every kind of run uses the `research.*` keys for an agent that gave no answer. Journals hold them.
        return desk.journal.commit(
            message, route.consumer, route.fallback(message, Reason("research.failed", {"error": cause}))
        )
    return _stop_run(route, message, RunStop("FAILED", reason), desk)


def patience_seconds(run: Run, desk: Desk) -> float:
    """Returns how long a route with a fallback is waited for. A model has deadlines of its own, which come first."""
    return desk.settings.analyst_seconds + (0 if run.judge == "rules" else desk.settings.model_run_seconds)


def stop_waiting(route: Route, event: RunEvent, seconds: float, desk: Desk) -> Sequence[RunEvent]:
    """Stores the route's fallback in place of its answer, unless the real answer has been stored first."""
    assert route.fallback
    return desk.journal.commit(
        event, route.consumer, route.fallback(event, Reason("research.timed_out", {"seconds": seconds}))
    )


def retry_delay(tries: int, desk: Desk) -> float:
    """Returns the seconds to wait after this many failed tries."""
    return desk.settings.retry_delay_seconds * 2.0 ** (tries - 1)


def describe_error(error: BaseException) -> str:
    """Returns the error on one line, without a full stop. Our own errors need no class name."""
    text = " ".join(str(error).split()).rstrip(".")
    return (text if isinstance(error, BokgiError) else f"{type(error).__name__}: {text}")[:500]


def _stop_run(route: Route, event: RunEvent, stop: RunStop, desk: Desk) -> Sequence[RunEvent]:
    """Ends the run with this event's commit."""
    ending: RunEvent = RunEnded(run_id=event.run_id, status=stop.status, problem=stop.reason)
    if isinstance(event, RunEnded):
        # The report itself failed, so the run closes without one, and without an entry.
        run = desk.journal.run(event.run_id)
        kind = KINDS[run.kind]
        ending = kind.published(run_id=run.id, result=kind.failed(run, stop.status, stop.reason))
    return desk.journal.commit(event, route.consumer, [ending])
