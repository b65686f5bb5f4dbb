import datetime as dt
import unicodedata

import pytest

from bokgi.domain.errors import BadInput
from bokgi.domain.resolver import Resolver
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
    assert Resolver(LISTED).find(query).code == "001230"


@pytest.mark.parametrize(("query", "code"), [("0126z0.KQ", "0126Z0"), ("3s", "000600"), ("나래", "0126Z0")])
def test_codes_with_letters_names_like_codes_and_reused_names_resolve(query, code):
    assert Resolver(LISTED).find(query).code == code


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
        Resolver(LISTED).find(query)


MARKETS = Resolver(
    table(
        "instruments",
        [
            {"code": "005930", "name": "삼성전자", "market": "KOSPI", "kind": "common", "corp_code": "00126380"},
            {"code": "035420", "name": "NAVER", "market": "KOSPI"},
            {"code": "000660", "name": "SK하이닉스", "market": "KOSPI"},
            {"code": "033780", "name": "KT&G", "market": "KOSPI"},
            {"code": "078930", "name": "GS", "market": "KOSPI"},
            {"code": "000010", "name": "에이비", "name_en": "Abbey Co., Ltd.", "market": "KOSDAQ GLOBAL"},
            {"code": "000020", "name": "작은곳", "market": "KONEX"},
            {"code": "000030", "name": "모르는곳"},
            {"code": "069500", "name": "KODEX 200", "kind": "etf"},
        ],
    ),
    table(
        "us_instruments",
        [
            {"symbol": "AAPL", "name": "Apple Inc.", "exchange": "Nasdaq", "cik": 320193},
            {"symbol": "GS", "name": "Goldman Sachs", "exchange": "NYSE"},
            {"symbol": "BRK-B", "name": "Berkshire Hathaway Inc", "exchange": "NYSE"},
        ],
    ),
    ["SPY", "AAPL"],
)


@pytest.mark.parametrize(
    ("queries", "symbol", "exchange"),
    [
        (["삼성전자", "삼전", "005930.KQ", "KR7005930003", "삼성전자 (005930)", "㈜삼성전자"], "005930.KS", "KOSPI"),
        (["NAVER", "naver", "네이버"], "035420.KS", "KOSPI"),
        (["에스케이하이닉스", "sk 하이닉스"], "000660.KS", "KOSPI"),
        (["케이티앤지"], "033780.KS", "KOSPI"),
        (["지에스", "78930"], "078930.KS", "KOSPI"),
        (["000010.KS", "abbey"], "000010.KQ", "KOSDAQ"),
        (["작은곳"], "000020", "KONEX"),
        (["000030.KS"], "000030", None),
        (["코덱스200"], "069500.KS", "KOSPI"),
        (["aapl", "Apple", "애플"], "AAPL", "Nasdaq"),
        (["GS.US"], "GS", "NYSE"),
        (["BRK.B", "brk-b"], "BRK-B", "NYSE"),
        (["SPY"], "SPY", None),
    ],
)
def test_the_symbol_and_the_board_come_from_the_listing(queries, symbol, exchange):
    assert {(found.primary_symbol, found.exchange) for found in map(MARKETS.find, queries)} == {(symbol, exchange)}


def test_country_currency_and_zone_are_those_of_the_stocks_own_market():
    seen = [(s.country, s.currency, s.timezone, s.dart_corp_code) for s in map(MARKETS.find, ("5930", "AAPL"))]
    assert seen == [("KR", "KRW", "Asia/Seoul", "00126380"), ("US", "USD", "America/New_York", None)]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("GS", "ambiguous.*078930.*GS.US"),
        ("AB", "No stock"),
        ("APPL", "Near matches.*AAPL"),
        ("에스케이", "Near matches.*000660"),
        ("NAVER (005930)", "No stock"),
        ("테슬라", "No stock"),
    ],
)
def test_a_name_in_both_markets_or_in_neither_lists_the_choices(query, message):
    with pytest.raises(BadInput, match=message):
        MARKETS.find(query)
