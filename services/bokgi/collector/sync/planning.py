"""What is left to fetch: each kind's needs, less what the lake and the ledger show to be there."""

import datetime as dt
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from polars import col

from bokgi.collector.coverage import has_groups
from bokgi.collector.ledger import Mark, after_close_key, empty_result_key
from bokgi.collector.publication import next_morning
from bokgi.collector.sync.kinds import Kind, Scope
from bokgi.collector.vendors.needs import Need
from bokgi.domain.calendar import DAY, DISCOVERY_CUTOFF, Calendar, in_seoul
from bokgi.domain.features.prices import SCREEN_BARS
from bokgi.domain.news import RESTRICTED_SOURCES
from bokgi.lib.market.completeness import board_counts, thin_days
from bokgi.lib.settings import vendor_settings_digest
from bokgi.lib.store.lake.store import Snapshot

# A session may still arrive, or be revised, for this long.
RECHECKED_SESSIONS = 5


@dataclass(frozen=True)
class Job:
    """One need to take down its chain of vendors."""

    need: Need
    missing: frozenset[dt.date] = frozenset()
    """The sessions of the need that the lake lacks altogether; the rest are asked for in case they have changed."""


@dataclass
class Plan:
    """The jobs of one kind."""

    jobs: list[Job] = field(default_factory=list)
    given_up: dict[str, list[dt.date]] = field(default_factory=dict)
    """By subject, the missing sessions that are not asked for, because no vendor had them before."""


@dataclass(frozen=True)
class Planner:
    """Works out what is left to fetch. It makes no call and writes nothing."""

    scope: Scope
    snapshot: Snapshot
    """The lake as it is now."""
    ledger: Mapping[str, Mark]
    calendar: Calendar
    vendors: Callable[[str, str], Collection[str]]
    """Those that are on for a kind and a subject."""
    refresh: bool = False

    def plan(self, kind: Kind) -> Plan:
        """Returns a job for each of the kind's subjects that is due and has a vendor."""
        plan = Plan()
        for subject in kind.subjects(self.scope):
            need = self._need(kind, subject)
            if need.first > need.last or not self.vendors(kind.name, subject):
                continue
            if kind.sessions:
                self._plan_sessions(kind, need, plan)
            elif kind.name == "listing" and self._lacks_groups():
                plan.jobs.append(Job(need))
            elif self._is_due(kind, need) and not self._is_known_empty(kind, need):
                plan.jobs.append(Job(self._days_to_ask_for(kind, need)))
        return plan

    def _lacks_groups(self) -> bool:
        """Whether a run of this scope would end for want of industries, which only the listing can bring."""
        return self.scope.for_run and not has_groups(self.snapshot, self.scope.session)

    def _need(self, kind: Kind, subject: str) -> Need:
        """Returns all that the scope wants of this subject, before what is stored is taken off."""
        need = Need(kind.name, subject, *self._span(kind, subject))
        if kind.daily_edition:
            return replace(need, edition=f"@{need.last}")
        marks = [self.ledger[key] for key in (need.key, empty_result_key(need.key)) if key in self.ledger]
        if self.scope.for_run and kind.days and marks and max(mark.last for mark in marks) >= need.last:
            # The lake has been synced past this date. Reaching further back is for `sync --from`.
            return replace(need, first=max(need.first, min(mark.first for mark in marks)))
        return need

    @property
    def _today(self) -> dt.date:
        return self.snapshot.as_of.date()

    def _span(self, kind: Kind, subject: str) -> tuple[dt.date, dt.date]:
        """Returns the first and the last day that the scope wants of this subject."""
        scope = self.scope
        if kind.span:
            return kind.span(subject, scope)
        if kind.merged:
            return self._today - DAY, self._today
        if kind.days is None or (scope.backfill and kind.days):
            return scope.first - kind.lead_days * DAY, scope.last
        return scope.last - kind.days * DAY, scope.last

    def _is_due(self, kind: Kind, need: Need) -> bool:
        """Whether the ledger shows the need as never fetched, fetched only in part, or out of date."""
        now = self.snapshot.as_of
        mark = self.ledger.get(need.key)
        if kind.days == 0 and self.scope.for_run:
            # Today's picture says nothing about an earlier day, but the next session's run will want it.
            is_latest = need.last >= self.calendar.finished_session(None, now)
            return is_latest and (mark is None or now - mark.at > kind.picture_lasts)
        if mark is None or self.refresh:
            return True
        if kind.merged:
            yet_to_answer = set(self.vendors(kind.name, need.subject)) - set(mark.vendors)
            is_old = now - mark.at >= kind.rest and not (self.scope.for_run and mark.last >= self.scope.last)
            return is_old or bool(yet_to_answer)
        return not _covers(mark, need) or self._is_outdated(mark, kind, need.last)

    def _is_outdated(self, mark: Mark, kind: Kind, last: dt.date) -> bool:
        """Whether more may have been published about `last` since the mark was made."""
        settled = in_seoul(last, DISCOVERY_CUTOFF) if self.scope.for_run else in_seoul(last + DAY, dt.time())
        return mark.at < settled and self.snapshot.as_of - mark.at >= kind.rest

    def _empty_result_mark(self, need: Need) -> Mark | None:
        """Returns the mark of having asked for this in vain, if the vendors' settings have not changed since."""
        mark = self.ledger.get(empty_result_key(need.key))
        return mark if mark and mark.setup == vendor_settings_digest() and not self.refresh else None

    def _is_known_empty(self, kind: Kind, need: Need) -> bool:
        """Whether no vendor had this when it was last asked for, and nothing new can have been published.

        A run does not repeat a question that was answered for its date. A person's sync does.
        """
        mark = self._empty_result_mark(need)
        if mark is None or not self.scope.for_run or (kind.merged and need.key not in self.ledger):
            return False
        last = min(need.last, self.scope.last)
        return mark.last >= last and not self._is_outdated(mark, kind, last)

    def _days_to_ask_for(self, kind: Kind, need: Need) -> Need:
        """Returns the need with the days to ask for, given what was fetched before and what may have been revised."""
        mark = self.ledger.get(need.key)
        if mark is None or kind.span:
            return need
        if set(mark.vendors).intersection(RESTRICTED_SOURCES).difference(self.vendors(kind.name, need.subject)):
            # A model sees nothing of those days until the vendors that are asked now have served them.
            return need
        if kind.overlap_days is None and kind.days is None:
            # What is stored is restated too, all the way back and all the way forward.
            return replace(need, first=min(need.first, mark.first), last=max(need.last, mark.last))
        if self.refresh or kind.overlap_days is None or mark.first > need.first:
            return need
        return replace(need, first=max(need.first, min(mark.last, need.last) - kind.overlap_days * DAY))

    def _plan_sessions(self, kind: Kind, need: Need, plan: Plan) -> None:
        """Adds to `plan` a job for the sessions that are missing, unproven or open to revision."""
        last = min(need.last, self.scope.session)
        # A run cannot use what comes after its cut-off.
        cutoff = in_seoul(self.scope.session, DISCOVERY_CUTOFF) if self.scope.for_run else self.snapshot.as_of
        if kind.next_morning and cutoff < next_morning(last, self.calendar):
            last = self.calendar.shift(last, -1)
        sessions = self.calendar.sessions(need.first, last)
        if not sessions:
            return
        stored = self._stored_sessions(kind, need.subject, sessions)
        provisional_days = {day for day, provisional in stored.items() if provisional}
        unproven = {day for day in provisional_days if after_close_key(need.key, day) not in self.ledger}
        missing = set(sessions) - stored.keys()
        if given_up := self._sessions_given_up(kind, need, missing):
            plan.given_up[need.subject] = sorted(given_up)
        missing = (missing - given_up) | unproven
        wanted = set(sessions if self.refresh else missing)
        if self._is_refresh_due(kind, need):
            recent = self.calendar.shift(self.scope.session, -RECHECKED_SESSIONS) if kind.second_opinion else last
            wanted |= provisional_days | {day for day in stored if day > recent}
        if wanted:
            need = replace(need, sessions=tuple(sorted(wanted)), unproven=frozenset(unproven))
            plan.jobs.append(Job(need, frozenset(missing)))

    def _sessions_given_up(self, kind: Kind, need: Need, missing: set[dt.date]) -> set[dt.date]:
        """Returns the missing sessions that are not asked for again, because no vendor had them before."""
        if (mark := self._empty_result_mark(need)) is None:
            return set()
        asked = {day for day in missing if mark.first <= day <= mark.last}
        if not self._is_known_empty(kind, need):
            # A refusal costs one call to hear again, and may have been lifted.
            overdue = self.calendar.shift(mark.last, -RECHECKED_SESSIONS)
            asked = set() if mark.refused else {day for day in asked if day <= overdue}
        if not kind.is_essential(need.subject):
            return asked
        unneeded = self.calendar.shift(self.scope.session, -SCREEN_BARS)
        return {day for day in asked if self.scope.for_run and day <= unneeded}

    def _is_refresh_due(self, kind: Kind, need: Need) -> bool:
        """Whether to ask for the latest sessions: yes if they were never fetched, or at least `kind.rest` ago.

        A run does not ask again for what was fetched after its session's cutoff.
        """
        mark = self.ledger.get(need.key)
        if mark is None or not _covers(mark, need):
            return True
        after_cutoff = self.scope.for_run and mark.at >= in_seoul(self.scope.session, DISCOVERY_CUTOFF)
        return self.snapshot.as_of - mark.at >= kind.rest and not after_cutoff

    def _stored_sessions(self, kind: Kind, subject: str, sessions: list[dt.date]) -> dict[dt.date, bool]:
        """Returns the sessions that are stored whole, and whether each is provisional."""
        assert kind.sessions
        before = self.calendar.shift(sessions[0], -1)
        rows = self.snapshot.scan(kind.table, before, sessions[-1]).filter(kind.sessions(subject))
        stored = dict(rows.group_by("date").agg(col("provisional").any()).collect().iter_rows())
        partial = set(thin_days(board_counts(rows))["date"]) if kind.table == "bars" else set()
        return {day: stored[day] for day in sessions if day in stored and day not in partial}


def _covers(mark: Mark, need: Need) -> bool:
    """Whether the mark covers every day of the need."""
    return mark.first <= need.first and mark.last >= need.last
