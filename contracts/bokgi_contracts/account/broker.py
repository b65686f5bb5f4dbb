"""What `bokgi broker status --json` prints."""

from decimal import Decimal

from msgspec import Struct

from bokgi_contracts.account.book import Book, Difference


class BrokerStatus(Struct, frozen=True, kw_only=True):
    """A book beside its broker's balance. Both amounts of cash are in won, with every trade so far settled."""

    book: Book
    linked: bool
    """Whether it has had its first sync."""
    sends_orders: bool
    differences: tuple[Difference, ...]
    book_cash: Decimal
    broker_cash: Decimal
