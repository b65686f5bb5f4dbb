"""A stock's dividends over twelve months, as they were known on each date.

The months end on that date, with two exceptions. A Korean dividend's amount is often decided months after its ex-date,
so while last year's payment has no known successor they end before it would drop out. And they never end after the
imported files do. What is not on record is unknown, unless a file has the whole market's dividends.

Each day on which one of its dividends became known, or was replaced, gives a stock a new *state*: the dividends that
then stood. A date takes the stock's latest state.
"""

import datetime as dt

import polars as pl
from polars import col

from bokgi.domain.calendar import DAY
from bokgi.domain.features.as_known import with_latest

# From a period's first day to its last.
YEAR = 364 * DAY
# A payment may come this much earlier, or become known this much later, than a year after the last of its kind.
EARLY_BY = 45 * DAY
LATE_BY = 120 * DAY
# No older payment is ever summed.
HISTORY = YEAR + LATE_BY
# Files say nothing of the days that they cover, so their first and last rows stand for that, within these limits.
FILES_END_WITHIN = 45 * DAY
FILES_BEGIN_WITHIN = 92 * DAY
# About half of the common shares pay. A file that has this part of them is no one's own selection.
WHOLE_MARKET = 0.25


def trailing_dividends(dividends: pl.DataFrame, imported: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns for each of `rows` the `amount` that went ex from `first` to `last`, or null and what stood in the way.

    `dividends` has `stock`, `ex_date`, `amount`, the dates `since` and `until` which a row stood, and its `file` if it
    has no other source. `imported` has every imported row's `file`, `ex_date` and `known`. `rows` has `stock`, `date`
    and `complete_until`, the day up to which the record is known to lack no payment, if there is one.
    """
    standing = _standing(dividends)
    states = standing.group_by("state", "stock", "since").agg(
        latest=col("ex_date").max(),
        awaiting=col("ex_date").filter(col("ex_date") + YEAR - EARLY_BY > col("ex_date").max()).min() + YEAR,
        files=col("file").unique().sort(),
        only_files=col("file").null_count() == 0,
    )
    file_sets = states.filter("only_files").select("files").unique().with_row_index("file_set")
    states = states.join(file_sets, on="files", how="left").drop("files", "only_files")
    spans = _spans(_news(imported).join(file_sets.explode("files"), left_on="file", right_on="files"))
    days = with_latest(with_latest(rows.select("stock", "date", "complete_until"), states), spans, by="file_set")
    periods = _periods(days)
    sums = with_latest(periods.select("state", date="first"), _sums_from(standing), by="state")
    paid = pl.when(col("first") <= col("latest")).then(sums["amount"]).when("is_complete").then(0.0)
    return periods.with_columns(amount=pl.when("is_known").then(paid))


def with_complete_until(
    rows: pl.DataFrame, imported: pl.DataFrame, common: pl.DataFrame, priced_from: dt.date
) -> pl.DataFrame:
    """Adds `complete_until`: for a common share, the end of the whole market's files, if they cover the row's year.

    It is null while the prices are too short to adjust a year's dividends, or only the stocks that pay none would rank.
    """
    news = _news(imported).sort("since")
    stocks_in_file = col("code").is_in(common["code"].implode()) & col("code").is_first_distinct()
    listed = common["listing_date"].fill_null(dt.date.min).sort().search_sorted(news["since"], "right")
    delisted = common["delisting_date"].drop_nulls().sort().search_sorted(news["since"], "right")
    counted = news.with_columns(stocks=stocks_in_file.cum_sum().over("file"), market=listed - delisted)
    whole_from = col("since").filter(col("stocks") >= col("market") * WHOLE_MARKET).min().over("file")
    whole = counted.with_columns(whole_from=whole_from).drop_nulls("whole_from")
    spans = _spans(whole.with_columns(file_set=0, since=pl.max_horizontal("since", "whole_from")))
    dates = with_latest(rows.select(col("date").unique(), file_set=0), spans, by="file_set")
    covered = dates.drop_nulls("files_begin").filter(
        col("date") - HISTORY >= priced_from, ~_files_ended(), ~_files_begin_late(col("files_end") - YEAR)
    )
    until = col("date").replace_strict(covered["date"], covered["files_end"], default=None, return_dtype=pl.Date)
    return rows.with_columns(complete_until=pl.when(col("stock").is_in(common["stock"].implode())).then(until))


def _standing(dividends: pl.DataFrame) -> pl.DataFrame:
    """Returns the dividends of each state, oldest first."""
    changes = pl.concat(dividends.select("stock", since=edge) for edge in ("since", "until"))
    states = changes.drop_nulls().unique().sort("stock", "since").with_row_index("state")
    return (
        states.join(dividends.rename({"since": "known"}), on="stock")
        .filter(col("known") <= col("since"), col("until").is_null() | (col("since") < col("until")))
        .sort("state", "ex_date")
    )


def _sums_from(standing: pl.DataFrame) -> pl.DataFrame:
    """Returns each state's `amount` from the day `since` onwards, which is null if one of the payments' is."""
    is_whole = col("amount").is_null().cum_sum(reverse=True).over("state") == 0
    after_previous = pl.when(col("state") == col("state").shift()).then(col("ex_date").shift() + DAY)
    return standing.select(
        "state",
        since=after_previous.otherwise(dt.date.min),
        amount=pl.when(is_whole).then(col("amount").cum_sum(reverse=True).over("state")),
    )


def _news(imported: pl.DataFrame) -> pl.DataFrame:
    """Returns the days `since` which the files had news: that a dividend was known, or that it had also gone ex."""
    became_known = imported.select("file", "code", since="known")
    went_ex = imported.select("file", "code", "ex_date", since=pl.max_horizontal("known", "ex_date"))
    return pl.concat([became_known, went_ex], how="diagonal")


def _spans(news: pl.DataFrame) -> pl.DataFrame:
    """Returns the first ex-date in each `file_set` and the day of its last news, as they stood `since` each day."""
    days = news.group_by("file_set", "since").agg(col("ex_date").min()).sort("since")
    earliest = col("ex_date").cum_min().forward_fill().over("file_set")
    return days.select("file_set", "since", files_begin=earliest, files_end="since")


def _files_ended() -> pl.Expr:
    return (col("files_end") + FILES_END_WITHIN < col("date")).fill_null(False)


def _files_begin_late(first: pl.Expr) -> pl.Expr:
    return (col("files_begin") > first + FILES_BEGIN_WITHIN).fill_null(False)


def _periods(days: pl.DataFrame) -> pl.DataFrame:
    """Adds each day's twelve months, and whether their payments are known."""
    # Where nothing is awaited any longer and the record is complete, what it lacks was not paid.
    is_complete = col("complete_until").is_not_null() & (col("overdue") | col("state").is_null())
    has_gap = col("files_ended") | col("overdue") | col("files_begin_late")
    return (
        days.lazy()
        .with_columns(last=pl.min_horizontal("date", "awaiting", "files_end"), files_ended=_files_ended())
        .with_columns(overdue=col("last") + LATE_BY < col("date"))
        .with_columns(is_complete=is_complete)
        .with_columns(last=pl.when("is_complete").then("complete_until").otherwise("last"))
        .with_columns(first=col("last") - YEAR)
        .with_columns(files_begin_late=_files_begin_late(col("first")))
        .with_columns(is_known=col("is_complete") | ~has_gap)
        .collect()
    )
