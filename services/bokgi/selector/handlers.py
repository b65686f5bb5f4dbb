"""The chain's next step after each answer.

Every batch of verdicts is in the journal before it is published, so whichever is handled last finds the
gate complete. Several may; they then produce the same event, and the journal keeps one.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from bokgi.domain.gates import STOCK_GATES
from bokgi.domain.strategy import parse_strategy
from bokgi.runtime.desk import Desk
from bokgi.runtime.worker import Route
from bokgi.selector.chain import macro_call, macro_stop, selection_package, survivors
from bokgi_contracts.agents.macro import D1Output
from bokgi_contracts.common import Gate
from bokgi_contracts.events import (
    VERDICTS,
    Batch,
    CandidatesMeasured,
    D1Verdicts,
    D7Packages,
    D7Verdicts,
    DataReady,
    DecisionMade,
    MeasuresRequested,
    PackagesRequested,
    RunEvent,
    UniverseFormed,
    UniverseRequested,
)
from bokgi_contracts.runs import Pick, Status


def ask_for_macro(event: DataReady, desk: Desk) -> list[RunEvent]:
    return [PackagesRequested(run_id=event.run_id, lake_version=event.lake_version, gate="D1", codes=())]


def after_macro(event: D1Verdicts, desk: Desk) -> list[RunEvent]:
    stop = macro_stop(event.items[0])
    if stop and not desk.journal.run(event.run_id).ignore_macro:
        return [_decision(event.run_id, stop, (), desk)]
    return [UniverseRequested(run_id=event.run_id, lake_version=_lake_version(event.run_id, desk))]


def after_universe(event: UniverseFormed, desk: Desk) -> list[RunEvent]:
    return [_next_request(event.run_id, STOCK_GATES, event.codes, desk)]


def after_gate(gate: Gate, event: Batch[Any], desk: Desk) -> list[RunEvent]:
    verdicts = desk.journal.verdicts(event.run_id, gate)
    if verdicts is None:
        return []
    remaining = STOCK_GATES[STOCK_GATES.index(gate) + 1 :]
    return [_next_request(event.run_id, remaining, survivors(gate, verdicts), desk)]


def score(event: CandidatesMeasured, desk: Desk) -> list[RunEvent]:
    journal, run_id = desk.journal, event.run_id
    package = selection_package(
        _macro(run_id, desk),
        len(journal.events(run_id, UniverseFormed)[0].codes),
        {gate: journal.verdicts(run_id, gate) or [] for gate in STOCK_GATES},
        event.candidates,
        event.market,
        parse_strategy(journal.run(run_id).rules),
    )
    return [D7Packages(run_id=run_id, part=0, parts=1, items=(package,))]


def decide(event: D7Verdicts, desk: Desk) -> list[RunEvent]:
    chosen = event.items[0].selected
    if chosen is None:
        return [_decision(event.run_id, "NO_CANDIDATE", (), desk)]
    entry = Pick(code=chosen.code, name=chosen.name, final_score=chosen.final_score)
    return [_decision(event.run_id, "SELECTED", (entry,), desk)]


def _next_request(run_id: str, gates: Sequence[Gate], codes: tuple[str, ...], desk: Desk) -> RunEvent:
    version = _lake_version(run_id, desk)
    if gates and codes:
        return PackagesRequested(run_id=run_id, lake_version=version, gate=gates[0], codes=codes)
    return MeasuresRequested(run_id=run_id, lake_version=version, codes=codes)


def _decision(run_id: str, status: Status, picks: tuple[Pick, ...], desk: Desk) -> DecisionMade:
    hold = parse_strategy(desk.journal.run(run_id).rules).trade.hold_sessions
    macro = macro_call(_macro(run_id, desk))
    return DecisionMade(run_id=run_id, status=status, macro=macro, picks=picks, hold_sessions=hold)


def _macro(run_id: str, desk: Desk) -> D1Output:
    return desk.journal.events(run_id, D1Verdicts)[0].items[0]


def _lake_version(run_id: str, desk: Desk) -> int:
    return desk.journal.events(run_id, DataReady)[0].lake_version


ROUTES = [
    Route("selector", DataReady, ask_for_macro),
    Route("selector", D1Verdicts, after_macro),
    Route("selector", UniverseFormed, after_universe),
    *(Route("selector", VERDICTS[gate], partial(after_gate, gate)) for gate in STOCK_GATES),
    Route("selector", CandidatesMeasured, score),
    Route("selector", D7Verdicts, decide),
]
