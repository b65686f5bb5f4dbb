"""A watch list goes onto the watchlist."""

import pytest

from bokgi.app.watchlist import watched_stocks
from tests.research.reviews.market import FALLER, RISER

LISTS = {
    "Kiwoom's": "분,종목명,현재가,종목코드\n,가나전자,16500,'000010\nBLANK|건설,,,\n,다라건설,9000,'000020\n",
    "codes under a title": "관심종목\n\n종목코드\n'000010\n'000020\n'000010\n",
    "names with spaces": "종목명\n가나 전자\n다라건설\n※ 참고용\n",
    "bare codes": "\n'000010\nA000020",
    "one line": "가나전자, 20\n",
    "no header, and prices that look like codes": "000010\t가나전자\t30\n000020\t다라건설\t40\n",
}


@pytest.mark.parametrize("form", LISTS)
def test_every_form_adds_the_same_stocks(form, bokgi, tmp_path):
    (path := tmp_path / "관심.csv").write_bytes(LISTS[form].encode("cp949"))
    assert [stock["code"] for stock in bokgi("watch", "import", path, "--json")["watchlist"]] == [RISER, FALLER]


def test_one_unknown_stock_adds_none(bokgi, desk, tmp_path):
    (path := tmp_path / "관심.txt").write_text("가나전자\n없는회사\n", "utf-8")
    assert "Row 2: No stock is known as '없는회사'" in bokgi("watch", "import", path, exits=2)
    assert watched_stocks(desk) == {}
