"""What the user follows: at most one strategy of daily picks, and one portfolio. The trader is the one writer."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from bokgi.domain.errors import BadInput
from bokgi.domain.strategy import Portfolio, Strategy, StrategyKind
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.entries import entries_of
from bokgi_contracts.account.book import REAL, Entry, Following

DEFAULT_STRATEGY = "v6"


class Followed(NamedTuple):
    """A followed strategy. Without a `capital`, it works with the account's."""

    strategy: str
    capital: Decimal | None = None


def followed(desk: Desk, entries: Sequence[Entry] | None = None) -> dict[StrategyKind, Followed]:
    """Returns what is followed, by kind: by these entries or else the first account's, and failing those by setting."""
    if entries is None:
        entries = entries_of(desk.journal, REAL)
    latest = {entry.kind: entry for entry in entries if isinstance(entry, Following)}
    found = {kind: Followed(entry.strategy, entry.capital) for kind, entry in latest.items() if entry.strategy}
    if name := desk.settings.follow:
        found.setdefault(desk.strategies.rules(name).kind, Followed(name))
    return found


def daily_strategy(desk: Desk) -> str:
    """Returns the strategy whose pick is made each day. Unless it is followed, that pick is only recorded."""
    return followed(desk).get("picks", Followed(DEFAULT_STRATEGY)).strategy


def readable_rules(desk: Desk, name: str) -> Strategy | Portfolio | None:
    """Returns a followed strategy's rules, or None if its file is gone or wrong: the holdings still need their plan."""
    try:
        return desk.strategies.rules(name)
    except BadInput:
        return None
