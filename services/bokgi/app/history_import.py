"""From a broker's history to a book: the collector reads it, and the trader matches, checks and records it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bokgi.app.stock_cells import StockFinder
from bokgi.app.trading import currency_of
from bokgi.collector.files.table_files import Sheet
from bokgi.collector.files.trade_history import read_history
from bokgi.domain.errors import BadInput
from bokgi.domain.history_rows import ActionRow, CashRow, ExchangeRow, HistoryRow, ShareChangeRow, list_rows
from bokgi.domain.instrument import Instrument
from bokgi.lib.desk import Desk
from bokgi.trader.history_entries import Movement
from bokgi.trader.history_import import record_history
from bokgi.trader.imports import Imported, ImportOptions, RowProblems
from bokgi_contracts.account.book import Currency
from bokgi_contracts.core.common import Reason


def import_history(sheet: Sheet, options: ImportOptions, desk: Desk) -> Imported:
    """Records those of a sheet's trades and movements of cash that the book lacks: all, or none if a row is wrong."""
    finder = StockFinder(desk)
    history = read_history(sheet, options.day, finder.is_listed)
    notes = history.notes
    stocks: list[tuple[HistoryRow, Instrument | None]] = []
    with RowProblems() as problems:
        if not options.skip_unread:
            for place, cause in history.unread:
                problems.add(place, cause)
            problems.advise("error.history_unread_advice")
        elif history.unread:
            notes = [Reason("left_out.unread", {"rows": list_rows(place for place, _ in history.unread)}), *notes]
        for row in history.rows:
            with problems.of_row(row.place):
                stocks.append((row, _stock_of(row, finder)))
    usual = _usual_currency([stock for _, stock in stocks if stock], sheet)
    movements = []
    with RowProblems() as problems:
        for row, stock in stocks:
            with problems.of_row(row.place):
                new_stock = finder.identify(row.new_stock) if isinstance(row, ActionRow) and row.new_stock else None
                movements.append(Movement(row, stock, _currency_of_row(row, stock, usual), new_stock))
    options = replace(options, settled=options.settled or history.by_settlement)
    recorded = record_history(movements, history.won_balance, options, desk)
    return replace(recorded, notes=[*recorded.notes, *notes])


def _stock_of(row: HistoryRow, finder: StockFinder) -> Instrument | None:
    """Returns the row's stock, or None for a row that needs none."""
    if isinstance(row, ExchangeRow) or (isinstance(row, CashRow) and row.kind in ("transfer", "interest")):
        return None
    is_named = bool(row.stock.ticker or row.stock.name)
    if isinstance(row, CashRow):
        is_needed = row.kind == "fraction" or (row.kind == "dividend" and is_named)
    else:
        is_needed = not isinstance(row, ShareChangeRow)
    if is_needed:
        return finder.identify(row.stock)
    # Beside a fee the column may have the bank's name, and beside an issue that of its rights, which no listing has.
    with suppress(BadInput):
        if finder.is_listed(row.stock.ticker or row.stock.name or ""):
            return finder.identify(row.stock)
    return None


def _usual_currency(stocks: Sequence[Instrument], sheet: Sheet) -> Currency:
    """Returns the currency of money that the file does not mark: won, but for an English file of US stocks alone."""
    is_american = stocks and not any(stock.is_korean for stock in stocks) and "".join(sheet.header).isascii()
    return "USD" if is_american else "KRW"


def _currency_of_row(row: HistoryRow, stock: Instrument | None, usual: Currency) -> Currency:
    """Returns the currency of the row's money. Raises BadInput if the row has another than its stock, or than ours."""
    marked = row.stock.currencies
    if stock and not isinstance(row, CashRow):
        currency = currency_of(stock)
        if (others := marked - {currency}) and not isinstance(row, ShareChangeRow):
            name = stock.display_name
            raise BadInput("error.held_other_currency", name=name, currency=currency, row_currency=min(others))
        return currency
    if not isinstance(row, CashRow) or marked == {"KRW"}:
        return "KRW"
    if marked == {"USD"}:
        return "USD"
    if marked:
        raise BadInput("error.history_currency", currencies=", ".join(sorted(marked)))
    if stock and not stock.is_korean and usual == "KRW" and not row.amount % 1:
        raise BadInput("error.history_currency_unclear", amount=abs(row.amount), name=stock.display_name)
    return currency_of(stock) if stock else usual
