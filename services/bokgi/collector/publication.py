"""When each row became public: the clock that every `as_of` is compared with."""

import datetime as dt
from collections.abc import Callable

import holidays
import polars as pl
from polars import col

from bokgi.domain.calendar import DAY, DISCOVERY_CUTOFF, SEOUL, Calendar, in_seoul
from bokgi.domain.features.earnings import ANNUAL_DEADLINE_DAYS, QUARTERLY_DEADLINE_DAYS, quarter_end
from bokgi.lib.market.dividends import PAY_DATE
from bokgi.lib.store.lake.tables import INSTANT

NEW_YORK_CLOSE = dt.time(16)
SHORT_SALES_PUBLISHED = dt.time(18, 10)
AT_NEW_YORK_CLOSE = ("VIX", "VIX3M", "RRPONTSYD", "SP500", "NASDAQ", "SOX", "CNN_FNG")
FED_BALANCE_SHEET = ("WALCL", "WTREGEN")
# The EIA publishes a week's prices at once, up to Monday: on Wednesday, or after a holiday on Thursday.
WEEKLY_OIL = "DCOILWTICO"
KRX_PUBLISHES = dt.time(8)
TWO_SESSIONS_LATE = ("KR_CUSTOMER_DEPOSITS", "KR_MARGIN_LOANS")
# The general meeting that fixes a Korean dividend is held within three months of the record date.
DIVIDEND_FIXED_WITHIN = 100 * DAY
KOREAN_SERIES = r"^(KR_|K200_|VKOSPI|USDKRW|USD_FUT)"


def known_at(table: str, rows: pl.DataFrame, calendar: Calendar, received: dt.datetime | None = None) -> pl.Expr:
    """Returns an expression for the instant at which each of the table's rows became public.

    `received` is when the rows came, which limits a time that can only be estimated.
    """
    match table:
        case "bars" | "indices" | "market_flows" | "stock_flows" | "stock_bars" | "valuations":
            return _for_each_date(rows, calendar.closes_at)
        case "short_sales":
            return _for_each_date(rows, lambda day: in_seoul(day, SHORT_SALES_PUBLISHED))
        case "us_filings" | "us_financials":
            return _new_york_midnight(col("date" if table == "us_filings" else "filed") + DAY)
        case "filing_texts" | "insiders":
            day_after = col("date") + DAY
            korean = col("stock").str.contains(r"\d")
            return pl.when(korean).then(_seoul_midnight(day_after)).otherwise(_new_york_midnight(day_after))
        case "social":
            # Each row sums up the hour that begins at its time.
            return col("ts").dt.offset_by("1h")
        case "us_bars":
            return _new_york_close(col("date"))
        case "macro":
            return _macro_known_at(rows, calendar)
        case "financials":
            days = pl.when(col("quarter") == 4).then(ANNUAL_DEADLINE_DAYS).otherwise(QUARTERLY_DEADLINE_DAYS)
            deadline = quarter_end(col("year"), col("quarter")) + pl.duration(days=days)
            return _seoul_midnight(pl.coalesce("filed", deadline) + DAY)
        case "disclosures":
            return _seoul_midnight(col("date") + DAY)
        case "actions":
            return _seoul_midnight(pl.coalesce(col("announced") + DAY, "date"))
        case "dividends":
            return _seoul_midnight(_dividend_known_on(received))
        case "themes":
            return _seoul_midnight(col("as_of"))
        case "designations":
            return _for_each_date(rows, lambda day: _list_known_at(day, received))
        case "intraday":
            # A file gives only each bar's start. None is longer than half an hour.
            return col("ts").dt.truncate("30m").dt.offset_by("30m")
        case "news" | "us_fundamentals" | "us_options":
            return col("ts")
        case "instruments" | "former_names" | "us_instruments":
            return pl.lit(in_seoul(dt.date(1970, 1, 1), dt.time()), INSTANT)
    raise KeyError(table)


def next_morning(day: dt.date, calendar: Calendar) -> dt.datetime:
    """Returns when the KRX Open API first serves this session."""
    return in_seoul(calendar.shift(day, 1), KRX_PUBLISHES)


def known_next_morning(rows: pl.DataFrame, calendar: Calendar) -> pl.Expr:
    """Returns `known_at` for rows that come out on the morning of the next session."""
    return _for_each_date(rows, lambda day: next_morning(day, calendar))


def _list_known_at(day: dt.date, received: dt.datetime | None) -> dt.datetime:
    """Returns when a day's list of designations counts as known: when it came, but within that day and by its evening.

    A list that is fetched after the close may already have the next session's changes.
    """
    evening = in_seoul(day, DISCOVERY_CUTOFF)
    return max(in_seoul(day, dt.time()), min(received.astimezone(SEOUL), evening)) if received else evening


def _dividend_known_on(received: dt.datetime | None) -> pl.Expr:
    """Returns the first day on which each dividend's amount was surely public.

    In Korea it is often decided long after the ex-date. In the US it is declared before.
    """
    is_korean = col("code").str.contains(r"\d")
    estimate = pl.when(is_korean).then(col("ex_date") + DIVIDEND_FIXED_WITHIN).otherwise("ex_date")
    if received:
        in_hand = pl.max_horizontal("ex_date", pl.lit(received.astimezone(SEOUL).date()))
        estimate = pl.min_horizontal(estimate, in_hand)
    return pl.min_horizontal(pl.coalesce(col("filed") + DAY, estimate), PAY_DATE)


def _macro_known_at(rows: pl.DataFrame, calendar: Calendar) -> pl.Expr:
    """Returns `known_at` for macro rows, by each series' own timetable."""
    series = col("series")
    date = col("date")
    years = rows["date"].dt.year().unique()
    federal_holidays = list(holidays.country_holidays("US", years={*years, *(years + 1)}))
    next_business_day = date.dt.add_business_days(1, holidays=federal_holidays, roll="backward")
    return (
        pl.when(series.is_in(AT_NEW_YORK_CLOSE))
        .then(_new_york_close(date))
        .when(series.is_in(FED_BALANCE_SHEET))
        .then(_new_york_close(date + DAY))
        .when(series == WEEKLY_OIL)
        .then(_new_york_close((date - DAY).dt.truncate("1w") + 10 * DAY))
        .when(series.is_in(TWO_SESSIONS_LATE))
        .then(_for_each_date(rows, lambda day: calendar.closes_at(calendar.shift(day, 2))))
        .when(series.str.contains(KOREAN_SERIES))
        .then(_for_each_date(rows, calendar.closes_at))
        # FRED's yields and spreads, and the cautious choice for a series that we do not know.
        .otherwise(_new_york_close(next_business_day))
    )


def _for_each_date(rows: pl.DataFrame, instant: Callable[[dt.date], dt.datetime]) -> pl.Expr:
    """Returns an expression that maps each row's date to an instant. `instant` is called once a date."""
    dates = rows["date"].unique()
    return col("date").replace_strict(dates, pl.Series([instant(day) for day in dates], dtype=INSTANT))


def _seoul_midnight(date: pl.Expr) -> pl.Expr:
    """Returns the instant at which the day begins in Seoul."""
    # Counted back from noon: until 1961 Seoul changed its clocks at midnight, so some days had none.
    return date.dt.combine(dt.time(12)).dt.replace_time_zone(SEOUL.key) - pl.duration(hours=12)


def _new_york_close(date: pl.Expr) -> pl.Expr:
    return _in_new_york(date, NEW_YORK_CLOSE)


def _new_york_midnight(date: pl.Expr) -> pl.Expr:
    return _in_new_york(date, dt.time())


def _in_new_york(date: pl.Expr, time: dt.time) -> pl.Expr:
    """Returns the instant of this time of day in New York, in Seoul's zone."""
    return date.dt.combine(time).dt.replace_time_zone("America/New_York").dt.convert_time_zone(SEOUL.key)
