"""risk: heat, size, reward to risk, R and correlation."""

from typing import Annotated

import typer

from bokgi.app.parsing import optional_number, optional_past_date, optional_percent, parse_number, parse_stock
from bokgi.cli.account_options import Date, InAccount, Paper, Stock, book_named
from bokgi.cli.common import AsJson, Lang, command, misplaced_options

risk = typer.Typer(help="What the account stands to lose at its stops, and the arithmetic of one more trade.")
Price = Annotated[str, typer.Option(show_default=False)]


@risk.callback(invoke_without_command=True)
def overview(
    context: typer.Context,
    date: Date = None,
    account: InAccount = None,
    paper: Paper = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    if context.invoked_subcommand is None:
        heat(date, account, paper, lang, as_json)
    elif date or account or paper or lang or as_json:
        raise misplaced_options(context, lang)


@risk.command()
def heat(
    date: Date = None, account: InAccount = None, paper: Paper = False, lang: Lang = None, as_json: AsJson = False
) -> None:
    """The summed loss to all stops, as a share of the account."""
    with command(as_json, lang) as cli:
        from bokgi.app.accounts import account_on
        from bokgi.cli.views.risk import heat_blocks
        from bokgi.trader.risk_report import heat_of

        found = heat_of(*account_on(cli.desk, book_named(account, paper), optional_past_date(date, cli.desk)))
        page = cli.page(cli.words("sizing.heat_title", date=found.date), heat_blocks(found, cli.words))
        cli.answer(found, page, numeric_money=True)


@risk.command()
def size(
    stock: Stock,
    stop: Price,
    entry: Annotated[str | None, typer.Option(help="By default, the last close.")] = None,
    percent: Annotated[str | None, typer.Option("--risk", help="In percent of the capital. By default, 1.")] = None,
    capital: Annotated[str | None, typer.Option(help="By default, the account's equity.")] = None,
    date: Date = None,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """How many shares lose a fixed share of the capital at the stop, with fees and tax."""
    with command(as_json, lang) as cli:
        from bokgi.app.sizing import size_position
        from bokgi.cli.views.risk import size_blocks
        from bokgi.lib.reports.account.holdings import format_shares

        instrument = parse_stock(stock, cli.desk)
        sized = size_position(
            cli.desk,
            instrument,
            parse_number(stop, "--stop"),
            entry=optional_number(entry, "--entry"),
            risk=optional_percent(percent or None, "--risk"),
            capital=optional_number(capital, "--capital"),
            day=optional_past_date(date, cli.desk),
            book=book_named(account),
        )
        title = cli.words("sizing.size_title", name=instrument.display_name, shares=format_shares(sized.shares))
        cli.answer(sized, cli.page(title, size_blocks(sized, cli.words)), numeric_money=True)


@risk.command()
def reward(entry: Price, stop: Price, target: Price, lang: Lang = None, as_json: AsJson = False) -> None:
    """The way to the target over the way to the stop, and how often it has to work to break even."""
    with command(as_json, lang) as cli:
        from bokgi.app.sizing import payoff_of

        payoff = payoff_of(
            parse_number(entry, "--entry"), parse_number(stop, "--stop"), parse_number(target, "--target")
        )
        cli.answer(payoff, cli.page(cli.words("sizing.reward", **vars(payoff))), numeric_money=True)


@risk.command()
def result(
    entry: Price, stop: Price, sold: Annotated[str, typer.Option("--exit")], lang: Lang = None, as_json: AsJson = False
) -> None:
    """A trade's result in R, before costs. `bokgi postmortem` gives a recorded trade's after them."""
    with command(as_json, lang) as cli:
        from bokgi.domain.risk import reward_to_risk

        multiple = reward_to_risk(
            parse_number(entry, "--entry"), parse_number(stop, "--stop"), parse_number(sold, "--exit")
        )
        cli.answer({"r": multiple}, cli.page(cli.words("sizing.result", r=multiple)), numeric_money=True)


@risk.command()
def correlation(
    stock: Stock,
    date: Date = None,
    account: InAccount = None,
    paper: Paper = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """How a stock's daily returns have moved with each holding's, over 60 sessions."""
    with command(as_json, lang) as cli:
        from bokgi.app.accounts import account_on
        from bokgi.app.trading import currency_of
        from bokgi.cli.views.risk import correlation_block
        from bokgi.trader.risk_report import correlations

        instrument = parse_stock(stock, cli.desk)
        book, day = account_on(cli.desk, book_named(account, paper), optional_past_date(date, cli.desk))
        rows = correlations(book, instrument.code, currency_of(instrument), day)
        title = cli.words("sizing.correlation", name=instrument.display_name, date=day)
        page = cli.page(title, [correlation_block(rows, cli.words)])
        cli.answer({"code": instrument.code, "date": day, "holdings": rows}, page, numeric_money=True)
