"""What a serving process tells Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest

from bokgi.runtime.worker import Route

SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        labels = ["service", "subject"]
        self.messages = Counter(
            "bokgi_messages", "Messages taken from the bus", [*labels, "outcome"], registry=self.registry
        )
        self.seconds = Histogram(
            "bokgi_handler_seconds", "Time spent on one message", labels, buckets=SECONDS, registry=self.registry
        )

    def observe(self, route: Route, outcome: str, seconds: float) -> None:
        self.messages.labels(route.service, route.takes.subject(), outcome).inc()
        self.seconds.labels(route.service, route.takes.subject()).observe(seconds)

    def exposition(self) -> bytes:
        return generate_latest(self.registry)
