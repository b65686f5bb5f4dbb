"""What the accounts made between two Seoul evenings, and which stocks made it."""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from math import prod

from bokgi.domain.calendar import DAY
from bokgi.domain.money import ZERO, round_money
from bokgi.lib.records.account.statement import CURRENCIES, Account
from bokgi.lib.records.account.valuation import Valuation, value_of_flow
from bokgi_contracts.account.book import Currency, Fill, Payment
from bokgi_contracts.account.performance import Contribution, Period


@dataclass
class _Sums:
    """The accounts' figures in won, as they are added up. The mappings go by a stock's code."""

    worth: Decimal = ZERO
    profit: Decimal = ZERO
    capital: Decimal = ZERO
    profits: dict[str, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    names: dict[str, str] = field(default_factory=dict)
    changes: dict[str, float] = field(default_factory=dict)
    unpriced: dict[str, str] = field(default_factory=dict)
    dollars_left_out: bool = False


def period_of(accounts: Sequence[Account], since: dt.date, until: dt.date) -> Period | None:
    """Returns what the accounts made from the evening of `since` to that of `until`. None if they had no money."""
    sums = _Sums()
    for account in accounts:
        now = account.valuation(until)
        for currency in CURRENCIES:
            overdraft = max(-now.ledger.cash[currency], ZERO)
            sums.worth += (_rate(currency, now) or ZERO) * (now.worth(currency) + overdraft)
            sums.dollars_left_out |= bool(now.worth(currency)) and _rate(currency, now) is None
            # Without the lag, a US holding would have the same last close on both evenings, and never move.
            lag = DAY if currency == "USD" else dt.timedelta()
            _add_purse(sums, account, currency, account.valuation(since - lag), account.valuation(until - lag))
    if not (sums.worth or sums.capital or sums.profits or sums.dollars_left_out):
        return None
    causes = [
        Contribution(code=code, name=sums.names[code], profit=round_money(won, "KRW"), change=sums.changes.get(code))
        for code, won in sums.profits.items()
    ]
    profit = round_money(sums.profit, "KRW")
    before = accounts[0].quotes.kospi(since)
    after = accounts[0].quotes.kospi(until)
    return Period(
        since=since,
        until=until,
        worth=round_money(sums.worth, "KRW"),
        profit=profit,
        change=round(float(profit / sums.capital), 6) if sums.capital > 0 else None,
        kospi=round(after / before - 1, 6) if before and after else None,
        causes=tuple(sorted(causes, key=lambda cause: (-abs(cause.profit), cause.code))),
        other=profit - sum((cause.profit for cause in causes), ZERO),
        unpriced=tuple(sums.unpriced.values()),
        dollars_left_out=sums.dollars_left_out,
        has_dollars=any(account.valuation(until).worth("USD") for account in accounts),
    )


def _add_purse(sums: _Sums, account: Account, currency: Currency, before: Valuation, after: Valuation) -> None:
    """Adds what one account made in one currency."""
    flows = [flow for flow in after.ledger.flows[len(before.ledger.flows) :] if flow.currency == currency]
    rate_after = _rate(currency, after)
    if rate_after is None:
        sums.dollars_left_out |= bool(flows)
        return
    rate_before = _rate(currency, before) or rate_after
    paid_in = rate_after * sum((value_of_flow(flow, account.quotes) for flow in flows), ZERO)
    # Negative cash is a deposit that has yet to be recorded.
    overdraft = max(-after.ledger.cash[currency], -before.ledger.cash[currency], ZERO)
    sums.profit += rate_after * after.worth(currency) - rate_before * before.worth(currency) - paid_in
    sums.capital += rate_before * (before.worth(currency) + overdraft) + max(paid_in, ZERO)

    for valuation, rate in ((before, -rate_before), (after, rate_after)):
        ledger = valuation.ledger
        values = [(position, valuation.of_position(position)) for position in ledger.positions.values()]
        values += [(claim.position, valuation.of_claim(claim)) for claim in ledger.claims]
        for position, value in values:
            if position.currency == currency:
                sums.profits[position.code] += rate * value
                sums.names[position.code] = position.name
    brought_in = {flow.entry.id: value_of_flow(flow, account.quotes) for flow in flows}
    for entry in account.in_force:
        is_inside = before.day < entry.date <= after.day
        if is_inside and isinstance(entry, Fill | Payment) and entry.code and entry.currency == currency:
            cash = entry.cash if isinstance(entry, Fill) else entry.amount - entry.tax
            sums.profits[entry.code] += rate_after * (-brought_in[entry.id] if entry.id in brought_in else cash)
            sums.names.setdefault(entry.code, entry.name or entry.code)
    _add_price_changes(sums, currency, before, after)


def _add_price_changes(sums: _Sums, currency: Currency, before: Valuation, after: Valuation) -> None:
    """Adds the change in price of each stock that was held throughout, or notes that a latest close is missing."""
    quotes = after.quotes
    session = quotes.session(after.day, currency)
    for position in after.ledger.positions.values():
        if position.currency != currency:
            continue
        last = quotes.latest(position.code, currency, after.day)
        if last is None or last.date < session:
            sums.unpriced[position.code] = position.name
        elif position.code in before.ledger.positions and quotes.latest(position.code, currency, before.day):
            days = (quote for quote in quotes.series(position.code, currency) if before.day < quote.date <= after.day)
            sums.changes[position.code] = round(prod(1 + (quote.ret or 0) for quote in days) - 1, 6)


def _rate(currency: Currency, valuation: Valuation) -> Decimal | None:
    """Returns the won for one of the currency on the valuation's day, or None if the lake has no rate."""
    if currency == "KRW":
        return Decimal(1)
    rate = valuation.quotes.dollar_rate(valuation.day)
    return rate.won if rate else None
