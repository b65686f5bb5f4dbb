"""What the imports of holdings and of a history share: their options, their result, and how they refuse a file."""

import datetime as dt
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, Self

from bokgi.domain.errors import BadInput, Sentence, sentence
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.entries import append_entries, entries_of
from bokgi.lib.records.account.quotes import Quote
from bokgi.lib.records.account.statement import Account, account_of
from bokgi.trader.entries import join_sentences
from bokgi_contracts.account.book import PAPER, REAL, Book, Entry
from bokgi_contracts.core.common import Reason

PROBLEMS_SHOWN = 10
# A dollar is over a thousand won, and no split has been a fifth of that.
WON_FOR_DOLLARS = 200
# Only Berkshire's A shares cost more dollars than this.
DEAREST_US_SHARE = 10_000


@dataclass(frozen=True)
class ImportOptions:
    """The options of `bokgi account import`."""

    book: Book = REAL
    day: dt.date | None = None
    """The day on which a list of holdings was true, or that of a history without dates."""
    add: bool = False
    """The rows are further shares or further trades, though the book has others like them."""
    force: bool = False
    """The prices are right, whatever the market's were."""
    dry_run: bool = False
    settled: bool = False
    """A history's dates are those on which its trades settled."""
    skip_unread: bool = False
    """A history's rows that are not understood are named and left out, and do not refuse it."""


@dataclass(frozen=True)
class Imported:
    """What an import recorded or, in a dry run, would. `repeats` counts the rows that the book had already."""

    kind: Literal["holdings", "trades"]
    entries: Sequence[Entry]
    notes: Sequence[Reason | str]
    repeats: int = 0


class RowProblems:
    """Gathers what is wrong with a file's rows, to be mended all at once. Leaving it refuses the file for them."""

    def __init__(self) -> None:
        self._problems: list[tuple[int, BadInput]] = []
        self._advice: list[Sentence] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, raised: type[BaseException] | None, *details: object) -> None:
        if self._problems and not raised:
            self._problems.sort(key=lambda problem: problem[0])
            rows = [sentence("error.holdings_row", row=place, cause=cause) for place, cause in self._problems]
            raise import_refusal(rows, self._advice)

    def add(self, place: int, cause: BadInput) -> None:
        self._problems.append((place, cause))

    def advise(self, key: str, **values: object) -> None:
        """Adds a way out below the problems, if there are any so far."""
        if self._problems:
            self._advice.append(sentence(key, **values))

    @contextmanager
    def of_row(self, place: int) -> Iterator[None]:
        """Takes a BadInput for a problem of this row, and carries on."""
        try:
            yield
        except BadInput as error:
            self.add(place, error)


def import_refusal(problems: Sequence[Sentence], advice: Sequence[Sentence] = ()) -> BadInput:
    """Returns the error that refuses a whole import, with its first few problems, one a line."""
    lines = list(problems[:PROBLEMS_SHOWN])
    if len(problems) > PROBLEMS_SHOWN:
        lines.append(sentence("error.holdings_more_rows", count=len(problems) - PROBLEMS_SHOWN))
    return BadInput("error.holdings_refused", problems=join_sentences([*lines, *advice], "error.holdings_lines"))


def is_in_won(price: Decimal, quote: Quote | None) -> bool:
    """Returns whether a US stock's price can only be in won, as Korean brokers often show it."""
    return price > (quote.price * WON_FOR_DOLLARS if quote else DEAREST_US_SHARE)


def import_into(desk: Desk, options: ImportOptions, since: dt.date, plan: Callable[[Account], Imported]) -> Imported:
    """Adds the entries that `plan` makes for the account, unless this is a dry run. `since` is their earliest date."""
    if options.book == PAPER:
        raise BadInput("error.entry_on_paper")
    planned = []

    def change(present: list[Entry]) -> Sequence[Entry]:
        planned.append(plan(account_of(desk, options.book, present, since=since)))
        return planned[-1].entries

    if options.dry_run:
        change(entries_of(desk.journal, options.book))
    else:
        append_entries(desk.journal, options.book, change)
    return planned[-1]
