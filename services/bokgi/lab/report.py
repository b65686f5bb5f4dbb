"""A backtest as a document: the verdict first, then the figures, and last what they lean on."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from msgspec.structs import asdict

from bokgi.domain.estimates import Floats, drawdowns
from bokgi.lab.results import Backtest, Slice
from bokgi.lib.reports.render.document import Block, Bullets, Chart, Document, Facts, Notice, Paragraph, Section
from bokgi.lib.reports.render.figures import ACCENT, INK, RISING, SOFT, escape_label, figure, growth_axis
from bokgi.lib.reports.render.tables import table_of
from bokgi.lib.text.words import Words
from bokgi_contracts.core.evidence import classify_excess

HEADLINES = {
    "total_return": "+.1%",
    "kospi_return": "+.1%",
    "universe_return": "+.1%",
    "annual_return": "+.1%",
    "sharpe": ".2f",
    "information_ratio": "+.2f",
    "max_drawdown": ".1%",
    "turnover": ".1f",
    "abstained": ".0%",
}
MANY_SKIPPED = 0.1
# The biases that can void a result.
BESIDE_VERDICT = ("bias.given_scores", "bias.thin_field")
MEANS = {"excess_vs_kospi": "points_range", "excess_vs_universe": "points_range", "hit_rate": "share_range"}


def backtest_report(result: Backtest, words: Words) -> Document:
    """Returns a backtest as a document, without the sections that would be empty."""
    biases = [words.reason(bias) for bias in result.biases if bias.key not in BESIDE_VERDICT]
    returns = {"total_return": "+.1%", "kospi_return": "+.1%"}
    years = _slice_table(result.by_year, returns, words)
    if result.kind == "portfolio":
        years = table_of(result.by_year, {"name": "word", **returns}, words)
    regimes = [_slice_table(result.by_regime, {"sessions": ","}, words)] if result.by_regime else []
    sections = [
        Section("", list(_headline_blocks(result, words))),
        Section(words("report.charts"), _charts(result, words), in_terminal=False),
        Section(words("lab.against_kospi"), _lead_blocks(result, words)),
        Section(words("lab.folds"), list(_fold_blocks(result, words))),
        Section(words("lab.gates"), list(_gate_blocks(result, words))),
        Section(
            words("lab.by_year"),
            [years],
        ),
        Section(words("lab.by_regime"), regimes),
        Section(words("lab.biases"), [Bullets(biases)]),
    ]
    span = {"strategy": result.strategy, "first": result.first, "last": result.last}
    return Document(
        language=words.language,
        banner=words.demo_banner(result.demo),
        kicker=words("lab.kicker", costs=result.costs, capital=result.capital),
        title=words("lab.walk_forward_title" if result.folds else "lab.title", **span),
        sections=[section for section in sections if section.blocks],
        footer=words("lab.footer"),
    )


def comparison_table(results: Sequence[Backtest], words: Words) -> Block:
    """Returns a table with one row of headline figures for each backtest."""
    names = ("total_return", "kospi_return", "information_ratio", "sharpe", "max_drawdown")
    given: dict[str, list[object]] = {name: [getattr(result.metrics, name) for result in results] for name in names}
    given["since"] = [result.first for result in results]
    given["strategy_grade"] = [result.grade and words(f"grade.badge_{result.grade}") for result in results]
    placebos = (result.placebos for result in results)
    given["placebos_beaten"] = [among and f"{among.beaten} / {among.count}" for among in placebos]
    columns = {"strategy": "", "strategy_grade": "", "since": "", **{name: HEADLINES[name] for name in names}}
    return table_of(results, columns | {"placebos_beaten": "s"}, words, **given)


def _lead_blocks(result: Backtest, words: Words) -> list[Block]:
    """Returns the table of the account against KOSPI: in all, and within and outside the span that it was found on."""
    parts = {"all": result.lead, "found": result.where_found, "elsewhere": result.elsewhere}
    leads = {words(f"lab.days_{name}"): lead for name, lead in parts.items() if lead}
    columns = {"name": "", "years": ".1f", "total_return": "+.1%", "kospi_return": "+.1%"}
    columns |= {"yearly": "points_range", "information_ratio": "+.2f"}
    blocks: list[Block] = [table_of(list(leads.values()), columns, words, name=list(leads))] if leads else []
    if result.where_found and not result.elsewhere:
        blocks.append(Paragraph(words("lab.all_found")))
    return blocks


def _verdict_blocks(result: Backtest, words: Words) -> Iterator[Block]:
    """Yields the grade and the caveat, the place among placebos, and what was held back or looked at."""
    metrics = result.metrics
    sentences = []
    if result.grade:
        returns = {"own": metrics.total_return, "kospi": metrics.kospi_return}
        sentences += [
            words(f"grade.{result.grade}"),
            words("grade.returns", since=result.first, through=result.last, **returns),
        ]
    if result.kind == "picks":
        excess = result.intervals.excess_vs_kospi
        sentences.append(words(f"record.{classify_excess(excess)}", span=words("lab.here"), excess=excess, n=excess.n))
    yield Notice(" ".join(filter(None, (*sentences, result.caveat.get(words.language)))))
    yield from (Notice(words.reason(bias)) for bias in result.biases if bias.key in BESIDE_VERDICT)
    if result.placebos:
        yield Paragraph(words("lab.placebos", **asdict(result.placebos)))
    if result.held_back_from:
        yield Paragraph(words("lab.held_back", date=result.held_back_from))
    if result.looks:
        yield Paragraph(words("lab.looks", count=result.looks))


def _headline_blocks(result: Backtest, words: Words) -> Iterator[Block]:
    """Yields the opening blocks: the verdict, the main figures, and notes on days, unfilled picks and luck."""
    metrics = result.metrics
    yield from _verdict_blocks(result, words)
    skipped = sum(result.unfilled.get(why, 0) for why in ("no_cash", "share_above_budget"))
    if skipped > MANY_SKIPPED * len(result.picks):
        yield Notice(words("lab.skipped", skipped=skipped, picks=len(result.picks)))
    facts = [(name, words.format_field(getattr(metrics, name), spec)) for name, spec in HEADLINES.items()]
    if result.kind == "picks":
        facts += [(name, words.format_field(getattr(result.intervals, name), spec)) for name, spec in MEANS.items()]
    else:
        facts = [fact for fact in facts if fact[0] != "abstained"]
    facts.append(("trades", words("lab.trades", closed=metrics.closed_trades, open=metrics.open_trades)))
    yield Facts(
        [(words("column.yearly_turnover" if name == "turnover" else f"column.{name}"), value) for name, value in facts]
    )

    def counts(by_kind: dict[str, int]) -> str:
        return ", ".join(f"{words.word(kind)} ({count:,})" for kind, count in by_kind.items())

    lines = [
        words(
            "lab.days" if result.kind == "picks" else "lab.decisions",
            total=sum(result.days.values()),
            counts=counts(result.days),
        )
    ]
    if result.unfilled:
        lines.append(words("lab.unfilled", counts=counts(result.unfilled)))
    if result.kind == "picks" and {"no_cash", "share_above_budget"} & result.unfilled.keys():
        every = result.every_pick.excess_vs_kospi
        lines.append(words("lab.every_pick", excess=every, n=every.n))
    if metrics.deflated_sharpe is not None and metrics.variants_tried > 1:
        lines.append(words("lab.deflated", chance=metrics.deflated_sharpe, tried=metrics.variants_tried))
    yield Bullets([*lines, words("lab.intervals")])


def _slice_table(slices: Sequence[Slice], more: dict[str, str], words: Words) -> Block:
    """Returns the table of results by year or by regime. `more` maps further columns to their formats."""
    columns = {"name": "word", **more, "trades": ",", **MEANS}
    return table_of(slices, columns, words, trades=[piece.hit_rate.n for piece in slices])


def _gate_blocks(result: Backtest, words: Words) -> Iterator[Block]:
    """Yields the table of what each gate adds, with its notes."""
    if not result.gates:
        return
    columns = {
        "gate": "word",
        "passed": "points",
        "rejected": "points",
        "difference": "points_range",
        "picks_gain": "points_range",
    }
    means = {name: [getattr(effect, name).mean for effect in result.gates] for name in ("passed", "rejected")}
    yield table_of(result.gates, columns, words, **means)
    yield Paragraph(words("lab.gates_note"))
    macro = result.gates[0]
    if macro.gate == "D1" and macro.raw_difference.mean is not None:
        yield Paragraph(words("lab.timing", difference=macro.raw_difference))


def _fold_blocks(result: Backtest, words: Words) -> Iterator[Block]:
    """Yields a walk-forward's table of what was chosen for each test period."""
    if not result.folds:
        return
    yield Paragraph(words("lab.folds_note", variants=result.grid_variants))
    chosen = [
        ", ".join(f"{key.rpartition('.')[2]} {value}" for key, value in fold.chosen.items()) for fold in result.folds
    ]
    columns = {"first": "", "last": "", "trained_through": "", "train_sharpe": ".2f", "chosen": ""}
    yield table_of(result.folds, columns, words, chosen=chosen)


def _charts(result: Backtest, words: Words) -> list[Chart]:
    """Returns the charts of growth, drawdown and yearly returns."""
    dates = [str(point.date) for point in result.equity]
    name = escape_label(result.strategy)
    curves = {
        field: np.array([getattr(point, field) for point in result.equity]) / result.capital
        for field in ("value", "kospi", "universe")
    }
    styles = {
        "value": (name, RISING, 2.2),
        "kospi": ("KOSPI", INK, 1.2),
        "universe": (words.word("universe"), ACCENT, 1.2),
    }

    def line(field: str, values: Floats) -> dict[str, Any]:
        title, colour, width = styles[field]
        return {
            "x": dates,
            "y": values.round(4).tolist(),
            "name": title,
            "mode": "lines",
            "line": {"color": colour, "width": width},
        }

    def bars(field: str, title: str, colour: str) -> dict[str, Any]:
        heights = [getattr(year, field) for year in result.by_year]
        return {
            "type": "bar",
            "x": [year.name for year in result.by_year],
            "y": heights,
            "name": title,
            "marker": {"color": colour},
        }

    percent = {"tickformat": "+.0%"}
    growth = [line(field, curve) for field, curve in curves.items()]
    falls = [line(field, drawdowns(curves[field])) for field in ("value", "kospi")]
    years = [bars("total_return", name, RISING), bars("kospi_return", "KOSPI", SOFT)]
    return [
        Chart(words("lab.equity_chart"), figure(growth, {}, growth_axis([trace["y"] for trace in growth]))),
        Chart(words("lab.drawdown_chart"), figure(falls, {}, percent, height=240)),
        Chart(words("lab.yearly_chart"), figure(years, {"type": "category"}, percent, height=260)),
    ]
