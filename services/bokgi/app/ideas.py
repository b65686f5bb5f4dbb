"""Backtesting an idea that may have no file: rules as a dict, or scores that the caller has worked out."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from bokgi.domain.calendar import SEOUL, parse_date
from bokgi.domain.errors import BadInput
from bokgi.domain.strategy import Portfolio, Strategy
from bokgi.domain.strategy_file import rules_from
from bokgi.lab.backtest import BacktestRequest, backtest
from bokgi.lab.given_scores import checked_scores, scores_digest
from bokgi.lab.results import Backtest
from bokgi.lib.desk import Desk

Tables = Mapping[str, Any]
DEFAULT_STRATEGY = "v6"
DEFAULT_FOR_SCORES: Tables = {"universe": {}, "portfolio": {"rebalance": "monthly", "hold": 20}}
# What a strategy's file says of its own score is not true of another.
ABOUT_THE_SCORE = {"about", "caveat", "found", "walk_forward"}


def backtest_idea(
    strategy: str | Tables | None, scores: pl.DataFrame | None, request: BacktestRequest, desk: Desk
) -> Backtest:
    """Backtests a strategy, by its name or its tables, on the request's terms. `scores` take the place of its score."""
    if not isinstance(strategy, str | Mapping | None):
        raise BadInput("error.invalid_field", value=f"{strategy!r:.80}", field="strategy")
    if scores is None and not isinstance(strategy, Mapping):
        return backtest(replace(request, strategies=[DEFAULT_STRATEGY if strategy is None else strategy]), desk)[0]
    tables = _tables_of(strategy, desk)
    if scores is not None:
        scores = checked_scores(scores, desk.calendar(), desk.clock().astimezone(SEOUL).date())
        tables["score"] = {"given": scores_digest(scores)}
    return backtest_rules(rules_from(tables), "python", replace(request, scores=scores), desk)


def backtest_rules(rules: Strategy | Portfolio, origin: str, request: BacktestRequest, desk: Desk) -> Backtest:
    """Backtests rules that have no file, under a name that is made of their origin and their digest."""
    name = f"{origin}-{rules.digest[:8]}"
    return backtest(replace(request, strategies=[name], unsaved={name: rules}), desk)[0]


def _tables_of(strategy: str | Tables | None, desk: Desk) -> dict[str, Any]:
    """Returns a copy of the strategy's tables, as reading its file would give them."""
    if isinstance(strategy, str):
        return desk.strategies.rules(strategy).model_dump(exclude=ABOUT_THE_SCORE, exclude_none=True)
    tables = dict(DEFAULT_FOR_SCORES if strategy is None else strategy)
    if isinstance(found := tables.get("found"), Mapping):
        tables["found"] = {key: parse_date(day) if isinstance(day, str) else day for key, day in found.items()}
    return tables
