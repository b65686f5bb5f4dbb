import datetime as dt
import random

import pytest

from bokgi.domain.hangul import keystrokes, slips
from bokgi.domain.instrument import korean_instrument
from bokgi.domain.resolver import Resolver, UnknownStock, stock_label
from bokgi.domain.stock_search import Quality, StockSearch
from tests.support.hand_made import table

# The largest first.
NAMES = [
    "삼성전자",
    "SK하이닉스",
    "삼성전자우",
    "기아",
    "NAVER",
    "POSCO홀딩스",
    "카카오",
    "포스코퓨처엠",
    "기업은행",
    "LG전자",
    "한화오션",
    "삼성제약",
    "대동기어",
]
CODES = {name: f"{900 - place:05}0" for place, name in enumerate(NAMES)}
GONE = {"code": "000010", "name": "삼성", "delisting_date": dt.date(2020, 1, 2)}
RESOLVER = Resolver(
    table("instruments", [GONE, *({"code": code, "name": name} for name, code in CODES.items())]),
    table("us_instruments", [{"symbol": "BRK-B", "name": "Berkshire Inc"}, {"symbol": "AAPL", "name": "Apple Inc."}]),
    other_names=lambda: table("former_names", [{"code": CODES["한화오션"], "former_name": "대우조선해양"}]).select(
        "code", "former_name"
    ),
    market_values=lambda: {code: int(code) for code in CODES.values()},
)
INITIALS = "ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ"


@pytest.mark.parametrize(
    ("queries", "first"),
    [
        ("ㅅㅅㅈㅈ 삼ㅅㅈㅈ ㅅ성전ㅈ 삼성젅 삼성전ㅈ", ["삼성전자", "삼성전자우"]),
        ("삼성 삼ㅅ 삼서", ["삼성전자", "삼성전자우", "삼성제약", "삼성"]),
        ("카카요 캌 카캉 ㅋㅋㅇ", ["카카오"]),
        ("기어", ["기아", "기업은행", "대동기어"]),
        ("포스코 ㅍㅅㅋ 포스크", ["POSCO홀딩스", "포스코퓨처엠"]),
        ("에스케이 skㅎㅇ 하이닉스 sk하이닉수", ["SK하이닉스"]),
        ("엘지 lg 엘쥐전자", ["LG전자"]),
        ("네이버 네이바 navre 00896 A008960", ["NAVER"]),
        ("대우조선 ㄷㅇㅈㅅ 대우조선해양 한호", ["한화오션"]),
        ("aap appel 애플", ["Apple Inc."]),
        ("brk.b", ["Berkshire Inc"]),
    ],
)
def test_the_likeliest_stocks_come_first(queries, first):
    for query in queries.split():
        assert [match.stock.display_name for match in RESOLVER.search(query, 8)][: len(first)] == first, query


@pytest.mark.parametrize("query", ["", " ", "(.*", "\\", "·", "008961", "ᅟᅠ", "ㆍㅿ", "힣" * 200])
def test_nonsense_and_a_wrong_code_match_nothing(query):
    assert RESOLVER.search(query, 8) == []


@pytest.mark.parametrize("query", ["카카요", "ㅋㅋㅇ", "카카", "대우조선"])
def test_a_lone_suggestion_is_offered_and_never_chosen(query):
    (match,) = RESOLVER.search(query, 8)
    with pytest.raises(UnknownStock, match=f"Near matches.*{match.stock.code}"):
        RESOLVER.find(query)


def test_a_label_names_its_stock():
    for stock in [*RESOLVER.korean.values(), *RESOLVER.us.values()]:
        assert RESOLVER.find(stock_label(stock)) == stock


def screens(name):
    """Yields what the field shows as the name is typed, key by key but for the second of a compound."""
    for place, syllable in enumerate(name):
        initial, rest = divmod(ord(syllable) - ord("가"), 588)
        yield name[:place] + INITIALS[initial]
        if place and name[place - 1] < "힣" and (ord(name[place - 1]) - ord("가")) % 28 == 0:
            final = " ㄱㄲㄳㄴㄵㄶㄷㄹㄺㄻㄼㄽㄾㄿㅀㅁㅂㅄㅅㅆㅇㅈㅊㅋㅌㅍㅎ".find(INITIALS[initial])
            yield name[: place - 1] + chr(ord(name[place - 1]) + max(final, 0))
        yield name[:place] + chr(ord(syllable) - rest % 28)
        yield name[: place + 1]


@pytest.mark.parametrize("seed", range(3))
def test_any_name_is_found_while_it_is_typed_by_its_initials_and_after_a_slip(seed):
    draw = random.Random(seed)

    def syllable():
        return chr(ord("가") + 28 * draw.randrange(399) + draw.choice([0, draw.randrange(28)]))

    names = ["".join(syllable() for _ in range(draw.randint(3, 6))) for _ in range(40)]
    stocks = [korean_instrument(f"{place:06}", name, *[None] * 5) for place, name in enumerate(names)]
    index = StockSearch(stocks, market_values={stock.code: draw.random() for stock in stocks})
    for stock, name in zip(stocks, names, strict=True):
        mixed = "".join(draw.choice([one, keystrokes(one)[0]]) for one in name)
        for typed in [*screens(name), mixed]:
            found = index.search(typed, len(stocks))
            assert {match.stock: match.quality for match in found}[stock] <= Quality.NEARLY, typed
            assert [match.quality for match in found] == sorted(match.quality for match in found)
        place = draw.randrange(len(name))
        other_initial = chr(ord("가") + (ord(name[place]) - ord("가") + 588) % 11172)
        assert index.search(name[:place] + other_initial + name[place + 1 :], 1)[0].stock == stock


def distance(a, b):
    if not a or not b:
        return len(a + b)
    ways = [distance(a[1:], b) + 1, distance(a, b[1:]) + 1, distance(a[1:], b[1:]) + (a[0] != b[0])]
    if len(a) > 1 and a[:2] == b[1::-1]:
        ways.append(distance(a[2:], b[2:]) + 1)
    return min(ways)


def test_slips_agree_with_the_definition_of_the_distance():
    draw = random.Random(0)
    for _ in range(300):
        typed, meant = ("".join(draw.choices("ㄱㅏㄴ", k=draw.randint(1, 5))) for _ in range(2))
        distances = [min(distance(typed, meant[:end]), 3) for end in range(len(meant) + 1)]
        assert slips(typed, meant, 2) == (distances[-1], min(distances)), (typed, meant)
