"""actions, and the account's commands that say what a corporate action gave you."""

from typing import Annotated

import typer

from bokgi.app.parsing import (
    optional_span,
    parse_stock,
)
from bokgi.cli.account_options import Date, InAccount, Stock, book_named
from bokgi.cli.account_statement import show_statement
from bokgi.cli.common import AsJson, Lang, command

FirstDay = Annotated[str, typer.Option(help="The first day of trading at the new price.")]
NewStock = Annotated[str, typer.Argument(help="The stock that you were given.")]
NewRatio = Annotated[str, typer.Argument(help="How many of it for one old share, as 0.45 or 9/20.")]


def actions(
    stock: Annotated[str | None, typer.Argument(help="A Korean stock. By default, all of the last 90 days.")] = None,
    first: Annotated[str | None, typer.Option("--from", metavar="DATE")] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="DATE", help="As known that evening.")] = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """List splits, bonus issues, spin-offs and other corporate actions, each with its evidence."""
    with command(as_json, lang) as cli:
        from bokgi.app.corporate_actions import list_actions
        from bokgi.cli.views.accounts import actions_blocks

        found = list_actions(cli.desk, parse_stock(stock, cli.desk) if stock else None, *optional_span(first, last))
        page = cli.page(cli.words("actions.title"), actions_blocks(found, cli.words), demo=cli.is_demo)
        cli.answer(found, page, numeric_money=True)


def split(
    stock: Stock,
    ratio: Annotated[
        str, typer.Argument(help="How many shares one became, as 5 or 1/3; 1 if a change of base price gave you none.")
    ],
    date: FirstDay,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record a split or a reduction, or that your shares did not change."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.split(cli.desk, stock, ratio, date, account=book)
        show_statement(cli, book, None, recorded)


def bonus(
    stock: Stock,
    shares: Annotated[str, typer.Argument(help="How many new shares you get.")],
    date: FirstDay,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record a bonus issue or a stock dividend."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.bonus(cli.desk, stock, shares, date, account=book)
        show_statement(cli, book, None, recorded)


def rights(
    stock: Stock,
    shares: str,
    price: str,
    date: Annotated[str | None, typer.Option(help="The day on which you paid. By default, today.")] = None,
    ex_date: Annotated[str | None, typer.Option(help="By default, that of the stock's latest open question.")] = None,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record new shares that you took up in a rights issue."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.rights(cli.desk, stock, shares, price, date, ex_date=ex_date, account=book)
        show_statement(cli, book, date, recorded)


def spin_off(
    stock: Stock,
    ratio: Annotated[str, typer.Argument(help="How many of its own shares one became, as 0.8 or 4/5.")],
    new_stock: NewStock,
    new_ratio: NewRatio,
    date: FirstDay,
    cost_share: Annotated[
        str | None, typer.Option(help="The percent of your cost that goes to the new stock. By default, as the shares.")
    ] = None,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record a spin-off, which shares your cost between two stocks."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.spin_off(
            cli.desk, stock, ratio, new_stock, new_ratio, date, cost_share=cost_share, account=book
        )
        show_statement(cli, book, None, recorded)


def merger(
    stock: Stock,
    new_stock: NewStock,
    new_ratio: NewRatio,
    date: Annotated[str, typer.Option(help="The day on which the new shares were listed.")],
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record that a stock was exchanged for another, which takes over its cost."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.merger(cli.desk, stock, new_stock, new_ratio, date, account=book)
        show_statement(cli, book, None, recorded)


def write_off(
    stock: Stock, date: Date = None, account: InAccount = None, lang: Lang = None, as_json: AsJson = False
) -> None:
    """Record that a delisted or halted stock is worth nothing."""
    with command(as_json, lang) as cli:
        from bokgi.app import recording

        book = book_named(account)
        recorded = recording.write_off(cli.desk, stock, date, account=book)
        show_statement(cli, book, date, recorded)
