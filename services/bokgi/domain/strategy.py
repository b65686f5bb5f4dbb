"""A strategy: the thresholds, score and holding period that the pipeline runs with."""

import tomllib
from functools import lru_cache
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt

Term = Literal["rs_vs_theme", "stock_rs", "theme_rs", "accel_ratio", "ofm_cvd_z", "ea_z"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)


class Universe(Section):
    size: PositiveInt


class MacroGate(Section):
    bear_signal_z: float
    low_confidence_gaps: PositiveInt


class ChartGate(Section):
    min_run: PositiveInt
    max_transition_run: PositiveInt
    min_accel_ratio: NonNegativeFloat


class StrengthGate(Section):
    stock_rs_above: float


class ThemeGate(Section):
    theme_rs_above: float
    min_rs_vs_theme: float
    leader_min_places: PositiveInt
    leader_one_in: PositiveInt


class FlowGate(Section):
    cvd_z_above: float
    min_buy_share: float = Field(ge=0, le=1)
    avoid_cvd_z_below: float
    avoid_buy_share_below: float = Field(ge=0, le=1)
    unavailable_weight: PositiveFloat


class EarningsGate(Section):
    strong_z_above: float
    weak_z_below: float
    strong_weight: PositiveFloat
    neutral_weight: PositiveFloat
    weak_weight: PositiveFloat


class Gates(Section):
    D1: MacroGate
    D2: ChartGate
    D3: StrengthGate
    D4: ThemeGate
    D5: FlowGate
    D6: EarningsGate


class Score(Section):
    terms: dict[Term, float] = Field(min_length=1)
    runner_up_margin: NonNegativeFloat


class Trade(Section):
    hold_sessions: PositiveInt


class Advice(Section):
    stop_atr: PositiveFloat
    warn_below: float = Field(gt=-1, lt=0)


class Strategy(Section):
    universe: Universe
    gates: Gates
    score: Score
    trade: Trade
    advice: Advice


@lru_cache(maxsize=64)
def parse_strategy(text: str) -> Strategy:
    return Strategy.model_validate(tomllib.loads(text))
