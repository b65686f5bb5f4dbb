"""What a buy costs and what a sale brings in, exactly."""

import datetime as dt
from decimal import ROUND_FLOOR, Decimal

from bokgi.domain.fills import FillRules
from bokgi_contracts.account.book import Currency

ZERO = Decimal(0)
SMALLEST_UNIT = {"KRW": Decimal(1), "USD": Decimal("0.01")}
ONE = Decimal(1)


def to_decimal(number: float) -> Decimal:
    """Returns the float as the Decimal that it prints as: 0.1, and not 0.1000000000000000055."""
    return Decimal(repr(number))


def _round_down(amount: Decimal, rules: FillRules) -> Decimal:
    """Rounds down to whole won or whole shares, if the rules ask for it."""
    return amount.to_integral_value(ROUND_FLOOR) if rules.whole_units else amount


def affordable_shares(budget: Decimal, cash: Decimal, price: float, rules: FillRules) -> Decimal:
    """Returns how many shares the budget and the cash can buy at this price.

    The budget is for the shares alone; the cash must cover the fee as well.
    """
    amount = min(budget, cash / (1 + rules.fee))
    return _round_down(amount / to_decimal(price), rules) if amount > 1 else ZERO


def cost_of(shares: Decimal, price: float, rules: FillRules) -> Decimal:
    """Returns what buying these shares costs, with the fee."""
    amount = shares * to_decimal(price)
    return amount + _round_down(amount * rules.fee, rules)


def proceeds_of(shares: Decimal, price: float, day: dt.date, rules: FillRules) -> Decimal:
    """Returns what selling these shares brings in, after the fee and the tax.

    The fraction of a share that a split has left is paid for at the same price.
    """
    amount = _round_down(shares * to_decimal(price), rules)
    return amount - _round_down(amount * rules.fee, rules) - _round_down(amount * rules.tax_on(day), rules)


def round_money(amount: Decimal, currency: Currency) -> Decimal:
    """Rounds an amount to the won or to the cent."""
    # Adding 0 turns a negative zero into a plain one.
    return amount.quantize(SMALLEST_UNIT[currency]) + 0
