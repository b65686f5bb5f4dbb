"""`bokgi costs --worth`: where the model and the rules differed on the same package, who turned out to be right.

A difference is a bet: the model is long what it favoured and the rules did not, and short the reverse. Its gain is
that bet's return against KOSPI, from the next open to the end of the holding period.
"""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from bokgi.domain.estimates import estimate, sum_by_session
from bokgi.domain.gates import earnings_weights, passes
from bokgi.domain.strategy import Strategy, require_gate
from bokgi.domain.strategy_file import parse_strategy
from bokgi.lab.span import Span
from bokgi.lib.desk import Desk
from bokgi.lib.records.discoveries import discovery_result, model_discoveries
from bokgi.lib.records.model_calls import calls, spending
from bokgi.lib.records.model_verdicts import AskedCase, cases_asked_in
from bokgi_contracts.core.evidence import Estimate
from bokgi_contracts.core.runs import ANSWERS, Run

# How favourable each verdict is to holding the stock.
BULLISHNESS = {"NEGATIVE": 0, "NEUTRAL": 1, "POSITIVE": 2, "EXIT": 0, "WARN": 1, "HOLD": 2}
MARKET = "KOSPI"
# A bet's return, or why it has none.
Gain = float | Literal["pending", "untradable"]


@dataclass(frozen=True)
class Bet:
    """One difference between the model and the rules, as positions that are held for `hold` sessions."""

    date: dt.date
    agent: str
    sides: dict[str, float]
    """By code: how much more of it the model would hold than the rules."""
    hold: int


@dataclass(frozen=True)
class AgentComparison:
    """For one agent: how often the model differed from the rules, who was right, the mean gain, and the cost."""

    agent: str
    compared: int
    differed: int
    pending: int
    untradable: int
    model_right: int
    rules_right: int
    gain: Estimate
    usd: float


@dataclass(frozen=True)
class PeriodComparison:
    """The comparison over the runs of some days, in all and by agent."""

    days: int
    usd: float
    compared: int
    differed: int
    agents: list[AgentComparison]


@dataclass(frozen=True)
class ModelVsRules:
    """The comparison on each side of the model's knowledge cutoff. Before it, the model may know what followed."""

    knowledge_cutoff: dt.date
    after_cutoff: PeriodComparison
    before_cutoff: PeriodComparison


def compare_model_with_rules(desk: Desk) -> ModelVsRules:
    """Compares the model's verdicts with the rules' over all the home's runs that asked a model, but the demo's."""
    cutoff = desk.settings.model_knowledge_cutoff
    runs = [run for run in model_discoveries(desk.journal) if not run.demo]
    after = [run for run in runs if run.date > cutoff]
    before = [run for run in runs if run.date <= cutoff]
    return ModelVsRules(cutoff, _compare_runs(after, desk), _compare_runs(before, desk))


def _compare_runs(runs: Sequence[Run], desk: Desk) -> PeriodComparison:
    """Scores the differences between the model and the rules in these runs, agent by agent."""
    # The first answer to each question counts, so that asking again until it looks right improves nothing.
    first: dict[tuple[object, ...], tuple[Run, AskedCase]] = {}
    for run in runs:
        result = discovery_result(desk.journal, run.id)
        if result is None or result.status not in ANSWERS:
            continue
        for item in cases_asked_in(desk.journal, run.id):
            # D9 explains the past, and so bets on nothing.
            if item.opinion and item.agent != "D9":
                first.setdefault((run.date, run.strategy, item.agent, item.code, item.exit_date), (run, item))
    bets = [bet for run, item in first.values() if (bet := _bet(run, item, desk))]
    # A day that KOSPI lacks gives no number.
    gains = ["untradable" if isinstance(gain, float) and np.isnan(gain) else gain for gain in _gains(bets, desk)]
    bill = spending(desk.journal, calls.run_id.in_([run.id for run in runs]), by="agent")
    agents = []
    for agent in sorted({item.agent for _, item in first.values()} | bill.keys()):
        outcomes = [(bet, gain) for bet, gain in zip(bets, gains, strict=True) if bet.agent == agent]
        scored = [(bet, gain) for bet, gain in outcomes if isinstance(gain, float)]
        agents.append(
            AgentComparison(
                agent=agent,
                compared=sum(item.agent == agent for _, item in first.values()),
                differed=len(outcomes),
                pending=sum(gain == "pending" for _, gain in outcomes),
                untradable=sum(gain == "untradable" for _, gain in outcomes),
                model_right=sum(gain > 0 for _, gain in scored),
                rules_right=sum(gain <= 0 for _, gain in scored),
                gain=_mean_gain(scored, desk),
                usd=bill[agent].usd if agent in bill else 0,
            )
        )
    return PeriodComparison(
        len({run.date for run in runs}), round(sum(row.usd for row in agents), 6), len(first), len(bets), agents
    )


def _bet(run: Run, item: AskedCase, desk: Desk) -> Bet | None:
    """Returns the bet that one of the model's answers makes against the rules', or None if it changes nothing."""
    strategy = parse_strategy(run.rules)
    hold = strategy.trade.hold_sessions
    if item.agent == "D1" and (run.ignore_macro or not strategy.gates.D1):
        return None
    if item.agent == "D7":
        model_picks, rule_picks = (set(filter(None, side.split(","))) for side in (item.verdict, item.rules))
        size = max(len(model_picks), len(rule_picks))
        sides = {code: (1 if code in model_picks else -1) / size for code in model_picks ^ rule_picks}
    else:
        if item.exit_date:
            hold = len(desk.calendar().sessions(run.date, item.exit_date)) - 2
        by_model = _bullishness(item, item.verdict, item.confidence, strategy)
        lead = by_model - _bullishness(item, item.rules, item.rules_confidence, strategy)
        sides = {item.code or MARKET: float(np.sign(lead))} if lead else {}
    return Bet(run.date, item.agent, sides, hold) if sides else None


def _bullishness(item: AskedCase, verdict: str, confidence: str | None, strategy: Strategy) -> float:
    """Returns a number that is higher the more a verdict favours holding the stock.

    For a gate only what changes the chain counts: NEUTRAL against NEGATIVE drops the stock either way.
    """
    if item.agent == "D8":
        return BULLISHNESS[verdict]
    if item.agent == "D6":
        return earnings_weights(require_gate(strategy.gates.D6))[verdict]
    return passes(item.agent, verdict, confidence)  # type: ignore[arg-type]


def _gains(bets: Sequence[Bet], desk: Desk) -> Iterator[Gain]:
    """Yields each bet's return against KOSPI, "pending" while its period runs, or "untradable"."""
    if not bets:
        return
    span = Span(desk)
    history = span.history(min(span.ends, *(bet.date for bet in bets)), span.ends, [])
    for bet in bets:
        entry = history.session_of.get(bet.date, len(history.sessions)) + 1
        if bet.hold < 1:
            yield "untradable"
        elif entry + bet.hold >= len(history.sessions):
            yield "pending"
        elif MARKET in bet.sides:
            yield bet.sides[MARKET] * history.kospi_return(entry, entry + bet.hold, at_open=True)
        else:
            stocks = pl.DataFrame({"date": bet.date, "code": list(bet.sides), "side": list(bet.sides.values())})
            rows = history.with_forward_returns(history.with_indices(stocks), bet.hold)
            yield float((rows["side"] * rows["excess"]).sum()) if rows.height == stocks.height else "untradable"


def _mean_gain(scored: Sequence[tuple[Bet, float]], desk: Desk) -> Estimate:
    """Returns the mean gain of these bets, with an interval that allows for their overlap."""
    if not scored:
        return Estimate()
    days = [bet.date for bet, _ in scored]
    session = {day: index for index, day in enumerate(desk.calendar().sessions(min(days), max(days)))}
    sums, counts = sum_by_session(np.array([session[day] for day in days]), np.array([gain for _, gain in scored]))
    return estimate(sums, counts, max(bet.hold for bet, _ in scored))
