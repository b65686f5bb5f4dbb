"""`bokgi risk`: the account's heat, and what one more trade would risk and how like the rest it is."""

import datetime as dt
from dataclasses import dataclass
from decimal import Decimal

import polars as pl

from bokgi.domain.money import round_money
from bokgi.lib.records.account.quotes import Quotes
from bokgi.lib.records.account.statement import Account, capital_of, last_value, risk_of
from bokgi_contracts.account.book import Currency

CORRELATION_BARS = 60
FEWEST_BARS = 20


@dataclass(frozen=True)
class HeatRow:
    """One holding's risk. `heat` and `weight` are its loss at the stop and its value, as shares of the capital."""

    code: str
    name: str
    currency: Currency
    stop: Decimal | None
    stop_assumed: bool
    at_risk: Decimal
    heat: float | None
    weight: float | None
    theme: str | None


@dataclass(frozen=True)
class Heat:
    """The share of the capital that would be lost if every stop were hit, by currency and by holding."""

    date: dt.date
    limit: Decimal
    heat: dict[str, float | None]
    holdings: list[HeatRow]


@dataclass(frozen=True)
class Correlation:
    """How a holding's daily returns have moved with another stock's, over `n` shared sessions."""

    code: str
    name: str
    correlation: float | None
    n: int


def heat_of(account: Account, day: dt.date) -> Heat:
    """Returns the account's heat at the close of `day`."""
    statement = account.statement(day)
    equity = {purse.currency: capital_of(purse) for purse in statement.purses}

    def share(amount: Decimal, currency: Currency) -> float | None:
        return round(float(amount / equity[currency]), 6) if equity[currency] > 0 else None

    rows = [
        HeatRow(
            held.code,
            held.name,
            held.currency,
            held.stop,
            held.stop_assumed,
            round_money(risk_of(held), held.currency),
            share(risk_of(held), held.currency),
            share(last_value(held), held.currency),
            held.theme,
        )
        for held in statement.holdings
    ]
    return Heat(day, account.quotes.settings.max_heat, {purse.currency: purse.heat for purse in statement.purses}, rows)


def correlations(account: Account, code: str, currency: Currency, day: dt.date) -> list[Correlation]:
    """Returns the correlation of a stock's daily returns with each other holding's, highest first.

    Returns are paired by date. Across markets that understates it, as New York closes after Seoul.
    """
    returns = _returns(account.quotes, code, currency, day)
    rows = []
    for held in account.statement(day).holdings:
        if held.code != code:
            both = (
                returns.join(_returns(account.quotes, held.code, held.currency, day), on="date")
                .sort("date")
                .tail(CORRELATION_BARS)
            )
            value = None
            if both.height >= FEWEST_BARS:
                value = both.select(pl.corr("ret", "ret_right").fill_nan(None).round(4)).item()
            rows.append(Correlation(held.code, held.name, value, both.height))
    return sorted(rows, key=lambda row: -2 if row.correlation is None else row.correlation, reverse=True)


def _returns(quotes: Quotes, code: str, currency: Currency, day: dt.date) -> pl.DataFrame:
    """Returns the stock's daily returns up to `day`, without its halted sessions."""
    traded = [
        (quote.date, quote.ret) for quote in quotes.series(code, currency)[1:] if quote.date <= day and not quote.halted
    ]
    return pl.DataFrame(traded, {"date": pl.Date, "ret": pl.Float64}, orient="row").drop_nulls()
