"""The facts on which a holding is decided, each read from the account or the lake when it is first asked for."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from bokgi.domain.holding_decision import BUYING, Ruling, ThesisCheck, forced_exit, sale
from bokgi.domain.ledger import Ledger
from bokgi.domain.limits import Caps, Cut, Stake, way_back
from bokgi.domain.money import ZERO, to_decimal
from bokgi.domain.phrases import joined, phrase
from bokgi.lib.advice.judgement import Judgement
from bokgi.lib.advice.strategies import FollowedStrategies
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.levels import levels_of
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.statement import CURRENCIES, Account, capital_of, own_value, risk_of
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

    @cached_property
    def cuts(self) -> dict[str, Cut]:
        """The sales that bring the account back under its limits, once the forced exits are made."""
        statement = self.statement
        # A lone US stock is all of the dollars, and little of the account.
        rates: dict[Currency, Decimal] = {"KRW": Decimal(1), "USD": statement.rate or ZERO}
        capital = sum((capital_of(purse) * rates[purse.currency] for purse in statement.purses), ZERO)
        if capital <= 0 or not self.knows_capital:
            return {}
        stakes = []
        for facts in self.holdings:
            held = facts.held
            if held.halted or not forced_exit(held, facts.session):
                scale = rates[held.currency] / capital
                own = held.shares - held.portfolio_shares
                trades = held.close is not None and not held.halted
                stakes.append(Stake(held.code, own, own_value(held) * scale, risk_of(held) * scale, held.theme, trades))
        settings = self.account.quotes.settings
        return way_back(stakes, Caps(settings.max_position, settings.max_theme, settings.max_heat))

    @cached_property
    def judged(self) -> set[str]:
        """The codes of the holdings whose thesis is checked: all of them, or the largest of very many."""
        in_won = {"KRW": Decimal(1), "USD": self.statement.rate or Decimal(1)}
        largest = sorted(self.statement.holdings, key=lambda held: -own_value(held) * in_won[held.currency])
        return {held.code for held in largest[:MOST_JUDGED]}

    @cached_property
    def gates(self) -> dict[Currency, RiskGate]:
        return {currency: RiskGate(self.account, self.statement.date, currency, self.halted) for currency in CURRENCIES}

    def allowed(self, purchase: OrderRequest) -> Decimal | Reason:
        """Returns the shares of the ticket that a purchase would get, or the gate's first reason to refuse it."""
        gate = self.gates[purchase.currency]
        ticket = write_ticket(purchase, gate, "")
        return next(iter(gate.refusals(ticket)), ticket.shares)


@dataclass(frozen=True)
class HeldFacts:
    """One holding of one account."""

    book: AccountFacts
    held: Held

    @property
    def session(self) -> dt.date:
        return self.book.account.quotes.session(self.book.statement.date, self.held.currency)

    @property
    def over_limit(self) -> Ruling | None:
        cut = self.book.cuts.get(self.held.code)
        return sale(self.held, "limit", Phrase((cut.reason,)), cut.shares) if cut else None

    @cached_property
    def strategy_request(self) -> OrderRequest | None:
        """What a followed strategy asks to trade of this stock."""
        strategies = self.book.strategies
        if strategies is None:
            return None
        return (strategies.rebalancing or {}).get(self.held.code) or strategies.purchases.get(self.held.code)

    @property
    def by_strategy(self) -> Ruling | None:
        """The trade that a followed strategy asks for; or to keep, if the holding is all its portfolio's."""
        held = self.held
        request = self.strategy_request
        if request is None:
            return Ruling("keep", "strategy", phrase("decide.in_portfolio")) if not own_value(held) else None
        reason = phrase("decide.rebalancing" if request.portfolio else "decide.picked_again")
        if request.side == "sell":
            return sale(held, "strategy", reason, request.shares or ZERO)
        shares = self.book.allowed(request)
        if isinstance(shares, Decimal):
            return Ruling("add", "strategy", reason, shares)
        return None if own_value(held) else Ruling("keep", "strategy", joined(reason, Phrase((shares,))))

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
        if self.held.code not in self.book.judged:
            return ThesisCheck(None, phrase("decide.too_many", limit=MOST_JUDGED))
        if self.judgement is None:
            return ThesisCheck(None, phrase("decide.unlisted"))
        review = self.judgement.review
        return ThesisCheck(review.action, review.rationale)

    @property
    def ratings(self) -> Sequence[TeamRating]:
        return self.judgement.ratings if self.judgement else ()

    def purchase(self) -> Decimal | Reason:
        """Returns the shares that bring the holding up to the most cautious team's size, or why there are none."""
        assert self.judgement
        held = self.held
        if not self.book.knows_capital:
            return Reason("decide.no_capital")
        if self.book.cuts:
            return Reason("decide.over_limits")
        equity = self.book.gates[held.currency].equity
        full = to_decimal(levels_of(self.judgement.dossier).full_size or 0) * max(equity, ZERO)
        size = full if {team.rating for team in self.ratings} & BUYING == {"BUY"} else full / 2
        if size - own_value(held) <= size * LEAST_SHARE:
            return Reason("decide.at_size")
        share = (size - own_value(held)) / equity
        return self.book.allowed(OrderRequest(held.code, held.name, held.currency, "buy", "", share_of_equity=share))
