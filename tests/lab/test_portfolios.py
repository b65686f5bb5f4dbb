"""Portfolios in a backtest, on paper and in `bokgi portfolio`."""

import datetime as dt
from decimal import Decimal

import pytest

from bokgi.domain.errors import BadInput
from bokgi.lab.backtest import BacktestRequest, backtest
from bokgi.lib.records.account.statement import open_account
from bokgi.trader import paper
from tests.support.hand_made import CALENDAR, T0, day, halt, market_tables, sessions, stock, table
from tests.support.strategies import add_strategy
from tests.trader.market import User

MOMENTUM = """
[universe]
[score]
formula = "change(close, 20)"
[portfolio]
rebalance = "weekly"
hold = 6
keep_within = 9
weight = "sqrt(market_cap)"
max_industry = 0.4
"""
CHEAPEST = "[universe]\n[score]\nformula = '-close'\n[portfolio]\nrebalance = 'monthly'\nhold = 2"
FEBRUARY = dt.date(2026, 2, 27)
JANUARY = dt.date(2026, 1, 30)
BARS = 110


@pytest.fixture
def user(lab_desk, capsys):
    add_strategy(lab_desk, "mine", MOMENTUM)
    return User(lab_desk, capsys)


@pytest.fixture(scope="module")
def troubled(desk_with):
    """The two cheapest in January are a stock that is then delisted and one that is halted when it is to be sold."""
    halted = [1_000 if date < FEBRUARY else 1_200 for date in sessions(BARS)]
    place = sessions(BARS).index(FEBRUARY)
    halted[place + 1 : place + 4] = [halt(1_200)] * 3
    gone = CALENDAR.shift(JANUARY, 5)
    stocks = [
        stock("000010", halted),
        stock("000020", [900] * (len(CALENDAR.sessions(sessions(BARS)[0], gone)) - 1) + [720], gone),
        stock("000030", [1_100] * BARS),
        stock("000040", [1_150] * BARS),
    ]
    desk = desk_with(market_tables(*stocks, listings={"000020": {"delisting_date": CALENDAR.shift(gone, 1)}}))
    add_strategy(desk, "cheap", CHEAPEST)
    return desk


def test_a_delisted_stock_is_settled_and_a_halted_one_is_sold_at_its_next_open(troubled):
    [result] = backtest(BacktestRequest(["cheap"], dt.date(2026, 1, 20), T0, capital=10**6, placebos=0), troubled)
    trades = [
        (trade.code, trade.shares, trade.exit_date, trade.exit_price, trade.exit_reason) for trade in result.trades
    ]
    assert sorted(trades[:2]) == [
        ("000010", 500, CALENDAR.shift(FEBRUARY, 4), 1_200, "exited"),
        ("000020", 555, CALENDAR.shift(JANUARY, 6), 720, "delisted"),
    ]
    # The halted stock's money was not there for the second purchase.
    assert (result.first, result.unfilled) == (JANUARY, {"no_cash": 1})
    assert [trade[0] for trade in trades[2:]] == ["000030"]


def assert_paper_equals_backtest(desk, name, first, capital):
    [result] = backtest(BacktestRequest([name], first, T0, capital=capital, placebos=0), desk)
    paper.start(desk, name, Decimal(capital), result.first, auto=True, caps=True)
    paper.advance(desk, T0)
    statement = open_account(desk, "paper").statement(T0)
    assert float(statement.equity) == result.metrics.final_equity
    assert {held.code for held in statement.holdings} == {trade.code for trade in result.trades if not trade.exit_date}
    assert [held.stop for held in statement.holdings if held.stop] == []


def test_paper_equals_the_backtest_through_a_delisting_and_a_halt(troubled):
    assert_paper_equals_backtest(troubled, "cheap", dt.date(2026, 1, 20), 10**6)


def test_paper_equals_the_backtest_week_by_week(user):
    assert_paper_equals_backtest(user.desk, "mine", day(-25), 10**8)
    assert "at the open of" in user.sees("orders list --paper")


def test_the_lots_add_up_to_the_equity_and_later_data_changes_no_earlier_day(user):
    [whole], [cut] = (
        backtest(BacktestRequest(["mine"], day(-120), last, placebos=0), user.desk) for last in (T0, day(-31))
    )
    assert cut.equity == whole.equity[: len(cut.equity)]
    closes = {row["code"]: row["score"] for row in user("scan --rank close --top 99")["rows"]}
    worth = sum(
        trade.shares * trade.split_ratio * closes[trade.code] if trade.proceeds is None else trade.proceeds
        for trade in whole.trades
    )
    gain = worth - sum(trade.cost for trade in whole.trades)
    assert whole.metrics.final_equity == pytest.approx(whole.capital + gain, abs=2)


def test_the_command_gives_the_backtests_first_targets_and_the_trades_from_the_account(user):
    [result] = backtest(BacktestRequest(["mine"], day(-25), T0, placebos=0), user.desk)
    plan = user(f"portfolio {result.first} --strategy mine --capital 10억")
    first = [(pick["code"], pick["weight"]) for pick in result.picks if pick["date"] == result.first]
    assert [(target["code"], target["weight"]) for target in plan["targets"]] == first
    assert (plan["too_small"], plan["decision_date"]) == (False, str(result.first))
    assert {trade["side"] for trade in plan["trades"]} == {"buy"}

    worst = user("scan --rank='-change(close, 20)' --top 1")["rows"][0]["code"]
    price = user(f"scan --where \"code == '{worst}'\" --rank close")["rows"][0]["score"]
    user(f"account deposit 1억 --date {T0}")
    user(f"account buy {worst} 7 {price:.0f} --date {T0}")
    sale = user("portfolio --strategy mine")["trades"][0]
    assert (sale["code"], sale["side"], sale["shares"]) == (worst, "sell", 7)


def test_too_little_capital_is_told_how_far_off_it_is_and_of_an_index_fund(user):
    plan = user("portfolio --strategy mine --capital 5만")
    bought = sum(target["shares"] * target["close"] for target in plan["targets"])
    assert plan["unbought"] == pytest.approx(
        sum(target["weight"] for target in plan["targets"]) - bought / 50_000, abs=1e-4
    )
    assert "An index fund is the simpler choice" in user.sees("portfolio --strategy mine --capital 5만")


def test_each_kind_of_strategy_is_sent_to_its_own_command(user):
    assert "bokgi portfolio --strategy core" in user(f"discover {T0} --strategy core", exits=2)["error"]
    assert "bokgi discover --strategy v6" in user("portfolio --strategy v6", exits=2)["error"]
    assert "walk-forward is for daily picks" in user("backtest --strategy core --walk-forward", exits=2)["error"]


def test_core_says_what_to_expect_of_it_wherever_it_is_offered(user):
    for line in ("strategies", "portfolio", "backtest --strategy core --placebos 0"):
        assert "no evidence of skill" in user.sees(line), line


def test_a_formula_of_tiny_values_ranks_as_its_multiple_does(user):
    def held(formula):
        add_strategy(user.desk, "tiny", MOMENTUM.replace("change(close, 20)", formula))
        return [target["code"] for target in user("portfolio --strategy tiny")["targets"]]

    assert held("change(close, 20) / 1e15") == held("change(close, 20)")


@pytest.mark.parametrize(("where", "sold"), [("pbr < 1", False), ("kospi < 0 or close < 1100", True)])
def test_a_filter_without_data_is_no_reason_to_sell_and_one_that_nothing_meets_is(desk_with, where, sold):
    closes = [1_000 if date <= JANUARY else 1_100 for date in sessions(2 * BARS)]
    valued = table("valuations", [{"date": dt.date(2025, 11, 3), "code": "000010", "pbr": 0.5}])
    desk = desk_with(market_tables(stock("000010", closes), valuations=valued))
    add_strategy(desk, "cheap", CHEAPEST.replace("[score]", f"where = '{where}'\n[score]"))
    [result] = backtest(BacktestRequest(["cheap"], dt.date(2025, 12, 29), T0, placebos=0), desk)
    assert [trade.status for trade in result.trades] == ["closed" if sold else "open"]
    assert ("DATA_UNAVAILABLE" in result.days) != sold
    assert ("bias.thin_days" in [bias.key for bias in result.biases]) != sold


def test_a_range_without_a_decision_day_says_so(troubled):
    with pytest.raises(BadInput, match="no decision day"):
        backtest(BacktestRequest(["cheap"], dt.date(2026, 2, 2), FEBRUARY, placebos=0), troubled)
