"""`bokgi account import`: a broker's file goes into a book, as the holdings or as the history that it is."""

from pathlib import Path

from bokgi.app.history_import import import_history
from bokgi.app.holdings_import import import_holdings
from bokgi.collector.files.account_kinds import FileKind, kind_of_file
from bokgi.collector.files.account_sheets import open_account_sheet
from bokgi.lib.desk import Desk
from bokgi.trader.imports import Imported, ImportOptions


def import_account_file(
    path: Path, options: ImportOptions, desk: Desk, *, sheet_name: str | None = None, kind: FileKind | None = None
) -> Imported:
    """Records all of a file, or none of it. `kind` says what it lists, where its structure does not."""
    sheet = open_account_sheet(path, sheet_name)
    if (kind or kind_of_file(sheet)) == "trades":
        return import_history(sheet, options, desk)
    return import_holdings(sheet, options, desk)
