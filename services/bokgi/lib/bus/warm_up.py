"""Computing a run's figures when an earlier event of the run is seen, so that its requests find them in memory.

One copy of a service warms up for a run: the copies share a queue group. If all did, every copy would compute every
figure. A request that reaches another copy makes that one compute only what the request needs. No result depends on a
warm-up, so the subscriptions are plain ones, and a missed event or a failure costs only time.
"""

import asyncio
from collections.abc import Sequence

from nats.aio.client import Client
from nats.aio.msg import Msg

from bokgi.lib.bus.delivery import Route, WarmUp
from bokgi.lib.desk import Desk


async def subscribe_warm_ups(client: Client, routes: Sequence[Route], desk: Desk) -> None:
    """Subscribes each service that has a warm-up to the event that starts it."""
    by_service = {route.service: route.ahead for route in routes if route.ahead}
    for service, warm_up in by_service.items():
        await client.subscribe(warm_up.on.subject(), queue=service, cb=_WarmUpRunner(warm_up, desk).on_event)


class _WarmUpRunner:
    """Runs one service's warm-up in the background, for one run at a time."""

    def __init__(self, warm_up: WarmUp, desk: Desk) -> None:
        self.warm_up = warm_up
        self.desk = desk
        self.task: asyncio.Task[None] | None = None

    async def on_event(self, raw: Msg) -> None:
        """Starts a warm-up unless one is under way: with a backlog there is no idle time to use."""
        if self.task is None or self.task.done():
            self.task = asyncio.create_task(asyncio.to_thread(self.warm_up.attempt, raw.data, self.desk))
