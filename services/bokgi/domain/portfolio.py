"""A portfolio's decisions: when it rebalances, to which weights, and by which orders.

The backtest, the paper account and `bokgi portfolio` all decide here.
"""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from decimal import ROUND_FLOOR, Decimal
from itertools import pairwise
from typing import NamedTuple

from bokgi.domain.calendar import Calendar
from bokgi.domain.money import ZERO, to_decimal
from bokgi.domain.strategy import Construction

SESSIONS_BETWEEN = {"weekly": 5, "monthly": 21, "quarterly": 63}
NEGLIGIBLE = 1e-12


class Candidate(NamedTuple):
    """A stock of a portfolio's universe on a day. `size` is what its weight is in proportion to."""

    code: str
    close: float
    score: float | None
    size: float | None
    index_weight: float
    industry: str | None


class Target(NamedTuple):
    """A stock that is to be held. An anchor has no `rank`, as its score does not choose it."""

    candidate: Candidate
    weight: float
    rank: int | None


class Holding(NamedTuple):
    """The shares that are held of a stock, and their last price."""

    shares: Decimal
    price: Decimal


class Orders(NamedTuple):
    """The shares to sell of each stock, and then the won to spend on each, largest first."""

    sales: dict[str, Decimal]
    purchases: dict[str, Decimal]


def decision_days(sessions: Sequence[dt.date], construction: Construction, calendar: Calendar) -> list[dt.date]:
    """Returns those of these consecutive sessions that are the last of their week, month or quarter."""

    def period(date: dt.date) -> tuple[int, int]:
        if construction.rebalance == "weekly":
            return date.isocalendar()[:2]
        return date.year, (date.month - 1) // (3 if construction.rebalance == "quarterly" else 1)

    if not sessions:
        return []
    periods = pairwise(map(period, [*sessions, calendar.shift(sessions[-1], 1)]))
    return [day for day, (current, following) in zip(sessions, periods, strict=True) if current != following]


def is_decision_day(day: dt.date, construction: Construction, calendar: Calendar) -> bool:
    """Returns whether this session is the last of its week, month or quarter."""
    return bool(decision_days([day], construction, calendar))


def is_anchor(candidate: Candidate, construction: Construction) -> bool:
    return construction.anchor_above is not None and candidate.index_weight >= construction.anchor_above


def ranked(candidates: Sequence[Candidate], construction: Construction) -> list[Candidate]:
    """Returns the stocks with a score and a size that are no anchor, best first. Ties go by code."""
    others = (item for item in candidates if _can_rank(item, construction))
    return sorted(others, key=lambda item: (-(item.score or 0), item.code))


def _can_rank(candidate: Candidate, construction: Construction) -> bool:
    return candidate.score is not None and (candidate.size or 0) > 0 and not is_anchor(candidate, construction)


def can_decide(candidates: Sequence[Candidate], construction: Construction) -> bool:
    """Returns whether a day gives a decision. If its stocks all lack a score, data is missing: no reason to sell."""
    return not candidates or any(_can_rank(item, construction) for item in candidates)


def choose_targets(candidates: Sequence[Candidate], held: Collection[str], construction: Construction) -> list[Target]:
    """Returns the stocks to hold with their weights, largest first. What the limits leave over stays in cash.

    The stocks that are held and still rank within the buffer come first, and then the best of the rest.
    """
    anchors = [Target(item, item.index_weight, None) for item in candidates if is_anchor(item, construction)]
    buffer = construction.keep_within or construction.hold
    best = list(enumerate(ranked(candidates, construction)[:buffer], 1))
    chosen = sorted(best, key=lambda place: place[1].code not in held)[: construction.hold]
    weights = _weights([item for _, item in chosen], anchors, construction)
    targets = [Target(item, weight, rank) for (rank, item), weight in zip(chosen, weights, strict=True) if weight]
    return sorted([*anchors, *targets], key=lambda target: (-target.weight, target.candidate.code))


def _weights(chosen: Sequence[Candidate], anchors: Sequence[Target], construction: Construction) -> list[float]:
    """Returns each chosen stock's share of what the anchors leave.

    All grow in proportion to their size. One that meets its own limit or its industry's stops, and the rest go on.
    """
    weights = [0.0] * len(chosen)
    left = 1 - sum(anchor.weight for anchor in anchors)
    # Each limit is its stocks and the room that they have together.
    limits = [([number], construction.max_position) for number in range(len(chosen)) if construction.max_position]
    if construction.max_industry:
        industries: dict[str, list[int]] = defaultdict(list)
        for number, item in enumerate(chosen):
            if item.industry:
                industries[item.industry].append(number)
        for industry, members in industries.items():
            anchored = sum(anchor.weight for anchor in anchors if anchor.candidate.industry == industry)
            limits.append((members, max(construction.max_industry - anchored, 0)))
    growing = {number: item.size or 0 for number, item in enumerate(chosen)}
    while growing and left > NEGLIGIBLE:
        step = left / sum(growing.values())
        stopped = list(growing)
        for members, room in limits:
            size = sum(growing.get(number, 0) for number in members)
            if size and (until_full := (room - sum(weights[number] for number in members)) / size) < step:
                step = max(until_full, 0)
                stopped = members
        for number, size in growing.items():
            weights[number] += step * size
            left -= step * size
        growing = {number: size for number, size in growing.items() if number not in stopped}
    return weights


def orders_for(targets: Sequence[Target], holdings: Mapping[str, Holding], equity: Decimal) -> Orders:
    """Returns the orders that bring the holdings to their targets at the last prices, to within a share."""
    wanted = {target.candidate.code: equity * to_decimal(target.weight) for target in targets}
    sales = {}
    for code, (shares, price) in sorted(holdings.items()):
        excess = (shares - wanted[code] / price).to_integral_value(ROUND_FLOOR) if code in wanted else shares
        if excess > 0:
            sales[code] = excess
    purchases = {}
    for target in targets:
        code = target.candidate.code
        shares, price = holdings.get(code) or (ZERO, to_decimal(target.candidate.close))
        if (lacking := wanted[code] - shares * price) >= price:
            purchases[code] = lacking.to_integral_value(ROUND_FLOOR)
    return Orders(sales, dict(sorted(purchases.items(), key=lambda item: -item[1])))
