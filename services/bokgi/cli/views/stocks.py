"""How `facts` and `bars` look in the terminal."""

from collections.abc import Iterator, Sequence

from bokgi.app.stock_facts import Row, StockBars, StockFacts
from bokgi.domain.formulas.fields import FIELDS
from bokgi.lib.reports.flags import flag_blocks
from bokgi.lib.reports.render.document import Block, Bullets, Table
from bokgi.lib.text.words import Words

QUARTER_COLUMNS = {"period_end": "", "revenue": "amount", "op_income": "amount", "net_income": "amount"}
BAR_COLUMNS = {"date": "", **dict.fromkeys(("open", "high", "low", "close", "volume"), ",.0f")}


def _table(rows: Sequence[Row], columns: dict[str, str], words: Words) -> Table:
    """Returns the rows as a table. `columns` maps each name to its format, and all but the first are numbers."""
    cells = [[words.format_field(row[name], spec) for name, spec in columns.items()] for row in rows]
    return Table([words(f"scan.column_{name}") for name in columns], cells, range(1, len(columns)))


def fact_blocks(found: StockFacts, words: Words) -> Iterator[Block]:
    """Yields the stock's warnings, figures and quarters, and then its filings and headlines."""
    yield from flag_blocks([found], words)
    figures = [
        (name, words.format_field(value, FIELDS[name].format), words(f"field.{name}"))
        for name, value in found.figures.items()
    ]
    yield Table([words("scan.column_field"), "", words("scan.column_about")], figures, (1,))
    if found.quarters:
        yield _table(found.quarters, QUARTER_COLUMNS, words)
    if found.filings:
        yield Bullets([f"{filing['date']} · {filing['title']}" for filing in found.filings])
    if found.headlines:
        yield Bullets([f"{item.title} · {item.source}" for item in found.headlines])


def bars_table(found: StockBars, words: Words) -> Table:
    return _table(found.bars, BAR_COLUMNS, words)
