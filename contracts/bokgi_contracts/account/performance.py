"""How an account has done, in won, with dollars converted at each day's rate."""

import datetime as dt
from decimal import Decimal

from msgspec import Struct

from bokgi_contracts.account.book import Currency


class Returns(Struct, frozen=True, kw_only=True):
    """A return over the whole period, both ways. The annual rates are null until the period is a year long."""

    time_weighted: float | None
    """Each day's return compounded, so that the timing of deposits has no effect."""
    money_weighted: float | None
    """The one rate at which the deposits and withdrawals grow into what there is now."""
    annual_time_weighted: float | None
    annual_money_weighted: float | None


class CurvePoint(Struct, frozen=True, kw_only=True):
    """One evening. `growth` is what 1 has become, time-weighted. Like `kospi`, it leaves out dividends."""

    date: dt.date
    worth: Decimal
    paid_in: Decimal
    growth: float
    kospi: float | None


class IndustryWeight(Struct, frozen=True, kw_only=True):
    """The holdings of one industry, as a share of all holdings. `industry` is null where the listing gives none."""

    industry: str | None
    value: Decimal
    weight: float


class YearResult(Struct, frozen=True, kw_only=True):
    """What one calendar year brought in one currency."""

    year: int
    currency: Currency
    realised: Decimal
    dividends: Decimal
    """Before `withheld`."""
    withheld: Decimal
    other: Decimal
    """Interest after tax, less the fees and taxes that belong to no trade."""


class Performance(Struct, frozen=True, kw_only=True):
    """An account's profit and returns from its first entry, on `since`, to `date`."""

    since: dt.date
    date: dt.date
    day_since: dt.date
    """The close that `profit_day` is measured from: the one before the latest that the lake has."""
    profit_day: Decimal
    profit_month: Decimal
    profit_year: Decimal
    returns: Returns
    returns_without_dividends: Returns
    kospi: Returns | None
    """Of the same deposits and withdrawals in the index, which has no dividends. Null if the lake lacks its days."""
    dollars_left_out: bool
    """The account has had dollars on a day for which the lake has no rate, so these figures are of its won alone."""
    industries: tuple[IndustryWeight, ...]
    years: tuple[YearResult, ...]
    curve: tuple[CurvePoint, ...]


class Contribution(Struct, frozen=True, kw_only=True):
    """What one stock made or lost in a period, in won. `change` is its price's, if it was held throughout."""

    code: str
    name: str
    profit: Decimal
    change: float | None


class Period(Struct, frozen=True, kw_only=True):
    """What the accounts made from the evening of `since` to that of `until`, in won.

    A Seoul evening knows only New York's night before, so the profit in dollars runs a day behind.
    """

    since: dt.date
    until: dt.date
    worth: Decimal
    profit: Decimal
    change: float | None
    kospi: float | None
    causes: tuple[Contribution, ...]
    """Largest first, whichever way it went."""
    other: Decimal
    """The rest of `profit`: interest, charges, and the rate's effect on dollars in cash."""
    unpriced: tuple[str, ...]
    """The names of the holdings whose latest close the lake lacks, so that their move is missing from `profit`."""
    dollars_left_out: bool
    has_dollars: bool = False
