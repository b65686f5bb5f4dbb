"""One kind's rows on their way into the lake: committed in batches, and marked in the ledger only after that."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl
from polars import col

from bokgi.collector import writer
from bokgi.collector.ledger import Mark, extend_ledger
from bokgi.collector.publication import known_at, known_next_morning
from bokgi.collector.sync.kinds import Kind
from bokgi.domain.errors import BokgiError
from bokgi.lib.desk import Desk
from bokgi.lib.store.lake.tables import INSTANT, TABLES

# An interrupted sync loses no more than this. Committing each reply would rewrite a month's file twenty times.
BATCH_ROWS = 200_000
BATCH_SECONDS = 15
PERIOD_TABLES = ("bars", "indices", "us_bars", "intraday", "stock_flows", "market_flows", "short_sales", "social")


class BatchWriter:
    """Collects one kind's rows and ledger marks from its jobs, and commits them together."""

    def __init__(self, desk: Desk, kind: Kind, chain: Sequence[str]) -> None:
        self.desk = desk
        self.kind = kind
        self.calendar = desk.calendar()
        self.changes: list[writer.Change] = []
        self._chain_ranks = {vendor: rank for rank, vendor in enumerate(chain)}
        self._pending: dict[tuple[int, str], list[pl.DataFrame]] = {}
        self._marks: dict[str, Mark] = {}
        self._lock = threading.RLock()
        self._committed_at = time.monotonic()

    def add(self, table: str, source: str, rows: pl.DataFrame, vendor: str = "") -> None:
        """Adds rows to the batch, and commits the batch if it is large or old."""
        with self._lock:
            rank = self._chain_ranks.get(vendor, 0)
            self._pending.setdefault((rank, table), []).append(rows.with_columns(source=pl.lit(source)))
            full = sum(rows.height for pieces in self._pending.values() for rows in pieces) >= BATCH_ROWS
            if full or time.monotonic() - self._committed_at > BATCH_SECONDS:
                self.commit()

    def withdraw(self, rows: pl.DataFrame) -> None:
        """Takes stored provisional rows out of the kind's table at once. Earlier versions of the lake keep them."""
        with self._lock, self._reporting_disk_errors():
            self._write(self.kind.table, rows.with_columns(superseded_at="known_at"))

    def mark(self, key: str, mark: Mark) -> None:
        """Adds a ledger mark, which is written after the rows that came before it."""
        with self._lock:
            self._marks[key] = mark

    def commit(self) -> None:
        """Writes the waiting rows to the lake, and then their marks to the ledger."""
        with self._lock, self._reporting_disk_errors():
            # Vendor by vendor, in the chain's order: a second opinion has to meet the first.
            for (_, table), pieces in sorted(self._pending.items()):
                rows = pl.concat(pieces)
                self._write(table, rows.unique(TABLES[table].key, keep="last") if len(pieces) > 1 else rows)
            extend_ledger(self.desk.lake, self._marks)
            self._pending = {}
            self._marks = {}
            self._committed_at = time.monotonic()

    @contextmanager
    def _reporting_disk_errors(self) -> Iterator[None]:
        """Turns a failure of the disk into an error for the user."""
        try:
            yield
        except OSError as error:
            raise BokgiError("error.sync_cannot_write", root=self.desk.lake.root, cause=error.strerror) from error

    def _write(self, table: str, rows: pl.DataFrame) -> None:
        """Stamps the rows with when they became known, and writes them."""
        now = self.desk.clock()
        calendar = self.calendar
        stamp = known_next_morning(rows, calendar) if self.kind.next_morning else known_at(table, rows, calendar, now)
        rows = rows.with_columns(known_at=stamp)
        # The bar of a period that has not closed would pass for the whole of it once its hour had come.
        if table in PERIOD_TABLES:
            rows = rows.filter(col("known_at") <= pl.lit(now).cast(INSTANT))
        self.changes += writer.write(self.desk.lake, {table: rows}, fetched_at=now)[1]
