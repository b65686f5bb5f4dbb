"""What the user's real accounts hold of one stock, and their trades in it."""

import datetime as dt
from dataclasses import dataclass
from decimal import Decimal

from bokgi.app.accounts import whole_statement
from bokgi.domain.bookkeeping import fill_kind
from bokgi.domain.books import book_of
from bokgi.domain.reversals import entries_in_force
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.entries import real_entries
from bokgi.lib.records.account.statement import open_real_accounts
from bokgi.lib.reports.study.charts import chart_prices
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.account.book import Book, Fill, Held, Side
from bokgi_contracts.study.results import Listing


@dataclass(frozen=True)
class OwnTrade:
    """A purchase or a sale, as it was made. `chart_price` is adjusted as the prices are, or null outside their days."""

    date: dt.date
    account: Book
    side: Side
    shares: Decimal
    price: Decimal
    chart_price: float | None


def real_holdings(desk: Desk, day: dt.date | None) -> list[Held]:
    """Returns what all the real accounts held on the evening of `day`, or for None hold now."""
    if not real_entries(desk.journal):
        return []
    return list(whole_statement(desk, day).holdings)


def accounts_holding(desk: Desk, code: str) -> list[Book]:
    """Returns the real accounts that hold this stock now, or none if there is only one account to choose from."""
    accounts = open_real_accounts(desk)
    if len(accounts) == 1:
        return []
    return [account.book for account in accounts if code in account.ledger().positions]


def own_trades(desk: Desk, listing: Listing, day: dt.date | None, snapshot: Snapshot) -> list[OwnTrade]:
    """Returns the trades up to `day`, oldest first. Shares that were brought in were not traded on their date."""
    fills = [
        entry
        for entry in entries_in_force(real_entries(desk.journal))
        if isinstance(entry, Fill) and entry.code == listing.code and fill_kind(entry) == entry.side
        if entry.date <= (day or dt.date.max)
    ]
    fills.sort(key=lambda fill: fill.date)
    drawn = chart_prices(listing, snapshot, [(fill.date, float(fill.price)) for fill in fills]) if fills else []
    return [
        OwnTrade(fill.date, book_of(fill.id), fill.side, fill.shares, fill.price, chart_price)
        for fill, chart_price in zip(fills, drawn, strict=True)
    ]
