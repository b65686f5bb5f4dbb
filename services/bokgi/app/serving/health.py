"""`/healthz` and `/metrics` of a serving process."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any

import uvicorn
from litestar import Litestar, Request, Response, get
from litestar.handlers import HTTPRouteHandler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric
from prometheus_client.registry import Collector

from bokgi.app.serving.metrics import Metrics, gauge
from bokgi.domain.errors import BokgiError
from bokgi.lib.desk import Desk

Handlers = Sequence[HTTPRouteHandler]


@dataclass(frozen=True, eq=False)
class Probes(Collector):
    """What `/healthz` and `/metrics` report of this process."""

    services: Sequence[str]
    desk: Desk
    metrics: Metrics
    bus_is_up: Callable[[], bool] | None
    is_bearer: Callable[[str], bool] | None = None
    """Whether an Authorization header holds the gateway's token. Only the gateway's process knows."""

    def collect(self) -> Iterator[Metric]:
        ready = all(self.checks().values())
        yield gauge("service_ready", "1 while /healthz passes", ["service"], dict.fromkeys(self.services, ready))

    def checks(self) -> dict[str, bool]:
        """Returns whether the journal answers and, where there are any, whether the bus and the bucket do."""
        bus = {"nats": self.bus_is_up()} if self.bus_is_up else {}
        bucket = {"lake": self.desk.can_share_files()} if self.desk.settings.lake_url else {}
        return {"journal": self.desk.journal.database.answers(), **bus, **bucket}


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leaves signals to the process, which finishes the message in hand first."""
        yield


def probe_handlers(probes: Probes) -> Handlers:
    """Returns the handlers of `/healthz` and `/metrics`."""

    @get("/healthz", sync_to_thread=True, include_in_schema=False)
    def healthz() -> Response[dict[str, object]]:
        checks = probes.checks()
        healthy = all(checks.values())
        body: dict[str, object] = {"status": "ok" if healthy else "unavailable", "services": probes.services, **checks}
        return Response(body, status_code=200 if healthy else 503)

    @get("/metrics", sync_to_thread=True, include_in_schema=False)
    def metrics(request: Request[Any, Any, Any]) -> Response[bytes]:
        trusted = probes.is_bearer is not None and probes.is_bearer(request.headers.get("authorization", ""))
        body = probes.metrics.exposition(with_private=trusted)
        # Prometheus 3 fails a scrape whose content type it does not know.
        return Response(body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    return [healthz, metrics]


@asynccontextmanager
async def probe_server(
    probes: Probes, host: str, port: int, app_with: Callable[[Handlers], Litestar] | None = None
) -> AsyncIterator[str]:
    """Serves the probes over HTTP for the block, inside the app that `app_with` builds if it is given.

    Yields the address, whose port the system chooses if `port` is 0.
    """
    handlers = probe_handlers(probes)
    app = app_with(handlers) if app_with else Litestar(handlers, openapi_config=None, logging_config=None)
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise BokgiError("error.serve_cannot_listen", host=host, port=port, cause=error.strerror) from error
    server = _Server(uvicorn.Config(app, log_config=None, log_level="warning", access_log=False))
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield f"http://{host}:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        await serving
