"""What the followed strategies ask of the first account on a session."""

import datetime as dt
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from bokgi.domain.calendar import DAY
from bokgi.domain.money import ZERO, to_decimal
from bokgi.domain.portfolio import Holding, can_decide, choose_targets, is_decision_day, orders_for
from bokgi.domain.strategy import Portfolio, Rules, Strategy, StrategyKind
from bokgi.lib.desk import Desk
from bokgi.lib.market.completeness import first_incomplete_session
from bokgi.lib.market.decisions import decision_by_rule
from bokgi.lib.market.features import Market
from bokgi.lib.market.portfolios import candidates_on
from bokgi.lib.records.account.statement import Account, capital_of
from bokgi.lib.records.following import Followed, followed, readable_rules
from bokgi.lib.records.model_book import model_book
from bokgi.lib.risk.tickets import OrderRequest
from bokgi_contracts.account.book import Side, Statement
from bokgi_contracts.discovery.results import Decision


class Rebalancing(NamedTuple):
    """A portfolio's orders by code, sales first, with what each purchase costs at the close."""

    requests: dict[str, OrderRequest]
    costs: dict[str, Decimal]
    unaffordable: int
    """How many of its stocks get no share, as one costs more than their weight allows."""


def portfolio_holdings(statement: Statement) -> dict[str, Holding]:
    """Returns the shares that the followed portfolio has bought, with their prices."""
    owned = (held for held in statement.holdings if held.portfolio_shares)
    return {held.code: Holding(held.portfolio_shares, held.last_price or ZERO) for held in owned}


def portfolio_equity(account: Account, statement: Statement, capital: Decimal | None) -> Decimal:
    """Returns the followed portfolio's capital with its profit since. Without a capital, it has all the free cash."""
    invested = sum((shares * price for shares, price in portfolio_holdings(statement).values()), ZERO)
    if capital is None:
        return invested + max(statement.cash, ZERO)
    return invested + capital + account.ledger(statement.date).portfolio_cash


def requests_from_decision(decision: Decision, source: str, share_of_equity: Decimal) -> list[OrderRequest]:
    """Returns a request to buy each pick of a day's decision, on the decision's terms and at this size."""
    return [
        OrderRequest(
            pick.code,
            pick.name,
            "KRW",
            "buy",
            source,
            hold_sessions=decision.hold_sessions,
            stop_loss=decision.stop_loss,
            target_gain=decision.target_gain,
            share_of_equity=share_of_equity,
            strategy=decision.strategy,
        )
        for pick in decision.picks
    ]


def pick_share(strategy: Strategy, capital: Decimal | None, equity: Decimal) -> Decimal:
    """Returns the share of the account's equity for one pick: what its backtest takes, of the capital given to it."""
    return to_decimal(strategy.position_share) * (capital / equity if capital and equity > 0 else 1)


@dataclass(frozen=True)
class FollowedStrategies:
    """The followed strategies at the close of `session`. `decision` is the day's, while its run is still open."""

    desk: Desk
    account: Account
    statement: Statement
    session: dt.date
    decision: Decision | None = None

    @cached_property
    def by_kind(self) -> dict[StrategyKind, Followed]:
        return followed(self.desk, self.account.in_force)

    def _rules(self, kind: StrategyKind) -> Strategy | Portfolio | None:
        return readable_rules(self.desk, self.by_kind[kind].strategy) if kind in self.by_kind else None

    @cached_property
    def requests(self) -> dict[str, OrderRequest]:
        """Every order that they ask for, by code, in the order in which they are written. A stock gets one."""
        rebalancing = self.rebalancing.requests if self.rebalancing else {}
        return rebalancing | {code: request for code, request in self.purchases.items() if code not in rebalancing}

    @cached_property
    def purchases(self) -> dict[str, OrderRequest]:
        """The daily strategy's picks, by code: the model book's or, until the day has been run, its rules'."""
        strategy = self._rules("picks")
        if not isinstance(strategy, Strategy):
            return {}
        name, capital = self.by_kind["picks"]
        decision = self.decision
        source = f"{name} {self.session}"
        if decision is None and (book := model_book(self.desk.journal, name, self.session + DAY, self.session)):
            decision = book[0].decision
            source = book[0].run_id
        if decision is None and (market := self._market(strategy)):
            decision = decision_by_rule(name, strategy, market)
        if decision is None:
            return {}
        share = pick_share(strategy, capital, capital_of(self.statement.purses[0]))
        return {request.code: request for request in requests_from_decision(decision, source, share)}

    @cached_property
    def portfolio(self) -> Portfolio | None:
        rules = self._rules("portfolio")
        return rules if isinstance(rules, Portfolio) else None

    def decision_day(self, step: int) -> dt.date:
        """Returns the portfolio's latest decision day for a step of -1, or its next for 1. Either may be today."""
        assert self.portfolio
        calendar = self.account.quotes.krx
        day = self.session
        while not is_decision_day(day, self.portfolio.portfolio, calendar):
            day = calendar.shift(day, step)
        return day

    @cached_property
    def is_rebalancing_due(self) -> bool:
        """Whether the portfolio has made no trade since its latest decision day, or has nothing yet."""
        if self.portfolio is None:
            return False
        traded_on = self.account.ledger(self.statement.date).rebalanced_on
        return not (portfolio_holdings(self.statement) and traded_on and traded_on > self.decision_day(-1))

    @cached_property
    def rebalancing(self) -> Rebalancing | None:
        """The portfolio's orders. None if they are due and the lake lacks the data for them."""
        portfolio = self.portfolio
        if portfolio is None or not self.is_rebalancing_due:
            return Rebalancing({}, {}, 0)
        market = self._market(portfolio)
        candidates = candidates_on([self.session], portfolio, market).get(self.session) if market else None
        if market is None or candidates is None or not can_decide(candidates, portfolio.portfolio):
            return None
        name, capital = self.by_kind["portfolio"]
        holdings = portfolio_holdings(self.statement)
        targets = choose_targets(candidates, holdings, portfolio.portfolio)
        sales, amounts = orders_for(targets, holdings, portfolio_equity(self.account, self.statement, capital))
        closes = {target.candidate.code: to_decimal(target.candidate.close) for target in targets}
        purchases = {code: amount // closes[code] for code, amount in amounts.items()}
        sides: dict[Side, dict[str, Decimal]] = {"sell": sales, "buy": purchases}
        requests = {
            code: OrderRequest(
                code, market.names[code], "KRW", side, f"{name} {self.session}", shares, strategy=name, portfolio=True
            )
            for side, orders in sides.items()
            for code, shares in orders.items()
            if shares
        }
        costs = {code: shares * closes[code] for code, shares in purchases.items()}
        return Rebalancing(requests, costs, len(closes.keys() - holdings.keys() - requests.keys()))

    def _market(self, rules: Rules) -> Market | None:
        """Returns the session's market as its evening knew it, or None if the lake lacks that session."""
        quotes = self.account.quotes
        evening = self.desk.snapshot(self.session, quotes.snapshot.manifest.version)
        snapshot = min(evening, quotes.snapshot, key=lambda one: one.as_of)
        if first_incomplete_session(snapshot, [quotes.krx.shift(self.session, -1), self.session]):
            return None
        return Market.of(snapshot, quotes.krx, self.session, self.session, [rules.universe])
