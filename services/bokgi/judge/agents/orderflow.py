"""D5: do buyers dominate the latest half-hour bars?"""

from typing import TYPE_CHECKING, ClassVar

from bokgi.domain.signals import flow_signals, signals_to_cite
from bokgi.domain.strategy import Strategy, require_gate
from bokgi.judge.gates import StockGate
from bokgi.judge.rulings import Figures, Ruling, reason_citing, signal_reasons
from bokgi_contracts.core.common import Confidence, Reason
from bokgi_contracts.discovery.agents.orderflow import D5Input, D5Output

if TYPE_CHECKING:
    from bokgi.lib.llm.sheet import Sheet

CHECKED_FIGURES = ("ofm_bvc_5bar", "ofm_cvd_z")


class OrderFlowAgent(StockGate[D5Input, D5Output]):
    name = "D5"
    margins: ClassVar = {"ofm_cvd_z": 0.3, "ofm_bvc_5bar": 0.03}

    def figures(self, package: D5Input) -> Figures:
        blocks = package.blocks
        return super().figures(package) | {"ofm_cvd_z": blocks.cvd.cvd_z_40bar, "ofm_bvc_5bar": blocks.bvc.bvc_5bar}

    def unchecked_figures(self, verdict: D5Output) -> Figures:
        return {"has_30min": True}

    def add_facts(self, sheet: "Sheet", package: D5Input) -> dict[str, object]:
        super().add_facts(sheet, package)
        return {"missing_bars_pct": package.data_quality.missing_bars_pct}

    def verdict(self, package: D5Input, figures: Figures, ruling: Ruling, strategy: Strategy) -> D5Output:
        gate = require_gate(strategy.gates.D5)
        confidence: Confidence = "LOW"
        if ruling.verdict == "UNAVAILABLE":
            reasons = [
                Reason("d5.unavailable", {"bars_count": figures["bars_count"], "weight": gate.unavailable_weight})
            ]
        elif ruling.verdict == "UNKNOWN":
            reasons = [Reason("d5.flat")]
        else:
            bull = signals_to_cite(flow_signals(gate), "bull", figures)
            bear = signals_to_cite(flow_signals(gate), "bear", figures)
            is_clear = all(check.passed for check in ruling.checks) if ruling.verdict == "POSITIVE" else bool(bear)
            confidence = "HIGH" if is_clear else "MED"
            other_bull = [signal for signal in bull if signal.name not in CHECKED_FIGURES]
            reasons = [reason_citing("d5.flow", figures, *CHECKED_FIGURES), *signal_reasons((*bear, *other_bull))]
            if figures["exhaustion_flag"]:
                reasons.append(Reason("d5.exhaustion"))
        return D5Output(
            **ruling.verdict_fields(package),
            confidence=confidence,
            reasons=tuple(reasons),
            ofm_cvd_z=figures["ofm_cvd_z"],
            ofm_bvc_5bar=figures["ofm_bvc_5bar"],
            ofm_bvc_20bar=figures["bvc_20bar"],
            lower_wick_ratio=figures["lower_upper_wick_ratio"],
        )


AGENT = OrderFlowAgent()
