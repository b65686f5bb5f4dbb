"""What a run's report says of old listing files and of the series that D1 lacks, whichever sync left them so."""

import datetime as dt
import os

from polars import col

from bokgi.collector.ledger import listing_file_key, read_ledger
from bokgi.domain.calendar import Calendar
from bokgi.domain.features.macro import NET_LIQUIDITY_PARTS
from bokgi.lib.market.features import Market
from bokgi.lib.store.lake.store import Lake
from bokgi_contracts.core.common import Reason

LISTING_FOLDERS = ("krx", "desc", "delisting")
# A file or two go missing in any month.
USUAL_LAG_SESSIONS = 2
# What D1 expects that FRED has.
FRED_SERIES = (*NET_LIQUIDITY_PARTS, "VIX", "SP500", "SOX", "DGS2", "DGS10", "DFII10", "BAMLH0A0HYM2")
# D1 does without this one, so it is named only when it has stopped.
OPTIONAL_SERIES = "VIX3M"


def listing_notes(lake: Lake, calendar: Calendar, day: dt.date) -> list[Reason]:
    """Returns a note for each part of fdr_cache's listing that was old, or absent, when it was last fetched."""
    ledger = read_ledger(lake)
    marks = {folder: ledger.get(listing_file_key(folder)) for folder in LISTING_FOLDERS}
    listing = ledger.get("listing/market")
    if marks["krx"] is None or listing is None or "fdr_cache" not in listing.vendors:
        return []
    if "krx" in listing.vendors:
        # The exchange's own list of traded stocks comes first.
        del marks["krx"]
    recent = calendar.shift(min(day, listing.last), -USUAL_LAG_SESSIONS)
    notes = []
    for folder, mark in marks.items():
        if mark is None:
            notes.append(Reason(f"note.no_{folder}_file"))
        elif mark.last < recent:
            notes.append(Reason(f"note.old_{folder}_file", {"date": str(mark.last)}))
    return notes


def macro_notes(market: Market, *, online: bool) -> list[Reason]:
    """Returns a note that names the series which D1 lacks and FRED has, with the way to get them."""
    lacking = market.macro_samples.filter(
        col("date") == market.last,
        col("series").is_in([*FRED_SERIES, OPTIONAL_SERIES]),
        col("stale") | (col("value").is_null() & (col("series") != OPTIONAL_SERIES)),
    )
    if lacking.is_empty():
        return []
    last_seen = lacking.select("series", "observed_on").iter_rows()
    names = ", ".join(f"{series} ({observed_on})" if observed_on else series for series, observed_on in last_seen)
    if not online:
        return [Reason("note.d1_lacks_offline", {"series": names})]
    has_key = os.environ.get("BOKGI_FRED_KEY", "").strip()
    return [Reason("note.d1_lacks" if has_key else "note.d1_lacks_key", {"series": names})]
