"""What a buy costs and what a sale brings in, exactly."""

import datetime as dt
from decimal import ROUND_FLOOR, Decimal

from bokgi.domain.fills import FillRules

ZERO = Decimal(0)


def exact(number: float) -> Decimal:
    return Decimal(repr(number))


def _whole(amount: Decimal, rules: FillRules) -> Decimal:
    return amount.to_integral_value(ROUND_FLOOR) if rules.whole_units else amount


def affordable_shares(budget: Decimal, cash: Decimal, price: float, rules: FillRules) -> Decimal:
    """The budget is for the shares alone; the cash must cover the fee as well."""
    amount = min(budget, cash / (1 + rules.fee))
    return _whole(amount / exact(price), rules) if amount > 1 else ZERO


def cost_of(shares: Decimal, price: float, rules: FillRules) -> Decimal:
    amount = shares * exact(price)
    return amount + _whole(amount * rules.fee, rules)


def proceeds_of(shares: Decimal, price: float, day: dt.date, rules: FillRules) -> Decimal:
    """The fraction of a share that a split has left is paid for at the same price."""
    amount = _whole(shares * exact(price), rules)
    return amount - _whole(amount * rules.fee, rules) - _whole(amount * rules.tax_on(day), rules)
