"""Recording the money that is no trade: dividends, interest, fees, taxes, exchanges, and an account's own terms."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal

from msgspec.structs import replace

from bokgi.domain.books import check_new_name, id_in
from bokgi.domain.calendar import DAY, SEOUL
from bokgi.domain.dividends import withheld_from
from bokgi.domain.errors import BadInput
from bokgi.domain.ledger import Ledger, Position
from bokgi.domain.money import ZERO
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.entries import append_entries
from bokgi.lib.records.account.statement import Account
from bokgi.trader.entries import DoubtfulTrade, check_amount, record
from bokgi_contracts.account.book import (
    REAL,
    AccountTerms,
    Book,
    Currency,
    Due,
    Entry,
    Exchange,
    Payment,
    PaymentKind,
)

TAXED = ("dividend", "interest")
# A rate this many times the day's, or this small a part of it, is a slip in one of the amounts.
FAR_FROM_RATE = Decimal("1.2")
FAR_FROM_DUE = 10
HIGHEST_FEE = Decimal("0.05")
HIGHEST_WITHHOLDING = Decimal("0.5")


def record_payment(
    kind: PaymentKind,
    amount: Decimal,
    currency: Currency,
    day: dt.date,
    desk: Desk,
    book: Book = REAL,
    *,
    tax: Decimal | None = None,
    code: str | None = None,
    ex_date: dt.date | None = None,
    separate: bool = False,
) -> Sequence[Entry]:
    """Records money that was earned or, if `amount` is negative, charged. `code` is the stock that paid it.

    By default the account's rate is withheld from a dividend or interest, and a stock's payment settles the dividend
    or the action that it fits.
    """

    def make(account: Account) -> Entry:
        # Nothing, for a named dividend or fraction, says that none was paid.
        if amount or not ex_date:
            check_amount(amount, currency)
        withheld = tax
        if withheld is None:
            withheld = withheld_from(amount, currency, account.quotes.settings.withholding) if kind in TAXED else ZERO
        if withheld:
            check_amount(withheld, currency)
        if not 0 <= withheld <= max(amount, ZERO):
            raise BadInput("error.tax_out_of_range", amount=amount)
        payment = Payment(id=account.next_id(), date=day, kind=kind, amount=amount, currency=currency, tax=withheld)
        if code:
            payment = _of_stock(payment, code, ex_date, account)
        if not separate:
            _refuse_repeat(payment, account)
        return payment

    return record(desk, book, day, make)


def held_by(code: str, ledger: Ledger, day: dt.date) -> Position:
    """Returns the stock's latest position, open or not. Raises BadInput if the ledger has never had one."""
    of_fractions = (fraction.position for fraction in ledger.fractions)
    positions = (*ledger.positions.values(), *reversed(ledger.closed), *of_fractions)
    position = next((position for position in positions if position.code == code), None)
    if position is None:
        raise BadInput("error.holding_never", code=code, day=day)
    return position


def _of_stock(payment: Payment, code: str, ex_date: dt.date | None, account: Account) -> Payment:
    """Returns the payment with its stock, and the ex-date of what it settles."""
    ledger = account.ledger(payment.date)
    is_merged = any(action.kind == "merger" and action.code == code for action in account.actions)
    if is_merged and payment.kind == "dividend":
        name = next(fill.name for fill in account.purchases if fill.code == code)
    else:
        name = held_by(code, ledger, payment.date).name
    payment = replace(payment, code=code, name=name)
    if payment.kind == "dividend":
        return replace(payment, ex_date=_ex_date_of_dividend(payment, ex_date, ledger, account))
    if payment.kind == "fraction":
        dates = [fraction.date for fraction in ledger.fractions if fraction.position.code == code]
        if not dates or (ex_date and ex_date not in dates):
            raise BadInput("error.fraction_missing", name=name, day=payment.date)
        return replace(payment, ex_date=ex_date or dates[-1])
    return replace(payment, ex_date=ex_rights_date(code, ex_date, ledger))


def ex_rights_date(code: str, typed: dt.date | None, ledger: Ledger) -> dt.date | None:
    """Returns the day of the open question that a rights issue answers: the one typed, or else the latest, if any."""
    dates = [claim.action.date for claim in ledger.claims_on(code) if claim.action.step >= 1]
    if typed and typed not in dates:
        raise BadInput("error.question_missing", code=code, day=typed)
    return typed or max(dates, default=None)


def _ex_date_of_dividend(payment: Payment, typed: dt.date | None, ledger: Ledger, account: Account) -> dt.date | None:
    """Returns the ex-date typed, once checked, or else that of a fall in the base price of about this amount."""
    assert payment.code
    if typed is None:
        if claim := next((claim for claim in ledger.claims_on(payment.code) if claim.is_paid_by(payment.amount)), None):
            return claim.action.date
        _refuse_slip(payment, [due for due in account.dividends_due(ledger, payment.date) if due.code == payment.code])
        return None
    if typed > payment.date:
        raise BadInput("error.dividend_before_ex_date", day=payment.date, ex_date=typed)
    if payment.code not in account.ledger(typed - DAY).positions:
        raise BadInput("error.holding_missing", code=payment.code, day=typed - DAY)
    return typed


def _refuse_slip(payment: Payment, dues: Sequence[Due]) -> None:
    """Raises BadInput if a dividend is that of one share, or many times all that its stock has due."""
    for due in dues:
        if due.shares > 1 and due.amount == payment.amount * due.shares:
            raise BadInput("error.dividend_per_share", amount=payment.amount, command=due.command)
    if dues and payment.amount >= FAR_FROM_DUE * sum(due.amount for due in dues):
        raise BadInput("error.dividend_far_from_due", amount=payment.amount, command=dues[-1].command)


def _refuse_repeat(payment: Payment, account: Account) -> None:
    """Raises DoubtfulTrade if the book has this payment: the same on the same day, or one for the same ex-date."""
    for other in account.in_force:
        if not isinstance(other, Payment) or (other.kind, other.code) != (payment.kind, payment.code):
            continue
        same_terms = (other.date, other.amount, other.currency) == (payment.date, payment.amount, payment.currency)
        if same_terms or (payment.ex_date and other.ex_date == payment.ex_date):
            raise DoubtfulTrade("error.payment_repeated", id=other.id, date=other.date)


def record_exchange(
    won: Decimal, dollars: Decimal, day: dt.date, desk: Desk, book: Book = REAL, *, force: bool = False
) -> Sequence[Entry]:
    """Records a change of currency. Each amount is its effect on that cash: the one that was given is negative."""

    def make(account: Account) -> Entry:
        check_amount(won, "KRW")
        check_amount(dollars, "USD")
        given: Currency = "KRW" if won < 0 else "USD"
        cash = account.ledger(day).cash[given]
        if -min(won, dollars) > cash:
            raise BadInput("error.transfer_exceeds_cash", cash=cash, currency=given, day=day)
        typed = -won / dollars
        rate = account.quotes.dollar_rate(day)
        if rate and not force and not rate.won / FAR_FROM_RATE <= typed <= rate.won * FAR_FROM_RATE:
            raise DoubtfulTrade("error.exchange_far_from_rate", typed=typed, rate=rate.won, date=rate.date)
        return Exchange(id=account.next_id(), date=day, won=won, dollars=dollars)

    return record(desk, book, day, make)


def record_terms(
    desk: Desk, book: Book, *, fee_krw: Decimal | None, fee_usd: Decimal | None, withholding: Decimal | None
) -> Sequence[Entry]:
    """Opens an account, or changes the rates of one. Entries that are on record keep what they were charged."""
    check_new_name(book)
    for rate, highest in ((fee_krw, HIGHEST_FEE), (fee_usd, HIGHEST_FEE), (withholding, HIGHEST_WITHHOLDING)):
        if rate is not None and not 0 <= rate <= highest:
            raise BadInput("error.account_rate_invalid", rate=rate, highest=highest)
    today = desk.clock().astimezone(SEOUL).date()

    def change(present: list[Entry]) -> list[Entry]:
        entry_id = id_in(book, f"E{len(present) + 1}")
        return [AccountTerms(id=entry_id, date=today, fee_krw=fee_krw, fee_usd=fee_usd, withholding=withholding)]

    return append_entries(desk.journal, book, change)
