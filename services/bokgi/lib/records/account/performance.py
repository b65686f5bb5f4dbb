"""How one or several accounts have done: their worth in won day by day, and the returns that follow from it.

Money that is paid in works from the start of its day, and money that is taken out until its end. Negative cash counts
as a deposit that has yet to be recorded.
"""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate

from bokgi.domain.calendar import DAY
from bokgi.domain.ledger import Ledger
from bokgi.domain.money import ZERO, round_money
from bokgi.domain.returns import DayResult, growth_of, returns_of
from bokgi.lib.records.account.quotes import Quotes
from bokgi.lib.records.account.statement import CURRENCIES, Account
from bokgi.lib.records.account.valuation import Valuation, kospi_at_entry, value_of_flow
from bokgi_contracts.account.book import Currency, Exchange, Fill, Payment, Statement, Transfer
from bokgi_contracts.account.performance import CurvePoint, IndustryWeight, Performance, YearResult

MOVES_MONEY = (Transfer, Exchange, Fill, Payment)


@dataclass
class Evening:
    """The accounts at one day's close, in won. All but `worth` and `overdraft` are of that day alone."""

    date: dt.date
    worth: Decimal = ZERO
    overdraft: Decimal = ZERO
    paid_in: Decimal = ZERO
    overdrawn: Decimal = ZERO
    dividends: Decimal = ZERO
    unfunded_purchases: Decimal = ZERO
    """Of an account without a deposit. Bought and sold within the day, they leave no overdraft to show their size."""


def performance_of(accounts: Sequence[Account], statement: Statement) -> Performance | None:
    """Returns how the accounts had done together by the date of `statement`, which is their sum. None if unused."""
    day = statement.date
    moves = [entry for account in accounts for entry in account.in_force if isinstance(entry, MOVES_MONEY)]
    moves = [entry for entry in moves if entry.date <= day]
    if not moves:
        return None
    first = min(entry.date for entry in moves)
    quotes = min((account.quotes for account in accounts), key=lambda quotes: quotes.since)
    first_dollars = min((e.date for e in moves if isinstance(e, Exchange) or e.currency == "USD"), default=None)
    has_rates = first_dollars is None or quotes.dollar_rate(first_dollars) is not None
    evenings = [Evening(date) for date in sorted({first, *quotes.krx.sessions(first, day), day})]
    currencies: Sequence[Currency] = CURRENCIES if first_dollars and has_rates else ("KRW",)
    ledgers = [_add_account(account, evenings, currencies) for account in accounts]

    with_dividends = list(_day_results(evenings, dividends=True))
    without = list(_day_results(evenings, dividends=False))
    growth = growth_of(without)
    latest = min(quotes.session(day, "KRW"), quotes.snapshot.latest_day("bars", day) or day)
    purchases = [fill for account in accounts for fill in account.purchases]
    in_kospi = _in_kospi(with_dividends, purchases, latest, quotes)
    kospi_growth = [level for _, level in in_kospi]
    day_since = quotes.krx.shift(latest, -1)

    def profit_after(date: dt.date) -> Decimal:
        before = next((evening.worth for evening in reversed(evenings) if evening.date <= date), ZERO)
        paid_in = sum((evening.paid_in for evening in evenings if evening.date > date), ZERO)
        return round_money(evenings[-1].worth - before - paid_in, "KRW")

    paid_in = accumulate(evening.paid_in for evening in evenings)
    return Performance(
        since=first,
        date=day,
        day_since=day_since,
        profit_day=profit_after(day_since),
        profit_month=profit_after(day.replace(day=1) - DAY),
        profit_year=profit_after(day.replace(month=1, day=1) - DAY),
        returns=returns_of(with_dividends, growth_of(with_dividends)[-1]),
        returns_without_dividends=returns_of(without, growth[-1]),
        kospi=returns_of([result for result, _ in in_kospi], kospi_growth[-1]) if in_kospi else None,
        dollars_left_out=not has_rates,
        industries=_industry_weights(statement),
        years=_year_results(ledgers),
        curve=tuple(
            CurvePoint(
                date=evening.date,
                worth=round_money(evening.worth, "KRW"),
                paid_in=round_money(total, "KRW"),
                growth=round(growth[index], 6),
                kospi=round(kospi_growth[index], 6) if in_kospi else None,
            )
            for index, (evening, total) in enumerate(zip(evenings, paid_in, strict=True))
        ),
    )


def _add_account(account: Account, evenings: Sequence[Evening], currencies: Sequence[Currency]) -> Ledger:
    """Adds one account's money in these currencies to each evening, and returns its ledger on the last."""
    quotes = account.quotes
    replay = account.replay()
    bought: dict[tuple[dt.date, Currency], Decimal] = defaultdict(Decimal)
    if not any(isinstance(entry, Transfer) for entry in account.in_force):
        for fill in account.purchases:
            bought[fill.date, fill.currency] -= ZERO if fill.brought_in else fill.cash
    flows_seen = 0
    overdrafts = dict.fromkeys(currencies, ZERO)
    dividends = dict.fromkeys(currencies, ZERO)
    for evening in evenings:
        ledger = replay.through(evening.date)
        valuation = Valuation(quotes, ledger, evening.date)
        # An exchange moves money within the sum of both currencies, and what the broker keeps of it is a loss.
        flows = [
            flow for flow in ledger.flows[flows_seen:] if not isinstance(flow.entry, Exchange) or len(currencies) == 1
        ]
        flows_seen = len(ledger.flows)
        for currency in currencies:
            rate = _won_for_one(currency, evening.date, quotes)
            overdraft = max(-ledger.cash[currency], ZERO)
            evening.worth += rate * valuation.worth(currency)
            evening.overdraft += rate * overdraft
            evening.overdrawn += rate * (overdraft - overdrafts[currency])
            evening.paid_in += rate * sum(value_of_flow(flow, quotes) for flow in flows if flow.currency == currency)
            evening.dividends += rate * (ledger.dividends[currency] - dividends[currency])
            evening.unfunded_purchases += rate * bought[evening.date, currency]
            overdrafts[currency] = overdraft
            dividends[currency] = ledger.dividends[currency]
    return ledger


def _won_for_one(currency: Currency, day: dt.date, quotes: Quotes) -> Decimal:
    """Returns the day's rate of a currency. It is 0 for the dollar before the lake's first, when none is held."""
    if currency == "KRW":
        return Decimal(1)
    rate = quotes.dollar_rate(day)
    return rate.won if rate else ZERO


def _day_results(evenings: Sequence[Evening], *, dividends: bool) -> Iterator[DayResult]:
    """Yields each day's profit, and the capital that made it. Without `dividends`, these count as money paid in."""
    worth = ZERO
    capital = ZERO
    for evening in evenings:
        left_out = ZERO if dividends else evening.dividends
        inflow = evening.paid_in + evening.overdrawn
        base = max(capital + max(inflow, ZERO), evening.unfunded_purchases)
        profit = evening.worth - worth - evening.paid_in - left_out
        worth = evening.worth
        capital = worth + evening.overdraft
        yield DayResult(evening.date, float(capital), float(inflow + left_out), float(profit), float(base))


def _in_kospi(
    results: Sequence[DayResult], purchases: Sequence[Fill], latest: dt.date, quotes: Quotes
) -> list[tuple[DayResult, float]]:
    """Returns each day of the same flows in KOSPI, with the index's growth over the days when the account had money.

    Empty if the lake lacks the index on any day up to `latest`, where its prices end.
    """
    found = []
    units = 0.0
    growth = 1.0
    previous_close = None
    for result in results:
        close = quotes.kospi(min(result.date, latest))
        entry = kospi_at_entry(result.date, purchases, quotes) if result.flow > 0 and result.date <= latest else close
        if not close or not entry:
            return []
        units += result.flow / entry
        if result.base > 0:
            growth *= close / (previous_close or entry)
        previous_close = close if result.capital > 0 else None
        found.append((result._replace(capital=units * close), growth))
    return found


def _industry_weights(statement: Statement) -> tuple[IndustryWeight, ...]:
    """Returns the holdings by industry, largest first. Without a rate, those in dollars are left out."""
    values: dict[str | None, Decimal] = defaultdict(Decimal)
    for held in statement.holdings:
        rate = Decimal(1) if held.currency == "KRW" else statement.rate
        if rate and held.value:
            values[held.industry] += round_money(held.value * rate, "KRW")
    total = sum(values.values())
    return tuple(
        IndustryWeight(industry=industry, value=value, weight=round(float(value / total), 6))
        for industry, value in sorted(values.items(), key=lambda item: -item[1])
    )


def _year_results(ledgers: Sequence[Ledger]) -> tuple[YearResult, ...]:
    """Returns what was realised and received in each calendar year and currency."""
    sums: dict[tuple[int, Currency], dict[str, Decimal]] = defaultdict(
        lambda: dict.fromkeys(("realised", "dividends", "withheld", "other"), ZERO)
    )
    for ledger in ledgers:
        for gain in ledger.gains:
            sums[gain.date.year, gain.currency]["realised"] += gain.amount
        for payment in ledger.income:
            year = sums[payment.date.year, payment.currency]
            if payment.kind == "dividend":
                year["dividends"] += payment.amount
                year["withheld"] += payment.tax
            else:
                year["other"] += payment.amount - payment.tax
    return tuple(YearResult(year=year, currency=currency, **sums[year, currency]) for year, currency in sorted(sums))
