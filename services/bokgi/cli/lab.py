"""strategies, backtest, signals and measure."""

from contextlib import AbstractContextManager
from enum import StrEnum
from typing import Annotated

import typer

from bokgi.app.parsing import optional_date
from bokgi.cli.common import AsJson, Command, Lang, command, print_json, working
from bokgi.lib.reports.render.document import Bullets


class Costs(StrEnum):
    krx = "krx"
    simple = "simple"


def backtest(
    strategy: Annotated[
        list[str] | None, typer.Option(help="A name from `bokgi strategies`; repeat it to compare.")
    ] = None,
    first: Annotated[str | None, typer.Option("--from", help="By default, as early as the data allows.")] = None,
    last: Annotated[str | None, typer.Option("--to", help="By default, where the data ends.")] = None,
    walk_forward: Annotated[
        bool,
        typer.Option("--walk-forward", help="Choose among the file's grid on past data, and test on what follows."),
    ] = False,
    costs: Annotated[
        Costs, typer.Option(help="krx: as the market fills. simple: a flat 0.23% and no limits.")
    ] = Costs.krx,
    capital: Annotated[str, typer.Option(help="The starting cash, in won.")] = "1,000,000,000",
    reveal: Annotated[
        bool,
        typer.Option("--reveal", help="Read the latest fifth of the history, which a new strategy stops short of."),
    ] = False,
    placebos: Annotated[
        int | None, typer.Option(help="How many runs on random scores. By default 100, or 20 for daily picks.")
    ] = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Measure what a strategy would have made over a range, against KOSPI and against luck."""
    with command(as_json, lang) as cli:
        from bokgi.app.backtests import parse_capital, run_backtests
        from bokgi.lab.backtest import BacktestRequest
        from bokgi.lab.report import backtest_report, comparison_table

        request = BacktestRequest(
            strategy or ["v6"],
            optional_date(first),
            optional_date(last),
            walk_forward,
            costs.value,
            parse_capital(capital),
            reveal,
            placebos,
        )
        with working("Backtesting"):
            results = run_backtests(request, cli.desk, cli.words.language)
        if as_json:
            print_json(results[0] if len(results) == 1 else {"strategies": results})
            return
        for result in results:
            cli.show(backtest_report(result, cli.words))
            print("", *result.reports, "", sep="\n")
        if len(results) > 1:
            cli.show(cli.page(cli.words("lab.compared"), [comparison_table(results, cli.words)], demo=results[0].demo))


def strategies(
    date: Annotated[str | None, typer.Option(help="Show the records as they were known on this day.")] = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """List the strategies, each with its file and its measured record."""
    with command(as_json, lang) as cli:
        from bokgi.cli.views.lab import strategy_blocks
        from bokgi.lab.listing import strategy_listing

        found = strategy_listing(cli.desk, cli.words.language, optional_date(date))
        blocks = strategy_blocks(found.strategies, found.folder, cli.words)
        cli.answer(found, cli.page(cli.words("lab.strategies"), blocks, demo=cli.is_demo))


def signals(
    date: Annotated[
        str | None, typer.Option(help="Show what agents knew on this day. By default, all outcomes so far.")
    ] = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Show what followed each signal and score term, against the base rate."""
    with command(as_json, lang) as cli:
        from bokgi.app.market_data import signal_records
        from bokgi.cli.views.lab import signal_blocks

        records = signal_records(cli.desk, optional_date(date), measuring_spinner)
        through = records[0].through
        page = cli.page(cli.words("lab.signals", through=through), signal_blocks(records, cli.words), demo=cli.is_demo)
        cli.answer({"through": through, "signals": records}, page)


def measure(lang: Lang = None, as_json: AsJson = False) -> None:
    """Measure every strategy's and signal's record now. An import does this by itself."""
    with command(as_json, lang) as cli:
        from bokgi.app.views.strategies import measured_lines
        from bokgi.lab import records as lab_records

        with measuring_spinner():
            done = lab_records.measure(cli.desk)
        headline, *notes = measured_lines(done, cli.words)
        cli.answer(done, cli.page(headline, [Bullets(notes)] if notes else []))
        if done.through is None:
            raise typer.Exit(1)


def measuring_spinner() -> AbstractContextManager[None]:
    return working("Measuring the strategies and the signals")


def measure_and_describe(cli: Command) -> list[str]:
    """Measures the records if they are stale, and returns the lines that say so. Otherwise there are none."""
    from bokgi.app.market_data import measure_if_stale
    from bokgi.app.views.strategies import measured_lines

    measured = measure_if_stale(cli.desk, measuring_spinner)
    return measured_lines(measured, cli.words) if measured else []
