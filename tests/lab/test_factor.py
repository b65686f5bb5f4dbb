import json
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from polars import col
from typer.testing import CliRunner

from bokgi.app.demo.market import LAST_DAY
from bokgi.cli.main import app
from bokgi.domain.calendar import Calendar
from bokgi.domain.errors import BokgiError
from bokgi.domain.market_rules import price_limits, sale_tax
from bokgi.lab.factor import TRADABLE, FactorRequest, study_factor
from bokgi.lab.trials import count_looks
from bokgi.lib.store.lake.tables import TABLES
from tests.support.markets import desk_at, load
from tests.support.strategies import cut_after

DAYS = Calendar().sessions(Calendar().shift(LAST_DAY, -399), LAST_DAY)
CODES = [f"{number:05}0" for number in range(1, 41)]
FIRST = 60  # The first session with enough history.


@cache
def planted():
    """A market in which a day's volume foretells the move from the next open to the one after, and nothing else."""
    random = np.random.default_rng(7)
    shape = (len(DAYS), len(CODES))
    signal = random.standard_normal(shape)
    moves = 0.015 * random.standard_normal(shape) + 0.01 * random.standard_normal((len(DAYS), 1))
    moves[2:] += 0.005 * signal[:-2]
    opens = (50_000 * np.exp(moves.cumsum(axis=0))).round().astype(int)
    volumes = (1e6 + 1e5 * signal).round().astype(int)
    bars = pl.DataFrame(
        {
            "date": [day for day in DAYS for _ in CODES],
            "code": CODES * len(DAYS),
            "open": opens.ravel(),
            "volume": volumes.ravel(),
            "value": random.integers(10**9, 10**10, opens.size),
            "shares": np.tile(10**6 * np.arange(1, len(CODES) + 1), len(DAYS)),
        }
    ).with_columns(market=pl.lit("KOSPI"), high=col("open") + 100, low=col("open") - 100, close="open")
    levels = [2_000.0 + session for session in range(len(DAYS))]
    index = [(day, "KOSPI", *[level] * 4, None, None) for day, level in zip(DAYS, levels, strict=True)]
    listed = [(code, f"종목{code}", None, "KOSPI", "common", "제조", None, None, None) for code in CODES]
    return {
        "bars": finished(bars),
        "indices": pl.DataFrame(index, TABLES["indices"].columns, orient="row"),
        "instruments": pl.DataFrame(listed, TABLES["instruments"].columns, orient="row"),
    }


def finished(bars):
    change = (col("close").pct_change().over("code") * 100).round(2).fill_null(0)
    return bars.with_columns(change_pct=change, market_cap=col("close") * col("shares")).select(*TABLES["bars"].columns)


def grid(name, bars=None):
    return (planted()["bars"] if bars is None else bars)[name].to_numpy().reshape(len(DAYS), len(CODES))


@pytest.fixture(scope="module")
def planted_home(tmp_path_factory):
    desk = load(desk_at(tmp_path_factory.mktemp("planted")), planted())
    desk.journal.database.engine.dispose()
    return desk.settings.home


@pytest.fixture
def desk(planted_home, tmp_path):
    return desk_at(shutil.copytree(planted_home, tmp_path / "home"))


def study(desk, formula, **options):
    return study_factor(FactorRequest(formula, **{"reveal": True, "hold": 5} | options), desk)


def bokgi(*words):
    return CliRunner().invoke(app, words)


def test_a_planted_edge_is_found_with_its_sign_and_its_decay(desk):
    found = study(desk, "volume", hold=1)
    assert (found.verdict, found.where, found.coverage, found.stocks) == ("predicts", TRADABLE, 1, len(CODES))
    decay = {step.sessions: step.rank_ic.mean for step in found.decay}
    assert decay == pytest.approx({days: 0.3 / days**0.5 for days in (1, 5, 10, 20, 60)}, abs=0.03)
    returns = [group.growth.total_return for group in found.groups]
    assert returns == sorted(returns)
    assert found.spread.low > 0
    assert found.top_turnover == pytest.approx(0.8, abs=0.03)
    assert [piece.name for piece in (*found.by_year, *found.by_size)] == "2024 2025 2026 small middle large".split()  # noqa: SIM905
    assert all(piece.rank_ic.low > 0 and piece.gross_spread.low > 0 for piece in (*found.by_year, *found.by_size))
    opposite = study(desk, "-volume", hold=1)
    assert (opposite.verdict, opposite.rank_ic.mean) == ("reverse", pytest.approx(-found.rank_ic.mean))


def test_a_move_before_the_next_open_is_no_prediction(desk):
    # Yesterday's volume foretells the move from today's close to tomorrow's open, which nobody can buy.
    assert abs(study(desk, "lag(volume, 1)", hold=1).rank_ic.mean) < 0.03


@pytest.mark.slow
def test_about_one_random_factor_in_twenty_is_called_predictive(desk):
    # The decimals of a quotient are noise, and their mean changes slowly, as a real factor does.
    noise = [f"mean(value / {divisor} - round(value / {divisor}, 0), 20)" for divisor in range(1_001, 1_121, 2)]
    assert sum(study(desk, formula).verdict != "inconclusive" for formula in noise) <= 6


def test_the_ic_and_a_quintile_agree_with_a_plain_calculation(desk):
    found = study(desk, "value")
    opens = grid("open")
    values = grid("value")
    days = range(FIRST, len(DAYS) - 6)
    gains = {day: opens[day + 6] / opens[day + 1] - 1 for day in days}
    ics = [np.corrcoef(values[day].argsort().argsort(), gains[day].argsort().argsort())[0, 1] for day in days]
    assert (found.rank_ic.mean, found.rank_ic.n) == (pytest.approx(np.mean(ics), abs=1e-5), len(ics))

    won = 1.0
    held = np.zeros(len(CODES))
    for day in days[::5]:
        wanted = np.where(values[day].argsort().argsort() >= 32, won / 8, 0)
        for change in wanted - held:
            won -= abs(change) * (0.00115 + (float(sale_tax(DAYS[day + 1])) if change < 0 else 0))
        held = wanted * won / wanted.sum() * (1 + gains[day])
        won = held.sum()
    end = days[::5][-1] + 6
    assert found.groups[-1].growth.total_return == pytest.approx(won - 1, abs=1e-5)
    assert (found.rebalances[0], found.rebalances[-1]) == (DAYS[FIRST + 1], DAYS[end])
    assert found.kospi.total_return == pytest.approx((2_000 + end) / (2_000 + FIRST + 1) - 1, abs=1e-6)
    assert found.universe.total_return == pytest.approx(np.prod([1 + gains[d].mean() for d in days[::5]]) - 1, abs=1e-5)


def test_later_data_changes_nothing(desk, tmp_path):
    cut = load(desk_at(tmp_path / "cut"), cut_after(planted(), DAYS[250]))
    whole, short = (study(one, "zscore(mean(volume, 3)) - ret", last=DAYS[250], size=30) for one in (desk, cut))
    assert replace(short, looks=None) == whole


def test_what_cannot_be_bought_is_left_out_and_what_cannot_be_sold_stays_in(tmp_path):
    halted, locked, delisted = CODES[-3:]
    entry = col("date") == DAYS[FIRST + 1]
    limit = price_limits(round(int(grid("close")[FIRST, -2]), -2), DAYS[FIRST + 1], "KOSPI")[1]
    is_locked = entry & (col("code") == locked)
    bars = planted()["bars"].with_columns(
        *(pl.when(is_locked).then(limit).otherwise(name).alias(name) for name in ("open", "high", "low", "close")),
        volume=pl.when(entry & (col("code") == halted)).then(0).otherwise("volume"),
    )
    bars = finished(bars).filter((col("code") != delisted) | (col("date") <= DAYS[FIRST + 3]))
    found = study(load(desk_at(tmp_path), planted() | {"bars": bars}), "shares", last=DAYS[FIRST + 6])
    opens = grid("open")
    gains = [*(opens[FIRST + 6, -8:-3] / opens[FIRST + 1, -8:-3]), opens[FIRST + 3, -1] / opens[FIRST + 1, -1]]
    top = found.groups[-1]
    assert (top.stocks, top.growth.total_return) == (6, pytest.approx(np.mean(gains) * (1 - 0.00115) - 1, abs=1e-5))
    assert (found.verdict, found.rank_ic.low) == ("inconclusive", None)


def test_ties_are_never_parted(desk):
    condition = study(desk, "shares > 30_000_000")
    assert [(group.quintile, group.value, group.stocks) for group in condition.groups] == [(None, 0, 30), (None, 1, 10)]
    floored = study(desk, "greater(shares, 28_000_000)")
    assert [(group.quintile, group.stocks) for group in floored.groups] == [(1, 28), (4, 4), (5, 8)]


def test_a_group_with_no_stock_is_cash(desk):
    found = study(desk, "volume > 1_220_000")
    rare = found.groups[-1]
    assert 0 < rare.periods == rare.excess_vs_ranked.n == found.spread.n < len(found.rebalances) - 1
    assert (np.diff(rare.growth.curve) == 0).any()
    assert found.rank_ic.n == (grid("volume")[FIRST:-6] > 1_220_000).any(axis=1).sum()


def test_a_field_that_most_stocks_lack_is_flagged(tmp_path):
    listed = planted()["instruments"].with_columns(industry=pl.when(col("code") <= CODES[11]).then("industry"))
    found = study(load(desk_at(tmp_path), planted() | {"instruments": listed}), "zscore(volume, industry)")
    assert [found.coverage, *(year.coverage for year in found.by_year)] == [0.3] * 4
    assert (found.biases[0].key, found.biases[0].values) == ("bias.thin_field", {"name": "industry", "share": 0.3})
    assert found.biases[1].key == "bias.industry_field"
    opens = grid("open")[FIRST + 1 :: 5, :12]
    assert found.ranked.total_return == pytest.approx((opens[1:] / opens[:-1]).mean(axis=1).prod() - 1, abs=1e-5)


def test_the_latest_fifth_is_held_back_and_each_look_is_counted(desk):
    held = study(desk, "volume", reveal=False)
    assert (held.first, held.last, held.held_back_from, held.looks) == (DAYS[FIRST], DAYS[319], DAYS[320], None)
    assert count_looks(desk.journal, DAYS[0]) == 1
    opened = [study(desk, "volume"), study(desk, "value", reveal=False, last=DAYS[330])]
    assert [(one.last, one.held_back_from, one.looks) for one in opened] == [(LAST_DAY, None, 1), (DAYS[330], None, 2)]


@pytest.mark.parametrize(
    ("formula", "options", "key"),
    [
        ("pbr", {}, "factor_no_data"),
        ("close / 0", {}, "factor_no_values"),
        ("1", {}, "factor_constant"),
        ("kospi", {}, "factor_constant"),
        ("close > 0", {}, "factor_constant"),
        ("close", {"where": "close < 0"}, "factor_no_stocks"),
        ("close", {"where": "shares < 5_000_000"}, "factor_too_few"),
        ("close", {"first": DAYS[-5]}, "factor_too_few"),
        ("close", {"hold": 0}, "factor_hold"),
        ("close", {"size": 0}, "factor_size"),
        ("close", {"where": "close"}, "formula_wrong"),
        ("close", {"where": ""}, "formula_wrong"),
        ("market", {}, "formula_wrong"),
        ("", {}, "formula_wrong"),
    ],
)
def test_what_cannot_be_studied_is_refused_and_is_no_try(desk, formula, options, key):
    with pytest.raises(BokgiError) as refusal:
        study(desk, formula, **options)
    assert refusal.value.sentence.key == f"error.{key}"
    assert refusal.value.worded("en") != refusal.value.worded("ko")
    assert count_looks(desk.journal, DAYS[0]) == 0


def test_the_command_takes_a_leading_minus_and_keeps_each_report(desk):
    first, second = (json.loads(bokgi("factor", "-volume", "--hold", "1", "--json").stdout) for _ in range(2))
    assert (first["formula"], first["verdict"], first["last"]) == ("-volume", "reverse", str(DAYS[319]))
    assert len({*first["reports"], *second["reports"]}) == 4
    page, saved = map(Path, first["reports"])
    assert page.parent == desk.reports / "factors"
    assert json.loads(saved.read_text("utf-8")) == first
    assert "Rank IC by year" in page.read_text("utf-8")


@pytest.mark.parametrize(("lang", "verdict"), [("en", "It predicts:"), ("ko", "예측력이 있습니다")])
def test_the_command_gives_the_verdict_and_the_universe(desk, lang, verdict):
    shown = bokgi("factor", "--size", "30", "volume > 1_200_000", "--where", "close > 1", "--lang", lang, "--hold", "1")
    assert verdict in shown.stdout
    assert "close > 1" in " ".join(shown.stdout.split())
