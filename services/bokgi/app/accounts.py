"""Reading an account, or the sum of the real ones, as it stood on a date."""

import datetime as dt
from collections.abc import Hashable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from msgspec.structs import asdict, replace

from bokgi.domain.books import book_of
from bokgi.domain.calendar import SEOUL
from bokgi.domain.errors import BadInput, BokgiError
from bokgi.domain.holdings import holding_warnings
from bokgi.domain.sessions import UsCalendar
from bokgi.domain.study_dates import cutoff
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.broker_link import is_sent_to
from bokgi.lib.records.account.entries import count_entries, entries_of, real_books, real_entries
from bokgi.lib.records.account.performance import performance_of
from bokgi.lib.records.account.reread import take_changed_shares
from bokgi.lib.records.account.statement import Account, open_account, open_real_accounts
from bokgi.lib.records.account.total import sum_statements
from bokgi.lib.text.words import Words
from bokgi.trader.orders import is_kill_switch_on, today
from bokgi_contracts.account.book import ALL, MOCK, PAPER, REAL, Book, Entry, Order, SessionDone, Statement
from bokgi_contracts.account.performance import Performance
from bokgi_contracts.core.common import Reason


@dataclass(frozen=True)
class Summary:
    """One real account's rates, and its total in won."""

    name: Book
    fee_krw: Decimal
    fee_usd: Decimal
    withholding: Decimal
    total: Decimal | None


@dataclass(frozen=True)
class Summaries:
    accounts: list[Summary]
    total: Decimal | None


@dataclass(frozen=True)
class Overview:
    statement: Statement
    performance: Performance | None
    orders: list[Order]


def past_date(day: dt.date | None, desk: Desk) -> dt.date:
    """Returns the day, or for None today in Seoul. Raises BadInput if it is in the future."""
    if day and day > today(desk):
        raise BadInput("error.future_date", day=day)
    return day or today(desk)


def account_on(desk: Desk, book: Book, day: dt.date | None) -> tuple[Account, dt.date]:
    """Returns the account with the prices known on the evening of `day`, and the day at which to read it.

    By default a real book is read today, and the paper one at the last session worked.
    """
    now = desk.clock()
    # A date ends when New York's evening does, so that both markets have closed.
    known_at = min(now, cutoff(day, UsCalendar())) if day else now
    account = open_account(desk, book, desk.lake.snapshot(known_at), since=day or dt.date.max)
    if book != PAPER:
        return account, day or now.astimezone(SEOUL).date()
    worked = [entry.date for entry in account.entries if isinstance(entry, SessionDone)]
    if not worked:
        raise BokgiError("error.paper_not_started")
    return account, min(day or dt.date.max, max(worked))


def _accounts_on(desk: Desk, book: Book, day: dt.date | None) -> tuple[list[Account], Statement]:
    """Returns the account, or for `all` each real one, and their one statement on the evening of `day`."""
    found = [account_on(desk, name, day) for name in (real_books(desk.journal) if book == ALL else [book])]
    statements = [account.statement(on) for account, on in found]
    statement = sum_statements(statements) if book == ALL else statements[0]
    return [account for account, _ in found], replace(statement, halted=is_kill_switch_on(desk))


def statement_on(desk: Desk, book: Book, day: dt.date | None) -> Statement:
    """Returns the cash, holdings and alerts as they were known on the evening of `day`."""
    return _accounts_on(desk, book, day)[1]


def statement_and_performance(desk: Desk, book: Book, day: dt.date | None) -> tuple[Statement, Performance | None]:
    """Returns both as they were known on the evening of `day`, and changes nothing."""
    accounts, statement = _accounts_on(desk, book, day)
    return statement, performance_of(accounts, statement)


def overview_on(desk: Desk, book: Book, day: dt.date | None) -> tuple[Statement, Performance | None]:
    """Returns the statement and the performance, to be shown to the user.

    The first to be shown after an upgrade begins with the shares that now read differently.
    """
    statement, performance = statement_and_performance(desk, book, day)
    if book in (REAL, ALL):
        notices = take_changed_shares(desk.journal, open_account(desk, REAL))
        statement = replace(statement, alerts=(*notices, *statement.alerts))
    return statement, performance


def statement_json(statement: Statement, words: Words) -> dict[str, object]:
    """Returns the statement's fields, with its alerts as sentences."""
    return {**asdict(statement), "alerts": [words.reason(alert) for alert in statement.alerts]}


def overview_json(statement: Statement, performance: Performance | None, words: Words) -> dict[str, object]:
    """Returns what `bokgi account --json` prints: the statement, and the performance without its curve."""
    figures = performance and {name: part for name, part in asdict(performance).items() if name != "curve"}
    return {**statement_json(statement, words), "performance": figures}


def performance_on(desk: Desk, book: Book, day: dt.date | None) -> Performance:
    """Returns how the account had done by the evening of `day`. Raises BokgiError if it had no money by then."""
    if (performance := performance_of(*_accounts_on(desk, book, day))) is None:
        raise BokgiError("error.account_unused")
    return performance


def summaries_on(desk: Desk, day: dt.date | None) -> Summaries:
    """Returns each real account's rates and its total in won, and their sum."""
    summaries = []
    statements = []
    for name in real_books(desk.journal):
        account, on = account_on(desk, name, day)
        rates = account.quotes.settings
        statements.append(account.statement(on))
        summaries.append(Summary(name, rates.fee_krw, rates.fee_usd, rates.withholding, statements[-1].total))
    return Summaries(summaries, sum_statements(statements).total)


def account_names(desk: Desk) -> list[Book]:
    """Returns what can be shown: each real account, their sum if there are several, and those of pretend money."""
    real = real_books(desk.journal)
    pretend = [PAPER, MOCK] if count_entries(desk.journal, MOCK) else [PAPER]
    return [*real, ALL, *pretend] if len(real) > 1 else [*real, *pretend]


def trading_books(desk: Desk) -> list[Book]:
    """Returns the accounts that take the user's own entries and tickets."""
    return [name for name in account_names(desk) if name not in (ALL, PAPER)]


def sends_orders(book: Book, desk: Desk) -> bool:
    """Returns whether approving a ticket of this account, or of any in their sum, sends it to a broker."""
    own = desk.settings.kis_book if book == ALL else book
    return is_sent_to(own, entries_of(desk.journal, own), desk.settings)


def _whole_book(desk: Desk) -> Book:
    """Returns the sum of the real accounts if there are several, and else the one."""
    return ALL if ALL in account_names(desk) else REAL


def whole_statement(desk: Desk, day: dt.date | None = None) -> Statement:
    """Returns the statement of all the user's real money on the evening of `day`, or by default now."""
    return statement_on(desk, _whole_book(desk), day)


def whole_overview(desk: Desk) -> Overview:
    """Returns today's statement, performance and orders of all the user's real money.

    A phone asks again at each Back. So the answer stands for the minute, unless a book or the lake changes.
    """
    books = tuple((book, count_entries(desk.journal, book)) for book in real_books(desk.journal))
    minute = desk.clock().replace(second=0, microsecond=0)
    return _overview(desk, (books, desk.lake.manifest().stamp, minute))


@lru_cache(maxsize=1)
def _overview(desk: Desk, state: Hashable) -> Overview:
    """Works the overview out. `state` is only the cache's key."""
    accounts, statement = _accounts_on(desk, _whole_book(desk), None)
    orders = [order for account in accounts for order in account.orders().values()]
    return Overview(statement, performance_of(accounts, statement), orders)


def alerts_about(order: Order, desk: Desk) -> list[Reason]:
    """Returns today's alerts for the holding of an order's stock, in the order's account."""
    holdings = statement_on(desk, book_of(order.id), None).holdings
    return [alert for held in holdings if held.code == order.ticket.code for alert in holding_warnings(held)]


def list_entries(desk: Desk, book: Book) -> list[Entry]:
    """Returns every entry of the account, in the order in which it was made."""
    return real_entries(desk.journal) if book == ALL else list(open_account(desk, book).entries)


def list_orders(desk: Desk, book: Book, latest: int | None = None) -> list[Order]:
    """Returns the orders, oldest first. With `latest`, only so many, and any older one that needs attention."""
    accounts = open_real_accounts(desk) if book == ALL else [open_account(desk, book)]
    orders = [order for account in accounts for order in account.orders().values()]
    if latest is None:
        return orders
    return [order for order in orders if order in orders[-latest:] or needs_attention(order)]


def needs_attention(order: Order) -> bool:
    """Returns whether the order is still open, or nobody knows what became of it."""
    return order.is_open or order.state == "unknown"
