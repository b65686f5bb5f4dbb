"""The filings, macro, US and news vendors, each serving in its own format what it had of a market at `now()`."""

import datetime as dt
import html
import json
from email.utils import format_datetime

import polars as pl
from polars import col

from bokgi.collector.publication import known_at
from bokgi.collector.vendors import yahoo_client
from bokgi.collector.vendors.failures import NotFound
from bokgi.domain.calendar import DAY, SEOUL, Calendar
from bokgi.lib.store.lake.tables import OHLC, TABLES
from tests.support.designations import UNLISTED, kind_lists, masters
from tests.support.vendor_server import Response
from tests.support.world_dart import Dart, between

# Written out here, so that a wrong code in an adapter finds nothing.
FRED_NAMES = {"VIXCLS": "VIX", "VXVCLS": "VIX3M", "NASDAQCOM": "NASDAQ", "NASDAQSOX": "SOX"}
ECOS_NAMES = {
    ("817Y002", "010210000"): "KR_10Y",
    ("817Y002", "010200000"): "KR_3Y",
    ("817Y002", "010300000"): "KR_CORP_AA_3Y",
    ("722Y001", "0101000"): "KR_BASE_RATE",
    ("731Y001", "0000001"): "USDKRW_BOK",
}
YAHOO_NAMES = {"^VIX": "VIX", "^VIX3M": "VIX3M", "^GSPC": "SP500", "^IXIC": "NASDAQ", "^SOX": "SOX"}


def serve_world(server, tables, now, monkeypatch):
    """Turns Yahoo on for desks made afterwards, and returns its fake. The tables are read once; any may be absent."""
    market = _Market(tables, now)
    server.handlers.update(
        opendart=Dart(market),
        fred=market.fred,
        fred_csv=market.fred_csv,
        ecos=market.ecos,
        data_go_kr=lambda request: portal_page([]),
        naver_news=market.naver_news,
        bigkinds=market.bigkinds,
        gdelt=lambda request: {},
        newsapi=lambda request: {"status": "ok", "totalResults": 0, "articles": []},
        cnn=market.cnn,
        kis_master=market.kis_master,
        kind=kind_lists(adminissue=[(UNLISTED, "2020-01-02")]),
        sec=market.sec,
        alpha_vantage=lambda request: {"items": "0", "feed": []},
        finnhub=lambda request: {"symbol": request.query["symbol"], "data": []},
    )
    return fake_yahoo(monkeypatch, bars=market.yahoo_bars, news=market.yahoo_news)


class FakeYahoo:
    """`answers[method]` takes the symbol and that method's arguments. `calls` lists (method, symbol, *arguments)."""

    def __init__(self, answers):
        self.calls = []
        self.answers = {
            "bars": lambda *asked: yahoo_client.BARS.to_frame(),
            "events": lambda *asked: yahoo_client.DAYS_WITH_EVENTS.to_frame(),
            "news": lambda *asked: [],
            "profile": lambda symbol: {},
            "expiries": lambda symbol: [],
            "chain": lambda *asked: None,
            **answers,
        }

    def __call__(self, symbol, folder, timeout):
        def method(name):
            def ask(quote, *arguments):
                self.calls.append((name, symbol, *arguments))
                return self.answers[name](symbol, *arguments)

            return ask

        return type("Quote", (), {name: method(name) for name in self.answers})()


def fake_yahoo(monkeypatch, **answers):
    """Turns Yahoo on, faked in this process only. A subprocess needs BOKGI_VENDORS_OFF=yfinance again."""
    fake = FakeYahoo(answers)
    monkeypatch.setattr(yahoo_client, "Quote", fake)
    monkeypatch.delenv("BOKGI_VENDORS_OFF", raising=False)
    return fake


def yahoo_bars(rows, zone="America/New_York"):
    """Rows with a `date` or a `ts` and some prices, as the wrapper returns them."""
    if "ts" not in rows:
        rows = rows.with_columns(ts=col("date").cast(pl.Datetime("us")).dt.replace_time_zone(zone))
    rows = rows.with_columns(col("ts").dt.convert_time_zone("UTC"), date=col("ts").dt.date())
    absent = {name: None for name in yahoo_client.BARS if name not in rows}
    return rows.with_columns(**absent).select(yahoo_client.BARS.names()).cast(yahoo_client.BARS)


def portal_page(rows, total=None):
    """A page of data.go.kr, which sends a single row without its list."""
    items = {"item": rows[0] if len(rows) == 1 else rows}
    body = {"totalCount": len(rows) if total is None else total, "items": items}
    return {"response": {"header": {"resultCode": "00", "resultMsg": "NORMAL SERVICE."}, "body": body}}


def ecos_page(rows, path):
    start, end = map(int, path.split("/")[5:7])
    if not rows[start - 1 : end]:
        return {"RESULT": {"CODE": "INFO-200", "MESSAGE": "해당하는 데이터가 없습니다."}}
    return {"StatisticSearch": {"list_total_count": len(rows), "row": rows[start - 1 : end]}}


def naver_page(items, query):
    start, size = int(query["start"]), int(query["display"])
    return {"total": len(items), "start": start, "display": size, "items": items[start - 1 : start - 1 + size]}


def bigkinds_page(documents, request):
    argument = json.loads(request.body)["argument"]
    page = documents[argument["return_from"] :][: argument["return_size"]]
    return {"result": 0, "return_object": {"total_hits": len(documents), "documents": page}}


def cnn_index(scores, updated):
    points = [{"x": (day - dt.date(1970, 1, 1)).days * 86_400_000.0, "y": score} for day, score in scores.items()]
    return {"fear_and_greed": {"timestamp": updated.isoformat()}, "fear_and_greed_historical": {"data": points}}


class _Market:
    def __init__(self, tables, now):
        self.tables, self.clock = tables, now
        self.published = {}
        for name in ("macro", "us_bars", "intraday", "news"):
            rows = self.table(name)
            stamp = known_at(name, rows, Calendar()) if rows.height else pl.lit(None, pl.Datetime("us", SEOUL.key))
            self.published[name] = rows.with_columns(known_at=stamp).sort("known_at", maintain_order=True)
        self.instruments = self.table("instruments")

    def now(self):
        return self.clock().astimezone(SEOUL)

    def table(self, name):
        empty = TABLES[name].columns.to_frame()
        return pl.concat([empty, self.tables.get(name, empty)], how="diagonal_relaxed").select(empty.columns)

    def known(self, name, *wanted):
        return self.published[name].filter(col("known_at") <= self.now(), *wanted)

    def series(self, name, first, last):
        return self.known("macro", col("series") == name, between(first, last)).sort("date").select("date", "value")

    def fred(self, request):
        name, first, last = (request.query[part] for part in ("series_id", "observation_start", "observation_end"))
        rows = self.series(FRED_NAMES.get(name, name), first, last).iter_rows()
        observations = [{"date": str(day), "value": "." if value is None else str(value)} for day, value in rows]
        return {"count": len(observations), "offset": 0, "limit": 100000, "observations": observations}

    def fred_csv(self, request):
        name = request.query["id"]
        rows = self.series(FRED_NAMES.get(name, name), request.query["cosd"], request.query["coed"])
        return rows.rename({"date": "observation_date", "value": name}).write_csv()

    def ecos(self, request):
        table, _, first, last, item = request.path.split("/")[7:]
        rows = [
            {"STAT_CODE": table, "ITEM_CODE1": item, "TIME": f"{day:%Y%m%d}", "DATA_VALUE": str(value)}
            for day, value in self.series(ECOS_NAMES[table, item], first, last).drop_nulls().iter_rows()
        ]
        return ecos_page(rows, request.path)

    def sec(self, request):
        """Every US symbol is a company that has filed nothing."""
        if request.path == "/files/company_tickers.json":
            symbols = enumerate(self.table("us_bars")["symbol"].unique().sort())
            return {n: {"cik_str": n + 1, "ticker": symbol, "title": f"{symbol} Inc."} for n, symbol in symbols}
        if request.path.startswith("/submissions/"):
            columns = ("accessionNumber", "filingDate", "form", "items", "primaryDocument")
            return {"filings": {"recent": {name: [] for name in columns}, "files": []}}
        return {"facts": {}} if request.path.startswith("/api/xbrl/") else Response(status=404)

    def articles(self, about):
        return self.known("news", about).reverse().iter_rows(named=True)

    def search(self, query):
        """A name finds its stock's articles, and any other query those of no stock that have one of its words."""
        codes = self.instruments.filter(col("name") == query)["code"].to_list()
        topical = col("code").is_null() & col("title").str.contains_any(query.split())
        return self.articles(col("code").is_in(codes) if codes else topical)

    def naver_news(self, request):
        items = [
            {"title": html.escape(row["title"]), "originallink": row["url"] or "", "link": "", "description": ""}
            | {"pubDate": format_datetime(row["ts"])}
            for row in self.search(request.query["query"])
        ]
        return naver_page(items, request.query)

    def bigkinds(self, request):
        argument = json.loads(request.body)["argument"]
        span = argument["published_at"]
        documents = [
            {"title": row["title"], "dateline": row["ts"].isoformat(), "provider": row["publisher"]}
            for row in self.search(argument["query"].strip('"').replace(" AND ", " "))
            if span["from"] <= str(row["ts"].date()) < span["until"]
        ]
        return bigkinds_page(documents, request)

    def kis_master(self, request):
        stocks = dict.fromkeys(self.table("instruments")["code"]) | {UNLISTED: "administrative"}
        return masters(stocks, stocks)(request)

    def cnn(self, request):
        scores = dict(self.series("CNN_FNG", dt.date.min, dt.date.max).iter_rows())
        return cnn_index(scores, self.now())

    def yahoo_news(self, symbol, count):
        return [
            {
                "content": {
                    "title": row["title"],
                    "pubDate": f"{row['ts'].astimezone(dt.UTC):%Y-%m-%dT%H:%M:%SZ}",
                    "provider": {"displayName": row["publisher"]},
                    "canonicalUrl": row["url"] and {"url": row["url"]},
                }
            }
            for row in self.articles((col("code") == symbol.partition(".")[0]) | (col("symbol") == symbol))
        ][:count]

    def yahoo_bars(self, symbol, first, last, interval):
        if interval == "30m":
            return self.half_hours(symbol, first, last)
        if symbol == "KRW=X":
            return yahoo_bars(self.series("USDKRW", first, last).rename({"value": "open"}), "Europe/London")
        if symbol in YAHOO_NAMES:
            return yahoo_bars(self.series(YAHOO_NAMES[symbol], first, last).rename({"value": "close"}))
        return yahoo_bars(self.known("us_bars", col("symbol") == symbol, between(first, last)))

    def half_hours(self, symbol, first, last):
        code, suffix = symbol.split(".")
        board = {"KS": "KOSPI", "KQ": "KOSDAQ"}[suffix]
        if self.instruments.filter(col("code") == code, ~col("market").str.starts_with(board)).height:
            raise NotFound(f"does not know {symbol}")
        if first <= self.now().date() - 60 * DAY:
            raise NotFound(f"has no prices for {symbol}: The requested range must be within the last 60 days.")
        opening, high, low, close = map(col, OHLC)
        return yahoo_bars(
            self.known("intraday", col("code") == code, col("ts").dt.date().is_between(first, last))
            .sort("ts")
            .group_by(col("ts").dt.truncate("30m"), maintain_order=True)
            .agg(opening.first(), high.max(), low.min(), close.last(), col("volume").sum())
        )
