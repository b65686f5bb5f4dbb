"""From an approved ticket to the broker and back into the book."""

import datetime as dt
import io

import pytest
from litestar.testing import TestClient

from bokgi.app.brokers import BrokerWatch, connect
from bokgi.domain.errors import BokgiError
from bokgi.trader.orders import approve, load_order
from tests.support.hand_made import day
from tests.support.kis_broker import KisLedger, failure, once, success
from tests.support.vendor_server import Response
from tests.support.web import ADDRESS, BEARER, TOKEN, app_of, log_in, submit
from tests.trader.broker.conftest import FLAT, SECOND, approved, at, book_shares, desk_of, state_of
from tests.trader.broker.test_reading import phone
from tests.trader.market import CODES, has


def test_a_ticket_goes_from_the_plan_to_the_book_with_nothing_typed(live, user):
    faller = CODES["Faller"]
    user.bought("Faller", 100, on=-5, stop=9_000)
    live.hold(faller, 100, 10_000)
    live.quotes[faller] = {"stck_prpr": "7950", "stck_sdpr": "8000"}
    [order] = (order for order in user("orders propose --plan")["orders"] if order["ticket"]["code"] == faller)
    assert "Do not type it" in user.sees(f"orders approve {order['id']}")
    watch = BrokerWatch("real", desk_of(user))

    def round_at(time):
        user.at(at(time))
        watch.tend()
        return state_of(user, order["id"])["state"]

    assert (round_at("08:59"), live.orders) == ("approved", [])
    live.expire_token()
    live.before = once("inquire-price", failure("EGW00201", 500))
    assert round_at("09:00") == "sent"
    [placed] = live.orders
    assert (placed.code, placed.side, placed.shares, placed.limit) == (faller, "sell", 100, order["ticket"]["limit"])
    live.fill(placed, 30, 7_950)
    assert round_at("09:01") == "part-filled"
    live.fill(placed, 70, 7_900)
    assert (round_at("09:02"), book_shares(user)) == ("filled", {SECOND: 100})
    assert all(line in phone(user) for line in ("Sold 30 of Faller at 7,950 won", "Sold 70 of Faller at 7,900 won"))


@pytest.mark.parametrize("mode", [None, "off", "real", "mock"])
def test_with_a_real_key_nothing_is_sent_unless_real_orders_are_set_and_confirmed(mode, kis, user, set_env):
    set_env({"BOKGI_BROKER_ORDERS": mode} if mode else {})
    user("broker sync --account real")
    assert not approved(user)["to_send"]
    user.at(at("09:05"))
    BrokerWatch("real", desk_of(user)).tend()
    assert "may only read" in user.is_refused("broker send --account real")
    with connect("real", desk_of(user)) as connection, pytest.raises(BokgiError, match="may only read"):
        connection.broker.send(load_order("R1", user.desk).ticket)
    kis.place(FLAT, "buy", 10, 9_000)
    user("halt")
    user("orders cancel R1")
    assert kis.posts() == []
    assert all(call.headers.get("tr_id", "R").endswith("R") for call in kis.server.requests)


def test_real_orders_take_the_setting_a_link_and_the_phrase(kis, user, set_env, monkeypatch):
    def confirm(typed, exits):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{typed}\n"))
        return user.sees("broker confirm --json", exits)

    assert "BOKGI_BROKER_ORDERS=real" in confirm("send real orders", 2)
    set_env({"BOKGI_BROKER_ORDERS": "real"})
    assert "not linked" in confirm("send real orders", 2)
    user("broker sync")
    assert "not the phrase" in confirm("yes", 2)
    assert not user("broker status")["sends_orders"]
    confirm("send real orders", 0)
    assert user("broker status")["sends_orders"]
    user("broker unlink")
    assert not user("broker sync")["sends_orders"]


def test_only_what_a_person_approved_for_sending_is_sent(live, user, set_env):
    set_env({"BOKGI_BROKER_ORDERS": "off"})
    approved(user)
    set_env({"BOKGI_BROKER_ORDERS": "real"})
    user("orders propose Third --buy 10")
    by_program = approve(user.order("propose Loner --buy 10")["id"], desk_of(user))
    too_large = approved(user, "Winner --buy 500")
    assert by_program.reasons[1].key == "broker.approved_by_program"
    assert "will not send it. It is over the cap of 5,000,000 won" in too_large["message"]
    user.at(at("09:05"))
    assert (user("broker send")["orders"], live.posts()) == ([], [])


def test_the_web_desk_sends_what_a_browser_approved_and_not_what_a_token_did(live, user, set_env):
    set_env({"BOKGI_GATEWAY_TOKEN": TOKEN})
    for name in ("Flat", "Third", "Loner"):
        user(f"orders propose {name} --buy 10")
    with TestClient(app_of(desk_of(user)), ADDRESS) as client:
        client.post("/api/orders/R1/approve", headers=BEARER)
        client.post("/actions/approve", data={"order": "R2"}, headers=BEARER)
        log_in(client)
        submit(client, "approve", order="R3")
    user.at(at("09:05"))
    assert [order["id"] for order in user("broker send")["orders"]] == ["R3"]
    assert [state_of(user, name)["state"] for name in ("R1", "R2")] == ["approved"] * 2


def test_the_practice_account_has_its_own_host_ids_and_book(kis, user, set_env):
    practice = KisLedger(kis.server, kis.today, real=False)
    practice.cash = 50_000_000
    set_env({**practice.environment(), "BOKGI_BROKER_ORDERS": "mock"})
    has(user("broker sync"), book="mock", sends_orders=True)
    approved(user, "Flat --buy 100 --account mock")
    user.at(at("09:05"))
    user("broker send")
    practice.fill(practice.orders[0], 100, 10_000)
    has(user("broker sync"), differences=[], book_cash=practice.cash)
    assert (book_shares(user, "mock"), user("account --all")["holdings"]) == ({FLAT: 100}, [])
    assert ([call.headers["tr_id"] for call in practice.posts()], kis.server.calls("kis")) == (["VTTC0012U"], [])
    assert "Practice account: Bought 100 of Flat" in phone(user)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda kis: kis.quotes.update({FLAT: {"stck_prpr": "9400"}}), "below its stop"),
        (lambda kis: kis.quotes.update({FLAT: {"stck_prpr": "9900", "stck_sdpr": "9700"}}), "corporate action"),
        (lambda kis: kis.quotes.update({FLAT: {"iscd_stat_cls_code": "58"}}), "halted"),
        (lambda kis: kis.quotes.update({FLAT: {"iscd_stat_cls_code": "51"}}), "dministrative"),
        (lambda kis: setattr(kis, "buyable", 1_010_000), "without borrowing"),
        (lambda kis: kis.place(FLAT, "buy", 100, 10_100), "in your broker's app today"),
        (lambda kis: kis.hold(FLAT, 3, 10_000), "frozen"),
    ],
    ids=["stop", "base", "halt", "designation", "buyable", "own order", "difference"],
)
def test_the_gate_is_asked_again_with_what_the_broker_says_now(change, why, live, user):
    approved(user)
    user.at(at("09:05"))
    change(live)
    assert why in user("broker send", exits=1)["orders"][0]["message"]
    assert (live.posts(), "R1 Flat: It was not sent." in phone(user)) == ([], True)


def test_sales_go_first_and_the_days_cap_counts_both_sides(live, user, set_env):
    set_env({"BOKGI_BROKER_DAY_KRW": "2500000"})
    for terms in ("Flat --buy 100", "Third --buy 100", "Second --sell 100"):
        approved(user, terms)
    user.at(at("09:05"))
    sent = user("broker send")["orders"]
    assert [(order["id"], order["state"]) for order in sent] == [("R3", "sent"), ("R1", "sent"), ("R2", "rejected")]
    assert "day's cap" in sent[2]["message"]


def test_a_purchase_waits_for_the_cash_of_a_sale_that_is_under_way(live, user):
    approved(user)
    approved(user, "Second --sell 100")
    live.cash = 100_000
    user.at(at("09:05"))
    assert [order["state"] for order in user("broker send")["orders"]] == ["sent", "approved"]
    live.fill(live.orders[0], 100, 10_000)
    assert [order["state"] for order in user("broker send")["orders"]] == ["sent"]


@pytest.mark.parametrize("refusal", [failure("APBK0952", text="부족"), failure("EGW00201", 500), failure("40910000")])
def test_a_refused_order_is_rejected_with_the_brokers_word_and_never_tried_again(refusal, live, user):
    approved(user)
    user.at(at("09:05"))
    live.before = once("order-cash", refusal)
    assert refusal.body["msg_cd"] in user("broker send", exits=1)["orders"][0]["message"]
    user("broker send")
    assert (len(live.posts()), "The broker refused it" in phone(user)) == (1, True)


LOST = {
    "hang": Response(hang=True),
    "cut": Response(success(output={"ODNO": "1"}).body, cut=True),
    "timeout": failure("EGW00301"),
    "strange code": failure("SYDB0099"),
    "no code": failure("", 500),
    "no number": success(output={}),
    "page": Response("<html></html>", 502),
}


@pytest.mark.parametrize("lost", LOST)
def test_an_order_whose_answer_is_lost_is_found_among_the_days_orders(lost, live, user):
    approved(user)
    user.at(at("09:05"))
    # The same terms, from before, and cancelled.
    live.place(FLAT, "buy", 100, 10_100, open=0)
    live.after = once("order-cash", LOST[lost])
    user("broker send", exits=1)
    assert state_of(user)["state"] == "unknown"
    live.fill(live.orders[1], 40, 10_000)
    user("broker send")
    has(state_of(user), state="part-filled", number="0000000002")
    assert (len(live.posts()), user("account")["holdings"][1]["stop"]) == (1, 9_500)


@pytest.mark.parametrize(("twins", "said"), [(0, "shows no such order"), (2, "shows several orders like it")])
def test_with_no_match_or_several_the_order_goes_to_the_person(twins, said, live, user):
    approved(user)
    approved(user, "Flat --buy 50 --limit 10100 --stop 9500")
    user.at(at("09:05"))
    live.before = once("order-cash", failure("EGW00302"))
    user("broker send", exits=1)
    for _ in range(twins):
        live.place(FLAT, "buy", 100, 10_100)
    user.at(at("09:06"))
    user("broker send")
    assert [order["state"] for order in user("orders list")["orders"]] == ["unknown", "approved"]
    assert (said in phone(user), len(live.posts())) == (True, 1)
    assert user.order("reject R1")["state"] == "rejected"


def test_an_order_that_shows_up_after_the_person_gave_it_up_is_cancelled(live, user):
    approved(user)
    user.at(at("09:05"))
    live.before = once("order-cash", failure("EGW00302"))
    user("broker send", exits=1)
    user("orders reject R1")
    late = live.place(FLAT, "buy", 100, 10_100)
    user("broker send")
    assert (late.open, state_of(user)["state"]) == (0, "rejected")


def test_cancelling_ends_the_rest_of_an_order_even_after_it_was_amended_in_the_app(live, user):
    approved(user)
    user.at(at("09:05"))
    user("broker send")
    live.fill(live.orders[0], 10, 10_000)
    live.fill(live.amend(live.orders[0], 10_150), 20, 10_150)
    has(user.order("cancel R1"), state="part-filled", filled_shares=30, is_open=False)
    assert (sum(order.open for order in live.orders), book_shares(user)[FLAT]) == (0, 30)
    assert "70 shares of it were cancelled" in phone(user)


def test_rejecting_a_placed_order_leaves_it_open_until_the_broker_has_cancelled_it(live, user):
    approved(user)
    user.at(at("09:05"))
    user("broker send")
    assert user.order("reject R1")["is_open"]
    BrokerWatch("real", desk_of(user)).tend()
    assert (state_of(user)["state"], live.orders[0].open) == ("rejected", 0)


def test_the_kill_switch_cancels_the_desks_purchases_and_holds_the_rest_back(live, user):
    approved(user)
    approved(user, "Second --sell 50")
    user.at(at("09:05"))
    user("broker send")
    approved(user, "Third --buy 10")
    own = live.place(CODES["Loner"], "buy", 5, 9_000)
    user("halt")
    user("broker send")
    assert [order["state"] for order in user("orders list")["orders"]] == ["rejected", "sent", "approved"]
    assert (live.orders[0].open, live.orders[1].open, own.open) == (50, 0, 5)


def test_the_kill_switch_is_on_and_says_so_when_the_broker_cannot_be_reached(live, user):
    approved(user)
    user.at(at("09:05"))
    user("broker send")
    live.before = lambda name: failure("", 500)
    assert "The kill switch is on, but" in user("halt", exits=1)["error"]
    assert user("account")["halted"]


@pytest.mark.parametrize(
    ("rejected", "state", "said"), [(100, "rejected", "exchange rejected"), (0, "expired", "unfilled")]
)
def test_an_order_that_ends_unfilled_is_closed_by_the_brokers_word(rejected, state, said, live, user):
    approved(user)
    user.at(at("09:05"))
    user("broker send")
    live.orders[0].rejected = rejected
    live.orders[0].open -= rejected
    user.at(at("08:00", day(2)))
    user("broker sync")
    assert (state_of(user)["state"], said in phone(user)) == (state, True)


def test_a_ticket_is_not_sent_into_the_closing_auction_and_its_lapse_is_said(live, user):
    approved(user)
    user.at(at("15:20"))
    assert user("broker send")["orders"] == []
    user.at(at("15:20") + dt.timedelta(hours=1))
    user("broker sync")
    assert (live.posts(), "R1 Flat: Its session closed before it could be sent" in phone(user)) == ([], True)


def test_an_order_typed_after_the_person_looked_and_gave_up_is_not_the_desks_to_cancel(live, user):
    approved(user)
    user.at(at("09:05"))
    live.before = once("order-cash", failure("EGW00301", 500))
    assert "Order R1 was sent and got no usable answer" in user("broker send", exits=1)["error"]
    user.at(at("09:10"))
    user("broker sync")
    assert "the broker never confirmed it" in user.sees("orders reject R1")
    own = live.place(FLAT, "buy", 100, 10_100)
    user("broker send")
    assert (own.open, len(live.posts())) == (100, 1)


def test_the_kill_switch_cancels_without_a_balance_and_names_an_order_that_it_cannot_tell(live, user):
    approved(user)
    approved(user, "Third --buy 10")
    user.at(at("09:05"))
    live.after = lambda name: failure("SYDB0099") if name == "order-cash" and len(live.orders) == 2 else None
    user("broker send", exits=1)
    live.place(CODES["Third"], "buy", 10, live.orders[1].limit)
    live.before = lambda name: failure("OPSQ2001") if name == "inquire-balance" else None
    user("halt", exits=1)
    assert live.orders[0].open == 0
    live.before = live.after = lambda name: None
    assert "may still be open at the broker: R2." in user("halt", exits=1)["error"]
    user.at(at("20:00"))
    user("broker sync")
    assert "unfilled" not in phone(user)


def test_one_stocks_unreadable_quote_holds_up_no_other_ticket(live, user):
    approved(user)
    approved(user, "Third --buy 10")
    user.at(at("09:05"))
    live.quotes[FLAT] = {"stck_sdpr": ""}
    user("broker send", exits=1)
    assert [state_of(user, name)["state"] for name in ("R1", "R2")] == ["approved", "sent"]


def test_a_placed_order_is_not_ended_by_a_program_nor_filled_by_hand(live, user, set_env):
    set_env({"BOKGI_GATEWAY_TOKEN": TOKEN})
    approved(user, "Second --sell 100")
    user.at(at("09:05"))
    user("broker send")
    with TestClient(app_of(desk_of(user)), ADDRESS) as client:
        assert client.post("/api/orders/R1/reject", headers=BEARER).status_code == 400
    assert "read from the broker" in user("orders fill R1 100 10000", exits=2)["error"]
    user("broker send")
    assert live.orders[0].open == 100
