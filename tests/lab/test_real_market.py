import datetime as dt
import runpy

import polars as pl
import pytest
from msgspec.structs import replace
from polars import col

from bokgi.app.submit import run_here
from bokgi.domain.fills import KRX, SIMPLE, PlannedTrade
from bokgi.domain.market_rules import price_limits
from bokgi.domain.strategy_file import parse_strategy
from bokgi.lab.account import Opening, intents_of, simulate_account
from bokgi.lab.backtest import BacktestRequest, backtest
from bokgi.lab.span import Span
from bokgi.lib.market.actions import ActionTable
from bokgi.lib.store.strategy_files import SHIPPED_PICKS
from bokgi_contracts.discovery.events import Trigger
from tests.support.hand_made import published_steps
from tests.support.markets import SHARED

FIRST, LAST = dt.date(2022, 1, 3), dt.date(2026, 6, 30)
# The peers never settle a delisted stock: they go on valuing it at its last close.
PEER_RULES = replace(SIMPLE, settles_delistings=False)
ONE_PICK_FOR_TWENTY = "[universe]\nsize = 200\n[score]\nterms = { stock_rs = 1.0 }\n[trade]\nhold_sessions = 20"


def test_given_the_peers_picks_and_fill_rules_the_account_ends_where_theirs_do(real_desk, monkeypatch):
    # The peers take every change of base price as KRX publishes it, and so miss the gaps of reopenings.
    monkeypatch.setattr(ActionTable, "_steps", property(lambda table: published_steps(table.bars)))
    peer = runpy.run_path(str(SHARED / "peers" / "peer_polars.py"))
    picks = peer["picks"](*peer["load"](SHARED / "market"), FIRST, LAST)
    strategy = parse_strategy(ONE_PICK_FOR_TWENTY)
    history = Span(real_desk).history(FIRST, LAST, [strategy])
    account = simulate_account(intents_of(picks, strategy, history), history, PEER_RULES, Opening.with_cash(10**9))
    assert (len(account.lots), round(account.equity[-1])) == (1_060, 3_237_946)


def test_v6_with_simple_costs_gives_the_independent_studys_figures(real_desk):
    [result] = backtest(BacktestRequest(["v6"], FIRST, LAST, costs="simple"), real_desk)
    signalled = [pick for pick in result.picks if pick["date"] <= dt.date(2026, 6, 1)]
    assert (len(signalled), result.metrics.closed_trades) == (575, 549)
    assert result.metrics.mean_excess_vs_kospi == pytest.approx(-0.066, abs=0.0005)
    assert result.intervals.excess_vs_kospi.high < 0


def test_the_backtest_picks_what_discovery_picks(real_desk):
    results = {
        item.strategy: item for item in backtest(BacktestRequest(SHIPPED_PICKS, dt.date(2026, 3, 3), LAST), real_desk)
    }
    for day, name in zip(
        (dt.date(2026, 4, 22), dt.date(2026, 5, 27), dt.date(2026, 6, 16)), SHIPPED_PICKS, strict=True
    ):
        found = run_here(Trigger(date=day, strategy=name), real_desk)
        for standing in (found.record, *found.other_strategies):
            expected = [pick["code"] for pick in results[standing.strategy].picks if pick["date"] == day]
            assert [pick.code for pick in standing.picks] == expected


def test_core_gives_the_independent_studys_first_decision_and_lands_near_its_return(real_desk):
    [result] = backtest(BacktestRequest(["core"], last=LAST, placebos=0), real_desk)
    first = {pick["code"]: pick["weight"] for pick in result.picks if pick["date"] == dt.date(2021, 12, 30)}
    known = {"005930": 0.222, "105560": 0.061, "017670": 0.045, "000660": 0.045, "011070": 0.037, "002840": 0.013}
    assert (result.picks[0]["date"], len(first)) == (dt.date(2021, 12, 30), 33)
    assert {code: first[code] for code in known} == pytest.approx(known, abs=0.0005)
    assert (result.metrics.total_return, result.metrics.kospi_return) == pytest.approx((3.35, 1.85), abs=0.05)
    assert result.grade == "unproven"


def test_a_real_halt_costs_its_gap_and_a_real_split_costs_nothing(real_desk):
    def trip(code, entry, last):
        history = Span(real_desk).history(entry, last, [parse_strategy(ONE_PICK_FOR_TWENTY)])
        return history.course(PlannedTrade(code, entry, last), replace(KRX, slippage=0)).trip

    halted = trip("048260", dt.date(2021, 12, 30), dt.date(2022, 4, 28))
    assert (halted.exit_price, halted.split_ratio) == (121_000, pytest.approx(1))
    assert trip("035720", dt.date(2021, 4, 9), dt.date(2021, 4, 16)).split_ratio == pytest.approx(5, rel=0.01)


def test_the_price_limits_are_where_real_limit_days_closed_before_and_after_the_tick_reform(real_lake):
    bars = pl.scan_parquet(SHARED / "market" / "bars.parquet").with_columns(before=col("close").shift().over("code"))
    change = (col("close") / col("before") - 1) * 100
    locked = bars.filter(col("high") == col("low"), col("volume") > 0, change.abs().is_between(29.5, 30.01)).collect()
    assert locked.filter(col("date") < dt.date(2023, 1, 25)).height > 100
    rows = locked.select("close", "before", "date", "market").iter_rows()
    at_limit = [close in price_limits(before, day, market) for close, before, day, market in rows]
    assert sum(at_limit) / len(at_limit) > 0.99
