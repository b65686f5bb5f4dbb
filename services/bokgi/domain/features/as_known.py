"""Joining to each day what was known on its evening."""

import datetime as dt

import polars as pl
from polars import col

from bokgi.domain.calendar import DAY, DISCOVERY_CUTOFF

# Unchanged since 1988.
SEOUL_OFFSET = dt.timedelta(hours=9)
# What comes this late in the day, after its cutoff, belongs to the next.
AFTER_CUTOFF = DAY - dt.timedelta(hours=DISCOVERY_CUTOFF.hour, minutes=DISCOVERY_CUTOFF.minute, microseconds=1)


def seoul_date(instant: pl.Expr) -> pl.Expr:
    """Returns the date in Seoul at an instant. Looking up each row's offset would take ten times as long."""
    return (instant.cast(pl.Datetime("us")) + SEOUL_OFFSET).dt.date()


def first_evening(instant: pl.Expr) -> pl.Expr:
    """Returns the first date by whose 20:00 in Seoul this instant had come."""
    return seoul_date(instant + AFTER_CUTOFF)


def with_latest(rows: pl.DataFrame, states: pl.DataFrame, by: str = "stock") -> pl.DataFrame:
    """Adds to each row the columns of its stock's latest state, going by the row's `date` and the state's `since`.

    Of states that begin on one day the last counts. Before the first, the columns are null.
    """
    # A search on one integer key is several times faster than an as-of join by groups, and takes rows in any order.
    ordered = states.sort(by, "since", maintain_order=True)
    begun = (
        ordered.select(_key(by, "since")).to_series().search_sorted(rows.select(_key(by, "date")).to_series(), "right")
    )
    previous = pl.select(pl.when(begun > 0).then(begun - 1)).to_series()
    state = pl.select(pl.when(ordered[by].gather(previous) == rows[by]).then(previous)).to_series()
    return rows.hstack(ordered.select(pl.exclude(by, "since").gather(state)))


def _key(by: str, date: str) -> pl.Expr:
    return col(by).cast(pl.Int64) * 2**32 + col(date).cast(pl.Int64)
