"""The estimates of a record that grows, from running sums in place of all its sessions.

An estimate's errors are a weighted sum of a few series. The squares of their moving sums, which its interval comes
from, are therefore a quadratic form in the products of those series' own moving sums, and products can be added up.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bokgi.domain.estimates import Floats, moving_sums, window_of, with_interval
from bokgi_contracts.core.evidence import Estimate

# A sum below this share of its terms is only their rounding error.
ROUNDING_SHARE = 1e-12


class HoldingPeriods(NamedTuple):
    """How many holding periods have had a case, and the session at which the last of them is over."""

    found: int = 0
    end: int = 0

    def extended(self, sessions: list[int], overlap: int) -> "HoldingPeriods":
        """Returns the periods with cases on these later sessions. They follow each other from the first case."""
        found, end = self
        for session in sessions:
            if session >= end:
                elapsed = (session - end) % overlap if found else 0
                end = session - elapsed + overlap
                found += 1
        return HoldingPeriods(found, end)


@dataclass(frozen=True)
class RunningSums:
    """Named series of sums by session, reduced to what `estimate` and `estimate_difference` need of them."""

    names: list[str]
    overlap: int
    sessions: int
    totals: Floats
    products: Floats
    """Of each two series' moving sums, over the windows that end by the last session."""
    recent: Floats
    """The sessions that later windows still include."""
    periods: dict[str, HoldingPeriods]
    """Of each series that counts cases."""

    @classmethod
    def empty(cls, sums: tuple[str, ...], counts: tuple[str, ...], overlap: int) -> "RunningSums":
        names = [*sums, *counts]
        size = len(names)
        recent = np.zeros((size, window_of(overlap) - 1))
        periods = dict.fromkeys(counts, HoldingPeriods())
        return cls(names, overlap, 0, np.zeros(size), np.zeros((size, size)), recent, periods)

    def extended(self, series: Mapping[str, Floats]) -> "RunningSums":
        """Returns the sums with the next sessions of every series."""
        added = np.array([series[name] for name in self.names])
        joined = np.hstack([self.recent, added])
        kept = self.recent.shape[1]
        moving = moving_sums(joined, self.overlap)[:, kept:-kept]
        periods = {
            name: before.extended((self.sessions + np.flatnonzero(series[name])).tolist(), self.overlap)
            for name, before in self.periods.items()
        }
        totals = self.totals + added.sum(axis=1)
        products = self.products + moving @ moving.T
        sessions = self.sessions + added.shape[1]
        return RunningSums(self.names, self.overlap, sessions, totals, products, joined[:, -kept:], periods)

    def _total(self, name: str) -> float:
        return float(self.totals[self.names.index(name)])

    def estimate(self, sums: str, counts: str, *, share: bool = False) -> Estimate:
        """Returns the mean of a series over its cases, with its interval. A `share` stays between 0 and 1."""
        if not (n := self._total(counts)):
            return Estimate()
        mean, weights = self._mean(sums, counts)
        return with_interval(mean, self._squares(weights), self.periods[counts].found, self.overlap, int(n), share)

    def estimate_difference(self, first: tuple[str, str], second: tuple[str, str]) -> Estimate:
        """Returns the mean of one group less that of another, with its interval. Each is its sums and its counts."""
        sizes = [self._total(counts) for _, counts in (first, second)]
        if not all(sizes):
            return Estimate()
        mean, weights = self._mean(*first)
        other_mean, other_weights = self._mean(*second)
        periods = min(self.periods[counts].found for _, counts in (first, second))
        squares = self._squares(weights - other_weights)
        return with_interval(mean - other_mean, squares, periods, self.overlap, int(sum(sizes)), share=False)

    def _mean(self, sums: str, counts: str) -> tuple[float, Floats]:
        """Returns a mean, and the weight of each series in its errors."""
        n = self._total(counts)
        mean = self._total(sums) / n
        weights = np.zeros(len(self.names))
        weights[self.names.index(sums)] = 1 / n
        weights[self.names.index(counts)] = -mean / n
        return mean, weights

    def _squares(self, weights: Floats) -> float:
        """Returns the sum of the squared moving sums of the errors that have these weights."""
        terms = np.outer(weights, weights) * self._all_products
        squares = float(terms.sum())
        return squares if squares > ROUNDING_SHARE * terms.trace() else 0.0

    @cached_property
    def _all_products(self) -> Floats:
        """The `products`, with those of the windows that reach past the last session."""
        unfinished = moving_sums(self.recent, self.overlap)[:, self.recent.shape[1] :]
        return self.products + unfinished @ unfinished.T
