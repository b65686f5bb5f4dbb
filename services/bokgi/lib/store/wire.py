"""Messages as bytes, under a size cap."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, TypeVar

import msgspec

from bokgi.domain.errors import RunStop
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.messages import Batch, Message

# Half of NATS's default limit. A body just under that limit closes the connection for good.
MAX_MESSAGE_BYTES = 512 * 1024
BATCH_ITEMS = 50
BATCH_BYTES = MAX_MESSAGE_BYTES // 2

M = TypeVar("M", bound=Message)
S = TypeVar("S", bound=msgspec.Struct)


def encode(message: Message) -> bytes:
    """Returns the message as JSON. One over the size cap ends its run."""
    body = msgspec.json.encode(message)
    if len(body) > MAX_MESSAGE_BYTES:
        reason = Reason(
            "problem.oversized", {"subject": message.subject(), "size": len(body), "limit": MAX_MESSAGE_BYTES}
        )
        raise RunStop("FAILED", reason)
    return body


def decode(body: bytes | str, kind: type[M]) -> M:
    """Returns the message in `body`. Raises DecodeError if it is over the size cap or does not fit `kind`."""
    if len(body) > MAX_MESSAGE_BYTES:
        raise msgspec.DecodeError(f"The message has {len(body)} bytes; the limit is {MAX_MESSAGE_BYTES}")
    return msgspec.json.decode(body, type=kind)


def first_that_fit(items: Sequence[S], size: int) -> list[S]:
    """Returns the first of `items`, as many as fit in `size` bytes."""
    totals = accumulate(len(msgspec.json.encode(item)) for item in items)
    return [item for item, total in zip(items, totals, strict=True) if total <= size]


def groups_that_fit(items: Sequence[S], most_items: int | None = None) -> list[tuple[S, ...]]:
    """Splits the items into groups that each fit a message. No items make one empty group."""
    groups: list[list[S]] = [[]]
    used = 0
    for item in items:
        size = len(msgspec.json.encode(item))
        if groups[-1] and (len(groups[-1]) == most_items or used + size > BATCH_BYTES):
            groups.append([])
            used = 0
        groups[-1].append(item)
        used += size
    return list(map(tuple, groups))


def in_batches(kind: type[Batch[Any]], run_id: str, items: Sequence[msgspec.Struct]) -> list[Batch[Any]]:
    """Splits the items into numbered messages that each fit the size cap. No items make one empty batch."""
    groups = groups_that_fit(items, BATCH_ITEMS)
    return [kind(run_id=run_id, part=n, parts=len(groups), items=group) for n, group in enumerate(groups)]
