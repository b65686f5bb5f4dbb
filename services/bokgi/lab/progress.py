"""Following a strategy's record from where it was last left, in place of from its first day."""

import datetime as dt
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial

import msgspec
import numpy as np
from msgspec.structs import replace

from bokgi.domain.estimates import Floats
from bokgi.domain.fills import KRX
from bokgi.domain.strategy import Portfolio, Strategy
from bokgi.lab.account import DEFAULT_CAPITAL_KRW, Intent, Opening, intent_of, intents_of, simulate_account
from bokgi.lab.derived.files import from_msgpack, to_msgpack
from bokgi.lab.derived.store import Item
from bokgi.lab.history import History
from bokgi.lab.outcomes import Outcome, Outcomes, outcome_of_lot, outcome_of_pick
from bokgi.lab.rebalancing import Holdings, Rebalancer, decisions_of, decisions_on
from bokgi.lib.records.model_book import model_book
from bokgi.lib.store.journal.store import Journal

# Revisions are mostly of the last few weeks. For an older one, following again from the year's start will do.
RECENT_MONTHS = 3
# The next sync may replace the latest bars with the final ones.
UNSETTLED_SESSIONS = 1


class SealedPick(msgspec.Struct, frozen=True, array_like=True):
    """A sealed pick, with the terms that were recorded with it."""

    code: str
    signal: int
    hold: int
    stop_loss: float | None
    target_gain: float | None


class Progress(msgspec.Struct, frozen=True, kw_only=True):
    """A record up to the close of the session `through`, with all that it takes to go on from there."""

    through: int
    first: int | None = None
    """The session of the first signal, once there has been one."""
    equity: Floats = np.zeros(0)
    closed: Outcomes = Outcomes.of([])
    open: list[Outcome] = []
    cash: Decimal = Decimal(DEFAULT_CAPITAL_KRW)
    lots: list[tuple[str, int, Decimal]] = []
    """The code, signal and shares of each pick that is held."""
    holdings: Holdings | None = None
    sealed: list[SealedPick] = []


Step = Callable[[Progress, int], Progress]
"""Takes a record on to a later session."""


def follow(history: History, item: Item, start: int, step: Step) -> Progress:
    """Returns a record from session `start` to the history's end. It goes on from the last stop that still stands."""
    store = history.store
    stops = stops_of(history)
    progress = Progress(through=start)
    if stored := store.latest(item, history.sessions[-1]):
        progress = from_msgpack(stored[1], Progress)
    for day in stops:
        if history.session_of[day] > progress.through:
            progress = step(progress, history.session_of[day])
            store.write(item, day, partial(to_msgpack, progress))
    store.keep_only(item, stops)
    end = len(history.sessions) - 1
    return step(progress, end) if end > progress.through else progress


def stops_of(history: History) -> list[dt.date]:
    """Returns the days on which progress is stored: the ends of years and of recent months, and one of this month."""
    *months, current = history.prices.sessions
    ends = [days[-1] for days in months]
    stops = {*(day for day in ends if day.month == 12), *ends[-RECENT_MONTHS:], *current[:-UNSETTLED_SESSIONS][-1:]}
    return sorted(stops & history.session_of.keys())


def trade_picks(strategy: Strategy, history: History, before: Progress, until: int) -> Progress:
    """Takes the account that buys a strategy's picks on to the session `until`."""
    picks = history.select(strategy, range(before.through, until)).picks
    held = [(intent_of(code, signal, strategy, history), shares) for code, signal, shares in before.lots]
    equity = before.equity if len(before.equity) else np.array([float(DEFAULT_CAPITAL_KRW)])
    opening = Opening(before.through, before.cash, float(equity[-1]), held)
    account = simulate_account(intents_of(picks, strategy, history), history, KRX, opening, until)
    outcomes = [outcome_of_lot(lot, history, until) for lot in account.lots]
    still_held = (lot for lot, outcome in zip(account.lots, outcomes, strict=True) if outcome.leave is None)
    return replace(
        _with_outcomes(before, outcomes, until),
        first=before.through if before.first is None else before.first,
        equity=np.concatenate([equity, account.equity[1:]]),
        cash=account.cash,
        lots=[(lot.intent.order.code, lot.intent.signal, lot.shares) for lot in still_held],
    )


def hold_portfolio(portfolio: Portfolio, history: History, before: Progress, until: int) -> Progress:
    """Takes the account that holds a portfolio on to the session `until`. It begins with its first decision."""
    rebalancer = Rebalancer(portfolio, history, KRX, before.holdings or Holdings(cash=before.cash))
    if before.holdings:
        sessions = range(before.through + 1, until + 1)
        decisions = decisions_on(portfolio, history, sessions)
    else:
        decisions = decisions_of(portfolio, history, range(before.through, until + 1))
        if not decisions:
            return replace(before, through=until)
        sessions = range(min(decisions), until + 1)
    account = rebalancer.account(decisions, sessions)
    return replace(
        _with_outcomes(before, [outcome_of_lot(lot, history, until) for lot in account.lots], until),
        first=sessions[0] if before.first is None else before.first,
        equity=np.concatenate([before.equity, account.equity]),
        holdings=rebalancer.holdings,
    )


def score_sealed(
    name: str, strategy: Strategy, journal: Journal, history: History, before: Progress, until: int
) -> Progress:
    """Takes a strategy's sealed picks on to the session `until`.

    Each is held on the terms that were recorded with it, whatever the file says now.
    """
    picks = list(before.sealed)
    for day in model_book(journal, name, before=history.sessions[until], since=history.sessions[before.through]):
        terms = day.decision
        if day.sealed and day.date in history.session_of:
            signal = history.session_of[day.date]
            picks += (
                SealedPick(pick.code, signal, terms.hold_sessions, terms.stop_loss, terms.target_gain)
                for pick in terms.picks
            )
    filled = {}
    for pick in picks:
        order = history.order(*msgspec.structs.astuple(pick))
        intent = Intent(pick.signal, order, Decimal(0), pick.hold, strategy.universe)
        if outcome := outcome_of_pick(intent, history, KRX, until):
            filled[pick] = outcome
    return replace(
        _with_outcomes(before, list(filled.values()), until),
        first=next((pick.signal for pick in picks), None) if before.first is None else before.first,
        sealed=[pick for pick, outcome in filled.items() if outcome.leave is None],
    )


def _with_outcomes(before: Progress, outcomes: Sequence[Outcome], until: int) -> Progress:
    """Returns the progress at `until`, given what has become of the trades that were open and of the new ones."""
    closed = Outcomes.of(outcome for outcome in outcomes if outcome.leave is not None)
    still_open = [outcome for outcome in outcomes if outcome.leave is None]
    return replace(before, through=until, closed=before.closed + closed, open=still_open)
