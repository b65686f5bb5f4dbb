"""The parts of the retrospective that are about the user's money, and that no agent is shown."""

import datetime as dt
from decimal import Decimal

from msgspec import Struct

from bokgi_contracts.account.book import Action, HeldReview, Side
from bokgi_contracts.core.evidence import Estimate
from bokgi_contracts.plan.results import DueItem


class Choice(Struct, frozen=True, kw_only=True):
    """What the user did with some shares, and what that gained them over the alternative, in won before costs.

    `date` is that of the first trade, or null if there was none. `gain` is null without a price.
    """

    shares: Decimal
    date: dt.date | None
    gain: Decimal | None


class ActionOutcome(Struct, frozen=True, kw_only=True):
    """A plan's action, from the first evening on which it was given, and what the user made of it.

    `followed` is measured against not trading, and `late` and `ignored` against trading at the next open. A `keep` is
    listed only if the user traded all the same: `off_plan` is that trade, against not trading.
    """

    date: dt.date
    code: str
    name: str
    action: Action
    side: Side
    size: Decimal
    sealed: bool
    followed: Choice | None = None
    late: Choice | None = None
    ignored: Choice | None = None
    off_plan: Choice | None = None


class NetBuying(Struct, frozen=True, kw_only=True):
    """One kind of investor's net buying of one stock over the week, in shares valued at each day's close."""

    investor: str
    code: str
    name: str
    net_buy_krw: int


class StockFlows(Struct, frozen=True, kw_only=True):
    """The largest net purchases and sales among the `covered` stocks whose flows are known for every session."""

    covered: int
    listed: int
    largest: tuple[NetBuying, ...]


class PicksLesson(Struct, frozen=True, kw_only=True):
    """The picks from `since` to the week's end, sealed or replayed, and how many were `chased` after a steep run-up.

    The estimates are of the return over KOSPI's in the five sessions after, for the picks that have had them.
    """

    strategy: str
    since: dt.date
    sealed: bool
    picks: int
    chased: int
    after_chased: Estimate
    after_others: Estimate


class LastPlan(Struct, frozen=True, kw_only=True):
    """The actions, and what is due, exactly as the week's last plan gave them."""

    run_id: str
    date: dt.date
    holdings: tuple[HeldReview, ...]
    due: tuple[DueItem, ...]
