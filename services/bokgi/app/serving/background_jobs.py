"""The work that a serving process finds for itself. Each chore has its own loop, so a slow one holds up no other."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Container, Iterable
from contextlib import suppress
from functools import partial

from bokgi.app.brokers import BrokerWatch, connected_books
from bokgi.app.serving.run_starter import finish_alone
from bokgi.app.upkeep import compact_lake_if_due, prune_reports
from bokgi.app.wiring import ROUTES
from bokgi.collector.sync import scheduled
from bokgi.gateway.notify.channels import channels
from bokgi.gateway.notify.notifier import notify
from bokgi.gateway.schedule.keeper import keep_schedule
from bokgi.gateway.schedule.timetable import JOBS
from bokgi.lab import handlers as lab
from bokgi.lib.bus import nats_link
from bokgi.lib.bus.delivery import describe_error
from bokgi.lib.bus.nats_bus import NatsBus
from bokgi.lib.bus.sweeper import sweep
from bokgi.lib.desk import Desk
from bokgi.trader import handlers as trader
from bokgi_contracts.core.messages import RunEvent

Chore = Callable[[], Awaitable[object]]
# By the service that writes those files.
UPKEEP: dict[str, Callable[[Desk], object]] = {"collector": compact_lake_if_due, "gateway": prune_reports}
UPKEEP_SECONDS = 3_600
log = logging.getLogger(__name__)


async def run_jobs_on_nats(bus: NatsBus, stop: asyncio.Event) -> None:
    """Repeats the background jobs of this process's services until `stop` is set."""
    desk = bus.desk
    services = {route.service for route in bus.routes}

    async def advance_runs() -> None:
        """Keeps the streams declared, and publishes the work that the sweeper and the lab find."""
        await bus.declare()
        if "gateway" in services:
            await bus.publish(await asyncio.to_thread(_sweep, desk))
        if "lab" in services:
            await bus.publish(await asyncio.to_thread(lab.measuring_due, desk))
        # Last, because NATS refuses a size that its disk cannot hold.
        if "gateway" in services:
            await nats_link.apply_retention(bus.jetstream, desk.settings)

    async def start_scheduled() -> None:
        await bus.publish(await asyncio.to_thread(keep_schedule, desk))

    chores: list[Chore] = [advance_runs]
    if "trader" in services:
        chores += _trader_chores(desk)
    if "gateway" in services:
        chores += [start_scheduled, *notifiers(desk)]
    await _repeat_all(chores, services, desk, stop)


async def run_jobs_alone(desk: Desk, stop: asyncio.Event) -> None:
    """Repeats every service's background jobs in this process, without a bus, until `stop` is set."""
    # With room for the scheduled runs, which do not queue.
    runs = _BoundedTasks(desk.settings.runs_at_once + len(JOBS))
    syncs = _BoundedTasks(1)

    async def advance_runs() -> None:
        """Finishes, in the background, the runs that the sweeper finds waiting."""
        for event in await asyncio.to_thread(_sweep, desk):
            runs.start(event.run_id, _in_thread(finish_alone, event.run_id, desk))

    async def start_scheduled() -> None:
        for trigger in await asyncio.to_thread(keep_schedule, desk):
            syncs.start(trigger.id, _in_thread(scheduled.sync, trigger, desk))

    def measure() -> None:
        for change in lab.measuring_due(desk):
            lab.measure_if_outdated(change, desk)

    chores = [
        advance_runs,
        start_scheduled,
        _in_thread(measure),
        *_trader_chores(desk),
        *notifiers(desk),
    ]
    await _repeat_all(chores, UPKEEP, desk, stop)
    await asyncio.gather(*runs.tasks.values(), *syncs.tasks.values())


def _trader_chores(desk: Desk) -> list[Chore]:
    """Returns the trader's own jobs, and a round of each book that has an account at the broker."""
    watches = (BrokerWatch(book, desk) for book in connected_books(desk.settings))
    return [_in_thread(trader.run_background_jobs, desk), *(_in_thread(watch.tend) for watch in watches)]


def _sweep(desk: Desk) -> list[RunEvent]:
    """Sweeps, unless the lake is away: a run that was admitted then could only wait for its deadline."""
    desk.share_files()
    return sweep(desk, ROUTES)


class _BoundedTasks:
    """At most `limit` background tasks, one for each name. Work that is left is offered again next time."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.tasks: dict[str, asyncio.Task[None]] = {}

    def start(self, name: str, work: Chore) -> None:
        """Starts the work, unless one of this name is running or there is no room."""
        if name not in self.tasks and len(self.tasks) < self.limit:
            self.tasks[name] = asyncio.create_task(_attempt(work))
            self.tasks[name].add_done_callback(lambda task: self.tasks.pop(name))


def notifiers(desk: Desk) -> list[Chore]:
    """Returns a chore for each channel that may be sent to.

    An invented market never reaches a real phone.
    """
    found = [] if desk.lake.manifest().demo else channels(desk.settings)
    for channel in found:
        if not channel.is_reachable(desk.settings):
            log.warning("BOKGI_OFFLINE is set, so nothing is sent", extra={"channel": channel.name})
    return [_in_thread(notify, channel, desk) for channel in found if channel.is_reachable(desk.settings)]


def _in_thread(work: Callable[..., object], *arguments: object) -> Chore:
    """Returns a chore that calls `work` in a thread."""
    return partial(asyncio.to_thread, work, *arguments)


async def _attempt(chore: Chore) -> None:
    """Runs the chore once, and logs a failure instead of raising it."""
    try:
        await chore()
    except Exception as error:
        log.warning("upkeep failed, and will be tried again", extra={"error": describe_error(error)})


async def _repeat_all(chores: Iterable[Chore], services: Container[str], desk: Desk, stop: asyncio.Event) -> None:
    """Runs each chore every BOKGI_SWEEP_SECONDS, and these services' upkeep every hour, until `stop` is set."""
    upkeep = (_in_thread(work, desk) for service, work in UPKEEP.items() if service in services)
    await asyncio.gather(
        *(_repeat(chore, desk.settings.sweep_seconds, stop) for chore in chores),
        *(_repeat(chore, UPKEEP_SECONDS, stop) for chore in upkeep),
    )


async def _repeat(chore: Chore, seconds: float, stop: asyncio.Event) -> None:
    while not stop.is_set():
        await _attempt(chore)
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), seconds)
