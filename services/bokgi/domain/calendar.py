"""The KRX calendar: which days are sessions, and when they open and close in Seoul."""

import datetime as dt
import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import ClassVar, NamedTuple
from zoneinfo import ZoneInfo

import holidays

from bokgi.domain.errors import BadInput

SEOUL = ZoneInfo("Asia/Seoul")
DISCOVERY_CUTOFF = dt.time(20)
FIRST_YEAR = 2000  # Where the holiday library's KRX calendar begins.
DAY = dt.timedelta(days=1)

USUAL_OPEN = dt.time(9)
LATE_OPEN = dt.time(10)
# Until this day the session ended at 15:00, and from then on at 15:30.
LONGER_SESSIONS_FROM = dt.date(2016, 8, 1)
# On the day of the college entrance exam the whole session moves an hour later. In 2017 an earthquake put the exam
# off by a week, and KRX kept the late hours on both days.
_EXAM_DATES = """
    2000-11-15 2001-11-07 2002-11-06 2003-11-05 2004-11-17 2005-11-23 2006-11-16 2007-11-15 2008-11-13 2009-11-12
    2010-11-18 2011-11-10 2012-11-08 2013-11-07 2014-11-13 2015-11-12 2016-11-17 2017-11-16 2017-11-23 2018-11-15
    2019-11-14 2020-12-03 2021-11-18 2022-11-17 2023-11-16 2024-11-14 2025-11-13 2026-11-19 2027-11-18
"""
EXAM_DAYS = frozenset(map(dt.date.fromisoformat, _EXAM_DATES.split()))
DATE_SPELLINGS = re.compile(r"(\d{4})(?:[-./] ?(\d{1,2})[-./] ?(\d{1,2})\.?|(\d\d)(\d\d))")


def parse_date(text: str) -> dt.date:
    """Reads a date typed as 2026-05-26, 20260526 or 2026.5.26."""
    if match := DATE_SPELLINGS.fullmatch(text.strip()):
        try:
            return dt.date(*(int(part) for part in match.groups() if part))
        except ValueError as error:
            raise BadInput("error.date_impossible", text=text, cause=error) from error
    raise BadInput("error.date_misspelt", text=text)


def in_seoul(day: dt.date, time: dt.time) -> dt.datetime:
    """Returns the instant at which Seoul's clocks show this time on this day."""
    return dt.datetime.combine(day, time, SEOUL)


@cache
def exchange_holidays(exchange: str, year: int, category: str = "public") -> frozenset[dt.date]:
    """Returns an exchange's holidays in a year, or its days of another category, such as half days.

    The set is frozen, because the library's calendar fills itself on demand and another thread would find it half full.
    """
    return frozenset(holidays.financial_holidays(exchange, years=year, categories=(category,)))


class SpecialHours(NamedTuple):
    """One session's hours, in Seoul."""

    day: dt.date
    open: dt.time
    close: dt.time


@dataclass(frozen=True)
class Calendar:
    """An exchange's sessions and their hours: KRX's, unless a subclass says otherwise.

    `closed`, `opened` and `hours` are the user's corrections: such changes come at short notice.
    """

    exchange: ClassVar[str] = "KRX"
    zone: ClassVar[ZoneInfo] = SEOUL
    pre_open: ClassVar[dt.timedelta] = dt.timedelta(minutes=30)
    """How long before the open orders are taken: here, for the opening auction."""

    closed: frozenset[dt.date] = frozenset()
    opened: frozenset[dt.date] = frozenset()
    hours: frozenset[SpecialHours] = frozenset()

    @property
    def corrections(self) -> tuple[list[dt.date] | list[SpecialHours], ...]:
        """Returns the user's corrections in a fixed order, for a digest.

        Without special hours it has only two parts, so that the digests of stored runs still match.
        """
        days = (sorted(self.closed), sorted(self.opened))
        return (*days, sorted(self.hours)) if self.hours else days

    def is_session(self, day: dt.date) -> bool:
        if day in self.opened:
            return True
        return day.weekday() < 5 and day not in self.closed and not self.is_holiday(day)

    def is_holiday(self, day: dt.date) -> bool:
        return day in exchange_holidays("XKRX", day.year)

    def shift(self, day: dt.date, sessions: int) -> dt.date:
        """Returns the session that lies this many sessions after `day`, or before it if negative."""
        step = DAY if sessions > 0 else -DAY
        for _ in range(abs(sessions)):
            day += step
            while not self.is_session(day):
                day += step
        return day

    def sessions(self, first: dt.date, last: dt.date) -> list[dt.date]:
        """Returns the sessions from `first` to `last`, both included."""
        years = (_sessions_of_year(self, year) for year in range(first.year, last.year + 1))
        return [day for days in years for day in days[bisect_left(days, first) : bisect_right(days, last)]]

    def opens_at(self, day: dt.date) -> dt.datetime:
        """Returns when the session opens: an hour late on the exam day and on the year's first session."""
        if special := self._special_hours(day):
            return in_seoul(day, special.open)
        first_of_the_year = self.shift(day, -1).year < day.year
        return in_seoul(day, LATE_OPEN if day in EXAM_DAYS or first_of_the_year else USUAL_OPEN)

    def opens_late(self, day: dt.date) -> bool:
        """Tells whether KRX opens later than usual."""
        return self.opens_at(day).time() > USUAL_OPEN

    def closes_at(self, day: dt.date) -> dt.datetime:
        if special := self._special_hours(day):
            return in_seoul(day, special.close)
        hour = 16 if day in EXAM_DAYS else 15
        minute = 30 if day >= LONGER_SESSIONS_FROM else 0
        return in_seoul(day, dt.time(hour, minute))

    def _special_hours(self, day: dt.date) -> SpecialHours | None:
        return next((special for special in self.hours if special.day == day), None)

    def is_option_expiry(self, day: dt.date) -> bool:
        """Tells whether monthly index options expire: on the second Thursday or, if closed, the session before."""
        eighth = day.replace(day=8)
        thursday = eighth + (3 - eighth.weekday()) % 7 * DAY
        return day == self.shift(thursday + DAY, -1)

    def finished_session(self, day: dt.date | None, now: dt.datetime) -> dt.date:
        """Returns `day` if it is a session that has closed, or for None the latest such session.

        Raises BadInput for any other day.
        """
        today = now.astimezone(self.zone).date()
        latest = today if self.is_session(today) and now >= self.closes_at(today) else self.shift(today, -1)
        if day is None:
            return latest
        if day > today:
            raise BadInput("error.session_in_future", day=day, latest=latest)
        if day.year < FIRST_YEAR:
            raise BadInput("error.session_too_early", day=day, exchange=self.exchange, year=FIRST_YEAR)
        if not self.is_session(day):
            before = self.shift(day, -1)
            after = self.shift(day, 1)
            raise BadInput("error.session_closed_day", day=day, exchange=self.exchange, before=before, after=after)
        if day > latest:
            raise BadInput("error.session_not_closed", day=day, latest=latest)
        return day


@lru_cache(maxsize=512)
def _sessions_of_year(calendar: Calendar, year: int) -> tuple[dt.date, ...]:
    days = range(dt.date(year, 1, 1).toordinal(), dt.date(year, 12, 31).toordinal() + 1)
    return tuple(filter(calendar.is_session, map(dt.date.fromordinal, days)))
