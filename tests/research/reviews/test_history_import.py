"""A broker's history goes into the account: in any layout, once, and whole or not at all."""

import datetime as dt
from decimal import Decimal

import pytest

from bokgi.app.account_import import import_account_file
from bokgi.domain.errors import BadInput
from bokgi.lib.records.account.entries import entries_of
from bokgi.lib.records.account.statement import open_account
from bokgi.lib.text.words import Words
from bokgi.trader.entries import reverse_entry
from bokgi.trader.imports import ImportOptions
from bokgi_contracts.account.book import Exchange, Fill, Payment, Transfer
from tests.research.reviews.market import BOUGHT, FALLER, HALTED, RISER, SPLITTER, trade
from tests.support.hand_made import T0, day
from tests.support.markets import desk_at

# 가나전자 closed at 15,000 on A and at 15,500 on B, and 다라건설 at 15,000 and 13,000.
A, B = BOUGHT, day(-20)
# Ten bought with a fee of 20, and four sold with a fee of 10 and a tax of 120.
ROUND = [(A, "buy", 10, 15_000, -150_020), (B, "sell", 4, 15_500, 61_870)]
LAYOUTS = {
    "newest first, the side inside a word": (
        f"일자,구분,종목번호,수량,가격,수수료,제세금\n{B},장내_매도,A000010,4,15500,10,120\n{A},장내_매수,A000010,10,15000,20,0\n"
    ),
    "a running balance and a net amount": (
        "거래일자,거래명,거래수량,종목명,거래단가,정산금액,통화코드,잔고수량/펀드평가금액\n"
        f'{A},매수_NXT,10,가나전자,"15,000","150,020",KRW,10\n{B},매도_NXT,4,가나전자,"15,500","61,870",KRW,6\n'
    ),
    "side by side, with the holding's average cost": (
        "매매일자,종목명,종목코드,구분,보유수량,매입단가,매수수량,매도단가,매도수량,매수금액,매도금액,수수료,이자,제세금\n"
        f"{B:%Y/%m/%d},가나전자,000010,현금,6,15002,0,15500,4,0,62000,10,0,120\n"
        f"{A:%Y/%m/%d},가나전자,000010,현금,10,15002,10,0,0,150000,0,20,0,0\n"
    ),
    "groups over the titles": (
        "일자,종목명,기간 중 매수,,,기간 중 매도,,,매매비용,손익금액,수익률\n"
        ",,수량,평균단가,매수금액,수량,평균단가,매도금액,,,\n"
        f"{A},가나전자,10,15000,150000,0,0,0,20,0,0\n{B},가나전자,0,0,0,4,15500,62000,130,1862,3.1\n"
        "합계,,10,,150000,4,,62000,150,1862,\n"
    ),
    "a web page with groups": (
        "<table><tr><td>계좌번호<td>123-45</table><table><tr><th rowspan=2>일자<th rowspan=2>종목명<th colspan=2>매수"
        "<th colspan=2>매도<th colspan=2>매매비용<tr><th>수량<th>단가<th>수량<th>단가<th>수수료<th>제세금"
        f"<tr><td>{A}<td>가나전자<td>10<td>15,000<td><td><td>20<td><tr><td>{B}<td>가나전자<td><td><td>4<td>15,500<td>10<td>120"
        "</table>"
    ),
    "two rows a record": (
        "거래내역\n구분,전체,종목,전체\n거래일자,거래종류,수량,거래금액,수수료\n,종목명,단가,정산금액,거래세/농특세\n"
        f"{A:%Y.%m.%d},보통매매 매수,10,150000,20\n,가나전자,15000,150020,0\n"
        f"{B:%Y.%m.%d},보통매매 매도,4,62000,10\n,가나전자,15500,61870,120\n"
    ),
    "the shares and the money apart": (
        "거래일자,거래종류,종목명,수량,단가,거래금액,수수료,제세금합\n"
        f"{A},주식매수입고,가나전자,10,15000,150000,0,0\n{A},주식매수출금,,0,0,150000,20,0\n"
        f"{B},주식매도출고,가나전자,4,15500,62000,10,120\n{B},주식매도입금,,0,0,61870,0,0\n"
    ),
    "settlement beside the trade date, and taxes in parts": (
        "결제일,매매일,매매구분,종목,체결수량,체결단가,수수료,거래세,농특세,제세금,수수료율\n"
        f"{day(-28)},{A} 09:01:02,현금매수,가나전자,10,15000,20,0,0,0,0.015\n"
        f"{day(-18)},{B} 14:00:00,현금매도,가나전자,4,15500,10,30,90,120,0.015\n"
    ),
    "settlement alone": (
        f"결제일자,적요,종목명,수량,단가,결제금액\n{day(-28)},매수,가나전자,10,15000,150020\n{day(-18)},매도,가나전자,4,15500,61870\n"
    ),
    "orders, some never filled": (
        "주문일자,주문구분,정정취소,종목코드,주문수량,주문단가,체결수량,체결단가,수수료,세금\n"
        f"{A},현금매수,,'000010,20,15100,10,15000,20,0\n{A},매수취소,취소,'000010,10,15100,0,0,0,0\n"
        f"{B},매도정정,정정,'000010,4,15500,4,15500,10,120\n"
    ),
    "other words for the sides' figures": (
        "거래날짜,종목명(코드),금일매수주수,금일매수대금,수량(매도),금액(매도),매수비용,매도비용,과세금액\n"
        f"{A},가나전자보통주,10,150000,0,0,20,0,0\n{B},가나전자(000010),0,0,4,62000,0,130,62000\n"
    ),
    "merged dates, short years, units and subtotals": (
        "일자,구분,종목명,수량,단가,수수료,제세금\n,,,(주),(원),(원),(원)\n"
        f"{A:%y/%m/%d},매수,가나전자,10,15000,20,0\n{A:%y/%m/%d},소계,가나전자,10,15000,20,0\n"
        f"{B:%y/%m/%d},입금,,0,0,0,0\n,매도,가나전자,4,15500,10,120\n---\n,,,14,,30,120\n"
    ),
    "named months, and a date that lost its format": (
        f"date,side,code,qty,price,fee,tax\n{A:%d %b %Y},buy,10,10,15000,20,\n"
        f"{(B - dt.date(1899, 12, 30)).days},sell,10,4,15500,10,120\n"
    ),
    "signed shares": (
        f"Date,Symbol,Quantity,Price,Commission,Tax\n{A},000010.KS,10,15000,-20,0\n{B},000010.KS,-4,15500,-10,-120\n"
    ),
    "a side under an unknown title, and the amount net": (
        f'날짜,뭐했나,종목,수량,가격,금액\n{A},B,가나전자,10,15000,"(150,020)"\n{B},S,가나전자,4,15500,"61,870"\n'
    ),
}


@pytest.fixture
def bring(desk, tmp_path):
    def bring(text, kind=None, **options):
        path = tmp_path / ("history.xls" if text.startswith("<") else "history.csv")
        path.write_bytes(text.encode("cp949"))
        return import_account_file(path, ImportOptions(**options), desk, kind=kind)

    return bring


def trades(done):
    return [(e.date, e.side, e.shares, e.price, e.cash) for e in done.entries if isinstance(e, Fill)]


def told(done):
    return " ".join(Words("en").format_field(note, "") for note in done.notes)


def ledger(desk):
    return open_account(desk, "real").ledger()


def held(desk):
    return {code: position.shares for code, position in ledger(desk).positions.items()}


def simple(*rows):
    return "일자,구분,종목명,수량,단가\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


BUY = (A, "매수", "가나전자", 10, 15_000)
SELL = (B, "매도", "가나전자", 10, 15_500)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_trades(layout, bring):
    done = bring(LAYOUTS[layout], dry_run=True)
    assert (done.kind, trades(done)) == ("trades", ROUND)
    assert "shares held" not in told(done)


def test_a_history_is_a_repeat_in_any_other_layout(bring, desk):
    first, *others = LAYOUTS.values()
    bring(first)
    assert [(len(done.entries), done.repeats) for done in map(bring, others)] == [(0, 2)] * len(others)
    assert held(desk) == {RISER: 6}


def test_a_day_traders_journal_is_round_trips_and_leaves_nothing_held(bring, desk):
    bring(
        "종목명,매수평균가,매수수량,매도평균가,매도수량,수수료_제세금,손익금액,매도금액,매수금액,수익률,기준날짜\n"
        f"가나전자,15500,30,15600,30,1000,2000,468000,465000,0.4,{B:%Y%m%d}\n"
        f"다라건설,15000,3,15000,3,100,-100,45000,45001,0,{A:%Y%m%d}\n",
        force=True,
    )
    assert (held(desk), ledger(desk).realised("KRW")) == ({}, 1_899)


def test_a_journal_may_have_both_dates_in_one_row(bring, desk):
    bring(f"종목,수량,매수일,매수가,매도일,매도가\n가나전자,10,{A},15000,{B},15500\n다라건설,3,{B},13000,,\n")
    assert held(desk) == {FALLER: 3}


def test_overlapping_exports_add_each_trade_once_and_identical_trades_both_count(bring, desk):
    assert len(bring(simple(BUY)).entries) == 1
    done = bring(simple(BUY, BUY, SELL))
    assert (len(done.entries), done.repeats, held(desk)) == (2, 1, {RISER: 10})
    assert not bring(simple(SELL, BUY, BUY)).entries


def test_a_typed_trade_is_not_added_again_however_the_file_divides_it(bring, desk):
    trade(desk, "buy", RISER, 15_000, A)
    assert not bring(simple((*BUY[:3], 4, 15_000), (*BUY[:3], 6, 15_000))).entries
    assert "E1" in told(bring(f"일자,구분,종목명,수량,단가,수수료\n{A},매수,가나전자,10,15000,999\n"))


def test_a_typed_trade_that_differs_is_queried(bring, desk):
    typed = trade(desk, "buy", RISER, 15_000, A, shares=9)
    with pytest.raises(BadInput, match=r"Row 2: .*E1, 9 at 15,000.*--add"):
        bring(simple(BUY))
    assert "the file does not: E1" in told(bring(simple(BUY), add=True, dry_run=True))
    reverse_entry(typed.id, desk)
    bring(simple(BUY))
    assert held(desk) == {RISER: 10}


def test_a_sale_needs_an_earlier_holding_and_says_how_to_give_it(bring, desk):
    with pytest.raises(BadInput, match=r"(?s)Row 2: That would sell 10 of 가나전자.*needs an earlier holding"):
        bring(simple(SELL, (A, "매수", "다라건설", 1, 15_000)))
    assert entries_of(desk.journal, "real") == []
    bring("종목명,보유수량,평균단가\n가나전자,25,12000\n", day=day(-31))
    bring(simple(SELL))
    assert held(desk) == {RISER: 15}


def test_a_trade_that_a_list_of_holdings_took_in_is_not_added_to_it(bring):
    bring("종목명,보유수량,평균단가\n가나전자,10,15002\n", day=T0)
    with pytest.raises(BadInput, match="takes in this trade"):
        bring(simple(BUY))


def test_a_days_sale_may_stand_before_its_purchase_only_if_shares_were_held(bring):
    late_buy = (B, "매수", "가나전자", 10, 15_500)
    assert [row[1] for row in trades(bring(simple(SELL, late_buy), dry_run=True))] == ["buy", "sell"]
    assert [row[1] for row in trades(bring(simple(BUY, SELL, late_buy)))] == ["buy", "sell", "buy"]


def test_a_split_in_the_history_counts_once(bring, desk):
    done = bring(
        simple(
            (A, "매수", SPLITTER, 10, 15_000),
            (day(-20), "액면분할출고", SPLITTER, 10, 0),
            (day(-20), "액면분할입고", SPLITTER, 20, 0),
            (day(-10), "분할매도", SPLITTER, 15, 7_500),
            (day(-10), "감자출고", "가나전자", 1, 0),
        )
    )
    assert held(desk) == {SPLITTER: 5}
    assert "applies it by itself. Rows: 3, 4." in told(done)
    assert "`bokgi account split`. Rows: 6." in told(done)


@pytest.mark.parametrize(
    ("rows", "shares"),
    [
        ([("액면병합출고", RISER, 10), ("액면병합입고", RISER, 3)], {RISER: 3}),
        ([("무상주입고", RISER, 7)], {RISER: 17}),
        ([("합병출고", RISER, 10), ("합병입고", FALLER, 4)], {FALLER: 4}),
        ([("회사분할출고", RISER, 10), ("회사분할입고", RISER, 6), ("회사분할입고", FALLER, 3)], {RISER: 10}),
        ([("신주인수권입고", RISER, 2)], {RISER: 10}),
    ],
)
def test_an_action_that_the_lake_lacks_is_taken_from_rows_that_have_one_reading(rows, shares, bring, desk):
    text = simple(BUY, *((B, *row, 0) for row in rows))
    assert ("knows no ratio" in told(bring(text))) == (shares == {RISER: 10})
    assert held(desk) == shares
    assert not bring(text).entries


CASH = (
    "거래일자,거래구분,적요,종목명,수량,단가,거래금액,수수료,소득세,지방소득세,정산금액,외화거래금액,환율,예수금잔고\n"
    f"{A},입금,은행이체입금,이자영,,,1000000,,,,1000000,,,1000000\n"
    f"{A},매수,,가나전자,10,15000,150000,20,,,150020,,,849980\n"
    f"{B},입금,배당금(원천징수),가나전자,10,,10000,,1400,140,8460,,,858440\n"
    f"{B},입금,예탁금이용료,,,,500,,70,0,430,,,858870\n"
    f"{B},출금,신용이자,,,,300,,,,300,,,858570\n"
    f"{B},출금,배당소득세,,,,0,,100,10,110,,,858460\n"
    f"{B},출금,이체출금,,,,50000,500,,,50500,,,807960\n"
    f"{B},환전,외화매수,,,,140000,,,,140000,100,1400,667960\n"
    f"{B},,해외주식배당금,NVDA,,,,,,,,2.5,,\n"
)


def test_movements_of_cash_reach_the_brokers_balance_and_are_added_once(bring, desk):
    done = bring(CASH)
    assert ledger(desk).cash == {"KRW": 667_960, "USD": Decimal("102.5")}
    assert [(e.kind, e.amount, e.tax, e.code) for e in done.entries if isinstance(e, Payment)] == [
        ("dividend", 10_000, 1_540, RISER),
        ("interest", 500, 70, None),
        ("fee", -300, 0, None),
        ("tax", -110, 0, None),
        ("fee", -500, 0, None),
        ("dividend", Decimal("2.5"), 0, "NVDA"),
    ]
    assert [e.amount for e in done.entries if isinstance(e, Transfer)] == [1_000_000, -50_000]
    assert not done.notes
    assert not bring(CASH).entries


def test_balances_that_the_account_does_not_reach_are_named(bring):
    notes = told(bring(f"거래일자,구분,종목명,수량,단가,잔고수량,예수금\n{A},매수,가나전자,10,15000,40,7000\n"))
    assert "the file shows 40 shares held in row 2, and the account has 10" in notes
    assert "7,000" in notes


def test_an_exchange_may_take_two_rows(bring):
    text = f"일자,구분,통화,입금액,출금액\n{A},환전,KRW,,140000\n{A},환전,USD,100,\n{B},이체,KRW,,5000\n"
    exchange, transfer = bring(text).entries
    assert exchange == Exchange(id="E1", date=A, won=-140_000, dollars=100)
    assert transfer.amount == -5_000


def test_a_us_brokers_history_is_in_dollars(bring, desk):
    bring(
        "Date,Action,Symbol,Description,Quantity,Price,Fees & Comm,Amount\n"
        f"{day(-1):%m/%d/%Y},NRA Tax Adj,NVDA,NVIDIA CORP,,,,-$0.15\n"
        f"{day(-1):%m/%d/%Y},Qualified Dividend,NVDA,NVIDIA CORP,,,,$1.00\n"
        f"{day(-2):%m/%d/%Y},Sell,NVDA,NVIDIA CORP,0.5,$100.00,$0.02,$49.98\n"
        f"{day(-3):%m/%d/%Y},Buy,NVDA,NVIDIA CORP,2.5,$100.10,,-$250.25\n"
        f'{day(-13):%m/%d/%Y},MoneyLink Transfer,,Tfr BANK,,,,"$1,000.00"\n'
        "Transactions Total,,,,,,,$800.58\n"
    )
    assert (held(desk), ledger(desk).cash["USD"]) == ({"NVDA": 2}, Decimal("800.58"))


def test_shares_from_another_broker_leave_the_cash_alone(bring, desk):
    bring(simple((A, "타사대체입고", "가나전자", 10, 9_000), SELL))
    assert (ledger(desk).paid_in("KRW"), held(desk)) == (90_000, {})


def test_rows_that_are_not_understood_can_be_left_out_by_name(bring):
    text = simple(BUY, (B, "타사대체출고", "가나전자", 3, 0))
    with pytest.raises(BadInput, match=r"(?s)Row 3: .*'타사대체출고'.*--skip-unread"):
        bring(text)
    done = bring(text, skip_unread=True)
    assert len(done.entries) == 1
    assert "until you record it. Rows: 3." in told(done)


def test_dates_of_settlement_are_moved_back_when_the_user_says_so(bring):
    text = simple((day(-18), "매수", "다라건설", 1, 13_000))
    with pytest.raises(BadInput, match=r"(?s)outside 다라건설's range.*--settled"):
        bring(text)
    assert trades(bring(text, settled=True))[0][0] == B


def test_a_days_trades_without_dates_take_the_option(bring):
    assert trades(bring("종목,구분,수량,단가\n가나전자,매수,5,15000\n", day=A))[0][:3] == (A, "buy", 5)


AMBIGUOUS = {
    f"체결일,종목명,체결수량,체결단가\n{A},가나전자,10,15000\n": "'체결일' suggests trades",
    f"일자,종목,수량,가격\n{A},가나전자,10,15000\n{B},다라건설,10,13000\n": "'일자' suggests trades",
    f"종목,날짜,방향,수량,가격\n가나전자,{A},2,10,15000\n": "'방향' suggests trades",
    f"일자,종목명,수량,단가\n{A},가나전자,10,15000\n{B},가나전자,10,15500\n": "가나전자 on several days",
    f"일자,구분,종목명,수량,단가\n{A},02,가나전자,10,15000\n": "marked '02'",
    f"매수일,종목명,수량,매입가,평가금액,의견\n{A},가나전자,10,15000,165000,매도\n": "also '평가금액'",
}
GOOD = f"일자,구분,종목명,수량,단가,거래금액,정산금액,통화\n{A},매수,가나전자,10,15000,,,\n"
REFUSED = {
    **{text: f"could be a list of trades or a list of holdings.*({cause})" for text, cause in AMBIGUOUS.items()},
    GOOD + f"{B},RP매수,,,,5000,,\n": "Row 3: .*'RP매수'",
    GOOD + f"{B},매수취소,가나전자,10,15000,,,\n": "'매수취소'",
    GOOD + f"{B},매수청구,가나전자,10,15500,,,\n": "'매수청구'",
    GOOD + f"{B},기타,,,,5000,,\n": "'기타'",
    GOOD + f"{B},,가나전자,10,15500,,,\n": "does not say whether it is a purchase",
    GOOD + f"{B},대체,,,,5000,,\n": "came in or went out",
    GOOD + f"{B},입금,,,,-5000,,\n": "'입금'",
    GOOD + f"{B},입금,,,,5000,,JPY\n": "in JPY",
    GOOD + f"{B},입금,,,,50.5,,\n": "50.5",
    GOOD + f"{B},배당금,가나전자,,,500,900,\n": "cannot leave 900",
    GOOD + f"{B},배당금,NVDA,,,500,,\n": "could be won or dollars",
    GOOD + f"{B},환전,,,,5000,,\n": "both the won and the dollars",
    GOOD + f"{B},매수,가나전자,,15500,,,\n": "without a number of shares",
    GOOD + f"{B},매수,가나전자,10,,,,\n": "neither a price nor an amount",
    GOOD + f"{B},공모주입고,가나전자,10,,,,\n": "neither a price nor an amount",
    GOOD + f"{B},매수,가나전자,10,15500,15500,,\n": "do not make its amount",
    GOOD + f"{B},매수,가나전자,10,15500,,62000,\n": "cannot be",
    GOOD + f"{B},매수,가나전자,1.5,15500,,,\n": "whole in Korea",
    GOOD + f"{B},매수,가나전자,10,1e300,,,\n": "Row 3: 단가 is 1.00e",
    GOOD + f"{B},매수,가나전자,1e-300,,5000,,\n": "Row 3: 수량 is 1e-300",
    GOOD + f"{B},매수,가나전자,-10,15500,,,\n": "as '매수'",
    GOOD + f"{B},배당,가나전자,10,100,,,\n": "no amount",
    GOOD + f"{B},입금,,,,1e300,,USD\n": "Row 3",
    GOOD + f"{B},매수,가나전자,10,1550,,,\n": "outside 가나전자's range",
    GOOD + f"{B},매수_NXT,가나전자,10,1550,,,\n": "outside 가나전자's range",
    GOOD + f"{B},매수,없는회사,10,15500,,,\n": "No stock is known as '없는회사'",
    GOOD + f"{day(-1)},매수,NVDA,1,140000,,,\n": "is in won",
    GOOD + "2099-01-05,입금,,,,5000,,\n": "2099-01-05",
    GOOD + "1950-01-05,매수,가나전자,10,15500,,,\n": "1950-01-05",
    GOOD + f"{B},매수,가나전자,10,155": "cut off",
    f"날짜,종목,수량,매수가,매도가\n{A},가나전자,5,15000,15000\n": "one date and one number of shares",
    f"일자,종목,매수수량,매수단가,매도한수량\n{A},가나전자,5,15000,5\n": "'매도한수량'",
    f"일자,구분,종목,수량,단가,오간돈\n{A},매수,가나전자,5,15000,\n{B},입금,,,,9000\n": "only figure is under '오간돈'",
    "date,side,code,qty,price\n02/03/2026,buy,10,5,15000\n": "year first",
    "거래일자,구분,종목명,수량,단가\n": "has no rows",
    "종목,구분,수량,단가\n가나전자,매도,5,15000\n": "without a date column",
    LAYOUTS["two rows a record"].rpartition(",가나전자")[0]: "cut off",
}


@pytest.mark.parametrize(("text", "cause"), REFUSED.items(), ids=REFUSED.values())
def test_a_bad_history_is_refused_whole_with_its_cause(reviews_home, tmp_path, text, cause):
    desk = desk_at(reviews_home)
    (path := tmp_path / "history.csv").write_text(text, "utf-8")
    with pytest.raises(BadInput, match=cause) as refusal:
        import_account_file(path, ImportOptions(), desk)
    assert "error." not in refusal.value.worded("ko")
    assert entries_of(desk.journal, "real") == []


def test_the_user_may_say_what_an_ambiguous_file_is(bring):
    text = f"일자,종목명,수량,단가\n{A},가나전자,10,15000\n{B},가나전자,10,15500\n"
    assert [fill.brought_in for fill in bring(text, "holdings").entries] == [True, True]


@pytest.mark.parametrize(
    "text",
    [
        "종목명,구분,보유수량,매입가,평가금액\n가나전자,현금매수,10,15000,165000\n",
        "종목명,보유수량,매도가능수량,매입가,평가금액,매수수량,매도수량\n가나전자,10,10,15000,165000,0,3\n",
        "종목명,보유수량,평가금액\n종목코드,매입가,수익률\n가나전자,10,165000\n000010,15000,10\n",
        f"날짜,유형,종목명,보유수량,평균단가,금액\n{A},고배당,가나전자,10,15000,150000\n",
        f"기준일자,구분,종목명,잔고수량,평균단가\n{T0},현금매수,가나전자,10,15000\n",
    ],
)
def test_holdings_that_mention_trading_are_still_holdings(text, bring):
    done = bring(text, day=T0)
    assert (done.kind, [(fill.shares, fill.price) for fill in done.entries]) == ("holdings", [(10, 15_000)])


def test_the_accounts_own_export_rebuilds_it_in_another_account(bokgi, bring, tmp_path):
    bring("종목명,보유수량,평균단가,손절가\n다라건설,7,12345,9000\n", day=day(-31))
    bring(CASH)
    bokgi("account", "stop", RISER, "14000", "--date", B)
    bokgi("account", "split", RISER, "2", "--date", day(-5))
    bring(simple((day(-4), "합병출고", FALLER, 7, 0), (day(-4), "합병입고", RISER, 3, 0)))
    bring(simple((A, "매수", HALTED, 5, 15_000), (B, "유상주입고", RISER, 2, 9_000)))
    bokgi("account", "write-off", HALTED, "--date", day(-5))
    bokgi("account", "export", path := tmp_path / "entries.csv", "--entries")
    assert bokgi("account", "import", path, "--json")["recorded"] == []
    bokgi("account", "open", "isa")
    assert "가져왔습니다" in bokgi("account", "import", path, "--account", "isa", "--lang", "ko")
    real, isa = (bokgi("account", "--account", name, "--date", T0, "--json") for name in ("real", "isa"))
    assert isa["purses"] == real["purses"]
    terms = [[(held["code"], held["shares"], held["stop"]) for held in book["holdings"]] for book in (real, isa)]
    assert terms[0] == terms[1]
