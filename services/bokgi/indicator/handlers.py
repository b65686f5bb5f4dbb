"""The indicator's routes: each request for figures, answered from the run's version of the lake."""

from collections.abc import Sequence

from bokgi.domain.strategy_file import parse_strategy
from bokgi.indicator import candidates
from bokgi.indicator.ahead import steps_ahead
from bokgi.indicator.gate_packages import BUILDERS
from bokgi.indicator.market_state import market_state
from bokgi.lib.bus.delivery import Route, WarmUp
from bokgi.lib.desk import Desk
from bokgi.lib.market.decisions import decision_by_rule
from bokgi.lib.records.run_inputs import DiscoveryInputs
from bokgi.lib.store.wire import groups_that_fit, in_batches
from bokgi_contracts.core.messages import RunEvent
from bokgi_contracts.discovery.events import (
    PACKAGES,
    CandidatesMeasured,
    MeasuresRequested,
    OtherPicksFound,
    OtherPicksRequested,
    PackagesRequested,
    RunStarted,
    UniverseFormed,
    UniverseRequested,
)


def build_packages(request: PackagesRequested, desk: Desk) -> Sequence[RunEvent]:
    """Returns one gate's packages for the requested stocks, in batches."""
    market, strategy = desk.market_of(request.run_id, request.lake_version)
    evidence = DiscoveryInputs.of(request.run_id, desk).signals
    packages = BUILDERS[request.gate].build(market, strategy, request.codes, evidence)
    return in_batches(PACKAGES[request.gate], request.run_id, packages)


def form_universe(request: UniverseRequested, desk: Desk) -> list[UniverseFormed]:
    """Returns the stocks that go into the gates, and those left out for suspect prices."""
    market, _ = desk.market_of(request.run_id, request.lake_version)
    codes = candidates.universe(market)
    suspects = candidates.suspects(market)
    return [UniverseFormed(run_id=request.run_id, codes=codes, suspects=suspects)]


def measure_candidates(request: MeasuresRequested, desk: Desk) -> list[CandidatesMeasured]:
    """Returns the survivors' score terms and trade plans, and the state of the market."""
    market, strategy = desk.market_of(request.run_id, request.lake_version)
    groups = groups_that_fit(candidates.measures(market, strategy, request.codes))
    state = market_state(market, strategy)
    return [
        CandidatesMeasured(run_id=request.run_id, candidates=group, market=state, part=part, parts=len(groups))
        for part, group in enumerate(groups)
    ]


def find_other_picks(request: OtherPicksRequested, desk: Desk) -> list[OtherPicksFound]:
    """Returns what the other shipped strategies decide by rule, and the run's own too if a model judged it."""
    run = desk.journal.run(request.run_id)
    others = DiscoveryInputs(run, desk).other_strategies
    decisions = tuple(
        decision_by_rule(name, strategy, desk.market(run.date, request.lake_version, strategy))
        for name, strategy in others.items()
    )
    by_rules = None
    if run.judge != "rules" and not run.ignore_macro:
        market, strategy = desk.market_of(run.id, request.lake_version)
        by_rules = decision_by_rule(run.strategy, strategy, market)
    return [OtherPicksFound(run_id=run.id, decisions=decisions, by_rules=by_rules)]


def compute_ahead(started: RunStarted, desk: Desk) -> None:
    """Computes the gates' figures early and in their order, so that each is ready while the one before is judged."""
    run = desk.journal.run(started.run_id)
    for step in steps_ahead(run.date, parse_strategy(run.rules), desk):
        step()


AHEAD = WarmUp(RunStarted, compute_ahead)
ROUTES = [
    Route("indicator", OtherPicksRequested, find_other_picks, ahead=AHEAD),
    Route("indicator", UniverseRequested, form_universe, ahead=AHEAD),
    Route("indicator", PackagesRequested, build_packages, ahead=AHEAD),
    Route("indicator", MeasuresRequested, measure_candidates, ahead=AHEAD),
]
