"""The product's clock: the real one, or one that starts at another instant and runs on from there."""

import datetime as dt
import time
from collections.abc import Callable
from contextlib import suppress

from bokgi.domain.calendar import Calendar
from bokgi.domain.errors import BokgiError
from bokgi.lib.store.lake.store import Lake

Clock = Callable[[], dt.datetime]
AFTER_THE_OPEN = dt.timedelta(minutes=5)


def system_clock() -> dt.datetime:
    return dt.datetime.now(dt.UTC)


def product_clock(start: dt.datetime | None, lake: Lake | None) -> Clock:
    """Returns a clock that starts at `start`, which is BOKGI_CLOCK. Without it, the real clock, except in a demo."""
    if start is None and lake:
        start = _demo_start(lake)
    if start is None:
        return system_clock
    began = time.monotonic()
    return lambda: start.astimezone(dt.UTC) + dt.timedelta(seconds=time.monotonic() - began)


def _demo_start(lake: Lake) -> dt.datetime | None:
    """Returns the instant at which a demo home's clock starts, or None for any other home.

    It is just after the open that follows the last bars, when the latest ticket can be sent and filled.
    """
    # A damaged lake is named by whatever reads it. The kill switch must work without one.
    with suppress(BokgiError):
        manifest = lake.manifest()
        if manifest.demo:
            last = max(part.last for part in manifest.tables["bars"].values() if part.last)
            calendar = Calendar()
            return calendar.opens_at(calendar.shift(last, 1)) + AFTER_THE_OPEN
    return None
