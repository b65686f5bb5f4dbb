"""Earnings as they were known on each date.

Every day on which a report became usable gives its company a new *state*: the latest known quarter and
the twelve before it, each in its latest known version. A date then takes the company's latest state.
Consolidated and separate statements are never mixed; the consolidated ones are preferred.
"""

import polars as pl
from polars import col

from bokgi.domain.calendar import DAY
from bokgi.domain.features.as_known import first_evening, seoul_date, with_latest
from bokgi.domain.features.windows import DECIMALS, quotient, stock_number

GROWTH_CAP = 3
# The legal deadlines, which stand in for a missing filing date.
QUARTERLY_DEADLINE_DAYS = 45
ANNUAL_DEADLINE_DAYS = 90
MAX_QUARTER_AGE_DAYS = 200
SUE_QUARTERS = 8
SUE_MIN_QUARTERS = 4
Z_DECIMALS = 8  # Its running totals are exact to about twelve.
STATE_QUARTERS = SUE_QUARTERS + 5
# Acceleration compares two quarters with those of a year before, and decides which basis a state is on.
BASIS_QUARTERS = 6
TRAILING = {"revenue_ttm": "revenue", "op_income_ttm": "op_income", "net_income_ttm": "net_income"}
IS_FRESH = (col("date") - col("quarter_end")).dt.total_days() <= MAX_QUARTER_AGE_DAYS


def _income(lag: int) -> pl.Expr:
    """Returns the operating income of the quarter `lag` quarters before the latest."""
    return col(f"income_{lag}")


def _growth(lag: int, distance: int = 4) -> pl.Expr:
    """Returns that quarter's capped growth in income over the one `distance` quarters before it."""
    base = _income(lag + distance)
    return quotient(_income(lag) - base, base.abs()).clip(-GROWTH_CAP, GROWTH_CAP)


def _reports(financials: pl.DataFrame) -> pl.DataFrame:
    """Returns the reports in the order in which they came."""
    return (
        financials.lazy()
        .drop_nulls("op_income")
        .with_columns(usable_from=first_evening(col("known_at")))
        .sort("usable_from", col("filed").is_not_null(), "known_at")
        .select(
            "code",
            "basis",
            "usable_from",
            *TRAILING.values(),
            "equity",
            stock=stock_number(col("code")),
            period=col("year") * 4 + col("quarter") - 1,
            report_date=seoul_date(col("known_at") - DAY),
            report_date_is_deadline=col("filed").is_null(),
        )
        .with_columns(series=col("stock").cast(pl.Int64) * 2 + (col("basis") == "CFS"))
        .collect(engine="in-memory")
    )


def _states(reports: pl.DataFrame, dates: pl.DataFrame, depth: int) -> pl.DataFrame:
    """Returns each state that is a company's latest on one of the `dates`: `depth` quarters as they were then known."""
    moments = (
        reports.lazy()
        .select("stock", since="usable_from")
        .join_asof(dates.lazy(), left_on="since", right_on="date", strategy="forward")
        .drop_nulls("date")
        .group_by("stock", "date")
        .agg(col("since").max())
        .select("stock", "since")
        .sort("since", "stock")
    )
    newest = reports.lazy().select("stock", since="usable_from", period=col("period").cum_max().over("stock"))
    series = reports.lazy().select("stock", "basis", "series").unique(maintain_order=True)
    states = (
        moments.join_asof(newest, on="since", by="stock", check_sortedness=False)
        .with_row_index("state")
        .join(series, on="stock", maintain_order="left")
        .collect(engine="in-memory")
    )
    # Each of the quarters of each state, as the row of its latest version known by then.
    quarters = (
        states.lazy()
        .select("since", quarter=pl.int_ranges(_quarter_key(), _quarter_key() - depth, -1))
        .explode("quarter")
        .with_row_index("slot")
    )
    versions = reports.lazy().select("usable_from", quarter=_quarter_key()).with_row_index("report")
    found = (
        quarters.join(versions, on="quarter", maintain_order="left_right")
        .filter(col("usable_from") <= col("since"))
        .filter(col("slot").ne_missing(col("slot").shift(-1)))
        .select("slot", "report")
        .collect(engine="in-memory")
    )
    rows = pl.repeat(None, states.height * depth, dtype=pl.UInt32, eager=True).scatter(found["slot"], found["report"])

    rows_by_lag = [rows.gather_every(depth, lag) for lag in range(depth)]

    def at(column: str, lag: int = 0) -> pl.Series:
        """Returns a report column for each state, from the quarter `lag` before its latest."""
        return reports[column][rows_by_lag[lag]]

    def trailing(column: str) -> pl.Expr:
        """Returns a report column's sum over each state's last four quarters, or null if one of them lacks it."""
        return pl.sum_horizontal(
            (at(column, lag).cast(pl.Float64).alias(str(lag)) for lag in range(4)), ignore_nulls=False
        )

    return (
        states.lazy()
        .with_columns(
            *(at(name) for name in ("code", "report_date", "report_date_is_deadline", "equity")),
            **{f"income_{lag}": at("op_income", lag).cast(pl.Float64) for lag in range(depth)},
            **{name: trailing(column) for name, column in TRAILING.items()},
            quarter_end=quarter_end(col("period") // 4, col("period") % 4 + 1),
            revenue_0=at("revenue"),
            revenue_4=at("revenue", 4),
        )
        .drop_nulls("income_0")
        .with_columns(ea_acceleration=_growth(0) - _growth(1))
        .sort("state", col("ea_acceleration").is_null(), "basis")
        .unique("state", keep="first", maintain_order=True)
        .collect(engine="in-memory")
    )


def _quarter_key() -> pl.Expr:
    """Returns one integer that identifies a quarter of one company's statements on one basis."""
    return col("series") * 2**16 + col("period")


def _market_mean_and_deviation(states: pl.DataFrame, dates: pl.DataFrame, common_codes: pl.Series) -> pl.DataFrame:
    """Returns the mean and deviation of acceleration over the common shares on each date.

    They come from running totals, to which each state is added as it begins and from which it is taken as it ends.
    """
    expires = col("quarter_end") + pl.duration(days=MAX_QUARTER_AGE_DAYS + 1)
    spans = (
        states.select(
            "code", "since", x="ea_acceleration", until=pl.min_horizontal(col("since").shift(-1).over("stock"), expires)
        )
        .filter(col("code").is_in(common_codes.implode()), col("since") < col("until"))
        .drop_nulls("x")
    )
    changes = pl.concat(
        spans.select(date=edge, n=sign, total=sign * col("x"), squares=sign * col("x") ** 2)
        for edge, sign in (("since", 1), ("until", -1))
    )
    totals = changes.sort("date", maintain_order=True).with_columns(col("n", "total", "squares").cum_sum())
    variance = quotient(col("squares") - col("total") ** 2 / col("n"), col("n") - 1)
    return dates.join_asof(totals, on="date").select(
        "date",
        mean=quotient(col("total"), col("n")),
        deviation=pl.when(col("n") > 1, variance > 1e-9).then(variance.sqrt()),
    )


def _state_figures(states: pl.DataFrame) -> pl.DataFrame:
    """Returns each state's figures: growth, acceleration, standardised surprise (`sue`) and a quality grade."""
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
    return states.select(
        "code",
        "stock",
        "since",
        "basis",
        "report_date",
        "report_date_is_deadline",
        "ea_acceleration",
        "quarter_end",
        "op_income_ttm",
        latest_quarter=pl.format("{}Q{}", col("quarter_end").dt.year(), col("quarter_end").dt.quarter()),
        op_income_krw=_income(0).cast(pl.Int64),
        ea_yoy_latest=_growth(0),
        ea_qoq=_growth(0, distance=1),
        ea_yoy_5q=pl.concat_list(_growth(lag) for lag in reversed(range(5))),
        monotonic_up=pl.sum_horizontal((_growth(n) > _growth(n + 1) for n in range(4)), ignore_nulls=False) == 4,
        sue=pl.when(enough).then(quotient(_income(0) - _income(4), surprises.list.std())).round(DECIMALS),
        quality_grade=pl.when(col("op_income_ttm").is_not_null()).then(
            quality_points.replace_strict({4: "A", 3: "B", 2: "C", 1: "D", 0: "D"})
        ),
    )


def quarter_end(year: pl.Expr, quarter: pl.Expr) -> pl.Expr:
    """Returns the last day of a calendar quarter."""
    ends_on_the_31st = quarter.is_in([1, 4])
    return pl.date(year, quarter * 3, 30 + ends_on_the_31st)


def earnings_as_known(financials: pl.DataFrame, wanted: pl.DataFrame, common_codes: pl.Series) -> pl.DataFrame:
    """Returns the earnings figures of each (date, code) in `wanted`, with `ea_z` across that date's common shares."""
    dates = wanted.select(col("date").unique().sort())
    states = _states(_reports(financials), dates, STATE_QUARTERS)
    figures = _state_figures(states.filter(col("code").is_in(wanted["code"].unique().implode())))
    z = ((col("ea_acceleration") - col("mean")) / col("deviation")).round(Z_DECIMALS)
    return (
        wanted.lazy()
        .select("date", "code", stock=stock_number(col("code")))
        .sort("date", maintain_order=True)
        .join_asof(figures.lazy().drop("code"), left_on="date", right_on="since", by="stock", check_sortedness=False)
        .with_columns(pl.when(IS_FRESH).then(col("ea_acceleration", "sue", "op_income_ttm")))
        .join(_market_mean_and_deviation(states, dates, common_codes).lazy(), on="date", maintain_order="left")
        .with_columns(ea_z=pl.when(col("code").is_in(common_codes.implode())).then(z))
        .collect(engine="in-memory")
    )


def results_as_known(financials: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns the `TRAILING` sums and the latest `equity` for each of `rows`."""
    dates = rows.select(col("date").unique().sort())
    figures = col(*TRAILING, "equity")
    # A fourth quarter is the year less nine months, so a year that was restated alone can leave it below zero.
    sound = financials.with_columns(pl.when(col("revenue") >= 0).then("revenue"))
    states = _states(_reports(sound), dates, BASIS_QUARTERS)
    latest = with_latest(
        rows.select("stock", "date"), states.select("stock", "since", "quarter_end", figures.cast(pl.Float64))
    )
    return latest.select(pl.when(IS_FRESH).then(figures))
