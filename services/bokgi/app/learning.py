"""What the desk has learned from its own calls: lessons, the issue log, lens cards, picks and prescriptions."""

import datetime as dt
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from bokgi.briefing.issue_log import IssueLog, issue_log
from bokgi.domain.cycle import session_for, week_for
from bokgi.domain.errors import BadInput, BokgiError
from bokgi.domain.study_dates import cutoff
from bokgi.gateway.handlers import finished_result
from bokgi.lib.desk import Desk
from bokgi.lib.records.briefs import WEEK, briefs_between, official_runs
from bokgi.lib.records.following import daily_strategy
from bokgi.lib.records.instruments import find_instrument
from bokgi.lib.records.lessons import known_lessons, unscored_decisions
from bokgi.lib.records.model_book import model_book
from bokgi.lib.records.plans import DAILY, plans_between
from bokgi.lib.records.prescriptions import prescriptions
from bokgi.lib.text.words import Words
from bokgi.research.memory import store_new_lessons
from bokgi.retro.lenses import lens_cards
from bokgi_contracts.retro.prescriptions import Prescription
from bokgi_contracts.retro.results import LensCard, Retro
from bokgi_contracts.study.results import Lesson

LOG_SESSIONS = 10


@dataclass(frozen=True)
class Memory:
    lessons: list[Lesson[str]]
    pending: int
    """How many studies have no lesson yet."""


@dataclass(frozen=True)
class RecentIssues:
    log: IssueLog
    date: dt.date
    last_brief: dt.date
    is_stale: bool
    """Whether the last brief is older than the session before `date`."""


@dataclass(frozen=True)
class Lenses:
    first: dt.date
    last: dt.date
    cards: tuple[LensCard, ...]


def recall_lessons(desk: Desk, stock: str | None, day: dt.date | None, words: Words) -> Memory:
    """Writes the lessons that have come due, and returns those known on the evening of `day`, newest first."""
    code = find_instrument(desk, stock).code if stock else stock
    store_new_lessons(desk)
    known = known_lessons(desk.journal, cutoff(day, desk.calendar()) if day else desk.clock(), limit=None)
    unscored = [run for run, _ in unscored_decisions(desk.journal) if run.date <= (day or dt.date.max)]
    return Memory(
        lessons=[words.fill_phrases(lesson) for lesson in reversed(known) if code in (None, lesson.code)],
        pending=sum(code in (None, run.stock) for run in unscored),
    )


def recent_issues(desk: Desk, day: dt.date | None) -> RecentIssues:
    """Returns the issue log of the ten sessions that end with the last brief up to `day`."""
    calendar = desk.calendar()
    day = session_for("morning", day, calendar, desk.clock())
    written = (
        date
        for edition in ("morning", "close", "evening")
        for date in official_runs(desk.journal, edition, dt.date.min, day)
    )
    last = max(written, default=day)
    log = issue_log(desk.journal, calendar.shift(last, 1 - LOG_SESSIONS), last)
    return RecentIssues(log, day, last, is_stale=last < calendar.shift(day, -1))


def grade_lenses(desk: Desk, first: dt.date | None, last: dt.date | None) -> Lenses:
    """Returns each lens's card over a span. An end that is not given is that of the closing briefs and the plans."""
    days = {day for kind in ("close", DAILY) for day in official_runs(desk.journal, kind, dt.date.min, dt.date.max)}
    written = sorted(days) or [desk.session(None)]
    start = first or min(written[0], last or dt.date.max)
    end = last or max(written[-1], first or dt.date.min)
    if start > end:
        raise BadInput("error.lenses_span_reversed", first=start, last=end)
    briefs = partial(briefs_between, desk.journal)
    book = model_book(desk.journal, daily_strategy(desk))
    return Lenses(
        start, end, lens_cards(desk, briefs, partial(plans_between, desk.journal), book, start, end, desk.clock())
    )


def reviewed_weeks(desk: Desk) -> dict[dt.date, str]:
    """Returns the run of each week's retrospective by its Monday, newest first."""
    return dict(reversed(official_runs(desk.journal, WEEK, dt.date.min, dt.date.max).items()))


def written_retrospective(desk: Desk, day: dt.date | None) -> Retro:
    """Returns the retrospective of the week of `day`, by default the last finished one. Raises if none was written."""
    monday = week_for(day, desk.calendar(), desk.clock())
    run_id = official_runs(desk.journal, WEEK, monday, monday).get(monday)
    if run_id is None:
        raise BokgiError("error.week_not_reviewed", monday=monday)
    retro: Retro = finished_result(run_id, desk)
    return retro


def with_present_prescriptions(desk: Desk, retro: Retro) -> Retro:
    """Returns the retrospective with its prescriptions as they are now, and not as the week left them."""
    present = {item.id: item for item in prescriptions(desk.journal)}
    return replace(retro, prescriptions=tuple(present[item.id] for item in retro.prescriptions if item.id in present))


def all_prescriptions(desk: Desk) -> list[Prescription]:
    """Returns every prescription in its present state, oldest first."""
    return prescriptions(desk.journal)
