"""What a study was asked to do. It is fixed at the start, so that changing a setting cannot alter it midway."""

from functools import lru_cache

import msgspec

from bokgi_contracts.account.book import HoldingEntry
from bokgi_contracts.core.runs import Run
from bokgi_contracts.study.results import Listing, Team


class Order(msgspec.Struct, frozen=True, kw_only=True):
    listing: Listing
    team: Team
    fetch: bool = True
    entries: tuple[HoldingEntry, ...] = ()
    """The real accounts', about this stock and those that turned into it."""


def order_of(run: Run) -> Order:
    return _decoded(run.rules)


@lru_cache(maxsize=64)
def _decoded(rules: str) -> Order:
    return msgspec.json.decode(rules, type=Order)
