"""Telling which stock a row of a user's file means."""

import re
from contextlib import suppress

from bokgi.app.stock_lookup import look_up
from bokgi.collector.files.subjects import unwrap_code
from bokgi.domain.errors import BadInput
from bokgi.domain.history_rows import StockCells
from bokgi.domain.instrument import Instrument
from bokgi.domain.resolver import US_SUFFIX, UnknownStock
from bokgi.lib.desk import Desk
from bokgi.lib.records.instruments import resolver_of

FOREIGN_ISIN = re.compile(r"(?!KR)[A-Z]{2}[0-9A-Z]{9}\d")


class StockFinder:
    """Finds the stocks of one file. Each way in which it names one is looked up once."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._resolver = resolver_of(desk.lake.snapshot(desk.clock()))
        self._listed: dict[str, Instrument | None] = {}
        self._identified: dict[StockCells, Instrument | BadInput] = {}

    def is_listed(self, text: str) -> bool:
        """Returns whether the text names one stock of the listing. No vendor is asked."""
        return self._find_listed(text) is not None

    def identify(self, cells: StockCells) -> Instrument:
        """Returns the stock that a row means, by its ticker, its name and its currency. Raises BadInput if unclear."""
        if cells not in self._identified:
            try:
                self._identified[cells] = self._identify(cells)
            except BadInput as error:
                self._identified[cells] = error
        found = self._identified[cells]
        if isinstance(found, BadInput):
            raise found.with_traceback(None)
        return found

    def _find_listed(self, text: str) -> Instrument | None:
        if text not in self._listed:
            self._listed[text] = None
            with suppress(BadInput):
                self._listed[text] = self._resolver.find(_bare(text))
        return self._listed[text]

    def _identify(self, cells: StockCells) -> Instrument:
        ticker = _bare(cells.ticker or "")
        # No listing has the ISINs of US stocks.
        query = ticker if ticker and not (cells.name and FOREIGN_ISIN.fullmatch(ticker)) else _bare(cells.name or "")
        if not query:
            raise BadInput("error.held_no_stock")
        named = self._find_listed(cells.name) if cells.name else None
        # GS is a company in Seoul too, so the row's currency or name says which is meant.
        american = self._find_listed(query + US_SUFFIX)
        if american and ("USD" in cells.currencies or named == american):
            return american
        listed = (stock for stock in self._resolver.korean.values() if not stock.delisting_date)
        namesakes = (stock for stock in listed if stock.display_name == query)
        if american and "KRW" in cells.currencies and (korean := next(namesakes, None)):
            return korean
        try:
            stock = self._resolver.find(query)
        except UnknownStock:
            stock = look_up(query, self._desk)
        if named and named != stock and named.is_korean and stock.is_korean and not self._was_called(stock, cells.name):
            raise BadInput(
                "error.held_other_name",
                code=stock.code,
                name=stock.display_name,
                row_name=cells.name,
                row_code=named.code,
            )
        return stock

    def _was_called(self, stock: Instrument, name: str | None) -> bool:
        return stock in self._resolver.formerly_called(name or "")


def _bare(cell: str) -> str:
    """Returns a code or a name without its guard, and without the star by which Kiwoom marks a purchase on credit."""
    return unwrap_code(cell.strip("-*"))
