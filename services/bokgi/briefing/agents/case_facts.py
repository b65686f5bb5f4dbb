"""The parts of the briefs' cases that several agents are shown."""

from collections.abc import Iterable

from bokgi.briefing.agents.board import Board
from bokgi.briefing.agents.shortlist import basis, shortlist
from bokgi.domain.phrases import phrase
from bokgi.lib.llm.market_facts import add_us_sector
from bokgi.lib.llm.one_case import picked
from bokgi.lib.llm.sheet import Sheet
from bokgi_contracts.brief.facts import CalendarEvent, Gauge, SectorFlow
from bokgi_contracts.brief.results import GlobalView, MaterialView, SectorView
from bokgi_contracts.core.phrases import Phrase

US_NIGHT = phrase("span.us_night")


def add_us_moves(sheet: Sheet, items: Iterable[Gauge | SectorFlow]) -> list[str]:
    """Adds the moves of US gauges and sectors, and returns their symbols."""
    night = sheet.under("", period=US_NIGHT)
    symbols = []
    for item in items:
        symbols.append(item.symbol)
        if isinstance(item, SectorFlow):
            add_us_sector(night, item, item.symbol)
            continue
        gauge = night.index(item.symbol, item.symbol).add("gauge", item)
        # Any other gauge's level is only the price of a fund.
        if item.symbol == "VIX":
            gauge.add("vix", item)
    return symbols


def add_leads(sheet: Sheet, board: Board) -> list[dict[str, object]]:
    """Adds the shortlisted leads' figures, and returns each lead with the ids of its basis."""
    leads = []
    for lead in shortlist(board):
        about = sheet.index(lead.target, lead.id) if lead.kind == "index" else sheet.theme(lead.target, lead.id)
        about.add(f"{lead.kind}_lead", lead.setting, expected=lead.expected).add("lead", lead.setting)
        if lead.link:
            about.add("lead", lead.link)
        if lead.material_age is not None:
            about.add("lead", material_age=lead.material_age)
        shown = picked(lead, "id", "source", "direction", "threshold")
        leads.append(shown | {"catalyst": lead.setting.catalyst, "basis": about.points([basis(lead, board)])})
    return leads


def add_view(sheet: Sheet, view: GlobalView | SectorView | MaterialView) -> dict[str, object]:
    """Adds the facts behind an observer's view, and returns its conclusions with their ids."""
    conclusions = picked(view, *(name for name in ("mood", "into", "out_of", "kept") if hasattr(view, name)))
    return conclusions | {"points": sheet.points([*view.says, Phrase(evidence=view.evidence)])}


def add_calendar(sheet: Sheet, events: Iterable[CalendarEvent]) -> list[dict[str, object]]:
    """Adds the coming events, and returns each one's id with the theme that it bears on."""
    shown: list[dict[str, object]] = []
    for number, event in enumerate(events):
        sheet.on(event.date, f"calendar.{number}").add("event", scheduled=event.title)
        shown.append({"id": f"calendar.{number}", "theme": event.theme})
    return shown
