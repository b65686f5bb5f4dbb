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
    """Returns each of these days' universe, by code, with each stock's score. Days are as for `candidate_rows`."""
    return candidates_by_day(candidate_rows(days, portfolio, market))


def candidates_by_day(rows: pl.DataFrame) -> dict[dt.date, list[Candidate]]:
    by_day = rows.rows_by_key("date").items()
    return {day: [Candidate._make(stock) for stock in stocks if stock[0] is not None] for day, stocks in by_day}


def candidate_rows(days: Collection[dt.date], portfolio: Portfolio, market: Market) -> pl.DataFrame:
    """Returns the `date` and the fields of each candidate on these days. A day without any has one row of nulls.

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
    if empty := set(days) - set(found["date"]):
        choosing = portfolio.universe.formulas
        empty -= market.panel(choosing).days_without_data(choosing)
    return pl.concat([found, pl.DataFrame({"date": sorted(empty)}, {"date": pl.Date})], how="diagonal")
