"""The facts of the market's things that both the briefs and the retrospective show to a model."""

from collections.abc import Iterable

from bokgi.domain.phrases import phrase
from bokgi.lib.llm.one_case import picked
from bokgi.lib.llm.sheet import Sheet
from bokgi_contracts.brief.facts import InvestorFlow, Material, SectorFlow, Spread


def add_spread(sheet: Sheet, spread: Spread | None, section: str = "spread") -> None:
    """Adds how a group's members moved."""
    if spread:
        sheet.under("spread").add(section, rising=f"{spread.rising}/{spread.members}", median=spread.median)


def add_us_sector(sheet: Sheet, sector: SectorFlow, key: str) -> None:
    """Adds a US sector's move in the sheet's period, with that of its large holdings."""
    add_spread(sheet.us_sector(sector.symbol, key).add("us_sector", sector), sector.spread)


def add_investors(sheet: Sheet, flows: Iterable[InvestorFlow], *fields: str) -> None:
    """Adds these fields of each kind of investor's net buying on each market."""
    for flow in flows:
        subject = phrase("subject.investor", market=flow.market, name=flow.investor)
        sheet.under(f"{flow.market}.{flow.investor}", subject=subject).add("investors", picked(flow, *fields))


def add_materials(sheet: Sheet, materials: Iterable[Material], *fields: str) -> list[dict[str, object]]:
    """Adds each filing or headline with its size, and returns its id with these fields of it."""
    shown = []
    for item in materials:
        about = sheet.stock(item.company, item.id) if item.company else sheet.under(item.id)
        about.event("", item.kind, item.date, item.title, item.amount_krw)
        if item.market_cap_krw:
            about.add("material", item)
        if item.market_cap_krw and item.amount_krw:
            about.add("material", amount_share=item.amount_krw / item.market_cap_krw)
        themes = [{"theme": path.theme, "path": path.path} for path in item.themes]
        shown.append(picked(item, "id", "event", *fields) | {"themes": themes})
    return shown
