"""D7: which of today's candidates is the one to enter?"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from msgspec.structs import fields, replace

from bokgi.domain.candidates import candidate_of
from bokgi.domain.strategy import Strategy
from bokgi.judge.base import Assignment, DiscoveryAgent, new_case, shown_fields, with_advice
from bokgi.lib.llm.agent import Answers
from bokgi_contracts.core.common import Call, Confidence, Reason
from bokgi_contracts.core.flags import Flagged
from bokgi_contracts.discovery.agents.selection import D7Input, D7Output, GateFunnel
from bokgi_contracts.discovery.registry import STOCK_GATES

if TYPE_CHECKING:
    from bokgi.lib.llm.answers import Answer
    from bokgi.lib.llm.cases import Case

RIVALS_NAMED = 3
RUNNERS_UP_OFFERED = 4
# The guards are for the reader, and must not sway what is selected. The board only sets the ticks.
NOT_SHOWN = (*Flagged.__struct_fields__, "board")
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
    """Returns the day's case, which offers the rules' picks and the next few candidates."""
    max_picks = strategy.trade.picks
    offered = package.blocks.candidates[: max_picks + RUNNERS_UP_OFFERED]
    lowest_picked_score = offered[:max_picks][-1].final_score
    data = {
        "date": package.date,
        "strategy": {
            "max_picks": max_picks,
            "hold_sessions": strategy.trade.hold_sessions,
            "runner_up_margin": strategy.score.runner_up_margin,
        },
        **shown_fields(package.blocks),
        "candidates": [
            {
                **shown_fields(stock, without=NOT_SHOWN),
                "behind_by": max(lowest_picked_score - stock.final_score, 0.0),
            }
            for stock in offered
        ],
        "exposure_context": shown_fields(package.blocks.exposure_context, without=["exposure_ceiling"]),
        "gate_funnel": _shown_funnel(package.blocks.gate_funnel, strategy),
    }

    def objections(answer: Any) -> Iterator[str]:
        codes = [candidate.code for candidate in offered]
        for code in answer.picks:
            if code not in codes:
                yield f"{code[:20]} is not one of the candidates"
        if len(set(answer.picks)) != len(answer.picks) or len(answer.picks) > max_picks:
            yield f"picks may hold at most {max_picks}, each once"
        if (answer.verdict == "NEGATIVE") == bool(answer.picks):
            yield "picks must be empty for the verdict NEGATIVE, and only then"

    return new_case(str(package.date), data, objections)


def _shown_funnel(funnel: GateFunnel, strategy: Strategy) -> dict[str, object]:
    """Returns the funnel without the added gates that the strategy does not apply.

    A new gate would otherwise change every strategy's case, and so lose its stored answers.
    """
    in_use = [f"after_{gate}" for gate in strategy.stock_gates]
    unused = [field.name for field in fields(funnel) if not field.required and field.name not in in_use]
    return shown_fields(funnel, without=unused)


AGENT = SelectionAgent()
