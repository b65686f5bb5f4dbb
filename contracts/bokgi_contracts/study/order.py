"""What a study was asked to do. It is fixed at the start, so that changing a setting cannot alter it midway."""

import datetime as dt
from functools import lru_cache

import msgspec

from bokgi_contracts.core.runs import Run
from bokgi_contracts.study.results import Listing, Team


class Order(msgspec.Struct, frozen=True, kw_only=True):
    listing: Listing
    team: Team
    fetch: bool = True
    held_on: dt.date | None = None
    """The day at which the user's accounts are read, if they hold the stock then."""


def order_of(run: Run) -> Order:
    return _decoded(run.rules)


@lru_cache(maxsize=64)
def _decoded(rules: str) -> Order:
    return msgspec.json.decode(rules, type=Order)
