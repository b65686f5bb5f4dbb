"""Which of an account's entries still count. None is ever changed or deleted: a later one reverses it."""

from collections.abc import Iterable

from bokgi_contracts.account.book import Entry, Reversal


def entries_in_force(entries: Iterable[Entry]) -> list[Entry]:
    """Returns the entries that still count: each once, without those that were reversed."""
    distinct = list({entry.id: entry for entry in entries}.values())
    reversed_ids = {entry.of for entry in distinct if isinstance(entry, Reversal)}
    return [entry for entry in distinct if entry.id not in reversed_ids]
