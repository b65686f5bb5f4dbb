"""A tool's result as facts that the model may refer to."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from bokgi.domain.phrases import phrase
from bokgi.domain.stated_amounts import stated_amount_krw
from bokgi.lib.llm.cases import shown_facts
from bokgi.lib.llm.facts import Fact
from bokgi.lib.llm.sheet import Sheet
from bokgi.lib.store.lake.store import Snapshot

Row = Mapping[str, Any]


def as_facts(label: str, result: Row, snapshot: Snapshot) -> tuple[dict[str, Fact], dict[str, object]]:
    """Returns the result's facts, whose ids begin with `label`, and all that the model is shown of it."""
    sheet = _stock_sheet(label, result["code"], snapshot) if "code" in result else Sheet(key=label)
    for bar in result.get("bars", ()):
        sheet.on(bar["date"], bar["date"]).add("bar", bar)
    for day in result.get("days", ()):
        sheet.on(day["date"], day["date"]).add("investor_day", day)
    add_quarters(sheet, result.get("quarters", ()))
    for row in result.get("observations", ()):
        _add_observation(sheet.under(row["date"], subject=phrase("subject.index", name=result["series"])), row)
    for member in result.get("members", ()):
        sheet.stock(member["name"], member["code"]).add("stock_figure", market_cap=member["market_cap"])
    for number, article in enumerate(result.get("articles", ())):
        sheet.event(number, "headline", (article["published"] or snapshot.as_of).date(), article["title"])
    excerpts = {}
    for number, row in enumerate(result.get("filings", ())):
        amount = stated_amount_krw(row["excerpt"] or "")
        excerpts[sheet.event(number, "filing", row["date"], row["title"], amount)] = row["excerpt"]
    shown: dict[str, object] = {"facts": shown_facts(sheet.facts.values())}
    if any(excerpts.values()):
        shown["excerpts"] = excerpts
    return sheet.facts, shown


def add_quarters(sheet: Sheet, quarters: Iterable[Row]) -> None:
    """Adds single quarters' results. Each goes by its last day, as a US fiscal year need not be the calendar's."""
    for quarter in quarters:
        end = quarter["period_end"]
        sheet.under(end, period=phrase("span.quarter_to", date=end, basis=quarter["basis"])).add("quarter", quarter)


def _stock_sheet(label: str, code: str, snapshot: Snapshot) -> Sheet:
    """Returns a sheet about the Korean stock of this code, or else the US one."""
    names = snapshot.scan("instruments").filter(code=code).select("name").collect()["name"]
    if names.is_empty():
        return Sheet(currency="USD").stock(code, label)
    return Sheet().stock(names[0], label)


def _add_observation(sheet: Sheet, row: Row) -> None:
    """Adds one observation of a macro series, in the unit that people quote it in."""
    dated = replace(sheet, period=phrase("span.on", date=row["date"]))
    value = row["value"]
    match row["unit"]:
        case "%":
            dated.add("observation", percent=value)
        case "USD mn" | "USD bn" as unit:
            dated.add("observation", dollars=value / 1000 if unit == "USD mn" else value)
        case "index" | "" | None:
            dated.add("observation", level=value)
        case unit:
            dated.add("observation", quantity=f"{value:,.2f} {unit}")
