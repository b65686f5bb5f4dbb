"""A study: one team's decision on one stock."""

import datetime as dt
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from bokgi.domain.calendar import DAY
from bokgi.domain.instrument import Instrument
from bokgi.domain.study_dates import listing_of, session_and_instant
from bokgi.gateway.runs.policy import Mode, RunPolicy, had_outage
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.statement import open_real_accounts
from bokgi.lib.records.instruments import calendar_of, find_instrument
from bokgi.lib.records.model_calls import spend_of
from bokgi.lib.records.run_inputs import StudyInputs
from bokgi.lib.reports.render.document import Document
from bokgi.lib.reports.study.charts import Series, price_series
from bokgi.lib.reports.study.document import research_report
from bokgi.lib.teams import load_team
from bokgi.lib.text.words import Words
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.messages import RunEnded
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.core.runs import Run
from bokgi_contracts.study.events import (
    AnalystReported,
    Assessed,
    DecisionReached,
    ResearchTrigger,
    StockDataReady,
    TurnTaken,
)
from bokgi_contracts.study.kind import STUDY, bare_research
from bokgi_contracts.study.order import Order, order_of
from bokgi_contracts.study.results import Listing, Research


class StudyPolicy(RunPolicy[ResearchTrigger, Research[Phrase]]):
    inputs = StudyInputs
    prompts = "research/prompts"

    def draft(self, trigger: ResearchTrigger, mode: Mode, desk: Desk) -> Run:
        team = load_team(trigger.team, desk.settings)
        instrument = _find(desk, desk.lake.manifest().stamp, trigger.stock)
        calendar = calendar_of(desk, instrument)
        day, as_of = session_and_instant(trigger.date, calendar, desk.clock())
        # An undated study also knows what was recorded over a weekend, but no trade of the session that will score it.
        last = trigger.date or max(calendar.shift(day, 1) - DAY, desk.session(None))
        is_held = any(instrument.code in account.ledger(last).positions for account in open_real_accounts(desk))
        order = Order(
            listing=listing_of(instrument, day), team=team, fetch=trigger.fetch, held_on=last if is_held else None
        )
        rules = msgspec.json.encode(order).decode()
        run = mode.new_run(STUDY.name, day, as_of, trigger.team, rules, mode.rules_or_llm)
        for_analysts = dt.timedelta(seconds=desk.settings.analyst_seconds)
        return replace(run, stock=instrument.code, deadline=run.deadline + for_analysts)

    def reusable(self, result: Research[Phrase]) -> bool:
        notes = [reason for note in result.notes for reason in note.reasons]
        failures = [part.model_failure for part in result.analysts] + [turn.model_failure for turn in result.turns]
        analyst_failed = any(report.status == "failed" for report in result.analysts)
        return result.status == "DECIDED" and not analyst_failed and not had_outage([*notes, *failures])

    def has_report(self, result: Research[Phrase]) -> bool:
        # A study that was made without report files gets them when they are first asked for.
        return bool(result.reports) or result.status == "DECIDED"

    def assemble(self, ending: RunEnded, desk: Desk) -> Research[Phrase]:
        result = _gather(ending, desk)
        return self.with_reports(result, desk) if desk.journal.first_trigger(ending.run_id).wants_report else result

    def document(self, result: Research[Phrase], words: Words, desk: Desk, *, charts: bool) -> Document:
        series = None
        if charts and result.levels:
            series = _prices(result.instrument, result.as_of, result.lake_version, desk)
        return research_report(result, words.in_currency(result.instrument.currency), series)

    def json(self, result: Research[Phrase], words: Words) -> object:
        return words.in_currency(result.instrument.currency).fill_phrases(result)


@lru_cache(maxsize=1)
def _prices(listing: Listing, as_of: dt.datetime, lake_version: int | None, desk: Desk) -> Series:
    """Returns the prices as the study saw them, read once for both languages' charts."""
    return price_series(listing, desk.lake.snapshot(as_of, lake_version))


def _gather(ending: RunEnded, desk: Desk) -> Research[Phrase]:
    """Returns a study's result, from its events."""
    journal = desk.journal
    run = journal.run(ending.run_id)
    team = order_of(run).team
    decided = journal.event(run.id, DecisionReached)
    reports = {event.report.analyst: event.report for event in journal.events(run.id, AnalystReported)}
    voices = [voice for stage in team.stages for voice in stage.voices]
    turns = sorted(journal.events(run.id, TurnTaken), key=lambda event: (event.step, voices.index(event.turn.voice)))
    result = replace(
        bare_research(run, ending.status, ending.problem),
        decision=decided.decision if decided and ending.problem is None else None,
        analysts=tuple(reports[analyst] for analyst in team.analysts if analyst in reports),
        # A study that failed shows no half-way rating, which could be taken for its decision.
        turns=tuple(event.turn for event in turns if ending.problem is None or event.turn.decision is None),
        spend=None if run.judge == "rules" else spend_of(journal, run.id),
    )
    if ending.problem and ending.problem.key.startswith("model."):
        result = replace(result, message=Phrase((Reason("research.invalid"), ending.problem)))
    if assessed := journal.event(run.id, Assessed):
        result = replace(
            result,
            tally=assessed.tally,
            levels=assessed.levels,
            dividend_yield=assessed.dividend_yield,
            lessons=assessed.lessons,
        )
    if data := journal.event(run.id, StockDataReady):
        result = replace(result, lake_version=data.lake_version, notes=tuple(Phrase((note,)) for note in data.notes))
    return result


@lru_cache(maxsize=64)
def _find(desk: Desk, lake_stamp: str, stock: str) -> Instrument:
    """Resolves a stock once for each version of the lake: a walk forward asks for the same few many times."""
    return find_instrument(desk, stock)


POLICY = StudyPolicy()
