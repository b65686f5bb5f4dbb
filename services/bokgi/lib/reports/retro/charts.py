"""The retrospective's two pictures."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from bokgi.lib.reports.render.document import Chart
from bokgi.lib.reports.render.figures import FALLING, INK, RISING, escape_label, figure
from bokgi.lib.text.words import Words
from bokgi_contracts.retro.results import Arrival, Flow, Retro, Tendency

ROW_PIXELS = 22
# One wild day would wash out the rest.
FULL_COLOUR_POINTS = 6
# What a phone leaves room for. A Hangul syllable takes two.
NAME_COLUMNS = 20
# Both are returns over the week, in excess of the market's.
ARRIVED = 0.01
LEADER_MOVED = 0.05
HUES = {1: "214,48,63", -1: "37,99,201"}
NOT_CARRIED = "rgba(135,146,165,0.25)"


def subject_label(item: Flow | Tendency, words: Words) -> str:
    """Returns the name of the sector or theme, marked with its market."""
    return words(f"money_flow.subject_{item.market}", subject=item.subject)


def _shorten(name: str) -> str:
    """Returns the name, cut to fit a phone."""
    return name if cell_len(name) <= NAME_COLUMNS else set_cell_size(name, NAME_COLUMNS - 1).rstrip() + "…"


def flow_reach(arrival: Arrival, way: int) -> tuple[str, int, int]:
    """Returns how far a US flow reached into a theme, how many of its members went that way, and of how many.

    `way` is 1 for a sector that beat its market, and -1 for one that lagged it.
    """
    members = arrival.spread.members if arrival.spread else 0
    rising = arrival.spread.rising if arrival.spread else 0
    agreeing = rising if way > 0 else members - rising
    moved = (arrival.excess or 0) * way >= ARRIVED
    if 2 * agreeing > members:
        key = "arrived" if moved else "not_arrived"
    elif (arrival.largest_excess or 0) * way >= LEADER_MOVED:
        key = "leader_only"
    else:
        key = "partly_arrived" if moved else "not_arrived"
    return key, agreeing, members


def heat_map(retro: Retro, words: Words) -> Iterator[Chart]:
    """Yields a chart of each sector's and theme's excess return on each day, if there are any."""
    flows = retro.flows
    if not flows:
        return
    # Adding 0.0 turns -0.0 into 0.0.
    points = [[None if move is None else round(move * 100, 1) + 0.0 for move in flow.daily] for flow in flows]
    trace = {
        "type": "heatmap",
        "z": points,
        "x": [f"{day.date.month}/{day.date.day}" for day in retro.days],
        "text": [["" if move is None else f"{move:+z.1f}" for move in row] for row in points],
        "texttemplate": "%{text}",
        "hoverinfo": "skip",
        "colorscale": [[0, FALLING], [0.5, "#ffffff"], [1, RISING]],
        "zmin": -FULL_COLOUR_POINTS,
        "zmax": FULL_COLOUR_POINTS,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    names = [escape_label(_shorten(subject_label(flow, words))) for flow in flows]
    rows = {
        "tickvals": list(range(len(flows))),
        "ticktext": names,
        "autorange": "reversed",
        "showgrid": False,
        "zeroline": False,
    }
    columns = {"type": "category", "side": "top", "showgrid": False, "tickangle": 0, "tickfont": {"size": 11}}
    drawn = figure([trace], columns, rows, ROW_PIXELS * (len(flows) + 2))
    sectors = sum(flow.market == "US" for flow in flows)
    if 0 < sectors < len(flows):
        across = {"xref": "paper", "x0": 0, "x1": 1, "y0": sectors - 0.5, "y1": sectors - 0.5}
        drawn["layout"]["shapes"] = [{"type": "line", **across, "line": {"color": INK, "width": 2}}]
    yield Chart(words("money_flow.heat_map"), drawn)


def _link_colour(arrival: Arrival, way: int) -> str:
    """Returns the flow's hue, paler the less it reached the theme, and grey if it did not."""
    key = flow_reach(arrival, way)[0]
    return NOT_CARRIED if key == "not_arrived" else f"rgba({HUES[way]},{0.45 if key == 'arrived' else 0.15})"


def flow_chart(claimed: Sequence[tuple[Flow, int]], words: Words) -> Iterator[Chart]:
    """Yields a chart that links each US flow to the Korean themes that it should reach, if there are any.

    Each flow comes with the way that it went. A link is as wide as its measured correlation.
    """
    ways = {flow.subject: way for flow, way in claimed}
    pairs = [(flow, arrival) for flow, _ in claimed for arrival in flow.arrivals if arrival.excess is not None]
    if not pairs:
        return
    moves = {subject_label(flow, words): flow.excess for flow, _ in pairs} | {
        arrival.theme: arrival.excess or 0 for _, arrival in pairs
    }
    places = list(moves)
    trace = {
        "type": "sankey",
        "arrangement": "fixed",
        "hoverinfo": "skip",
        "node": {
            "label": [escape_label(f"{_shorten(name)} {move * 100:+z.1f}") for name, move in moves.items()],
            "color": [RISING if move > 0 else FALLING for move in moves.values()],
            "pad": 14,
            "thickness": 12,
            "line": {"width": 0},
        },
        "link": {
            "source": [places.index(subject_label(flow, words)) for flow, _ in pairs],
            "target": [places.index(arrival.theme) for _, arrival in pairs],
            "value": [arrival.link.correlation for _, arrival in pairs],
            "color": [_link_colour(arrival, ways[flow.subject]) for flow, arrival in pairs],
        },
    }
    yield Chart(words("money_flow.picture"), figure([trace], {}, {}, 2 * ROW_PIXELS * (len(pairs) + 1)))
