"""account: its trades and stops, and the table of its other commands."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from bokgi.app.parsing import (
    optional_past_date,
)
from bokgi.cli import account_money, actions
from bokgi.cli.account_import import import_file
from bokgi.cli.account_options import (
    NUMBERS,
    AllAccounts,
    Date,
    Fee,
    Force,
    InAccount,
    Paper,
    Separate,
    Stock,
    book_named,
)
from bokgi.cli.account_statement import list_accounts, performance, show_statement
from bokgi.cli.common import AsJson, Lang, command, misplaced_options

account = typer.Typer(help="Your cash, holdings and profit, and the entries that they follow from.")

Horizon = Annotated[
    str | None,
    typer.Option(help="How long you mean to hold it: short, medium, long; or an end, as 20 (sessions), 6m or a date."),
]
Target = Annotated[str | None, typer.Option(help="The close at which you mean to take your profit.")]
Thesis = Annotated[str | None, typer.Option(help="Why you hold it, in your own words.")]


@account.callback(invoke_without_command=True)
def statement(
    context: typer.Context,
    date: Date = None,
    name: InAccount = None,
    paper: Paper = False,
    every: AllAccounts = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    if context.invoked_subcommand is None:
        with command(as_json, lang) as cli:
            show_statement(cli, book_named(name, paper, every), date)
    elif date or name or paper or every or lang or as_json:
        raise misplaced_options(context, lang)


def buy(
    stock: Stock,
    shares: str,
    price: str,
    date: Date = None,
    stop: Annotated[
        str | None, typer.Option(help="The price at which you mean to sell. It replaces the holding's stop.")
    ] = None,
    horizon: Horizon = None,
    target: Target = None,
    thesis: Thesis = None,
    fee: Fee = None,
    force: Force = False,
    separate: Separate = False,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record a purchase that you have made."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.buy(
            cli.desk,
            stock,
            shares,
            price,
            date,
            stop,
            horizon=horizon,
            target=target,
            thesis=thesis,
            fee=fee,
            force=force,
            separate=separate,
            account=book,
        )
        show_statement(cli, book, date, recorded)


def sell(
    stock: Stock,
    shares: str,
    price: str,
    date: Date = None,
    fee: Fee = None,
    tax: Annotated[str | None, typer.Option(help="The tax charged. By default, at the rate of its day.")] = None,
    force: Force = False,
    separate: Separate = False,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record a sale that you have made."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.sell(
            cli.desk, stock, shares, price, date, fee=fee, tax=tax, force=force, separate=separate, account=book
        )
        show_statement(cli, book, date, recorded)


def stop(
    stock: Stock,
    price: Annotated[str, typer.Argument(help="Or `none`, or `없음`.")],
    date: Date = None,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Set or move a holding's stop."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.stop(cli.desk, stock, price, date=date, account=book)
        show_statement(cli, book, date, recorded)


def intent(
    stock: Stock,
    horizon: Horizon = None,
    target: Target = None,
    thesis: Thesis = None,
    date: Date = None,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Say for how long, up to what price and why you hold a stock. `none` or `없음` removes one of these."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.intent(cli.desk, stock, horizon, target, thesis, date=date, account=book)
        show_statement(cli, book, date, recorded)


def reverse(
    entry: Annotated[str, typer.Argument(help="Its id in `bokgi account entries`.")],
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Cancel a mistaken entry, or a queried fill, with a reversing one. Both stay on record."""
    with command(as_json, lang) as cli:
        from bokgi.domain.books import book_of
        from bokgi.trader.entries import reverse_entry

        book = book_named(account) if account else book_of(entry)
        show_statement(cli, book, None, reverse_entry(entry, cli.desk, book))


def export(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="Ends in .csv or .xlsx.")],
    date: Date = None,
    of_entries: Annotated[bool, typer.Option("--entries", help="In a CSV, the entries and not the holdings.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    paper: Paper = False,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Write the holdings and the entries for a spreadsheet."""
    with command(as_json, lang) as cli:
        from bokgi.app.accounts import account_on
        from bokgi.trader.export import export_book

        book = account_on(cli.desk, book_named(account, paper), optional_past_date(date, cli.desk))
        export_book(*book, file, entries=of_entries, overwrite=overwrite)
        cli.answer({"file": str(file)}, cli.page(cli.words("account.exported", file=file)))


def entries(paper: Paper = False, account: InAccount = None, lang: Lang = None, as_json: AsJson = False) -> None:
    """List every entry, in the order in which it was made."""
    with command(as_json, lang) as cli:
        from bokgi.app.accounts import list_entries
        from bokgi.lib.reports.account.blocks import entries_table

        found = list_entries(cli.desk, book_named(account, paper))
        page = cli.page(cli.words("account.entries"), [entries_table(found, cli.words)])
        cli.answer({"entries": found}, page, numeric_money=True)


COMMANDS: dict[str, dict[str, Callable[..., None]]] = {
    "Trades": {"buy": buy, "sell": sell, "stop": stop, "intent": intent, "import": import_file},
    "Money": {
        "deposit": account_money.deposit,
        "withdraw": account_money.withdraw,
        "dividend": account_money.dividend,
        "interest": account_money.interest,
        "fee": account_money.fee,
        "tax": account_money.tax,
        "exchange": account_money.exchange,
    },
    "Corporate actions": {
        "split": actions.split,
        "bonus": actions.bonus,
        "rights": actions.rights,
        "rights-sold": account_money.rights_sold,
        "spin-off": actions.spin_off,
        "merger": actions.merger,
        "fraction": account_money.fraction,
        "write-off": actions.write_off,
    },
    "The book": {
        "performance": performance,
        "entries": entries,
        "reverse": reverse,
        "export": export,
        "list": list_accounts,
        "open": account_money.open_account,
    },
}
for _panel, _commands in COMMANDS.items():
    for _name, _function in _commands.items():
        account.command(_name, context_settings=NUMBERS, rich_help_panel=_panel)(_function)
