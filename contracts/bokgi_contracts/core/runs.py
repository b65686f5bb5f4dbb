"""A run of any kind, and the ways in which one ends."""

import datetime as dt
from typing import Literal

from msgspec import Struct

Status = Literal["SELECTED", "NO_CANDIDATE", "MACRO_PASS", "NEEDS_REVIEW", "DATA_UNAVAILABLE", "FAILED"]
Judge = Literal["rules", "hybrid", "llm"]
ANSWERS: tuple[Status, ...] = ("SELECTED", "NO_CANDIDATE", "MACRO_PASS")


class Run(Struct, frozen=True, kw_only=True):
    """`rules` is the strategy file's text, so that editing the file cannot change a run under way.

    A research run has a `stock`, its team as `strategy`, and its whole order as `rules`. A brief has its edition
    as `strategy`, and the prescriptions in force as `rules`; a retrospective is dated by its week's Monday.
    """

    kind: str = "discover"
    date: dt.date
    as_of: dt.datetime
    strategy: str
    judge: Judge = "rules"
    ignore_macro: bool
    attempt: int
    rules: str
    inputs_digest: str
    demo: bool
    deadline: dt.datetime
    """Any time that the run waits in the queue comes on top."""
    statistics_version: int = 0
    """The run reads the lab's statistics as they stood at this point, or as measured after its own sync."""
    online: bool = False
    fresh: bool = False
    """The model is asked again, though its answers are stored."""
    stock: str | None = None
    trial: bool = False
    """It was opened under BOKGI_CLOCK. Its deadline is still by the real time."""

    @property
    def key(self) -> str:
        """What the attempts of one run have in common."""
        flags = ".ignore-macro" if self.ignore_macro else ""
        subject = f".{self.stock}" if self.stock else ""
        return f"{self.kind}.{self.date}{subject}.{self.strategy}.{self.judge}{flags}"

    @property
    def id(self) -> str:
        return f"{self.key}.{self.attempt}"

    def can_be_joined_by(self, wanted: "Run") -> bool:
        """Whether this open run does what another request with its key asks for."""
        same_work = (self.as_of, self.rules) == (wanted.as_of, wanted.rules)
        same_mode = (self.online, self.trial) == (wanted.online, wanted.trial)
        return same_work and same_mode and (self.fresh or not wanted.fresh)
