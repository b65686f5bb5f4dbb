"""Frames, rules without a file, a caller's own scores, and how results show themselves in Python."""

import asyncio
import datetime as dt
import pickle

import msgspec
import polars as pl
import pytest
from polars import col
from typer.testing import CliRunner

from bokgi import api
from bokgi.cli.main import app
from bokgi.lab.results import Backtest
from tests.support.markets import desk_at, load

MOMENTUM = "close / lag(close, 20) - 1"
MONTHLY = {"universe": {}, "portfolio": {"rebalance": "monthly", "hold": 5}}
DAILY = {"universe": {"size": 20}, "trade": {"hold_sessions": 5}}
PRICES = ["open", "high", "low", "close"]


@pytest.fixture
def sessions(long_market):
    return long_market["bars"]["date"].unique().sort().to_list()


@pytest.fixture
def scores(lab_desk, sessions):
    return api.formula(MOMENTUM, sessions[0]).rename({"value": "score"})


def test_bars_are_adjusted_to_the_last_close_and_know_no_later_split(tmp_path, long_market, sessions):
    code = "DM0001"
    day = sessions[-5]
    ratio = pl.when(col("code") == code, col("date") < day).then(5).otherwise(1)
    bars = long_market["bars"].with_columns(col(PRICES) * ratio, col("shares") // ratio)
    load(desk_at(tmp_path / "home"), long_market | {"bars": bars})
    quoted = bars.filter(col("date") >= sessions[-10], code=code)
    as_split = long_market["bars"].filter(col("date") >= sessions[-10], code=code)

    adjusted = api.bars(code, sessions[-10])
    assert adjusted.select(PRICES).rows() == as_split.select(PRICES).rows()
    assert adjusted["volume"][0] == quoted["volume"][0] * 5
    assert api.bars(code, sessions[-10], adjusted=False)["close"].to_list() == quoted["close"].to_list()
    assert (
        api.bars(adjusted["name"][0], sessions[-10], sessions[-6])["close"].to_list() == quoted["close"][:5].to_list()
    )
    assert api.bars(first=day, last=day).height == bars.filter(date=day).height
    with pytest.warns(api.MissingDataWarning, match=code):
        assert api.bars([code], last="2020-01-02").schema == adjusted.schema


def test_a_formula_is_the_same_on_a_day_in_a_range_in_a_scan_and_from_bars(scores, sessions):
    day = sessions[-30]
    values = api.formula(MOMENTUM, last=day).sort("value", descending=True, nulls_last=True)
    assert values.columns == ["date", "code", "name", "value"]
    assert values.sort("code")["value"].to_list() == pytest.approx(scores.filter(date=day)["score"].to_list())
    best = asyncio.run(api.scan_async(rank=MOMENTUM, top=3, date=day))
    assert best.select("date", "code", "name", "score").rows() == values.head(3).rows()
    closes = api.bars(best["code"][0], last=day)["close"]
    assert best["score"][0] == pytest.approx(closes[-1] / closes[-21] - 1, abs=1e-6)
    assert set(api.formula("market", where="market == 'KOSDAQ'")["value"]) == {"KOSDAQ"}


def test_a_field_that_most_stocks_lack_is_warned_of(lab_desk):
    assert api.fields().filter(name="dividend_yield")["coverage"].item() == 0
    for call in (lambda: api.scan(rank="dividend_yield"), lambda: api.formula("dividend_yield")):
        with pytest.warns(api.MissingDataWarning, match="have dividend_yield") as caught:
            call()
        assert caught[0].filename == __file__


def test_holdings_are_plain_numbers_with_one_schema_even_when_empty(lab_desk, sessions):
    empty = api.account()
    day = sessions[-3]
    close = api.bars("DM0001", day, day)["close"].item()
    done = CliRunner().invoke(app, ["account", "buy", "DM0001", "10", str(int(close)), "--date", str(day)])
    assert done.exit_code == 0, done.output
    held = api.account(day)
    assert (empty.height, empty.schema, held.schema["cost"]) == (0, held.schema, pl.Float64)
    assert held.select("code", "shares", "value").rows() == [("DM0001", 10, 10 * close)]


def test_a_portfolio_gives_its_targets_as_a_frame_and_a_report(lab_desk):
    plan = api.portfolio(capital=1e9)
    assert plan.targets_frame()["weight"].sum() == pytest.approx(1, abs=1e-4)
    assert set(plan.trades_frame()["side"]) == {"buy"}
    assert plan.targets[0].name in plan._repr_html_()
    assert repr(plan).startswith("<PortfolioResult strategy=core date=")


def test_a_factor_stops_short_until_revealed_and_shows_its_report(lab_desk, sessions):
    study = api.factor(MOMENTUM, hold=5)
    assert study.last < study.held_back_from < api.factor(MOMENTUM, hold=5, reveal=True).last == sessions[-1]
    assert repr(study).startswith(f"<FactorResult formula='{MOMENTUM}' first=")
    assert MOMENTUM in study._repr_html_()


@pytest.mark.parametrize("rules", [MONTHLY, DAILY], ids=["portfolio", "picks"])
def test_given_scores_trade_as_the_formula_that_made_them_with_a_warning(scores, sessions, rules):
    span = (sessions[100], sessions[-1])
    found = {"from": "2020-01-02", "to": str(sessions[150])}
    by_formula = api.backtest(rules | {"score": {"formula": MOMENTUM}, "found": found}, *span, placebos=0)
    given = api.backtest(rules, *span, scores=scores, placebos=3)
    assert given.trades
    assert (given.trades, given.equity) == (by_formula.trades, by_formula.equity)
    assert (by_formula.placebos, given.placebos.count, bool(by_formula.where_found)) == (None, 3, True)
    assert '<p class="notice">These scores were computed outside bokgi' in given._repr_html_()
    assert ("look_ahead" in repr(given), "look_ahead" in repr(by_formula)) == (True, False)


def test_each_set_of_scores_is_a_try_of_its_own_and_stops_short_until_revealed(scores, sessions):
    first = api.backtest(scores=scores, placebos=0, capital=1e8)
    assert type(first.capital) is int
    again = api.backtest(scores=scores.reverse(), placebos=0, reveal=True)
    other = api.backtest("core", scores=scores.with_columns(-col("score")), placebos=0)
    assert first.last < first.held_back_from < again.last == sessions[-1]
    assert first.digest == again.digest != other.digest
    assert (other.metrics.variants_tried, other.caveat) == (first.metrics.variants_tried + 1, {})


def test_a_test_ends_when_the_last_scores_have_had_their_turn(scores):
    summer = scores.filter(col("date").is_in([dt.date(2025, 7, 31), dt.date(2025, 8, 29)]))
    result = api.backtest(scores=summer, placebos=0)
    assert (str(result.first), str(result.last), result.days) == ("2025-07-31", "2025-09-29", {"SELECTED": 2})
    assert result.held_back_from is None
    with pytest.raises(api.BadInput, match=r"miss 1 day .* 2025-09-30"):
        api.backtest(scores=summer, last="2025-10-15")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.lazy(), "has to be a polars DataFrame"),
        (lambda rows: rows.drop("score"), "lack: score"),
        (lambda rows: rows.cast({"date": pl.String}), "date column is String"),
        (lambda rows: rows.cast({"score": pl.String}), "score column is String"),
        (lambda rows: rows.with_columns(code=5930), "loses the zeros"),
        (lambda rows: rows.with_columns(code=pl.lit("5930")), "such as '5930'"),
        (lambda rows: rows.with_columns(col("code").shift()), "1 row with no date or no code"),
        (lambda rows: rows.vstack(rows.head(2)), "2 rows repeating"),
        (lambda rows: rows.with_columns(score=float("nan")), "NaN or infinity"),
        (lambda rows: rows.with_columns(score=float("inf")), "NaN or infinity"),
        (lambda rows: rows.with_columns(col("date").dt.offset_by("1d")), "no KRX session"),
        (lambda rows: rows.with_columns(col("date").dt.offset_by("-100y")), "no KRX session"),
        (lambda rows: rows.clear(), "has no score"),
        (lambda rows: rows.filter(col("date").dt.day() < 20), "the scores miss"),
        (lambda rows: rows.filter(col("date").dt.month() != 9), r"miss 1 day .* 2025-09-30"),
        (lambda rows: rows.tail(200), "unless reveal=True"),
    ],
)
def test_wrong_scores_are_refused_in_either_language(scores, spoil, message):
    with pytest.raises(api.BadInput, match=message) as refused:
        api.backtest(scores=spoil(scores))
    assert refused.value.worded("ko") != str(refused.value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: api.bars(5930), "5930 is not a valid stock"),
        (lambda: api.bars(first="2026-02-02", last="2026-01-02"), "is after last"),
        (lambda: api.formula("clse"), "Did you mean: close"),
        (lambda: api.formula("close", where="close"), "A condition is needed"),
        (lambda: api.formula("close", "2031-01-02"), "no session with data"),
        (lambda: api.scan(top=0), "0 is not a valid top"),
        (lambda: api.account(account="isa"), "isa"),
        (lambda: api.backtest(MONTHLY), "score"),
        (lambda: api.backtest(["v6"]), "not a valid strategy"),
        (lambda: api.backtest(MONTHLY | {"score": {"given": "mine"}}), "scores that a caller passes"),
    ],
)
def test_a_wrong_request_is_refused(lab_desk, call, message):
    with pytest.raises(api.BadInput, match=message):
        call()


def test_a_backtest_is_still_the_plain_result_and_shows_itself_safely(lab_desk):
    rules = MONTHLY | {"score": {"formula": MOMENTUM}, "caveat": {"en": "<script>alert(1)</script>"}}
    result = api.backtest(rules, placebos=0)
    assert msgspec.json.encode(result) == msgspec.json.encode(Backtest(**msgspec.structs.asdict(result)))
    assert pickle.loads(pickle.dumps(result)) == result
    assert result.trades_frame().rows() == list(map(msgspec.structs.astuple, result.trades))
    assert result.equity_frame()["value"][-1] == result.equity[-1].value
    assert len(repr(result)) < 150
    html = result._repr_html_()
    assert ("<script" in html, "&lt;script&gt;" in html) == (False, True)
    style = html.partition("<style>")[2].partition("</style>")[0].strip()
    selectors = [part.strip() for rule in style.splitlines() for part in rule.partition("{")[0].split(",")]
    assert all(selector.startswith(".bokgi") for selector in selectors)
