"""Telling which of a history's entries a book has already.

Equal entries are counted and not merged: a file with two identical trades adds two to an empty book, one to a book
that has one, and none the next time. What is left over is then compared more loosely, since the same trade may have
been typed by hand, or have come as an order's several fills.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from msgspec.structs import replace

from bokgi.domain.calendar import DAY
from bokgi.domain.dividends import SAME_DIVIDEND
from bokgi.domain.errors import BadInput
from bokgi.domain.money import ZERO
from bokgi_contracts.account.book import RIGHTS, Entry, Exchange, Fill, Payment, Transfer
from bokgi_contracts.study.reviews import UNDATED

# Less than the week between the most frequent dividends, and enough for a trade's settlement.
NEARLY_SAME_DAY = 5 * DAY
# In Korea nothing pays more often than monthly, and a dividend is often typed without its pay date.
SAME_KOREAN_DIVIDEND = 20 * DAY


@dataclass
class Matches:
    """A file's entries against a book's. The file's go by their place in its list."""

    new: dict[int, Entry] = field(default_factory=dict)
    unmatched: list[Entry] = field(default_factory=list)
    """The book's entries on the days that the file covers, which the file lacks."""
    other_cash: list[tuple[int, Entry]] = field(default_factory=list)
    """The book's entries that the file has with another effect on the cash."""


def match_entries(filed: Sequence[Entry], booked: Iterable[Entry]) -> Matches:
    """Returns the file's entries that are not in the book, and where the two differ otherwise."""
    first = min(entry.date for entry in filed)
    last = max(entry.date for entry in filed)
    waiting: dict[Hashable, deque[Entry]] = defaultdict(deque)
    for entry in booked:
        if first - SAME_KOREAN_DIVIDEND <= entry.date <= last + SAME_KOREAN_DIVIDEND:
            waiting[_terms(entry)].append(entry)
    matches = Matches()
    for number, entry in enumerate(filed):
        if twins := waiting[_terms(entry)]:
            twin = twins.popleft()
            if isinstance(entry, Fill) and isinstance(twin, Fill) and entry.cash != twin.cash and not twin.brought_in:
                matches.other_cash.append((number, twin))
        else:
            matches.new[number] = entry
    matches.unmatched = [entry for twins in waiting.values() for entry in twins]
    _match_days_totals(matches)
    _match_dividends(matches)
    matches.unmatched = [entry for entry in matches.unmatched if first <= entry.date <= last]
    return matches


def _terms(entry: Entry) -> Hashable:
    """Returns what two records of one event have in common."""
    match entry:
        case Fill():
            return entry.date, entry.code, entry.side, entry.shares, entry.price
        case Payment():
            code = entry.code if entry.kind == "dividend" else None
            return entry.date, entry.kind, code, entry.currency, entry.amount - entry.tax
        case Transfer() | Exchange():
            return replace(entry, id="")
    return type(entry), entry.date, getattr(entry, "code", entry.id), getattr(entry, "new_code", None)


def _day_of(fill: Fill) -> Hashable:
    return fill.date, fill.code, fill.side


def _by_day(entries: Iterable[tuple[int, Entry]]) -> dict[Hashable, dict[int, Fill]]:
    """Groups the numbered trades by day, stock and side."""
    groups: dict[Hashable, dict[int, Fill]] = defaultdict(dict)
    for number, entry in entries:
        if isinstance(entry, Fill):
            groups[_day_of(entry)][number] = entry
    return groups


def _match_days_totals(matches: Matches) -> None:
    """Matches a day's trades in a stock that come to the same shares and average price, however they are divided."""
    booked = _by_day(enumerate(matches.unmatched))
    taken: set[int] = set()
    for day, filed in _by_day(matches.new.items()).items():
        if _add_up_alike(list(filed.values()), list(booked[day].values())):
            taken.update(booked[day])
            for number in filed:
                del matches.new[number]
    matches.unmatched = [entry for number, entry in enumerate(matches.unmatched) if number not in taken]


def _add_up_alike(filed: Sequence[Fill], booked: Sequence[Fill]) -> bool:
    shares = sum((fill.shares for fill in filed), ZERO)
    if shares != sum(fill.shares for fill in booked):
        return False
    unit = Decimal(1) if filed[0].currency == "KRW" else Decimal("0.01")
    return abs(_value_of(filed) - _value_of(booked)) < shares * unit


def _value_of(fills: Iterable[Fill]) -> Decimal:
    return sum((fill.shares * fill.price for fill in fills), ZERO)


def _match_dividends(matches: Matches) -> None:
    """Matches a dividend that was typed a few days off, or with the tax that the account's rate gave."""
    booked = [entry for entry in matches.unmatched if isinstance(entry, Payment) and entry.kind == "dividend"]
    for number, entry in list(matches.new.items()):
        if isinstance(entry, Payment) and (twin := next((one for one in booked if _is_same(entry, one)), None)):
            booked.remove(twin)
            matches.unmatched.remove(twin)
            del matches.new[number]
            if entry.amount - entry.tax != twin.amount - twin.tax:
                matches.other_cash.append((number, twin))


def _is_same(payment: Payment, dividend: Payment) -> bool:
    """Returns whether the payment is this dividend. A file may give it before tax or after."""
    if (payment.kind, payment.code, payment.currency) != (dividend.kind, dividend.code, dividend.currency):
        return False
    gap = min(abs(payment.amount - amount) for amount in (dividend.amount, dividend.amount - dividend.tax))
    days_apart = SAME_KOREAN_DIVIDEND if payment.currency == "KRW" else NEARLY_SAME_DAY
    return abs(payment.date - dividend.date) <= days_apart and gap <= dividend.amount * SAME_DIVIDEND


def doubtful_trades(matches: Matches, booked: Iterable[Entry]) -> Iterator[tuple[int, BadInput]]:
    """Yields the new trades that the book may have all the same, each with the question that the user must settle."""
    lists: Mapping[str, Fill] = {
        entry.code: entry
        for entry in sorted(booked, key=lambda entry: entry.date)
        if isinstance(entry, Fill) and entry.brought_in and entry.why == UNDATED
    }
    others: dict[Hashable, list[Fill]] = defaultdict(list)
    for entry in matches.unmatched:
        if isinstance(entry, Fill):
            others[entry.code, entry.side].append(entry)
    for number, entry in matches.new.items():
        if not isinstance(entry, Fill):
            continue
        if (listed := lists.get(entry.code)) and entry.date <= listed.date:
            yield number, BadInput("error.history_before_holdings", name=entry.name, id=listed.id, date=listed.date)
        elif other := next((fill for fill in others[entry.code, entry.side] if _resembles(entry, fill)), None):
            terms = {"id": other.id, "shares": other.shares, "price": other.price, "date": other.date}
            yield number, BadInput("error.history_like_trade", name=entry.name, **terms)


def _resembles(fill: Fill, other: Fill) -> bool:
    """Returns whether two trades of one stock and side may be one, of which a figure or the day was mistyped."""
    if fill.why == other.why == RIGHTS:
        # New shares are paid for weeks before they arrive.
        return (fill.shares, fill.price) == (other.shares, other.price)
    gap = abs(fill.date - other.date)
    return not gap or (gap <= NEARLY_SAME_DAY and (fill.shares, fill.price) == (other.shares, other.price))
