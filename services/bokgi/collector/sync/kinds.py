"""The kinds of data that a sync fetches: where each comes from, what it is about, and how far back it goes."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl
from polars import col

from bokgi.domain.calendar import DAY
from bokgi.domain.features.macro import SERIES
from bokgi.domain.news import REGIONS
from bokgi.domain.us_market import BROAD_ETFS, INDUSTRY_ETFS, MEMBERS, SECTOR_ETFS, is_korean

INDICES = ("KOSPI", "KOSDAQ", "KOSPI200")
MACRO_SERIES = (
    *("WALCL", "WTREGEN", "RRPONTSYD", "DGS2", "DGS10", "DFII10", "BAMLH0A0HYM2", "DCOILWTICO"),
    *("VIX", "VIX3M", "SP500", "NASDAQ", "SOX", "USDKRW", "CNN_FNG"),
    *("KR_10Y", "KR_3Y", "KR_BASE_RATE", "KR_CORP_AA_3Y", "USDKRW_BOK", "KR_CUSTOMER_DEPOSITS", "KR_MARGIN_LOANS"),
)
WHOLE_MARKET = "market"
# Without one of these there is no discovery.
ESSENTIAL_KINDS = ("listing", "bars", "indices")
# A report is due 45 days after its quarter, or 90 after its year. Late filers and corrections follow.
FILING_SEASON = 150 * DAY
# A yield looks back a year, and further while the latest amount is undecided.
YIELD_LEAD_DAYS = 500
HALF_DAY = dt.timedelta(hours=12)


@dataclass(frozen=True)
class Scope:
    """What one sync is about."""

    first: dt.date
    last: dt.date
    """The calendar day up to which it fetches."""
    session: dt.date
    """The latest finished session by then."""
    stocks: tuple[str, ...] = ()
    """The watched stocks, as KRX codes and US symbols."""
    for_run: bool = False
    """Only what a discovery run reads."""
    backfill: bool = False
    """The user chose `first`, so it also holds for the kinds that usually look back less far."""


Subjects = Callable[[Scope], Sequence[str]]


def _korean_stocks(scope: Scope) -> list[str]:
    return [stock for stock in scope.stocks if is_korean(stock)]


def _us_stocks(scope: Scope) -> list[str]:
    return [stock for stock in scope.stocks if not is_korean(stock)]


def _us_companies(scope: Scope) -> list[str]:
    """Returns the watched US symbols that are companies, not funds."""
    return [stock for stock in _us_stocks(scope) if stock not in (*BROAD_ETFS, *SECTOR_ETFS, *INDUSTRY_ETFS)]


def _us_symbols(scope: Scope) -> list[str]:
    """Returns the US symbols whose bars are wanted. A discovery needs only SPY."""
    symbols = ("SPY",) if scope.for_run else (*BROAD_ETFS, *SECTOR_ETFS, *INDUSTRY_ETFS, *MEMBERS, *_us_stocks(scope))
    return list(dict.fromkeys(symbols))


def _macro_series(scope: Scope) -> list[str]:
    """Returns the macro series that are wanted. A discovery needs only those that it reads."""
    return [name for name in MACRO_SERIES if name in SERIES or not scope.for_run]


def _years(scope: Scope) -> list[str]:
    return [str(year) for year in range(scope.first.year, scope.session.year + 1)]


def _year_span(year: str, scope: Scope) -> tuple[dt.date, dt.date]:
    """Returns the first and the last day of the year that lie within the scope."""
    return max(scope.first, dt.date(int(year), 1, 1)), min(scope.session, dt.date(int(year), 12, 31))


def _quarter_end(quarter: str) -> dt.date:
    """Returns the last day of a quarter that is written like "2026Q1"."""
    following = int(quarter[:4]) * 12 + int(quarter[-1]) * 3
    return dt.date(following // 12, following % 12 + 1, 1) - DAY


def _quarters(scope: Scope) -> list[str]:
    """Returns the finished quarters whose results are wanted, newest first."""
    # Growth on the first day is measured against the year before it, and its acceleration against one more.
    quarters = (f"{year}Q{n}" for year in range(max(scope.first.year - 2, 2015), scope.last.year + 1) for n in "1234")
    return [quarter for quarter in quarters if _quarter_end(quarter) < scope.last][::-1]


def _filing_season(quarter: str, scope: Scope) -> tuple[dt.date, dt.date]:
    """Returns the days on which the quarter's reports may be filed."""
    return _quarter_end(quarter), min(scope.last, _quarter_end(quarter) + FILING_SEASON)


@dataclass(frozen=True)
class Kind:
    """One kind of data that a sync fetches: its table, its default chain of vendors, and when it is due."""

    name: str
    table: str
    chain: tuple[str, ...]
    subjects: Subjects = lambda scope: [WHOLE_MARKET]
    stage: int = 1
    """A stage starts once the one before it is stored: a stock's filings need the listing, say."""
    for_run: bool = False
    """A discovery reads it."""
    days: int | None = None
    """How far back it goes, if less than the history; 0 for a picture of the present."""
    picture_lasts: dt.timedelta = 7 * DAY
    """For a picture of the present: a run makes do with one that is this old."""
    lead_days: int = 0
    """How long before the history it has to begin, for its figures to be ready on the first day."""
    daily_edition: bool = False
    """Having asked for one day says nothing about the day before, so each day has its own mark in the ledger."""
    span: Callable[[str, Scope], tuple[dt.date, dt.date]] | None = None
    """For a kind whose subjects are periods: the days that a subject covers."""
    overlap_days: int | None = 10
    """How much of what is stored is fetched again, to catch revisions. None is all of it."""
    rest: dt.timedelta = dt.timedelta(minutes=30)
    """It is not asked for again within this time."""
    sessions: Callable[[str], pl.Expr] | None = field(default=None, compare=False)
    """For a kind that must have every session: which rows of its table are a subject's."""
    next_morning: bool = False
    """No vendor has a session before the morning of the next, so it counts as known only then."""
    second_opinion: bool = False
    """The latest days are also asked of the chain's next vendor, to grade them."""
    merged: bool = False
    """Every vendor is asked, and each fills in what those before it left empty."""
    may_be_empty: bool = False
    """A reply without rows is an answer, not a failure."""

    def is_essential(self, subject: str) -> bool:
        """Whether every run needs this subject of the kind."""
        return self.name in ("listing", "bars") or (self.name, subject) == ("indices", "KOSPI")


KINDS = {
    kind.name: kind
    for kind in (
        Kind(
            "listing",
            "instruments",
            ("krx", "fdr_cache"),
            stage=0,
            for_run=True,
            merged=True,
            rest=HALF_DAY,
            days=1,
        ),
        Kind("us_listing", "us_instruments", ("sec",), stage=0, merged=True, rest=7 * DAY, days=1),
        Kind(
            "bars",
            "bars",
            ("marcap", "krx", "fdr_cache", "kis"),
            _years,
            for_run=True,
            span=_year_span,
            sessions=lambda year: pl.lit(True),
            second_opinion=True,
        ),
        Kind(
            "indices",
            "indices",
            ("fdr_cache", "naver", "krx", "kis"),
            lambda scope: INDICES,
            for_run=True,
            sessions=lambda name: col("index") == name,
            second_opinion=True,
        ),
        Kind(
            "derivatives",
            "macro",
            ("krx",),
            for_run=True,
            days=180,
            sessions=lambda subject: col("series") == "K200_FUT",
            next_morning=True,
        ),
        Kind(
            "macro",
            "macro",
            ("yfinance", "fred", "fred_csv", "ecos", "kis", "cnn"),
            _macro_series,
            for_run=True,
            overlap_days=21,
            lead_days=130,
            second_opinion=True,
        ),
        Kind("us_bars", "us_bars", ("yfinance",), _us_symbols, for_run=True, lead_days=130, overlap_days=None),
        Kind("themes", "themes", ("naver",), for_run=True, days=0, rest=HALF_DAY),
        Kind("designations", "designations", ("kis_master", "kind"), for_run=True, days=0, picture_lasts=HALF_DAY),
        # These two may wait minutes for OpenDART's list of companies, so no stage comes after them.
        Kind("company_codes", "instruments", ("opendart",), stage=2, for_run=True, merged=True, rest=HALF_DAY, days=1),
        Kind(
            "financials",
            "financials",
            ("opendart",),
            _quarters,
            stage=2,
            for_run=True,
            span=_filing_season,
            overlap_days=None,
            rest=HALF_DAY,
            may_be_empty=True,
        ),
        Kind("disclosures", "disclosures", ("opendart",), for_run=True, days=30, overlap_days=1, may_be_empty=True),
        Kind("market_flows", "market_flows", ("kis",), lambda scope: ("KOSPI", "KOSDAQ"), days=90),
        Kind(
            "macro_news",
            "news",
            ("alpha_vantage", "bigkinds", "yfinance", "newsapi", "gdelt"),
            lambda scope: REGIONS,
            days=7,
            overlap_days=1,
            may_be_empty=True,
        ),
        Kind(
            "us_options", "us_options", ("yfinance",), lambda scope: ("SPY", "SMH", *SECTOR_ETFS), days=0, rest=HALF_DAY
        ),
        Kind(
            "half_hours",
            "intraday",
            ("kis", "yfinance"),
            _korean_stocks,
            stage=2,
            days=14,
            overlap_days=None,
            daily_edition=True,
        ),
        Kind("fund_bars", "stock_bars", ("yfinance",), _korean_stocks, stage=2, overlap_days=None, may_be_empty=True),
        Kind("flows", "stock_flows", ("kis", "naver"), _korean_stocks, stage=2, days=90, second_opinion=True),
        Kind("short_sales", "short_sales", ("kis",), _korean_stocks, stage=2, days=90, may_be_empty=True),
        Kind(
            "news",
            "news",
            ("bigkinds", "yfinance", "newsapi", "gdelt"),
            _korean_stocks,
            stage=2,
            for_run=True,
            days=14,
            overlap_days=1,
            may_be_empty=True,
        ),
        Kind(
            "filing_texts",
            "filing_texts",
            ("opendart",),
            _korean_stocks,
            stage=2,
            days=30,
            overlap_days=1,
            rest=HALF_DAY,
            may_be_empty=True,
        ),
        Kind(
            "insiders", "insiders", ("opendart",), _korean_stocks, stage=2, days=180, rest=HALF_DAY, may_be_empty=True
        ),
        Kind(
            "dividends",
            "dividends",
            ("data_go_kr", "kis", "yfinance"),
            _korean_stocks,
            stage=2,
            lead_days=YIELD_LEAD_DAYS,
            overlap_days=None,
            rest=HALF_DAY,
            may_be_empty=True,
        ),
        Kind(
            "actions", "actions", ("kis",), _korean_stocks, stage=2, overlap_days=None, rest=HALF_DAY, may_be_empty=True
        ),
        Kind(
            "us_dividends",
            "dividends",
            ("yfinance",),
            _us_stocks,
            stage=2,
            lead_days=YIELD_LEAD_DAYS,
            overlap_days=None,
            rest=HALF_DAY,
            may_be_empty=True,
        ),
        Kind(
            "us_news",
            "news",
            ("alpha_vantage", "yfinance", "newsapi", "gdelt"),
            _us_stocks,
            stage=2,
            days=14,
            overlap_days=1,
            may_be_empty=True,
        ),
        Kind("us_filings", "us_filings", ("sec",), _us_companies, stage=2, days=180, rest=HALF_DAY, may_be_empty=True),
        Kind("us_insiders", "insiders", ("sec",), _us_companies, stage=2, days=180, rest=HALF_DAY, may_be_empty=True),
        Kind(
            "us_financials",
            "us_financials",
            ("sec",),
            _us_companies,
            stage=2,
            overlap_days=None,
            rest=HALF_DAY,
            may_be_empty=True,
        ),
        Kind("us_fundamentals", "us_fundamentals", ("yfinance",), _us_companies, stage=2, days=0, rest=HALF_DAY),
        Kind("social", "social", ("finnhub",), _us_stocks, stage=2, days=14, overlap_days=1, may_be_empty=True),
    )
}
