"""One session of the paper book, by the backtest's fill rules: sales at the open, purchases, then the day's exits."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from bokgi.domain import money
from bokgi.domain.bookkeeping import orders_of, replay_entries
from bokgi.domain.broker import Balance, BrokerHolding, BrokerOrder, LiveQuote, OrderRefused, Receipt, Right
from bokgi.domain.calendar import Calendar
from bokgi.domain.fills import KRX, Bar, PlannedTrade, Trip, simulate_trade
from bokgi.domain.reversals import entries_in_force
from bokgi.trader.orders import mark_entry
from bokgi_contracts.account.book import Entry, Fill, OrderMarked, Split, Ticket
from bokgi_contracts.core.common import Reason


@dataclass
class Lot:
    """The shares of one buy order, which leave on that order's terms."""

    ticket: Ticket
    bought: Fill
    shares: Decimal


@dataclass
class PaperBroker:
    """The paper account's `Broker` on one day, which fills or drops an order at once. `halted` is the kill switch."""

    day: dt.date
    entries: list[Entry]
    """The book, to which this session's entries are added."""
    bars: Mapping[str, Sequence[Bar]]
    calendar: Calendar
    delistings: Mapping[str, dt.date]
    halted: bool
    lots: list[Lot] = field(init=False)

    def __post_init__(self) -> None:
        self.lots = self._open_lots()

    @classmethod
    def at_rest(cls, entries: Sequence[Entry], calendar: Calendar) -> "PaperBroker":
        """Returns the broker between two sessions, when it can be read and has no prices."""
        return cls(dt.date.max, list(entries), {}, calendar, {}, halted=False)

    def balance(self) -> Balance:
        """Returns the lots by stock, which are kept apart from the book's own sums."""
        holdings: dict[str, BrokerHolding] = {}
        for lot in (lot for lot in self.lots if lot.shares):
            so_far = holdings.get(lot.ticket.code, BrokerHolding(lot.ticket.name, money.ZERO, money.ZERO, money.ZERO))
            shares = so_far.shares + lot.shares
            cost = so_far.cost + lot.bought.shares * lot.bought.price
            holdings[lot.ticket.code] = BrokerHolding(so_far.name, shares, shares, cost)
        return Balance(holdings, replay_entries(self.entries).cash["KRW"])

    def orders(self, first: dt.date, last: dt.date) -> list[BrokerOrder]:
        sent = {entry.order_id for entry in self.entries if isinstance(entry, OrderMarked) and entry.mark == "sent"}
        tickets = (entry for entry in self.entries if isinstance(entry, Ticket) and entry.id in sent)
        return [self._order_of(ticket) for ticket in tickets if first <= ticket.session <= last]

    def rights(self, first: dt.date, last: dt.date) -> list[Right]:
        """Returns none: like a backtest, the paper account gets no dividends."""
        return []

    def quote(self, code: str) -> LiveQuote:
        """Returns the day's open. A stock without a bar counts as halted."""
        bar = next((bar for bar in self.bars.get(code, ()) if bar.date == self.day), None)
        earlier = [before for before in self.bars.get(code, ()) if before.date < self.day]
        if bar is None or not earlier:
            return LiveQuote(money.ZERO, money.ZERO, halted=True)
        price, base = (money.to_decimal(round(value / bar.factor)) for value in (bar.open, earlier[-1].close))
        return LiveQuote(price, base, halted=not price)

    def buyable(self, code: str) -> Decimal:
        return self.balance().cash

    def send(self, ticket: Ticket) -> Receipt:
        """Fills as much of the order as the day's bar allows, and lets the rest expire."""
        self.entries.append(mark_entry(ticket.id, "sent", self.day))
        unfilled = self._buy(ticket) if ticket.side == "buy" else self._sell(ticket)
        if unfilled:
            self.entries.append(mark_entry(ticket.id, "expired", self.day, Reason("order.unfilled", {"why": unfilled})))
        return Receipt(ticket.id)

    def cancel(self, order: BrokerOrder) -> None:
        raise OrderRefused("a paper order is over as soon as it is sent")

    def work(self) -> None:
        """Adds the day's entries: splits, exits at the open, approved orders (sales first), then the day's exits."""
        waiting = orders_of(self.entries, {"KRW": self.calendar.shift(self.day, -1), "USD": dt.date.min}).values()
        approved = [order.ticket for order in waiting if order.state == "approved" and order.ticket.session == self.day]
        trips = [(lot, self._simulate(lot.ticket)) for lot in self.lots]
        self._record_splits(trips)
        self._sell_due_lots(trips, at_open=True)
        for ticket in sorted(approved, key=lambda ticket: ticket.side == "buy"):
            if self.halted and ticket.side == "buy":
                self.entries.append(mark_entry(ticket.id, "rejected", self.day, Reason("gate.kill_switch")))
            else:
                self.send(ticket)
        self._sell_due_lots([(lot, self._simulate(lot.ticket)) for lot in self.lots], at_open=False)

    def _order_of(self, ticket: Ticket) -> BrokerOrder:
        fills = [entry for entry in self.entries if isinstance(entry, Fill) and entry.order_id == ticket.id]
        return BrokerOrder(
            date=ticket.session,
            number=ticket.id,
            code=ticket.code,
            name=ticket.name,
            side=ticket.side,
            shares=ticket.shares,
            limit=ticket.limit,
            filled_shares=sum((fill.shares for fill in fills), money.ZERO),
            filled_amount=sum((fill.shares * fill.price for fill in fills), money.ZERO),
            open_shares=money.ZERO,
        )

    def _open_lots(self) -> list[Lot]:
        """Returns the lots that still have shares, oldest first."""
        in_force = entries_in_force(self.entries)
        tickets = {entry.id: entry for entry in in_force if isinstance(entry, Ticket)}
        lots: dict[str, Lot] = {}
        for entry in in_force:
            if isinstance(entry, Fill) and entry.lot and entry.side == "buy":
                lots[entry.lot] = Lot(tickets[entry.lot], entry, entry.shares)
            elif isinstance(entry, Fill) and entry.lot:
                lots[entry.lot].shares -= entry.shares
            elif isinstance(entry, Split):
                lots[entry.id.partition("/")[0]].shares += entry.shares_added or 0
        return [lot for lot in lots.values() if lot.shares]

    def _simulate(self, ticket: Ticket, exit_date: dt.date | None = None) -> Trip:
        """Returns what has become of a ticket's purchase by today, were it due at `exit_date` or at its own."""
        bars = [bar for bar in self.bars.get(ticket.code, ()) if ticket.session <= bar.date <= self.day]
        stop_loss = ticket.stop_loss
        due = exit_date or ticket.exit_date or dt.date.max
        # A limit order's stop is a price. At the open a strategy's is a distance, and an advisory one is never sold at.
        stop = self._limit_stop(ticket) if ticket.limit and bars else None
        if stop:
            opening = bars[0].open / bars[0].factor
            if opening > stop:
                stop_loss = 1 - float(stop) / opening
            else:
                # Bought past its stop, it has its alert that evening and leaves at the first open after it.
                stop_loss = None
                due = max(self.day, min(due, self.calendar.shift(ticket.session, 1)))
        order = PlannedTrade(ticket.code, ticket.session, due, stop_loss, ticket.target_gain)
        return simulate_trade(order, bars, KRX, self.calendar, self.day, self.delistings.get(ticket.code))

    def _limit_stop(self, ticket: Ticket) -> Decimal | None:
        """Returns the ticket's stop, divided by any split at its session's open."""
        bars = [bar for bar in self.bars[ticket.code] if bar.date <= ticket.session]
        if ticket.stop is None or len(bars) < 2 or bars[-1].factor == bars[-2].factor:
            return ticket.stop
        return (ticket.stop * money.to_decimal(bars[-2].factor / bars[-1].factor)).to_integral_value()

    def _record_splits(self, trips: Sequence[tuple[Lot, Trip]]) -> None:
        """Adds a split entry for each lot whose stock was adjusted today.

        As in the backtest, a rights issue counts as a split, and fractions of a share are kept.
        """
        scaled: set[str] = set()
        for lot, trip in trips:
            if len(trip.held) > 1 and trip.held[-1].date == self.day and trip.held[-1].factor != trip.held[-2].factor:
                now, before = (
                    money.to_decimal(bar.factor / trip.held[0].factor) for bar in (trip.held[-1], trip.held[-2])
                )
                is_intact = lot.shares == lot.bought.shares * before
                added = (lot.bought.shares * now if is_intact else round(lot.shares * now / before, 12)) - lot.shares
                # The position's one stop is divided once, however many lots it has.
                ratio = Decimal(1) if lot.ticket.code in scaled else now / before
                self.entries.append(
                    Split(
                        id=f"{lot.ticket.id}/split/{self.day}",
                        date=self.day,
                        code=lot.ticket.code,
                        ratio=ratio,
                        shares_added=added,
                    )
                )
                lot.shares += added
                scaled.add(lot.ticket.code)

    def _sell_due_lots(self, trips: Sequence[tuple[Lot, Trip]], *, at_open: bool) -> None:
        """Sells the lots whose exit has come: with `at_open`, only those that leave at the open.

        A lot's exit was approved with its purchase. The kill switch does not strand it.
        """
        for lot, trip in trips:
            if lot.shares and trip.exit_date and trip.exit_price is not None and (trip.exit_at_open or not at_open):
                self._record_sale(lot, lot.shares, trip.exit_price, f"{lot.ticket.id}/exit", None, trip.outcome)

    def _record_sale(
        self, lot: Lot, shares: Decimal, price: float, fill_id: str, order_id: str | None, why: str | None
    ) -> None:
        """Adds the fill for a sale of some of a lot's shares, and takes them off the lot."""
        ticket = lot.ticket
        cash = money.proceeds_of(shares, price, self.day, KRX)
        self.entries.append(
            Fill(
                id=fill_id,
                date=self.day,
                code=ticket.code,
                name=ticket.name,
                currency="KRW",
                side="sell",
                shares=shares,
                price=money.to_decimal(price),
                cash=cash,
                order_id=order_id,
                lot=ticket.id,
                why=why,
            )
        )
        lot.shares -= shares

    def _buy(self, ticket: Ticket) -> str | None:
        """Fills a purchase and opens its lot. Returns why it could not be filled, or None if it was."""
        trip = self._simulate(ticket)
        if not trip.held:
            return trip.outcome
        price = trip.entry_price
        cash = self.buyable(ticket.code)
        if ticket.limit is None:
            shares = money.affordable_shares(ticket.amount, cash, price, KRX)
            if not shares or cash < ticket.amount * KRX.least_fill:
                return "share_above_budget" if price > ticket.amount else "no_cash"
        else:
            # A touch of the limit is no fill: others were in the queue first.
            if price > ticket.limit and trip.held[0].low / trip.held[0].factor >= ticket.limit:
                return "limit_not_reached"
            price = min(price, int(ticket.limit))
            shares = money.affordable_shares(ticket.shares * money.to_decimal(price), cash, price, KRX)
            if not shares:
                return "no_cash"
        bought = Fill(
            id=f"{ticket.id}/fill",
            date=self.day,
            code=ticket.code,
            name=ticket.name,
            currency="KRW",
            side="buy",
            shares=shares,
            price=money.to_decimal(price),
            cash=-money.cost_of(shares, price, KRX),
            stop=self._limit_stop(ticket)
            if ticket.limit
            else _stop_at_same_distance(ticket, price, self._close_before(ticket)),
            order_id=ticket.id,
            lot=ticket.id,
        )
        self.entries.append(bought)
        self.lots.append(Lot(ticket, bought, shares))
        return None

    def _close_before(self, ticket: Ticket) -> float:
        """Returns the last close before the ticket's session, as quoted."""
        bar = [bar for bar in self.bars[ticket.code] if bar.date < ticket.session][-1]
        return bar.close / bar.factor

    def _sell(self, ticket: Ticket) -> str | None:
        """Fills a sale from the oldest lots. Returns why it could not be filled in full, or None if it was."""
        left = ticket.shares
        for lot, price in self._exits_today(ticket):
            if shares := min(left, lot.shares):
                self._record_sale(lot, shares, price, f"{ticket.id}/{lot.ticket.id}", ticket.id, None)
                left -= shares
        return "limit_not_reached" if left else None

    def _exits_today(self, ticket: Ticket) -> Iterator[tuple[Lot, float]]:
        """Yields the lots that a sale can take today, oldest first, each with its price.

        That is the open, or the limit if the price rises through it.
        """
        for lot in (lot for lot in self.lots if lot.ticket.code == ticket.code):
            trip = self._simulate(lot.ticket, exit_date=self.day)
            if trip.exit_date == self.day and trip.exit_price is not None:
                limit = int(ticket.limit or 0)
                bar = trip.held[-1]
                if trip.exit_price >= limit or bar.high / bar.factor > limit:
                    yield lot, max(trip.exit_price, limit)


def _stop_at_same_distance(ticket: Ticket, price: float, close_before: float) -> Decimal | None:
    """Returns the stop for a fill at `price`: as far below it, in percent, as the ticket's was below the close.

    An order at the open keeps its stop's distance, so that a gap cannot add to the risk that the gate allowed.
    """
    if ticket.stop is None:
        return None
    return (ticket.stop * money.to_decimal(price / close_before)).to_integral_value()
