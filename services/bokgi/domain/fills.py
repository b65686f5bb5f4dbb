"""What becomes of a pick: where it enters and where it leaves."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Bar(NamedTuple):
    """Adjusted prices; dividing one by `factor` gives won as quoted that day."""

    date: dt.date
    open: float
    close: float
    halted: bool
    factor: float


@dataclass(frozen=True)
class Trip:
    outcome: Literal["open", "exited", "delisted", "halted_at_entry", "no_bar_at_entry"]
    held: Sequence[Bar] = ()
    exit_price: float | None = None


def follow(bars: Sequence[Bar], entry_date: dt.date, exit_date: dt.date, *, delisted: bool) -> Trip:
    """In at the entry date's open or not at all; out at the first traded open from the exit date on."""
    held = [bar for bar in bars if bar.date >= entry_date]
    if not held or held[0].date != entry_date:
        return Trip("no_bar_at_entry")
    if held[0].halted:
        return Trip("halted_at_entry")
    for count, bar in enumerate(held, 1):
        if bar.date >= exit_date and not bar.halted:
            return Trip("exited", held[:count], bar.open)
    return Trip("delisted", held, held[-1].close) if delisted else Trip("open", held)
