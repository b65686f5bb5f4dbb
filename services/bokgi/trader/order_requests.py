"""What a holding's action, a strategy or a study asks the account to do."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from bokgi.domain.calendar import DAY
from bokgi.domain.errors import BokgiError
from bokgi.domain.holding_decision import SALES
from bokgi.domain.money import round_money, to_decimal
from bokgi.lib.advice.advisor import Advisor
from bokgi.lib.advice.strategies import requests_from_decision
from bokgi.lib.desk import Desk
from bokgi.lib.records.model_book import model_book
from bokgi.lib.records.studies import latest_study
from bokgi.lib.risk.tickets import OrderRequest
from bokgi_contracts.account.book import Book, Currency, HeldReview
from bokgi_contracts.core.common import Reason
from bokgi_contracts.study.results import HORIZON_SESSIONS

# A study older than this is about other prices.
MAX_STUDY_AGE = 7 * DAY


def requests_from_action(held: HeldReview, advisor: Advisor) -> dict[Book, OrderRequest]:
    """Returns, by account, the request that carries out a holding's action. There is none for `keep`."""
    requests = {}
    parts = {facts.held.account: facts for facts in advisor.facts[held.code]}
    for trade in held.trades:
        facts = parts[trade.account]
        if held.basis == "strategy" and facts.strategy_request:
            requests[trade.account] = facts.strategy_request
        else:
            request = OrderRequest(held.code, held.name, held.currency, "buy", f"plan {facts.session}", trade.shares)
            if held.action in SALES:
                # Bonus shares that have yet to list are sold when they can be.
                listed = facts.held.shares - facts.held.shares_owed
                request = replace(request, side="sell", shares=min(trade.shares, listed) or trade.shares)
            requests[trade.account] = request
    return requests


def requests_from_picks(desk: Desk, strategy: str, session: dt.date, share: Decimal) -> list[OrderRequest]:
    """Returns the requests for a strategy's picks of that session, each for this share of the equity.

    Raises BokgiError if it has not decided yet.
    """
    for day in model_book(desk.journal, strategy, before=session + DAY, since=session):
        return requests_from_decision(day.decision, day.run_id, share)
    raise BokgiError("error.order_no_decision", strategy=strategy, session=session)


def without_rivals(requests: Sequence[OrderRequest], advisor: Advisor) -> list[OrderRequest]:
    """Returns a strategy's requests, with an objection to each that goes against the action on a holding."""

    def checked(request: OrderRequest) -> OrderRequest:
        held = advisor.holding(request.code)
        if held and held.action in SALES and held.basis != "strategy":
            return replace(request, objection=Reason("gate.rival", {"action": held.action}))
        return request

    return list(map(checked, requests))


def request_from_study(desk: Desk, code: str, session: dt.date) -> OrderRequest:
    """Returns the purchase that the last week's study calls for, of a stock that is not held.

    Raises BokgiError if there is no such study, or if it calls for none.
    """
    study = latest_study(desk.journal, code, session - MAX_STUDY_AGE, session)
    if study is None or study.decision is None:
        raise BokgiError("error.order_no_study", code=code)
    listing = study.instrument
    decision = study.decision
    if not decision.size:
        raise BokgiError("error.order_study_not_held", study=study.run_id, rating=decision.rating)
    currency: Currency = "KRW" if listing.country == "KR" else "USD"
    levels = study.levels
    stop = None
    # A stop that was drawn from an earlier close is drawn again.
    if levels and levels.stop and levels.date == session:
        stop = round_money(to_decimal(levels.stop), currency)
    request = OrderRequest(code, listing.display_name, currency, "buy", study.run_id, stop=stop)
    sessions = HORIZON_SESSIONS[decision.time_horizon]
    return replace(request, hold_sessions=sessions, share_of_equity=to_decimal(decision.size))
