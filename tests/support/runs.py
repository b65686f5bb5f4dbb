"""Running dates over either transport within the test's process, and reading what they left behind."""

import asyncio
import json
import threading
from contextlib import contextmanager

import msgspec
import nats
from msgspec.structs import replace
from sqlalchemy import text

from bokgi.app.serving.metrics import Metrics
from bokgi.app.serving.serve import work_on_nats
from bokgi.app.submit import run_here
from bokgi.app.wiring import ROUTES
from bokgi.lib.bus.nats_bus import NatsBus
from bokgi.lib.bus.nats_client import send_trigger
from bokgi.lib.store.lake.objects import Folder
from bokgi_contracts.discovery.events import Trigger
from tests.support.markets import LATER, desk_at
from tests.support.servers import eventually

# Without the lab, whose measuring in the background would change what a run reports.
DAILY_ROUTES = [route for route in ROUTES if route.service != "lab"]
BRISK = {"sweep_seconds": 0.3, "ack_wait_seconds": 2}


class Clock:
    def __init__(self):
        self.now = LATER

    def __call__(self):
        return self.now


@contextmanager
def serving(desk, routes=DAILY_ROUTES):
    """The routes on NATS, in a thread, so that a test can give them its clock or a faulty handler."""
    loop = asyncio.new_event_loop()
    stop = asyncio.Event()
    metrics = Metrics()
    bus = NatsBus(desk, routes, metrics.observe)
    # For the tests that count outcomes.
    bus.metrics = metrics
    desk.journal.open_runs()

    def work():
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(work_on_nats(bus, stop))

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        eventually(lambda: bus.is_ready or not thread.is_alive(), "the services to start")
        assert bus.is_ready
        yield bus
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()


def send(desk, day, wait=True):
    return asyncio.run(send_trigger(Trigger(date=day), desk.settings, wait=wait))


@contextmanager
def running(desk, routes=DAILY_ROUTES):
    """A function from a date to its result, on the transport that the desk's settings name."""
    if desk.settings.nats_url is None:
        yield lambda day: run_here(Trigger(date=day), desk, routes)
    else:
        with serving(desk, routes):
            yield lambda day: send(desk, day).result


def failing(kind, fails, error=None):
    """Every route, with the handler of `kind` raising whenever `fails()` says so."""

    def faulty(route):
        def handler(message, desk):
            if fails():
                raise error or RuntimeError("planted fault")
            return route.handler(message, desk)

        return replace(route, handler=handler)

    return [faulty(route) if route.takes is kind else route for route in DAILY_ROUTES]


def with_client(url, work):
    """Awaits `work(connection)` on a plain NATS client."""

    async def connected():
        async with await nats.connect(url) as connection:
            return await work(connection)

    return asyncio.run(connected())


def rows(desk, query, **values):
    with desk.journal.database.reading() as connection:
        return [tuple(row) for row in connection.execute(text(query), values)]


def without_paths(result):
    result = result if isinstance(result, dict) else json.loads(msgspec.json.encode(result))
    return {**result, "reports": [path.rpartition("/reports/")[2] for path in result["reports"]]}


def record(desk, day):
    """All that the journal holds about a date's runs, but for instants, paths and order."""
    mine = "run_id IN (SELECT id FROM runs WHERE date = :day)"
    events = rows(desk, f"SELECT id, body FROM events WHERE {mine}", day=day.isoformat())
    handled = f"SELECT event_id, consumer FROM handled JOIN events ON events.id = event_id WHERE {mine}"
    return {
        "events": {name: json.loads(body.replace(str(desk.reports), "")) for name, body in events},
        "handled": sorted(rows(desk, handled, day=day.isoformat())),
        "outcomes": rows(desk, f"SELECT run_id, status FROM outcomes WHERE {mine} ORDER BY seq", day=day.isoformat()),
    }


def desk_on_lake(home, lake, **settings):
    """A new home that reads a lake shared with other tests."""
    home.mkdir(parents=True, exist_ok=True)
    (home / "lake").symlink_to(lake)
    return desk_at(home, **settings)


def desk_in_bucket(home, lake, **settings):
    """A new home, whose bucket gets a copy of the lake in this folder."""
    desk = desk_at(home, **settings)
    source = Folder(lake)
    for name in source.list():
        desk.lake.objects.put(name, source.get(name))
    return desk
