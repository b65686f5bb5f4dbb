"""Setting a run going once the journal has accepted it, sooner than the sweeper would."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from bokgi.app.wiring import ROUTES
from bokgi.lib.bus import local
from bokgi.lib.bus.delivery import describe_error
from bokgi.lib.bus.nats_bus import NatsBus
from bokgi.lib.bus.sweeper import admit_queued
from bokgi.lib.desk import Desk

Start = Callable[[str], Awaitable[None]]
_IN_HAND: dict[tuple[Desk, str], object] = {}
log = logging.getLogger(__name__)


def finish_alone(run_id: str, desk: Desk) -> None:
    """Finishes the run in this process, unless another thread has it: a slow model call is not paid for twice."""
    claim = object()
    if _IN_HAND.setdefault((desk, run_id), claim) is claim:
        try:
            local.finish(run_id, desk, ROUTES)
        finally:
            del _IN_HAND[desk, run_id]


def starter(desk: Desk, bus: NatsBus | None) -> Start:
    """Returns a function that sets a run going if it is its turn: on the bus if there is one, or else in a thread."""
    threads = ThreadPoolExecutor(desk.settings.runs_at_once)

    async def start(run_id: str) -> None:
        try:
            await asyncio.to_thread(admit_queued, desk)
            if bus is None:
                await asyncio.wrap_future(threads.submit(finish_alone, run_id, desk))
            else:
                await bus.publish(await asyncio.to_thread(desk.journal.unhandled, run_id))
        except Exception as error:
            log.warning("left a run to the sweeper", extra={"run_id": run_id, "error": describe_error(error)})

    return start
