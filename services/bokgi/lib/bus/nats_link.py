"""What every client of the bus needs: its address, its streams, and acknowledged publishing."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar
from urllib.parse import urlsplit

from nats.js import JetStreamContext, api, errors

from bokgi.domain.errors import BadInput, BokgiError
from bokgi.lib.bus import order_stream
from bokgi.lib.settings import Settings
from bokgi.lib.store import wire
from bokgi_contracts.core.messages import Message
from bokgi_contracts.kinds import MESSAGES

T = TypeVar("T")
STREAM = "BOKGI"
CONNECT_SECONDS = 5
# NATS frees a deleted stream's name before it has removed its files, which takes it well under this long.
DELETION_SECONDS = 2
# Without a folder of its own, NATS keeps its store in the temp folder, which a restart of the machine may empty.
START_OPTIONS = "--jetstream --store_dir DIR"
# Two streams cannot share a subject, and NATS has no "all but", so the main stream lists those that it takes.
SUBJECTS = sorted({message.subject().replace(".v1.", ".*.") for message in MESSAGES})
# The journal is the record, so the stream needs to outlast only an outage.
STREAM_CONFIG = api.StreamConfig(name=STREAM, subjects=SUBJECTS, max_age=24 * 3600, max_bytes=512 * 1024**2)


def nats_url(settings: Settings) -> str:
    """Returns BOKGI_NATS_URL with its scheme. Raises BadInput if it is unset or malformed."""
    if settings.nats_url is None:
        raise BadInput("error.nats_url_needed")
    url = settings.nats_url.get_secret_value()
    url = url if "://" in url else f"nats://{url}"
    try:
        parts = urlsplit(url)
        # An "@" past the host means that a password was cut short, and its start taken for the address.
        cut_short = "@" in parts.path + parts.query + parts.fragment
        if parts.scheme in ("nats", "tls") and parts.hostname and parts.port != 0 and not cut_short:
            return url
    except ValueError:
        pass
    raise BadInput("error.nats_url_malformed")


def is_refusal(cause: BaseException) -> bool:
    """Tells whether the error is NATS refusing the credentials."""
    return "authorization violation" in str(cause).lower()


async def await_connection(connecting: Awaitable[T], refused: asyncio.Event, seconds: float) -> T:
    """Awaits the connection, but raises TimeoutError after `seconds` or as soon as `refused` is set.

    The client would try wrong credentials again and again, as it would a server that is away.
    """
    attempt = asyncio.ensure_future(connecting)
    refusal = asyncio.ensure_future(refused.wait())
    try:
        await asyncio.wait([attempt, refusal], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if not attempt.done():
            raise TimeoutError
        return attempt.result()
    finally:
        attempt.cancel()
        refusal.cancel()


def connection_error(url: str, *causes: BaseException) -> BokgiError:
    """Returns the error to show for a failed connection, without the address's password.

    A refusal explains more than the hang-ups and timeouts around it.
    """
    address = urlsplit(url).netloc.rpartition("@")[2]
    if any(map(is_refusal, causes)):
        return BokgiError("error.nats_refused", address=address)
    if any(isinstance(cause, errors.ServiceUnavailableError) for cause in causes):
        return BokgiError("error.nats_no_jetstream", address=address, options=START_OPTIONS)
    return BokgiError("error.nats_no_answer", address=address, options=START_OPTIONS)


def stream_of(kind: type[Message]) -> str:
    """Returns the name of the stream that keeps this kind of message."""
    return order_stream.NAME if kind.subject() in order_stream.SUBJECTS else STREAM


async def ensure_streams(jetstream: JetStreamContext, *, in_use: bool = False) -> None:
    """Creates the two streams where they are missing. A main stream that took every subject gives up the orders'.

    `in_use` says that the caller has already used both.
    """
    main = await _config_of(jetstream, STREAM)
    orders = await _config_of(jetstream, order_stream.NAME)
    is_new_store = main is None and orders is None and not in_use
    if (main is None or orders is None) and not is_new_store:
        # It may be in mid-deletion. Made at once, it could lose its files: it would take messages and deliver none.
        await asyncio.sleep(DELETION_SECONDS)
    if main is None:
        main = await _create_stream(jetstream, STREAM, STREAM_CONFIG)
    if set(main.subjects or ()) != set(SUBJECTS):
        await jetstream.update_stream(STREAM_CONFIG.evolve(max_age=main.max_age, max_bytes=main.max_bytes))
    if orders is None:
        await _create_stream(jetstream, order_stream.NAME, order_stream.CONFIG)


async def _create_stream(jetstream: JetStreamContext, stream: str, config: api.StreamConfig) -> api.StreamConfig:
    """Creates the stream, unless another process has meanwhile, and returns the configuration that it has."""
    return await _config_of(jetstream, stream) or (await jetstream.add_stream(config)).config


async def _config_of(jetstream: JetStreamContext, stream: str) -> api.StreamConfig | None:
    """Returns the stream's configuration, or None if there is no such stream."""
    try:
        return (await jetstream.stream_info(stream)).config
    except errors.NotFoundError:
        return None


async def apply_retention(jetstream: JetStreamContext, settings: Settings) -> None:
    """Sets the main stream's limits of age and size to the settings'.

    Whoever comes first makes the stream, and may not have the gateway's settings.
    """
    config = (await jetstream.stream_info(STREAM)).config
    max_age = round(settings.stream_hours * 3600)
    max_bytes = settings.stream_megabytes * 1024**2
    if (config.max_age, config.max_bytes) != (max_age, max_bytes):
        await jetstream.update_stream(STREAM_CONFIG.evolve(max_age=max_age, max_bytes=max_bytes))


async def publish(jetstream: JetStreamContext, message: Message) -> None:
    """Publishes the message, and waits until its stream has stored it."""
    # The id lets NATS drop a copy of an event that it still has, and take one that it has lost.
    headers = {"Nats-Msg-Id": message.id} if message.id else None
    await jetstream.publish(message.subject(), wire.encode(message), stream=stream_of(type(message)), headers=headers)
