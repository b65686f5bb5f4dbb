"""The account's commands for money that is no trade."""

from decimal import Decimal
from typing import TYPE_CHECKING, Annotated

import typer

from bokgi.cli.account_options import Currency, Date, InAccount, InCurrency, Stock, book_named
from bokgi.cli.account_statement import show_statement
from bokgi.cli.common import AsJson, Command, Lang, command
from bokgi.cli.parsing import day_or_today, optional_date, optional_number, optional_percent, parse_number, parse_stock
from bokgi.domain.errors import BadInput

if TYPE_CHECKING:
    from bokgi_contracts.account.book import PaymentKind

BeforeTax = Annotated[str, typer.Argument(help="The whole amount, before tax.")]
Tax = Annotated[str | None, typer.Option(help="The amount withheld. By default, at the account's rate.")]
ExDate = Annotated[str | None, typer.Option(help="The day of the dividend or the action that this is for.")]
Again = Annotated[bool, typer.Option("--separate", help="It is another payment, though it looks like one on record.")]
Refund = Annotated[bool, typer.Option("--refund", help="It was paid back to you.")]


def _positive_amount(text: str, currency: str, *, may_be_zero: bool = False) -> Decimal:
    """Returns an amount that has to be above 0, and may have a dollar sign only if it is in dollars."""
    amount = parse_number(text, "AMOUNT")
    if amount < 0 or not (amount or may_be_zero):
        raise BadInput("error.amount_not_positive")
    if "$" in text and currency != "USD":
        raise BadInput("error.amount_in_dollars")
    return amount


def _transfer(cli: Command, sign: int, amount: str, currency: Currency, date: str | None, account: str | None) -> None:
    """Records a deposit (`sign` 1) or a withdrawal (-1), and prints the account."""
    from bokgi.trader.entries import record_transfer

    book = book_named(account)
    value = sign * _positive_amount(amount, currency)
    show_statement(
        cli, book, date, record_transfer(value, currency.value, day_or_today(date, cli.desk), cli.desk, book)
    )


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
        _transfer(cli, 1, amount, currency, date, account)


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
        _transfer(cli, -1, amount, currency, date, account)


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
        from bokgi.trader.payments import record_exchange

        book = book_named(account)
        sign = 1 if to == Currency.USD else -1
        amounts = (-sign * _positive_amount(won, "KRW"), sign * _positive_amount(dollars, "USD"))
        recorded = record_exchange(*amounts, day_or_today(date, cli.desk), cli.desk, book, force=force)
        show_statement(cli, book, date, recorded)


def _from_stock(
    cli: Command,
    kind: "PaymentKind",
    stock: str,
    amount: str,
    date: str | None,
    ex_date: str | None,
    account: str | None,
    *,
    tax: str | None = None,
    separate: bool = False,
) -> None:
    """Records money that a stock brought, and prints the account."""
    from bokgi.app.trading import currency_of
    from bokgi.trader.payments import record_payment

    book = book_named(account)
    instrument = parse_stock(stock, cli.desk)
    currency = currency_of(instrument)
    recorded = record_payment(
        kind,
        _positive_amount(amount, currency, may_be_zero=bool(ex_date)),
        currency,
        day_or_today(date, cli.desk),
        cli.desk,
        book,
        tax=optional_number(tax, "--tax"),
        code=instrument.code,
        ex_date=optional_date(ex_date),
        separate=separate,
    )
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
        _from_stock(cli, "dividend", stock, amount, date, ex_date, account, tax=tax, separate=separate)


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
        _from_stock(cli, "fraction", stock, amount, date, ex_date, account)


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
        _from_stock(cli, "rights", stock, amount, date, ex_date, account, separate=separate)


def _of_account(
    cli: Command,
    kind: "PaymentKind",
    amount: Decimal,
    currency: Currency,
    date: str | None,
    account: str | None,
    *,
    tax: str | None = None,
    separate: bool,
) -> None:
    """Records money that the account itself earned or was charged, and prints the account."""
    from bokgi.trader.payments import record_payment

    book = book_named(account)
    day = day_or_today(date, cli.desk)
    withheld = optional_number(tax, "--tax")
    recorded = record_payment(kind, amount, currency.value, day, cli.desk, book, tax=withheld, separate=separate)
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
        earned = _positive_amount(amount, currency)
        _of_account(cli, "interest", earned, currency, date, account, tax=tax, separate=separate)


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
        charged = _positive_amount(amount, currency)
        _of_account(cli, "fee", charged if refund else -charged, currency, date, account, separate=separate)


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
        charged = _positive_amount(amount, currency)
        _of_account(cli, "tax", charged if refund else -charged, currency, date, account, separate=separate)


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
        from bokgi.trader.payments import record_terms

        book = book_named(name)
        recorded = record_terms(
            cli.desk,
            book,
            fee_krw=optional_percent(fee, "--fee"),
            fee_usd=optional_percent(fee_usd, "--fee-usd"),
            withholding=optional_percent(withholding, "--withholding"),
        )
        show_statement(cli, book, None, recorded)
