"""D1: does the macro backdrop favour buying today?"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bokgi.domain.features.macro import AS_OBSERVED, EXPECTED
from bokgi.domain.gates import Rule, macro_confidence, macro_rule
from bokgi.domain.packages import flatten
from bokgi.domain.signals import macro_signals, signals_to_cite
from bokgi.domain.strategy import MacroGate, Strategy
from bokgi.judge.base import NO_DATA, Assignment
from bokgi.judge.gates import GateAgent
from bokgi.judge.rulings import Figures, apply_rule, reason_citing, signal_reasons
from bokgi_contracts.core.common import Reason
from bokgi_contracts.discovery.agents.macro import D1Input, D1Output

if TYPE_CHECKING:
    from bokgi.lib.llm.sheet import Sheet

GRADED_BLOCKS = ("liquidity", "sentiment", "rates", "derivatives")


class MacroAgent(GateAgent[D1Input, D1Output]):
    name = "D1"

    def by_rules(self, given: Assignment[D1Input]) -> list[D1Output]:
        return [_verdict(package, given.strategy.macro_gate) for package in given.packages]

    def rule(self, strategy: Strategy) -> Rule:
        return macro_rule(strategy.macro_gate)

    def add_facts(self, sheet: "Sheet", package: D1Input) -> dict[str, object]:
        super().add_facts(sheet, package)
        figures = flatten(package.blocks)
        # A level is days old by the time that it is published.
        for name, series in AS_OBSERVED.items():
            sheet.under("", as_of=package.data_quality.observed_on.get(series)).add("D1", {name: figures[name]})
        context = package.blocks.context
        if mood := package.blocks.sentiment.cnn_fng:
            sheet.add("D1", fear_and_greed=mood.value)
        for number, event in enumerate(context.today_events or ()):
            sheet.on(event.time.date(), f"today_events.{number}").add("event", scheduled=event.event)
        return {
            "bull": context.s317_active_signals.bull,
            "bear": context.s317_active_signals.bear,
            "missing_series": package.data_quality.missing_series,
            "lagging_series": package.data_quality.lagging_series,
            "stale_data": package.data_quality.stale_data,
        }

    def close_calls(self, ruled: Sequence[D1Output], strategy: Strategy) -> set[str]:
        """Returns every date that has data, unless the strategy lets D1 stop nothing."""
        if strategy.gates.D1 is None:
            return set()
        return {str(verdict.date) for verdict in ruled if verdict.verdict not in NO_DATA}


def _verdict(package: D1Input, gate: MacroGate) -> D1Output:
    """Returns the rules' verdict on one day."""
    figures = flatten(package.blocks)
    [ruling] = apply_rule(macro_rule(gate), [figures])
    signals = macro_signals(gate)
    bull = signals_to_cite(signals, "bull", figures)
    bear = signals_to_cite(signals, "bear", figures)
    quality = package.data_quality
    gaps = [series for series in EXPECTED if series in (*quality.missing_series, *quality.stale_data)]

    reasons = [*signal_reasons(bear, "kospi"), *_regime_reasons(figures), *signal_reasons(bull, "kospi")]
    if package.stress:
        reasons.append(Reason("d1.blind_to_stress"))
    if mood := package.blocks.sentiment.cnn_fng:
        reasons.append(Reason("d1.fear_and_greed", {"value": mood.value, "label": mood.label}))
    if gaps:
        reasons.append(Reason("d1.gaps", {"series": ", ".join(gaps)}))
    if quality.lagging_series:
        late = [f"{series} ({quality.observed_on[series]})" for series in quality.lagging_series]
        reasons.append(Reason("d1.lagging", {"series": ", ".join(late)}))
    bear_fields = [signal.field for signal in signals if signal.side == "bear"]
    unseen = sum(figures[field] is None for field in bear_fields)
    if unseen:
        reasons.append(Reason("d1.unseen_signals", {"count": unseen, "total": len(bear_fields)}))
    return D1Output(
        package_id_in=package.package_id,
        date=package.date,
        verdict=ruling.verdict,
        checks=ruling.checks,
        confidence=macro_confidence(ruling.verdict, len(gaps), gate, bear_signal=bool(bear)),
        reasons=tuple(reasons),
        regime=figures["s308_regime_cell"],
        block_grades={block: getattr(package.blocks, block).evidence_grade for block in GRADED_BLOCKS},
        signals_supporting=bull,
        signals_opposing=bear,
    )


def _regime_reasons(figures: Figures) -> list[Reason]:
    """Returns the reasons on liquidity, on fear, and on the regime that the two make."""
    reasons = []
    if figures["z_60d"] is None:
        reasons.append(Reason("d1.no_liquidity"))
    else:
        reasons.append(reason_citing("d1.liquidity", figures, "fed_net_liquidity_usd_b", "z_60d"))
    if figures["vix_z"] is None:
        reasons.append(Reason("d1.no_sentiment"))
    else:
        reasons.append(reason_citing("d1.sentiment", figures, "vix", "vix_z"))
    if regime := figures["s308_regime_cell"]:
        reasons.append(Reason(f"d1.{regime}"))
    return reasons


AGENT = MacroAgent()
