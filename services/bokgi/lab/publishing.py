"""The files of a backtest or a factor's study: the page, the JSON, and a backtest's trades."""

import re
from itertools import chain, count

import polars as pl
from msgspec.structs import replace

from bokgi.lab.account import DEFAULT_CAPITAL_KRW
from bokgi.lab.factor_report import factor_report
from bokgi.lab.factor_results import FactorStudy
from bokgi.lab.report import backtest_report
from bokgi.lab.results import Backtest, Trade
from bokgi.lib.desk import Desk
from bokgi.lib.reports.render.spreadsheet import FORMULA_START
from bokgi.lib.reports.report import Format, Report, ReportFiles, write_report
from bokgi.lib.store.home import BACKTESTS
from bokgi.lib.text.words import Words

LABEL_LENGTH = 40


def write_backtest_files(result: Backtest, desk: Desk, words: Words) -> Backtest:
    """Writes a backtest's page, JSON and trades, and returns the result with their paths and its biases in words."""
    options = []
    if result.folds:
        options.append("walk-forward")
    if result.capital != DEFAULT_CAPITAL_KRW:
        options.append(str(result.capital))
    name = ".".join([result.strategy, str(result.first), str(result.last), result.costs, *options])
    result = replace(result, bias_notes=tuple(map(words.reason, result.biases)))
    while True:
        files = _new_files(desk, "backtests", name, words, csv="trades.csv")
        written = write_report(Report(backtest_report, lambda result, words: result, _trades_csv), result, files)
        path = files.paths[words.language, "json"]
        if not desk.settings.lake_url or desk.saved.create(f"{BACKTESTS}/{path.name}", path.read_bytes()):
            return written
        # Another host has just taken the name.
        for path in files.paths.values():
            path.unlink()


def write_factor_files(study: FactorStudy, desk: Desk, words: Words) -> FactorStudy:
    """Writes a factor's page and JSON, and returns the study with their paths and its biases in words."""
    # A file's name has no room for a sign or a bracket, so the digest tells -pbr from pbr.
    label = "-".join(re.findall(r"\w+", study.formula, re.ASCII))[:LABEL_LENGTH]
    files = _new_files(desk, "factors", f"{label}.{study.digest[:6]}.{study.first}.{study.last}", words)
    study = replace(study, bias_notes=tuple(map(words.reason, study.biases)))
    return write_report(Report(factor_report, lambda study, words: study), study, files)


def _new_files(desk: Desk, kind: str, name: str, words: Words, csv: str | None = None) -> ReportFiles:
    """Returns the paths of a page, its JSON and any table with the ending `csv`, numbered if the name is taken."""
    folder = desk.reports / kind
    # A saved result stays as it is, since the rules or the data behind it may have changed since.
    numbered = (f"{name}.{number}" for number in count(2))
    taken = {path.name for path in folder.glob("*.json")}
    taken |= {saved.rpartition("/")[2] for saved in desk.saved.list(f"reports/{kind}")}
    stem = next(stem for stem in chain([name], numbered) if f"{stem}.json" not in taken)
    endings: dict[Format, str | None] = {"html": f"{words.language}.html", "json": "json", "csv": csv}
    paths = {(words.language, form): folder / f"{stem}.{ending}" for form, ending in endings.items() if ending}
    return ReportFiles(desk.reports, paths)


def _trades_csv(result: Backtest) -> str:
    """Returns the trades as CSV, in which no name can be taken for a spreadsheet formula."""
    cells = {}
    for name in Trade.__struct_fields__:
        values = (getattr(trade, name) for trade in result.trades)
        cells[name] = [None if value is None else str(value) for value in values]
    table = pl.DataFrame(cells, schema=dict.fromkeys(cells, pl.String))
    # Without the byte order mark, Excel reads Hangul as another encoding.
    return table.with_columns(pl.col("name").str.replace(FORMULA_START, "'${1}")).write_csv(include_bom=True)
