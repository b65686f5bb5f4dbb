"""The stocks that a portfolio chooses among on its days."""

import datetime as dt
from collections.abc import Collection

import polars as pl
from polars import col

from bokgi.domain.formulas.parser import parse_formula
from bokgi.domain.portfolio import Candidate
from bokgi.domain.scoring import with_scores
from bokgi.domain.strategy import Portfolio
from bokgi.lib.market.features import Market


def candidates_on(days: Collection[dt.date], portfolio: Portfolio, market: Market) -> dict[dt.date, list[Candidate]]:
    """Returns each of these days' universe, by code, with each stock's score.

    A day is left out if it has no stock because a field that chooses them has no data: that is no reason to sell.
    """
    formulas = {"quoted": parse_formula("close"), **portfolio.score.formulas, **portfolio.portfolio.formulas}
    rows = market.formula_values(portfolio.universe, formulas).filter(col("date").is_in(list(days)))
    figures = market.with_score_figures(rows, portfolio).cast(dict.fromkeys(portfolio.score.weights, pl.Float64))
    scores = with_scores(figures, portfolio.score).select("date", "code", "score")
    defaults = {"size": pl.lit(1.0), "index_weight": pl.lit(0.0), "industry": pl.lit(None, pl.String)}
    found = (
        rows.join(scores, on=["date", "code"], how="left")
        .with_columns(close="quoted", **{name: value for name, value in defaults.items() if name not in rows})
        .sort("date", "code")
        .select("date", *Candidate._fields)
    )
    by_day = {day: list(map(Candidate._make, stocks)) for day, stocks in found.rows_by_key("date").items()}
    if empty := set(days) - set(by_day):
        choosing = portfolio.universe.formulas
        by_day |= {day: [] for day in empty - market.panel(choosing).days_without_data(choosing)}
    return by_day
