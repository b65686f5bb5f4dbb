"""What a walk-forward's decisions were worth. Each figure comes with its n, and a pending decision is in none."""

import datetime as dt
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, get_args

import numpy as np

from bokgi.domain.calendar import Calendar
from bokgi.domain.estimates import drawdowns, estimate, rounded, sum_by_session
from bokgi.domain.study_dates import calendar_for
from bokgi.lib.analysis.notebook import stance_of
from bokgi.lib.market.stock_data import StockData
from bokgi.lib.store.lake.store import Snapshot
from bokgi.research.decision import SIDES
from bokgi.research.memory import is_hit
from bokgi_contracts.core.evidence import Estimate
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.results import HORIZON_SESSIONS, Outcome, Rating, Research

OVERLAP = HORIZON_SESSIONS["medium"]
# The share of a stock's sleeve that each rating holds. HOLD and NO_TRADE leave it as it is.
EXPOSURE: dict[Rating, float] = {"BUY": 1, "OVERWEIGHT": 0.5, "SELL": 0}
MIN_CORRELATED = 5


@dataclass(frozen=True)
class Call:
    """A study's rating and its outcome, which is None while its horizon has yet to pass."""

    study: Research[Phrase]
    rating: Rating
    outcome: Outcome | None

    @property
    def excess(self) -> float | None:
        return self.outcome.excess if self.outcome else None


class _ScoredReport(NamedTuple):
    """One analyst's report in a study whose outcome is known."""

    call: Call
    score: int
    confidence: float
    excess: float


@dataclass(frozen=True)
class Scorecard:
    """How a group of decisions fared. `excess` is over the stock's own index, signed by the rating's side."""

    group: str
    decisions: int
    pending: int
    no_trade_share: float | None
    hit_rate: Estimate
    excess: Estimate


@dataclass(frozen=True)
class RatingRow:
    """What followed the decisions that gave one rating."""

    rating: Rating
    decisions: int
    forward_return: Estimate
    excess: Estimate


@dataclass(frozen=True)
class Calibration:
    """Over an analyst's bullish and bearish calls, its mean confidence beside how often it was right."""

    analyst: str
    reports: int
    confidence: float | None
    hit_rate: Estimate
    score_correlation: float | None


@dataclass(frozen=True)
class Sleeve:
    """One stock held as the ratings said, from the close after each, before costs."""

    code: str
    name: str
    decisions: int
    total_return: float
    buy_and_hold: float
    max_drawdown: float
    turnover: float
    """The mean change of exposure a decision."""


@dataclass(frozen=True)
class Evaluation:
    """The result of a walk forward, as `bokgi evaluate --json` prints it."""

    team: str
    judge: str
    first: dt.date
    last: dt.date
    every: int
    undecided: int
    lessons_recalled: int
    before_knowledge_cutoff: int
    overall: Scorecard
    markets: list[Scorecard]
    ratings: list[RatingRow]
    analysts: list[Calibration]
    sleeves: list[Sleeve]


def _mean(values: Iterable[tuple[Call, float | None]], *, share: bool = False) -> Estimate:
    """Returns the mean of the known values, with an interval that allows for overlapping horizons."""
    known = [(call.study.date, float(value)) for call, value in values if value is not None]
    if not known:
        return Estimate()
    days = np.array([day for day, _ in known], "datetime64[D]")
    sessions = np.busday_count(days.min(), days).astype(np.int64)
    return estimate(*sum_by_session(sessions, np.array([value for _, value in known])), OVERLAP, share=share)


def scorecard(group: str, calls: Sequence[Call]) -> Scorecard:
    """Returns the hit rate and mean excess of the calls that took a side and can be scored."""
    sided = [call for call in calls if SIDES[call.rating] and call.excess is not None]
    return Scorecard(
        group=group,
        decisions=len(calls),
        pending=sum(call.outcome is None for call in calls),
        no_trade_share=rounded(sum(call.rating == "NO_TRADE" for call in calls) / len(calls)) if calls else None,
        hit_rate=_mean(((call, is_hit(call.rating, call.excess)) for call in sided), share=True),
        excess=_mean((call, (call.excess or 0) * SIDES[call.rating]) for call in sided),
    )


def by_rating(calls: Sequence[Call]) -> list[RatingRow]:
    """Returns a row for each rating that was given at least once."""
    groups = {rating: [call for call in calls if call.rating == rating] for rating in get_args(Rating)}
    return [
        RatingRow(
            rating,
            len(group),
            _mean((call, call.outcome.stock_return if call.outcome else None) for call in group),
            _mean((call, call.excess) for call in group),
        )
        for rating, group in groups.items()
        if group
    ]


def calibration(calls: Sequence[Call]) -> list[Calibration]:
    """Returns, for each analyst, how its confidence and scores compare with what followed."""
    rows = []
    for analyst in dict.fromkeys(report.analyst for call in calls for report in call.study.analysts):
        scored = [
            _ScoredReport(call, report.score, report.confidence or 0, call.excess)
            for call in calls
            for report in call.study.analysts
            if report.analyst == analyst and report.score is not None and call.excess is not None
        ]
        sided = [item for item in scored if stance_of(item.score) != "neutral"]
        scores = np.array([item.score for item in scored])
        excesses = np.array([item.excess for item in scored])
        varies = len(scored) >= MIN_CORRELATED and scores.std() > 0 and excesses.std() > 0
        rows.append(
            Calibration(
                analyst=analyst,
                reports=len(scored),
                confidence=rounded(sum(item.confidence for item in sided) / len(sided)) if sided else None,
                hit_rate=_mean(((call, (score - 50) * excess > 0) for call, score, _, excess in sided), share=True),
                score_correlation=rounded(np.corrcoef(scores, excesses)[0, 1]) if varies else None,
            )
        )
    return rows


def sleeves(calls: Sequence[Call], snapshot: Snapshot, every: int, krx: Calendar) -> list[Sleeve]:
    """Returns, for each stock, what following its ratings would have earned. `calls` are in date order."""
    codes = sorted({call.study.instrument.code for call in calls})
    stocks = ([call for call in calls if call.study.instrument.code == code] for code in codes)
    return [_sleeve(group, snapshot, every, calendar_for(group[0].study.instrument, krx)) for group in stocks]


def _sleeve(calls: Sequence[Call], snapshot: Snapshot, every: int, calendar: Calendar) -> Sleeve:
    """Simulates holding one stock as its ratings said, until `every` sessions after the last took effect."""
    listing = calls[0].study.instrument
    exposures = [0.0]
    for call in calls:
        before = exposures[-1]
        exposures.append(before / 2 if call.rating == "UNDERWEIGHT" else EXPOSURE.get(call.rating, before))
    # A rating is acted on during the next session, so it earns from the session after that.
    starts = [calendar.shift(call.study.date, 2) for call in calls]
    end = calendar.shift(starts[-1], every)
    history_days = (snapshot.as_of.date() - calls[0].study.date).days
    bars = StockData(snapshot, listing.code, listing.country == "KR").bars(history_days)
    days = [(day, ret or 0) for day, ret in bars.select("date", "ret").iter_rows() if starts[0] <= day < end]
    returns = np.array([0, *(ret for _, ret in days)])
    exposure = np.array([0, *(exposures[bisect_right(starts, day)] for day, _ in days)])
    equity = np.cumprod(1 + exposure * returns)
    return Sleeve(
        code=listing.code,
        name=listing.display_name,
        decisions=len(calls),
        total_return=rounded(equity[-1] - 1),
        buy_and_hold=rounded(np.prod(1 + returns) - 1),
        max_drawdown=rounded(drawdowns(equity).min()),
        turnover=rounded(sum(abs(after - before) for before, after in pairwise(exposures)) / len(calls)),
    )
