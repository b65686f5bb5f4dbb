"""From a list of holdings to a book: the collector reads it, and the trader checks and records it."""

from dataclasses import replace
from decimal import Decimal

from bokgi.app.stock_cells import StockFinder
from bokgi.app.trading import currency_of
from bokgi.collector.files.holdings import HoldingRow, read_holdings
from bokgi.collector.files.table_files import Sheet
from bokgi.domain.errors import BadInput
from bokgi.domain.instrument import Instrument
from bokgi.lib.desk import Desk
from bokgi.trader.entries import MAX_MONEY
from bokgi.trader.holdings_import import Holding, record_holdings
from bokgi.trader.imports import Imported, ImportOptions, RowProblems

# A broker's total may include fees, and its average is rounded.
COST_TOLERANCE = Decimal("0.01")


def import_holdings(sheet: Sheet, options: ImportOptions, desk: Desk) -> Imported:
    """Records a sheet's holdings: all of them, or none if a row is wrong."""
    finder = StockFinder(desk)
    rows, file_notes = read_holdings(sheet, finder.is_listed)
    holdings = []
    with RowProblems() as problems:
        for row in rows:
            with problems.of_row(row.place):
                holdings.append(_check_holding(row, finder.identify(row.stock)))
    recorded = record_holdings(holdings, options, desk)
    return replace(recorded, notes=[*recorded.notes, *file_notes])


def _check_holding(row: HoldingRow, stock: Instrument) -> Holding:
    """Returns the row as a holding, once its currency, shares, price and cost agree."""
    currency = currency_of(stock)
    name = stock.display_name
    convertible = {"KRW"} if row.rate else set()
    if others := row.stock.currencies - {currency, *convertible}:
        raise BadInput("error.held_other_currency", name=name, currency=currency, row_currency=min(others))
    if row.shares <= 0:
        raise BadInput("error.held_no_shares", shares=row.shares, name=name)
    if row.price is None and row.cost is None:
        raise BadInput("error.held_no_cost", name=name)
    cost = row.shares * (row.price or 0) if row.cost is None else row.cost
    if not 0 < cost < MAX_MONEY or row.shares < Decimal("1e-8"):
        raise BadInput("error.held_impossible_cost", shares=row.shares, name=name, cost=cost)
    price = Decimal(f"{round(cost / row.shares, 4).normalize():f}") if row.price is None else row.price
    marked_won = "KRW" in row.stock.currencies
    if currency == "USD" and row.rate and abs(row.shares * price * row.rate - cost) <= cost * COST_TOLERANCE:
        # The price is in dollars, and its total in won.
        cost = row.shares * price
        marked_won = False
    if abs(row.shares * price - cost) > cost * COST_TOLERANCE:
        raise BadInput("error.held_cost_mismatch", shares=row.shares, price=price, cost=cost)
    # Brokers show 0 where no stop is set.
    stop = row.stop or None
    return Holding(
        row.place, stock.code, name, currency, row.shares, price, cost, stop, row.bought, row.rate, marked_won
    )
