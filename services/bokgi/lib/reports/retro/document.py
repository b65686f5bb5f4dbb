"""The weekly retrospective as a document: the summary, and then an appendix that only the files have."""

from collections.abc import Iterator

from bokgi.lib.reports.cycle_blocks import bullets, footer, notices
from bokgi.lib.reports.render.document import Block, Document, Paragraph, Section
from bokgi.lib.reports.retro.appendix import appendix_sections
from bokgi.lib.reports.retro.story import week_story
from bokgi.lib.reports.retro.summary import Part, account_lines, desk_lines, summary_parts
from bokgi.lib.text.words import Words
from bokgi_contracts.retro.results import Retro


def retro_report(retro: Retro, words: Words) -> Document:
    banner = words.demo_banner(retro.demo)
    ending = footer(retro, words)
    if retro.status != "WRITTEN":
        sections = [Section("", list(notices(retro, words)))]
        return Document(words.language, "", words("week.failed", date=retro.monday), sections, banner, ending)
    opening = [*map(Paragraph, account_lines(retro, words)), Paragraph(week_story(retro, words))]
    closing = [*bullets(desk_lines(retro, words)), *notices(retro, words), Paragraph(words("week.see_appendix"))]
    sections = [
        Section("", opening),
        *(Section(part.title, list(_blocks(part))) for part in summary_parts(retro, words)),
        Section(words("week.desk"), closing),
        *appendix_sections(retro, words),
    ]
    kicker = words("week.kicker", first=retro.days[0].date, last=retro.days[-1].date, record=_record(retro, words))
    return Document(words.language, kicker, words("week.title", date=retro.monday), sections, banner, ending)


def _blocks(part: Part) -> Iterator[Block]:
    yield from bullets(part.lines)
    if part.note:
        yield Paragraph(part.note)


def _record(retro: Retro, words: Words) -> str:
    """Returns whether the week's briefs were written on the day, replayed, or not written."""
    replayed = {day.what_we_saw.replayed for day in retro.days}
    if True in replayed:
        return words("week.replayed")
    return words("week.live" if False in replayed else "week.market_only")
