"""The evening's plan: what happened to the user's money, and what to do next."""

import datetime as dt
from decimal import Decimal
from typing import Literal

from msgspec import Struct

from bokgi_contracts.account.book import HeldReview
from bokgi_contracts.account.performance import Period
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.evidence import Grade
from bokgi_contracts.core.phrases import Phrase


class MarketDay(Struct, frozen=True, kw_only=True):
    """The indices' day, and whether the market is stressed. `reason` says why it is."""

    state: Literal["normal", "stressed"]
    kospi: float
    kospi_change: float | None
    kosdaq_change: float | None
    reason: Phrase = Phrase()


class DueItem(Struct, frozen=True, kw_only=True):
    """Something that waits for the user, or is about to happen."""

    kind: Literal["question", "order", "rebalancing", "dividend", "earnings"]
    text: Phrase
    date: dt.date | None = None
    code: str | None = None


class Idea(Struct, frozen=True, kw_only=True):
    """A strategy's pick of a stock that is not held. `cautions` are what speaks against buying it."""

    code: str
    name: str
    strategy: str
    grade: Grade
    followed: bool
    watch_only: bool
    overheated: bool
    size: Decimal = Decimal(0)
    """The shares that its ticket would have, if the strategy is followed and the gate allows any."""
    cautions: tuple[Phrase, ...] = ()


class Plan(Struct, frozen=True, kw_only=True):
    """What `bokgi plan --json` prints. Unless it is WRITTEN, `message` says why there is none."""

    run_id: str
    date: dt.date
    as_of: dt.datetime
    judge: str
    demo: bool
    status: Literal["WRITTEN", "DATA_UNAVAILABLE", "FAILED"]
    message: Phrase | None = None
    sealed: bool = False
    """It was written before the next session opened."""
    account: Period | None = None
    """Null if nothing was ever recorded in an account."""
    market: MarketDay | None = None
    holdings: tuple[HeldReview, ...] = ()
    """Those to act on come first."""
    due: tuple[DueItem, ...] = ()
    ideas: tuple[Idea, ...] = ()
    discovered: bool = False
    """Whether the day's discovery had been made. Without it there are no ideas."""
    notes: tuple[Reason, ...] = ()
    lake_version: int | None = None
    reports: tuple[str, ...] = ()

    @property
    def rebalances(self) -> bool:
        """Whether the followed portfolio has orders for the next session."""
        return any(item.kind == "rebalancing" and item.date == self.date for item in self.due)
