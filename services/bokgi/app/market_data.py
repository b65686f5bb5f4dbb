"""Filling the lake from files or vendors, keeping the records measured on it, and exporting what was decided."""

import datetime as dt
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from bokgi.domain.errors import data_unavailable
from bokgi.lab.freshness import is_measured
from bokgi.lib.desk import Desk
from bokgi.lib.market.completeness import require_tables
from bokgi.lib.records.statistics import LATEST_SIGNALS, SIGNALS, Statistics
from bokgi.lib.reports.render.chart_script import chart_script
from bokgi.lib.text.words import Words
from bokgi_contracts.core.evidence import SignalRecord

# The importer, the vendors and the lab are slow to load, so each function imports the one that it needs.
if TYPE_CHECKING:
    from bokgi.collector.files.importer import Imported
    from bokgi.collector.files.reading import ImportOptions
    from bokgi.collector.sync.report import SyncReport
    from bokgi.lab.records import Measured

Spinner = Callable[[], AbstractContextManager[object]]
"""What a front end shows while the records are measured."""


def import_market_files(desk: Desk, paths: Sequence[Path], options: "ImportOptions") -> "Imported":
    from bokgi.collector.files.importer import import_files

    imported = import_files(paths, desk.lake, desk.calendar(), options, desk.clock())
    if not options.dry_run:
        # A home needs these made once, and its first run should not wait for that.
        desk.journal.open_runs()
        # The stack's collector cannot write the reports' folder. The first report then makes the copy.
        with suppress(OSError):
            chart_script(desk.reports)
    return imported


def sync_market(
    desk: Desk, kinds: Sequence[str], first: dt.date | None, stocks: Sequence[str], *, refresh: bool
) -> tuple["SyncReport", bool]:
    """Fetches these kinds of data, or all. Returns the report, and whether everything asked for was fetched."""
    from bokgi.collector.sync.runner import kinds_named
    from bokgi.collector.sync.watched_stocks import sync_watched

    named = [kind.name for kind in kinds_named(kinds)] if kinds else []
    wanted = kinds_named([*named, "company_codes"] if "listing" in named else named)
    report = sync_watched(desk, wanted, first, stocks, refresh=refresh, unhurried=True)
    lacks_vendor = any(kind.state == "off" and kind.kind in named for kind in report.kinds)
    return report, report.is_complete and not lacks_vendor


def has_bars(desk: Desk) -> bool:
    return "bars" in desk.lake.manifest().tables


def measure_if_stale(desk: Desk, spinner: Spinner = nullcontext) -> "Measured | None":
    """Measures the records if the data or a strategy has changed since they were last measured."""
    if is_measured(desk):
        return None
    from bokgi.lab.records import measure

    with spinner():
        return measure(desk)


def signal_records(desk: Desk, day: dt.date | None, spinner: Spinner = nullcontext) -> list[SignalRecord]:
    """Returns each signal's record as the agents knew it on `day`, or with every outcome so far."""
    latest = desk.session(None)
    require_tables(desk.snapshot(latest))
    measure_if_stale(desk, spinner)
    statistics = Statistics.latest(desk.journal, day or latest)
    records = statistics.read(SIGNALS if day else LATEST_SIGNALS, list[SignalRecord])
    if not records:
        raise data_unavailable("problem.no_signals", date=str(day or latest))
    return records


def export_book_tables(desk: Desk, folder: Path, strategy: str, words: Words) -> dict[str, int]:
    """Writes a strategy's entries, candidates and verdicts into the folder. Returns the rows in each file."""
    from bokgi.gateway.export import export

    if not desk.lake.manifest().tables:
        raise data_unavailable("problem.empty_lake")
    desk.strategies.get(strategy)  # A misspelt name must not pass for an empty book.
    return export(desk, folder, words, strategy)
