"""D3: is this stock stronger than KOSPI?"""

from typing import ClassVar

from bokgi.domain.strategy import Strategy
from bokgi.judge.gates import StockGate
from bokgi.judge.rulings import Figures, Ruling, reason_citing
from bokgi_contracts.core.common import Confidence, Reason
from bokgi_contracts.discovery.agents.strength import D3Input, D3Output, StrengthPath, StrengthTrend

SHARP_FALL = -0.15
STEADY_SHARE_OF_WEEKS = 0.6


class StrengthAgent(StockGate[D3Input, D3Output]):
    name = "D3"
    margins: ClassVar = {"stock_rs": 0.03}

    def figures(self, package: D3Input) -> Figures:
        return super().figures(package) | {"stock_rs": package.blocks.rs_metrics.stock_rs_60d}

    def verdict(self, package: D3Input, figures: Figures, ruling: Ruling, strategy: Strategy) -> D3Output:
        trend = _trend(package.blocks.rs_trend)
        confidence: Confidence = "LOW"
        if ruling.verdict == "NEGATIVE":
            confidence = "HIGH" if trend == "recent_weak" else "MED"
        elif ruling.verdict == "POSITIVE" and trend != "recent_weak":
            confidence = "HIGH" if trend == "consistent" and figures["ma200_above"] else "MED"

        if ruling.verdict == "UNKNOWN":
            reasons = [Reason("d3.too_new")]
        else:
            reasons = [reason_citing("d3.strength", figures, "stk_ret_60d", "kospi_ret_60d", "stock_rs_60d")]
        if trend:
            reasons.append(reason_citing(f"d3.{trend}", figures, "monotonic_up_pct", "rs_20d", "recent_20d_drawdown"))
        return D3Output(
            **ruling.verdict_fields(package),
            confidence=confidence,
            reasons=tuple(reasons),
            stock_rs=figures["stock_rs_60d"],
            stk_ret60=figures["stk_ret_60d"],
            rs_trend=trend,
        )


def _trend(path: StrengthPath) -> StrengthTrend | None:
    """Classifies how the stock came by its strength. None if a figure for that is missing."""
    if path.rs_20d is None or path.recent_20d_drawdown is None or path.monotonic_up_pct is None:
        return None
    if path.rs_20d < 0 or path.recent_20d_drawdown <= SHARP_FALL:
        return "recent_weak"
    return "consistent" if path.monotonic_up_pct >= STEADY_SHARE_OF_WEEKS else "volatile"


AGENT = StrengthAgent()
