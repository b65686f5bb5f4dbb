"""The transport for one process. The journal already knows what is unhandled, so it is the queue."""

import time
from collections.abc import Sequence

from bokgi.runtime.desk import Desk
from bokgi.runtime.journal.database import JournalUnavailable
from bokgi.runtime.worker import TRIES, Route, deliver, give_up, retry_delay
from bokgi_contracts.events import RunEvent


def finish(run_id: str, desk: Desk, routes: Sequence[Route]) -> None:
    """Handles the run's events until none is left. Another process may be doing the same."""
    by_kind = {route.takes: route for route in routes}
    while waiting := desk.journal.unhandled(run_id):
        for event in waiting:
            _deliver_with_retries(by_kind[type(event)], event, desk)


def _deliver_with_retries(route: Route, event: RunEvent, desk: Desk) -> None:
    for tries in range(1, TRIES + 1):
        try:
            deliver(route, event, desk)
            return
        except JournalUnavailable:
            raise
        except Exception as error:
            if tries == TRIES:
                give_up(route, event, error, desk)
            else:
                time.sleep(retry_delay(tries, desk))
