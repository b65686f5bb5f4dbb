"""The transport for one process. The journal already knows what is unhandled, so it is the queue."""

import threading
import time
from collections.abc import Sequence

from bokgi.lib.bus.delivery import TRIES, Route, deliver, give_up, handle, patience_seconds, retry_delay, stop_waiting
from bokgi.lib.bus.sweeper import end_if_overdue
from bokgi.lib.desk import Desk
from bokgi.lib.store.outage import StoreUnavailable
from bokgi_contracts.core.messages import RunEvent


def finish(run_id: str, desk: Desk, routes: Sequence[Route]) -> None:
    """Handles the run's events until none is left. Another process may be doing the same."""
    by_kind = {route.takes: route for route in routes}
    while waiting := desk.journal.unhandled(run_id):
        work = [(by_kind[type(event)], event) for event in waiting]
        for route, event in work:
            if not route.concurrent:
                _deliver_with_retries(route, event, desk, just_listed=len(work) == 1)
        if together := [(route, event) for route, event in work if route.concurrent]:
            _deliver_together(together, patience_seconds(desk.journal.run(run_id), desk), desk)


def close_overdue_runs(desk: Desk, routes: Sequence[Route]) -> None:
    """Ends the runs that a killed process left past their deadlines. Without a server, no sweeper does."""
    for run in desk.journal.runs_under_way():
        if end_if_overdue(run, desk, routes):
            finish(run.id, desk, routes)


def _deliver_together(work: Sequence[tuple[Route, RunEvent]], patience: float, desk: Desk) -> None:
    """Handles the events in threads. A route with a fallback is waited for only `patience` seconds."""
    errors: list[BaseException] = []

    def attempt(route: Route, event: RunEvent) -> None:
        try:
            _deliver_with_retries(route, event, desk)
        except BaseException as error:
            errors.append(error)

    # Daemons, so that one that never returns does not keep the process from ending.
    threads = [threading.Thread(target=attempt, args=job, daemon=True) for job in work]
    deadline = time.monotonic() + patience
    for thread in threads:
        thread.start()
    for thread, (route, event) in zip(threads, work, strict=True):
        thread.join(max(deadline - time.monotonic(), 0) if route.fallback else None)
        if thread.is_alive():
            stop_waiting(route, event, patience, desk)
    if errors:
        raise errors[0]


def _deliver_with_retries(route: Route, event: RunEvent, desk: Desk, *, just_listed: bool = False) -> None:
    """Delivers the event, and gives up on it after `TRIES` failures. An outage of a store is raised at once.

    If the journal has `just_listed` it as unhandled, the first try does not ask again.
    """
    for tries in range(1, TRIES + 1):
        try:
            if just_listed and tries == 1:
                handle(route, event, desk)
            else:
                deliver(route, event, desk)
            return
        except StoreUnavailable:
            raise
        except Exception as error:
            if tries == TRIES:
                give_up(route, event, error, desk)
            else:
                time.sleep(retry_delay(tries, desk))
