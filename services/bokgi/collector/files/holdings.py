"""A list of holdings, as a broker exports it or a person keeps it. It is for the account, and never enters the lake."""

import datetime as dt
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from bokgi.collector.files.account_sheets import (
    kind_of_other_row,
    missing_column,
    normalize,
    read_rows,
    refuse_repeated_titles,
    text_rows,
)
from bokgi.collector.files.account_titles import HOLDING_TITLES
from bokgi.collector.files.headers import Column, Header
from bokgi.collector.files.table_files import Sheet
from bokgi.domain.errors import BadInput
from bokgi.domain.history_rows import StockCells
from bokgi_contracts.core.common import Reason

MAX_ROWS = 500
STAND_INS = {"price": "plain_price", "bought": "plain_date"}
NEEDED = {
    "error.holdings_file_stock": ("ticker", "name"),
    "error.holdings_file_shares": ("shares",),
    "error.holdings_file_cost": ("price", "cost"),
}
AMOUNTS = ("price", "cost", "stop")
CASH = re.compile(
    r".*(예수금|예탁금).*|(원화|외화)?현금(잔고|잔액|성자산)?(\(.*\))?|cash(&.*|and.*|balance)?|pendingactivity|[a-z]+\*\*"
)


@dataclass(frozen=True)
class HoldingRow:
    """One holding, as its row has it. `rate` is the won that a dollar is worth."""

    place: int
    stock: StockCells
    shares: Decimal
    price: Decimal | None
    cost: Decimal | None
    stop: Decimal | None
    bought: dt.date | None
    rate: Decimal | None


def read_holdings(sheet: Sheet, is_stock: Callable[[str], bool]) -> tuple[list[HoldingRow], list[Reason | str]]:
    """Returns the sheet's rows that are holdings, and notes on what else it had."""
    columns = _choose_columns(sheet)
    left_out = _leave_out_other_rows(sheet, columns, is_stock)
    rows, notes = read_rows(sheet, columns, numbers=("shares", "rate", *AMOUNTS), dates=("bought",), required="shares")
    holdings = [
        HoldingRow(
            row.place,
            StockCells(row.first("ticker"), row.first("name"), row.currencies(*AMOUNTS)),
            **{name: row.values.get(name) for name in (*AMOUNTS, "bought", "rate")},
            shares=row.values["shares"],
        )
        for row in rows
    ]
    return holdings, [*left_out, *notes]


def _choose_columns(sheet: Sheet) -> dict[str, Column]:
    """Returns the columns to read, and refuses a file that lacks the stock, the shares or what was paid."""
    header = Header(sheet.header, HOLDING_TITLES)
    refuse_repeated_titles(sheet, header, [name for name in header.columns if name != "valuation"])
    found = header.columns
    if "valuation" not in found:
        found |= {name: found[plain] for name, plain in STAND_INS.items() if plain in found and name not in found}
    for what, names in NEEDED.items():
        if not found.keys() & names:
            raise missing_column(sheet, what)
    if "cost" in found and found.get("price") == found.get("plain_price"):
        found.pop("price", None)
    return {name: column for name, column in found.items() if name not in (*STAND_INS.values(), "valuation")}


def _leave_out_other_rows(sheet: Sheet, columns: dict[str, Column], is_stock: Callable[[str], bool]) -> list[Reason]:
    """Takes the rows of cash, totals and remarks out of the sheet, and names them.

    Anything that might be a holding stays, to be read or refused.
    """
    rows = text_rows(sheet)
    if len(rows) > MAX_ROWS:
        raise BadInput("error.holdings_file_rows", path=sheet.path, rows=MAX_ROWS)
    kinds = {
        place: kind
        for place, cells in rows.items()
        if (kind := _classify_other_row(cells, columns, is_stock, is_last=place == max(rows)))
    }
    sheet.leave_out(list(kinds))
    return [Reason(f"left_out.{kind}", {"rows": str(place)}) for place, kind in kinds.items()]


def _classify_other_row(
    cells: Sequence[str], columns: dict[str, Column], is_stock: Callable[[str], bool], *, is_last: bool
) -> str | None:
    """Returns what the row is, such as "total", or None if it might be a holding."""

    def cells_under(*names: str) -> list[str]:
        """Returns the row's cells in these columns that are not blank."""
        found = [cells[columns[name].position] for name in names if name in columns]
        return [cell for cell in found if cell.strip("-")]

    stocks = cells_under("ticker", "name")
    has_shares = any(re.search(r"[1-9]", cell) for cell in cells_under("shares"))
    is_listed = any(map(is_stock, stocks))
    # 현금 in another column says that the shares were not bought on credit.
    labels = stocks if stocks and has_shares else [next(filter(None, cells)), *stocks]
    if any(CASH.fullmatch(normalize(label)) for label in labels) and not (is_listed and cells_under("shares")):
        return "cash"
    if is_listed:
        return None
    if is_last and not stocks and cells_under("cost") and not cells_under("price"):
        return "total"
    has_numbers = any(re.search(r"\d", cell) for cell in cells_under("shares", "price", "cost"))
    return kind_of_other_row(cells, stocks, has_numbers=has_numbers)
