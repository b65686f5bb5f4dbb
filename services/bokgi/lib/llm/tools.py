"""What a model may look up. Each tool only reads, and only from the snapshot that the run has pinned."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

import polars as pl
from polars import col
from pydantic import Field, ValidationError, create_model

from bokgi.lib.llm.answers import Part
from bokgi.lib.market.articles import for_model
from bokgi.lib.market.completeness import list_first_few
from bokgi.lib.market.stock_data import StockData
from bokgi.lib.store.lake.store import Snapshot
from bokgi.lib.store.lake.tables import OHLC

Code = Annotated[str, Field(pattern=r"^[0-9A-Z.-]{1,10}$", description="A stock's KRX code or US symbol.")]
Count = Annotated[int, Field(ge=1, le=60, description="How many of the latest.")]
Days = Annotated[int, Field(ge=1, le=90, description="How many calendar days back.")]
ITEMS = 20
EXCERPT_CHARACTERS = 600


class ToolError(Exception):
    """A tool's failure. Its text goes back to the model, which may ask differently."""


def _rows(frame: pl.DataFrame, what: str) -> list[dict[str, Any]]:
    """Returns the frame's rows. If it has none, raises ToolError that says `what` is missing."""
    if frame.is_empty():
        raise ToolError(f"The desk has no {what}. That is a gap in its data, not a sign that there were none.")
    return frame.to_dicts()


@dataclass(frozen=True)
class Lookups:
    """The tools. Each public method is one, and its docstring is what the model is told of it."""

    snapshot: Snapshot

    def _stock(self, code: str) -> StockData:
        korean = self.snapshot.scan("instruments").filter(code=code).select("code").collect().height > 0
        return StockData(self.snapshot, code, korean)

    def daily_bars(self, code: Code, count: Count) -> dict[str, Any]:
        """A stock's daily bars in its own currency, oldest first, adjusted for splits. `ret` is the day's return."""
        bars = self._stock(code).bars(2 * count + 30).tail(count)
        quoted = bars.select("date", col(OHLC).round(2), col("volume").round().cast(pl.Int64), "ret", "halted")
        return {"code": code, "bars": _rows(quoted, f"bars of {code}")}

    def macro_series(
        self, series: Annotated[str, Field(description="Such as VIX or KR_10Y.")], count: Count
    ) -> dict[str, Any]:
        """A macro series' observations, oldest first, each with its unit."""
        known = self.snapshot.scan("macro").drop_nulls("value")
        rows = known.filter(series=series).sort("date").tail(count).select("date", "value", "unit").collect()
        if rows.is_empty():
            names = known.select(col("series").unique().sort()).collect().to_series()
            raise ToolError(f"There is no series {series[:40]!r}. There are: {', '.join(names)}.")
        return {"series": series, "observations": rows.to_dicts()}

    def financials(self, code: Code) -> dict[str, Any]:
        """A company's last eight single quarters, oldest first, on one basis: CFS (consolidated) or OFS."""
        quarters = self._stock(code).quarters(1100).tail(8).drop("grade")
        return {"code": code, "quarters": _rows(quarters, f"financial statements of {code}")}

    def disclosures(self, code: Code, days: Days) -> dict[str, Any]:
        """A company's filings, newest first: each title and, where the desk has it, the opening of its text."""
        rows = self._stock(code).filings(days).select("date", "title", excerpt=col("text").str.head(EXCERPT_CHARACTERS))
        return {"code": code, "filings": _rows(rows.head(ITEMS), f"filings of {code} from those days")}

    def company_news(self, code: Code, days: Days) -> dict[str, Any]:
        """Headlines about a company, newest first, without repeats."""
        articles = self._stock(code).articles(days).used[:ITEMS]
        rows = [{"published": item.published_at, "publisher": item.source, "title": item.title} for item in articles]
        return {"code": code, "articles": _rows(pl.DataFrame(rows), f"news of {code} from those days")}

    def investor_flows(self, code: Code, count: Count) -> dict[str, Any]:
        """Shares bought less shares sold each day by institutions and by foreigners, and shares sold short."""
        days = self._stock(code).flows(2 * count + 30).drop("grade", "foreign_pct").tail(count)
        return {"code": code, "days": _rows(days, f"investor flows of {code}")}

    def theme_members(
        self, theme: Annotated[str, Field(description="A theme's or an industry's exact name.")]
    ) -> dict[str, Any]:
        """The thirty largest stocks of a theme, as its membership was then known."""
        listed = self.snapshot.scan("instruments")
        day = self.snapshot.latest_day("themes")
        members = self.snapshot.scan("themes", day).filter(theme=theme) if day else listed.filter(industry=theme)
        last = self.snapshot.scan("bars", self.snapshot.latest_day("bars")).select("code", "market_cap")
        stocks = members.select("code").join(listed.select("code", "name"), on="code").join(last, on="code")
        largest = stocks.sort(-col("market_cap"), "code").head(30).collect()
        return {"theme": theme, "members": _rows(largest, f"theme {theme[:60]!r}")}


TOOLS: dict[str, Callable[..., dict[str, Any]]] = {
    name: tool for name, tool in vars(Lookups).items() if inspect.isfunction(tool) and not name.startswith("_")
}


@cache
def _arguments_type(name: str) -> type[Part]:
    """Returns a pydantic model of the tool's arguments, built from its signature."""
    parameters = list(inspect.signature(TOOLS[name]).parameters.values())[1:]
    fields: dict[str, Any] = {parameter.name: (parameter.annotation, ...) for parameter in parameters}
    return create_model(name, __base__=Part, **fields)


def tool_specification(name: str) -> dict[str, Any]:
    """Returns what a model is told of a tool. It comes from the function, so the two cannot drift apart."""
    return {
        "name": name,
        "description": inspect.getdoc(TOOLS[name]),
        "input_schema": _arguments_type(name).model_json_schema(),
    }


def run_tool(
    name: str, arguments: Mapping[str, object], allowed: tuple[str, ...], snapshot: Snapshot
) -> dict[str, Any]:
    """Runs a tool that a model asked for. Raises ToolError if it is not allowed, or the arguments are wrong."""
    if name not in allowed:
        raise ToolError(f"There is no tool {name[:40]!r}. You have: {list_first_few(allowed) or 'none'}.")
    try:
        checked = _arguments_type(name).model_validate(arguments)
    except ValidationError as error:
        raise ToolError("; ".join(f"{item['loc'][-1:]}: {item['msg']}" for item in error.errors()[:3])) from None
    return TOOLS[name](Lookups(for_model(snapshot)), **dict(checked))
