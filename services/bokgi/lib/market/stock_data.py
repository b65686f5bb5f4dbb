"""One stock's data, Korean or American, in one shape and as it was known at the snapshot's instant."""

import datetime as dt
from functools import cached_property

import polars as pl
from msgspec import Struct
from polars import col

from bokgi.domain.calendar import DAY
from bokgi.domain.features.earnings import quarter_end
from bokgi.domain.news import FilteredArticles
from bokgi.domain.sessions import UsCalendar
from bokgi.lib.market.actions import read_bars
from bokgi.lib.market.articles import read_articles
from bokgi.lib.store.lake.store import Snapshot
from bokgi.lib.store.lake.tables import GRADE, OHLC
from bokgi_contracts.study.results import Listing

RESULTS = ("revenue", "op_income", "net_income", "equity", "assets")
BAR_COLUMNS = ("date", *OHLC, "volume", "value", "ret", "halted", "market_cap", "grade")
# Dividends move Yahoo's adjustment by less than this in a day; a split by more.
SPLIT_STEP = 0.2


class StockData(Struct, frozen=True, dict=True):
    """Reads one stock's bars, results, filings, articles and flows. `days` always counts calendar days back."""

    snapshot: Snapshot
    code: str
    korean: bool

    def since(self, days: int) -> dt.date:
        """Returns the date this many days before the snapshot's."""
        return self.snapshot.as_of.date() - days * DAY

    def bars(self, days: int) -> pl.DataFrame:
        """Returns the bars of the last `days` days, oldest first, adjusted so that the last close is the quoted one.

        A US bar may have only its close. `ret` is null on the first.
        """
        rows = self._korean_bars(self.since(days)) if self.korean else self._us_bars(self.since(days))
        return rows.with_columns(ret=pl.when(pl.int_range(pl.len()) > 0).then("ret")).select(BAR_COLUMNS)

    def _korean_bars(self, first: dt.date) -> pl.DataFrame:
        """Returns the market-wide table's adjusted bars, or the user's imported ones if those reach further."""
        table = read_bars(self.snapshot, first, None, [self.code], "grade")
        is_last = col("date") == col("date").last()
        whole_cap = (col("market_cap") * table.unlisted_steps()).round().cast(pl.Int64)
        rows = table.adjusted().with_columns(market_cap=pl.when(is_last).then(whole_cap).otherwise("market_cap"))
        latest = col("factor").last()
        market_wide = rows.with_columns(GRADE, col(OHLC) / latest, volume=col("volume") * latest)
        imported = self.snapshot.scan("stock_bars", first).filter(code=self.code).sort("date").collect()
        if imported.is_empty() or (rows.height and rows["date"][-1] >= imported["date"][-1]):
            return market_wide
        # The user's own history of an ETF, say. The two are never spliced, as their adjustments may differ.
        return imported.with_columns(
            GRADE,
            ret=col("close").pct_change(),
            halted=col("volume") == 0,
            value=pl.coalesce("value", col("close") * col("volume")),
            market_cap=pl.lit(None, pl.Int64),
        )

    def _us_bars(self, first: dt.date) -> pl.DataFrame:
        """Returns the sessions' bars with prices adjusted for splits and dividends, and volumes for splits."""
        rows = self.snapshot.scan("us_bars", first).filter(symbol=self.code).sort("date").collect()
        series = "adj_close" if rows["adj_close"].count() else "close"
        rows = rows.filter(col(series) > 0, col("date").is_in(UsCalendar().sessions(first, self.snapshot.as_of.date())))
        adjustment = col(series) / col("close")
        level = col(series) / adjustment.last().fill_null(1)
        scale = level / col("close")
        splits = pl.when((scale / scale.shift(-1) - 1).abs() > SPLIT_STEP).then(scale / scale.shift(-1)).otherwise(1)
        return rows.with_columns(
            GRADE,
            col("open", "high", "low") * scale,
            close=level,
            volume=col("volume") / splits.cum_prod(reverse=True),
            value=col("close") * col("volume"),
            ret=level.pct_change(),
            halted=pl.lit(False),
            market_cap=pl.lit(None, pl.Int64),
        )

    @cached_property
    def company(self) -> str:
        """Returns the code under which the company files, which for a preferred share is its common share's."""
        if not self.korean or self.code.endswith("0"):
            return self.code
        kinds = self.snapshot.scan("instruments").filter(code=self.code).select("kind").collect()["kind"]
        return f"{self.code[:5]}0" if "preferred" in kinds else self.code

    def quarters(self, days: int) -> pl.DataFrame:
        """Returns single quarters, oldest first, each in its latest version and all on the basis of the newest."""
        if self.korean:
            rows = self.snapshot.scan("financials", self.since(days)).filter(code=self.company)
            rows = rows.with_columns(period_end=quarter_end(col("year"), col("quarter")))
        else:
            rows = self.snapshot.scan("us_financials", self.since(days)).filter(symbol=self.code)
            rows = rows.with_columns(basis=pl.lit("CFS"))
        latest = rows.sort("known_at", col("filed").is_not_null()).unique(["period_end", "basis"], keep="last")
        ordered = latest.sort("period_end", col("basis") == "CFS").collect()
        return ordered.filter(col("basis") == col("basis").last()).select(
            "period_end", "basis", "filed", *RESULTS, GRADE
        )

    def filings(self, days: int) -> pl.DataFrame:
        """Returns the filings, newest first: date, title, url and, where it has been fetched, text."""
        first = self.since(days)
        if self.korean:
            rows = self.snapshot.scan("disclosures", first).filter(code=self.company).rename({"rcept_no": "filing_id"})
            rows = rows.with_columns(url="https://dart.fss.or.kr/dsaf001/main.do?rcpNo=" + col("filing_id"))
        else:
            rows = self.snapshot.scan("us_filings", first).filter(symbol=self.code)
            rows = rows.with_columns(
                title=pl.concat_str("form", "items " + col("items"), separator=", ", ignore_nulls=True)
            )
        texts = self.snapshot.scan("filing_texts", first).filter(col("stock").is_in([self.code, self.company]))
        joined = rows.join(texts.select("filing_id", "text").unique("filing_id"), on="filing_id", how="left").collect()
        ordered = joined.sort("date", "title", "filing_id", descending=True, nulls_last=True)
        return ordered.unique(["date", "title"], keep="first", maintain_order=True).select(
            "date", "title", "url", "text"
        )

    def articles(self, days: int) -> FilteredArticles:
        """Returns the recent articles about the stock or its company."""
        about = col("code").is_in([self.code, self.company]) if self.korean else col("symbol") == self.code
        return read_articles(self.snapshot, self.snapshot.as_of - days * DAY, about)

    def flows(self, days: int) -> pl.DataFrame:
        """Returns, by date, the net shares bought by institutions and foreigners, and the shares sold short."""
        first = self.since(days)
        short = self.snapshot.scan("short_sales", first).filter(code=self.code).select("date", "short_shares")
        flows = self.snapshot.scan("stock_flows", first).filter(code=self.code)
        net = flows.select("date", "inst_net_shares", "foreign_net_shares", "foreign_pct", GRADE)
        return net.join(short, on="date", how="full", coalesce=True).sort("date").collect()


def benchmark_of(listing: Listing) -> str:
    """Returns the name of the index that the stock is measured against."""
    if listing.country != "KR":
        return "SPY"
    return "KOSDAQ" if listing.exchange == "KOSDAQ" else "KOSPI"


def index_bars(snapshot: Snapshot, name: str, days: int) -> pl.DataFrame:
    """Returns a benchmark's opens and closes of the last `days` calendar days, oldest first."""
    if name == "SPY":
        return StockData(snapshot, name, korean=False).bars(days).select("date", "open", "close")
    rows = snapshot.scan("indices", snapshot.as_of.date() - days * DAY).filter(index=name)
    return rows.select("date", "open", "close").sort("date").collect()
