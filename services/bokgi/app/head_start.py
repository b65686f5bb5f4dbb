"""A head start for a command's discovery. Nothing here may import the journal, or it would come too late."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from bokgi.collector.coverage import coverage_of
from bokgi.indicator.ahead import steps_ahead
from bokgi.lib.desk import Desk
from bokgi.lib.reports.render.chart_script import chart_script
from bokgi_contracts.discovery.events import Trigger

# After each query the thread needs the interpreter back, and by default would wait up to 5 ms for it.
SWITCH_SECONDS = 0.0001


@contextmanager
def head_start(trigger: Trigger, desk: Desk) -> Iterator[None]:
    """Checks the day's data and computes its figures in a thread, while the block loads the services and runs them.

    A step's failure is ignored: the run meets it again, and decides what follows. Steps not yet begun at the end of
    the block are dropped.
    """
    day = desk.session(trigger.date)
    strategy = desk.strategies.get(trigger.strategy)
    usual = sys.getswitchinterval()
    background = ThreadPoolExecutor(1)
    try:
        sys.setswitchinterval(SWITCH_SECONDS)
        background.submit(coverage_of, desk.latest_market(day, strategy))
        for step in steps_ahead(day, strategy, desk):
            background.submit(step)
        background.submit(chart_script, desk.reports)
        yield
    finally:
        background.shutdown(cancel_futures=True)
        sys.setswitchinterval(usual)
