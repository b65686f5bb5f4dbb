"""D2: is this stock's chart worth an entry?"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from bokgi.domain.signals import CHART_SIGNALS, signals_to_cite
from bokgi.domain.strategy import Strategy
from bokgi.judge.gates import StockGate
from bokgi.judge.rulings import Figures, Ruling, reason_citing, signal_reasons
from bokgi_contracts.core.common import Confidence, Reason, Signal
from bokgi_contracts.discovery.agents.chart import D2Input, D2Output

if TYPE_CHECKING:
    from bokgi.lib.llm.sheet import Sheet


class ChartAgent(StockGate[D2Input, D2Output]):
    name = "D2"
    margins: ClassVar = {
        "run": 1,
        "accel_ratio": 0.15,
        "close_vs_average": 0.003,
        "previous_close_vs_average": 0.003,
        "average_vs_trend": 0.003,
    }

    def verdict(self, package: D2Input, figures: Figures, ruling: Ruling, strategy: Strategy) -> D2Output:
        bull = signals_to_cite(CHART_SIGNALS, "bull", figures)
        bear = signals_to_cite(CHART_SIGNALS, "bear", figures)
        return D2Output(
            **ruling.verdict_fields(package),
            confidence=_confidence(ruling, bull, bear),
            reasons=(_entry_reason(figures, ruling), *signal_reasons((*bull, *bear))),
            l2_scenario=figures["l2_scenario"],
            run=figures["run"],
            accel_ratio=figures["accel_ratio"],
            bull_signals=bull,
            bear_signals=bear,
        )

    def add_facts(self, sheet: "Sheet", package: D2Input) -> dict[str, object]:
        figures = self.figures(package)
        signal = figures.pop("last_signal")
        proximity = figures["high_proximity_52w"]
        sheet.add("D2", figures, from_high_52w=None if proximity is None else proximity - 1)
        if signal:
            sheet.add("D2", last_signal=signal.id, last_signal_age=signal.age)
        if stars := [candle.date for candle in package.blocks.candles.last_10 if candle.type == "shooting_star"]:
            sheet.add("D2", shooting_star=max(stars))
        return {}


def _confidence(ruling: Ruling, bull: Sequence[Signal], bear: Sequence[Signal]) -> Confidence:
    """Returns how sure the ruling is: a rejection by its first figure, and a pass by the signals that fired."""
    if ruling.verdict == "NEGATIVE":
        first_figure = ruling.checks[0].value or 0
        return "MED" if first_figure > 0 else "HIGH"
    if ruling.verdict != "POSITIVE":
        return "LOW"
    # The bull signals count once together, and each bear signal counts.
    support = min(len(bull), 1) - len(bear)
    if support > 0:
        return "HIGH"
    return "MED" if support == 0 else "LOW"


def _entry_reason(figures: Figures, ruling: Ruling) -> Reason:
    """Returns where the close stands: against its averages or its value area, whichever the strategy enters by."""
    if ruling.checks[0].name == "close_vs_average":
        if any(check.value is None for check in ruling.checks):
            return reason_citing("d2.no_averages", figures, "trend_bars")
        checked = (check.name for check in ruling.checks)
        return reason_citing("d2.averages", figures, "average_bars", "trend_bars", *checked)
    scenario = figures["l2_scenario"]
    if not scenario:
        return Reason("d2.no_value_area")
    return reason_citing(f"d2.{scenario}", figures, "close", "value_area_low", "value_area_high", "run", "accel_ratio")


AGENT = ChartAgent()
