"""The account's commands for money that is no trade."""

from typing import Annotated

import typer

from bokgi.cli.account_options import Currency, Date, InAccount, InCurrency, Stock, book_named
from bokgi.cli.account_statement import show_statement
from bokgi.cli.common import AsJson, Lang, command

BeforeTax = Annotated[str, typer.Argument(help="The whole amount, before tax.")]
Tax = Annotated[str | None, typer.Option(help="The amount withheld. By default, at the account's rate.")]
ExDate = Annotated[str | None, typer.Option(help="The day of the dividend or the action that this is for.")]
Again = Annotated[bool, typer.Option("--separate", help="It is another payment, though it looks like one on record.")]
Refund = Annotated[bool, typer.Option("--refund", help="It was paid back to you.")]


def deposit(
    amount: str,
    date: Date = None,
    currency: InCurrency = Currency.KRW,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record money paid in."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.deposit(cli.desk, amount, currency.value, date, account=book)
        show_statement(cli, book, date, recorded)


def withdraw(
    amount: str,
    date: Date = None,
    currency: InCurrency = Currency.KRW,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record money taken out."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.withdraw(cli.desk, amount, currency.value, date, account=book)
        show_statement(cli, book, date, recorded)


def exchange(
    won: str,
    dollars: str,
    to: Annotated[Currency, typer.Option(case_sensitive=False, help="The currency that you got.")] = Currency.USD,
    date: Date = None,
    force: Annotated[bool, typer.Option("--force", help="The amounts are right, though far from the rate.")] = False,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record won changed into dollars, or with --to KRW back."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.exchange(cli.desk, won, dollars, to.value, date, force=force, account=book)
        show_statement(cli, book, date, recorded)


def dividend(
    stock: Stock,
    amount: BeforeTax,
    date: Date = None,
    tax: Tax = None,
    ex_date: ExDate = None,
    separate: Again = False,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record a dividend or a fund's distribution, on the day when it was paid."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.dividend(
            cli.desk, stock, amount, date, tax=tax, ex_date=ex_date, separate=separate, account=book
        )
        show_statement(cli, book, date, recorded)


def fraction(
    stock: Stock,
    amount: str,
    date: Date = None,
    ex_date: ExDate = None,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record the cash paid for a part of a share, in place of the book's estimate."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.fraction(cli.desk, stock, amount, date, ex_date=ex_date, account=book)
        show_statement(cli, book, date, recorded)


def rights_sold(
    stock: Stock,
    amount: Annotated[str, typer.Argument(help="What the sale brought, after its costs.")],
    date: Date = None,
    ex_date: ExDate = None,
    separate: Again = False,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record that you sold your rights to a stock's new shares."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.rights_sold(
            cli.desk, stock, amount, date, ex_date=ex_date, separate=separate, account=book
        )
        show_statement(cli, book, date, recorded)


def interest(
    amount: BeforeTax,
    date: Date = None,
    tax: Tax = None,
    currency: InCurrency = Currency.KRW,
    separate: Again = False,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record interest on your cash."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.interest(cli.desk, amount, currency.value, date, tax=tax, separate=separate, account=book)
        show_statement(cli, book, date, recorded)


def fee(
    amount: str,
    date: Date = None,
    refund: Refund = False,
    currency: InCurrency = Currency.KRW,
    separate: Again = False,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record a fee that belongs to no trade."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.charge(
            cli.desk, "fee", amount, currency.value, date, refund=refund, separate=separate, account=book
        )
        show_statement(cli, book, date, recorded)


def tax(
    amount: str,
    date: Date = None,
    refund: Refund = False,
    currency: InCurrency = Currency.KRW,
    separate: Again = False,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record a tax that belongs to no trade or dividend, such as that on capital gains."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.charge(
            cli.desk, "tax", amount, currency.value, date, refund=refund, separate=separate, account=book
        )
        show_statement(cli, book, date, recorded)


def open_account(
    name: Annotated[str, typer.Argument(help="Letters and digits, such as isa. The first account is `real`.")],
    fee: Annotated[str | None, typer.Option(help="On a Korean trade, in percent. By default BOKGI_FEE_KRW.")] = None,
    fee_usd: Annotated[str | None, typer.Option(help="On a US trade, in percent. By default BOKGI_FEE_USD.")] = None,
    withholding: Annotated[
        str | None, typer.Option(help="From dividends and interest, in percent. By default 15.4; 0 in an ISA.")
    ] = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Open a further account, or change the rates of one."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(name)
        recorded = recording.open_account(cli.desk, name, fee, fee_usd, withholding)
        show_statement(cli, book, None, recorded)
