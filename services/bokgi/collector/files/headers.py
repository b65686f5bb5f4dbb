"""What other programs and people call each column, and which kind of file a header announces."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bokgi.lib.store.lake.tables import OHLC, TABLES

# As `_parse_title` leaves them. Where a file has two of a column's names, the earlier here is taken.
NAMES = {
    "date": "date 날짜 일자 기준일 기준일자 거래일 년월일 dt basdd asof datetime",
    "code": "code 종목코드 단축코드 코드 티커 종목번호 ticker symbol stockcode stkcd isusrtcd codes tickers",
    "name": "name 종목명 종목 회사명 기업명 이름 stock company stockname companyname isuabbrv isunm "
    "종목들 관련종목 관련주 구성종목 편입종목 stocks members",
    "market": "market 시장구분 시장 mktnm",
    "open": "open 시가 openpric tddopnprc",
    "high": "high 고가 highpric tddhgprc",
    "low": "low 저가 lowpric tddlwprc",
    "close": "close 종가 현재가 curprc closepric tddclsprc price",
    "adj_close": "adjclose 수정종가 adjustedclose",
    "volume": "volume 거래량 vol trdeqty acctrdvol",
    "value": "value 거래대금 amount trdeprica acctrdval",
    "change": "changes 대비 전일대비 전일비 cmpprevddprc",
    "change_pct": "changepct 등락률 등락율 chagesratio changesratio flucrt",
    "shares": "shares 상장주식수 stocks listshrs",
    "market_cap": "marketcap 시가총액 marcap mktcap",
    "theme": "theme 테마 테마명 themename themes 섹터 sector",
    "priority": "priority 우선순위",
}
KNOWN = {name for names in NAMES.values() for name in names.split()}
UNITS = {
    **dict.fromkeys(("", "원", "주", "%", "krw", "usd", "$", "달러"), 1),
    **dict.fromkeys(("천", "천원", "천주"), 10**3),
    **dict.fromkeys(("백만", "백만원", "백만주"), 10**6),
    **dict.fromkeys(("억", "억원"), 10**8),
}
# Kiwoom's turnover is in millions of won, and its name does not say so.
IMPLIED_UNITS = {"trdeprica": 10**6}
NUMBERED_STOCK = re.compile(r"(종목|종목명|종목코드|관련주|stock|code|ticker)\d+")
# Only for the report, apart from the few quirks that go with a maker. The first whose names are all there.
FDR_LISTING = "FinanceDataReader's listing"
FDR_INDEX = "FinanceDataReader's index"
KIWOOM = "Kiwoom"
MAKERS = {
    "marcap": {"marcap", "stocks", "date"},
    FDR_LISTING: {"marcap", "stocks"},
    FDR_INDEX: {"updown", "comp"},
    KIWOOM: {"trdeqty"},
    "the KRX portal": {"대비", "상장주식수"},
    "Investing.com": {"변동%"},
    "pykrx": {"날짜", "등락률"},
    "Yahoo": {"adjclose"},
}
BARS_NEED = [name for name in TABLES["bars"].columns if name != "date"]


class Column(NamedTuple):
    """A column of a file. `scale` is what the unit in its title multiplies by."""

    position: int
    title: str
    scale: int = 1


def _parse_title(title: str) -> tuple[str, int]:
    """Returns a title without spacing or unit, and what its unit multiplies by."""
    key = re.sub(r"[\s_./*-]", "", unicodedata.normalize("NFKC", title).lower())
    if (bracketed := re.fullmatch(r"(.+)[(\[]([^(\[]*)[)\]]", key)) and bracketed[2] in UNITS:
        return bracketed[1], UNITS[bracketed[2]]
    return key, IMPLIED_UNITS.get(key, 1)


def title_key(title: str) -> str:
    """Returns a title as the tables of names spell it: in lower case, without spacing or unit."""
    return _parse_title(title)[0]


def is_known(title: str) -> bool:
    """Whether the title is one of the names that some program gives to a column we read."""
    return title_key(title) in KNOWN


class Header:
    """A file's titles, matched to our names for the columns, and the program that seems to have made it."""

    def __init__(self, titles: Sequence[str], names: Mapping[str, str] = NAMES) -> None:
        self.titles = [title.strip() for title in titles]
        self.keys = [title_key(title) for title in titles]
        self.maker = next((maker for maker, keys in MAKERS.items() if keys <= {*self.keys}), None)
        self.columns: dict[str, Column] = {}
        for name, keys in names.items():
            if found := [self.keys.index(key) for key in keys.split() if key in self.keys]:
                self.columns[name] = self.column_at(found[0])

    def column_at(self, position: int) -> Column:
        title = self.titles[position]
        return Column(position, title, _parse_title(title)[1])

    def has(self, *names: str) -> bool:
        """Returns whether the file has every one of these columns."""
        return all(name in self.columns for name in names)

    def repeats(self, name: str) -> bool:
        """Whether the column's title occurs more than once."""
        return self.keys.count(self.key_of(name)) > 1

    def key_of(self, name: str) -> str:
        """Returns the column's title as `NAMES` spells it."""
        return self.keys[self.columns[name].position]

    @property
    def stock_columns(self) -> list[Column]:
        """The numbered columns of stocks, such as 종목1 and 종목2."""
        return [Column(at, self.titles[at]) for at, key in enumerate(self.keys) if NUMBERED_STOCK.fullmatch(key)]

    @property
    def is_market_day(self) -> bool:
        """Whether it has every column of `bars`, but perhaps the date."""
        return self.has(*BARS_NEED)

    @property
    def is_history(self) -> bool:
        """Whether it has an open, a high, a low and a close."""
        return self.has(*OHLC)

    @property
    def is_theme_list(self) -> bool:
        """Whether it has a theme and some column of stocks."""
        return self.has("theme") and bool(self.has("code") or self.has("name") or self.stock_columns)
