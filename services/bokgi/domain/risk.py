"""The arithmetic of a trade: its costs, its prices on the tick grid, and its size for a given risk."""

import datetime as dt
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from msgspec import Struct

from bokgi.domain.errors import BadInput
from bokgi.domain.market_rules import sale_tax, tick_size
from bokgi.domain.money import ZERO
from bokgi_contracts.account.book import Currency, Side

CENT = Decimal("0.01")
STOP_RANGES = 2
MAX_SHARES = 10**10


class TradingTerms(Struct, frozen=True):
    """What it costs to trade one stock, and on which grid. Funds pay no sale tax."""

    currency: Currency
    fee: Decimal
    board: str = "KOSPI"
    is_fund: bool = False

    def _round_down(self, amount: Decimal) -> Decimal:
        """Rounds down to the won or to the cent."""
        return amount.quantize(Decimal(1) if self.currency == "KRW" else CENT, ROUND_FLOOR)

    def cash(
        self,
        side: Side,
        shares: Decimal,
        price: Decimal,
        day: dt.date,
        fee: Decimal | None = None,
        tax: Decimal | None = None,
    ) -> Decimal:
        """Returns a trade's effect on the cash, with fee and tax: negative for a purchase.

        `fee` and `tax` are the amounts actually charged, where those are known.
        """
        amount = self._round_down(shares * price)
        if fee is None:
            fee = self._round_down(amount * self.fee)
        if tax is None:
            is_taxed = side == "sell" and self.currency == "KRW" and not self.is_fund
            tax = self._round_down(amount * sale_tax(day)) if is_taxed else ZERO
        return (amount if side == "sell" else -amount) - fee - tax

    def on_tick(self, price: Decimal, day: dt.date, *, up: bool = False) -> Decimal:
        """Rounds a price down, or `up`, to the exchange's price grid."""
        if self.currency == "USD":
            tick = CENT
        elif self.is_fund:
            tick = Decimal(1 if price < 2_000 else 5)
        else:
            tick = Decimal(tick_size(float(price), day, self.board))
        return (price / tick).to_integral_value(ROUND_CEILING if up else ROUND_FLOOR) * tick

    def loss(self, shares: Decimal, entry: Decimal, stop: Decimal, day: dt.date) -> Decimal:
        """Returns the loss on buying at `entry` and selling at `stop`, costs included."""
        return -self.cash("buy", shares, entry, day) - self.cash("sell", shares, stop, day)

    def shares_for_risk(self, budget: Decimal, entry: Decimal, stop: Decimal, day: dt.date) -> Decimal:
        """Returns the most shares whose loss at the stop stays within the budget."""
        check_stop(entry, stop)
        # On so many shares the rounding of fees and tax vanishes.
        many = Decimal(10**9)
        loss_per_share = self.loss(many, entry, stop, day) / many
        shares = (budget / loss_per_share).to_integral_value(ROUND_FLOOR)
        return max(shares, ZERO)


def check_stop(entry: Decimal, stop: Decimal) -> None:
    """Raises BadInput unless the stop is above 0 and below the entry price."""
    if not 0 < stop < entry:
        raise BadInput("error.stop_not_below_entry", stop=stop, entry=entry)


def reward_to_risk(entry: Decimal, stop: Decimal, target: Decimal) -> Decimal:
    """Returns the gain to the target as a multiple of the loss to the stop.

    With the exit price as the target, this is a trade's result in R.
    """
    check_stop(entry, stop)
    return ((target - entry) / (entry - stop)).quantize(CENT)
