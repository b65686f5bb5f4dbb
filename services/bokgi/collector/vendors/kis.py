"""Korea Investment & Securities: same-day bars, investor flows, short selling, customers' money and schedules."""

import datetime as dt
from collections.abc import Callable, Iterator
from typing import TypeVar

import polars as pl
from polars import col
from pydantic import BaseModel, Field

from bokgi.collector.vendors import kis_schedules
from bokgi.collector.vendors.failures import NotFound, NotYet
from bokgi.collector.vendors.kis_half_hours import half_hours
from bokgi.collector.vendors.kis_quotes import Dated, Output, quote
from bokgi.collector.vendors.korean_rows import (
    AFTER_MARKET_BEGAN,
    AFTER_MARKET_OPENS,
    change_pct,
    provisional_today,
    to_frame,
    yyyymmdd,
)
from bokgi.collector.vendors.link import Link
from bokgi.collector.vendors.needs import Delivery, Need
from bokgi.collector.vendors.replies import Reply, read_pages
from bokgi.collector.vendors.reply_fields import Count, Figure
from bokgi.collector.vendors.vendor import Vendor
from bokgi.domain.calendar import DAY
from bokgi.domain.features.prices import BOARDS

DatedRow = TypeVar("DatedRow", bound=Dated)
# Its bars come with today's share count, which says little about an older session.
BAR_SESSIONS = 3
# Until then it refuses to be asked about the day's flows.
SETTLES_AFTER_CLOSE = dt.timedelta(minutes=10)
INDEX_CODES = {"KOSPI": "0001", "KOSDAQ": "1001", "KOSPI200": "2001"}
MARKET_CODES = {"KOSPI": "KSP", "KOSDAQ": "KSQ"}
FUNDS = {"KR_CUSTOMER_DEPOSITS": "deposits", "KR_MARGIN_LOANS": "margin_loans"}
MILLION = 10**6
HUNDRED_MILLION = 10**8


class Bar(Dated):
    open: Count = Field(alias="stck_oprc")
    high: Count = Field(alias="stck_hgpr")
    low: Count = Field(alias="stck_lwpr")
    close: Count = Field(alias="stck_clpr")
    volume: Count = Field(alias="acml_vol")
    value: Count = Field(alias="acml_tr_pbmn")
    change: Count = Field(alias="prdy_vrss")


class Stock(BaseModel):
    shares: Count = Field(None, alias="lstn_stcn")


class Chart(Output[Bar]):
    stock: Stock | None = Field(None, alias="output1")


class IndexBar(Dated):
    open: Figure = Field(alias="bstp_nmix_oprc")
    high: Figure = Field(alias="bstp_nmix_hgpr")
    low: Figure = Field(alias="bstp_nmix_lwpr")
    close: Figure = Field(alias="bstp_nmix_prpr")


class StockFlow(Dated):
    inst_net_shares: Count = Field(alias="orgn_ntby_qty")
    foreign_net_shares: Count = Field(alias="frgn_ntby_qty")


class MarketFlow(Dated):
    """In millions of won."""

    individual: Count = Field(alias="prsn_ntby_tr_pbmn")
    foreign: Count = Field(alias="frgn_ntby_tr_pbmn")
    institution: Count = Field(alias="orgn_ntby_tr_pbmn")
    other_corp: Count = Field(None, alias="etc_corp_ntby_tr_pbmn")


class ShortSale(Dated):
    short_shares: Count = Field(alias="ssts_cntg_qty")
    short_krw: Count = Field(alias="ssts_tr_pbmn")
    volume_pct: Figure = Field(alias="ssts_vol_rlim")


class Funds(Dated):
    """In hundreds of millions of won."""

    deposits: Count = Field(alias="cust_dpmn_amt")
    margin_loans: Count = Field(alias="crdt_loan_rmnd")


def _latest_settled_session(link: Link) -> dt.date:
    """Returns the latest session whose figures KIS will give."""
    return link.calendar.finished_session(None, link.now() - SETTLES_AFTER_CLOSE)


def _fetch_history(
    need: Need, link: Link, shape: type[Output[DatedRow]], ask: Callable[[str], Reply]
) -> Iterator[pl.DataFrame]:
    """Yields the rows of the need's settled sessions as one frame, if there are any.

    There is no cursor: `ask` is given an ever earlier last day.
    """
    sessions = link.calendar.sessions(need.first, min(need.last, _latest_settled_session(link)))
    if not sessions:
        return

    def read(last: dt.date) -> tuple[list[DatedRow], dt.date | None]:
        rows = ask(yyyymmdd(last)).json(shape).rows
        oldest = min((row.date for row in rows), default=sessions[0])
        return rows, oldest - DAY if oldest > sessions[0] else None

    if rows := [row for row in read_pages(read, sessions[-1]) if sessions[0] <= row.date <= sessions[-1]]:
        yield to_frame(rows).with_columns(provisional_today(link.now()))


def bars(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields the whole market's bars for the latest few sessions.

    It takes one call a stock, and yields nothing until the last: part of the market is of no use.
    """
    latest = link.calendar.finished_session(None, link.now())
    days = [day for day in need.sessions if link.calendar.shift(latest, -BAR_SESSIONS) < day <= latest]
    if not days:
        return
    stocks = _stocks_listed_on(days[0], link)
    late: set[dt.date] = set()
    charts = []
    for done, (code, market) in enumerate(stocks):
        # Checked for each stock, as the whole market takes over a quarter of an hour.
        late |= {day for day in days if _in_after_market(day, link)}
        if late == set(days):
            break
        link.progress(need, done / len(stocks))
        chart = quote(
            link,
            "inquire-daily-itemchartprice",
            COND_MRKT_DIV_CODE="J",
            INPUT_ISCD=code,
            INPUT_DATE_1=yyyymmdd(days[0]),
            INPUT_DATE_2=yyyymmdd(days[-1]),
            PERIOD_DIV_CODE="D",
            # 1 is raw, and 0 adjusted.
            ORG_ADJ_PRC="1",
        ).json(Chart)
        shares = chart.stock.shares if chart.stock else None
        about = {"code": code, "market": market, "shares": shares}
        charts += [{**vars(bar), **about} for bar in chart.rows if bar.date in days]
    if charts := [bar for bar in charts if bar["date"] not in late]:
        yield {
            "bars": _to_krx_bars(_with_earlier_shares(pl.DataFrame(charts, infer_schema_length=None), days[0], link))
        }
    if late:
        raise NotYet("has only after-market prices", sorted(late))


def _in_after_market(day: dt.date, link: Link) -> bool:
    """Whether KIS now shows the after-market's latest trade as this day's close."""
    now = link.now()
    return day >= AFTER_MARKET_BEGAN and day == now.date() and now >= link.calendar.closes_at(day) + AFTER_MARKET_OPENS


def _stocks_listed_on(day: dt.date, link: Link) -> list[tuple[str, str]]:
    """Returns the code and board of each share that was not delisted by this day."""
    listed = (
        link.snapshot()
        .scan("instruments")
        .filter(
            col("market").is_in(BOARDS),
            ~col("kind").is_in(["etf", "etn"]),
            (col("delisting_date") > day).fill_null(True),
        )
    )
    if stocks := listed.select("code", col("market").replace("KOSDAQ GLOBAL", "KOSDAQ")).collect().rows():
        return stocks
    raise NotFound("needs the listing, to know which stocks to ask for")


def _with_earlier_shares(rows: pl.DataFrame, first: dt.date, link: Link) -> pl.DataFrame:
    """Gives the halted bars of a stock that has since resumed the listed shares that the lake has before `first`.

    KIS has only today's count. On every bar, it would hide the split that the halt was for.
    """
    before = link.calendar.shift(first, -1)
    counts = link.snapshot().scan("bars", before, before).select("code", shares_before="shares").collect()
    has_resumed = col("date") < col("date").filter(col("volume") > 0).max().over("code")
    earlier = pl.when(has_resumed, col("volume") == 0).then("shares_before")
    joined = rows.join(counts, on="code", how="left", maintain_order="left")
    return joined.with_columns(shares=pl.coalesce(earlier, "shares")).drop("shares_before")


def _to_krx_bars(rows: pl.DataFrame) -> pl.DataFrame:
    """Returns KIS's bars with KRX's columns and conventions, marked provisional."""
    return rows.with_columns(
        # KIS fills a halted stock's bar with its last close.
        *(pl.when(col("volume") == 0).then(0).otherwise(name).alias(name) for name in ("open", "high", "low")),
        change_pct=change_pct(col("close"), col("close") - col("change")),
        market_cap=col("close") * col("shares"),
        provisional=True,
    ).drop("change")


def _index_chart(link: Link, index: str, first: str, last: str) -> Reply:
    """Fetches an index's daily bars. The days are written as 20260526."""
    return quote(
        link,
        "inquire-daily-indexchartprice",
        COND_MRKT_DIV_CODE="U",
        INPUT_ISCD=INDEX_CODES[index],
        INPUT_DATE_1=first,
        INPUT_DATE_2=last,
        PERIOD_DIV_CODE="D",
    )


def indices(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields the daily bars of the need's index."""

    def ask(last: str) -> Reply:
        return _index_chart(link, need.subject, yyyymmdd(need.first), last)

    for rows in _fetch_history(need, link, Output[IndexBar], ask):
        yield {"indices": rows.with_columns(index=pl.lit(need.subject))}


def flows(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields the shares of a stock that institutions and foreigners bought on balance, by day."""

    def ask(last: str) -> Reply:
        stock = {"COND_MRKT_DIV_CODE": "J", "INPUT_ISCD": need.subject}
        return quote(link, "investor-trade-by-stock-daily", **stock, INPUT_DATE_1=last, ORG_ADJ_PRC="", ETC_CLS_CODE="")

    for rows in _fetch_history(need, link, Output[StockFlow], ask):
        stated = rows.filter(pl.any_horizontal(col("inst_net_shares", "foreign_net_shares").is_not_null()))
        yield {"stock_flows": stated.with_columns(code=pl.lit(need.subject))}


def market_flows(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields what each type of investor bought of a board on balance, in won, by day."""

    def ask(last: str) -> Reply:
        return quote(
            link,
            "inquire-investor-daily-by-market",
            COND_MRKT_DIV_CODE="U",
            INPUT_ISCD=INDEX_CODES[need.subject],
            INPUT_ISCD_1=MARKET_CODES[need.subject],
            INPUT_ISCD_2=INDEX_CODES[need.subject],
            INPUT_DATE_1=last,
            INPUT_DATE_2=last,
        )

    for rows in _fetch_history(need, link, Output[MarketFlow], ask):
        net = rows.unpivot(index=["date", "provisional"], variable_name="investor", value_name="net_buy_krw")
        # A day on which nobody bought or sold on balance is one that it has no figures for.
        stated = net.drop_nulls().filter((col("net_buy_krw") != 0).any().over("date"))
        yield {"market_flows": stated.with_columns(col("net_buy_krw") * MILLION, market=pl.lit(need.subject))}


def short_sales(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields the daily short sales of the need's stock."""

    def ask(last: str) -> Reply:
        span = {"INPUT_DATE_1": yyyymmdd(need.first), "INPUT_DATE_2": last}
        return quote(link, "daily-short-sale", COND_MRKT_DIV_CODE="J", INPUT_ISCD=need.subject, **span)

    for rows in _fetch_history(need, link, Output[ShortSale], ask):
        yield {"short_sales": rows.drop_nulls("short_shares").with_columns(code=pl.lit(need.subject))}


def macro(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields customers' deposits or margin loans, in won, by day."""
    for rows in _fetch_history(need, link, Output[Funds], lambda last: quote(link, "mktfunds", INPUT_DATE_1=last)):
        won = col(FUNDS[need.subject]).cast(pl.Float64) * HUNDRED_MILLION
        series = rows.select("date", series=pl.lit(need.subject), value=won, unit=pl.lit("KRW"))
        yield {"macro": series.filter(col("value") > 0)}


def probe(link: Link) -> None:
    day = yyyymmdd(_latest_settled_session(link))
    _index_chart(link, "KOSPI", day, day).json(Output[IndexBar])


VENDOR = Vendor(
    "kis",
    "https://openapi.koreainvestment.com:9443",
    {
        "bars": bars,
        "indices": indices,
        "half_hours": half_hours,
        "flows": flows,
        "market_flows": market_flows,
        "short_sales": short_sales,
        "macro": macro,
        "dividends": kis_schedules.dividends,
        "actions": kis_schedules.actions,
    },
    probe,
    # A new key allows 3 and an older one 18, among all the programs that use it.
    calls_per_second=2.5,
    credentials=("KEY", "SECRET"),
    signup="an app key and secret for a real account, not a paper one, at https://apiportal.koreainvestment.com",
    subjects={"macro": FUNDS},
    last_resort=("bars",),
)
