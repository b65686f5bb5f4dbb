"""From a request to buy or sell a stock, to a ticket that could be typed into a broker's app."""

import datetime as dt
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal

from msgspec.structs import replace

from bokgi.domain.errors import BadInput, BokgiError
from bokgi.domain.market_rules import price_limits
from bokgi.domain.money import ZERO, round_money, to_decimal
from bokgi.domain.risk import MAX_SHARES, STOP_RANGES, TradingTerms, check_stop
from bokgi.lib.records.account.quotes import Quote
from bokgi.lib.risk.gate import RiskGate
from bokgi_contracts.account.book import PAPER, Currency, Side, Ticket
from bokgi_contracts.core.common import Reason

# How far past the close a limit is set, so that an ordinary open fills it and a wild one does not.
LIMIT_ALLOWANCE = Decimal("0.02")
# A position under this share of what was wanted is not worth its attention.
LEAST_SHARE = Decimal("0.25")
# After a day of stress, the market has been about twice as volatile.
SIZE_UNDER_STRESS = Decimal("0.5")


@dataclass(frozen=True)
class OrderRequest:
    """A request to buy or sell a stock, before it is priced, sized and checked. `source` is who asks.

    With no `shares`, a purchase is sized: by `share_of_equity` at the open, or else for the risk per trade.
    """

    code: str
    name: str
    currency: Currency
    side: Side
    source: str
    shares: Decimal | None = None
    limit: Decimal | None = None
    stop: Decimal | None = None
    hold_sessions: int | None = None
    stop_loss: float | None = None
    target_gain: float | None = None
    share_of_equity: Decimal | None = None
    amount: Decimal | None = None
    """What a portfolio spends at the open. Its purchase has no stop, and no size but this."""
    at_open: bool = False
    stop_typed: bool = False
    """The user gave `stop`, as opposed to a study."""
    strategy: str | None = None
    portfolio: bool = False
    """The followed portfolio asks for these `shares`. It sets no stop."""
    forced: bool = False
    objection: Reason | None = None
    """Why it is to be refused, though the gate might let it pass."""


def write_ticket(request: OrderRequest, gate: RiskGate, ticket_id: str) -> Ticket:
    """Returns the ticket for a request, with its limit, stop, size and effect on the account's risk.

    Whether it may go ahead is the gate's to say.
    """
    quotes = gate.account.quotes
    quote = gate.quote(request.code)
    terms = quotes.terms(request.code, request.currency)
    calendar = quotes.calendar(request.currency)
    session = calendar.shift(gate.session, 1)
    if request.limit is None and quote is None:
        raise BokgiError("error.ticket_no_price", name=request.name, code=request.code)
    if request.shares is not None and not 0 < request.shares <= MAX_SHARES:
        raise BadInput("error.ticket_shares_invalid", shares=request.shares, most=MAX_SHARES)
    if request.side == "sell" and request.stop is not None:
        raise BadInput("error.ticket_sale_with_stop")
    if request.limit is not None:
        _check_limit(request.limit, terms, session, quote if quote and quote.date == gate.session else None)
    close = quote.price if quote else ZERO
    allowance = LIMIT_ALLOWANCE if request.side == "buy" else -LIMIT_ALLOWANCE
    limit = None
    if not request.at_open:
        limit = request.limit or terms.on_tick(close * (1 + allowance), session, up=request.side == "sell")
    ticket = Ticket(
        id=ticket_id,
        date=gate.day,
        code=request.code,
        name=request.name,
        currency=request.currency,
        side=request.side,
        session=session,
        shares=request.shares or ZERO,
        limit=limit,
        amount=round_money((request.shares or ZERO) * (limit or close), request.currency),
        source=request.source,
        theme=quotes.theme(request.code, gate.day),
        filings_checked=request.side == "sell" or gate.knows_designations,
        strategy=request.strategy,
        portfolio=request.portfolio,
        forced=request.forced,
    )
    if request.portfolio:
        return _within_cash(ticket, gate)
    if request.side == "sell":
        return _with_effects(ticket, gate)
    if request.amount:
        return replace(ticket, amount=request.amount, shares=request.amount // close)
    held = gate.holding(request.code)
    # Buying more of what has no exit date gives it none. On paper each lot has its own.
    may_be_dated = request.at_open or held is None or (held.exit_date and not held.horizon)
    exit_date = calendar.shift(session, request.hold_sessions) if request.hold_sessions and may_be_dated else None
    with_exits = replace(ticket, exit_date=exit_date, stop_loss=request.stop_loss, target_gain=request.target_gain)
    entry = limit or close
    with_stop = _with_stop(with_exits, request, gate, entry)
    return _with_effects(_with_size(with_stop, request, gate, entry), gate)


def _within_cash(ticket: Ticket, gate: RiskGate) -> Ticket:
    """Cuts a portfolio's purchase to the cash that its earlier ones leave, since limits lie above the closes."""
    assert ticket.limit
    affordable = gate.room(ticket, Decimal(1))["cash"] // ticket.limit if ticket.side == "buy" else ticket.shares
    if not 0 < affordable < ticket.shares:
        return ticket
    return replace(ticket, shares=affordable, amount=affordable * ticket.limit, sized_by="cash")


def _check_limit(limit: Decimal, terms: TradingTerms, session: dt.date, last: Quote | None) -> None:
    """Raises BadInput for a limit off the price grid or beyond the daily limits, as a broker's app would."""
    if limit <= 0:
        raise BadInput("error.limit_not_positive")
    if terms.on_tick(limit, session) != limit:
        below = terms.on_tick(limit, session)
        above = terms.on_tick(limit, session, up=True)
        raise BadInput("error.limit_off_grid", limit=limit, below=below, above=above)
    if last and terms.currency == "KRW" and not terms.is_fund:
        lowest, highest = price_limits(round(last.close), session, terms.board)
        if not lowest <= limit <= highest:
            raise BadInput("error.limit_outside_range", limit=limit, session=session, lowest=lowest, highest=highest)


def _choose_stop(request: OrderRequest, gate: RiskGate, entry: Decimal, session: dt.date) -> Decimal:
    """Returns the request's stop; else the strategy's; else one two average daily ranges below the close."""
    quote = gate.quote(request.code)
    if request.stop is not None:
        check_stop(entry, request.stop)
        return request.stop
    base = min(entry, quote.price) if quote else entry
    if request.stop_loss:
        distance = base * to_decimal(request.stop_loss)
    elif quote and quote.day_range:
        distance = to_decimal(STOP_RANGES * quote.day_range)
    else:
        distance = ZERO
    if not distance:
        raise BadInput("error.stop_needs_history", name=request.name)
    # So wild a stock can be sized only as if most of it were at risk.
    level = max(base - distance, base / 10)
    return gate.account.quotes.terms(request.code, request.currency).on_tick(level, session)


def _with_stop(ticket: Ticket, request: OrderRequest, gate: RiskGate, entry: Decimal) -> Ticket:
    """Gives the ticket the stop that the user typed; else the holding's; else one of its own."""
    held = gate.holding(request.code)
    held_stop = held.stop if held else None
    if request.stop_typed:
        # On paper a stop belongs to its own lot.
        moves = gate.account.book != PAPER and held_stop != request.stop
        stop = _choose_stop(request, gate, entry, ticket.session)
        return replace(ticket, stop=stop, stop_source="typed", stop_before=held_stop if moves else None)
    if held and held.horizon == "long" and held_stop is None:
        return replace(ticket, sized_to=_choose_stop(request, gate, entry, ticket.session))
    # A strategy's paper lot leaves on the strategy's terms, as in the backtest.
    if held_stop is None or request.at_open:
        return replace(ticket, stop=_choose_stop(request, gate, entry, ticket.session), stop_source="computed")
    quote = gate.quote(request.code)
    is_passed = held_stop >= min(entry, quote.price if quote else entry)
    sized_to = _choose_stop(request, gate, entry, ticket.session) if is_passed else None
    return replace(ticket, stop=held_stop, stop_source="holding", sized_to=sized_to)


def _with_size(ticket: Ticket, request: OrderRequest, gate: RiskGate, entry: Decimal) -> Ticket:
    """Gives a purchase its shares, amount and loss at the stop: as asked, or the most that every rule allows."""
    terms = gate.account.quotes.terms(request.code, request.currency)
    stop = ticket.sized_to or ticket.stop or ZERO
    # On so many shares the rounding of fees and tax vanishes.
    many = Decimal(10**6)
    loss_share = terms.loss(many, entry, stop, ticket.session) / (many * entry)
    amount = (request.shares or ZERO) * entry
    rule = None
    if request.shares is None:
        wanted = {} if request.at_open else {"risk_per_trade": gate.equity * gate.limits.risk_per_trade / loss_share}
        if request.share_of_equity:
            wanted["source"] = gate.equity * request.share_of_equity
        # A little under each cap, as fees and tax are rounded on the final number of shares.
        room = {name: most * Decimal("0.9999") for name, most in gate.room(ticket, loss_share).items()}
        rule, amount = min({**wanted, **room}.items(), key=lambda item: item[1])
        # Where a cap leaves too little, the ticket is written for the least that is worth buying, and is refused.
        amount = max(amount, min(wanted.values()) * LEAST_SHARE)
        if not request.at_open and gate.is_stressed:
            amount *= SIZE_UNDER_STRESS
            rule = "stress"
        if request.share_of_equity and not request.at_open:
            ticket = replace(ticket, budget=round_money(wanted["source"], request.currency))
    shares = max((amount / entry).to_integral_value(ROUND_FLOOR), Decimal(1))
    if not request.at_open or amount <= 0:
        amount = round_money(shares * entry, request.currency)
    if request.at_open:
        loss = round_money(amount * loss_share, request.currency)
    else:
        loss = terms.loss(shares, entry, stop, ticket.session)
    return replace(ticket, shares=shares, amount=amount, loss_at_stop=loss, sized_by=rule)


def _with_effects(ticket: Ticket, gate: RiskGate) -> Ticket:
    """Gives the ticket the account's heat and its theme's exposure, before and after it is filled."""
    if gate.equity <= 0:
        return ticket

    def before_and_after(before: Decimal, change: Decimal) -> tuple[float, float]:
        return round(float(before / gate.equity), 4), round(float(max(before + change, ZERO) / gate.equity), 4)

    risk = (ticket.loss_at_stop or ZERO) + gate.risk_of_moving(ticket)
    amount = ticket.amount
    if ticket.side == "sell":
        held = next((item for item in gate.statement.holdings if item.code == ticket.code and item.shares), None)
        risk = ZERO
        amount = ZERO
        if held:
            # Exposure is valued at the last price, and not at the ticket's limit.
            sold = min(ticket.shares / held.shares, Decimal(1))
            risk = -(held.at_risk or ZERO) * sold
            amount = -(held.last_price or ZERO) * held.shares * sold
    exposure = before_and_after(gate.exposure(theme=ticket.theme), amount) if ticket.theme else None
    return replace(ticket, heat=before_and_after(gate.at_risk, risk), theme_exposure=exposure)
