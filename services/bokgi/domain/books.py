"""The names of accounts, and the ids that say which one an entry or an order belongs to.

The account that every home has is `real`, with entries E1, E2 and orders R1, R2. A further one puts its name in
front, as in isa-E1, so that no id is in two accounts. Paper orders are P1, P2.
"""

import re

from bokgi.domain.errors import BadInput
from bokgi_contracts.account.book import ALL, MOCK, PAPER, REAL, Book, Order

NAME = re.compile(r"[a-z][a-z0-9]{0,19}")
PREFIXED_ID = re.compile(rf"({NAME.pattern})-[er]\d")


def check_new_name(name: str) -> None:
    """Raises BadInput unless a further account can have this name."""
    if not NAME.fullmatch(name) or name in (ALL, PAPER, MOCK):
        raise BadInput("error.account_name_invalid", name=name[:40])


def id_in(book: Book, plain_id: str) -> str:
    """Returns an id such as E3 or R1 as this account writes it."""
    return plain_id if book in (REAL, PAPER) else f"{book}-{plain_id}"


def book_of(entry_id: str) -> Book:
    """Returns the account that an order, or a real account's entry, is in."""
    lowered = entry_id.lower()
    if match := PREFIXED_ID.match(lowered):
        return match[1]
    return PAPER if lowered.startswith("p") else REAL


def account_option(book: Book) -> str:
    """Returns what a command has to end with to be about this account."""
    return "" if book == REAL else f" --account {book}"


def is_placed_by_user(order: Order) -> bool:
    """Returns whether the user places this order in their broker's app, where the desk cannot see it."""
    return book_of(order.id) != PAPER and not order.to_send
