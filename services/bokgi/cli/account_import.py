"""account import."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bokgi.app.parsing import optional_past_date
from bokgi.cli.account_options import InAccount, book_named
from bokgi.cli.common import AsJson, Lang, command


class Kind(StrEnum):
    HOLDINGS = "holdings"
    TRADES = "trades"


def import_file(
    file: Annotated[Path, typer.Argument(help="A CSV or Excel file: a list of holdings, or a history of trades.")],
    date: Annotated[
        str | None,
        typer.Option(help="The day on which the holdings were held (by default, today), or of undated trades."),
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="Which of a workbook's sheets.")] = None,
    kind: Annotated[Kind | None, typer.Option("--as", help="What the file lists, if it could be either.")] = None,
    add: Annotated[
        bool, typer.Option("--add", help="These are further shares or trades, like some on record.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="The prices are right, though far from the market's.")] = False,
    settled: Annotated[bool, typer.Option("--settled", help="The trades' dates are those of settlement.")] = False,
    skip_unread: Annotated[
        bool, typer.Option("--skip-unread", help="Name and leave out the rows of a history that are not understood.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be recorded.")] = False,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Bring in your holdings, or your history of trades and cash, from your broker's file or your own."""
    with command(as_json, lang) as cli:
        from bokgi.app.account_import import import_account_file
        from bokgi.app.accounts import statement_json, statement_on
        from bokgi.app.views.account_import import imported_page
        from bokgi.trader.imports import ImportOptions

        book = book_named(account)
        day = optional_past_date(date, cli.desk)
        options = ImportOptions(book, day, add, force, dry_run, settled, skip_unread)
        done = import_account_file(file, options, cli.desk, sheet_name=sheet, kind=kind.value if kind else None)
        notes = [cli.words.format_field(note, "") for note in done.notes]
        value = statement_json(statement_on(cli.desk, book, day), cli.words)
        value |= {"dry_run": dry_run, "kind": done.kind, "recorded": done.entries, "repeats": done.repeats}
        cli.answer(
            {**value, "notes": notes}, imported_page(done, notes, cli.words, dry_run=dry_run), numeric_money=True
        )
