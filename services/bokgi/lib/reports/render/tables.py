"""Builds a table from the fields of a list of values."""

from collections.abc import Sequence

from bokgi.lib.reports.render.document import Table
from bokgi.lib.text.words import Words


def table_of(items: Sequence[object], columns: dict[str, str], words: Words, **given: Sequence[object]) -> Table:
    """Returns a table with a row for each item.

    `columns` maps a name to its format. The values are the items' field of that name, or else those in `given`.
    A name that the catalogue has no heading for, such as a formula's field, is its own.
    """
    cells = [
        [words.format_field(value, spec) for value in given.get(name) or [getattr(item, name) for item in items]]
        for name, spec in columns.items()
    ]
    numeric = [index for index, spec in enumerate(columns.values()) if spec not in ("", "word")]
    headings = {name: words.text(f"column.{name}") for name in columns}
    return Table(
        [name if text is None else text for name, text in headings.items()], list(zip(*cells, strict=True)), numeric
    )
