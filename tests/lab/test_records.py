import datetime as dt
import json
from pathlib import Path

import polars as pl
import pytest
from polars import col
from typer.testing import CliRunner

from bokgi.app.demo.market import LAST_DAY
from bokgi.app.inspection import Inspection
from bokgi.app.submit import run_here
from bokgi.app.why import explain
from bokgi.cli.main import app
from bokgi.domain.calendar import Calendar, in_seoul
from bokgi.lab.backtest import BacktestRequest, backtest
from bokgi.lab.freshness import is_measured
from bokgi.lab.records import measure
from bokgi.lib.records.model_book import model_book
from bokgi.lib.records.statistics import LATEST_SIGNALS, Statistics
from bokgi.lib.store.strategy_files import SHIPPED_PICKS
from bokgi_contracts.core.evidence import SignalRecord
from bokgi_contracts.discovery.events import Trigger
from tests.support.markets import desk_at, load, small_market, write_files
from tests.support.strategies import MOMENTUM, add_strategy, cut_after

DAY = Calendar().shift(LAST_DAY, -30)


def bokgi(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


def markdown(result):
    return Path(result.reports[0]).read_text("utf-8")


def latest_signals(desk):
    records = Statistics.latest(desk.journal, LAST_DAY).read(LATEST_SIGNALS, list[SignalRecord])
    return {record.name: record for record in records}


def test_the_record_beside_a_pick_is_the_backtest_up_to_that_day(lab_desk):
    result = run_here(Trigger(date=DAY), lab_desk)
    for standing in (result.record, *result.other_strategies):
        [past] = backtest(BacktestRequest([standing.strategy], last=DAY), lab_desk)
        record = standing.backtest
        assert (record.since, record.through, record.open_trades) == (past.first, DAY, past.metrics.open_trades)
        assert record.excess_vs_kospi == past.intervals.excess_vs_kospi
        assert record.total_return == pytest.approx(past.metrics.total_return, abs=1e-6)
        assert standing.lagged == (past.metrics.mean_excess_vs_kospi < 0)


def test_records_and_signals_know_nothing_that_came_later(lab_desk, long_market, tmp_path):
    cut = load(desk_at(tmp_path / "cut"), cut_after(long_market, DAY))
    measure(cut)
    then, now = (Statistics.latest(desk.journal, DAY) for desk in (cut, lab_desk))
    assert then.signals() == now.signals() != {}
    for name in SHIPPED_PICKS:
        assert then.records(name, cut.strategies.get(name)) == now.records(name, cut.strategies.get(name))
    assert Statistics.latest(lab_desk.journal, LAST_DAY).signals() != now.signals()


def test_discovery_says_when_the_record_is_missing_and_never_measures_it(desk):
    before = run_here(Trigger(date=LAST_DAY), desk)
    assert (before.record.backtest, before.record.lagged) == (None, None)
    assert "v6 is unproven" in markdown(before)
    assert not is_measured(desk)

    measure(desk)
    after = run_here(Trigger(date=LAST_DAY), desk)
    assert after.record.backtest.through == LAST_DAY
    assert (after.run_id != before.run_id, after.selected) == (True, before.selected)


def test_a_strategy_that_has_lagged_opens_its_report_with_a_warning(lab_desk):
    names = [add_strategy(lab_desk, f"side{sign}", MOMENTUM.replace("1.0", f"{sign}.0")) for sign in (1, -1)]
    measure(lab_desk)
    results = [run_here(Trigger(date=LAST_DAY, strategy=name), lab_desk) for name in names]
    assert [result.record.lagged for result in results] == [False, True]
    assert ["Warning" in markdown(result).partition("## ")[0] for result in results] == [False, True]


def test_an_edited_strategy_does_not_inherit_the_record(lab_desk):
    add_strategy(lab_desk)
    measure(lab_desk)
    add_strategy(lab_desk, text=MOMENTUM.replace("picks = 2", "picks = 1"))
    assert not is_measured(lab_desk)
    assert run_here(Trigger(date=LAST_DAY, strategy="mine"), lab_desk).record.backtest is None


@pytest.mark.slow
def test_a_record_measured_before_a_correction_says_so_until_it_is_measured_again(lab_desk, long_market):
    load(lab_desk, {"indices": long_market["indices"].head(100).with_columns(col("open") * 1.01)})
    assert "measured before the latest import" in markdown(run_here(Trigger(date=DAY), lab_desk))
    measure(lab_desk)
    assert not run_here(Trigger(date=DAY), lab_desk).record.outdated


def test_reading_an_edited_strategys_record_counts_as_a_try(lab_desk):
    add_strategy(lab_desk)
    measure(lab_desk)
    assert backtest(BacktestRequest(["v6"]), lab_desk)[0].metrics.variants_tried == 2


def test_measuring_again_adds_nothing_to_the_journal(lab_desk):
    assert measure(lab_desk).rows_published == 0


def test_a_sealed_pick_is_pending_until_its_window_closes_and_is_then_scored_once(lab_desk):
    name, calendar = add_strategy(lab_desk), lab_desk.calendar()
    that_evening = desk_at(lab_desk.settings.home, clock=lambda: in_seoul(DAY, dt.time(20, 5)))
    assert run_here(Trigger(date=DAY, strategy=name), that_evening).sealed
    run_here(Trigger(date=calendar.shift(DAY, 1), strategy=name), lab_desk)
    measure(lab_desk)

    def sealed(sessions_later):
        statistics = Statistics.latest(lab_desk.journal, calendar.shift(DAY, sessions_later))
        record = statistics.records(name, lab_desk.strategies.get(name))[1]
        return record.open_trades, record.hit_rate.n, record.hit_rate.mean is None

    assert [sealed(2), sealed(5), sealed(6), sealed(30)] == [(2, 0, True), (2, 0, True), (0, 2, False), (0, 2, False)]
    assert "In the sealed picks" in markdown(run_here(Trigger(date=LAST_DAY, strategy=name), lab_desk))


def test_one_run_keeps_every_shipped_strategys_book(lab_desk):
    result = run_here(Trigger(date=DAY), lab_desk)
    steady = next(other for other in result.other_strategies if other.strategy == "steady")
    assert [day.decision.picks for day in model_book(lab_desk.journal, "steady")] == [steady.picks]
    assert all(pick.name in markdown(result) for pick in steady.picks)

    held = json.loads(bokgi("positions", Calendar().shift(DAY, 3), "--strategy", "steady", "--json").stdout)[
        "positions"
    ]
    assert [position["code"] for position in held] == [pick.code for pick in steady.picks]
    own = run_here(Trigger(date=DAY, strategy="steady"), lab_desk)
    assert [day.run_id for day in model_book(lab_desk.journal, "steady")] == [own.run_id]
    assert [day.run_id for day in model_book(lab_desk.journal, "v6")] == [result.run_id]


def test_steady_ranks_by_its_four_percentiles(lab_desk):
    candidates = run_here(Trigger(date=LAST_DAY, strategy="steady"), lab_desk).candidates

    def percentile(candidate, term):
        values = [other.terms[term] for other in candidates]
        mine = candidate.terms[term]
        return (sum(value < mine for value in values) + values.count(mine) / 2) / len(values)

    assert len(candidates) == 40
    for candidate in candidates:
        liked = sum(percentile(candidate, term) for term in ("sue", "earnings_yield", "high_proximity_52w"))
        assert candidate.final_score == pytest.approx(liked - percentile(candidate, "turnover"))


def test_trend_takes_exactly_the_stocks_that_crossed_their_average_in_an_uptrend(lab_desk, long_market):
    day = backtest(BacktestRequest(["trend"]), lab_desk)[0].picks[-1]["date"]
    expected = set()
    for code, closes in long_market["bars"].filter(col("date") <= day).group_by("code").agg("close").iter_rows():
        today, yesterday, long = sum(closes[-20:]) / 20, sum(closes[-21:-1]) / 20, sum(closes[-60:]) / 60
        expected |= {code} if closes[-1] > today > long and closes[-2] <= yesterday else set()
    result = run_here(Trigger(date=day, strategy="trend"), lab_desk)
    assert {candidate.code for candidate in result.candidates} == expected
    assert result.selected.plan.stop == result.selected.plan.close * 0.93 // 100 * 100
    assert result.selected.plan.reward_to_risk == pytest.approx(2, abs=0.05)


def test_steady_without_earnings_is_unavailable_and_names_what_it_lacks(long_market, tmp_path):
    desk = load(desk_at(tmp_path), {name: rows for name, rows in long_market.items() if name != "financials"})
    result = run_here(Trigger(date=LAST_DAY, strategy="steady"), desk)
    assert (result.status, result.problem.values["terms"]) == ("DATA_UNAVAILABLE", "sue, earnings_yield")
    beside = run_here(Trigger(date=LAST_DAY), desk).other_strategies[0]
    assert (beside.strategy, beside.status) == ("steady", "DATA_UNAVAILABLE")
    assert model_book(desk.journal, "steady") == []
    assert explain(Inspection(desk, LAST_DAY, "steady"), "DM0001").stopped_at == "D7"


def test_a_signals_hit_rate_matches_a_count_from_the_raw_bars(lab_desk, long_market):
    opens = long_market["indices"].select("date", kospi=col("open").shift(-6) / col("open").shift(-1))
    rows = (
        long_market["bars"]
        .with_columns(
            gain=(col("open").shift(-6) / col("open").shift(-1)).over("code"), bar=pl.int_range(pl.len()).over("code")
        )
        .join(opens, on="date")
        .drop_nulls("gain")
        .filter(col("bar") >= 60, (col("close") - col("low")) / (col("high") - col("low")) < 0.3)
    )
    measured = latest_signals(lab_desk)["close_pos_LOW"].d5
    assert measured.hit_rate.n == rows.height
    assert measured.hit_rate.mean == pytest.approx((rows["gain"] > rows["kospi"]).mean(), abs=1e-6)
    assert measured.excess_return.mean == pytest.approx((rows["gain"] - rows["kospi"]).mean(), abs=1e-6)


def test_stars_go_to_a_planted_effect_and_reach_the_packages_but_change_no_verdict(long_market, tmp_path):
    # The eight most traded stocks for their size lose 1% a day, and always close at their low.
    doomed = col("code") <= "DM0008"
    decay = 0.99 ** (pl.int_range(pl.len()).over("code") * doomed)
    bars = (
        long_market["bars"]
        .with_columns((col("open", "high", "low", "close") * decay * 100).cast(pl.Int64))
        .with_columns(
            low=pl.when(doomed).then(col("close")).otherwise("low"), market_cap=col("market_cap") // (1 + 99 * doomed)
        )
        .with_columns(change_pct=(col("close").pct_change().over("code") * 100).round(2).fill_null(0))
    )
    desk = load(desk_at(tmp_path), {**long_market, "bars": bars})

    def chart_verdict():
        study = Inspection(desk, LAST_DAY)
        return study.verdict("D2", study.package("D2", "DM0001"))

    before = chart_verdict()
    measure(desk)
    after, signals = chart_verdict(), latest_signals(desk)
    assert (signals["turnover_TOP_FIFTH"].grade, signals["ea_z_TOP_FIFTH"].grade) == ("★★", "none")
    assert signals["turnover_TOP_FIFTH"].d20.rank_ic.high < 0
    assert signals["basis_z_HIGH"].grade is None

    unmeasured, measured = (next(s for s in item.bear_signals if s.name == "close_pos") for item in (before, after))
    assert unmeasured.rule_d20 is unmeasured.grade is None
    assert (measured.grade, measured.rule_d20 < measured.base_d20) == ("★★", True)
    assert (after.verdict, after.confidence) == (before.verdict, before.confidence)


def test_an_import_measures_the_records_and_signals_lists_them(tmp_path):
    folder = write_files(small_market(), tmp_path / "files")
    assert bokgi("import", folder, "--no-measure").exit_code == 0
    assert "v6 is unproven" in bokgi("strategies").stdout
    imported = bokgi("import", folder).stdout
    assert "Measured the records of v6, trend through 2026-03-31" in imported
    assert "Too little history to measure steady" in imported
    listed = json.loads(bokgi("strategies", "--json").stdout)["strategies"]
    assert [entry["backtest"] is not None for entry in listed] == [True, False, True, False]
    assert json.loads(bokgi("signals", "--json").stdout)["through"] == "2026-03-31"
    assert json.loads(bokgi("signals", "--date", "2026-03-20", "--json").stdout)["through"] == "2026-03-03"
    assert all("stock_rs_TOP_FIFTH" in bokgi("signals", "--lang", lang).stdout for lang in ("en", "ko"))


def test_records_stop_before_a_gap_in_the_data_and_say_so(tmp_path):
    market = small_market()
    market["indices"] = market["indices"].filter(col("date") != dt.date(2026, 2, 10))
    done = measure(load(desk_at(tmp_path), market))
    assert (done.through, done.notes[0].key) == (dt.date(2026, 2, 9), "lab.stops_at_gap")
