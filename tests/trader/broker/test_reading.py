"""`bokgi broker status` and `sync`, against a stand-in for KIS."""

import datetime as dt
import logging
import random

import pytest

from bokgi.app.brokers import BrokerWatch, connect
from bokgi.gateway.notify.notifier import NoteFinder
from bokgi.lib.records.account.entries import entries_of
from bokgi.trader.broker.sync import sync_book
from tests.support.hand_made import T0, day
from tests.support.kis_broker import ACCOUNT, failure, once, success
from tests.support.vendor_server import SECRET, Response
from tests.trader.broker.conftest import FLAT, SECOND, THIRD, approved, at, book_shares, desk_of, state_of
from tests.trader.market import CODES, has


def phone(user):
    return " ".join(line for note in NoteFinder(desk_of(user), "telegram").notes() for line in note.lines)


def right(kind, code, record_date, **more):
    fields = {"rght_type_cd": f"{kind:02}", "shtn_pdno": code, "bass_dt": f"{record_date:%Y%m%d}", "cblc_qty": "100"}
    return fields | {"last_alct_amt": "0", "tax_amt": "0", "cash_dfrm_dt": ""} | more


def test_status_compares_every_page_and_changes_nothing(kis, funded):
    funded.bought("Flat", 10)
    funded.bought("Winner", 5)
    for code, shares in ((FLAT, 10), (CODES["Loner"], 0), (SECOND, 7), (THIRD, 0), (CODES["Winner"], 3)):
        kis.hold(code, shares, 10_000)
    before = entries_of(funded.desk.journal, "real")
    found = funded("broker status")["differences"]
    assert [(item["code"], item["book"], item["broker"]) for item in found] == [(CODES["Winner"], 5, 3), (SECOND, 0, 7)]
    assert entries_of(funded.desk.journal, "real") == before


def test_a_first_sync_opens_the_book_without_counting_todays_fills_twice(kis, user):
    user.at(at("10:00"))
    kis.hold(SECOND, 100, 9_000)
    order = kis.place(FLAT, "buy", 30, 10_000)
    kis.fill(order, 10, 10_000)
    has(user("broker sync"), differences=[], linked=True, book_cash=kis.cash)
    has(user("account")["holdings"][0], code=SECOND, shares=100, cost=900_000)
    kis.fill(order, 20, 9_990)
    has(user("broker sync"), differences=[], book_cash=kis.cash)
    assert (book_shares(user), user("broker sync")["entries"]) == ({SECOND: 100, FLAT: 30}, [])


def test_a_book_that_was_kept_by_hand_gains_only_what_it_lacks(kis, funded):
    funded.bought("Flat", 10, on=-3)
    kis.hold(FLAT, 10, 10_000)
    kis.hold(SECOND, 5, 8_000)
    funded.at(at("10:00"))
    kis.fill(kis.place(FLAT, "sell", 4, 10_000, exchange="NXT"), 4, 10_000)
    added = funded("broker sync")["entries"]
    assert [(entry["code"], entry["side"], entry["shares"]) for entry in added] == [
        (SECOND, "buy", 5),
        (FLAT, "sell", 4),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_however_fills_and_syncs_interleave_the_book_ends_equal_to_the_broker(seed, kis, user):
    chance = random.Random(seed)
    kis.hold(FLAT, 1_000, 10_000)
    desk = desk_of(user)
    with connect("real", desk) as connection:
        sync_book(connection, desk)
        for offset in (1, 2):
            user.at(at("10:00", day(offset)))
            orders = [kis.place(FLAT, chance.choice(["buy", "sell"]), 50, 10_000) for _ in range(3)]
            for _ in range(8):
                order = chance.choice(orders)
                kis.fill(order, chance.randint(0, order.open), chance.randrange(9_900, 10_100, 10))
                if chance.random() < 0.3:
                    sync_book(connection, desk)
    status = user("broker sync")
    assert (status["differences"], book_shares(user)) == ([], kis.shares())
    # The fee and the tax are rounded on other lumps than the broker's.
    assert abs(status["book_cash"] - kis.cash) < 32


def test_a_trade_that_the_user_typed_is_not_booked_again_and_a_reversed_one_does_not_return(kis, user):
    user("broker sync")
    user.at(at("10:00"))
    order = kis.place(FLAT, "buy", 30, 10_000)
    kis.fill(order, 10, 10_000)
    user("account buy Flat 10 10000")
    assert user("broker sync")["entries"] == []
    kis.fill(order, 5, 9_990)
    [fill] = user("broker sync")["entries"]
    has(fill, shares=5, price=9_990)
    user(f"account reverse {fill['id']}")
    has(user("broker sync"), entries=[], differences=[{"code": FLAT, "name": "Flat", "book": 10, "broker": 15}])


def test_a_ticket_that_was_typed_into_the_app_is_filled_with_its_stop(kis, user):
    user("broker sync")
    approved(user)
    user.at(at("10:00"))
    kis.fill(kis.place(FLAT, "buy", 100, 10_100), 100, 10_000)
    user("broker sync")
    assert (state_of(user)["state"], user.holding()["stop"]) == ("filled", 9_500)
    assert "Bought 100 of Flat at 10,000 won" in phone(user)


def test_fills_of_a_long_absence_are_found_under_both_transaction_ids(kis, user):
    user("broker sync")
    for offset in (1, 70):
        user.at(at("10:00", day(offset)))
        kis.fill(kis.place(FLAT, "buy", 10, 10_000), 10, 10_000)
    assert [entry["date"] for entry in user("broker sync")["entries"]] == [str(day(1)), str(day(70))]


def test_a_dividend_comes_once_when_it_is_paid_and_not_beside_the_users_own(kis, funded):
    for name in ("Flat", "Second", "Third"):
        funded.bought(name, 100, on=-20)
        kis.hold(CODES[name], 100, 10_000)
    paid = {"last_alct_amt": "50000", "tax_amt": "7700", "cash_dfrm_dt": f"{day(2):%Y%m%d}"}
    earlier = paid | {"cash_dfrm_dt": f"{day(-1):%Y%m%d}"}
    kis.rights = [
        right(3, FLAT, day(-5), **paid),
        right(3, SECOND, day(-5), **paid),
        right(3, THIRD, day(-5), **earlier),
    ]
    assert funded("broker sync")["entries"] == []
    funded.at(at("18:00", day(2)))
    funded("account dividend Second 50000")
    [payment] = funded("broker sync")["entries"]
    has(payment, code=FLAT, amount=50_000, tax=7_700, date=str(day(2)), ex_date=str(day(-6)))
    assert funded("broker sync")["entries"] == []


def test_bonus_shares_answer_the_books_question_only_with_the_brokers_word(kis, funded):
    bonus = CODES["Bonus"]
    funded.bought("Bonus", 100, on=-20)
    kis.hold(bonus, 125, 8_000)
    assert funded("broker sync")["differences"] != []
    kis.rights = [right(2, f"A{bonus}", T0)]
    has(funded("broker sync"), differences=[])
    has(funded.holding(), shares=125, questions=[])


def test_a_difference_freezes_buying_that_stock_alone_and_is_said_until_it_is_mended(kis, user):
    kis.hold(FLAT, 10, 10_000)
    user("broker sync")
    kis.hold(FLAT, 14, 10_000)
    user("broker sync")
    said = "the book has 10 shares and the broker 14"
    assert said in user.order("propose Flat --buy 5", exits=1)["message"]
    assert said in user.sees("account")
    assert said in phone(user)
    assert said in user.sees("plan")
    assert {user.order(f"propose {terms}")["state"] for terms in ("Second --buy 5", "Flat --sell 5")} == {"proposed"}
    user("orders reject R3")
    user("account buy Flat 4 10000")
    user("broker sync")
    assert (user.order("propose Flat --buy 5")["state"], said in phone(user)) == ("proposed", False)


def test_throttling_an_expired_token_and_a_changed_list_are_ridden_out(kis, user):
    for code in (FLAT, SECOND, THIRD):
        kis.hold(code, 10, 10_000)
    user("broker status")
    kis.expire_token()
    troubles = iter([failure("EGW00201", 500), failure("EGW00215", 500), None, failure("SYDB0050")])
    kis.before = lambda name: next(troubles, None) if name == "inquire-balance" else None
    assert len(user("broker sync")["entries"]) == 4
    assert book_shares(user) == kis.shares()


@pytest.mark.parametrize(
    "trouble",
    [
        failure("SYDB0050"),
        failure("", 500),
        success(),
        success(output1=[], output2=[]),
        success(output1=[{"pdno": "000020"}], output2=[{"prvs_rcdl_excc_amt": "1"}]),
        success({"tr_cont": "M"}, output1=[], output2=[{"prvs_rcdl_excc_amt": "1"}], ctx_area_nk100="2"),
        Response("<html>점검 중</html>"),
        Response(success(output1=[]).body, cut=True),
    ],
    ids=["changing", "no code", "no list", "no totals", "no shares", "endless", "a page", "cut off"],
)
def test_a_failed_or_partial_reply_is_never_an_empty_account(trouble, kis, user):
    for code in (FLAT, SECOND, THIRD):
        kis.hold(code, 10, 10_000)
    kis.before = lambda name: trouble if kis.server.requests[-1].query.get("CTX_AREA_NK100") else None
    for action in ("status", "sync"):
        assert "no usable answer" in user.is_refused(f"broker {action}", exits=1)


def test_a_fill_between_the_orders_and_the_balance_is_no_difference(kis, user):
    user("broker sync")
    user.at(at("10:00"))
    order = kis.place(FLAT, "buy", 10, 10_000)
    kis.before = lambda name: kis.fill(order, order.open, 10_000) if name == "inquire-balance" else None
    has(user("broker sync"), differences=[])
    assert book_shares(user) == {FLAT: 10}


def test_a_reading_that_another_process_has_overtaken_is_dropped(kis, user):
    user("broker sync")
    user.at(at("10:00"))
    desk = desk_of(user)

    def overtake(name):
        if name == "period-rights":
            kis.before = lambda name: None
            kis.fill(kis.place(FLAT, "buy", 10, 10_000), 10, 10_000)
            with connect("real", desk) as other:
                sync_book(other, desk)

    kis.before = overtake
    with connect("real", desk) as connection:
        assert sync_book(connection, desk)[0] == []
    assert "frozen" not in user.sees("account")


def test_rights_that_cannot_be_read_hold_up_no_fill(kis, user):
    kis.hold(FLAT, 10, 10_000)
    kis.before = once("period-rights", failure("OPSQ2001"))
    synced = user("broker sync")
    assert (book_shares(user), "could not be read" in synced["alerts"][0]) == ({FLAT: 10}, True)


def test_a_server_syncs_by_the_clock_and_says_when_it_cannot_without_a_secret(kis, user, caplog):
    watch = BrokerWatch("real", desk_of(user))
    user.at(at("10:00"))
    watch.tend()
    kis.fill(kis.place(FLAT, "buy", 10, 10_000), 10, 10_000)
    held = []
    for time in ("10:05", "10:10"):
        user.at(at(time))
        watch.tend()
        held.append(book_shares(user))
    assert held == [{}, {FLAT: 10}]

    kis.before = lambda name: failure("OPSQ2000", text=f"계좌 {ACCOUNT} {SECRET}kis 오류")
    with caplog.at_level(logging.DEBUG):
        for minute in range(3):
            assert "has not been read" not in phone(user)
            user.at(at("11:00") + dt.timedelta(minutes=minute))
            watch.tend()
    assert "has not been read" in phone(user)
    written = [phone(user), repr([vars(record) for record in caplog.records]), user.is_refused("broker sync", exits=1)]
    written += [repr(entries_of(user.desk.journal, "real")), repr(desk_of(user).settings)]
    assert not [text for text in written if ACCOUNT[:8] in text or SECRET in text]
    kis.before = lambda name: None
    user("broker sync")
    assert "has not been read" not in user.sees("account")


def test_another_account_is_not_mixed_into_a_linked_book(kis, user, set_env):
    user("broker sync")
    set_env({"BOKGI_KIS_ACCOUNT": "1111111101"})
    assert "linked to another account" in user.is_refused("broker sync")
    user("broker unlink")
    assert "not linked" in user.is_refused("broker unlink")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"BOKGI_KIS_ACCOUNT": "8765432"}, "ten digits"),
        ({"BOKGI_KIS_ACCOUNT": "", "BOKGI_KIS_SECRET": ""}, "set BOKGI_KIS_SECRET, BOKGI_KIS_ACCOUNT"),
        ({"BOKGI_KIS_URL": "", "BOKGI_OFFLINE": "1"}, "not called while offline"),
        ({"BOKGI_BROKER_ORDERS": "mock"}, "BOKGI_KIS_MOCK_KEY"),
    ],
)
def test_a_wrong_setting_is_named_before_any_call(settings, complaint, kis, user, set_env):
    set_env(settings)
    error = user.is_refused("broker status")
    assert (complaint in error, "8765432" in error, kis.server.requests) == (True, False, [])


@pytest.mark.parametrize("fault", ["an order has gone", "a fill has no amount", "no word of more pages"])
def test_a_list_that_cannot_be_right_fails_the_sync_and_books_nothing(fault, kis, user, monkeypatch):
    user("broker sync")
    user.at(at("09:05"))
    kis.fill(kis.place(FLAT, "buy", 10, 10_000), 10, 10_000)
    user("broker sync")
    kis.fill(kis.place(FLAT, "buy", 5, 10_000), 5, 10_000)
    if fault == "an order has gone":
        del kis.orders[0]
    elif fault == "a fill has no amount":
        kis.orders[1].amount = 0
    else:
        page = kis._page
        monkeypatch.setattr(kis, "_page", lambda *given, **more: Response(page(*given, **more).body))
    user("broker sync", exits=1)
    assert book_shares(user) == {FLAT: 10}


def test_a_typed_trade_is_counted_once_beside_opening_holdings_and_after_its_synced_parts(kis, user):
    user.at(at("09:05"))
    kis.fill(kis.place(FLAT, "buy", 50, 10_000), 50, 10_000)
    user("broker sync")
    kis.fill(kis.place(FLAT, "buy", 30, 10_000), 30, 10_000)
    user("account buy Flat 30 10000")
    order = kis.place(THIRD, "buy", 100, 10_000)
    for part in (30, 70):
        kis.fill(order, part, 10_000)
        user("broker sync")
    assert "already on record" in user("account buy Third 100 10000", exits=2)["error"]
    assert book_shares(user) == kis.shares()
