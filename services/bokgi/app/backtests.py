"""Running and saving backtests, and reading those that have been saved."""

from pathlib import Path

from msgspec.structs import astuple

from bokgi.app.parsing import parse_number
from bokgi.app.runs import NotFound
from bokgi.domain.errors import BadInput, BokgiError
from bokgi.domain.parsing import parse_json
from bokgi.lab.backtest import BacktestRequest, backtest
from bokgi.lab.publishing import write_backtest_files
from bokgi.lab.results import Backtest, Trade
from bokgi.lib.desk import Desk
from bokgi.lib.reports.render.spreadsheet import to_csv
from bokgi.lib.store.home import BACKTESTS, SAVED_BACKTEST
from bokgi.lib.text.words import Words


def parse_capital(text: str) -> int:
    """Returns a backtest's starting cash, which has to be whole won."""
    won = parse_number(text, "--capital")
    if won % 1:
        raise BadInput("error.backtest_capital_invalid")
    return int(won)


def run_backtests(request: BacktestRequest, desk: Desk, language: str) -> list[Backtest]:
    """Backtests the request's strategies, which counts each as a trial, and saves the results."""
    return [write_backtest_files(result, desk, Words(language)) for result in backtest(request, desk)]


def saved_name(reports: tuple[str, ...]) -> str:
    """Returns the name under which a result with these files is saved."""
    return next(path.stem for path in map(Path, reports) if path.suffix == ".json")


def trades_csv(result: Backtest) -> bytes:
    """Returns the result's trades as a file for a spreadsheet."""
    return to_csv([Trade.__struct_fields__, *map(astuple, result.trades)])


def backtest_names(desk: Desk) -> list[str]:
    files = sorted(filter(SAVED_BACKTEST.fullmatch, desk.saved.list(BACKTESTS)))
    return [name.removeprefix(f"{BACKTESTS}/").removesuffix(".json") for name in files]


def read_backtest(desk: Desk, name: str) -> Backtest:
    content = desk.saved.get(f"{BACKTESTS}/{name}.json") if name in backtest_names(desk) else None
    if content is None:
        raise NotFound("error.backtest_unknown", name=name)
    try:
        return parse_json(content, Backtest)
    except ValueError as error:
        raise BokgiError("error.backtest_unreadable", file=f"{name}.json", cause=error) from None


def is_old(result: Backtest, desk: Desk) -> bool:
    """Returns whether the strategy's file has other rules now than this result was made with."""
    if result.strategy not in desk.strategies.names():
        return False
    try:
        return result.digest not in (None, desk.strategies.rules(result.strategy).digest)
    except BadInput:
        return True
