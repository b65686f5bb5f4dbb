"""A position's stop: what may move it, and the levels that its alert is checked against.

Only the user moves a stop. `account stop` also starts the alert afresh. A stop typed with a purchase does not: the
level that it replaces is kept, so that buying more can never erase an alert.
"""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from math import prod

from bokgi.domain.money import to_decimal
from bokgi_contracts.account.actions import Action
from bokgi_contracts.account.book import Fill, StopSet, Ticket


@dataclass
class Level:
    """One price at which a stop has stood, and since when.

    `price` is in today's shares. `passed_by` is the first of the user's own trades at or below it.
    """

    price: Decimal
    since: dt.date
    passed_by: Fill | None = None


@dataclass
class Stop:
    """The history of a position's stop."""

    levels: list[Level] = field(default_factory=list)
    """Those since the last `account stop`, oldest first. Each stood until the next began."""
    chosen_at: int = -1
    """The place in the book of the entry in which the user last chose it."""

    @property
    def price(self) -> Decimal | None:
        """The current stop, or None if there is none."""
        return self.levels[-1].price if self.levels else None

    def reset(self, entry: StopSet, place: int) -> None:
        """Starts afresh from the user's `account stop`, which is at index `place` in the book."""
        self.levels = [Level(entry.stop, entry.date)] if entry.stop else []
        self.chosen_at = place

    def split(self, ratio: Decimal) -> None:
        """Divides every level by what a corporate action divided the price by."""
        for level in self.levels:
            level.price /= ratio

    def note_trade(self, fill: Fill) -> None:
        """Marks the stop as passed by a trade at or below it. The price of imported shares is a cost, not a trade."""
        if self.levels and not fill.brought_in and fill.price <= self.levels[-1].price:
            self.levels[-1].passed_by = self.levels[-1].passed_by or fill

    def apply_purchase(self, fill: Fill, ticket: Ticket | None, place: int) -> Decimal | None:
        """Applies a purchase's stop, and returns the one that its shares were bought with.

        `place` is that of the ticket in the book, or of the fill if it has none.
        """
        if fill.stop is None:
            return self.price
        source = ticket.stop_source if ticket else None
        if fill.moves_stop:
            self._move(fill.stop, fill.date)
            self.chosen_at = place
        elif source is None or fill.lot:
            # An import, a paper lot, or an entry that does not say whose stop it is: the higher is the safer.
            self._move(max(fill.stop, self.price or fill.stop), fill.date)
            return fill.stop
        elif place > self.chosen_at:
            # Otherwise the user has chosen since the ticket was written, and that choice stands.
            if source == "typed":
                self._move(fill.stop, fill.date)
                self.chosen_at = place
            elif self.price is None:
                self._move(fill.stop, fill.date)
        return self.price

    def _move(self, price: Decimal, day: dt.date) -> None:
        """Adds a level from `day` on, unless the stop is at that price already."""
        if price != self.price:
            self.levels.append(Level(price, day))


def stop_of_fill(fill: Fill, ticket: Ticket, actions: Iterable[Action]) -> Decimal | None:
    """Returns the ticket's stop in the shares of the fill's day, even if the fill is below it or lacks it."""
    if ticket.stop is None or fill.lot:
        return fill.stop
    if ticket.stop_source is None and fill.stop and fill.stop < fill.price:
        # Such a stop has always been read as it was stored, and dividing it now could lower it.
        return fill.stop
    since = (action for action in actions if action.code == fill.code and ticket.session <= action.date <= fill.date)
    return ticket.stop / prod((to_decimal(action.step) for action in since), start=Decimal(1))
