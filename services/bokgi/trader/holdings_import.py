"""Adding shares that were bought before the book began: all of a list, or none of it."""

import dataclasses
import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from bokgi.domain.calendar import DAY, FIRST_YEAR, SEOUL
from bokgi.domain.errors import BadInput, sentence
from bokgi.domain.money import round_money
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.statement import Account
from bokgi.trader.entries import Trade, checked_fill
from bokgi.trader.imports import (
    WON_FOR_DOLLARS,
    Imported,
    ImportOptions,
    RowProblems,
    import_into,
    import_refusal,
    is_in_won,
)
from bokgi_contracts.account.book import Currency, Fill
from bokgi_contracts.core.common import Reason
from bokgi_contracts.study.reviews import UNDATED

# A cost so many times the price, or so small a part of it, is more often in another unit or currency than true.
IMPLAUSIBLE = 30
# Few US shares cost this many dollars, and many cost this many won.
MAY_BE_WON = 1_000


@dataclass(frozen=True)
class Holding:
    """One row of a list of holdings. `place` is its row in the file, and `cost` what all its shares cost."""

    place: int
    code: str
    name: str
    currency: Currency
    shares: Decimal
    price: Decimal
    cost: Decimal
    stop: Decimal | None
    bought: dt.date | None
    rate: Decimal | None
    """The won that a dollar is worth, if the file says."""
    marked_won: bool
    """The file says that the cost is in won. It may be so without saying."""


def record_holdings(holdings: Sequence[Holding], options: ImportOptions, desk: Desk) -> Imported:
    """Adds the holdings to the book. Raises BadInput, and adds none, if any row is wrong."""
    day = options.day or desk.clock().astimezone(SEOUL).date()

    def plan(account: Account) -> Imported:
        account.quotes.load_korean(item.code for item in holdings if item.currency == "KRW")
        own = []
        with RowProblems() as problems:
            for holding in holdings:
                with problems.of_row(holding.place):
                    own.append(_in_own_currency(holding, account, day, options))
        _refuse_repeats(own, account, day, options)
        fills = []
        with RowProblems() as problems:
            for number, holding in enumerate(own):
                with problems.of_row(holding.place):
                    fills.append(_fill_for(holding, account.next_id(number), account, day, options))
        return Imported("holdings", fills, list(_notes(holdings, fills, account)))

    earliest = min(day, *(item.bought or day for item in holdings))
    return import_into(desk, options, max(earliest, dt.date(FIRST_YEAR, 1, 1)), plan)


def _in_own_currency(holding: Holding, account: Account, day: dt.date, options: ImportOptions) -> Holding:
    """Returns the holding, with a US stock's cost in won turned into dollars at the file's rate."""
    if holding.currency == "KRW":
        return holding
    quote = account.quotes.latest(holding.code, "USD", day)
    if not holding.marked_won and not is_in_won(holding.price, quote):
        if quote is None and holding.price >= MAY_BE_WON and not options.force:
            raise BadInput("error.holdings_cost_unclear", name=holding.name, price=holding.price)
        return holding
    if not holding.rate or holding.rate <= WON_FOR_DOLLARS:
        raise BadInput("error.holdings_cost_in_won", name=holding.name, price=holding.price)
    price = Decimal(f"{round(holding.price / holding.rate, 4).normalize():f}")
    return dataclasses.replace(holding, price=price, cost=holding.cost / holding.rate)


def _refuse_repeats(holdings: Sequence[Holding], account: Account, day: dt.date, options: ImportOptions) -> None:
    """Raises BadInput if a row has been imported before, is held already, or repeats another row.

    It goes by what the rows say and not by the file's bytes, which change whenever it is saved.
    """
    earlier = [entry for entry in account.in_force if isinstance(entry, Fill) and entry.brought_in]
    twins = {item.place: fill.id for item in holdings for fill in earlier if _is_same_holding(item, fill)}
    if len(twins) == len(holdings):
        ids = ", ".join(list(twins.values())[:20])
        raise import_refusal([sentence("error.holdings_all_imported", ids=ids)])
    held = {*account.ledger(day).positions, *account.ledger().positions}
    problems = []
    seen: dict[object, int] = {}
    for item in holdings:
        row = {"row": item.place, "name": item.name}
        first = seen.setdefault((item.code, item.shares, item.price, item.bought), item.place)
        if item.place in twins:
            problems.append(sentence("error.holdings_row_imported", **row, id=twins[item.place]))
        elif item.code in held and not options.add:
            problems.append(sentence("error.holdings_row_held", **row))
        elif first != item.place and not options.add:
            problems.append(sentence("error.holdings_row_repeated", **row, first=first))
    if problems:
        raise import_refusal(problems)


def _is_same_holding(holding: Holding, fill: Fill) -> bool:
    """Returns whether a row is this imported fill again. One file may round an average that another gives in full."""
    unit = 1 if fill.currency == "KRW" else Decimal("0.01")
    return (holding.code, holding.shares) == (fill.code, fill.shares) and abs(holding.price - fill.price) < unit


def _fill_for(holding: Holding, fill_id: str, account: Account, day: dt.date, options: ImportOptions) -> Fill:
    """Returns the checked entry for one row.

    It has the purchase date, unless there is none or a split has come since: then it has the latest session.
    """
    quotes = account.quotes
    code = holding.code
    currency = holding.currency
    calendar = quotes.calendar(currency)
    bought = holding.bought
    session = calendar.shift(min(day, quotes.snapshot.as_of.astimezone(calendar.zone).date()) + DAY, -1)
    if bought and not dt.date(FIRST_YEAR, 1, 1) <= bought <= day:
        raise BadInput("error.holdings_date_out_of_range", bought=bought, day=day, year=FIRST_YEAR)
    # The list's shares and cost are those after any split, which the book would apply again to an earlier entry.
    since = (action for action in quotes.actions(code, currency) if bought and bought < action.date <= session)
    dated = bought is not None and all(action.kind == "reopening" for action in since)
    date = bought if bought and dated else session
    trade = Trade(
        code,
        holding.name,
        currency,
        "buy",
        holding.shares,
        holding.price,
        date,
        holding.stop,
        force=options.force or not dated,
        # More of a stock that is held has been confirmed already.
        separate=options.add,
    )
    fill = checked_fill(trade, fill_id, account)
    last = quotes.latest(code, currency, date)
    if last and not options.force and not last.price / IMPLAUSIBLE <= holding.price <= last.price * IMPLAUSIBLE:
        raise BadInput(
            "error.holdings_price_implausible",
            price=holding.price,
            name=holding.name,
            date=last.date,
            close=last.price,
            currency=currency,
        )
    return replace(fill, cash=-round_money(holding.cost, currency), brought_in=True, why=None if dated else UNDATED)


def _notes(holdings: Sequence[Holding], fills: Sequence[Fill], account: Account) -> Iterator[Reason]:
    """Yields what the user should know of an import: dates replaced, higher stops kept, and prices not checked."""
    if undated := sum(holding.bought is None for holding in holdings):
        yield Reason("brought.undated", {"count": undated})
    positions = account.with_entries([*account.entries, *fills]).ledger().positions
    for holding, fill in zip(holdings, fills, strict=True):
        if holding.bought and fill.why == UNDATED:
            yield Reason(
                "brought.split_since", {"name": fill.name, "bought": str(holding.bought), "date": str(fill.date)}
            )
        if holding.price != fill.price:
            figures = {"won": f"{holding.price:,f}", "dollars": f"${fill.price:,f}", "rate": f"{holding.rate:,f}"}
            yield Reason("brought.converted", {"name": fill.name, **figures})
        stop = positions[fill.code].stop if fill.code in positions else None
        if fill.stop and stop and fill.stop < round_money(stop, fill.currency):
            values = {"name": fill.name, "code": fill.code, "given": f"{fill.stop:,f}"}
            yield Reason("brought.stop_kept", {**values, "stop": f"{round_money(stop, fill.currency):,f}"})
        if account.quotes.latest(fill.code, fill.currency, fill.date) is None:
            yield Reason("brought.unchecked", {"name": fill.name})
