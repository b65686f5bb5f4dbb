"""An account's lead over KOSPI, and the grade that it earns."""

import math

import numpy as np
from numpy.typing import NDArray

from bokgi.domain.estimates import Floats, estimate, rounded
from bokgi.domain.returns import DAYS_A_YEAR
from bokgi.domain.strategy import Found
from bokgi_contracts.core.evidence import Estimate, Grade, Lead

PROVING_YEARS = 3
# One day's lead says something of the next few days', so the interval allows for twice this many sessions.
OVERLAP = 5


class Curves:
    """An account and KOSPI over the same sessions, as each day's log return. `found` is where its rules were found."""

    def __init__(self, days: NDArray[np.datetime64], equity: Floats, kospi: Floats, found: Found | None) -> None:
        self._years = np.diff(days).astype(np.int64) / DAYS_A_YEAR
        self._own = np.diff(np.log(np.maximum(equity, 1)))
        self._kospi = np.diff(np.log(kospi))
        self.all = np.ones(len(self._own), bool)
        self.seen = ~self.all
        if found:
            self.seen = (days[1:] >= np.datetime64(found.first)) & (days[1:] <= np.datetime64(found.last))

    def lead(self, among: NDArray[np.bool_]) -> Lead | None:
        """Returns the lead over these days, or None if there are none."""
        if not among.any():
            return None
        gaps = (self._own - self._kospi)[among]
        years = float(self._years[among].sum())
        days_a_year = len(gaps) / years
        yearly = estimate(gaps * days_a_year, np.ones(len(gaps)), OVERLAP)
        deviation = float(gaps.std(ddof=1)) if len(gaps) > 1 else 0.0
        return Lead(
            years=round(years, 2),
            total_return=rounded(math.expm1(self._own[among].sum())),
            kospi_return=rounded(math.expm1(self._kospi[among].sum())),
            yearly=Estimate(_as_return(yearly.mean), _as_return(yearly.low), _as_return(yearly.high), yearly.n),
            information_ratio=rounded(gaps.mean() / deviation * math.sqrt(days_a_year)) if deviation > 1e-12 else None,
        )

    def grade(self, days: int | None = None) -> Grade:
        """Returns the grade as of so many days' returns, or of all. An account that has never moved has none."""
        known = np.arange(len(self._own)) < (len(self._own) if days is None else days)
        if not self._own[known].any():
            return "unmeasured"
        if self._own[known].sum() < self._kospi[known].sum():
            return "behind"
        unseen = known & ~self.seen
        lead = self.lead(unseen) if self._years[unseen].sum() >= PROVING_YEARS else None
        return "proven" if lead and (lead.yearly.low or 0) > 0 else "unproven"


def _as_return(log_return: float | None) -> float | None:
    """Returns a year's log return as a plain one. A few wild days can make a rate too large to write."""
    return None if log_return is None else rounded(math.expm1(min(log_return, 20)))
