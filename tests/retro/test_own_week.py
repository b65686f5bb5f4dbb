"""The plan's actions as calls, whether following them paid, and investors' flows, on a week that is worked on paper."""

import datetime as dt
from decimal import Decimal
from types import SimpleNamespace

import polars as pl
import pytest

from bokgi.domain.calendar import DAY
from bokgi.domain.cycle import week_cutoff
from bokgi.lib.records.account.quotes import Quotes
from bokgi.lib.reports.retro.summary import _lesson_line, _outcome_line
from bokgi.lib.text.words import Words
from bokgi.retro.following_the_plan import action_outcomes
from bokgi.retro.lenses import lens_cards
from bokgi.retro.own_week import picks_lesson, stock_flows
from bokgi.retro.plan_calls import plan_calls
from bokgi_contracts.account.book import Fill
from tests.retro.support import CALENDAR, FIRST
from tests.support.hand_made import kospi, series, sessions, stock, table

MONDAY, TUESDAY, WEDNESDAY, THURSDAY, FRIDAY = WEEK = [FIRST + offset * DAY for offset in range(5)]
EVE = FIRST - 3 * DAY
FALLER, SMALL, FUND = "000010", "000020", "000030"
DAYS = sessions(7, FRIDAY)


@pytest.fixture(scope="module")
def desk(desk_with):
    """From the Friday before, Faller loses 20% and KOSPI 5%. Small and the fund are flat, and KOSDAQ gains 10%.

    From the night before that, NVDA gains 10% by Thursday, through a split in two on Wednesday. SPY is flat.
    """
    faller = [1000, 1000, {"open": 980, "close": 950}, 900, 900, 850, 800]
    kosdaq = kospi([500] * 6 + [550], FRIDAY).with_columns(index=pl.lit("KOSDAQ"))
    nvda = zip(DAYS, (100, 101, 104, 104, 52, 55, 70), (50, 50.5, 52, 52, 52, 55, 70), strict=True)
    listing = [(FALLER, "Faller", "KOSPI", "common"), (SMALL, "Small", "KOSDAQ", "common"), (FUND, "Fund", None, "etf")]
    flows = [(day, FALLER, 10, -20, None) for day in WEEK] + [(day, SMALL, 999, 999, None) for day in WEEK[1:]]
    tables = {
        "bars": pl.concat([stock(FALLER, faller, FRIDAY), stock(SMALL, [1000] * 7, FRIDAY, market="KOSDAQ")]),
        "stock_bars": table("stock_bars", [(day, FUND, 100, 100, 100, 100, 10, None) for day in DAYS]),
        "indices": pl.concat([kospi([2000] * 6 + [1900], FRIDAY), kosdaq]),
        "us_bars": table(
            "us_bars",
            [(day, "NVDA", close + 1, close + 1, close, close, 10, adjusted) for day, close, adjusted in nvda]
            + [(day, "SPY", 500, 500, 500, 500, 10, 500) for day in DAYS],
        ),
        "macro": series("USDKRW", [1500] * 7, FRIDAY),
        "instruments": table(
            "instruments", (dict(zip(("code", "name", "market", "kind"), row, strict=True)) for row in listing)
        ),
        "stock_flows": table("stock_flows", flows),
    }
    return desk_with(tables)


def held(action, code=FALLER, size=100, basis="thesis"):
    currency = "KRW" if code.isdigit() else "USD"
    return SimpleNamespace(code=code, name=code, currency=currency, action=action, size=Decimal(size), basis=basis)


def plan(*holdings, sealed=True):
    return SimpleNamespace(holdings=holdings, sealed=sealed)


def trade(day, shares, price, side="sell", code=FALLER, **more):
    figures = {"shares": Decimal(shares), "price": Decimal(price), "cash": Decimal(0)}
    return Fill(id=f"{day}{side}", date=day, code=code, name=code, currency="KRW", side=side, **figures, **more)


def outcomes(desk, plans, *fills):
    quotes = Quotes(desk.lake.snapshot(week_cutoff(MONDAY)), CALENDAR, desk.settings, EVE)
    return list(action_outcomes(plan_calls(plans), fills, quotes, EVE, FRIDAY))


def parts(outcome):
    choices = {kind: getattr(outcome, kind) for kind in ("followed", "late", "ignored", "off_plan")}
    return {kind: (choice.shares, choice.gain) for kind, choice in choices.items() if choice}


def test_a_repeated_action_is_one_call_until_a_plan_says_otherwise():
    actions = {EVE: "trim", MONDAY: "trim", WEDNESDAY: "trim", THURSDAY: "keep", FRIDAY: "trim"}
    unknown = held("keep", SMALL, basis="no_data")
    calls = plan_calls({day: plan(held(action), unknown) for day, action in actions.items()})
    assert [(call.action, call.first, call.last) for call in calls] == [
        ("trim", EVE, WEDNESDAY),
        ("keep", THURSDAY, THURSDAY),
        ("trim", FRIDAY, FRIDAY),
    ]


@pytest.mark.parametrize(
    ("action", "fills", "expected"),
    [
        ("exit", [trade(MONDAY, 100, 970)], {"followed": (100, 100 * (970 - 800))}),
        ("exit", [], {"ignored": (100, 100 * (800 - 980))}),
        ("exit", [trade(THURSDAY, 100, 860)], {"late": (100, 100 * (860 - 980))}),
        ("trim", [trade(WEDNESDAY, 30, 900)], {"followed": (30, 30 * 100), "ignored": (70, 70 * -180)}),
        ("trim", [trade(MONDAY, 250, 970)], {"followed": (100, 100 * 170)}),
        ("exit", [trade(EVE, 100, 1000), trade(MONDAY, 100, 970, "buy")], {"ignored": (100, -18_000)}),
        ("add", [trade(MONDAY, 100, 970, "buy")], {"followed": (100, 100 * (800 - 970))}),
        ("add", [trade(MONDAY, 100, 970, "buy", brought_in=True)], {"ignored": (100, 100 * (980 - 800))}),
        ("keep", [trade(TUESDAY, 40, 910)], {"off_plan": (40, 40 * (910 - 800))}),
    ],
)
def test_what_the_user_did_is_priced_against_the_other_course(desk, action, fills, expected):
    (outcome,) = outcomes(desk, {day: plan(held(action)) for day in (EVE, *WEEK)}, *fills)
    assert (outcome.date, parts(outcome)) == (EVE, expected)


def test_a_sale_that_followed_one_plan_is_not_also_held_against_the_next(desk):
    plans = {EVE: plan(held("trim")), MONDAY: plan(held("keep")), FRIDAY: plan(held("exit"))}
    assert [parts(outcome) for outcome in outcomes(desk, plans, trade(TUESDAY, 100, 900))] == [
        {"followed": (100, 10_000)}
    ]


def test_a_us_action_is_taken_that_night_and_counted_in_won_through_a_split(desk):
    plans = {EVE: plan(held("exit", "NVDA", 2))}
    assert parts(*outcomes(desk, plans)) == {"ignored": (2, 2 * (110 - 102) * 1500)}
    assert parts(*outcomes(desk, plans, trade(THURSDAY, 4, 54, code="NVDA"))) == {"late": (2, 2 * (108 - 102) * 1500)}


def test_an_outcome_reads_in_won_and_one_without_a_price_is_not_zero(desk):
    plans = {EVE: plan(held("trim"), held("exit", "999990"), sealed=False)}
    priced, unpriced = (_outcome_line(item, Words("ko")) for item in outcomes(desk, plans, trade(MONDAY, 30, 900)))
    assert priced == (
        "000010 100주 일부 매도(03-06 계획*): 계획대로 03-09에 30주를 팔았습니다. "
        "계속 들고 있었을 때보다 3,000원 이득입니다. "
        "나머지 70주는 매매하지 않았습니다. 다음 날 시가에 팔았을 때보다 12,600원 손해입니다."
    )
    assert unpriced.endswith("시세가 없어 손익은 계산하지 못했습니다.")


def plan_card(desk, plans, last=FRIDAY):
    cards = lens_cards(desk, lambda *_: {}, lambda *_: plans, [], MONDAY, last, week_cutoff(MONDAY))
    return next(card for card in cards if card.lens == "L_plan")


@pytest.mark.parametrize(
    ("holding", "excess", "verdict"),
    [
        (held("exit"), -0.15, "HIT"),
        (held("keep"), -0.15, "REVERSE"),
        (held("trim", SMALL), -0.10, "HIT"),
        (held("keep", FUND), 0.05, "HIT"),
        (held("add", "NVDA"), 0.10, "HIT"),
    ],
)
def test_an_action_is_marked_once_against_its_own_index(desk, holding, excess, verdict):
    card = plan_card(desk, {day: plan(holding) for day in (EVE, *WEEK)})
    (case,) = (*card.read_well, *card.missed)
    assert (card.calls, case.date, case.actual, case.verdict) == (1, EVE, pytest.approx(excess), verdict)


def test_sealed_and_replayed_actions_are_kept_apart_and_a_young_one_is_pending(desk):
    plans = {EVE: plan(held("exit"), sealed=False), MONDAY: plan(held("keep"))}
    card = plan_card(desk, plans)
    assert (card.calls, card.sealed, card.of_sealed.n, card.of_replayed.hits) == (2, 1, 0, 1)
    assert plan_card(desk, plans, THURSDAY).n == 0


def test_flows_are_valued_at_each_close_and_only_for_stocks_known_all_week(desk):
    flows = stock_flows(desk.lake.snapshot(week_cutoff(MONDAY)), WEEK)
    assert (flows.covered, flows.listed) == (1, 2)
    assert [(item.investor, item.name, item.net_buy_krw) for item in flows.largest] == [
        ("foreign", "Faller", -20 * 4400),
        ("institution", "Faller", 10 * 4400),
    ]


def test_the_picks_lesson_counts_the_chased_and_averages_only_those_that_are_due():
    figures = [(0.3, -0.1), (0.1, -0.2), (0.5, None), (0.02, 0.04)]
    picks = [
        SimpleNamespace(date=dt.date(2026, 3, 3 + place), run_up=run_up, d5=d5, sealed=True)
        for place, (run_up, d5) in enumerate(figures)
    ]
    line = _lesson_line(picks_lesson(picks, "v6", CALENDAR), Words("en"))
    assert line.startswith("3 of v6's 4 picks since 03-03 (sealed) were chased")
    assert "the chased averaged -15.0 pts against KOSPI (n 2)" in line
    assert "+4.0 pts against KOSPI in their next five (n 1)" in line
