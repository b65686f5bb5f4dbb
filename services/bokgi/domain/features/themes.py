"""Themes: who belongs, how strong each is, who leads it, and where it is in its life."""

import datetime as dt

import polars as pl
from polars import col

from bokgi.domain.features.patterns import first_match
from bokgi.domain.features.prices import STRENGTH_BARS
from bokgi.domain.features.windows import DAY_AND_STOCK, DECIMALS, look_up_columns, stock_number

MIN_MEMBERS = 3
BASKET_SIZE = 30
INDUSTRIES = dt.date(1900, 1, 1)  # Industries stand in as a snapshot older than any real one.
LIFE_SESSIONS = 60
OVERHEATED_RS_20D = 0.25
EXTINCT_DRAWDOWN = -0.2


def membership(snapshots: pl.DataFrame, instruments: pl.DataFrame) -> pl.DataFrame:
    """Returns rows of (as_of, theme, code, primary), with numbers for the stock and for the theme in its snapshot.

    A stock's primary theme is the one that comes first by priority, or else its smallest that has enough members.
    """
    industries = instruments.drop_nulls("industry").select("code", as_of=INDUSTRIES, theme="industry")
    rows = pl.concat([snapshots.select("as_of", "theme", "code", "priority"), industries], how="diagonal")
    qualifies = col("priority").is_not_null() | (col("size") >= MIN_MEMBERS)
    return (
        rows.lazy()
        .with_columns(size=pl.len().over("as_of", "theme"))
        .sort("priority", ~qualifies, "size", "theme", nulls_last=True)
        .select("as_of", "theme", "code", primary=qualifies & pl.struct("as_of", "code").is_first_distinct())
        .with_columns(stock=stock_number(col("code")), theme_id=pl.struct("as_of", "theme").rank("dense"))
        .collect(engine="in-memory")
    )


def snapshot_dates(dates: pl.DataFrame, members: pl.DataFrame) -> pl.DataFrame:
    """Returns each date with the `as_of` of the theme snapshot that applies on it."""
    snapshots = members.lazy().select(col("as_of").append(pl.lit(INDUSTRIES)).unique().sort())
    days = dates.lazy().select(col("date").unique().sort())
    return days.join_asof(snapshots, left_on="date", right_on="as_of").collect(engine="in-memory")


def _group_key() -> pl.Expr:
    """Returns one integer that identifies a theme on a date."""
    return col("date").cast(pl.Int64) * 2**32 + col("theme_id")


def member_ranks(market: pl.DataFrame, members: pl.DataFrame, only: pl.DataFrame | None = None) -> pl.DataFrame:
    """Returns each member's rank and relative strength within each of its themes, on each date of `market`.

    `market` is a `cross_section`. With `only`, just its (date, theme_id) pairs are ranked.
    """
    snapshots = snapshot_dates(market if only is None else only, members)
    themes_of = members.lazy().select("as_of", "stock", "theme_id", "primary")
    rows = (
        market.lazy()
        .select("date", "stock", "stock_rs", "market_cap", "member")
        .filter("member")
        .with_columns(as_of=col("date").replace_strict(snapshots["date"], snapshots["as_of"], default=None))
        .join(themes_of, on=["as_of", "stock"], maintain_order="left")
        .select("date", "stock", "theme_id", "primary", "stock_rs", "market_cap", group=_group_key())
    )
    if only is not None:
        rows = rows.filter(col("group").is_in(only.select(_group_key()).to_series().implode()))
    enough = col("theme_n") >= MIN_MEMBERS
    return (
        rows.with_columns(
            theme_rank=(-col("stock_rs")).rank("ordinal").over("group"),
            in_basket=(-col("market_cap")).rank("ordinal").over("group") <= BASKET_SIZE,
        )
        .with_columns(basket_rs=pl.when("in_basket").then("stock_rs"))
        .with_columns(theme_n=pl.len().over("group"), theme_rs=col("basket_rs").mean().over("group"))
        .with_columns(pl.when(enough).then(col("theme_rs").round(DECIMALS)), pl.when(enough).then("theme_rank"))
        .with_columns(rs_vs_theme=(col("stock_rs") - col("theme_rs")).round(DECIMALS))
        .collect(engine="in-memory")
    )


def with_primary_theme(wanted: pl.DataFrame, members: pl.DataFrame) -> pl.DataFrame:
    """Returns each wanted (date, code, stock) with its primary theme on that date; null where it is in none."""
    primary = members.lazy().filter("primary").select("as_of", "stock", "theme_id", primary_theme="theme")
    return (
        wanted.lazy()
        .select(*DAY_AND_STOCK, "stock")
        .join(snapshot_dates(wanted, members).lazy(), on="date", maintain_order="left")
        .join(primary, on=["as_of", "stock"], how="left", maintain_order="left")
        .collect(engine="in-memory")
    )


def leadership(wanted: pl.DataFrame, members: pl.DataFrame, market: pl.DataFrame) -> pl.DataFrame:
    """Adds each wanted stock's rank and strength within its primary theme; null where it is in none."""
    rows = with_primary_theme(wanted, members)
    places = member_ranks(market, members, only=rows).filter("primary")
    return rows.hstack(look_up_columns(rows, places, ("theme_n", "theme_rs", "theme_rank", "rs_vs_theme")))


def theme_indices(baskets: pl.DataFrame, bars: pl.DataFrame) -> pl.DataFrame:
    """Returns an equal-weight index, rebalanced daily, of each theme's (theme, code) basket."""
    return (
        bars.lazy()
        .select("date", "code", "ret")
        .join(baskets.lazy(), on="code", maintain_order="left")
        .group_by("theme", "date")
        .agg(col("ret").mean().round(12))
        .sort("theme", "date")
        .select("theme", "date", level=(1 + col("ret")).cum_prod().over("theme"))
        .collect(engine="in-memory")
    )


def life_cycle(indices: pl.DataFrame, kospi: pl.DataFrame) -> pl.DataFrame:
    """Returns each theme's stage on the last date of its index, and for how long it has been in it.

    When a few giants carry KOSPI nearly every theme trails it, so a theme is extinct only by its own fall.
    """
    level = col("level")
    month = col("rs_20d")
    quarter = col("rs_60d")
    is_far_down = col("drawdown") <= EXTINCT_DRAWDOWN
    staged = (
        indices.lazy()
        .join(kospi.lazy(), on="date", how="left", maintain_order="left")
        .with_columns(
            rs_20d=level.pct_change(20).over("theme") - col("kospi_ret_20d"),
            rs_60d=level.pct_change(STRENGTH_BARS).over("theme") - col("kospi_ret_60d"),
            drawdown=level / level.rolling_max(STRENGTH_BARS).over("theme") - 1,
            month_low=level.rolling_min(20).over("theme"),
        )
        .drop_nulls("rs_60d")
        .with_columns(
            stage=first_match(
                {
                    "extinction": (month <= 0) & is_far_down & (level <= col("month_low")),
                    "lagging": (month <= 0) & ((quarter <= 0) | is_far_down),
                    "fading": month <= 0,
                    "emergence": quarter <= 0,
                    "overheating": month > OVERHEATED_RS_20D,
                    "expansion": month > 0,
                }
            )
        )
    )
    days = col("stage").rle().last().struct.field("len").clip(upper_bound=LIFE_SESSIONS)
    return (
        staged.group_by("theme")
        .agg(col("stage").last(), days_in_stage=days)
        .with_columns(freshness=1 - col("days_in_stage") / LIFE_SESSIONS)
        .collect(engine="in-memory")
    )
