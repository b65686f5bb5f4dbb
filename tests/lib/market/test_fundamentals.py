import datetime as dt

import polars as pl
import pytest

from bokgi.domain.calendar import in_seoul
from bokgi.lib.market.fundamentals import dividend_yields, net_buying, ratios, trailing_results
from bokgi.lib.store.lake.store import Lake
from tests.lib.market.support import READERS, YEARS_LATER, fetch, rows_of, store
from tests.support.hand_made import CALENDAR, SHARES, market_tables, stock, table
from tests.support.syncing import day

GANA = "000010"
NARAE = "000020"
PREFERRED = "000015"
SESSIONS = CALENDAR.sessions(day("2023-01-02"), day("2025-12-30"))
MILLION = 10**6
UNKNOWN = (None, None, None)


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake")


def priced(code=GANA, changes=None):
    """Bars at 10,000 won for a million shares. Each change holds from its date, but for its `change_pct`."""
    bars = []
    standing = {"close": 10_000}
    for date in SESSIONS:
        bar = standing | (changes or {}).get(str(date), {})
        standing = {name: value for name, value in bar.items() if name != "change_pct"}
        bars.append(bar)
    return stock(code, bars, SESSIONS[-1])


def market(lake, *stocks, **tables):
    store(lake, **market_tables(*stocks or [priced()], listings={PREFERRED: {"kind": "preferred"}}, **tables))


def on(lake, read, date, code=GANA):
    snapshot = lake.snapshot(YEARS_LATER)
    return read(snapshot, rows_of(snapshot, day(date), day(date)).filter(code=code)).row(0)


def valued(*rows):
    return table("valuations", [(day(date), GANA, per, pbr) for date, per, pbr in rows])


def quarters(*net_incomes, equity=5000, basis="CFS", revenue=1000, filed=None):
    """Quarters from 2023Q1, in millions. None leaves one out. Operating income is twice the net."""
    rows = [
        {
            "code": GANA,
            "year": 2023 + index // 4,
            "quarter": index % 4 + 1,
            "basis": basis,
            "filed": filed,
            "revenue": revenue * MILLION,
            "op_income": 2 * income * MILLION,
            "net_income": income * MILLION,
            "equity": equity * MILLION,
        }
        for index, income in enumerate(net_incomes)
        if income is not None
    ]
    return table("financials", rows)


def paid(*rows, code=GANA):
    return table("dividends", [(code, day(ex), None, None, amount, day(filed)) for ex, amount, filed in rows])


@pytest.mark.parametrize("read", READERS)
def test_without_data_every_field_is_null_and_without_rows_there_are_none(lake, read):
    market(lake)
    snapshot = lake.snapshot(YEARS_LATER)
    rows = rows_of(snapshot)
    found = read(snapshot, rows)

    assert set(found.dtypes) == {pl.Float64}
    assert set(found.null_count().row(0)) == {rows.height}
    assert read(snapshot, rows.clear()).equals(found.clear())


def test_a_valuation_counts_from_its_day_moves_with_the_price_and_expires(lake):
    market(lake, priced(changes={"2024-06-20": {"close": 12_000}}), valuations=valued(("2024-06-14", 10, 0.8)))

    assert on(lake, ratios, "2024-06-13") == UNKNOWN
    assert on(lake, ratios, "2024-06-14") == (10, 0.8, 0.08)
    assert on(lake, ratios, "2024-09-20") == (12, 0.96, 0.08)
    assert on(lake, ratios, "2024-09-23") == UNKNOWN


SPLIT = {"2024-06-20": {"close": 2000, "shares": 5 * SHARES, "change_pct": 0.0}}
BONUS = {"2024-06-10": {"close": 5000, "change_pct": 0.0}, "2024-07-01": {"shares": 2 * SHARES}}
PAID_ISSUE = {"2024-06-20": {"shares": 2 * SHARES}}


@pytest.mark.parametrize("changes", [SPLIT, BONUS, PAID_ISSUE])
@pytest.mark.parametrize("valued_on", ["2024-05-14", "2024-06-14"])
def test_new_shares_move_no_ratio_of_a_valuation(lake, changes, valued_on):
    market(lake, priced(changes=changes), valuations=valued((valued_on, 10, 0.8)))
    assert on(lake, ratios, "2024-06-21") == on(lake, ratios, "2024-07-02") == (10, 0.8, 0.08)


@pytest.mark.parametrize("changes", [{}, SPLIT, BONUS])
def test_without_a_valuation_the_ratios_come_from_the_statements(lake, changes):
    nothing_said = valued(("2024-06-14", None, 0))
    market(lake, priced(changes=changes), financials=quarters(50, 100, 100, 100, 200), valuations=nothing_said)
    assert [on(lake, ratios, date) for date in ("2024-06-07", "2024-06-21", "2024-07-02")] == [(20, 2, 0.1)] * 3


@pytest.mark.parametrize(
    ("per", "incomes", "roe"),
    [
        (None, (-100,) * 5, -0.08),
        (0, (-100,) * 5, -0.08),
        (None, (100,) * 5, None),
        (None, (-1,), None),
        (-20, (1,), -0.1),
    ],
)
def test_a_loss_maker_has_no_per_and_its_roe_is_negative_or_unknown(lake, per, incomes, roe):
    market(lake, valuations=valued(("2024-06-14", per, 2)), financials=quarters(*incomes, equity=1))
    assert on(lake, ratios, "2024-06-28") == (None, 2, roe)


def test_a_loss_over_negative_equity_is_no_positive_roe(lake):
    market(lake, financials=quarters(*[-100] * 5, equity=-1000))
    assert on(lake, ratios, "2024-06-28") == UNKNOWN


def test_trailing_results_begin_when_four_quarters_are_known_and_end_when_they_are_stale(lake):
    market(lake, financials=quarters(10, 20, 30, 40, 50))

    assert on(lake, trailing_results, "2024-03-29") == UNKNOWN
    assert on(lake, trailing_results, "2024-05-14") == (4000e6, 200e6, 100e6)
    assert on(lake, trailing_results, "2024-05-16") == (4000e6, 280e6, 140e6)
    assert on(lake, trailing_results, "2024-10-17") == (4000e6, 280e6, 140e6)
    assert on(lake, trailing_results, "2024-10-18") == UNKNOWN


def test_a_missing_quarter_is_neither_skipped_nor_taken_from_the_other_basis(lake):
    market(lake, financials=pl.concat([quarters(10, 20, None, 40, 50), quarters(None, None, 30, basis="OFS")]))
    assert on(lake, trailing_results, "2024-06-28") == UNKNOWN


def test_a_quarter_with_negative_revenue_leaves_only_the_revenue_unknown(lake):
    market(lake, financials=pl.concat([quarters(10, 20, 30), quarters(None, None, None, 40, revenue=-2500)]))
    assert on(lake, trailing_results, "2024-04-30") == (None, 200e6, 100e6)


@pytest.mark.parametrize(("hour", "that_day"), [(20, 190e6), (21, 100e6)])
def test_a_vendors_revision_counts_from_the_first_evening_that_had_it(lake, hour, that_day):
    market(lake)
    fetch(lake, in_seoul(day("2024-04-01"), dt.time(9)), "financials", quarters(10, 20, 30, 40))
    fetch(lake, in_seoul(day("2024-04-16"), dt.time(hour)), "financials", quarters(100))

    incomes = [on(lake, trailing_results, f"2024-04-{date}")[2] for date in (15, 16, 17)]
    assert incomes == [100e6, that_day, 190e6]


YEAR_ENDS = (("2023-12-27", 300, "2024-02-15"), ("2024-12-27", 500, "2025-02-14"))


def test_last_years_dividend_stands_until_the_next_is_known_or_overdue(lake):
    market(lake)
    store(lake, "kis", dividends=paid(*YEAR_ENDS, ("2025-12-29", 1, "2026-02-13")))
    dates = ("2024-02-15", "2024-02-16", "2025-02-14", "2025-02-17", "2025-12-30")
    assert [on(lake, dividend_yields, date)[0] for date in dates] == [None, 0.03, 0.03, 0.05, 0.05]


@pytest.mark.parametrize("changes", [SPLIT, BONUS])
def test_a_dividend_from_before_new_shares_is_for_todays_share(lake, changes):
    market(lake, priced(changes=changes))
    store(lake, "kis", dividends=paid(YEAR_ENDS[0], ("2024-06-27", 50, "2024-07-25")))
    close = next(iter(changes.values()))["close"]

    assert on(lake, dividend_yields, "2024-06-21") == (0.03,)
    assert on(lake, dividend_yields, "2024-07-26") == pytest.approx((0.03 + 50 / close,))


def test_an_amount_beyond_the_price_makes_its_year_unknown(lake):
    market(lake)
    store(lake, "kis", dividends=paid(("2023-12-27", 10_000, "2024-02-15"), YEAR_ENDS[1]))
    assert [on(lake, dividend_yields, date)[0] for date in ("2024-06-28", "2025-06-27")] == [None, 0.05]


def test_a_dividend_that_two_sources_date_differently_counts_once_from_the_first_report(lake):
    market(lake)
    undated = paid(("2023-12-28", 290, "2023-12-28")).with_columns(filed=pl.lit(None, pl.Date))
    fetch(lake, in_seoul(day("2024-01-05"), dt.time(9)), "dividends", undated, "yahoo", provisional=True)
    store(lake, "kis", dividends=paid(YEAR_ENDS[0]))
    assert [on(lake, dividend_yields, date)[0] for date in ("2024-01-31", "2024-02-29")] == [0.029, 0.03]


def test_a_revised_amount_replaces_the_old_one_from_then_on(lake):
    market(lake)
    fetch(lake, in_seoul(day("2024-03-04"), dt.time(9)), "dividends", paid(YEAR_ENDS[0]))
    fetch(lake, in_seoul(day("2024-04-16"), dt.time(9)), "dividends", paid(("2023-12-27", 400, "2024-02-15")))
    assert [on(lake, dividend_yields, date)[0] for date in ("2024-04-15", "2024-04-16")] == [0.03, 0.04]


def monthly(code):
    """Ten won on the 15th of each month from February 2023 to June 2025, known the day before."""
    months = pl.date_range(day("2023-02-15"), day("2025-06-15"), "1mo", eager=True)
    return paid(*((str(date), 10, str(date - dt.timedelta(2))) for date in months), code=code)


def test_a_common_share_that_the_whole_markets_file_lacks_yields_zero_while_the_file_covers_the_year(lake):
    market(lake, priced(), priced(NARAE), priced(PREFERRED), dividends=monthly(NARAE))
    dates = ("2023-09-27", "2024-06-28", "2025-07-30", "2025-07-31")

    assert [on(lake, dividend_yields, date)[0] for date in dates] == [None, 0, 0, None]
    assert [on(lake, dividend_yields, date, NARAE)[0] for date in dates] == [None, 0.012, 0.012, None]
    assert on(lake, dividend_yields, "2024-06-28", PREFERRED) == (None,)


def test_no_stock_yields_zero_while_those_that_pay_cannot_be_priced(lake):
    bars = (priced(code).filter(pl.col("date") >= day("2024-01-02")) for code in (GANA, NARAE))
    market(lake, *bars, dividends=monthly(NARAE))

    assert [on(lake, dividend_yields, "2024-06-28", code)[0] for code in (GANA, NARAE)] == [None, None]
    assert [on(lake, dividend_yields, "2025-05-30", code)[0] for code in (GANA, NARAE)] == [0, 0.012]


def test_a_stock_that_stops_paying_yields_zero_once_its_dividend_is_overdue(lake):
    market(lake, priced(), priced(NARAE), dividends=pl.concat([monthly(NARAE), paid(YEAR_ENDS[0])]))
    assert [on(lake, dividend_yields, date)[0] for date in ("2025-04-24", "2025-04-25")] == [0.03, 0]


@pytest.mark.parametrize(("source", "others"), [("kis", 0), ("file:mine.csv", 3)])
def test_a_vendors_rows_or_a_file_of_a_few_stocks_say_nothing_of_the_others(lake, source, others):
    market(lake, priced(), priced(NARAE), *(priced(f"0001{number}0") for number in range(others)))
    store(lake, source, dividends=monthly(NARAE))
    assert [on(lake, dividend_yields, "2024-06-28", code)[0] for code in (GANA, NARAE)] == [None, 0.012]


def test_net_buying_is_that_days_alone_and_as_it_was_first_published(lake):
    market(lake)
    date = day("2024-06-27")
    fetch(lake, in_seoul(date, dt.time(18)), "stock_flows", table("stock_flows", [(date, GANA, -30, 70, 12.5)]))
    fetch(lake, in_seoul(date, dt.time(21)), "stock_flows", table("stock_flows", [(date, GANA, -1, 1, 1.0)]))

    assert on(lake, net_buying, "2024-06-27") == (700_000, -300_000, 0.125)
    assert on(lake, net_buying, "2024-06-28") == UNKNOWN
