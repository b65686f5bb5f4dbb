import datetime as dt
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bokgi.domain import money
from bokgi.domain.calendar import Calendar
from bokgi.domain.fills import KRX, SIMPLE, Bar, FillRules, PlannedTrade, simulate_trade
from bokgi.domain.market_rules import price_limits, sale_tax, tick_size

CALENDAR = Calendar()
DAYS = CALENDAR.sessions(dt.date(2026, 3, 3), dt.date(2026, 6, 30))
EXACT = FillRules(slippage=0)
HALT = None


def bars_of(*days, before=10_000):
    """Each day is (open, high, low, close), one price for all four, or HALT."""
    bars = []
    for date, day in zip(DAYS, days, strict=False):
        prices = (before,) * 4 if day is HALT else (day,) * 4 if isinstance(day, int) else day
        bars.append(Bar(date, "KOSDAQ", *prices, prices[3] / before - 1, day is HALT, 1.0))
        before = prices[3]
    return bars


def trip_of(bars, hold=20, stop=None, target=None, rules=EXACT, today=None, delisted=None):
    order = PlannedTrade("DM0001", DAYS[0], DAYS[hold], stop, target)
    return simulate_trade(order, bars, rules, CALENDAR, today or bars[-1].date, delisted)


def summary(trip):
    return trip.outcome, trip.exit_date and DAYS.index(trip.exit_date), trip.exit_price


def test_it_buys_at_one_open_and_sells_at_the_open_that_is_due():
    trip = trip_of(bars_of((10_000, 10_500, 9_900, 10_400), 10_400, (11_000, 11_500, 10_800, 11_200), 12_000), hold=2)
    assert (trip.entry_price, *summary(trip)) == (10_000, "exited", 2, 11_000)
    assert trip.net_return(EXACT) == pytest.approx(11_000 * (1 - 0.00015 - 0.002) / (10_000 * 1.00015) - 1)


def test_a_halt_is_not_a_price_and_the_stop_fills_where_trading_reopens():
    bars = bars_of(10_000, HALT, HALT, HALT, (7_000, 7_400, 7_000, 7_300))
    assert trip_of(bars[:4], stop=0.1).outcome == "open"
    assert summary(trip_of(bars, stop=0.1)) == ("stopped", 4, 7_000)


def test_a_halt_skips_a_buy_and_delays_a_sale():
    assert trip_of(bars_of(HALT, 10_000)).outcome == "halted_at_entry"
    assert summary(trip_of(bars_of(10_000, HALT, HALT, 9_500), hold=1)) == ("exited", 3, 9_500)


def test_there_is_no_buy_at_a_locked_upper_limit_unless_it_unlocks():
    assert trip_of(bars_of(13_000)).outcome == "locked_at_entry"
    assert trip_of(bars_of((13_000, 13_000, 12_500, 13_000))).entry_price == 13_000
    assert trip_of(bars_of(12_990)).outcome == "open"
    assert trip_of(bars_of(13_000), rules=SIMPLE).outcome == "open"


def test_a_stop_that_meets_a_locked_lower_limit_sells_at_the_next_free_open_even_above_the_stop():
    bars = bars_of(10_000, 7_000, (9_050, 9_100, 9_050, 9_100))
    assert summary(trip_of(bars, stop=0.1)) == ("stopped", 2, 9_050)
    assert summary(trip_of(bars, stop=0.1, rules=SIMPLE)) == ("stopped", 1, 7_000)


@pytest.mark.parametrize(
    ("second_day", "expected"),
    [
        ((9_800, 9_900, 8_900, 9_500), ("stopped", 1, 9_000)),
        ((8_500, 9_900, 8_400, 9_500), ("stopped", 1, 8_500)),
        ((10_500, 12_300, 10_400, 11_000), ("target_hit", 1, 12_000)),
        ((12_500, 12_600, 8_000, 9_000), ("target_hit", 1, 12_500)),
        ((10_000, 12_300, 8_900, 11_000), ("stopped", 1, 9_000)),
        ((10_000, 11_990, 9_010, 11_000), ("open", None, None)),
    ],
    ids=["stop", "gap through the stop", "target", "gap through the target", "both touched", "neither"],
)
def test_stops_and_targets(second_day, expected):
    assert summary(trip_of(bars_of(10_000, second_day), stop=0.1, target=0.2)) == expected


def test_a_split_while_held_is_no_loss_and_sets_off_no_stop():
    after_split = Bar(DAYS[1], "KOSDAQ", 10_500, 10_500, 10_000, 10_500, 0.05, False, 5.0)
    trip = trip_of([*bars_of(10_000), after_split], hold=1, stop=0.1)
    assert (*summary(trip), trip.split_ratio) == ("exited", 1, 2_100, 5)
    assert trip.gross_return == pytest.approx(0.05)


def test_a_delisting_closes_at_the_last_close_once_it_is_known():
    bars = bars_of(10_000, (9_000, 9_000, 300, 400))
    assert trip_of(bars, delisted=DAYS[2], today=DAYS[1]).outcome == "open"
    assert summary(trip_of(bars, delisted=DAYS[2], today=DAYS[2])) == ("delisted", 2, 400)


def test_a_stock_that_only_falls_silent_counts_as_delisted_after_thirty_days():
    bars = bars_of(10_000, 9_000)
    assert trip_of(bars, today=dt.date(2026, 4, 2)).outcome == "open"
    assert trip_of(bars, today=dt.date(2026, 4, 3)).outcome == "delisted"


def test_an_unfinished_trade_has_no_return():
    trip = trip_of(bars_of(10_000, 12_000, 12_000), hold=5)
    assert (trip.outcome, trip.net_return(KRX)) == ("open", None)


@given(st.integers(100, 900_000), st.integers(0, 12), st.integers(0, 12))
def test_slipped_prices_are_on_a_tick_inside_the_range_and_never_better_than_the_open(price, above, below):
    tick = tick_size(price * 1.2, DAYS[0], "KOSDAQ")
    price = price // tick * tick
    day = (price, price + above * tick, price - below * tick, price)
    trip = trip_of(bars_of(day, day, before=price), hold=1, rules=KRX)
    assert day[2] <= trip.exit_price <= price <= trip.entry_price <= day[1]
    assert all(fill % tick_size(fill, DAYS[0], "KOSDAQ") == 0 for fill in (trip.entry_price, trip.exit_price))


def test_slippage_is_a_tenth_of_a_percent_each_way():
    day = (10_000, 10_500, 9_500, 10_000)
    trip = trip_of(bars_of(day, day), hold=1, rules=KRX)
    assert (trip.entry_price, trip.exit_price) == (10_010, 9_990)


def test_price_limits_and_ticks_follow_the_rules_of_their_day():
    assert price_limits(239_000, DAYS[0], "KOSPI") == (167_500, 310_500)
    old = dt.date(2022, 6, 2)
    assert [tick_size(150_000, day, market) for day in (old, DAYS[0]) for market in ("KOSPI", "KOSDAQ")] == [
        500,
        100,
        100,
        100,
    ]


def test_until_june_2015_the_limit_was_15_percent():
    before = dt.date(2015, 6, 12)
    after = dt.date(2015, 6, 15)
    assert [price_limits(10_000, day, "KOSPI") for day in (before, after)] == [(8_500, 11_500), (7_000, 13_000)]
    for day, outcome in ((before, "locked_at_entry"), (after, "open")):
        bar = bars_of(11_500)[0]._replace(date=day)
        assert simulate_trade(PlannedTrade("DM0001", day, DAYS[0]), [bar], EXACT, CALENDAR, day).outcome == outcome


def test_the_sale_tax_is_that_of_the_year():
    rates = [sale_tax(dt.date(year, 7, 1)) * 10_000 for year in range(2020, 2027)]
    assert rates == [25, 23, 23, 20, 18, 15, 20]


def test_money_is_whole_won_and_cash_covers_the_fee():
    assert money.affordable_shares(Decimal(2_000_000), Decimal(1_000_000), 10_000, KRX) == 99
    assert money.cost_of(Decimal(100), 10_000, KRX) == 1_000_150
    assert money.proceeds_of(Decimal(33), 10_010, dt.date(2025, 7, 1), KRX) == 330_330 - 49 - 495
