"""How far back a sync goes, and which stocks it follows."""

import datetime as dt
from collections.abc import Sequence

from bokgi.collector.ledger import HISTORY, read_ledger
from bokgi.collector.sync.kinds import Scope
from bokgi.domain.calendar import FIRST_YEAR, SEOUL
from bokgi.domain.errors import BadInput
from bokgi.domain.features.prices import SCREEN_BARS
from bokgi.lib.desk import Desk
from bokgi.lib.records.model_book import longest_hold, model_book


def user_scope(desk: Desk, first: dt.date | None = None, stocks: Sequence[str] = ()) -> Scope:
    """Returns the scope of a user's sync: up to now, from `first` or else from where the lake already begins."""
    session = desk.session(None)
    today = desk.clock().astimezone(SEOUL).date()
    if first and not dt.date(FIRST_YEAR, 1, 1) <= first <= session:
        raise BadInput("error.sync_from_out_of_range", first=first, year=FIRST_YEAR, session=session)
    start = first or _history_start(desk) or _default_start(session, desk)
    return Scope(
        start, today, session, tuple(dict.fromkeys([*stocks, *held_stocks(session, desk)])), backfill=bool(first)
    )


def run_scope(day: dt.date, desk: Desk) -> Scope:
    """Returns the scope of the sync that a discovery of this day needs."""
    start = _history_start(desk)
    stored = desk.lake.manifest().first_day("bars")
    last = day
    if start is None or start > desk.calendar().shift(day, 1 - SCREEN_BARS):
        # On to what is stored, because a gap would end every strategy's record.
        start = _default_start(day, desk)
        last = max(day, stored or day)
    return Scope(start, last, last, held_stocks(day, desk), for_run=True)


def held_stocks(day: dt.date, desk: Desk) -> tuple[str, ...]:
    """Returns the picks of earlier days that some strategy's model book still holds."""
    calendar = desk.calendar()
    since = {name: calendar.shift(day, -longest_hold(desk.journal, name, day)) for name in desk.strategies.names()}
    entries = (entry for name, first in since.items() for entry in model_book(desk.journal, name, day, first))
    current = (entry for entry in entries if entry.date >= calendar.shift(day, -entry.decision.hold_sessions))
    return tuple(sorted({pick.code for entry in current for pick in entry.decision.picks}))


def _history_start(desk: Desk) -> dt.date | None:
    """Returns the earliest day that a sync has asked for or the lake has bars of, if any."""
    mark = read_ledger(desk.lake).get(HISTORY)
    return min(filter(None, (mark.first if mark else None, desk.lake.manifest().first_day("bars"))), default=None)


def _default_start(day: dt.date, desk: Desk) -> dt.date:
    """Returns the first day of the history that the settings ask for, counted back from `day`."""
    return dt.date(max(day.year - desk.settings.history_years, FIRST_YEAR), 1, 1)
