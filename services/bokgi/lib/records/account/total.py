"""The sum of several accounts' statements."""

from collections.abc import Sequence
from decimal import Decimal

from bokgi.domain.holdings import sum_holdings
from bokgi.domain.money import ZERO
from bokgi.lib.records.account.statement import CURRENCIES, capital_of, risk_of, total_in_won
from bokgi_contracts.account.book import ALL, Held, Purse, Statement

SUMMED = ("cash", "paid_in", "realised", "unrealised", "income", "equity", "equity_at_last_prices", "awaited", "profit")


def sum_statements(statements: Sequence[Statement]) -> Statement:
    """Returns one statement of these accounts on their one date, with each stock once."""
    holdings = sum_holdings(held for statement in statements for held in statement.holdings)
    every = [purse for statement in statements for purse in statement.purses]
    by_currency = ([purse for purse in every if purse.currency == currency] for currency in CURRENCIES)
    purses = tuple(_sum_purses(parts, holdings) for parts in by_currency if parts)
    with_rate = next((statement for statement in statements if statement.rate), statements[0])
    return Statement(
        book=ALL,
        date=statements[0].date,
        cash=purses[0].cash,
        equity=purses[0].equity,
        total=total_in_won(purses, with_rate.rate),
        rate=with_rate.rate,
        rate_date=with_rate.rate_date,
        holdings=holdings,
        purses=purses,
        due=tuple(sorted((due for statement in statements for due in statement.due), key=lambda due: due.ex_date)),
        halted=statements[0].halted,
        alerts=tuple(alert for statement in statements for alert in statement.alerts),
    )


def _sum_purses(purses: Sequence[Purse], holdings: Sequence[Held]) -> Purse:
    """Returns the sum of one currency's purses. It is set against KOSPI only if each one that has money is."""
    currency = purses[0].currency
    used = [purse for purse in purses if purse.equity or purse.paid_in]
    capital = sum(map(capital_of, purses), ZERO)
    at_risk = sum((risk_of(held) for held in holdings if held.currency == currency), ZERO)
    return Purse(
        currency=currency,
        **{name: sum((getattr(purse, name) for purse in purses), ZERO) for name in SUMMED},
        in_kospi=_sum_if_known([purse.in_kospi for purse in used]),
        lead_over_kospi=_sum_if_known([purse.lead_over_kospi for purse in used]),
        heat=round(float(at_risk / capital), 6) if capital > 0 else None,
    )


def _sum_if_known(amounts: Sequence[Decimal | None]) -> Decimal | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known, ZERO) if known and len(known) == len(amounts) else None
