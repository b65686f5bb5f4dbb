"""The rows of a broker's history, as the file has them: read and understood, but not yet checked against anything."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from bokgi_contracts.account.book import PaymentKind, Side

ROWS_LISTED = 20


@dataclass(frozen=True)
class StockCells:
    """How a row names its stock, and the currencies that its amounts or their titles mention."""

    ticker: str | None
    name: str | None
    currencies: frozenset[str]


@dataclass(frozen=True, kw_only=True)
class _Row:
    place: int
    """Its number in the file."""
    date: dt.date
    stock: StockCells


@dataclass(frozen=True, kw_only=True)
class TradeRow(_Row):
    """A purchase or a sale. `fee`, `tax` and `cash`, its effect on the cash, are null where the file does not say."""

    side: Side
    shares: Decimal
    price: Decimal
    value: Decimal
    """Shares times price, before the price was rounded."""
    fee: Decimal | None = None
    tax: Decimal | None = None
    cash: Decimal | None = None
    brought_in: bool = False
    """The shares came from another account, or from a subscription that was paid for earlier."""
    why: str | None = None
    """As in a fill: they were taken up in a rights issue, or came from a list of holdings without a date."""
    off_exchange: bool = False
    """It was made after hours or at Nextrade, so its price may be outside KRX's range."""
    stop: Decimal | None = None
    held: Decimal | None = None
    """The broker's count of the stock's shares after it."""


@dataclass(frozen=True, kw_only=True)
class CashRow(_Row):
    """Money that came in or, if `amount` is negative, went out. `tax` was withheld from `amount`."""

    kind: PaymentKind | Literal["transfer"]
    amount: Decimal
    tax: Decimal = Decimal(0)
    ex_date: dt.date | None = None


@dataclass(frozen=True, kw_only=True)
class ExchangeRow(_Row):
    """A change of currency. Each amount is its effect on that cash."""

    won: Decimal
    dollars: Decimal


@dataclass(frozen=True, kw_only=True)
class ShareChangeRow(_Row):
    """Shares that a corporate action added or took away, as a broker records them: without the action's terms."""

    kind: Literal["split", "merger", "bonus"] | None = None
    shares: Decimal = Decimal(0)
    """Negative if they went out, and 0 if the row does not say which way."""


@dataclass(frozen=True, kw_only=True)
class ActionRow(_Row):
    """A corporate action with its terms, from bokgi's own export. With a `new_stock` it is a spin-off or a merger."""

    ratio: Decimal
    bonus: bool
    new_stock: StockCells | None
    new_ratio: Decimal
    cost_share: Decimal


@dataclass(frozen=True, kw_only=True)
class WriteOffRow(_Row):
    """Shares that became worthless, from bokgi's own export."""

    shares: Decimal


@dataclass(frozen=True, kw_only=True)
class StopRow(_Row):
    """A holding's new stop, from bokgi's own export."""

    stop: Decimal | None


HistoryRow = TradeRow | CashRow | ExchangeRow | ShareChangeRow | ActionRow | WriteOffRow | StopRow


def list_rows(places: Iterable[int]) -> str:
    """Returns rows' numbers for a note: the first few, and how many more there are."""
    ordered = sorted(set(places))
    more = f" (+{len(ordered) - ROWS_LISTED:,})" if ordered[ROWS_LISTED:] else ""
    return ", ".join(map(str, ordered[:ROWS_LISTED])) + more
