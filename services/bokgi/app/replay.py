"""Replaying the daily cycle over past sessions."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bokgi.app.submit import submit
from bokgi.domain.cycle import cutoff, monday_of, week_cutoff
from bokgi.domain.errors import BadInput, data_unavailable
from bokgi.domain.marking import right_from_open
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.entries import real_entries
from bokgi.lib.text.words import Words
from bokgi_contracts.brief.events import BriefTrigger
from bokgi_contracts.brief.results import Brief, Edition
from bokgi_contracts.core.runs import ANSWERS, Judge, Status
from bokgi_contracts.discovery.events import Trigger
from bokgi_contracts.discovery.results import Result
from bokgi_contracts.plan.events import PlanTrigger
from bokgi_contracts.plan.results import Plan
from bokgi_contracts.retro.events import RetroTrigger
from bokgi_contracts.retro.results import Retro

MOST_SESSIONS = 1_300


@dataclass(frozen=True)
class ReplayedDay:
    morning: Brief
    close: Brief
    discovery: Result | None
    plan: Plan | None
    evening: Brief | None
    retro: Retro | None


@dataclass(frozen=True)
class DaySummary:
    """One replayed session in brief. `problems` has its first problem, if it had any."""

    date: dt.date
    replayed: bool
    kospi: float | None
    scored: int
    hits: int
    scored_from_open: int
    right_from_open: int
    discovery: Status | None
    picks: list[str]
    run_ids: list[str]
    problems: list[str]


@dataclass(frozen=True)
class Replay:
    desk: Desk
    strategy: str | None = "v6"
    """None leaves discovery out."""
    judge: Judge = "rules"
    offline: bool = False
    weekly: bool = False
    """Whether each week gets its retrospective as it ends."""

    def sessions(self, first: dt.date, last: dt.date | None) -> list[dt.date]:
        """Returns the sessions to replay, or raises if the replay cannot begin."""
        latest = self.desk.session(None)
        last = last or latest
        if last > latest:
            raise BadInput("error.replay_not_closed", last=last, latest=latest)
        if first > last:
            raise BadInput("error.options_reversed", first=first, last=last)
        days = self.desk.calendar().sessions(first, last)
        if not days:
            raise BadInput("error.replay_no_session", first=first, last=last)
        if len(days) > MOST_SESSIONS:
            raise BadInput("error.replay_too_long", count=len(days), limit=MOST_SESSIONS)
        # These two refuse a first day or a strategy that cannot be run.
        self.desk.session(days[0])
        if self.strategy:
            self.desk.strategies.get(self.strategy)
        settings = self.desk.settings
        # Otherwise every brief of every day would be recorded as failing for this one reason.
        if (self.offline or settings.offline) and not settings.nats_url and not self.desk.lake.manifest().tables:
            raise data_unavailable("problem.empty_lake")
        return days

    def days(self, sessions: Sequence[dt.date]) -> Iterator[ReplayedDay]:
        """Runs each session's briefs, discovery and plan in the order of the day, and yields their results.

        It begins with the evening before, so that the first morning has premises to check. A plan needs an account.
        """
        desk = self.desk
        calendar = self.desk.calendar()
        has_account = bool(real_entries(desk.journal))
        self._brief("evening", calendar.shift(sessions[0], -1))
        for done, day in enumerate(sessions):
            desk.progress("replay", done / len(sessions))
            morning = self._brief("morning", day)
            close = self._brief("close", day)
            discovery = self._discover(day)
            plan = submit(PlanTrigger(date=day, judge="rules", offline=self.offline), desk) if has_account else None
            evening = self._brief("evening", day) if desk.clock() >= cutoff("evening", day, calendar) else None
            monday = monday_of(day)
            retro = None
            if self.weekly and monday < monday_of(calendar.shift(day, 1)) and desk.clock() >= week_cutoff(monday):
                retro = submit(RetroTrigger(date=day, judge=self.judge, offline=self.offline), desk)
            yield ReplayedDay(morning, close, discovery, plan, evening, retro)

    def _brief(self, edition: Edition, day: dt.date) -> Brief:
        """Runs this edition's brief for the day, and returns it."""
        return submit(BriefTrigger(edition=edition, date=day, judge=self.judge, offline=self.offline), self.desk)

    def _discover(self, day: dt.date) -> Result | None:
        """Runs the day's discovery and returns its result, or None if the replay has no strategy."""
        if self.strategy is None:
            return None
        return submit(Trigger(date=day, strategy=self.strategy, judge=self.judge, offline=self.offline), self.desk)


def summarise_day(day: ReplayedDay, words: Words) -> DaySummary:
    discovery = day.discovery
    indices = day.close.session.indices if day.close.session else ()
    verdicts = [marked.verdict for marked in day.close.scorecard if marked.verdict != "UNSCORED"]
    from_open = right_from_open(day.close.scorecard)
    problems = [
        words("replay.problem", date=day.close.date, what=run, message=message)
        for run, message in _problems(day, words)
    ]
    return DaySummary(
        date=day.close.date,
        replayed=day.morning.replayed,
        kospi=next((item.change for item in indices if item.index == "KOSPI"), None),
        scored=len(verdicts),
        hits=verdicts.count("HIT"),
        scored_from_open=len(from_open),
        right_from_open=sum(from_open),
        discovery=discovery.status if discovery else None,
        picks=[pick.name for pick in discovery.picks] if discovery else [],
        run_ids=[
            result.run_id for result in (day.morning, day.close, day.evening, day.retro, discovery, day.plan) if result
        ],
        problems=problems[:1],
    )


def _problems(day: ReplayedDay, words: Words) -> Iterator[tuple[str, str]]:
    """Yields the name and the message of each of the day's runs that had a problem."""
    results: dict[str, Brief | Plan | Retro | None] = {
        "morning": day.morning,
        "close": day.close,
        "plan": day.plan,
        "evening": day.evening,
        "retro": day.retro,
    }
    for name, result in results.items():
        if result and result.message:
            yield name, words.phrase(result.message)
    if day.discovery and day.discovery.problem and day.discovery.status not in ANSWERS:
        yield "discovery", words.reason(day.discovery.problem)
