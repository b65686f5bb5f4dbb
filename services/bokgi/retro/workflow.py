"""The retrospective's four stages in series. Each must cite the days that it read, or the run fails."""

from typing import Any

from msgspec.structs import asdict

from bokgi.domain.calendar import DAY
from bokgi.domain.errors import RunStop
from bokgi.domain.registry import entries_for_week, prescriptions_at_week
from bokgi.lib.bus.stages import next_stage
from bokgi.lib.desk import Desk
from bokgi.lib.llm.agent import client_for, run_agent
from bokgi.lib.market.articles import for_judge
from bokgi.lib.records.run_inputs import RetroInputs
from bokgi.retro.agents.base import Board, RetroAgent
from bokgi.retro.agents.diagnoser import Diagnoser
from bokgi.retro.agents.flow_tracker import FlowTracker
from bokgi.retro.agents.forward_lens import ForwardLens
from bokgi.retro.agents.material_cause import MaterialCause
from bokgi.retro.lenses import lens_cards
from bokgi.retro.own_week import with_own_week
from bokgi.retro.week_facts import WeekReader
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.cycle import Asked, heading
from bokgi_contracts.core.messages import RunEnded, RunEvent
from bokgi_contracts.retro.events import ASKED, RETRO_AGENTS, RetroDataReady, StageDone, WeekCollected, WeekReviewed
from bokgi_contracts.retro.results import Retro

_AGENT_CLASSES: tuple[type[RetroAgent[Any]], ...] = (FlowTracker, MaterialCause, ForwardLens, Diagnoser)
AGENTS = {name: kind(name) for name, kind in zip(RETRO_AGENTS, _AGENT_CLASSES, strict=True)}
# One agent a stage, because each builds on those before it.
STAGES = [[name] for name in RETRO_AGENTS]
TRIES = 2


def collect(event: RetroDataReady, desk: Desk) -> list[WeekCollected]:
    """Reads the week's package from the lake and the stored briefs."""
    run = desk.journal.run(event.run_id)
    snapshot = for_judge(desk.lake.snapshot(run.as_of, event.lake_version), run.judge)
    reader = WeekReader(RetroInputs(run, desk), snapshot)
    return [WeekCollected(run_id=run.id, week=reader.week(event.notes))]


def advance(event: RunEvent, desk: Desk) -> list[RunEvent]:
    """Asks the next agent, or gives the week's result once all have answered."""
    board = _board(event.run_id, desk)
    if waiting := next_stage(STAGES, board.stages):
        return [ASKED[name](run_id=event.run_id) for name in waiting]
    return [WeekReviewed(run_id=event.run_id, result=_result(event.run_id, board, desk))]


def answer(event: Asked, desk: Desk) -> list[StageDone]:
    """Runs the agent that was asked, and stops the run if its citations are still wrong on a second try."""
    run = desk.journal.run(event.run_id)
    board = _board(run.id, desk)
    agent = AGENTS[event.agent]
    lake_version = desk.journal.first(run.id, RetroDataReady).lake_version
    client = client_for(run, desk.lake.snapshot(run.as_of, lake_version), desk)
    for _ in range(TRIES):
        stage = run_agent(agent, board, client)
        if not (problems := list(agent.citation_errors(board.week, stage.cited))):
            return [StageDone(run_id=run.id, agent=event.agent, view=stage)]
    raise RunStop("FAILED", Reason("week.gate_failed", {"agent": event.agent, "problems": "; ".join(problems)}))


def end(event: WeekReviewed, desk: Desk) -> list[RunEnded]:
    """Ends the run, now that its result is in the journal."""
    return [RunEnded(run_id=event.run_id, status="WRITTEN")]


def _result(run_id: str, board: Board, desk: Desk) -> Retro:
    """Returns the week's result. It shows the registry as it will be once the gateway has stored that result."""
    run = desk.journal.run(run_id)
    week = board.week
    inputs = RetroInputs(run, desk)
    entries = inputs.registry_entries()
    entries += entries_for_week(
        entries, week.monday, week.reviews, board.stages["diagnoser"].proposals, desk.calendar()
    )
    concerned = {review.id for review in week.reviews}
    sunday = week.monday + 6 * DAY
    retro = Retro(
        **asdict(week),
        **heading(run, "WRITTEN"),
        agents=dict(board.stages),
        prescriptions=tuple(
            item
            for item in prescriptions_at_week(entries, week.monday, reviewed=True)
            if item.week == week.monday or item.id in concerned or item.state in ("PROPOSED", "ACTIVE")
        ),
        lenses=lens_cards(desk, inputs.briefs, inputs.plans, inputs.book, week.monday, sunday, run.as_of),
    )
    lake_version = desk.journal.first(run_id, RetroDataReady).lake_version
    return with_own_week(retro, inputs, desk.lake.snapshot(run.as_of, lake_version))


def _board(run_id: str, desk: Desk) -> Board:
    """Returns the run's week, with every stage's answer that is in the journal so far."""
    week = desk.journal.first(run_id, WeekCollected).week
    stages = {done.agent: done.view for done in desk.journal.events(run_id, StageDone)}
    calendar = desk.calendar()
    return Board(week, calendar.shift(week.monday + 6 * DAY, 1), stages, calendar)
