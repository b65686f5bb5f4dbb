"""Whether the lake can answer for a date. A day with missing bars must never get another day's answer."""

import datetime as dt
from collections.abc import Sequence

import polars as pl
from polars import col

from bokgi.domain.calendar import Calendar
from bokgi.domain.errors import data_unavailable
from bokgi.domain.features.prices import SCREEN_BARS, YEAR_BARS
from bokgi.runtime.lake.store import Snapshot
from bokgi.runtime.lake.tables import TABLES
from bokgi_contracts.common import Reason

DATED_TABLES = ("bars", "indices", "macro", "us_bars", "themes", "intraday", "financials", "disclosures", "news")
# Delistings take a handful of stocks from a board in a day. Losing more means that a file is incomplete.
ORDINARY_LOSS_SHARE = 0.02
ORDINARY_LOSS_STOCKS = 3
NAMED = 5


def data_dates(snapshot: Snapshot) -> dict[str, dt.date | None]:
    return {table: snapshot.latest_day(table) for table in DATED_TABLES}


def check_coverage(snapshot: Snapshot, calendar: Calendar, day: dt.date) -> list[Reason]:
    """Raises DATA_UNAVAILABLE, or returns the lesser gaps that the report should mention."""
    if not snapshot.manifest.tables:
        raise data_unavailable("problem.empty_lake")
    for table in ("bars", "indices", "instruments"):
        if table not in snapshot.manifest.tables:
            raise data_unavailable("problem.no_table", table=table)

    starts = min(part.first for part in snapshot.manifest.tables["bars"].values() if part.first)
    window = calendar.sessions(calendar.shift(day, 1 - SCREEN_BARS), day)
    if starts > window[0]:
        earliest = calendar.shift(starts, SCREEN_BARS - 1)
        raise data_unavailable("problem.short_history", starts=str(starts), needed=SCREEN_BARS, earliest=str(earliest))

    year = calendar.sessions(max(starts, calendar.shift(day, 1 - YEAR_BARS)), day)
    dates = set(snapshot.scan("bars", year[0], day).select(col("date").unique()).collect()["date"])
    if day not in dates:
        raise data_unavailable("problem.no_bars", date=str(day), latest=str(snapshot.latest_day("bars")))
    if gaps := [session for session in window if session not in dates]:
        raise data_unavailable("problem.bar_gaps", dates=_some(gaps))
    _check_boards(snapshot, window)
    kospi = set(snapshot.scan("indices", window[0], day).filter(index="KOSPI").select("date").collect()["date"])
    if gaps := [session for session in window if session not in kospi]:
        raise data_unavailable("problem.no_index", dates=_some(gaps[::-1]))

    notes = _stock_notes(snapshot, window[-2], day) + _theme_notes(snapshot, calendar, day)
    if gaps := [session for session in year if session not in dates]:
        notes.append(Reason("note.old_gaps", {"dates": _some(gaps)}))
    return notes


def _check_boards(snapshot: Snapshot, window: Sequence[dt.date]) -> None:
    counts = (
        snapshot.scan("bars", window[0], window[-1])
        .group_by("date")
        .agg((col("market").str.starts_with(board)).sum().cast(pl.Int64).alias(board) for board in ("KOSPI", "KOSDAQ"))
        .collect()
        .unpivot(index="date", variable_name="board", value_name="count")
        .sort("date")
        .with_columns(usual=col("count").shift().over("board"))
    )
    lost = col("usual") - col("count")
    tolerated = (col("usual") * ORDINARY_LOSS_SHARE).clip(lower_bound=ORDINARY_LOSS_STOCKS)
    if (thin := counts.filter((lost > tolerated) | ((lost > 0) & (col("count") == 0)))).height:
        found = thin.row(-1, named=True)
        raise data_unavailable("problem.partial_bars", **{**found, "date": str(found["date"])})


def _stock_notes(snapshot: Snapshot, previous: dt.date, day: dt.date) -> list[Reason]:
    last_bars = snapshot.scan("bars", previous, day).group_by("code").agg(col("date").max())
    stocks = last_bars.join(snapshot.scan("instruments"), on="code", how="left").sort("code").collect()
    delisted = (col("delisting_date") <= day).fill_null(False)
    findings = {
        "note.unlisted_codes": stocks.filter(col("kind").is_null()),
        "note.absent_stocks": stocks.filter(col("date") < day, col("kind") == "common", ~delisted),
    }
    return [
        Reason(key, {"count": rows.height, "codes": _some(rows["code"].to_list())})
        for key, rows in findings.items()
        if rows.height
    ]


def _theme_notes(snapshot: Snapshot, calendar: Calendar, day: dt.date) -> list[Reason]:
    latest = snapshot.latest_day("themes")
    if latest is None:
        return [Reason("note.industries")]
    stale = latest < calendar.shift(day, -(TABLES["themes"].stale_after_sessions or 0))
    return [Reason("note.old_themes", {"date": str(latest)})] if stale else []


def _some(items: Sequence[object]) -> str:
    return ", ".join(map(str, items[:NAMED])) + (", …" if len(items) > NAMED else "")
