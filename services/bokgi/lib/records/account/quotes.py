"""What a book needs to know of its stocks on any day of a span: prices, corporate actions, filings and rates."""

import datetime as dt
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import starmap
from operator import attrgetter
from typing import Any, NamedTuple

import polars as pl
from msgspec import Struct
from msgspec.structs import replace
from polars import col

from bokgi.domain.actions.evidence import clean_ratio
from bokgi.domain.calendar import DAY, Calendar
from bokgi.domain.features import prices
from bokgi.domain.features.technical import WILDER_BARS
from bokgi.domain.headlines import DOUBTED, classify
from bokgi.domain.money import to_decimal
from bokgi.domain.risk import TradingTerms
from bokgi.domain.sessions import UsCalendar
from bokgi.lib.market import guards
from bokgi.lib.market.actions import read_bars
from bokgi.lib.market.dividends import read_dividends
from bokgi.lib.market.peer_groups import read_peer_groups
from bokgi.lib.market.stock_data import SPLIT_STEP, StockData
from bokgi.lib.settings import Settings
from bokgi.lib.store.lake.store import Snapshot
from bokgi.lib.store.lake.tables import OHLC
from bokgi_contracts.account.actions import Action, Dividend
from bokgi_contracts.account.book import Currency, Filing
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.designations import Designation

DATE = attrgetter("date")
WARM_UP = 150 * DAY
FUNDS = ("etf", "etn")
RATES = ("USDKRW_BOK", "USDKRW")
FILINGS_LAG = 7 * DAY
ALARMING = ("distress", "dilution", "market_warning", "halt")
# The US has no daily limit to go by, so a day's return beyond this is taken for bad data.
US_SUSPECT_RETURN = 0.48


class Quote(Struct, frozen=True, gc=False):
    """One stock's session, in prices as quoted that day.

    `day_range` is the average true range. `suspect` says that a recent return was too large to be true.
    """

    date: dt.date
    open: float | None
    low: float | None
    high: float | None
    close: float
    halted: bool
    ret: float | None
    day_range: float | None
    value_20d: float | None
    suspect: bool

    @property
    def price(self) -> Decimal:
        """The close, as money."""
        return to_decimal(round(self.close, 4)) if self.close % 1 else Decimal(int(self.close))


class Rate(NamedTuple):
    """How many won a dollar bought on a day."""

    date: dt.date
    won: Decimal


def _to_quotes(adjusted: pl.DataFrame, limit: float | pl.Expr) -> dict[str, list[Quote]]:
    """Turns adjusted bars into each `code`'s quotes. A return beyond `limit` is suspect."""
    previous = col("close").shift()
    factor = col("factor")
    true_range = pl.max_horizontal("high", "close", previous) - pl.min_horizontal("low", "close", previous)
    # A halt is no calm: the range stays what it was when the stock last traded.
    average_range = (
        pl.when(~col("halted"))
        .then(true_range)
        .ewm_mean(alpha=1 / WILDER_BARS, adjust=False, min_samples=WILDER_BARS, ignore_nulls=True)
    )
    is_too_large = (col("ret").abs() > limit).fill_null(False).cast(pl.Int8)
    rows = adjusted.select(
        "code",
        "date",
        (col("open", "low", "high", "close") / factor).round(4),
        "halted",
        "ret",
        day_range=average_range.forward_fill().over("code") / factor,
        value_20d=col("value").rolling_mean(prices.LIQUIDITY_BARS).over("code"),
        suspect=is_too_large.rolling_max(prices.STRENGTH_BARS, min_samples=1).over("code") > 0,
    )
    by_code = rows.partition_by("code", as_dict=True, include_key=False)
    return {code: list(starmap(Quote, own.iter_rows())) for (code,), own in by_code.items()}


def _alarming(titles: Iterable[tuple[dt.date, str]]) -> list[Filing]:
    kinds = ((date, title, classify(title)) for date, title in titles)
    return [
        Filing(date=date, type=kind.name, title=title[:200])
        for date, title, kind in kinds
        if kind.name in ALARMING and not DOUBTED.search(title)
    ]


def _us_action(code: str, day: dt.date, close_before: float, step: float) -> Action:
    """Returns the action at a step in a US vendor's adjustment: a split if its ratio is clean, or else unexplained."""
    ratio = clean_ratio(step)
    action = Action(
        code=code, date=day, kind="unexplained", evidence="prices", step=step, close_before=to_decimal(close_before)
    )
    if ratio is None:
        return action
    return replace(
        action, kind="split" if ratio > 1 else "reduction", evidence="schedule", ratio=ratio, step=float(ratio)
    )


@dataclass
class Quotes:
    """The market data that a book needs, from `since` to the snapshot's instant, loaded on first use.

    Each answer is about one day, and uses nothing after that day.
    """

    snapshot: Snapshot
    krx: Calendar
    settings: Settings
    since: dt.date
    _series: dict[str, list[Quote]] = field(default_factory=dict)
    _days: dict[str, list[dt.date]] = field(default_factory=dict)
    _actions: dict[str, list[Action]] = field(default_factory=lambda: defaultdict(list))
    _dividends: dict[frozenset[str], list[Dividend]] = field(default_factory=dict)
    _filings: dict[str, list[Filing]] = field(default_factory=dict)
    _heat: dict[tuple[str, dt.date], Reason | None] = field(default_factory=dict)
    _groups: dict[dt.date, dict[str, str]] = field(default_factory=dict)
    _stress: dict[dt.date, Reason | None] = field(default_factory=dict)
    _designations: dict[dt.date, dict[str, tuple[Designation, ...]]] = field(default_factory=dict)

    def calendar(self, currency: Currency) -> Calendar:
        """Returns the calendar of the exchange that trades in this currency."""
        return self.krx if currency == "KRW" else UsCalendar()

    def session(self, day: dt.date, currency: Currency) -> dt.date:
        """Returns the latest session, up to `day`, that had closed at the snapshot's instant."""
        calendar = self.calendar(currency)
        return min(calendar.shift(day + DAY, -1), calendar.finished_session(None, self.snapshot.as_of))

    @cached_property
    def listing(self) -> dict[str, dict[str, Any]]:
        """The market, kind and industry of each Korean instrument, by code."""
        rows = self.snapshot.scan("instruments").select("code", "market", "kind", "industry").collect()
        return rows.rows_by_key("code", named=True, unique=True)

    def terms(self, code: str, currency: Currency) -> TradingTerms:
        """Returns a stock's fee, tax and price grid."""
        if currency == "USD":
            return TradingTerms(currency, self.settings.fee_usd)
        row = self.listing.get(code, {})
        return TradingTerms(currency, self.settings.fee_krw, row.get("market") or "KOSPI", row.get("kind") in FUNDS)

    def series(self, code: str, currency: Currency) -> list[Quote]:
        """Returns all of a stock's quotes, oldest first. Empty if the lake has none."""
        if code in self._series:
            return self._series[code]
        if currency == "KRW":
            self.load_korean([code])
        else:
            self._series[code] = self._load_american(code)
        return self._series[code]

    def latest(self, code: str, currency: Currency, day: dt.date) -> Quote | None:
        """Returns the stock's last quote on or before `day`, or None."""
        if code not in self._days:
            self._days[code] = list(map(DATE, self.series(code, currency)))
        place = bisect_right(self._days[code], day)
        return self._series[code][place - 1] if place else None

    def load_korean(self, korean_codes: Iterable[str]) -> None:
        """Loads these stocks' quotes in one pass over the lake, where `series` would take one for each."""
        codes = [code for code in korean_codes if code not in self._series]
        if not codes:
            return
        self._load_bars(codes, self.since - WARM_UP)
        # A stock that was delisted long before the book began still has its last price.
        if gone := [code for code in codes if code not in self._series and self._is_company(code)]:
            self._load_bars(gone, None)
        self._series |= {code: self._load_fund(code) for code in codes if code not in self._series}

    def _is_company(self, code: str) -> bool:
        return self.listing.get(code, {}).get("kind") not in (None, *FUNDS)

    def _common_share(self, code: str) -> str:
        """Returns the code of a preferred share's common share, and any other code as it is."""
        return f"{code[:5]}0" if self.listing.get(code, {}).get("kind") == "preferred" else code

    def _load_bars(self, codes: Iterable[str], first: dt.date | None) -> None:
        """Loads the quotes and the actions of those of these stocks that have bars since `first`."""
        table = read_bars(self.snapshot, first, None, codes)
        self._series |= _to_quotes(table.adjusted(), prices.suspect_returns(col("date")))
        for action in table.actions():
            self._actions[action.code].append(action)

    def _load_fund(self, code: str) -> list[Quote]:
        """Loads a Korean fund's quotes from its own bars, as funds are not in the whole market's."""
        first = self.since - WARM_UP
        bars = StockData(self.snapshot, code, korean=True).bars((self.snapshot.as_of.date() - first).days)
        adjusted = bars.with_columns(code=pl.lit(code), factor=1.0)
        return _to_quotes(adjusted, 2 * prices.suspect_returns(col("date"))).get(code, [])

    def _load_american(self, code: str) -> list[Quote]:
        """Loads a US stock's quotes and actions. Only a large step in the vendor's adjustment counts as one."""
        first = self.since - WARM_UP
        sessions = UsCalendar().sessions(first, self.snapshot.as_of.date())
        rows = self.snapshot.scan("us_bars", first).filter(col("date").is_in(sessions), symbol=code).sort("date")
        adjustment = col("adj_close") / col("close")
        step = adjustment / adjustment.shift()
        adjusted = (
            rows.with_columns(factor=pl.when((step - 1).abs() > SPLIT_STEP).then(step).otherwise(1).cum_prod())
            .with_columns(value=col("close") * col("volume"), close=pl.coalesce("close", "adj_close"))
            .drop_nulls("close")
            .with_columns(col(OHLC) * col("factor"), halted=False)
            .with_columns(ret=col("close").pct_change())
        )
        bars = adjusted.collect()
        factor = col("factor")
        steps = bars.select("date", (col("close") / factor).shift().round(4), step=factor / factor.shift())
        self._actions[code] = [_us_action(code, *row) for row in steps.filter(col("step") != 1).iter_rows()]
        return _to_quotes(bars.with_columns(code=pl.lit(code)), US_SUSPECT_RETURN).get(code, [])

    def actions(self, code: str, currency: Currency) -> list[Action]:
        """Returns a stock's corporate actions as the market shows them, oldest first."""
        self.series(code, currency)
        return self._actions[code]

    def actions_of(self, stocks: Mapping[str, Currency]) -> list[Action]:
        """Returns the actions of these stocks, and of those that their spin-offs and mergers hand out."""
        self.load_korean(code for code, currency in stocks.items() if currency == "KRW")
        found = [action for code, currency in stocks.items() for action in self.actions(code, currency)]
        new = {act.new_code: stocks[act.code] for act in found if act.new_code and act.new_code not in stocks}
        return self.actions_of({**stocks, **new}) if new else found

    def with_closes(self, action: Action, currency: Currency) -> Action:
        """Returns the action with the closes that value its fractions, where it lacks them and the lake has them."""
        own = self.latest(action.code, currency, action.date)
        new = self.latest(action.new_code, currency, action.date) if action.new_code else None
        return replace(
            action,
            close=action.close or (own.price if own and own.date == action.date else None),
            new_close=action.new_close or (new.price if new else None),
        )

    def dividends(self, codes: Iterable[str]) -> list[Dividend]:
        """Returns these stocks' dividends, in the order in which they went ex."""
        key = frozenset(codes)
        if key not in self._dividends:
            found = read_dividends(self.snapshot, key, self.since)
            self._dividends[key] = sorted(found, key=lambda dividend: dividend.ex_date)
        return self._dividends[key]

    def industry(self, code: str) -> str | None:
        """Returns a Korean stock's industry, which for a preferred share is its common share's."""
        own, common = (self.listing.get(one, {}) for one in (code, self._common_share(code)))
        industry: str | None = own.get("industry") or common.get("industry")
        return industry

    def filings(self, code: str, currency: Currency, first: dt.date, last: dt.date) -> list[Filing]:
        """Returns the alarming filings dated from `first` to before `last`, oldest first.

        A filing counts from the day after its date.
        """
        if code not in self._filings:
            self._filings |= {one: _alarming(titles) for one, titles in self._filed_titles(code, currency).items()}
        return [filing for filing in self._filings[code] if first <= filing.date < last]

    def _filed_titles(self, code: str, currency: Currency) -> dict[str, list[tuple[dt.date, str]]]:
        """Returns the stock's filings, oldest first. The same read gives those of the other Korean stocks in hand."""
        first = self.since - WARM_UP
        if currency == "USD":
            own = StockData(self.snapshot, code, korean=False).filings((self.snapshot.as_of.date() - first).days)
            return {code: own.select("date", "title").reverse().rows()}
        companies = {one: self._common_share(one) for one in (code, *filter(self.listing.get, self._series))}
        filed = self.snapshot.scan("disclosures", first).filter(col("code").is_in(list(companies.values())))
        titles = filed.select("code", "date", "title").unique().sort("date", "title").collect().rows_by_key("code")
        return {one: titles.get(company, []) for one, company in companies.items()}

    @cached_property
    def _latest_filing_days(self) -> dict[Currency, dt.date | None]:
        """The date of the lake's latest filing, by the currency of its market."""
        return {"KRW": self.snapshot.latest_day("disclosures"), "USD": self.snapshot.latest_day("us_filings")}

    def has_filings(self, currency: Currency, day: dt.date) -> bool:
        """Returns whether the lake keeps up with that market's filings, so that finding none means something."""
        return (self._latest_filing_days[currency] or dt.date.min) >= self.session(day, currency) - FILINGS_LAG

    def overheated(self, code: str, day: dt.date) -> Reason | None:
        """Returns why a Korean stock is overheated on that day, or None. Funds and US stocks never are."""
        if (code, day) not in self._heat and self._is_company(code):
            # The other stocks in hand are asked about next, and one read costs the same for all.
            codes = {code, *self._series}
            found = guards.overheated(self.snapshot, day, codes)
            self._heat |= {(one, day): found.get(one) for one in codes}
        return self._heat.get((code, day))

    def stress(self, day: dt.date) -> Reason | None:
        """Returns why the Korean market is stressed on that day, or None."""
        if day not in self._stress:
            self._stress[day] = guards.market_stress(self.snapshot, day)
        return self._stress[day]

    def designations(self, code: str, day: dt.date) -> tuple[Designation, ...]:
        """Returns KRX's designations of the stock on that day, gravest first."""
        if day not in self._designations:
            self._designations[day] = guards.designations(self.snapshot, day, {code, *self.listing})
        return self._designations[day].get(code, ())

    def has_designations(self, day: dt.date) -> bool:
        """Returns whether the lake keeps up with KRX's designations, so that finding none means something."""
        as_of = guards.designations_date(self.snapshot, day)
        return as_of is not None and as_of >= self.krx.shift(self.session(day, "KRW"), -1)

    def theme(self, code: str, day: dt.date) -> str | None:
        """Returns the group that the stock moves with on that day. None for a fund or a US stock."""
        if not self._is_company(code):
            return None
        if day not in self._groups:
            self._groups[day] = read_peer_groups(self.snapshot, day).by_code
        return self._groups[day].get(self._common_share(code))

    @cached_property
    def _kospi(self) -> dict[dt.date, tuple[float, float]]:
        """KOSPI's open and close by session, from a warm-up before `since`."""
        rows = self.snapshot.scan("indices", self.since - WARM_UP).filter(index="KOSPI")
        return rows.select("date", "open", "close").collect().rows_by_key("date", unique=True)

    def kospi(self, day: dt.date, *, at_open: bool = False) -> float | None:
        """Returns KOSPI's close, or its open, on the latest session by `day`. None if the lake lacks that session."""
        opening, close = self._kospi.get(self.session(day, "KRW"), (None, None))
        return opening if at_open else close

    @cached_property
    def _rates(self) -> list[Rate]:
        """The dollar's rate on each day that has one. The Bank of Korea's, which brokers value by, comes first."""
        rows = self.snapshot.scan("macro", self.since - WARM_UP).filter(col("series").is_in(RATES), col("value") > 0)
        daily = rows.sort("date", col("series") != RATES[0]).unique("date", keep="first", maintain_order=True)
        return [Rate(day, to_decimal(round(won, 2))) for day, won in daily.select("date", "value").collect().rows()]

    def dollar_rate(self, day: dt.date) -> Rate | None:
        """Returns the latest rate on or before `day`, or None."""
        place = bisect_right(self._rates, day, key=DATE)
        return self._rates[place - 1] if place else None
