"""Returns and adjusted prices from raw bars, and the day's universe.

`factor` compounds the steps of corporate actions forwards, so no row depends on a later one, and is exactly 1 for a
stock that has had none. `open`, `high`, `low` and `close` become adjusted; dividing one of them by a row's
`factor` gives won as quoted on that row's day.
"""

import datetime as dt

import polars as pl
from polars import col

from bokgi.domain.features.windows import DECIMALS, bars_ago, once_warmed_up, stock_number
from bokgi.domain.market_rules import LIMIT_REFORM, suspect_return

BAR_COLUMNS = ["date", "code", "market", "open", "high", "low", "close", "volume", "value", "change_pct", "market_cap"]
BOARDS = ["KOSPI", "KOSDAQ", "KOSDAQ GLOBAL"]
MARKETS = pl.Enum([*BOARDS, "KONEX"])
PUBLISHED_CHANGE_TOLERANCE = 0.011  # In points: change_pct is published to two decimals.
HALTED = (col("volume") == 0) | (col("open") == 0)
ELIGIBLE = col("common") & ~col("suspect") & ~col("halted")
LIQUIDITY_BARS = 20
STRENGTH_BARS = 60
SCREEN_BARS = STRENGTH_BARS + 1
YEAR_BARS = 250


def suspect_returns(date: pl.Expr) -> pl.Expr:
    """Returns, for each of these dates, the size of a day's return beyond which it is taken for bad data."""
    return pl.when(date >= LIMIT_REFORM).then(suspect_return(LIMIT_REFORM)).otherwise(suspect_return(dt.date.min))


def adjust(bars: pl.DataFrame, steps: pl.Series) -> pl.DataFrame:
    """Adjusts raw bars for corporate actions, and adds `bar`, `stock`, `halted`, `ret` and `factor`.

    `bars` is sorted by code and date. `steps` has each bar's step, which is 1 where it has no action.
    """
    row = pl.int_range(pl.len(), dtype=pl.Int32)
    is_first = col("code").ne_missing(col("code").shift())
    change = col("close") / col("close").shift() * col("factor") - 1
    return (
        bars.lazy()
        .with_columns(
            bar=row - pl.when(is_first).then(row).forward_fill() + 1,
            stock=stock_number(pl.when(is_first).then("code")).forward_fill().set_sorted(),
            halted=HALTED,
            factor=steps,
        )
        .with_columns(ret=pl.when(col("bar") == 1).then(0.0).otherwise(change))
        .with_columns(col("factor").cum_prod().over("stock"))
        .with_columns(
            *(
                (pl.when("halted").then("close").otherwise(name) * col("factor")).alias(name)
                for name in ("open", "high", "low", "close")
            ),
            volume=col("volume") / col("factor"),
        )
        .drop("change_pct")
        .collect(engine="in-memory")
    )


def stock_return(bars: int) -> pl.Expr:
    """Returns each stock's return over its last `bars` bars, null until it has that many."""
    return col("close") / bars_ago(col("close"), bars) - 1


def kospi_figures(index_bars: pl.DataFrame) -> pl.DataFrame:
    """Returns KOSPI by session, with its returns, its drawdown and its distance from its average."""
    close = col("close")
    return index_bars.sort("date").select(
        "date",
        kospi_open="open",
        kospi_close=close,
        **{f"kospi_ret_{size}d": close.pct_change(size) for size in (1, 5, 20, STRENGTH_BARS)},
        kospi_drawdown_60d=close / close.rolling_max(STRENGTH_BARS) - 1,
        kospi_vs_ma60=close / close.rolling_mean(STRENGTH_BARS) - 1,
    )


def with_screen_figures(adjusted: pl.DataFrame) -> pl.DataFrame:
    """Adds the few figures that every stock in the market needs: trading value, 60-bar return and `suspect`."""
    row = pl.int_range(pl.len(), dtype=pl.Int32)
    last_jump = pl.when(col("ret").abs() > suspect_returns(col("date"))).then(row).forward_fill()
    return adjusted.with_columns(
        value_20d=once_warmed_up(LIQUIDITY_BARS, col("value").rolling_sum(LIQUIDITY_BARS)) / LIQUIDITY_BARS,
        stk_ret_60d=stock_return(STRENGTH_BARS),
        suspect=(row - last_jump < col("bar").clip(upper_bound=STRENGTH_BARS)).fill_null(False),
    )


def is_common(instruments: pl.DataFrame) -> pl.Expr:
    """Returns whether a bar is of a common share on KOSPI or KOSDAQ."""
    stocks = instruments.filter(kind="common").select(stock_number(col("code"))).to_series()
    return col("stock").is_in(stocks.implode()) & col("market").is_in(BOARDS)


def cross_section(
    screened: pl.DataFrame, kospi: pl.DataFrame, instruments: pl.DataFrame, universe_size: int
) -> pl.DataFrame:
    """Adds each stock's relative strength and liquidity rank on its date, and whether it is in the universe.

    The order of the codes settles ties.
    """
    return (
        screened.lazy()
        .with_columns(kospi_ret_60d=col("date").replace_strict(kospi["date"], kospi["kospi_ret_60d"], default=None))
        .with_columns(
            common=is_common(instruments),
            stock_rs=(col("stk_ret_60d") - col("kospi_ret_60d")).round(DECIMALS),
        )
        .with_columns(
            liquidity_rank=pl.when(ELIGIBLE).then(-col("value_20d")).rank("ordinal").over("date"),
            member=col("common") & ~col("suspect") & col("stock_rs").is_not_null(),
        )
        .with_columns(in_universe=(col("liquidity_rank") <= universe_size).fill_null(False))
        .collect(engine="in-memory")
    )
