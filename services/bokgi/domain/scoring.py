"""The score that ranks each day's candidates."""

import polars as pl
from polars import col

from bokgi.domain.features.windows import DECIMALS, z_within
from bokgi.domain.formulas.evaluation import FIGURES
from bokgi.domain.formulas.functions import percentile
from bokgi.domain.gates import earnings_weights
from bokgi.domain.strategy import Score, Strategy


def _standardised(term: str, score: Score) -> pl.Expr:
    """Returns a term as a z-score or a percentile among the day's candidates. A missing one counts as average."""
    if score.method == "z":
        return z_within(col(term)).over("date").fill_null(0)
    return percentile(col(term)).over("date").fill_null(0.5)


def _rounded(figure: pl.Expr, score: Score, decimals: int = DECIMALS) -> pl.Expr:
    """Rounds away the noise that would break a tie. A formula can be of any size, so it keeps significant figures."""
    return figure.round(decimals) if score.terms else figure.round_sig_figs(FIGURES)


def with_scores(candidates: pl.DataFrame, score: Score) -> pl.DataFrame:
    """Returns the candidates that can be scored, by date and code, with each term standardised and their `score`.

    A formula is taken as it is.
    """
    weights = score.weights
    standardised = {f"{term}_z": _standardised(term, score) if score.terms else col(term) for term in weights}
    total = pl.sum_horizontal(col(f"{term}_z") * share for term, share in weights.items())
    return (
        candidates.lazy()
        .sort("date", "code")
        .with_columns(**{name: _rounded(value, score) for name, value in standardised.items()})
        .drop_nulls(list(weights) if score.needs_every_figure else ["code"])
        .with_columns(score=_rounded(total, score))
        .collect(engine="in-memory")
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
    # A low weight must never help, so it magnifies a negative score instead of shrinking it.
    weighted = pl.when(score < 0).then(score / weight).otherwise(score * weight)
    return (
        with_scores(candidates, strategy.score)
        .lazy()
        .with_columns(ea_weight=ea_weight)
        .with_columns(weight=(col("ea_weight").fill_null(1) * flow_weight).round(DECIMALS))
        .with_columns(final_score=_rounded(weighted, strategy.score, 8))
        .sort("date", -col("final_score"), "code")
        .with_columns(rank=pl.int_range(1, pl.len() + 1).over("date"))
        .collect(engine="in-memory")
    )
