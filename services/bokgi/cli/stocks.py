"""facts and bars: one stock's data."""

from typing import Annotated

import typer

from bokgi.app.parsing import optional_date, optional_span
from bokgi.cli.common import STOCK_HELP, AsJson, Lang, command

LATEST = "By default, the latest session that the lake has."
Stock = Annotated[str, typer.Argument(help=STOCK_HELP)]


def facts(
    stock: Stock,
    date: Annotated[str | None, typer.Argument(help=LATEST)] = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Show a Korean stock's figures, results, filings and headlines, as known on the evening of DATE."""
    with command(as_json, lang) as cli:
        from bokgi.app.stock_facts import stock_facts
        from bokgi.cli.views.stocks import fact_blocks

        found = stock_facts(cli.desk, stock, optional_date(date))
        title = f"{found.name} ({found.code}), {found.date}"
        cli.answer(found, cli.page(title, list(fact_blocks(found, cli.words)), demo=found.demo))


def bars(
    stock: Stock,
    first: Annotated[str | None, typer.Option("--from", help="By default, the last 60 bars.")] = None,
    last: Annotated[str | None, typer.Option("--to", help=LATEST)] = None,
    adjusted: Annotated[
        bool, typer.Option("--adjusted/--quoted", help="Restate earlier bars in the shares of the last one, or not.")
    ] = True,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Show a Korean stock's daily bars."""
    with command(as_json, lang) as cli:
        from bokgi.app.stock_facts import stock_bars
        from bokgi.cli.views.stocks import bars_table

        found = stock_bars(cli.desk, stock, *optional_span(first, last), adjusted=adjusted)
        cli.answer(found, cli.page(f"{found.name} ({found.code})", [bars_table(found, cli.words)], demo=found.demo))
