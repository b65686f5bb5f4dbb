"""What each kind of run reads of the journal, beyond its own events.

A run's handlers read the journal's changing records only through these classes, and the gateway digests every property
of the same classes. So a new input is part of the digest as soon as a handler can read it. A method only loads the
records behind a property, or behind the run's order.
"""

import datetime as dt
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

from msgspec.structs import replace

from bokgi.domain.books import book_of
from bokgi.domain.calendar import DAY, DISCOVERY_CUTOFF, SEOUL, in_seoul
from bokgi.domain.cycle import cutoff, week_cutoff
from bokgi.domain.registry import AnyEntry, prescriptions_at_week
from bokgi.domain.reversals import entries_in_force
from bokgi.domain.strategy import Portfolio, Strategy
from bokgi.domain.strategy_file import parse_strategy
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.entries import real_entries
from bokgi.lib.records.briefs import WEEK, WEEKS_REMEMBERED, official_runs
from bokgi.lib.records.calendar_events import OwnEvent, own_events
from bokgi.lib.records.following import daily_strategy, followed, readable_rules
from bokgi.lib.records.lessons import known_lessons, lesson_ids
from bokgi.lib.records.model_book import BookDay, EarlierDays, model_book
from bokgi.lib.records.plans import plan_ids, stored_plan
from bokgi.lib.records.prescriptions import REGISTRY
from bokgi.lib.records.statistics import MEASURED_LAKE, Statistics
from bokgi.lib.records.studies import THESIS_LASTS, deciding_runs, ratings_on
from bokgi.lib.records.watchlist import watched
from bokgi.lib.store.lake.manifest import Manifest
from bokgi.lib.store.strategy_files import SHIPPED_PICKS
from bokgi_contracts.account.book import (
    AccountTerms,
    Entry,
    Fill,
    FillsRead,
    Following,
    OrderEntry,
    Reconciled,
    TeamRating,
    Ticket,
)
from bokgi_contracts.brief.events import BriefPublished
from bokgi_contracts.brief.results import Brief, Edition
from bokgi_contracts.core.evidence import Grade, SignalRecord, TrackRecord
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.core.runs import Run
from bokgi_contracts.discovery.results import Decision
from bokgi_contracts.plan.results import Plan
from bokgi_contracts.retro.events import RetroPublished
from bokgi_contracts.retro.prescriptions import Prescription
from bokgi_contracts.retro.results import Retro
from bokgi_contracts.study.order import order_of
from bokgi_contracts.study.results import Lesson

ACCOUNT_SETTINGS = (
    *("follow", "fee_krw", "fee_usd", "withholding", "risk_per_trade", "cool_down_sessions"),
    *("max_position", "max_theme", "max_heat", "max_traded_share", "max_daily_loss"),
    *("research_weights", "research_vote"),
)


class RunInputs:
    """The inputs of a kind that reads nothing of the journal. A subclass adds a cached property for each."""

    updated_by_run: tuple[str, ...] = ()
    """The inputs that a run brings up to date itself, so that they are digested as it leaves them."""

    def __init__(self, run: Run, desk: Desk) -> None:
        self.run = run
        self.desk = desk

    @classmethod
    def of(cls, run_id: str, desk: Desk) -> Self:
        """Returns the inputs of a run that has been opened."""
        return cls(desk.journal.run(run_id), desk)

    @cached_property
    def order(self) -> object:
        """What the run was asked to do."""
        return self.run.rules

    def values(self) -> dict[str, object]:
        """Returns every input, by name."""
        kind = type(self)
        return {name: getattr(self, name) for name in dir(kind) if isinstance(getattr(kind, name), cached_property)}


class AccountInputs(RunInputs):
    """The inputs of a kind that speaks of the user's money."""

    @property
    def account_day(self) -> dt.date | None:
        """The last day whose entries the run reads, or None if it reads none."""
        return self.run.date

    @cached_property
    def account_entries(self) -> list[Entry]:
        return account_entries(self.desk, self.account_day) if self.account_day else []

    @cached_property
    def account_settings(self) -> tuple[object, ...]:
        """The settings that value the accounts and limit them."""
        return tuple(getattr(self.desk.settings, name) for name in ACCOUNT_SETTINGS) if self.account_entries else ()

    @cached_property
    def followed(self) -> dict[str, Strategy | Portfolio | None]:
        """The rules of each strategy that the user follows, by name. None if its file cannot be read."""
        names = (one.strategy for one in followed(self.desk, self.account_entries).values())
        return {name: readable_rules(self.desk, name) for name in names}

    @cached_property
    def followed_picks(self) -> list[Decision]:
        """Their latest recorded decisions, which may add to a holding. A discovery has its own in hand."""
        day = self.run.date
        others = (name for name in self.followed if name != self.run.strategy)
        return [
            one.decision for name in others for one in model_book(self.desk.journal, name, day + DAY, day - 7 * DAY)
        ]

    @cached_property
    def thesis_runs(self) -> list[str]:
        """The ids of the earlier studies and discoveries that a purchase may have followed."""
        bought = [entry.date for entry in self.account_entries if isinstance(entry, Fill)]
        if not bought:
            return []
        return deciding_runs(self.desk.journal, min(bought) - THESIS_LASTS, min(max(bought), self.run.date - DAY))


class DiscoveryInputs(AccountInputs):
    updated_by_run = ("signals", "records", "measured_lake")

    @classmethod
    def of(cls, run_id: str, desk: Desk) -> Self:
        """Returns the inputs of an open run, with the statistics that the lab measured after its downloads."""
        version = Statistics.of_run(desk.journal, run_id).version
        return cls(replace(desk.journal.run(run_id), statistics_version=version), desk)

    @cached_property
    def book(self) -> EarlierDays:
        """The strategy's earlier days: the positions that D8 reviews, and the calls that D9 marks."""
        return EarlierDays.read(self.desk.journal, self.run.strategy, self.run.date, self.desk.calendar())

    @cached_property
    def other_strategies(self) -> dict[str, Strategy]:
        """The shipped strategies other than the run's own, by name."""
        return {name: self.desk.strategies.get(name) for name in SHIPPED_PICKS if name != self.run.strategy}

    @cached_property
    def signals(self) -> Mapping[str, SignalRecord]:
        return self._statistics().signals()

    @cached_property
    def records(self) -> dict[str, tuple[TrackRecord | None, TrackRecord | None]]:
        """By strategy: its backtest's record and its sealed one."""
        strategies = {self.run.strategy: parse_strategy(self.run.rules), **self.other_strategies}
        return {name: self._statistics().records(name, strategy) for name, strategy in strategies.items()}

    @cached_property
    def measured_lake(self) -> str | None:
        """The stamp of the history on which the records were measured."""
        stamp: str | None = self._statistics().read(MEASURED_LAKE, str)
        return stamp

    def records_are_outdated(self, lake: Manifest) -> bool:
        """Returns whether the records were measured on another version of the lake."""
        return self.measured_lake not in (None, lake.history)

    def _statistics(self) -> Statistics:
        return Statistics(self.desk.journal, self.run.date, self.run.statistics_version)


class StudyInputs(AccountInputs):
    updated_by_run = ("lesson_ids",)

    @property
    def account_day(self) -> dt.date | None:
        return order_of(self.run).held_on

    @cached_property
    def other_ratings(self) -> list[TeamRating]:
        """What the other teams, and this one under the other judge, have made of the stock on this day."""
        run = self.run
        found = ratings_on(self.desk.journal, run.stock or "", run.date)
        return [rating for rating in found if (rating.team, rating.judge) != (run.strategy, run.judge)]

    @cached_property
    def order(self) -> object:
        """What the run was asked to do, with the instant, which an undated study takes from the clock."""
        order = order_of(self.run)
        return replace(order, fetch=order.fetch and self.run.online), self.run.as_of.timestamp()

    @cached_property
    def lesson_ids(self) -> list[str]:
        """The ids of the lessons that were known at the study's instant."""
        return lesson_ids(self.desk.journal, self.run.as_of)

    def lessons(self, unstored: Sequence[Lesson[Phrase]]) -> list[Lesson[Phrase]]:
        """Returns the lessons that the study may recall, with those that its own commit is about to store."""
        return known_lessons(self.desk.journal, self.run.as_of, unstored=unstored)


class BriefInputs(AccountInputs):
    @cached_property
    def watchlist(self) -> dict[str, str]:
        return watched(self.desk.journal)

    @cached_property
    def earlier_briefs(self) -> dict[Edition, str]:
        """The ids of the briefs that this edition builds on."""
        today = self.run.date
        previous = self.desk.calendar().shift(today, -1)
        builds_on: dict[str, dict[Edition, dt.date]] = {
            "morning": {"evening": previous},
            "intraday": {"morning": today},
            "close": {"morning": today, "close": previous},
        }
        found = {}
        for edition, day in builds_on.get(self.run.strategy, {}).items():
            if run_id := official_runs(self.desk.journal, edition, day, day).get(day):
                found[edition] = run_id
        return found

    @cached_property
    def user_events(self) -> list[OwnEvent]:
        """The user's calendar, for the editions that show it."""
        return own_events(self.desk.journal, self.run.as_of) if self.run.strategy in ("morning", "evening") else []

    @cached_property
    def last_discovery(self) -> BookDay | None:
        """What the followed strategy decided on the session before. None in any edition but the morning's."""
        if self.run.strategy != "morning":
            return None
        previous = self.desk.calendar().shift(self.run.date, -1)
        book = model_book(self.desk.journal, daily_strategy(self.desk), before=self.run.date, since=previous)
        return book[-1] if book else None

    def earlier_brief(self, edition: Edition) -> Brief | None:
        """Returns the brief of this edition that the run builds on, or None if there is none."""
        run_id = self.earlier_briefs.get(edition)
        return _brief(run_id, self.desk) if run_id else None


class PlanInputs(AccountInputs):
    @cached_property
    def decision(self) -> BookDay | None:
        """What the daily strategy decided on this day, once it has."""
        day = self.run.date
        return next(iter(model_book(self.desk.journal, daily_strategy(self.desk), before=day + DAY, since=day)), None)

    @cached_property
    def grade(self) -> Grade:
        """The daily strategy's, as it was known on this day."""
        name = daily_strategy(self.desk)
        statistics = Statistics(self.desk.journal, self.run.date, self.run.statistics_version)
        rules = readable_rules(self.desk, name)
        return statistics.grade(rules) if rules else "unmeasured"

    @cached_property
    def order_entries(self) -> list[Entry]:
        """The orders whose session has come, with the news of them."""
        entries = entries_in_force(real_entries(self.desk.journal))
        past = {entry.id for entry in entries if isinstance(entry, Ticket) and entry.session <= self.run.date}
        orders = (entry for entry in entries if isinstance(entry, OrderEntry))
        return [entry for entry in orders if (entry.id if isinstance(entry, Ticket) else entry.order_id) in past]


class RetroInputs(AccountInputs):
    @property
    def account_day(self) -> dt.date:
        return min(self.run.date + 4 * DAY, self.run.as_of.astimezone(SEOUL).date())

    @cached_property
    def order(self) -> object:
        """What the run was asked to do, with the instant if that is a trial's in an unfinished week."""
        run = self.run
        return run.rules if run.as_of == week_cutoff(run.date) else (run.rules, run.as_of.timestamp())

    @property
    def _last_decided(self) -> dt.date:
        """The week's last day whose pick and plan were due by the run's instant."""
        day = self.account_day
        return day if in_seoul(day, DISCOVERY_CUTOFF) <= self.run.as_of else day - DAY

    @cached_property
    def plan_ids(self) -> dict[dt.date, str]:
        """By date, for this week and those that it remembers."""
        return plan_ids(self.desk.journal, self.run.date - WEEKS_REMEMBERED * 7 * DAY, self._last_decided)

    @cached_property
    def brief_ids(self) -> dict[Edition, dict[dt.date, str]]:
        """By edition and date, for this week and those that it remembers."""
        first = self.run.date - WEEKS_REMEMBERED * 7 * DAY
        calendar = self.desk.calendar()

        def due(edition: Edition) -> dict[dt.date, str]:
            written = official_runs(self.desk.journal, edition, first, self.account_day)
            return {day: run_id for day, run_id in written.items() if cutoff(edition, day, calendar) <= self.run.as_of}

        editions: tuple[Edition, ...] = ("evening", "morning", "close")
        return {edition: due(edition) for edition in editions}

    @cached_property
    def last_week_id(self) -> str | None:
        """The run id of the previous week's retrospective, if there is one."""
        monday = self.run.date - 7 * DAY
        return official_runs(self.desk.journal, WEEK, monday, monday).get(monday)

    @cached_property
    def prescriptions(self) -> list[Prescription]:
        """The registry as the week found it."""
        return prescriptions_at_week(self.registry_entries(), self.run.date, reviewed=False)

    @cached_property
    def book(self) -> list[BookDay]:
        """The followed strategy's days, in this week and those that it remembers."""
        first = self.run.date - WEEKS_REMEMBERED * 7 * DAY
        return model_book(self.desk.journal, daily_strategy(self.desk), before=self._last_decided + DAY, since=first)

    @cached_property
    def user_events(self) -> list[OwnEvent]:
        return own_events(self.desk.journal, self.run.as_of)

    def plans(self, first: dt.date, last: dt.date) -> dict[dt.date, Plan]:
        """Returns the plans from `first` to `last`, by date."""
        journal = self.desk.journal
        return {day: stored_plan(journal, run_id) for day, run_id in self.plan_ids.items() if first <= day <= last}

    def briefs(self, edition: Edition, first: dt.date, last: dt.date) -> dict[dt.date, Brief]:
        """Returns this edition's briefs from `first` to `last`, by date."""
        run_ids = self.brief_ids[edition]
        return {day: _brief(run_id, self.desk) for day, run_id in run_ids.items() if first <= day <= last}

    def last_week(self) -> Retro | None:
        """Returns the previous week's retrospective, if there is one."""
        return self.desk.journal.first(self.last_week_id, RetroPublished).result if self.last_week_id else None

    def registry_entries(self) -> list[AnyEntry]:
        """Returns every entry, for a caller that then takes the week's own view of them."""
        return REGISTRY.read(self.desk.journal)


def account_entries(desk: Desk, day: dt.date) -> list[Entry]:
    """Returns the real books' entries from which that day's accounts follow, in their order.

    An order counts only through its fills: writing the ticket for an action must not change the action. An account's
    rates, and what it follows, are settings and have no date.
    """
    books = entries_in_force(real_entries(desk.journal))
    filled = {entry.order_id for entry in books if isinstance(entry, Fill) and entry.date <= day}
    traded = {(entry.code, entry.date) for entry in books if isinstance(entry, Fill) and entry.date <= day}
    reconciled = {book_of(entry.id): entry for entry in books if isinstance(entry, Reconciled) and entry.date <= day}

    def counts(entry: Entry) -> bool:
        if isinstance(entry, Ticket):
            return entry.id in filled or bool(entry.portfolio and (entry.code, entry.session) in traded)
        # A sync that found nothing must not make a run new. What it found wrong is among the account's alerts.
        if isinstance(entry, Reconciled):
            return entry is reconciled.get(book_of(entry.id)) and bool(entry.differences or entry.problem)
        if isinstance(entry, FillsRead | OrderEntry):
            return False
        return isinstance(entry, AccountTerms | Following) or entry.date <= day

    return list(filter(counts, books))


def _brief(run_id: str, desk: Desk) -> Brief:
    return desk.journal.first(run_id, BriefPublished).result
