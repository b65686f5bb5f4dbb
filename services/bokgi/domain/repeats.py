"""Telling whether a fill is one that the book already has by another way in.

A trade can be typed with `account buy` or `sell`, typed as an order's fill, reported with the broker's reference, or
read from the broker. An order's fills that came the same way are told apart by their keys. Plain trades, and fills that
came by different ways, share no key: they are compared by their terms, and only the user can say that two which look
alike are separate.
"""

from collections.abc import Sequence
from decimal import Decimal
from operator import attrgetter
from typing import Literal

from bokgi.domain.money import ZERO
from bokgi_contracts.account.book import Entry, Fill, FillQueried, Order, Reversal

# A typed price may be a rounded average. This is less than most ticks.
SAME_PRICE = Decimal("0.001")
TERMS = attrgetter("code", "side", "date", "shares", "price", "order_id")


def fill_key(fill: Fill) -> str:
    """Returns the fill's id without the number that tells apart fills that were recorded under the same one."""
    return fill.id.partition("#")[0]


def query_key(query: FillQueried) -> str:
    """Returns the key that the fill has once it is booked."""
    return f"{query.order_id}/{query.reference}"


def reversed_ids(entries: Sequence[Entry]) -> set[str]:
    return {entry.of for entry in entries if isinstance(entry, Reversal)}


def unbooked_queries(entries: Sequence[Entry]) -> list[FillQueried]:
    """Returns the queries whose reference has not been booked since, including those that the user reversed."""
    queries: list[FillQueried] = []
    for entry in entries:
        if isinstance(entry, FillQueried):
            queries.append(entry)
        elif isinstance(entry, Fill):
            queries = [query for query in queries if query_key(query) != fill_key(entry)]
    return queries


def open_queries(entries: Sequence[Entry]) -> list[FillQueried]:
    """Returns the queries that still wait for the user."""
    cancelled = reversed_ids(entries)
    return [query for query in unbooked_queries(entries) if query.id not in cancelled]


def queries_settled_by_trades(entries: Sequence[Entry]) -> list[FillQueried]:
    """Returns the reported fills that the user says are trades typed with no order. They fill their orders too."""
    cancelled = reversed_ids(entries)
    trades = {entry.id for entry in entries if isinstance(entry, Fill) and entry.order_id is None} - cancelled
    settled = [
        query for query in unbooked_queries(entries) if query.id in cancelled and trades.intersection(query.repeats)
    ]
    return list({query_key(query): query for query in settled}.values())


def likely_repeated(fill: Fill, order: Order | None, entries: Sequence[Entry]) -> list[Fill]:
    """Returns the fills on record that `fill` seems to be: its twin, its parts, or the total that it is a part of."""
    if twin := _typed_twin(fill, entries):
        return [twin]
    others = _comparable_fills(fill, entries)
    for other in others:
        if _add_up_to(fill, [other]):
            return [other]
    if _add_up_to(fill, others):
        return others
    if order is None:
        return []
    traded = [other for other in others if not other.brought_in]
    without_order = sum((other.shares for other in traded if other.order_id is None), ZERO)
    overfills = order.filled_shares + without_order + fill.shares > order.ticket.shares
    # A broker reports each execution, and a person types their total.
    if not overfills:
        return [other for other in traded if other.shares > fill.shares and _origin(fill) == "referenced"][:1]
    return [other for other in traded if other.shares >= fill.shares][:1]


def _typed_twin(fill: Fill, entries: Sequence[Entry]) -> Fill | None:
    """Returns the plain trade on record, if any, that has every term of this plain trade."""
    cancelled = reversed_ids(entries)
    trades = (entry for entry in entries if isinstance(entry, Fill) and entry.id not in cancelled)
    alike = (other for other in trades if TERMS(other) == TERMS(fill))
    return next(alike, None) if fill.order_id is None else None


def _origin(fill: Fill) -> Literal["trade", "typed", "referenced", "synced"]:
    """Returns how a fill entered the book: as a plain trade, typed for an order, with a reference, or by a sync."""
    if fill.synced:
        return "synced"
    if fill.order_id is None:
        return "trade"
    # Without a reference the id is made of the terms, with an @ that no reference can hold.
    return "typed" if "@" in fill.id else "referenced"


def _comparable_fills(fill: Fill, entries: Sequence[Entry]) -> list[Fill]:
    """Returns the fills of the same order, or of the same stock, side and day, that came by another way."""
    cancelled = reversed_ids(entries)
    claims = {query_key(query): query for query in unbooked_queries(entries) if query.repeats}
    claims.pop(fill_key(fill), None)
    found = []
    for other in entries:
        if not isinstance(other, Fill) or other.id in cancelled or _origin(other) == _origin(fill):
            continue
        if fill.order_id and other.order_id:
            related = other.order_id == fill.order_id
        else:
            related = (other.code, other.side, other.date) == (fill.code, fill.side, fill.date)
        # One typed fill explains one reference. A second reference with the same terms is a second fill.
        claimed = sum((query.shares for query in claims.values() if other.id in query.repeats), ZERO)
        if related and (claimed < other.shares or _origin(fill) != "referenced"):
            found.append(other)
    return found


def _add_up_to(fill: Fill, parts: Sequence[Fill]) -> bool:
    """Returns whether the parts together have the fill's shares, at about its price."""
    if sum((part.shares for part in parts), ZERO) != fill.shares:
        return False
    amount = sum((part.shares * part.price for part in parts), ZERO)
    return abs(fill.shares * fill.price - amount) < amount * SAME_PRICE
