"""The daily report's charts."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from msgspec import Struct
from polars import col

from bokgi.domain.features.chart import AREA_BARS, with_value_area
from bokgi.domain.features.prices import SCREEN_BARS
from bokgi.lib.market.features import Market
from bokgi.lib.reports.render.document import Chart
from bokgi.lib.reports.render.figures import ACCENT, FALLING, INK, RISING, SOFT, escape_label, figure
from bokgi.lib.text.words import Words
from bokgi_contracts.discovery.agents.selection import Candidate

AREA_FILL = "rgba(199, 119, 0, 0.16)"
# Sessions as categories: a time axis would show weekends and holidays as holes.
SESSION_AXIS = {"type": "category", "nticks": 5, "tickangle": 0, "showgrid": False, "rangeslider": {"visible": False}}


class PickHistory(Struct, frozen=True):
    """What a pick's charts draw: by name, one value for each recent session."""

    pick: Candidate
    series: dict[str, list[Any]]


def pick_history(market: Market, pick: Candidate, basket: Sequence[str]) -> PickHistory:
    """Loads the pick's prices and value area, and its growth beside KOSPI's and its theme's.

    The theme's line is its basket bought and held, so that it ends where D4's figure does.
    """
    bars = market.bars(SCREEN_BARS + AREA_BARS, sorted({pick.code, *basket}))
    shown = with_value_area(bars.filter(code=pick.code)).tail(SCREEN_BARS)
    prices = ("open", "high", "low", "close", "area_low", "area_high")

    def growth(column: str) -> pl.Expr:
        return col(column) / col(column).first() - 1

    theme = (
        bars.filter(col("code").is_in(list(basket)), col("date") >= shown["date"][0])
        .select("date", theme=growth("close").over("code"))
        .group_by("date")
        .mean()
    )
    rows = (
        shown.join(market.kospi, on="date", how="left", maintain_order="left")
        .join(theme, on="date", how="left", maintain_order="left")
        .select(
            col("date").dt.strftime("%m-%d"),
            (col(*prices) / col("factor").last()).round(1),
            col("theme").round(4),
            stock=growth("close").round(4),
            kospi=growth("kospi_close").round(4),
        )
    )
    return PickHistory(pick, rows.to_dict(as_series=False))


def pick_charts(history: PickHistory, words: Words) -> list[Chart]:
    """Returns the pick's price chart and its relative-strength chart."""
    series = history.series
    name = escape_label(history.pick.name)

    def line(column: str, title: str, colour: str, width: float, **more: object) -> dict[str, Any]:
        style = {"color": colour, "width": width}
        return {"x": series["date"], "y": series[column], "name": title, "mode": "lines", "line": style, **more}

    area = words("report.value_area")
    candles = {
        "type": "candlestick",
        "name": name,
        "x": series["date"],
        **{price: series[price] for price in ("open", "high", "low", "close")},
        "increasing": {"line": {"color": RISING, "width": 1}, "fillcolor": RISING},
        "decreasing": {"line": {"color": FALLING, "width": 1}, "fillcolor": FALLING},
    }
    price = [
        line("area_low", area, ACCENT, 0.6, showlegend=False),
        line("area_high", area, ACCENT, 0.6, fill="tonexty", fillcolor=AREA_FILL),
        candles,
    ]
    strength = [line("stock", name, RISING, 2.4), line("kospi", "KOSPI", INK, 1.5)]
    if history.pick.primary_theme and any(series["theme"]):
        strength.append(line("theme", escape_label(history.pick.primary_theme), ACCENT, 1.5))
    return [
        Chart(words("report.price_chart"), figure(price, SESSION_AXIS, {"tickformat": ",.0f"})),
        Chart(words("report.strength_chart"), figure(strength, SESSION_AXIS, {"tickformat": "+.0%"})),
    ]


def funnel_chart(steps: Sequence[tuple[str, int]], words: Words) -> Chart:
    """Returns a bar for each step's label and count of stocks."""
    counts = [count for _, count in steps]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": counts,
        "y": [f"{step} " for step, _ in steps],
        "text": counts,
        "textposition": "outside",
        "hoverinfo": "skip",
        "marker": {"color": SOFT},
    }
    x_axis = {"visible": False, "range": [0, max(counts) * 1.2 or 1]}
    return Chart(words("report.funnel_chart"), figure([bars], x_axis, {"autorange": "reversed"}, height=220))
