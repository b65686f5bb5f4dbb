"""What a backtest's result leans on, measured for that backtest where it can be."""

from collections.abc import Iterator, Sequence

import polars as pl
from polars import col

from bokgi.domain.features.themes import INDUSTRIES
from bokgi.domain.formulas.fields import FIELDS, TERMS
from bokgi.domain.selection import Selection, passes_gate
from bokgi.domain.strategy import Rules, Strategy
from bokgi.lab.history import History
from bokgi.lab.trials import Trial
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.evidence import Grade
from bokgi_contracts.discovery.registry import GATES

FROM_REPORTS = {"ea_z", "sue", "earnings_yield"} | {
    name for name, field in FIELDS.items() if field.source in ("ratios", "results")
}
GATES_BEFORE_FLOW = GATES[: GATES.index("D5")]


def known_biases(
    rules: Rules,
    selection: Selection | None,
    tried: Sequence[Trial],
    history: History,
    costs: str,
    grade: Grade | None = None,
) -> Iterator[Reason]:
    """Yields a note on each known bias that applies to this backtest. A portfolio has no `selection`.

    `tried` is the strategy, or every variant that a walk-forward could choose.
    """
    market = history.market
    judged = selection.judged if selection else pl.DataFrame()
    strategies = [trial.strategy for trial in tried if isinstance(trial.strategy, Strategy)]
    fields = {name for formula in rules.formulas for name in formula.fields()}
    delisted = market.instruments.filter(col("delisting_date").is_not_null(), kind="common")
    if grade == "proven" and rules.found is None:
        yield Reason("bias.not_found_on")
    if rules.score.given:
        yield Reason("bias.given_scores")
    for name, coverage in history.thin_fields(rules).items():
        yield Reason("bias.thin_field", {"name": name, "share": coverage})
    if not selection or not set(rules.score.weights) <= set(TERMS) or not rules.universe.most_traded:
        yield from _thin_spans(rules, history)
    if "industry" in fields or "theme" in fields:
        yield Reason("bias.industry_field", {"lacking": _share(delisted, col("industry").is_null())})
    if "as_of" in judged:
        share = _share(judged.unique("date"), col("as_of") == INDUSTRIES)
        if share:
            yield Reason("bias.industries", {"share": share, "lacking": _share(delisted, col("industry").is_null())})
    if "has_30min" in judged:
        before_flow = [gate for gate in strategies[0].applied_gates if gate in GATES_BEFORE_FLOW]
        reaching = judged.filter(True, *map(passes_gate, before_flow))
        key = "bias.order_flow" if strategies[0].gates.D5 else "bias.order_flow_term"
        yield Reason(key, {"share": _share(reaching, col("has_30min"))})
    if "ea_z" in judged or fields & FROM_REPORTS:
        reports = market.snapshot.scan("financials").select("code", "filed").collect()
        covered = _share(delisted, col("code").is_in(reports["code"].unique().implode()))
        yield Reason("bias.earnings", {"undated": _share(reports, col("filed").is_null()), "covered": covered})
    if any(strategy.trade.stop_loss or strategy.trade.target_gain for strategy in strategies):
        yield Reason("bias.daily_bars")
    yield Reason("bias.dividends")
    yield Reason("bias.delistings")
    yield Reason(f"bias.costs_{costs}")


def _thin_spans(rules: Rules, history: History) -> Iterator[Reason]:
    """Yields a note on each field that most stocks have on the whole, but lack on some days."""
    if not rules.has_fields_beside_bars:
        return
    scored = rules.formulas[len(rules.universe.formulas) :]
    panel = history.market.panel(rules.formulas)
    always = panel.thin_fields(rules.universe, scored)
    for name, days in panel.thin_days(rules.universe, scored).items():
        if name not in always:
            yield Reason(
                "bias.thin_days", {"name": name, "count": len(days), "first": str(days[0]), "last": str(days[-1])}
            )


def _share(rows: pl.DataFrame, condition: pl.Expr) -> float | None:
    """Returns the share of the rows that meet the condition, or None if there are no rows."""
    share: float | None = rows.select(condition.mean().round(4)).item()
    return share
