"""Retrying a dead letter. Its run has failed and stays failed, so the retry is that run's next attempt."""

import uuid
from typing import Any

import msgspec
from msgspec.structs import replace

from bokgi.app.submit import submit
from bokgi.app.wiring import ROUTES
from bokgi.domain.errors import BadInput, BokgiError
from bokgi.gateway.runs.policy import policy_of
from bokgi.lib.bus.delivery import deliver
from bokgi.lib.desk import Desk
from bokgi.lib.records.run_history import RunDetail, run_detail
from bokgi.lib.store import wire
from bokgi.lib.store.journal.store import DEAD_LETTER_BYTES, DeadLetter
from bokgi_contracts.account.events import OrderAnswered
from bokgi_contracts.core.kind import RunTrigger
from bokgi_contracts.core.messages import Message, RunEvent
from bokgi_contracts.core.runs import Run
from bokgi_contracts.discovery.results import Result


def retry(seq: int, desk: Desk) -> Result | RunDetail | None:
    """Handles the letter again. Returns a discovery's result, another run's details, or None if it starts no run."""
    trigger = begin_retry(seq, desk)
    if trigger is None:
        return None
    result = submit(trigger, desk)
    return result if isinstance(result, Result) else run_detail(desk.journal, result.run_id)


def begin_retry(seq: int, desk: Desk) -> RunTrigger[Any] | None:
    """Returns the trigger that retries the letter. A letter that starts no run is handled at once, and gives None."""
    letter = next((letter for letter in desk.journal.dead_letters() if letter.seq == seq), None)
    if letter is None:
        raise BadInput("error.no_dead_letter", seq=seq)
    message = _next_trigger(desk.journal.run(letter.run_id), desk) if letter.run_id else _as_sent(letter)
    if isinstance(message, RunTrigger):
        return message
    _deliver_here(message, desk)
    return None


def _next_trigger(run: Run, desk: Desk) -> RunTrigger[Any]:
    """Returns the run's own trigger as a new request, fixing what it left to the clock or the settings."""
    trigger = replace(
        desk.journal.first_trigger(run.id),
        request_id=uuid.uuid4().hex,
        judge=run.judge,
        offline=not run.online,
        fresh=run.fresh,
    )
    dated: RunTrigger[Any] = policy_of(run.kind).dated_as(trigger, run)
    return dated


def _as_sent(letter: DeadLetter) -> Message:
    """Returns the message of a letter that has no run. Raises BokgiError if it cannot be read."""
    kind = next((route.takes for route in ROUTES if route.takes.subject() == letter.subject), None)
    try:
        # The journal keeps only the start of a long message, which may read as something never sent.
        if kind and not issubclass(kind, RunEvent) and len(letter.body.encode()) < DEAD_LETTER_BYTES:
            return wire.decode(letter.body, kind)
    except (msgspec.DecodeError, RecursionError):
        pass
    raise BokgiError("error.cannot_retry", seq=letter.seq, cause=letter.error.partition("\n")[0])


def _deliver_here(message: Message, desk: Desk) -> None:
    """Hands a message that starts no run to its handler. Raises BadInput if that refuses it again."""
    outputs = [output for route in ROUTES if route.takes is type(message) for output in deliver(route, message, desk)]
    for output in outputs:
        if isinstance(output, OrderAnswered) and output.refusal:
            raise BadInput("error.refused", refusal=output.refusal)
