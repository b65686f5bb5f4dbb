"""The desk's history by day: each day's decision and briefs, and the result of any run."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass

from bokgi.gateway.runs.policy import policy_of
from bokgi.lib.desk import Desk
from bokgi.lib.records.briefs import official_runs
from bokgi.lib.records.discoveries import discovery_result
from bokgi.lib.records.following import daily_strategy
from bokgi.lib.records.model_book import BookDay, model_book
from bokgi.lib.records.plans import plan_ids
from bokgi.lib.records.run_history import OPEN, WITHOUT_ANSWER, RunSummary, list_runs, run_dates
from bokgi.lib.records.statistics import Statistics
from bokgi.lib.reports.render.document import Document
from bokgi.lib.text.words import Words
from bokgi_contracts.brief.kind import BRIEF
from bokgi_contracts.brief.results import Brief
from bokgi_contracts.core.evidence import is_watch_only
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.discovery.kind import DISCOVERY
from bokgi_contracts.discovery.results import Decision, Result, Standing
from bokgi_contracts.plan.kind import PLAN
from bokgi_contracts.plan.results import Plan
from bokgi_contracts.retro.results import Retro
from bokgi_contracts.study.results import Research

RunResult = Result | Research[Phrase] | Brief | Plan | Retro
EDITIONS = ("morning", "intraday", "close", "evening")
EVERY_RUN = 100_000


@dataclass(frozen=True)
class Day:
    """`discovery` is the run whose decision is in the model book; without one, the latest attempt.

    That may be another strategy's run, beside which the decision was made. `report` is always the strategy's own, with
    the same picks, and null if there is no such run.
    """

    date: dt.date
    discovery: RunSummary | None
    decision: Decision | None
    sealed: bool
    briefs: dict[str, RunSummary]
    plan: RunSummary | None = None
    watch_only: bool = False
    report: RunSummary | None = None


def list_days(desk: Desk, strategy: str | None, last: dt.date | None = None, *, limit: int) -> list[Day]:
    """Returns the days up to `last` that have a run, newest first. The strategy is by default the followed one."""
    journal = desk.journal
    strategy = strategy or daily_strategy(desk)
    rules = desk.strategies.get(strategy)  # A misspelt name must not pass for an empty book.
    dates = run_dates(journal, (DISCOVERY.name, BRIEF.name, PLAN.name), last or dt.date.max, limit)
    if not dates:
        return []
    runs = {run.run_id: run for run in list_runs(journal, first=dates[-1], last=dates[0], limit=EVERY_RUN)}
    book = {day.date: day for day in model_book(journal, strategy, dates[0] + dt.timedelta(days=1), dates[-1])}
    written = {edition: official_runs(journal, edition, dates[-1], dates[0]) for edition in EDITIONS}
    plans = plan_ids(journal, dates[-1], dates[0])
    version = Statistics.latest(journal, dates[0]).version
    # An experiment that set D1 aside is no day's answer.
    latest = {
        (run.date, run.kind, run.strategy): run for run in reversed(runs.values()) if ".ignore-macro." not in run.run_id
    }

    def day(date: dt.date, entry: BookDay | None) -> Day:
        briefs = {
            name: runs.get(written[name].get(date, "")) or latest.get((date, BRIEF.name, name)) for name in EDITIONS
        }
        booked_run = runs.get(entry.run_id) if entry else None
        own_run = latest.get((date, DISCOVERY.name, strategy))
        report = booked_run or own_run
        if entry and not entry.own_run:
            report = own_run if own_run and _agrees(own_run, entry.decision, desk) else None
        return Day(
            date=date,
            discovery=booked_run or own_run,
            decision=entry.decision if entry else None,
            sealed=bool(entry and entry.sealed),
            briefs={name: run for name, run in briefs.items() if run},
            plan=runs.get(plans.get(date, "")),
            watch_only=bool(entry) and is_watch_only(Statistics(journal, date, version).grade(rules)),
            report=report,
        )

    return [day(date, book.get(date)) for date in dates]


def _agrees(run: RunSummary, decision: Decision, desk: Desk) -> bool:
    """Returns whether the run came to this decision."""
    result = discovery_result(desk.journal, run.run_id) if run.status == decision.status else None
    return result is not None and [pick.code for pick in result.picks] == [pick.code for pick in decision.picks]


def standing_beside(desk: Desk, day: Day) -> Standing | None:
    """Returns the picks and the record of a strategy that decided beside another's run, as that run gave them."""
    result = discovery_result(desk.journal, day.discovery.run_id) if day.discovery else None
    if result is None or day.decision is None:
        return None
    return next((other for other in result.other_strategies if other.strategy == day.decision.strategy), None)


def day_of(desk: Desk, strategy: str | None, date: dt.date) -> Day:
    """Returns one day, which is empty if nothing ran for it."""
    found = (day for day in list_days(desk, strategy, date, limit=1) if day.date == date)
    return next(found, Day(date, None, None, False, {}))


def answered_runs(runs: Iterable[RunSummary | None]) -> list[RunSummary]:
    """Returns those of the runs that have ended with an answer."""
    return [run for run in runs if run and run.status not in (OPEN, *WITHOUT_ANSWER)]


def result_of(desk: Desk, run: RunSummary) -> RunResult | None:
    """Returns the result that the run published, or None while it is open."""
    published = desk.journal.published(run.run_id)
    return published.result if published else None


def document_of(desk: Desk, result: RunResult, words: Words, *, charts: bool = False) -> Document:
    """Returns the report of a run of any kind. With `charts`, it reads the prices that its charts need."""
    return policy_of(desk.journal.run(result.run_id).kind).document(result, words, desk, charts=charts)
