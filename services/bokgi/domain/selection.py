"""A strategy's whole chain by rule, over any number of dates at once."""

import datetime as dt

import polars as pl
from msgspec import Struct
from polars import col

from bokgi.domain.features.patterns import first_match
from bokgi.domain.gates import PASSING, macro_rule, stock_rule
from bokgi.domain.scoring import rank_candidates
from bokgi.domain.strategy import Strategy
from bokgi_contracts.core.common import Gate


class Selection(Struct, frozen=True):
    """What a strategy's rules make of a range of dates: each day's status, each stock's verdicts, and the picks."""

    days: pl.DataFrame
    """Each date's D1, regime and status."""
    judged: pl.DataFrame
    """Each (date, code) of the universe, with the verdict of every gate that applies."""
    picks: pl.DataFrame

    def between(self, first: dt.date, last: dt.date) -> "Selection":
        """Returns the part from `first` to `last`, both included."""
        inside = col("date").is_between(first, last)
        return Selection(self.days.filter(inside), self.judged.filter(inside), self.picks.filter(inside))


def passes_gate(gate: Gate) -> pl.Expr:
    """Returns the condition that a row's verdict passes this gate."""
    return col(gate).is_in(PASSING[gate])


def select_picks(figures: pl.DataFrame, macro: pl.DataFrame, strategy: Strategy) -> Selection:
    """Applies a strategy's gates by rule, and picks the best of each date's survivors.

    `figures` has a row for each (date, code) of the universe, and `macro` one for each date.
    """
    days = macro.select("date", D1=macro_rule(strategy.macro_gate).verdict, regime="s308_regime_cell")
    verdicts = {gate: stock_rule(gate, strategy).verdict for gate in strategy.stock_gates}
    judged = figures.with_columns(**verdicts).join(days.select("date", "D1"), on="date", maintain_order="left")
    return pick_from_verdicts(days, judged, strategy)


def _survivors(judged: pl.DataFrame, strategy: Strategy) -> pl.DataFrame:
    return judged.filter(True, *map(passes_gate, strategy.applied_gates))


def scored_survivors(judged: pl.DataFrame, strategy: Strategy) -> pl.DataFrame:
    """Returns the stocks that passed every gate and can be scored, best first within each date."""
    return rank_candidates(_survivors(judged, strategy), strategy)


def pick_from_verdicts(days: pl.DataFrame, judged: pl.DataFrame, strategy: Strategy) -> Selection:
    """Ranks the stocks that passed every gate, takes each date's picks, and gives each date its status."""
    survivors = _survivors(judged, strategy)
    picks = rank_candidates(survivors, strategy).filter(col("rank") <= strategy.trade.picks)
    has_macro_gate = pl.lit(strategy.gates.D1 is not None)
    no_chart_judged = pl.lit(False)
    if strategy.gates.D2:
        no_chart_judged = ~col("date").is_in(judged["date"].filter(judged["D2"] != "UNKNOWN").unique().implode())
        no_chart_judged &= col("date").is_in(judged["date"].unique().implode())
    status = first_match(
        {
            "MACRO_PASS": has_macro_gate & (col("D1") == "NEGATIVE"),
            "NEEDS_REVIEW": has_macro_gate & (col("D1") == "UNKNOWN"),
            "SELECTED": col("date").is_in(picks["date"].unique().implode()),
            # No chart had the history for D2, or no survivor has the figures that the score insists on.
            "DATA_UNAVAILABLE": col("date").is_in(survivors["date"].unique().implode()) | no_chart_judged,
            "NO_CANDIDATE": pl.lit(True),
        }
    )
    return Selection(days.with_columns(status=status), judged, picks)
