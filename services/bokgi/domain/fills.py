"""What becomes of a pick: the one fill function, for the backtest and the model book alike.

Daily bars do not show the order of a day's moves. Where a bar touches both the stop and the target, the
stop is taken to have come first.
"""

import datetime as dt
import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Literal, NamedTuple

from msgspec import Struct

from bokgi.domain.calendar import DAY, Calendar
from bokgi.domain.market_rules import price_limits, sale_tax, tick_size

# A stock with no bar for this long is taken as delisted, even if the listing does not say so.
DELISTED_AFTER = dt.timedelta(days=30)
NoFill = Literal["halted_at_entry", "no_bar_at_entry", "locked_at_entry"]
Outcome = Literal["open", "exited", "stopped", "target_hit", "delisted"] | NoFill


class FillRules(Struct, frozen=True):
    """The costs and constraints under which trades are simulated. The defaults are those of KRX."""

    fee: Decimal = Decimal("0.00015")
    flat_sale_tax: Decimal | None = None
    slippage: float = 0.001
    whole_units: bool = True
    """Whole shares, prices on ticks, and money in whole won."""
    price_limits: bool = True
    settles_delistings: bool = True
    least_fill: Decimal = Decimal("0.25")
    """Of a pick's budget. Left-over cash would otherwise buy crumbs that count as whole trades."""

    def tax_on(self, day: dt.date) -> Decimal:
        """Returns the tax on a sale that day, as a share of its proceeds."""
        return sale_tax(day) if self.flat_sale_tax is None else self.flat_sale_tax


KRX = FillRules()
SIMPLE = FillRules(
    flat_sale_tax=Decimal("0.002"),
    slippage=0,
    whole_units=False,
    price_limits=False,
    least_fill=Decimal(0),
)
RULES = {"krx": KRX, "simple": SIMPLE}


class Bar(NamedTuple):
    """One stock's session in adjusted prices. Dividing a price by `factor` gives won as quoted that day."""

    date: dt.date
    market: str
    open: float
    high: float
    low: float
    close: float
    ret: float
    halted: bool
    factor: float


class PlannedTrade(NamedTuple):
    """A trade to simulate: bought at the open of `entry_date`, and sold at the open of `exit_date` at the latest.

    The stop and the target are distances from the entry day's open.
    """

    code: str
    entry_date: dt.date
    exit_date: dt.date
    stop_loss: float | None = None
    target_gain: float | None = None


class Trip(NamedTuple):
    """What became of a simulated trade.

    `held` has its bars, and is empty if it was never bought. Prices are in won as quoted on their own day.
    """

    outcome: Outcome
    held: tuple[Bar, ...] = ()
    entry_price: float = math.nan
    exit_date: dt.date | None = None
    exit_price: float | None = None
    exit_at_open: bool = True

    @property
    def split_ratio(self) -> float:
        """How many shares one share bought has become."""
        return self.held[-1].factor / self.held[0].factor

    @property
    def gross_return(self) -> float | None:
        """The return before fees and tax, or None if it has not been sold."""
        return None if self.exit_price is None else self.exit_price * self.split_ratio / self.entry_price - 1

    def net_return(self, rules: FillRules) -> float | None:
        """Returns the return after fees and tax, or None if it has not been sold."""
        if self.gross_return is None or self.exit_date is None:
            return None
        after_costs = float((1 - rules.fee - rules.tax_on(self.exit_date)) / (1 + rules.fee))
        return (1 + self.gross_return) * after_costs - 1


def simulate_trade(
    order: PlannedTrade,
    bars: Iterable[Bar],
    rules: FillRules,
    calendar: Calendar,
    today: dt.date,
    delisting_date: dt.date | None = None,
) -> Trip:
    """Simulates one trade: buys at the entry day's open or not at all, then sells at a stop, target or exit date.

    `bars` are the stock's, from the entry date up to `today`. A sale that a locked limit prevents is made at the next
    open that allows it. A delisted stock is settled at its last close.
    """
    remaining = iter(bars)
    bar = next(remaining, None)
    if bar is None:
        return Trip("no_bar_at_entry")
    entry_price = price_at_open(bar, order.entry_date, rules, buying=True)
    if isinstance(entry_price, str):
        return Trip(entry_price)

    stop = bar.open * (1 - order.stop_loss) if order.stop_loss else -math.inf
    target = bar.open * (1 + order.target_gain) if order.target_gain else math.inf
    held: list[Bar] = []
    exit_reason: Outcome | None = None
    while bar is not None:
        held.append(bar)
        if not bar.halted and (sale := _exit_on(bar, order.exit_date, stop, target, exit_reason)):
            exit_reason, level = sale
            if not _is_limit_locked(bar, rules, buying=False):
                is_limit_order = exit_reason == "target_hit"
                price = _fill_price(level, bar, rules, 0 if is_limit_order else -rules.slippage)
                return Trip(exit_reason, tuple(held), entry_price, bar.date, price, exit_at_open=level == bar.open)
        last = bar
        bar = next(remaining, None)
        # What a later bar shows must not undo a settlement that was due before it.
        may_be_gone = bar is None or bar.date > last.date + DELISTED_AFTER or delisting_date is not None
        if rules.settles_delistings and may_be_gone:
            settled_on = settlement_day(last.date, delisting_date, calendar)
            if settled_on <= today and (bar is None or settled_on < bar.date):
                return Trip("delisted", tuple(held), entry_price, settled_on, settlement_price(last, rules))
    return Trip("open", tuple(held), entry_price)


def price_at_open(bar: Bar, day: dt.date, rules: FillRules, *, buying: bool) -> float | NoFill:
    """Returns the price of an order at the open of `day`, given the stock's latest bar, or why it is not filled."""
    if bar.date != day:
        return "no_bar_at_entry"
    if bar.halted:
        return "halted_at_entry"
    if _is_limit_locked(bar, rules, buying=buying):
        return "locked_at_entry"
    return _fill_price(bar.open, bar, rules, rules.slippage if buying else -rules.slippage)


def settlement_day(last: dt.date, delisting_date: dt.date | None, calendar: Calendar) -> dt.date:
    """Returns the session on which a stock whose last bar is of `last` is known to be gone."""
    silent_until = last + DELISTED_AFTER
    known = delisting_date if delisting_date and last < delisting_date < silent_until else silent_until
    return calendar.shift(known - DAY, 1)


def settlement_price(last: Bar, rules: FillRules) -> float:
    """Returns the price at which a delisted stock is settled: its last close."""
    return _fill_price(last.close, last, rules, 0)


def _exit_on(
    bar: Bar, due: dt.date, stop: float, target: float, pending: Outcome | None
) -> tuple[Outcome, float] | None:
    """Returns why and at what adjusted price this bar sells, or None if it does not.

    `pending` is the reason for an earlier sale that could not be made. A gap through a level fills at the open, not
    at the level.
    """
    if pending:
        return pending, bar.open
    if bar.date >= due:
        return "exited", bar.open
    if bar.open >= target:
        return "target_hit", bar.open
    if bar.low <= stop:
        return "stopped", min(bar.open, stop)
    return ("target_hit", target) if bar.high >= target else None


def _is_limit_locked(bar: Bar, rules: FillRules, *, buying: bool) -> bool:
    """Returns whether the stock stayed all day at the price limit, where a new order would wait in vain."""
    if not rules.price_limits or bar.high != bar.low:
        return False
    price = round(bar.close / bar.factor)
    base = price / (1 + bar.ret)
    # After a split the base is known only through the rounded change, but it lies on a tick.
    tick = tick_size(base, bar.date, bar.market)
    lower, upper = price_limits(max(round(base / tick) * tick, 1), bar.date, bar.market)
    return price == (upper if buying else lower) and bar.ret != 0


def _fill_price(level: float, bar: Bar, rules: FillRules, slippage: float) -> float:
    """Returns the price in won at which an adjusted `level` fills, after slippage and within the day's range."""
    price = level / bar.factor * (1 + slippage)
    low = bar.low / bar.factor
    high = bar.high / bar.factor
    if not rules.whole_units:
        return round(min(max(price, low), high), 6)
    tick = tick_size(price, bar.date, bar.market)
    return min(max(round(price / tick) * tick, round(low)), round(high))
