"""A book on a date: its entries and its stocks' corporate actions folded, and valued at that date's closes."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from bokgi.domain.actions.answers import with_answers
from bokgi.domain.bookkeeping import Replay, is_halted, orders_of
from bokgi.domain.books import account_option, book_of, id_in
from bokgi.domain.calendar import DAY, SEOUL
from bokgi.domain.dividends import unpaid, withheld_from
from bokgi.domain.errors import BadInput, did_you_mean
from bokgi.domain.holdings import holding_warnings, sum_holdings
from bokgi.domain.ledger import Ledger, Position
from bokgi.domain.money import ZERO, round_money
from bokgi.domain.repeats import open_queries
from bokgi.domain.reversals import entries_in_force
from bokgi.lib.desk import Desk
from bokgi.lib.records.account import alerts
from bokgi.lib.records.account.broker_link import broker_alerts
from bokgi.lib.records.account.entries import entries_of, real_books
from bokgi.lib.records.account.holdings import value_holding
from bokgi.lib.records.account.quotes import Quotes
from bokgi.lib.records.account.valuation import Valuation, value_in_kospi
from bokgi.lib.settings import Settings
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.account.actions import Action
from bokgi_contracts.account.book import (
    MOCK,
    PAPER,
    REAL,
    AccountTerms,
    Book,
    Conversion,
    Currency,
    Due,
    Entry,
    Fill,
    Following,
    Held,
    Order,
    Purse,
    SessionDone,
    Statement,
    Ticket,
)
from bokgi_contracts.core.common import Reason

CURRENCIES: tuple[Currency, ...] = ("KRW", "USD")


@dataclass(frozen=True)
class Account:
    """A book's entries together with the prices that value them."""

    book: Book
    entries: Sequence[Entry]
    quotes: Quotes

    def with_entries(self, entries: Sequence[Entry]) -> "Account":
        """Returns the same account with these entries instead, sharing the prices that are loaded."""
        return Account(self.book, entries, self.quotes)

    def next_id(self, later_by: int = 0) -> str:
        """Returns the id of the next entry, or of one that many after it."""
        return id_in(self.book, f"E{len(self.entries) + 1 + later_by}")

    @cached_property
    def in_force(self) -> list[Entry]:
        """The entries that were not reversed."""
        return entries_in_force(self.entries)

    @cached_property
    def purchases(self) -> list[Fill]:
        return [entry for entry in self.in_force if isinstance(entry, Fill) and entry.side == "buy"]

    @cached_property
    def actions(self) -> list[Action]:
        """The corporate actions of the book's stocks, with the user's word in place of the market's where it has one.

        The paper broker records its own.
        """
        if self.book == PAPER:
            return []
        stocks = {entry.code: entry.currency for entry in self.in_force if isinstance(entry, Fill)}
        for entry in self.in_force:
            if isinstance(entry, Conversion):
                stocks.setdefault(entry.new_code, stocks.get(entry.code, "KRW"))
        answered = with_answers(self.quotes.actions_of(stocks), self.in_force)
        return [self.quotes.with_closes(action, stocks.get(action.code, "KRW")) for action in answered]

    def replay(self) -> Replay:
        """Returns the book before its first entry, to be brought forward."""
        return Replay(self.entries, self.actions, has_portfolio=self._follows_a_portfolio)

    @cached_property
    def _follows_a_portfolio(self) -> bool:
        """Whether one is followed by an entry, or by the setting that an earlier ticket was written under."""
        chosen = [one.strategy for one in self.in_force if isinstance(one, Following) and one.kind == "portfolio"]
        traded = {entry.strategy for entry in self.in_force if isinstance(entry, Ticket) and entry.portfolio}
        return any(chosen[-1:]) or self.quotes.settings.follow in traded

    def ledger(self, day: dt.date = dt.date.max) -> Ledger:
        """Returns the cash and positions at the end of `day`."""
        return self.replay().through(day)

    def valuation(self, day: dt.date) -> Valuation:
        return Valuation(self.quotes, self.ledger(day), day)

    def orders(self) -> dict[str, Order]:
        """Returns every order by id, in its present state."""
        if self.book == PAPER:
            last_session = max(
                (entry.date for entry in self.entries if isinstance(entry, SessionDone)), default=dt.date.min
            )
            return orders_of(self.entries, dict.fromkeys(CURRENCIES, last_session))
        today = self.quotes.snapshot.as_of.date()
        return orders_of(self.entries, {currency: self.quotes.session(today, currency) for currency in CURRENCIES})

    def statement(self, day: dt.date) -> Statement:
        """Returns the holdings, cash, dividends due and alerts at the close of `day`."""
        valuation = self.valuation(day)
        ledger = valuation.ledger
        orders = self.orders()
        questions = alerts.open_questions(self.book, valuation, self.actions)
        holdings = tuple(
            value_holding(self.book, position, valuation, orders, questions.pop(position.code, ()))
            for position in ledger.positions.values()
        )
        used = {"KRW", *ledger.cash, *(held.currency for held in holdings)}
        purses = tuple(self._value_purse(currency, valuation, holdings) for currency in CURRENCIES if currency in used)
        rate = self.quotes.dollar_rate(day) if "USD" in used else None
        return Statement(
            book=self.book,
            date=day,
            cash=purses[0].cash,
            equity=purses[0].equity,
            total=total_in_won(purses, rate.won if rate else None),
            rate=rate.won if rate else None,
            rate_date=rate.date if rate else None,
            holdings=holdings,
            purses=purses,
            due=tuple(self.dividends_due(ledger, day)),
            halted=is_halted(self.entries),
            alerts=(
                *(warning for held in holdings for warning in holding_warnings(held)),
                *(question for of_sold_stock in questions.values() for question in of_sold_stock),
                *alerts.ledger_alerts(self.book, ledger),
                *alerts.cash_alerts(self.book, purses),
                *alerts.order_alerts(orders, ledger, day),
                *self.query_alerts(day).values(),
                *broker_alerts(self.book, self.entries, day).values(),
            ),
        )

    def query_alerts(self, day: dt.date) -> dict[str, Reason]:
        """Returns, by its entry's id, the alert for each reported fill up to `day` that waits for the user."""
        queries = [query for query in open_queries(self.entries) if query.date <= day]
        return {query.id: alerts.query_alert(query, self.orders()[query.order_id]) for query in queries}

    def dividends_due(self, ledger: Ledger, day: dt.date) -> list[Due]:
        """Returns the dividends that went ex by `day` on shares held and are not recorded, oldest first.

        The paper account, like a backtest, gets none.
        """
        if self.book == PAPER:
            return []
        distributions = [
            self._due(claim.position, claim.shares, claim.amount, claim.action.date, None)
            for claim in ledger.claims
            if claim.action.kind == "distribution"
        ]
        return sorted([*distributions, *unpaid(self._entitlements(day), ledger.income)], key=lambda due: due.ex_date)

    def _entitlements(self, day: dt.date) -> Iterator[Due]:
        """Yields each dividend that went ex by `day` on shares held, but for those that lowered the base price."""
        codes = {*(fill.code for fill in self.purchases), *(action.new_code or action.code for action in self.actions)}
        lowered = {(action.code, action.date) for action in self.actions if action.kind == "distribution"}
        replay = self.replay()
        for dividend in self.quotes.dividends(codes):
            if dividend.ex_date > day or (dividend.code, dividend.ex_date) in lowered:
                continue
            if position := replay.through(dividend.ex_date - DAY).positions.get(dividend.code):
                amount = position.shares * dividend.amount
                yield self._due(position, position.shares, amount, dividend.ex_date, dividend.pay_date)

    def _due(
        self, position: Position, shares: Decimal, amount: Decimal, ex_date: dt.date, pay_date: dt.date | None
    ) -> Due:
        """Returns a dividend on these shares, with the command that records it."""
        amount = round_money(amount, position.currency)
        paid = f" --date {pay_date}" if pay_date else ""
        terms = f"{position.code} {amount:f} --ex-date {ex_date}{paid}{account_option(self.book)}"
        return Due(
            code=position.code,
            name=position.name,
            currency=position.currency,
            ex_date=ex_date,
            pay_date=pay_date,
            shares=shares,
            amount=amount,
            tax=withheld_from(amount, position.currency, self.quotes.settings.withholding),
            command=f"bokgi account dividend {terms}",
        )

    def _value_purse(self, currency: Currency, valuation: Valuation, holdings: Sequence[Held]) -> Purse:
        """Sums up the cash, profit and heat of all that is held in one currency."""
        ledger = valuation.ledger
        in_currency = [held for held in holdings if held.currency == currency]
        cash = ledger.cash[currency]
        equity = round_money(cash + sum((held.value or ZERO for held in in_currency), ZERO), currency)
        awaited = valuation.awaited(currency)
        of_sold = (
            claim for claim in ledger.claims if claim.position.currency == currency and not claim.is_held(ledger)
        )
        unrealised = sum((held.unrealised or ZERO for held in in_currency), ZERO)
        unrealised += sum((valuation.of_claim(claim) - claim.cost for claim in of_sold), ZERO)
        in_kospi = None
        if currency == "KRW" and cash >= 0:
            flows = [flow for flow in ledger.flows if flow.currency == currency]
            in_kospi = value_in_kospi(flows, self.purchases, valuation.day, self.quotes)
        capital = _capital(equity, cash, awaited)
        return Purse(
            currency=currency,
            cash=cash,
            paid_in=ledger.paid_in(currency),
            realised=ledger.realised(currency),
            unrealised=unrealised,
            income=ledger.net_income(currency),
            equity=equity,
            equity_at_last_prices=equity,
            awaited=awaited,
            profit=ledger.realised(currency) + unrealised + ledger.net_income(currency),
            in_kospi=in_kospi,
            lead_over_kospi=None if in_kospi is None else equity + awaited - ledger.dividends[currency] - in_kospi,
            heat=round(float(sum(map(risk_of, in_currency), ZERO) / capital), 6) if capital > 0 else None,
        )


def total_in_won(purses: Sequence[Purse], rate: Decimal | None) -> Decimal | None:
    """Returns the purses' equity together, in won. None if there are dollars and no rate."""
    dollars = sum((purse.equity for purse in purses if purse.currency == "USD"), ZERO)
    if dollars and rate is None:
        return None
    return purses[0].equity + round_money(dollars * (rate or ZERO), "KRW")


def capital_of(purse: Purse) -> Decimal:
    """Returns the capital that sizes and caps are shares of."""
    return _capital(purse.equity, purse.cash, purse.awaited)


def _capital(equity: Decimal, cash: Decimal, awaited: Decimal) -> Decimal:
    """Returns the equity, less what an open question may take from it and with nothing that one may add.

    Negative cash is a deposit that has yet to be recorded, not a debt.
    """
    return equity - min(cash, ZERO) + min(awaited, ZERO)


def last_value(held: Held) -> Decimal:
    """Returns a holding's value at its last price."""
    return held.cost if held.last_price is None else held.shares * held.last_price


def own_value(held: Held) -> Decimal:
    """Returns the value of the shares that are not a followed portfolio's, which has limits of its own."""
    return last_value(held) * (1 - held.portfolio_shares / held.shares)


def risk_of(held: Held) -> Decimal:
    """Returns what a holding stands to lose."""
    return last_value(held) if held.at_risk is None else held.at_risk


def open_account(desk: Desk, book: Book, snapshot: Snapshot | None = None, *, since: dt.date = dt.date.max) -> Account:
    """Reads a book from the journal, and returns it with prices from `snapshot`, by default the latest."""
    return account_of(desk, book, entries_of(desk.journal, book), snapshot, since=since)


def open_real_accounts(desk: Desk, snapshot: Snapshot | None = None, *, since: dt.date = dt.date.max) -> list[Account]:
    """Returns each of the user's real accounts, beginning with the one that every home has."""
    return [open_account(desk, book, snapshot, since=since) for book in real_books(desk.journal)]


def account_of(
    desk: Desk, book: Book, entries: Sequence[Entry], snapshot: Snapshot | None = None, *, since: dt.date = dt.date.max
) -> Account:
    """Returns an account of these entries, with prices from `snapshot`, by default the latest.

    `since` is for a day before the book's first entry that will be asked about. Raises BadInput for an account that
    was never opened.
    """
    if not entries and book not in (REAL, PAPER, MOCK):
        names = real_books(desk.journal)
        raise BadInput("error.account_unknown", name=book[:40], near=did_you_mean(book, names), names=", ".join(names))
    snapshot = snapshot or desk.lake.snapshot(desk.clock())
    first = min(since, snapshot.as_of.astimezone(SEOUL).date(), *(entry.date for entry in entries))
    return Account(book, entries, Quotes(snapshot, desk.calendar(), _with_terms(desk.settings, entries), first))


def _with_terms(settings: Settings, entries: Sequence[Entry]) -> Settings:
    """Returns the settings with the account's own fees and withholding, each as it was last given."""
    terms = [entry for entry in entries_in_force(entries) if isinstance(entry, AccountTerms)]
    given = ((name, getattr(entry, name)) for entry in terms for name in ("fee_krw", "fee_usd", "withholding"))
    return settings.model_copy(update={name: rate for name, rate in given if rate is not None})


def accounts_of(
    desk: Desk, entries: Sequence[Entry], snapshot: Snapshot, *, since: dt.date = dt.date.max
) -> list[Account]:
    """Returns the real accounts that these entries make, with prices from this snapshot."""
    by_book: dict[Book, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_book[book_of(entry.id)].append(entry)
    return [account_of(desk, book, own, snapshot, since=since) for book, own in by_book.items()]


def holdings_at(desk: Desk, entries: Sequence[Entry], snapshot: Snapshot, day: dt.date) -> tuple[Held, ...]:
    """Returns what these entries of the real accounts hold on `day`, each stock once, valued from this snapshot."""
    statements = (account.statement(day) for account in accounts_of(desk, entries, snapshot))
    return sum_holdings(held for statement in statements for held in statement.holdings)
