"""Telling the owner of a book from before journal format 0008, once, where its shares now read differently.

Such a book was read by a rule that took any clean ratio in the price for a split. That rule is here only to compare.
"""

import datetime as dt
import math
from collections.abc import Iterator
from decimal import ROUND_FLOOR, Decimal

import polars as pl
from polars import col
from sqlalchemy import delete, exists, select

from bokgi.domain.actions.evidence import PRICE_TOLERANCE, SAME_RATIO, clean_ratio
from bokgi.domain.actions.resets import find_resets
from bokgi.domain.features.prices import HALTED
from bokgi.domain.money import ZERO
from bokgi.lib.market.actions import read_bars
from bokgi.lib.records.account.statement import Account
from bokgi.lib.store.journal.schema import pending_notices
from bokgi.lib.store.journal.store import Journal
from bokgi_contracts.account.book import Fill, Split
from bokgi_contracts.core.common import Reason

NOTICE = pending_notices.c.name == "corporate_actions"


def take_changed_shares(journal: Journal, account: Account) -> list[Reason]:
    """Returns a notice for each stock whose shares the earlier reading gave differently. A second call returns none.

    While the lake has no bars the two readings agree, so the notice is kept for when it has.
    """
    with journal.database.reading() as connection:
        is_pending = connection.scalar(select(exists().where(NOTICE)))
    if not is_pending or not account.quotes.snapshot.periods("bars"):
        return []
    notices = list(_changed_shares(account))
    with journal.database.writing(pending_notices.name) as connection:
        return notices if connection.execute(delete(pending_notices).where(NOTICE)).rowcount else []


def _changed_shares(account: Account) -> Iterator[Reason]:
    """Yields a notice for each Korean stock of which the two readings hold different numbers."""
    positions = account.ledger().positions
    names = {fill.code: fill.name for fill in account.purchases if fill.currency == "KRW"}
    names |= {code: position.name for code, position in positions.items() if position.currency == "KRW"}
    bars = read_bars(account.quotes.snapshot, account.quotes.since, None, names).bars
    for code, name in names.items():
        before = _shares_as_read_before(account, code, bars.filter(code=code))
        now = positions[code].shares if code in positions else ZERO
        if before != now:
            yield Reason("question.reread", {"name": name, "code": code, "before": f"{before:,f}", "now": f"{now:,f}"})


def _shares_as_read_before(account: Account, code: str, bars: pl.DataFrame) -> Decimal:
    """Returns the shares of a stock that the earlier reading held."""
    own = [entry for entry in account.in_force if isinstance(entry, Fill | Split) and entry.code == code]
    answered = {entry.date for entry in own if isinstance(entry, Split)}
    answered |= {action.date for action in account.quotes.actions(code, "KRW") if action not in account.actions}
    seen = [Split(id="", date=day, code=code, ratio=ratio) for day, ratio in _price_splits(bars) if day not in answered]
    shares = ZERO
    for entry in sorted([*seen, *own], key=lambda entry: (entry.date, isinstance(entry, Fill))):
        if isinstance(entry, Fill):
            shares += entry.shares if entry.side == "buy" else -entry.shares
        else:
            exact = round(shares * entry.ratio, 9)
            shares = exact.to_integral_value(ROUND_FLOOR) or Decimal(f"{exact.normalize():f}")
    return shares


def _price_splits(bars: pl.DataFrame) -> Iterator[tuple[dt.date, Decimal]]:
    """Yields the day and the ratio of each reset of one stock that the earlier reading took for a split."""
    for reset in find_resets(bars):
        traded = bars.head(reset.row).filter(~HALTED).select(col("market_cap") / col("close")).to_series()
        listed = reset.shares / traded[-1] if reset.after_halt and reset.shares and len(traded) and traded[-1] else None
        is_gap = reset.at_auction and listed and math.isclose(listed, 1, rel_tol=SAME_RATIO)
        if is_gap or abs(reset.price_step - 1) <= PRICE_TOLERANCE:
            continue
        if ratio := clean_ratio(reset.price_step) or (clean_ratio(listed) if listed else None):
            yield reset.date, ratio
