"""Means with honest intervals, and the statistics of an equity curve.

Trades that are open together share the market's moves, so a thousand of them are far fewer than a
thousand cases. Cases are therefore summed by session, and the variance of those sums counts their
covariance up to two holding periods apart (Newey and West, 1987).
"""

import datetime as dt
import math
from collections.abc import Sequence
from statistics import NormalDist, variance

import numpy as np
from numpy.typing import NDArray

from bokgi.domain.calendar import Calendar
from bokgi_contracts.core.evidence import Estimate

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
SESSIONS_A_YEAR = 250
MIN_PERIODS = 6  # Holding periods with a case in them, below which no interval is given.
DECIMALS = 6
NORMAL = NormalDist()
Z_95 = NORMAL.inv_cdf(0.975)


def sum_by_session(sessions: Ints, values: Floats, length: int = 0) -> tuple[Floats, Floats]:
    """Returns the sum and the count of the values in each session, for at least `length` sessions."""
    sums = np.bincount(sessions, values, length)
    counts = np.bincount(sessions, minlength=length)
    return sums.astype(np.float64), counts.astype(np.float64)


def estimate(sums: Floats, counts: Floats, overlap: int, *, share: bool = False) -> Estimate:
    """Returns the mean of values that were summed by session, with its 95% interval if there are enough.

    `overlap` is the holding period in sessions. A `share` stays between 0 and 1.
    """
    n = counts.sum()
    if n == 0:
        return Estimate()
    mean = sums.sum() / n
    squares = _squares((sums - mean * counts) / n, overlap)
    return with_interval(mean, squares, _count_periods(counts, overlap), overlap, int(n), share)


def estimate_by_date(
    cases: Sequence[tuple[dt.date, float]], calendar: Calendar, overlap: int, *, share: bool = False
) -> Estimate:
    """Returns the mean, with its interval, of cases that are each a starting session and a value."""
    if not cases:
        return Estimate()
    days, values = zip(*cases, strict=True)
    # With the days themselves, in case the user has since closed one of them.
    sessions = sorted({*calendar.sessions(min(days), max(days)), *days})
    place = {day: index for index, day in enumerate(sessions)}
    return estimate(*sum_by_session(np.array([place[day] for day in days]), np.array(values)), overlap, share=share)


def estimate_difference(first: tuple[Floats, Floats], second: tuple[Floats, Floats], overlap: int) -> Estimate:
    """Returns the mean of one group less that of another, with its interval.

    Each group is its sums and counts by session, over the same sessions.
    """
    (sums, counts) = first
    (other_sums, other_counts) = second
    n = counts.sum()
    other_n = other_counts.sum()
    if n == 0 or other_n == 0:
        return Estimate()
    mean = sums.sum() / n
    other_mean = other_sums.sum() / other_n
    errors = (sums - mean * counts) / n - (other_sums - other_mean * other_counts) / other_n
    periods = min(_count_periods(counts, overlap), _count_periods(other_counts, overlap))
    return with_interval(mean - other_mean, _squares(errors, overlap), periods, overlap, int(n + other_n), share=False)


def _count_periods(counts: Floats, overlap: int) -> int:
    """Returns how many holding periods of `overlap` sessions have a case in them."""
    occupied = np.flatnonzero(counts)
    return 1 + int(np.count_nonzero(np.diff((occupied - occupied[0]) // overlap)))


def window_of(overlap: int) -> int:
    """Returns over how many sessions errors are summed: two holding periods."""
    return 2 * overlap


def moving_sums(series: Floats, overlap: int) -> Floats:
    """Returns the sum of every window that has a session of a series in it. The last axis is the sessions."""
    width = window_of(overlap)
    padding = np.zeros((*series.shape[:-1], width - 1))
    moving = np.concatenate([series, padding], axis=-1).cumsum(axis=-1)
    moving[..., width:] -= moving[..., :-width]
    return moving


def _squares(errors: Floats, overlap: int) -> float:
    """Returns the sum of the errors' squared moving sums, which gives Bartlett's weights to their covariances."""
    moving = moving_sums(errors, overlap)
    return float(moving @ moving)


def with_interval(mean: float, squares: float, periods: int, overlap: int, n: int, share: bool) -> Estimate:
    """Returns the estimate, with an interval from its errors' squared moving sums unless the periods are too few."""
    spread = math.sqrt(squares / window_of(overlap))
    if periods < MIN_PERIODS or spread < 1e-12:
        return Estimate(rounded(mean), None, None, n)
    # Taking out the mean uses up about one window, which is two periods.
    margin = _t_95(0.75 * periods) * spread * math.sqrt(periods / (periods - 2))
    low, high = (max(mean - margin, 0), min(mean + margin, 1)) if share else (mean - margin, mean + margin)
    return Estimate(rounded(mean), rounded(low), rounded(high), n)


def _t_95(freedom: float) -> float:
    """Returns Student's 97.5% quantile by its Cornish-Fisher series: within 1% from four degrees of freedom."""
    z = Z_95
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)


def rounded(number: float) -> float:
    """Returns a plain float rounded for publishing, and never a negative zero."""
    return round(float(number), DECIMALS) + 0.0


def returns_of(equity: Floats) -> Floats:
    """Returns an equity curve's daily returns."""
    return equity[1:] / equity[:-1] - 1


def drawdowns(equity: Floats) -> Floats:
    """Returns how far each point of an equity curve is below the peak before it, as a negative fraction."""
    return equity / np.maximum.accumulate(equity) - 1


def sharpe(equity: Floats) -> float | None:
    """Returns the annualised Sharpe ratio of daily returns, with cash earning nothing. None if they do not vary."""
    returns = returns_of(equity)
    if len(returns) < 2 or (deviation := returns.std(ddof=1)) == 0:
        return None
    return float(returns.mean() / deviation * math.sqrt(SESSIONS_A_YEAR))


def deflated_sharpe(equity: Floats, trials: Sequence[float | None]) -> float | None:
    """Returns the chance that the true Sharpe ratio is above 0, allowing for the luck of the best of `trials`.

    After Bailey and López de Prado (2014). Variants of one idea can look alike, so their spread is never taken as
    less than chance alone would give.
    """
    yearly = sharpe(equity)
    returns = returns_of(equity)
    if yearly is None:
        return None
    ratio = yearly / math.sqrt(SESSIONS_A_YEAR)
    count = len(trials)
    by_luck = 0.0
    if count > 1:
        measured = [trial for trial in trials if trial is not None]
        spread = max(variance(measured) / SESSIONS_A_YEAR if len(measured) > 1 else 0, 1 / len(returns))
        best = (1 - np.euler_gamma) * NORMAL.inv_cdf(1 - 1 / count)
        by_luck = math.sqrt(spread) * (best + np.euler_gamma * NORMAL.inv_cdf(1 - 1 / (count * math.e)))
    scores = (returns - returns.mean()) / returns.std()
    skew = (scores**3).mean()
    kurtosis = (scores**4).mean()
    error = math.sqrt(max(1 - skew * ratio + (kurtosis - 1) / 4 * ratio**2, 1e-12) / (len(returns) - 1))
    return NORMAL.cdf((ratio - by_luck) / error)
