"""From a file's cells to typed values. A cell that could be read in two ways is refused, never guessed."""

import datetime as dt

import polars as pl
from polars import col

from bokgi.collector.files.reading import join_sentences
from bokgi.collector.files.table_files import PLACE, TableFile
from bokgi.collector.soundness import REQUIREMENTS
from bokgi.domain.calendar import SEOUL
from bokgi.domain.errors import BadInput, Sentence, sentence
from bokgi.lib.store.lake.tables import INSTANT

CODE_WIDTHS = {"code": 6, "new_code": 6, "corp_code": 8}
UPPER_CASE = ("market", "index", "basis", "series", "symbol")
NO_VALUE = ["", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none", "nat"]
PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)$"
GROUPED_NUMBER = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
# Programs write tiny and huge floats with a lower-case e and all their digits.
SCIENTIFIC_NUMBER = r"^[-+]?\d+\.?\d*(e[-+]?|E-)\d+$"
# Excel writes 1.23E+12, and has thrown the other digits away unless its decimals reach the units.
EXCEL_NUMBER = r"^[-+]?\d\.?(\d*)E\+?(\d+)$"
POINT_FOR_THOUSANDS = r"^[-+]?[1-9]\d{0,2}\.000$"
UNSEEN_CHARACTERS = r"[\p{Cc}\p{Zs}\u200b\ufeff]"
YEAR_FIRST = r"^(\d{4})\s*[-./년]\s*(\d{1,2})\s*[-./월]\s*(\d{1,2})\s*[.일]?"
YEARS = (1900, 2100)


def typed_rows(file: TableFile) -> pl.DataFrame:
    """Returns the file's rows in its table's types, and refuses a cell that is unreadable or wrongly empty."""
    cells = file.cells.with_columns(
        pl.lit(None, pl.String).alias(name) for name in file.table.optional if name not in file.cells
    ).with_columns(pl.selectors.by_dtype(pl.Categorical, pl.Enum, pl.Null).cast(pl.String))
    columns = [cells[PLACE]]
    for name, dtype in file.table.columns.items():
        values = _read_column(cells[name], dtype, file)
        if name not in file.table.nullable and values.has_nulls():
            row = values.is_null().arg_true()[0]
            cut_off = sentence("error.file_is_it_cut_off") if row == cells.height - 1 else ""
            raise file.refuse(cells[PLACE][row], sentence("error.file_cell_required", column=name, hint=cut_off))
        columns.append(values.alias(name))
    return pl.DataFrame(columns)


def _read_column(cells: pl.Series, wanted: pl.DataType, file: TableFile) -> pl.Series:
    """Returns the column as the `wanted` type, and refuses the file at the first cell that cannot be read.

    A column that needs no change is not copied: twenty years of bars take over a gigabyte.
    """
    if (cells.dtype == pl.String or cells.dtype.is_integer()) and wanted.is_integer():
        plain = cells.cast(wanted, strict=False)
        if plain.null_count() == cells.null_count():
            return plain
    # Dates and codes repeat thousands of times, so each spelling is read once.
    spellings = cells.unique(maintain_order=True) if cells.dtype == pl.String else cells
    given = _without_blanks(spellings, wanted)
    values, expected = _convert(given, wanted, file)
    if (unread := given.is_not_null() & values.is_null()).any():
        first = unread.arg_true()[0]
        row = (cells == spellings[first]).arg_true()[0] if cells.dtype == pl.String else first
        problem = sentence(
            "error.file_cell_unreadable", column=cells.name, value=str(given[first])[:60], expected=expected
        )
        raise file.refuse(file.cells[PLACE][row], problem)
    if values.equals(spellings, check_dtypes=True):
        return cells
    return values if len(spellings) == len(cells) else cells.replace_strict(spellings, values, return_dtype=wanted)


def _without_blanks(cells: pl.Series, wanted: pl.DataType) -> pl.Series:
    """Returns the cells trimmed, with null for each way of writing "no value"."""
    if cells.dtype.is_float():
        return cells.fill_nan(None)
    if cells.dtype != pl.String:
        return cells
    # Pasted from a web page, a name with a no-break space would be a theme of its own.
    text = col(cells.name).str.replace_all(UNSEEN_CHARACTERS, " ").str.strip_chars()
    # In a text column "NA" may be a name.
    blank = text == "" if wanted == pl.String else text.str.to_lowercase().is_in(NO_VALUE)
    return cells.to_frame().select(pl.when(~blank).then(text)).to_series()


def _convert(cells: pl.Series, wanted: pl.DataType, file: TableFile) -> tuple[pl.Series, Sentence]:
    """Returns the values, null where a cell cannot be read, and what such a cell should have been."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Boolean):
        raise BadInput("error.file_column_type", path=file.path, column=cells.name, found=cells.dtype, wanted=wanted)
    cell = col(cells.name)
    if wanted == pl.Date:
        value = _parse_date(cell, cells.dtype)
        expected = sentence("error.file_expected_date")
    elif wanted == INSTANT:
        value = _parse_instant(cell, cells.dtype)
        expected = sentence("error.file_expected_instant")
    elif wanted.is_numeric():
        if cells.dtype == pl.String and cells.name.endswith("_pct"):
            cell = cell.str.strip_suffix("%").str.strip_chars()
        value, expected = _parse_number(cell, cells.dtype, wanted, file.separator)
    elif width := CODE_WIDTHS.get(cells.name):
        value = _parse_code(cell, width)
        expected = sentence("error.file_expected_code", width=width)
    else:
        value = _parse_text(cell, cells.name)
        expected = sentence("error.file_expected_text")
    return cells.to_frame().select(value).to_series(), expected


def _parse_text(cell: pl.Expr, name: str) -> pl.Expr:
    """Returns the text in the case and the Unicode form that the lake keeps for this column."""
    text = cell.cast(pl.String)
    if name == "stock":
        # A KRX code, which may have lost its zeros, or a US symbol.
        return pl.when(text.str.contains(r"^\d")).then(_parse_code(cell, 6)).otherwise(text.str.to_uppercase())
    if name in UPPER_CASE:
        return text.str.to_uppercase()
    # macOS writes Hangul decomposed; the two forms must be one theme, and one name.
    return text.str.to_lowercase() if name == "kind" else text.str.normalize("NFC")


def _parse_code(cell: pl.Expr, width: int) -> pl.Expr:
    """Returns a code with its leading zeros restored, or null if it is no code of this width."""
    # Spreadsheets drop leading zeros, and people guard them as '005930 or ="005930".
    text = cell.cast(pl.String).str.strip_chars("'=\"").str.strip_suffix(".0").str.to_uppercase()
    code = pl.when(text.str.contains(r"^[0-9]+$")).then(text.str.zfill(width)).otherwise(text)
    return pl.when(code.str.contains(rf"^[0-9A-Z]{{{width}}}$")).then(code)


def _parse_number(
    cell: pl.Expr, given: pl.DataType, wanted: pl.DataType, separator: str | None
) -> tuple[pl.Expr, Sentence]:
    """Returns the number, null where it is unreadable or ambiguous, and what such a cell should have been."""
    expected = (
        sentence("error.file_expected_integer") if wanted.is_integer() else sentence("error.file_expected_number")
    )
    if given == pl.String:
        text = cell.str.replace("−", "-", literal=True)
        # Where semicolons part the cells, 1,234 may well mean one and a bit.
        grouped = text.str.contains(GROUPED_NUMBER) & pl.lit(separator != ";" or wanted.is_integer())
        decimals, exponent = (text.str.extract(EXCEL_NUMBER, group) for group in (1, 2))
        complete = decimals.str.len_chars() >= exponent.cast(pl.Int64, strict=False)
        readable = grouped | complete | text.str.contains(PLAIN_NUMBER) | text.str.contains(SCIENTIFIC_NUMBER)
        if separator == ";" and wanted.is_integer():
            readable &= ~text.str.contains(POINT_FOR_THOUSANDS)
        cell = pl.when(readable).then(text.str.replace_all(",", "", literal=True))
    elif not given.is_numeric():
        return pl.repeat(None, pl.len(), dtype=wanted), expected
    number = cell.cast(pl.Float64, strict=False)
    if wanted.is_integer():
        exact = pl.coalesce(cell.cast(pl.Int64, strict=False), number.cast(pl.Int64, strict=False))
        return pl.when(number == number.round()).then(exact), expected
    return pl.when(number.is_finite()).then(number), expected


def _with_hyphens(cell: pl.Expr) -> pl.Expr:
    """Rewrites a date such as 20260526, 2026.5.26 or 2026년 5월 26일 with hyphens."""
    text = cell.cast(pl.String).str.replace(r"^(\d{4})(\d\d)(\d\d)(?:\.0)?($|[ T])", "${1}-${2}-${3}${4}")
    return text.str.replace(YEAR_FIRST, "${1}-${2}-${3} ").str.replace(r"\s+T?\s*", " ").str.strip_chars()


def _if_plausible(moment: pl.Expr) -> pl.Expr:
    """Returns the date or time, or null if its year is out of range."""
    return pl.when(moment.dt.year().is_between(*YEARS)).then(moment)


def _parse_date(cell: pl.Expr, given: pl.DataType) -> pl.Expr:
    """Returns the date, or null if the cell is no date or could be either of two."""
    if isinstance(given, pl.Datetime) and given.time_zone:
        # Seoul's midnight is often stored as 15:00 UTC of the day before.
        local = cell.dt.date()
        seoul = cell.dt.convert_time_zone(SEOUL.key)
        return _if_plausible(
            pl.when(seoul.dt.time() == dt.time()).then(seoul.dt.date()).when(local == seoul.dt.date()).then(local)
        )
    if given == pl.Date or isinstance(given, pl.Datetime):
        return _if_plausible(cell.dt.date())
    midnight = r" 0?0:00(:00(\.0+)?)?(\+09:?00)?$"
    return _if_plausible(_with_hyphens(cell).str.replace(midnight, "").str.to_date("%Y-%m-%d", strict=False))


def _parse_instant(cell: pl.Expr, given: pl.DataType) -> pl.Expr:
    """Returns the instant, or null if it cannot be read. A time without a zone is Seoul's."""

    def local(moment: pl.Expr) -> pl.Expr:
        return moment.dt.replace_time_zone(SEOUL.key, ambiguous="null", non_existent="null")

    if isinstance(given, pl.Datetime):
        moment = cell.dt.convert_time_zone(SEOUL.key) if given.time_zone else local(cell)
        return _if_plausible(moment.dt.cast_time_unit("us"))
    text = _with_hyphens(cell).str.replace(r"( \d{1,2}:\d\d)($|[ Z+-])", "${1}:00${2}").str.replace(r" ?KST$", "")
    zoned = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", time_unit="us", time_zone=SEOUL.key, strict=False)
    naive = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    return _if_plausible(pl.coalesce(zoned, local(naive)))


def _describe_cell(name: str, value: object) -> Sentence:
    if value is None:
        return sentence("error.file_cell_is_empty", column=name)
    shown = repr(value[:60]) if isinstance(value, str) else str(value)
    return sentence("error.file_cell_is", column=name, value=shown)


def check_rows(file: TableFile, rows: pl.DataFrame) -> None:
    """Refuses the file if a row breaks one of its table's requirements."""
    for requirement in REQUIREMENTS.get(file.table.name, []):
        if (broken := rows.filter(~requirement.holds)).height:
            first = broken.row(0, named=True)
            cells = [_describe_cell(name, first[name]) for name in dict.fromkeys(requirement.holds.meta.root_names())]
            values = join_sentences("error.file_list", cells)
            others = sentence("error.file_more_rows", count=broken.height - 1) if broken.height > 1 else ""
            problem = sentence("error.file_row_impossible", requirement=requirement.text, values=values, others=others)
            raise file.refuse(first[PLACE], problem)
