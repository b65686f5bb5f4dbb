"""What a holding's action, a strategy or a study asks the account to do."""

import datetime as dt
from dataclasses import replace
from decimal import Decimal

from bokgi.domain.calendar import DAY, SEOUL
from bokgi.domain.errors import BokgiError
from bokgi.domain.holding_decision import SALES
from bokgi.domain.money import round_money, to_decimal
from bokgi.lib.advice.advisor import Advisor
from bokgi.lib.advice.strategies import requests_from_decision
from bokgi.lib.desk import Desk
from bokgi.lib.records.model_book import model_book
from bokgi.lib.records.run_inputs import account_entries
from bokgi.lib.records.studies import latest_study
from bokgi.lib.risk.tickets import OrderRequest
from bokgi_contracts.account.book import REAL, Book, Currency, HeldReview
from bokgi_contracts.core.common import Reason
from bokgi_contracts.study.results import HORIZON_SESSIONS

# A study older than this is about other prices.
MAX_STUDY_AGE = 7 * DAY


def requests_from_action(held: HeldReview, advisor: Advisor) -> dict[Book, OrderRequest]:
    """Returns, by account, the request that carries out a holding's action. There is none for `keep`."""
    requests = {}
    for trade in held.trades:
        book = trade.account
        shares = trade.shares
        if held.basis == "strategy" and book == REAL and advisor.strategies:
            requests[book] = advisor.strategies.requests[held.code]
            continue
        facts = next(facts for facts in advisor.facts[held.code] if facts.held.account == book)
        request = OrderRequest(held.code, held.name, held.currency, "buy", f"plan {facts.session}", shares)
        if held.action in SALES:
            # Bonus shares that have yet to list are sold when they can be.
            listed = facts.held.shares - facts.held.shares_owed
            request = replace(request, side="sell", shares=min(shares, listed) or shares)
        requests[book] = request
    return requests


def requests_from_picks(desk: Desk, strategy: str, session: dt.date, share: Decimal) -> list[OrderRequest]:
    """Returns the requests for a strategy's picks of that session, each for this share of the equity.

    Raises BokgiError if it has not decided yet.
    """
    for day in model_book(desk.journal, strategy, before=session + DAY, since=session):
        return requests_from_decision(day.decision, day.run_id, share)
    raise BokgiError("error.order_no_decision", strategy=strategy, session=session)


def objection_to_buying(code: str, advisor: Advisor) -> Reason | None:
    """Returns why no strategy or study may buy the stock now: the action on it is a sale. Else None."""
    held = advisor.holding(code)
    return Reason("gate.rival", {"action": held.action}) if held and held.action in SALES else None


def advisor_now(desk: Desk) -> Advisor:
    """Returns the advisor of the real accounts as they stand."""
    now = desk.clock()
    today = now.astimezone(SEOUL).date()
    return Advisor(desk, account_entries(desk, today), desk.lake.snapshot(now), today)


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
