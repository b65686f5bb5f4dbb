"""The rows by which a broker books a corporate action: shares in and shares out, without its terms.

The book applies the actions that the market shows, so their rows add nothing. Where it knows no ratio, the broker's
count is the evidence, provided that the rows have only one reading.
"""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from bokgi.domain.calendar import DAY
from bokgi.domain.history_rows import ShareChangeRow
from bokgi.domain.instrument import Instrument
from bokgi.domain.ledger import Claim
from bokgi.lib.records.account.statement import Account
from bokgi.trader.actions import LARGEST_RATIO, SMALLEST_RATIO
from bokgi.trader.history_entries import Movement
from bokgi_contracts.account.book import Conversion, Split

# A broker books an action's shares from the halt before it until they list. A stock dividend takes four months.
BOOKED_BEFORE = 45 * DAY
BOOKED_AFTER = 150 * DAY


@dataclass(frozen=True)
class ShareChange:
    """A row of shares in or out, with its stock if the listing has it."""

    movement: Movement
    row: ShareChangeRow
    stock: Instrument | None

    def is_applied(self, account: Account) -> bool:
        """Returns whether the book has an action of this stock, with its ratio, at about the row's date."""
        return self.stock is not None and any(
            self.stock.code in (action.code, action.new_code) and is_booked_on(self.row.date, action.date)
            for action in account.actions
            if action.ratio is not None
        )


def share_changes(movements: Sequence[Movement]) -> list[ShareChange]:
    return [ShareChange(item, item.row, item.stock) for item in movements if isinstance(item.row, ShareChangeRow)]


def is_booked_on(day: dt.date, action_date: dt.date) -> bool:
    """Returns whether a broker might book, on `day`, an action that took effect on the other date."""
    return -BOOKED_BEFORE <= day - action_date <= BOOKED_AFTER


def actions_told(
    changes: Sequence[ShareChange], account: Account
) -> Iterator[tuple[list[ShareChange], Split | Conversion]]:
    """Yields an entry, with its rows, for each action that the book does not know and the rows leave in no doubt."""
    for arrival in changes:
        if arrival.row.shares <= 0 or not arrival.stock or arrival.is_applied(account):
            continue
        departure = _departure_for(arrival, changes)
        entry = _replacement(departure, arrival, account) if departure else _bonus(arrival, account)
        if entry:
            yield [arrival, departure] if departure else [arrival], entry
            account = account.with_entries([*account.entries, replace(entry, id=account.next_id())])


def _departure_for(arrival: ShareChange, changes: Sequence[ShareChange]) -> ShareChange | None:
    """Returns the one row of old shares that these new ones replace. A spin-off's two arrivals have none."""
    kind = arrival.row.kind
    near = [
        item for item in changes if item.row.kind == kind and abs(item.row.date - arrival.row.date) <= BOOKED_BEFORE
    ]
    departures = [item for item in near if item.row.shares < 0]
    replaced = {item.stock for item in departures}
    newcomers = [item for item in near if item.row.shares > 0 and item.stock not in replaced]
    if kind == "merger":
        return departures[0] if len(departures) == 1 and newcomers == [arrival] else None
    own = [item for item in near if item.stock == arrival.stock]
    departures = [item for item in own if item.row.shares < 0]
    return departures[0] if kind == "split" and len(own) == 2 and departures and not newcomers else None


def _replacement(departure: ShareChange, arrival: ShareChange, account: Account) -> Split | Conversion | None:
    """Returns the split or the merger that turned the one row's shares into the other's."""
    old = departure.stock
    new = arrival.stock
    ratio = arrival.row.shares / -departure.row.shares
    if not old or not new or old.is_korean != new.is_korean or not SMALLEST_RATIO <= ratio <= LARGEST_RATIO:
        return None
    day = arrival.row.date
    if old == new:
        claim = _open_claim(old, day, account)
        return Split(id="", date=claim.action.date if claim else day, code=old.code, ratio=ratio)
    return Conversion(
        id="",
        date=day,
        code=old.code,
        ratio=Decimal(0),
        new_code=new.code,
        new_name=new.display_name,
        new_ratio=ratio,
        cost_share=Decimal(1),
    )


def _bonus(arrival: ShareChange, account: Account) -> Split | None:
    """Returns the bonus issue that gave these shares, on the day that the price fell if the lake shows one."""
    if arrival.row.kind != "bonus" or not arrival.stock:
        return None
    code = arrival.stock.code
    claim = _open_claim(arrival.stock, arrival.row.date, account)
    day = claim.action.date if claim else arrival.row.date
    position = account.ledger(day - DAY).positions.get(code)
    if position is None or (ratio := 1 + arrival.row.shares / position.shares) > LARGEST_RATIO:
        return None
    return Split(id="", date=day, code=code, ratio=ratio, bonus=True)


def _open_claim(stock: Instrument, day: dt.date, account: Account) -> Claim | None:
    """Returns the stock's latest change of base price that nothing explains, and that a row of `day` may be for."""
    claims = reversed(account.ledger().claims_on(stock.code))
    unexplained = (claim for claim in claims if claim.action.kind == "unexplained")
    return next((claim for claim in unexplained if is_booked_on(day, claim.action.date)), None)
