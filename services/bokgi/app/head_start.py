"""A head start for a command's discovery. Nothing here may import the journal, or it would come too late."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

from bokgi.collector.coverage import coverage_of
from bokgi.domain.errors import BadInput, RunStop
from bokgi.indicator.ahead import steps_ahead
from bokgi.lib.desk import Desk
from bokgi.lib.reports.render.chart_script import chart_script
from bokgi.lib.store.lake.manifest import LakeDamaged
from bokgi_contracts.discovery.events import Trigger

# After each query the thread needs the interpreter back, and by default would wait up to 5 ms for it.
SWITCH_SECONDS = 0.0001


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
    day = desk.session(trigger.date)
    strategy = desk.strategies.get(trigger.strategy)
    yield partial(coverage_of, desk.latest_market(day, strategy))
    yield from steps_ahead(day, strategy, desk)
    yield partial(chart_script, desk.reports)
