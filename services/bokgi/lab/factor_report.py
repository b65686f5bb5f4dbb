"""A factor's study as a document: the verdict first, then the figures, and last what they lean on."""

from collections.abc import Iterator, Sequence
from typing import Any

from bokgi.lab.factor_groups import QUINTILES
from bokgi.lab.factor_results import FactorSlice, FactorStudy, Group, Growth, verdict_of
from bokgi.lib.reports.render.document import Block, Bullets, Chart, Document, Facts, Notice, Paragraph, Section, Table
from bokgi.lib.reports.render.figures import ACCENT, FALLING, INK, RISING, SOFT, figure, growth_axis
from bokgi.lib.text.words import Words
from bokgi_contracts.core.evidence import Estimate

# From the lowest quintile to the highest.
COLOURS = (FALLING, "#8fb0e6", SOFT, "#eb9aa1", RISING)
HEADLINES = {
    "rank_ic": "ic_range",
    "gross_spread": "points_range",
    "spread": "points_range",
    "top_turnover": ".0%",
    "coverage": ".0%",
}


def factor_report(study: FactorStudy, words: Words) -> Document:
    """Returns a factor's study as a document."""
    biases = [words.reason(bias) for bias in study.biases if bias.key != "bias.thin_field"]
    sizes = [words(f"factor.{third.name}") for third in study.by_size]
    sections = [
        Section("", list(_headline_blocks(study, words))),
        Section(words("report.charts"), _charts(study, words), in_terminal=False),
        Section(words("factor.groups"), list(_group_blocks(study, words))),
        Section(words("factor.decay"), [_decay_table(study, words)]),
        Section(words("lab.by_year"), [_slice_table(study.by_year, [year.name for year in study.by_year], words)]),
        Section(words("factor.by_size"), [_slice_table(study.by_size, sizes, words)]),
        Section(words("lab.biases"), [Bullets(biases)]),
    ]
    return Document(
        language=words.language,
        banner=words.demo_banner(study.demo),
        kicker=words("factor.kicker", hold=study.hold),
        title=words("factor.title", formula=study.formula, first=study.first, last=study.last),
        sections=sections,
        footer=words("lab.footer"),
    )


def _headline_blocks(study: FactorStudy, words: Words) -> Iterator[Block]:
    """Yields the verdict, what its better end made, what was held back or looked at, and the main figures."""
    ic = study.rank_ic
    verdict = "too_short" if ic.low is None else study.verdict
    sentences = [words(f"factor.{verdict}"), words("factor.ic", ic=ic, n=ic.n, hold=study.hold)]
    # Ranks ignore how far a stock moves, and a few large moves can undo all that the ranks promise.
    if study.verdict not in ("inconclusive", verdict_of(study.spread)):
        sentences.append(words("factor.no_spread"))
    better = study.groups[0 if study.verdict == "reverse" else -1]
    returns = {"own": better.growth.total_return, "kospi": study.kospi.total_return}
    held = words("factor.held", group=_name(better, words), universe=study.universe.total_return, **returns)
    yield Notice(" ".join([*sentences, held]))
    yield from (Notice(words.reason(bias)) for bias in study.biases if bias.key == "bias.thin_field")
    if study.held_back_from:
        yield Paragraph(words("lab.held_back", date=study.held_back_from))
    if study.looks:
        yield Paragraph(words("lab.looks", count=study.looks))
    figures = {name: words.format_field(getattr(study, name), spec) for name, spec in HEADLINES.items()}
    yield Facts([(words(f"factor.{name}"), text) for name, text in figures.items()])
    universe = [words("factor.universe", stocks=study.stocks)]
    if study.where:
        universe.append(words("factor.where", where=study.where))
    if study.size:
        universe.append(words("factor.size", size=study.size))
    yield Bullets([" ".join(universe), words("factor.method")])


def _name(group: Group, words: Words) -> str:
    if group.quintile is None:
        return words("factor.value", value=group.value)
    key = {1: "factor.lowest", QUINTILES: "factor.highest"}.get(group.quintile, "factor.quintile")
    return words(key, number=group.quintile)


def _group_blocks(study: FactorStudy, words: Words) -> Iterator[Block]:
    """Yields the table of the groups, highest first, above their benchmarks, with its notes."""

    def returns(growth: Growth) -> list[str]:
        return [words.format_field(value, "+.1%") for value in (growth.total_return, growth.annual_return)]

    rows = [
        [
            _name(group, words),
            *returns(group.growth),
            words.format_field(group.excess_vs_ranked, "points_range"),
            words.format_field(group.turnover, ".0%"),
            f"{group.stocks:,.0f}",
        ]
        for group in reversed(study.groups)
    ]
    benchmarks = {
        "factor.ranked": study.ranked,
        "column.universe_return": study.universe,
        "column.kospi_return": study.kospi,
    }
    rows += [[words(key), *returns(growth), "", "", ""] for key, growth in benchmarks.items()]
    headers = ("column.total_return", "column.annual_return", "factor.excess", "column.turnover", "factor.stocks")
    yield Table(["", *map(words, headers)], rows, range(1, len(headers) + 1))
    periods = len(study.rebalances) - 1
    notes = [words("factor.periods", count=periods, first=study.rebalances[0], last=study.rebalances[-1])]
    for group in study.groups:
        if group.periods < periods:
            notes.append(words("factor.empty", group=_name(group, words), count=periods - group.periods))
    yield Bullets(notes)


def _decay_table(study: FactorStudy, words: Words) -> Table:
    rows = [
        (str(step.sessions), words.format_field(step.rank_ic, "ic_range"), f"{step.rank_ic.n:,}")
        for step in study.decay
    ]
    return Table([words("factor.sessions"), words("factor.rank_ic"), words("factor.days")], rows, range(3))


def _slice_table(slices: Sequence[FactorSlice], names: Sequence[str], words: Words) -> Table:
    columns = ("rank_ic", "gross_spread", "coverage")
    rows = [
        (name, *(words.format_field(getattr(piece, column), HEADLINES[column]) for column in columns))
        for name, piece in zip(names, slices, strict=True)
    ]
    return Table(["", *(words(f"factor.{column}") for column in columns)], rows, range(1, len(columns) + 1))


def _charts(study: FactorStudy, words: Words) -> list[Chart]:
    """Returns the charts of the groups' growth, and of the IC by horizon and by year."""
    dates = list(map(str, study.rebalances))

    def line(name: str, growth: Growth, colour: str, dash: str = "solid") -> dict[str, Any]:
        style = {"color": colour, "width": 1.6, "dash": dash}
        return {"x": dates, "y": list(growth.curve), "name": name, "mode": "lines", "line": style}

    step = (len(COLOURS) - 1) / max(len(study.groups) - 1, 1)
    lines = [
        *(line(_name(group, words), group.growth, COLOURS[round(at * step)]) for at, group in enumerate(study.groups)),
        line(words("column.kospi_return"), study.kospi, INK, "dot"),
        line(words.word("universe"), study.universe, ACCENT, "dot"),
    ]
    decay = {str(step.sessions): step.rank_ic for step in study.decay}
    years = {year.name: year.rank_ic for year in study.by_year}
    return [
        Chart(words("lab.equity_chart"), figure(lines, {}, growth_axis([trace["y"] for trace in lines]))),
        Chart(words("factor.decay"), _ic_bars(decay, words)),
        Chart(words("factor.yearly_chart"), _ic_bars(years, words)),
    ]


def _ic_bars(estimates: dict[str, Estimate], words: Words) -> dict[str, Any]:
    """Returns a figure with a bar for each IC, and a whisker for each that has an interval."""
    # Plotly draws a missing margin as one of zero, so the whiskers are a trace of their own.
    bounded = {name: (ic.low, ic.high) for name, ic in estimates.items() if ic.low is not None and ic.high is not None}
    whiskers = {
        "x": [name for name in bounded for _ in range(3)],
        "y": [end for ends in bounded.values() for end in (*ends, None)],
        "mode": "lines",
        "line": {"color": INK, "width": 1.5},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    bars = {
        "type": "bar",
        "name": words("factor.rank_ic"),
        "x": list(estimates),
        "y": [ic.mean for ic in estimates.values()],
        "marker": {"color": [FALLING if (ic.mean or 0) < 0 else RISING for ic in estimates.values()]},
    }
    return figure([bars, whiskers], {"type": "category"}, {"tickformat": "+.2f"}, height=260)
