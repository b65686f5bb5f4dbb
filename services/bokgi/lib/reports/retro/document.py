"""The weekly retrospective as a document: the summary, and then an appendix that only the files have."""

from bokgi.lib.reports.cycle_blocks import footer, notices
from bokgi.lib.reports.render.document import Document, Section
from bokgi.lib.reports.retro.appendix import appendix_sections
from bokgi.lib.reports.retro.summary import summary_sections
from bokgi.lib.text.words import Words
from bokgi_contracts.retro.results import Retro


def retro_report(retro: Retro, words: Words) -> Document:
    banner = words.demo_banner(retro.demo)
    ending = footer(retro, words)
    if retro.status != "WRITTEN":
        sections = [Section("", list(notices(retro, words)))]
        return Document(words.language, "", words("week.failed", date=retro.monday), sections, banner, ending)
    sections = [*summary_sections(retro, words), *appendix_sections(retro, words)]
    kicker = words("week.kicker", first=retro.days[0].date, last=retro.days[-1].date, record=_record(retro, words))
    return Document(words.language, kicker, words("week.title", date=retro.monday), sections, banner, ending)


def _record(retro: Retro, words: Words) -> str:
    """Returns whether the week's briefs were written on the day, replayed, or not written."""
    replayed = {day.what_we_saw.replayed for day in retro.days}
    if True in replayed:
        return words("week.replayed")
    return words("week.live" if False in replayed else "week.market_only")
