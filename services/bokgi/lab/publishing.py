"""A backtest's files: the page, the JSON and the trades."""

from itertools import chain, count

import polars as pl
from msgspec.structs import replace

from bokgi.lab.account import DEFAULT_CAPITAL_KRW
from bokgi.lab.report import backtest_report
from bokgi.lab.results import Backtest, Trade
from bokgi.lib.desk import Desk
from bokgi.lib.reports.render.spreadsheet import FORMULA_START
from bokgi.lib.reports.report import Report, ReportFiles, write_report
from bokgi.lib.text.words import Words


def write_backtest_files(result: Backtest, desk: Desk, words: Words) -> Backtest:
    """Writes a backtest's page, JSON and trades, and returns the result with their paths and its biases in words."""
    folder = desk.reports / "backtests"
    options = []
    if result.folds:
        options.append("walk-forward")
    if result.capital != DEFAULT_CAPITAL_KRW:
        options.append(str(result.capital))
    plain = ".".join([result.strategy, str(result.first), str(result.last), result.costs, *options])
    # A saved result stays as it is, since the rules or the data behind it may have changed since.
    numbered = (f"{plain}.{number}" for number in count(2))
    stem = next(name for name in chain([plain], numbered) if not (folder / f"{name}.json").exists())
    language = words.language
    files = ReportFiles(
        desk.reports,
        {
            (language, "html"): folder / f"{stem}.{language}.html",
            (language, "json"): folder / f"{stem}.json",
            (language, "csv"): folder / f"{stem}.trades.csv",
        },
    )
    result = replace(result, bias_notes=tuple(map(words.reason, result.biases)))
    return write_report(Report(backtest_report, lambda result, words: result, _trades_csv), result, files)


def _trades_csv(result: Backtest) -> str:
    """Returns the trades as CSV, in which no name can be taken for a spreadsheet formula."""
    cells = {}
    for name in Trade.__struct_fields__:
        values = (getattr(trade, name) for trade in result.trades)
        cells[name] = [None if value is None else str(value) for value in values]
    table = pl.DataFrame(cells, schema=dict.fromkeys(cells, pl.String))
    # Without the byte order mark, Excel reads Hangul as another encoding.
    return table.with_columns(pl.col("name").str.replace(FORMULA_START, "'${1}")).write_csv(include_bom=True)
