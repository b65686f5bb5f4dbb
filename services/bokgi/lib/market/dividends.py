"""The cash dividends that were known at a snapshot's instant: each one once, and none that its price cannot bear.

The lake stores whatever its sources say. The checks are made here, at the read, because the bars or a better source
may arrive after the dividend.
"""

import datetime as dt
from collections.abc import Iterable

import polars as pl
from polars import col

from bokgi.domain.calendar import DAY
from bokgi.domain.features.as_known import first_evening
from bokgi.domain.money import to_decimal
from bokgi.lib.store.lake.store import Snapshot
from bokgi.lib.store.lake.tables import CONFIRMED
from bokgi_contracts.account.actions import Dividend

# Filings have such slips as last year's date.
PAY_DATE = pl.when(col("pay_date") >= col("ex_date")).then("pay_date")
# Sources disagree on an ex-date by a session or two, which a holiday can stretch.
SAME_EX_DATE = 10 * DAY
# Since 2023 a company may move its record date from December to the spring, and Yahoo may keep December's.
MOVED_EX_DATE = 120 * DAY
LONGEST_CLOSURE = 14 * DAY
FROM_FILE = col("source").str.starts_with("file:")
# A vendor is asked about a stock's whole history, and grades the rows that it meets. Other rows have only their file.
ONLY_FILE = pl.when(FROM_FILE, col("grade").is_null()).then("source").alias("file")


def read_dividends(snapshot: Snapshot, codes: Iterable[str], first: dt.date) -> list[Dividend]:
    """Returns these stocks' dividends that have gone ex since `first`, by stock and then oldest first."""
    if not snapshot.periods("dividends"):
        return []
    rows = sound_dividends(snapshot, codes, first).select("code", "ex_date", PAY_DATE, "amount")
    return [
        Dividend(code=code, ex_date=ex_date, pay_date=pay_date, amount=to_decimal(amount))
        for code, ex_date, pay_date, amount in rows.iter_rows()
    ]


def sound_dividends(snapshot: Snapshot, codes: Iterable[str], first: dt.date) -> pl.DataFrame:
    """Returns the lake's rows for what `read_dividends` returns, each with its `close_before`."""
    known = snapshot.scan("dividends", last=snapshot.as_of.date()).filter(col("code").is_in(list(codes)))
    # A dividend's other report may lie just before `first`.
    nearby = known.filter(col("ex_date") + SAME_EX_DATE >= first).collect()
    bearable = _with_close_before(nearby, snapshot).filter(~col("exceeds_price"))
    once = _with_repeated_from(bearable).filter(col("repeated_from").is_null())
    return once.filter(col("ex_date") >= first).sort("code", "ex_date")


def dividend_versions(snapshot: Snapshot, last: dt.date) -> pl.DataFrame:
    """Returns each row that has stood for a dividend up to `last`, with the dates `since` and `until` which it did."""
    rows = _with_repeated_from(snapshot.vintages("dividends", dt.date.min).filter(col("ex_date") <= last).collect())
    revised = col("since").shift(-1).over("code", "ex_date", order_by="known_at")
    return rows.with_columns(until=pl.min_horizontal("repeated_from", revised))


def imported_dividends(snapshot: Snapshot) -> pl.DataFrame:
    """Returns the `file`, `code` and `ex_date` of each imported row, and the date on which it was `known`."""
    rows = snapshot.vintages("dividends", dt.date.min).filter(FROM_FILE)
    return rows.select("code", "ex_date", file="source", known=first_evening(col("known_at"))).collect()


def impossible_dividends(snapshot: Snapshot, since: dt.date | None = None) -> pl.DataFrame:
    """Returns the rows from this ex-date on that exceed the share's price, each with its `close_before`."""
    return _with_close_before(snapshot.scan("dividends", since).collect(), snapshot).filter("exceeds_price")


def _with_close_before(dividends: pl.DataFrame, snapshot: Snapshot) -> pl.DataFrame:
    """Adds `close_before`, the last close before the ex-date, and whether the amount `exceeds_price`.

    A dividend from before the stock's first bar is compared with that bar.
    """
    closes = _closes(snapshot, dividends["code"], min(dividends["ex_date"], default=snapshot.as_of.date()))
    earliest = closes.group_by("code").agg(first_close=col("close_before").first())
    return (
        dividends.sort("ex_date")
        .join_asof(
            closes, left_on="ex_date", right_on="date", by="code", allow_exact_matches=False, check_sortedness=False
        )
        .join(earliest, on="code", how="left", maintain_order="left")
        .with_columns(exceeds_price=(col("amount") >= pl.coalesce("close_before", "first_close")).fill_null(False))
        .drop("date", "first_close")
    )


def _closes(snapshot: Snapshot, codes: pl.Series, ex_date: dt.date) -> pl.DataFrame:
    """Returns the stocks' closes from just before this ex-date, oldest first. KRX's own are preferred."""
    closes = pl.concat(
        snapshot.scan(table, ex_date - LONGEST_CLOSURE)
        .filter(col(stock).is_in(codes.unique().implode()), col("close") > 0)
        .select("date", code=stock, close_before=col("close").cast(pl.Float64))
        for table, stock in (("bars", "code"), ("stock_bars", "code"), ("us_bars", "symbol"))
    )
    return closes.unique(["code", "date"], keep="first", maintain_order=True).sort("date").collect()


def _with_repeated_from(dividends: pl.DataFrame) -> pl.DataFrame:
    """Adds `since`, when a row was both known and ex, and `repeated_from`, when a better source's row for it was.

    That row has the same dividend under another ex-date.
    """
    since = pl.max_horizontal("ex_date", first_evening(col("known_at")))
    ranked = (
        dividends.with_columns(col("provisional").fill_null(False), since=since)
        .sort("provisional", col("filed").is_null(), col("pay_date").is_null(), "source", "ex_date")
        .with_row_index("rank")
    )
    later_by = col("ex_date_better") - col("ex_date")
    is_moved = (
        col("provisional")
        & (col("ex_date").dt.month() == 12)
        & later_by.is_between(dt.timedelta(0), MOVED_EX_DATE)
        & col("amount").is_close(col("amount_better"), rel_tol=0.001)
        # Otherwise the provisional source has that one too, and these are two equal payments.
        & col("grade_better").ne_missing(CONFIRMED)
    )
    repeats = ranked.join(ranked, on="code", suffix="_better").filter(
        col("rank_better") < col("rank"),
        # Yahoo may also have corrected its own date, which leaves both rows in the lake.
        (col("source_better") != col("source")) | col("provisional"),
        (later_by.abs() <= SAME_EX_DATE) | is_moved,
    )
    earliest = repeats.group_by("rank").agg(repeated_from=col("since_better").min())
    return ranked.join(earliest, on="rank", how="left").drop("rank")
