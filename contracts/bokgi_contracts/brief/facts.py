"""What code works out for a brief. Returns are fractions, and null is unknown.

A theme's `excess` is its basket's return less the average stock's; a US sector's is its fund's less SPY's.
"""

import datetime as dt
from decimal import Decimal
from typing import Literal

from msgspec import Struct

from bokgi_contracts.account.book import Currency
from bokgi_contracts.core.phrases import Phrase

Direction = Literal["UP", "DOWN"]
Source = Literal["global", "sector", "material", "synthesizer", "narrator", "ranker"]


class OwnStock(Struct, frozen=True, kw_only=True):
    """A stock that the user holds or watches. `change` is that of `date`, the latest session of its own market."""

    code: str
    name: str
    currency: Currency
    held: bool
    date: dt.date
    change: float | None
    halted: bool = False
    stop_hit_on: dt.date | None = None
    stop_hit_level: Decimal | None = None


class Gauge(Struct, frozen=True, kw_only=True):
    """A US fund or index that shows the mood. `change` covers the brief's US sessions, and `z` is it in usual moves."""

    symbol: str
    level: float | None
    change: float | None
    change_5d: float | None
    change_20d: float | None
    usual: float | None
    z: float | None


class Rates(Struct, frozen=True, kw_only=True):
    """Interest rates. They are published late, so each has its own date."""

    us_10y: float | None = None
    week_before_10y: float | None = None
    us_10y_date: dt.date | None = None
    usd_krw: float | None = None
    week_before_usd_krw: float | None = None
    usd_krw_date: dt.date | None = None


class Spread(Struct, frozen=True, kw_only=True):
    """How the members moved, which an average can hide."""

    members: int
    rising: int
    median: float
    best: str
    best_return: float
    worst: str
    worst_return: float


class SectorFlow(Struct, frozen=True, kw_only=True):
    """A US sector fund's move, and its excess over the market."""

    symbol: str
    change: float | None
    excess: float | None
    excess_5d: float | None
    excess_20d: float | None
    usual: float | None
    z: float | None
    volume_ratio: float | None
    spread: Spread | None


class OptionMood(Struct, frozen=True, kw_only=True):
    """The trading in one fund's options."""

    symbol: str
    date: dt.date
    put_call_volume: float | None
    put_call_open_interest: float | None
    contracts_traded: int


class ThemePath(Struct, frozen=True, kw_only=True):
    """How a material bears on a theme.

    Direct: it is named, or is the company's closest theme. Indirect: shared members. Sentiment, which only
    stored briefs have: it moved alike.
    """

    theme: str
    path: Literal["direct", "indirect", "sentiment"]
    correlation: float | None = None


class Material(Struct, frozen=True, kw_only=True):
    """A headline or a filing. `age` counts the sessions that have closed since it could be known."""

    id: str
    kind: Literal["news", "filing"]
    date: dt.date
    known_at: dt.datetime
    title: str
    code: str | None
    company: str | None
    size_rank: int | None
    event: str
    direction: Direction | None
    weight: int
    age: int
    themes: tuple[ThemePath, ...]
    moves_theme: bool
    """It is about its direct theme as a whole, or about the business of a large company that leads it."""
    amount_krw: int | None = None
    """The sum that its title names or, where the desk holds a filing's text, that."""
    market_cap_krw: float | None = None


class CalendarEvent(Struct, frozen=True, kw_only=True):
    """A coming event. Only the user's own have an `id`."""

    date: dt.date
    title: Phrase
    id: str | None = None
    theme: str | None = None
    direction: Direction | None = None


class Link(Struct, frozen=True, kw_only=True):
    """How a Korean target has followed the US night before it, over the last `n` sessions."""

    correlation: float
    n: int


class Setting(Struct, frozen=True, kw_only=True):
    """A target's recent past, in the measure that it is scored by."""

    usual: float
    yesterday: float | None
    last_5d: float | None
    last_20d: float | None
    breadth_5d: float | None
    """The share of members that beat the average stock over five sessions; for an index, that rose."""
    money_ratio: float | None
    """Its share of the market's trading, against its share over the 20 sessions before."""
    range_ratio: float | None
    """Its last five moves against its usual one."""
    catalyst: Direction | None = None


class Lead(Struct, frozen=True, kw_only=True):
    """A call that the figures suggest. An index is scored by its return, and a theme by its `members`' excess."""

    id: str
    target: str
    kind: Literal["index", "theme"]
    members: tuple[str, ...]
    source: Source
    driver: str | None
    """A US symbol, or a material's id."""
    direction: Direction
    threshold: float
    expected: float | None = None
    link: Link | None = None
    material_age: int | None = None
    setting: Setting


class StockFlow(Struct, frozen=True, kw_only=True):
    """The money going into one of a theme's members.

    Over the last five sessions. `big_buyers_krw` is foreigners' and institutions' net buying, where known.
    """

    theme: str
    code: str
    name: str
    return_5d: float
    value_ratio: float
    up_value_share: float
    big_buyers_krw: float | None
    in_discovery: bool


class IndexDay(Struct, frozen=True, kw_only=True):
    """A Korean index's session."""

    index: str
    close: float
    change: float | None
    at_open: float | None
    z: float | None
    expected_from_us: float | None = None


class Breadth(Struct, frozen=True, kw_only=True):
    """How the session's stocks moved, each counted once."""

    rising: int
    falling: int
    average: float
    median: float
    top_two_value_share: float


class InvestorFlow(Struct, frozen=True, kw_only=True):
    """One kind of investor's net buying on one market."""

    market: str
    investor: str
    net_buy_krw: int
    net_buy_5d_krw: int | None


class ThemeDay(Struct, frozen=True, kw_only=True):
    """A theme's session."""

    theme: str
    change: float
    excess: float
    excess_5d: float | None
    money_ratio: float | None
    spread: Spread | None
    stage: str | None = None
    days_in_stage: int | None = None
    material: str | None = None


class SessionFacts(Struct, frozen=True, kw_only=True):
    """What the session that has just closed did."""

    indices: tuple[IndexDay, ...]
    breadth: Breadth | None
    flows: tuple[InvestorFlow, ...]
    strongest: tuple[ThemeDay, ...]
    weakest: tuple[ThemeDay, ...]
