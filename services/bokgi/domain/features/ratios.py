"""PER, PBR and ROE on every day, from occasional valuations or else from the financial statements.

A valuation fixes a company's earnings and book value in won. Those do not move with the number of its shares, so a
later day's ratio is that day's market cap over them.
"""

import datetime as dt

import polars as pl
from polars import col

from bokgi.domain.features.as_known import first_evening, with_latest
from bokgi.domain.features.windows import DECIMALS, quotient

# Long enough for a file that has one valuation a quarter.
MAX_VALUATION_AGE = dt.timedelta(days=100)


def valued_as_known(valuations: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns `earnings` and `book` for each of `rows`, from its latest valuation, which has its day's market cap."""
    states = valuations.sort("date").select(
        "stock",
        since=first_evening(col("known_at")),
        expires=col("date") + MAX_VALUATION_AGE,
        earnings=quotient(col("market_cap"), col("per")),
        book=quotient(col("market_cap"), col("pbr")),
    )
    latest = with_latest(rows.select("stock", "date"), states)
    return latest.select(pl.when(col("date") <= col("expires")).then(col("earnings", "book")))


def ratios(figures: pl.DataFrame) -> pl.DataFrame:
    """Returns `per`, `pbr` and `roe` from `market_cap`, a valuation's figures and the statements' figures."""
    is_valued = col("earnings").is_not_null() | col("book").is_not_null()
    # A valuation without a PER says that there was a loss, and only the statements can say how large.
    loss = pl.when(col("net_income_ttm") < 0).then("net_income_ttm")
    amounts = figures.select(
        market_cap=_positive(col("market_cap")),
        earnings=pl.when(is_valued).then(pl.coalesce("earnings", loss)).otherwise("net_income_ttm"),
        book=_positive(pl.when(is_valued).then("book").otherwise("equity")),
    )
    return amounts.select(
        per=(col("market_cap") / _positive(col("earnings"))).round(DECIMALS),
        pbr=(col("market_cap") / col("book")).round(DECIMALS),
        roe=(col("earnings") / col("book")).round(DECIMALS),
    )


def _positive(amount: pl.Expr) -> pl.Expr:
    return pl.when(amount > 0).then(amount)
