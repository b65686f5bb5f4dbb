"""Between an adapter and the lake's tables."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from bokgi.collector.vendors.link import Link
from bokgi.collector.vendors.needs import Delivery
from bokgi.lib.market.guards import designations_date
from bokgi.lib.store.lake.tables import TABLES


def stored_filings(link: Link, table: str, stock: str) -> set[str]:
    """Returns the ids of the stock's filings that the table already has.

    These need no second download. A filing never changes: a correction is a new one.
    """
    return set(link.snapshot().scan(table).filter(pl.col("stock") == stock).select("filing_id").collect().to_series())


def previous_designations(link: Link) -> tuple[dt.date | None, dict[tuple[str, str], dt.date | None]]:
    """Returns the date of the latest recent list of designations, and its first days by (code, kind)."""
    lake = link.snapshot()
    date = designations_date(lake, link.now().date())
    if date is None:
        return None, {}
    rows = lake.scan("designations", date, date).select("code", "kind", "since").collect()
    return date, {(code, kind): since for code, kind, since in rows.iter_rows()}


def deliver_rows(table: str, rows: Sequence[Mapping[str, object]]) -> Iterator[Delivery]:
    """Yields the rows as one delivery for the table, or nothing if there are none."""
    if rows:
        yield {table: pl.DataFrame(rows, schema=TABLES[table].columns)}
