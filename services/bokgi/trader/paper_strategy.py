"""The orders that the paper account's strategy asks for, day by day."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import replace
from typing import Protocol

from bokgi.domain import money
from bokgi.domain.portfolio import Holding, can_decide, choose_targets, is_anchor, is_decision_day, orders_for, ranked
from bokgi.domain.strategy import Portfolio, Strategy
from bokgi.lib.advice.strategies import requests_from_decision
from bokgi.lib.desk import Desk
from bokgi.lib.market.features import Market
from bokgi.lib.market.portfolios import candidates_on
from bokgi.lib.records.account.statement import Account
from bokgi.lib.records.model_book import model_book
from bokgi.lib.risk.tickets import OrderRequest
from bokgi_contracts.account.book import PaperPlan

# With which the gate or the broker says that a stock could not be sold that day, as opposed to the user's refusal.
COULD_NOT_SELL = ("gate.halted", "order.unfilled")


class Follower(Protocol):
    codes: set[str]
    """The stocks that it may ask to buy."""

    def requests(self, day: dt.date, account: Account) -> list[OrderRequest]:
        """Returns the orders for the next open, given the account at the close of `day`."""
        ...


def follower_of(plan: PaperPlan, rules: Strategy | Portfolio, market: Market, desk: Desk) -> Follower:
    """Returns what follows these rules over the market's days."""
    if isinstance(rules, Portfolio):
        return PortfolioFollower(plan, rules, market)
    return PicksFollower(plan, rules, market, desk)


class PicksFollower:
    """Buys each day's picks: the model book's, which may be the model's, or on a day without one the rules'."""

    def __init__(self, plan: PaperPlan, strategy: Strategy, market: Market, desk: Desk) -> None:
        trade = strategy.trade
        self._share = money.to_decimal(strategy.position_share)
        self._by_day: dict[dt.date, list[OrderRequest]] = {}
        for day, code in market.select(strategy).picks.select("date", "code").iter_rows():
            request = OrderRequest(code, market.names[code], "KRW", "buy", f"{plan.strategy} {day}")
            self._by_day.setdefault(day, []).append(
                replace(
                    request, hold_sessions=trade.hold_sessions, stop_loss=trade.stop_loss, target_gain=trade.target_gain
                )
            )
        self._by_day |= {
            day.date: requests_from_decision(day.decision, day.run_id, self._share)
            for day in model_book(desk.journal, plan.strategy)
            if market.first <= day.date <= market.last
        }
        self.codes = {request.code for of_day in self._by_day.values() for request in of_day}

    def requests(self, day: dt.date, account: Account) -> list[OrderRequest]:
        return [replace(request, at_open=True, share_of_equity=self._share) for request in self._by_day.get(day, ())]


class PortfolioFollower:
    """Rebalances on the account's first day and on the portfolio's own, and repeats a sale that could not be made."""

    def __init__(self, plan: PaperPlan, portfolio: Portfolio, market: Market) -> None:
        self._name = plan.strategy
        self._construction = construction = portfolio.portfolio
        self._names = market.names
        sessions = market.calendar.sessions(market.first, market.last)
        days = [day for day in sessions if day == plan.date or is_decision_day(day, construction, market.calendar)]
        self._candidates = candidates_on(days, portfolio, market) if days else {}
        self.codes: set[str] = set()
        for candidates in self._candidates.values():
            best = ranked(candidates, construction)[: construction.keep_within or construction.hold]
            self.codes |= {item.code for item in candidates if item in best or is_anchor(item, construction)}

    def requests(self, day: dt.date, account: Account) -> list[OrderRequest]:
        candidates = self._candidates.get(day)
        if candidates is None or not can_decide(candidates, self._construction):
            return list(_unsold(day, account))
        statement = account.statement(day)
        holdings = {held.code: Holding(held.shares, held.last_price or money.ZERO) for held in statement.holdings}
        targets = choose_targets(candidates, holdings, self._construction)
        sales, purchases = orders_for(targets, holdings, statement.equity)

        def request(code: str) -> OrderRequest:
            return OrderRequest(code, self._names[code], "KRW", "buy", f"{self._name} {day}", at_open=True)

        return [
            *(replace(request(code), side="sell", shares=shares) for code, shares in sales.items()),
            *(replace(request(code), amount=amount) for code, amount in purchases.items()),
        ]


def _unsold(day: dt.date, account: Account) -> Iterator[OrderRequest]:
    """Yields again each sale at today's open that a halt or a price limit prevented."""
    positions = account.ledger(day).positions
    for order in account.orders().values():
        ticket = order.ticket
        is_todays = (ticket.side, ticket.session, ticket.limit) == ("sell", day, None)
        if is_todays and ticket.code in positions and any(reason.key in COULD_NOT_SELL for reason in order.reasons):
            shares = min(ticket.shares - order.filled_shares, positions[ticket.code].shares)
            yield OrderRequest(ticket.code, ticket.name, "KRW", "sell", ticket.source, shares, at_open=True)
