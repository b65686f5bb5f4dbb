"""Booking what companies have given the holder, as the broker reports it: dividends, and new shares."""

import datetime as dt
from collections.abc import Iterator
from decimal import Decimal

from bokgi.domain.actions.answers import SAME_ACTION
from bokgi.domain.books import id_in
from bokgi.domain.broker import Balance, Right
from bokgi.domain.calendar import DAY
from bokgi.domain.money import ZERO, round_money
from bokgi.lib.records.account.statement import Account
from bokgi_contracts.account.book import RIGHTS, Entry, Fill, Payment, Split

# The user may date a dividend by the day on which they saw it.
SAME_PAYMENT = 14 * DAY
# New shares are taken for a bonus issue's if they are within this much of what the fall in price implies.
SAME_SHARES = Decimal("0.1")


def entries_for(right: Right, balance: Balance, account: Account, linked: dt.date, today: dt.date) -> Iterator[Entry]:
    """Yields the entry for a right that has been paid or delivered, unless the book has it.

    Its id is made of the right, so one that the user has reversed does not come back.
    """
    entry_id = id_in(account.book, f"E{right.record_date:%Y%m%d}-{right.code}/{right.kind}")
    # Whoever is on the register bought two sessions before, so the stock goes ex on the session between.
    calendar = account.quotes.calendar("KRW")
    ex_date = calendar.shift(right.record_date + DAY, -2)
    if right.kind != "dividend":
        yield from _new_shares(right, entry_id, ex_date, balance, account, today)
    # What was paid before the link is in the opening cash.
    elif right.amount and right.pay_date and linked < right.pay_date <= today:
        yield from _dividend(right, entry_id, ex_date, right.pay_date, account)


def _dividend(right: Right, entry_id: str, ex_date: dt.date, paid: dt.date, account: Account) -> Iterator[Payment]:
    """Yields the dividend, unless the user has recorded one of that stock for its ex-date or about its pay date."""
    payments = (entry for entry in account.in_force if isinstance(entry, Payment) and entry.kind == "dividend")
    for other in (other for other in payments if other.code == right.code):
        if other.ex_date == ex_date or (other.ex_date is None and abs(other.date - paid) <= SAME_PAYMENT):
            return
    dues = account.dividends_due(account.ledger(paid), paid)
    due = next((due for due in dues if due.code == right.code and abs(due.ex_date - ex_date) <= SAME_ACTION), None)
    yield Payment(
        id=entry_id,
        date=paid,
        kind="dividend",
        amount=right.amount,
        currency="KRW",
        tax=min(right.tax, right.amount),
        code=right.code,
        name=next((fill.name for fill in account.purchases if fill.code == right.code), right.code),
        ex_date=due.ex_date if due else ex_date,
    )


def _new_shares(
    right: Right, entry_id: str, ex_date: dt.date, balance: Balance, account: Account, today: dt.date
) -> Iterator[Entry]:
    """Yields the shares of a bonus or a rights issue, where the book has an open question about it.

    The report does not say how many came. They are those that the broker holds beyond the book's.
    """
    ledger = account.ledger(today)
    claim = next((one for one in ledger.claims_on(right.code) if abs(one.action.date - ex_date) <= SAME_ACTION), None)
    holding = balance.holdings.get(right.code)
    position = ledger.positions.get(right.code)
    extra = (holding.shares if holding else ZERO) - (position.shares if position else ZERO)
    if claim is None or extra <= 0:
        return
    action = claim.action
    if right.kind == "bonus" and abs(extra - claim.missing_shares) <= SAME_SHARES * claim.missing_shares + 1:
        yield Split(id=entry_id, date=action.date, code=right.code, ratio=1 + extra / claim.shares, bonus=True)
    # Without the price there is no cost to book, so the difference stays for the user.
    elif right.kind == "rights" and action.amount:
        yield Fill(
            id=entry_id,
            date=today,
            code=right.code,
            name=claim.position.name,
            currency="KRW",
            side="buy",
            shares=extra,
            price=action.amount,
            cash=-round_money(extra * action.amount, "KRW"),
            why=RIGHTS,
            ex_date=action.date,
        )
