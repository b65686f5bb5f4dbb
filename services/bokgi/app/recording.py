"""Recording what happened in an account, from the text that a person types into a command or a form.

Each function returns the new entries. Its parameters are named as the command's arguments and options are.
"""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal

from bokgi.app.parsing import (
    day_or_today,
    optional_date,
    optional_number,
    optional_percent,
    parse_number,
    parse_ratio,
    parse_stock,
)
from bokgi.app.trading import currency_of, record_user_trade
from bokgi.domain.errors import BadInput
from bokgi.lib.desk import Desk
from bokgi.trader import actions, entries, payments
from bokgi.trader.intents import IntentChange
from bokgi_contracts.account.book import REAL, Book, Currency, Entry, PaymentKind

# What is typed to remove a stop, a horizon, a target or a thesis.
NONE = ("none", "없음")

Recorded = Sequence[Entry]


def buy(
    desk: Desk,
    stock: str,
    shares: str,
    price: str,
    date: str | None = None,
    stop: str | None = None,
    *,
    horizon: str | None = None,
    target: str | None = None,
    thesis: str | None = None,
    fee: str | None = None,
    force: bool = False,
    separate: bool = False,
    account: Book = REAL,
) -> Recorded:
    """Records a purchase."""
    return record_user_trade(
        desk,
        account,
        parse_stock(stock, desk),
        "buy",
        parse_number(shares, "SHARES"),
        parse_number(price, "PRICE"),
        optional_date(date),
        stop=optional_number(stop, "--stop"),
        intent=_intent_change(horizon, target, thesis),
        fee=optional_number(fee, "--fee"),
        force=force,
        separate=separate,
    )


def sell(
    desk: Desk,
    stock: str,
    shares: str,
    price: str,
    date: str | None = None,
    *,
    fee: str | None = None,
    tax: str | None = None,
    force: bool = False,
    separate: bool = False,
    account: Book = REAL,
) -> Recorded:
    """Records a sale."""
    return record_user_trade(
        desk,
        account,
        parse_stock(stock, desk),
        "sell",
        parse_number(shares, "SHARES"),
        parse_number(price, "PRICE"),
        optional_date(date),
        fee=optional_number(fee, "--fee"),
        tax=optional_number(tax, "--tax"),
        force=force,
        separate=separate,
    )


def stop(desk: Desk, stock: str, price: str, *, date: str | None = None, account: Book = REAL) -> Recorded:
    """Sets a holding's stop, or with the price `none` removes it."""
    level = None if price.lower() in NONE else parse_number(price, "PRICE")
    return entries.record_stop(parse_stock(stock, desk).code, level, day_or_today(date, desk), desk, account)


def intent(
    desk: Desk,
    stock: str,
    horizon: str | None = None,
    target: str | None = None,
    thesis: str | None = None,
    *,
    date: str | None = None,
    account: Book = REAL,
) -> Recorded:
    """Records for how long, up to what price and why a stock is held. `none` removes one of these."""
    change = _intent_change(horizon, target, thesis)
    return entries.record_intent(parse_stock(stock, desk).code, change, day_or_today(date, desk), desk, account)


def _intent_change(horizon: str | None, target: str | None, thesis: str | None) -> IntentChange:
    typed = {"horizon": horizon, "target": target, "thesis": thesis}
    parts: dict[str, Any] = {
        name: None if text.lower() in NONE else text for name, text in typed.items() if text is not None
    }
    if parts.get("target") is not None:
        parts["target"] = parse_number(parts["target"], "--target")
    return IntentChange(**parts)


def deposit(
    desk: Desk, amount: str, currency: Currency = "KRW", date: str | None = None, *, account: Book = REAL
) -> Recorded:
    """Records money paid in."""
    return entries.record_transfer(_amount(amount, currency), currency, day_or_today(date, desk), desk, account)


def withdraw(
    desk: Desk, amount: str, currency: Currency = "KRW", date: str | None = None, *, account: Book = REAL
) -> Recorded:
    """Records money taken out."""
    return entries.record_transfer(-_amount(amount, currency), currency, day_or_today(date, desk), desk, account)


def _amount(text: str, currency: str, *, may_be_zero: bool = False) -> Decimal:
    """Returns an amount that has to be above 0, and may have a dollar sign only if it is in dollars."""
    amount = parse_number(text, "AMOUNT")
    if amount < 0 or not (amount or may_be_zero):
        raise BadInput("error.amount_not_positive")
    if "$" in text and currency != "USD":
        raise BadInput("error.amount_in_dollars")
    return amount


def exchange(
    desk: Desk,
    won: str,
    dollars: str,
    to: Currency = "USD",
    date: str | None = None,
    *,
    force: bool = False,
    account: Book = REAL,
) -> Recorded:
    """Records won changed into dollars, or back."""
    sign = 1 if to == "USD" else -1
    amounts = (-sign * _amount(won, "KRW"), sign * _amount(dollars, "USD"))
    return payments.record_exchange(*amounts, day_or_today(date, desk), desk, account, force=force)


def dividend(
    desk: Desk,
    stock: str,
    amount: str,
    date: str | None = None,
    *,
    tax: str | None = None,
    ex_date: str | None = None,
    separate: bool = False,
    account: Book = REAL,
) -> Recorded:
    """Records a dividend, before tax, on the day when it was paid."""
    return _from_stock(desk, "dividend", stock, amount, date, ex_date, account, tax=tax, separate=separate)


def fraction(
    desk: Desk, stock: str, amount: str, date: str | None = None, *, ex_date: str | None = None, account: Book = REAL
) -> Recorded:
    """Records the cash paid for a part of a share."""
    return _from_stock(desk, "fraction", stock, amount, date, ex_date, account)


def rights_sold(
    desk: Desk,
    stock: str,
    amount: str,
    date: str | None = None,
    *,
    ex_date: str | None = None,
    separate: bool = False,
    account: Book = REAL,
) -> Recorded:
    """Records what the sale of rights to new shares brought."""
    return _from_stock(desk, "rights", stock, amount, date, ex_date, account, separate=separate)


def _from_stock(
    desk: Desk,
    kind: PaymentKind,
    stock: str,
    amount: str,
    date: str | None,
    ex_date: str | None,
    account: Book,
    *,
    tax: str | None = None,
    separate: bool = False,
) -> Recorded:
    instrument = parse_stock(stock, desk)
    currency = currency_of(instrument)
    return payments.record_payment(
        kind,
        _amount(amount, currency, may_be_zero=bool(ex_date)),
        currency,
        day_or_today(date, desk),
        desk,
        account,
        tax=optional_number(tax, "--tax"),
        code=instrument.code,
        ex_date=optional_date(ex_date),
        separate=separate,
    )


def interest(
    desk: Desk,
    amount: str,
    currency: Currency = "KRW",
    date: str | None = None,
    *,
    tax: str | None = None,
    separate: bool = False,
    account: Book = REAL,
) -> Recorded:
    """Records interest on the cash, before tax."""
    earned = _amount(amount, currency)
    day = day_or_today(date, desk)
    withheld = optional_number(tax, "--tax")
    return payments.record_payment("interest", earned, currency, day, desk, account, tax=withheld, separate=separate)


def charge(
    desk: Desk,
    kind: Literal["fee", "tax"],
    amount: str,
    currency: Currency = "KRW",
    date: str | None = None,
    *,
    refund: bool = False,
    separate: bool = False,
    account: Book = REAL,
) -> Recorded:
    """Records a fee or a tax that belongs to no trade, or its refund."""
    paid = _amount(amount, currency) * (1 if refund else -1)
    return payments.record_payment(kind, paid, currency, day_or_today(date, desk), desk, account, separate=separate)


def split(desk: Desk, stock: str, ratio: str, date: str, *, account: Book = REAL) -> Recorded:
    """Records how many shares one became."""
    code = parse_stock(stock, desk).code
    return actions.record_split(code, parse_ratio(ratio, "RATIO"), day_or_today(date, desk), desk, account)


def bonus(desk: Desk, stock: str, shares: str, date: str, *, account: Book = REAL) -> Recorded:
    """Records the new shares of a bonus issue or a stock dividend."""
    code = parse_stock(stock, desk).code
    return actions.record_bonus(code, parse_number(shares, "SHARES"), day_or_today(date, desk), desk, account)


def rights(
    desk: Desk,
    stock: str,
    shares: str,
    price: str,
    date: str | None = None,
    *,
    ex_date: str | None = None,
    account: Book = REAL,
) -> Recorded:
    """Records new shares that were taken up in a rights issue."""
    return actions.record_rights(
        parse_stock(stock, desk).code,
        parse_number(shares, "SHARES"),
        parse_number(price, "PRICE"),
        day_or_today(date, desk),
        desk,
        account,
        ex_date=optional_date(ex_date),
    )


def spin_off(
    desk: Desk,
    stock: str,
    ratio: str,
    new_stock: str,
    new_ratio: str,
    date: str,
    *,
    cost_share: str | None = None,
    account: Book = REAL,
) -> Recorded:
    """Records a spin-off, which shares the cost between two stocks."""
    kept = parse_ratio(ratio, "RATIO")
    if not kept:
        raise BadInput("error.split_ratio_invalid")
    return _conversion(desk, stock, kept, new_stock, new_ratio, date, account, cost_share)


def merger(desk: Desk, stock: str, new_stock: str, new_ratio: str, date: str, *, account: Book = REAL) -> Recorded:
    """Records that a stock was exchanged for another, which takes over its cost."""
    return _conversion(desk, stock, Decimal(0), new_stock, new_ratio, date, account)


def _conversion(
    desk: Desk,
    stock: str,
    kept: Decimal,
    new_stock: str,
    new_ratio: str,
    date: str,
    account: Book,
    cost_share: str | None = None,
) -> Recorded:
    return actions.record_conversion(
        parse_stock(stock, desk).code,
        kept,
        parse_stock(new_stock, desk),
        parse_ratio(new_ratio, "NEW_RATIO"),
        day_or_today(date, desk),
        desk,
        account,
        cost_share=optional_percent(cost_share, "--cost-share"),
    )


def write_off(desk: Desk, stock: str, date: str | None = None, *, account: Book = REAL) -> Recorded:
    """Records that a delisted or halted stock is worth nothing."""
    return actions.record_write_off(parse_stock(stock, desk).code, day_or_today(date, desk), desk, account)


def open_account(
    desk: Desk, name: str, fee: str | None = None, fee_usd: str | None = None, withholding: str | None = None
) -> Recorded:
    """Opens a further account, or changes the rates of one. They are in percent."""
    return payments.record_terms(
        desk,
        name.lower(),
        fee_krw=optional_percent(fee, "--fee"),
        fee_usd=optional_percent(fee_usd, "--fee-usd"),
        withholding=optional_percent(withholding, "--withholding"),
    )
