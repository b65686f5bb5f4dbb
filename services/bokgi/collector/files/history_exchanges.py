"""The changes of currency in a broker's history. Each is one line, or two of one day: the won's and the dollars'."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from bokgi.collector.files.history_lines import Line, direction_of
from bokgi.domain.history_rows import ExchangeRow
from bokgi.domain.money import ZERO


class _Effect(NamedTuple):
    """What a line does to the won and to the dollars. What it does not say is 0."""

    won: Decimal
    dollars: Decimal


def read_exchanges(lines: Sequence[Line]) -> tuple[list[ExchangeRow], list[Line]]:
    """Returns the exchanges, and the lines that make none."""
    exchanges = []
    incomplete = []
    waiting = [(line, _effect_of(line)) for line in lines]
    while waiting:
        line, effect = waiting.pop(0)
        won, dollars = effect
        if other := next(
            (item for item in waiting if item[0].date == line.date and _are_halves(effect, item[1])), None
        ):
            waiting.remove(other)
            won += other[1].won
            dollars += other[1].dollars
        elif not won and (rate := line.number("rate")):
            won = -Decimal(round(dollars * rate))
        if won * dollars < 0 and line.date and line.stock.currencies <= {"KRW", "USD"}:
            exchanges.append(ExchangeRow(**line.origin, won=won, dollars=dollars))
        else:
            incomplete.append(line)
    return exchanges, incomplete


def _are_halves(first: _Effect, second: _Effect) -> bool:
    """Returns whether one takes a currency out and the other brings the other currency in."""
    return not all(first) and not all(second) and (first.won + second.won) * (first.dollars + second.dollars) < 0


def _effect_of(line: Line) -> _Effect:
    """Returns the line's amounts, signed by the file or else by the words of its label."""
    plain = line.number("net", "amount") or line.paid or ZERO
    foreign = line.number("foreign_net", "foreign_amount") or ZERO
    if not foreign and "USD" in line.stock.currencies and not line.number("shares"):
        foreign = plain
        plain = ZERO
    foreign = foreign or line.number("shares") or ZERO
    if plain * foreign < 0:
        return _Effect(plain, foreign)
    text = line.label.text.replace(" ", "")
    if re.search(r"외화(매수|매입|입금)|원화(매도|출금)", text):
        sign = 1
    elif re.search(r"외화(매도|매각|출금)|원화(매수|입금)", text):
        sign = -1
    elif plain and foreign:
        sign = {"buy": 1, "sell": -1, None: 0}[line.label.side]
    else:
        sign = direction_of(line) * (1 if foreign else -1)
    return _Effect(-sign * abs(plain), sign * abs(foreign))
