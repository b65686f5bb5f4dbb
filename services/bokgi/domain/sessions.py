"""New York's calendar, and the state of either market at an instant."""

import datetime as dt
from typing import Literal
from zoneinfo import ZoneInfo

from msgspec import Struct

from bokgi.domain.calendar import Calendar, exchange_holidays

NEW_YORK = ZoneInfo("America/New_York")
State = Literal["pre-open", "open", "closed"]


class UsCalendar(Calendar):
    """The NYSE's sessions and hours, which Nasdaq keeps too."""

    exchange = "NYSE"
    zone = NEW_YORK
    pre_open = dt.timedelta(hours=5, minutes=30)  # The pre-market begins at 04:00.

    def is_holiday(self, day: dt.date) -> bool:
        return day in exchange_holidays("XNYS", day.year)

    def opens_at(self, day: dt.date) -> dt.datetime:
        return dt.datetime.combine(day, dt.time(9, 30), NEW_YORK)

    def closes_at(self, day: dt.date) -> dt.datetime:
        early = day in exchange_holidays("XNYS", day.year, "half_day")
        return dt.datetime.combine(day, dt.time(13 if early else 16), NEW_YORK)

    def is_option_expiry(self, day: dt.date) -> bool:
        """Tells whether monthly options expire: on the third Friday or, if it is closed, the session before."""
        fifteenth = day.replace(day=15)
        saturday = fifteenth + dt.timedelta(days=(4 - fifteenth.weekday()) % 7 + 1)
        return day == self.shift(saturday, -1)


class MarketStatus(Struct, frozen=True):
    """Whether a market is open at an instant, and when that changes. Every time is in the market's own zone."""

    state: State
    local_time: dt.datetime
    next_open: dt.datetime
    next_close: dt.datetime


def market_status(calendar: Calendar, now: dt.datetime) -> MarketStatus:
    """Returns the market's state at `now`, with its next open and close."""
    local = now.astimezone(calendar.zone)
    today = local.date()
    day = today if calendar.is_session(today) and local < calendar.closes_at(today) else calendar.shift(today, 1)
    opens = calendar.opens_at(day)
    closes = calendar.closes_at(day)
    if local >= opens:
        return MarketStatus("open", local, calendar.opens_at(calendar.shift(day, 1)), closes)
    return MarketStatus("pre-open" if local >= opens - calendar.pre_open else "closed", local, opens, closes)
