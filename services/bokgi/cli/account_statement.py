"""account, account performance and account list: what the entries add up to."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bokgi.app.parsing import optional_past_date
from bokgi.cli.account_options import AllAccounts, Date, InAccount, Paper, book_named
from bokgi.cli.common import AsJson, Command, Lang, command

if TYPE_CHECKING:
    from bokgi_contracts.account.book import Book, Entry


def show_statement(cli: Command, book: "Book", date: str | None = None, recorded: "Sequence[Entry]" = ()) -> None:
    """Prints the entries just recorded, and the account as it was known on the evening of `date`."""
    from bokgi.app.accounts import overview_json, overview_on
    from bokgi.lib.reports.account.blocks import recorded_text, statement_page

    statement, performance = overview_on(cli.desk, book, optional_past_date(date, cli.desk))
    confirmation = recorded_text(recorded, cli.words)
    value = overview_json(statement, performance, cli.words)
    if recorded:
        value["recorded"] = recorded
    cli.answer(value, statement_page(statement, performance, cli.words, confirmation), numeric_money=True)


def performance(
    date: Date = None,
    account: InAccount = None,
    paper: Paper = False,
    every: AllAccounts = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Show returns against KOSPI, the equity curve, weight by industry, and each year's profit and dividends."""
    with command(as_json, lang) as cli:
        from bokgi.app.accounts import performance_on
        from bokgi.lib.reports.account.performance import performance_page

        book = book_named(account, paper, every)
        found = performance_on(cli.desk, book, optional_past_date(date, cli.desk))
        cli.answer(found, performance_page(book, found, cli.words), numeric_money=True)


def list_accounts(date: Date = None, lang: Lang = None, as_json: AsJson = False) -> None:
    """List your real accounts, each with its rates and its total."""
    with command(as_json, lang) as cli:
        from bokgi.app.accounts import summaries_on
        from bokgi.cli.views.accounts import accounts_table

        summaries = summaries_on(cli.desk, optional_past_date(date, cli.desk))
        page = cli.page(cli.words("account.list"), [accounts_table(summaries, cli.words)])
        cli.answer(summaries, page, numeric_money=True)
