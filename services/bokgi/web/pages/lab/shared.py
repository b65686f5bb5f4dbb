"""What the lab's pages have in common: their tabs, a report's folding, and the name of a saved result."""

from typing import Annotated

from litestar.params import QueryParameter

from bokgi.app.parsing import parse_number
from bokgi.app.views.formulas import field_list, function_blocks
from bokgi.domain.errors import BadInput
from bokgi.lab.backtest import LEAST_CAPITAL_KRW
from bokgi.lib.reports.render.document import Bullets, Document
from bokgi.lib.text.words import Words
from bokgi.web.request_context import NO_NUL
from bokgi.web.widgets import Link, Links, Panel, Widget, address

LongText = Annotated[str | None, QueryParameter(max_length=10_000, pattern=NO_NUL)]
TABS = {
    "strategies": ("backtests",),
    "results": ("lab", "results"),
    "scan": ("lab", "scan"),
    "factor": ("lab", "factors"),
}


def tabs(words: Words, tab: str) -> Panel:
    links = [Link(words(f"web.lab_{name}"), *path) for name, path in TABS.items()]
    return Panel("", [Links(links, address(*TABS[tab]))])


def conclusion_first(report: Document, words: Words, *after: Widget) -> list[Panel]:
    """Returns a report's verdict and figures, followed by `after`, and then each other section folded."""
    opening, *rest = report.sections
    conclusion = [block for block in opening.blocks if not isinstance(block, Bullets)]
    notes = [block for block in opening.blocks if isinstance(block, Bullets)]
    return [
        Panel("", [*conclusion, *after]),
        *(Panel(section.title, section.blocks, folded=True) for section in rest),
        Panel(words("web.lab_notes"), notes, folded=True),
    ]


def whole_number(text: str, what: str) -> int:
    number = parse_number(text, what)
    if number % 1:
        raise BadInput("error.lab_not_whole", what=what)
    return int(number)


def result_label(name: str, words: Words, *, dated: bool = True) -> str:
    """Returns a saved backtest's name in words: its strategy, its span, and any terms that are not the usual ones."""
    parts = name.split(".")
    if len(parts) < 4:
        return name
    strategy, first, last, *terms = parts
    span = [words("web.lab_span", first=first, last=last)] if dated else []
    return " · ".join([strategy, *span, *(_term(term, words) for term in terms if term != "krx")])


def _term(term: str, words: Words) -> str:
    if not term.isdecimal():
        return words("label.walk_forward") if term == "walk-forward" else words.word(term)
    if int(term) >= LEAST_CAPITAL_KRW:
        return words("unit.won", amount=int(term))
    return words("web.lab_run_number", number=term)


def glossary_panels(words: Words) -> list[Panel]:
    """Returns what a formula can name, folded."""
    coverage = Links([Link(words("web.lab_coverage"), "lab", "fields")])
    return [
        Panel(words("web.lab_fields"), [field_list(words), coverage], folded=True),
        Panel(words("web.lab_functions"), function_blocks(words), folded=True),
    ]
