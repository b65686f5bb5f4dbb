"""Publishing, for every session, each strategy's record and each signal's as they were known that day."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import groupby

import numpy as np
from msgspec.structs import replace
from polars import col

from bokgi.domain.errors import RunStop
from bokgi.domain.estimates import Floats, drawdowns, rounded
from bokgi.domain.fills import KRX
from bokgi.domain.strategy import Portfolio, Rules, Strategy
from bokgi.lab.account import DEFAULT_CAPITAL_KRW, Intent, SimulatedAccount, intents_of, simulate_account
from bokgi.lab.freshness import MEASURED, inputs_digest, valid_strategies
from bokgi.lab.history import History
from bokgi.lab.holdout import Holdout
from bokgi.lab.outcomes import Outcomes, outcomes_of_every_pick, outcomes_of_lots
from bokgi.lab.rebalancing import Rebalancer, decisions_of
from bokgi.lab.signal_study import signal_records
from bokgi.lab.span import Span, warm_up_sessions
from bokgi.lab.summary import curves_of
from bokgi.lab.trials import Trial, record_trials, tried_digests
from bokgi.lib.desk import Desk
from bokgi.lib.records.model_book import model_book
from bokgi.lib.records.statistics import (
    LATEST_SIGNALS,
    MEASURED_LAKE,
    SIGNALS,
    backtest_subject,
    publish,
    sealed_subject,
)
from bokgi.lib.store.strategy_files import SHIPPED
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.evidence import SignalRecord, TrackRecord


@dataclass
class Measured:
    """What measuring did: the last session covered, the strategies backtested, and notes on what was left out."""

    through: dt.date | None = None
    strategies: list[str] = field(default_factory=list)
    rows_published: int = 0
    notes: list[Reason] = field(default_factory=list)


def measure(desk: Desk) -> Measured:
    """Measures every strategy and signal over all the history that the lake has, and publishes the records.

    It stops before the first gap in the data. What it cannot measure becomes a note, not an error.
    """
    done = Measured()
    subjects: dict[str, Mapping[dt.date, object]] = {
        MEASURED: {dt.date.min: inputs_digest(desk)},
        MEASURED_LAKE: {dt.date.min: desk.lake.manifest().history},
    }
    strategies = valid_strategies(desk, done.notes)
    try:
        span = Span(desk)
        first = span.earliest()
        last = span.ends
        fault = span.fault(first, last) if first < last else None
        if fault:
            last = span.calendar.shift(fault[0], -1)
            done.notes += [Reason("lab.stops_at_gap", {"date": str(fault[0])}), fault[1].reason]
    except RunStop as stop:
        done.notes.append(stop.reason)
    else:
        if first < last:
            history = span.history(first, last, list(strategies.values()))
            unseen = min(Holdout.of(span).first, last)
            done.through = last
            subjects |= _signal_subjects(history, desk.strategies.get("v6"))
            for name, strategy in strategies.items():
                if isinstance(strategy, Strategy):
                    subjects[sealed_subject(name)] = _sealed_records(name, strategy, history, desk)
                start = span.earliest(warm_up_sessions(strategy))
                if start < last and (account := _simulated(strategy, history, start)):
                    subjects[backtest_subject(strategy)] = _backtest_records(strategy, account, history)
                    done.strategies.append(name)
                    # Editing a file and reading its record is a try like any other, and a look at the holdout.
                    if name not in SHIPPED and strategy.digest not in tried_digests(desk.journal, unseen):
                        record_trials(desk.journal, name, start, last, [Trial({}, strategy, None)])
        if short := [name for name in strategies if name not in done.strategies]:
            done.notes.append(Reason("lab.short_history", {"names": ", ".join(short)}))
    done.rows_published = publish(desk.journal, subjects)
    return done


def _signal_subjects(history: History, strategy: Strategy) -> dict[str, dict[dt.date, list[SignalRecord]]]:
    """Returns the signals' records to publish: as of each month's first session, and as of the last session.

    Agents read the figures of their month's first session, which no later import can add to.
    """
    firsts = [next(month) for _, month in groupby(history.sessions, lambda day: (day.year, day.month))][1:]
    last = history.sessions[-1]
    records = signal_records(history, strategy, {*firsts, last})
    return {SIGNALS: {day: records[day] for day in firsts}, LATEST_SIGNALS: {last: records[last]}}


def _simulated(strategy: Strategy | Portfolio, history: History, start: dt.date) -> SimulatedAccount | None:
    """Returns the strategy's account from `start` on, or None for a portfolio that has yet to make a decision."""
    first = history.session_of[start]
    if isinstance(strategy, Portfolio):
        decisions = decisions_of(strategy, history, first)
        return Rebalancer(strategy, history, KRX, DEFAULT_CAPITAL_KRW).account(decisions) if decisions else None
    picks = history.market.select(strategy).picks.filter(col("date") >= start)
    return simulate_account(intents_of(picks, strategy, history), history, KRX, DEFAULT_CAPITAL_KRW, first)


def _backtest_records(rules: Rules, account: SimulatedAccount, history: History) -> dict[dt.date, TrackRecord]:
    """Returns the record of a strategy's account, with its grade, as of each session."""
    first = account.first
    equity = account.equity
    kospi = history.kospi_close[first:]
    curves = {
        "total_return": equity / equity[0] - 1,
        "kospi_return": kospi / kospi[0] - 1,
        "max_drawdown": np.minimum.accumulate(drawdowns(equity)),
    }
    records = _records_by_session(outcomes_of_lots(account.lots, history), history, first, curves)
    graded = curves_of(account, history, rules)
    return {day: replace(record, grade=graded.grade(days)) for days, (day, record) in enumerate(records.items(), 1)}


def _sealed_records(name: str, strategy: Strategy, history: History, desk: Desk) -> dict[dt.date, TrackRecord]:
    """Returns the record of the strategy's sealed picks as of each session.

    Each sealed pick is held on the terms that were recorded with it, whatever the file says now.
    """
    book = model_book(desk.journal, name, before=history.sessions[-1])
    intents = []
    for day in book:
        if not day.sealed or day.date not in history.session_of:
            continue
        signal = history.session_of[day.date]
        terms = day.decision
        for pick in terms.picks:
            order = history.order(pick.code, signal, terms.hold_sessions, terms.stop_loss, terms.target_gain)
            intents.append(Intent(signal, order, Decimal(0), terms.hold_sessions, strategy.universe))
    return (
        _records_by_session(outcomes_of_every_pick(intents, history, KRX), history, intents[0].signal, {})
        if intents
        else {}
    )


def _records_by_session(
    outcomes: Outcomes, history: History, first: int, curves: dict[str, Floats]
) -> dict[dt.date, TrackRecord]:
    """Returns a record for each session after `first`, from the trades that had closed by then.

    `curves` has the account's figures by session, if there is an account.
    """
    records = {}
    means = outcomes.means(outcomes.leave <= first)
    leaving = set(outcomes.leave.tolist())
    for session in range(first + 1, len(history.sessions)):
        if session in leaving:
            means = outcomes.means(outcomes.leave <= session)
        figures = {name: rounded(curve[session - first]) for name, curve in curves.items()}
        records[history.sessions[session]] = TrackRecord(
            since=history.sessions[first],
            through=history.sessions[session],
            open_trades=int(((outcomes.signal < session) & (outcomes.leave > session)).sum()),
            total_return=figures.get("total_return"),
            kospi_return=figures.get("kospi_return"),
            max_drawdown=figures.get("max_drawdown"),
            **means,
        )
    return records
