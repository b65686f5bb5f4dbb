"""Joining to each day what was known on its evening."""

import datetime as dt

import polars as pl
from polars import col

# A day's decisions are made at 20:00 in Seoul. What comes in the four hours after that belongs to the next day.
AFTER_DECISION = dt.timedelta(hours=4, microseconds=-1)


def first_evening(instant: pl.Expr) -> pl.Expr:
    """Returns the first date by whose 20:00 this instant, which is in Seoul's zone, had come."""
    return (instant.dt.replace_time_zone(None) + AFTER_DECISION).dt.date()


def with_latest(rows: pl.DataFrame, states: pl.DataFrame, by: str = "stock") -> pl.DataFrame:
    """Adds to each row the columns of its stock's latest state, going by the row's `date` and the state's `since`.

    `rows` is sorted by stock and date. Of states that begin on one day the last counts. Without any, all is null.
    """
    # One sorted integer key is several times faster than an as-of join by groups.
    ordered = states.sort(by, "since", maintain_order=True)
    starts = ordered.select(key=_key(by, "since"), owner=by).with_row_index("state")
    found = rows.select(by, key=_key(by, "date")).join_asof(starts, on="key", check_sortedness=False)
    state = found.select(pl.when(col("owner") == col(by)).then("state")).to_series()
    return rows.hstack(ordered.select(pl.exclude(by, "since").gather(state)))


def _key(by: str, date: str) -> pl.Expr:
    return col(by).cast(pl.Int64) * 2**32 + col(date).cast(pl.Int64)
