"""The way back for an account that is over its limits: the sales that bring it under all of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, Decimal
from typing import NamedTuple

from bokgi.domain.money import ZERO
from bokgi_contracts.core.common import Reason

# A holding that was bought at its cap is past it after any rise, so only a fifth more sets off sales.
TOLERANCE = Decimal("1.2")
# The sales aim a little lower, since their costs come out of the capital.
AIM = Decimal("0.99")


class Caps(NamedTuple):
    """The most of the capital that may be in one stock, in one group, and at risk."""

    position: Decimal
    group: Decimal
    heat: Decimal


class Stake(NamedTuple):
    """One holding. `weight` and `risk` are shares of the account's capital."""

    code: str
    shares: Decimal
    weight: Decimal
    risk: Decimal
    group: str | None


class Cut(NamedTuple):
    """The shares to sell of a holding, and the limit that asks for most of them."""

    shares: Decimal
    reason: Reason


class _Limit(NamedTuple):
    """A cap, and how much each of its stocks counts against it."""

    name: str
    cap: Decimal
    amounts: Mapping[str, Decimal]
    group: str | None = None

    @property
    def total(self) -> Decimal:
        return sum(self.amounts.values(), ZERO)


def way_back(stakes: Sequence[Stake], caps: Caps) -> dict[str, Cut]:
    """Returns, by code, the sales that meet every cap. There are none until one cap is clearly broken.

    Under a shared cap the largest are cut first. No holding is sold entirely.
    """
    limits = _limits(stakes, caps)
    if all(limit.total <= limit.cap * TOLERANCE for limit in limits):
        return {}
    by_code = {stake.code: stake for stake in stakes}
    kept = dict.fromkeys(by_code, Decimal(1))
    deepest: dict[str, tuple[Decimal, _Limit]] = {}
    for limit in limits:
        amounts = {code: amount * kept[code] for code, amount in limit.amounts.items() if amount}
        total = sum(amounts.values(), ZERO)
        if total <= limit.cap:
            continue
        level = _level(list(amounts.values()), total - limit.cap * AIM)
        for code, amount in amounts.items():
            sold = kept[code] * max(1 - level / amount, ZERO)
            kept[code] -= sold
            if sold > deepest.get(code, (ZERO,))[0]:
                deepest[code] = (sold, limit)
    cuts = {}
    for code, (_, limit) in deepest.items():
        held = by_code[code].shares
        shares = min((held * (1 - kept[code])).to_integral_value(ROUND_CEILING), (held - 1) // 1)
        if shares > 0:
            values = {"share": round(float(limit.total), 4), "limit": float(limit.cap), "group": limit.group}
            cuts[code] = Cut(shares, Reason(f"decide.over_{limit.name}", values))
    return cuts


def _limits(stakes: Sequence[Stake], caps: Caps) -> list[_Limit]:
    """Returns each stock's limit, each group's, and then the heat's."""
    groups: dict[str, dict[str, Decimal]] = defaultdict(dict)
    for stake in stakes:
        if stake.group:
            groups[stake.group][stake.code] = stake.weight
    return [
        *(_Limit("position", caps.position, {stake.code: stake.weight}) for stake in stakes),
        *(_Limit("group", caps.group, weights, group) for group, weights in groups.items()),
        _Limit("heat", caps.heat, {stake.code: stake.risk for stake in stakes}),
    ]


def _level(amounts: Sequence[Decimal], excess: Decimal) -> Decimal:
    """Returns the level to which the largest amounts must be cut to take `excess` off their sum."""
    largest = sorted(amounts, reverse=True)
    for count, following in enumerate([*largest[1:], ZERO], 1):
        level = (sum(largest[:count], ZERO) - excess) / count
        if level >= following:
            return level
    return ZERO
