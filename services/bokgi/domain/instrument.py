"""One listed stock or fund, with the market that it belongs to."""

import datetime as dt

from msgspec import Struct

from bokgi.domain.calendar import SEOUL
from bokgi.domain.sessions import NEW_YORK
from bokgi.domain.us_market import BROAD_ETFS, INDUSTRY_ETFS, SECTOR_ETFS

YAHOO_SUFFIXES = {"KOSPI": ".KS", "KOSDAQ": ".KQ"}


class Instrument(Struct, frozen=True):
    display_name: str
    primary_symbol: str
    """Yahoo's. Where Yahoo lacks the board or the listing names none, the bare code."""
    code: str
    """What the lake's tables know it by: KRX's code, or the US symbol."""
    exchange: str | None
    country: str
    currency: str
    timezone: str
    kind: str | None = None
    name_en: str | None = None
    dart_corp_code: str | None = None
    cik: int | None = None
    delisting_date: dt.date | None = None

    @property
    def is_korean(self) -> bool:
        return self.country == "KR"


def korean_instrument(
    code: str,
    name: str,
    name_en: str | None,
    market: str | None,
    kind: str | None,
    corp_code: str | None,
    delisting_date: dt.date | None,
) -> Instrument:
    """Builds the instrument for a row of the Korean listing."""
    # KOSDAQ GLOBAL is a segment of KOSDAQ, and KRX lists ETFs and ETNs on KOSPI alone.
    board = None
    if market:
        board = market.removesuffix(" GLOBAL")
    elif kind in ("etf", "etn"):
        board = "KOSPI"
    symbol = code + YAHOO_SUFFIXES.get(board or "", "")
    return Instrument(name, symbol, code, board, "KR", "KRW", SEOUL.key, kind, name_en, corp_code, None, delisting_date)


def us_instrument(
    symbol: str, name: str | None = None, exchange: str | None = None, cik: int | None = None
) -> Instrument:
    """Builds the instrument for a US symbol, which need not be in the SEC's list."""
    kind = "etf" if symbol in (*BROAD_ETFS, *SECTOR_ETFS, *INDUSTRY_ETFS) else None
    return Instrument(name or symbol, symbol, symbol, exchange, "US", "USD", NEW_YORK.key, kind, name, cik=cik)
