import datetime as dt
import unicodedata

import pytest

from bokgi.domain.errors import BadInput
from bokgi.domain.resolver import resolve
from tests.support.hand_made import table

LISTED = table(
    "instruments",
    [
        {"code": "001230", "name": "가온전자", "name_en": "Gaon Electronics"},
        {"code": "001235", "name": "가온전자우"},
        {"code": "0126Z0", "name": "나래"},
        {"code": "000500", "name": "나래", "delisting_date": dt.date(2020, 1, 2)},
        {"code": "000600", "name": "3S"},
        {"code": "000700", "name": "다솜"},
        {"code": "000800", "name": "다솜"},
    ],
)


@pytest.mark.parametrize(
    "query",
    [
        "001230",
        "1230",
        "A001230",
        "001230.ks",
        "가온 전자",
        "gaon electronics",
        unicodedata.normalize("NFD", "가온전자"),
    ],
)
def test_a_stock_is_a_code_a_name_or_a_yahoo_symbol(query):
    assert resolve(query, LISTED) == "001230"


@pytest.mark.parametrize(("query", "code"), [("0126z0.KQ", "0126Z0"), ("3s", "000600"), ("나래", "0126Z0")])
def test_codes_with_letters_names_like_codes_and_reused_names_resolve(query, code):
    assert resolve(query, LISTED) == code


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("다솜", "ambiguous.*000700.*000800"),
        ("가온", "Near matches.*001230.*001235"),
        ("9", "No stock"),
        ("", "No stock"),
    ],
)
def test_an_unclear_stock_is_never_guessed(query, message):
    with pytest.raises(BadInput, match=message):
        resolve(query, LISTED)
