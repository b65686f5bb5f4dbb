"""The book, through the commands that a user types. The figures are worked by hand."""

import csv
import datetime as dt
import zipfile

import polars as pl
import pytest

from bokgi.domain.calendar import in_seoul
from bokgi.domain.errors import BadInput, sentence
from bokgi.trader.imports import import_refusal
from tests.support.hand_made import T0, day
from tests.trader.market import ODD_NAME, evening, has


def test_a_fresh_account_takes_a_deposit_a_purchase_and_a_sale(user):
    has(user("account"), cash=0, holdings=[])
    user(f"account deposit 10,000,000 --date {day(-10)}")
    user(f"account buy Winner 100 10000 --date {day(-5)} --stop 9000")
    user(f"account buy 000010 100주 10,600원 --date {day(-2)} --stop 9600")
    after = user("account sell Winner 50 11800")
    # Bought for 1,000,150 and 1,060,159. Sold for 590,000, less a fee of 88 and a tax of 1,180.
    has(after, cash=8_528_423, equity=8_528_423 + 150 * 11_800, alerts=[])
    has(after["holdings"][0], code="000010", shares=150, cost=1_545_232, stop=9_600, unrealised=220_963)
    has(after["holdings"][0], average_cost=10_301.55, kospi_return=0.01)
    has(after["purses"][0], realised=73_655, profit=294_618, in_kospi=10_100_000)
    has(user.holding(f"account --date {day(-3)}"), shares=100, close=10_000, stop=9_000)
    assert "Against KOSPI +198,423 won" in user.sees("account")
    assert "실현 손익 +73,655원" in user.sees("account --lang ko")


def test_a_purchase_before_any_deposit_is_kept_and_the_shortfall_is_named(user):
    after = user("account buy Flat 100 10000 --stop 9500")
    assert after["cash"] == -1_000_150
    assert "1,000,150 won short" in after["alerts"][0]
    has(after["purses"][0], heat=0.05, in_kospi=None)
    has(user("risk")["holdings"][0], heat=0.05, weight=1.0)
    has(user("account deposit 1000150"), cash=0, alerts=[])


BAD_INPUT = [
    ("sell Flat 101 10000", "when 100 are held"),
    ("sell Second 1 10000", "when 0 are held"),
    (f"sell Flat 1 10000 --date {day(-6)}", "when 0 are held"),
    ("buy Flat 0 10000", "no number of shares"),
    ("buy Flat -5 10000", "no number of shares"),
    ("sell Flat 0.5 10000", "whole in Korea"),
    ("buy Flat 1e3 10000", "not a number"),
    ("buy Flat 1 999999999999999999억", "has to be below"),
    ("buy Flat 1 0", "above 0"),
    ("buy Flat 1 10101", "9,900 to 10,100"),
    ("buy Flat 1 10000 --stop 10000", "below the entry"),
    ("buy Flat 1 10000 --fee -1", "negative"),
    ("buy Halted 1 10000", "did not trade"),
    ("buy Flat 1 10000 --date 2026-03-29", "closed"),
    (f"buy Flat 1 10000 --date {day(1)}", "future"),
    ("buy Nowhere 1 10000", "Nowhere"),
    ("deposit -5", "above 0"),
    ("deposit 0.5", "whole won"),
    ("deposit $100", "--currency USD"),
    ("withdraw 2억", "in cash"),
    ("stop Flat 10000", "below the last close"),
    ("stop Second 9000", "not held"),
    (f"split Flat 0 --date {T0}", "ratio"),
    ("reverse E9", "no entry"),
]


def test_bad_input_is_refused_with_its_cause_and_the_book_is_unchanged(funded):
    funded.bought("Flat", 100, on=-5)
    for line, cause in BAD_INPUT:
        assert cause in funded.is_refused(f"account {line}"), line


def test_a_price_outside_the_range_is_taken_once_the_user_insists(funded):
    has(funded.holding("account buy Flat 1 10200 --force --fee 0"), cost=10_200)


def test_before_todays_bar_is_in_the_daily_limit_catches_a_dropped_zero(funded):
    funded.at(in_seoul(day(1), dt.time(10)))
    assert "daily limit" in funded.is_refused("account buy Flat 10 1020")
    has(funded.holding("account buy Flat 10 10200"), opened=str(day(1)))


def test_a_reversal_undoes_an_entry_on_every_date_and_both_stay_on_record(funded):
    funded.bought("Flat", 100, on=-5)
    funded("account sell Flat 60 10000")
    assert "when 0 are held" in funded.is_refused("account reverse E2")
    funded("account reverse E3")
    has(funded("account reverse e2"), cash=100_000_000, holdings=[])
    assert funded(f"account --date {day(-4)}")["holdings"] == []
    assert "already" in funded.is_refused("account reverse E2")
    assert "E3 2026-03-31 Sold 60 of Flat" in funded.sees("account entries")


def test_a_holding_without_a_price_is_valued_at_its_last_and_the_stop_survives_unfired(funded):
    funded.bought("Absent", 25, on=-5, stop=9_000)
    after = funded("account")
    has(after["holdings"][0], shares=25, close=None, value=250_000, unrealised=-574, stop=9_000, stop_hit_on=None)
    has(after["purses"][0], equity=99_999_963, profit=-574)
    assert f"10,000 won ({day(-1)})" in funded.sees("account")
    assert funded("positions")["holdings"][0]["status"] == "WARN"


def test_a_split_multiplies_the_shares_and_divides_the_stop(funded):
    has(funded.holding(f"account buy Splitter 7 50000 --stop 45000 --date {day(-5)}"), shares=7, stop=45_000)
    has(funded.holding(), shares=35, stop=9_000, cost=350_052, value=350_000, stop_hit_on=None)
    assert f"reset on {day(-1)}" in funded.is_refused(f"account split Splitter 5 --date {T0}")
    has(funded.holding(f"account split Splitter 5 --date {day(-1)}"), shares=35)
    assert "already records" in funded.is_refused(f"account split Splitter 5 --date {day(-1)}")
    assert funded("account sell Splitter 35 10000")["holdings"] == []


def test_a_split_entered_early_is_not_applied_again_when_the_prices_show_it(funded):
    funded.at(evening(day(-2)))
    funded.bought("Splitter", 7, 50_000, on=-5)
    funded(f"account split Splitter 5 --date {day(-2)}")
    funded.at(evening(T0))
    has(funded.holding(), shares=35)


def test_a_reverse_split_is_read_from_the_listed_shares_where_the_auction_blurs_it(funded):
    funded.bought("Merger", 105, on=-5, stop=9_000)
    has(funded.holding(), shares=10, stop=90_000, value=930_000, unexplained_actions=[])


def test_less_than_a_share_left_by_a_reverse_split_can_be_sold(funded):
    funded.bought("Merger", 4, on=-5)
    assert "whole in Korea" in funded.is_refused("account sell Merger 0.5 93000")
    has(funded("account sell Merger 0.4 93000"), holdings=[], alerts=[], cash=100_000_000 - 40_006 + 37_121)


@pytest.mark.parametrize(("ratio", "shares", "stop"), [("1.25", 125, 6_000), ("1", 100, 6_000)])
def test_an_odd_change_of_base_price_is_queried_and_fires_no_stop(funded, ratio, shares, stop):
    funded.bought("Bonus", 100, on=-5, stop=7_500)
    has(funded.holding(), shares=100, stop=6_000, stop_hit_on=None, unexplained_actions=[str(day(-1))])
    assert f"bokgi account split 000150 1 --date {day(-1)}" in funded.sees("account")
    after = funded.holding(f"account split Bonus {ratio} --date {day(-1)}")
    has(after, shares=shares, stop=stop, stop_hit_on=None, unexplained_actions=[])


def test_a_halt_fires_no_stop_and_the_gap_on_reopening_does(funded):
    funded.bought("Reopener", 10, on=-5, stop=9_000)
    has(funded.holding(f"account --date {day(-1)}"), halted=True, stop_hit_on=None)
    has(funded.holding(), shares=10, stop=9_000, stop_hit_on=str(T0), unexplained_actions=[])


def test_a_halted_stock_is_as_risky_as_when_it_last_traded(user):
    user.bought("Halted", 10, on=-35)
    has(user.holding(), at_risk=4_000, stop_assumed=True)


def test_a_low_from_before_the_stop_was_set_does_not_fire_it(funded):
    funded.bought("Flat", 10, on=-5)
    has(funded.holding("account stop Flat 9950"), stop=9_950, stop_hit_on=None)
    funded("account reverse E3")
    funded(f"account stop Flat 9950 --date {day(-2)}")
    has(funded.holding(), stop_hit_on=str(day(-1)))
    has(funded.holding("account stop Flat none"), stop=None, stop_hit_on=None)


def test_a_us_holding_keeps_its_dollars_cents_and_fractions_through_a_split(funded):
    funded(f"account deposit $1,000.10 --currency usd --date {day(-10)}")
    funded(f"account buy ACME 1.25 400.10 --stop 380 --date {day(-10)}")
    after = funded("account")
    has(after, cash=100_000_000, equity=100_000_000)
    # 500.12, and a fee of 1.25.
    has(after["purses"][1], currency="USD", cash=498.73, equity=998.73, in_kospi=None)
    has(after["holdings"][0], currency="USD", shares=2.5, stop=190, value=500, unrealised=-2.62, kospi_return=None)
    assert "$498.73" in funded.sees("account --lang ko")


def test_an_export_keeps_names_and_codes_as_text_and_its_cash_adds_up(funded, tmp_path):
    funded("account buy 000080 10 10000")
    funded.bought("Flat", 1)
    cash = funded("account reverse E3")["cash"]
    for name, options in {"held.csv": "", "entries.csv": "--entries", "book.xlsx": ""}.items():
        funded(f"account export {tmp_path / name} {options}")

    def read(name):
        return list(csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines()))

    [held] = read("held.csv")
    has(held, code="000080", name=f"'{ODD_NAME}", shares="10", unrealised="-230")
    assert sum(int(row["cash"]) for row in read("entries.csv")) == cash
    sheets = pl.read_excel(tmp_path / "book.xlsx", sheet_id=0)
    assert sheets["holdings"].select("code", "name", "shares", "opened").rows() == [("000080", ODD_NAME, 10, T0)]
    assert sheets["entries"]["cash"].sum() == cash
    with zipfile.ZipFile(tmp_path / "book.xlsx") as book:
        assert b"<f" not in book.read("xl/worksheets/sheet1.xml")


def test_an_export_replaces_no_file_unasked(user, tmp_path):
    (path := tmp_path / "broker.csv").write_text("mine")
    assert "--overwrite" in user.is_refused(f"account export {path}")
    assert ".xlsx" in user.is_refused(f"account export {tmp_path / 'book.pdf'}")
    assert path.read_text() == "mine"
    user(f"account export {path} --overwrite")
    assert path.read_text("utf-8-sig").startswith("code,name")


def test_a_refused_import_lists_its_first_rows_in_either_language():
    wrong = [sentence("error.holdings_row", row=row, cause=BadInput("error.fee_negative")) for row in range(1, 13)]
    error = import_refusal(wrong)
    assert error.worded("en").splitlines() == [
        *(f"Row {row}: A fee or a tax cannot be negative." for row in range(1, 11)),
        "And 2 more rows. Nothing was imported.",
    ]
    assert error.worded("ko").splitlines()[9] == "10행: 수수료와 세금은 음수일 수 없습니다."
