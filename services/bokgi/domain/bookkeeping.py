"""Cash, positions and orders as a fold over a book's entries. Nothing else is stored, so nothing can drift."""

import datetime as dt
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

from msgspec.structs import replace

from bokgi.domain.actions.answers import is_answer
from bokgi.domain.actions.holders import Entitlement, apply_action
from bokgi.domain.ledger import Claim, Flow, Gain, Ledger, Position, Shortfall
from bokgi.domain.money import ZERO, round_money, to_decimal
from bokgi.domain.repeats import queries_settled_by_trades
from bokgi.domain.reversals import entries_in_force
from bokgi.domain.stops import stop_of_fill
from bokgi_contracts.account.actions import Action
from bokgi_contracts.account.book import (
    RIGHTS,
    WRITE_OFF,
    Currency,
    Entry,
    Exchange,
    Fill,
    Following,
    Intent,
    Mark,
    Order,
    OrderMarked,
    OrderPlaced,
    OrderSending,
    OrderState,
    Payment,
    Split,
    StopSet,
    Switch,
    Ticket,
    Transfer,
)

# News of an order can come in any order, so the mark that is first in this list counts, and not the latest.
MARKS_BY_PRECEDENCE: tuple[Mark, ...] = ("rejected", "expired", "unknown", "sent", "approved")


def fill_kind(fill: Fill) -> str:
    """Returns what a fill was: `buy`, `sell`, `brought_in`, `rights` or `write_off`."""
    if fill.why in (RIGHTS, WRITE_OFF):
        return fill.why
    return "brought_in" if fill.brought_in else fill.side


def replay_entries(entries: Iterable[Entry], actions: Sequence[Action] = (), until: dt.date = dt.date.max) -> Ledger:
    """Replays the entries and the corporate actions dated up to `until` into a ledger."""
    return Replay(entries, actions).through(until)


class Replay:
    """A ledger that is brought forward a day at a time. `actions` are those of `with_answers`.

    Without `has_portfolio`, the shares that one once bought are the user's own.
    """

    def __init__(self, entries: Iterable[Entry], actions: Sequence[Action], *, has_portfolio: bool = False) -> None:
        in_force = entries_in_force(entries)
        self._ledger = Ledger()
        self._actions = actions
        self._has_portfolio = has_portfolio
        self._places = {entry.id: place for place, entry in enumerate(in_force)}
        self._tickets = {entry.id: entry for entry in in_force if isinstance(entry, Ticket)}
        self._rebalancing = {(one.code, one.side, one.session) for one in self._tickets.values() if one.portfolio}
        self._entitled: dict[tuple[str, dt.date], Entitlement] = {}
        events: list[Action | Entry] = [*actions, *(entry for entry in in_force if not is_answer(entry))]
        # An action takes effect at the open. Within a day, the rest happened in the order in which they were entered.
        self._waiting = deque(sorted(events, key=lambda event: (event.date, not isinstance(event, Action | Split))))

    def through(self, day: dt.date) -> Ledger:
        """Applies what is dated up to `day`, and returns the ledger. A later call goes on changing the same one."""
        while self._waiting and self._waiting[0].date <= day:
            self._apply(self._waiting.popleft())
        return self._ledger

    def _apply(self, event: Action | Entry) -> None:
        """Applies one action or entry to the ledger."""
        ledger = self._ledger
        match event:
            case Action():
                self._apply_action(event)
            case Transfer():
                _add_flow(ledger, Flow(event, event.currency, event.amount))
            case Exchange():
                _add_flow(ledger, Flow(event, "KRW", event.won))
                _add_flow(ledger, Flow(event, "USD", event.dollars))
            case Payment():
                _apply_payment(ledger, event)
            case Fill():
                self._apply_fill(event)
            case Intent() if position := ledger.positions.get(event.code):
                position.intent = event
            case Following(kind="portfolio"):
                _restart_portfolio(ledger, event)
            case Split() if position := ledger.positions.get(event.code):
                position.shares += event.shares_added or 0
                position.rebase(event.date, event.ratio)
            case StopSet() if position := ledger.positions.get(event.code):
                position.stop_history.reset(event, self._places[event.id])
                position.stops.append(event)

    def _apply_fill(self, fill: Fill) -> None:
        """Applies a trade, and keeps apart the followed portfolio's shares and cash."""
        ledger = self._ledger
        ticket = self._tickets.get(fill.order_id or "")
        before = ledger.positions.get(fill.code)
        in_portfolio = before.portfolio_shares if before else ZERO
        own = before.shares - in_portfolio if before else ZERO
        if fill.side == "sell":
            _apply_sale(ledger, fill)
        elif ticket:
            bought = replace(fill, stop=stop_of_fill(fill, ticket, self._actions))
            _apply_purchase(ledger, bought, ticket, self._places[ticket.id])
        else:
            _apply_purchase(ledger, fill, None, self._places[fill.id])
        if not self._has_portfolio:
            return
        # A ticket's trade may have been typed or imported without its number.
        if ticket.portfolio if ticket else (fill.code, fill.side, fill.date) in self._rebalancing:
            ledger.rebalanced_on = fill.date
            traded = fill.shares if fill.side == "buy" else -min(fill.shares, in_portfolio)
        else:
            traded = ZERO if fill.side == "buy" else -min(max(fill.shares - own, ZERO), in_portfolio)
        if traded:
            ledger.portfolio_cash += fill.cash * abs(traded) / fill.shares
        if (after := ledger.positions.get(fill.code)) and after.shares:
            after.portfolio_part = (in_portfolio + traded) / after.shares

    def _apply_action(self, action: Action) -> None:
        """Applies an action to the stock's earlier claims, and to its position if there is one."""
        for claim in self._ledger.claims_on(action.code):
            claim.missing_shares *= to_decimal(action.step)
        if position := self._ledger.positions.get(action.code):
            held = self._entitled.setdefault((action.code, action.date), Entitlement(position.shares, position.cost))
            apply_action(self._ledger, action, position, held)


def _restart_portfolio(ledger: Ledger, following: Following) -> None:
    """Charges the portfolio's shares to its new capital, at their cost. If it has ended, they are the user's own."""
    positions = ledger.positions.values()
    if following.strategy is None:
        for position in positions:
            position.portfolio_part = ZERO
    ledger.portfolio_cash = -sum((position.cost * position.portfolio_part for position in positions), ZERO)
    ledger.rebalanced_on = None


def _add_flow(ledger: Ledger, flow: Flow) -> None:
    ledger.cash[flow.currency] += flow.amount
    ledger.flows.append(flow)


def _apply_purchase(ledger: Ledger, fill: Fill, ticket: Ticket | None, place: int) -> None:
    """Adds a purchase to the ledger. `place` is the index in the book of its ticket, or else of the fill."""
    position = ledger.positions.setdefault(fill.code, Position(fill.code, fill.name, fill.currency, fill.date, fill))
    if fill.brought_in:
        ledger.flows.append(Flow(fill, fill.currency, -fill.cash))
    else:
        ledger.cash[fill.currency] += fill.cash
    if fill.why != RIGHTS:
        _apply_stop(position, fill, ticket, place)
    elif claim := ledger.settle(fill):
        position.cost += claim.cost
        position.paid += claim.cost
        claim.position.paid -= claim.cost
    position.shares += fill.shares
    position.cost -= fill.cash
    position.paid -= fill.cash
    position.fills.append(fill)


def _apply_stop(position: Position, fill: Fill, ticket: Ticket | None, place: int) -> None:
    """Applies a purchase's stop to the position, and adds what its shares stand to lose there."""
    if fill.lot and fill.stop:
        earlier = (position.mean_lot_stop or fill.stop) * position.shares
        position.mean_lot_stop = (earlier + fill.stop * fill.shares) / (position.shares + fill.shares)
    # The price may be past the stop that stood before the purchase, or past the one that it brings.
    position.stop_history.note_trade(fill)
    stop = position.stop_history.apply_purchase(fill, ticket, place)
    position.stop_history.note_trade(fill)
    if stop and stop < fill.price and position.initial_risk is not None:
        position.initial_risk = (position.initial_risk or ZERO) + fill.shares * (fill.price - stop)
    else:
        position.initial_risk = None


def _apply_sale(ledger: Ledger, fill: Fill) -> None:
    """Takes a sale off its position at the average cost, and closes the position if no share is left.

    The sale of a fraction that a corporate action left gives the cash for it.
    """
    if fill.shares < 1 and _correct_fraction(ledger, fill.code, None, fill.date, fill.cash):
        return
    position = ledger.positions.get(fill.code)
    ledger.cash[fill.currency] += fill.cash
    held = position.shares if position else ZERO
    gain = fill.cash
    if fill.shares > held:
        ledger.shortfalls.append(Shortfall(fill, held))
        gain -= _sell_from_claims(ledger, fill.code, fill.shares - held)
    if position is None:
        ledger.gains.append(Gain(fill.date, fill.currency, gain))
        return
    position.stop_history.note_trade(fill)
    position.fills.append(fill)
    ledger.realise(position, fill.date, gain - position.remove(min(fill.shares, held)))
    ledger.close_if_empty(position, fill.date)


def _sell_from_claims(ledger: Ledger, code: str, shares: Decimal) -> Decimal:
    """Takes shares that the book lacks out of the stock's claims, so that they count once, and returns their cost."""
    cost = ZERO
    for claim in ledger.claims_on(code):
        if claim.missing_shares > 0:
            taken = min(shares, claim.missing_shares)
            part = taken / claim.missing_shares
            taken_cost = round_money(claim.cost * part, claim.position.currency)
            claim.cost -= taken_cost
            claim.amount *= 1 - part
            claim.missing_shares -= taken
            shares -= taken
            cost += taken_cost
    return cost


def _apply_payment(ledger: Ledger, payment: Payment) -> None:
    """Adds a payment to the cash, and settles the claim or the fraction that it is for."""
    net = payment.amount - payment.tax
    if payment.kind == "fraction" and _correct_fraction(ledger, payment.code, payment.ex_date, payment.date, net):
        return
    ledger.cash[payment.currency] += net
    is_sale = payment.kind in ("fraction", "rights")
    if is_sale:
        ledger.gains.append(Gain(payment.date, payment.currency, net))
    else:
        ledger.income.append(payment)
    if claim := ledger.settle(payment):
        # A broker counts a distribution as income, and leaves the cost of the shares that are still held as it was.
        kept = ZERO if is_sale else _cost_of_shares_held(claim)
        claim.position.cost += kept
        if kept != claim.cost:
            ledger.realise(claim.position, payment.date, kept - claim.cost)
        claim.position.realised += net
    elif payment.kind == "dividend":
        ledger.dividends[payment.currency] += net


def _cost_of_shares_held(claim: Claim) -> Decimal:
    """Returns the part of a claim's cost that came from shares which its position still has."""
    return round_money(claim.cost * min(claim.position.shares, claim.shares) / claim.shares, claim.position.currency)


def _correct_fraction(ledger: Ledger, code: str | None, ex_date: dt.date | None, day: dt.date, cash: Decimal) -> bool:
    """Puts the cash really paid for a stock's fraction in place of its estimate. Returns False if there was none."""
    for fraction in reversed(ledger.fractions):
        if fraction.position.code == code and ex_date in (None, fraction.date):
            ledger.fractions.remove(fraction)
            ledger.cash[fraction.position.currency] += cash - fraction.estimate
            ledger.realise(fraction.position, day, cash - fraction.estimate)
            return True
    return False


def is_halted(entries: Sequence[Entry]) -> bool:
    """Returns whether the kill switch is on."""
    return next((entry.halted for entry in reversed(entries) if isinstance(entry, Switch)), False)


def orders_of(entries: Sequence[Entry], ended: dict[Currency, dt.date]) -> dict[str, Order]:
    """Returns every order of the book with its state, by id.

    `ended` is the latest session that is over in each market: a ticket for it or before is no longer good.
    """
    in_force = entries_in_force(entries)
    filled: dict[str | None, Decimal] = defaultdict(Decimal)
    for query in queries_settled_by_trades(entries):
        filled[query.order_id] += query.shares
    marks: dict[str, dict[Mark, OrderMarked]] = defaultdict(dict)
    # By the id of each order that the desk has sent: the broker's number, if it has answered.
    numbers: dict[str, str | None] = {}
    for entry in in_force:
        if isinstance(entry, Fill):
            filled[entry.order_id] += entry.shares
        elif isinstance(entry, OrderSending | OrderPlaced):
            numbers[entry.order_id] = entry.number if isinstance(entry, OrderPlaced) else None
        elif isinstance(entry, OrderMarked):
            marks[entry.order_id].setdefault(entry.mark, entry)
    tickets = (entry for entry in in_force if isinstance(entry, Ticket))
    return {
        ticket.id: _order_of(
            ticket, filled[ticket.id], marks[ticket.id], numbers, ticket.session <= ended[ticket.currency]
        )
        for ticket in tickets
    }


def _order_of(
    ticket: Ticket,
    filled: Decimal,
    marks: dict[Mark, OrderMarked],
    numbers: Mapping[str, str | None],
    is_over: bool,
) -> Order:
    """Works out an order's state from the shares filled, its marks, and whether its session is over."""
    mark = next((marks[name] for name in MARKS_BY_PRECEDENCE if name in marks), None)
    state: OrderState = mark.mark if mark else "proposed"
    if numbers.get(ticket.id) and state not in ("rejected", "expired"):
        # The broker's number ends any doubt that was raised before it came.
        mark = None
        state = "sent"
    elif ticket.id in numbers and state == "approved":
        state = "unknown"
    is_open = state not in ("rejected", "expired") and not is_over
    if filled:
        is_complete = filled >= ticket.shares or (ticket.limit is None and ticket.side == "buy")
        state = "filled" if is_complete else "part-filled"
        is_open = is_open and not is_complete
    elif is_over and state == "sent":
        # It reached a broker, and only the broker can say what became of it.
        state = "unknown"
    elif is_over and state in ("proposed", "approved"):
        state = "expired"
    return Order(
        id=ticket.id,
        state=state,
        filled_shares=filled,
        is_open=is_open,
        reasons=mark.reasons if mark else (),
        ticket=ticket,
        to_send="approved" in marks and marks["approved"].to_send,
        was_sent_by_desk=ticket.id in numbers,
        number=numbers.get(ticket.id),
    )
