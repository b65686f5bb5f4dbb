"""The named signals that agents cite. Apart from D1's bear signals, none decides a gate."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict

import polars as pl
from msgspec import Struct

from bokgi.domain.features.macro import HIGH_Z
from bokgi.domain.features.orderflow import STRONG_ABSORPTION
from bokgi.domain.strategy import FlowGate, MacroGate
from bokgi_contracts.core.common import Comparison, Signal
from bokgi_contracts.core.evidence import SignalRecord

COMPARE = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
Side = Literal["bull", "bear"]
Evidence = Mapping[str, SignalRecord]
GRADES = ("★★", "★", "none")


class FiredSignals(TypedDict):
    """The names of the signals that fire, by side, and the records of those that have been measured."""

    bull: list[str]
    bear: list[str]
    measured: list[SignalRecord]


class SignalRule(Struct, frozen=True):
    """A bullish or bearish signal that fires when one figure compares so with a threshold."""

    side: Side
    field: str
    comparison: Comparison
    threshold: float

    @property
    def direction(self) -> Literal["HIGH", "LOW"]:
        return "HIGH" if self.comparison.startswith(">") else "LOW"

    @property
    def name(self) -> str:
        return f"{self.field}_{self.direction}"

    def expression(self) -> pl.Expr:
        """Returns the condition that the signal fires, which is false where its figure is missing."""
        fires: pl.Expr = COMPARE[self.comparison](pl.col(self.field).cast(pl.Float64), self.threshold)
        return fires.fill_null(False)

    def fires_on(self, figures: Mapping[str, Any]) -> bool:
        """Returns whether the signal fires on one row of figures."""
        value = figures[self.field]
        return value is not None and bool(COMPARE[self.comparison](value, self.threshold))


def macro_signals(gate: MacroGate) -> tuple[SignalRule, ...]:
    """Returns D1's signals, with the bear threshold that the strategy sets."""
    bull = ("vkospi_fut_oi_chg_z", "fut_oi_chg_z", "basis_z", "pcr_vol_z")
    bear = ("vkospi_fut_oi_chg_z", "fut_oi_chg_z", "kr_10y_chg_z", "kospi200_fut_chg_z")
    return (
        *(SignalRule("bull", field, ">=", HIGH_Z) for field in bull),
        *(SignalRule("bear", field, "<=", gate.bear_signal_z) for field in bear),
    )


# The two halves of the regime. They are measured like signals, to give their blocks a grade.
REGIME_SIGNALS = (SignalRule("bull", "z_60d", ">", 0), SignalRule("bull", "vix_z", "<", 0))
WEAK_DAILY_BUYING = SignalRule("bear", "bvc_5bar", "<", 0.45)
HEAVY_DOWN_DAYS = SignalRule("bear", "up_down_amount_ratio_log", "<", -0.3)
FALLING_DAILY_CVD = SignalRule("bear", "cvd_z", "<", -1)
CHART_SIGNALS = (
    SignalRule("bull", "absorption_score_last", ">", STRONG_ABSORPTION),
    SignalRule("bull", "in_lvn", ">", 0),
    SignalRule("bull", "spring_count_20d", ">", 0),
    HEAVY_DOWN_DAYS,
    SignalRule("bear", "volume_asymmetry_20d", "<", -0.3),
    WEAK_DAILY_BUYING,
    SignalRule("bear", "close_pos", "<", 0.3),
)


def flow_signals(gate: FlowGate) -> tuple[SignalRule, ...]:
    """Returns D5's order-flow signals, with the thresholds that the strategy sets."""
    return (
        SignalRule("bull", "ofm_bvc_5bar", ">=", gate.min_buy_share),
        SignalRule("bull", "ofm_cvd_z", ">", gate.cvd_z_above),
        SignalRule("bull", "lower_upper_wick_ratio", ">", 1),
        SignalRule("bull", "buy_pres_sell_pres_diff", ">", 0.3),
        SignalRule("bear", "ofm_bvc_5bar", "<", gate.avoid_buy_share_below),
        SignalRule("bear", "ofm_cvd_z", "<", gate.avoid_cvd_z_below),
    )


def fired_signals(rules: tuple[SignalRule, ...], figures: Mapping[str, Any], evidence: Evidence) -> FiredSignals:
    """Returns the signals that fire on one row of figures, as an agent's package lists them."""
    fired = [rule for rule in rules if rule.fires_on(figures)]
    return {
        "bull": [rule.name for rule in fired if rule.side == "bull"],
        "bear": [rule.name for rule in fired if rule.side == "bear"],
        "measured": [evidence[rule.name] for rule in fired if rule.name in evidence],
    }


def signals_to_cite(rules: tuple[SignalRule, ...], side: Side, figures: Mapping[str, Any]) -> tuple[Signal, ...]:
    """Returns the signals of one side that fire on a flattened package, with their measured records."""
    records = {record.name: record for record in figures["measured"]}

    def signal(rule: SignalRule) -> Signal:
        value = float(figures[rule.field])
        record = records.get(rule.name)
        if record is None:
            return Signal(name=rule.field, direction=rule.direction, value=value)
        return Signal(
            name=rule.field,
            direction=rule.direction,
            value=value,
            rule_d20=record.d20.hit_rate.mean,
            base_d20=record.d20.base_rate,
            n=record.d20.hit_rate.n,
            grade=record.grade,
        )

    return tuple(signal(rule) for rule in rules if rule.side == side and rule.fires_on(figures))


def best_grade(rules: Iterable[SignalRule], evidence: Evidence) -> str | None:
    """Returns the best grade that any of these signals has earned, or None if none has been measured."""
    earned = {evidence[rule.name].grade for rule in rules if rule.name in evidence}
    return next((grade for grade in GRADES if grade in earned), None)


def top_fifth_name(term: str) -> str:
    """Returns the name of the signal that a stock is in the day's top fifth by this score term."""
    return f"{term}_TOP_FIFTH"
