"""Adding shares that were bought before the book began: all of a list, or none of it."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from bokgi.domain.bookkeeping import entries_in_force
from bokgi.domain.calendar import DAY, FIRST_YEAR
from bokgi.domain.errors import BadInput, Sentence, sentence
from bokgi.domain.money import round_money
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.entries import append_entries, entries_of
from bokgi.lib.records.account.statement import Account, account_of
from bokgi.trader.entries import Trade, checked_fill, join_sentences
from bokgi_contracts.account.book import Currency, Entry, Fill
from bokgi_contracts.core.common import Reason
from bokgi_contracts.study.reviews import UNDATED

# A cost so many times the price, or so small a part of it, is more often in another unit or currency than true.
IMPLAUSIBLE = 30
PROBLEMS_SHOWN = 10


@dataclass(frozen=True)
class HoldingRow:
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


@dataclass(frozen=True)
class ImportOptions:
    """How to import a list that is true of `day`.

    `add` allows more of a stock that is held already, `force` skips the checks against the market's prices, and
    `dry_run` checks everything and records nothing.
    """

    day: dt.date
    add: bool = False
    force: bool = False
    dry_run: bool = False


def import_refusal(problems: Sequence[Sentence | BadInput | str]) -> BadInput:
    """Returns the error that refuses a whole import, with its first few problems, one a line."""
    lines = list(problems[:PROBLEMS_SHOWN])
    if len(problems) > PROBLEMS_SHOWN:
        lines.append(sentence("error.holdings_more_rows", count=len(problems) - PROBLEMS_SHOWN))
    return BadInput("error.holdings_refused", problems=join_sentences(lines, "error.holdings_lines"))


def record_holdings(
    holdings: Sequence[HoldingRow], options: ImportOptions, desk: Desk
) -> tuple[list[Fill], list[Reason]]:
    """Adds the holdings to the real book, and returns their entries and the notes for the user.

    Raises BadInput, and adds none, if any row is wrong.
    """
    fills: list[Fill] = []
    notes: list[Reason] = []
    earliest = max(min(options.day, *(item.bought or options.day for item in holdings)), dt.date(FIRST_YEAR, 1, 1))

    def change(present: list[Entry]) -> list[Fill]:
        account = account_of(desk, "real", present, since=earliest)
        problems = []
        _refuse_repeats(holdings, account, options)
        for holding in holdings:
            try:
                fills.append(_fill_for(holding, f"E{len(present) + len(fills) + 1}", account, options))
            except BadInput as error:
                problems.append(sentence("error.holdings_row", row=holding.place, cause=error))
        if problems:
            raise import_refusal(problems)
        notes.extend(_notes(holdings, fills, account))
        return fills

    if options.dry_run:
        change(entries_of(desk.journal, "real"))
    else:
        append_entries(desk.journal, "real", change)
    return fills, notes


def _refuse_repeats(holdings: Sequence[HoldingRow], account: Account, options: ImportOptions) -> None:
    """Raises BadInput if a row has been imported before, is held already, or repeats another row.

    It goes by what the rows say and not by the file's bytes, which change whenever it is saved.
    """
    earlier = [entry for entry in entries_in_force(account.entries) if isinstance(entry, Fill) and entry.brought_in]
    twins = {item.place: fill.id for item in holdings for fill in earlier if _is_same_holding(item, fill)}
    if len(twins) == len(holdings):
        ids = ", ".join(list(twins.values())[:20])
        raise import_refusal([sentence("error.holdings_all_imported", ids=ids)])
    held = {*account.ledger(options.day).positions, *account.ledger().positions}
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


def _is_same_holding(holding: HoldingRow, fill: Fill) -> bool:
    """Returns whether a row is this imported fill again. One file may round an average that another gives in full."""
    unit = 1 if fill.currency == "KRW" else Decimal("0.01")
    return (holding.code, holding.shares) == (fill.code, fill.shares) and abs(holding.price - fill.price) < unit


def _fill_for(holding: HoldingRow, fill_id: str, account: Account, options: ImportOptions) -> Fill:
    """Returns the checked entry for one row.

    It has the purchase date, unless there is none or a split has come since: then it has the latest session.
    """
    quotes = account.quotes
    code = holding.code
    currency = holding.currency
    calendar = quotes.calendar(currency)
    bought = holding.bought
    session = calendar.shift(min(options.day, quotes.snapshot.as_of.astimezone(calendar.zone).date()) + DAY, -1)
    if bought and not dt.date(FIRST_YEAR, 1, 1) <= bought <= options.day:
        raise BadInput("error.holdings_date_out_of_range", bought=bought, day=options.day, year=FIRST_YEAR)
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


def _notes(holdings: Sequence[HoldingRow], fills: Sequence[Fill], account: Account) -> Iterator[Reason]:
    """Yields what the user should know of an import: dates replaced, higher stops kept, and prices not checked."""
    if undated := sum(holding.bought is None for holding in holdings):
        yield Reason("brought.undated", {"count": undated})
    positions = account.with_entries([*account.entries, *fills]).ledger().positions
    for holding, fill in zip(holdings, fills, strict=True):
        if holding.bought and fill.why == UNDATED:
            yield Reason(
                "brought.split_since", {"name": fill.name, "bought": str(holding.bought), "date": str(fill.date)}
            )
        stop = positions[fill.code].stop if fill.code in positions else None
        if fill.stop and stop and fill.stop < round_money(stop, fill.currency):
            values = {"name": fill.name, "code": fill.code, "given": f"{fill.stop:,f}"}
            yield Reason("brought.stop_kept", {**values, "stop": f"{round_money(stop, fill.currency):,f}"})
        if account.quotes.latest(fill.code, fill.currency, fill.date) is None:
            yield Reason("brought.unchecked", {"name": fill.name})
