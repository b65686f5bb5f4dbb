"""The stock under study: what more than one analyst needs of it, read once."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property
from statistics import multimode
from typing import Any

import polars as pl
from polars import col

from bokgi.domain.calendar import DAY, Calendar
from bokgi.domain.errors import data_unavailable
from bokgi.domain.features import prices
from bokgi.domain.features.earnings import quarter_end
from bokgi.domain.features.technical import indicators
from bokgi.domain.headlines import EventType, classify_filings
from bokgi.domain.study_dates import calendar_for
from bokgi.domain.us_market import INDUSTRY_ETFS, SECTOR_ETFS
from bokgi.lib.market.actions import read_bars
from bokgi.lib.market.peer_groups import read_peer_groups
from bokgi.lib.market.stock_data import StockData, benchmark_of, index_bars
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.study.results import Listing

# A year of bars, and time for the slowest average to settle before it.
HISTORY_DAYS = 560
FILING_DAYS = 90
STATEMENT_DAYS = 900
PEERS = 30
MIN_PEERS = 3
MIN_CORRELATION = 0.5
FUNDS = ("etf", "etn", "fund")
FINANCIAL_INDUSTRY = "은행|금융|보험|증권|신탁|Financial"


@dataclass(frozen=True)
class Sector:
    """The group that the stock is compared with: a Korean theme or industry, or a US sector fund."""

    name: str
    ret_60d: float


@dataclass(frozen=True)
class Filing:
    """A disclosure, classified by its title."""

    date: dt.date
    title: str
    url: str | None
    text: str | None
    type: EventType


@dataclass(frozen=True)
class Dossier:
    """One stock's data as it was known at the snapshot's instant. Each part is read when it is first used."""

    listing: Listing
    date: dt.date
    snapshot: Snapshot
    krx: Calendar

    @property
    def korean(self) -> bool:
        return self.listing.country == "KR"

    @property
    def is_fund(self) -> bool:
        return self.listing.kind in FUNDS

    @cached_property
    def calendar(self) -> Calendar:
        """The calendar of the stock's own exchange."""
        return calendar_for(self.listing, self.krx)

    @cached_property
    def data(self) -> StockData:
        """The reader of this stock's rows in the lake."""
        return StockData(self.snapshot, self.listing.code, self.korean)

    @cached_property
    def bars(self) -> pl.DataFrame:
        """The daily bars, with the technical indicators."""
        return indicators(self.data.bars(HISTORY_DAYS))

    @cached_property
    def last(self) -> dict[str, Any]:
        """The latest bar, which may be older than `date`."""
        return self.bars.row(-1, named=True)

    @property
    def is_priced(self) -> bool:
        """Whether the stock has a bar for the study's date."""
        return not self.bars.is_empty() and bool(self.last["date"] >= self.date)

    def require_market(self) -> None:
        """Stops the run if the whole market lacks prices for the date.

        A stock with no price today is a finding. A market with none is an outage, and must not pass for one.
        """
        if not self.is_priced:
            latest = self.snapshot.latest_day("bars" if self.korean else "us_bars")
            if latest is None or latest < self.date:
                known = {"latest": str(latest)} if latest else {}
                key = "research.no_market" if latest else "research.no_market_ever"
                raise data_unavailable(key, name=self.listing.display_name, date=str(self.date), **known)

    @cached_property
    def _filings(self) -> list[Filing]:
        """The stock's filings of the last `FILING_DAYS`, each classified by its title."""
        rows = self.data.filings(FILING_DAYS).rows()
        types = classify_filings([(date, title) for date, title, *_ in rows], self.listing.display_name)
        return [
            Filing(date, " ".join(title.split()), url, text, kind)
            for (date, title, url, text, *_), kind in zip(rows, types, strict=True)
        ]

    def filings(self, days: int) -> list[Filing]:
        """Returns the filings of the last `days`, newest first."""
        return [filing for filing in self._filings if filing.date >= self.data.since(days)]

    def filings_in_force(self, days: int, *types: str) -> list[Filing]:
        """Returns the last `days`' filings of these types that mean what they say, and have not been lifted."""
        return [filing for filing in self.filings(days) if filing.type.name in types and filing.type.pull]

    @property
    def benchmark_name(self) -> str:
        return benchmark_of(self.listing)

    @cached_property
    def benchmark(self) -> pl.DataFrame:
        """The bars of the index that the stock is measured against."""
        return index_bars(self.snapshot, self.benchmark_name, HISTORY_DAYS)

    def benchmark_return(self, bars: int) -> float | None:
        """Returns the index's return over the same dates as the stock's last `bars`, if it has both closes."""
        if self.bars.height <= bars:
            return None
        closes = dict(self.benchmark.select("date", "close").iter_rows())
        first, last = (closes.get(self.bars["date"][place]) for place in (-1 - bars, -1))
        return last / first - 1 if first and last else None

    @cached_property
    def instruments(self) -> pl.DataFrame:
        return self.snapshot.scan("instruments").collect()

    @cached_property
    def profile(self) -> dict[str, Any]:
        """Yahoo's latest profile of a US company. Empty if there is none from the last two weeks."""
        rows = self.snapshot.scan("us_fundamentals", self.date - 14 * DAY).filter(symbol=self.listing.code)
        return next(rows.sort("ts").tail(1).collect().iter_rows(named=True), {})

    @cached_property
    def industry(self) -> str | None:
        """A Korean stock's industry in the listing, or a US stock's sector in its profile."""
        if not self.korean:
            return self.profile.get("sector")
        return next(iter(self.instruments.filter(code=self.data.company)["industry"]), None)

    def largest(self, codes: pl.Series) -> pl.DataFrame:
        """Returns the biggest other common shares among these, with their market caps."""
        common = self.instruments.filter(
            col("code").is_in(codes.implode()), col("code") != self.data.company, kind="common"
        )
        day = self.last["date"]
        caps = self.snapshot.scan("bars", day, day).filter(col("code").is_in(common["code"].implode()))
        return caps.select("code", "market_cap").sort(-col("market_cap"), "code").head(PEERS).collect()

    @cached_property
    def sector(self) -> Sector | None:
        """The group to compare the stock with. None for a fund, or a stock with too short a history."""
        if self.is_fund or self.bars.height <= prices.STRENGTH_BARS:
            return None
        if not self.korean:
            return self._closest_fund()
        return self._median_of(*self.peer_group) if self.peer_group else None

    @property
    def sector_name(self) -> str | None:
        return self.sector.name if self.sector else None

    @cached_property
    def peer_group(self) -> tuple[str, pl.Series] | None:
        """The name and the codes of the group that a Korean stock moves with.

        One with too few members gives way to the industry that most of the others are in.
        """
        groups = read_peer_groups(self.snapshot, self.date)
        name = groups.by_code.get(self.data.company)
        codes = groups.codes_in(name) if name else pl.Series(dtype=pl.String)
        others = self.largest(codes).join(self.instruments, on="code", maintain_order="left")
        if name and others.height >= MIN_PEERS:
            return name, codes
        # The largest member's settles a tie.
        industry = next(iter(multimode(others["industry"].drop_nulls())), self.industry)
        return (industry, self.instruments.filter(industry=industry)["code"]) if industry else None

    def _median_of(self, name: str, codes: pl.Series) -> Sector | None:
        """Returns the group with its largest members' median return, which one soaring member cannot move."""
        peers = self.largest(codes)["code"]
        first = self.bars["date"][-prices.SCREEN_BARS]
        last = self.last["date"]
        bars = read_bars(self.snapshot, first, last, peers).adjusted()
        whole = (col("date").first() == first) & (col("date").last() == last)
        growth = pl.when(whole).then(col("close").last() / col("close").first() - 1)
        returns = bars.group_by("code").agg(ret=growth)["ret"].drop_nulls()
        return Sector(name, returns.to_frame().median().item()) if len(returns) >= MIN_PEERS else None

    def _closest_fund(self) -> Sector | None:
        """Returns the sector fund whose daily returns have moved most like the stock's for half a year."""
        rows = self.snapshot.scan("us_bars", self.date - 200 * DAY).filter(
            col("symbol").is_in([*SECTOR_ETFS, *INDUSTRY_ETFS])
        )
        funds = rows.select("symbol", "date", level=pl.coalesce("adj_close", "close")).collect()
        level = col("level")
        first = self.bars["date"][-prices.SCREEN_BARS]
        fits = (
            funds.join(self.bars.select("date", "close"), on="date")
            .sort("date")
            .group_by("symbol")
            .agg(
                fit=pl.corr(level.pct_change(), col("close").pct_change()).fill_nan(None),
                ret=level.filter(col("date") == self.last["date"]).first() / level.filter(col("date") == first).first()
                - 1,
            )
            .drop_nulls()
            .filter(col("fit") >= MIN_CORRELATION)
            .sort("fit", "symbol")
        )
        return Sector(fits["symbol"][-1], fits["ret"][-1]) if fits.height else None

    @cached_property
    def quarters(self) -> pl.DataFrame:
        """The quarterly statements, oldest first."""
        return self.data.quarters(STATEMENT_DAYS)

    @cached_property
    def next_earnings(self) -> dt.date | None:
        """A US company's announced date; for a Korean one the legal deadline, by which it may well have reported."""
        if self.is_fund:
            return None
        if not self.korean:
            announced: dt.date | None = self.profile.get("next_earnings")
            return announced if announced and announced >= self.date else None
        reported = self.quarters["period_end"].to_list()
        quarters = [(year, quarter) for year in (self.date.year - 1, self.date.year) for quarter in (1, 2, 3, 4)]
        ends = pl.DataFrame(quarters, ["year", "quarter"], orient="row").select(
            quarter_end(col("year"), col("quarter"))
        )
        deadlines = (end + (90 if end.month == 12 else 45) * DAY for end in ends.to_series() if end not in reported)
        return next((day for day in deadlines if day >= self.date), None)
