"""A head start for a command's discovery. Nothing here may import the journal, or it would come too late."""

import datetime as dt
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

from bokgi.domain.errors import BadInput, RunStop
from bokgi.lib.desk import Desk
from bokgi.lib.store.lake.manifest import LakeDamaged
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.discovery.events import Trigger

# After each query the thread needs the interpreter back, and by default would wait up to 5 ms for it.
SWITCH_SECONDS = 0.0001
# A year of bars for the figures, and the year before it for the stocks that have had a gap.
BARS_READ = dt.timedelta(days=2 * 365)


@contextmanager
def head_start(trigger: Trigger, desk: Desk) -> Iterator[None]:
    """Checks the day's data and computes its figures in a thread, while the block loads the services and runs them.

    A mistake in the trigger or a step's failure is ignored: the run meets it again, and decides what follows. Steps
    not yet begun at the end of the block are dropped.
    """
    usual_interval = sys.getswitchinterval()
    background = ThreadPoolExecutor(1)
    try:
        sys.setswitchinterval(SWITCH_SECONDS)
        with suppress(BadInput, LakeDamaged, RunStop):
            for step in _steps(trigger, desk):
                background.submit(step)
        yield
    finally:
        background.shutdown(cancel_futures=True)
        sys.setswitchinterval(usual_interval)


def _steps(trigger: Trigger, desk: Desk) -> Iterator[Callable[[], object]]:
    """Yields the work that can be done early, in the order in which the run needs it."""
    # This needs none of the figures' code, which loads meanwhile. From a bucket, a mistaken trigger would wait for it.
    if not desk.settings.lake_url:
        yield partial(_open_bars, desk.snapshot(trigger.date or desk.clock().date()))

    from bokgi.collector.coverage import coverage_of
    from bokgi.indicator.ahead import steps_ahead

    day = desk.session(trigger.date)
    strategy = desk.strategies.get(trigger.strategy)
    yield partial(coverage_of, desk.latest_market(day, strategy))
    yield from steps_ahead(day, strategy, desk)


def _open_bars(snapshot: Snapshot) -> None:
    """Verifies the files of bars that the figures will read, and starts polars' threads."""
    snapshot.scan("bars", snapshot.as_of.date() - BARS_READ).head(1).collect()
