"""The entry that each row of a broker's history makes."""

import datetime as dt
from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from bokgi.domain.calendar import DAY, FIRST_YEAR, SEOUL
from bokgi.domain.errors import BadInput
from bokgi.domain.history_rows import ActionRow, CashRow, ExchangeRow, HistoryRow, StopRow, TradeRow, WriteOffRow
from bokgi.domain.instrument import Instrument
from bokgi.domain.market_rules import suspect_return
from bokgi.domain.money import ZERO, round_money
from bokgi.domain.risk import MAX_SHARES
from bokgi.lib.records.account.statement import Account
from bokgi.trader.actions import check_ratio
from bokgi.trader.entries import MAX_MONEY, Trade, check_amount, check_price, checked_fill
from bokgi.trader.imports import ImportOptions, is_in_won
from bokgi_contracts.account.book import (
    RIGHTS,
    WRITE_OFF,
    Conversion,
    Currency,
    Entry,
    Exchange,
    Fill,
    Payment,
    Split,
    StopSet,
    Transfer,
)

# KRX settles two sessions after a trade, and so did the US until this day.
US_NEXT_DAY_SETTLEMENT = dt.date(2024, 5, 28)


@dataclass(frozen=True)
class Movement:
    """A row of a history, with the stock and the currency that it means."""

    row: HistoryRow
    stock: Instrument | None
    currency: Currency
    new_stock: Instrument | None = None
    """What a spin-off or a merger gave."""


def entry_for(movement: Movement, account: Account, options: ImportOptions) -> Entry:
    """Returns the row's entry, without an id. Raises BadInput if it cannot be true."""
    row = movement.row
    stock = movement.stock
    currency = movement.currency
    if isinstance(row, TradeRow):
        assert stock
        return _fill_for(row, stock, currency, account, options)
    if not dt.date(FIRST_YEAR, 1, 1) <= row.date <= account.quotes.snapshot.as_of.astimezone(SEOUL).date():
        raise BadInput("error.entry_date_out_of_range", day=row.date, year=FIRST_YEAR)
    match row:
        case CashRow():
            amount = _money(row.amount, currency)
            if row.kind == "transfer":
                return Transfer(id="", date=row.date, amount=amount, currency=currency)
            tax = row.tax and _money(row.tax, currency)
            payment = Payment(id="", date=row.date, kind=row.kind, amount=amount, currency=currency, tax=tax)
            return replace(payment, code=stock.code, name=stock.display_name, ex_date=row.ex_date) if stock else payment
        case ExchangeRow():
            return Exchange(id="", date=row.date, won=_money(row.won, "KRW"), dollars=_money(row.dollars, "USD"))
        case StopRow() if stock:
            if row.stop is not None:
                check_price(row.stop)
            return StopSet(id="", date=row.date, code=stock.code, stop=row.stop)
        case ActionRow() if stock:
            return _answer_for(row, stock, movement.new_stock)
        case WriteOffRow() if stock:
            if not 0 < row.shares <= MAX_SHARES:
                raise BadInput("error.trade_shares_invalid", shares=row.shares)
            return Fill(
                id="",
                date=row.date,
                code=stock.code,
                name=stock.display_name,
                currency=currency,
                side="sell",
                shares=row.shares,
                price=ZERO,
                cash=ZERO,
                why=WRITE_OFF,
            )
    raise ValueError(f"no entry records {row}")


def _answer_for(row: ActionRow, stock: Instrument, new_stock: Instrument | None) -> Split | Conversion:
    """Returns the entry that tells what a corporate action gave."""
    if row.ratio or not new_stock:
        check_ratio(row.ratio)
    if not new_stock:
        return Split(id="", date=row.date, code=stock.code, ratio=row.ratio, bonus=row.bonus)
    check_ratio(row.new_ratio)
    if new_stock == stock or new_stock.is_korean != stock.is_korean:
        raise BadInput("error.conversion_stock_invalid", name=new_stock.display_name)
    if not 0 < row.cost_share <= 1:
        raise BadInput("error.cost_share_invalid")
    return Conversion(
        id="",
        date=row.date,
        code=stock.code,
        ratio=row.ratio,
        new_code=new_stock.code,
        new_name=new_stock.display_name,
        new_ratio=row.new_ratio,
        cost_share=row.cost_share,
    )


def _money(amount: Decimal, currency: Currency) -> Decimal:
    """Returns a checked amount. US brokers keep parts of a cent, whereas a part of a won shows another currency."""
    rounded = round_money(amount, currency) if currency == "USD" and abs(amount) < MAX_MONEY else amount
    check_amount(rounded, currency)
    return rounded


def _fill_for(row: TradeRow, stock: Instrument, currency: Currency, account: Account, options: ImportOptions) -> Fill:
    """Returns a trade's entry. What the broker says that it charged wins over what the account's rates would."""
    calendar = account.quotes.calendar(currency)
    date = row.date
    is_traded = not row.brought_in and row.why != RIGHTS
    if not is_traded:
        # These may come on any day, whereas the checks of a trade want a session.
        date = calendar.shift(date + DAY, -1)
    elif options.settled:
        date = calendar.shift(date, -1 if currency == "USD" and date > US_NEXT_DAY_SETTLEMENT else -2)
    quote = account.quotes.latest(stock.code, currency, date)
    if currency == "USD" and is_in_won(row.price, quote):
        raise BadInput("error.history_price_in_won", name=stock.display_name, price=row.price)
    is_within_limit = quote is not None and abs(float(row.price) / quote.close - 1) <= suspect_return(date)
    trade = Trade(
        stock.code,
        stock.display_name,
        currency,
        row.side,
        row.shares,
        row.price,
        date,
        fee=row.fee,
        tax=row.tax,
        force=options.force or not is_traded or (row.off_exchange and is_within_limit),
        separate=True,
    )
    fill = checked_fill(trade, "", account)
    # An average price is rounded, and the value that it came from is not.
    rounding = round_money(row.value - row.shares * row.price, currency)
    cash = fill.cash + (rounding if row.side == "sell" else -rounding) if row.cash is None else row.cash
    if row.stop:
        check_price(row.stop)
    return replace(
        fill,
        date=date if is_traded else row.date,
        cash=round_money(cash, currency),
        brought_in=row.brought_in,
        why=row.why,
        stop=row.stop,
    )
