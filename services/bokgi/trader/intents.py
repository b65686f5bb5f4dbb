"""What the user means to do: with a holding, and with a strategy."""

import datetime as dt
import re
from calendar import monthrange
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from bokgi.domain.bookkeeping import orders_of
from bokgi.domain.calendar import DAY, Calendar, parse_date
from bokgi.domain.errors import BadInput
from bokgi.domain.money import round_money
from bokgi.domain.strategy import StrategyKind
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.entries import append_entries
from bokgi.lib.records.account.statement import CURRENCIES, Account
from bokgi.lib.records.following import Followed, followed
from bokgi.trader.orders import mark_entry
from bokgi_contracts.account.book import REAL, Entry, Following, Horizon, Intent
from bokgi_contracts.core.common import Reason

MAX_THESIS = 1_000
# Less is a slip, such as 2000 for 2000만. So is a target of so many times the price.
LEAST_CAPITAL = 100_000
MOST_TARGET = 20
WORDS: dict[str, Horizon] = {"short": "short", "medium": "medium", "long": "long", "long-term": "long"}
WORDS |= {"단기": "short", "중기": "medium", "장기": "long"}
Unit = Literal["sessions", "weeks", "months", "years"]
UNITS: dict[Unit, str] = {
    "sessions": "|d|sessions?|거래일",
    "weeks": "w|weeks?|주",
    "months": "m|months?|개월|달",
    "years": "y|years?|년",
}
MOST: dict[Unit, int] = {"sessions": 999, "weeks": 520, "months": 600, "years": 50}
SHORT_DAYS = 31 * DAY
LONG_DAYS = 365 * DAY


@dataclass(frozen=True)
class IntentChange:
    """What the user has said of a holding. A part that is unset stays as it is, and None removes it."""

    horizon: str | UnsetType | None = UNSET
    target: Decimal | UnsetType | None = UNSET
    thesis: str | UnsetType | None = UNSET

    def __bool__(self) -> bool:
        return self != IntentChange()


def changed_intent(code: str, change: IntentChange, day: dt.date, price: Decimal | None, account: Account) -> Intent:
    """Returns the holding's intent from `day` on. A target has to be above `price`."""
    position = account.ledger(day).positions[code]
    earlier = position.intent or Intent(id="", date=day, code=code)
    target = earlier.target and round_money(earlier.target / position.step_since(earlier.date), position.currency)
    intent = replace(earlier, id=account.next_id(), date=day, target=target)
    if isinstance(change.horizon, str):
        horizon, until = parse_horizon(change.horizon, day, account.quotes.calendar(position.currency))
        intent = replace(intent, horizon=horizon, until=until)
    elif change.horizon is None:
        intent = replace(intent, horizon=None, until=None)
    if change.target is not UNSET:
        if change.target is not None and change.target <= (price or 0):
            raise BadInput("error.target_not_above", price=price or 0)
        if change.target and price and change.target > MOST_TARGET * price:
            raise BadInput("error.target_too_far", price=price, currency=position.currency, times=MOST_TARGET)
        intent = replace(intent, target=change.target)
    if change.thesis is not UNSET:
        thesis = " ".join((change.thesis or "").split())
        if len(thesis) > MAX_THESIS:
            raise BadInput("error.thesis_too_long", limit=MAX_THESIS)
        intent = replace(intent, thesis=thesis or None)
    return intent


def parse_horizon(text: str, day: dt.date, calendar: Calendar) -> tuple[Horizon, dt.date | None]:
    """Returns the horizon that a word, a length of time or a date gives, and its last day. A word has none."""
    typed = text.strip().lower()
    if typed in WORDS:
        return WORDS[typed], None
    until = _end_of_span(typed, day, calendar)
    if until is None:
        try:
            until = parse_date(typed)
        except BadInput:
            raise BadInput("error.horizon_wrong", text=text[:40]) from None
    if until <= day:
        raise BadInput("error.horizon_past", date=until, day=day)
    if until - day >= LONG_DAYS:
        return "long", until
    return "short" if until - day <= SHORT_DAYS else "medium", until


def _end_of_span(typed: str, day: dt.date, calendar: Calendar) -> dt.date | None:
    """Returns the day on which a length of time such as 20, 6m or 2년 ends, or None if the text is not one."""
    for unit, spellings in UNITS.items():
        match = re.fullmatch(rf"([0-9]{{1,4}}) ?(?:{spellings})", typed)
        if not match or (count := int(match[1])) > MOST[unit]:
            continue
        if unit == "sessions":
            return calendar.shift(day, count) if count else day
        if unit == "weeks":
            return day + 7 * count * DAY
        years, month = divmod(day.month - 1 + count * (12 if unit == "years" else 1), 12)
        year = day.year + years
        return dt.date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
    return None


def follow(name: str, capital: Decimal | None, day: dt.date, desk: Desk) -> Sequence[Entry]:
    """Follows a strategy, in place of any other of its kind. Returns nothing if it is followed so already."""
    kind = desk.strategies.rules(name).kind
    if capital is not None and capital < LEAST_CAPITAL:
        raise BadInput("error.capital_too_small", least=LEAST_CAPITAL)

    def change(present: list[Entry]) -> list[Entry]:
        if followed(desk, present).get(kind) == Followed(name, capital) and name != desk.settings.follow:
            return []
        following = Following(id=f"E{len(present) + 1}", date=day, kind=kind, strategy=name, capital=capital)
        return [following, *_withdrawn(present, kind, day, desk)]

    return append_entries(desk.journal, REAL, change)


def unfollow(name: str, day: dt.date, desk: Desk) -> Sequence[Entry]:
    """Stops following a strategy. It sells nothing: the shares that it bought are then the user's own."""
    if name == desk.settings.follow:
        raise BadInput("error.followed_by_setting", name=name)

    def change(present: list[Entry]) -> list[Entry]:
        for kind, one in followed(desk, present).items():
            if one.strategy == name:
                ended = Following(id=f"E{len(present) + 1}", date=day, kind=kind, strategy=None)
                return [ended, *_withdrawn(present, kind, day, desk)]
        raise BadInput("error.not_followed", name=name[:40])

    return append_entries(desk.journal, REAL, change)


def _withdrawn(present: Sequence[Entry], kind: StrategyKind, day: dt.date, desk: Desk) -> Iterator[Entry]:
    """Yields the rejection of each ticket that awaits approval for the strategy of this kind that was followed."""
    if (earlier := followed(desk, present).get(kind)) is None:
        return
    for order in orders_of(present, dict.fromkeys(CURRENCIES, desk.session(None))).values():
        if order.state == "proposed" and order.ticket.strategy == earlier.strategy:
            yield mark_entry(order.id, "rejected", day, Reason("order.outdated"))
