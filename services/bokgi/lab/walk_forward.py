"""Choosing among a grid on the past alone, and trading the choice in the period after it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from bokgi.domain.errors import BadInput
from bokgi.domain.estimates import rounded, sharpe
from bokgi.domain.fills import FillRules
from bokgi.domain.selection import Selection
from bokgi.domain.strategy import Strategy
from bokgi.domain.strategy_file import Changes
from bokgi.lab.account import Intent, Opening, intents_of, simulate_account
from bokgi.lab.history import History
from bokgi.lab.results import Fold
from bokgi.lab.trials import Trial


@dataclass(frozen=True)
class WalkForwardRun:
    """A walk-forward's test periods joined into one run, which begins at session `first`."""

    first: int
    selection: Selection
    intents: list[Intent]
    folds: tuple[Fold, ...]
    trials: list[Trial]


def _gap(grid: Sequence[tuple[Changes, Strategy]]) -> int:
    """Returns the sessions to leave between training and testing: the grid's longest holding period."""
    return max(variant.trade.hold_sessions for _, variant in grid)


def earliest_test(strategy: Strategy, grid: Sequence[tuple[Changes, Strategy]]) -> int:
    """Returns the first session that a walk-forward can test, after its training and the gap."""
    return strategy.walk_forward.train_sessions + _gap(grid)


def walk_forward(
    strategy: Strategy,
    grid: Sequence[tuple[Changes, Strategy]],
    history: History,
    rules: FillRules,
    capital: int,
    first_test: int,
) -> WalkForwardRun:
    """Chooses a variant for each test period from session `first_test` on, and joins the periods' picks.

    Each period trades the variant whose account had the best Sharpe ratio up to a gap before it.
    """
    plan = strategy.walk_forward
    sessions = history.sessions
    gap = _gap(grid)
    starts = range(first_test, len(sessions) - 1, plan.test_sessions)
    if not starts:
        raise BadInput("error.walk_forward_too_short", needed=first_test + 1, sessions=len(sessions))

    curves = []
    for _, variant in grid:
        intents = intents_of(history.select(variant).picks, variant, history)
        curves.append(simulate_account(intents, history, rules, Opening.with_cash(capital)).equity)

    folds = []
    parts = []
    intents = []
    for start in starts:
        scores = [sharpe(curve[: start - gap]) for curve in curves]
        comparable = [-math.inf if score is None else score for score in scores]
        best = comparable.index(max(comparable))
        changes, variant = grid[best]
        end = min(start + plan.test_sessions, len(sessions)) - 1
        parts.append(history.select(variant).between(sessions[start], sessions[end]))
        intents += intents_of(parts[-1].picks, variant, history)
        score = scores[best]
        folds.append(
            Fold(
                trained_through=sessions[start - gap - 1],
                first=sessions[start],
                last=sessions[end],
                chosen=changes,
                train_sharpe=None if score is None else rounded(score),
            )
        )
    frames = (
        pl.concat((getattr(part, name) for part in parts), how="diagonal") for name in ("days", "judged", "picks")
    )
    trials = [Trial(changes, variant, sharpe(curve)) for (changes, variant), curve in zip(grid, curves, strict=True)]
    return WalkForwardRun(starts[0], Selection(*frames), intents, tuple(folds), trials)
