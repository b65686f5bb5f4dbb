"""Recording the fills of real orders, as a person types them or a program reports them. Both meet the same checks."""

import datetime as dt
import re
from dataclasses import dataclass
from decimal import Decimal

from bokgi.domain.bookkeeping import MARKS_BY_PRECEDENCE
from bokgi.domain.books import book_of
from bokgi.domain.errors import BadInput
from bokgi.domain.repeats import fill_key, query_key, reversed_ids, unbooked_queries
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.entries import append_entries
from bokgi.lib.records.account.statement import Account, account_of
from bokgi.trader.entries import DoubtfulTrade, Trade, check_history, check_price, checked_fill
from bokgi.trader.orders import find_order
from bokgi_contracts.account.book import PAPER, Entry, Fill, FillQueried, Order
from bokgi_contracts.account.events import FillReported, Outcome

REFERENCE = re.compile(r"[\w.-]{1,64}")
# Programs read the reason in an answer, and dead letters keep it, so it does not follow the user's language.
ANSWER_LANGUAGE = "en"


@dataclass(frozen=True)
class Execution:
    """A fill of an order, as it was typed or reported and before any check.

    By default the date is the ticket's session. The fee and the flags are as for a `Trade`.
    """

    order_id: str
    shares: Decimal
    price: Decimal
    date: dt.date | None = None
    reference: str | None = None
    force: bool = False
    separate: bool = False
    fee: Decimal | None = None


@dataclass(frozen=True)
class Decision:
    """What becomes of a reported fill, and the entry, if any, that the book gains by it."""

    outcome: Outcome
    reason: str | None = None
    entry: Entry | None = None


def record_typed_fill(execution: Execution, desk: Desk) -> bool:
    """Records a fill that a person typed, whatever state its order was in. Returns False if the book already had it."""
    book = book_of(execution.order_id)

    def change(present: list[Entry]) -> list[Entry]:
        candidate = _Candidate(execution, account_of(desk, book, present))
        is_repeat = any(map(candidate.has_terms_of, candidate.in_force))
        if is_repeat and (execution.reference or not execution.separate):
            return []
        if candidate.order.number and not execution.force:
            raise DoubtfulTrade("error.broker_fill_is_synced", order=candidate.order.id)
        return [candidate.to_fill()]

    return bool(append_entries(desk.journal, book, change))


def record_reported_fill(event: FillReported, desk: Desk) -> Decision:
    """Books a program's fill, or holds it for the user if it is in doubt. Raises BadInput if it cannot be true."""
    execution = Execution(event.order_id, Decimal(event.shares), event.price, event.date, event.reference, event.force)
    book = book_of(event.order_id)
    decisions: list[Decision] = []

    def change(present: list[Entry]) -> list[Entry]:
        decision = _decide(_Candidate(execution, account_of(desk, book, present)), event.reference)
        decisions.append(decision)
        return [decision.entry] if decision.entry else []

    append_entries(desk.journal, book, change)
    return decisions[-1]


class _Candidate:
    """An execution that is claimed to have happened, with its order and the fills already under its key.

    Creating one raises BadInput if the order, the reference or the price cannot be right.
    """

    def __init__(self, execution: Execution, account: Account) -> None:
        if book_of(execution.order_id) == PAPER:
            raise BadInput("error.fill_on_paper")
        if execution.reference and not REFERENCE.fullmatch(execution.reference):
            raise BadInput("error.fill_reference_invalid")
        check_price(execution.price)
        self.execution = execution
        self.account = account
        self.order: Order = find_order(account, execution.order_id)
        self.date = execution.date or self.order.ticket.session
        # Without the broker's number, the same shares at the same price on the same day are the same fill.
        terms = f"{self.date}-{execution.shares:f}@{execution.price.normalize():f}"
        self.key = f"{self.order.id}/{execution.reference or terms}"
        self.reversed = reversed_ids(account.entries)
        self.earlier = [entry for entry in account.entries if isinstance(entry, Fill) and fill_key(entry) == self.key]
        self.in_force = [fill for fill in self.earlier if fill.id not in self.reversed]

    def has_terms_of(self, other: Fill | FillQueried) -> bool:
        """Returns whether `other` has the same shares, price and date."""
        return (other.shares, other.price, other.date) == (self.execution.shares, self.execution.price, self.date)

    def to_fill(self) -> Fill:
        """Returns the entry to book. Raises DoubtfulTrade if it needs confirming, and BadInput if it cannot be true."""
        execution = self.execution
        ticket = self.order.ticket
        if self.in_force and execution.reference:
            raise BadInput("error.fill_reference_taken", id=self.in_force[0].id)
        trade = Trade(
            ticket.code,
            ticket.name,
            ticket.currency,
            ticket.side,
            execution.shares,
            execution.price,
            self.date,
            fee=execution.fee,
            force=execution.force,
            separate=execution.separate,
        )
        # An order's marks have ids such as R1/sent, which a fill with that reference must not take.
        is_taken = bool(self.earlier) or execution.reference in MARKS_BY_PRECEDENCE
        fill_id = f"{self.key}#{len(self.earlier) + 1}" if is_taken else self.key
        fill = checked_fill(trade, fill_id, self.account, self.order)
        check_history(self.account, self.account.with_entries([*self.account.entries, fill]))
        return fill


def _decide(candidate: _Candidate, reference: str) -> Decision:
    """Decides whether a reported fill is booked, is a repeat, was turned down, or has to wait for the user."""
    entries = candidate.account.entries
    # A redelivery must not bring back a fill that a person has reversed, or a query that a person has settled.
    if any(map(candidate.has_terms_of, candidate.earlier)):
        return Decision("repeat")
    queries = [
        query
        for query in unbooked_queries(entries)
        if query_key(query) == candidate.key and candidate.has_terms_of(query)
    ]
    for query in queries:
        if query.id in candidate.reversed and query.repeats:
            return Decision("repeat", f"The user says that it is {', '.join(query.repeats)}.")
        if query.id in candidate.reversed:
            return Decision("refused", f"The user has turned it down, by reversing {query.id}.")
    try:
        return Decision("booked", entry=candidate.to_fill())
    except DoubtfulTrade as doubt:
        if queries:
            return Decision("queried", doubt.worded(ANSWER_LANGUAGE))
        query = FillQueried(
            id=candidate.account.next_id(),
            date=candidate.date,
            order_id=candidate.order.id,
            reference=reference,
            shares=candidate.execution.shares,
            price=candidate.execution.price,
            repeats=doubt.repeats,
        )
        return Decision("queried", doubt.worded(ANSWER_LANGUAGE), query)
