"""A broker's history of an account: its trades and its movements of cash, oldest first.

Each row ends as one of three things: rows to record, a note that says why it was left out, or a problem.
"""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import pairwise
from typing import Literal, get_args

from bokgi.collector.files.account_sheets import (
    Row,
    kind_of_other_row,
    missing_column,
    normalize,
    read_rows,
    refuse_repeated_titles,
    text_rows,
)
from bokgi.collector.files.account_titles import HISTORY_TITLES, NO_FIGURE, is_charge, unknown_shares_column
from bokgi.collector.files.headers import Column, Header
from bokgi.collector.files.history_exchanges import read_exchanges
from bokgi.collector.files.history_lines import Line, cash_of, trades_of, unknown_line
from bokgi.collector.files.table_files import Sheet
from bokgi.collector.files.trade_labels import Label, label_rows
from bokgi.domain.errors import BadInput
from bokgi.domain.history_rows import (
    ActionRow,
    HistoryRow,
    ShareChangeRow,
    StockCells,
    StopRow,
    WriteOffRow,
    list_rows,
)
from bokgi.domain.money import ZERO
from bokgi_contracts.account.book import RIGHTS, PaymentKind, Side
from bokgi_contracts.core.common import Reason
from bokgi_contracts.study.reviews import UNDATED

TEXTS = ("ticker", "name", "currency", "time", "new_code", "why")
DATES = ("date", "settled", "buy_date", "sell_date")
UNREAD = ("ordered", "profit")
QUANTITIES = ("shares", "buy_shares", "sell_shares")
MONEY = ("amount", "net", "paid_in", "paid_out", "foreign_amount", "foreign_net")
PAYMENTS: dict[str | None, PaymentKind] = {kind: kind for kind in get_args(PaymentKind)}
FIGURE = re.compile(r"\W*[\d,.]*[1-9][\d,.]*\s*(원|주|달러|\))?")
SUBTOTAL = re.compile(r"((일|일자|월|종목)별?)?(소계|합계|총계)|subtotal")
ACTIONS: dict[Literal["split", "merger", "bonus"], str] = {
    "split": "분할|병합|감자",
    "merger": "합병",
    "bonus": "무상|배당",
}
TIME_OF_DAY = re.compile(r"(오후)?\s*(\d{1,2}):(\d\d)(?::(\d\d))?\s*([Pp][Mm])?")
# The two rows of one trade differ by its charges.
SAME_TRADE = Decimal("0.02")


@dataclass
class History:
    """What a file has. `unread` are the rows that move money or shares and are not understood, with the cause."""

    rows: list[HistoryRow] = field(default_factory=list)
    unread: list[tuple[int, BadInput]] = field(default_factory=list)
    notes: list[Reason | str] = field(default_factory=list)
    by_settlement: bool = False
    """Its only dates are those on which the trades settled."""
    won_balance: tuple[dt.date, Decimal] | None = None
    """The broker's cash after the last row in won."""


def read_history(sheet: Sheet, day: dt.date | None, is_stock: Callable[[str], bool]) -> History:
    """Reads a history. `day` is the date of every row, for a file that has none."""
    header = Header(sheet.header, HISTORY_TITLES)
    columns, charges = _choose_columns(sheet, header, day)
    noted: dict[str, list[int]] = defaultdict(list)
    if others := _leave_out_other_rows(sheet, columns, is_stock):
        noted["no_record"] = others
    labels = label_rows(sheet, header)
    numbers = [name for name in columns if name not in (*TEXTS, *DATES, "ex_date")]
    rows, file_notes = read_rows(sheet, columns, numbers=numbers, dates=(*DATES, "ex_date"))
    lines = _oldest_first(_dated_lines(rows, labels, charges, day, noted))
    history = History(by_settlement=header.has("settled") and not header.has("date"))

    # A list of orders has what was filled of each, whatever became of the rest.
    amendments_move = not header.has("ordered")
    has_sides = any(line.label.side for line in lines) or any(map(header.has, ("sell_shares", "sell_price")))
    by_sign = not has_sides and any((line.number("shares") or ZERO) < 0 for line in lines)
    with_other_figures = _rows_with_other_figures(sheet, header, columns) if amendments_move else {}
    exchanges = []
    for line in _with_cash_legs(lines, noted):
        try:
            line.check_sizes()
            if line.label.kind == "own_action" or line.row.values.get("ratio") is not None:
                history.rows.append(_own_action(line))
            elif line.moves_nothing and line.row.place in with_other_figures:
                raise BadInput("error.history_figure_unknown", column=with_other_figures[line.row.place])
            elif line.moves_nothing and not _lacks_shares(line):
                noted["nothing"].append(line.row.place)
            elif line.label.amends and amendments_move:
                raise unknown_line(line)
            elif line.label.kind == "exchange":
                exchanges.append(line)
            else:
                history.rows += _interpret(line, by_sign=by_sign)
        except BadInput as error:
            history.unread.append((line.row.place, error))
    exchanged, incomplete = read_exchanges(exchanges)
    history.rows += exchanged
    history.unread += [(line.row.place, BadInput("error.history_half_exchange")) for line in incomplete]
    history.rows.sort(key=lambda row: row.date)
    history.unread.sort(key=lambda problem: problem[0])
    history.notes += [Reason(f"left_out.{kind}", {"rows": list_rows(places)}) for kind, places in noted.items()]
    history.notes += file_notes
    for line in lines:
        balance = line.row.values.get("cash_balance")
        # Beside a row in dollars, the balance may be that of the dollars.
        is_in_won = line.stock.currencies <= {"KRW"} or (line.label.kind == "exchange" and line.is_foreign)
        if line.date and balance is not None and is_in_won:
            history.won_balance = (line.date, balance)
    return history


def _choose_columns(sheet: Sheet, header: Header, day: dt.date | None) -> tuple[dict[str, Column], tuple[str, ...]]:
    """Returns the columns to read, and the names of those that hold charges. Refuses a file that lacks too much."""
    columns = {name: column for name, column in header.columns.items() if name not in UNREAD}
    refuse_repeated_titles(sheet, header, columns)
    is_dated = any(map(header.has, DATES))
    if is_dated and day:
        raise BadInput("error.history_has_dates", path=sheet.path)
    if not is_dated and not day:
        raise BadInput("error.history_lacks_dates", path=sheet.path)
    if not any(map(header.has, (*QUANTITIES, *MONEY))):
        raise missing_column(sheet, "error.history_file_shares")
    taken = {column.position for column in columns.values()}
    if column := unknown_shares_column(header):
        raise BadInput("error.history_unknown_column", path=sheet.path, column=column)
    charges = {
        f"{header.titles[position]} ({position + 1})": header.column_at(position)
        for position, key in enumerate(header.keys)
        if position not in taken and is_charge(key)
    }
    return columns | charges, tuple(charges)


def _leave_out_other_rows(sheet: Sheet, columns: dict[str, Column], is_stock: Callable[[str], bool]) -> list[int]:
    """Takes the rows of totals, repeated headers and remarks out of the sheet, and returns their numbers."""

    def cells_under(cells: Sequence[str], *names: str) -> list[str]:
        return [cell for name in names if name in columns and (cell := cells[columns[name].position].strip("-"))]

    rows = text_rows(sheet)
    last_place = max(rows, default=0)
    found = []
    for place, cells in rows.items():
        stocks = cells_under(cells, "ticker", "name")
        has_numbers = any(re.search(r"\d", cell) for cell in cells_under(cells, *QUANTITIES, *MONEY))
        is_bare = not stocks and not cells_under(cells, *DATES) and not re.search(r"[^\W\d]", "".join(cells))
        if (
            # A day's subtotal may keep its date, and a stock's its name.
            any(SUBTOTAL.fullmatch(normalize(cell)) for cell in cells)
            or (is_bare and place == last_place)
            or (kind_of_other_row(cells, stocks, has_numbers=has_numbers) and not any(map(is_stock, stocks)))
        ):
            found.append(place)
    sheet.leave_out(found)
    return found


def _rows_with_other_figures(sheet: Sheet, header: Header, columns: dict[str, Column]) -> dict[int, str]:
    """Returns the rows that have a figure under a title that is not read, each with that title."""
    taken = {column.position for column in columns.values()}
    unread = [at for at, key in enumerate(header.keys) if at not in taken and not NO_FIGURE.search(key)]
    return {
        place: header.titles[position]
        for place, cells in text_rows(sheet).items()
        for position in unread
        if FIGURE.fullmatch(cells[position])
    }


def _dated_lines(
    rows: Sequence[Row],
    labels: dict[int, Label],
    charges: tuple[str, ...],
    day: dt.date | None,
    noted: dict[str, list[int]],
) -> list[Line]:
    """Returns a line for each row. Where a day's cells are merged, its further rows take the date above them."""
    signed = any((row.first(name) or ZERO) < 0 for row in rows for name in MONEY)
    lines = []
    for row in rows:
        own = row.first("date", "settled")
        if not own and day and row.columns.keys() & {"date", "settled"}:
            noted["date_above"].append(row.place)
        day = own or day
        lines.append(Line(row, labels[row.place], day, charges, signed))
    return lines


def _oldest_first(lines: list[Line]) -> list[Line]:
    """Returns the lines in the order in which they happened: by the time of day, or else as the file runs."""
    days = [line.date for line in lines if line.date]
    if sum((earlier < later) - (earlier > later) for earlier, later in pairwise(days)) < 0:
        lines = lines[::-1]
    times = {line.row.place: _time_of(line.row) for line in lines}
    if all(times[line.row.place] for line in lines if line.label.side):
        return sorted(lines, key=lambda line: (line.date or dt.date.min, times[line.row.place]))
    return lines


def _time_of(row: Row) -> tuple[int, ...]:
    """Returns the row's hour, minute and second, or nothing if it has none."""
    time = TIME_OF_DAY.search(row.texts.get("time") or row.texts.get("date") or "")
    if not time:
        return ()
    hour = int(time[2]) % 12 + 12 if time[1] or time[5] else int(time[2])
    return hour, int(time[3]), int(time[4] or 0)


def _with_cash_legs(lines: Sequence[Line], noted: dict[str, list[int]]) -> list[Line]:
    """Returns the lines with each trade once. Some brokers write its shares and its money apart: 입고 and 출금."""
    trades = [line for line in lines if line.label.kind == "trade"]
    waiting = defaultdict(list)
    for line in trades:
        if not line.label.direction and line.number("shares"):
            waiting[line.date, line.label.side].append(line)
    merged: dict[int, Line | None] = {}
    for leg in trades:
        candidates = waiting[leg.date, leg.label.side] if leg.label.direction else []
        if trade := next((line for line in candidates if _is_cash_of(leg, line)), None):
            candidates.remove(trade)
            merged[trade.row.place] = _with_money_of(leg, trade)
            merged[leg.row.place] = None
            noted["cash_leg"].append(leg.row.place)
    return [kept for line in lines if (kept := merged.get(line.row.place, line))]


def _with_money_of(leg: Line, trade: Line) -> Line:
    """Returns the trade with those of the leg's amounts and charges that it lacks."""
    money = {name: value for name in (*MONEY, *leg.charges) if (value := leg.row.first(name))}
    if trade.gross and leg.gross and not leg.net and trade.gross != leg.gross:
        money["foreign_net" if leg.is_foreign else "net"] = leg.gross
    own = {name: value for name, value in trade.row.values.items() if value or name not in money}
    return replace(trade, row=replace(trade.row, values=money | own))


def _is_cash_of(leg: Line, trade: Line) -> bool:
    """Returns whether the first line is the money of the second, a trade of its day and side."""
    if leg.number("shares") and not {"brought_in", "shares_out"} & {*trade.label.kinds}:
        return False
    value = abs(trade.gross or (trade.number("shares") or ZERO) * (trade.number("foreign_price", "price") or ZERO))
    same_stock = leg.stock.name in (None, trade.stock.name) and leg.stock.ticker in (None, trade.stock.ticker)
    return same_stock and abs(abs(leg.gross or leg.net or ZERO) - value) <= value * SAME_TRADE


def _lacks_shares(line: Line) -> bool:
    """Returns whether the line has a price and an empty cell for its shares, which is not the 0 of an idle order."""
    is_empty = all(line.row.values.get(name) is None for name in QUANTITIES)
    return is_empty and bool(line.number("price", "buy_price", "sell_price")) and not line.label.amends


def _interpret(line: Line, *, by_sign: bool) -> Sequence[HistoryRow]:
    """Returns what the line records. With `by_sign`, negative shares are a sale. Raises BadInput if it is unclear."""
    label = line.label
    shares = line.number(*QUANTITIES)
    kind = label.kind
    # 매도대금세금 is a tax, but 매수대금 without shares is no withdrawal.
    if kind == "trade" and not shares and label.kinds[1:2] in (("fee",), ("tax",)):
        kind = label.kinds[1]
    if kind == "trade" and label.side:
        return trades_of(line, label.side)
    if kind is None or (kind == "trade" and not label.side):
        side: Side | None = ("buy" if shares > 0 else "sell") if by_sign and shares else None
        return trades_of(line, side)
    if kind in PAYMENTS:
        return cash_of(line, PAYMENTS[kind])
    if kind == "transfer" and not shares:
        return cash_of(line, None)
    if kind == "brought_in" and not line.net:
        [trade] = trades_of(line, "buy")
        why = RIGHTS if "유상" in label.text else UNDATED if line.row.first("why") == UNDATED else None
        return [replace(trade, brought_in=True, why=why, cash=-trade.value)]
    way = ("brought_in" in label.kinds) - ("shares_out" in label.kinds)
    if kind == "share_change" and not line.net and not label.direction and (way or not line.gross):
        action = next((action for action, pattern in ACTIONS.items() if re.search(pattern, label.text)), None)
        return [ShareChangeRow(**line.origin, kind=action, shares=way * abs(shares or ZERO))]
    raise unknown_line(line)


def _own_action(line: Line) -> HistoryRow:
    """Returns a row of a kind that only bokgi's own export has."""
    shares = line.number("shares")
    match line.label.text.lower():
        case "split" | "bonus" | "spin_off" | "merger" as kind:
            new_code = line.row.first("new_code")
            return ActionRow(
                **line.origin,
                ratio=line.number("ratio") or ZERO,
                bonus=kind == "bonus",
                new_stock=StockCells(new_code, None, line.stock.currencies) if new_code else None,
                new_ratio=line.number("new_ratio") or ZERO,
                cost_share=line.number("cost_share") or ZERO,
            )
        case "rights":
            [trade] = trades_of(line, "buy")
            return replace(trade, why=RIGHTS, brought_in=not line.net, cash=-trade.value)
        case "write_off" if shares:
            return WriteOffRow(**line.origin, shares=shares)
        case "stop":
            return StopRow(**line.origin, stop=line.number("stop"))
        case "fraction_estimate":
            return ShareChangeRow(**line.origin)
    raise unknown_line(line)
