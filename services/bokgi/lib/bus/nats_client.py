"""Sending a trigger over NATS and waiting for its answer, with no access to the journal."""

import asyncio
import time
from contextlib import suppress
from typing import Generic

import msgspec
import nats
from nats.aio.client import Client
from nats.aio.msg import Msg

from bokgi.domain.errors import BadInput, BokgiError
from bokgi.lib.bus import nats_link
from bokgi.lib.settings import Settings
from bokgi.lib.store import wire
from bokgi_contracts.core.kind import R, RunAnswered, RunTrigger
from bokgi_contracts.kinds import kind_of

ASK_AGAIN_SECONDS = 2
ACCEPT_SECONDS = 20
# Beyond a run's own deadline: time for the gateway to notice it and to write the report.
REPORT_SECONDS = 30


async def send_trigger(trigger: RunTrigger[R], settings: Settings, *, wait: bool) -> RunAnswered[R]:
    """Returns the gateway's answer, once the trigger is journaled or, with `wait`, once its run has a result.

    Only the gateway knows a run's deadline, and it ends the run then. So this waits for as long as it keeps answering.
    """
    url = nats_link.nats_url(settings)
    failures: list[Exception] = []
    refused = asyncio.Event()

    async def keep_quiet(error: Exception) -> None:
        """The client would log a traceback for each try at connecting."""
        failures.append(error)
        if nats_link.is_refusal(error):
            refused.set()

    try:
        connecting = nats.connect(url, max_reconnect_attempts=-1, reconnect_time_wait=0.5, error_cb=keep_quiet)
        connection = await nats_link.await_connection(connecting, refused, nats_link.CONNECT_SECONDS)
    except (nats.errors.Error, TimeoutError, OSError) as error:
        raise nats_link.connection_error(url, error, *failures) from error
    try:
        request = _Request(connection, url, trigger)
        await request.until_accepted()
        if wait:
            await request.until_finished(settings.run_deadline_seconds + REPORT_SECONDS)
        return request.latest
    finally:
        with suppress(nats.errors.Error, OSError):
            await connection.close()


class _Request(Generic[R]):
    """One trigger, sent again and again, and the latest that has been heard of it."""

    def __init__(self, connection: Client, url: str, trigger: RunTrigger[R]) -> None:
        self.connection = connection
        self.url = url
        self.trigger = trigger
        self.kind = kind_of(trigger)
        self.bus_failure: Exception | None = None
        self.latest = self.kind.answered(request_id=trigger.request_id)
        self.heard_at = time.monotonic()
        self.accepted = asyncio.Event()
        self.finished = asyncio.Event()

    async def until_accepted(self) -> None:
        """Sends the trigger until the gateway answers. Raises BadInput on a refusal, and BokgiError on silence."""
        await self.connection.subscribe(self.kind.answered.subject(), cb=self._on_answer)
        await self.connection.subscribe(self.kind.published.subject(), cb=self._on_published)
        if not await self._ask_until(self.accepted, ACCEPT_SECONDS):
            raise BokgiError("error.no_gateway", seconds=ACCEPT_SECONDS)
        if self.latest.refusal:
            raise BadInput("error.refused", refusal=self.latest.refusal)

    async def until_finished(self, silence_seconds: float) -> None:
        """Waits for the run's result. Raises BokgiError if the gateway is silent for this long first."""
        if not await self._ask_until(self.finished, silence_seconds):
            raise BokgiError("error.no_report_yet", run_id=self.latest.run_id)

    async def _ask_until(self, event: asyncio.Event, silence_seconds: float) -> bool:
        """Repeats the trigger until the event is set. False if the gateway falls silent for this long first.

        Asking again is harmless, and is how an answer lost in an outage is recovered.
        """
        jetstream = self.connection.jetstream(timeout=ASK_AGAIN_SECONDS)
        while not event.is_set() and time.monotonic() - self.heard_at < silence_seconds:
            try:
                await nats_link.ensure_streams(jetstream)
                await nats_link.publish(jetstream, self.trigger)
                self.bus_failure = None
            except (nats.errors.Error, TimeoutError) as error:
                self.bus_failure = error
            with suppress(TimeoutError):
                await asyncio.wait_for(event.wait(), ASK_AGAIN_SECONDS)
        if self.bus_failure and not event.is_set():
            raise nats_link.connection_error(self.url, self.bus_failure)
        return event.is_set()

    async def _on_answer(self, raw: Msg) -> None:
        """Keeps the gateway's answer, if it is to this request and no result has come yet."""
        answer = wire.decode(raw.data, self.kind.answered)
        if answer.request_id == self.trigger.request_id and not self.finished.is_set():
            self._update(answer)

    async def _on_published(self, raw: Msg) -> None:
        """Keeps a published result, if it is that of this request's run."""
        report = wire.decode(raw.data, self.kind.published)
        if report.run_id == self.latest.run_id:
            self._update(msgspec.structs.replace(self.latest, result=report.result))

    def _update(self, answer: RunAnswered[R]) -> None:
        """Keeps this as the latest answer, and wakes whoever waits for acceptance or for its result."""
        self.latest = answer
        self.heard_at = time.monotonic()
        self.accepted.set()
        if answer.result:
            self.finished.set()
