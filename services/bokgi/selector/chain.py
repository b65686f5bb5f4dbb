"""What the verdicts so far mean for the chain, and D7's package at its end."""

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from msgspec import to_builtins
from msgspec.structs import asdict

from bokgi.domain.candidates import RUNNERS_UP_OFFERED
from bokgi.domain.errors import data_unavailable
from bokgi.domain.exposure import exposure_for
from bokgi.domain.gates import passes
from bokgi.domain.packages import build_package, fields_for
from bokgi.domain.scoring import rank_candidates
from bokgi.domain.signals import Evidence, top_fifth_name
from bokgi.domain.strategy import Strategy
from bokgi_contracts.core.common import Gate, StockVerdict, Verdict
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.core.runs import Status
from bokgi_contracts.discovery.agents.macro import D1Output
from bokgi_contracts.discovery.agents.selection import Contender, D7Input, MacroCall, MarketState, Measures
from bokgi_contracts.discovery.registry import STOCK_GATES

MAX_CANDIDATES = 200  # Keeps the package of a wide strategy inside one message.


def macro_stop(macro: D1Output, strategy: Strategy) -> Status | None:
    """Returns the status with which D1's verdict ends the day, or None if the search goes on."""
    if strategy.gates.D1 is None or passes("D1", macro.verdict, macro.confidence):
        return None
    return "MACRO_PASS" if macro.verdict == "NEGATIVE" else "NEEDS_REVIEW"


def survivors(gate: Gate, verdicts: Sequence[StockVerdict]) -> tuple[str, ...]:
    """Returns the codes of the stocks that passed the gate."""
    return tuple(verdict.code for verdict in verdicts if passes(gate, verdict.verdict, verdict.confidence))


def suggested_exposure(macro: D1Output, market: MarketState) -> float:
    """Returns the share of capital to hold in stocks, which does not rise while the market is stressed."""
    return min(exposure_for(macro.verdict, macro.confidence, market.market_extreme_regime), market.exposure_ceiling)


def selection_package(
    macro: D1Output,
    universe_size: int,
    verdicts: Mapping[Gate, Sequence[StockVerdict]],
    measured: Sequence[Measures],
    market: MarketState,
    strategy: Strategy,
    evidence: Evidence,
    max_candidates: int | None = MAX_CANDIDATES,
) -> D7Input:
    """Builds D7's package: the survivors ranked by score, and the funnel. Raises RunStop if data was lacking."""
    if {answer.verdict for answer in verdicts.get("D2", ())} == {"UNKNOWN"}:
        raise data_unavailable("problem.no_charts")
    contenders = _contenders(macro, verdicts, measured, strategy) if measured else []
    if measured and not contenders:
        terms = strategy.score.weights
        lacking = [term for term in terms if all(stock.metrics[term] is None for stock in measured)] or terms
        raise data_unavailable("problem.no_terms", terms=", ".join(lacking))
    counts = {}
    left = universe_size
    for gate in STOCK_GATES:
        if gate in strategy.stock_gates:
            left = len(survivors(gate, verdicts.get(gate, ())))
        counts[f"after_{gate}"] = left
    term_records = (evidence.get(top_fifth_name(term)) for term in strategy.score.weights)
    return build_package(
        D7Input,
        {
            "date": macro.date,
            "d1_macro": asdict(macro_call(macro)),
            "candidates": contenders[:max_candidates],
            "n_ranked": len(contenders),
            "measured_terms": [record for record in term_records if record],
            "universe_size": universe_size,
            "D1_pass": macro_stop(macro, strategy) is None,
            "after_D1": universe_size,
            **counts,
            **asdict(market),
            "suggested_exposure": suggested_exposure(macro, market),
        },
    )


def macro_call(macro: D1Output) -> MacroCall:
    """Returns the part of D1's verdict that other packages and the result carry."""
    return MacroCall(verdict=macro.verdict, confidence=macro.confidence, regime=macro.regime)


def _contenders(
    macro: D1Output, verdicts: Mapping[Gate, Sequence[StockVerdict]], measured: Sequence[Measures], strategy: Strategy
) -> list[dict[str, Any]]:
    """Returns the fields of a `Contender` for each measured stock that can be scored, best first."""
    stocks = {stock.code: stock for stock in measured}
    chains: dict[str, dict[str, Verdict]] = {code: {"D1": macro} if strategy.gates.D1 else {} for code in stocks}
    for gate, answers in verdicts.items():
        for answer in answers:
            if answer.code in chains:
                chains[answer.code][gate] = answer
    calls = {code: {gate: answer.verdict for gate, answer in chain.items()} for code, chain in chains.items()}
    frame = pl.DataFrame(
        [{"date": macro.date, "code": code, **stock.metrics, **calls[code]} for code, stock in stocks.items()],
        schema_overrides=dict.fromkeys(measured[0].metrics, pl.Float64),
    )

    def contender(row: dict[str, Any]) -> dict[str, Any]:
        code = row["code"]
        details: dict[str, Any] = {
            "verdict_chain": calls[code],
            "confidence_chain": {gate: answer.confidence for gate, answer in chains[code].items()},
            "terms": {term: row[term] for term in strategy.score.weights},
            "raw_metrics": {**stocks[code].metrics, "ea_weight": row["ea_weight"]},
            "score_components_z": {_component_name(term): row[f"{term}_z"] for term in strategy.score.weights},
        }
        if row["rank"] <= strategy.trade.picks + RUNNERS_UP_OFFERED:
            own = {gate: answer for gate, answer in chains[code].items() if gate in STOCK_GATES}
            details["grounds"] = {gate: to_builtins(_grounds(answer)) for gate, answer in own.items()}
        fields = fields_for(Contender, {**row, **to_builtins(stocks[code], builtin_types=[dt.date]), **details})
        # A formula's score may be smaller than the decimals that other figures keep.
        return {**fields, "score": row["score"], "final_score": row["final_score"]}

    return [contender(row) for row in rank_candidates(frame, strategy).iter_rows(named=True)]


def _grounds(verdict: Verdict) -> Phrase:
    """Returns the rules' reasons for a verdict, with the facts that a model cited for it."""
    # The rules' weight is not the stock's if a model has changed the verdict.
    reasons = tuple(reason for reason in verdict.reasons if reason.key != "d6.weight")
    return Phrase(reasons, evidence=verdict.opinion.evidence if verdict.opinion else ())


def _component_name(term: str) -> str:
    """Returns the name under which a term's standardised value is stored."""
    return f"{term.removesuffix('_ratio')}_z"
