"""Renders a document's blocks as HTML, for reports, notebooks and the web desk.

Markup escapes whatever is put into it. A template engine would take a twentieth of a discovery's time to load.
"""

from collections.abc import Callable, Iterable
from itertools import starmap
from typing import assert_never

import msgspec
from markupsafe import Markup, escape

from bokgi.lib.reports.render.document import Block, Bullets, Card, Chart, Facts, Notice, Paragraph, Table

Prose = Callable[[str], Markup]
# Beyond these, a phone gives a value or a cell a line of its own, and stacks a table's cells.
LONG_VALUE_LETTERS = 28
LONG_CELL_LETTERS = 20
NARROW_COLUMNS = 3


def block_html(block: Block, no_script: str = "", foot: str = "", prose: Prose = escape) -> Markup:
    """Returns a block as HTML, with its running text rendered by `prose`.

    `no_script` stands in for a chart until it is drawn, and `foot` goes at the foot of a card.
    """
    match block:
        case Paragraph(text):
            return Markup("<p>%s</p>") % prose(text)
        case Notice(text):
            return Markup('<p class="notice">%s</p>') % prose(text)
        case Bullets(items):
            return _bullets(items, prose)
        case Facts(pairs):
            return Markup("<dl>%s</dl>") % _joined(_fact(label, value, prose) for label, value in pairs)
        case Card():
            return _card(block, foot, prose)
        case Table():
            return _table(block, prose)
        case Chart():
            return _chart(block, no_script)
    assert_never(block)


def join_lines(parts: Iterable[Markup]) -> Markup:
    return Markup("\n").join(parts)


def element_around(element: str, text: str) -> Markup:
    """Returns the element with the text in place of its %s, or nothing if there is no text."""
    return Markup(element) % text if text else Markup()


def _joined(parts: Iterable[Markup]) -> Markup:
    return Markup().join(parts)


def _class(name: str, *, when: bool) -> Markup:
    return element_around(' class="%s"', name if when else "")


def _bullets(items: Iterable[str], prose: Prose) -> Markup:
    return Markup("<ul>%s</ul>") % _joined(Markup("<li>%s</li>") % prose(item) for item in items)


def _fact(label: str, value: str, prose: Prose) -> Markup:
    long = _class("long", when=len(value) > LONG_VALUE_LETTERS)
    return Markup("<div%s><dt>%s</dt><dd>%s</dd></div>") % (long, label, prose(value))


def _card(card: Card, foot: str, prose: Prose) -> Markup:
    badge = Markup('<span class="badge %s">%s</span>') % (card.tone, card.badge) if card.badge else ""
    header = Markup("<header><h3>%s</h3>%s</header>") % (prose(card.title), badge)
    return Markup('<article class="card">\n%s\n%s\n%s</article>') % (header, _bullets(card.lines, prose), foot)


def _table(table: Table, prose: Prose) -> Markup:
    alignments = [_class("number", when=column in table.numeric) for column in range(len(table.headers))]

    def cell(column: int, text: str) -> Markup:
        style = alignments[column] or _class("long", when=len(text) > LONG_CELL_LETTERS)
        return Markup('<td data-label="%s"%s>%s</td>') % (table.headers[column], style, prose(text))

    head = (Markup("<th%s>%s</th>") % heading for heading in zip(alignments, table.headers, strict=True))
    body = (starmap(cell, enumerate(row)) for row in table.rows)
    rows = join_lines(Markup("<tr>%s</tr>") % _joined(cells) for cells in (head, *body))
    wide = _class("wide", when=len(table.headers) > NARROW_COLUMNS)
    return Markup('<div class="scroll" tabindex="0"><table%s>\n%s\n</table></div>') % (wide, rows)


def _chart(chart: Chart, no_script: str) -> Markup:
    figure = msgspec.json.encode(chart.figure).decode()
    drawing = Markup('<div class="chart" data-figure="%s"><p class="no-script">%s</p></div>') % (figure, no_script)
    return Markup("<figure>\n<figcaption>%s</figcaption>\n%s\n</figure>") % (chart.title, drawing)
