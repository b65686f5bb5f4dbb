"""One pipeline for every team: its analysts at once, then its stages in turn, then the decision.

Each report and turn is in the journal before it is published, so whichever is handled last finds its step complete.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from bokgi.domain.errors import data_unavailable
from bokgi.lib.analysis import tally
from bokgi.lib.analysis.analysts.pool import ANALYSTS
from bokgi.lib.analysis.dividend_yield import dividend_yield
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.levels import levels_of, obstacles
from bokgi.lib.bus.stages import next_stage
from bokgi.lib.desk import Desk
from bokgi.lib.llm.agent import client_for, run_agent
from bokgi.lib.market.articles import for_judge
from bokgi.lib.records.lessons import lesson_writes
from bokgi.lib.records.run_inputs import StudyInputs
from bokgi.lib.store.journal.store import Write
from bokgi.research import memory
from bokgi.research.agents.members import AnalystAgent, AnalystInput, VoiceAgent, VoiceInput
from bokgi.research.decision import Table, decide, no_trade
from bokgi.research.holding import holding_of, in_context
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.messages import RunEnded, RunEvent
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.core.runs import Run
from bokgi_contracts.study.events import (
    ASKS,
    AgentAsked,
    AnalystReported,
    Assessed,
    DecisionReached,
    StockDataReady,
    TurnTaken,
)
from bokgi_contracts.study.order import order_of
from bokgi_contracts.study.results import AnalystReport, Decision, DividendYield, Levels, Stage, Team, Turn, Voice

# The model was there and its answer was not a decision. An outage is different: the rules then decide, labelled so.
INVALID = ("model.rejected", "model.cut_off", "model.refused", "model.refused_as", "model.stopped")
# One turn's place in the debate: its step, counted from 1, and its voice.
Slot = tuple[int, Voice]


def steps_of(team: Team) -> list[tuple[Stage, int]]:
    """Returns the team's steps in order. A step is one round of a stage, and rounds count from 1."""
    return [(stage, number) for stage in team.stages for number in range(1, stage.rounds + 1)]


def _dossier(run: Run, desk: Desk) -> Dossier:
    """Returns the run's stock, read from the version of the lake that the run was given."""
    return _cached_dossier(run.id, desk.journal.first(run.id, StockDataReady).lake_version, desk)


@lru_cache(maxsize=4)
def _cached_dossier(run_id: str, lake_version: int, desk: Desk) -> Dossier:
    """Opens the dossier once for all of a run's handlers in this process."""
    run = desk.journal.run(run_id)
    snapshot = for_judge(desk.lake.snapshot(run.as_of, lake_version), run.judge)
    return Dossier(order_of(run).listing, run.date, snapshot, desk.calendar())


def _may_use_tools(run: Run, desk: Desk) -> bool:
    """Returns whether both the team and the settings let a model look things up."""
    return order_of(run).team.tools and desk.settings.model_tool_steps > 0


def ask_analysts(event: StockDataReady, desk: Desk) -> list[RunEvent]:
    """Asks all of the team's analysts at once, or decides NO_TRADE straight away if the stock has no prices."""
    run = desk.journal.run(event.run_id)
    dossier = _dossier(run, desk)
    dossier.require_market()
    if not dossier.is_priced and _fetch_failed(event, dossier):
        raise data_unavailable("research.not_fetched", name=dossier.listing.display_name, date=str(run.date))
    if dossier.bars.is_empty():
        return _decision_events(no_trade(tuple(obstacles(dossier))), None, run, desk)
    if run.judge != "rules":
        from bokgi.research.agents.answers import check_setup

        check_setup(order_of(run).team, desk.settings)
    return [ASKS[analyst](run_id=run.id) for analyst in order_of(run).team.analysts]


def _fetch_failed(event: StockDataReady, dossier: Dossier) -> bool:
    """Returns whether the download of this stock's own prices failed.

    US and fund prices come symbol by symbol, so the market can be current while this download failed.
    """
    failed = {note.values["kind"] for note in event.notes if note.key == "note.vendor_failed"}
    return ("fund_bars" if dossier.korean else "us_bars") in failed


def analyse(ask: AgentAsked, desk: Desk) -> list[RunEvent]:
    """Runs the analyst that was asked."""
    run = desk.journal.run(ask.run_id)
    dossier = _dossier(run, desk)
    agent = AnalystAgent(ask.agent, _may_use_tools(run, desk))
    given = AnalystInput(dossier, ANALYSTS[ask.agent](dossier))
    report = run_agent(agent, given, client_for(run, dossier.snapshot, desk))
    return [AnalystReported(run_id=run.id, report=report)]


def fallback(ask: AgentAsked, why: Reason) -> list[RunEvent]:
    """Returns the `failed` report that stands in for an analyst who crashed or took too long."""
    report = AnalystReport[Phrase](analyst=ask.agent, status="failed", data_gaps=(Phrase((why,)),))
    return [AnalystReported(run_id=ask.run_id, report=report)]


def _reports(run: Run, desk: Desk) -> Sequence[AnalystReport[Phrase]] | None:
    """Returns the reports in the team's order, or None while any analyst has yet to report."""
    reports = {event.report.analyst: event.report for event in desk.journal.events(run.id, AnalystReported)}
    wanted = order_of(run).team.analysts
    if next_stage([list(wanted)], reports):
        return None
    return [reports[analyst] for analyst in wanted]


def assess(event: AnalystReported, desk: Desk) -> list[RunEvent | Write]:
    """Once every analyst has reported, adds the tally, the price levels, the blockers and the recalled lessons.

    Earlier decisions that can now be scored become lessons here. They are stored in the same commit as the assessment.
    """
    run = desk.journal.run(event.run_id)
    if desk.journal.event(run.id, Assessed):
        return []
    reports = _reports(run, desk)
    if reports is None:
        return []
    dossier = _dossier(run, desk)
    team = order_of(run).team
    counted = tally.count(reports, team)
    situation = memory.situation_of(dossier, reports)
    new_lessons = memory.new_lessons(desk)
    lessons = StudyInputs(run, desk).lessons(unstored=new_lessons)
    paid = dividend_yield(dossier)
    assessed = Assessed(
        run_id=run.id,
        korean=dossier.korean,
        tally=counted,
        levels=levels_of(dossier),
        next_earnings=dossier.next_earnings,
        dividend_yield=paid if isinstance(paid, DividendYield) else None,
        blockers=(*obstacles(dossier), *tally.no_quorum(reports, counted, team)),
        situation=situation,
        lessons=memory.recall(situation, lessons, team.recall),
    )
    return [assessed, *lesson_writes(new_lessons)]


@lru_cache(maxsize=4)
def _opening_table(run: Run, desk: Desk) -> Table:
    """Returns the table before any voice has spoken. Once a run has been assessed, this never changes."""
    return Table(order_of(run).team, _reports(run, desk) or (), desk.journal.first(run.id, Assessed))


def _speaking_order(team: Team) -> list[list[Slot]]:
    """Returns, for each step in order, the turns that are taken in it."""
    return [[(step, voice) for voice in stage.voices] for step, (stage, _) in enumerate(steps_of(team), 1)]


def _turns_taken(run: Run, desk: Desk) -> dict[Slot, Turn[Phrase]]:
    """Returns the debate's stored turns, by step and voice."""
    return {(event.step, event.turn.voice): event.turn for event in desk.journal.events(run.id, TurnTaken)}


def _with_turns(table: Table, steps: Sequence[Sequence[Slot]], taken: Mapping[Slot, Turn[Phrase]]) -> Table:
    """Returns the table with the turns of these finished steps, in speaking order whatever order they arrived in."""
    return replace(table, turns=tuple(taken[slot] for step in steps for slot in step))


def advance(event: Assessed | TurnTaken, desk: Desk) -> list[RunEvent]:
    """Asks the voices of the next step, or gives the decision once all have spoken or something blocks a trade."""
    run = desk.journal.run(event.run_id)
    table = _opening_table(run, desk)
    levels = table.assessed.levels
    if table.assessed.blockers:
        return _decision_events(no_trade(table.assessed.blockers, levels), levels, run, desk)
    steps = _speaking_order(table.team)
    taken = _turns_taken(run, desk)
    if waiting := next_stage(steps, taken):
        return [ASKS[voice](run_id=run.id, step=step) for step, voice in waiting]
    table = _with_turns(table, steps, taken)
    decision = table.latest_decision or decide(*tally.vote(table.reports, table.assessed.tally, table.team), table)
    if decision.model_failure and decision.model_failure.key in INVALID:
        return [RunEnded(run_id=run.id, status="FAILED", problem=decision.model_failure)]
    return _decision_events(decision, levels, run, desk)


def _decision_events(decision: Decision[Phrase], levels: Levels | None, run: Run, desk: Desk) -> list[RunEvent]:
    """Returns the event that announces the decision, with what stands beside it."""
    return [DecisionReached(run_id=run.id, decision=in_context(decision, levels, _dossier(run, desk), run, desk))]


def speak(ask: AgentAsked, desk: Desk) -> list[RunEvent]:
    """Runs the voice that was asked, on the table as it stood before its step."""
    run = desk.journal.run(ask.run_id)
    team = order_of(run).team
    table = _with_turns(_opening_table(run, desk), _speaking_order(team)[: ask.step - 1], _turns_taken(run, desk))
    stage, round_number = steps_of(team)[ask.step - 1]
    dossier = _dossier(run, desk)
    client = client_for(run, dossier.snapshot, desk)
    holding = holding_of(run, dossier.snapshot, desk) if client else None
    agent = VoiceAgent(ask.agent, _may_use_tools(run, desk))
    turn = run_agent(agent, VoiceInput(dossier, table, stage.name, round_number, holding), client)
    return [TurnTaken(run_id=run.id, step=ask.step, turn=turn)]


def conclude(event: DecisionReached, desk: Desk) -> list[RunEvent | Write]:
    """Ends the run, and stores the lessons now due: a decision about a past date can be scored at once."""
    return [RunEnded(run_id=event.run_id, status="DECIDED"), *lesson_writes(memory.new_lessons(desk))]
