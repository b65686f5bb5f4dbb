"""Whether the lake can answer for a date. A day with missing bars must never get another day's answer."""

import datetime as dt
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl
from polars import col

from bokgi.domain.calendar import DAY, Calendar
from bokgi.domain.errors import data_unavailable
from bokgi.domain.features.prices import SCREEN_BARS, YEAR_BARS
from bokgi.lib.market.completeness import first_incomplete_session, list_first_few, require_tables
from bokgi.lib.market.features import Market
from bokgi.lib.store.lake.store import Snapshot
from bokgi.lib.store.lake.tables import CONFLICTING, TABLES
from bokgi_contracts.core.common import Reason

CONFLICT_SESSIONS = 5
DATED_TABLES = ("bars", "indices", "macro", "us_bars", "themes", "intraday", "financials", "disclosures", "news")


class Coverage(NamedTuple):
    """The lesser gaps in a day's data, and the latest day of each table that a discovery reads."""

    notes: tuple[Reason, ...]
    data_dates: dict[str, dt.date | None]


def coverage_of(market: Market) -> Coverage:
    """Checks the market's last day, once. Raises DATA_UNAVAILABLE if there can be no answer."""
    snapshot = market.snapshot

    def check() -> Coverage:
        notes = check_coverage(snapshot, market.calendar, market.last)
        return Coverage(tuple(notes), {table: snapshot.latest_day(table) for table in DATED_TABLES})

    return market.kept("coverage", check)


def check_coverage(snapshot: Snapshot, calendar: Calendar, day: dt.date) -> list[Reason]:
    """Returns the lesser gaps in the day's data, for its report. Raises DATA_UNAVAILABLE if there can be no answer."""
    require_tables(snapshot)
    starts = snapshot.manifest.first_day("bars") or day
    window = calendar.sessions(calendar.shift(day, 1 - SCREEN_BARS), day)
    if starts > window[0]:
        earliest = calendar.shift(starts, SCREEN_BARS - 1)
        raise data_unavailable("problem.short_history", starts=str(starts), needed=SCREEN_BARS, earliest=str(earliest))

    latest = snapshot.latest_day("bars")
    if latest is None or latest < day:
        raise data_unavailable("problem.no_bars", date=str(day), latest=str(latest))
    if fault := first_incomplete_session(snapshot, window):
        raise fault[1]

    last_bars = snapshot.scan("bars", window[0], day).group_by("code").agg(col("date").max())
    stocks = last_bars.collect().join(snapshot.scan("instruments").collect(), on="code", how="left").sort("code")
    rest_of_year = calendar.sessions(max(starts, calendar.shift(day, 1 - YEAR_BARS)), window[0] - DAY)
    return [
        *_stock_notes(stocks, day),
        *_theme_notes(snapshot, calendar, day),
        *_gap_notes(snapshot, rest_of_year, sample=stocks["code"][0]),
    ]


def has_groups(snapshot: Snapshot, day: dt.date) -> bool:
    """Whether stocks can be grouped on this day: by a snapshot of themes, or else by their industries."""
    if snapshot.latest_day("themes", day):
        return True
    listed = (col("delisting_date") > day).fill_null(True)
    described = snapshot.scan("instruments").filter(listed, col("industry").str.strip_chars() != "")
    return described.head(1).collect().height > 0


def source_notes(snapshot: Snapshot, calendar: Calendar, day: dt.date) -> list[Reason]:
    """Returns notes on the provisional and the conflicting figures behind a date."""
    notes = []
    unsettled = snapshot.scan("bars", day, day).filter("provisional").select(col("source").unique().sort()).collect()
    if unsettled.height:
        notes.append(Reason("note.provisional", {"date": str(day), "vendors": ", ".join(unsettled["source"])}))
    for table in ("bars", "indices", "macro"):
        rows = snapshot.scan(table, calendar.shift(day, -CONFLICT_SESSIONS), day).filter(grade=CONFLICTING).collect()
        if rows.height:
            examples = list_first_few([f"{name} {date}" for name, date in rows.select(TABLES[table].key).iter_rows()])
            notes.append(Reason("note.conflicting", {"table": table, "count": rows.height, "examples": examples}))
    return notes


def _stock_notes(stocks: pl.DataFrame, day: dt.date) -> list[Reason]:
    """Returns notes on codes that the listing lacks, and on listed stocks that have no bar on the day.

    `stocks` has the `date` of each stock's last bar, and its row of the listing.
    """
    delisted = (col("delisting_date") <= day).fill_null(False)
    findings = {
        "note.unlisted_codes": stocks.filter(col("kind").is_null()),
        "note.absent_stocks": stocks.filter(col("date") < day, col("kind") == "common", ~delisted),
    }
    return [
        Reason(key, {"count": rows.height, "codes": list_first_few(rows["code"].to_list())})
        for key, rows in findings.items()
        if rows.height
    ]


def _gap_notes(snapshot: Snapshot, sessions: Sequence[dt.date], sample: str) -> list[Reason]:
    """Returns a note on those of these sessions that have no bars, if there are any."""
    if not sessions:
        return []
    # One stock's bars usually settle it, if the `sample` has long been listed, as the lowest code has.
    gaps = set(sessions).difference(snapshot.bars(["date"], sessions[0], sessions[-1], [sample])["date"])
    if gaps:
        gaps -= set(snapshot.scan("bars", min(gaps), max(gaps)).select(col("date").unique()).collect()["date"])
    return [Reason("note.old_gaps", {"dates": list_first_few(sorted(gaps))})] if gaps else []


def _theme_notes(snapshot: Snapshot, calendar: Calendar, day: dt.date) -> list[Reason]:
    """Returns a note if the themes are old, or if industries stand in for them."""
    latest = snapshot.latest_day("themes")
    if latest is None:
        return [Reason("note.industries")] if has_groups(snapshot, day) else []
    stale = latest < calendar.shift(day, -(TABLES["themes"].stale_after_sessions or 0))
    return [Reason("note.old_themes", {"date": str(latest)})] if stale else []
