"""Recording what a corporate action gave the holder. The user's word replaces what the market shows of that action."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal

from bokgi.domain.actions.answers import SAME_ACTION
from bokgi.domain.actions.evidence import with_new_stock
from bokgi.domain.calendar import DAY
from bokgi.domain.errors import BadInput
from bokgi.domain.instrument import Instrument
from bokgi.domain.money import ZERO, round_money
from bokgi.domain.risk import MAX_SHARES
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.statement import Account
from bokgi.trader.entries import check_price, position_on, record
from bokgi.trader.payments import ex_rights_date, held_by
from bokgi_contracts.account.actions import Action
from bokgi_contracts.account.book import REAL, RIGHTS, WRITE_OFF, Book, Conversion, Currency, Entry, Fill, Split

SMALLEST_RATIO = Decimal("0.0001")
LARGEST_RATIO = 10_000
LONGEST_DELIVERY = 130 * DAY
NO_NEW_PRICE = ("reopening", "merger", "delisting")


def record_split(code: str, ratio: Decimal, day: dt.date, desk: Desk, book: Book = REAL) -> Sequence[Entry]:
    """Records that each share became `ratio` shares at the open of `day`. A ratio of 1 says that none was received."""

    def make(account: Account) -> Entry:
        _check_day(account, code, day)
        _refuse_second_answer(account, code, day)
        check_ratio(ratio)
        return Split(id=account.next_id(), date=day, code=code, ratio=ratio)

    return record(desk, book, day, make)


def record_bonus(code: str, shares: Decimal, day: dt.date, desk: Desk, book: Book = REAL) -> Sequence[Entry]:
    """Records that a bonus issue or a stock dividend, which went ex on `day`, gave so many new shares."""

    def make(account: Account) -> Entry:
        position = position_on(account, code, day - DAY)
        _check_day(account, code, day)
        _refuse_second_answer(account, code, day)
        _check_shares(shares, position.currency)
        ratio = 1 + shares / position.shares
        check_ratio(ratio)
        return Split(id=account.next_id(), date=day, code=code, ratio=ratio, bonus=True)

    return record(desk, book, day, make)


def record_conversion(
    code: str,
    ratio: Decimal,
    new: Instrument,
    new_ratio: Decimal,
    day: dt.date,
    desk: Desk,
    book: Book = REAL,
    *,
    cost_share: Decimal | None = None,
) -> Sequence[Entry]:
    """Records that each share became `ratio` of its own stock and `new_ratio` of another. A `ratio` of 0 is a merger.

    A spin-off into several companies is one entry for each, with the same `ratio`.
    """

    def make(account: Account) -> Entry:
        currency = position_on(account, code, day - DAY).currency
        if new.code == code or new.is_korean != (currency == "KRW"):
            raise BadInput("error.conversion_stock_invalid", name=new.display_name)
        check_ratio(new_ratio)
        siblings = [entry for entry in _answers_on(account, code, day) if isinstance(entry, Conversion) and entry.ratio]
        if not ratio or not siblings or any(entry.new_code == new.code for entry in siblings):
            _refuse_second_answer(account, code, day)
        share = Decimal(1)
        if ratio:
            _check_day(account, code, day)
            check_ratio(ratio)
            if siblings and (cost_share is None or ratio != siblings[0].ratio):
                raise BadInput("error.spin_off_second", id=siblings[0].id, ratio=siblings[0].ratio)
            share = cost_share or _cost_share(account, code, ratio, new.code, new_ratio, day, currency)
            if not 0 < share < 1 - sum(entry.cost_share for entry in siblings):
                raise BadInput("error.cost_share_invalid")
        return Conversion(
            id=account.next_id(),
            date=day,
            code=code,
            # The first entry has changed the parent's shares already.
            ratio=Decimal(1) if siblings else ratio,
            new_code=new.code,
            new_name=new.display_name,
            new_ratio=new_ratio,
            cost_share=share,
        )

    return record(desk, book, day, make)


def _cost_share(
    account: Account, code: str, ratio: Decimal, new_code: str, new_ratio: Decimal, day: dt.date, currency: Currency
) -> Decimal:
    """Returns the part of the cost that a spin-off moves to the new stock. Raises BadInput if nothing says."""
    told = Action(
        code=code,
        date=day,
        kind="spin_off",
        evidence="user",
        step=1,
        ratio=ratio,
        new_code=new_code,
        new_ratio=new_ratio,
    )
    priced = account.quotes.with_closes(told, currency)
    if (share := with_new_stock(priced, priced.new_close).cost_share) is None:
        raise BadInput("error.cost_share_needed", day=day)
    return share


def record_rights(
    code: str, shares: Decimal, price: Decimal, day: dt.date, desk: Desk, book: Book = REAL, *, ex_date: dt.date | None
) -> Sequence[Entry]:
    """Records new shares that were taken up in a rights issue and paid for on `day`. They carry no fee."""

    def make(account: Account) -> Entry:
        ledger = account.ledger(day)
        position = held_by(code, ledger, day)
        _check_shares(shares, position.currency)
        check_price(price)
        for other in account.purchases:
            if (other.why, other.code, other.date, other.shares) == (RIGHTS, code, day, shares):
                raise BadInput("error.split_already_recorded", id=other.id)
        return Fill(
            id=account.next_id(),
            date=day,
            code=code,
            name=position.name,
            currency=position.currency,
            side="buy",
            shares=shares,
            price=price,
            cash=-round_money(shares * price, position.currency),
            why=RIGHTS,
            ex_date=ex_rights_date(code, ex_date, ledger),
        )

    return record(desk, book, day, make)


def record_write_off(code: str, day: dt.date, desk: Desk, book: Book = REAL) -> Sequence[Entry]:
    """Records that a whole holding is worth nothing, which realises its cost as a loss."""

    def make(account: Account) -> Entry:
        position = position_on(account, code, day)
        quote = account.quotes.latest(code, position.currency, day)
        if quote and not quote.halted and quote.date == account.quotes.session(day, position.currency):
            raise BadInput("error.write_off_traded", name=position.name, date=quote.date, close=quote.price)
        return Fill(
            id=account.next_id(),
            date=day,
            code=code,
            name=position.name,
            currency=position.currency,
            side="sell",
            shares=position.shares,
            price=ZERO,
            cash=ZERO,
            why=WRITE_OFF,
        )

    return record(desk, book, day, make)


def _check_day(account: Account, code: str, day: dt.date) -> None:
    """Raises BadInput unless the stock was held before `day`, and any reset of its price near that day is on it."""
    actions = account.quotes.actions(code, position_on(account, code, day - DAY).currency)
    near = [action for action in actions if abs(action.date - day) <= SAME_ACTION]
    resets = [action.date for action in near if action.kind not in NO_NEW_PRICE]
    # The day on which new shares arrive is easily given for the ex-date, and would count them twice.
    claims = account.ledger(day).claims_on(code)
    resets += [claim.action.date for claim in claims if day - claim.action.date <= LONGEST_DELIVERY]
    if resets and day not in (action.date for action in near):
        raise BadInput("error.split_date_differs", code=code, reset=resets[-1], day=day)


def _answers_on(account: Account, code: str, day: dt.date) -> list[Split | Conversion]:
    """Returns what the user has recorded of this stock's action on that day."""
    answers = (entry for entry in account.in_force if isinstance(entry, Split | Conversion))
    return [entry for entry in answers if (entry.code, entry.date) == (code, day)]


def _refuse_second_answer(account: Account, code: str, day: dt.date) -> None:
    if earlier := _answers_on(account, code, day):
        raise BadInput("error.split_already_recorded", id=earlier[0].id)


def check_ratio(ratio: Decimal) -> None:
    if not SMALLEST_RATIO <= ratio <= LARGEST_RATIO:
        raise BadInput("error.split_ratio_invalid")


def _check_shares(shares: Decimal, currency: Currency) -> None:
    if not 0 < shares <= MAX_SHARES or (currency == "KRW" and shares % 1):
        raise BadInput("error.trade_shares_invalid", shares=shares)
