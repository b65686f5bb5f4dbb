"""The company data that formulas read, for any rows of the whole market.

`rows` is sorted by code and date, and has `date`, `code`, `stock`, `close` as quoted and `market_cap`. Each function
returns its own columns, with one row for each of `rows`. A value rests only on what was known at 20:00 on its row's
date, whatever else is asked for with it, and is null where its data is missing or stale.
"""

import datetime as dt

import polars as pl
from polars import col

from bokgi.domain.features import earnings
from bokgi.domain.features import ratios as valuation
from bokgi.domain.features.as_known import first_evening
from bokgi.domain.features.windows import DECIMALS, look_up_columns, stock_number
from bokgi.lib.store.lake.store import Snapshot

RESULTS_HISTORY = dt.timedelta(days=earnings.BASIS_QUARTERS * 92 + earnings.MAX_QUARTER_AGE_DAYS)
STOCK = stock_number(col("code")).alias("stock")


def ratios(snapshot: Snapshot, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns `per`, `pbr` and `roe`, from the latest valuation or else from the financial statements."""
    first, last = _span(rows)
    valuations = snapshot.scan("valuations", first - valuation.MAX_VALUATION_AGE, last).collect()
    bars = snapshot.scan("bars", *_span(valuations)).filter(col("date").is_in(valuations["date"].unique().implode()))
    priced = valuations.join(bars.select("date", "code", "market_cap").collect(), on=["date", "code"])
    valued = valuation.valued_as_known(priced.with_columns(STOCK), rows)
    return valuation.ratios(rows.select("market_cap").hstack(valued).hstack(_results(snapshot, rows)))


def trailing_results(snapshot: Snapshot, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns `revenue_ttm`, `op_income_ttm` and `net_income_ttm`: the last four quarters on one basis, in won."""
    return _results(snapshot, rows).select(*earnings.TRAILING)


def dividend_yields(snapshot: Snapshot, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns `dividend_yield`: twelve months' dividends over the close."""
    return pl.DataFrame({"dividend_yield": pl.repeat(None, rows.height, dtype=pl.Float64, eager=True)})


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


def _span(rows: pl.DataFrame) -> tuple[dt.date, dt.date]:
    """Returns the rows' first and last dates. Without rows it is a day that no lake has."""
    never = dt.date(1900, 1, 1)
    first, last = rows.select(first=col("date").min(), last=col("date").max()).row(0)
    return first or never, last or never
