"""Adding a broker's history to a book: all that the book lacks of it, or nothing."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from dataclasses import replace as with_fields
from decimal import Decimal

from msgspec.structs import replace

from bokgi.domain.calendar import DAY, FIRST_YEAR
from bokgi.domain.errors import BadInput
from bokgi.domain.history_rows import CashRow, ShareChangeRow, TradeRow, list_rows
from bokgi.domain.ledger import Claim
from bokgi.domain.money import ZERO
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.statement import Account
from bokgi.trader.entries import DoubtfulTrade, check_history
from bokgi.trader.history_actions import BOOKED_AFTER, ShareChange, actions_told, share_changes
from bokgi.trader.history_entries import Movement, entry_for
from bokgi.trader.history_matching import Matches, doubtful_trades, match_entries
from bokgi.trader.imports import Imported, ImportOptions, RowProblems, import_into
from bokgi_contracts.account.book import RIGHTS, Entry, Fill, Payment, Transfer
from bokgi_contracts.core.common import Reason

IDS_LISTED = 20


@dataclass(frozen=True)
class _Draft:
    """An entry that is to be added, and the row that it came from."""

    movement: Movement
    entry: Entry


def record_history(
    movements: Sequence[Movement], won_balance: tuple[dt.date, Decimal] | None, options: ImportOptions, desk: Desk
) -> Imported:
    """Adds the movements, which are oldest first, that the book lacks. Raises BadInput, and adds none, if one is wrong.

    `won_balance` is the broker's cash on a day, which the book's is then compared with.
    """
    entered = [movement for movement in movements if not isinstance(movement.row, ShareChangeRow)]

    def plan(account: Account) -> Imported:
        stocks = (movement.stock for movement in movements if movement.stock)
        account.quotes.load_korean({stock.code for stock in stocks if stock.is_korean})
        matches = _match(entered, account, options)
        drafts = [_Draft(entered[number], entry) for number, entry in matches.new.items()]
        _check_prices(drafts, account, options)
        changes = share_changes(movements)
        for rows, entry in list(actions_told(changes, _with_drafts(drafts, account))):
            drafts.append(_Draft(rows[0].movement, entry))
            changes = [change for change in changes if change not in rows]
        after = _added(drafts, account, changes)
        notes = [
            *_notes_on_matches(matches, entered),
            *_notes_on_share_changes(changes, after),
            *_notes_on_balances(movements, won_balance, after),
        ]
        if options.settled and any(isinstance(draft.entry, Fill) for draft in drafts):
            notes.append(Reason("history.settled"))
        return Imported("trades", after.entries[len(account.entries) :], notes, len(entered) - len(matches.new))

    # A trade is made some sessions before it settles.
    earliest = min((movement.row.date for movement in movements), default=desk.clock().date()) - 14 * DAY
    return import_into(desk, options, max(earliest, dt.date(FIRST_YEAR, 1, 1)), plan)


def _match(movements: Sequence[Movement], account: Account, options: ImportOptions) -> Matches:
    """Returns which of the movements' entries are new. Refuses the file if that is in doubt."""
    if not movements:
        return Matches()
    # A price that is on record has been confirmed before.
    forced = with_fields(options, force=True)
    entries = []
    with RowProblems() as problems:
        for movement in movements:
            with problems.of_row(movement.row.place):
                entries.append(entry_for(movement, account, forced))
    matches = match_entries(entries, account.in_force)
    if not options.add:
        with RowProblems() as problems:
            for number, doubt in doubtful_trades(matches, account.in_force):
                problems.add(movements[number].row.place, doubt)
    return matches


def _check_prices(drafts: Sequence[_Draft], account: Account, options: ImportOptions) -> None:
    """Refuses the file if the market's record does not bear out a new trade."""
    with RowProblems() as problems:
        for draft in drafts:
            try:
                entry_for(draft.movement, account, options)
            except DoubtfulTrade as doubt:
                problems.add(draft.movement.row.place, doubt)
        if not options.settled:
            problems.advise("error.history_settled_advice")


def _with_drafts(drafts: Sequence[_Draft], account: Account) -> Account:
    entries = (replace(draft.entry, id=account.next_id(number)) for number, draft in enumerate(drafts))
    return account.with_entries([*account.entries, *entries])


def _added(drafts: Sequence[_Draft], account: Account, changes: Sequence[ShareChange]) -> Account:
    """Returns the account with the entries added. Refuses the file if they sell what is not held."""
    ledger = _with_drafts(drafts, account).ledger()
    drafts = _settling(drafts, ledger.claims)
    # Not every file has a day's trades in their order. Where the order cannot be right, the purchases came first.
    oversold = {shortfall.sale.code for shortfall in ledger.shortfalls}
    drafts.sort(key=lambda draft: (draft.entry.date, _is_sale_of(draft.entry, oversold)))
    after = _with_drafts(drafts, account)
    try:
        check_history(account, after)
    except BadInput as error:
        by_id = {account.next_id(number): draft.movement for number, draft in enumerate(drafts)}
        sale = next((by_id[sale.id] for sale, _ in after.ledger().shortfalls if sale.id in by_id), None)
        if sale is None:
            raise
        unknown = [
            change.row.place for change in changes if change.stock == sale.stock and not change.is_applied(after)
        ]
        with RowProblems() as problems:
            problems.add(sale.row.place, error)
            if unknown:
                problems.advise("error.history_action_advice", rows=list_rows(unknown))
            else:
                problems.advise("error.history_holding_advice", day=drafts[0].entry.date - DAY)
    return after


def _is_sale_of(entry: Entry, codes: set[str]) -> bool:
    return isinstance(entry, Fill) and entry.side == "sell" and entry.code in codes


def _settling(drafts: Sequence[_Draft], claims: Sequence[Claim]) -> list[_Draft]:
    """Returns the drafts, where each that is what a corporate action gave now names the action that it settles."""
    unsettled = list(reversed(claims))
    settling = []
    for draft in drafts:
        entry = draft.entry
        claim = next((claim for claim in unsettled if _settles(entry, claim)), None)
        if claim:
            unsettled.remove(claim)
            entry = replace(entry, ex_date=claim.action.date)
        settling.append(_Draft(draft.movement, entry))
    return settling


def _settles(entry: Entry, claim: Claim) -> bool:
    """Returns whether the entry is the new shares, the sale of rights or the dividend that a claim waits for."""
    action = claim.action
    if not isinstance(entry, Fill | Payment) or entry.code != action.code or entry.ex_date or action.step < 1:
        return False
    if not action.date <= entry.date <= action.date + BOOKED_AFTER:
        return False
    if isinstance(entry, Fill):
        return entry.why == RIGHTS
    is_its_dividend = entry.kind == "dividend" and claim.is_paid_by(entry.amount)
    return entry.kind == "rights" or is_its_dividend


def _notes_on_matches(matches: Matches, movements: Sequence[Movement]) -> Iterator[Reason]:
    """Yields where the book and the file differ, on the days and in the stocks that the file covers."""

    def ids(entries: Sequence[Entry]) -> str:
        return ", ".join(entry.id for entry in entries[:IDS_LISTED]) + (", …" if entries[IDS_LISTED:] else "")

    # Where the file has no charges, its cash is our own estimate.
    stated = [entry for number, entry in matches.other_cash if getattr(movements[number].row, "cash", ZERO) is not None]
    if stated:
        yield Reason("history.other_cash", {"ids": ids(stated)})
    codes = {movement.stock.code for movement in movements if movement.stock and isinstance(movement.row, TradeRow)}
    has_transfers = any(getattr(movement.row, "kind", None) == "transfer" for movement in movements)
    paid = {movement.stock.code for movement in movements if movement.stock and isinstance(movement.row, CashRow)}
    lacking = [
        entry
        for entry in matches.unmatched
        if (isinstance(entry, Transfer) and has_transfers)
        or (isinstance(entry, Payment) and entry.code in paid)
        or (isinstance(entry, Fill) and entry.code in codes and not entry.brought_in)
    ]
    if lacking:
        yield Reason("history.not_in_file", {"ids": ids(lacking)})


def _notes_on_share_changes(changes: Sequence[ShareChange], account: Account) -> Iterator[Reason]:
    """Yields the rows that only record a corporate action: those that the book applies itself, and the others."""
    applied = [change.row.place for change in changes if change.is_applied(account)]
    if applied:
        yield Reason("left_out.action_applied", {"rows": list_rows(applied)})
    if unknown := [change.row.place for change in changes if change.row.place not in applied]:
        yield Reason("left_out.action_unknown", {"rows": list_rows(unknown)})


def _notes_on_balances(
    movements: Sequence[Movement], won_balance: tuple[dt.date, Decimal] | None, account: Account
) -> Iterator[Reason]:
    """Yields each of the file's last running balances that the book does not reach."""
    last_rows = {
        movement.stock: movement.row
        for movement in movements
        if movement.stock and isinstance(movement.row, TradeRow) and movement.row.held is not None
    }
    replay = account.replay()
    for stock, row in sorted(last_rows.items(), key=lambda item: item[1].date):
        position = replay.through(row.date).positions.get(stock.code)
        shares = position.shares if position else ZERO
        if shares != row.held:
            figures = {"filed": f"{row.held:,f}", "booked": f"{shares:,f}"}
            yield Reason("history.other_shares", {"name": stock.display_name, "row": row.place, **figures})
    if won_balance:
        day, filed = won_balance
        if (booked := account.ledger(day).cash["KRW"]) != filed:
            yield Reason("history.other_won", {"date": str(day), "filed": float(filed), "booked": float(booked)})
