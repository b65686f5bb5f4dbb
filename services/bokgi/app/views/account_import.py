"""How an imported file is shown."""

from collections.abc import Sequence

from bokgi.lib.reports.account.blocks import entries_table
from bokgi.lib.reports.account.holdings import format_money, format_shares
from bokgi.lib.reports.render.document import Block, Bullets, Document, Section, Table
from bokgi.lib.text.words import Words
from bokgi.trader.imports import Imported
from bokgi_contracts.account.book import Fill

ENTRIES_AT_EACH_END = 25


def imported_page(imported: Imported, notes: Sequence[str], words: Words, *, dry_run: bool) -> Document:
    """Returns what was imported or, in a dry run, would be, and the notes on it."""
    entries = imported.entries
    if imported.kind == "holdings":
        section = "brought"
        table = _holdings_table([entry for entry in entries if isinstance(entry, Fill)], words)
        notes = [words("brought.cash"), *notes]
    else:
        section = "history"
        shown = entries
        if len(entries) > 2 * ENTRIES_AT_EACH_END and not dry_run:
            shown = [*entries[:ENTRIES_AT_EACH_END], *entries[-ENTRIES_AT_EACH_END:]]
            notes = [words("history.ends_shown", count=ENTRIES_AT_EACH_END), *notes]
        table = entries_table(shown, words)
        if imported.repeats:
            notes = [words("history.repeats", count=imported.repeats), *notes]
    blocks: list[Block] = [table] if entries else []
    if notes:
        blocks.append(Bullets(notes))
    title = words(f"{section}.{'would' if dry_run else 'done'}", count=len(entries))
    return Document(words.language, "", title, [Section("", [block]) for block in blocks])


def _holdings_table(fills: Sequence[Fill], words: Words) -> Table:
    rows = [
        (
            fill.id,
            str(fill.date),
            f"{fill.name} ({fill.code})",
            format_shares(fill.shares),
            *(format_money(amount, fill.currency, words) for amount in (fill.price, -fill.cash)),
            format_money(fill.stop, fill.currency, words) if fill.stop else words("account.no_stop"),
        )
        for fill in fills
    ]
    headers = [words(f"account.column_{name}") for name in ("id", "date", "stock", "shares", "average_cost")]
    return Table([*headers, words("brought.cost"), words("account.column_stop")], rows, range(3, 7))
