"""D7: which of today's candidates is the one to enter?"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from bokgi.domain.candidates import RUNNERS_UP_OFFERED, candidate_of
from bokgi.domain.phrases import phrase
from bokgi.domain.signals import top_fifth_name
from bokgi.domain.strategy import Strategy
from bokgi.judge.base import Assignment, DiscoveryAgent, new_case, new_sheet, with_advice
from bokgi.lib.llm.agent import Answers
from bokgi_contracts.core.common import Call, Confidence, Reason
from bokgi_contracts.discovery.agents.selection import Contender, D7Input, D7Output, GateFunnel
from bokgi_contracts.discovery.registry import STOCK_GATES

if TYPE_CHECKING:
    from bokgi.lib.llm.answers import Answer
    from bokgi.lib.llm.cases import Case
    from bokgi.lib.llm.sheet import Sheet

RIVALS_NAMED = 3
# By the number of doubts about the best candidate. With more, it is LOW.
CONFIDENCE_BY_DOUBTS: dict[int, Confidence] = {0: "HIGH", 1: "MED"}


class SelectionAgent(DiscoveryAgent[D7Input, D7Output]):
    name = "D7"

    def by_rules(self, given: Assignment[D7Input]) -> list[D7Output]:
        return [_verdict(package, given.strategy) for package in given.packages]

    def cases(self, given: Assignment[D7Input], ruled: list[D7Output]) -> "list[Case]":
        return [_case(package, given.strategy) for package in given.packages if package.blocks.candidates]

    def answer_shapes(self) -> "Mapping[str, type[Answer]]":
        return {"choice": _choice_shape()}

    def apply_to(self, package: D7Input, ruled: D7Output, answers: Answers, strategy: Strategy) -> D7Output:
        """Returns the verdict with the model's picks. Those of the rules that it passed over become runners-up."""
        advice = answers.get(str(package.date))
        if advice is None or isinstance(advice, Reason):
            return replace(ruled, model_failure=advice)
        candidates = {contender.code: candidate_of(contender) for contender in package.blocks.candidates}
        picks = tuple(candidates[code] for code in advice.answer.picks)
        # For D7 it is the picks that can change, whatever the verdict is called.
        previous = ",".join(advice.previous.picks) if advice.previous else None
        return replace(
            with_advice(ruled, advice, rules_picks=tuple(pick.code for pick in ruled.picks)),
            opinion=replace(advice.opinion, previous_verdict=previous),
            selected=picks[0] if picks else None,
            picks=picks,
            runners_up=tuple(stock for stock in (*ruled.picks, *ruled.runners_up) if stock not in picks),
            stopped_at=None if picks else "D7",
        )


@cache
def _choice_shape() -> "type[Answer]":
    """Returns the type of a model's answer, which is built only when a model is asked."""
    from pydantic import Field

    from bokgi.lib.llm.answers import Answer

    class Choice(Answer):
        picks: list[str] = Field(description="The codes of the candidates to enter, best first. Empty to pass.")

    return Choice


def _emptied_at(funnel: GateFunnel) -> str | None:
    """Returns the first step after which no stock was left, if there is one."""
    if funnel.universe_size == 0:
        return "universe"
    return next((gate for gate in STOCK_GATES if funnel.left_after(gate) == 0), None)


def _verdict(package: D7Input, strategy: Strategy) -> D7Output:
    """Returns the rules' choice: the best scores, with the rivals that came close to them."""
    candidates = package.blocks.candidates
    funnel = package.blocks.gate_funnel
    stopped_at = _emptied_at(funnel)
    picks = candidates[: strategy.trade.picks]
    rivals = candidates[strategy.trade.picks :]
    close = [rival for rival in rivals if picks[-1].final_score - rival.final_score <= strategy.score.runner_up_margin]
    ranked = package.blocks.n_ranked or len(candidates)
    verdict: Call = "NEGATIVE"
    confidence: Confidence = "HIGH"
    if not candidates:
        reasons = [Reason("d7.none", {"step": stopped_at})]
    else:
        best = candidates[0]
        is_alone = len(candidates) == 1
        verdict = "NEUTRAL" if close else "POSITIVE"
        doubts = [confidence == "LOW" for confidence in best.confidence_chain.values()] + [bool(close), is_alone]
        confidence = CONFIDENCE_BY_DOUBTS.get(doubts.count(True), "LOW")
        scores = {"score": best.score, "weight": best.weight, "final_score": best.final_score}
        reasons = [Reason("d7.alone") if is_alone else Reason("d7.best", {"count": ranked, **scores})]
        named = close[:RIVALS_NAMED]
        if not close and len(picks) == 1:
            named = list(rivals[:1])
        for rival in named:
            gap = picks[-1].final_score - rival.final_score
            reasons.append(Reason("d7.close" if close else "d7.lead", {"name": rival.name, "gap": gap}))
    if not funnel.D1_pass:
        reasons.append(Reason("d7.macro_ignored"))
    return D7Output(
        package_id_in=package.package_id,
        date=package.date,
        verdict=verdict,
        confidence=confidence,
        reasons=tuple(reasons),
        selected=candidate_of(candidates[0]) if candidates else None,
        picks=tuple(map(candidate_of, picks)),
        runners_up=tuple(map(candidate_of, close)),
        n_passed=ranked,
        gate_funnel=funnel,
        stopped_at=stopped_at,
        suggested_exposure=package.blocks.exposure_context.suggested_exposure,
    )


def _case(package: D7Input, strategy: Strategy) -> "Case":
    """Returns the day's case, which offers the rules' picks and the few candidates that came close to them."""
    max_picks = strategy.trade.picks
    margin = strategy.score.runner_up_margin
    blocks = package.blocks
    lowest_picked_score = blocks.candidates[:max_picks][-1].final_score
    offered = [
        stock
        for stock in blocks.candidates[: max_picks + RUNNERS_UP_OFFERED]
        if lowest_picked_score - stock.final_score <= margin
    ]
    sheet = new_sheet().add("ranking", n_ranked=blocks.n_ranked or len(blocks.candidates))
    for term in strategy.score.weights:
        for record in (record for record in blocks.measured_terms if record.name == top_fifth_name(term)):
            about = sheet.under(f"measured_terms.{term}", period=phrase("span.on_term", term=term))
            about.add("measured_term", record.d20)
    setting = {
        "date": package.date,
        "max_picks": max_picks,
        "hold_sessions": strategy.trade.hold_sessions,
        "runner_up_margin": margin,
        "candidates": [_add_candidate(sheet, stock, lowest_picked_score) for stock in offered],
    }

    def objections(answer: Any) -> Iterator[str]:
        scores = {stock.code: stock.final_score for stock in offered}
        for code in answer.picks:
            if code not in scores:
                yield f"{code[:20]} is not one of the candidates"
        if len(set(answer.picks)) != len(answer.picks) or len(answer.picks) > max_picks:
            yield f"picks may hold at most {max_picks}, each once"
        if (answer.verdict == "NEGATIVE") == bool(answer.picks):
            yield "picks must be empty for the verdict NEGATIVE, and only then"
        passed_over = [stock for stock in offered[:max_picks] if stock.code not in answer.picks]
        for stock in (stock for stock in offered[max_picks:] if stock.code in answer.picks):
            if passed_over and passed_over[0].final_score - stock.final_score > margin:
                yield f"{stock.code} is further than the margin behind {passed_over[0].code}, which you left out"

    return new_case(str(package.date), sheet, setting, objections)


def _add_candidate(sheet: "Sheet", stock: Contender, lowest_picked_score: float) -> dict[str, object]:
    """Adds a candidate's figures and its gates' reasons, and returns what each gate said of it.

    Its guards are left out: they are for the reader, and must not sway what is selected.
    """
    candidate = candidate_of(stock)
    about = sheet.stock(stock.name, stock.code).add("candidate", candidate).add("candidate", candidate.plan)
    if stock.final_score < lowest_picked_score:
        about.add("candidate", behind_by=lowest_picked_score - stock.final_score)
    for term, standing in zip(stock.terms, stock.score_components_z.values(), strict=False):
        about.under(term, period=phrase("span.on_term", term=term)).add("score_term", standing=standing)
    gates = {
        gate: {
            "verdict": stock.verdict_chain[gate],
            "confidence": stock.confidence_chain[gate],
            "reasons": about.under(gate, period=phrase("span.at_gate", gate=gate)).points([grounds]),
        }
        for gate, grounds in stock.grounds.items()
    }
    return {"code": stock.code, "gates": gates}


AGENT = SelectionAgent()
