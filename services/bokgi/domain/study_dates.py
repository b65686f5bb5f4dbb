"""The session, the instant and the listing as of which a study reads."""

import datetime as dt

from msgspec.structs import asdict

from bokgi.domain.calendar import DISCOVERY_CUTOFF, Calendar
from bokgi.domain.instrument import Instrument
from bokgi.domain.sessions import UsCalendar
from bokgi_contracts.study.results import Listing


def listing_of(instrument: Instrument, day: dt.date) -> Listing:
    """Returns the instrument's listing as `day` knew it: without a delisting that came later."""
    gone = instrument.delisting_date
    return Listing(**{**asdict(instrument), "delisting_date": gone if gone and gone <= day else None})


def calendar_for(listing: Listing, krx: Calendar) -> Calendar:
    """Returns the calendar of the market on which the stock is listed."""
    return krx if listing.country == "KR" else UsCalendar()


def cutoff(day: dt.date, calendar: Calendar) -> dt.datetime:
    """Returns the instant up to which a study of this session reads: its evening, in the stock's own market."""
    return dt.datetime.combine(day, DISCOVERY_CUTOFF, calendar.zone)


def session_and_instant(day: dt.date | None, calendar: Calendar, now: dt.datetime) -> tuple[dt.date, dt.datetime]:
    """Returns the session that a study is about, and the instant up to which it reads.

    A dated study knows what its evening knew. An undated one reads on to this hour's end, but not past the next open,
    since that is the price at which it will be scored.
    """
    session = calendar.finished_session(day, now)
    if day is not None:
        return session, cutoff(session, calendar)
    hour_end = (now.astimezone(calendar.zone) + dt.timedelta(minutes=70)).replace(minute=0, second=0, microsecond=0)
    return session, max(cutoff(session, calendar), min(hour_end, calendar.opens_at(calendar.shift(session, 1))))
