"""The facts on which a holding is decided, each read from the account or the lake when it is first asked for."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from bokgi.domain.holding_decision import BUYING, Ruling, ThesisCheck, decide, forced_exit, sale
from bokgi.domain.ledger import Ledger
from bokgi.domain.limits import Caps, Cut, Stake, way_back
from bokgi.domain.money import ZERO, to_decimal
from bokgi.domain.phrases import joined, phrase
from bokgi.lib.advice.judgement import Judgement
from bokgi.lib.advice.strategies import FollowedStrategies
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.levels import levels_of
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.statement import Account, capital_of, own_value, risk_of
from bokgi.lib.risk.gate import RiskGate
from bokgi.lib.risk.tickets import LEAST_SHARE, OrderRequest, write_ticket
from bokgi_contracts.account.book import Currency, Fill, Held, Statement, TeamRating, Ticket, Transfer
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.reviews import UNDATED

# After a trim, the same worry calls for no other for this long.
TRIM_LASTS_SESSIONS = 20
SETTLING_SESSIONS = 5
# Reading a stock takes about a third of a second, and a run has a deadline.
MOST_JUDGED = 150
Trial = Ticket | Reason
"""The ticket that a request would get, or the gate's first reason to refuse it."""


@dataclass(frozen=True)
class AccountFacts:
    """One real account on a day. Only the first follows strategies, and `halted` is the kill switch."""

    desk: Desk
    account: Account
    statement: Statement
    halted: bool
    strategies: FollowedStrategies | None
    dossier_of: Callable[[Held], Dossier | None]

    @cached_property
    def ledger(self) -> Ledger:
        return self.account.ledger(self.statement.date)

    @cached_property
    def holdings(self) -> list["HeldFacts"]:
        return [HeldFacts(self, held) for held in self.statement.holdings]

    @property
    def knows_capital(self) -> bool:
        """Whether any cash is on record. A list of holdings alone may be a small part of what the user has."""
        return any(isinstance(entry, Transfer) for entry in self.account.in_force)

    def _in_won(self, amount: Decimal, currency: Currency) -> Decimal:
        """Returns an amount in won. Without a rate, dollars are left out."""
        return amount if currency == "KRW" else amount * (self.statement.rate or ZERO)

    @cached_property
    def cuts(self) -> dict[str, Cut]:
        """The sales that bring the account back under its limits, once the forced exits are made.

        What cannot be sold is left out, or everything else would have to go in its place.
        """
        # A lone US stock is all of the dollars, and little of the account.
        capital = sum((self._in_won(capital_of(purse), purse.currency) for purse in self.statement.purses), ZERO)
        if capital <= 0 or not self.knows_capital:
            return {}
        stakes = []
        for facts in self.holdings:
            held = facts.held
            if held.close is not None and not held.halted and not forced_exit(held, facts.next_session):
                weight = self._in_won(own_value(held), held.currency) / capital
                risk = self._in_won(risk_of(held), held.currency) / capital
                stakes.append(Stake(held.code, held.shares - held.portfolio_shares, weight, risk, held.theme))
        settings = self.account.quotes.settings
        return way_back(stakes, Caps(settings.max_position, settings.max_theme, settings.max_heat))

    @cached_property
    def judged(self) -> set[str]:
        """The codes of the holdings whose thesis is checked: all of them, or the largest of very many."""
        largest = sorted(self.statement.holdings, key=lambda held: -self._in_won(own_value(held), held.currency))
        return {held.code for held in largest[:MOST_JUDGED]}

    @cached_property
    def strategy_trials(self) -> dict[str, Trial]:
        """How each of the followed strategies' orders would fare, by code, when they are written in turn."""
        selling = {facts.held.code for facts in self.holdings if forced_exit(facts.held, facts.next_session)}
        trials: dict[str, Trial] = {}
        for code, request in self.strategies.requests.items() if self.strategies else ():
            if request.side == "sell" or not (code in selling or code in self.cuts):
                trials[code] = self.try_order(request, list(trials.values()))
        return trials

    def try_order(self, request: OrderRequest, earlier: Sequence[Trial]) -> Trial:
        """Returns how a request would fare after the day's earlier ones, which take up room under the same caps."""
        pending = [trial for trial in earlier if isinstance(trial, Ticket)]
        account = self.account.with_entries([*self.account.entries, *pending])
        gate = RiskGate(account, self.statement.date, request.currency, self.halted)
        ticket = write_ticket(request, gate, f"trial/{request.code}")
        return next(iter(gate.refusals(ticket)), ticket)


@dataclass(frozen=True)
class HeldFacts:
    """One holding of one account."""

    book: AccountFacts
    held: Held

    @cached_property
    def ruling(self) -> Ruling:
        return decide(self)

    @property
    def session(self) -> dt.date:
        return self.book.account.quotes.session(self.book.statement.date, self.held.currency)

    @property
    def next_session(self) -> dt.date:
        return self.book.account.quotes.calendar(self.held.currency).shift(self.session, 1)

    @property
    def over_limit(self) -> Ruling | None:
        cut = self.book.cuts.get(self.held.code)
        return sale(self.held, "limit", Phrase((cut.reason,)), cut.shares) if cut else None

    @property
    def by_strategy(self) -> Ruling | None:
        """The trade that a followed strategy asks for; or to keep, if the holding is all its portfolio's."""
        held = self.held
        trial = self.book.strategy_trials.get(held.code)
        if isinstance(trial, Ticket):
            ruling = strategy_ruling(trial)
            return sale(held, ruling.basis, ruling.reason, trial.shares) if trial.side == "sell" else ruling
        if own_value(held):
            return None
        refusal = Phrase((trial,) if trial else ())
        return Ruling("keep", "strategy", joined(phrase("decide.in_portfolio"), refusal))

    def _fills_of_last(self, sessions: int) -> list[Fill]:
        """Returns the holding's trades of the last so many sessions. An import without a date is no trade."""
        since = self.book.account.quotes.calendar(self.held.currency).shift(self.session, -sessions)
        fills = self.book.ledger.positions[self.held.code].fills
        return [fill for fill in fills if fill.date > since and fill.why != UNDATED]

    @property
    def was_just_traded(self) -> bool:
        return bool(self._fills_of_last(SETTLING_SESSIONS))

    @property
    def trimmed_on(self) -> dt.date | None:
        sales = (fill.date for fill in self._fills_of_last(TRIM_LASTS_SESSIONS) if fill.side == "sell")
        return max(sales, default=None)

    @cached_property
    def judgement(self) -> Judgement | None:
        """The stock's analysis, unless no listing knows the stock."""
        book = self.book
        if (dossier := book.dossier_of(self.held)) is None:
            return None
        position = book.ledger.positions[self.held.code]
        tickets = (entry for entry in book.account.entries if isinstance(entry, Ticket))
        ticket = next((ticket for ticket in tickets if ticket.id == position.fills[0].order_id), None)
        return Judgement(book.desk, self.held, position, ticket, dossier)

    @property
    def thesis(self) -> ThesisCheck:
        if self.judgement is None:
            return ThesisCheck(None, phrase("decide.unlisted"))
        if self.held.code not in self.book.judged:
            return ThesisCheck(None, phrase("decide.too_many", limit=MOST_JUDGED))
        review = self.judgement.review
        return ThesisCheck(review.action, review.rationale)

    @property
    def ratings(self) -> Sequence[TeamRating]:
        return self.judgement.ratings if self.judgement else ()

    @property
    def purchase(self) -> Decimal | Reason:
        return self._addition.shares if isinstance(self._addition, Ticket) else self._addition

    @cached_property
    def _addition(self) -> Trial:
        """The purchase that brings the holding up to the more cautious team's size, after the day's other ones."""
        assert self.judgement
        book = self.book
        held = self.held
        if not book.knows_capital:
            return Reason("decide.no_capital")
        if book.cuts:
            return Reason("decide.over_limits")
        equity = next(capital_of(purse) for purse in book.statement.purses if purse.currency == held.currency)
        full = to_decimal(levels_of(self.judgement.dossier).full_size or 0) * max(equity, ZERO)
        size = full if {team.rating for team in self.ratings} & BUYING == {"BUY"} else full / 2
        if size - own_value(held) <= size * LEAST_SHARE:
            return Reason("decide.at_size")
        before = book.holdings[: book.statement.holdings.index(held)]
        added = [facts._addition for facts in before if facts.ruling[:2] == ("add", "opinions")]
        share = (size - own_value(held)) / equity
        request = OrderRequest(held.code, held.name, held.currency, "buy", "", share_of_equity=share)
        return book.try_order(request, [*book.strategy_trials.values(), *added])


def strategy_ruling(ticket: Ticket) -> Ruling:
    """Returns a followed strategy's order as an addition to a holding."""
    reason = phrase("decide.rebalancing" if ticket.portfolio else "decide.picked_again")
    return Ruling("add", "strategy", reason, ticket.shares)
