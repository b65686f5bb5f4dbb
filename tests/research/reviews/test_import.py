import datetime as dt
from decimal import Decimal
from itertools import repeat

import pytest
import xlsxwriter

from bokgi.app.account_import import import_account_file
from bokgi.domain.errors import BadInput
from bokgi.lib.records.account.entries import entries_of
from bokgi.lib.text.words import Words
from bokgi.trader.entries import reverse_entry
from bokgi.trader.imports import ImportOptions
from tests.research.reviews.market import BOUGHT, FALLER, RISER, SPLITTER, buy
from tests.support.hand_made import T0
from tests.support.markets import desk_at

CLEAN = "code,shares,average cost\n000010,1200,14000\n000020,5,12500\n"
EXPECTED = [(RISER, 1200, 14_000), (FALLER, 5, 12_500)]
FORMS = {
    "a Korean broker's": (
        "잔고 조회\n계좌번호,123-45\n\n종목번호,종목명,보유수량,매입가,현재가,매입금액,평가금액\n"
        'A000010,가나전자,"1,200","14,000","16,500","16,800,000","19,800,000"\n'
        'A000020,다라건설,5,"12,500","9,000","62,500","45,000"\n'
        ',예수금,,,,,"1,000"\n합 계,,"1,205",,,"16,862,500","19,845,000"\n※ 참고용, 실제와 다를 수 있습니다'
    ),
    "names and units": '종목,수량,평단\n가나 전자,"1,200주","14,000원"\n다라건설,5 주,"₩12,500"\n',
    "units among semicolons": "종목;수량;단가\n가나전자;1,200주;14,000원\n다라건설;5;12500\n",
    "lost and guarded zeros": 'ticker\tqty\tprice\n10\t1200\t14000\n="000020"\t5.0\t12500\n',
    "total cost alone": "종목명,잔고수량,매입금액(천원)\n가나전자,1200,16800\n다라건설,5,62.5\n,,16862.5\n",
    "today's price beside the cost": (
        "Symbol,Qty (Quantity),Price,Market Value,Cost Basis\n"
        "000010.KS,1200,16500,19800000,16800000\n000020.KS,5,9000,45000,62500\nAccount Total,--,--,19845000,16862500\n"
    ),
}


@pytest.fixture
def bring(desk, tmp_path):
    def bring(text, encoding="utf-8", **options):
        (path := tmp_path / "holdings.csv").write_bytes(text.encode(encoding))
        return import_account_file(path, ImportOptions(day=T0, **options), desk)

    return bring


def summary(done):
    return [(fill.code, fill.shares, fill.price) for fill in done.entries]


def test_every_form_gives_the_same_holdings_and_is_then_a_repeat(bring, desk):
    for form, text in FORMS.items():
        assert summary(bring(text, "utf-8-sig" if "₩" in text else "cp949", dry_run=True)) == EXPECTED, form
    assert entries_of(desk.journal, "real") == []
    bring(CLEAN)
    for text in (CLEAN, FORMS["total cost alone"]):
        with pytest.raises(BadInput, match="already been imported, as E1, E2"):
            bring(text, add=True)
    assert len(entries_of(desk.journal, "real")) == 2


def test_rows_that_are_no_holdings_are_named(bring):
    notes = " ".join(map(Words("en").format_field, bring(FORMS["a Korean broker's"]).notes, repeat("")))
    assert all(
        f"Row {row} was left out as {kind}" in notes for row, kind in [(7, "cash"), (8, "a total"), (9, "a remark")]
    )


def test_a_workbook_is_read_with_its_dates_and_leaves_cash_alone(bokgi, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "잔고.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("메모").write(0, 0, "읽어 보세요")
        sheet = book.add_worksheet("잔고")
        rows = [["내 주식"], ["코드", "수량", "매수가", "손절가", "매수일"], [10, 3, 15_000, 14_000, BOUGHT]]
        for number, row in enumerate(rows):
            sheet.write_row(number, 1, row)
    assert "기록하지 않음" in bokgi("account", "import", path, "--dry-run", "--lang", "ko")
    after = bokgi("account", "import", path, "--date", T0, "--json")
    [held] = after["holdings"]
    assert (held["code"], held["shares"], held["stop"], held["opened"]) == (RISER, 3, 14_000, str(BOUGHT))
    assert (after["cash"], after["purses"][0]["paid_in"]) == (0, 45_000)
    assert "already been imported" in bokgi("account", "import", path, exits=2)


def test_dollars_stay_dollars_and_tell_which_gs_is_meant(bring):
    header = "Symbol,Quantity,Cost/Share,Date Acquired\n"
    fills = bring(header + 'NVDA,2.5,$90.10,01/20/2026\nGS,1,$99,02/03/2026\nGS,4,"7,000원",\n').entries
    assert [(fill.code, fill.currency, -fill.cash) for fill in fills] == [
        ("NVDA", "USD", Decimal("225.25")),
        ("GS", "USD", 99),
        (SPLITTER, "KRW", 28_000),
    ]
    assert fills[1].date == dt.date(2026, 2, 3)


def test_a_split_since_the_purchase_is_not_applied_twice(bring, bokgi):
    done = bring(f"code,shares,price,date\n000030,20,7500,{BOUGHT}\n")
    assert [note.key for note in done.notes] == ["brought.split_since"]
    assert bokgi("account", "--date", T0, "--json")["holdings"][0]["shares"] == 20


def test_more_of_a_held_stock_is_queried_and_a_reversed_import_can_be_made_again(bring, desk):
    buy(desk, RISER)
    with pytest.raises(BadInput, match=r"Row 2: 가나전자 is already in the account.*--add"):
        bring(CLEAN)
    first, _ = bring(CLEAN, add=True).entries
    reverse_entry(first.id, desk)
    with pytest.raises(BadInput, match="Row 3: 다라건설 has already been imported, as E3"):
        bring(CLEAN, add=True)
    assert summary(bring(CLEAN.rpartition("000020")[0], add=True)) == EXPECTED[:1]


GOOD = "code,name,shares,avg price,total cost,stop,buy date,currency\n000020,,5,12500,,,,\n"
REFUSED = {
    GOOD + "000010,,0,14000,,,,\n": "Row 3: It has 0 shares",
    GOOD + "000010,,-5,14000,,,,\n": "Row 3: It has -5 shares",
    GOOD + "000010,,1.5,14000,,,,\n": "whole in Korea",
    GOOD + "000010,,1e300,14000,,,,\n": "cannot have cost",
    GOOD + "000010,,ten,14000,,,,\n": "row 3: shares is 'ten'",
    GOOD + "000010,,5,,,,,\n": "does not say what 가나전자 cost",
    GOOD + "000010,,5,14000,7000,,,\n": "do not make its total cost",
    GOOD + "000010,,5,14000,,14500,,\n": "stop has to be below the entry",
    GOOD + "000010,,5,14,,,,\n": "far from 가나전자's close",
    GOOD + f"000010,,5,14000,,,{BOUGHT},\n": "outside 가나전자's range",
    GOOD + "000010,,5,14000,,,2099-01-05,\n": "purchase date 2099-01-05 is after",
    GOOD + "000010,,5,14000,,,03/04/2026,\n": "year first",
    GOOD + "000010,다라건설,5,14000,,,,\n": "000010 is 가나전자, but the row says 다라건설",
    GOOD + ",없는회사,5,14000,,,,\n": "No stock is known as '없는회사'",
    GOOD + ",가나 전자,,,,,,\n": "shares is empty",
    GOOD + "GS,,5,7000,,,,\n": "ambiguous",
    GOOD + "NVDA,,5,140000원,,,,\n": "trades in USD, but the row is in KRW",
    GOOD + "NVDA,,5,100,,,,EUR\n": "the row is in EUR",
    GOOD + "000020,,5,12500,,,,\n": "repeats row 2",
    GOOD + "000010,,5,140": "cut off",
    "종목,수량,단가\n가나전자,5,14,000\n": "more cells than the header",
    "종목;수량;단가\n가나전자;1.000;14000\n": "decimals or thousands",
    GOOD + "NVDA,,5,140000,,,,\n": "is in won, and the file has no exchange rate",
    "symbol,quantity,price,market value\nNVDA,1,100,100\n": "no column for what was paid",
    "code,shares,shares,price\n000010,1,2,14000\n": "'shares' twice",
    "code,shares,price\n": "has no rows",
    "code,shares,price\n" + "000010,1,14000\n" * 501: "limit of 500 rows",
    "x" * 20 * 2**20 + "\n": "20 MB",
}


@pytest.mark.parametrize(("text", "reason"), REFUSED.items(), ids=REFUSED.values())
def test_a_bad_file_is_refused_whole_with_its_reason(reviews_home, tmp_path, text, reason):
    desk = desk_at(reviews_home)
    (path := tmp_path / "holdings.csv").write_text(text, "utf-8")
    with pytest.raises(BadInput, match=reason):
        import_account_file(path, ImportOptions(day=T0), desk)
    assert entries_of(desk.journal, "real") == []


def test_force_accepts_a_cost_outside_the_days_range(bring):
    assert summary(bring(f"code,shares,price,date\n000010,5,14000,{BOUGHT}\n", force=True)) == [(RISER, 5, 14_000)]


@pytest.mark.parametrize("figures", ["135000,675000", "90,450", "90,675000"])
def test_a_us_stock_beside_a_rate_may_be_costed_in_either_currency(figures, bring):
    [fill] = bring(
        f"구분,종목코드,결제보유수량,매입단가,매입금액,기준환율,통화\n현금,NVDA,5,{figures},1500,USD\n"
    ).entries
    assert (fill.shares, fill.price, fill.cash) == (5, 90, -450)


def test_without_a_price_to_tell_by_a_cost_of_thousands_has_to_name_its_currency(desk, tmp_path):
    def bring(price):
        (path := tmp_path / "a.csv").write_text(f"종목코드,보유수량,매입단가,환율\nNVDA,5,{price},1500\n", "utf-8")
        return import_account_file(path, ImportOptions(day=BOUGHT), desk)

    with pytest.raises(BadInput, match="could be won or dollars"):
        bring("7500")
    assert summary(bring("7500원")) == [("NVDA", 5, 5)]


def test_force_never_takes_won_for_dollars(bring):
    with pytest.raises(BadInput, match="is in won"):
        bring("종목명,보유량,평균단가\nNVDA,5,135000\n", force=True)


def test_a_row_of_cash_is_named_and_a_stock_bought_with_cash_is_not_taken_for_one(bring):
    header = "구분,종목명,잔고수량,매수단가,매수금액\n현금,가나전자,12,14000,168000\n"
    done = bring(header + ",현금잔고,0,0,150000\n", dry_run=True)
    assert (summary(done), done.notes[-1].key) == ([(RISER, 12, 14_000)], "left_out.cash")
    with pytest.raises(BadInput, match="Row 3: No stock is known"):
        bring(header + "현금,없는회사,3,100,300\n")
