"""What a serving process tells Prometheus."""

import copy
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.samples import Sample

from bokgi.lib.bus.delivery import Route, describe_error
from bokgi.lib.desk import Desk
from bokgi_contracts.account.book import PAPER

Gauges = Callable[[Desk], Iterable[Metric]]
SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3_600)
log = logging.getLogger(__name__)


def gauge(name: str, meaning: str, labels: Sequence[str], values: Mapping[Any, float | None]) -> Metric:
    """Builds the gauge `bokgi_<name>`.

    `values` is by a label's value, or by a tuple of them. A missing figure has no series, and never reads as 0.
    """
    family = GaugeMetricFamily(f"bokgi_{name}", meaning, labels=labels)
    for key, value in values.items():
        if value is not None:
            family.add_metric(key if isinstance(key, tuple) else [key], value)
    return family


@dataclass(eq=False)
class AtEachScrape(Collector):
    """Reads its sources anew at each scrape. One that fails costs only its own figures, and is named."""

    desk: Desk
    sources: Sequence[Gauges]

    def collect(self) -> Iterator[Metric]:
        read = {source.__name__: False for source in self.sources}
        # Without the journal each would wait out its own timeout, and the whole scrape would be lost.
        readable = self.sources if self.desk.journal.database.answers() else ()
        for source in readable:
            try:
                yield from list(source(self.desk))
                read[source.__name__] = True
            except Exception as error:
                log.warning("could not read gauges", extra={"source": source.__name__, "error": describe_error(error)})
        yield gauge("gauges_read", "1 if this source's gauges could be read", ["source"], read)


def is_private(sample: Sample) -> bool:
    """Tells whether the figure can reveal something about a real account."""
    labels = sample.labels
    return (
        labels.get("book", PAPER) != PAPER
        or labels.get("subject", "").startswith("bokgi.v1.order.")
        # D8's verdict turns when one of the user's holdings should be sold.
        or labels.get("agent") == "D8"
        # Tickets and alerts on holdings are among them.
        or sample.name == "bokgi_notifications"
    )


@dataclass(eq=False)
class _PublicFigures(Collector):
    """A registry without its private figures."""

    registry: CollectorRegistry

    def collect(self) -> Iterator[Metric]:
        for family in self.registry.collect():
            public = copy.copy(family)
            public.samples = [sample for sample in family.samples if not is_private(sample)]
            yield public


class Metrics:
    """This process's counters of messages, model calls and vendor requests."""

    def __init__(self, routes: Sequence[Route] = ()) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        labels = ["service", "subject"]
        self.messages = Counter(
            "bokgi_messages", "Messages taken from the bus", [*labels, "outcome"], registry=self.registry
        )
        self.seconds = Histogram(
            "bokgi_handler_seconds", "Time spent on one message", labels, buckets=SECONDS, registry=self.registry
        )
        calls = ["agent", "model"]
        self.model_calls = Counter("bokgi_model_calls", "Calls to a model", [*calls, "outcome"], registry=self.registry)
        self.model_tokens = Counter("bokgi_model_tokens", "Tokens billed", [*calls, "kind"], registry=self.registry)
        self.model_usd = Counter("bokgi_model_cost_usd", "Dollars spent on a model", calls, registry=self.registry)
        asked = ["vendor", "outcome"]
        self.fetches = Counter("bokgi_vendor_fetches", "Requests for data", asked, registry=self.registry)
        self.fetched_at = Gauge("bokgi_vendor_last_fetch_seconds", "When the last ended", asked, registry=self.registry)
        # Prometheus sees no increase in a series' first sample, and most of these move once a day.
        for route in routes:
            self.seconds.labels(route.service, route.takes.subject())
            for outcome in ("handled", "retried", "parked", "returned"):
                self.messages.labels(route.service, route.takes.subject(), outcome)

    def note_fetch(self, vendor: str, answered: bool) -> None:
        """Counts one request to a vendor, and notes its time."""
        for outcome, happened in (("answered", answered), ("failed", not answered)):
            self.fetches.labels(vendor, outcome).inc(happened)
            last = self.fetched_at.labels(vendor, outcome)
            if happened:
                last.set_to_current_time()

    def meter(self, agent: str, model: str, outcome: str, tokens: Mapping[str, int], usd: float) -> None:
        """Counts one model call, with its tokens and dollars."""
        self.model_calls.labels(agent, model, outcome).inc()
        self.model_usd.labels(agent, model).inc(usd)
        for kind, count in tokens.items():
            self.model_tokens.labels(agent, model, kind.removesuffix("_tokens")).inc(count)

    def observe(self, route: Route, outcome: str, seconds: float) -> None:
        """Counts one message taken from the bus, with the time that it took."""
        self.messages.labels(route.service, route.takes.subject(), outcome).inc()
        self.seconds.labels(route.service, route.takes.subject()).observe(seconds)

    def exposition(self, *, with_private: bool = False) -> bytes:
        """Returns the figures in Prometheus's text format, the private ones only if asked."""
        return generate_latest(self.registry if with_private else _PublicFigures(self.registry))
