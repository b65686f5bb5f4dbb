"""A report in a few lines, the decision first."""

from collections.abc import Iterator, Sequence

from bokgi.lib.reports.account.holdings import format_money, format_shares
from bokgi.lib.reports.brief.blocks import describe_call
from bokgi.lib.reports.brief.document import brief_report
from bokgi.lib.reports.brief.opening import fact_lines, own_lines, own_news_lines
from bokgi.lib.reports.discovery.document import daily_report
from bokgi.lib.reports.plan import plan_report
from bokgi.lib.reports.render.document import Bullets, Document, Facts, Notice, Paragraph, Table
from bokgi.lib.reports.retro.document import retro_report
from bokgi.lib.text.words import Words
from bokgi_contracts.account.book import Order
from bokgi_contracts.brief.results import Brief
from bokgi_contracts.core.common import Reason
from bokgi_contracts.discovery.results import Result
from bokgi_contracts.plan.results import Plan
from bokgi_contracts.retro.results import Retro

MOST_ITEMS = 5
# These change what the reader should do or believe. The other notes are only counted.
SPELT_OUT = ("lacks.late_open", "lacks.bars", "lacks.us_prices", "note.provisional")


def plan_lines(plan: Plan, words: Words) -> Iterator[str]:
    """Yields the whole plan, which is short enough to be the message."""
    return _page_lines(plan_report(plan, words))


def _page_lines(report: Document) -> Iterator[str]:
    """Yields the text of all that the terminal would show of a short report."""
    yield report.title
    for section in (section for section in report.sections if section.in_terminal):
        if section.title:
            yield f"[{section.title}]"
        for block in section.blocks:
            match block:
                case Notice(text) | Paragraph(text):
                    yield text
                case Bullets(items):
                    yield from (f"• {item}" for item in items)


def pick_lines(result: Result, words: Words) -> Iterator[str]:
    """Yields the top of a discovery's report, so that a pick never travels without its record."""
    report = daily_report(result, words)
    yield report.title
    for block in sorted(report.sections[0].blocks, key=lambda block: isinstance(block, Notice)):
        match block:
            case Notice(text) | Paragraph(text):
                yield text
            case Facts(pairs):
                yield from (f"{label}: {value}" for label, value in pairs)
            case Table(headers, rows):
                yield from (", ".join(map(" ".join, zip(headers, row, strict=True))) for row in rows)
    yield from _note_lines([note for note in result.notes if not note.key.startswith("note.superseded")], words)


def brief_lines(brief: Brief, words: Words) -> Iterator[str]:
    """Yields a brief's title, the user's own stocks, the day's largest fact, and the morning's signals."""
    yield brief_report(brief, words).title
    yield from (f"• {line}" for line in own_lines(brief, words))
    yield from bullet_lines(own_news_lines(brief, words), words)
    yield from fact_lines(brief, words)
    calls = [
        f"{describe_call(signal, words)} ({words('brief.confidence', confidence=signal.confidence)})"
        for signal in brief.signals
    ]
    yield from bullet_lines(calls, words)
    yield from _note_lines(brief.notes, words)


def retro_lines(retro: Retro, words: Words) -> Iterator[str]:
    """Yields a retrospective without its appendix."""
    return _page_lines(retro_report(retro, words))


def ticket_line(order: Order, words: Words) -> str:
    """Returns an order's ticket on one line, with its stop if it has one."""
    ticket = order.ticket
    limit, amount, stop, loss = (
        format_money(value, ticket.currency, words)
        for value in (ticket.limit, ticket.amount, ticket.stop, ticket.loss_at_stop)
    )
    terms = {"shares": format_shares(ticket.shares), "limit": limit, "amount": amount, "session": ticket.session}
    key = f"order.{ticket.side}" if ticket.limit else f"order.{ticket.side}_at_open"
    line = f"{order.id} {ticket.name}: {words(key, **terms)}"
    return f"{line} {words('order.stop', stop=stop, loss=loss)}" if ticket.stop else line


def bullet_lines(lines: Sequence[str], words: Words) -> Iterator[str]:
    """Yields the first few lines as bullets, and a count of the rest."""
    yield from (f"• {line}" for line in lines[:MOST_ITEMS])
    if len(lines) > MOST_ITEMS:
        yield words("notify.more", count=len(lines) - MOST_ITEMS)


def _note_lines(notes: Sequence[Reason], words: Words) -> Iterator[str]:
    """Yields the notes that matter most in full, and a count of the others."""
    yield from (words.reason(note) for note in notes if note.key in SPELT_OUT)
    if others := sum(note.key not in SPELT_OUT for note in notes):
        yield words("notify.notes", count=others)
