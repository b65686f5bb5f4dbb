"""The backtests that have been saved in the home's reports."""

from pathlib import Path

from bokgi.app.runs import NotFound
from bokgi.domain.errors import BadInput, BokgiError
from bokgi.domain.parsing import parse_json
from bokgi.lab.results import Backtest
from bokgi.lib.desk import Desk


def backtest_files(desk: Desk) -> dict[str, Path]:
    """Returns each saved backtest's JSON file by its name."""
    return {path.stem: path for path in sorted((desk.reports / "backtests").glob("*.json"))}


def read_backtest(desk: Desk, name: str) -> Backtest:
    path = backtest_files(desk).get(name)
    if path is None:
        raise NotFound("error.backtest_unknown", name=name)
    try:
        return parse_json(path.read_bytes(), Backtest)
    except ValueError as error:
        raise BokgiError("error.backtest_unreadable", file=path.name, cause=error) from None


def is_old(result: Backtest, desk: Desk) -> bool:
    """Returns whether the strategy's file has other rules now than this result was made with."""
    if result.strategy not in desk.strategies.names():
        return False
    try:
        return result.digest not in (None, desk.strategies.rules(result.strategy).digest)
    except BadInput:
        return True
