"""The plans' actions as calls. An action that is repeated day after day is one call, from its first day."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bokgi.domain.calendar import Calendar
from bokgi.domain.cycle import US
from bokgi.lib.market.forward_returns import ForwardReturns
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.account.book import Action, HeldReview
from bokgi_contracts.core.windows import Window
from bokgi_contracts.plan.results import Plan

# With one of these, `keep` only says that there was nothing to go by, or no way to trade.
NO_VIEW = ("no_data", "no_trading")


@dataclass
class PlanCall:
    """One action on one holding, as the plan of `first` gave it and the plans up to `last` repeated it."""

    held: HeldReview
    action: Action
    first: dt.date
    last: dt.date
    sealed: bool


def plan_calls(plans: Mapping[dt.date, Plan]) -> list[PlanCall]:
    """Returns the plans' calls, oldest first. A day without a plan ends no call, but a plan without the action does."""
    calls: list[PlanCall] = []
    running: dict[tuple[str, Action], PlanCall] = {}
    for day, plan in sorted(plans.items()):
        earlier = running
        running = {}
        for held in plan.holdings:
            if held.action is None or (held.action == "keep" and held.basis in NO_VIEW):
                continue
            call = earlier.get((held.code, held.action))
            if call is None:
                call = PlanCall(held, held.action, day, day, plan.sealed)
                calls.append(call)
            call.last = day
            running[held.code, held.action] = call
    return calls


def windows_after(
    calls: Sequence[PlanCall], snapshot: Snapshot, calendar: Calendar, sessions: int
) -> Iterator[tuple[PlanCall, Window]]:
    """Yields each call with its stock's return over its own index's, from the last close that the plan knew."""
    if not calls:
        return
    since = min(call.first for call in calls)
    boards = dict(snapshot.scan("instruments").select("code", "market").collect().iter_rows())

    def index_of(call: PlanCall) -> str:
        if call.held.currency == "USD":
            return "SPY"
        return "KOSDAQ" if (boards.get(call.held.code) or "").startswith("KOSDAQ") else "KOSPI"

    for index in sorted(set(map(index_of, calls))):
        own = [call for call in calls if index_of(call) == index]
        codes = (call.held.code for call in own)
        after = ForwardReturns(snapshot, US if index == "SPY" else calendar, codes, since, index)
        for call in own:
            # A Seoul evening knows only New York's night before.
            start = US.shift(call.first, -1) if index == "SPY" else call.first
            yield call, after.of_stock(call.held.code, start, sessions)
