"""The transport for separate processes: one durable JetStream pull consumer for each route."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal, TypeVar

import msgspec
import nats.errors
from faststream import AckPolicy
from faststream.nats import JStream, NatsBroker, NatsMessage, PullSub
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.api import ConsumerConfig
from nats.js.errors import NotFoundError

from bokgi.lib.bus import nats_link, order_stream
from bokgi.lib.bus.delivery import TRIES, Route, deliver, describe_error, give_up, retry_delay
from bokgi.lib.bus.sweeper import admit_queued
from bokgi.lib.bus.warm_up import subscribe_warm_ups
from bokgi.lib.desk import Desk
from bokgi.lib.store import wire
from bokgi.lib.store.journal.database import JournalUnavailable
from bokgi.lib.store.journal.store import NotInJournal
from bokgi.lib.store.outage import StoreUnavailable
from bokgi_contracts.core.messages import Message, RunEnded

T = TypeVar("T")
Outcome = Literal["handled", "retried", "parked", "returned"]
STARTUP_SECONDS = 30
GRACE_SECONDS = 20
# A message that kills its process raises nothing. Restarts for other reasons use up deliveries too.
MAX_DELIVERIES = 3 * TRIES
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
BUS_ERRORS = (nats.errors.Error, TimeoutError, OSError)
log = logging.getLogger(__name__)


class NatsBus:
    """Takes these routes' messages from NATS, delivers them, and publishes what they yield."""

    def __init__(self, desk: Desk, routes: Sequence[Route], observe: Callable[[Route, str, float], None]) -> None:
        """Subscribes the routes. `observe` is told each message's route, its outcome and the seconds that it took."""
        self.desk = desk
        self.routes = routes
        self.observe = observe
        self.url = nats_link.nats_url(desk.settings)
        self.started = False
        self.startup_errors: list[Exception] = []
        self.refused = asyncio.Event()
        self.backlog: dict[str, int] = {}
        """By consumer, of any process: the messages that are waiting or in hand."""
        self.broker = NatsBroker(
            self.url,
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            graceful_timeout=GRACE_SECONDS,
            error_cb=self._on_error,
            closed_cb=self._on_closed,
            logger=None,
        )
        for route in routes:
            self._subscribe(route)

    @property
    def jetstream(self) -> JetStreamContext:
        assert self.broker.connection is not None
        return self.broker.connection.jetstream()

    @property
    def is_ready(self) -> bool:
        return self.started and self.broker.connection is not None and self.broker.connection.is_connected

    async def start(self) -> None:
        """Connects, declares the streams and consumers, and begins to take messages."""
        try:
            await nats_link.await_connection(self.broker.connect(), self.refused, STARTUP_SECONDS)
            await self.declare()
            assert self.broker.connection is not None
            await subscribe_warm_ups(self.broker.connection, self.routes, self.desk)
            await self.broker.start()
        except BUS_ERRORS as error:
            raise nats_link.connection_error(self.url, error, *self.startup_errors) from error
        self.started = True

    async def stop(self) -> None:
        """Takes no more messages, finishes those in hand within the grace period, and disconnects."""
        self.started = False
        with suppress(*BUS_ERRORS):
            # One deadline for the work in hand and for draining the connection.
            await asyncio.wait_for(self._finish(), GRACE_SECONDS)

    async def _finish(self) -> None:
        """Stops every consumer, letting each finish the message in hand, and then disconnects."""
        # Together, or one consumer would go on taking work while another finished its own.
        await asyncio.gather(*(consumer.stop() for consumer in self.broker.subscribers))
        await self.broker.stop()

    async def declare(self) -> None:
        """Creates the streams and this process's consumers. Repeated while serving: NATS may be wiped."""
        await nats_link.ensure_streams(self.jetstream, in_use=self.started)
        if not self.started:
            await order_stream.move_from(self.jetstream, nats_link.STREAM)
        present = {
            (stream, consumer.name): consumer
            for stream in (nats_link.STREAM, order_stream.NAME)
            for consumer in await self.jetstream.consumers_info(stream)
        }
        self.backlog = {info.name: (info.num_pending or 0) + (info.num_ack_pending or 0) for info in present.values()}
        ack_wait = self.desk.settings.ack_wait_seconds
        for route in self.routes:
            stream = nats_link.stream_of(route.takes)
            if (stream, route.consumer) not in present or not self.started:
                subject = route.takes.subject()
                config = ConsumerConfig(durable_name=route.consumer, filter_subject=subject, ack_wait=ack_wait)
                await self.jetstream.add_consumer(stream, config)
            if stream != nats_link.STREAM and (nats_link.STREAM, route.consumer) in present:
                # Left on the main stream by an earlier release, it would show a backlog that nobody works off.
                with suppress(NotFoundError):
                    await self.jetstream.delete_consumer(nats_link.STREAM, route.consumer)

    async def publish(self, messages: Sequence[Message]) -> None:
        for message in messages:
            await nats_link.publish(self.jetstream, message)

    def _subscribe(self, route: Route) -> None:
        """Registers the route's pull consumer, which hands over raw bytes and acknowledges nothing by itself."""

        async def undecoded(message: NatsMessage) -> bytes:
            return bytes(message.body)

        async def consume(body: bytes, message: NatsMessage) -> None:
            await self._consume(route, message.raw_message)

        self.broker.subscriber(
            route.takes.subject(),
            stream=JStream(nats_link.stream_of(route.takes), declare=False),
            durable=route.consumer,
            pull_sub=PullSub(batch_size=1, timeout=2),
            ack_policy=AckPolicy.MANUAL,
            decoder=undecoded,
            no_reply=True,
        )(consume)

    async def _consume(self, route: Route, raw: Msg) -> None:
        """Handles one message, publishes its outputs, and then acknowledges it or asks for it again."""
        started = time.perf_counter()
        heartbeat = asyncio.create_task(self._keep_alive(raw))
        outcome = "interrupted"
        try:
            outcome, outputs = await self._attempt(route, raw)
            await self.publish(outputs)
            if outcome == "retried":
                await raw.nak(delay=retry_delay(raw.metadata.num_delivered, self.desk))
            elif outcome == "returned":
                # As a new message, which has all its tries, and which a host that reaches the lake can take.
                await self.jetstream.publish(raw.subject, raw.data)
                await raw.ack()
            else:
                await raw.ack()
        except BUS_ERRORS as error:
            # The outputs are in the journal. A redelivery or the sweeper will publish them.
            log.warning("could not publish", extra={"consumer": route.consumer, "error": describe_error(error)})
        finally:
            heartbeat.cancel()
            self.observe(route, outcome, time.perf_counter() - started)
        if outcome == "returned":
            await self._wait_for_lake()

    async def _wait_for_lake(self) -> None:
        """Waits until the lake can be used, or the bus stops. A consumer takes its next message only after this."""
        await asyncio.sleep(1)
        while self.started and not await asyncio.to_thread(self.desk.can_share_files):
            await asyncio.sleep(1)

    async def _attempt(self, route: Route, raw: Msg) -> tuple[Outcome, Sequence[Message]]:
        """Decodes and delivers a message once, parking it if it is unreadable or out of tries.

        Returns the outcome and the messages to publish.
        """
        tries = raw.metadata.num_delivered
        try:
            message = wire.decode(raw.data, route.takes)
        except UNREADABLE as error:
            await self._park(route, raw, error)
            return "parked", route.unreadable(raw.data, describe_error(error)) if route.unreadable else []
        context = {"consumer": route.consumer, "run_id": getattr(message, "run_id", None), "tries": tries}
        try:
            if tries > MAX_DELIVERIES:
                raise RuntimeError(f"taken {MAX_DELIVERIES} times and never finished; it may be killing the process")
            await asyncio.to_thread(self.desk.share_files)
            outputs = await self._with_journal(lambda: deliver(route, message, self.desk))
        except NotInJournal as error:
            return await self._park(route, raw, error)
        except Exception as error:
            # A store that answers, and yet refused this work, may go on refusing it. That costs a try.
            if isinstance(error, StoreUnavailable) and not await asyncio.to_thread(self.desk.can_share_files):
                log.warning("waiting for the lake", extra={**context, "error": str(error)})
                return "returned", []
            if tries < TRIES:
                log.warning("will retry", extra={**context, "error": describe_error(error)})
                return "retried", []
            failure = error
            sent = raw.metadata.timestamp
            return "parked", await self._with_journal(lambda: give_up(route, message, failure, self.desk, sent))
        # A trigger has no run until it has been handled.
        context["run_id"] = context["run_id"] or next((getattr(output, "run_id", None) for output in outputs), None)
        log.info("handled", extra=context)
        if isinstance(message, RunEnded):
            outputs = [*outputs, *await self._with_journal(lambda: admit_queued(self.desk))]
        return "handled", outputs

    async def _park(self, route: Route, raw: Msg, error: Exception) -> tuple[Outcome, Sequence[Message]]:
        """Stores as a dead letter a message that no retry could help."""
        cause = describe_error(error)
        journal = self.desk.journal
        sent = raw.metadata.timestamp
        log.error("parked a message", extra={"consumer": route.consumer, "error": cause})
        await self._with_journal(lambda: journal.park(route.consumer, raw.subject, raw.data, cause, None, sent))
        return "parked", []

    async def _with_journal(self, work: Callable[[], T]) -> T:
        """Runs `work` in a thread, again and again while the journal is unavailable.

        An outage of the journal is no fault of the message, so it uses up none of its tries.
        """
        while True:
            try:
                return await asyncio.to_thread(work)
            except JournalUnavailable as error:
                log.warning("waiting for the journal", extra={"error": str(error)})
                await asyncio.sleep(1)

    async def _keep_alive(self, raw: Msg) -> None:
        """Tells NATS, until cancelled, that the message is still in hand, so that it is not delivered again."""
        while True:
            await asyncio.sleep(self.desk.settings.ack_wait_seconds / 3)
            with suppress(*BUS_ERRORS):
                await raw.in_progress()

    async def _on_error(self, error: Exception) -> None:
        """Logs a connection error. During the start it is also kept, to explain a failure."""
        if not self.started:
            self.startup_errors.append(error)
            if nats_link.is_refusal(error):
                self.refused.set()
        log.warning("NATS connection error", extra={"error": describe_error(error)})

    async def _on_closed(self) -> None:
        """Exits the process if NATS closed the connection while it was serving."""
        # On a closed connection the pull loop spins without ever yielding. Only a restart recovers.
        if self.started:
            log.critical("NATS closed the connection for good")
            os._exit(1)
