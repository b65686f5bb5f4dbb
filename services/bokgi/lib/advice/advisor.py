"""The desk's one voice on the user's holdings.

A session's judgement is made as of 20:00 in Seoul, by rules, from the accounts and the lake alone. So it is the same
in every report, whichever is written first, and no model or later study can give a rival order.
"""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

from msgspec.structs import asdict

from bokgi.domain.bookkeeping import is_halted
from bokgi.domain.calendar import DISCOVERY_CUTOFF, in_seoul
from bokgi.domain.errors import BadInput
from bokgi.domain.holding_decision import BY_URGENCY
from bokgi.domain.holdings import holding_warnings, sum_holdings
from bokgi.domain.money import ZERO
from bokgi.domain.resolver import US_SUFFIX, Resolver
from bokgi.domain.study_dates import calendar_for, listing_of
from bokgi.lib.advice.facts import AccountFacts, HeldFacts, Trial, strategy_ruling
from bokgi.lib.advice.strategies import FollowedStrategies
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.desk import Desk
from bokgi.lib.market.completeness import list_first_few
from bokgi.lib.records.account.statement import Account, accounts_of
from bokgi.lib.records.instruments import resolver_of
from bokgi.lib.risk.tickets import OrderRequest
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.account.book import REAL, Entry, Held, HeldReview, Ticket, Trade
from bokgi_contracts.core.common import Reason
from bokgi_contracts.discovery.results import Decision

JUDGED = ("thesis", "opinions")


@dataclass(frozen=True)
class Advisor:
    """The real accounts that `entries` make at the end of `day`, priced from `snapshot`.

    `decision` is the followed strategy's of the day, for a discovery that has yet to record it.
    """

    desk: Desk
    entries: Sequence[Entry]
    snapshot: Snapshot
    day: dt.date
    decision: Decision | None = None
    _dossiers: dict[str, Dossier | None] = field(default_factory=dict, init=False)

    @cached_property
    def accounts(self) -> list[Account]:
        return accounts_of(self.desk, self.entries, self.snapshot, since=self.day)

    @cached_property
    def books(self) -> list[AccountFacts]:
        books = []
        for account in self.accounts:
            statement = account.statement(self.day)
            strategies = None
            if account.book == REAL:
                session = account.quotes.session(self.day, "KRW")
                strategies = FollowedStrategies(self.desk, account, statement, session, self.decision)
            books.append(AccountFacts(self.desk, account, statement, is_halted(self.entries), strategies, self.dossier))
        return books

    @property
    def strategies(self) -> FollowedStrategies | None:
        return next((book.strategies for book in self.books if book.strategies), None)

    @property
    def strategy_trials(self) -> dict[str, Trial]:
        """How each of the followed strategies' orders would fare at the gate, by code."""
        return {code: trial for book in self.books for code, trial in book.strategy_trials.items()}

    def strategy_requests(self) -> dict[str, OrderRequest]:
        """Returns the followed strategies' orders by code, without those that a holding's action overrules."""

        def stands(code: str) -> bool:
            held = self.holding(code)
            return held is None or (held.basis == "strategy" and bool(held.size))

        requests = self.strategies.requests if self.strategies else {}
        return {code: request for code, request in requests.items() if stands(code)}

    def rebalancing_notes(self) -> list[Reason]:
        """Returns what the followed portfolio's orders come to, and what they leave out. Empty if it has none."""
        strategies = self.strategies
        if not (strategies and strategies.rebalancing and strategies.rebalancing.requests):
            return []
        asked, costs, unaffordable = strategies.rebalancing
        standing = self.strategy_requests()
        passing = [
            one for code, one in asked.items() if code in standing and isinstance(self.strategy_trials[code], Ticket)
        ]
        bought = [costs[one.code] for one in passing if one.side == "buy"]
        counts = {"sales": len(passing) - len(bought), "purchases": len(bought), "amount": int(sum(bought))}
        notes = [Reason("agenda.rebalances", {"strategy": strategies.by_kind["portfolio"].strategy, **counts})]
        left_out = {
            "agenda.overruled": [one for code, one in asked.items() if code not in standing],
            "agenda.refused": [one for code, one in asked.items() if code in standing and one not in passing],
        }
        for key, requests in left_out.items():
            if requests:
                amount = int(sum(costs.get(one.code, 0) for one in requests))
                notes.append(Reason(key, {"names": list_first_few([one.name for one in requests]), "amount": amount}))
        if unaffordable:
            notes.append(Reason("agenda.unaffordable", {"count": unaffordable}))
        return notes

    @cached_property
    def facts(self) -> dict[str, list[HeldFacts]]:
        """Each held stock's facts by code, one for each account that has it."""
        by_code = defaultdict(list)
        for book in self.books:
            for facts in book.holdings:
                by_code[facts.held.code].append(facts)
        return dict(by_code)

    def holdings(self) -> tuple[HeldReview, ...]:
        """Returns each stock once, with its action."""
        return tuple(map(self._decided, self.facts.values()))

    def holding(self, code: str) -> HeldReview | None:
        """Returns one stock with its action, or None if it is not held."""
        return self._decided(self.facts[code]) if code in self.facts else None

    def _decided(self, parts: Sequence[HeldFacts]) -> HeldReview:
        """Returns a stock with the most urgent of its accounts' actions, made in those that call for it."""
        rulings = {facts.held.account: facts.ruling for facts in parts}
        trial = self.strategy_trials.get(parts[0].held.code)
        if REAL not in rulings and isinstance(trial, Ticket):
            rulings[REAL] = strategy_ruling(trial)
        ruling = min(rulings.values(), key=lambda one: BY_URGENCY.index(one.action))
        trades = tuple(
            Trade(book, one.shares) for book, one in rulings.items() if one.action == ruling.action and one.shares
        )
        [held] = sum_holdings(facts.held for facts in parts)
        warnings = tuple(holding_warnings(held))
        size: Decimal = sum((trade.shares for trade in trades), ZERO)
        return HeldReview(
            **asdict(held),
            status="EXIT" if ruling.action == "exit" else "WARN" if warnings or ruling.action == "trim" else "HOLD",
            warnings=warnings,
            action=ruling.action,
            basis=ruling.basis,
            reason=ruling.reason,
            size=size,
            trades=trades,
            ratings=tuple(parts[0].ratings) if ruling.basis in JUDGED else (),
        )

    @cached_property
    def _evening(self) -> Snapshot:
        """The lake as of 20:00 on the latest session, or as of now if that hour has yet to come."""
        session = self.accounts[0].quotes.session(self.day, "KRW")
        instant = min(self.snapshot.as_of, in_seoul(session, DISCOVERY_CUTOFF))
        return self.desk.lake.snapshot(instant, self.snapshot.manifest.version)

    @cached_property
    def _resolver(self) -> Resolver:
        return resolver_of(self.snapshot)

    def dossier(self, held: Held) -> Dossier | None:
        """Returns a held stock's data as of that evening, or None if no listing has the stock."""
        if held.code not in self._dossiers:
            self._dossiers[held.code] = self._open_dossier(held)
        return self._dossiers[held.code]

    def _open_dossier(self, held: Held) -> Dossier | None:
        try:
            stock = self._resolver.find(held.code + (US_SUFFIX if held.currency == "USD" else ""))
        except BadInput:
            return None
        krx = self.desk.calendar()
        listing = listing_of(stock, self.day)
        return Dossier(
            listing, calendar_for(listing, krx).finished_session(None, self._evening.as_of), self._evening, krx
        )
