"""One line of a broker's history: its figures, and the trades or the movement of cash that they make."""

import datetime as dt
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import TypedDict

from bokgi.collector.files.account_sheets import Row
from bokgi.collector.files.account_titles import FEE, FEE_WITH_TAX, FOREIGN, SUM_OF_CHARGES
from bokgi.collector.files.headers import title_key
from bokgi.collector.files.trade_labels import Label
from bokgi.domain.errors import BadInput
from bokgi.domain.history_rows import CashRow, StockCells, TradeRow
from bokgi.domain.money import ZERO
from bokgi_contracts.account.book import PaymentKind, Side

SIDED_AMOUNTS = ("buy_price", "buy_amount", "sell_price", "sell_amount", "average_cost")
OFF_EXCHANGE = re.compile(r"nxt|넥스트레이드|sor|시간외|프리|애프터|장외|주간거래", re.IGNORECASE)
SMALLEST_FIGURE = Decimal("1e-8")
LARGEST_FIGURE = 10**15
USUAL_DIRECTION = {"dividend": 1, "interest": 1, "fraction": 1, "rights": 1, "fee": -1, "tax": -1}
# No broker takes more of a trade than this share, beyond a minimum fee. More is another unit or another meaning.
MOST_CHARGED = Decimal("0.03")
MINIMUM_FEE = {False: Decimal(5_000), True: Decimal(25)}
"""By whether the line is in dollars."""


class Origin(TypedDict):
    place: int
    date: dt.date
    stock: StockCells


@dataclass(frozen=True)
class Line:
    """A row with its label and its date. `charges` names the columns of fees and taxes."""

    row: Row
    label: Label
    date: dt.date | None
    charges: tuple[str, ...]
    signed: bool
    """The file marks what goes out with a minus."""

    @cached_property
    def is_foreign(self) -> bool:
        """Whether its money is in the columns that the file keeps for foreign currency."""
        return bool(self.row.first("foreign_amount", "foreign_net", "foreign_price"))

    @cached_property
    def stock(self) -> StockCells:
        if self.is_foreign:
            currencies = self.row.currencies() - {"KRW"} or frozenset({"USD"})
        else:
            currencies = self.row.currencies("price", "amount", "net", "paid_in", "paid_out", *SIDED_AMOUNTS)
        return StockCells(self._text("ticker"), self._text("name"), currencies)

    @property
    def origin(self) -> Origin:
        """What every row that is made of it begins with."""
        return Origin(place=self.row.place, date=self.day(), stock=self.stock)

    def _text(self, name: str) -> str | None:
        return (self.row.first(name) or "").strip("-") or None

    @property
    def gross(self) -> Decimal | None:
        """Its amount, which most files give before charges."""
        return self.number("foreign_amount" if self.is_foreign else "amount")

    @property
    def net(self) -> Decimal | None:
        """What it did to the cash, though perhaps without the sign."""
        return self.number("foreign_net") if self.is_foreign else self.number("net") or self.paid

    @property
    def paid(self) -> Decimal | None:
        """Money in less money out, where each has a column."""
        return abs(self.number("paid_in") or ZERO) - abs(self.number("paid_out") or ZERO) or None

    @property
    def moves_nothing(self) -> bool:
        """Whether it has neither shares nor money, like an order that was never filled."""
        figures = ("shares", "amount", "net", "paid_in", "paid_out", "foreign_amount", "foreign_net")
        sided = ("buy_shares", "buy_amount", "sell_shares", "sell_amount")
        return not self.number(*figures, *sided, *self.charges)

    def check_sizes(self) -> None:
        """Raises BadInput if a figure is too large or too small to compute with."""
        for name, value in self.row.values.items():
            if isinstance(value, Decimal) and value and not SMALLEST_FIGURE <= abs(value) < LARGEST_FIGURE:
                column = self.row.columns[name].title
                raise BadInput("error.history_figure_impossible", column=column, value=f"{value:.3g}")

    def number(self, *names: str) -> Decimal | None:
        """Returns the first of these figures that is there and is not 0."""
        found: Decimal | None = self.row.first(*names)
        return found

    def day(self, name: str = "date") -> dt.date:
        """Returns the date in this column, or else the line's own."""
        day: dt.date | None = self.row.first(name) or self.date
        if day is None:
            raise BadInput("error.history_no_date")
        return day

    @cached_property
    def fee_and_tax(self) -> tuple[Decimal | None, Decimal | None]:
        """What was charged, each null if the file has no column for it. One column for both counts as the fee."""
        keys = {name: title_key(self.row.columns[name].title) for name in self.charges}
        foreign = {name: key for name, key in keys.items() if FOREIGN.search(key)}
        if foreign:
            is_dollars = "USD" in self.stock.currencies
            keys = foreign if is_dollars else {name: key for name, key in keys.items() if name not in foreign}
        fees = {name: key for name, key in keys.items() if FEE.search(key)}
        taxes = {name: key for name, key in keys.items() if name not in fees}
        fee = self._sum_of(fees)
        tax = self._sum_of(taxes)
        if covering := {name: key for name, key in fees.items() if FEE_WITH_TAX.search(key)}:
            parts = self._sum_of({name: key for name, key in fees.items() if name not in covering}) or ZERO
            tax = tax or ZERO
            fee = max(parts, (self._sum_of(covering) or ZERO) - tax)
        return fee, tax

    def _sum_of(self, keys: dict[str, str]) -> Decimal | None:
        """Returns the sum of these columns, of which one such as 제세금 may be the total of the others."""
        if not keys:
            return None
        amounts = {name: abs(self.number(name) or ZERO) for name in keys}
        totals = [amounts.pop(name) for name, key in keys.items() if SUM_OF_CHARGES.search(key)]
        return max([sum(amounts.values(), ZERO), *totals])


def trades_of(line: Line, side: Side | None) -> list[TradeRow]:
    """Returns the line's trade on this side or, with no side, those in its columns of purchases and of sales."""
    sides = [side] if side else _sides_filled(line)
    if not sides:
        raise unknown_line(line)
    fee, tax = line.fee_and_tax
    if interest := line.number("loan_interest"):
        fee = (fee or ZERO) + abs(interest)
    if len(sides) == 1:
        return [_trade(line, sides[0], fee, tax, line.net)]
    # Only a sale is taxed. The fee is the two trades' together, and may include that tax, so the sale bears it too.
    return [_trade(line, "buy", fee and ZERO, ZERO, None), _trade(line, "sell", fee, tax, None)]


def unknown_line(line: Line) -> BadInput:
    """Returns the error for a line that moves something in a way that is not understood."""
    if line.label.text:
        return BadInput("error.history_unknown_label", label=line.label.text[:60])
    return BadInput("error.history_no_label")


def _sides_filled(line: Line) -> list[Side]:
    """Returns the sides that a line has figures for, in a file that has purchases and sales side by side."""
    columns = line.row.columns
    sold = line.number("sell_shares") if "sell_shares" in columns else line.number("sell_price", "sell_amount")
    if "buy_shares" in columns:
        bought = bool(line.number("buy_shares"))
    elif sold and line.number("buy_price") and not line.row.first("buy_date") and "sell_shares" not in columns:
        raise BadInput("error.history_one_date_for_both")
    else:
        # Beside a sale, a cost without a date of its own is only what the shares that were sold had cost.
        bought = bool(line.number("buy_price", "buy_amount", "average_cost")) and (
            not sold or bool(line.row.first("buy_date"))
        )
    filled: dict[Side, object] = {"buy": bought, "sell": sold}
    return [side for side, has_figures in filled.items() if has_figures]


def _trade(line: Line, side: Side, fee: Decimal | None, tax: Decimal | None, net: Decimal | None) -> TradeRow:
    """Returns one trade of a line. Its cash is the file's net amount, or else follows from the file's charges."""
    shares = line.number(f"{side}_shares", "shares") or ZERO
    if side == "buy" and shares < 0:
        # A sale may be written with a minus. A purchase with one is being taken back.
        raise unknown_line(line)
    shares = abs(shares)
    amount = abs(line.number(f"{side}_amount") or line.gross or ZERO)
    price = abs(line.number("foreign_price", f"{side}_price", "price") or ZERO)
    if not price and not amount:
        price = line.number("average_price") or (line.number("average_cost") if side == "buy" else None) or ZERO
    # Charges add to a purchase and come off a sale.
    sign = 1 if side == "buy" else -1
    charges = (fee or ZERO) + (tax or ZERO)
    net = abs(net) if net else None
    if not price and not amount and net and fee is not None:
        amount = net - sign * charges
    if not shares:
        raise BadInput("error.history_no_shares", label=line.label.text)
    if not price and not amount:
        raise BadInput("error.history_no_price", label=line.label.text)

    value = shares * price or amount
    in_dollars = "USD" in line.stock.currencies or bool(price % 1 and price < 1_000)
    unit = Decimal("0.01") if in_dollars else Decimal(1)
    rounding = max(shares * unit, unit)
    most_charged = value * MOST_CHARGED + MINIMUM_FEE[in_dollars]
    rate = line.number("rate")
    if amount and amount != value:
        if charges and abs(amount - value - sign * charges) <= unit:
            net = net or amount
        elif abs(amount - value) <= rounding and (fee is not None or net or amount % 1 == 0):
            value = amount
        elif 0 <= sign * (amount - value) <= most_charged:
            net = net or amount
        elif rate and abs(amount / rate - value) <= most_charged:
            raise BadInput("error.history_amount_in_won", amount=amount)
        elif abs(amount - value) > rounding:
            raise BadInput("error.history_amount_mismatch", shares=shares, price=price, amount=amount)
    if net is None and fee is not None and (tax is not None or side == "buy"):
        net = value + sign * charges
    paid_for_trading = charges if net is None else sign * (net - value)
    if not -rounding <= paid_for_trading <= most_charged + abs(line.number("loan_interest") or ZERO):
        raise BadInput("error.history_net_mismatch", value=value, charges=paid_for_trading)
    return TradeRow(
        place=line.row.place,
        date=line.day(f"{side}_date"),
        stock=line.stock,
        side=side,
        shares=shares,
        price=price or Decimal(f"{round(value / shares, 4).normalize():f}"),
        value=value,
        fee=fee,
        tax=tax,
        cash=None if net is None else -sign * net,
        off_exchange=bool(OFF_EXCHANGE.search(line.label.text)),
        stop=line.number("stop") if side == "buy" else None,
        held=line.row.values.get("held"),
    )


def direction_of(line: Line) -> int:
    """Returns 1 if the line's money came in, -1 if it went out, and 0 if nothing says."""
    if line.paid and not line.is_foreign:
        return 1 if line.paid > 0 else -1
    if min(line.gross or ZERO, line.net or ZERO) < 0:
        return -1
    return line.label.direction or (1 if line.signed and (line.net or line.gross) else 0)


def cash_of(line: Line, kind: PaymentKind | None) -> list[CashRow]:
    """Returns the line's payment of this kind or, with no kind, its deposit or withdrawal and the fee for it."""
    sign = direction_of(line) or USUAL_DIRECTION.get(kind or "", 0)
    if not sign:
        raise BadInput("error.history_no_direction", label=line.label.text)
    if sign == -line.label.direction:
        raise unknown_line(line)
    charges = sum(filter(None, line.fee_and_tax), ZERO)
    gross = sign * abs(line.gross or ZERO)
    net = sign * abs(line.net or ZERO)
    if kind in ("fee", "tax"):
        # Here the column of charges repeats the amount, or stands in for it.
        gross = net = net or gross or sign * charges
    elif not net:
        net = gross - charges
    elif not gross or gross == net:
        gross = net + charges
    if not gross and not net:
        raise BadInput("error.history_no_amount")
    if gross * net <= 0 or net > gross:
        raise BadInput("error.history_cash_mismatch", gross=abs(gross), net=abs(net))

    def cash_row(kind: PaymentKind | None, amount: Decimal, tax: Decimal = ZERO) -> CashRow:
        ex_date = line.row.first("ex_date")
        return CashRow(**line.origin, kind=kind or "transfer", amount=amount, tax=tax, ex_date=ex_date)

    if kind is None:
        return [cash_row(None, gross), cash_row("fee", net - gross)] if net != gross else [cash_row(None, gross)]
    if sign < 0:
        # Interest that goes out is a loan's, and a dividend that goes out is taken back.
        return [cash_row("tax" if kind == "tax" else "fee", net)]
    return [cash_row(kind, gross, gross - net)]
