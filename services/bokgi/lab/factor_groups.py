"""Sorting each day's stocks into groups by a factor, and what holding each group would have made."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from polars import col

from bokgi.domain.estimates import Floats, estimate, rounded
from bokgi.domain.fills import FillRules
from bokgi.domain.formulas.functions import percentile
from bokgi.domain.returns import DAYS_A_YEAR
from bokgi.domain.strategy import Universe
from bokgi.lab.factor_results import Group, Growth
from bokgi.lab.history import History
from bokgi_contracts.core.evidence import Estimate

QUINTILES = 5
VALUE = col("value")


@dataclass(frozen=True)
class Grouping:
    """Quintiles or, for a factor with no more `levels` than that, a group for each. Groups count from 0."""

    levels: tuple[float, ...] = ()

    @classmethod
    def of(cls, values: pl.Series) -> "Grouping":
        levels = values.unique()
        return cls(tuple(levels.sort()) if len(levels) <= QUINTILES else ())

    @property
    def top(self) -> int:
        return (len(self.levels) or QUINTILES) - 1

    def group(self, *within: str) -> pl.Expr:
        """Returns each row's group among the rows that share these columns. Equal values are never parted."""
        if self.levels:
            return VALUE.replace_strict(self.levels, range(len(self.levels)), return_dtype=pl.Int8)
        # A large tie would otherwise land mid-way, and leave no top or no bottom to compare.
        is_lowest = VALUE.eq(VALUE.min().over(within))
        is_highest = VALUE.eq(VALUE.max().over(within))
        quintile = (percentile(VALUE).over(within) * QUINTILES).floor()
        ends = pl.when(is_lowest & is_highest).then(None).when(is_lowest).then(0).when(is_highest).then(self.top)
        return ends.otherwise(quintile).cast(pl.Int8)


@dataclass(frozen=True)
class GroupRun:
    """One group in each holding period: its number of stocks, the share of it bought, and its return after costs."""

    stocks: Floats
    bought: Floats
    returns: Floats

    @property
    def turnover(self) -> float | None:
        later = self.bought[1:][self.stocks[1:] > 0]
        return rounded(later.mean()) if len(later) else None

    def lead_over(self, other: "GroupRun") -> Estimate:
        """Returns its mean lead over the other, in the periods when both had stocks."""
        counted = (self.stocks > 0) & (other.stocks > 0)
        return estimate(np.where(counted, self.returns - other.returns, 0), counted.astype(np.float64), 1)


@dataclass(frozen=True)
class Timetable:
    """Holding periods that follow one another, the first of them decided at the close of session `start`."""

    history: History
    universe: Universe
    start: int
    hold: int

    @cached_property
    def opens(self) -> range:
        """The sessions at whose open a period begins or the last one ends."""
        return range(self.start + 1, len(self.history.sessions), self.hold)

    @cached_property
    def kospi_returns(self) -> Floats:
        return np.array([self.history.kospi_return(entry, entry + self.hold, True) for entry in self.opens[:-1]])

    @cached_property
    def universe_returns(self) -> Floats:
        """Before costs. While the universe has no stock it is cash."""
        entries = self.opens[:-1]
        found = (self.history.universe_return(self.universe, entry, entry + self.hold, True) for entry in entries)
        return np.array([gain or 0.0 for gain in found])

    def run(self, cases: pl.DataFrame, rules: FillRules) -> GroupRun:
        """Holds equal amounts of each period's (session, column, gain) cases, and pays for what has to be traded."""
        period, off_day = np.divmod(cases["session"].to_numpy() - self.start, self.hold)
        is_due = (period >= 0) & (off_day == 0)
        places = (period[is_due], cases["column"].to_numpy()[is_due])
        held = np.zeros((len(self.opens) - 1, len(self.history.column_of)))
        gains = np.zeros_like(held)
        held[places] = 1
        gains[places] = cases["gain"].to_numpy()[is_due]

        weights = _shares(held)
        # A stock that stays is traded too, from the weight that it has drifted to.
        trades = weights.copy()
        trades[1:] -= _shares(weights * (1 + gains))[:-1]
        bought = trades.clip(min=0).sum(axis=1)
        sold = -trades.clip(max=0).sum(axis=1)
        taxes = np.array([float(rules.tax_on(self.history.sessions[entry])) for entry in self.opens[:-1]])
        costs = (bought + sold) * (float(rules.fee) + rules.slippage) + sold * taxes
        return GroupRun(held.sum(axis=1), bought, (1 - costs) * (1 + (weights * gains).sum(axis=1)) - 1)

    def growth(self, returns: Floats) -> Growth:
        """Returns what these returns, one for each period, make of one won."""
        curve = np.cumprod([1, *(1 + returns)])
        sessions = self.history.sessions
        years = (sessions[self.opens[-1]] - sessions[self.opens[0]]).days / DAYS_A_YEAR
        return Growth(
            total_return=rounded(curve[-1] - 1),
            annual_return=rounded(curve[-1] ** (1 / years) - 1) if years >= 1 else None,
            curve=tuple(map(rounded, curve)),
        )

    def summary(self, run: GroupRun, ranked: GroupRun, number: int, grouping: Grouping) -> Group:
        """Returns the figures of a group that had stocks in some period. `ranked` is all the groups as one."""
        return Group(
            quintile=None if grouping.levels else number + 1,
            value=grouping.levels[number] if grouping.levels else None,
            periods=int(np.count_nonzero(run.stocks)),
            stocks=rounded(run.stocks[run.stocks > 0].mean()),
            turnover=run.turnover,
            excess_vs_ranked=run.lead_over(ranked),
            growth=self.growth(run.returns),
        )


def _shares(amounts: Floats) -> Floats:
    """Returns each amount as a share of its row. An empty row stays empty."""
    totals = amounts.sum(axis=1, keepdims=True)
    shares: Floats = amounts / np.where(totals > 0, totals, 1)
    return shares
