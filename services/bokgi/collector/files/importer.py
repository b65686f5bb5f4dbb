"""`bokgi import`: every file is read and checked before the lake is touched, and all commit together."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from polars import col

from bokgi.collector import revisions, writer
from bokgi.collector.files.headers import Header
from bokgi.collector.files.histories import read_history
from bokgi.collector.files.layouts import Reader, choose_reader
from bokgi.collector.files.market_days import former_names, unlisted_stocks
from bokgi.collector.files.reading import FileReport, ImportBatch, ImportOptions, Unidentified, format_figure
from bokgi.collector.files.stored_rows import reconcile_with_lake
from bokgi.collector.files.table_files import PLACE, Sheet, find_files, open_sheet, table_of
from bokgi.collector.files.theme_lists import read_theme_list
from bokgi.collector.publication import known_at
from bokgi.domain.calendar import Calendar
from bokgi.domain.errors import BadInput, did_you_mean, sentence
from bokgi.lib.clock import system_clock
from bokgi.lib.market.dividends import PAY_DATE, impossible_dividends
from bokgi.lib.store.lake.store import Lake, Snapshot
from bokgi.lib.store.lake.tables import TABLES, Table

# A file is compared with all that is stored, whenever it became known.
END_OF_TIME = dt.datetime(2200, 1, 1, tzinfo=dt.UTC)


@dataclass(frozen=True)
class Imported:
    """What an import changed or, in a dry run, would change."""

    lake_version: int
    tables: list[writer.Change]
    notes: list[str]
    files: list[FileReport] = field(default_factory=list)
    dry_run: bool = False


def import_files(
    paths: Sequence[Path],
    lake: Lake,
    calendar: Calendar,
    options: ImportOptions | None = None,
    now: dt.datetime | None = None,
) -> Imported:
    """Reads and checks the files and folders, and stores all their rows in one write."""
    options = options or ImportOptions()
    if options.table and options.table not in TABLES:
        raise BadInput(
            "error.file_no_such_table",
            table=options.table,
            near=did_you_mean(options.table, TABLES),
            tables=", ".join(TABLES),
        )
    batch = ImportBatch(lake.snapshot(END_OF_TIME), calendar, now or system_clock(), options)
    if batch.snapshot.manifest.demo:
        raise BadInput("error.file_into_demo_lake", root=lake.objects.place())
    reports = _read_all(paths, batch)
    tables = {
        name: _without_repeats(TABLES[name], pl.concat(frames, how="diagonal"))
        for name, frames in batch.accepted.items()
    }
    for name in sorted(tables.keys() & {"bars", "indices"}):
        if closed := [day for day in tables[name]["date"].unique().sort() if not calendar.is_session(day)]:
            batch.notes.append(
                f"{name}: has rows on {len(closed)} day(s) that the calendar has as closed, the first {closed[0]}. "
                "If KRX traded then, list them under `open` in calendar.toml."
            )
    if options.dry_run:
        changes = [_preview_change(TABLES[name], rows, batch) for name, rows in tables.items()]
        return Imported(batch.snapshot.manifest.version, changes, batch.notes, reports, dry_run=True)
    version, changes = store_tables(tables, lake, calendar, received=batch.now)
    if tables.keys() & {"dividends", "bars"}:
        batch.notes += _dividend_notes(lake.snapshot(END_OF_TIME), tables)
    return Imported(version, changes, batch.notes, reports)


def _dividend_notes(snapshot: Snapshot, tables: Mapping[str, pl.DataFrame]) -> Iterator[str]:
    """Yields a note on the lake's amounts that their prices cannot bear, and one on the file's impossible pay dates."""
    imported = tables.get("dividends")
    since = None if imported is not None else tables["bars"].select(col("date").min()).item()
    # Bars say nothing new of earlier amounts, unless they are the lake's first.
    if since == snapshot.manifest.first_day("bars"):
        since = None
    if (impossible := impossible_dividends(snapshot, since)).height:
        code, ex_date, amount = impossible.select("code", "ex_date", "amount").row(0)
        yield (
            f"dividends: {impossible.height:,} amount(s) exceed the share's price, such as {format_figure(amount)} for "
            f"{code} on {ex_date}. No account or yield uses them, until you import the right amount."
        )
    if imported is not None and (early := imported.filter(PAY_DATE.ne_missing(col("pay_date")))).height:
        code, ex_date = early.select("code", "ex_date").row(0)
        yield (
            f"dividends: {early.height:,} pay date(s) lie before the ex-date, such as that of {code} on {ex_date}. "
            "They count as unknown."
        )


def _read_all(paths: Sequence[Path], batch: ImportBatch) -> list[FileReport]:
    """Reads every file's rows into `batch`, and returns the report on each."""
    found, skipped = find_files(paths)
    batch.notes += [f"{path.name}: skipped, as it is not Parquet, CSV or Excel." for path in skipped]
    reports = {path: FileReport(str(path)) for path in sorted(found, key=lambda path: table_of(path) is None)}

    @contextmanager
    def handling_refusal(path: Path, stray: type[BadInput]) -> Iterator[None]:
        """Handles a refusal of the file: it is passed over, noted in a dry run, or raised.

        A folder may hold other files too, so one that is refused with `stray` and that nothing names is passed over.
        """
        try:
            yield
        except BadInput as error:
            if isinstance(error, stray) and path not in paths and not table_of(path) and not batch.options.table:
                why = error.worded("en").replace(str(path), "it").removesuffix(" Nothing was imported.")
                batch.notes.append(f"{path.name}: skipped, as {why}")
                del reports[path]
            elif batch.options.dry_run:
                reports[path].refusal = str(error)
            else:
                raise

    # Stocks' names and KRX's closes may come in this same import, so the files that need them wait.
    waiting: dict[Path, tuple[Reader, Sheet]] = {}
    for path, report in list(reports.items()):
        with handling_refusal(path, BadInput):
            sheet = open_sheet(path, batch.options.sheet)
            waiting[path] = choose_reader(sheet, Header(sheet.header), report, batch.options), sheet
            del sheet  # Its cells, as text, are several times the size of the rows.
        if path in waiting and waiting[path][0] not in (read_history, read_theme_list):
            with handling_refusal(path, Unidentified):
                _accept(*waiting.pop(path), report, batch)
    if batch.listings and (new := unlisted_stocks(batch)).height:
        batch.accepted.setdefault("instruments", []).append(new)
        batch.notes.append(
            f"instruments: lacked {new.height:,} of these stocks. They have the name and board of the file's day, and "
            "no industry or delisting date, until `bokgi sync listing`."
        )
    if batch.listings and (renamed := former_names(batch)).height:
        batch.accepted.setdefault("former_names", []).append(renamed)
    for path in list(waiting):
        with handling_refusal(path, Unidentified):
            _accept(*waiting.pop(path), reports[path], batch)
    if not reports:
        raise BadInput("error.file_all_passed_over", path=paths[0], notes=" ".join(batch.notes))
    return list(reports.values())


def _accept(read: Reader, sheet: Sheet, report: FileReport, batch: ImportBatch) -> None:
    """Reads one file, compares it with the lake, and adds its rows to `batch`."""
    rows = read(sheet, Header(sheet.header), report, batch).with_columns(source=pl.lit(f"file:{report.name}"))
    table = TABLES[report.table or ""]
    report.show(rows)
    if batch.options.table not in (None, table.name):
        raise report.refuse(sentence("error.file_other_table", table=table.name, given=batch.options.table))
    if rows.is_empty():
        raise report.refuse(sentence("error.file_nothing_left", findings=" ".join(report.findings)))
    if not report.own_format:
        rows = reconcile_with_lake(table, _without_repeats(table, rows), report, batch)
    batch.accepted.setdefault(table.name, []).append(rows)


def _preview_change(table: Table, rows: pl.DataFrame, batch: ImportBatch) -> writer.Change:
    """Returns what writing these rows would change, without writing them."""
    first, last = (None, None) if table.day is None else rows.select(a=table.day.min(), z=table.day.max()).row(0)
    stored = batch.snapshot.scan(table.name, first, last).collect()
    stored, incoming = (
        frame.select(*table.columns, superseded_at=pl.lit(None, pl.Datetime)) for frame in (stored, rows)
    )
    merged = revisions.merge_corrections(table, stored, incoming)
    return writer.Change(table.name, rows.height, merged.added, merged.replaced)


def store_tables(
    tables: Mapping[str, pl.DataFrame],
    lake: Lake,
    calendar: Calendar,
    *,
    demo: bool = False,
    received: dt.datetime | None = None,
) -> tuple[int, list[writer.Change]]:
    """Stamps each row with when it became known and writes it. Returns the lake's version and the changes."""
    stamped = {
        name: rows.with_columns(known_at=known_at(name, rows, calendar, received)) for name, rows in tables.items()
    }
    manifest, changes = writer.write(lake, stamped, demo=demo)
    return manifest.version, changes


def _without_repeats(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns the rows with exact repeats dropped. Refuses two that have one key and different values."""
    # Counting the keys themselves would take as much memory again as the rows.
    if rows.select(table.key).hash_rows().n_unique() == rows.height:
        return rows
    repeated_key = pl.len().over(table.key) > 1
    rows = rows.unique(table.columns.names(), keep="first", maintain_order=True)
    if (clashes := rows.filter(repeated_key).sort(table.key, maintain_order=True)).height:
        key = ", ".join(f"{name} {clashes[name][0]}" for name in table.key)
        places = clashes.head(2).select(col("source").str.strip_prefix("file:"), PLACE).iter_rows()
        first, second = (sentence("error.file_place", name=name, place=place) for name, place in places)
        raise BadInput("error.file_rows_clash", first=first, second=second, row=key)
    return rows
