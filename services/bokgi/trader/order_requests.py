"""What the day's pick, or a study's decision, asks the account to do."""

import datetime as dt
from dataclasses import replace
from decimal import ROUND_CEILING, Decimal

from bokgi.domain.calendar import DAY
from bokgi.domain.errors import BokgiError
from bokgi.domain.money import ZERO, round_money, to_decimal
from bokgi.lib.desk import Desk
from bokgi.lib.records.model_book import model_book
from bokgi.lib.records.studies import latest_study
from bokgi.lib.risk.tickets import OrderRequest
from bokgi_contracts.account.book import Currency
from bokgi_contracts.discovery.results import Decision
from bokgi_contracts.study.results import HORIZON_SESSIONS

# A study older than this is about other prices.
MAX_STUDY_AGE = 7 * DAY


def requests_from_decision(decision: Decision, source: str) -> list[OrderRequest]:
    """Returns a request to buy each pick of a day's decision, on the decision's terms."""
    return [
        OrderRequest(
            pick.code,
            pick.name,
            "KRW",
            "buy",
            source,
            hold_sessions=decision.hold_sessions,
            stop_loss=decision.stop_loss,
            target_gain=decision.target_gain,
        )
        for pick in decision.picks
    ]


def requests_from_picks(desk: Desk, strategy: str, session: dt.date) -> list[OrderRequest]:
    """Returns the requests for a strategy's picks of that session. Raises BokgiError if it has not decided yet."""
    day = next((day for day in model_book(desk.journal, strategy, before=session + DAY) if day.date == session), None)
    if day is None:
        raise BokgiError("error.order_no_decision", strategy=strategy, session=session)
    return requests_from_decision(day.decision, day.run_id)


def request_from_study(desk: Desk, code: str, session: dt.date, held: Decimal) -> OrderRequest:
    """Returns the purchase or the sale that the last week's study of a stock calls for, given the shares `held`.

    Raises BokgiError if there is no such study, or if it calls for no trade.
    """
    study = latest_study(desk.journal, code, session - MAX_STUDY_AGE, session)
    if study is None or study.decision is None:
        raise BokgiError("error.order_no_study", code=code)
    listing = study.instrument
    decision = study.decision
    currency: Currency = "KRW" if listing.country == "KR" else "USD"
    if decision.size:
        share = to_decimal(decision.size)
        sessions = HORIZON_SESSIONS[decision.time_horizon]
        levels = study.levels
        stop = None
        # A stop that was drawn from an earlier close is drawn again.
        if levels and levels.stop and levels.date == session:
            stop = round_money(to_decimal(levels.stop), currency)
        request = OrderRequest(code, listing.display_name, currency, "buy", study.run_id, stop=stop)
        return replace(request, hold_sessions=sessions, share_of_equity=share)
    selling = {"SELL": held, "UNDERWEIGHT": (held / 2).to_integral_value(ROUND_CEILING)}.get(decision.rating, ZERO)
    if not selling:
        key = "error.order_study_no_trade" if held else "error.order_study_not_held"
        raise BokgiError(key, study=study.run_id, rating=decision.rating)
    return OrderRequest(code, listing.display_name, currency, "sell", study.run_id, shares=selling)
