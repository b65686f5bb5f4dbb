"""What the user tells a real book. A change is tried against the whole history first, so a bad one does no harm."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

from msgspec.structs import replace

from bokgi.domain.bookkeeping import is_halted
from bokgi.domain.books import id_in
from bokgi.domain.calendar import FIRST_YEAR, SEOUL
from bokgi.domain.errors import BadInput, Sentence, sentence
from bokgi.domain.ledger import Position
from bokgi.domain.market_rules import suspect_return
from bokgi.domain.money import round_money
from bokgi.domain.repeats import likely_repeated
from bokgi.domain.risk import MAX_SHARES, check_stop
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.entries import append_entries
from bokgi.lib.records.account.statement import Account, account_of
from bokgi.trader.intents import IntentChange, changed_intent
from bokgi_contracts.account.book import (
    PAPER,
    REAL,
    Book,
    Conversion,
    Currency,
    Entry,
    Exchange,
    Fill,
    FillQueried,
    Intent,
    Order,
    Payment,
    Reversal,
    Side,
    Split,
    StopSet,
    Switch,
    Transfer,
)

MAX_MONEY = 10**15
PRICE_DECIMALS = 8
# With no daily limit to go by, a price this many times the last close, or this small a part of it, is queried.
FAR_FROM_CLOSE = 3
REVERSIBLE = (Transfer, Exchange, Payment, Fill, FillQueried, Split, Conversion, StopSet, Intent)


class DoubtfulTrade(BadInput):
    """The trade may be true, but is not recorded until it is confirmed. `repeats` are the fills that it looks like."""

    def __init__(self, key: str, repeats: Sequence[Fill] = (), /, **values: object) -> None:
        super().__init__(key, **values)
        self.repeats = tuple(fill.id for fill in repeats)


@dataclass(frozen=True)
class Trade:
    """A purchase or a sale that is to be checked and recorded. `fee` and `tax` are as charged, if known."""

    code: str
    name: str
    currency: Currency
    side: Side
    shares: Decimal
    price: Decimal
    date: dt.date
    stop: Decimal | None = None
    fee: Decimal | None = None
    tax: Decimal | None = None
    force: bool = False
    """The price is right though outside the day's range, as after hours."""
    separate: bool = False
    """It is a trade of its own, though it looks like one on record."""


def record(desk: Desk, book: Book, day: dt.date, *makers: Callable[[Account], Entry]) -> Sequence[Entry]:
    """Adds to a real book, all or none, the entry of `day` that each function builds in turn. Returns those added."""
    if not dt.date(FIRST_YEAR, 1, 1) <= day <= desk.clock().astimezone(SEOUL).date():
        raise BadInput("error.entry_date_out_of_range", day=day, year=FIRST_YEAR)
    if book == PAPER:
        raise BadInput("error.entry_on_paper")

    def change(present: list[Entry]) -> list[Entry]:
        account = account_of(desk, book, present, since=day)
        after = account
        for make in makers:
            after = after.with_entries([*after.entries, make(after)])
        check_history(account, after)
        return list(after.entries[len(present) :])

    return append_entries(desk.journal, book, change)


def check_history(before: Account, after: Account) -> None:
    """Raises BadInput if the entries that were added make a sale exceed its holding, or exceed it by more.

    A sale on record may exceed it already, where later data has changed how a corporate action is read.
    """
    ledger = after.ledger()
    if not ledger.shortfalls:
        return
    known = {sale.id: held for sale, held in before.ledger().shortfalls}
    for sale, held in ledger.shortfalls:
        if held < known.get(sale.id, sale.shares):
            terms = {"shares": sale.shares, "name": sale.name, "date": sale.date, "held": held}
            if asked := [claim.action.date for claim in ledger.claims_on(sale.code) if claim.action.date <= sale.date]:
                raise BadInput("error.sale_exceeds_unanswered", **terms, reset=asked[-1])
            raise BadInput("error.sale_exceeds_holding", **terms)


def check_amount(amount: Decimal, currency: Currency) -> None:
    """Raises BadInput unless the amount, of either sign, is of a possible size and in whole won or cents."""
    if not 0 < abs(amount) < MAX_MONEY or round_money(amount, currency) != amount:
        raise BadInput("error.transfer_amount_invalid", amount=abs(amount), currency=currency)


def check_price(price: Decimal) -> None:
    """Raises BadInput unless the price is a positive number of a possible size."""
    if not (price.is_finite() and 0 < price < MAX_MONEY and round(price, PRICE_DECIMALS) > 0):
        raise BadInput("error.price_out_of_range", most=MAX_MONEY)


def checked_fill(trade: Trade, fill_id: str, account: Account, order: Order | None = None) -> Fill:
    """Returns the trade's entry, once it has passed the checks that every way into a real book shares.

    Whether the history can bear it is for `check_history` to say.
    """
    if not 0 < trade.shares <= MAX_SHARES or (trade.shares % 1 and not _may_be_fractional(trade, account)):
        raise BadInput("error.trade_shares_invalid", shares=trade.shares)
    if trade.side == "sell" and not trade.price:
        raise BadInput("error.sale_for_nothing", code=trade.code)
    check_price(trade.price)
    if (trade.fee or 0) < 0 or (trade.tax or 0) < 0:
        raise BadInput("error.fee_negative")
    if trade.stop is not None:
        check_stop(trade.price, trade.stop)
    _check_date(trade, account)
    terms = account.quotes.terms(trade.code, trade.currency)
    fill = Fill(
        id=fill_id,
        date=trade.date,
        code=trade.code,
        name=trade.name,
        currency=trade.currency,
        side=trade.side,
        shares=trade.shares,
        price=trade.price,
        cash=terms.cash(trade.side, trade.shares, trade.price, trade.date, trade.fee, trade.tax),
        # A ticket's stop stays even if the fill is below it: that is when its alert is needed most.
        stop=order.ticket.stop if order else trade.stop,
        order_id=order.id if order else None,
    )
    # First, since a repeat would also overfill its order or sell what is no longer held.
    if not trade.separate and (repeated := likely_repeated(fill, order, account.entries)):
        raise _repeat_error(repeated)
    if order and order.filled_shares + trade.shares > order.ticket.shares:
        raise BadInput(
            "error.order_overfilled",
            order=order.id,
            shares=order.ticket.shares,
            filled=order.filled_shares,
            side=trade.side,
        )
    _check_against_market(trade, account, order)
    return fill


def join_sentences(parts: Sequence[Sentence | BadInput | str], key: str) -> Sentence | BadInput | str:
    """Returns the parts as one value for an error. `key` is the catalogue's way to join a `first` and a `rest`."""
    if len(parts) <= 1:
        return parts[0] if parts else ""
    # By halves, so that a long list does not nest deeply.
    half = len(parts) // 2
    return sentence(key, first=join_sentences(parts[:half], key), rest=join_sentences(parts[half:], key))


def _repeat_error(repeated: Sequence[Fill]) -> DoubtfulTrade:
    """Returns the error for a trade that looks like these fills on record."""
    fills = [
        sentence("error.trade_on_record", id=fill.id, shares=fill.shares, price=fill.price, date=fill.date)
        for fill in repeated
    ]
    first = repeated[0]
    return DoubtfulTrade(
        "error.trade_repeated", repeated, name=first.name, fills=join_sentences(fills, "error.trade_list"), id=first.id
    )


def _may_be_fractional(trade: Trade, account: Account) -> bool:
    """Returns whether a part of a share can be traded: in Korea, only to sell the one that an action has left."""
    if trade.currency != "KRW":
        return True
    left = ((item.position.code, item.shares) for item in account.ledger(trade.date).fractions)
    return trade.side == "sell" and (trade.code, trade.shares) in left


def _check_date(trade: Trade, account: Account) -> None:
    """Raises BadInput unless the trade's date is a session that has begun on its exchange."""
    if trade.date.year < FIRST_YEAR:
        raise BadInput("error.trade_date_too_early", date=trade.date, year=FIRST_YEAR)
    calendar = account.quotes.calendar(trade.currency)
    if trade.date > account.quotes.snapshot.as_of.astimezone(calendar.zone).date():
        raise BadInput("error.trade_date_not_begun", date=trade.date, exchange=calendar.exchange)
    if not calendar.is_session(trade.date):
        raise BadInput(
            "error.trade_date_closed",
            exchange=calendar.exchange,
            date=trade.date,
            previous=calendar.shift(trade.date, -1),
        )


def _check_against_market(trade: Trade, account: Account, order: Order | None) -> None:
    """Raises DoubtfulTrade if the market's record does not bear out the trade's price or date, unless it is forced."""
    quote = account.quotes.latest(trade.code, trade.currency, trade.date)
    if trade.force:
        return
    if order and trade.date < order.ticket.date:
        raise DoubtfulTrade("error.trade_before_order", order=order.id, written=order.ticket.date, date=trade.date)
    if quote is None:
        return
    if quote.date != trade.date:
        # Today's bar is not in yet, but the daily limit still catches a dropped zero.
        calendar = account.quotes.calendar(trade.currency)
        is_next_krx_session = trade.currency == "KRW" and calendar.shift(quote.date, 1) == trade.date
        if is_next_krx_session and abs(float(trade.price) / quote.close - 1) > suspect_return(trade.date):
            raise DoubtfulTrade("error.trade_beyond_daily_limit", price=trade.price, name=trade.name, close=quote.price)
        if not quote.price / FAR_FROM_CLOSE <= trade.price <= quote.price * FAR_FROM_CLOSE:
            raise DoubtfulTrade(
                "error.trade_far_from_close", price=trade.price, name=trade.name, date=quote.date, close=quote.price
            )
        return
    if quote.halted:
        raise DoubtfulTrade("error.trade_while_halted", name=trade.name, date=trade.date)
    if quote.low and quote.high and not quote.low - 0.005 <= trade.price <= quote.high + 0.005:
        raise DoubtfulTrade(
            "error.trade_outside_range",
            price=trade.price,
            name=trade.name,
            date=trade.date,
            low=quote.low,
            high=quote.high,
        )


def record_trade(trade: Trade, desk: Desk, book: Book = REAL, intent: IntentChange | None = None) -> Sequence[Entry]:
    """Records a trade that the user typed. A stop or an intent that is typed with it becomes the holding's."""

    def make(account: Account) -> Entry:
        return replace(checked_fill(trade, account.next_id(), account), moves_stop=trade.stop is not None)

    if not intent:
        return record(desk, book, trade.date, make)
    return record(desk, book, trade.date, make, partial(changed_intent, trade.code, intent, trade.date, trade.price))


def record_transfer(
    amount: Decimal, currency: Currency, day: dt.date, desk: Desk, book: Book = REAL
) -> Sequence[Entry]:
    """Records a deposit or, if `amount` is negative, a withdrawal of no more than that day's cash."""

    def make(account: Account) -> Entry:
        check_amount(amount, currency)
        if amount < 0:
            cash = account.ledger(day).cash[currency]
            if -amount > cash:
                raise BadInput("error.transfer_exceeds_cash", cash=cash, currency=currency, day=day)
        return Transfer(id=account.next_id(), date=day, amount=round_money(amount, currency), currency=currency)

    return record(desk, book, day, make)


def position_on(account: Account, code: str, day: dt.date) -> Position:
    """Returns the position in a stock at the end of `day`. Raises BadInput if it was not held."""
    if (position := account.ledger(day).positions.get(code)) is None:
        raise BadInput("error.holding_missing", code=code, day=day)
    return position


def record_stop(code: str, stop: Decimal | None, day: dt.date, desk: Desk, book: Book = REAL) -> Sequence[Entry]:
    """Records a holding's new stop, or with None that it has none.

    A stop may be raised past the entry, to keep a gain, but not past the price.
    """

    def make(account: Account) -> Entry:
        quote = account.quotes.latest(code, position_on(account, code, day).currency, day)
        if stop is not None and (stop <= 0 or (quote and stop >= quote.price)):
            if quote:
                raise BadInput("error.stop_not_below_close", close=quote.price)
            raise BadInput("error.stop_not_positive")
        return StopSet(id=account.next_id(), date=day, code=code, stop=stop)

    return record(desk, book, day, make)


def record_intent(code: str, change: IntentChange, day: dt.date, desk: Desk, book: Book = REAL) -> Sequence[Entry]:
    """Records a change in the user's horizon, target or thesis for a holding."""
    if not change:
        raise BadInput("error.intent_empty")

    def make(account: Account) -> Entry:
        quote = account.quotes.latest(code, position_on(account, code, day).currency, day)
        return changed_intent(code, change, day, quote.price if quote else None, account)

    return record(desk, book, day, make)


def reverse_entry(entry_id: str, desk: Desk, book: Book = REAL) -> Sequence[Entry]:
    """Cancels an entry of a real book by adding its reversal. The id may lack the account's name."""
    today = desk.clock().astimezone(SEOUL).date()

    def make(account: Account) -> Entry:
        wanted = (entry_id.upper(), id_in(book, entry_id).upper())
        for entry in account.in_force:
            if isinstance(entry, REVERSIBLE) and entry.id.upper() in wanted:
                return Reversal(id=account.next_id(), date=today, of=entry.id)
        raise BadInput("error.entry_not_reversible", id=entry_id)

    return record(desk, book, today, make)


def set_kill_switch(desk: Desk, *, halted: bool, note: str = "") -> None:
    """Turns the kill switch on or off. Records nothing if it is so already."""
    today = desk.clock().astimezone(SEOUL).date()

    def change(present: list[Entry]) -> list[Entry]:
        # It reads no prices: the switch has to work when everything else is broken.
        switch = Switch(id=f"E{len(present) + 1}", date=today, halted=halted, note=note[:500])
        return [] if is_halted(present) == halted else [switch]

    append_entries(desk.journal, REAL, change)
