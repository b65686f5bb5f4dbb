"""How a stock's warnings are shown wherever it is named as an idea."""

from collections.abc import Sequence
from typing import Protocol

from bokgi.domain.guards import HEAT_RULES
from bokgi.lib.reports.render.document import Block, Bullets
from bokgi.lib.text.words import Words
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.designations import Designation

MOST_SPELT_OUT = 5


class FlaggedStock(Protocol):
    """A named stock with the fields of `Flagged`."""

    @property
    def code(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def overheated_reason(self) -> Reason | None: ...
    @property
    def designations(self) -> tuple[Designation, ...] | None: ...


def flagged_name(stock: FlaggedStock, words: Words) -> str:
    """Returns the stock's name and code, with a short tag for each warning."""
    tags = [words(f"flag.{designation.kind}") for designation in stock.designations or ()]
    if stock.overheated_reason:
        tags.append(words("flag.overheated"))
    return " · ".join([f"{stock.name} ({stock.code})", *tags])


def flag_lines(stocks: Sequence[FlaggedStock], words: Words) -> list[str]:
    """Returns a line for each of the first few stocks that have warnings, and one for the other overheated ones."""
    flagged = [stock for stock in stocks if stock.overheated_reason or stock.designations]
    lines = [f"{stock.name} · {words.reasons(_warnings(stock))}" for stock in flagged[:MOST_SPELT_OUT]]
    if others := sum(bool(stock.overheated_reason) for stock in flagged[MOST_SPELT_OUT:]):
        means = [rule.mean for rule in HEAT_RULES.values()]
        lines.append(words("flag.more", count=others, best=max(means), worst=min(means)))
    return lines


def flag_blocks(stocks: Sequence[FlaggedStock], words: Words) -> list[Block]:
    """Returns the lines that go under a table of these stocks, if any has a warning."""
    lines = flag_lines(stocks, words)
    return [Bullets(lines)] if lines else []


def _warnings(stock: FlaggedStock) -> list[Reason]:
    reasons = [designation.reason for designation in stock.designations or ()]
    return [*reasons, stock.overheated_reason] if stock.overheated_reason else reasons
