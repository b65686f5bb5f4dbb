import datetime as dt

import polars as pl
import pytest
from msgspec.structs import asdict
from polars import col

from bokgi.collector.files.importer import store_tables
from tests.research.market import DAY, FUND, GANA, KOREAN, LOSER, full_market
from tests.research.support import calls_of, figures, page, report_of, said, study
from tests.support.hand_made import table
from tests.support.markets import load
from tests.support.syncing import day

CLOSE = KOREAN[GANA][3][DAY][3]
QUARTERLY = ["2024-12-27", "2025-03-28", "2025-06-27", "2025-09-29", "2025-12-29"]


def paying(desk, ex_dates, code=GANA, source="kis", amount=100, filed_after=30):
    dates = map(day, ex_dates)
    rows = [{"code": code, "ex_date": ex, "amount": amount, "filed": ex + dt.timedelta(filed_after)} for ex in dates]
    store_tables(
        {"dividends": table("dividends", rows).with_columns(source=pl.lit(source))}, desk.lake, desk.calendar()
    )
    return desk


def period(result):
    paid = result.dividend_yield
    return paid.amount, str(paid.first), str(paid.last)


def test_the_yield_is_in_the_result_the_figures_and_both_reports(desk):
    result = study(paying(desk, QUARTERLY), report=True)

    assert period(result) == (400, "2025-02-21", "2026-02-20")
    assert result.dividend_yield.share == figures(result, "fundamental")["dividend_yield"] == pytest.approx(400 / CLOSE)
    assert f"{400 / CLOSE:.2%}" in page(result)
    assert "from 2025-02-21 to 2026-02-20" in page(result)
    assert "배당수익률" in page(result, "ko.md")


def test_a_fund_and_a_team_without_the_fundamental_analyst_have_it_too(desk):
    assert study(paying(desk, QUARTERLY[1:], FUND), FUND, "panel").dividend_yield.amount == 400


@pytest.mark.parametrize("ex_dates", [QUARTERLY, QUARTERLY[:1]])
def test_it_changes_no_score_confidence_or_rating(desk, new_desk, ex_dates):
    def judgement(result):
        report = report_of(result, "fundamental")
        return report.score, report.confidence, report.findings, result.tally, asdict(result.decision)

    assert judgement(study(paying(desk, ex_dates), team="debate")) == judgement(study(new_desk(), team="debate"))


def test_a_model_is_shown_the_yield_and_nothing_new_of_a_stock_without_dividends(claude, desk, new_desk):
    for home in (new_desk(), paying(new_desk(), QUARTERLY, LOSER), paying(desk, QUARTERLY)):
        study(home)
    without, of_another, own = calls_of(claude, "fundamental")
    assert without.body == of_another.body
    assert "dividend" not in str(without.cases)
    assert own.cases[0]["dividends_per_share"] == 400


def test_while_the_latest_amount_is_undecided_the_year_before_it_stands(desk):
    result = study(paying(desk, ["2025-01-20", "2026-01-20"], filed_after=60))
    assert period(result) == (100, "2025-01-20", "2026-01-19")


def test_amounts_from_before_a_split_are_for_todays_share(desk):
    before = col("date") < day("2025-08-01")
    bars = full_market()["bars"].filter(code=GANA)
    prices = [
        pl.when(before).then(col(name) * 5).otherwise(name).alias(name) for name in ("open", "high", "low", "close")
    ]
    load(
        desk, {"bars": bars.with_columns(*prices, shares=pl.when(before).then(col("shares") // 5).otherwise("shares"))}
    )
    paying(paying(desk, QUARTERLY[1:3], amount=500), QUARTERLY[3:])
    assert study(desk).dividend_yield.amount == pytest.approx(400, rel=1e-3)


def test_a_us_amount_is_restated_as_its_closes_are(desk):
    bars = full_market()["us_bars"].filter(symbol="ACME")
    close_before = bars.filter(date=day("2025-06-26"))["close"].item()
    adjustment = pl.when(col("date") < day("2025-06-27")).then(1 - 0.25 / close_before).otherwise(1)
    load(desk, {"us_bars": bars.with_columns(adj_close=col("close") * adjustment)})
    paying(desk, ["2025-06-27"], "ACME", amount=2.5)
    assert study(paying(desk, ["2025-12-29"], "ACME", amount=0.3), "ACME").dividend_yield.amount == 0.55


@pytest.mark.parametrize(
    ("source", "ex_dates", "cause"),
    [
        ("file:dividends.csv", QUARTERLY[:2], "imported dividends end on 2025-04-28"),
        ("file:dividends.csv", QUARTERLY[3:], "begin only on 2025-09-29"),
        ("kis", ["2024-06-27", "2025-03-28"], "has not come again"),
        ("kis", ["2023-12-27"], "has not come again"),
        ("kis", QUARTERLY[:1], "prices do not go back"),
    ],
)
def test_a_year_that_is_not_wholly_on_record_is_unknown_and_never_zero(desk, source, ex_dates, cause):
    result = study(paying(desk, ex_dates, source=source), report=True)
    assert (result.dividend_yield, figures(result, "fundamental")["dividend_yield"]) == (None, None)
    assert cause in said(result, "fundamental")
    assert "Unknown" in page(result)


def test_other_stocks_rows_show_how_far_a_file_reaches(desk):
    paying(desk, ["2025-03-28"], source="file:all.csv")
    result = study(paying(desk, ["2024-12-27", "2026-01-14"], LOSER, "file:all.csv"))
    assert period(result) == (100, "2025-02-15", "2026-02-14")


def test_an_amount_beyond_the_price_reaches_no_yield(desk):
    paying(desk, ["2025-11-03"], amount=1_000_000)
    assert study(paying(desk, QUARTERLY)).dividend_yield.amount == 400
