"""What foreigners and institutions bought and sold of each stock."""

import datetime as dt
from collections.abc import Sequence

import polars as pl
from polars import col

from bokgi.lib.store.lake.store import Snapshot


def read_net_buying(snapshot: Snapshot, sessions: Sequence[dt.date]) -> pl.DataFrame:
    """Returns `code`, `foreign` and `institution`: net buying in won, for the stocks known on all of these sessions.

    It is published in shares, and valued here at each day's close.
    """
    span = (sessions[0], sessions[-1])
    return (
        snapshot.scan("stock_flows", *span)
        .join(snapshot.scan("bars", *span).select("date", "code", "close"), on=["date", "code"])
        .select(
            "code", foreign=col("foreign_net_shares") * col("close"), institution=col("inst_net_shares") * col("close")
        )
        .drop_nulls()
        .group_by("code")
        .agg(col("foreign", "institution").sum(), days=pl.len())
        .filter(days=len(sessions))
        .drop("days")
        .sort("code")
        .collect()
    )
