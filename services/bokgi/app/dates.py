"""Dates as a program or a form gives them."""

import datetime as dt

from bokgi.domain.calendar import FIRST_YEAR, parse_date
from bokgi.domain.errors import BadInput

LAST_YEAR = 2100


def optional_date(text: str | None) -> dt.date | None:
    """Returns the date in the text, or None for an empty field. Refuses a year outside the calendar."""
    day = parse_date(text) if text else None
    if day and not FIRST_YEAR <= day.year <= LAST_YEAR:
        raise BadInput("error.web_year", day=day, first=FIRST_YEAR, last=LAST_YEAR)
    return day
