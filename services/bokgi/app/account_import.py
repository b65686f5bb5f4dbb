"""`bokgi account import`: a broker's file goes into a book, as the holdings or as the history that it is."""

import re
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from bokgi.app.history_import import import_history
from bokgi.app.holdings_import import import_holdings
from bokgi.collector.files.account_kinds import FileKind, kind_of_file
from bokgi.collector.files.account_sheets import open_account_sheet
from bokgi.domain.errors import BadInput
from bokgi.lib.desk import Desk
from bokgi.trader.imports import Imported, ImportOptions

LONGEST_SUFFIX = 8


def import_account_file(
    path: Path, options: ImportOptions, desk: Desk, *, sheet_name: str | None = None, kind: FileKind | None = None
) -> Imported:
    """Records all of a file, or none of it. `kind` says what it lists, where its structure does not."""
    sheet = open_account_sheet(path, sheet_name)
    if (kind or kind_of_file(sheet)) == "trades":
        return import_history(sheet, options, desk)
    return import_holdings(sheet, options, desk)


def import_account_upload(
    name: str,
    content: bytes,
    options: ImportOptions,
    desk: Desk,
    *,
    sheet_name: str | None = None,
    kind: FileKind | None = None,
) -> Imported:
    """Records all of an uploaded file, or none of it. An error calls it by the name that it came with."""
    sent = PureWindowsPath(name)
    with TemporaryDirectory() as folder:
        path = Path(folder, "upload" + re.sub(r"[^\w.]", "", sent.suffix)[:LONGEST_SUFFIX])
        path.write_bytes(content)
        try:
            return import_account_file(path, options, desk, sheet_name=sheet_name, kind=kind)
        except BadInput as error:
            values = {key: sent.name if value == path else value for key, value in error.sentence.values.items()}
            raise BadInput(error.sentence.key, **values) from None
