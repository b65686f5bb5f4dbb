"""One backtest, factor study or measurement at a time in a process, as each holds years of the market in memory."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from bokgi.domain.errors import BokgiError

_running = threading.Lock()


@contextmanager
def heavy_job() -> Iterator[None]:
    """Runs the block as this process's one heavy job. Raises BokgiError at once if another is running."""
    if not _running.acquire(blocking=False):
        raise BokgiError("error.lab_busy")
    try:
        yield
    finally:
        _running.release()
