"""What `bokgi backtest --json` prints. Returns are fractions, and money is in won."""

import datetime as dt
from typing import Any

from msgspec import Struct

from bokgi.domain.strategy import StrategyKind
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.evidence import Estimate, Grade, Lead


class Trade(Struct, frozen=True, kw_only=True):
    """One trade of a backtest. Prices are as quoted on their own day; `split_ratio` is what one share became."""

    signal_date: dt.date
    code: str
    name: str
    status: str
    entry_date: dt.date
    entry_price: float
    shares: float
    exit_date: dt.date | None
    exit_price: float | None
    exit_reason: str | None
    split_ratio: float
    cost: float
    proceeds: float | None
    net_return: float | None
    kospi_return: float | None
    universe_return: float | None


class EquityPoint(Struct, frozen=True):
    """The account's value at one close. `kospi` and `universe` are the same starting money in each benchmark."""

    date: dt.date
    value: float
    kospi: float
    universe: float


class TradeMeans(Struct, frozen=True, kw_only=True):
    """The means of a group of closed trades after costs, with their intervals."""

    excess_vs_kospi: Estimate
    excess_vs_universe: Estimate
    hit_rate: Estimate


class Metrics(Struct, frozen=True, kw_only=True):
    """A backtest's headline figures. `turnover` is a year's, and `abstained` the share of days with no pick."""

    total_return: float
    annual_return: float | None
    kospi_return: float
    universe_return: float
    sharpe: float | None
    deflated_sharpe: float | None
    variants_tried: int
    max_drawdown: float
    turnover: float
    hit_rate: float | None
    mean_excess_vs_kospi: float | None
    mean_excess_vs_universe: float | None
    abstained: float
    closed_trades: int
    open_trades: int
    final_equity: float
    information_ratio: float | None = None


class Slice(TradeMeans, frozen=True, kw_only=True):
    """The trades signalled in one year or one regime. Only a year has an account return."""

    name: str
    sessions: int
    total_return: float | None = None
    kospi_return: float | None = None


class GateEffect(Struct, frozen=True, kw_only=True):
    """Excess over KOSPI for the holding period, before costs, of the stock-days that reached a gate."""

    gate: str
    passed: Estimate
    rejected: Estimate
    difference: Estimate
    raw_difference: Estimate
    """The same without KOSPI taken off, which is what a gate that times the market is for."""
    picks_gain: Estimate
    """The strategy's picks less the picks that it makes without this gate."""


class Fold(Struct, frozen=True, kw_only=True):
    """One test period of a walk-forward, and the settings that the sessions before it chose."""

    trained_through: dt.date
    first: dt.date
    last: dt.date
    chosen: dict[str, Any]
    train_sharpe: float | None


class Placebos(Struct, frozen=True, kw_only=True):
    """The same rules on random scores: how many the strategy has `beaten`, and the middle 90% of their returns."""

    count: int
    beaten: int
    low: float
    median: float
    high: float


class Backtest(Struct, frozen=True, kw_only=True):
    """One strategy's result.

    `intervals` is over the trades that the account made, and `every_pick` over all picks as if cash were no limit.
    `days` counts the sessions by status, and `unfilled` the picks that were not bought, by reason. A portfolio's `days`
    are those of its decisions, its `picks` are its targets, and its trades are its purchases as they were sold.
    """

    strategy: str
    first: dt.date
    last: dt.date
    costs: str
    capital: int
    demo: bool
    lake_version: int
    metrics: Metrics
    intervals: TradeMeans
    every_pick: TradeMeans
    days: dict[str, int]
    unfilled: dict[str, int]
    by_year: tuple[Slice, ...]
    by_regime: tuple[Slice, ...]
    gates: tuple[GateEffect, ...]
    folds: tuple[Fold, ...]
    grid_variants: int
    biases: tuple[Reason, ...]
    caveat: dict[str, str]
    picks: tuple[dict[str, Any], ...]
    trades: tuple[Trade, ...]
    equity: tuple[EquityPoint, ...]
    kind: StrategyKind = "picks"
    digest: str | None = None
    """Of the rules that were tested. Null, as are the grade and the leads, in files from before there was one."""
    grade: Grade | None = None
    lead: Lead | None = None
    where_found: Lead | None = None
    elsewhere: Lead | None = None
    """With `where_found`, the days within and outside the span that the strategy's file says it was found on."""
    placebos: Placebos | None = None
    held_back_from: dt.date | None = None
    """The first of the latest sessions, if this test stopped short of them."""
    looks: int | None = None
    """If it read those sessions, how often the user's own ideas have done so, this one included."""
    bias_notes: tuple[str, ...] = ()
    reports: tuple[str, ...] = ()
