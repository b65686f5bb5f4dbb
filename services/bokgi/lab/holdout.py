"""The latest fifth of the history, which a new idea is kept from until the user chooses to look.

An idea that is tuned on all the data has nothing left to be tested on, and each look spends some of what is left.
"""

import datetime as dt
from dataclasses import dataclass

from bokgi.lab.span import Span

HELD_BACK = 0.2


@dataclass(frozen=True)
class Holdout:
    """The sessions from `first` to the end of the lake."""

    span: Span
    first: dt.date

    @classmethod
    def of(cls, span: Span) -> "Holdout":
        sessions = span.calendar.sessions(span.starts, span.ends)
        return cls(span, sessions[int(len(sessions) * (1 - HELD_BACK))])

    def last_day(self, first: dt.date | None, last: dt.date | None, bars: int) -> dt.date | None:
        """Returns where a test ends that is to stop short: the day before the holdout, unless a date asks for more.

        A history too short to leave a test with this warm-up holds nothing back.
        """
        before = self.span.calendar.shift(self.first, -1)
        return before if last is None and (first or self.span.earliest(bars)) < before else last
