"""Earnings as they were known on each date.

Every day on which a report became usable gives its company a new *state*: the latest known quarter and
the twelve before it, each in its latest known version. A date then takes the company's latest state.
Consolidated and separate statements are never mixed; the consolidated ones are preferred.
"""

import polars as pl
from polars import col

from bokgi.domain.features.windows import DECIMALS, quotient, z_within

GROWTH_CAP = 3
MAX_QUARTER_AGE_DAYS = 200
SUE_QUARTERS = 8
SUE_MIN_QUARTERS = 4
LAGS = range(SUE_QUARTERS + 5)


def _income(lag: int) -> pl.Expr:
    return col(f"income_{lag}")


def _growth(lag: int, distance: int = 4) -> pl.Expr:
    base = _income(lag + distance)
    return quotient(_income(lag) - base, base.abs()).clip(-GROWTH_CAP, GROWTH_CAP)


def _states(reports: pl.DataFrame, moments: pl.DataFrame) -> pl.DataFrame:
    known = (
        moments.join(reports, on="code", maintain_order="left_right")
        .filter(col("usable_from") <= col("since"))
        .with_columns(lag=col("period").max().over("state") - col("period"))
        .filter(col("lag") < len(LAGS))
    )

    def latest(column: str, lag: int = 0) -> pl.Expr:
        return pl.when(col("lag") == lag).then(column)

    values = {f"income_{lag}": latest("op_income", lag).cast(pl.Float64) for lag in LAGS}
    values |= {name: latest(name) for name in ("period", "report_date", "report_date_is_deadline")}
    values |= {"revenue_0": latest("revenue"), "revenue_4": latest("revenue", 4)}
    # Reports are in the order they came, so the last value of each column is its latest version.
    return (
        known.select("state", "basis", "code", "since", **values)
        .group_by("state", "basis")
        .agg(pl.all().last(ignore_nulls=True))
        .drop_nulls("period")
        .with_columns(ea_acceleration=_growth(0) - _growth(1))
        .sort("state", col("ea_acceleration").is_null(), "basis")
        .unique("state", keep="first", maintain_order=True)
    )


def _figures(states: pl.DataFrame) -> pl.DataFrame:
    surprises = pl.concat_list(_income(lag) - _income(lag + 4) for lag in range(1, SUE_QUARTERS + 1))
    enough = surprises.list.drop_nulls().list.len() >= SUE_MIN_QUARTERS
    year = [_income(lag) for lag in range(4)]
    quality_points = pl.sum_horizontal(
        _income(0) > 0,
        pl.min_horizontal(year) > 0,
        col("revenue_0") > col("revenue_4"),
        quotient(_income(0), col("revenue_0")) > quotient(_income(4), col("revenue_4")),
        ignore_nulls=False,
    )
    trailing_income = pl.sum_horizontal(year, ignore_nulls=False)
    year_number, quarter = col("period") // 4, col("period") % 4 + 1
    return states.select(
        "code",
        "since",
        "basis",
        "report_date",
        "report_date_is_deadline",
        "ea_acceleration",
        latest_quarter=pl.format("{}Q{}", year_number, quarter),
        quarter_end=quarter_end(year_number, quarter),
        op_income_krw=_income(0).cast(pl.Int64),
        op_income_ttm=trailing_income,
        ea_yoy_latest=_growth(0),
        ea_qoq=_growth(0, distance=1),
        ea_yoy_5q=pl.concat_list(_growth(lag) for lag in reversed(range(5))),
        monotonic_up=pl.sum_horizontal((_growth(n) > _growth(n + 1) for n in range(4)), ignore_nulls=False) == 4,
        sue=pl.when(enough).then(quotient(_income(0) - _income(4), surprises.list.std())).round(DECIMALS),
        quality_grade=pl.when(trailing_income.is_not_null()).then(
            quality_points.replace_strict({4: "A", 3: "B", 2: "C", 1: "D", 0: "D"})
        ),
    )


def quarter_end(year: pl.Expr, quarter: pl.Expr) -> pl.Expr:
    return pl.date(year, quarter * 3, 1).dt.month_end()


def earnings(financials: pl.DataFrame, wanted: pl.DataFrame, common_codes: pl.Series) -> pl.DataFrame:
    """The figures of each (date, code) in `wanted`, with `ea_z` across all common shares on that date."""
    dates = wanted.select(col("date").unique().sort())
    reports = (
        financials.drop_nulls("op_income")
        .with_columns(usable_from=col("known_at").dt.date())
        .sort("usable_from", col("filed").is_not_null())
        .select(
            "code",
            "basis",
            "usable_from",
            "op_income",
            "revenue",
            period=col("year") * 4 + col("quarter") - 1,
            report_date=col("usable_from") - pl.duration(days=1),
            report_date_is_deadline=col("filed").is_null(),
        )
    )
    moments = (
        reports.select("code", since="usable_from")
        .join_asof(dates, left_on="since", right_on="date", strategy="forward")
        .drop_nulls("date")
        .group_by("code", "date")
        .agg(col("since").max())
        .select("code", "since")
        .with_row_index("state")
    )
    figures = _figures(_states(reports, moments)).sort("since", "code")
    fresh = (col("date") - col("quarter_end")).dt.total_days() <= MAX_QUARTER_AGE_DAYS

    def as_known(rows: pl.DataFrame, *columns: str | pl.Expr) -> pl.DataFrame:
        return rows.join_asof(
            figures.select(columns), left_on="date", right_on="since", by="code", check_sortedness=False
        )

    everyone = dates.join(figures.select(col("code").unique().sort()), how="cross", maintain_order="left_right")
    z_scores = (
        as_known(everyone, "code", "since", "quarter_end", "ea_acceleration")
        .filter(fresh, col("code").is_in(common_codes.implode()))
        .select("date", "code", ea_z=z_within(col("ea_acceleration")).over("date").round(DECIMALS))
    )
    return (
        as_known(wanted.select("date", "code").sort("date", "code"), pl.all())
        .with_columns(pl.when(fresh).then(col("ea_acceleration", "sue", "op_income_ttm")))
        .join(z_scores, on=["date", "code"], how="left", maintain_order="left")
    )
