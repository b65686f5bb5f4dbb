"""The tax withheld from a dividend, and which dividends an account has yet to record."""

import datetime as dt
from collections.abc import Iterable
from decimal import ROUND_FLOOR, Decimal

from bokgi.domain.calendar import DAY
from bokgi.domain.money import round_money
from bokgi_contracts.account.book import Currency, Due, Payment

# Under the tax treaty, and taken in the US whatever kind of account holds the stock.
US_WITHHOLDING = Decimal("0.15")
LOCAL_TAX = Decimal("0.1")
# A year-end dividend is paid by the end of April, and a quarter's within two months.
USUAL_WAIT = 60 * DAY
LONGEST_WAIT = 200 * DAY
SAME_DIVIDEND = Decimal("0.02")


def withheld_from(amount: Decimal, currency: Currency, rate: Decimal) -> Decimal:
    """Returns the tax on a dividend or on interest. `rate` is the account's, for won.

    It is an income tax and a local tax of a tenth of that, and each is cut down to 10 won.
    """
    if currency == "USD":
        return round_money(amount * US_WITHHOLDING, currency)
    income_tax = _down_to_ten(amount * rate / (1 + LOCAL_TAX))
    return income_tax + _down_to_ten(income_tax * LOCAL_TAX)


def _down_to_ten(amount: Decimal) -> Decimal:
    return (round(amount, 6) / 10).quantize(Decimal(1), ROUND_FLOOR) * 10


def unpaid(entitled: Iterable[Due], payments: Iterable[Payment]) -> list[Due]:
    """Returns the dividends that no recorded one accounts for.

    A payment that names no ex-date is taken for the dividend of its amount, or else of the nearest pay date.
    """
    remaining = list(entitled)
    recorded = (payment for payment in payments if payment.kind == "dividend")
    for payment in sorted(recorded, key=lambda payment: (payment.ex_date is None, payment.date)):
        if paid := _paid_by(payment, remaining):
            remaining.remove(paid)
    return remaining


def _paid_by(payment: Payment, entitled: Iterable[Due]) -> Due | None:
    """Returns the dividend that a payment is for, or None."""
    own = [due for due in entitled if due.code == payment.code]
    if payment.ex_date:
        return next((due for due in own if due.ex_date == payment.ex_date), None)

    def distance(due: Due) -> tuple[bool, bool, dt.timedelta]:
        gap = abs(due.amount - payment.amount)
        days = abs((due.pay_date or due.ex_date + USUAL_WAIT) - payment.date)
        return gap > 0, gap > due.amount * SAME_DIVIDEND, days

    return min(
        (due for due in own if due.ex_date <= payment.date <= due.ex_date + LONGEST_WAIT), key=distance, default=None
    )
