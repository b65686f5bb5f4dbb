"""When each job is due. A job lists its times of day in Seoul, and the KRX calendar says which of them count."""

import datetime as dt
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

from bokgi.domain.calendar import DAY, DISCOVERY_CUTOFF, SEOUL, Calendar, in_seoul
from bokgi.domain.cycle import EVENING, MORNING, WEEK_ENDS, cutoff, monday_of, seal_deadline, week_cutoff
from bokgi_contracts.brief.results import Edition

MINUTE = dt.timedelta(minutes=1)
# An hour before the morning's cut-off and discovery's. A snapshot of options counts only if it is taken before a
# brief's hour, and a vendor is left alone for 30 minutes after a call, so the run itself can still get the latest news.
SYNCS = (dt.time(7, 30), dt.time(19))
# Yahoo's half-hours come 20 minutes late, and the last look leaves time to act before the closing auction.
LOOKS_BEFORE_THE_CLOSE = (275 * MINUTE, 155 * MINUTE, 35 * MINUTE)
LOOK_LASTS = 30 * MINUTE
# The trader works a session at the next open at the latest.
PAPER_CHECKED_AFTER = 30 * MINUTE
PAPER_CHECK_LASTS = 7 * DAY


@dataclass(frozen=True)
class Slot:
    """One occasion on which a job is due."""

    job: str
    date: dt.date
    """The session that it is about, or for a retrospective the week's Monday."""
    due: dt.datetime
    deadline: dt.datetime
    """From then on its result would be a replay, or of no use."""

    @property
    def id(self) -> str:
        return f"{self.job}-{self.due:%Y%m%d-%H%M}"

    @property
    def catches_up(self) -> bool:
        """Tells whether the slot is still run after its deadline.

        A later sync fetches what an earlier one would have, and a look at the session is of use only then.
        """
        return self.job not in ("sync", "intraday", "paper")


class Terms(NamedTuple):
    """A slot's date and deadline."""

    date: dt.date
    deadline: dt.datetime


TermsAt = Callable[[dt.datetime, Calendar], Terms | None]
"""Returns the terms of the slot that is due at this time, or None if this time does not count."""


def _next_open(day: dt.date, calendar: Calendar) -> dt.datetime:
    return calendar.opens_at(calendar.shift(day, 1))


def _sync_terms(due: dt.datetime, calendar: Calendar) -> Terms:
    """Gives a sync until the next one is due."""
    day = due.date()
    morning, evening = SYNCS
    if due.time() == morning:
        return Terms(day, in_seoul(day, evening))
    return Terms(day, in_seoul(calendar.shift(day, 1), morning))


def _brief_terms(edition: Edition, due: dt.datetime, calendar: Calendar) -> Terms | None:
    """Gives a brief from its cut-off until the market begins to answer it."""
    day = due.date()
    if due != cutoff(edition, day, calendar):
        return None
    return Terms(day, seal_deadline(edition, day, calendar))


def _intraday_terms(due: dt.datetime, calendar: Calendar) -> Terms | None:
    """Gives half an hour to each look at the session, at the fixed times before its close."""
    day = due.date()
    if due <= calendar.opens_at(day) or calendar.closes_at(day) - due not in LOOKS_BEFORE_THE_CLOSE:
        return None
    return Terms(day, due + LOOK_LASTS)


def _until_next_open(due: dt.datetime, calendar: Calendar) -> Terms:
    """Gives the discovery and the plan until the next open."""
    return Terms(due.date(), _next_open(due.date(), calendar))


def _paper_terms(due: dt.datetime, calendar: Calendar) -> Terms | None:
    """Gives a week to the check, made shortly after an open, that the paper account has traded the session before."""
    if due != calendar.opens_at(due.date()) + PAPER_CHECKED_AFTER:
        return None
    return Terms(calendar.shift(due.date(), -1), due + PAPER_CHECK_LASTS)


def _retro_terms(due: dt.datetime, calendar: Calendar) -> Terms | None:
    """Gives the retrospective of a week that had a session from the week's end until the next open."""
    monday = monday_of(due.date())
    if due != week_cutoff(monday) or not calendar.sessions(monday, due.date()):
        return None
    return Terms(monday, _next_open(due.date(), calendar))


@dataclass(frozen=True)
class Job:
    """Work that the schedule starts, and the times of day in Seoul at which it may be due."""

    name: str
    times: Sequence[dt.time]
    terms_at: TermsAt
    sessions_only: bool = True

    def slots(self, day: dt.date, calendar: Calendar) -> Iterator[Slot]:
        """Yields the job's slots that are due on this day."""
        if self.sessions_only and not calendar.is_session(day):
            return
        for time in self.times:
            due = in_seoul(day, time)
            if terms := self.terms_at(due, calendar):
                yield Slot(self.name, terms.date, due, terms.deadline.astimezone(SEOUL))


def _every_hour_at(*minutes: int) -> list[dt.time]:
    """Returns the times of day at these minutes past every hour."""
    return [dt.time(hour, minute) for hour in range(24) for minute in minutes]


JOBS = (
    Job("sync", SYNCS, _sync_terms),
    Job("morning", [MORNING], partial(_brief_terms, "morning")),
    # A session opens and closes on the hour or the half-hour.
    Job("paper", _every_hour_at(0, 30), _paper_terms),
    Job("intraday", _every_hour_at(25, 55), _intraday_terms),
    Job("close", _every_hour_at(0, 30), partial(_brief_terms, "close")),
    Job("discover", [DISCOVERY_CUTOFF], _until_next_open),
    # Slots that are due together take their turns in this order, so the plan has the day's pick.
    Job("plan", [DISCOVERY_CUTOFF], _until_next_open),
    Job("evening", [EVENING], partial(_brief_terms, "evening")),
    Job("retro", [WEEK_ENDS[1]], _retro_terms, sessions_only=False),
)
JOB_NAMES = tuple(job.name for job in JOBS)


@lru_cache(maxsize=64)
def slots_on(day: dt.date, calendar: Calendar) -> tuple[Slot, ...]:
    """Returns the slots that are due on this day, earliest first."""
    return tuple(sorted((slot for job in JOBS for slot in job.slots(day, calendar)), key=lambda slot: slot.due))


def slots_between(after: dt.datetime, until: dt.datetime, calendar: Calendar) -> list[Slot]:
    """Returns the slots that are due later than `after` and no later than `until`, earliest first."""
    first, last = (moment.astimezone(SEOUL).date() for moment in (after, until))
    days = (first + offset * DAY for offset in range((last - first).days + 1))
    return [slot for day in days for slot in slots_on(day, calendar) if after < slot.due <= until]
