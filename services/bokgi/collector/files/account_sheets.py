"""What a list of holdings and a history of trades share: a header of one or two rows, and cells with units."""

import datetime as dt
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path
from typing import Any

import polars as pl
from polars import col

from bokgi.collector.files.account_titles import KNOWN, is_account_title
from bokgi.collector.files.cells import typed_rows
from bokgi.collector.files.headers import Column, Header, title_key
from bokgi.collector.files.table_files import PLACE, TOTAL, HeaderScorer, Sheet, TableFile, open_sheet
from bokgi.domain.errors import BadInput, sentence
from bokgi.domain.money import to_decimal
from bokgi.lib.store.lake.tables import Table

MAX_BYTES = 20 * 1024**2
MAX_ROWS = 50_000
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls")
SIDE = re.compile(r"매수|매도|buy|sell", re.IGNORECASE)
# Under a group's title these mean nothing by themselves.
PARTS_OF_TITLES = ("수량", "금액", "단가", "가격", "일자", "amount", "price", "quantity", "qty", "total")
CURRENCY_MARKS = {"KRW": r"원화?|[₩\\]|krw|won", "USD": r"달러|(?:us)?\$|usd"}
UNIT = rf"(?i)\s*(?:{'|'.join(CURRENCY_MARKS.values())}|주|shares?)\s*"
REMARK = re.compile(r"^[※*#(]|[\s:]")
RULE_OR_UNIT = re.compile(r"\W*(원|천원|주|달러|krw|usd)?\W*", re.IGNORECASE)
YEAR_LAST = r"^(\d{1,2})[-./](\d{1,2})[-./](\d{4})$"
SHORT_YEAR_FIRST = r"^(\d\d)[-./]?(\d\d)[-./]?(\d\d)$"
NAMED_MONTHS = ("%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y")
# A cell that has lost its format shows the days since this one.
EXCEL_EPOCH = dt.date(1899, 12, 30)
WEEKDAY_AND_TIME = r"(\s*\(\w{1,3}\))?(,?[ T]+((오전|오후) )?\d{1,2}:\d\d.*)?$"


@dataclass(frozen=True)
class Row:
    """One row under our names for the columns: its `values`, and the `texts` that they were read from."""

    place: int
    values: Mapping[str, Any]
    texts: Mapping[str, str | None]
    columns: Mapping[str, Column]

    def first(self, *names: str) -> Any:
        """Returns the first of these values that is neither absent, empty nor 0, or else None."""
        return next(filter(None, map(self.values.get, names)), None)

    def currencies(self, *amounts: str) -> frozenset[str]:
        """Returns the currencies that the row's currency column, these amounts or their titles mention."""
        stated = (self.texts.get("currency") or "").strip("-")
        filled = [name for name in amounts if self.texts.get(name) and self.values[name]]
        units = [unit for name in filled for unit in re.findall(r"[(\[].*|\$", self.columns[name].title)]
        text = normalize(" ".join([stated, *(self.texts[name] or "" for name in filled), *units]))
        marked = {currency for currency, mark in CURRENCY_MARKS.items() if re.search(mark, text)}
        return frozenset(marked | ({stated.upper()} if re.fullmatch(r"[A-Za-z]{3}", stated) else set()))


def open_small_sheet(path: Path, sheet_name: str | None, scorer: HeaderScorer) -> Sheet:
    """Opens a file of a person's own stocks, which is never large."""
    if not path.is_file() or path.suffix.lower() not in SUFFIXES:
        raise BadInput("error.holdings_file_kind", path=path, suffixes=", ".join(SUFFIXES))
    if path.stat().st_size > MAX_BYTES:
        raise BadInput("error.holdings_file_size", path=path, megabytes=MAX_BYTES // 1024**2)
    sheet = open_sheet(path, sheet_name, scorer)
    if len(sheet.opening(MAX_ROWS + 1)) > MAX_ROWS:
        raise BadInput("error.holdings_file_rows", path=path, rows=MAX_ROWS)
    return sheet


def open_account_sheet(path: Path, sheet_name: str | None) -> Sheet:
    """Opens a broker's file, with one title for each column and one row for each record."""
    sheet = _with_one_header(open_small_sheet(path, sheet_name, lambda cells: (_count_titles(cells), 0)))
    return replace(sheet, header=[_first_known_part(title) for title in sheet.header])


def text_rows(sheet: Sheet) -> dict[int, list[str]]:
    """Returns each row's cells by its number in the file."""
    return {place: [cell or "" for cell in cells] for place, *cells in sheet.rows.collect().iter_rows()}


def normalize(cell: str) -> str:
    """Returns the cell in lower case, without spaces or square brackets."""
    return re.sub(r"[\s\[\]]", "", unicodedata.normalize("NFKC", cell)).lower()


def _is_known(title: str) -> bool:
    return is_account_title(title_key(title))


def _count_titles(cells: Sequence[str]) -> int:
    return len({cell for cell in cells if _is_known(cell)})


def _first_known_part(title: str) -> str:
    """Returns 잔고수량 for 잔고수량/펀드평가금액: one column serves each kind of product, and stocks come first."""
    first = title.partition("/")[0]
    return first if _is_known(first) and not _is_known(title) else title


def _is_header_row(cells: Sequence[str]) -> bool:
    """Returns whether the cells are titles, and neither data nor the terms of the query, such as 구분,전체."""
    if any(re.match(r"\s*([-+$₩]?\d|전체|:)", cell) for cell in cells):
        return False
    return sum(_is_known(cell) or bool(SIDE.search(cell)) for cell in cells) > 1


def _with_one_header(sheet: Sheet) -> Sheet:
    """Returns the sheet with a header of two rows made one.

    Either the upper row groups the lower (매수 over 수량, 단가), or every record takes two rows as the header does.
    """
    rows = text_rows(sheet)
    place = min(rows, default=0)
    if rows and _is_header_row(rows[place]) and any(map(str.__ne__, rows[place], sheet.header)):
        pairs = list(zip_longest(sheet.header, rows.pop(place), fillvalue=""))
        sheet.leave_out([place])
    elif _is_header_row(sheet.above):
        pairs = list(zip_longest(sheet.above, sheet.header, fillvalue=""))
    else:
        return sheet
    pairs = [(upper.strip(), lower.strip()) for upper, lower in pairs]
    while not any(pairs[-1]):
        pairs.pop()
    if _are_stacked(pairs):
        return _unstack(sheet, pairs, rows)
    titles = []
    group = ""
    for upper, lower in pairs:
        group = upper or group
        titles.append(_title_in_group(group, lower) if lower and lower != upper else upper)
        group = group if lower else ""
    return replace(sheet, header=titles)


def _are_stacked(pairs: Sequence[tuple[str, str]]) -> bool:
    """Returns whether some column has two titles that are each a field's own, and neither a group's."""
    uppers = [upper for upper, _ in pairs]
    for (upper, lower), (next_upper, next_lower) in zip(pairs, [*pairs[1:], ("", "")], strict=True):
        is_group = uppers.count(upper) > 1 or (next_lower and not next_upper)
        if upper != lower and _is_known(upper) and _is_known(lower) and not is_group:
            return True
    return False


def _title_in_group(group: str, title: str) -> str:
    """Returns one title for a column under a group's: 매수 수량 for 수량 under 기간 중 매수."""
    if side := SIDE.search(group):
        return title if side[0] in title else f"{side[0]} {title}"
    joined = f"{group} {title}".strip()
    stands_alone = _is_known(title) and title_key(title) not in PARTS_OF_TITLES
    return title if stands_alone and title_key(joined) not in KNOWN else joined


def _unstack(sheet: Sheet, pairs: Sequence[tuple[str, str]], rows: Mapping[int, Sequence[str]]) -> Sheet:
    """Returns the sheet with each record's second row put beside its first."""
    width = len(pairs)
    records = []
    second_place = None
    last_place = max(rows, default=0)
    for place, cells in rows.items():
        if place == second_place:
            continue
        second_place = place + 1
        second = rows.get(second_place, [""] * width)
        if any(cells[width:]) or any(second[width:]):
            problem = sentence("error.file_row_overlong", separator=sheet.separator)
            raise BadInput("error.file_row_refused", path=sheet.path, place=place, problem=problem)
        if place == last_place and not kind_of_other_row(cells, [], has_numbers=False):
            problem = sentence("error.file_row_cut_off")
            raise BadInput("error.file_row_refused", path=sheet.path, place=place, problem=problem)
        records.append([place, *cells[:width], *second[:width]])
    schema = {PLACE: pl.UInt32(), **{str(position): pl.String() for position in range(2 * width)}}
    # A title that spans both rows has its cells in the first.
    header = [*(upper for upper, _ in pairs), *(lower if lower != upper else "" for upper, lower in pairs)]
    return replace(
        sheet, header=header, rows=pl.LazyFrame(records, schema, orient="row"), width=2 * width, last_line=""
    )


def kind_of_other_row(cells: Sequence[str], labels: Sequence[str], *, has_numbers: bool) -> str | None:
    """Returns "header", "total" or "remark" if the row is one. `labels` are cells that may name a total."""
    filled = [cell for cell in cells if cell]
    if _is_header_row(cells):
        return "header"
    if all(map(RULE_OR_UNIT.fullmatch, filled)):
        return "remark"
    if any(re.fullmatch(TOTAL, normalize(cell)) for cell in (filled[0], *labels)):
        return "total"
    # A footnote's own commas may have spread it over several cells.
    is_prose = REMARK.search(filled[0]) and (len(filled) == 1 or (filled[0][0] in "※*" and not has_numbers))
    return "remark" if is_prose else None


def refuse_repeated_titles(sheet: Sheet, header: Header, names: Iterable[str]) -> None:
    """Refuses the file if one of these columns is there twice."""
    if twice := [header.columns[name].title for name in names if header.repeats(name)]:
        raise BadInput("error.file_column_twice", path=sheet.path, column=twice[0])


def missing_column(sheet: Sheet, what: str) -> BadInput:
    """Returns the error for a file that lacks the column which the catalogue's key `what` describes."""
    titles = ", ".join(filter(None, map(str.strip, sheet.header)))[:200]
    return BadInput("error.holdings_file_column", path=sheet.path, what=sentence(what), titles=titles)


def read_rows(
    sheet: Sheet, columns: Mapping[str, Column], *, numbers: Sequence[str], dates: Sequence[str], required: str = ""
) -> tuple[list[Row], list[str]]:
    """Returns the rows, with `numbers` as decimals, `dates` as dates and the rest as text, and the file's notes."""
    types = {name: pl.Float64 if name in numbers else pl.Date if name in dates else pl.String for name in columns}
    table = Table("", pl.Schema(types), key=(), nullable=tuple(name for name in columns if name != required))
    file = sheet.take(table, {name: column.position for name, column in columns.items()})
    texts = file.cells.to_dicts()
    _strip_units(file, [name for name in numbers if name in columns])
    _put_year_first(file, {name: columns[name].title for name in dates if name in columns})
    rows = []
    for values, text in zip(typed_rows(file).to_dicts(), texts, strict=True):
        values |= {name: _scaled(values[name], columns[name]) for name in numbers if values.get(name) is not None}
        rows.append(Row(values.pop(PLACE), values, text, columns))
    return rows, file.notes


def _strip_units(file: TableFile, names: Sequence[str]) -> None:
    """Strips units such as 원, $ and 주 from the file's numbers, and refuses one whose point is ambiguous."""
    for name in names:
        cell = col(name).str.normalize("NFKC").str.replace(r"^(--+|없음)$", "").str.replace(r"^\((.+)\)$", "-${1}")
        bare = cell.str.replace_all(UNIT, "")
        if file.separator == ";":
            # With a unit beside it, 71,000 is not a European's 71; without one, 1.000 may be a thousand.
            grouped = (bare != cell) & bare.str.contains(r"^-?\d{1,3}(,\d{3})+(\.\d+)?$")
            bare = pl.when(grouped).then(bare.str.replace_all(",", "")).otherwise(bare)
            if (unclear := file.cells.filter(bare.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$"))).height:
                problem = sentence("error.holdings_file_point", column=name, value=unclear[name][0])
                raise file.refuse(unclear[PLACE][0], problem)
        file.cells = file.cells.with_columns(bare.alias(name))


def _put_year_first(file: TableFile, titles: Mapping[str, str]) -> None:
    """Rewrites the dates in these columns with the year first and without a time, where they have one reading.

    05/06/2026 is read only if another date of the file shows which of the two is the month. 26/05/06 is read only
    under a Korean title, as Koreans put the year first.
    """
    if not titles:
        return
    names = list(titles)
    file.cells = file.cells.with_columns(col(names).str.strip_prefix("'").str.replace(WEEKDAY_AND_TIME, ""))
    dates = pl.concat(file.cells.select(names).get_columns())
    day_first, month_first = ((dates.str.extract(YEAR_LAST, group).cast(pl.Int64) > 12).any() for group in (1, 2))
    for name, title in titles.items():
        cell = col(name)
        if day_first != month_first:
            cell = cell.str.replace(YEAR_LAST, "${3}-${2}-${1}" if day_first else "${3}-${1}-${2}")
        if not title.isascii():
            cell = cell.str.replace(SHORT_YEAR_FIRST, "20${1}-${2}-${3}")
        serial = pl.lit(EXCEL_EPOCH) + pl.duration(days=cell.str.extract(r"^([345]\d{4})$").cast(pl.Int64))
        named = (cell.str.to_date(form, strict=False) for form in NAMED_MONTHS)
        file.cells = file.cells.with_columns(pl.coalesce(pl.coalesce(serial, *named).cast(pl.String), cell).alias(name))


def _scaled(number: float, column: Column) -> Decimal:
    """Returns the number as an exact decimal, multiplied by its column's unit."""
    value = to_decimal(number) * column.scale
    return Decimal(int(value)) if value == int(value) else value
