"""What a ledger's positions, claims and flows are worth on a day. A stock always has a price: its last one."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from msgspec import Struct

from bokgi.domain.ledger import Claim, Flow, Ledger, Position
from bokgi.domain.money import ZERO, round_money, to_decimal
from bokgi.lib.records.account.quotes import Quote, Quotes
from bokgi_contracts.account.book import RIGHTS, Currency, Fill
from bokgi_contracts.study.reviews import UNDATED


class LastPrice(Struct, frozen=True, gc=False):
    """A position's latest price, in today's shares. Without a `quote` it is that of the holder's own trade."""

    price: Decimal
    date: dt.date
    quote: Quote | None


@dataclass(frozen=True)
class Valuation:
    """Values the parts of a ledger at the close of `day`."""

    quotes: Quotes
    ledger: Ledger
    day: dt.date

    def last_price(self, position: Position) -> LastPrice:
        """Returns the stock's last close or, if the lake has none, the price of the position's latest trade."""
        quote = self.quotes.latest(position.code, position.currency, self.day)
        source = quote or position.fills[-1]
        # A split that the user has recorded may be later than the last price.
        step = position.step_since(source.date) if position.steps else 1
        return LastPrice(source.price if step == 1 else round(source.price / step, 4), source.date, quote)

    def of_position(self, position: Position) -> Decimal:
        return round_money(position.shares * self.last_price(position).price, position.currency)

    def of_claim(self, claim: Claim) -> Decimal:
        return claim.value(self.last_price(claim.position).price)

    def awaited(self, currency: Currency) -> Decimal:
        """Returns the worth of the open claims in this currency."""
        return sum((self.of_claim(claim) for claim in self.ledger.claims if claim.position.currency == currency), ZERO)

    def worth(self, currency: Currency) -> Decimal:
        """Returns the cash, the holdings and the open claims in this currency together."""
        positions = (position for position in self.ledger.positions.values() if position.currency == currency)
        return self.ledger.cash[currency] + sum(map(self.of_position, positions), ZERO) + self.awaited(currency)


def value_of_flow(flow: Flow, quotes: Quotes) -> Decimal:
    """Returns what a flow added to the account's worth on its day.

    Imported shares whose cost is no price of that day count at its close: what they had made or lost by then is not
    the account's doing since.
    """
    entry = flow.entry
    if not isinstance(entry, Fill) or entry.why == RIGHTS:
        return flow.amount
    if (quote := quotes.latest(entry.code, entry.currency, entry.date)) is None:
        return flow.amount
    if entry.why != UNDATED and quote.low and quote.high and quote.low <= entry.price <= quote.high:
        return flow.amount
    return round_money(entry.shares * quote.price, entry.currency)


def kospi_at_purchase(fill: Fill, quotes: Quotes) -> float | None:
    """Returns KOSPI as it stood at a purchase: at the day's open if the price was nearer to that, or else the close."""
    quote = quotes.latest(fill.code, fill.currency, fill.date)
    if fill.currency == "KRW" and fill.why != UNDATED and quote and quote.date == fill.date and quote.open:
        price = float(fill.price)
        if abs(price - quote.open) < abs(price - quote.close):
            return quotes.kospi(fill.date, at_open=True)
    return quotes.kospi(fill.date)


def kospi_at_entry(day: dt.date, purchases: Sequence[Fill], quotes: Quotes) -> float | None:
    """Returns KOSPI when money paid in on `day` went to work: at that day's first purchase, or else at its close."""
    first = next((fill for fill in purchases if fill.date == day), None)
    return kospi_at_purchase(first, quotes) if first else quotes.kospi(day)


def value_in_kospi(flows: Sequence[Flow], purchases: Sequence[Fill], day: dt.date, quotes: Quotes) -> Decimal | None:
    """Returns what these flows of won would be worth on `day`, had each gone into KOSPI.

    None if there are none, or if the lake lacks the index on any of the days.
    """
    now = quotes.kospi(day)
    if not flows or not now:
        return None
    total = ZERO
    for flow in flows:
        then = kospi_at_entry(flow.entry.date, purchases, quotes)
        if not then:
            return None
        total += value_of_flow(flow, quotes) * to_decimal(now) / to_decimal(then)
    return round_money(total, "KRW")
