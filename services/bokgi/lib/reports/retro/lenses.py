"""Lens cards, as the retrospective and `bokgi retro lenses` both show them."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from bokgi.lib.reports.render.document import Block, Card, Paragraph, Table, Tone
from bokgi.lib.reports.retro.cases import case_text
from bokgi.lib.text.words import Words
from bokgi_contracts.retro.results import LensCard, Record

TONES: dict[str | None, Tone] = {"SHARP": "good", "DULL": "bad"}
# The calls about the user's money come first, and the signals' sources follow the signals.
ORDER = ("L_plan", "L_discover", "L_signal", "L_global", "L_sector", "L_material", "L_narrator", "L_theme", "L_macro")


def lens_blocks(cards: Sequence[LensCard], words: Words) -> Iterator[Block]:
    """Yields a table of the lenses that made a call, and a card for each that has something to show."""
    shown = sorted((card for card in cards if card.calls), key=lambda card: ORDER.index(card.lens))
    if not shown:
        yield Paragraph(words("card.none"))
        return
    rows = [
        (
            words("card.part", lens=card.lens) if card.part_of else words.format_field(card.lens, "term"),
            *map(str, (card.calls, card.n, card.hits)),
            words.format_field(card.accuracy, "share_range") if card.n else "–",
            _grade_text(card, words),
        )
        for card in shown
    ]
    yield Table([words(f"card.{name}") for name in ("lens", "calls", "n", "hits", "right", "grade")], rows, range(1, 5))
    whole = [card for card in shown if not card.part_of]
    notes = [words("card.note", sealed=sum(card.sealed for card in whole), calls=sum(card.calls for card in whole))]
    if any(card.from_the_open for card in whole):
        notes.append(words("card.note_open"))
    if any(card.lens in ("L_plan", "L_discover") for card in whole):
        notes.append(words("card.note_five"))
    yield Paragraph(" ".join(notes))
    for card in whole:
        if lines := list(_card_lines(card, words)):
            title = words.format_field(card.lens, "term")
            yield Card(title, _grade_text(card, words), TONES.get(card.grade, "plain"), lines)


def record_lines(card: LensCard, words: Words) -> Iterator[str]:
    """Yields a sentence on the lens's scored calls, with the sealed and the replayed apart where they are known."""
    measured = words("card.by_open" if card.from_the_open else "card.by_close")
    if card.lens == "L_plan":
        measured = words("card.by_five")
    for kind, record in (_by_kind(card) or {"either": card}).items():
        if record.n:
            yield words(
                f"card.record_{kind}",
                lens=card.lens,
                measured=measured,
                n=record.n,
                right=record.right,
                hits=record.hits,
            )


def _by_kind(card: LensCard) -> dict[str, Record]:
    """Returns the records of the sealed and of the replayed calls, each if it has a scored one."""
    return {kind: record for kind, record in (("sealed", card.of_sealed), ("replayed", card.of_replayed)) if record.n}


def _grade_text(card: LensCard, words: Words) -> str:
    return words.format_field(card.grade, "term") if card.grade else words("card.too_few")


def _card_lines(card: LensCard, words: Words) -> Iterator[str]:
    """Yields a lens's best and worst calls, its recurring causes, and its record beside the baselines."""
    if len(_by_kind(card)) > 1:
        yield from record_lines(card, words)
    for key, cases in (("well", card.read_well), ("missed", card.missed)):
        for case in cases:
            yield words(f"card.{key}", case=case_text(case, words, from_the_open=card.from_the_open))
    for cause, count in card.recurring.items():
        yield words("card.recurring", count=count, meaning=words(f"root_cause.{cause}"))
    for judge, record in (("claude", card.by_claude), ("rules", card.by_rules)):
        if card.by_claude.n and record.n:
            yield words(f"card.by_{judge}", **asdict(record))
    for name, record in card.baselines.items():
        is_headline = card.from_the_open and name == "from_the_open"
        if record.n and not is_headline:
            yield words(f"card.{name}", **asdict(record))
