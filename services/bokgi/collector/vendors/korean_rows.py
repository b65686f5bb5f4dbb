"""What the Korean market's adapters do alike with days and rows."""

import datetime as dt
from collections.abc import Iterable

import polars as pl
from pydantic import BaseModel

from bokgi.collector.vendors.needs import Need
from bokgi.domain.calendar import DAY, Calendar

# Since this day KRX trades on from half an hour after the close, and some feeds show the latest trade as the close.
AFTER_MARKET_BEGAN = dt.date(2026, 9, 14)
AFTER_MARKET_OPENS = dt.timedelta(minutes=30)


def yyyymmdd(day: dt.date) -> str:
    """Returns the day as 20260526."""
    return f"{day:%Y%m%d}"


def ex_date_of(record_date: dt.date, calendar: Calendar) -> dt.date:
    """Returns the first session on which a purchase settles too late for this record date, two sessions on."""
    return calendar.shift(record_date + DAY, -2)


def record_dates(need: Need, calendar: Calendar) -> tuple[dt.date, dt.date]:
    """Returns the first and the last record date of what has gone ex within the need's days."""
    return need.first, calendar.shift(need.last, 2) - DAY


def dividend_row(
    code: str, record_date: dt.date, pay_date: dt.date | None, amount: float, calendar: Calendar
) -> dict[str, object]:
    """Returns a row of `dividends` from what the depository says of one, which lacks the ex-date."""
    ex_date = ex_date_of(record_date, calendar)
    return {"code": code, "ex_date": ex_date, "record_date": record_date, "pay_date": pay_date, "amount": amount}


def to_frame(rows: Iterable[BaseModel]) -> pl.DataFrame:
    """Returns the models as a frame, with a column for each field."""
    return pl.DataFrame([vars(row) for row in rows], infer_schema_length=None)


def change_pct(close: pl.Expr, base: pl.Expr) -> pl.Expr:
    """Returns the change from `base` to `close` in percent, rounded as KRX rounds it."""
    return (100 * (close - base) / base).round(2, mode="half_away_from_zero")


def provisional_today(now: dt.datetime) -> pl.Expr:
    """Returns a `provisional` column that is true for today's rows.

    A session's figures can move until the evening's trading is over.
    """
    return (pl.col("date") >= now.date()).alias("provisional")
