"""Yahoo Finance: indices, US prices, Korean funds and half-hours, dividends and news, with no key."""

import datetime as dt
from collections.abc import Iterator
from functools import partial

import polars as pl
from polars import col
from pydantic import AliasPath, BaseModel, Field, ValidationError

from bokgi.collector.vendors import yahoo_client, yahoo_snapshots
from bokgi.collector.vendors.failures import Malformed, NotFound
from bokgi.collector.vendors.korean_rows import AFTER_MARKET_OPENS
from bokgi.collector.vendors.link import Link
from bokgi.collector.vendors.markup import plain_text
from bokgi.collector.vendors.needs import Delivery, Need, Remark
from bokgi.collector.vendors.news_presets import PRESETS
from bokgi.collector.vendors.reply_fields import Line, parse_instant
from bokgi.collector.vendors.vendor import Vendor
from bokgi.collector.vendors.yahoo_snapshots import last_closed_day
from bokgi.domain.calendar import DAY, SEOUL
from bokgi.domain.sessions import UsCalendar
from bokgi.domain.us_market import is_korean
from bokgi.lib.store.lake.tables import OHLC
from bokgi_contracts.core.news import NewsItem

INDICES = {"VIX": "^VIX", "VIX3M": "^VIX3M", "SP500": "^GSPC", "NASDAQ": "^IXIC", "SOX": "^SOX"}
WON = "USDKRW"
WON_SYMBOL = "KRW=X"
SUFFIXES = {"KOSPI": "KS", "KOSDAQ": "KQ"}
# Yahoo refuses a request that begins more than 60 days before this second.
HALF_HOUR_REACH = 59 * DAY
HALF_HOUR = dt.timedelta(minutes=30)
KOREAN_QUOTE_DELAY = dt.timedelta(minutes=20)
ARTICLES_A_SYMBOL = 50
# Its prices pass through single precision: 16.45 comes as 16.450000763.
DECIMALS = 4
# A dividend beyond this share of the price is believed only if the price fell by at least half of it.
LARGE_DIVIDEND = 0.25


class _Ticker(BaseModel):
    symbol: str


class _Article(BaseModel):
    title: Line
    summary: Line = ""
    description: Line = ""
    published: Line = Field("", alias="pubDate")
    publisher: Line = Field("", validation_alias=AliasPath("provider", "displayName"))
    url: Line = Field("", validation_alias=AliasPath("canonicalUrl", "url"))
    tickers: list[_Ticker] | None = Field(None, validation_alias=AliasPath("finance", "stockTickers"))


def _fetch_bars(link: Link, symbol: str, first: dt.date, last: dt.date, interval: str = "1d") -> pl.DataFrame:
    """Fetches the symbol's bars on the weekdays from `first` to `last`."""
    if first > last:
        return yahoo_client.BARS.to_frame()
    bars = link.call(partial(yahoo_client.Quote(symbol, link.cache, link.timeout).bars, first, last, interval))
    return bars.filter(col("date").is_between(first, last), col("date").dt.weekday() <= 5)


def _unless_empty(table: str, rows: pl.DataFrame) -> Iterator[Delivery]:
    """Yields the rows as one delivery, or nothing if there are none."""
    if rows.height:
        yield {table: rows}


def _macro(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields a US index's closes, or the won's rate, up to the last finished day."""
    now = link.now()
    if need.subject == WON:
        # The day is London's and closes next morning in Seoul, but the lake counts a won rate as known at Seoul's
        # close. So the rate is the day's open, of 08:00 or 09:00 in Seoul.
        closed = now.date() if now >= link.calendar.closes_at(now.date()) else now.date() - DAY
        symbol = WON_SYMBOL
        price = "open"
        unit = "KRW"
    else:
        closed = last_closed_day(now)
        symbol = INDICES[need.subject]
        price = "close"
        unit = "index"
    bars = _fetch_bars(link, symbol, need.first, min(need.last, closed)).filter(col(price) > 0)
    rows = bars.select("date", series=pl.lit(need.subject), value=col(price).round(DECIMALS), unit=pl.lit(unit))
    yield from _unless_empty("macro", rows)


def _us_bars(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields the daily bars of the need's US symbol, for closed sessions only."""
    sessions = pl.Series(UsCalendar().sessions(need.first, need.last), dtype=pl.Date)
    rows = (
        _fetch_bars(link, need.subject, need.first, min(need.last, last_closed_day(link.now())))
        # yfinance writes 0 for a volume that Yahoo lacks.
        .select("date", *(pl.when(col(name) > 0).then(name) for name in (*OHLC, "volume", "adj_close")))
        .filter(col("date").is_in(sessions.implode()), pl.coalesce("close", "adj_close").is_not_null())
        .with_columns(col("volume").cast(pl.Int64), symbol=pl.lit(need.subject))
    )
    yield from _unless_empty("us_bars", rows)


def _korean_symbol(link: Link, code: str) -> str:
    """Returns Yahoo's symbol for a KRX code, such as 005930.KS."""
    board = (link.listed(code)["market"] or "").removesuffix(" GLOBAL")
    if board not in SUFFIXES:
        raise NotFound(f"has only KOSPI and KOSDAQ, and the listing puts {code} on neither")
    return f"{code}.{SUFFIXES[board]}"


def _half_hours(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields a Korean stock's finished half-hours before the after-market."""
    now = link.now()
    first = max(need.first, now.date() - HALF_HOUR_REACH)
    if first > need.last:
        return
    rows = (
        _fetch_bars(link, _korean_symbol(link, need.subject), first, need.last, "30m")
        .drop_nulls(OHLC)
        # A volume of 0 is either no trade or one that Yahoo lacks.
        .filter(col("volume") > 0, col("ts") <= (now - HALF_HOUR - KOREAN_QUOTE_DELAY).astimezone(dt.UTC))
        .select(col("ts").dt.convert_time_zone(SEOUL.key), *OHLC, col("volume").cast(pl.Int64))
        .with_columns(code=pl.lit(need.subject))
    )
    before_after_market = [start < link.calendar.closes_at(start.date()) + AFTER_MARKET_OPENS for start in rows["ts"]]
    yield from _unless_empty("intraday", rows.filter(pl.Series(before_after_market, dtype=pl.Boolean)))


def _fund_bars(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields a Korean fund's daily bars, and its listing if the lake lacks it. A company's share yields nothing.

    KRX's files of the market leave funds out, and so do its listings. Every fund trades on KOSPI.
    """
    code = need.subject
    symbol = f"{need.subject}.{SUFFIXES['KOSPI']}"
    kinds = link.snapshot().scan("instruments").filter(code=code).collect()["kind"]
    if kinds.is_empty():
        yield {"instruments": _fund_listing(link, code, symbol)}
    elif kinds[0] not in ("etf", "etn"):
        return
    last = min(need.last, link.calendar.finished_session(None, link.now() - KOREAN_QUOTE_DELAY))
    sessions = pl.Series(link.calendar.sessions(need.first, last), dtype=pl.Date)
    # Yahoo fills a day that it lacks with no volume, which would pass for a halt.
    traded = _fetch_bars(link, symbol, need.first, last).filter(
        col("date").is_in(sessions.implode()), col("volume") > 0
    )
    rows = traded.drop_nulls(OHLC).select("date", col(OHLC).round(DECIMALS), "volume", code=pl.lit(code))
    if rows.is_empty():
        raise NotFound(f"has no prices for {symbol}")
    yield {"stock_bars": rows}


def _fund_listing(link: Link, code: str, symbol: str) -> pl.DataFrame:
    """Fetches a row of `instruments` for an ETF. Raises `NotFound` if the symbol is none."""
    profile = link.call(yahoo_client.Quote(symbol, link.cache, link.timeout).profile)
    if profile.get("quoteType") != "ETF":
        raise NotFound(f"knows no fund {symbol}")
    name = " ".join(str(profile.get("shortName") or profile.get("longName") or code).split())
    return pl.DataFrame([{"code": code, "name": name, "market": "KOSPI", "kind": "etf"}])


def _dividends(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields the stock's dividends as they were paid, less those that its price does not bear out.

    In June 2025 Yahoo served a Korean fund's whole history 1,350 times too large.
    """
    symbol = _korean_symbol(link, need.subject) if is_korean(need.subject) else need.subject
    days = link.call(partial(yahoo_client.Quote(symbol, link.cache, link.timeout).events, need.first))
    # Yahoo restates both its closes and its dividends for every later split.
    splits = pl.when(col("split") > 0).then("split").otherwise(1)
    later_splits = splits.cum_prod(reverse=True) / splits
    before = col("close").forward_fill().shift().fill_null(col("close").backward_fill())
    has_fallen = before - col("close") >= col("dividend") / 2
    believable = (col("dividend") <= before * LARGE_DIVIDEND) | ((col("dividend") < before) & has_fallen)
    rows = days.sort("date").select(
        code=pl.lit(need.subject),
        ex_date="date",
        amount=(col("dividend") * later_splits).round(DECIMALS),
        believable=believable.fill_null(False),
    )
    paid = rows.filter(col("amount") > 0, col("ex_date") <= need.last)
    doubted = paid.filter(~col("believable"))
    if doubted.height:
        problem = f"sent {doubted.height} dividend(s) that the price cannot bear, such as on {doubted['ex_date'][0]}"
        # The smallest of a history that is wrong throughout may look right.
        if doubted.height > paid.height / 2:
            raise Malformed(problem)
        yield Remark(problem)
    yield from _unless_empty("dividends", paid.filter("believable").drop("believable"))


def _fetch_articles(link: Link, symbol: str, country: str | None) -> list[NewsItem]:
    """Fetches the latest articles about the symbol."""
    stories = link.call(partial(yahoo_client.Quote(symbol, link.cache, link.timeout).news, ARTICLES_A_SYMBOL))
    try:
        articles = [_Article.model_validate(story.get("content")) for story in stories]
    except ValidationError:
        raise Malformed("sent articles that cannot be read") from None
    return [
        NewsItem(
            title=article.title,
            source=article.publisher,
            published_at=parse_instant(article.published, dt.datetime.fromisoformat),
            language="en",
            country=country,
            symbols=tuple(ticker.symbol for ticker in article.tickers or ()),
            url=article.url,
            summary=article.summary or plain_text(article.description),
            raw_vendor=link.vendor.name,
        )
        for article in articles
        if article.title
    ]


def _news(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields the articles about the need's Korean stock."""
    if articles := _fetch_articles(link, _korean_symbol(link, need.subject), "KR"):
        yield articles


def _us_news(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields the articles about the need's US symbol."""
    if articles := _fetch_articles(link, need.subject, "US"):
        yield articles


def _macro_news(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields the articles about the symbols that stand for the need's topic."""
    preset = PRESETS[need.subject]
    if articles := [item for symbol in preset.yahoo_symbols for item in _fetch_articles(link, symbol, preset.country)]:
        yield articles


def _probe(link: Link) -> None:
    today = link.now().date()
    if _fetch_bars(link, INDICES["SP500"], today - 10 * DAY, today).is_empty():
        raise Malformed("has no recent prices for the S&P 500")


VENDOR = Vendor(
    "yfinance",
    "https://query1.finance.yahoo.com",
    {
        "macro": _macro,
        "us_bars": _us_bars,
        "half_hours": _half_hours,
        "fund_bars": _fund_bars,
        "dividends": _dividends,
        "us_dividends": _dividends,
        "us_options": yahoo_snapshots.options,
        "us_fundamentals": yahoo_snapshots.fundamentals,
        "news": _news,
        "us_news": _us_news,
        "macro_news": _macro_news,
    },
    probe=_probe,
    # Yahoo publishes no limit. One call at a time, so that a missing network is waited for only once.
    calls_per_second=2,
    concurrency=1,
    subjects={"macro": (*INDICES, WON)},
    # It has no record or pay dates, so any other source's row replaces its own.
    never_final=("dividends",),
)
