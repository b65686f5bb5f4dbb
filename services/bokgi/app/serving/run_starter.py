"""Starting queued runs once a request has been accepted, sooner than the sweeper would."""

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

Start = Callable[[], Awaitable[None]]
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
    """Returns a function that admits queued runs and starts them: on the bus if there is one, or else in threads."""
    threads = ThreadPoolExecutor(desk.settings.runs_at_once)

    async def start() -> None:
        try:
            admitted = await asyncio.to_thread(admit_queued, desk)
            if bus is None:
                work = (threads.submit(finish_alone, event.run_id, desk) for event in admitted)
                await asyncio.gather(*map(asyncio.wrap_future, work))
            else:
                await bus.publish(admitted)
        except Exception as error:
            log.warning("left a run to the sweeper", extra={"error": describe_error(error)})

    return start
