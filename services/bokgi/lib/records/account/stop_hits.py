"""When a position's stop was first reached, by the day's bars or by the holder's own trades."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from bokgi.domain.ledger import Position
from bokgi.domain.money import to_decimal
from bokgi.domain.stops import Level
from bokgi.lib.records.account.quotes import Quote
from bokgi_contracts.study.reviews import UNDATED


@dataclass(frozen=True)
class StopHit:
    """The day on which a stop level was reached.

    `traded_at` is the price of the holder's trade, if that is what showed it. Both prices are in today's shares.
    """

    date: dt.date
    level: Decimal
    traded_at: Decimal | None = None


def first_stop_hit(position: Position, series: Sequence[Quote], session: dt.date) -> StopHit | None:
    """Returns the first hit since the user last set the stop with `account stop`. Bars count up to `session`."""
    levels = position.stop_history.levels
    known = [quote for quote in series if quote.date <= session and not quote.halted]
    hits: list[StopHit] = []
    for number, level in enumerate(levels, 1):
        until = levels[number].since if number < len(levels) else dt.date.max
        hits += _hits_of_level(level, position, [quote for quote in known if quote.date <= until])
    return min(hits, key=lambda hit: hit.date, default=None)


def _hits_of_level(level: Level, position: Position, quotes: Sequence[Quote]) -> Iterator[StopHit]:
    """Yields the holder's trade at or below this level, if any, and the first bar that reached it."""
    if trade := level.passed_by:
        yield StopHit(trade.date, level.price, trade.price / position.step_since(trade.date))
    watched = [quote for quote in quotes if quote.date >= level.since]
    if not watched and any(fill.why == UNDATED and fill.date == level.since for fill in position.fills):
        # Imported before the day's bar is in, these shares were already held at the last close.
        watched = list(quotes[-1:])
    for quote in watched:
        # On the day that a stop is set only the close counts, since the low may have come before it.
        lowest = quote.close if quote.date <= level.since else quote.low or quote.close
        if to_decimal(lowest) <= round(level.price * position.step_since(quote.date), 4):
            yield StopHit(quote.date, level.price)
            return
