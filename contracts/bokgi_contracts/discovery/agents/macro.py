"""D1: does the macro backdrop favour buying today?"""

import datetime as dt
from typing import Literal

from msgspec import Struct

from bokgi_contracts.core.common import (
    ActiveSignals,
    Call,
    DataQuality,
    Level,
    NonNegative,
    Number,
    Package,
    Positive,
    Reason,
    Signal,
    Verdict,
)

Regime = Literal["L_UP_S_UP_BULL", "L_UP_S_DOWN_Contrarian", "L_DOWN_S_UP_TopWarning", "L_DOWN_S_DOWN"]


class Liquidity(Struct, frozen=True, kw_only=True):
    fed_net_liquidity_usd_b: Number | None
    delta_20d_b: Number | None
    z_60d: Number | None
    walcl_lev: Level | None
    walcl_chg_z: Number | None
    rrp_chg_z: Number | None
    deposit_lev: Level | None
    deposit_chg_z: Number | None
    spy_lev: Level | None
    gspc_lev: Level | None
    sox_lev: Level | None
    evidence_grade: str | None = None


class FearAndGreed(Struct, frozen=True, kw_only=True):
    value: NonNegative
    label: Literal["EXTREME_FEAR", "FEAR", "NEUTRAL", "GREED", "EXTREME_GREED"]
    delta_1w: Number | None


class Sentiment(Struct, frozen=True, kw_only=True):
    vix: Positive | None
    vix_z: Number | None
    vix_chg_z: Number | None
    vix_term_regime: Literal["STRONG_CONTANGO", "CONTANGO", "BACKWARDATION"] | None
    vkospi_fut_oi_chg_z: Number | None
    pcr_vol_z: Number | None
    cnn_fng: FearAndGreed | None
    aaii: Number | None
    naaim: Number | None
    evidence_grade: str | None = None


class Rates(Struct, frozen=True, kw_only=True):
    kr_10y_chg_z: Number | None
    us_2y: Number | None
    us_10y: Number | None
    curve_2_10: Number | None
    real_yield_10y: Number | None
    hy_oas: Number | None
    hy_regime: Literal["EUPHORIA", "NORMAL", "STRESS", "CRISIS"] | None
    evidence_grade: str | None = None


class Derivatives(Struct, frozen=True, kw_only=True):
    basis_z: Number | None
    fut_oi_chg_z: Number | None
    kr_10y_fut_chg_z: Number | None
    kr_10y_fut_volume_chg_z: Number | None
    usd_fut_oi_chg_z: Number | None
    kospi200_fut_chg_z: Number | None
    max_pain_dist_z: Number | None
    evidence_grade: str | None = None


class ScheduledEvent(Struct, frozen=True, kw_only=True):
    time: dt.datetime
    event: str


class Context(Struct, frozen=True, kw_only=True):
    s308_regime_cell: Regime | None
    s317_active_signals: ActiveSignals
    today_events: tuple[ScheduledEvent, ...] | None = None
    is_option_expiry: bool
    yesterday_d1_verdict: Call


class D1Blocks(Struct, frozen=True, kw_only=True):
    liquidity: Liquidity
    sentiment: Sentiment
    rates: Rates
    derivatives: Derivatives
    context: Context


class MacroQuality(DataQuality, frozen=True, kw_only=True):
    missing_series: tuple[str, ...] = ()
    lagging_series: tuple[str, ...] = ()
    observed_on: dict[str, dt.date] = {}


class D1Input(Package, frozen=True, kw_only=True):
    blocks: D1Blocks
    data_quality: MacroQuality
    stress: Reason | None = None
    """Why the Korean market is stressed. It changes the words, and never the verdict."""


class D1Output(Verdict, frozen=True, kw_only=True):
    atomic: str = "D1_macro_judge"
    regime: Regime | None
    block_grades: dict[str, str | None]
    signals_supporting: tuple[Signal, ...]
    signals_opposing: tuple[Signal, ...]
