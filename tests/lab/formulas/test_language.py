"""The formula language, against a plain calculation and against the future."""

import random

import pytest
from hypothesis import given, settings

from bokgi.domain.errors import BadInput
from bokgi.domain.formulas.fields import FIELDS
from bokgi.domain.formulas.functions import FUNCTIONS
from bokgi.domain.formulas.parser import parse_formula
from bokgi.domain.strategy import Universe
from bokgi.lib.market.features import Market
from bokgi.lib.text.words import LANGUAGES, Words
from tests.lab.formulas.plain import FORMULAS, PlainMarket, text_of
from tests.support.hand_made import CALENDAR, T0, day, market_tables, stock

BARS = 150
SPLITS = (("000010", 146, 5), ("000020", 140, 0.1), ("000030", 100, 2))
CODES = [f"{10 * number:06}" for number in range(1, 7)]
INDUSTRIES = {code: "Ships" if number % 2 else "Chips" for number, code in enumerate(CODES)}


def wandering(code, seed, changed_after=BARS):
    """Random bars with this stock's split. From `changed_after` on, they follow another draw."""
    draw = random.Random(seed)
    close, shares, bars = 50_000, 1_000_000 + 10_000 * seed, []
    for index in range(BARS):
        draw = random.Random(seed + 99) if index == changed_after else draw
        ratio = next((ratio for own, on, ratio in SPLITS if (own, on) == (code, index)), 1)
        base, shares = close / ratio, round(shares * ratio)
        opening, close = (round(base * draw.uniform(0.95, 1.05)) for _ in range(2))
        reach = {"high": max(opening, close) + draw.randint(1, 300), "low": min(opening, close) - draw.randint(1, 300)}
        change = round((close / base - 1) * 100, 2)
        bars.append({"open": opening, "close": close, **reach, "volume": draw.randint(500, 9_000), "shares": shares})
        bars[-1]["change_pct"] = change
    return stock(code, bars)


def tables(**options):
    stocks = [wandering(code, seed, **options) for seed, code in enumerate(CODES)]
    return market_tables(*stocks, listings={code: {"industry": name} for code, name in INDUSTRIES.items()})


@pytest.fixture(scope="module")
def desks(desk_with):
    """The market, and one that differs from it in its last three sessions."""
    return desk_with(tables()), desk_with(tables(changed_after=BARS - 3))


@pytest.fixture(scope="module")
def plain():
    return PlainMarket(tables()["bars"].rows_by_key("code", named=True), INDUSTRIES, SPLITS)


def values(desk, text, on=T0, *, first=None, last=None):
    """Each stock's value on a day, from a market over `first` to `last`."""
    market = Market.of(desk.snapshot(last or on), CALENDAR, first or on, last or on, ())
    rows = market.formula_values(Universe(), {"value": parse_formula(text, None)}).filter(date=on)
    return dict(rows.select("code", "value").iter_rows())


def assert_alike(found, expected, tolerance):
    known, wanted = ({code: value for code, value in one.items() if value is not None} for one in (found, expected))
    assert found.keys() == expected.keys()
    assert known == pytest.approx(wanted, rel=tolerance, abs=tolerance)


@settings(max_examples=150)
@given(formula=FORMULAS)
def test_any_formula_agrees_with_a_plain_calculation_through_splits(desks, plain, formula):
    expected = {code: plain.value(formula, code, BARS - 1, BARS - 1) for code in CODES}
    assert_alike(values(desks[0], f"1 * {text_of(formula)}"), expected, 1e-6)


@settings(max_examples=60)
@given(formula=FORMULAS)
def test_no_formula_reads_a_later_day_or_depends_on_how_much_history_was_read(desks, formula):
    text = f"1 * {text_of(formula)}"
    on = day(-3)
    with_other_future = values(desks[1], text, on, first=day(-80), last=T0)
    assert_alike(values(desks[0], text, on), with_other_future, 1e-8)


def test_the_change_of_a_logarithm_is_in_the_days_own_units(desks):
    spelled_out = values(desks[0], "log(close) / log(lag(close, 1)) - 1")
    for first in (T0, day(-80)):
        assert_alike(values(desks[0], "change(log(close), 1)", first=first), spelled_out, 1e-9)


def test_the_other_future_is_one_that_a_formula_would_see(desks):
    assert values(desks[0], "close", day(-2)) != values(desks[1], "close", day(-2))


def test_a_price_is_that_of_its_day_and_earlier_ones_are_restated_to_it(desks, plain):
    before, after = (plain.bars["000010"][index]["close"] for index in (145, 146))
    assert values(desks[0], "close", day(-4), last=T0)["000010"] == before
    assert values(desks[0], "lag(close, 1)", day(-3))["000010"] == pytest.approx(before / 5)
    assert values(desks[0], "change(shares, 10)")["000010"] == 0
    assert values(desks[0], "ret", day(-3))["000010"] == pytest.approx(after * 5 / before - 1)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1.5억 + 2만", 150_020_000),
        ("close / 0", None),
        ("log(-close)", None),
        ("(-close) ** 0.5", None),
        ("fill(pbr, 7)", 7),
        ("missing(pbr) and not missing(industry)", True),
        ("pbr < 1 or close > 0", True),
        ("pbr < 1 and close > 0", None),
        ("1 if pbr < 1 else 2", None),
        ("industry in ('Chips', '1억') and market != 'KOSDAQ'", True),
        ("code not in ['000010']", False),
        ("0 < close < 1", False),
        ("sum(close > 0, 7)", 7),
        ("max(close, 200)", None),
        ("max(close, 200, 1) >= close", True),
        ("round(2.345 * sign(close), 1) + greater(1, 2) + lesser(1, 2) + sqrt(4)", 7.3),
        ("std(value * 0 + 0.1, 5)", 0),
        ("beta(ret, change(kospi, 1), 5)", None),
        ("percentile(close > 0, market)", 0.5),
    ],
)
def test_what_cannot_be_known_is_null_and_the_rest_reads_as_written(desks, text, value):
    assert values(desks[0], text)["000010"] == value


def test_a_formula_knows_the_bars_that_it_needs():
    needs = {"close": 1, "lag(close, 240)": 241, "mean(change(close, 5), 20)": 25, "max(high, 250, 1)": 1}
    needs |= {"rsi(close, 14)": 15, "rank(high_proximity_52w)": 250}
    assert {text: parse_formula(text).warm_up for text in needs} == needs


REFUSED = [
    ("close + pbrr", "Did you mean: pbr", "pbrr"),
    ("foreign > 0", "foreign_net_buy", "foreign"),
    ("meen(close, 5)", "Did you mean: mean", "meen"),
    ("mean + 1", "is a function", "mean"),
    ("1 + lag(close, -1)", "would read the future", "-1"),
    ("lag(close, 0 - 1)", "whole number", "0 - 1"),
    ("mean(close, 2.5)", "whole number", "2.5"),
    ("mean(close, 751)", "to 750", "751"),
    ("mean(close, volume)", "whole number", "volume"),
    ("mean(close)", "mean(x, n[, fewest])", "mean"),
    ("rank(close, by=industry)", "rank(x[, group])", "rank"),
    ("rank(close, sector)", "industry, theme, market", "sector"),
    ("1 + close.shift(-1)", "no attributes", "close"),
    ("1 + close.__class__", "no attributes", "close"),
    ("__import__('os')", "no function", "__import__"),
    ("1 + close[-1]", "none of them", "close"),
    ("(lambda: 1)()", "none of them", "(lambda"),
    ("roe > 10%", "write 10% as 0.1", ""),
    ("industry > 1", "A number is needed", "industry"),
    ("industry == 1", "text in quotes", "1"),
    ("market == 'kospi'", "KOSPI, KOSDAQ", "'kospi'"),
    ("close and pbr < 1", "A condition is needed", "close"),
    ("code in '005930'", "comes a list", "'005930'"),
    ("1e999", "none of them", "1e999"),
]


@pytest.mark.parametrize(("text", "cause", "spot"), REFUSED)
def test_a_wrong_formula_is_refused_with_its_cause_and_a_mark_under_the_spot(text, cause, spot):
    with pytest.raises(BadInput) as refusal:
        parse_formula(text)
    problem, line, mark = refusal.value.worded("en").splitlines()
    assert cause in problem
    assert line[mark.index("^") :].startswith(spot)
    assert refusal.value.worded("ko").splitlines()[0] != problem


def test_the_mark_allows_for_wide_letters():
    with pytest.raises(BadInput) as refusal:
        parse_formula("industry == '조선' and 5억 < clos")
    assert str(refusal.value).splitlines()[-1] == " " * 31 + "^"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("close + " * 300 + "1", "characters"),
        ("abs(" * 41 + "1" + ")" * 41, "levels deep"),
        ("(" * 900 + "1" + ")" * 900, "cannot be read"),
        ("-" * 1_900 + "1", "levels deep|cannot be read"),
        ("mean(mean(close, 700), 700)", "bars back"),
        ("", "cannot be read"),
        ("close\0", "cannot be read"),
    ],
    ids=["long", "deep", "brackets", "signs", "far back", "empty", "null byte"],
)
def test_a_formula_past_a_limit_is_refused(text, cause):
    with pytest.raises(BadInput, match=cause):
        parse_formula(text)


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_field_and_function_is_described(language):
    texts = Words(language).texts
    assert {*(f"field.{name}" for name in FIELDS), *(f"function.{name}" for name in FUNCTIONS)} <= texts.keys()
