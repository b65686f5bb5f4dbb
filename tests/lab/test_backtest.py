import csv
import datetime as dt
import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars import col
from typer.testing import CliRunner

from bokgi.app.demo.market import LAST_DAY
from bokgi.app.submit import run_here
from bokgi.cli.main import app
from bokgi.lab.backtest import BacktestRequest, backtest
from bokgi.lib.store.strategy_files import SHIPPED_PICKS
from bokgi_contracts.discovery.events import Trigger
from tests.support.markets import desk_at, load, small_market
from tests.support.strategies import MOMENTUM, add_strategy, cut_after

GRID = '[walk_forward]\ntrain_sessions = 60\ntest_sessions = 40\n[walk_forward.grid]\n"trade.hold_sessions" = [2, 10]\n"score.terms.stock_rs" = [-1.0, 1.0]'  # noqa: E501


def run(desk, name, **options):
    return backtest(BacktestRequest([name], **options), desk)[0]


def bokgi(*words):
    return CliRunner().invoke(app, words)


def picks_on(result, day):
    return [(pick["code"], pytest.approx(pick["final_score"])) for pick in result.picks if pick["date"] == day]


def test_the_backtest_picks_what_discovery_picks_for_every_strategy(lab_desk):
    results = {result.strategy: result for result in backtest(BacktestRequest(SHIPPED_PICKS), lab_desk)}
    days = [LAST_DAY, results["v6"].picks[-2]["date"], results["trend"].picks[-5]["date"]]
    compared = set()
    for day, name in ((day, name) for day in days for name in SHIPPED_PICKS):
        found = run_here(Trigger(date=day, strategy=name), lab_desk)
        for standing in (found.record, *found.other_strategies):
            picks = [(pick.code, pick.final_score) for pick in standing.picks]
            assert picks == picks_on(results[standing.strategy], day)
        compared |= {name} if found.picks else set()
    assert compared == set(SHIPPED_PICKS)


@settings(max_examples=4)
@given(sessions_cut=st.integers(1, 70))
def test_cutting_the_data_leaves_earlier_trades_unchanged(measured_home, long_market, tmp_path_factory, sessions_cut):
    whole = desk_at(shutil.copytree(measured_home, tmp_path_factory.mktemp("whole") / "home"))
    day = whole.calendar().shift(LAST_DAY, -sessions_cut)
    cut = load(desk_at(tmp_path_factory.mktemp("cut")), cut_after(long_market, day))
    for full, short in zip(
        *(backtest(BacktestRequest(SHIPPED_PICKS, placebos=0), desk) for desk in (whole, cut)), strict=True
    ):
        assert short.equity == full.equity[: len(short.equity)]
        earlier = [trade for trade in full.trades if trade.entry_date <= day]
        for before, after in zip(earlier, short.trades, strict=True):
            if before.exit_date and before.exit_date <= day:
                assert after == before
            else:
                assert (after.status, after.net_return, after.cost) == ("open", None, before.cost)


def test_the_account_adds_up_to_the_won_and_never_borrows(lab_desk, long_market):
    name = add_strategy(lab_desk, text=MOMENTUM + "stop_loss = 0.03\n[sizing]\nposition_share = 0.3")
    result = run(lab_desk, name, capital=50_000_000)
    closes = long_market["bars"].select("date", "code", "close").rows_by_key(["date", "code"], unique=True)
    for point in result.equity:
        bought = [trade for trade in result.trades if trade.entry_date <= point.date]
        sold = [trade for trade in bought if trade.exit_date and trade.exit_date <= point.date]
        cash = 50_000_000 - sum(trade.cost for trade in bought) + sum(trade.proceeds for trade in sold)
        held = sum(trade.shares * closes[point.date, trade.code][0] for trade in bought if trade not in sold)
        assert cash >= 0
        assert point.value == cash + held
    assert result.unfilled["no_cash"] > 0
    assert {trade.exit_reason for trade in result.trades} == {"exited", "stopped", None}
    assert all(isinstance(trade.shares, int) for trade in result.trades)


def test_left_over_cash_buys_no_crumbs_and_a_small_account_is_told_what_it_missed(lab_desk):
    result = run(lab_desk, add_strategy(lab_desk, text=MOMENTUM + "[sizing]\nposition_share = 0.24"))
    equity = {point.date: point.value for point in result.equity}
    assert min(trade.cost / (0.24 * equity[trade.signal_date]) for trade in result.trades) > 0.24
    assert set(run(lab_desk, "steady", capital=2_000_000).unfilled) == {"share_above_budget"}
    assert "Raise --capital" in bokgi("backtest", "--strategy", "steady", "--capital", "2000000").stdout


def test_a_wild_ratio_from_a_short_range_counts_as_a_try_but_not_in_the_spread(lab_desk):
    run(lab_desk, "trend", first=LAST_DAY - dt.timedelta(days=10))
    after_short = run(lab_desk, add_strategy(lab_desk)).metrics
    run(lab_desk, "trend", first=LAST_DAY - dt.timedelta(days=200))
    assert run(lab_desk, "mine").metrics.deflated_sharpe == after_short.deflated_sharpe
    assert after_short.variants_tried == 2


def test_walk_forwards_that_are_compared_cover_the_same_sessions(lab_desk):
    names = [add_strategy(lab_desk, f"gap{gap}", MOMENTUM + GRID.replace("10]", f"{gap}]")) for gap in (5, 30)]
    assert len({result.first for result in backtest(BacktestRequest(names, walk_forward=True), lab_desk)}) == 1


def test_an_average_longer_than_the_history_is_no_answer_rather_than_no_candidate(desk):
    gate = '[gates.D2]\nentry = "moving_average"\naverage_bars = 20\ntrend_bars = 125'
    name, day = add_strategy(desk, text=MOMENTUM + gate), desk.calendar().shift(LAST_DAY, -10)
    assert run_here(Trigger(date=day, strategy=name), desk).problem.key == "problem.no_charts"
    assert run(desk, name, first=day).days["DATA_UNAVAILABLE"] == 5


def test_benchmarks_and_means_match_the_raw_prices(lab_desk, long_market):
    result = run(lab_desk, add_strategy(lab_desk, text=MOMENTUM.replace("size = 30", "size = 40")), costs="simple")
    closed = [trade for trade in result.trades if trade.status == "closed"]
    trade = closed[7]
    ends = col("date").is_in([trade.entry_date, trade.exit_date])
    gains = dict(long_market["bars"].filter(ends).group_by("code").agg(col("open").pct_change().last()).iter_rows())
    assert trade.net_return == pytest.approx((1 + gains[trade.code]) * 0.99785 / 1.00015 - 1, abs=1e-6)
    assert trade.universe_return == pytest.approx(sum(gains.values()) / 40, abs=1e-6)
    assert trade.kospi_return == pytest.approx(long_market["indices"].filter(ends)["open"].pct_change()[1], abs=1e-6)
    excess = [trade.net_return - trade.kospi_return for trade in closed]
    assert result.metrics.mean_excess_vs_kospi == pytest.approx(sum(excess) / len(excess), abs=1e-5)
    assert result.metrics.hit_rate == pytest.approx(
        sum(trade.net_return > 0 for trade in closed) / len(closed), abs=1e-5
    )
    assert (
        sum(year.hit_rate.n for year in result.by_year)
        == sum(cell.hit_rate.n for cell in result.by_regime)
        == len(closed)
    )


def test_a_stock_that_is_delisted_later_is_picked_and_sold_at_its_last_close(tmp_path):
    market = small_market()
    survivor = load(desk_at(tmp_path / "survivor"), market)
    held = next(trade for trade in run(survivor, add_strategy(survivor)).trades[20:] if trade.exit_date)
    last, gone = (survivor.calendar().shift(held.entry_date, sessions) for sessions in (1, 2))
    market["bars"] = market["bars"].filter((col("code") != held.code) | (col("date") <= last))
    market["instruments"] = market["instruments"].with_columns(
        delisting_date=pl.when(col("code") == held.code).then(gone)
    )
    desk = load(desk_at(tmp_path / "delisted"), market)

    [trade] = [
        t for t in run(desk, add_strategy(desk)).trades if (t.code, t.entry_date) == (held.code, held.entry_date)
    ]
    close = market["bars"].filter(code=held.code)["close"][-1]
    assert (trade.exit_reason, trade.exit_date) == ("delisted", gone)
    assert trade.exit_price == pytest.approx(close, rel=0.003)


def test_a_gate_that_knows_the_future_shows_as_adding_value(tmp_path):
    market = small_market(sessions=200)
    # Half of the stocks gain 1% a day throughout, so D3 cannot but separate winners from the rest.
    boost = 1.01 ** (pl.int_range(pl.len()).over("code") * (col("code") <= "DM0020"))
    market["bars"] = (
        market["bars"]
        .with_columns((col("open", "high", "low", "close") * boost).cast(pl.Int64))
        .with_columns(change_pct=(col("close").pct_change().over("code") * 100).round(2).fill_null(0))
    )
    desk = load(desk_at(tmp_path), market)
    text = MOMENTUM.replace("stock_rs", "turnover") + "[gates.D3]\nstock_rs_above = 0.4"
    [effect] = run(desk, add_strategy(desk, text=text)).gates
    assert effect.gate == "D3"
    assert effect.difference.low > 0.02
    assert effect.difference.mean == pytest.approx(effect.passed.mean - effect.rejected.mean, abs=1e-5)


def test_walk_forward_trades_each_choice_only_after_a_gap(lab_desk):
    close_contest = GRID.replace("[2, 10]", "[9, 10]").replace("stock_rs", "accel_ratio")
    result = run(lab_desk, add_strategy(lab_desk, text=MOMENTUM + close_contest), walk_forward=True)
    calendar = lab_desk.calendar()
    assert result.first == result.folds[0].first
    assert result.metrics.variants_tried == result.grid_variants == 4
    assert len({str(fold.chosen) for fold in result.folds}) > 1
    for fold in result.folds:
        assert calendar.shift(fold.trained_through, 11) == fold.first
        hold = fold.chosen["trade.hold_sessions"]
        closed = [t for t in result.trades if fold.first <= t.signal_date <= fold.last and t.exit_date]
        assert {t.exit_date == calendar.shift(t.entry_date, hold) for t in closed} == {True}
    assert min(trade.signal_date for trade in result.trades) == result.first


def test_walk_forward_chooses_the_variant_that_had_done_best_by_then(lab_desk):
    fold = run(lab_desk, add_strategy(lab_desk, text=MOMENTUM + GRID), walk_forward=True).folds[1]
    ratios = {}
    for hold, sign in ((hold, sign) for hold in (2, 10) for sign in (-1.0, 1.0)):
        text = MOMENTUM.replace("sessions = 5", f"sessions = {hold}").replace("rs = 1.0", f"rs = {sign}")
        past = run(lab_desk, add_strategy(lab_desk, "variant", text), last=fold.trained_through)
        ratios[hold, sign] = past.metrics.sharpe
    assert tuple(fold.chosen.values()) == max(ratios, key=ratios.get)
    assert fold.train_sharpe == max(ratios.values())
    assert past.metrics.variants_tried == 4


def test_each_new_variant_counts_once_and_deflates_the_others(lab_desk):
    first, again = (run(lab_desk, "trend").metrics for _ in range(2))
    run(lab_desk, add_strategy(lab_desk, text=MOMENTUM + GRID), walk_forward=True)
    later = run(lab_desk, "trend").metrics
    assert [metrics.variants_tried for metrics in (first, again, later)] == [1, 1, 5]
    assert later.deflated_sharpe < first.deflated_sharpe == again.deflated_sharpe


def test_the_command_prints_json_and_writes_a_csv_in_which_names_stay_text(tmp_path):
    market = small_market()
    market["instruments"] = market["instruments"].with_columns(name='=1+1,"' + col("name"))
    load(desk_at(tmp_path / "home"), market)
    printed = json.loads(bokgi("backtest", "--from", "2026.1.5", "--to", "20260329", "--json").stdout)

    assert (printed["equity"][0]["date"], printed["equity"][-1]["date"]) == ("2026-01-05", "2026-03-27")
    assert printed["metrics"]["total_return"] == pytest.approx(printed["equity"][-1]["value"] / 1e9 - 1)
    assert any("dividends" in note for note in printed["bias_notes"])
    rows = list(csv.DictReader(Path(printed["reports"][2]).read_text("utf-8-sig").splitlines()))
    assert [(row["code"], row["name"]) for row in rows] == [(t["code"], "'" + t["name"]) for t in printed["trades"]]
    assert rows[-1]["status"] == "open"
    assert rows[-1]["net_return"] == rows[-1]["exit_price"] == ""


@pytest.mark.parametrize(("lang", "heading"), [("en", "Side by side"), ("ko", "전략 비교")])
def test_several_strategies_are_shown_side_by_side(lab_desk, lang, heading):
    shown = bokgi("backtest", *(f"--strategy={name}" for name in SHIPPED_PICKS), "--lang", lang)
    assert shown.exit_code == 0
    assert [line.split()[0] for line in shown.stdout.partition(heading)[2].splitlines()[-3:]] == list(SHIPPED_PICKS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--from", "2025-01-02"], "It can run from 2025-12-15"),
        (["--strategy", "steady"], "can run from 2026-09"),
        (["--strategy", "steady", "--from", "2026-01-05", "--to", "2026-03-20"], "can run from 2026-09"),
        (["--from", "2026-03-02", "--to", "2026-02-02"], "is after"),
        (["--from", "2026-05-04"], "the data ends on 2026-03-31"),
        (["--walk-forward"], "Walk-forward needs more than"),
        (["--strategy", "mine", "--walk-forward"], "has no grid"),
        (["--strategy", "v7"], "no strategy named 'v7'"),
    ],
)
def test_a_request_that_cannot_be_met_says_why_and_writes_nothing(desk, options, message):
    add_strategy(desk)
    refused = bokgi("backtest", *options)
    assert (refused.exit_code, message in refused.stderr) == (2, True), refused.stderr
    assert not desk.reports.exists()


def test_a_session_without_bars_stops_the_backtest_instead_of_passing_for_a_split(tmp_path):
    market = small_market()
    market["bars"] = market["bars"].filter(col("date") != dt.date(2026, 2, 10))
    load(desk_at(tmp_path / "home"), market)
    refused = bokgi("backtest")
    assert (refused.exit_code, "2026-02-10" in refused.stderr) == (1, True)
    assert bokgi("backtest", "--to", "2026-02-09").exit_code == 0


def test_a_strategy_that_never_trades_has_no_figures_rather_than_zeros(desk):
    result = run(desk, add_strategy(desk, text=MOMENTUM + "[gates.D3]\nstock_rs_above = 99.0"))
    metrics = result.metrics
    assert (metrics.abstained, metrics.total_return) == (1, 0)
    assert metrics.sharpe is metrics.hit_rate is metrics.mean_excess_vs_kospi is None
    assert "no trade has closed" in bokgi("backtest", "--strategy", "mine").stdout
