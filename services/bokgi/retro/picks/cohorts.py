"""Where each stock of each day left the chain, from the stored verdicts, and what followed."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from bokgi.domain.formulas.fields import TERMS
from bokgi.domain.gates import passes
from bokgi.lib.market.forward_returns import ForwardReturns
from bokgi.lib.records.discoveries import verdicts_of
from bokgi.lib.records.model_book import BookDay
from bokgi.lib.store.journal.store import Journal
from bokgi.retro.picks.outcomes import HORIZONS
from bokgi_contracts.core.windows import Window
from bokgi_contracts.discovery.agents.selection import Candidate
from bokgi_contracts.discovery.events import D7Packages
from bokgi_contracts.discovery.registry import STOCK_GATES

PICKED = "picked"
# Where a stock can leave the chain, in order.
EXITS = (*STOCK_GATES, "D7", PICKED)
FACTORS = ("final_score", *TERMS, "run_up")
FIGURES = {**dict.fromkeys(HORIZONS, pl.Float64), **{f"{horizon}_pending": pl.Boolean for horizon in HORIZONS}}


@dataclass(frozen=True)
class Cohort:
    """The stocks that were judged on one day, with the candidates' factors by code."""

    day: BookDay
    exits: dict[str, str]
    """By code: the gate that rejected it, D7 for a candidate that was passed over, or PICKED."""
    factors: dict[str, dict[str, float | None]] = field(default_factory=dict)
    runners_up: Sequence[Candidate] = ()


def cohort_of(day: BookDay, journal: Journal) -> Cohort:
    """Returns the day's cohort. It has only the picks if the day's run kept no verdicts."""
    picked = {pick.code: PICKED for pick in day.decision.picks}
    choice = verdicts_of(journal, day.run_id, "D7") if day.own_run else None
    if not choice:
        return Cohort(day, picked)
    rejected = {
        verdict.code: gate
        for gate in STOCK_GATES
        for verdict in verdicts_of(journal, day.run_id, gate) or ()
        if not passes(gate, verdict.verdict, verdict.confidence)
    }
    candidates = journal.first(day.run_id, D7Packages).items[0].blocks.candidates
    factors = {stock.code: {**stock.raw_metrics, "final_score": stock.final_score} for stock in candidates}
    return Cohort(day, {**rejected, **dict.fromkeys(factors, "D7"), **picked}, factors, choice[0].runners_up)


def stock_cases(cohorts: Sequence[Cohort], after: ForwardReturns) -> pl.DataFrame:
    """Returns a row for each stock of each day: where it left the chain, its factors, and its excess returns."""

    def case(cohort: Cohort, code: str) -> dict[str, object]:
        day = cohort.day.date
        left_at = cohort.exits[code]
        windows = [after.of_stock(code, day, sessions) for sessions in HORIZONS.values()]
        return {
            **_horizon_columns(day, windows, "excess"),
            **cohort.factors.get(code, {}),
            "exit": left_at,
            "runner_up": any(stock.code == code for stock in cohort.runners_up),
            "run_up": after.run_up(code, day) if left_at in ("D7", PICKED) else None,
            "opening_gap": after.opening_gap(code, day) if left_at == PICKED else None,
        }

    schema = {"date": pl.Date, "exit": pl.String, "runner_up": pl.Boolean, **FIGURES}
    rows = [case(cohort, code) for cohort in cohorts for code in cohort.exits]
    return pl.DataFrame(rows, schema={**schema, **dict.fromkeys((*FACTORS, "opening_gap"), pl.Float64)})


def market_cases(days: Sequence[BookDay], after: ForwardReturns) -> pl.DataFrame:
    """Returns a row for each day: whether D1 blocked it, and KOSPI's own returns."""
    rows = [
        _horizon_columns(
            day.date, [after.of_kospi(day.date, sessions) for sessions in HORIZONS.values()], "kospi_return"
        )
        | {"blocked": day.decision.status == "MACRO_PASS"}
        for day in days
    ]
    return pl.DataFrame(rows, schema={"date": pl.Date, "blocked": pl.Boolean, **FIGURES})


def _horizon_columns(day: dt.date, windows: Sequence[Window], figure: str) -> dict[str, object]:
    """Returns a row's date and, for each horizon, the window's field `figure` and whether it is pending."""
    figures: dict[str, object] = {"date": day}
    for horizon, window in zip(HORIZONS, windows, strict=True):
        figures |= {horizon: getattr(window, figure), f"{horizon}_pending": window.is_pending}
    return figures
