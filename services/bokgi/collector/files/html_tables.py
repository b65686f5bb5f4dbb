"""The tables of a web page, which is what many Korean sites send under the name .xls."""

from itertools import product
from pathlib import Path

import polars as pl
from lxml import html

from bokgi.collector.files.limits import check_size


def read_html_tables(path: Path, page: str) -> dict[str, pl.DataFrame]:
    """Returns the page's tables as text, numbered from "1". One that only frames other tables is none."""
    document = html.document_fromstring(page.encode(), html.HTMLParser(encoding="utf-8", huge_tree=True))
    tables = [_cells_of(path, table) for table in document.xpath("//table[not(.//table)][.//tr/td or .//tr/th]")]
    return {str(number): table for number, table in enumerate(tables, 1)}


def _cells_of(path: Path, table: html.HtmlElement) -> pl.DataFrame:
    """Returns the table's cells. One that spans several is in the first of them, as in a workbook."""
    lines = table.xpath(".//tr")
    cells: dict[tuple[int, int], str | None] = {}
    for row, line in enumerate(lines):
        column = 0
        for cell in line.xpath("td|th"):
            while (row, column) in cells:
                column += 1
            last_row = min(row + _span(cell, "rowspan"), len(lines))
            last_column = column + _span(cell, "colspan")
            check_size(path, columns=last_column, cells=last_column * len(lines))
            cells |= dict.fromkeys(product(range(row, last_row), range(column, last_column)))
            cells[row, column] = " ".join(cell.text_content().split())
    width = 1 + max(column for _, column in cells)
    return pl.DataFrame(
        pl.Series(str(column), [cells.get((row, column)) for row in range(len(lines))], pl.String)
        for column in range(width)
    )


def _span(cell: html.HtmlElement, attribute: str) -> int:
    """Returns how many rows or columns the cell covers."""
    given = cell.get(attribute, "").strip()
    return max(int(given[:9]), 1) if given.isdecimal() else 1
