"""D4: is this stock's theme strong, and does the stock lead it?"""

from typing import TYPE_CHECKING, ClassVar

from bokgi.domain.strategy import Strategy
from bokgi.judge.gates import StockGate
from bokgi.judge.rulings import Figures, Ruling, reason_citing
from bokgi_contracts.core.common import Confidence, Reason
from bokgi_contracts.discovery.agents.theme import D4Input, D4Output

if TYPE_CHECKING:
    from bokgi.lib.llm.sheet import Sheet


class ThemeAgent(StockGate[D4Input, D4Output]):
    name = "D4"
    margins: ClassVar = {"theme_rs": 0.03, "rs_vs_theme": 0.03, "theme_rank": 1}

    def figures(self, package: D4Input) -> Figures:
        return super().figures(package) | {"theme_rs": package.blocks.theme_rs.theme_rs_60d}

    def add_facts(self, sheet: "Sheet", package: D4Input) -> dict[str, object]:
        super().add_facts(sheet, package)
        mapping = package.blocks.theme_mapping
        if mapping.primary_theme:
            sheet.theme(mapping.primary_theme, "theme").add("theme_strength", self.figures(package))
        if rival := mapping.stronger_theme:
            sheet.theme(rival.theme, "stronger_theme").add("theme_strength", theme_rs_60d=rival.theme_rs)
        for place, member in enumerate(package.blocks.leadership.top3_members, 1):
            sheet.stock(member.name, f"top3_members.{place}").add("D3", stock_rs_60d=member.stock_rs)
        return {"source": mapping.source, "themes_in_market": package.blocks.theme_rs.themes_in_market}

    def unchecked_figures(self, verdict: D4Output) -> Figures:
        return {"theme_n": verdict.theme_n}

    def verdict(self, package: D4Input, figures: Figures, ruling: Ruling, strategy: Strategy) -> D4Output:
        stage = figures["stage"]
        confidence: Confidence = "LOW"
        if ruling.verdict == "NEGATIVE":
            failed = sum(not check.passed for check in ruling.checks)
            confidence = "HIGH" if failed > 1 else "MED"
        elif ruling.verdict == "POSITIVE" and stage not in ("lagging", "extinction"):
            is_young = stage in ("emergence", "expansion")
            confidence = "HIGH" if is_young and figures["source"] == "themes" else "MED"
        return D4Output(
            **ruling.verdict_fields(package),
            confidence=confidence,
            reasons=tuple(_reasons(figures)),
            primary_theme=figures["primary_theme"],
            theme_rs=figures["theme_rs"],
            theme_n=figures["theme_n"],
            theme_rank=figures["theme_rank"],
            rs_vs_theme=figures["rs_vs_theme"],
            is_leader=figures["is_leader"],
            lifecycle_stage=stage,
        )


def _reasons(figures: Figures) -> list[Reason]:
    """Returns the reasons on the theme and the stock's place in it, or the one reason why they are unknown."""
    if figures["primary_theme"] is None:
        return [Reason("d4.no_theme")]
    if figures["theme_n"] is None:
        return [reason_citing("d4.not_a_member", figures, "primary_theme")]
    if figures["theme_rs"] is None:
        return [reason_citing("d4.too_few", figures, "primary_theme", "theme_n")]
    reasons = [
        reason_citing("d4.theme", figures, "primary_theme", "theme_rs_60d", "theme_rank_in_market", "themes_in_market"),
        reason_citing("d4.place", figures, "theme_rank", "theme_n", "rs_vs_theme"),
    ]
    if figures["stage"]:
        reasons.append(reason_citing("d4.stage", figures, "stage", "days_in_stage"))
    if rival := figures["stronger_theme"]:
        reasons.append(Reason("d4.stronger", {"theme": rival.theme, "theme_rs": rival.theme_rs}))
    return reasons


AGENT = ThemeAgent()
