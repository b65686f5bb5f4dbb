"""Reads what the review opens with: the user's own week, investors' flows, the picks' lesson and the week ahead."""

import datetime as dt
from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from polars import col

from bokgi.domain.calendar import DAY, Calendar
from bokgi.domain.estimates import estimate_by_date
from bokgi.domain.features.strength import STEEP_RUN_UP
from bokgi.lib.market.investor_flows import read_net_buying
from bokgi.lib.records.account.period import period_of
from bokgi.lib.records.account.statement import accounts_of
from bokgi.lib.records.calendar_events import events_between
from bokgi.lib.records.following import daily_strategy
from bokgi.lib.records.run_inputs import RetroInputs
from bokgi.lib.store.lake.store import Snapshot
from bokgi.retro.following_the_plan import action_outcomes
from bokgi.retro.picks.outcomes import HEADLINE, HORIZONS, pick_outcomes
from bokgi.retro.plan_calls import plan_calls
from bokgi_contracts.account.book import Fill
from bokgi_contracts.core.evidence import Estimate
from bokgi_contracts.retro.own_week import LastPlan, NetBuying, PicksLesson, StockFlows
from bokgi_contracts.retro.picks import PickOutcome
from bokgi_contracts.retro.results import Retro

STOCKS_A_SIDE = 3
# A week's own picks have not had their five sessions, so the lesson also draws on the weeks before.
LESSON_WEEKS = 4


def with_own_week(retro: Retro, inputs: RetroInputs, snapshot: Snapshot) -> Retro:
    """Returns the retrospective with the account, the plans, the flows by stock, the picks and the calendar."""
    desk = inputs.desk
    calendar = desk.calendar()
    sessions = [day.date for day in retro.days]
    eve = calendar.shift(sessions[0], -1)
    plans = inputs.plans(dt.date.min, sessions[-1])
    accounts = accounts_of(desk, inputs.account_entries, snapshot, since=eve)
    fills = [entry for account in accounts for entry in account.in_force if isinstance(entry, Fill)]
    actions = None
    if accounts and any(eve <= day < sessions[-1] for day in plans):
        quotes = min((account.quotes for account in accounts), key=lambda quotes: quotes.since)
        # A trade may have been recorded late, after plans that still took the stock for held.
        calls = [
            call
            for call in plan_calls(plans)
            if any(call.held.code in account.ledger(call.first).positions for account in accounts)
        ]
        actions = tuple(action_outcomes(calls, fills, quotes, eve, sessions[-1]))
    plan = next((plans[day] for day in reversed(sessions) if day in plans), None)
    next_monday = retro.monday + 7 * DAY
    return replace(
        retro,
        account=period_of(accounts, eve, sessions[-1]),
        actions=actions,
        stock_flows=stock_flows(snapshot, sessions),
        picks=tuple(_lessons(inputs, next_monday)),
        plan=LastPlan(run_id=plan.run_id, date=plan.date, holdings=plan.holdings, due=plan.due) if plan else None,
        calendar=tuple(events_between(inputs.user_events, calendar, next_monday, next_monday + 4 * DAY)),
    )


def stock_flows(snapshot: Snapshot, sessions: Sequence[dt.date]) -> StockFlows | None:
    """Returns the stocks that foreigners and institutions bought and sold most. None if no stock's week is known."""
    net = read_net_buying(snapshot, sessions)
    if net.is_empty():
        return None
    names = dict(snapshot.scan("instruments").select("code", "name").collect().iter_rows())
    largest = [
        NetBuying(investor=investor, code=code, name=names.get(code, code), net_buy_krw=int(won))
        for investor in ("foreign", "institution")
        for way in (1, -1)
        for code, won in net.filter(col(investor) * way > 0)
        .sort(col(investor) * -way, "code")
        .select("code", investor)
        .head(STOCKS_A_SIDE)
        .iter_rows()
    ]
    listed = snapshot.scan("bars", sessions[-1], sessions[-1]).select("code").collect().height
    return StockFlows(covered=net.height, listed=listed, largest=tuple(largest))


def _lessons(inputs: RetroInputs, next_monday: dt.date) -> Iterator[PicksLesson]:
    """Yields the lesson of the last weeks' sealed picks, and that of the replayed ones."""
    desk = inputs.desk
    picks = pick_outcomes(desk, inputs.book, next_monday - LESSON_WEEKS * 7 * DAY, None, inputs.run.as_of)
    for sealed in (True, False):
        if own := [pick for pick in picks if pick.sealed == sealed]:
            yield picks_lesson(own, daily_strategy(desk), desk.calendar())


def picks_lesson(picks: Sequence[PickOutcome], strategy: str, calendar: Calendar) -> PicksLesson:
    """Returns how many of these picks came after a steep run-up, and how those and the others then fared."""

    def mean_after(group: Sequence[PickOutcome]) -> Estimate:
        cases = [(pick.date, pick.d5) for pick in group if pick.d5 is not None]
        return estimate_by_date(cases, calendar, HORIZONS[HEADLINE])

    chased = [pick for pick in picks if pick.run_up is not None and pick.run_up >= STEEP_RUN_UP]
    return PicksLesson(
        strategy=strategy,
        since=picks[0].date,
        sealed=picks[0].sealed,
        picks=len(picks),
        chased=len(chased),
        after_chased=mean_after(chased),
        after_others=mean_after([pick for pick in picks if pick not in chased]),
    )
