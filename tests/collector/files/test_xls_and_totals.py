"""Files named .xls, whatever they are, and rows of totals among prices."""

import pytest
import xlwt

from bokgi.collector.files.table_files import open_sheet
from bokgi.domain.errors import BadInput
from tests.support.exports import GAON, LISTING, bring, portal, save, stored
from tests.support.hand_made import T0
from tests.support.markets import desk_at, load

PRICES = GAON.select(날짜="date", 시가="open", 고가="high", 저가="low", 종가="close", 거래량="volume")
ROWS = [PRICES.columns, *([str(row[0]), *row[1:]] for row in PRICES.rows())]


@pytest.fixture
def home(tmp_path):
    return load(desk_at(tmp_path / "home"), {"instruments": LISTING})


def as_page(rows):
    body = "".join("<TR>" + "".join(f"<TD> {cell}&nbsp;</TD>" for cell in row) + "</TR>" for row in rows)
    return f'<meta charset="euc-kr"><table><tr><td><TABLE><tr><td colspan=6>시세</td></tr>{body}</TABLE></table>'


def write_binary(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("시세")
    for number, row in enumerate(ROWS):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell)
    book.save(path)


WRITERS = {
    "Excel 97": write_binary,
    "xlsx": lambda path: save(path.with_suffix(".xlsx"), PRICES).rename(path),
    "web page": lambda path: save(path, as_page(ROWS), "cp949"),
    "tabs": lambda path: save(path, PRICES.write_csv(separator="\t"), "utf-16"),
}


@pytest.mark.parametrize("form", WRITERS)
def test_a_file_named_xls_is_read_as_what_it_is(form, home, tmp_path):
    WRITERS[form](tmp_path / "001230.xls")
    bring(home, tmp_path / "001230.xls")
    assert stored(home, "stock_bars").select("date", "close").rows() == GAON.select("date", "close").rows()


def test_a_cell_that_spans_others_keeps_its_neighbours_in_their_columns(tmp_path):
    page = "<table><tr><th>date<th>open<th>close<tr><td rowspan=2>a<td colspan=2>b<tr><td>c<td>d</table>"
    assert open_sheet(save(tmp_path / "a.xls", page)).opening(5) == [("a", "b", None), (None, "c", "d")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (as_page(ROWS)[:-40].encode(), "cut off"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "cut off"),
        (b"<table><tr><td colspan=999999999>a</table>", "2,000 columns"),
        (b"<table></table>", "no rows"),
    ],
)
def test_a_damaged_xls_is_refused(content, cause, home, tmp_path):
    (tmp_path / "001230.xls").write_bytes(content)
    with pytest.raises(BadInput, match=cause):
        bring(home, tmp_path / "001230.xls")


@pytest.mark.parametrize("total", ["Total,9,9,9,9,9\n", "합 계,,,,,9", "평균,1,1,1,1,1\n[총계]"])
def test_a_total_row_is_left_out_of_a_history_and_named(total, home, tmp_path):
    done = bring(home, save(tmp_path / "001230.csv", PRICES.write_csv() + total))
    assert stored(home, "stock_bars")["close"].to_list() == GAON["close"].to_list()
    assert f"of totals, the first row {PRICES.height + 2}" in " ".join(done.notes)


def test_a_total_row_is_left_out_of_the_whole_market_and_of_the_lakes_own_format(home, tmp_path):
    bring(home, save(tmp_path / "krx.csv", portal(T0).write_csv() + ",합계,,,,9\n"), date=T0)
    assert stored(home, "bars").height == 4
    bring(home, save(tmp_path / "bars.csv", GAON.write_csv() + "Total,,,9\n"))
    assert stored(home, "bars").filter(code="001230").height == GAON.height


def test_another_word_in_place_of_a_date_still_refuses_the_file(home, tmp_path):
    with pytest.raises(BadInput, match="date is 'yesterday'"):
        bring(home, save(tmp_path / "001230.csv", PRICES.write_csv() + "yesterday,9,9,9,9,9\n"))
