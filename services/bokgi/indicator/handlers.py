from collections.abc import Callable, Sequence

from bokgi.domain.strategy import Strategy
from bokgi.indicator import candidates, stock_packages
from bokgi.indicator.macro_package import macro_package
from bokgi.indicator.theme_package import theme_packages
from bokgi.runtime.desk import Desk
from bokgi.runtime.market import Market
from bokgi.runtime.wire import in_batches
from bokgi.runtime.worker import Route
from bokgi_contracts.common import Gate, Package
from bokgi_contracts.events import (
    PACKAGES,
    CandidatesMeasured,
    MeasuresRequested,
    PackagesRequested,
    RunEvent,
    UniverseFormed,
    UniverseRequested,
)

BUILDERS: dict[Gate, Callable[[Market, Strategy, Sequence[str]], Sequence[Package]]] = {
    "D1": lambda market, strategy, codes: [macro_package(market, strategy)],
    "D2": stock_packages.chart_packages,
    "D3": stock_packages.strength_packages,
    "D4": theme_packages,
    "D5": stock_packages.flow_packages,
    "D6": stock_packages.earnings_packages,
}


def build_packages(request: PackagesRequested, desk: Desk) -> Sequence[RunEvent]:
    packages = BUILDERS[request.gate](*desk.market_of(request.run_id, request.lake_version), request.codes)
    return in_batches(PACKAGES[request.gate], request.run_id, packages)


def form_universe(request: UniverseRequested, desk: Desk) -> list[UniverseFormed]:
    market, _ = desk.market_of(request.run_id, request.lake_version)
    codes, suspects = candidates.universe(market), candidates.suspects(market)
    return [UniverseFormed(run_id=request.run_id, codes=codes, suspects=suspects)]


def measure_candidates(request: MeasuresRequested, desk: Desk) -> list[CandidatesMeasured]:
    market, strategy = desk.market_of(request.run_id, request.lake_version)
    measured = candidates.measures(market, strategy, request.codes)
    return [CandidatesMeasured(run_id=request.run_id, candidates=measured, market=candidates.market_state(market))]


ROUTES = [
    Route("indicator", UniverseRequested, form_universe),
    Route("indicator", PackagesRequested, build_packages),
    Route("indicator", MeasuresRequested, measure_candidates),
]
