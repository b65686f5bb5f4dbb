"""Who is buying: foreigners, institutions and short sellers, each against the shares that traded."""

import polars as pl

from bokgi.domain.phrases import phrase
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.notebook import Notebook, pull

HISTORY_DAYS = 45
STALE_SESSIONS = 3
BUYERS = {"foreign": ("foreign_net_shares", 14), "institutions": ("inst_net_shares", 10)}
HEAVY_SHORTING = 0.08


def fill_notebook(dossier: Dossier) -> Notebook:
    """Returns the flow analyst's notebook. It has no findings for a US stock, or without recent flows."""
    note = Notebook("flow")
    if not dossier.korean:
        note.add_gap("flow.us")
        return note
    flows = dossier.data.flows(HISTORY_DAYS)
    recent = flows.filter(pl.col("date") >= dossier.calendar.shift(dossier.date, -STALE_SESSIONS))
    # Short sales come from another source, and being current must not make old flows pass for today's.
    stale = [name for name in flows.columns if not recent[name].count()]
    flows = flows.with_columns(pl.lit(None, flows.schema[name]).alias(name) for name in stale)
    if not flows["foreign_net_shares"].count() and not flows["inst_net_shares"].count():
        note.add_gap("flow.none", stock=dossier.listing.code)
        return note
    # Volume as it traded, since the flows are not adjusted for splits.
    traded = dossier.snapshot.scan("bars", flows["date"][0], flows["date"][-1]).filter(code=dossier.listing.code)
    days = traded.select("date", "volume").collect().join(flows, on="date", how="left").sort("date")
    note.as_of, note.grade = flows.drop_nulls("grade").select("date", "grade").row(-1)
    note.summary = phrase("flow.summary")
    for buyer, (column, points) in BUYERS.items():
        note.record("change", **{f"{buyer}_{size}d": _share_of_volume(days, column, size) for size in (5, 20)})
        if note.has(f"{buyer}_5d"):
            week = note[f"{buyer}_5d"]
            month = note[f"{buyer}_20d"]
            leaning = pull(week, 0.15, points / 2) + pull(month or 0, 0.1, points)
            note.add_finding("flow.week" if month is None else "flow.net", leaning, buyer=buyer, week=week, month=month)
    note.record(
        "share", foreign_ownership=next((value / 100 for value in flows["foreign_pct"].drop_nulls().tail(1)), None)
    )
    note.grade = "single-source"
    note.record(
        "share",
        short_5d=_share_of_volume(days, "short_shares", 5),
        short_20d=_share_of_volume(days, "short_shares", 20),
    )
    if note.has("short_5d"):
        note.add_finding("flow.short", -8 if note["short_5d"] >= HEAVY_SHORTING else 0, "short_5d", "short_20d")
    else:
        note.add_gap("flow.no_short")
    if not note.findings:
        note.add_gap("flow.none", stock=dossier.listing.code)
    return note


def _share_of_volume(days: pl.DataFrame, column: str, size: int) -> float | None:
    """Returns the column's sum over its last `size` sessions as a share of their volume. None if one lacks it."""
    last = days.filter(pl.col("date") <= pl.col("date").filter(pl.col(column).is_not_null()).max()).tail(size)
    volume = float(last["volume"].sum())
    return float(last[column].sum()) / volume if last[column].count() == size and volume else None
