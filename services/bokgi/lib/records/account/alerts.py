"""What an account needs its owner to do or to say, each with the command for it."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from bokgi.domain.actions.evidence import usual_rate
from bokgi.domain.books import account_option, is_placed_by_user
from bokgi.domain.calendar import DAY
from bokgi.domain.ledger import Claim, Ledger
from bokgi.domain.money import to_decimal
from bokgi.lib.records.account.valuation import Valuation
from bokgi_contracts.account.actions import Action
from bokgi_contracts.account.book import Book, FillQueried, Order, Purse
from bokgi_contracts.core.common import Reason

ALERT_DAYS = 7 * DAY
Values = dict[str, str | int | float | None]


def open_questions(book: Book, valuation: Valuation, actions: Iterable[Action]) -> dict[str, list[Reason]]:
    """Returns, by stock, what only the user can say of its corporate actions. A sale answers none but a delisting."""
    ledger = valuation.ledger
    questions: dict[str, list[Reason]] = defaultdict(list)
    for claim in ledger.claims:
        if claim.action.kind != "distribution":
            questions[claim.action.code].append(_claim_question(book, claim, valuation))
    for action in actions:
        position = ledger.positions.get(action.code)
        if action.kind == "delisting" and action.date <= valuation.day and position:
            values = _about(book, action.code, position.name, action.date)
            questions[action.code].append(Reason("question.delisting", {**values, "shares": f"{position.shares:f}"}))
    return questions


def _about(book: Book, code: str, name: str, day: dt.date) -> Values:
    """Returns the values with which a question names its stock, its day and its account."""
    return {"name": name, "code": code, "date": str(day), "account": account_option(book)}


def _claim_question(book: Book, claim: Claim, valuation: Valuation) -> Reason:
    """Returns the question of what the holder got for a change of base price."""
    action = claim.action
    values = _about(book, action.code, claim.position.name, action.date) | {
        "change": 1 / action.step - 1,
        "shares": f"{claim.shares:,f}",
        "amount": f"{abs(valuation.of_claim(claim)):,f}",
        "currency": claim.position.currency,
        "ratio": f"{action.step:.3g}",
    }
    if action.kind == "rights":
        offered = f"{claim.shares * action.new_ratio // 1:f}" if action.new_ratio else "SHARES"
        price = f"{action.amount.normalize():f}" if action.amount else "PRICE"
        return Reason("question.rights", {**values, "offered": offered, "price": price})
    if action.step < 1:
        return Reason("question.price_rose", values)
    rate = usual_rate(action.step - 1) or to_decimal(action.step - 1)
    return Reason("question.price_fell", {**values, "missing": f"{claim.shares * rate:,.0f}"})


def ledger_alerts(book: Book, ledger: Ledger) -> Iterator[Reason]:
    """Yields an alert for each sale of more than the book held, and for each fraction whose cash is an estimate."""
    for sale, held in ledger.shortfalls:
        values = _about(book, sale.code, sale.name, sale.date)
        yield Reason(
            "question.shortfall", {**values, "id": sale.id, "shares": f"{sale.shares:,f}", "held": f"{held:,f}"}
        )
    for fraction in ledger.fractions:
        values = _about(book, fraction.position.code, fraction.position.name, fraction.date)
        yield Reason(
            "question.fraction", {**values, "shares": float(fraction.shares), "amount": int(fraction.estimate)}
        )


def cash_alerts(book: Book, purses: Sequence[Purse]) -> Iterator[Reason]:
    """Yields an alert for each currency whose cash is overdrawn."""
    for purse in purses:
        if purse.cash < 0:
            values: Values = {"currency": purse.currency, "amount": f"{-purse.cash:,f}"}
            yield Reason("account.overdrawn", {**values, "account": account_option(book)})


def order_alerts(orders: Mapping[str, Order], ledger: Ledger, day: dt.date) -> Iterator[Reason]:
    """Yields an alert for each order that was lost track of, and for each recent sale that failed."""
    for order in (order for order in orders.values() if order.ticket.date <= day):
        ticket = order.ticket
        values: Values = {"id": order.id, "name": ticket.name, "state": order.state}
        if order.state == "unknown":
            yield Reason("broker.order_unknown" if order.number else "account.order_unknown", values)
        elif day - ticket.session < ALERT_DAYS and _leaves_shares_unsold(order, ledger):
            may_be_filled = order.state == "expired" and is_placed_by_user(order)
            yield Reason("account.exit_expired" if may_be_filled else "account.exit_failed", values)


def _leaves_shares_unsold(order: Order, ledger: Ledger) -> bool:
    """Returns whether it is a sale that has ended, of shares that were held, and that no later sale made up for."""
    ticket = order.ticket
    position = ledger.positions.get(ticket.code)
    if ticket.side != "sell" or order.is_open or order.state == "filled" or position is None:
        return False
    sold = sum(fill.shares for fill in position.fills if fill.side == "sell" and fill.date >= ticket.session)
    is_mistyped = order.state == "rejected" and ticket.shares > position.shares + sold
    return sold < ticket.shares and not is_mistyped


def query_alert(query: FillQueried, order: Order) -> Reason:
    """Returns the alert for a queried fill, with the command that would book it."""
    terms = f"{query.shares:f} {query.price:f} --date {query.date} --ref={query.reference}"
    values: Values = {
        "id": query.id,
        "order": order.id,
        "name": order.ticket.name,
        "reference": query.reference,
        "shares": f"{query.shares:,f}",
        "price": f"{query.price:,f}",
        "date": str(query.date),
        "command": f"bokgi orders fill {order.id} {terms}",
        "repeats": ", ".join(query.repeats),
    }
    if not query.repeats:
        return Reason("account.fill_doubted", values)
    fits = order.filled_shares + query.shares <= order.ticket.shares
    return Reason("account.fill_repeated" if fits else "account.fill_repeated_in_full", values)
