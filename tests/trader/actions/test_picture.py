"""Dividends, the one total, returns, and several accounts. The figures are worked by hand."""

from decimal import Decimal

import pytest

from bokgi.app.parsing import parse_number
from bokgi.domain.dividends import unpaid
from bokgi.domain.errors import BadInput
from bokgi_contracts.account.book import Due, Payment
from tests.support.hand_made import T0, day
from tests.trader.actions.market import BOUGHT, CODES, EX, PAID
from tests.trader.market import evening, has


def test_a_dividend_is_due_once_it_is_known_and_is_profit_once_it_is_recorded(holder):
    holder.buys("Plain")
    assert holder(f"account --date {day(-11)}")["due"] == []
    before = holder("account")
    has(before["due"][0], shares=100, amount=36_100, tax=5_550, ex_date=str(EX), pay_date=str(PAID))
    after = holder("account dividend Plain 36100")
    has(after, due=[], cash=before["cash"] + 30_550)
    was, now = before["purses"][0], after["purses"][0]
    has(now, income=30_550, profit=was["profit"] + 30_550, paid_in=was["paid_in"])
    has(after["performance"]["years"][0], dividends=36_100, withheld=5_550)
    assert "--separate" in holder.is_refused("account dividend Plain 36100")


def test_the_comparison_with_kospi_has_dividends_on_neither_side(holder):
    holder.buys("Plain")
    before = holder("account")
    after = holder(f"account dividend Plain 36100 --date {T0}")
    assert after["purses"][0]["lead_over_kospi"] == before["purses"][0]["lead_over_kospi"] == 450_000
    returns = after["performance"]
    by_time = [returns[name]["time_weighted"] for name in ("returns", "returns_without_dividends", "kospi")]
    assert by_time == [-0.006945, -0.01, -0.055]
    assert "both without dividends" in holder.sees("account")


@pytest.mark.parametrize(("bought", "sold", "due"), [(EX, None, 0), (BOUGHT, EX, 1), (BOUGHT, day(-20), 0)])
def test_a_dividend_goes_to_whoever_held_on_the_eve_of_its_ex_date(holder, bought, sold, due):
    holder(f"account buy Plain 100 10000 --date {bought}")
    if sold:
        holder(f"account sell Plain 100 10000 --date {sold}")
    assert len(holder("account")["due"]) == due


def test_interest_is_taxed_and_charges_are_losses(holder):
    for line in ("interest 10000", "fee 1000", "tax 3000", "tax 500 --refund"):
        after = holder(f"account {line}")
    has(after["purses"][0], income=8_460 - 3_500, profit=4_960, paid_in=10_000_000)
    assert "1,540 won was withheld" in holder.sees("account entries")


def test_the_total_converts_dollars_at_the_days_rate_and_an_exchange_is_no_deposit(holder):
    holder(f"account exchange 1,310,000 1000 --date {day(-10)}")
    holder(f"account buy ACME 5 100 --date {day(-10)}")
    has(holder(f"account --date {day(-1)}"), total=9_990_000, rate=1_300)
    after = holder("account")
    has(after, total=10_090_000, equity=8_690_000, rate=1_400, rate_date=str(T0))
    has(after["performance"], profit_day=100_000, profit_year=90_000, dollars_left_out=False)
    assert {point["paid_in"] for point in holder("account performance")["curve"]} == {10_000_000}


def test_dollars_without_a_rate_are_left_out_of_the_returns_and_said_to_be(holder):
    holder("account deposit 100 --currency usd --date 2025-06-02")
    has(holder("account performance"), dollars_left_out=True, profit_year=0)
    has(holder("account --date 2025-06-02"), total=None)
    assert "has no rate" in holder.sees("account --date 2025-06-02")


def test_a_stock_without_a_price_is_valued_at_the_users_own_and_is_not_all_at_risk(holder):
    holder.buys("Unpriced")
    after = holder("account")
    has(after["holdings"][0], value=1_000_000, close=None, last_price_date=str(BOUGHT), at_risk=80_000)
    has(after, equity=10_000_000, total=10_000_000)
    assert f"10,000 won ({BOUGHT})" in holder.sees("account")


@pytest.mark.parametrize(("price", "kospi"), [(10_000, -0.1), (9_000, 0.0)])
def test_kospi_is_measured_from_when_in_the_day_the_holding_was_bought(user, price, kospi):
    user("account deposit 100만")
    after = user(f"account buy Plain 10 {price}")
    has(after["holdings"][0], kospi_return=kospi)
    has(after["performance"]["kospi"], time_weighted=kospi, money_weighted=kospi)


def test_a_late_deposit_moves_the_money_weighted_return_and_not_the_time_weighted(user):
    user("account open real --fee 0")
    user(f"account deposit 100만 --date {BOUGHT}")
    user(f"account buy Reopener 100 10000 --date {BOUGHT}")
    early = user("account performance")["returns"]
    user(f"account deposit 800만 --date {day(-2)}")
    late = user("account performance")["returns"]
    assert early["time_weighted"] == late["time_weighted"] == early["money_weighted"] == 1.0
    assert 0.4 < late["money_weighted"] < 0.9


def test_an_account_without_deposits_has_the_return_of_what_it_bought(user):
    user("account open real --fee 0")
    user("account buy Plain 100 10000")
    has(user("account sell Plain 100 9000 --tax 0")["performance"]["returns"], time_weighted=-0.1)


def test_the_performance_page_has_industries_and_years_in_either_language(holder):
    holder.buys("Plain")
    holder.buys("Reopener")
    holder("account sell Reopener 55 20000 --tax 0")
    found = holder("account performance")
    assert [(item["industry"], item["weight"]) for item in found["industries"]] == [("Chips", 0.5), ("Ships", 0.5)]
    has(found["years"][0], year=2026, realised=550_000)
    assert "2026 +550,000 won" in holder.sees("account performance")
    assert "업종별 비중" in holder.sees("account performance --lang ko")


def test_each_account_has_its_own_book_and_rates_and_they_add_up(holder):
    holder("account open ISA --fee 0.1% --withholding 0")
    holder(f"account deposit 500만 --account isa --date {BOUGHT}")
    holder.buys("Plain")
    [entry] = holder.buys("Plain", "--account isa --stop 9500", shares=50)["recorded"]
    has(entry, id="isa-E3", cash=-500_500)
    isa = holder("account --account isa")
    has(isa["due"][0], amount=18_050, tax=0)
    assert isa["due"][0]["command"].endswith("--account isa")
    has(holder.holding(), shares=100, stop=None)
    both = holder("account --all")
    has(both, book="all", total=14_849_500)
    has(both["holdings"][0], shares=150, stop=9_500, stop_hit_on=str(T0), account="isa")
    has(both["performance"], profit_day=-150_000)
    listed = holder("account list")
    assert ([item["total"] for item in listed["accounts"]], listed["total"]) == ([9_900_000, 4_949_500], 14_849_500)
    has(holder("positions")["holdings"][0], shares="150", status="EXIT")
    has(holder("account reverse isa-E3"), book="isa", holdings=[])


def test_a_further_accounts_order_meets_the_kill_switch_and_fills_into_that_account_with_its_fee(holder):
    holder("account open isa")
    holder("account deposit 1000만 --account isa")
    has(holder.order("propose Buyer --buy 4 --stop 21000 --account isa"), id="isa-R1", state="proposed")
    holder("halt")
    assert "kill switch" in holder("orders approve isa-r1", exits=1)["error"]
    holder("resume")
    holder.at(evening(day(1)))
    holder("orders fill isa-R1 4 22000 --fee 70")
    has(holder.holding("account --account isa"), code=CODES["Buyer"], cost=88_070)
    assert holder("account")["holdings"] == holder("orders list")["orders"] == []


def test_the_same_trade_typed_twice_is_queried_until_it_is_confirmed(holder):
    holder.buys("Plain")
    assert "E3" in holder.is_refused(f"account buy Plain 100 10000 --date {BOUGHT}")
    has(holder.buys("Plain", "--separate")["holdings"][0], shares=200)


AMOUNTS = {"1억": 10**8, "1.5억": 15 * 10**7, "1억 5천만원": 15 * 10**7, "1억2,500만": 125 * 10**6, "천만": 10**7}
AMOUNTS |= {"7만1천": 71_000, "2천5백만": 25 * 10**6, "1조": 10**12, "-3만": -30_000, "$1,000.10": Decimal("1000.1")}


@pytest.mark.parametrize(("text", "amount"), AMOUNTS.items())
def test_an_amount_is_read_as_koreans_write_it(text, amount):
    assert parse_number(text, "AMOUNT") == amount


@pytest.mark.parametrize("text", ["1억 5천", "억", "만원", "1만 2억", "1 2", "1,00만", "", "-", "원"])
def test_an_amount_that_could_mean_two_things_or_nothing_is_refused(text):
    with pytest.raises(BadInput):
        parse_number(text, "AMOUNT")


def test_a_dividend_settles_the_one_of_its_very_amount_before_a_like_one_that_is_paid_nearer_its_day():
    terms = {"code": "A", "name": "A", "currency": "KRW", "shares": 1, "tax": 0, "command": ""}
    year_end = Due(ex_date=day(-60), pay_date=None, amount=Decimal(36_300), **terms)
    quarter = Due(ex_date=day(-2), pay_date=day(5), amount=Decimal(36_500), **terms)
    paid = Payment(id="E1", date=T0, kind="dividend", amount=Decimal(36_300), currency="KRW", code="A")
    assert unpaid([year_end, quarter], [paid]) == [quarter]
