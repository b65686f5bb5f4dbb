"""account, and its entries."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import asdict

from bokgi.cli.account_import import import_file
from bokgi.cli.common import AsJson, Command, Lang, command, misplaced_options
from bokgi.cli.parsing import (
    day_or_today,
    optional_date,
    optional_number,
    optional_past_date,
    parse_number,
    parse_stock,
)
from bokgi.domain.errors import BadInput

if TYPE_CHECKING:
    from bokgi_contracts.account.book import Book, Entry, Statement


class Currency(StrEnum):
    KRW = "KRW"
    USD = "USD"


account = typer.Typer(help="Your cash, holdings and profit, and the entries that they follow from.")
# So that a negative number reaches our own message instead of being taken for an option.
NUMBERS = {"ignore_unknown_options": True}
Stock = Annotated[str, typer.Argument(help="A code, a name or a symbol.")]
Date = Annotated[str | None, typer.Option(help="By default, today.")]
Paper = Annotated[bool, typer.Option("--paper", help="The paper account, in place of the real one.")]
Fee = Annotated[str | None, typer.Option(help="The fee charged. By default, from BOKGI_FEE_KRW or BOKGI_FEE_USD.")]
Force = Annotated[bool, typer.Option("--force", help="The price is right, though outside the day's range.")]
Separate = Annotated[bool, typer.Option("--separate", help="It is another trade, though it looks like one on record.")]
InCurrency = Annotated[Currency, typer.Option(case_sensitive=False)]


def book_named(paper: bool) -> "Book":
    """Returns the account that the --paper option chooses."""
    return "paper" if paper else "real"


def statement_json(statement: "Statement", cli: Command) -> dict[str, object]:
    """Returns the statement's fields, with its alerts as sentences."""
    return {**asdict(statement), "alerts": [cli.words.reason(alert) for alert in statement.alerts]}


def show_statement(cli: Command, book: "Book", date: str | None = None, recorded: "Sequence[Entry]" = ()) -> None:
    """Prints the entries just recorded, and the account as it was known on the evening of `date`."""
    from bokgi.app.accounts import statement_on
    from bokgi.lib.reports.account.blocks import describe_entry, statement_page

    statement = statement_on(cli.desk, book, optional_past_date(date, cli.desk))
    confirmation = " ".join(
        cli.words("entry.recorded", id=entry.id, date=entry.date, text=describe_entry(entry, cli.words))
        for entry in recorded
    )
    value = statement_json(statement, cli)
    if recorded:
        value["recorded"] = recorded
    cli.answer(value, statement_page(statement, cli.words, confirmation), numeric_money=True)


@account.callback(invoke_without_command=True)
def statement(
    context: typer.Context, date: Date = None, paper: Paper = False, lang: Lang = None, as_json: AsJson = False
) -> None:
    if context.invoked_subcommand is None:
        with command(as_json, lang) as cli:
            show_statement(cli, book_named(paper), date)
    elif date or paper or lang or as_json:
        raise misplaced_options(context, lang)


@account.command(context_settings=NUMBERS)
def buy(
    stock: Stock,
    shares: str,
    price: str,
    date: Date = None,
    stop: Annotated[
        str | None, typer.Option(help="The price at which you mean to sell. It replaces the holding's stop.")
    ] = None,
    fee: Fee = None,
    force: Force = False,
    separate: Separate = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record a purchase that you have made."""
    with command(as_json, lang) as cli:
        from bokgi.app.trading import record_user_trade

        recorded = record_user_trade(
            cli.desk,
            parse_stock(stock, cli.desk),
            "buy",
            parse_number(shares, "SHARES"),
            parse_number(price, "PRICE"),
            optional_date(date),
            stop=optional_number(stop, "--stop"),
            fee=optional_number(fee, "--fee"),
            force=force,
            separate=separate,
        )
        show_statement(cli, "real", date, recorded)


@account.command(context_settings=NUMBERS)
def sell(
    stock: Stock,
    shares: str,
    price: str,
    date: Date = None,
    fee: Fee = None,
    force: Force = False,
    separate: Separate = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record a sale that you have made."""
    with command(as_json, lang) as cli:
        from bokgi.app.trading import record_user_trade

        recorded = record_user_trade(
            cli.desk,
            parse_stock(stock, cli.desk),
            "sell",
            parse_number(shares, "SHARES"),
            parse_number(price, "PRICE"),
            optional_date(date),
            fee=optional_number(fee, "--fee"),
            force=force,
            separate=separate,
        )
        show_statement(cli, "real", date, recorded)


def _transfer(cli: Command, sign: int, amount: str, currency: Currency, date: str | None) -> None:
    """Records a deposit (`sign` 1) or a withdrawal (-1), and prints the account."""
    from bokgi.trader.entries import record_transfer

    value = parse_number(amount, "AMOUNT")
    if value <= 0:
        raise BadInput("error.amount_not_positive")
    if "$" in amount and currency != "USD":
        raise BadInput("error.amount_in_dollars")
    show_statement(
        cli, "real", date, record_transfer(sign * value, currency.value, day_or_today(date, cli.desk), cli.desk)
    )


@account.command(context_settings=NUMBERS)
def deposit(
    amount: str, date: Date = None, currency: InCurrency = Currency.KRW, lang: Lang = None, as_json: AsJson = False
) -> None:
    """Record money paid in."""
    with command(as_json, lang) as cli:
        _transfer(cli, 1, amount, currency, date)


@account.command(context_settings=NUMBERS)
def withdraw(
    amount: str, date: Date = None, currency: InCurrency = Currency.KRW, lang: Lang = None, as_json: AsJson = False
) -> None:
    """Record money taken out."""
    with command(as_json, lang) as cli:
        _transfer(cli, -1, amount, currency, date)


@account.command(context_settings=NUMBERS)
def stop(
    stock: Stock,
    price: Annotated[str, typer.Argument(help="Or `none`.")],
    date: Date = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Set or move a holding's stop."""
    with command(as_json, lang) as cli:
        from bokgi.trader.entries import record_stop

        level = None if price.lower() == "none" else parse_number(price, "PRICE")
        recorded = record_stop(parse_stock(stock, cli.desk).code, level, day_or_today(date, cli.desk), cli.desk)
        show_statement(cli, "real", date, recorded)


@account.command(context_settings=NUMBERS)
def split(
    stock: Stock,
    ratio: Annotated[
        str, typer.Argument(help="How many shares one became; 1 if a change of base price gave you none.")
    ],
    date: Annotated[str, typer.Option(help="The first day of trading at the new price.")],
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record a split or a bonus issue that the prices do not make plain."""
    with command(as_json, lang) as cli:
        from bokgi.trader.entries import record_split

        code = parse_stock(stock, cli.desk).code
        recorded = record_split(code, parse_number(ratio, "RATIO"), day_or_today(date, cli.desk), cli.desk)
        show_statement(cli, "real", None, recorded)


@account.command()
def reverse(
    entry: Annotated[str, typer.Argument(help="Its id in `bokgi account entries`.")],
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Cancel a mistaken entry, or a queried fill, with a reversing one. Both stay on record."""
    with command(as_json, lang) as cli:
        from bokgi.trader import entries as book_entries

        show_statement(cli, "real", None, book_entries.reverse_entry(entry, cli.desk))


@account.command()
def export(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="Ends in .csv or .xlsx.")],
    date: Date = None,
    of_entries: Annotated[bool, typer.Option("--entries", help="In a CSV, the entries and not the holdings.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    paper: Paper = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Write the holdings and the entries for a spreadsheet."""
    with command(as_json, lang) as cli:
        from bokgi.app.accounts import account_on
        from bokgi.trader.export import export_book

        book = account_on(cli.desk, book_named(paper), optional_past_date(date, cli.desk))
        export_book(*book, file, entries=of_entries, overwrite=overwrite)
        cli.answer({"file": str(file)}, cli.page(cli.words("account.exported", file=file)))


@account.command()
def entries(paper: Paper = False, lang: Lang = None, as_json: AsJson = False) -> None:
    """List every entry, in the order in which it was made."""
    with command(as_json, lang) as cli:
        from bokgi.app.accounts import list_entries
        from bokgi.lib.reports.account.blocks import entries_table

        found = list_entries(cli.desk, book_named(paper))
        page = cli.page(cli.words("account.entries"), [entries_table(found, cli.words)])
        cli.answer({"entries": found}, page, numeric_money=True)


account.command("import")(import_file)
