"""Who speaks when. A stage's agents work at the same time, and see only the stages before theirs."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from bokgi.briefing.agents.board import Board, BriefAgent
from bokgi.briefing.agents.closing import Narrator, Ranker
from bokgi.briefing.agents.linker import Linker
from bokgi.briefing.agents.observers import OBSERVERS
from bokgi.briefing.agents.premises import PremiseWriter
from bokgi.briefing.agents.synthesizer import Synthesizer
from bokgi.briefing.agents.viewpoints import VIEWPOINTS
from bokgi.briefing.facts import Gatherer
from bokgi.lib.bus.stages import next_stage
from bokgi.lib.desk import Desk
from bokgi.lib.llm.agent import client_for, run_agent
from bokgi.lib.market.articles import for_judge
from bokgi_contracts.brief.events import ASKED, BriefDataReady, FactsGathered, ViewGiven
from bokgi_contracts.brief.results import Facts
from bokgi_contracts.core.cycle import Asked
from bokgi_contracts.core.messages import RunEnded, RunEvent

_WRITERS: tuple[BriefAgent[Any], ...] = (
    PremiseWriter("premise_writer"),
    Synthesizer("synthesizer"),
    Linker("linker"),
    Narrator("narrator"),
    Ranker("ranker"),
)
# To add one, also name it in `stages` and in the contracts' `Writer`, which gives it a subject.
AGENTS: dict[str, BriefAgent[Any]] = {agent.name: agent for agent in (*OBSERVERS, *VIEWPOINTS, *_WRITERS)}


def stages(facts: Facts) -> list[Sequence[str]]:
    """Returns the names of the edition's agents, stage by stage. The intraday brief has none."""
    observers = [agent.name for agent in OBSERVERS]
    viewpoints = list(dict.fromkeys(name for prescription in facts.prescriptions for name in prescription.viewpoints))
    orders: dict[str, list[Sequence[str]]] = {
        "evening": [observers, ["premise_writer"]],
        "morning": [observers, viewpoints, ["synthesizer"], ["linker"]],
        "close": [["narrator", "ranker"]],
    }
    return orders.get(facts.edition, [])


def gather(event: BriefDataReady, desk: Desk) -> list[FactsGathered]:
    """Reads the edition's facts from the lake."""
    run = desk.journal.run(event.run_id)
    snapshot = for_judge(desk.lake.snapshot(run.as_of, event.lake_version), run.judge)
    return [FactsGathered(run_id=run.id, facts=Gatherer(run, snapshot, desk, list(event.notes)).facts())]


def advance(event: RunEvent, desk: Desk) -> list[RunEvent]:
    """Asks the agents of the next stage, or ends the run once all have answered."""
    board = _board(event.run_id, desk)
    if waiting := next_stage(stages(board.facts), board.views):
        return [ASKED[name](run_id=event.run_id) for name in waiting]
    return [RunEnded(run_id=event.run_id, status="WRITTEN")]


def answer(event: Asked, desk: Desk) -> list[ViewGiven]:
    """Runs the agent that was asked, on the facts and the views of the stages before its own."""
    run = desk.journal.run(event.run_id)
    board = _board(run.id, desk)
    earlier_stages = takewhile(lambda stage: event.agent not in stage, stages(board.facts))
    earlier_views = {name: board.views[name] for stage in earlier_stages for name in stage}
    lake_version = desk.journal.first(run.id, BriefDataReady).lake_version
    client = client_for(run, desk.lake.snapshot(run.as_of, lake_version), desk)
    view = run_agent(AGENTS[event.agent], Board(board.facts, earlier_views), client)
    return [ViewGiven(run_id=run.id, agent=event.agent, view=view)]


def _board(run_id: str, desk: Desk) -> Board:
    """Returns the run's facts, with every view that is in the journal so far."""
    views = {given.agent: given.view for given in desk.journal.events(run_id, ViewGiven)}
    return Board(desk.journal.first(run_id, FactsGathered).facts, views)
