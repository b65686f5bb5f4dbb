"""The chain's next step after each answer.

Every batch of verdicts is in the journal before it is published, so whichever is handled last finds the
gate complete. Several may; they then produce the same event, and the journal keeps one.
"""

from functools import partial
from operator import attrgetter

from bokgi.domain.strategy import Strategy
from bokgi.domain.strategy_file import parse_strategy
from bokgi.lib.bus.delivery import Route
from bokgi.lib.desk import Desk
from bokgi.lib.records.discoveries import verdicts_of
from bokgi.lib.records.run_inputs import DiscoveryInputs
from bokgi.selector.chain import macro_call, macro_stop, selection_package, survivors
from bokgi_contracts.core.common import Gate, StockVerdict
from bokgi_contracts.core.messages import Batch, RunEvent
from bokgi_contracts.core.runs import Status
from bokgi_contracts.discovery.agents.macro import D1Output
from bokgi_contracts.discovery.events import (
    VERDICTS,
    CandidatesMeasured,
    D1Verdicts,
    D7Packages,
    D7Verdicts,
    D9Verdicts,
    DataReady,
    DecisionMade,
    HalfHoursFetched,
    HalfHoursRequested,
    MeasuresRequested,
    OtherPicksFound,
    OtherPicksRequested,
    PackagesRequested,
    SelfCheckRequested,
    UniverseFormed,
    UniverseRequested,
)
from bokgi_contracts.discovery.registry import STOCK_GATES, order_of
from bokgi_contracts.discovery.results import Pick


def ask_for_self_check(event: DataReady, desk: Desk) -> list[RunEvent]:
    date = desk.journal.run(event.run_id).date
    return [SelfCheckRequested(run_id=event.run_id, lake_version=event.lake_version, date=date)]


def ask_for_macro(event: D9Verdicts, desk: Desk) -> list[RunEvent]:
    """Asks for D1's package, whatever D9 found: a selection never depends on which other dates have run."""
    return [PackagesRequested(run_id=event.run_id, lake_version=_lake_version(event.run_id, desk), gate="D1", codes=())]


def after_macro(event: D1Verdicts, desk: Desk) -> list[RunEvent]:
    """Asks for the universe, or skips to the other strategies' picks if D1 stopped the day."""
    if _macro_stop(event.run_id, desk):
        return ask_for_other_picks(event, desk)
    return [UniverseRequested(run_id=event.run_id, lake_version=_lake_version(event.run_id, desk))]


def after_universe(event: UniverseFormed, desk: Desk) -> list[RunEvent]:
    """Sends the universe to the first stock gate."""
    return [_next_request(event.run_id, "D1", event.codes, desk)]


def after_gate(gate: Gate, event: Batch[StockVerdict], desk: Desk) -> list[RunEvent]:
    """Sends the gate's survivors on, once all its batches of verdicts are in."""
    verdicts = verdicts_of(desk.journal, event.run_id, gate)
    if verdicts is None:
        return []
    return [_next_request(event.run_id, gate, survivors(gate, verdicts), desk)]


def after_half_hours(event: HalfHoursFetched, desk: Desk) -> list[RunEvent]:
    """Asks for D5's packages, now that their bars have been fetched."""
    version = _lake_version(event.run_id, desk)
    return [PackagesRequested(run_id=event.run_id, lake_version=version, gate="D5", codes=event.codes)]


def rank_survivors(event: CandidatesMeasured, desk: Desk) -> list[RunEvent]:
    """Ranks the measured survivors, once all their measures are in, and hands them to D7."""
    journal = desk.journal
    run_id = event.run_id
    parts = sorted(journal.events(run_id, CandidatesMeasured), key=attrgetter("part"))
    if len(parts) < event.parts:
        return []
    strategy = _strategy(run_id, desk)
    package = selection_package(
        _macro_verdict(run_id, desk),
        len(journal.first(run_id, UniverseFormed).codes),
        {gate: verdicts_of(journal, run_id, gate) or [] for gate in strategy.stock_gates},
        [stock for part in parts for stock in part.candidates],
        event.market,
        strategy,
        DiscoveryInputs.of(run_id, desk).signals,
    )
    return [D7Packages(run_id=run_id, part=0, parts=1, items=(package,))]


def ask_for_other_picks(event: RunEvent, desk: Desk) -> list[RunEvent]:
    return [OtherPicksRequested(run_id=event.run_id, lake_version=_lake_version(event.run_id, desk))]


def decide(event: OtherPicksFound, desk: Desk) -> list[RunEvent]:
    """Returns the day's decision: D7's picks, or why there are none."""
    run_id = event.run_id
    choice = desk.journal.event(run_id, D7Verdicts)
    trade = _strategy(run_id, desk).trade
    chosen = choice.items[0].picks if choice else ()
    return [
        DecisionMade(
            run_id=run_id,
            status=_macro_stop(run_id, desk) or ("SELECTED" if chosen else "NO_CANDIDATE"),
            macro=macro_call(_macro_verdict(run_id, desk)),
            picks=tuple(
                Pick(code=pick.code, name=pick.name, final_score=pick.final_score, **pick.flags()) for pick in chosen
            ),
            hold_sessions=trade.hold_sessions,
            stop_loss=trade.stop_loss,
            target_gain=trade.target_gain,
            others=event.decisions,
        )
    ]


def _next_request(run_id: str, done: Gate, codes: tuple[str, ...], desk: Desk) -> RunEvent:
    """Returns the request that takes these stocks past the gate `done`: to the next gate, or to be measured."""
    data = desk.journal.first(run_id, DataReady)
    version = data.lake_version
    remaining = [gate for gate in _strategy(run_id, desk).stock_gates if order_of(gate) > order_of(done)]
    if remaining[:1] == ["D5"] and codes and data.live:
        return HalfHoursRequested(run_id=run_id, codes=codes)
    if remaining and codes:
        return PackagesRequested(run_id=run_id, lake_version=version, gate=remaining[0], codes=codes)
    return MeasuresRequested(run_id=run_id, lake_version=version, codes=codes)


def _macro_stop(run_id: str, desk: Desk) -> Status | None:
    """Returns the status with which D1 ended the run, or None if it did not or was ignored."""
    run = desk.journal.run(run_id)
    return None if run.ignore_macro else macro_stop(_macro_verdict(run_id, desk), parse_strategy(run.rules))


def _strategy(run_id: str, desk: Desk) -> Strategy:
    """Returns the strategy as it was when the run was opened."""
    return parse_strategy(desk.journal.run(run_id).rules)


def _macro_verdict(run_id: str, desk: Desk) -> D1Output:
    return desk.journal.first(run_id, D1Verdicts).items[0]


def _lake_version(run_id: str, desk: Desk) -> int:
    return desk.journal.first(run_id, DataReady).lake_version


ROUTES = [
    Route("selector", DataReady, ask_for_self_check),
    Route("selector", D9Verdicts, ask_for_macro),
    Route("selector", D1Verdicts, after_macro),
    Route("selector", UniverseFormed, after_universe),
    *(Route("selector", VERDICTS[gate], partial(after_gate, gate)) for gate in STOCK_GATES),
    Route("selector", HalfHoursFetched, after_half_hours),
    Route("selector", CandidatesMeasured, rank_survivors),
    Route("selector", D7Verdicts, ask_for_other_picks),
    Route("selector", OtherPicksFound, decide),
]
