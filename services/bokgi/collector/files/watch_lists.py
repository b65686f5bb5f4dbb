"""A list of stocks to watch, as a broker's program saves it or a person types it."""

import re
from collections.abc import Sequence
from pathlib import Path

from bokgi.collector.files.account_sheets import kind_of_other_row, open_small_sheet, read_rows, text_rows
from bokgi.collector.files.account_titles import STOCK
from bokgi.collector.files.headers import Column, Header
from bokgi.collector.files.table_files import SEPARATORS, Sheet
from bokgi.domain.errors import BadInput
from bokgi.domain.history_rows import StockCells
from bokgi_contracts.core.common import Reason

# Kiwoom saves the gap between two groups of stocks as BLANK|memo.
NO_STOCK = re.compile(r"BLANK\||[※*#]")
WatchList = tuple[list[tuple[int, StockCells]], list[Reason | str]]
"""Each stock with its row's number, and notes on what else the file had."""


def read_watch_list(path: Path, sheet_name: str | None) -> WatchList:
    """Returns the stocks of a file, which may have a header or not."""
    sheet = open_small_sheet(path, sheet_name, lambda cells: (len(Header(cells, STOCK).columns), any(cells)))
    columns = Header(sheet.header, STOCK).columns
    stocks, notes = _read_columns(sheet, columns) if columns else _read_bare_list(sheet)
    if not stocks:
        raise BadInput("error.file_no_rows", path=path)
    return stocks, notes


def _read_columns(sheet: Sheet, columns: dict[str, Column]) -> WatchList:
    """Reads a list whose header names a column of codes, one of names, or both."""
    kinds = {}
    for place, cells in text_rows(sheet).items():
        named = [cells[column.position] for column in columns.values()]
        kind = kind_of_other_row(cells, named, has_numbers=False)
        if kind in ("header", "total") or named == [column.title for column in columns.values()]:
            kinds[place] = kind or "header"
        elif not any(named) or NO_STOCK.match(next(filter(None, cells))):
            kinds[place] = "remark"
    sheet.leave_out(list(kinds))
    rows, notes = read_rows(sheet, columns, numbers=(), dates=())
    stocks = [(row.place, StockCells(row.first("ticker"), row.first("name"), frozenset())) for row in rows]
    return stocks, [*(Reason(f"left_out.{kind}", {"rows": str(place)}) for place, kind in kinds.items()), *notes]


def _read_bare_list(sheet: Sheet) -> WatchList:
    """Reads a list without a header: its first column or, if there is only one row, all of that."""
    rows = {sheet.header_place: sheet.header, **text_rows(sheet)}
    lines = {place: cells for place, row in rows.items() if (cells := _split(row)) and not NO_STOCK.match(cells[0])}
    notes: list[Reason | str] = [*sheet.notes]
    if len(lines) > 1 and any(cells[1:] for cells in lines.values()):
        notes.append(Reason("left_out.other_columns"))
        lines = {place: cells[:1] for place, cells in lines.items()}
    return [(place, StockCells(cell, None, frozenset())) for place, cells in lines.items() for cell in cells], notes


def _split(cells: Sequence[str]) -> list[str]:
    """Returns the filled cells. No header has shown which separator the file uses, so any of them parts two."""
    return [part.strip() for cell in cells for part in re.split(f"[{SEPARATORS}]", cell) if part.strip()]
