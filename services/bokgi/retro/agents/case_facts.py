"""The parts of the retrospective's cases that several agents are shown."""

from collections.abc import Iterable

from bokgi.domain.phrases import phrase
from bokgi.lib.llm.market_facts import add_spread
from bokgi.lib.llm.one_case import picked
from bokgi.lib.llm.sheet import Sheet
from bokgi_contracts.retro.results import DayPackage, Flow, Week


def of_week(sheet: Sheet, week: Week) -> Sheet:
    """Returns a sheet for what happened over the week."""
    return sheet.under("", period=phrase("span.week_of", date=week.monday))


def about_flow(sheet: Sheet, flow: Flow) -> Sheet:
    """Returns a sheet about the flow's US sector or Korean theme, under its `subject`."""
    return (sheet.us_sector if flow.market == "US" else sheet.theme)(flow.subject, flow.subject)


def add_flows(sheet: Sheet, week: Week, flows: Iterable[Flow]) -> list[dict[str, object]]:
    """Adds each flow's week, and returns its subject, market and days."""
    shown = []
    for flow in flows:
        about = about_flow(of_week(sheet, week), flow).add(f"{flow.market}_flow", flow)
        add_spread(about, flow.spread, "excess_spread")
        shown.append(picked(flow, "subject", "market", "daily"))
    return shown


def days_to_cite(days: Iterable[DayPackage]) -> list[dict[str, object]]:
    """Returns what the model must copy of each day."""
    return [picked(day, "date", "must_cite") for day in days]
