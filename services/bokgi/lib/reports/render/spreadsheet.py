"""Tables for a spreadsheet, in which text stays text."""

import csv
import datetime as dt
import io
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path

from bokgi.domain.errors import BadInput
from bokgi.lib.store.files import replacing

# A spreadsheet runs a cell that begins with one of these.
FORMULA_START = r"^([=+\-@\t\r])"
Cell = str | Decimal | float | dt.date | None
Rows = Sequence[Sequence[Cell]]


def to_csv(rows: Rows) -> bytes:
    """Returns the rows as a CSV file for Excel, in which no text can run as a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [re.sub(FORMULA_START, r"'\1", cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    # Without the byte order mark, Excel reads Hangul as another encoding.
    return text.getvalue().encode("utf-8-sig")


def to_xlsx(sheets: Mapping[str, Rows]) -> bytes:
    """Returns a workbook with these sheets, each with its first row frozen."""
    from xlsxwriter import Workbook

    content = io.BytesIO()
    with Workbook(content, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows):
                for column, cell in enumerate(row):
                    (sheet.write_string if isinstance(cell, str) else sheet.write)(line, column, cell)
            sheet.autofit()
            sheet.freeze_panes(1, 0)
    return content.getvalue()


def check_export(path: Path, *, overwrite: bool) -> None:
    """Raises BadInput unless the path is a .csv or .xlsx file that may be written."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise BadInput("error.book_export_suffix", name=path.name)
    if path.exists() and not overwrite:
        raise BadInput("error.book_export_exists", path=path)


def write_sheets(path: Path, sheets: Mapping[str, Rows], in_csv: str) -> None:
    """Writes a workbook of all the sheets or, if the path is a CSV file's, the one that `in_csv` names."""
    with replacing(path) as file:
        file.write(to_csv(sheets[in_csv]) if path.suffix.lower() == ".csv" else to_xlsx(sheets))
