"""Finding and opening a user's table files, up to the point where each cell has a column."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from charset_normalizer import from_bytes
from polars import col

from bokgi.collector.files.headers import is_known
from bokgi.collector.files.limits import check_size
from bokgi.collector.files.parquet import read_parquet
from bokgi.domain.errors import BadInput, BokgiError, Sentence, did_you_mean, sentence
from bokgi.lib.store.lake.tables import TABLES, Table

MAX_FILE_BYTES = 2 * 1024**3
SUFFIXES = (".parquet", ".csv", ".tsv", ".xlsx", ".xls")
# How an Excel workbook begins, in the old format and in the new.
WORKBOOK_SIGNATURES = (b"\xd0\xcf\x11\xe0", b"PK\x03\x04")
HTML_TABLE = re.compile(r"<table[\s>]", re.IGNORECASE)
# In lower case and without spaces or square brackets.
TOTAL = (
    r"(.*(합계|총계|소계)|계|총액|전체|평균|(account|grand|sub|positions|transactions)?totals?|sum|average)(\(.*\))?:?"
)
SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 30
HEADER_SEARCH_CHARACTERS = 100_000
LONGEST_TITLE = 300
# The table's name, then anything that is not a letter: bars.csv, bars_2025.csv, "bars (1).csv".
FILE_NAME = re.compile(rf"({'|'.join(TABLES)})(?![a-z])", re.IGNORECASE)
PLACE = "place in file"
COLUMN_NAMES = {name for table in TABLES.values() for name in table.columns}
HeaderScorer = Callable[[Sequence[str]], tuple[int, int]]


@dataclass
class TableFile:
    """A file's cells under a table's column names, not yet typed."""

    path: Path
    table: Table
    cells: pl.DataFrame
    """The table's columns as the file has them, and each row's number in `PLACE`."""
    separator: str | None = None
    notes: list[str] = field(default_factory=list)

    def refuse(self, place: int, problem: Sentence | BokgiError | str) -> BadInput:
        """Returns the error that refuses the file for a problem in the row numbered `place`."""
        return BadInput("error.file_row_refused", path=self.path, place=place, problem=problem)


@dataclass
class Sheet:
    """A file's header and the rows beneath it, before any column has a meaning."""

    path: Path
    header: list[str]
    rows: pl.LazyFrame
    """`PLACE`, then the columns by position: "0", "1" and so on, perhaps beyond the header's last."""
    width: int
    separator: str | None = None
    last_line: str = ""
    """What follows a text file's last line ending."""
    error_cell: str | None = None
    notes: list[str] = field(default_factory=list)
    above: list[str] = field(default_factory=list)
    """The cells of the row just above the header."""
    header_place: int = 0

    @property
    def names(self) -> list[str]:
        """The titles in lower case and with underscores, as a table's columns are named."""
        return [_as_column_name(title) for title in self.header]

    def lacks(self, table: Table) -> list[str]:
        """Returns the table's required columns that the header does not have."""
        at_hand = {*self.names, *table.optional}
        return [name for name in table.columns if name not in at_hand]

    def opening(self, rows: int) -> list[tuple[object, ...]]:
        """Returns the cells of the first rows."""
        with _refusing_damage(self.path):
            return self.rows.head(rows).drop(PLACE).collect().rows()

    def leave_out_totals(self, position: int) -> None:
        """Takes out the rows that are labelled as totals and have no digit in the column at `position`."""
        if self.path.suffix.lower() == ".parquet":
            return
        cells = (col(str(at)).replace("", None) for at in range(self.width))
        label = pl.coalesce(cells).str.to_lowercase().str.replace_all(r"[\s\[\]]", "")
        with _refusing_damage(self.path):
            rows = self.rows.collect()
        unnumbered = rows.filter(~col(str(position)).fill_null("").str.contains(r"\d"))
        totals = unnumbered.filter(label.str.contains(f"^{TOTAL}$"))[PLACE].to_list()
        self.rows = rows.lazy()
        self.leave_out(totals)
        if totals:
            self.notes.append(f"{self.path.name}: left out {len(totals)} row(s) of totals, the first row {totals[0]}.")

    def leave_out(self, places: Sequence[int]) -> None:
        """Takes out the rows with these numbers."""
        if places:
            if self.rows.select(col(PLACE).last()).collect().item() in places:
                self.last_line = ""
            self.rows = self.rows.filter(~col(PLACE).is_in(places))

    def take(self, table: Table, positions: Mapping[str, int]) -> TableFile:
        """Returns the cells of the columns at these positions, under these names.

        Refuses a file without rows, and a text file with an overlong or cut-off row.
        """
        spare = [str(at) for at in range(len(self.header), self.width) if at not in positions.values()]
        with _refusing_damage(self.path):
            # The streaming engine would copy every cell.
            rows = self.rows.collect(engine="in-memory")
        if rows.is_empty():
            raise BadInput("error.file_no_rows", path=self.path)
        cells = rows.select(PLACE, *(col(str(position)).alias(name) for name, position in positions.items()))
        file = TableFile(self.path, table, cells, self.separator, list(self.notes))
        if self.separator is None:
            return file

        if spare and (overlong := rows.filter(pl.any_horizontal(col(spare) != ""))).height:
            raise file.refuse(overlong[PLACE][0], sentence("error.file_row_overlong", separator=self.separator))
        if self.last_line.strip():
            # An odd quote closes a cell that began on an earlier line, so this line is only part of its row.
            whole_row = self.last_line.count('"') % 2 == 0
            needed = min(max(positions.values()) + 1, len(self.header))
            lacks_cells = whole_row and len(_split(self.last_line, self.separator)) < needed
            if lacks_cells or (positions.get("code") == len(self.header) - 1 and _last_code_is_short(cells["code"])):
                raise file.refuse(cells[PLACE][-1], sentence("error.file_row_cut_off"))
            file.notes.append(f"{self.path.name}: the last row has no line ending. Check that the file is not cut off.")
        return file


def table_of(path: Path) -> Table | None:
    """Returns the table that the file is named for, if any."""
    match = FILE_NAME.match(path.name)
    return TABLES[match[1].lower()] if match and path.suffix.lower() in SUFFIXES else None


def find_files(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Returns the table files among `paths` and directly inside its folders, and the files passed over there."""
    found: list[Path] = []
    skipped: list[Path] = []
    for path in paths:
        if not path.exists():
            raise BadInput("error.file_missing", path=path)
        # Excel keeps a lock file, ~$name.xlsx, beside an open workbook.
        inside = (file for file in path.iterdir() if not file.name.startswith((".", "~$"))) if path.is_dir() else [path]
        files = sorted(inside)
        tabular = [file for file in files if file.is_file() and file.suffix.lower() in SUFFIXES]
        if not tabular:
            key = "error.file_folder_without_tables" if path.is_dir() else "error.file_wrong_suffix"
            raise BadInput(key, path=path, suffixes=", ".join(SUFFIXES))
        found += tabular
        skipped += [file for file in files if file not in tabular and file.suffix != ".md"]
    return list(dict.fromkeys(found)), skipped


def open_sheet(path: Path, name: str | None = None, scorer: HeaderScorer | None = None) -> Sheet:
    """Opens a Parquet, Excel, HTML or text file, and finds its header.

    `name` chooses among a workbook's sheets. `scorer` scores a row as the header, for a file that is not for the lake.
    """
    size = path.stat().st_size
    if size == 0:
        raise BadInput("error.file_empty", path=path)
    if size > MAX_FILE_BYTES:
        raise BadInput("error.file_too_large", path=path, gigabytes=MAX_FILE_BYTES // 1024**3)
    scorer = scorer or _header_score
    with _refusing_damage(path):
        match path.suffix.lower():
            case ".parquet":
                rows = read_parquet(path)
                return Sheet(path, rows.columns, _by_position(rows).with_row_index(PLACE, 1), rows.width)
            case ".xlsx":
                return _open_workbook(path, name, scorer)
            case ".xls":
                return _open_xls(path, name, scorer)
        return _open_text(path, _read_text(path), scorer)


def take_table_columns(sheet: Sheet, table: Table, supplied: Mapping[str, str] = {}) -> TableFile:
    """Returns the cells of a sheet whose header has the table's own names. `supplied` fills columns that it lacks."""
    names = sheet.names
    others = [name for name in names if name and name not in table.columns]
    for name in table.columns:
        if names.count(name) > 1:
            raise BadInput("error.file_column_twice", path=sheet.path, column=name)
        if name in sheet.lacks(table) and name not in supplied:
            raise BadInput(
                "error.file_lacks_column",
                path=sheet.path,
                column=name,
                near=_is_it(name, others),
                table=table.name,
                columns=", ".join(table.columns),
            )
    if dated := [name for name in ("date", "ts") if name in table.columns and name in names]:
        sheet.leave_out_totals(names.index(dated[0]))
    file = sheet.take(table, {name: names.index(name) for name in table.columns if name in names})
    file.cells = file.cells.with_columns(pl.lit(value).alias(name) for name, value in supplied.items())
    if others:
        file.notes.insert(0, f"{sheet.path.name}: ignored the columns {', '.join(others)}.")
    return file


def _is_it(column: str, titles: Sequence[str]) -> Sentence | str:
    """Returns a question that names the title most like the missing column, or "" if none is like it."""
    near = did_you_mean(column, titles)
    return sentence("error.file_is_it", **near.values) if isinstance(near, Sentence) else ""


def _as_column_name(title: str) -> str:
    return re.sub(r"[\s-]+", "_", title.strip().lower())


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    """Turns an error of polars or of the CSV reader into a refusal of the file."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, csv.Error) as error:
        detail = str(error).splitlines()[0][:200]
        raise BadInput("error.file_damaged", path=path, detail=detail) from error


def _by_position(rows: pl.DataFrame) -> pl.LazyFrame:
    """Returns the rows with their columns named "0", "1" and so on."""
    return rows.lazy().select(pl.nth(position).alias(str(position)) for position in range(rows.width))


def _without_blank_rows(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Returns the rows that are not blank, with their cells trimmed."""
    cells = pl.exclude(PLACE)
    return rows.with_columns(cells.str.strip_chars()).filter(pl.any_horizontal(cells != ""))


def _header_score(cells: Sequence[str]) -> tuple[int, int]:
    """Scores how much a row looks like the header: by its known titles, or else by its filled cells.

    A title may stand above the header.
    """
    known = {cell for cell in cells if is_known(cell) or _as_column_name(cell) in COLUMN_NAMES}
    return len(known), 0 if known else sum(bool(cell.strip()) for cell in cells)


def _open_xls(path: Path, wanted: str | None, score_header: HeaderScorer) -> Sheet:
    """Opens a file named .xls, which is what sites call a workbook, a web page and delimited text alike."""
    from bokgi.collector.files.html_tables import read_html_tables

    with path.open("rb") as file:
        if file.read(4) in WORKBOOK_SIGNATURES:
            return _open_workbook(path, wanted, score_header)
    text = _read_text(path)
    if not HTML_TABLE.search(text):
        return _open_text(path, text, score_header)
    # The parser closes what a cut-off page leaves open, and so would read half a number.
    if text.lower().rfind("</table") < text.lower().rfind("<td"):
        raise BadInput("error.file_not_workbook", path=path)
    return _choose_sheet(path, read_html_tables(path, text), wanted, score_header)


def _open_workbook(path: Path, wanted: str | None, score_header: HeaderScorer) -> Sheet:
    from bokgi.collector.files.workbook import read_workbook

    sheets, error_cell = read_workbook(path)
    return _choose_sheet(path, sheets, wanted, score_header, error_cell)


def _choose_sheet(
    path: Path,
    sheets: Mapping[str, pl.DataFrame],
    wanted: str | None,
    score_header: HeaderScorer,
    error_cell: str | None = None,
) -> Sheet:
    """Opens the `wanted` sheet, or else the only one that looks like a table."""
    if not sheets:
        raise BadInput("error.file_no_rows", path=path)
    titles = pl.all().fill_null("").str.head(LONGEST_TITLE)
    openings = {name: rows.head(HEADER_SEARCH_LINES).select(titles).rows() for name, rows in sheets.items()}
    headers = {name: max(rows, key=score_header) for name, rows in openings.items()}
    tabular = [name for name, header in headers.items() if score_header(header)[0] > 1] or list(sheets)
    if wanted not in sheets and (wanted or len(tabular) > 1):
        raise BadInput("error.file_choose_sheet", path=path, sheets=", ".join(map(repr, sheets)))
    name = wanted or tabular[0]
    notes = [f"{path.name}: read the sheet {name!r} alone, of {len(sheets)}."] if len(sheets) > 1 else []
    if error_cell:
        notes.append(f"{path.name}: formula errors, such as the one in {error_cell}, were read as empty cells.")
    at = openings[name].index(headers[name])
    rows = _without_blank_rows(_by_position(sheets[name]).with_row_index(PLACE, 1).slice(at + 1))
    above = list(openings[name][at - 1]) if at else []
    width = sheets[name].width
    return Sheet(path, list(headers[name]), rows, width, None, "", error_cell, notes, above, header_place=at + 1)


def _read_text(path: Path) -> str:
    """Returns the file's text, decoded from UTF-8, CP949 or UTF-16, with Unix line endings."""
    # Judged on more than its first letters, sound UTF-8 with an accent in it can pass for CP949.
    decoded = from_bytes(
        path.read_bytes(), cp_isolation=["utf_8", "cp949", "utf_16"], threshold=10, steps=1, chunk_size=4
    ).best()
    if decoded is None:
        raise BadInput("error.file_not_text", path=path)
    return str(decoded).replace("\r\n", "\n").replace("\r", "\n")


def _open_text(path: Path, text: str, score_header: HeaderScorer) -> Sheet:
    """Opens a text file, taking the line and the separator that look most like a header."""
    opening = text[:HEADER_SEARCH_CHARACTERS].split("\n")[:HEADER_SEARCH_LINES]
    candidates = [
        (number, separator, _split(line, separator))
        for number, line in enumerate(opening, 1)
        for separator in SEPARATORS
    ]
    header_line, separator, header = max(candidates, key=lambda candidate: score_header(candidate[2]))

    # More columns than the header has, to catch a row that an unquoted separator has pushed aside.
    width = 1 + max(len(_split(line, separator)) for line in opening[header_line - 1 :])
    # A short line is filled out to the full width.
    check_size(path, columns=width - 1, cells=width * text.count("\n"), file_bytes=len(text))
    body = "\n".join([separator * (width - 1), *text.split("\n", header_line)[header_line:]]).encode()
    names = [str(position) for position in range(width)]
    rows = pl.scan_csv(body, separator=separator, has_header=False, new_columns=names, infer_schema=False)
    last_line = text[text.rfind("\n") + 1 :]
    rows = _without_blank_rows(rows.with_row_index(PLACE, header_line))
    above = _split(opening[header_line - 2], separator) if header_line > 1 else []
    return Sheet(path, header, rows, width, separator, last_line, above=above, header_place=header_line)


def _last_code_is_short(codes: pl.Series) -> bool:
    """Whether the last code is shorter than all the others, as in a file that is cut off.

    Half a code would be padded with zeros into another stock's.
    """
    widths = codes.str.len_chars().fill_null(0)
    return widths.head(-1).n_unique() == 1 and bool(widths[-1] < widths[0])


def _split(line: str, separator: str) -> list[str]:
    """Returns the cells of one line of delimited text."""
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
