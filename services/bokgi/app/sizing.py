"""The arithmetic of one more trade: how many shares to buy, and what the target has to be worth."""

import datetime as dt
from dataclasses import dataclass
from decimal import Decimal

from bokgi.app.accounts import account_on
from bokgi.app.trading import currency_of
from bokgi.domain.errors import BadInput
from bokgi.domain.instrument import Instrument
from bokgi.domain.risk import reward_to_risk
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.statement import capital_of
from bokgi_contracts.account.book import REAL, Book, Currency


@dataclass(frozen=True)
class PositionSize:
    code: str
    entry_date: dt.date | None
    """The day whose close is the entry price. None if the price was given."""
    currency: Currency
    shares: Decimal
    limited_by_capital: bool
    entry: Decimal
    stop: Decimal
    cost: Decimal
    loss_at_stop: Decimal
    capital: Decimal


@dataclass(frozen=True)
class Payoff:
    reward_to_risk: Decimal
    break_even_hit_rate: Decimal


def size_position(
    desk: Desk,
    stock: Instrument,
    stop: Decimal,
    *,
    entry: Decimal | None = None,
    risk: Decimal | None = None,
    capital: Decimal | None = None,
    day: dt.date | None = None,
    book: Book = REAL,
) -> PositionSize:
    """Returns the purchase that loses the share `risk` of the capital at the stop, with fees and tax.

    The defaults are the last close, the risk in the settings, and the account's equity.
    """
    currency = currency_of(stock)
    account, day = account_on(desk, book, day)
    quote = account.quotes.latest(stock.code, currency, day)
    entry_date = quote.date if quote and entry is None else None
    if quote and not entry:
        entry = quote.price
    if not capital:
        purses = account.statement(day).purses
        capital = next((capital_of(purse) for purse in purses if purse.currency == currency), None)
    if risk is None:
        risk = desk.settings.risk_per_trade
    if not entry or not capital or capital < 0 or not 0 < risk <= 1:
        raise BadInput("error.sizing_lacks_terms")
    terms = account.quotes.terms(stock.code, currency)
    by_risk = terms.shares_for_risk(capital * risk, entry, stop, day)
    affordable = capital // (entry * (1 + terms.fee))
    shares = min(by_risk, affordable)
    return PositionSize(
        code=stock.code,
        entry_date=entry_date,
        currency=currency,
        shares=shares,
        limited_by_capital=affordable < by_risk,
        entry=entry,
        stop=stop,
        cost=-terms.cash("buy", shares, entry, day),
        loss_at_stop=terms.loss(shares, entry, stop, day),
        capital=capital,
    )


def payoff_of(entry: Decimal, stop: Decimal, target: Decimal) -> Payoff:
    """Returns the trade's reward over its risk, and how often it has to work to break even."""
    ratio = reward_to_risk(entry, stop, target)
    if ratio <= 0:
        raise BadInput("error.sizing_target")
    return Payoff(ratio, round(1 / (1 + ratio), 4))
