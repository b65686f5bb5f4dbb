"""A book as a spreadsheet: its holdings, and the entries that they follow from."""

import datetime as dt
from operator import itemgetter
from pathlib import Path

from bokgi.domain.bookkeeping import fill_kind
from bokgi.lib.records.account.statement import Account
from bokgi.lib.reports.render.spreadsheet import Cell, Rows, check_export, write_sheets
from bokgi_contracts.account.book import Conversion, Entry, Exchange, Fill, Payment, Split, StopSet, Transfer

HOLDINGS = ("code", "name", "currency", "shares", "average_cost", "stop", "opened", "close", "value", "unrealised")
ENTRIES = (
    *("id", "date", "entry", "code", "name", "currency", "shares", "price", "cash", "stop", "ratio", "order_id"),
    *("tax", "new_code", "new_ratio", "cost_share", "ex_date", "why"),
)


def export_book(account: Account, day: dt.date, path: Path, *, entries: bool, overwrite: bool) -> None:
    """Writes the book as of `day` to a .csv or .xlsx file.

    A workbook has both tables. A CSV has the holdings or, if asked, the entries.
    """
    check_export(path, overwrite=overwrite)
    held = [[getattr(holding, name) for name in HOLDINGS] for holding in account.statement(day).holdings]
    sheets: dict[str, Rows] = {"holdings": [HOLDINGS, *held], "entries": [ENTRIES, *_entry_rows(account, day)]}
    write_sheets(path, sheets, "entries" if entries else "holdings")


def _entry_rows(account: Account, day: dt.date) -> Rows:
    """Returns the rows of the entries up to `day` that were not reversed, and of the cash for fractions.

    In each currency, `cash` sums to the account's.
    """
    rows = [
        {name: getattr(entry, name, None) for name in ENTRIES} | cells
        for entry in account.in_force
        if entry.date <= day
        for cells in _cells_of(entry)
    ]
    for position, date, shares, estimate in account.ledger(day).fractions:
        stock = {"code": position.code, "name": position.name, "currency": position.currency}
        rows.append({"date": date, "entry": "fraction_estimate", **stock, "shares": shares, "cash": estimate})
    return [[row.get(name) for name in ENTRIES] for row in sorted(rows, key=itemgetter("date"))]


def _cells_of(entry: Entry) -> list[dict[str, Cell]]:
    """Returns, for each row that an entry gets, the cells that are not simply its fields. An order's news gets none."""
    match entry:
        case Transfer():
            return [{"entry": "deposit" if entry.amount > 0 else "withdrawal", "cash": entry.amount}]
        case Exchange():
            legs = (("KRW", entry.won), ("USD", entry.dollars))
            return [{"entry": "exchange", "currency": currency, "cash": amount} for currency, amount in legs]
        case Payment():
            return [
                {"entry": "rights_sold" if entry.kind == "rights" else entry.kind, "cash": entry.amount - entry.tax}
            ]
        case Fill():
            return [{"entry": fill_kind(entry), "cash": None if entry.brought_in else entry.cash}]
        case Split():
            return [{"entry": "bonus" if entry.bonus else "split"}]
        case Conversion():
            return [{"entry": "spin_off" if entry.ratio else "merger"}]
        case StopSet():
            return [{"entry": "stop"}]
    return []
