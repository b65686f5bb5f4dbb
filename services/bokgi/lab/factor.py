"""Does a formula predict? Its value at each close, against the return from the next open on.

Stocks are grouped on what the evening knew. Only then are those dropped that the next open would not have let one buy.
"""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from polars import col

from bokgi.domain.errors import BadInput, BokgiError
from bokgi.domain.estimates import estimate, rounded, sum_by_session
from bokgi.domain.fills import KRX, FillRules
from bokgi.domain.formulas.functions import percentile
from bokgi.domain.formulas.parser import parse_formula
from bokgi.domain.money import ZERO
from bokgi.domain.strategy import FORMULA, LIQUIDITY, Rules, Score, Universe
from bokgi.lab.biases import known_biases
from bokgi.lab.factor_groups import VALUE, Grouping, Timetable
from bokgi.lab.factor_results import Decay, FactorSlice, FactorStudy, verdict_of
from bokgi.lab.history import History
from bokgi.lab.holdout import Holdout
from bokgi.lab.signal_tallies import MIN_CROSS_SECTION, rank_ic
from bokgi.lab.span import Span, warm_up_sessions
from bokgi.lab.trials import Trial, count_looks, record_trials
from bokgi.lib.desk import Desk
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.evidence import Estimate

# Below this, a private investor's order is a large part of the day's trading.
TRADABLE = f"{LIQUIDITY} >= 100_000_000"
HORIZONS = (1, 5, 10, 20, 60)
LONGEST_HOLD = 250
LARGEST_UNIVERSE = 10_000
SIZES = ("small", "middle", "large")
NO_COSTS = FillRules(fee=ZERO, flat_sale_tax=ZERO, slippage=0)


@dataclass(frozen=True)
class FactorRequest:
    """What to study. `where` and `size` are a universe's; with neither, it is the stocks that are `TRADABLE`."""

    formula: str
    where: str | None = None
    size: int | None = None
    hold: int = 20
    first: dt.date | None = None
    last: dt.date | None = None
    reveal: bool = False
    """Read the latest sessions, which a study with no `last` otherwise stops short of."""


def study_factor(request: FactorRequest, desk: Desk) -> FactorStudy:
    """Measures how well the formula foretold returns, records the try, and returns the result."""
    rules = _rules_of(request)
    hold = request.hold
    warm_up = warm_up_sessions(rules)
    span = Span(desk)
    holdout = Holdout.of(span)
    until = request.last if request.reveal else holdout.last_day(request.first, request.last, warm_up)
    first, last = span.choose(request.first, until, warm_up)
    if fault := span.fault(first, last):
        raise fault[1]
    history = span.history(first, last, [rules])

    members = _members(rules, history)
    grouping = Grouping.of(members["value"].drop_nulls())
    buyable = _buyable(members, grouping, history)
    cases = history.with_forward_returns(buyable, hold)
    days = _daily_figures(cases, "group", grouping)
    start = days.drop_nulls("ic")["session"].min()
    if not isinstance(start, int):
        raise BokgiError("error.factor_too_few", first=first, last=last, hold=hold, least=MIN_CROSS_SECTION)
    timetable = Timetable(history, rules.universe, start, hold)
    runs = [timetable.run(cases.filter(group=number), KRX) for number in range(grouping.top + 1)]
    ranked = timetable.run(cases, NO_COSTS)
    ic = _mean(days, "ic", hold)

    record_trials(desk.journal, "factor", first, last, [Trial({"formula": request.formula, "hold": hold}, rules, None)])
    return FactorStudy(
        formula=request.formula,
        where=rules.universe.where,
        size=rules.universe.size,
        hold=hold,
        first=first,
        last=last,
        demo=span.manifest.demo,
        lake_version=span.manifest.version,
        digest=rules.digest,
        verdict=verdict_of(ic),
        rank_ic=ic,
        decay=tuple(
            Decay(sessions=sessions, rank_ic=ic if sessions == hold else _ic_over(sessions, buyable, history))
            for sessions in sorted({*HORIZONS, hold})
        ),
        gross_spread=_mean(days, "spread", hold),
        spread=runs[-1].lead_over(runs[0]),
        top_turnover=runs[-1].turnover,
        stocks=rounded(members.height / members["session"].n_unique()),
        coverage=_coverage(members),
        rebalances=tuple(history.sessions[session] for session in timetable.opens),
        groups=tuple(
            timetable.summary(run, ranked, number, grouping) for number, run in enumerate(runs) if run.stocks.any()
        ),
        ranked=timetable.growth(ranked.returns),
        universe=timetable.growth(timetable.universe_returns),
        kospi=timetable.growth(timetable.kospi_returns),
        by_year=tuple(_by_year(members, days, history, hold)),
        by_size=tuple(_by_size(members, cases, grouping, hold)),
        biases=(*known_biases(rules, None, (), history, "krx"), Reason("bias.factor_halts")),
        held_back_from=holdout.first if until != request.last else None,
        looks=count_looks(desk.journal, holdout.first) if last >= holdout.first else None,
    )


def _rules_of(request: FactorRequest) -> Rules:
    """Returns the request's universe and formula as rules. Raises BadInput if any part of it is wrong."""
    parse_formula(request.formula)
    if request.where is not None:
        parse_formula(request.where, "condition")
    if not 1 <= request.hold <= LONGEST_HOLD:
        raise BadInput("error.factor_hold", most=LONGEST_HOLD)
    if request.size is not None and not MIN_CROSS_SECTION <= request.size <= LARGEST_UNIVERSE:
        raise BadInput("error.factor_size", least=MIN_CROSS_SECTION, most=LARGEST_UNIVERSE)
    where = request.where or (None if request.size else TRADABLE)
    return Rules(universe=Universe(where=where, size=request.size), score=Score(formula=request.formula))


def _members(rules: Rules, history: History) -> pl.DataFrame:
    """Returns each (session, column) of the universe, with the formula's `value` and its `third` by market cap.

    Raises BokgiError if the values cannot tell any two stocks apart.
    """
    market = history.market
    formulas = {"value": rules.score.formulas[FORMULA], "cap": parse_formula("market_cap")}
    rows = market.formula_values(rules.universe, formulas).cast({"value": pl.Float64})
    span = {"first": market.first, "last": market.last}
    if not rows["value"].count():
        if thin := market.thin_fields(rules):
            raise BokgiError("error.factor_no_data", fields=", ".join(thin), **span)
        if rows.is_empty():
            raise BokgiError("error.factor_no_stocks", where=rules.universe.where, **span)
        raise BokgiError("error.factor_no_values", **span)
    if not rows.group_by("date").agg(varies=VALUE.min() < VALUE.max())["varies"].any():
        raise BokgiError("error.factor_constant", **span)
    third = (percentile(col("cap")).over("session") * len(SIZES)).floor().cast(pl.Int8)
    # Each day's values are ranked many times over, which is quicker once they are in order.
    ordered = history.with_indices(rows).select("session", "column", "value", "cap").sort("session", "value", "column")
    return ordered.select("session", "column", "value", third=third)


def _buyable(members: pl.DataFrame, grouping: Grouping, history: History) -> pl.DataFrame:
    """Returns the rows that have a value, with their groups, less those locked at the upper limit the next day."""
    rows = members.drop_nulls("value").with_columns(
        group=grouping.group("session"), group_in_third=grouping.group("session", "third")
    )
    locked = history.locked_up(KRX).with_columns(col("session") - 1)
    return rows.join(locked, on=["session", "column"], how="anti", maintain_order="left")


def _daily_figures(cases: pl.DataFrame, group: str, grouping: Grouping) -> pl.DataFrame:
    """Returns each session's `ic`, and the `spread` from the bottom of the column `group` to its top."""
    top, bottom = (col("gain").filter(col(group) == number).mean() for number in (grouping.top, 0))
    days = cases.group_by("session").agg(ic=rank_ic("value", "gain"), spread=top - bottom)
    return days.with_columns(spread=pl.when(col("ic").is_not_null()).then("spread"))


def _ic_over(sessions: int, buyable: pl.DataFrame, history: History) -> Estimate:
    """Returns the mean rank IC against the return over so many sessions."""
    cases = history.with_forward_returns(buyable.select("session", "column", "value"), sessions)
    return _mean(cases.group_by("session").agg(ic=rank_ic("value", "gain")), "ic", sessions)


def _mean(days: pl.DataFrame, figure: str, hold: int) -> Estimate:
    """Returns the mean of a daily figure whose windows overlap, over the days that have it."""
    known = days.drop_nulls(figure)
    return estimate(*sum_by_session(known["session"].to_numpy().astype(np.int64), known[figure].to_numpy()), hold)


def _coverage(members: pl.DataFrame) -> float:
    return rounded(members["value"].count() / members.height)


def _slice(name: str, members: pl.DataFrame, days: pl.DataFrame, hold: int) -> FactorSlice:
    ic = _mean(days, "ic", hold)
    return FactorSlice(name=name, coverage=_coverage(members), rank_ic=ic, gross_spread=_mean(days, "spread", hold))


def _by_year(members: pl.DataFrame, days: pl.DataFrame, history: History, hold: int) -> Iterator[FactorSlice]:
    """Yields the figures of each calendar year's closes, for the years in which the universe had stocks."""
    for (year,), sessions in history.session_table.group_by(col("date").dt.year(), maintain_order=True):
        within = col("session").is_between(sessions["session"][0], sessions["session"][-1])
        if (rows := members.filter(within)).height:
            yield _slice(str(year), rows, days.filter(within), hold)


def _by_size(members: pl.DataFrame, cases: pl.DataFrame, grouping: Grouping, hold: int) -> Iterator[FactorSlice]:
    """Yields the figures within each third of the day's universe by market cap."""
    for third, name in enumerate(SIZES):
        if (rows := members.filter(third=third)).height:
            yield _slice(name, rows, _daily_figures(cases.filter(third=third), "group_in_third", grouping), hold)
