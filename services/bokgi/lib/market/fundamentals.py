"""The company data that formulas read, for any rows of the whole market.

`rows` is sorted by code and date, and has `date`, `code`, `stock`, `close` as quoted and `market_cap`. Each function
returns its own columns, with one row for each of `rows`. A value rests only on what was known at 20:00 on its row's
date, whatever else is asked for with it, and is null where its data is missing or stale.
"""

import datetime as dt
from concurrent.futures import ThreadPoolExecutor

import polars as pl
from polars import col

from bokgi.domain.features import dividends, earnings
from bokgi.domain.features import ratios as valuation
from bokgi.domain.features.as_known import first_evening, with_latest
from bokgi.domain.features.windows import DECIMALS, look_up_columns, rounded, stock_number
from bokgi.lib.market.actions import read_adjustments
from bokgi.lib.market.dividends import LONGEST_CLOSURE, ONLY_FILE, dividend_versions, imported_dividends
from bokgi.lib.store.lake.store import Snapshot

RESULTS_HISTORY = dt.timedelta(days=earnings.BASIS_QUARTERS * 92 + earnings.MAX_QUARTER_AGE_DAYS)
KOREAN_CODE = r"^\d[0-9A-Z]{5}$"
STOCK = stock_number(col("code")).alias("stock")


def ratios(snapshot: Snapshot, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns `per`, `pbr` and `roe`, from the latest valuation or else from the financial statements."""
    first, last = _span(rows)
    first -= valuation.MAX_VALUATION_AGE
    # Polars releases the interpreter while it works, and neither read keeps two cores busy.
    with ThreadPoolExecutor(1) as pool:
        adjusting = pool.submit(read_adjustments, snapshot, first, last, rows["code"].rle().struct.field("value"))
        results = _results(snapshot, rows)
        valuations = _with_close(snapshot, snapshot.scan("valuations", first, last).with_columns(STOCK).collect())
    days = _adjusted(rows, adjusting.result()).with_columns(col("market_cap") * col("unlisted_step"))
    valued = valuation.valued_as_known(_adjusted(valuations.drop_nulls("close"), adjusting.result()), days)
    return valuation.ratios(days.select("market_cap").hstack(valued).hstack(results))


def trailing_results(snapshot: Snapshot, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns `revenue_ttm`, `op_income_ttm` and `net_income_ttm`: the last four quarters on one basis, in won."""
    return _results(snapshot, rows).select(*earnings.TRAILING)


def dividend_yields(snapshot: Snapshot, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns `dividend_yield`: twelve months' dividends over the close.

    It is 0 for a common share that has none in a file of the whole market's dividends.
    """
    first, last = _span(rows)
    first -= dividends.HISTORY + LONGEST_CLOSURE
    recent = snapshot.vintages("dividends", first).filter(col("ex_date") <= last)
    payers = recent.select(col("code").unique()).collect().to_series()
    with ThreadPoolExecutor(1) as pool:
        adjusting = pool.submit(read_adjustments, snapshot, first, last, payers)
        versions = _priced_dividends(snapshot, first, last)
        imported = imported_dividends(snapshot)
        common = snapshot.scan("instruments").filter(kind="common").with_columns(STOCK).collect()
        days = dividends.with_complete_until(rows, imported, common, _first_session(snapshot))
    # An amount beyond the price is a slip in the filing: there was a payment, but its size is unknown.
    amount = pl.when(col("amount") < col("close")).then(col("amount") * col("factor"))
    paid = _adjusted(versions, adjusting.result()).select("stock", "ex_date", "since", "until", ONLY_FILE, amount)
    year = dividends.trailing_dividends(paid, imported, days)
    return _adjusted(rows, adjusting.result()).select(dividend_yield=rounded(year["amount"] / col("adjusted_close")))


def net_buying(snapshot: Snapshot, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns the day's `foreign_net_buy` and `institution_net_buy` in won at the close, and `foreign_ownership`."""
    first, last = _span(rows)
    flows = (
        snapshot.vintages("stock_flows", first)
        .filter(col("date") <= last, first_evening(col("known_at")) <= col("date"))
        .sort("known_at")
        .unique(["date", "code"], keep="last")
        .collect()
    )
    found = look_up_columns(rows, flows, ["foreign_net_shares", "inst_net_shares", "foreign_pct"])
    return found.select(
        foreign_net_buy=col("foreign_net_shares") * rows["close"],
        institution_net_buy=col("inst_net_shares") * rows["close"],
        foreign_ownership=(col("foreign_pct") / 100).round(DECIMALS),
    )


def _results(snapshot: Snapshot, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns each row's trailing results and latest equity."""
    first, _ = _span(rows)
    return earnings.results_as_known(snapshot.vintages("financials", first - RESULTS_HISTORY).collect(), rows)


def _priced_dividends(snapshot: Snapshot, first: dt.date, last: dt.date) -> pl.DataFrame:
    """Returns the Korean `dividend_versions`. Those of the span have the `date` and `close` before they went ex."""
    versions = dividend_versions(snapshot, last).filter(col("code").str.contains(KOREAN_CODE)).with_columns(STOCK)
    sessions = snapshot.scan("bars", first, last).select(col("date").unique().sort()).collect()
    dated = versions.sort("ex_date").join_asof(
        sessions, left_on="ex_date", right_on="date", allow_exact_matches=False, tolerance=LONGEST_CLOSURE
    )
    return _with_close(snapshot, dated)


def _first_session(snapshot: Snapshot) -> dt.date:
    """Returns the date of the lake's first bars."""
    return min((period.first for period in snapshot.periods("bars") if period.first), default=snapshot.as_of.date())


def _with_close(snapshot: Snapshot, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds the `close` of each row's stock and date, or null where it has no bar."""
    on_dates = snapshot.scan("bars", *_span(rows)).filter(col("date").is_in(rows["date"].unique().implode()))
    return rows.hstack(look_up_columns(rows, on_dates.select("date", "code", "close").collect(), ["close"]))


def _adjusted(rows: pl.DataFrame, adjustments: pl.DataFrame) -> pl.DataFrame:
    """Adds each row's `factor`, `unlisted_step` and `adjusted_close`."""
    adjusted = with_latest(rows, adjustments).with_columns(col("factor", "unlisted_step").fill_null(1))
    return adjusted.with_columns(adjusted_close=col("close") * col("factor"))


def _span(rows: pl.DataFrame) -> tuple[dt.date, dt.date]:
    """Returns the rows' first and last dates. Without rows it is a day that no lake has."""
    never = dt.date(1900, 1, 1)
    first, last = rows.select(first=col("date").min(), last=col("date").max()).row(0)
    return first or never, last or never
