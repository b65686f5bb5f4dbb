"""Backtests beside each other and KOSPI, over the sessions that they all have."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bokgi.domain.errors import BadInput
from bokgi.domain.estimates import drawdowns
from bokgi.lab.results import Backtest
from bokgi.lib.reports.render.document import Block, Chart, Paragraph
from bokgi.lib.reports.render.figures import ACCENT, FALLING, INK, RISING, SOFT, escape_label, figure, growth_axis
from bokgi.lib.reports.render.tables import table_of
from bokgi.lib.text.words import Words

COLOURS = (RISING, FALLING, ACCENT, "#1a9370", "#9a5bd6", SOFT)


@dataclass(frozen=True)
class Curve:
    """`growth` is what one won at the first shared session had become at each."""

    name: str
    total_return: float
    max_drawdown: float
    growth: list[float]


@dataclass(frozen=True)
class Comparison:
    """With no result to compare, there are no dates and `kospi` is null."""

    dates: list[dt.date]
    results: list[Curve]
    kospi: Curve | None


def _curve(name: str, values: Sequence[float]) -> Curve:
    growth = np.array(values) / values[0]
    return Curve(name, round(float(growth[-1]) - 1, 6), float(drawdowns(growth).min()), growth.round(4).tolist())


def compare(results: Mapping[str, Backtest]) -> Comparison:
    """Returns each result's curve, by its name, and KOSPI's. Raises BadInput if they share under two sessions."""
    if not results:
        return Comparison([], [], None)
    if len(results) > len(COLOURS):
        raise BadInput("error.compare_too_many", most=len(COLOURS))
    points = [{point.date: point for point in result.equity} for result in results.values()]
    dates = sorted(set(points[0]).intersection(*points))
    if len(dates) < 2:
        raise BadInput("error.compare_no_overlap")
    curves = [_curve(name, [own[day].value for day in dates]) for name, own in zip(results, points, strict=True)]
    return Comparison(dates, curves, _curve("KOSPI", [points[0][day].kospi for day in dates]))


def comparison_blocks(comparison: Comparison, labels: Sequence[str], words: Words) -> list[Block]:
    """Returns the shared span, a table and one chart. `labels` name the results, in their order."""
    if comparison.kospi is None:
        return []
    curves = [*comparison.results, comparison.kospi]
    names = [*labels, words("column.kospi_return")]
    dates = list(map(str, comparison.dates))
    traces = [
        {"x": dates, "y": curve.growth, "name": escape_label(name), "mode": "lines", "line": {"color": colour}}
        for curve, name, colour in zip(curves, names, [*COLOURS[: len(labels)], INK], strict=True)
    ]
    columns = {"strategy": "", "total_return": "+.1%", "max_drawdown": ".1%"}
    return [
        Paragraph(words("web.lab_shared_span", first=dates[0], last=dates[-1])),
        table_of(curves, columns, words, strategy=names),
        Chart(words("lab.equity_chart"), figure(traces, {}, growth_axis([curve.growth for curve in curves]))),
    ]
