"""A head start for a command's discovery. Nothing here may import the journal, or the start would come too late."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from bokgi.indicator.ahead import steps_ahead
from bokgi.lib.desk import Desk
from bokgi_contracts.discovery.events import Trigger


@contextmanager
def head_start(trigger: Trigger, desk: Desk) -> Iterator[None]:
    """Computes the figures in a thread, while the block loads the journal and the services, and runs the discovery."""
    background = ThreadPoolExecutor(1)
    try:
        for step in steps_ahead(desk.session(trigger.date), desk.strategies.get(trigger.strategy), desk):
            background.submit(step)
        yield
    finally:
        background.shutdown(cancel_futures=True)
