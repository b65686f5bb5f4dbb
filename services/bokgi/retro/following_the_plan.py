"""Whether following or ignoring each of the plans' actions paid, in won, by the week's last close.

An action is followed by a trade on its side within three sessions of the evening on which it was first given. Those
shares are compared with not trading. The rest are compared with trading at the next open: up to a later trade if
there was one, and else up to the last close. Costs and dividends are left out.
"""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

from bokgi.domain.calendar import DAY
from bokgi.domain.money import ZERO, round_money, to_decimal
from bokgi.lib.records.account.quotes import Quotes
from bokgi.retro.plan_calls import PlanCall
from bokgi_contracts.account.book import Fill, Side
from bokgi_contracts.retro.own_week import ActionOutcome, Choice

SESSIONS_TO_FOLLOW = 3
SIDES: dict[str, Side] = {"add": "buy", "trim": "sell", "exit": "sell"}


class _Lot(NamedTuple):
    """Shares that were traded on `date`, or never, with a price. Both are as of the call's first day, before splits."""

    shares: Decimal
    price: Decimal | None
    date: dt.date | None


def action_outcomes(
    calls: Sequence[PlanCall], fills: Sequence[Fill], quotes: Quotes, since: dt.date, until: dt.date
) -> Iterator[ActionOutcome]:
    """Yields the actions that stood between two Seoul evenings, and the trades that were made against a `keep`."""
    trades = sorted((fill for fill in fills if not (fill.brought_in or fill.ex_date)), key=lambda fill: fill.date)
    reviews = [
        _Review(call, [fill for fill in trades if fill.code == call.held.code], quotes, since, until) for call in calls
    ]
    orders = [review for review in reviews if review.call.action in SIDES]
    planned = {fill.id for review in orders for fill in review.timely_fills()}
    for review in reviews:
        if review.call.action == "keep":
            yield from review.off_plan(planned)
        elif review.next_session <= review.end:
            traded_this_week = any(fill.date >= review.start for fill in review.timely_fills())
            if traded_this_week or review.session_after(review.call.last) >= review.start:
                yield review.outcome()


@dataclass(frozen=True)
class _Review:
    """One call, the user's trades in its stock, and the week from the Seoul evening of `since` to that of `until`."""

    call: PlanCall
    fills: Sequence[Fill]
    quotes: Quotes
    since: dt.date
    until: dt.date

    @property
    def lag(self) -> dt.timedelta:
        """A Seoul evening knows only New York's night before."""
        return DAY if self.call.held.currency == "USD" else dt.timedelta()

    @property
    def start(self) -> dt.date:
        return self.session_after(self.since)

    @property
    def end(self) -> dt.date:
        return self.until - self.lag

    @cached_property
    def next_session(self) -> dt.date:
        """The first session in which the action could be taken."""
        return self.session_after(self.call.first)

    def session_after(self, evening: dt.date, sessions: int = 1) -> dt.date:
        """Returns the session of the stock's own market that is so many after a Seoul evening."""
        return self.quotes.calendar(self.call.held.currency).shift(evening - self.lag, sessions)

    def timely_fills(self) -> list[Fill]:
        """Returns the trades that followed the action in time."""
        return self._fills(SIDES[self.call.action], self.next_session, self._deadline)

    def outcome(self) -> ActionOutcome:
        """Returns how the action's shares divide into followed, late and ignored, and what each part gained."""
        side = SIDES[self.call.action]
        left = self.call.held.size
        timely: list[_Lot] = []
        late: list[_Lot] = []
        for fill in self._fills(side, self.next_session, self.end):
            lot = self._lot(fill)
            if shares := min(lot.shares, left):
                (timely if fill.date <= self._deadline else late).append(lot._replace(shares=shares))
                left -= shares
        return ActionOutcome(
            **self._heading(side),
            followed=self._choice(timely, side, self._last_close),
            late=self._choice(late, side, self._next_open),
            ignored=self._choice([_Lot(left, self._last_close, None)] if left else [], side, self._next_open),
        )

    def off_plan(self, planned: set[str]) -> Iterator[ActionOutcome]:
        """Yields the sales and the purchases made in the week's sessions for which the plan said to keep."""
        sides: tuple[Side, ...] = ("sell", "buy")
        for side in sides:
            fills = self._fills(side, max(self.next_session, self.start), self.session_after(self.call.last))
            if lots := [self._lot(fill) for fill in fills if fill.id not in planned]:
                yield ActionOutcome(**self._heading(side), off_plan=self._choice(lots, side, self._last_close))

    def _heading(self, side: Side) -> dict[str, Any]:
        call = self.call
        held = call.held
        fields = {"code": held.code, "name": held.name, "size": held.size, "sealed": call.sealed}
        return {"date": call.first, "action": call.action, "side": side, **fields}

    @property
    def _deadline(self) -> dt.date:
        return self.session_after(self.call.first, SESSIONS_TO_FOLLOW)

    def _fills(self, side: Side, first: dt.date, last: dt.date) -> list[Fill]:
        return [fill for fill in self.fills if fill.side == side and first <= fill.date <= min(last, self.end)]

    def _lot(self, fill: Fill) -> _Lot:
        grown = self._shares_for_one(fill.date)
        return _Lot(fill.shares if grown == 1 else round(fill.shares / grown, 4), fill.price * grown, fill.date)

    def _shares_for_one(self, day: dt.date) -> Decimal:
        """Returns how many shares one share of the call's first day had become by `day`."""
        actions = self.quotes.actions(self.call.held.code, self.call.held.currency)
        return to_decimal(
            prod((action.step for action in actions if self.next_session <= action.date <= day), start=1.0)
        )

    @cached_property
    def _next_open(self) -> Decimal | None:
        """The first price at which the action could be taken. A bar that has only a close gives that."""
        series = self.quotes.series(self.call.held.code, self.call.held.currency)
        traded = (quote for quote in series if self.next_session <= quote.date <= self.end and not quote.halted)
        quote = next(traded, None)
        return to_decimal(quote.open or quote.close) * self._shares_for_one(quote.date) if quote else None

    @cached_property
    def _last_close(self) -> Decimal | None:
        """The week's last close, or None if the lake lacks it."""
        currency = self.call.held.currency
        quote = self.quotes.latest(self.call.held.code, currency, self.end)
        if quote is None or quote.date < self.quotes.session(self.end, currency):
            return None
        return quote.price * self._shares_for_one(quote.date)

    def _choice(self, lots: Sequence[_Lot], side: Side, instead: Decimal | None) -> Choice | None:
        """Returns what selling or buying at the lots' prices gained over doing so at `instead`. None without lots."""
        if not lots:
            return None
        prices = [lot.price for lot in lots if lot.price is not None]
        won = self._won_for_one()
        gain = None
        if instead is not None and won is not None and len(prices) == len(lots):
            dearer = sum((lot.shares * (price - instead) for lot, price in zip(lots, prices, strict=True)), ZERO)
            gain = round_money((dearer if side == "sell" else -dearer) * won, "KRW")
        return Choice(shares=sum((lot.shares for lot in lots), ZERO), date=lots[0].date, gain=gain)

    def _won_for_one(self) -> Decimal | None:
        """Returns the won for one of the stock's currency at the week's end, or None if the lake has no rate."""
        if self.call.held.currency == "KRW":
            return Decimal(1)
        rate = self.quotes.dollar_rate(self.end)
        return rate.won if rate else None
