"""Whether a closed trade kept to its plan. A session's delay is allowed, as a stop may be noticed only at night."""

import datetime as dt
from collections.abc import Iterator
from math import prod

from bokgi.domain.ledger import Position
from bokgi.domain.phrases import phrase
from bokgi.lib.records.account.quotes import Quote
from bokgi.lib.records.account.statement import Account
from bokgi.research.decision import SIDES
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.reviews import Check, Thesis

# Less than this is the rounding of a stop after a split.
LOWERED_BELOW = 0.999


def checks_of(trade: Position, thesis: Thesis[Phrase], account: Account) -> Iterator[Check[Phrase]]:
    """Yields whether the trade kept to its stop and its exit date, and whether it went against its study."""
    closed = trade.last_day
    calendar = account.quotes.calendar(trade.currency)
    days = [
        quote for quote in account.quotes.series(trade.code, trade.currency) if trade.opened <= quote.date <= closed
    ]
    hit, lowered = _stop_history(trade, days, account)

    def chances_missed(since: dt.date) -> int:
        return sum(since < quote.date < closed and not quote.halted for quote in days)

    if not any(fill.stop for fill in trade.fills) and not any(entry.stop for entry in trade.stops):
        yield Check("stop", None, phrase("conduct.no_stop"))
    elif trade.opened == closed:
        yield Check("stop", None, phrase("conduct.same_day"))
    elif hit and chances_missed(hit):
        yield Check("stop", False, phrase("conduct.stop_ignored", date=hit, closed=closed))
    elif len(days) < len(calendar.sessions(trade.opened, closed)):
        yield Check("stop", None, phrase("conduct.no_prices"))
    else:
        yield Check("stop", True, phrase("conduct.stop_kept", date=hit) if hit else phrase("conduct.stop_untouched"))
    if lowered:
        yield Check("stop_moved", False, phrase("conduct.stop_lowered", date=lowered))
    if planned := thesis.exit_date:
        late = chances_missed(planned) > 0
        early = closed < calendar.shift(planned, -1)
        excused = hit or (thesis.has_target and trade.realised > 0)
        if late:
            key = "late"
        elif early:
            key = "early_by_plan" if excused else "early"
        else:
            key = "on_time"
        yield Check("exit_date", key not in ("late", "early"), phrase(f"conduct.{key}", date=planned, closed=closed))
    if thesis.rating and thesis.date < trade.opened and SIDES[thesis.rating] < 0:
        yield Check("rating", False, phrase("conduct.against_study", rating=thesis.rating))


def _stop_history(trade: Position, days: list[Quote], account: Account) -> tuple[dt.date | None, dt.date | None]:
    """Returns the first day on which the stop was touched, and the first on which it was lowered or dropped."""
    changes = sorted({*(fill.date for fill in trade.fills), *(stop.date for stop in trade.stops)})
    passed = {level.passed_by.date for level in trade.stop_history.levels if level.passed_by}
    stop = 0.0
    hit = None
    lowered = None
    for quote in days:
        stop /= prod(float(step) for date, step in trade.steps if date == quote.date)
        touched = (quote.low or quote.close) <= stop
        if changes[0] <= quote.date < changes[-1]:
            changes = [date for date in changes if date > quote.date]
            position = account.ledger(quote.date).positions.get(trade.code)
            before = stop
            if position:
                stop = float(position.stop or 0)
            if lowered is None and stop < before * LOWERED_BELOW:
                lowered = quote.date
        # On the day that a stop is set only the close counts, since the low may have come before it.
        if (touched or quote.close <= stop or quote.date in passed) and not quote.halted:
            hit = hit or quote.date
    return hit, lowered
