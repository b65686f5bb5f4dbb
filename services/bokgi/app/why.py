"""`bokgi why`: where a stock fell out, with its figures beside the thresholds."""

import datetime as dt
from collections.abc import Iterator

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from bokgi.app.inspection import Inspection
from bokgi.domain.features.prices import LIQUIDITY_BARS
from bokgi.domain.gates import passes
from bokgi.indicator.candidates import suspects
from bokgi.lib.market.guards import flags_of
from bokgi.lib.records.discoveries import model_discoveries
from bokgi.lib.records.model_verdicts import cases_asked_in
from bokgi.lib.records.statistics import Statistics
from bokgi_contracts.core.common import Call, Check, Confidence, Gate, Reason, Verdict
from bokgi_contracts.core.evidence import is_watch_only
from bokgi_contracts.core.flags import Flagged
from bokgi_contracts.discovery.registry import DECIDING_AGENTS


class Step(Struct, frozen=True, kw_only=True):
    """One step of the chain. `reached` is false for those after the one that stopped the stock."""

    step: str
    passed: bool
    reached: bool = True
    verdict: Call | None = None
    confidence: Confidence | None = None
    checks: tuple[Check, ...] = ()
    reasons: tuple[Reason, ...] = ()
    reasoning: str = ""


class Explanation(Flagged, frozen=True, kw_only=True):
    """What `bokgi why --json` prints. The rank and scores are set only for a stock that passed every gate."""

    date: dt.date
    code: str
    name: str
    strategy: str
    demo: bool
    stopped_at: str | None
    macro_overridden: bool = False
    selected: bool = False
    watch_only: bool = False
    rank: int | None = None
    candidates: int | None = None
    final_score: float | None = None
    best_score: float | None = None
    steps: tuple[Step, ...]
    notes: tuple[Reason, ...] = ()


def explain(inspection: Inspection, stock: str, *, ignore_macro: bool = False) -> Explanation:
    """Returns how the rules judged the stock at each step, and where it stopped or how it ranked."""
    code = inspection.code_of(stock)
    today = inspection.market.stocks.filter(code=code)
    steps = [_universe_step(inspection, code, today)]
    if today.height:
        if inspection.strategy.gates.D1:
            macro = _gate_step("D1", inspection.macro)
            steps.append(replace(macro, passed=macro.passed or ignore_macro))
        steps += [_gate_step(gate, verdict) for gate, verdict in inspection.stock_verdicts(code).items()]
        if steps[0].passed:
            steps += _score_step(inspection, code)
    stop = next((index for index, step in enumerate(steps) if not step.passed), len(steps))
    statistics = Statistics.latest(inspection.desk.journal, inspection.date)
    flags = flags_of(inspection.market.snapshot, inspection.date, [code], inspection.market.screened_bars)[code]
    explanation = Explanation(
        **flags.flags(),
        watch_only=is_watch_only(statistics.grade(inspection.strategy)),
        date=inspection.date,
        code=code,
        name=inspection.market.names[code],
        strategy=inspection.strategy_name,
        demo=inspection.demo,
        macro_overridden=any(
            step.step == "D1" and step.verdict in ("NEGATIVE", "UNKNOWN") and step.passed for step in steps
        ),
        stopped_at=steps[stop].step if stop < len(steps) else None,
        steps=tuple(replace(step, reached=index <= stop) for index, step in enumerate(steps)),
        notes=tuple(_model_notes(inspection, code)),
    )
    if explanation.stopped_at:
        return explanation
    ranked = inspection.selection.blocks.candidates
    this_stock = next(contender for contender in ranked if contender.code == code)
    return replace(
        explanation,
        selected=this_stock.rank <= inspection.strategy.trade.picks,
        rank=this_stock.rank,
        candidates=len(ranked),
        final_score=this_stock.final_score,
        best_score=ranked[0].final_score,
    )


def _model_notes(inspection: Inspection, code: str) -> Iterator[Reason]:
    """Yields a note if, in the date's latest run with a model, the model judged this stock or the day otherwise.

    The explanation is the rules', and must not pass for that of such a report.
    """
    journal = inspection.desk.journal
    runs = [
        run
        for run in model_discoveries(journal)
        if (run.date, run.strategy) == (inspection.date, inspection.strategy_name)
    ]
    if not runs:
        return
    run_id = runs[-1].id
    differing = [item for item in cases_asked_in(journal, run_id) if item.differs and item.agent in DECIDING_AGENTS]
    agents = [item.agent for item in differing if item.agent == "D1" or item.mentions(code)]
    if agents:
        yield Reason("model.not_explained", {"run_id": run_id, "agents": ", ".join(agents)})


def _score_step(inspection: Inspection, code: str) -> list[Step]:
    """Returns a failed step if the stock lacks a figure that the strategy's score insists on, and otherwise none."""
    score = inspection.strategy.score
    figures = inspection.market.figures(inspection.strategy).filter(code=code).row(0, named=True)
    lacking = [term for term in score.weights if figures[term] is None]
    if not score.needs_every_figure or not lacking:
        return []
    return [Step(step="D7", passed=False, reasons=(Reason("why.no_terms", {"terms": ", ".join(lacking)}),))]


def _gate_step(gate: Gate, verdict: Verdict) -> Step:
    """Returns a gate's verdict as a step of the explanation, with whether it lets the stock pass."""
    return Step(
        step=gate,
        passed=passes(gate, verdict.verdict, verdict.confidence),
        verdict=verdict.verdict,
        confidence=verdict.confidence,
        checks=verdict.checks,
        reasons=verdict.reasons,
    )


def _universe_step(inspection: Inspection, code: str, today: pl.DataFrame) -> Step:
    """Returns whether the stock is in the universe, and why. `today` is its row of the day's stocks, if any."""
    market = inspection.market
    kind = market.instruments.filter(code=code)["kind"][0]
    row = today.row(0, named=True) if today.height else None
    if kind != "common" or (row and not row["common"]):
        reason = Reason("why.not_common", {"kind": kind})
    elif row is None:
        reason = Reason("why.no_bar")
    elif row["suspect"]:
        suspect = next(item for item in suspects(market) if item.code == code)
        reason = Reason("why.suspect", {"jump": suspect.jump, "date": str(suspect.date)})
    elif row["halted"]:
        reason = Reason("why.halted")
    elif not inspection.strategy.universe.most_traded:
        return _formula_universe_step(inspection, code, is_inside=row["in_universe"])
    elif row["value_20d"] is None:
        reason = Reason("why.too_new", {"bars": row["bar"], "needed": LIQUIDITY_BARS})
    else:
        inside = row["in_universe"]
        size = inspection.strategy.universe.most_traded
        check = Check(
            name="liquidity_rank", value=row["liquidity_rank"], comparison="<=", threshold=size, passed=inside
        )
        least = market.subjects.select(pl.col("value_20d").min()).item()
        reason = Reason("why.liquidity", {"value_20d": row["value_20d"], "least": least})
        return Step(step="universe", passed=inside, checks=(check,), reasons=(reason,))
    return Step(step="universe", passed=False, reasons=(reason,))


def _formula_universe_step(inspection: Inspection, code: str, *, is_inside: bool) -> Step:
    """Returns whether the stock is in a universe that formulas choose, with the one that left it out."""
    universe = inspection.strategy.universe
    panel = inspection.market.panel(universe.formulas)
    if is_inside:
        reason = Reason("why.in_universe")
    elif code in panel.table(panel.passing(universe))["code"]:
        reason = Reason("why.past_size", {"size": universe.size, "order": universe.order})
    else:
        reason = Reason("why.fails_condition", {"where": universe.where})
    return Step(step="universe", passed=is_inside, reasons=(reason,))
