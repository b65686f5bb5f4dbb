"""A scan's result, and what a formula can name."""

from collections.abc import Iterator

from bokgi.app.portfolio_report import thin_notices
from bokgi.domain.formulas.fields import FIELDS
from bokgi.domain.formulas.functions import FUNCTIONS
from bokgi.domain.formulas.parser import usage_of
from bokgi.lab.scan import Figure, Scan, Vocabulary
from bokgi.lib.reports.flags import flag_blocks, flagged_name
from bokgi.lib.reports.render.document import Block, Bullets, Paragraph, Table
from bokgi.lib.text.words import Words

LARGE = 10_000


def _figure(text: str, value: Figure, words: Words) -> str:
    """Returns a figure as text: a field in its own format, and any other number to four figures or in whole."""
    if text in FIELDS or not isinstance(value, float):
        return words.format_field(value, FIELDS[text].format if text in FIELDS else "")
    return f"{value:,.0f}" if abs(value) >= LARGE else f"{value:.4g}"


def scan_blocks(found: Scan, words: Words) -> Iterator[Block]:
    """Yields the warnings on thin data, the table of stocks, and how many were left at each step."""
    yield from thin_notices(found.thin_fields, words)
    if found.rows:
        shown = [text for text in found.rows[0].figures if text != found.rank.strip()]
        rows = [
            (
                str(place),
                flagged_name(row, words),
                _figure(found.rank.strip(), row.score, words),
                *(_figure(text, row.figures[text], words) for text in shown),
            )
            for place, row in enumerate(found.rows, 1)
        ]
        score = found.rank.strip() if found.rank.strip() in found.rows[0].figures else words("scan.score")
        yield Table(["", words("column.stock"), score, *shown], rows, range(2, len(shown) + 3))
        yield from flag_blocks(found.rows, words)
    counts = {"eligible": found.eligible, "passing": found.passing, "scored": found.scored}
    yield Paragraph(words("scan.counts", **counts))


def vocabulary_blocks(found: Vocabulary, words: Words) -> list[Block]:
    """Returns the tables of fields and of functions."""
    fields = [
        (field.name, words.format_field(field.coverage, ".0%"), str(field.warm_up), field.about)
        for field in found.fields
    ]
    return [
        Table([words(f"scan.column_{name}") for name in ("field", "coverage", "bars", "about")], fields, (1, 2)),
        Paragraph(words("scan.coverage", date=found.date) if found.date else words("scan.no_coverage")),
        Paragraph(""),
        *function_blocks(words),
    ]


def field_list(words: Words) -> Bullets:
    """Returns the fields with their meanings alone, for which no data has to be read."""
    return Bullets([f"{name}: {words(f'field.{name}')}" for name in FIELDS])


def function_blocks(words: Words) -> list[Block]:
    """Returns the table of functions, and how to join them."""
    functions = [(usage_of(name), words(f"function.{name}")) for name in FUNCTIONS]
    return [
        Table([words("scan.column_function"), words("scan.column_about")], functions),
        Paragraph(words("scan.language")),
    ]
