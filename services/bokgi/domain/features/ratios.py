"""PER, PBR and ROE on every day, from occasional valuations or else from the financial statements.

A valuation fixes the earnings and the book value of a share, so until the next one its ratios move with the adjusted
price, as KRX's own do. They do not move with the market cap, which halves from a one-for-one bonus issue's ex-date
until its shares list, and which counts a paid issue's shares but not the money that they brought in.
"""

import datetime as dt

import polars as pl
from polars import col

from bokgi.domain.features.as_known import first_evening, with_latest
from bokgi.domain.features.windows import quotient, rounded

# Long enough for a file that has one valuation a quarter.
MAX_VALUATION_AGE = dt.timedelta(days=100)


def valued_as_known(valuations: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns each row's `earnings` and `book` in won, by its stock's latest valuation.

    Both frames have their days' `adjusted_close`, and `rows` has `market_cap`.
    """
    states = valuations.sort("date").select(
        "stock",
        since=first_evening(col("known_at")),
        expires=col("date") + MAX_VALUATION_AGE,
        earnings=quotient(col("adjusted_close"), col("per")),
        book=quotient(col("adjusted_close"), col("pbr")),
    )
    shares = col("market_cap") / col("adjusted_close")
    latest = with_latest(rows, states)
    return latest.select(pl.when(col("date") <= col("expires")).then(col("earnings", "book") * shares))


def ratios(figures: pl.DataFrame) -> pl.DataFrame:
    """Returns `per`, `pbr` and `roe` from `market_cap`, a valuation's figures and the statements' figures."""
    is_valued = col("earnings").is_not_null() | col("book").is_not_null()
    # A valuation without a PER says that there was a loss, and only the statements can say how large.
    loss = pl.when(col("net_income_ttm") < 0).then("net_income_ttm")
    amounts = figures.lazy().select(
        market_cap=_positive(col("market_cap")),
        earnings=pl.when(is_valued).then(pl.coalesce("earnings", loss)).otherwise("net_income_ttm"),
        book=_positive(pl.when(is_valued).then("book").otherwise("equity")),
    )
    return amounts.select(
        per=rounded(col("market_cap") / _positive(col("earnings"))),
        pbr=rounded(col("market_cap") / col("book")),
        roe=rounded(col("earnings") / col("book")),
    ).collect()


def _positive(amount: pl.Expr) -> pl.Expr:
    return pl.when(amount > 0).then(amount)
