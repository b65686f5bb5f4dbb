"""What all charts share."""

import html
from collections.abc import Sequence
from typing import Any

INK = "#1b2230"
SOFT = "#8792a5"
GRID = "#e9ecf1"
# Korean charts draw a rise in red and a fall in blue.
RISING = "#d6303f"
FALLING = "#2563c9"
ACCENT = "#c77700"


def escape_label(text: str) -> str:
    """Returns the text escaped for a chart, because plotly reads tags in names."""
    return html.escape(text, quote=False)


def growth_axis(curves: Sequence[Sequence[float]]) -> dict[str, Any]:
    """Returns the log axis for these curves of what one won became."""
    # Ticks at 1, 2 and 5 leave a narrow range with a single label.
    ticks = {"dtick": "D2"} if max(map(max, curves)) > 5 * min(map(min, curves)) else {}
    return {"type": "log", "tickformat": ".2~f", **ticks}


def figure(
    traces: list[dict[str, Any]], x_axis: dict[str, Any], y_axis: dict[str, Any], height: int = 340
) -> dict[str, Any]:
    """Returns a plotly figure of these traces, in the style that all charts share."""
    # Fixed ranges leave a swipe on a phone to scroll the page.
    axis = {"fixedrange": True, "automargin": True, "gridcolor": GRID, "zerolinecolor": SOFT}
    return {
        "data": traces,
        "layout": {
            "height": height,
            "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
            "font": {"family": "system-ui, sans-serif", "color": INK, "size": 12},
            "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
            "hovermode": "x unified",
            "dragmode": False,
            "xaxis": axis | x_axis,
            "yaxis": axis | y_axis,
        },
    }
