"""What each corporate action does to a holder, through the commands. The figures are worked by hand."""

import csv
import re
from decimal import Decimal

import pytest
from sqlalchemy import insert

from bokgi.lib.records.account.entries import append_entries
from bokgi.lib.store.journal.schema import pending_notices
from bokgi_contracts.account.book import Fill, Split
from tests.support.hand_made import T0, day
from tests.trader.actions.market import BOUGHT, CODES, EX, PAID
from tests.trader.market import evening, has


def by_name(statement):
    return {held["name"]: held for held in statement["holdings"]}


def command_in(text, verb):
    """The command that an alert gives for this verb, as it would be typed."""
    return re.search(rf"`bokgi (account {verb} [^`]*)`", text)[1]


def stored(user, *entries):
    """Puts entries in the book unchecked, as an earlier version accepted them."""
    append_entries(user.desk.journal, "real", lambda present: entries)


def sale(name, shares, price):
    terms = {"shares": Decimal(shares), "price": Decimal(price), "cash": Decimal(shares) * price}
    return Fill(id="E90", date=day(-2), code=CODES[name], name=name, currency="KRW", side="sell", **terms)


def test_a_split_goes_by_the_listed_shares_and_not_by_the_rounded_price(holder):
    has(holder.buys("Splitter", "--stop 9000"), alerts=[], holdings=holder(f"account --date {BOUGHT}")["holdings"])
    has(holder.holding(), shares=500, stop=1_800, cost=1_000_000, value=1_005_000)


@pytest.mark.parametrize(("name", "value"), [("Reopener", 2_000_000), ("Diluted", 780_000)])
def test_a_new_price_after_a_halt_is_a_gain_or_a_loss_though_shares_were_issued(holder, name, value):
    holder.buys(name)
    has(holder.holding(), shares=100, value=value, questions=[])


def test_a_spin_off_shares_the_cost_and_pays_cash_for_the_fractions(holder):
    holder.buys("Parent", "--stop 9000", shares=103)
    after = holder("account")
    has(by_name(after)["Parent"], shares=82, cost=820_000, value=410_000, stop=4_500, stop_hit_on=None)
    has(by_name(after)["Child"], shares=20, cost=200_000, value=600_000, stop=None, kospi_return=-0.055)
    # 0.4 of a share at 5,000, and 0.6 at 30,000.
    has(after, cash=8_970_000 + 2_000 + 18_000, equity=10_000_000)


def test_a_spin_off_that_the_listing_does_not_show_can_be_entered_for_each_new_stock(holder):
    holder.buys("Shedder")
    has(holder.holding(), shares=100, unexplained_actions=[str(EX)])
    first = holder(f"account spin-off Shedder 7/10 Child 0.1 --date {EX}")
    assert {name: (held["shares"], held["cost"]) for name, held in by_name(first).items()} == {
        "Shedder": (70, 700_000),
        "Child": (10, 300_000),
    }
    assert "--cost-share" in holder.is_refused(f"account spin-off Shedder 0.7 Buyer 0.2 --date {EX}")
    second = by_name(holder(f"account spin-off Shedder 0.7 Buyer 0.2 --cost-share 20% --date {EX}"))
    assert [(held["shares"], held["cost"]) for held in second.values()] == [(70, 500_000), (10, 300_000), (20, 200_000)]


def test_a_spin_off_that_the_prices_do_not_show_yet_leaves_the_stop_where_it_was(holder):
    holder.buys("Plain", "--stop 5000")
    has(by_name(holder(f"account spin-off Plain 0.8 Child 0.2 --date {day(-3)}"))["Plain"], shares=80, stop=5_000)


def test_a_distribution_leaves_the_shares_and_is_due_until_it_is_recorded(holder):
    holder.buys("Payer")
    before = holder("account")
    has(before["holdings"][0], shares=100, value=20_000, questions=[])
    [due] = before["due"]
    has(due, amount=990_000, tax=152_460)
    after = holder(due["command"].removeprefix("bokgi ") + f" --date {PAID}")
    has(after, due=[], alerts=[], cash=9_000_000 + 837_540)
    has(after["purses"][0], awaited=0, realised=0, profit=after["equity"] - 10_000_000 - 40)
    has(after["holdings"][0], cost=1_000_000)


def test_cash_for_an_unexplained_fall_answers_its_question(holder):
    holder.buys("Fund")
    has(holder("account")["purses"][0], awaited=990_000, equity=9_010_000)
    has(holder("account dividend Fund 100만 --tax 0"), alerts=[], equity=10_010_000)


def test_an_ordinary_dividend_does_not_answer_for_the_stock_dividend_of_its_day(holder):
    holder.buys("Mingler")
    [due] = holder("account")["due"]
    after = holder(due["command"].removeprefix("bokgi "))
    has(after["purses"][0], awaited=50_000, realised=0)
    has(after["holdings"][0], unexplained_actions=[str(EX)])


def test_letting_rights_lapse_keeps_the_bonus_shares_of_the_same_day(holder):
    holder.buys("Double", "--stop 9000")
    [question] = holder("account")["alerts"]
    has(holder.holding(command_in(question, "split")), shares=200, cost=1_000_000, stop=3_600, questions=[])


def test_parting_with_every_share_ends_the_doubt_that_there_were_too_many(holder):
    holder.buys("Riser")
    after = holder("account sell Riser 100 50000 --tax 0")
    has(after["purses"][0], realised=4_000_000, unrealised=0, awaited=0)


def test_a_stock_that_was_delisted_before_the_book_began_has_its_last_price_and_its_question(holder):
    holder("account buy Ancient 10 7000 --force")
    has(holder.holding(), value=100_000, priced_by_trade=False)
    assert "was delisted" in holder.sees("account")


def test_shares_sold_on_the_ex_date_of_a_bonus_issue_leave_its_new_shares_and_no_lesson(holder):
    holder.buys("Bonus")
    holder.at(evening(EX))
    sold = holder("account sell Bonus 100 5100 --tax 0")
    has(sold, holdings=[])
    has(sold["purses"][0], realised=pytest.approx(1_000, abs=20), awaited=pytest.approx(491_000, abs=20))
    assert "about 100 would" in sold["alerts"][0]
    [postmortem] = holder("postmortem --judge rules")["postmortems"]
    has(postmortem, lesson=None, cause=None)
    holder.at(evening(T0))
    after = holder("account")
    has(after["holdings"][0], shares=100, cost=500_000, shares_owed=0)
    has(after, alerts=[])
    assert holder("postmortem --judge rules")["postmortems"] == []


def test_an_unexplained_fall_trips_neither_the_stop_nor_the_daily_loss_limit(holder):
    holder.buys("Halver", "--stop 9000", shares=900)
    holder.at(evening(EX))
    after = holder("account")
    has(after["holdings"][0], shares=900, stop=4_500, stop_hit_on=None, unrealised=-9_000)
    has(after["performance"], profit_day=0)
    assert "Daily loss" not in holder.order("propose Buyer --buy 1 --stop 21000", exits=1)["message"]
    holder(f"account split Halver 1 --date {EX}")
    assert "Daily loss" in holder.order("propose Buyer --buy 1 --stop 21000", exits=1)["message"]


def test_an_unexplained_rise_is_no_gain_and_adds_nothing_to_the_capital(holder):
    holder.buys("Riser")
    after = holder("account")
    has(after["purses"][0], equity=14_000_000, awaited=-4_000_000)
    has(after["performance"], profit_year=0)
    has(holder("risk size Buyer --stop 21000"), capital=10_000_000)
    answer = command_in(after["alerts"][0], "split").replace("RATIO", "1/5")
    has(holder(answer), equity=10_000_000, alerts=[])


def test_a_question_outlives_the_sale_and_its_command_answers_it(holder):
    holder.buys("Halver")
    assert "record that first" in holder.is_refused("account sell Halver 200 5000")
    [question] = holder("account sell Halver 100 5000")["alerts"]
    after = holder(command_in(question, "bonus").replace("SHARES", "100"))
    has(after, alerts=[])
    has(after["holdings"][0], shares=100, cost=500_000)


def test_bonus_shares_that_a_schedule_tells_of_are_owed_and_cannot_be_sold_yet(holder):
    holder.buys("Told")
    has(holder.holding(), shares=200, shares_owed=100, value=1_000_000, questions=[])
    assert "200 (100 owed)" in holder.sees("account")
    has(holder.order("propose Told --sell all")["ticket"], shares=100)


def test_the_stop_stays_adjusted_when_the_user_says_that_a_rights_issue_gave_no_shares(holder):
    holder.buys("Rights", "--stop 9500")
    after = holder.holding(f"account split Rights 1 --date {EX}")
    has(after, shares=100, stop=7_600, stop_hit_on=None, cost=1_000_000, questions=[])


def test_rights_taken_up_below_the_stop_add_their_cost_and_fire_nothing(holder):
    holder.buys("Offer", "--stop 9500")
    [question] = holder("account")["alerts"]
    after = holder(command_in(question, "rights"))
    has(after, alerts=[], equity=10_000_000)
    has(after["holdings"][0], shares=150, cost=1_200_000, stop=7_600, stop_hit_on=None)


def test_rights_that_are_sold_realise_against_their_part_of_the_cost(holder):
    holder.buys("Offer")
    after = holder("account rights-sold Offer 150000")
    has(after["purses"][0], realised=-50_000, awaited=0, equity=9_950_000)


@pytest.mark.parametrize("name", ["Absorbed", "Target"])
def test_a_merger_moves_the_cost_and_the_stop_and_pays_for_the_fraction(holder, name):
    holder.buys(name, "--stop 8980")
    if name == "Target":
        waiting = holder("account")
        has(waiting, equity=10_000_000)
        holder(command_in(waiting["alerts"][1], "merger").replace("NEW_STOCK NEW_RATIO", "Buyer 0.449"))
    after = holder("account")
    has(after["holdings"][0], name="Buyer", shares=44, cost=979_955, stop=20_000)
    has(after, cash=9_000_000 + 19_800)
    has(holder("account fraction Buyer 19000"), cash=9_019_000, alerts=[])


def test_a_delisted_stock_can_be_written_off_and_one_that_trades_cannot(holder):
    holder.buys("Target")
    holder.buys("Plain")
    assert "account write-off" in holder.is_refused("account sell Target 100 0")
    assert "cannot be written off" in holder.is_refused("account write-off Plain")
    has(holder("account write-off Target")["purses"][0], realised=-1_000_000, equity=8_900_000)


@pytest.mark.parametrize(("shares", "left", "cash"), [(19, [1], 99_000), (4, [], 44_000)])
def test_a_fraction_becomes_cash_at_the_days_close(holder, shares, left, cash):
    holder.buys("Tenth", shares=shares)
    after = holder("account")
    assert [held["shares"] for held in after["holdings"]] == left
    has(after, cash=10_000_000 - shares * 10_000 + cash)
    has(holder(command_in(after["alerts"][0], "fraction")), cash=after["cash"], alerts=[])


@pytest.mark.parametrize("third", ["1/3", "0.333333"])
def test_a_third_undoes_a_split_into_three(holder, third):
    holder.buys("Plain", shares=119)
    holder(f"account split Plain 3 --date {day(-9)}")
    has(holder.holding(f"account split Plain {third} --date {day(-8)}"), shares=119)


def test_a_stored_sale_that_the_new_reading_cannot_bear_opens_and_counts_once(holder):
    holder.buys("Halver")
    stored(holder, sale("Halver", 200, 5_000))
    after = holder("account deposit 1")
    has(after["purses"][0], cash=10_000_001, awaited=0, profit=0)
    assert "when the book held 100" in after["alerts"][1]
    has(holder(f"account bonus Halver 100 --date {EX}"), alerts=[], holdings=[])


def test_a_stored_sale_of_a_fraction_takes_the_place_of_its_estimate(holder):
    holder.buys("Tenth", shares=4)
    stored(holder, sale("Tenth", "0.4", 100_000))
    has(holder("account"), cash=10_000_000, alerts=[], holdings=[])


def test_an_upgraded_book_is_told_once_where_its_shares_read_differently(holder):
    for name in ("Reopener", "Splitter", "Halver", "Sinker", "Rights"):
        holder.buys(name)
    stored(holder, Split(id="E91", date=EX, code=CODES["Halver"], ratio=Decimal(1)))
    with holder.desk.journal.database.writing("test") as connection:
        connection.execute(insert(pending_notices), {"name": "corporate_actions"})
    [told] = [alert for alert in holder("account")["alerts"] if "said once" in alert]
    assert "100 of Reopener where it showed 50" in told
    assert "said once" not in holder.sees("account")


def test_an_exports_cash_adds_up_through_payments_and_fractions(holder, tmp_path):
    holder.buys("Parent", shares=103)
    holder.buys("Plain")
    for line in ("dividend Plain 36100", "fee 500", "interest 1000", "fraction Child 17000", "exchange 140만 1000"):
        cash = holder(f"account {line}")["cash"]
    holder(f"account export {tmp_path / 'entries.csv'} --entries")
    rows = csv.DictReader((tmp_path / "entries.csv").read_text("utf-8-sig").splitlines())
    assert sum(int(row["cash"]) for row in rows if row["currency"] == "KRW") == cash


BAD_INPUT = [
    (f"split Plain 1/0 --date {EX}", "not a number"),
    (f"bonus Halver 0.5 --date {EX}", "no number of shares"),
    (f"bonus Halver 100 --date {day(-3)}", f"reset on {EX}"),
    (f"bonus Halver 100 --date {T0}", f"reset on {EX}"),
    ("dividend Plain 3610만", "far more"),
    (f"merger Plain Plain 1 --date {EX}", "another one"),
    (f"merger Plain ACME 1 --date {EX}", "same market"),
    (f"merger Buyer Plain 1 --date {EX}", "not held"),
    (f"spin-off Plain 0 Child 1 --date {EX}", "ratio"),
    (f"spin-off Plain 0.5 Child 1 --cost-share 100 --date {EX}", "percentage"),
    (f"spin-off Plain 1 Unpriced 1 --date {EX}", "--cost-share"),
    (f"rights Plain 10 5000 --ex-date {EX}", "no open question"),
    ("rights Buyer 10 5000", "had not held"),
    ("fraction Plain 100", "no such fraction"),
    ("dividend Buyer 100", "had not held"),
    ("dividend Plain 361", "on one share"),
    ("dividend Plain 0", "above 0"),
    ("dividend Plain 100 --tax 101", "withheld"),
    ("dividend Plain 100.5", "whole won"),
    (f"dividend Plain 100 --ex-date {BOUGHT}", "not held"),
    ("exchange 1000 140만", "won first"),
    ("exchange 1400만 10000", "in cash"),
    ("deposit 1 --account isa", "no account 'isa'"),
    ("deposit 1 --account paper", "paper"),
    ("open all", "cannot name"),
    ("open isa --fee 15", "percentage"),
    (f"merger Halver Buyer 1 --date {day(-5)}", "when 0 are held"),
]


def test_an_entry_that_the_history_cannot_bear_is_refused_with_its_cause(holder):
    holder.buys("Plain")
    holder.buys("Halver")
    holder("account sell Halver 1 5000")
    for line, cause in BAD_INPUT:
        assert cause in holder.is_refused(f"account {line}"), line
        assert re.search("[가-힣]{2} [가-힣]", holder.is_refused(f"account {line} --lang ko")), line
