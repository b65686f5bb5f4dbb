"""One position as the holder sees it: valued, and checked against its stop, its filings and its open questions."""

import datetime as dt
from collections.abc import Mapping, Sequence
from decimal import Decimal

from msgspec.structs import replace

from bokgi.domain.ledger import Position
from bokgi.domain.money import ZERO, round_money, to_decimal
from bokgi.domain.risk import STOP_RANGES
from bokgi.lib.records.account.stop_hits import first_stop_hit
from bokgi.lib.records.account.valuation import LastPrice, Valuation, kospi_at_purchase
from bokgi_contracts.account.book import Book, Filing, Held, Order
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.designations import Designation
from bokgi_contracts.study.reviews import UNDATED

FILINGS_OF_A_TYPE = 2
# As a share of the price, for a stock with too few bars to have an average daily range of its own.
ASSUMED_DAY_RANGE = Decimal("0.04")


def value_holding(
    book: Book, position: Position, valuation: Valuation, orders: Mapping[str, Order], questions: Sequence[Reason]
) -> Held:
    """Returns a position valued at its last price. The cost and the profit include its open claims'."""
    code = position.code
    currency = position.currency
    quotes = valuation.quotes
    day = valuation.day
    session = quotes.session(day, currency)
    last = valuation.last_price(position)
    todays = last.quote if last.date == session else None
    claims = [claim for claim in valuation.ledger.claims if claim.position is position]
    cost = position.cost + sum((claim.cost for claim in claims), ZERO)
    proceeds = quotes.terms(code, currency).cash("sell", position.shares, last.price, session)
    proceeds += sum(map(valuation.of_claim, claims), ZERO)
    intent = position.intent
    target = intent.target / position.step_since(intent.date) if intent and intent.target else None
    risk_stop = position.mean_lot_stop or position.stop
    protected = bool(risk_stop and risk_stop < last.price)
    hit = first_stop_hit(position, quotes.series(code, currency), session)
    return Held(
        account=book,
        code=code,
        name=position.name,
        currency=currency,
        shares=position.shares,
        shares_owed=min(sum((new for listed, new in position.bonus_shares if listed > day), ZERO), position.shares),
        opened=position.opened,
        cost=cost,
        average_cost=round(cost / position.shares, 2),
        stop=None if position.stop is None else round_money(position.stop, currency),
        exit_date=exit_date_of(position, orders),
        close=last.price if todays else None,
        value=valuation.of_position(position),
        unrealised=proceeds - cost,
        unrealised_return=round(float(proceeds / cost - 1), 6) if cost else None,
        kospi_return=_kospi_return(position, last, valuation),
        last_price=last.price,
        last_price_date=last.date,
        priced_by_trade=last.quote is None,
        halted=todays.halted if todays else None,
        stop_hit_on=hit.date if hit else None,
        stop_hit_level=round_money(hit.level, currency) if hit else None,
        stop_passed_at=round_money(hit.traded_at, currency) if hit and hit.traded_at else None,
        at_risk=_at_risk(position, last, risk_stop if protected else None),
        stop_assumed=not protected and bool(_traded_part(position)),
        theme=quotes.theme(code, day),
        industry=quotes.industry(code),
        filings=_latest_of_each_type(quotes.filings(code, currency, position.opened, day)),
        filings_checked=quotes.has_filings(currency, day),
        unexplained_actions=tuple(claim.action.date for claim in claims if claim.action.kind != "distribution"),
        questions=tuple(questions),
        designations=_designations(position, valuation),
        horizon=intent.horizon if intent else None,
        target=None if target is None else round_money(target, currency),
        thesis=intent.thesis if intent else None,
        portfolio_shares=position.portfolio_shares,
    )


def _designations(position: Position, valuation: Valuation) -> tuple[Designation, ...]:
    """Returns KRX's designations of the stock. One without a first day gets that of the purchase, if it stood then."""
    now = valuation.quotes.designations(position.code, valuation.day)
    then = {one.kind for one in valuation.quotes.designations(position.code, position.opened)} if now else set()
    return tuple(replace(one, since=one.since or position.opened) if one.kind in then else one for one in now)


def exit_date_of(position: Position, orders: Mapping[str, Order]) -> dt.date | None:
    """Returns the day on which the user means to sell: by their horizon, or by the tickets that they approved.

    A ticket that adds to a holding without a date gives it none.
    """
    if position.intent and position.intent.horizon:
        return position.intent.until
    bought = (orders.get(fill.order_id or "") for fill in position.fills if fill.side == "buy")
    dates = [order.ticket.exit_date if order else None for order in bought]
    return max(filter(None, dates)) if dates and dates[0] else None


def _traded_part(position: Position) -> Decimal:
    """Returns the part of a position that is a trade. What is held for the long term, or by a portfolio, is none."""
    if position.stop:
        return Decimal(1)
    return ZERO if position.intent and position.intent.horizon == "long" else 1 - position.portfolio_part


def _kospi_return(position: Position, last: LastPrice, valuation: Valuation) -> float | None:
    """Returns KOSPI's return from the first purchase to the last price, or None where the two cannot be compared."""
    first = position.first_purchase
    if position.currency != "KRW" or last.quote is None or first.why == UNDATED or last.date < first.date:
        return None
    then = kospi_at_purchase(first, valuation.quotes)
    now = valuation.quotes.kospi(last.date)
    return round(now / then - 1, 6) if then and now else None


def _at_risk(position: Position, last: LastPrice, stop: Decimal | None) -> Decimal:
    """Returns the loss from the last price to the stop or, without one, over two average daily ranges."""
    if stop:
        fall = last.price - stop
    elif last.quote and last.quote.day_range:
        fall = to_decimal(STOP_RANGES * last.quote.day_range) / position.step_since(last.date)
    else:
        fall = STOP_RANGES * ASSUMED_DAY_RANGE * last.price
    return round_money(position.shares * _traded_part(position) * min(fall, last.price), position.currency)


def _latest_of_each_type(filings: Sequence[Filing]) -> tuple[Filing, ...]:
    """Returns the latest few filings of each type, one a day.

    A run of exchange warnings must not crowd out a rights issue. One filing is often listed under two titles.
    """
    distinct = {(filing.type, filing.date): filing for filing in filings}.values()
    by_type = {filing.type: [other for other in distinct if other.type == filing.type] for filing in distinct}
    return tuple(filing for filing in distinct if filing in by_type[filing.type][-FILINGS_OF_A_TYPE:])
