"""Field types for the values that vendors send as text."""

import datetime as dt
import re
from collections.abc import Callable
from typing import Annotated

from pydantic import BeforeValidator, FiniteFloat

BLANKS = ("", "-", ".")


def _digits(value: object) -> object:
    """Returns a number's text without its commas, or None if it is blank."""
    if not isinstance(value, str):
        return value
    return None if value.strip() in BLANKS else value.strip().replace(",", "")


def _optional_day(value: object) -> dt.date | None:
    """Returns a date written with or without separators, or None if it is blank or all zeros."""
    digits = re.sub(r"[\s./-]", "", str(value or ""))
    return dt.date.fromisoformat(digits) if digits.strip("0") else None


Figure = Annotated[FiniteFloat | None, BeforeValidator(_digits)]
Count = Annotated[int | None, BeforeValidator(_digits)]
# pydantic alone would take "20260526" for seconds since 1970.
Day = Annotated[dt.date, BeforeValidator(lambda value: dt.date.fromisoformat(str(value)))]
OptionalDay = Annotated[dt.date | None, BeforeValidator(_optional_day)]
Line = Annotated[str, BeforeValidator(lambda value: " ".join(str(value or "").split()))]


def parse_instant(text: str, parse: Callable[[str], dt.datetime]) -> dt.datetime | None:
    """Returns the parsed time, or None for one that cannot be read or that names no zone."""
    try:
        parsed = parse(text)
    except ValueError:
        return None
    return parsed if parsed.tzinfo else None
