"""A strategy with its record."""

from bokgi.lab.listing import ListedStrategy
from bokgi.lab.records import Measured
from bokgi.lib.reports.discovery.records import GRADE_TONES, grade_sentence, record_sentences
from bokgi.lib.reports.render.document import Card
from bokgi.lib.text.words import Words


def strategy_card(entry: ListedStrategy, words: Words, *more: str) -> Card:
    """Returns a strategy's description and record, followed by the lines in `more`; or why its file is invalid."""
    if entry.error:
        # A card wraps its lines, which would move a formula's mark off its spot.
        lines = [line for line in entry.error.splitlines() if line.strip() != "^"]
        return Card(entry.name, words("lab.invalid"), "bad", lines)
    if entry.kind == "portfolio":
        # A portfolio's trades are only the steps between its weights, so their mean says little.
        record = [grade_sentence(entry.backtest, words), entry.caveat.get(words.language, "")]
    else:
        record = record_sentences(entry.name, entry.backtest, entry.sealed, entry.caveat, words, entry.outdated)
    lines = [*filter(None, [entry.about.get(words.language), *record]), *more]
    badge = f"{words('lab.shipped' if entry.shipped else 'lab.own')}, {words(f'grade.badge_{entry.grade}')}"
    return Card(entry.name, badge, GRADE_TONES[entry.grade], lines)


def measured_lines(measured: Measured, words: Words) -> list[str]:
    """Returns a headline that names what was measured, and then the notes."""
    key = "lab.measured" if measured.strategies else "lab.unmeasured"
    headline = words(key, names=", ".join(measured.strategies), through=measured.through)
    return [headline, *map(words.reason, measured.notes)]
