"""A ranked stock as the reader gets it, with a plan whose prices can be ordered."""

from msgspec.structs import replace

from bokgi.domain.money import ZERO, to_decimal
from bokgi.domain.risk import TradingTerms
from bokgi_contracts.discovery.agents.selection import Candidate, Contender, Plan

# How many stocks behind the rules' picks a model may be offered in their place.
RUNNERS_UP_OFFERED = 4


def candidate_of(contender: Contender) -> Candidate:
    """Returns a ranked stock of D7's package in the form that verdicts and results carry."""
    metric = contender.raw_metrics.get
    return Candidate(
        code=contender.code,
        name=contender.name,
        rank=contender.rank,
        final_score=contender.final_score,
        score=contender.score,
        weight=contender.weight,
        ea_weight=metric("ea_weight"),
        components=contender.score_components_z,
        verdict_chain=contender.verdict_chain,
        primary_theme=contender.primary_theme,
        theme_rank=contender.theme_rank,
        stock_rs=metric("stock_rs"),
        theme_rs=metric("theme_rs"),
        rs_vs_theme=metric("rs_vs_theme"),
        accel_ratio=metric("accel_ratio"),
        ofm_cvd_z=metric("ofm_cvd_z"),
        ea_z=metric("ea_z"),
        plan=_on_tick(contender.plan, contender.board),
        terms=contender.terms,
        **contender.flags(),
    )


def _on_tick(plan: Plan, board: str) -> Plan:
    """Returns the plan with its stop and target rounded down to the exchange's ticks."""
    terms = TradingTerms("KRW", ZERO, board)
    stop, target = (float(terms.on_tick(to_decimal(price or 0), plan.entry_date)) for price in (plan.stop, plan.target))
    has_stop = 0 < stop < plan.close
    has_target = target > plan.close
    return replace(
        plan,
        stop=stop if has_stop else None,
        target=target if has_target else None,
        reward_to_risk=round((target - plan.close) / (plan.close - stop), 4) if has_stop and has_target else None,
    )
