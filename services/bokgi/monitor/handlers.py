"""The monitor's routes: D9's package at the start of a discovery, and D8's at its end."""

from bokgi.lib.bus.delivery import Route, WarmUp
from bokgi.lib.desk import Desk
from bokgi.lib.records.model_book import own_decision
from bokgi.lib.records.run_inputs import DiscoveryInputs
from bokgi.monitor.package import book_state, positions_package, with_holdings
from bokgi.monitor.self_check import self_check_package
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.messages import RunEnded
from bokgi_contracts.discovery.events import (
    D8Packages,
    D8Verdicts,
    D9Packages,
    D9Verdicts,
    DataReady,
    DecisionMade,
    MeasuresRequested,
    SelfCheckRequested,
    no_self_check,
)


def mark_earlier_calls(request: SelfCheckRequested, desk: Desk) -> list[D9Packages]:
    """Returns D9's package: the strategy's recent calls, marked against what followed."""
    market, strategy = desk.market_of(request.run_id, request.lake_version)
    package = self_check_package(desk.journal, DiscoveryInputs.of(request.run_id, desk).book.recent, strategy, market)
    return [D9Packages(run_id=request.run_id, part=0, parts=1, items=(package,))]


def skip_self_check(request: SelfCheckRequested, why: Reason) -> list[D9Verdicts]:
    """Returns a verdict that says why D9's package could not be built, so that the run goes on."""
    return no_self_check(request.run_id, request.date, why)


def compute_book_ahead(request: MeasuresRequested, desk: Desk) -> None:
    """Computes the open positions' figures early, while the last candidates are measured and ranked."""
    run = desk.journal.run(request.run_id)
    market, strategy = desk.market_of(run.id, request.lake_version)
    book_state(DiscoveryInputs(run, desk).book, market, strategy.macro_gate)


def build_positions_package(event: DecisionMade, desk: Desk) -> list[D8Packages]:
    """Returns D8's package, once the day's decision is made."""
    run = desk.journal.run(event.run_id)
    market, strategy = desk.market_of(run.id, desk.journal.first(run.id, DataReady).lake_version)
    inputs = DiscoveryInputs(run, desk)
    package = positions_package(inputs.book, market, event.macro, strategy.macro_gate)
    is_followed = run.strategy in inputs.followed and not run.ignore_macro
    decision = own_decision(event, run.strategy) if is_followed else None
    package = with_holdings(package, inputs.account_entries, desk, market, decision)
    return [D8Packages(run_id=run.id, part=0, parts=1, items=(package,))]


def end_run(event: D8Verdicts, desk: Desk) -> list[RunEnded]:
    """Ends the run with the decision's status, now that the positions are reviewed."""
    return [RunEnded(run_id=event.run_id, status=desk.journal.first(event.run_id, DecisionMade).status)]


ROUTES = [
    Route("monitor", SelfCheckRequested, mark_earlier_calls, fallback=skip_self_check),
    Route("monitor", DecisionMade, build_positions_package, ahead=WarmUp(MeasuresRequested, compute_book_ahead)),
    Route("monitor", D8Verdicts, end_run),
]
