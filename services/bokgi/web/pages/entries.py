"""An account's entries: listing, recording and reversing them, and reading them from a broker's file."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, Literal

from litestar import get
from litestar.params import FromQuery

from bokgi.app import recording
from bokgi.app.account_import import import_account_upload
from bokgi.app.accounts import list_entries
from bokgi.app.parsing import optional_past_date
from bokgi.app.views.account_import import imported_page
from bokgi.collector.files.account_sheets import MAX_BYTES
from bokgi.domain.books import book_of
from bokgi.domain.repeats import reversed_ids
from bokgi.lib.reports.account.blocks import describe_entry, recorded_text
from bokgi.lib.reports.render.document import Card, Paragraph
from bokgi.lib.text.words import Words
from bokgi.trader.entries import REVERSIBLE, reverse_entry
from bokgi.trader.imports import ImportOptions
from bokgi.web.actions import BODY_BYTES, Done, Preview, Upload, action
from bokgi.web.forms import action_link
from bokgi.web.pages.account_tabs import account_panels
from bokgi.web.request_context import PAGE_SIZE, Context, Offset, Page, RequestContext
from bokgi.web.widgets import Link, Links, Panel, Pending, Submit, Widget, address
from bokgi_contracts.account.book import PAPER, REAL, Book, Entry

RECORDERS: dict[str, Callable[..., recording.Recorded]] = {
    "account buy": recording.buy,
    "account sell": recording.sell,
    "account stop": recording.stop,
    "account intent": recording.intent,
    "account deposit": recording.deposit,
    "account withdraw": recording.withdraw,
    "account exchange": recording.exchange,
    "account dividend": recording.dividend,
    "account interest": recording.interest,
    "account fee": recording.charge,
    "account split": recording.split,
    "account bonus": recording.bonus,
    "account rights": recording.rights,
    "account rights-sold": recording.rights_sold,
    "account spin-off": recording.spin_off,
    "account merger": recording.merger,
    "account fraction": recording.fraction,
    "account write-off": recording.write_off,
    "account open": recording.open_account,
}
# In JSON a file is a third longer.
UPLOAD_BYTES = MAX_BYTES * 4 // 3 + BODY_BYTES


def _as_action(record: Callable[..., recording.Recorded]) -> Callable[..., Done]:
    """Returns an action that has the use case's name, description and parameters."""

    @wraps(record)
    def perform(context: RequestContext, **typed: Any) -> Done:
        entries = record(context.desk, **typed)
        book = book_of(entries[0].id) if entries else typed.get("account")
        message = _confirmation(entries, context) or context.words("web.nothing_changed")
        return Done(message, address("account", book=book), entries)

    return perform


for _command, _record in RECORDERS.items():
    action("account", _command)(_as_action(_record))


def _confirmation(entries: Sequence[Entry], context: RequestContext) -> str:
    book = list_entries(context.desk, book_of(entries[0].id)) if entries else []
    return recorded_text(entries, context.words, book)


def _entry_card(
    entry: Entry, book: Sequence[Entry], words: Words, *, is_reversed: bool = False, has_id: bool = True
) -> Card:
    badge = words("web.reversed") if is_reversed else ""
    # An id is there to reverse an entry by, which the paper broker's cannot be.
    title = f"{entry.date} · {entry.id}" if has_id else str(entry.date)
    return Card(title, badge, "bad", [describe_entry(entry, words, book) or ""])


@get("/account/entries", sync_to_thread=True)
def entries_page(context: Context, book: FromQuery[Book] = REAL, offset: Offset = 0) -> Page:
    words = context.words
    entries = list_entries(context.desk, book)
    cancelled = reversed_ids(entries)
    listed = [entry for entry in reversed(entries) if describe_entry(entry, words)]
    blocks: list[Widget] = [] if listed else [Paragraph(words("web.no_entries"))]
    for entry in listed[offset : offset + PAGE_SIZE]:
        card = _entry_card(entry, entries, words, is_reversed=entry.id in cancelled, has_id=book != PAPER)
        may_reverse = book != PAPER and isinstance(entry, REVERSIBLE) and entry.id not in cancelled
        blocks.append(Pending(card, [action_link(words, "reverse", entry=entry.id)]) if may_reverse else card)
    if len(listed) > offset + PAGE_SIZE:
        blocks.append(Links([Link(words("web.older"), "account", "entries", book=book, offset=offset + PAGE_SIZE)]))
    return context.page("account", words("web.entries"), [*account_panels(context, book, "entries"), Panel("", blocks)])


def _about_entry(context: RequestContext, values: Mapping[str, str]) -> list[Widget]:
    entry_id = values.get("entry", "")
    book = list_entries(context.desk, book_of(entry_id))
    to_choose = Links([Link(context.words("web.entries"), "account", "entries")])
    return [_entry_card(entry, book, context.words) for entry in book if entry.id == entry_id] or [to_choose]


@action("account", "account reverse", about=_about_entry)
def reverse(context: RequestContext, entry: str) -> Done:
    """Cancels a mistaken entry, or a queried fill, with a reversing one. Both stay on record."""
    book = book_of(entry)
    entries = reverse_entry(entry, context.desk, book)
    return Done(_confirmation(entries, context), address("account", "entries", book=book), entries)


@action("account", "account import", body_bytes=UPLOAD_BYTES)
def import_file(
    context: RequestContext,
    file: Upload,
    *,
    date: str | None = None,
    kind: Literal["either", "holdings", "trades"] = "either",
    sheet: str | None = None,
    add: bool = False,
    force: bool = False,
    settled: bool = False,
    skip_unread: bool = False,
    account: Book = REAL,
    confirmed: bool = False,
) -> Done | Preview:
    """Reads a broker's file of holdings or of trades. It is only previewed, unless it is `confirmed`."""
    words = context.words
    day = optional_past_date(date, context.desk)
    options = ImportOptions(account, day, add, force, not confirmed, settled, skip_unread)
    listed = None if kind == "either" else kind
    done = import_account_upload(file.name, file.content, options, context.desk, sheet_name=sheet, kind=listed)
    notes = [words.format_field(note, "") for note in done.notes]
    page = imported_page(done, notes, words, dry_run=not confirmed)
    result = {"kind": done.kind, "recorded": done.entries, "repeats": done.repeats, "notes": notes}
    if confirmed:
        return Done(page.title, address("account", book=account), result)
    blocks: list[Widget] = [block for section in page.sections for block in section.blocks]
    if done.entries:
        blocks.append(Submit(words("web.import_these"), "confirmed"))
    return Preview(page.title, blocks, result)


@get("/account/entries", sync_to_thread=True)
def entries(context: Context, book: FromQuery[Book] = "real") -> list[Entry]:
    """Every entry, in the order in which it was made."""
    return list_entries(context.desk, book)


PAGES = [entries_page]
OPERATIONS = [entries]
