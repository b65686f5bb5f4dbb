"""Running strategies over a range of sessions."""

import datetime as dt
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import polars as pl
from msgspec import structs

from bokgi.domain.errors import BadInput, BokgiError
from bokgi.domain.estimates import sharpe
from bokgi.domain.fills import RULES
from bokgi.domain.portfolio import decision_days
from bokgi.domain.selection import Selection
from bokgi.domain.strategy import Portfolio, Strategy
from bokgi.domain.strategy_file import Changes, variants
from bokgi.lab.account import DEFAULT_CAPITAL_KRW, Intent, Opening, SimulatedAccount, intents_of, simulate_account
from bokgi.lab.attribution import gate_effects
from bokgi.lab.biases import known_biases
from bokgi.lab.given_scores import scored_range
from bokgi.lab.history import History
from bokgi.lab.holdout import Holdout
from bokgi.lab.outcomes import outcomes_of_every_pick, outcomes_of_lots
from bokgi.lab.placebos import (
    MOST_PLACEBOS,
    PICKS_PLACEBOS,
    PORTFOLIO_PLACEBOS,
    placebos_of_picks,
    placebos_of_portfolio,
)
from bokgi.lab.rebalancing import Holdings, Rebalancer, decisions_of
from bokgi.lab.results import Backtest, Fold, GateEffect, Placebos, TradeMeans
from bokgi.lab.span import Span, warm_up_sessions
from bokgi.lab.summary import by_regime, by_year, equity_points, metrics_of, trades_of
from bokgi.lab.trials import Trial, count_looks, has_been_tested_from, record_trials, tried_sharpes
from bokgi.lab.walk_forward import earliest_test, walk_forward
from bokgi.lib.desk import Desk
from bokgi.lib.store.strategy_files import SHIPPED

LEAST_CAPITAL_KRW = 10_000
MOST_CAPITAL_KRW = 10**14
Grid = Sequence[tuple[Changes, Strategy]]


@dataclass(frozen=True)
class BacktestRequest:
    """What to backtest. Without `first` or `last` the range is as wide as the data allows; `costs` names fill rules."""

    strategies: Sequence[str] = ("v6",)
    first: dt.date | None = None
    last: dt.date | None = None
    walk_forward: bool = False
    costs: str = "krx"
    capital: int = DEFAULT_CAPITAL_KRW
    reveal: bool = False
    """Read the latest sessions, which a new strategy otherwise stops short of."""
    placebos: int | None = None
    """How many to run. By default, as many as suit the kind of strategy."""
    unsaved: Mapping[str, Strategy | Portfolio] = field(default_factory=dict)
    """The rules of those of the strategies that have no file."""
    scores: pl.DataFrame | None = None
    """The `given` score of each (date, code), for one strategy that takes its scores from the caller."""


@dataclass(frozen=True)
class _Simulation:
    """One strategy's decisions and account, before they are summed up. A portfolio has no `selection`."""

    strategy: Strategy | Portfolio
    account: SimulatedAccount
    trials: list[Trial]
    days: dict[str, int]
    picks: tuple[dict[str, Any], ...]
    selection: Selection | None = None
    intents: Sequence[Intent] = ()
    placebos: Placebos | None = None
    folds: tuple[Fold, ...] = ()


def backtest(request: BacktestRequest, desk: Desk) -> list[Backtest]:
    """Backtests each strategy of the request, records the variants tried, and returns the results.

    Strategies that are run together share one range, so that they can be compared.
    """
    if not LEAST_CAPITAL_KRW <= request.capital <= MOST_CAPITAL_KRW:
        raise BadInput("error.backtest_capital_invalid")
    if not 0 <= (request.placebos or 0) <= MOST_PLACEBOS:
        raise BadInput("error.placebos_out_of_range", most=MOST_PLACEBOS)
    strategies = {name: request.unsaved.get(name) or desk.strategies.rules(name) for name in request.strategies}
    grids = {
        name: _required_grid(name, strategy) if request.walk_forward else [] for name, strategy in strategies.items()
    }
    all_variants = [*strategies.values(), *(variant for grid in grids.values() for _, variant in grid)]
    warm_up = max(map(warm_up_sessions, all_variants))
    span = Span(desk)
    holdout = Holdout.of(span)
    own = [name for name in strategies if name not in SHIPPED]
    digests = (grids[name][0][1].digest if grids[name] else strategies[name].digest for name in own)
    is_new = any(not has_been_tested_from(desk.journal, digest, holdout.first) for digest in digests)
    until = holdout.last_day(request.first, request.last, warm_up) if is_new and not request.reveal else request.last
    first, last = span.choose(request.first, until, warm_up)
    if request.scores is not None:
        [rules] = strategies.values()
        first, last = scored_range(request.scores, rules, first, last, span.calendar, trim=request.last is None)
    if fault := span.fault(first, last):
        raise fault[1]
    history = span.history(first, last, all_variants, request.scores)

    daily = {name: strategy for name, strategy in strategies.items() if isinstance(strategy, Strategy)}
    start = max((earliest_test(strategy, grids[name]) for name, strategy in daily.items() if grids[name]), default=0)
    simulations = {
        name: _hold(strategy, history, request)
        if isinstance(strategy, Portfolio)
        else _trade_picks(strategy, grids[name], history, request, start)
        for name, strategy in strategies.items()
    }
    for name, result in simulations.items():
        record_trials(desk.journal, name, first, last, result.trials)
    tried = tried_sharpes(desk.journal, first, last)
    looks = count_looks(desk.journal, holdout.first) if last >= holdout.first else None
    return [
        structs.replace(
            _summarise(name, result, history, request, tried),
            held_back_from=holdout.first if request.last is None and last == until else None,
            looks=looks if name in own else None,
        )
        for name, result in simulations.items()
    ]


def _required_grid(name: str, strategy: Strategy | Portfolio) -> Grid:
    """Returns the variants that a walk-forward chooses among. Raises BadInput if the strategy has none."""
    if isinstance(strategy, Portfolio):
        raise BadInput("error.portfolio_no_walk_forward", name=name)
    if grid := variants(strategy):
        return grid
    raise BadInput("error.strategy_no_grid", name=name)


def _trade_picks(strategy: Strategy, grid: Grid, history: History, request: BacktestRequest, start: int) -> _Simulation:
    """Trades a strategy's picks over the history or, given a grid, walks it forward from session `start`."""
    rules = RULES[request.costs]
    placebos = None
    folds: tuple[Fold, ...] = ()
    if grid:
        stitched = walk_forward(strategy, grid, history, rules, request.capital, start)
        selection = stitched.selection
        intents = stitched.intents
        account = simulate_account(intents, history, rules, Opening.with_cash(request.capital, stitched.first))
        trials = stitched.trials
        folds = stitched.folds
    else:
        selection = history.select(strategy)
        intents = intents_of(selection.picks, strategy, history)
        account = simulate_account(intents, history, rules, Opening.with_cash(request.capital))
        trials = [Trial({}, strategy, sharpe(account.equity))]
        count = PICKS_PLACEBOS if request.placebos is None else request.placebos
        placebos = placebos_of_picks(strategy, selection, account, history, rules, count) if count else None
    days = dict(selection.days["status"].value_counts().sort("status").iter_rows())
    picks = tuple(selection.picks.select("date", "code", "rank", "final_score").iter_rows(named=True))
    return _Simulation(strategy, account, trials, days, picks, selection, intents, placebos, folds)


def _hold(portfolio: Portfolio, history: History, request: BacktestRequest) -> _Simulation:
    """Holds a portfolio from its first decision to the history's end."""
    rules = RULES[request.costs]
    due = decision_days(history.sessions, portfolio.portfolio, history.calendar)
    if min(due, default=history.sessions[-1]) == history.sessions[-1]:
        raise BadInput("error.portfolio_no_decision_day")
    decisions = decisions_of(portfolio, history)
    if min(decisions, default=len(history.sessions)) >= len(history.sessions) - 1:
        thin = ", ".join(history.market.thin_fields(portfolio))
        raise BokgiError("error.portfolio_no_data" if thin else "error.portfolio_no_decision", fields=thin)
    rebalancer = Rebalancer(portfolio, history, rules, Holdings(cash=Decimal(request.capital)))
    account = rebalancer.account(decisions)
    targets = rebalancer.targets
    statuses = ("SELECTED" if held else "NO_CANDIDATE" for held in targets.values())
    undecided = sum(day >= history.sessions[account.first] for day in due) - len(targets)
    days = Counter(statuses) + Counter(DATA_UNAVAILABLE=undecided)
    picks = tuple(
        {"date": history.sessions[session], "code": stock.code, "rank": rank, "final_score": stock.score}
        | {"weight": round(weight, 6)}
        for session, held in targets.items()
        for stock, weight, rank in held
    )
    count = PORTFOLIO_PLACEBOS if request.placebos is None else request.placebos
    placebos = placebos_of_portfolio(portfolio, decisions, account, history, rules, count) if count else None
    trials = [Trial({}, portfolio, sharpe(account.equity))]
    return _Simulation(portfolio, account, trials, dict(days), picks, placebos=placebos)


def _summarise(
    name: str, simulation: _Simulation, history: History, request: BacktestRequest, tried: Sequence[float | None]
) -> Backtest:
    """Turns a simulation into a result. `tried` has the Sharpe ratio of each variant ever tried in this home."""
    strategy = simulation.strategy
    selection = simulation.selection
    account = simulation.account
    outcomes = outcomes_of_lots(account.lots, history)
    manifest = history.market.snapshot.manifest
    means = TradeMeans(**outcomes.means())
    points = equity_points(account, history, strategy.universe)
    curves = history.curves(account.first, account.equity, strategy)
    lead = curves.lead(curves.all)
    assert lead
    grade = curves.grade()
    every_pick = means
    gates: tuple[GateEffect, ...] = ()
    if selection and isinstance(strategy, Strategy):
        every_pick = TradeMeans(**outcomes_of_every_pick(simulation.intents, history, RULES[request.costs]).means())
        # With thresholds that change from fold to fold, a gate is not one thing to measure.
        gates = () if simulation.folds else gate_effects(selection, strategy, history)
    return Backtest(
        strategy=name,
        first=points[0].date,
        last=points[-1].date,
        costs=request.costs,
        capital=request.capital,
        demo=manifest.demo,
        lake_version=manifest.version,
        metrics=metrics_of(account, points, means, simulation.days, tried, lead),
        intervals=means,
        every_pick=every_pick,
        days=simulation.days,
        unfilled=dict(account.unfilled),
        by_year=by_year(outcomes, points, history),
        by_regime=by_regime(outcomes, selection.days, history) if selection else (),
        gates=gates,
        folds=simulation.folds,
        grid_variants=len(simulation.trials) if simulation.folds else 0,
        biases=tuple(known_biases(strategy, selection, simulation.trials, history, request.costs, grade)),
        caveat=strategy.caveat.by_language(),
        picks=simulation.picks,
        trades=trades_of(account, outcomes, history),
        equity=points,
        kind=strategy.kind,
        digest=strategy.digest,
        grade=grade,
        lead=lead,
        where_found=curves.lead(curves.seen),
        elsewhere=curves.lead(~curves.seen) if strategy.found else None,
        placebos=simulation.placebos,
    )
