"""The state of one import: its options, the rows accepted so far, and the report on each file."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl
from polars import col

from bokgi.collector.files.table_files import PLACE
from bokgi.domain.calendar import Calendar
from bokgi.domain.errors import BadInput, Sentence, sentence
from bokgi.domain.resolver import Resolver
from bokgi.lib.market.former_names import other_names
from bokgi.lib.store.lake.store import Snapshot
from bokgi.lib.store.lake.tables import TABLES
from bokgi.lib.text.words import Words

EXAMPLE_ROWS = 5


class Unidentified(BadInput):
    """Nothing says what the file holds, or of which stock or day."""


@dataclass(frozen=True)
class ImportOptions:
    """The options of `bokgi import`."""

    code: str | None = None
    date: dt.date | None = None
    table: str | None = None
    sheet: str | None = None
    overwrite: bool = False
    dry_run: bool = False


@dataclass(frozen=True)
class Skipped:
    """Rows that were left out for one reason, with the numbers of the first few."""

    reason: str
    rows: int
    first_places: list[int]


@dataclass
class FileReport:
    """The report on how one file was read."""

    file: str
    table: str | None = None
    layout: str | None = None
    own_format: bool = False
    """It names its table and has that table's columns, so it corrects stored rows."""
    columns: dict[str, str] = field(default_factory=dict)
    """The file's title for each column that was used."""
    units: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    rows: int = 0
    first_rows: list[dict[str, object]] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    refusal: str | None = None
    """Only a dry run goes on after one."""

    def refuse(self, problem: Sentence, kind: type[BadInput] = BadInput) -> BadInput:
        """Returns the error that refuses this file. `problem` follows the file's name."""
        return kind("error.file_refused", path=self.file, problem=problem)

    def skip(self, rows: pl.DataFrame, where: pl.Expr, reason: str) -> pl.DataFrame:
        """Returns the rows without those that meet `where`, and reports those as skipped."""
        where = where.fill_null(False)
        if (left_out := rows.filter(where)).height:
            self.skipped.append(Skipped(reason, left_out.height, left_out[PLACE].sort().head(EXAMPLE_ROWS).to_list()))
        return rows.filter(~where)

    def show(self, rows: pl.DataFrame) -> None:
        """Puts the number of rows, and the first few, in the report."""
        shown = [name for name in TABLES[self.table or ""].columns if name in rows]
        self.rows = rows.height
        self.first_rows = rows[rows[PLACE].arg_sort().head(EXAMPLE_ROWS)].select(shown).to_dicts()

    @property
    def name(self) -> str:
        return Path(self.file).name


@dataclass
class ImportBatch:
    """The lake, and the files of this import that have been accepted so far."""

    snapshot: Snapshot
    calendar: Calendar
    now: dt.datetime
    options: ImportOptions
    accepted: dict[str, list[pl.DataFrame]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    listings: list[pl.DataFrame] = field(default_factory=list)
    """The date, code, name and market of the stocks in files of whole sessions."""

    def known(self, table: str, first: dt.date | None = None, last: dt.date | None = None) -> pl.LazyFrame:
        """Returns the table's rows as they would be after the files accepted so far."""
        spec = TABLES[table]
        stored = self.snapshot.scan(table, first, last).select(spec.columns.names())
        if table not in self.accepted:
            return stored
        accepted = pl.concat(rows.lazy().select(spec.columns.names()) for rows in self.accepted[table])
        if spec.day is not None:
            accepted = accepted.filter(spec.day.is_between(first or dt.date.min, last or dt.date.max))
        return pl.concat([accepted.unique(spec.key), stored.join(accepted, on=spec.key, how="anti")])

    @cached_property
    def resolver(self) -> Resolver:
        """Looks stocks up in the listings, including those that this import brings."""
        symbols = self.known("us_bars").select(col("symbol").unique()).collect().to_series()
        korean = self.known("instruments").collect()
        return Resolver(korean, self.known("us_instruments").collect(), symbols, self.other_names)

    def other_names(self) -> pl.DataFrame:
        """Returns the other names of stocks, including those that this import brings."""
        return other_names(self.known)


def in_english(text: Sentence) -> str:
    """Returns the sentence as a report's notes and findings have it, which is in English."""
    return Words("en").sentence(text)


def join_sentences(key: str, parts: Sequence[Sentence]) -> Sentence:
    """Returns the parts as one sentence. The catalogue's `key` joins a `first` part to the `rest`."""
    first, *rest = parts
    return sentence(key, first=first, rest=join_sentences(key, rest)) if rest else first


def format_figure(value: object) -> str:
    """Returns a value for a message: a number with separators and at most four decimals, or "empty"."""
    if isinstance(value, int | float):
        return f"{value:,.4f}".rstrip("0").removesuffix(".")
    return "empty" if value is None else str(value)


def describe_span(days: Sequence[dt.date] | pl.Series) -> str:
    """Returns "on" the day, or on how many days from the first to the last."""
    first = min(days)
    last = max(days)
    return f"on {first}" if first == last else f"on {len(days):,} days from {first} to {last}"
