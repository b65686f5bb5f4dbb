"""Lists of themes that people keep by hand, in any of their usual shapes."""

import datetime as dt
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import polars as pl
from polars import col

from bokgi.collector.files.cells import GROUPED_NUMBER, NO_VALUE
from bokgi.collector.files.columns import read_values, require_agreement, require_cells
from bokgi.collector.files.headers import Column, Header
from bokgi.collector.files.reading import FileReport, ImportBatch, join_sentences
from bokgi.collector.files.subjects import date_for, unlisted_code, unwrap_code
from bokgi.collector.files.table_files import PLACE, Sheet, TableFile
from bokgi.domain.calendar import SEOUL
from bokgi.domain.errors import BadInput, Sentence, sentence
from bokgi.domain.resolver import Resolver, spelled_code
from bokgi.lib.market.completeness import list_first_few
from bokgi.lib.store.lake.tables import TABLES

THEMES = TABLES["themes"]
TYPES = pl.Schema({"date": pl.Date(), "theme": pl.String(), "priority": pl.Int64()})
BETWEEN_STOCKS = re.compile(r"[,;/|·ㆍ、\n]|(?<=\d{5}[0-9A-Z])\s+(?=A?\d{4})")
# A theme's own name may have a slash, or a comma within brackets: 2차전지(소재, 부품).
BETWEEN_THEMES = re.compile(r"[,;|\n](?![^(]*\))")
SNAPSHOT_TITLES = ("asof", "기준일", "기준일자")
SHOWN_PROBLEMS = 10
Member = tuple[int, dt.date | None, str, int | None, str]
"""Its place in the file, date, theme, priority and code."""


@dataclass
class _CodeFinder:
    """Turns cells into codes, and gathers every cell that it cannot, so that the user mends them all at once."""

    resolver: Resolver
    problems: list[Sentence] = field(default_factory=list)
    unlisted: list[str] = field(default_factory=list)
    found: dict[str, str] = field(default_factory=dict)

    def code(self, text: str) -> str:
        """Returns the KRX code of a stock that is given by code or by name. Each spelling is looked up once."""
        if text not in self.found:
            self.found[text] = self._look_up(text)
        return self.found[text]

    def _look_up(self, text: str) -> str:
        """Returns the code that a name or a code stands for, and records it if the listing lacks it."""
        if code := unlisted_code(text, self.resolver):
            self.unlisted.append(code)
            return code
        if not self.resolver.korean:
            raise BadInput("error.theme_list_no_code", text=text)
        return self.resolver.find(text).code

    def codes(self, cell: str | None, place: int) -> list[str]:
        """Returns the codes of the stocks in a cell, and notes a problem for each that is unknown."""
        codes = []
        for text in _stocks_in(cell):
            try:
                codes.append(self.code(text))
            except BadInput as error:
                self.problems.append(sentence("error.theme_list_row", place=place, cause=error))
        return codes

    def cross_check(self, code: str, name: str, place: int) -> None:
        """Notes a problem if the name beside a code is that of another listed stock.

        A name that the listing lacks may be an old one. Another stock's is a slip.
        """
        listed = self.resolver.korean.get(code)
        if listed and listed.display_name != name:
            with suppress(BadInput):
                other = self.resolver.find(name)
                if other.code != code and other.delisting_date is None:
                    self.problems.append(
                        sentence(
                            "error.theme_list_other_stock",
                            place=place,
                            code=code,
                            listed=listed.display_name,
                            name=name,
                            other=other.code,
                        )
                    )


def _stocks_in(cell: str | None) -> list[str]:
    """Splits a cell into the codes or names that it holds."""
    text = unwrap_code(unicodedata.normalize("NFC", cell or ""))
    # 5,930 is one code in a number format, or the two codes 000005 and 000930. As it stands, it is refused.
    parts = [text] if re.match(GROUPED_NUMBER, text) else BETWEEN_STOCKS.split(text)
    return [] if text.lower() in NO_VALUE else [unwrap_code(part) for part in parts if part.strip()]


def read_theme_list(sheet: Sheet, header: Header, report: FileReport, batch: ImportBatch) -> pl.DataFrame:
    """Reads a list of themes, by row or by column, into rows of `themes`."""
    report.table = "themes"
    if batch.options.code is not None:
        raise report.refuse(sentence("error.theme_list_has_stocks"))
    read = _read_by_row if header.is_theme_list else _read_by_column
    finder = _CodeFinder(Resolver(batch.known("instruments").collect(), other_names=batch.other_names))
    schema = {PLACE: pl.UInt32(), **TYPES, "code": pl.String()}
    rows = pl.DataFrame(list(read(sheet, header, finder, report, batch)), schema=schema, orient="row")
    if problems := finder.problems:
        shown = join_sentences("error.file_sentences", problems[:SHOWN_PROBLEMS])
        hidden = len(problems) - SHOWN_PROBLEMS
        more = sentence("error.theme_list_more", count=hidden) if hidden > 0 else ""
        raise BadInput("error.theme_list_refused", path=sheet.path, problems=shown, more=more)
    if rows.is_empty():
        raise report.refuse(sentence("error.theme_list_empty"))
    if finder.unlisted and finder.resolver.korean:
        report.findings.append(f"The listing lacks these codes, which were kept: {list_first_few(finder.unlisted)}.")

    if rows["date"].is_not_null().any():
        require_agreement(rows, "date", batch.options.date, report)
        if rows["date"].n_unique() > 1 and header.key_of("date") not in SNAPSHOT_TITLES:
            raise report.refuse(sentence("error.theme_list_dates", column=header.columns["date"].title))
    else:
        today = batch.now.astimezone(SEOUL).date()
        if (day := date_for(report, batch)) is None:
            report.assumptions.append(f"It has no date, so it counts from today, {today}; --date overrides that.")
        rows = rows.with_columns(date=day or today)
    rows = rows.rename({"date": "as_of"}).unique(THEMES.columns.names(), keep="first", maintain_order=True)
    _note_superseded_snapshot(rows, report, batch)
    return rows.select(PLACE, *THEMES.columns)


def _read_by_row(
    sheet: Sheet, header: Header, finder: _CodeFinder, report: FileReport, batch: ImportBatch
) -> Iterator[Member]:
    """Yields the members of a list that has a theme column, and one or more stocks beside it."""
    report.layout = "a list of themes, by row"
    used = {name: header.columns[name] for name in (*TYPES, "code", "name") if header.has(name)}
    report.columns = {name: column.title for name, column in used.items()}
    stocks = [*(used[name] for name in ("code", "name") if name in used), *header.stock_columns]
    if repeated := [column.title for name, column in used.items() if header.repeats(name)]:
        raise report.refuse(sentence("error.theme_list_column_twice", column=repeated[0]))
    further = header.stock_columns
    last = max(column.position for column in stocks)
    if not header.has("code", "name") and not any(header.titles[last + 1 :]):
        # A row may run on past the header, a stock to a cell.
        further += [Column(position, "") for position in range(last + 1, sheet.width)]
    more = {f"stock {number}": column for number, column in enumerate(further, 1)}
    report.columns |= {name: column.title for name, column in more.items() if column.title}
    file = _take_columns(sheet, used | more, batch)

    rows = read_values(file, header, TYPES, report).hstack(file.cells.select(pl.exclude(PLACE, *TYPES)))
    theme_first = used["theme"].position < min(column.position for column in stocks)
    rows = _fill_down(file, rows, sheet, report) if theme_first else _with_a_theme(file, rows, report)
    if header.has("date"):
        rows = rows.with_columns(col("date").forward_fill())
        require_cells(file, rows, ["date"])
    stock_cells = [name for name in (*used, *more) if name not in TYPES]
    rows = report.skip(rows, pl.all_horizontal(col(stock_cells).fill_null("") == ""), "no stock")
    if not theme_first and any(BETWEEN_THEMES.search(theme) for theme in rows["theme"]):
        report.assumptions.append("A stock's cell of themes was split at its commas.")
    for row in rows.iter_rows(named=True):
        place = row[PLACE]
        codes = finder.codes(row.get("code"), place)
        names = _stocks_in(row.get("name"))
        if len(codes) == len(names):
            for code, name in zip(codes, names, strict=True):
                finder.cross_check(code, name, place)
        elif codes and names:
            finder.problems.append(sentence("error.theme_list_counts", place=place, codes=len(codes), names=len(names)))
        codes = codes or finder.codes(row.get("name"), place)
        codes += [code for name in more for code in finder.codes(row[name], place)]
        themes = [row["theme"]] if theme_first else map(str.strip, BETWEEN_THEMES.split(row["theme"]))
        yield from ((place, row["date"], theme, row["priority"], code) for theme in themes if theme for code in codes)


def _read_by_column(
    sheet: Sheet, header: Header, finder: _CodeFinder, report: FileReport, batch: ImportBatch
) -> Iterator[Member]:
    """Yields the members of a list in which each title is a theme, with its stocks beneath it."""
    report.layout = "a list of themes, by column"
    titles = [" ".join(unicodedata.normalize("NFC", title).split()) for title in header.titles]
    if any(map(spelled_code, titles)):
        raise report.refuse(sentence("error.theme_list_no_header"))
    file = _take_columns(
        sheet, {str(position): Column(position, title) for position, title in enumerate(titles)}, batch
    )
    for place, *cells in file.cells.iter_rows():
        for theme, cell in zip(titles, cells, strict=True):
            if cell and not theme:
                raise file.refuse(place, sentence("error.theme_list_no_title", cell=cell))
            yield from ((place, None, theme, None, code) for code in finder.codes(cell, place))


def _take_columns(sheet: Sheet, columns: dict[str, Column], batch: ImportBatch) -> TableFile:
    """Returns the cells of these columns, and passes the file's notes on to the import."""
    file = sheet.take(THEMES, {name: column.position for name, column in columns.items()})
    batch.notes += file.notes
    return file


def _fill_down(file: TableFile, rows: pl.DataFrame, sheet: Sheet, report: FileReport) -> pl.DataFrame:
    """Gives each row with a blank theme the theme above it."""
    if blank := rows["theme"].null_count():
        if sheet.error_cell:
            raise report.refuse(sentence("error.theme_list_formula", cell=sheet.error_cell))
        report.assumptions.append(f"{blank:,} row(s) with a blank theme belong to the theme above them.")
    rows = rows.with_columns(col("theme").forward_fill())
    require_cells(file, rows, ["theme"])
    return rows


def _with_a_theme(file: TableFile, rows: pl.DataFrame, report: FileReport) -> pl.DataFrame:
    """Returns the rows that have a theme, where the themes stand to the right of the stocks.

    There a blank means none, provided that the list does write a theme out again.
    """
    if rows["theme"].has_nulls() and rows["theme"].drop_nulls().is_unique().all():
        place = rows.filter(col("theme").is_null())[PLACE][0]
        raise file.refuse(place, sentence("error.theme_list_blank"))
    return report.skip(rows, col("theme").is_null(), "no theme")


def _note_superseded_snapshot(rows: pl.DataFrame, report: FileReport, batch: ImportBatch) -> None:
    """Reports the earlier snapshot of themes that these rows take the place of, if there is one."""
    day = rows["as_of"][-1]
    earlier = batch.snapshot.latest_day("themes", day)
    if earlier and earlier < day:
        count = batch.snapshot.scan("themes", earlier, earlier).select(col("theme").n_unique()).collect().item()
        report.findings.append(
            f"From {day} its {rows['theme'].n_unique():,} theme(s) stand in place of the {count:,} of {earlier}, "
            "until a later snapshot."
        )
