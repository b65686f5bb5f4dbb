"""account import."""

from pathlib import Path
from typing import Annotated

import typer

from bokgi.cli.common import AsJson, Lang, command
from bokgi.cli.parsing import day_or_today


def import_file(
    file: Annotated[Path, typer.Argument(help="A CSV or xlsx file with each stock, its shares and what they cost.")],
    date: Annotated[str | None, typer.Option(help="The day on which these were held. By default, today.")] = None,
    sheet: Annotated[str | None, typer.Option(help="Which of a workbook's sheets.")] = None,
    add: Annotated[bool, typer.Option("--add", help="These are further shares, as at a second broker.")] = False,
    force: Annotated[bool, typer.Option("--force", help="The costs are right, though far from the prices.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be recorded.")] = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Bring in what you already hold, from your broker's file or your own. Cash does not change."""
    with command(as_json, lang) as cli:
        from bokgi.app import holdings_import
        from bokgi.app.accounts import statement_on
        from bokgi.cli.account_statement import statement_json
        from bokgi.cli.views.reviews import imported_holdings_page
        from bokgi.trader.holdings_import import ImportOptions

        day = day_or_today(date, cli.desk)
        done = holdings_import.import_holdings(file, sheet, ImportOptions(day, add, force, dry_run), cli.desk)
        notes = [*map(cli.words.reason, done.notes), *done.file_notes]
        value = statement_json(statement_on(cli.desk, "real", day if date else None), cli)
        value |= {"dry_run": dry_run, "recorded": done.fills, "notes": notes}
        cli.answer(value, imported_holdings_page(done.fills, notes, cli.words, dry_run=dry_run), numeric_money=True)
