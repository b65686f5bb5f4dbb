"""D6: how much weight does this stock's earnings acceleration deserve?"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from bokgi.domain.gates import earnings_weights
from bokgi.domain.phrases import phrase
from bokgi.domain.strategy import Strategy, require_gate
from bokgi.judge.base import NO_DATA
from bokgi.judge.gates import StockGate
from bokgi.judge.rulings import Figures, Ruling, reason_citing
from bokgi.lib.llm.agent import Answers
from bokgi_contracts.core.common import Call, Confidence, Reason
from bokgi_contracts.discovery.agents.earnings import D6Input, D6Output

if TYPE_CHECKING:
    from bokgi.lib.llm.sheet import Sheet


class EarningsAgent(StockGate[D6Input, D6Output]):
    """Drops no stock: its verdict sets the weight of the stock's score."""

    name = "D6"

    def figures(self, package: D6Input) -> Figures:
        return super().figures(package) | {"ea_z": package.blocks.ea_metrics.ea_z_cs}

    def close_calls(self, ruled: Sequence[D6Output], strategy: Strategy) -> set[str]:
        """Returns every stock that has earnings: the rule cannot tell when a tiny base or a loss flatters them."""
        return {verdict.code for verdict in ruled if verdict.verdict not in NO_DATA}

    def add_facts(self, sheet: "Sheet", package: D6Input) -> dict[str, object]:
        figures = self.figures(package)
        if figures["report_date_is_deadline"]:
            figures["report_deadline"] = figures.pop("report_date")
        sheet.add("D6", figures)
        for ago, growth in enumerate(reversed((figures["ea_yoy_5q"] or ())[:-1]), 1):
            earlier = sheet.under(f"quarters_ago.{ago}", period=phrase("span.quarters_ago", count=ago))
            earlier.add("earlier_quarter", ea_yoy=growth)
        return {}

    def verdict(self, package: D6Input, figures: Figures, ruling: Ruling, strategy: Strategy) -> D6Output:
        weight = _weight(ruling.verdict, strategy)
        return D6Output(
            **ruling.verdict_fields(package),
            confidence=_confidence(figures, ruling),
            reasons=(*_reasons(figures), Reason("d6.weight", {"weight": weight})),
            ea_z=figures["ea_z"],
            ea_yoy=figures["ea_yoy_latest"],
            weight=weight,
            missing_data=figures["ea_z"] is None,
        )

    def apply_to(self, package: D6Input, ruled: D6Output, answers: Answers, strategy: Strategy) -> D6Output:
        """Returns the model's verdict where it gave one, with the weight that goes with it."""
        verdict = super().apply_to(package, ruled, answers, strategy)
        return replace(verdict, weight=_weight(verdict.verdict, strategy))


def _weight(verdict: Call, strategy: Strategy) -> float:
    """Returns the weight that the strategy's D6 gives to this verdict."""
    return earnings_weights(require_gate(strategy.gates.D6))[verdict]


def _confidence(figures: Figures, ruling: Ruling) -> Confidence:
    """Returns HIGH where a recent report's surprise points the same way as the acceleration, and LOW without data."""
    if figures["ea_z"] is None:
        return "LOW"
    surprise = figures["sue"]
    is_confirmed = surprise is not None and surprise * figures["ea_z"] > 0 and figures["is_in_pead_window"]
    return "HIGH" if is_confirmed and ruling.verdict != "NEUTRAL" else "MED"


def _reasons(figures: Figures) -> list[Reason]:
    """Returns the reasons on the latest quarter, or the one reason why its acceleration is unknown."""
    if figures["ea_z"] is None:
        quarter = figures["latest_quarter"]
        return [Reason("d6.incomplete", {"latest_quarter": quarter}) if quarter else Reason("d6.no_reports")]
    reasons = [
        reason_citing("d6.acceleration", figures, "latest_quarter", "ea_yoy_latest", "ea_acceleration", "ea_z_cs")
    ]
    if figures["op_income_krw"] < 0:
        reasons.append(reason_citing("d6.loss", figures, "op_income_krw"))
    if figures["sue"] is not None:
        reasons.append(reason_citing("d6.surprise", figures, "sue"))
    if figures["report_date_is_deadline"]:
        reasons.append(Reason("d6.deadline", {"report_date": str(figures["report_date"])}))
    elif figures["is_in_pead_window"]:
        reasons.append(reason_citing("d6.drift", figures, "days_since_report"))
    return reasons


AGENT = EarningsAgent()
