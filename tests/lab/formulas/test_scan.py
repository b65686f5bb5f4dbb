"""`scan` and `fields`, and formulas in a strategy of daily picks."""

import csv

import pytest
from polars import col

from bokgi.domain.errors import BadInput
from bokgi.domain.formulas.fields import FIELDS
from bokgi.lab.backtest import BacktestRequest, backtest
from bokgi.lab.scan import Screen, scan
from tests.support.hand_made import T0, day
from tests.support.strategies import add_strategy
from tests.trader.market import User


@pytest.fixture
def user(lab_desk, capsys):
    return User(lab_desk, capsys)


def test_a_scan_gives_the_passing_stocks_highest_first_with_their_figures(user, long_market):
    found = user(f"scan --where \"market == 'KOSPI'\" --rank 'change(close, 5)' --top 3 --date {day(-2)}")
    bars = long_market["bars"].filter(col("date").is_in([day(-7), day(-2)]), market="KOSPI").sort("date")
    changes = bars.group_by("code").agg(change=col("close").last() / col("close").first() - 1).sort(-col("change"))
    assert [(row["code"], row["score"]) for row in found["rows"]] == [
        (code, pytest.approx(change)) for code, change in changes.head(3).rows()
    ]
    assert found["rows"][0]["figures"] == {"market": "KOSPI", "change(close, 5)": found["rows"][0]["score"]}
    assert (found["date"], found["passing"]) == (str(day(-2)), changes.height)


def test_a_rank_compares_the_stocks_that_passed(user):
    rows = user("scan --where 'rank(-market_cap) <= 4' --rank 'percentile(-market_cap)'")["rows"]
    assert [row["score"] for row in rows] == [0.875, 0.625, 0.375, 0.125]


def test_a_field_that_most_stocks_lack_is_flagged(user):
    assert user("scan --rank foreign_net_buy")["thin_fields"] == {"foreign_net_buy": 0}
    assert "Only 0% of the stocks have pbr" in user.sees("scan --where 'pbr < 1'")
    assert user("scan --rank stock_rs")["thin_fields"] == {}


def test_a_scan_can_be_saved_exported_and_watched(user, tmp_path):
    first = user('scan --where "theme != \'\\"=x\'" --rank=-close --top 2 --save cheap --watch')
    assert user("scan cheap") == first
    assert [row["code"] for row in user("scan cheap --top 1")["rows"]] == [first["rows"][0]["code"]]
    assert first["rows"][1]["name"] in user.sees("watch list")
    assert "--overwrite" in user("scan --save cheap", exits=2)["error"]
    assert "cheap" in user("scan cheep", exits=2)["error"]
    assert "cannot name" in user("scan --save ../x", exits=2)["error"]
    user(f"scan cheap --export {tmp_path / 'rows.csv'}")
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["code"], float(row["close"])) for row in rows] == [
        (row["code"], -row["score"]) for row in first["rows"]
    ]


def test_a_scan_that_the_lake_cannot_answer_says_why(user):
    assert "Too little history" in user("scan --rank 'change(close, 400)'", exits=2)["error"]
    assert user(f"scan --date {day(1)}", exits=1)["status"] == "DATA_UNAVAILABLE"


def test_fields_lists_every_field_with_its_coverage(user):
    found = user("fields")
    coverage = {field["name"]: field["coverage"] for field in found["fields"]}
    assert (list(coverage), found["date"]) == (list(FIELDS), str(T0))
    assert (coverage["close"], coverage["stock_rs"], coverage["foreign_net_buy"]) == (1, 1, 0)
    assert "corr(x, y, n)" in user.sees("fields --lang ko")


BY_FORMULA = """
[universe]
where = "market == 'KOSDAQ' and mean(rank(ret), 3) > 5"
order = "-market_cap"
size = 8
[score]
formula = "percentile(change(close, 10)) - percentile(turnover, industry)"
[trade]
picks = 2
hold_sessions = 5
"""


def test_a_strategy_of_formulas_picks_the_same_in_a_backtest_in_discovery_and_in_why(user):
    add_strategy(user.desk, "mine", BY_FORMULA)
    [result] = backtest(BacktestRequest(["mine"], day(-100), T0, placebos=0), user.desk)
    for date in (day(-40), day(-1)):
        found = user(f"discover {date} --strategy mine --judge rules")
        expected = [(pick["code"], pick["final_score"]) for pick in result.picks if pick["date"] == date]
        assert [(pick["code"], pick["final_score"]) for pick in found["picks"]] == expected
        assert found["funnel"]["universe"] == 8
    assert user(f"why {expected[0][0]} {date} --strategy mine")["selected"]
    outsider = user(f"scan --where \"market == 'KOSPI'\" --date {date}")["rows"][0]["code"]
    assert "It does not meet market ==" in user.sees(f"why {outsider} {date} --strategy mine")


def test_any_field_can_be_a_term(user):
    add_strategy(user.desk, "mine", "[universe]\n[score]\nterms = { market_cap = -1 }\n[trade]\nhold_sessions = 5")
    smallest = user("scan --rank=-market_cap --top 1")["rows"][0]["code"]
    assert user(f"discover {T0} --strategy mine --judge rules")["selected"]["code"] == smallest


def test_a_wrong_formula_in_a_file_names_the_key_and_the_spot(user):
    add_strategy(user.desk, "mine", BY_FORMULA.replace("turnover", "turnovr"))
    error = user("backtest --strategy mine", exits=2)["error"]
    assert all(part in error for part in ("mine.toml", "score.formula", "Did you mean: turnover", "^"))


@pytest.mark.parametrize(
    ("where", "cause"), [("industry == '없는 업종'", "No stock's industry"), ("value > 1,000억", "without commas")]
)
def test_a_slip_in_a_condition_is_named(user, where, cause):
    with pytest.raises(BadInput, match=cause):
        scan(Screen(where=where, rank="close"), None, user.desk)
