"""The score that ranks each day's candidates."""

import polars as pl
from polars import col

from bokgi.domain.features.windows import DECIMALS, z_within
from bokgi.domain.formulas.functions import percentile
from bokgi.domain.gates import earnings_weights
from bokgi.domain.strategy import Score, Strategy


def _standardised(term: str, score: Score) -> pl.Expr:
    """Returns a term as a z-score or a percentile among the day's candidates. A missing one counts as average.

    A formula is taken as it is.
    """
    value = col(term)
    if not score.terms:
        return value
    if score.method == "z":
        return z_within(value).over("date").fill_null(0)
    return percentile(value).over("date").fill_null(0.5)


def with_scores(candidates: pl.DataFrame, score: Score) -> pl.DataFrame:
    """Returns the candidates that can be scored, by date and code, with each term standardised and their `score`."""
    weights = score.weights
    return (
        candidates.sort("date", "code")
        .with_columns(_standardised(term, score).round(DECIMALS).alias(f"{term}_z") for term in weights)
        .drop_nulls(list(weights) if score.needs_every_figure else ["code"])
        .with_columns(
            score=pl.sum_horizontal(col(f"{term}_z") * share for term, share in weights.items()).round(DECIMALS)
        )
    )


def rank_candidates(candidates: pl.DataFrame, strategy: Strategy) -> pl.DataFrame:
    """Returns the candidates with their scores and ranks, best first within each date.

    `candidates` has date, code, the score's terms, and the verdicts of the gates that apply.
    """
    gates = strategy.gates
    flow_weight = pl.lit(1.0)
    ea_weight = pl.lit(None, pl.Float64)
    if gates.D5:
        flow_weight = pl.when(col("D5") == "UNAVAILABLE").then(gates.D5.unavailable_weight).otherwise(1.0)
    if gates.D6:
        ea_weight = col("D6").replace_strict(earnings_weights(gates.D6), return_dtype=pl.Float64)
    score = col("score")
    weight = col("weight")
    return (
        with_scores(candidates, strategy.score)
        .with_columns(ea_weight=ea_weight)
        .with_columns(weight=(col("ea_weight").fill_null(1) * flow_weight).round(DECIMALS))
        # A low weight must never help, so it magnifies a negative score instead of shrinking it.
        .with_columns(final_score=pl.when(score < 0).then(score / weight).otherwise(score * weight).round(8))
        .sort("date", -col("final_score"), "code")
        .with_columns(rank=pl.int_range(1, pl.len() + 1).over("date"))
    )
