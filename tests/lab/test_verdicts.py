"""Telling skill from luck: grades, placebos, the span that a strategy was found on, and the holdout."""

import datetime as dt
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars import col

from bokgi.app.backtests import backtest_names, is_old, read_backtest
from bokgi.domain.fills import KRX
from bokgi.domain.grades import Curves
from bokgi.domain.strategy import Found
from bokgi.domain.strategy_file import parse_rules
from bokgi.lab.backtest import BacktestRequest, backtest
from bokgi.lab.listing import list_strategies
from bokgi.lab.placebos import persistence
from bokgi.lab.rebalancing import Holdings, Rebalancer, decisions_of
from bokgi.lab.records import measure
from bokgi.lab.span import Span
from bokgi.lib.store.lake.tables import TABLES
from tests.support.hand_made import T0, day, kospi, market_tables, sessions
from tests.support.strategies import add_strategy
from tests.trader.market import User

SESSIONS = 1_100
STOCKS = 40


def portfolio(formula, more=""):
    return f'{more}[universe]\n[score]\nformula = "{formula}"\n[portfolio]\nrebalance = "quarterly"\nhold = 8'


def random_market():
    """Stocks that wander alike, in an index of them all. The eight with the most volume gain 0.12% more a day."""
    random = np.random.default_rng(7)
    returns = random.normal(0, 0.015, (SESSIONS, STOCKS)) + random.normal(0, 0.01, (SESSIONS, 1))
    returns[:, :8] += 0.0012
    closes = np.round(100_000 * np.cumprod(1 + returns, axis=0)).astype(int)
    volumes = random.integers(1_000, 2_000, closes.shape) + np.where(np.arange(STOCKS) < 8, 5_000, 0)
    bars = pl.DataFrame(
        {
            "date": [date for date in sessions(SESSIONS) for _ in range(STOCKS)],
            "code": [f"{10 * number + 10:06}" for number in range(STOCKS)] * SESSIONS,
            "close": closes.ravel(),
            "volume": volumes.ravel(),
        }
    ).with_columns(open=col("close").shift().over("code").fill_null(col("close")), market=pl.lit("KOSPI"), shares=10**6)
    bars = bars.with_columns(
        high=pl.max_horizontal("open", "close") + 100,
        low=pl.min_horizontal("open", "close") - 100,
        value=col("close") * col("volume"),
        change_pct=((col("close") / col("open") - 1) * 100).round(2),
        market_cap=col("close") * col("shares"),
    )
    index = 2_000 * np.cumprod(1 + returns.mean(axis=1))
    return market_tables(bars.select(TABLES["bars"].columns.names()).cast(TABLES["bars"].columns), indices=kospi(index))


@pytest.fixture(scope="module")
def random_desk(desk_with):
    return desk_with(random_market())


@pytest.mark.slow
def test_of_200_random_strategies_few_are_proven_and_a_planted_edge_is(random_desk):
    span = Span(random_desk)
    # The last digits of a day's volume are noise.
    texts = [portfolio(f"lag(volume - round(volume, -2), {lag}) * {sign}") for lag in range(50) for sign in (1, -1)]
    texts += [
        portfolio(f"abs(lag(volume - round(volume, -2), {lag})) * {sign}") for lag in range(50) for sign in (1, -1)
    ]
    strategies = [parse_rules(text) for text in (portfolio("mean(volume, 20)"), *texts)]
    history = span.history(span.earliest(), T0, strategies)

    def grade(rules):
        account = Rebalancer(rules, history, KRX, Holdings(cash=Decimal(10**9))).account(decisions_of(rules, history))
        return history.curves(account.first, account.equity, rules).grade()

    planted, *grades = map(grade, strategies)
    assert planted == "proven"
    assert grades.count("proven") <= 10
    assert min(grades.count("behind"), grades.count("unproven")) > 20


def test_a_planted_edge_beats_its_placebos_and_is_graded_where_strategies_are_listed(random_desk):
    add_strategy(random_desk, "edge", portfolio("mean(volume, 20)"))
    add_strategy(random_desk, "fitted", portfolio("mean(volume, 21)", "[found]\nfrom = 2023-01-01\nto = 2024-12-31\n"))
    add_strategy(random_desk, "noise", portfolio("volume - round(volume, -2)"))
    names = ["edge", "fitted", "noise"]
    edge, fitted, noise = backtest(BacktestRequest(names, last=T0, placebos=30), random_desk)
    assert (edge.grade, edge.placebos.beaten, edge.where_found) == ("proven", 30, None)
    assert edge.placebos.low < edge.metrics.kospi_return < edge.placebos.high
    assert 0 < noise.placebos.beaten < 30
    assert (fitted.grade, fitted.where_found.years) == ("unproven", 2)
    growth = (1 + fitted.where_found.total_return) * (1 + fitted.elsewhere.total_return)
    assert growth == pytest.approx(1 + fitted.metrics.total_return, rel=1e-5)


def curves(daily_lead, days=1_000, found=None):
    noise = np.random.default_rng(1).normal(0, 0.002, days)
    equity = 1e9 * np.exp(np.cumsum(noise - noise.mean() + daily_lead))
    return Curves(np.array(sessions(days), "datetime64[D]"), equity, np.ones(days), found)


def test_each_grade_has_its_own_condition():
    long_ago = Found.model_validate({"from": dt.date(2000, 1, 1), "to": dt.date(2023, 12, 31)})
    cases = [curves(-1e-4), curves(3e-5), curves(1e-3, 700), curves(1e-3, found=long_ago), curves(1e-3)]
    assert [case.grade() for case in cases] == ["behind", "unproven", "unproven", "unproven", "proven"]
    assert curves(1e-3).grade(500) == "unproven"
    unmoved = Curves(np.array(sessions(3), "datetime64[D]"), np.ones(3), np.array([3.0, 2, 1]), None)
    assert unmoved.grade() == "unmeasured"


def test_placebos_change_as_slowly_as_the_scores_that_they_stand_in_for():
    rows = pl.DataFrame({"step": np.repeat(range(20), 30), "column": np.tile(range(30), 20)})
    assert persistence(rows.with_columns(score="column")) == pytest.approx(1)
    assert persistence(rows.with_columns(score=np.random.default_rng(1).random(600))) < 0.1


@pytest.fixture
def user(lab_desk, capsys):
    add_strategy(lab_desk)
    return User(lab_desk, capsys)


def test_a_new_strategy_stops_short_of_the_latest_fifth_until_a_look_that_is_counted(user):
    line = "backtest --strategy mine --placebos 0"
    for _ in range(2):
        held_back = user(line)
        assert (held_back["last"], held_back["held_back_from"], held_back["looks"]) == (
            str(day(-66)),
            str(day(-65)),
            None,
        )
    assert "--reveal" in user.sees(line)
    assert user("backtest --placebos 0")["last"] == str(T0)
    revealed = user(f"{line} --reveal")
    assert (revealed["last"], revealed["held_back_from"], revealed["looks"]) == (str(T0), None, 1)
    assert user(line)["looks"] == 2

    text = user.desk.strategies.text("mine")
    add_strategy(user.desk, text=text.replace("size = ", "size = 1"))
    assert user(line)["last"] == str(day(-66))
    assert user(f"{line} --to {day(-10)}")["looks"] == 3


def test_a_saved_result_is_never_overwritten_and_an_edit_marks_it_as_old(user):
    first = user("backtest --strategy mine --placebos 2")
    [name] = backtest_names(user.desk)
    assert not is_old(read_backtest(user.desk, name), user.desk)
    add_strategy(user.desk, text=user.desk.strategies.text("mine").replace("size = ", "size = 1"))
    second = user("backtest --strategy mine --placebos 2")
    saved = [read_backtest(user.desk, name) for name in backtest_names(user.desk)]
    assert {result.digest: is_old(result, user.desk) for result in saved} == {
        first["digest"]: True,
        second["digest"]: False,
    }


def test_every_result_and_every_pick_stands_beside_kospi_and_a_grade(user):
    page = user.sees("backtest --strategy v6 --strategy steady --placebos 3")
    assert "KOSPI" in page.rpartition("Strategy")[2]
    assert "of 3 placebos" in page
    measure(user.desk)
    grades = {entry["name"]: entry["grade"] for entry in user("strategies")["strategies"]}
    found = user(f"discover {T0} --judge rules")
    assert {
        item["strategy"]: item["grade"] for item in (found["record"], *found["other_strategies"])
    }.items() <= grades.items()
    assert set(grades.values()) <= {"behind", "unproven"}


def test_measuring_counts_as_a_look_also_for_rules_that_were_tried_on_earlier_days(user):
    user("backtest --strategy mine --placebos 0")
    measure(user.desk)
    measure(user.desk)
    assert user("backtest --strategy mine --placebos 0 --reveal")["looks"] == 2


@pytest.mark.slow
def test_a_copy_that_drops_the_span_it_was_found_on_does_not_grade_the_original(random_desk):
    found = "[found]\nfrom = 2020-01-01\nto = 2026-12-31\n"
    add_strategy(random_desk, "a_tuned", portfolio("mean(volume, 22)", found))
    add_strategy(random_desk, "b_copy", portfolio("mean(volume, 22)"))
    measure(random_desk)
    grades = {listed.name: listed.grade for listed in list_strategies(random_desk)}
    assert (grades["a_tuned"], grades["b_copy"]) == ("unproven", "proven")
    [copy] = backtest(BacktestRequest(["b_copy"], last=T0, placebos=0), random_desk)
    assert "bias.not_found_on" in [bias.key for bias in copy.biases]
