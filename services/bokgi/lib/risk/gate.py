"""The gate that every order passes, when it is proposed and again when it is approved. No model has a say in it.

Each cap leaves some room for a purchase. Sizing takes the least room, and the gate refuses what exceeds any. Orders
that are still open take up room as if they had been filled. A sale meets no cap, and the kill switch does not stop it.
"""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from bokgi.domain.calendar import DAY
from bokgi.domain.money import ZERO, to_decimal
from bokgi.lib.records.account.broker_link import difference_alert, differences_of
from bokgi.lib.records.account.quotes import Quote
from bokgi.lib.records.account.statement import Account, capital_of, last_value, own_value, risk_of
from bokgi.lib.records.account.valuation import value_of_flow
from bokgi.lib.settings import Settings
from bokgi_contracts.account.book import Currency, Fill, Held, Order, Purse, Statement, Ticket
from bokgi_contracts.core.common import Reason

# A designation lasts until it is lifted, and the filings do not always say that it has been.
DESIGNATION_DAYS = 90 * DAY
NEVER_BOUGHT = ("liquidation", "administrative", "risk")
# Its own limits take the place of the other caps.
FOR_A_PORTFOLIO = ("cash", "traded_value")


@dataclass(frozen=True)
class RiskGate:
    """The risk checks on an account's orders in one currency, on the evening of `day`.

    `halted` is the kill switch. Without `caps`, only what makes an order impossible is refused.
    """

    account: Account
    day: dt.date
    currency: Currency
    halted: bool
    caps: bool = True
    leaving_out: str | None = None
    """The order under review, which must not count against itself."""
    cash_due: Decimal = ZERO
    """From sales that will come first at the same open."""

    @property
    def limits(self) -> Settings:
        """The settings, which hold the caps."""
        return self.account.quotes.settings

    @cached_property
    def session(self) -> dt.date:
        """The latest session that had closed by `day`."""
        return self.account.quotes.session(self.day, self.currency)

    @cached_property
    def statement(self) -> Statement:
        return self.account.statement(self.day)

    @property
    def equity(self) -> Decimal:
        """The capital that the caps are shares of."""
        purse = self._purse(self.statement)
        return capital_of(purse) if purse else ZERO

    def _purse(self, statement: Statement) -> Purse | None:
        """Returns the statement's part in this gate's currency, if it has one."""
        return next((purse for purse in statement.purses if purse.currency == self.currency), None)

    @cached_property
    def _open_orders(self) -> list[Order]:
        """The open orders in this currency, with those whose fate is unknown: they may have been filled."""
        orders = self.account.orders().values()
        live = (
            order for order in orders if (order.is_open or order.state == "unknown") and order.id != self.leaving_out
        )
        return [order for order in live if order.ticket.currency == self.currency]

    def _pending_purchases(self) -> Iterator[tuple[Ticket, Decimal]]:
        """Yields each open purchase, and the share of it that has yet to be filled."""
        for order in self._open_orders:
            if order.ticket.side == "buy":
                yield order.ticket, 1 - order.filled_shares / order.ticket.shares

    def exposure(self, *, code: str | None = None, theme: str | None = None) -> Decimal:
        """Returns the value held and on order in one stock, or in one theme."""
        held = (
            own_value(item) for item in self.statement.holdings if item.code == code or (theme and item.theme == theme)
        )
        ordered = (
            ticket.amount * left
            for ticket, left in self._pending_purchases()
            if not ticket.portfolio and (ticket.code == code or (theme and ticket.theme == theme))
        )
        return sum((*held, *ordered), ZERO)

    @property
    def at_risk(self) -> Decimal:
        """What the holdings and the open purchases stand to lose at their stops."""
        held = (risk_of(item) for item in self.statement.holdings if item.currency == self.currency)
        ordered = (
            (ticket.loss_at_stop or ticket.amount) * left + self.risk_of_moving(ticket)
            for ticket, left in self._pending_purchases()
            if not ticket.portfolio
        )
        return sum((*held, *ordered), ZERO)

    @property
    def is_stressed(self) -> bool:
        """Whether the Korean market calls for smaller new positions."""
        return self.caps and self.currency == "KRW" and bool(self.account.quotes.stress(self.session))

    @property
    def knows_designations(self) -> bool:
        """Whether the lake keeps up with KRX's lists or with the filings, so that distress would be seen."""
        quotes = self.account.quotes
        has_lists = self.currency == "KRW" and quotes.has_designations(self.day)
        return has_lists or quotes.has_filings(self.currency, self.day)

    def holding(self, code: str) -> Held | None:
        return next((held for held in self.statement.holdings if held.code == code), None)

    def risk_of_moving(self, ticket: Ticket) -> Decimal:
        """Returns how much more the shares already held stand to lose once this ticket has lowered their stop."""
        held = self.holding(ticket.code)
        if held is None or ticket.stop is None or ticket.stop_before is None:
            return ZERO
        return max(last_value(held) - held.shares * ticket.stop - risk_of(held), ZERO)

    def sellable(self, code: str) -> Decimal:
        """Returns the shares that can be traded and that no open order is selling already."""
        held = sum((item.shares - item.shares_owed for item in self.statement.holdings if item.code == code), ZERO)
        selling = (order for order in self._open_orders if (order.ticket.code, order.ticket.side) == (code, "sell"))
        return held - sum((order.ticket.shares - order.filled_shares for order in selling), ZERO)

    def quote(self, code: str) -> Quote | None:
        """Returns the stock's last quote up to the gate's session, or None."""
        return self.account.quotes.latest(code, self.currency, self.session)

    def room(self, purchase: Ticket, loss_share: Decimal) -> dict[str, Decimal]:
        """Returns, by cap, the most that may be spent on a purchase that loses `loss_share` of itself at its stop."""
        if not self.caps:
            return {}
        code = purchase.code
        limits = self.limits
        equity = self.equity
        purse = self._purse(self.statement)
        quote = self.quote(code)
        fee = self.account.quotes.terms(code, self.currency).fee
        cash = (purse.cash if purse else ZERO) + self.cash_due
        if purchase.portfolio:
            sales = (order for order in self._open_orders if order.ticket.portfolio and order.ticket.side == "sell")
            cash += sum((sale.ticket.amount * (1 - sale.filled_shares / sale.ticket.shares) for sale in sales), ZERO)
        traded_value = quote.value_20d if quote and quote.value_20d else 0.0
        room = {
            "cash": cash / (1 + fee) - sum((ticket.amount * left for ticket, left in self._pending_purchases()), ZERO),
            "position": equity * limits.max_position - self.exposure(code=code),
            "heat": (equity * limits.max_heat - self.at_risk - self.risk_of_moving(purchase)) / loss_share,
            "traded_value": to_decimal(traded_value) * limits.max_traded_share,
        }
        if theme := self.account.quotes.theme(code, self.day):
            room["theme"] = equity * limits.max_theme - self.exposure(theme=theme)
        rules = FOR_A_PORTFOLIO if purchase.portfolio else room
        return {rule: max(room[rule], ZERO) for rule in rules}

    def refusals(self, ticket: Ticket) -> list[Reason]:
        """Returns every reason to refuse the ticket. With none, it may go ahead."""
        found = list(self._switch_and_price_refusals(ticket))
        if ticket.side == "sell":
            sellable = self.sellable(ticket.code)
            if ticket.shares > sellable:
                found.append(Reason("gate.shares", {"shares": f"{ticket.shares:,f}", "held": f"{sellable:,f}"}))
            return found
        found += self._purchase_refusals(ticket)
        loss_share = (ticket.loss_at_stop or ticket.amount) / ticket.amount
        for rule, room in self.room(ticket, loss_share).items():
            if ticket.amount > room:
                limit = self._cap(rule)
                amounts = {"amount": f"{ticket.amount:,.0f}", "room": f"{room:,.0f}", "currency": self.currency}
                found.append(
                    Reason(
                        f"gate.{rule}",
                        {**amounts, "limit": None if limit is None else float(limit), "theme": ticket.theme},
                    )
                )
        return found

    def _cap(self, rule: str) -> Decimal | None:
        """Returns the setting behind one of the rules of `room`. Cash has none."""
        caps = {
            "position": self.limits.max_position,
            "heat": self.limits.max_heat,
            "traded_value": self.limits.max_traded_share,
            "theme": self.limits.max_theme,
        }
        return caps.get(rule)

    def _switch_and_price_refusals(self, ticket: Ticket) -> Iterator[Reason]:
        """Yields the refusals that apply with or without caps: the kill switch, a stale price and a trading halt."""
        if self.halted and ticket.side == "buy":
            yield Reason("gate.kill_switch")
        quote = self.quote(ticket.code)
        # A seller may know of a price that the lake has not; a buyer has to wait for it.
        if ticket.side == "buy" and (quote is None or quote.date < self.session):
            yield Reason("gate.stale", {"date": str(quote.date) if quote else None, "session": str(self.session)})
        elif quote and quote.date == self.session and quote.halted:
            yield Reason("gate.halted")

    def _purchase_refusals(self, ticket: Ticket) -> Iterator[Reason]:
        """Yields the refusals of a purchase of any size: for what the stock is, and then for the account's state."""
        if not self.caps:
            return
        for difference in differences_of(self.account.entries):
            if difference.code == ticket.code:
                yield difference_alert(difference, self.account.book)
        quotes = self.account.quotes
        quote = self.quote(ticket.code)
        if quote and quote.suspect:
            yield Reason("gate.suspect")
        filings = quotes.filings(ticket.code, self.currency, self.day - DESIGNATION_DAYS, self.day)
        distress = [filing for filing in filings if filing.type == "distress"]
        if distress:
            yield Reason("gate.administrative", {"date": str(distress[-1].date), "title": distress[-1].title})
        designations = quotes.designations(ticket.code, self.session)
        yield from (one.reason for one in designations if one.kind in NEVER_BOUGHT)
        # A strategy's paper order has no limit, and shows what the strategy does.
        if ticket.limit and not ticket.forced:
            alerts = [one.reason for one in designations if one.kind == "warning"]
            if heat := [*filter(None, [quotes.overheated(ticket.code, self.session)]), *alerts]:
                yield from (*heat, Reason("gate.overheated"))
        if ticket.portfolio:
            return
        if ticket.budget and ticket.shares == 1 and ticket.amount > ticket.budget:
            yield Reason("gate.budget", {"price": f"{ticket.amount:,f}", "budget": f"{ticket.budget:,f}"})
        change = self._last_session_return()
        if change <= -self.limits.max_daily_loss:
            yield Reason("gate.daily_loss", {"change": float(change), "limit": float(self.limits.max_daily_loss)})
        sold = max(self._sale_dates(ticket), default=None)
        if sold and self.limits.cool_down_sessions:
            ends = quotes.calendar(self.currency).shift(sold, self.limits.cool_down_sessions)
            if ticket.session <= ends:
                yield Reason("gate.cool_down", {"sold": str(sold), "until": str(ends)})

    @cached_property
    def _fills(self) -> list[Fill]:
        """The account's fills, without those that were reversed."""
        return [entry for entry in self.account.in_force if isinstance(entry, Fill)]

    def _sale_dates(self, ticket: Ticket) -> Iterator[dt.date]:
        """Yields the dates of the stock's sales: those made, and those due by the time the ticket would buy."""
        fills = [fill for fill in self._fills if fill.code == ticket.code]
        yield from (fill.date for fill in fills if fill.side == "sell")
        selling = (order.ticket for order in self._open_orders if order.ticket.side == "sell")
        yield from (sale.session for sale in selling if sale.code == ticket.code)
        open_lots = {fill.lot for fill in fills} - {fill.lot for fill in fills if fill.side == "sell"}
        bought = (entry for entry in self.account.entries if isinstance(entry, Ticket) and entry.id in open_lots)
        yield from (ticket.session for lot in bought if lot.exit_date and lot.exit_date <= ticket.session)

    def _last_session_return(self) -> Decimal:
        """Returns the last session's gain or loss as a share of the capital, apart from money paid in or out."""
        previous = self.account.quotes.calendar(self.currency).shift(self.session, -1)
        before = self.account.valuation(previous)
        after = self.account.valuation(self.day)
        worth_before = before.worth(self.currency)
        capital = worth_before - min(before.ledger.cash[self.currency], ZERO)
        if capital <= 0:
            return ZERO
        flows = (flow for flow in after.ledger.flows[len(before.ledger.flows) :] if flow.currency == self.currency)
        paid_in = sum((value_of_flow(flow, self.account.quotes) for flow in flows), ZERO)
        return (after.worth(self.currency) - worth_before - paid_in) / capital
