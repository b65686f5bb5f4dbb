"""The backtests that have been saved."""

from bokgi.app.runs import NotFound
from bokgi.domain.errors import BadInput, BokgiError
from bokgi.domain.parsing import parse_json
from bokgi.lab.results import Backtest
from bokgi.lib.desk import Desk
from bokgi.lib.store.home import BACKTESTS, SAVED_BACKTEST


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
