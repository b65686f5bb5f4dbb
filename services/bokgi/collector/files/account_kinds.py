"""Telling a history of trades from a list of holdings, by its columns and what is in them."""

import re
from typing import Literal

from bokgi.collector.files.account_sheets import text_rows
from bokgi.collector.files.account_titles import (
    HELD,
    HISTORY_TITLES,
    OF_HOLDINGS,
    OF_TRADES_ALONE,
    VALUATIONS,
    is_account_title,
    unknown_shares_column,
)
from bokgi.collector.files.headers import Header
from bokgi.collector.files.table_files import Sheet
from bokgi.collector.files.trade_labels import label_rows
from bokgi.domain.errors import BadInput, sentence

FileKind = Literal["holdings", "trades"]
SALE_COLUMNS = ("sell_date", "sell_shares", "sell_price", "sell_amount")
# How a broker's list of holdings says that they were bought with cash or on credit.
FINANCING = re.compile(
    r"현금|신용|융자|담보|보통|일반|주식|국내|해외|코스|kos|cash|margin|stock|equity|etf", re.IGNORECASE
)
MEMO = re.compile(r"메모|비고|이유|섹터|테마|업종|목표|비중|번호|memo|note|comment|sector|target|^no$")


def kind_of_file(sheet: Sheet) -> FileKind:
    """Returns what the sheet lists. Raises BadInput, with the cause, if it could be either."""
    header = Header(sheet.header, HISTORY_TITLES)
    titles = dict(zip(header.keys, header.titles, strict=True))
    rows = text_rows(sheet)
    if not rows:
        raise BadInput("error.file_no_rows", path=sheet.path)

    def cells_under(*names: str) -> list[str]:
        """Returns the cells of the first of these columns that the sheet has."""
        column = next((header.columns[name] for name in names if header.has(name)), None)
        return [cells[column.position] for cells in rows.values()] if column else []

    def ambiguous(cause: str, **values: object) -> BadInput:
        return BadInput("error.account_file_ambiguous", path=sheet.path, cause=sentence(cause, **values))

    valuation = next((title for key, title in titles.items() if key in VALUATIONS), None)
    of_trades = next((title for key, title in titles.items() if key in OF_TRADES_ALONE), None)
    of_holdings = bool(titles.keys() & OF_HOLDINGS)
    counts_held = bool(titles.keys() & HELD.split())
    is_dated = header.has("date") or header.has("settled")
    has_sale_columns = any(map(header.has, SALE_COLUMNS)) or bool(unknown_shares_column(header))
    labels = label_rows(sheet, header).values()
    has_sales = any(label.side == "sell" for label in labels)
    has_purchases = any(label.side == "buy" for label in labels)
    # In a list of holdings, 배당 may be a kind of stock.
    has_other_labels = any(label.kinds for label in labels) and is_dated and bool(of_trades or not of_holdings)

    if has_sales or has_purchases or has_sale_columns or has_other_labels:
        has_sale_dates = any(cells_under("sell_date"))
        if of_trades or has_sale_dates:
            return "trades"
        # A list of holdings may show today's trades beside them, or that each was a 현금매수.
        counts_traded = has_sale_columns or header.has("shares") or header.has("buy_shares")
        if counts_held and not has_sales and (not counts_traded or (valuation and not is_dated)):
            return "holdings"
        if valuation:
            raise ambiguous("error.account_file_trades_and_values", column=valuation)
        return "trades"
    if valuation:
        return "holdings"
    if is_dated and not of_holdings and any(re.match(r"[-−]\d", cell) for cell in cells_under("shares")):
        return "trades"
    if of_trades:
        raise ambiguous("error.account_file_no_side", column=of_trades)
    unknown = next((label.text for label in labels if label.text and not FINANCING.search(label.text)), None)
    if unknown and is_dated and not counts_held:
        raise ambiguous("error.account_file_unknown_side", label=unknown)
    # A purchase price says that the rows are lots, which a stock may have several of.
    if not header.has("buy_price") and not header.has("buy_date"):
        first_days: dict[str, str] = {}
        for stock, day in zip(cells_under("ticker", "name"), cells_under("date", "settled"), strict=False):
            if stock and first_days.setdefault(stock, day) != day:
                raise ambiguous("error.account_file_several_days", stock=stock)
    if is_dated and not of_holdings:
        date = header.columns.get("date") or header.columns["settled"]
        # A list that is led by its dates is a journal, and a column that means nothing to us may be its side.
        unread = (title for key, title in titles.items() if key and not is_account_title(key) and not MEMO.search(key))
        if column := date.title if date.position == 0 else next(unread, None):
            raise ambiguous("error.account_file_no_side", column=column)
    return "holdings"
