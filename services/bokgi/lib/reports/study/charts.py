"""A study's charts: the price with its averages and the decision's levels, and the stock against its market."""

import datetime as dt
from collections.abc import Sequence
from typing import Any, NamedTuple

from polars import col

from bokgi.lib.market.stock_data import StockData, benchmark_of, index_bars
from bokgi.lib.reports.discovery.charts import SESSION_AXIS
from bokgi.lib.reports.render.document import Chart
from bokgi.lib.reports.render.figures import ACCENT, FALLING, INK, RISING, SOFT, escape_label, figure
from bokgi.lib.store.lake.store import Snapshot
from bokgi.lib.store.lake.tables import OHLC
from bokgi.lib.text.words import Words
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.results import Listing, Research

SHOWN_BARS = 120
HISTORY_DAYS = 300
# More dates than this run together on a phone.
DATE_AXIS = {**SESSION_AXIS, "nticks": 4}
# New York draws a rise in green and a fall in red.
US_COLOURS = ("#1a8f55", RISING)
# How far outside its day's range a trade may be, as one after hours is.
BEYOND_BAR = 0.1
SESSION_NAME = "%y-%m-%d"
Series = dict[str, list[Any]]


class TradeMark(NamedTuple):
    """One of the user's trades, at its price on the chart's scale."""

    date: dt.date
    side: str
    price: float
    text: str


def price_series(listing: Listing, snapshot: Snapshot) -> Series:
    """Returns what the charts draw: recent bars, their averages, and the stock's and its index's returns."""
    close = col("close")
    bars = StockData(snapshot, listing.code, listing.country == "KR").bars(HISTORY_DAYS)
    index = index_bars(snapshot, benchmark_of(listing), HISTORY_DAYS).select("date", index="close")
    rows = (
        bars.with_columns(ma_20=close.rolling_mean(20), ma_60=close.rolling_mean(60))
        .tail(SHOWN_BARS)
        .join(index, on="date", how="left", maintain_order="left")
        .select(
            col("date").dt.strftime(SESSION_NAME),
            col(*OHLC, "ma_20", "ma_60").round(2),
            stock=(close / close.first() - 1).round(4),
            index=(col("index") / col("index").first() - 1).round(4),
        )
    )
    return rows.to_dict(as_series=False)


def chart_prices(listing: Listing, snapshot: Snapshot, trades: Sequence[tuple[dt.date, float]]) -> list[float | None]:
    """Returns each day's price adjusted as the chart's are, or None for a day that is not on the chart.

    Yahoo's bars and imported ones may come adjusted already. A price that ends far from its bar is put at the close.
    """
    stock = StockData(snapshot, listing.code, listing.country == "KR")
    table, key = ("bars", "code") if stock.korean else ("us_bars", "symbol")
    rows = snapshot.scan(table, stock.since(HISTORY_DAYS)).filter(col(key) == listing.code, col("close") > 0)
    quoted = dict(rows.select("date", "close").collect().iter_rows())
    drawn = {bar["date"]: bar for bar in stock.bars(HISTORY_DAYS).tail(SHOWN_BARS).to_dicts() if bar["close"]}

    def adjusted(day: dt.date, price: float) -> float:
        bar = drawn[day]
        close: float = bar["close"]
        scaled: float = price * close / quoted.get(day, close)
        is_near = (bar["low"] or close) * (1 - BEYOND_BAR) <= scaled <= (bar["high"] or close) * (1 + BEYOND_BAR)
        return round(scaled if is_near else close, 2)

    return [adjusted(day, price) if day in drawn else None for day, price in trades]


def _trade_traces(marks: Sequence[TradeMark], words: Words) -> list[dict[str, Any]]:
    """Returns a trace of triangles for the purchases, and one for the sales, where there are any."""
    up, down = (RISING, FALLING) if words.language == "ko" else US_COLOURS
    return [
        {
            "x": [mark.date.strftime(SESSION_NAME) for mark in chosen],
            "y": [mark.price for mark in chosen],
            "text": [escape_label(mark.text) for mark in chosen],
            "hovertemplate": "%{text}",
            "name": words(f"choice.{side}"),
            "mode": "markers",
            "marker": {"symbol": symbol, "size": 13, "color": colour, "line": {"color": INK, "width": 1.5}},
            "zorder": 1,
        }
        for side, symbol, colour in (("buy", "triangle-up", up), ("sell", "triangle-down", down))
        if (chosen := [mark for mark in marks if mark.side == side])
    ]


def research_charts(result: Research[Phrase], series: Series, words: Words) -> list[Chart]:
    """Returns a study's charts, with its stop unless it says to sell or to stay out."""
    stop = None
    if result.levels and result.decision and result.decision.rating not in ("SELL", "NO_TRADE"):
        stop = result.levels.stop
    return price_charts(result.instrument, series, words, stop)


def price_charts(
    listing: Listing, series: Series, words: Words, stop: float | None = None, marks: Sequence[TradeMark] = ()
) -> list[Chart]:
    """Returns the chart of the price, as candles if every open is known, and that of the stock against its index."""
    dates = series["date"]
    name = escape_label(listing.display_name)
    korean = listing.country == "KR"
    up, down = (RISING, FALLING) if korean else US_COLOURS

    def line(values: list[Any], title: str, colour: str, width: float, **style: str) -> dict[str, Any]:
        return {
            "x": dates,
            "y": values,
            "name": title,
            "mode": "lines",
            "line": {"color": colour, "width": width, **style},
        }

    candles = {
        "type": "candlestick",
        "name": name,
        "x": dates,
        **{price: series[price] for price in OHLC},
        "increasing": {"line": {"color": up, "width": 1}, "fillcolor": up},
        "decreasing": {"line": {"color": down, "width": 1}, "fillcolor": down},
    }
    price = [
        line(series[f"ma_{size}"], words("research.average", bars=size), colour, 1.2)
        for size, colour in ((20, ACCENT), (60, SOFT))
    ]
    if stop:
        price.append(line([stop] * len(dates), words("report.own_stop"), INK, 1, dash="dot"))
    price.append(line(series["close"], name, INK, 1.8) if None in series["open"] else candles)
    price += _trade_traces(marks, words)
    against = [line(series["stock"], name, up, 2.4), line(series["index"], benchmark_of(listing), INK, 1.5)]
    return [
        Chart(
            words("research.price_chart", currency=listing.currency),
            figure(price, DATE_AXIS, {"tickformat": ",.0f" if korean else ",.2f"}),
        ),
        Chart(
            words("research.strength_chart", bars=len(dates), index=benchmark_of(listing)),
            figure(against, DATE_AXIS, {"tickformat": "+.0%"}),
        ),
    ]
