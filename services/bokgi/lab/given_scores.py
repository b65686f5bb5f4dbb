"""Scores that a caller has worked out: checking them, and finding the sessions that they can be tested on."""

import datetime as dt
import hashlib
from collections.abc import Callable

import polars as pl
from polars import col

from bokgi.domain.calendar import FIRST_YEAR, Calendar
from bokgi.domain.errors import BadInput
from bokgi.domain.portfolio import decision_days
from bokgi.domain.strategy import GIVEN, Portfolio, Strategy

COLUMN_TYPES: dict[str, Callable[[pl.DataType], bool]] = {
    "date": lambda dtype: dtype == pl.Date,
    "code": lambda dtype: dtype == pl.String,
    "score": lambda dtype: dtype.is_numeric(),
}


def checked_scores(scores: object, calendar: Calendar, today: dt.date) -> pl.DataFrame:
    """Returns a frame of date, code and score as a backtest reads it: sorted, and without the null scores.

    Raises BadInput, with the first row at fault, if it is anything else.
    """
    if not isinstance(scores, pl.DataFrame):
        raise BadInput("error.scores_not_frame", kind=f"{type(scores).__module__}.{type(scores).__name__}")
    if missing := [name for name in COLUMN_TYPES if name not in scores.columns]:
        raise BadInput("error.scores_columns", missing=", ".join(missing), columns=", ".join(scores.columns) or None)
    for name, is_right in COLUMN_TYPES.items():
        if not is_right(scores.schema[name]):
            raise BadInput(f"error.scores_{name}_type", dtype=str(scores.schema[name]))
    rows = scores.select("date", "code", col("score").cast(pl.Float64)).sort("date", "code")
    days = rows["date"].drop_nulls().unique()
    sessions = [day for day in days if day.year >= FIRST_YEAR and day <= today and calendar.is_session(day)]
    faults = {
        "error.scores_no_key": col("date").is_null() | col("code").is_null(),
        "error.scores_code_wrong": ~col("code").str.contains("^[0-9A-Z]{6}$"),
        "error.scores_repeated": (col("date") == col("date").shift()) & (col("code") == col("code").shift()),
        "error.scores_not_finite": ~col("score").is_finite(),
        "error.scores_not_session": ~col("date").is_in(pl.Series(sessions, dtype=pl.Date).implode()),
    }
    for key, is_wrong in faults.items():
        if (wrong := rows.filter(is_wrong)).height:
            raise BadInput(key, count=wrong.height, **wrong.row(0, named=True))
    if not rows["score"].count():
        raise BadInput("error.scores_empty")
    return rows.drop_nulls("score").rename({"score": GIVEN})


def scores_digest(scores: pl.DataFrame) -> str:
    """Returns a hash of checked scores, by which each set counts as a try of its own."""
    return hashlib.sha256(scores.write_csv().encode()).hexdigest()[:16]


def scored_range(
    scores: pl.DataFrame, rules: Strategy | Portfolio, first: dt.date, last: dt.date, calendar: Calendar, *, trim: bool
) -> tuple[dt.date, dt.date]:
    """Returns the range from its first score on. With `trim`, it ends when the last scores have had their turn.

    Raises BadInput if it has no score, or if a portfolio would have to decide without any.
    """
    given = scores["date"].unique().sort()
    scored = {day for day in given if first <= day < last}
    if not scored:
        raise BadInput("error.scores_out_of_range", starts=given[0], ends=given[-1], first=first, last=last)
    first = min(scored)
    if isinstance(rules, Strategy):
        sold = calendar.shift(max(scored), rules.trade.hold_sessions + 1)
        return first, min(last, sold) if trim else last
    decisions = decision_days(calendar.sessions(first, last), rules.portfolio, calendar)
    if trim and (decided := scored.intersection(decisions)):
        latest = max(decided)
        last = next((calendar.shift(day, -1) for day in decisions if latest < day < last), last)
    if missing := [day for day in decisions if day < last and day not in scored]:
        raise BadInput("error.scores_miss_decisions", count=len(missing), date=missing[0])
    return first, last
