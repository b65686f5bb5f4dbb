"""D8: are the open positions in order?"""

import datetime as dt
from typing import Literal

from msgspec import Struct

from bokgi_contracts.account.book import HeldReview
from bokgi_contracts.core.common import (
    Code,
    Count,
    DataQuality,
    Drawdown,
    Number,
    Package,
    Positive,
    Reason,
    Return,
    Verdict,
)
from bokgi_contracts.core.opinions import Opinion

Advice = Literal["HOLD", "WARN", "EXIT"]


class Profit(Struct, frozen=True, kw_only=True):
    current_ret: Return | None
    kospi_ret: Return | None
    alpha: Number | None
    drawdown_from_entry: Drawdown | None
    max_drawdown: Drawdown | None


class RegimeSnapshot(Struct, frozen=True, kw_only=True):
    entry_d1_verdict: str | None
    today_d1_verdict: str | None
    regime_shift: Literal["none", "improvement", "minor_degradation", "major_degradation"] | None
    alarm_days: tuple[dt.date, ...] = ()
    """The sessions since entry on which D1, by rule, was NEGATIVE with HIGH confidence."""


class ChartWarnings(Struct, frozen=True, kw_only=True):
    ofm_bvc_5bar_low: bool | None
    vp_up_down_ratio_log_low: bool | None
    cvd_z_low: bool | None


class StockEvent(Struct, frozen=True, kw_only=True):
    date: dt.date
    kind: Literal["disclosure", "news"]
    title: str


class Holding(Struct, frozen=True, kw_only=True):
    """An open position of the model book."""

    code: Code
    name: str
    signal_date: dt.date
    sealed: bool
    entry_date: dt.date
    entry_price: Positive | None
    exit_date: dt.date
    days_held: Count
    days_remaining: Count
    close: Positive | None


class HoldingFacts(Holding, frozen=True, kw_only=True):
    """An open position with all that D8 judges it by."""

    halted: bool | None
    pnl: Profit
    regime_snapshot: RegimeSnapshot
    chart_warning_signals: ChartWarnings
    events_since_entry: tuple[StockEvent, ...] | None


class Settled(Struct, frozen=True, kw_only=True):
    """A pick that lately left the book, or never entered it."""

    code: Code
    name: str
    signal_date: dt.date
    date: dt.date
    outcome: str
    gross_return: Return | None


class D8Blocks(Struct, frozen=True, kw_only=True):
    positions: tuple[HoldingFacts, ...]
    settled: tuple[Settled, ...]
    holdings: tuple[HeldReview, ...] = ()
    """The user's own, with their actions, where `positions` are the model book's."""


class D8Input(Package, frozen=True, kw_only=True):
    blocks: D8Blocks
    data_quality: DataQuality


class Position(Holding, frozen=True, kw_only=True):
    """An open position with D8's advice. `rules_status` is set where `status` is a model's."""

    current_ret: Return | None
    kospi_ret: Return | None
    alpha: Number | None
    drawdown_from_entry: Drawdown | None
    max_drawdown: Drawdown | None
    status: Advice
    warnings: tuple[Reason, ...]
    notes: tuple[Reason, ...]
    opinion: Opinion | None = None
    rules_status: Advice | None = None
    model_failure: Reason | None = None


class D8Output(Verdict, frozen=True, kw_only=True):
    atomic: str = "D8_position_monitor"
    as_of: dt.date
    positions: tuple[Position, ...]
    settled: tuple[Settled, ...]
    holdings: tuple[HeldReview, ...] = ()
