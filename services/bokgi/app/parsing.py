"""Numbers, dates and stocks as a person types them."""

import datetime as dt
import re
import unicodedata
from decimal import Decimal
from itertools import pairwise
from typing import TYPE_CHECKING

from bokgi.domain.errors import BadInput

if TYPE_CHECKING:
    from bokgi.domain.instrument import Instrument
    from bokgi.lib.desk import Desk

# These stay text until they are used: most commands load this module, and read no number.
DIGITS = r"(?:\d{1,3}(?:,\d{3})+|\d{1,18})(?:\.\d{1,8})?"
# Korean counts in groups of four digits, each of which may be spelt with its own thousands, hundreds and tens.
GROUP = rf"(?:(?:\d(?:\.\d)?)?천 ?)?(?:\d?백 ?)?(?:\d?십 ?)?(?:{DIGITS} ?)?"
NUMBER = rf"[₩$]?(-?)(?:({GROUP})조 ?)?(?:({GROUP})억 ?)?(?:({GROUP})만 ?)?({GROUP})(?:원|주|won)?"
TERM = rf"({DIGITS})?([천백십])|({DIGITS})"
GROUP_UNITS = (10**12, 10**8, 10**4, 1)
TERM_UNITS = {"천": 1000, "백": 100, "십": 10, "": 1}
LARGEST = 10**15


def parse_number(text: str, what: str) -> Decimal:
    """Returns the value of text such as 71,000원, 500만 or 1억 5천만. `what` names the argument in an error."""
    match = re.fullmatch(NUMBER, unicodedata.normalize("NFKC", text).strip())
    sign, *groups = match.groups() if match else ("",)
    parts = [(_group_value(group), unit) for group, unit in zip(groups, GROUP_UNITS, strict=False) if group]
    # 1억 5천 is said for 1억 5천만, and 만 alone for 1만: neither is safe to guess.
    skips_a_unit = any(larger > smaller * 10**4 for (_, larger), (_, smaller) in pairwise(parts))
    if not parts or "" in groups[:-1] or skips_a_unit:
        raise BadInput("error.typed_not_a_number", what=what, text=text[:40])
    value = sum((count * unit for count, unit in parts), Decimal(0)) * (-1 if sign else 1)
    if abs(value) >= LARGEST:
        raise BadInput("error.typed_too_large", what=what, limit=LARGEST)
    return Decimal(int(value)) if value == int(value) else value


def _group_value(group: str) -> Decimal:
    """Returns the value of one group, such as 5,000 or 2천5백."""
    terms = re.findall(TERM, group)
    return sum(
        (Decimal((count or plain or "1").replace(",", "")) * TERM_UNITS[unit] for count, unit, plain in terms),
        Decimal(0),
    )


def parse_ratio(text: str, what: str) -> Decimal:
    """Returns the value of a number, or of a fraction such as 1/3."""
    above, slash, below = text.partition("/")
    divisor = parse_number(below, what) if slash else 1
    if not divisor:
        raise BadInput("error.typed_not_a_number", what=what, text=text[:40])
    return parse_number(above, what) / divisor


def optional_percent(text: str | None, what: str) -> Decimal | None:
    """Returns a percentage, with or without its sign, as a share of 1."""
    return None if text is None else parse_number(text.removesuffix("%"), what) / 100


def optional_number(text: str | None, what: str) -> Decimal | None:
    return None if text is None else parse_number(text, what)


def optional_date(text: str | None) -> dt.date | None:
    from bokgi.domain.calendar import parse_date

    return None if text is None else parse_date(text)


def optional_span(first: str | None, last: str | None) -> tuple[dt.date | None, dt.date | None]:
    """Returns the dates of --from and --to, and refuses them in the wrong order."""
    start = optional_date(first)
    end = optional_date(last)
    if start and end and start > end:
        raise BadInput("error.options_reversed", first=start, last=end)
    return start, end


def day_or_today(text: str | None, desk: "Desk") -> dt.date:
    """Returns the date typed, or today in Seoul. A date in the future is refused."""
    from bokgi.app.accounts import past_date

    return past_date(optional_date(text), desk)


def optional_past_date(text: str | None, desk: "Desk") -> dt.date | None:
    """Returns the date typed, if any. A date in the future is refused."""
    return day_or_today(text, desk) if text else None


def parse_stock(text: str, desk: "Desk") -> "Instrument":
    """Returns the stock that a code, name or symbol means. One that the lake lacks is asked of a vendor."""
    from bokgi.app.stock_lookup import look_up

    return look_up(text, desk)
