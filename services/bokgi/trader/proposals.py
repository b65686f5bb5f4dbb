"""Writing the tickets for the plan's actions, for a strategy, and for one stock."""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bokgi.domain.bookkeeping import is_halted
from bokgi.domain.errors import BokgiError, sentence
from bokgi.domain.strategy import Portfolio
from bokgi.lib.advice.advisor import Advisor
from bokgi.lib.advice.strategies import pick_share
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.entries import entries_of
from bokgi.lib.records.account.statement import open_account
from bokgi.lib.records.following import daily_strategy, followed, readable_rules
from bokgi.lib.records.model_book import model_book
from bokgi.lib.records.plans import plan_ids, stored_plan
from bokgi.lib.records.statistics import Statistics
from bokgi.lib.risk.gate import RiskGate
from bokgi.lib.risk.tickets import OrderRequest
from bokgi.trader import order_requests
from bokgi.trader.orders import current_gate, propose
from bokgi_contracts.account.book import MOCK, PAPER, REAL, Book, Order, Ticket, Transfer
from bokgi_contracts.core.evidence import is_watch_only


@dataclass(frozen=True)
class Proposer:
    """Proposes orders now, for `book`. `force` overrules a strategy's grade, and the guard on overheated stocks.

    Without `again`, what has had a ticket gets no other, even if that one came to nothing.
    """

    desk: Desk
    book: Book = REAL
    force: bool = False
    again: bool = True

    @cached_property
    def advisor(self) -> Advisor:
        return order_requests.advisor_now(self.desk)

    @cached_property
    def _gate(self) -> RiskGate:
        return current_gate(open_account(self.desk, self.book), "KRW", self.desk)

    @property
    def session(self) -> dt.date:
        return self._gate.session

    def write(self, requests: Sequence[OrderRequest], book: Book | None = None) -> list[Order]:
        """Writes a ticket for each request, and returns the orders."""
        forced = [replace(request, forced=self.force) for request in requests]
        return propose(forced, book or self.book, self.desk, again=self.again) if forced else []

    def plan(self) -> list[Order]:
        """Writes the tickets for every holding's action, and for the followed strategies."""
        by_book: dict[Book, list[OrderRequest]] = defaultdict(list)
        # In the order in which the plan sized them.
        by_book[REAL] += self.advisor.strategy_requests().values()
        for held in self.advisor.holdings():
            for book, request in order_requests.requests_from_action(held, self.advisor).items():
                if request not in by_book[book]:
                    by_book[book].append(request)
        orders = []
        for book, requests in by_book.items():
            orders += self.write(sorted(requests, key=lambda request: request.side == "buy"), book)
        return orders

    def strategies(self, name: str | None) -> list[Order]:
        """Writes the tickets of one strategy: by default of those that are followed, or else of the daily one."""
        chosen = [one.strategy for one in followed(self.desk).values()] if self.book == REAL else []
        names = [name] if name else chosen or [daily_strategy(self.desk)]
        return [order for one in names for order in self.strategy(one)]

    def strategy(self, name: str) -> list[Order]:
        """Writes the tickets for a strategy's picks, or for the followed portfolio's rebalancing."""
        desk = self.desk
        rules = desk.strategies.rules(name)
        chosen = followed(desk).get(rules.kind)
        following = chosen if chosen and chosen.strategy == name else None
        if isinstance(rules, Portfolio):
            strategies = self.advisor.strategies
            if not (following and strategies and self.book == REAL):
                raise BokgiError("error.portfolio_not_followed", name=name)
            if strategies.rebalancing is None:
                raise BokgiError("error.rebalancing_no_data", name=name, session=self.session)
            return self.write([request for request in self.advisor.strategy_requests().values() if request.portfolio])
        share = pick_share(rules, following.capital if following else None, self._gate.equity)
        requests = order_requests.requests_from_picks(desk, name, self.session, share)
        grade = Statistics.latest(desk.journal, self.session).grade(rules)
        if requests and is_watch_only(grade) and not (following or self.force or self.book in (PAPER, MOCK)):
            raise BokgiError("error.watch_only", name=name, grade=sentence(f"agenda.grade_{grade}"))
        if self.book in (PAPER, MOCK):
            return self.write(requests)
        objections = (order_requests.objection_to_buying(request.code, self.advisor) for request in requests)
        return self.write([replace(one, objection=why) for one, why in zip(requests, objections, strict=True)])


def propose_unattended(desk: Desk) -> None:
    """Writes the tickets of each followed strategy, once the evening's decision or plan has been sealed."""
    journal = desk.journal
    entries = entries_of(journal, REAL)
    is_funded = any(isinstance(entry, Transfer) and entry.currency == "KRW" for entry in entries)
    # Under the kill switch no ticket is written, so that the pick still gets its one after `resume`.
    if not is_funded or is_halted(entries):
        return
    session = desk.session(None)
    sources = {entry.source for entry in entries if isinstance(entry, Ticket)}
    for kind, (name, _) in followed(desk, entries).items():
        if readable_rules(desk, name) is None:
            continue
        if kind == "picks":
            days = model_book(journal, name, since=session)
            is_due = any(day.sealed and day.decision.picks and day.run_id not in sources for day in days)
        else:
            plans = [stored_plan(journal, run_id) for run_id in plan_ids(journal, session, session).values()]
            is_due = f"{name} {session}" not in sources and any(plan.sealed and plan.rebalances for plan in plans)
        if is_due:
            Proposer(desk, again=False).strategy(name)
