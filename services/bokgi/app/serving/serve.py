"""`bokgi serve`: chosen services in this process, with their health and metrics over HTTP."""

import asyncio
import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Protocol

from litestar import Litestar
from prometheus_client import Metric

from bokgi.app.serving.background_jobs import run_jobs_alone, run_jobs_on_nats
from bokgi.app.serving.gauges import GAUGES
from bokgi.app.serving.health import Handlers, Probes, probe_server
from bokgi.app.serving.metrics import AtEachScrape, Gauges, Metrics, gauge
from bokgi.app.serving.run_starter import Start, starter
from bokgi.app.submit import judge_for, require_model
from bokgi.app.wiring import ROUTES, routes_of
from bokgi.domain.errors import BadInput
from bokgi.gateway.notify.channels import channels
from bokgi.gateway.schedule.progress import is_schedule_on
from bokgi.lib.bus.nats_bus import GRACE_SECONDS, NatsBus
from bokgi.lib.desk import Desk
from bokgi.lib.records.following import DEFAULT_STRATEGY

# Beyond the grace, but before compose kills the container.
EXIT_SECONDS = GRACE_SECONDS + 5
SPARE_THREADS = 16
log = logging.getLogger(__name__)


class Site(Protocol):
    """What the gateway serves beside its health and metrics."""

    def app(self, probes: Handlers, start: Start) -> Litestar: ...
    def is_bearer(self, authorization: str) -> bool: ...
    def announce(self, address: str) -> None: ...


async def serve(
    services: Sequence[str], desk: Desk, host: str, port: int, site_of: Callable[[Desk], Site] | None = None
) -> None:
    """Runs these services until SIGINT or SIGTERM. `site_of` builds the web desk that a gateway serves."""
    routes = routes_of(services)
    metrics = Metrics(routes)
    desk.meter = metrics.meter
    desk.note_fetch = metrics.note_fetch
    names = list(dict.fromkeys(route.service for route in routes))
    if desk.settings.nats_url is None and routes != ROUTES:
        raise BadInput("error.serve_apart_needs_nats")
    bus = NatsBus(desk, routes, metrics.observe) if desk.settings.nats_url else None
    # A store of an unknown format, or a wrong setting, stops the process here, not its first message.
    desk.lake.manifest()
    desk.journal.open_runs()
    scheduled = "gateway" in names and is_schedule_on(desk)
    if "gateway" in names:
        channels(desk.settings)
    if "trader" in names or scheduled:
        # A misspelt BOKGI_FOLLOW would otherwise look like a strategy that never picks.
        desk.strategies.rules(desk.settings.follow or DEFAULT_STRATEGY)
    if scheduled and bus is None:
        # On NATS the key is the judge's, and may be unknown to the gateway's process.
        require_model(judge_for(desk), desk)

    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    # With the default, a few slow handlers would leave no thread for the others, or for /healthz.
    loop.set_default_executor(ThreadPoolExecutor(len(routes) + SPARE_THREADS))
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, _begin_stopping, stop)
    site = site_of(desk) if site_of and "gateway" in names else None
    bus_is_up = (lambda: bus.is_ready) if bus else None
    probes = Probes(names, desk, metrics, bus_is_up, site.is_bearer if site else None)
    metrics.registry.register(probes)
    if "gateway" in names:
        metrics.registry.register(AtEachScrape(desk, [*GAUGES, _stack_gauges(bus)]))
    app = partial(site.app, start=starter(desk, bus)) if site else None
    async with probe_server(probes, host, port, app) as address:
        log.info("serving", extra={"services": names, "address": address, "schedule": scheduled})
        if site:
            site.announce(address)
        if bus is None:
            await run_jobs_alone(desk, stop)
        else:
            await work_on_nats(bus, stop)


def _begin_stopping(stop: asyncio.Event) -> None:
    """Sets `stop`, and exits the process by force if it has not ended in time.

    A handler's thread cannot be interrupted, and a download or a model may keep it for many minutes.
    """

    def abandon() -> None:
        log.error("stopped with work unfinished; it will be done again")
        os._exit(1)

    log.info("stopping")
    stop.set()
    timer = threading.Timer(EXIT_SECONDS, abandon)
    timer.daemon = True
    timer.start()


def _stack_gauges(bus: NatsBus | None) -> Gauges:
    """Returns the source of the gauges that list every service and its backlog.

    The gateway speaks for the others, because a service that is down says nothing of itself.
    """

    def stack(desk: Desk) -> Iterator[Metric]:
        yield gauge("service_expected", "1 for every service", ["service"], {route.service: 1 for route in ROUTES})
        backlog = bus.backlog if bus and bus.is_ready else {}
        lags = {(route.service, route.takes.subject()): backlog.get(route.consumer) for route in ROUTES}
        yield gauge("consumer_lag", "Messages that are waiting or in hand", ["service", "subject"], lags)

    return stack


async def work_on_nats(bus: NatsBus, stop: asyncio.Event) -> None:
    """Starts the bus, runs the background jobs until `stop` is set, and then stops the bus."""
    starting = asyncio.create_task(bus.start())
    stopped = asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([starting, stopped], return_when=asyncio.FIRST_COMPLETED)
        if starting.done():
            starting.result()
            await run_jobs_on_nats(bus, stop)
    finally:
        starting.cancel()
        stopped.cancel()
        await bus.stop()
