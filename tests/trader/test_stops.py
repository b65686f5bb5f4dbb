"""A stop stays until the user moves it, and so does its alert."""

import datetime as dt
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from bokgi.domain.bookkeeping import replay_entries
from bokgi.domain.calendar import in_seoul
from bokgi.lib.records.account.entries import append_entries
from bokgi_contracts.account.book import Fill, Ticket
from tests.support.hand_made import T0, day
from tests.trader.market import CODES, evening, has

MORNING = in_seoul(day(1), dt.time(10))
FLAT = {"code": CODES["Flat"], "name": "Flat", "currency": "KRW", "side": "buy", "shares": Decimal(10)}


def old_ticket(stop):
    """As stored before a ticket said whose stop it has."""
    terms = {"limit": Decimal(10_200), "amount": Decimal(102_000), "source": "hand", "stop": Decimal(stop)}
    return Ticket(id="R1", date=day(-1), session=T0, **FLAT, **terms)


def old_fill(name, stop=None, price=10_000, date=T0, order_id=None):
    terms = {"price": Decimal(price), "cash": Decimal(-10 * price), "stop": stop and Decimal(stop)}
    return Fill(id=name, date=date, order_id=order_id, **FLAT, **terms)


def test_a_fill_below_its_stop_keeps_the_stop_and_says_so_before_the_bar_is_in(funded):
    funded.order("propose Flat --buy 10 --stop 9500")
    funded.at(MORNING)
    assert "Flat has already passed its stop of 9,500: it was traded at 9,000" in funded.sees("orders fill R1 10 9000")
    has(funded.holding(), stop=9_500, stop_hit_on=str(day(1)), stop_passed_at=9_000)
    assert "이미 손절가(9,500) 이하" in funded.sees("account --lang ko")
    has(funded.holding("account stop Flat 8500"), stop=8_500, stop_hit_on=None)


def test_the_alert_stays_though_the_close_recovers_and_is_in_the_daily_report(funded):
    funded.at(evening(day(-1)))
    funded.order("propose Flat --buy 10 --stop 9950")
    funded.at(evening(T0))
    assert "already passed" in funded("orders fill R1 10 9920")["alerts"][0]
    has(funded.holding("positions"), close="10000", status="EXIT")
    [report] = [path for path in funded("discover")["reports"] if path.endswith("en.md")]
    assert "Flat has already passed its stop of 9,950" in Path(report).read_text("utf-8")


def test_a_stored_fill_that_lacks_its_tickets_stop_has_it_again(funded):
    entries = [old_ticket(9_950), old_fill("R1/a", price=9_920, order_id="R1")]
    append_entries(funded.desk.journal, "real", lambda present: entries)
    has(funded.holding(), stop=9_950, stop_hit_on=str(T0), cost=99_200)


def test_a_split_between_ticket_and_fill_divides_the_stop_and_fires_nothing(funded):
    funded.at(evening(day(-2)))
    funded.order("propose Splitter --buy 10 --stop 45000")
    funded.at(evening(T0))
    funded.order("fill R1 10 10000")
    has(funded.holding(), shares=10, stop=9_000, stop_hit_on=None)


def test_a_sale_of_part_below_the_stop_shows_that_the_rest_is_past_it(funded):
    funded.bought("Flat", 10, stop=9_500)
    funded.at(MORNING)
    has(funded.holding("account sell Flat 4 9400"), shares=6, stop_hit_on=str(day(1)))


def test_a_ticket_that_adds_to_a_holding_carries_its_stop_and_is_sized_by_it(funded):
    funded.bought("Flat", 10, stop=5_000, fee=0)
    # 1% of 100 million, at a loss of 5,000 and 12.25 in costs a share.
    has(funded.order("propose Flat --buy auto --limit 10000")["ticket"], stop=5_000, shares=199)
    assert "which is the holding's and stays" in funded.sees("orders list")
    funded.at(MORNING)
    funded.order("fill R1 199 10000")
    has(funded.holding(), shares=209, stop=5_000)


def test_buying_more_after_the_stop_was_reached_moves_neither_the_stop_nor_the_alert(funded):
    funded.bought("Faller", 10, on=-5, stop=9_000)
    ticket = funded.order("propose Faller --buy 10")["ticket"]
    assert (ticket["stop"], ticket["sized_to"] < 8_000, ticket["loss_at_stop"] > 0) == (9_000, True, True)
    assert "이미 이탈" in funded.sees("orders list --lang ko")
    funded.at(MORNING)
    funded.order("fill R1 10 8000")
    has(funded.holding("account buy Faller 5 8100"), shares=25, stop=9_000, stop_hit_on=str(T0))


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (["account buy Faller 10 8000 --stop 7000"], "stop of the whole holding to 7,000"),
        (["orders propose Faller --buy 10 --stop 7000", "orders fill R1 10 8000"], "from 9,000 won to 7,000 won"),
    ],
)
def test_a_typed_stop_moves_the_stop_and_only_account_stop_clears_the_alert(funded, lines, said):
    funded.bought("Faller", 10, on=-5, stop=9_000)
    assert said in funded.sees(lines[0])
    funded.at(MORNING)
    for line in lines[1:]:
        funded(line)
    has(funded.holding(), shares=20, stop=7_000, stop_hit_on=str(T0), stop_hit_level=9_000)
    [alert] = funded("account")["alerts"]
    assert alert.startswith(f"Faller reached its stop of 9,000 on {T0}")
    assert funded(alert.split("`")[1].removeprefix("bokgi "))["alerts"] == []


def test_lowering_the_stop_of_what_is_held_counts_against_the_heat_cap(funded):
    funded.bought("Flat", 900, stop=9_500, fee=0)
    assert "Heat cap" in funded.sees("orders propose Flat --buy 1 --stop 3000", exits=1)
    has(funded.order("propose Flat --buy 1 --stop 5000")["ticket"], heat=[0.0045, 0.0451])


@pytest.mark.parametrize("typed", ["", "--stop 9700"])
@pytest.mark.parametrize(("chosen", "stop"), [("9000", 9_000), ("none", None)])
def test_a_later_part_fill_does_not_undo_the_users_move(funded, typed, chosen, stop):
    funded.order(f"propose Flat --buy 100 {typed}")
    funded.at(MORNING)
    funded.order("fill R1 40 10000")
    funded(f"account stop Flat {chosen}")
    funded.order("fill R1 60 10000")
    has(funded.holding(), shares=100, stop=stop)


def test_a_tickets_own_stop_does_not_replace_one_that_the_holding_has_got_since(funded):
    funded.order("propose Flat --buy 100")
    funded.bought("Flat", 5, stop=9_000)
    funded.at(MORNING)
    funded.order("fill R1 100 10000")
    has(funded.holding(), stop=9_000)
    assert funded("research Flat")["decision"]["holding"]["stop"] == 9_000


def test_an_import_never_lowers_a_stop_and_one_that_is_passed_has_its_alert_at_once(funded, tmp_path):
    funded.bought("Flat", 5, stop=9_500)
    funded.at(MORNING)
    (path := tmp_path / "held.csv").write_text("name,shares,avg price,stop\nFlat,7,10000,9000\nFaller,3,10000,9000\n")
    assert "the higher stands: 9,500" in funded.sees(f"account import {path} --add")
    holdings = funded("account")["holdings"]
    assert [(held["stop"], held["stop_hit_on"]) for held in holdings] == [(9_500, None), (9_000, str(T0))]


@settings(derandomize=True)
@given(st.lists(st.tuples(st.integers(1, 99), st.none() | st.integers(5_000, 9_999)), min_size=1, max_size=8))
def test_a_stored_books_stop_is_never_below_the_average_that_it_used_to_show(purchases):
    fills = [replace(old_fill(str(n), stop), shares=Decimal(shares)) for n, (shares, stop) in enumerate(purchases)]
    average = 0
    held = 0
    for shares, stop in purchases:
        if stop:
            average = ((average or stop) * held + stop * shares) / (held + shares)
        held += shares
    assert (replay_entries(fills).positions[CODES["Flat"]].stop or 0) >= round(average, 6)
