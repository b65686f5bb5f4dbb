"""Changing the watchlist, by any name of a stock."""

from collections.abc import Sequence
from pathlib import Path

from bokgi.app.stock_lookup import look_up
from bokgi.domain.errors import BadInput
from bokgi.lib.desk import Desk
from bokgi.lib.records.instruments import find_instrument
from bokgi.lib.records.watchlist import set_watched, watched
from bokgi_contracts.core.common import Reason


def watched_stocks(desk: Desk) -> dict[str, str]:
    """Returns the names by code, in the order in which they were added."""
    return watched(desk.journal)


def watch_stocks(desk: Desk, stocks: Sequence[str]) -> None:
    """Adds all the stocks, or none if one of them is unknown."""
    found = [look_up(stock, desk) for stock in stocks]
    set_watched(desk.journal, {item.code: item.display_name for item in found}, is_watched=True)


def import_watch_list(desk: Desk, path: Path, sheet_name: str | None) -> list[Reason | str]:
    """Adds all the stocks of a file, or none if one of them is unknown. Returns notes on what else it had."""
    from bokgi.app.stock_cells import StockFinder
    from bokgi.collector.files.watch_lists import read_watch_list
    from bokgi.trader.imports import RowProblems

    rows, notes = read_watch_list(path, sheet_name)
    finder = StockFinder(desk)
    found = []
    with RowProblems() as problems:
        for place, cells in rows:
            with problems.of_row(place):
                found.append(finder.identify(cells))
    set_watched(desk.journal, {item.code: item.display_name for item in found}, is_watched=True)
    return notes


def unwatch_stocks(desk: Desk, stocks: Sequence[str]) -> dict[str, str]:
    """Removes all the stocks, or none if one of them is not watched. Returns their names by code."""
    current = watched_stocks(desk)
    codes = {stock: stock if stock in current else find_instrument(desk, stock).code for stock in stocks}
    if absent := [stock for stock, code in codes.items() if code not in current]:
        raise BadInput("error.watchlist_lacks", stocks=", ".join(absent))
    removed = {code: current[code] for code in codes.values()}
    set_watched(desk.journal, removed, is_watched=False)
    return removed
