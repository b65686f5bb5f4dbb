"""The gates as polars expressions over the features, and what each verdict does to the chain."""

from collections.abc import Mapping, Sequence

import polars as pl
from msgspec import Struct
from polars import col

from bokgi.domain.features.patterns import first_match
from bokgi.domain.signals import COMPARE, macro_signals
from bokgi.domain.strategy import (
    ChartGate,
    EarningsGate,
    FlowGate,
    MacroGate,
    Strategy,
    ThemeGate,
    ThresholdGate,
    require_gate,
)
from bokgi_contracts.core.common import Call, Comparison, Confidence, Gate
from bokgi_contracts.discovery.registry import AGENTS, GATES

PASSING: dict[Gate, tuple[Call, ...]] = {gate: AGENTS[gate].passing for gate in GATES}


def passes(gate: Gate, verdict: Call, confidence: Confidence) -> bool:
    """Returns whether the verdict lets the day or the stock go on. At D5 a model's confident NEUTRAL does too."""
    return verdict in PASSING[gate] or (gate, verdict, confidence) == ("D5", "NEUTRAL", "HIGH")


class Condition(Struct, frozen=True):
    """One figure against one threshold."""

    field: str
    comparison: Comparison
    threshold: pl.Expr | float

    @property
    def holds(self) -> pl.Expr:
        """Returns the expression that is true where the field meets the threshold."""
        holds: pl.Expr = COMPARE[self.comparison](col(self.field), self.threshold)
        return holds


class Rule(Struct, frozen=True):
    """A gate's verdict, and the conditions that explain it to a reader."""

    verdict: pl.Expr
    conditions: tuple[Condition, ...]
    routes: Mapping[str, Sequence[int]]
    """The ways through, each with the places of the conditions that it takes. One route is enough."""


def _rule(cases: dict[str, pl.Expr], *conditions: Condition, **routes: Sequence[int]) -> Rule:
    """Returns a rule whose verdict is the first case that holds, or else UNKNOWN. By default its route takes all."""
    return Rule(first_match(cases).fill_null("UNKNOWN"), conditions, routes or {"only": range(len(conditions))})


def macro_alarm(gate: MacroGate) -> pl.Expr:
    """Returns whether D1 is NEGATIVE with HIGH confidence: a bear signal fired on a day whose regime is known."""
    fired = (signal.expression() for signal in macro_signals(gate) if signal.side == "bear")
    return col("s308_regime_cell").is_not_null() & pl.any_horizontal(fired)


def macro_confidence(verdict: Call, gaps: int, gate: MacroGate, *, bear_signal: bool) -> Confidence:
    """Returns the confidence of D1's verdict. `gaps` counts the expected series that are missing or stale."""
    if verdict == "NEGATIVE" and bear_signal:
        return "HIGH"
    return "LOW" if verdict in ("NEUTRAL", "UNKNOWN") or gaps >= gate.low_confidence_gaps else "MED"


def macro_rule(gate: MacroGate) -> Rule:
    """Returns D1's rule: the regime decides, and any bear signal makes it NEGATIVE."""
    regime = col("s308_regime_cell")
    bear_signals = [signal for signal in macro_signals(gate) if signal.side == "bear"]
    return _rule(
        {
            "UNKNOWN": regime.is_null(),
            "NEGATIVE": pl.any_horizontal(
                regime == "L_DOWN_S_UP_TopWarning", *(signal.expression() for signal in bear_signals)
            ),
            "NEUTRAL": regime == "L_DOWN_S_DOWN",
            "POSITIVE": regime.is_not_null(),
        },
        Condition("z_60d", ">", 0),
        Condition("vix_z", "<", 0),
        *(Condition(signal.field, ">", signal.threshold) for signal in bear_signals),
        # The first two only make up the regime, which may be favourable when one of them fails.
        no_veto=range(2, 2 + len(bear_signals)),
    )


def _all_of(*conditions: Condition) -> Rule:
    """Returns a rule that is POSITIVE if all hold, UNKNOWN if any figure is missing, and otherwise NEGATIVE."""
    holds = pl.all_horizontal(condition.holds for condition in conditions)
    holds = pl.when(pl.all_horizontal(condition.holds.is_not_null() for condition in conditions)).then(holds)
    return _rule({"POSITIVE": holds, "NEGATIVE": ~holds}, *conditions)


def _chart_rule(gate: ChartGate) -> Rule:
    """Returns D2's rule: the run is long enough, and either still short or accelerating."""
    confirmed = Condition("run", ">=", gate.min_run)
    early = Condition("run", "<=", gate.max_transition_run)
    accelerating = Condition("accel_ratio", ">=", gate.min_accel_ratio)
    enters = confirmed.holds & (early.holds | accelerating.holds)
    cases = {"POSITIVE": enters, "NEGATIVE": ~enters}
    return _rule(cases, confirmed, early, accelerating, young_run=(0, 1), speeding_up=(0, 2))


def is_leader(gate: ThemeGate) -> Condition:
    """Returns the condition that a stock ranks among its theme's leaders, of whom a larger theme has more."""
    places = (col("theme_n") // gate.leader_one_in).clip(lower_bound=gate.leader_min_places)
    return Condition("theme_rank", "<=", places)


def _theme_rule(gate: ThemeGate) -> Rule:
    """Returns D4's rule: the theme is strong, and the stock is among its leaders and ahead of it."""
    return _all_of(
        Condition("theme_rs", ">", gate.theme_rs_above),
        is_leader(gate),
        Condition("rs_vs_theme", ">=", gate.min_rs_vs_theme),
    )


def _flow_rule(gate: FlowGate) -> Rule:
    """Returns D5's rule: one of the two figures shows buyers in the lead, and neither shows sellers."""
    rising = Condition("ofm_cvd_z", ">", gate.cvd_z_above)
    buying = Condition("ofm_bvc_5bar", ">=", gate.min_buy_share)
    not_falling = Condition("ofm_cvd_z", ">=", gate.avoid_cvd_z_below)
    not_selling = Condition("ofm_bvc_5bar", ">=", gate.avoid_buy_share_below)
    buyers_lead = (rising.holds | buying.holds) & not_falling.holds & not_selling.holds
    return _rule(
        {"UNAVAILABLE": ~col("has_30min"), "POSITIVE": buyers_lead, "NEGATIVE": ~buyers_lead},
        rising,
        buying,
        not_falling,
        not_selling,
        cumulative_buying=(0, 2, 3),
        latest_bars=(1, 2, 3),
    )


def _earnings_rule(gate: EarningsGate) -> Rule:
    """Returns D6's rule, which sorts acceleration into strong, ordinary and weak."""
    strong = Condition("ea_z", ">", gate.strong_z_above)
    not_weak = Condition("ea_z", ">=", gate.weak_z_below)
    cases = {"POSITIVE": strong.holds, "NEUTRAL": not_weak.holds, "NEGATIVE": ~not_weak.holds}
    return _rule(cases, strong, not_weak, full_weight=(0,), reduced_weight=(1,))


def earnings_weights(gate: EarningsGate) -> dict[str, float]:
    """Returns the weight that each of D6's verdicts gives a stock's score."""
    weights: dict[str, float] = dict.fromkeys(PASSING["D6"], gate.neutral_weight)
    return weights | {"POSITIVE": gate.strong_weight, "NEGATIVE": gate.weak_weight}


def stock_rule(gate: Gate, strategy: Strategy) -> Rule:
    """Returns the rule of a stock gate that the strategy applies."""
    match require_gate(getattr(strategy.gates, gate)):
        case ThresholdGate() as thresholds:
            return _all_of(*(Condition(*limit) for limit in thresholds.limits()))
        case ChartGate() as thresholds:
            return _chart_rule(thresholds)
        case ThemeGate() as thresholds:
            return _theme_rule(thresholds)
        case FlowGate() as thresholds:
            return _flow_rule(thresholds)
        case EarningsGate() as thresholds:
            return _earnings_rule(thresholds)
    raise LookupError(f"{gate} has no rule")
