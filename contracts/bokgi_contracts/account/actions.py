"""What companies do to their shares, and what they pay on them."""

import datetime as dt
from decimal import Decimal
from typing import Literal

from msgspec import Struct

ReportedKind = Literal["split", "reduction", "bonus", "rights", "spin_off", "merger", "distribution"]
"""The kinds that a vendor or a file can report."""
ActionKind = ReportedKind | Literal["reopening", "delisting", "unexplained"]
Evidence = Literal["listed_shares", "schedule", "dividend", "auction", "listing", "prices", "user"]


class Action(Struct, frozen=True, kw_only=True):
    """One corporate action, which takes effect at the open of `date`. Ratios and amounts are for one share."""

    code: str
    date: dt.date
    kind: ActionKind
    evidence: Evidence
    step: float
    """What earlier prices are divided by, to compare with later ones. 1 if the whole move is a gain or a loss."""
    ratio: Decimal | None = None
    """How many shares of this stock one has become. Null if nothing bears out a number."""
    new_code: str | None = None
    new_name: str | None = None
    new_ratio: Decimal | None = None
    """The shares of `new_code` that come with it or, in a rights issue, the new shares on offer."""
    amount: Decimal | None = None
    """The cash paid out or, in a rights issue, the price of a new share."""
    listed: dt.date | None = None
    """The day from which bonus shares can be traded."""
    cost_share: Decimal | None = None
    """In a spin-off, the part of a holder's cost that goes to the new company."""
    close_before: Decimal | None = None
    close: Decimal | None = None
    new_close: Decimal | None = None


class Dividend(Struct, frozen=True, kw_only=True):
    """A cash dividend. Whoever held the stock at the close before `ex_date` gets `amount` a share, before tax."""

    code: str
    ex_date: dt.date
    pay_date: dt.date | None
    amount: Decimal
