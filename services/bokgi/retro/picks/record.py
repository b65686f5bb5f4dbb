"""The means of a set of days: the picks, what each gate added, and which factors told.

A gate or a factor is measured within each day and then averaged over days, so that neither the market's
move nor a day with many stocks can pass for its merit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl
from polars import col

from bokgi.domain.calendar import Calendar
from bokgi.domain.estimates import Floats, estimate, estimate_difference, sum_by_session
from bokgi.domain.features.strength import STEEP_RUN_UP
from bokgi.domain.strategy import Strategy
from bokgi.lib.market.forward_returns import ForwardReturns
from bokgi.retro.picks.cohorts import EXITS, FACTORS, PICKED, Cohort, market_cases, stock_cases
from bokgi.retro.picks.outcomes import HEADLINE, HORIZONS
from bokgi_contracts.core.evidence import Estimate
from bokgi_contracts.discovery.registry import STOCK_GATES
from bokgi_contracts.retro.picks import Factor, Finding, GateWorth, Group, Record

# Between two candidates a rank correlation is always ±1.
FEWEST_CANDIDATES = 3


def finding_of(measured: Estimate) -> Finding:
    """Returns on which side of zero the estimate's interval lies, if it has one and that is clear."""
    if measured.low is None or measured.high is None:
        return "too_few"
    if measured.low > 0:
        return "positive"
    return "negative" if measured.high < 0 else "unclear"


def record_of(cohorts: Sequence[Cohort], after: ForwardReturns, calendar: Calendar, strategy: Strategy) -> Record:
    """Returns the means of these days' picks, gates and factors, as yet without a verdict."""
    days = [cohort.day for cohort in cohorts]
    sessions = pl.Series(sorted({*calendar.sessions(days[0].date, days[-1].date), *(day.date for day in days)}))
    means = _Means(sessions)
    cases = stock_cases(cohorts, after)
    picks = cases.filter(exit=PICKED)
    weights = {str(term): weight for term, weight in strategy.score.weights.items()}
    macro = [means.macro_gate(market_cases(days, after))] if strategy.gates.D1 else []
    months = picks.group_by(col("date").dt.strftime("%Y-%m").alias("month"), maintain_order=True)
    return Record(
        days=len(days),
        days_without_verdicts=sum(not day.own_run for day in days),
        picks=means.group(picks),
        runners_up=means.group(cases.filter("runner_up")),
        after_run_up=means.group(picks.filter(col("run_up") >= STEEP_RUN_UP)),
        fresh=means.group(picks.filter(col("run_up") < STEEP_RUN_UP)),
        opening_gap=estimate(*means.summed(picks, "opening_gap"), overlap=1),
        months={month: means.group(rows) for (month,), rows in months},
        gates=(*macro, *means.stock_gates(cases)),
        factors=tuple(means.factors(cases.filter(col("final_score").is_not_null()), weights)),
    )


@dataclass(frozen=True)
class _Means:
    """Takes means over a run of `sessions`, with intervals that allow for overlapping horizons."""

    sessions: pl.Series

    def summed(self, rows: pl.DataFrame, figure: str) -> tuple[Floats, Floats]:
        """Returns the sum and the count of the column's known values on each session."""
        known = rows.drop_nulls(figure).sort("date", figure)
        places = self.sessions.search_sorted(known["date"]).cast(pl.Int64)
        return sum_by_session(places.to_numpy(), known[figure].to_numpy(), len(self.sessions))

    def by_horizon(self, rows: pl.DataFrame) -> dict[str, Estimate]:
        """Returns the rows' mean at each horizon."""
        return {horizon: estimate(*self.summed(rows, horizon), length) for horizon, length in HORIZONS.items()}

    def group(self, rows: pl.DataFrame) -> Group:
        """Returns the rows' means, and how many of them are pending or lack a price."""
        pending = {horizon: int(rows[f"{horizon}_pending"].sum()) for horizon in HORIZONS}
        unscored = {horizon: rows[horizon].null_count() - pending[horizon] for horizon in HORIZONS}
        return Group(cases=rows.height, excess=self.by_horizon(rows), pending=pending, unscored=unscored)

    def macro_gate(self, days: pl.DataFrame) -> GateWorth:
        """Returns what D1 added: KOSPI's return after the days that it passed, less that after those it blocked."""
        passed = days.filter(blocked=False)
        blocked = days.filter(blocked=True)
        added = {
            horizon: estimate_difference(self.summed(passed, horizon), self.summed(blocked, horizon), length)
            for horizon, length in HORIZONS.items()
        }
        return GateWorth(gate="D1", rejected=self.group(blocked), added=added, finding=finding_of(added[HEADLINE]))

    def stock_gates(self, cases: pl.DataFrame) -> Iterator[GateWorth]:
        """Yields what each gate added: the excess of what passed it, less that of what it rejected the same day."""
        figures = col(list(HORIZONS))
        for gate in (*STOCK_GATES, "D7"):
            rejected = cases.filter(exit=gate)
            if rejected.height:
                passed = col("exit").is_in(EXITS[EXITS.index(gate) + 1 :])
                lead = figures.filter(passed).mean() - figures.filter(col("exit") == gate).mean()
                added = self.by_horizon(cases.group_by("date").agg(lead))
                finding = finding_of(added[HEADLINE])
                yield GateWorth(gate=gate, rejected=self.group(rejected), added=added, finding=finding)

    def factors(self, candidates: pl.DataFrame, weights: dict[str, float]) -> Iterator[Factor]:
        """Yields each factor's mean daily rank correlation with the candidates' excess returns."""
        for name in FACTORS:
            daily = candidates.group_by("date").agg(_correlation(name, horizon) for horizon in HORIZONS)
            correlation = self.by_horizon(daily)
            if any(measured.n for measured in correlation.values()):
                finding = finding_of(correlation[HEADLINE])
                yield Factor(name=name, score_weight=weights.get(name), correlation=correlation, finding=finding)


def _correlation(factor: str, horizon: str) -> pl.Expr:
    """Returns the expression for a day's rank correlation of a factor with a horizon's excess return."""
    both = col(factor).is_not_null() & col(horizon).is_not_null()
    first, second = (col(name).filter(both).rank() for name in (factor, horizon))
    return pl.when(both.sum() >= FEWEST_CANDIDATES).then(pl.corr(first, second).fill_nan(None)).alias(horizon)
