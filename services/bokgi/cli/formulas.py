"""scan, fields, factor and portfolio."""

from pathlib import Path
from typing import Annotated

import typer

from bokgi.app.parsing import optional_date, optional_number
from bokgi.cli.account_options import InAccount, Paper, book_named
from bokgi.cli.common import AsJson, Lang, command, print_note, working

LATEST = "By default, the latest session that the lake has."


def scan(
    name: Annotated[str | None, typer.Argument(help="A scan that you have saved.")] = None,
    where: Annotated[str | None, typer.Option(metavar="FORMULA", help="A condition, such as 'pbr < 1'.")] = None,
    rank: Annotated[
        str | None, typer.Option(metavar="FORMULA", help="What to sort by, highest first. By default, market_cap.")
    ] = None,
    top: Annotated[int | None, typer.Option(min=1, help="How many to show. By default, 20.")] = None,
    date: Annotated[str | None, typer.Option(help=LATEST)] = None,
    save: Annotated[str | None, typer.Option(metavar="NAME", help="Keep these formulas under a name.")] = None,
    export: Annotated[Path | None, typer.Option(dir_okay=False, help="Write the rows to a .csv or .xlsx file.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Add the stocks to your watchlist.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a saved scan or an exported file.")] = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Find the market's stocks that meet one formula, and sort them by another."""
    with command(as_json, lang) as cli:
        from bokgi.app import scans
        from bokgi.app.views.formulas import scan_blocks
        from bokgi.lab.scan import scan as run_scan

        screen = scans.screen_of(name, where, rank, top, cli.desk)
        found = run_scan(screen, optional_date(date), cli.desk)
        if save:
            print_note(
                cli.words("scan.saved", name=save, path=scans.save_screen(save, screen, cli.desk, overwrite=overwrite))
            )
        if export:
            scans.export_scan(found, export, overwrite=overwrite)
            print_note(cli.words("account.exported", file=export))
        if watch:
            scans.watch_scan(found, cli.desk)
            print_note(cli.words("scan.watched", count=len(found.rows)))
        title = cli.words("scan.title", date=found.date)
        cli.answer(found, cli.page(title, list(scan_blocks(found, cli.words)), demo=found.demo))


def fields(
    date: Annotated[str | None, typer.Option(help=LATEST)] = None, lang: Lang = None, as_json: AsJson = False
) -> None:
    """List the fields and functions of formulas, with how much of the market has each field."""
    with command(as_json, lang) as cli:
        from bokgi.app.views.formulas import vocabulary_blocks
        from bokgi.lab.scan import vocabulary

        found = vocabulary(optional_date(date), cli.desk, cli.words)
        cli.answer(found, cli.page(cli.words("scan.fields"), vocabulary_blocks(found, cli.words), demo=cli.is_demo))


def factor(
    formula: Annotated[str, typer.Argument(help="What should be higher for the better stocks, such as '-pbr'.")],
    where: Annotated[
        str | None,
        typer.Option(
            metavar="FORMULA", help="The universe's condition. Without this or --size, it is 1억 won traded a day."
        ),
    ] = None,
    size: Annotated[int | None, typer.Option(help="Keep only so many of the most traded stocks.")] = None,
    hold: Annotated[int, typer.Option(help="The sessions that a stock is held for.")] = 20,
    first: Annotated[str | None, typer.Option("--from", help="By default, as early as the data allows.")] = None,
    last: Annotated[str | None, typer.Option("--to", help="By default, short of the history's latest fifth.")] = None,
    reveal: Annotated[bool, typer.Option("--reveal", help="Read the latest fifth of the history too.")] = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Measure whether a formula predicts returns: its rank IC, and its quintiles after costs."""
    with command(as_json, lang) as cli:
        from bokgi.app.factors import run_factor_study
        from bokgi.lab.factor import FactorRequest
        from bokgi.lab.factor_report import factor_report

        request = FactorRequest(formula, where, size, hold, optional_date(first), optional_date(last), reveal)
        with working("Studying the factor"):
            study = run_factor_study(request, cli.desk, cli.words.language)
        cli.answer(study, factor_report(study, cli.words))
        if not as_json:
            print("", *study.reports, sep="\n")


def portfolio(
    date: Annotated[str | None, typer.Argument(help=LATEST)] = None,
    strategy: Annotated[str, typer.Option(help="A portfolio from `bokgi strategies`.")] = "core",
    capital: Annotated[str | None, typer.Option(help="In won. By default the account's equity, or 1억.")] = None,
    account: InAccount = None,
    paper: Paper = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Show a portfolio's target weights, and the trades from what you hold to them."""
    with command(as_json, lang) as cli:
        from bokgi.app.portfolio_report import portfolio_page
        from bokgi.app.portfolios import plan_portfolio

        won = optional_number(capital, "--capital")
        plan = plan_portfolio(cli.desk, strategy, optional_date(date), won, book_named(account, paper))
        cli.answer(plan, portfolio_page(plan, cli.words), numeric_money=True)
