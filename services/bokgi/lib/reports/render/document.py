"""The document model: the blocks that every report is made of, whatever renders it."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

Tone = Literal["good", "bad", "caution", "plain"]


class Paragraph(Struct, frozen=True):
    text: str


class Notice(Struct, frozen=True):
    """A paragraph that warns."""

    text: str


class Bullets(Struct, frozen=True):
    items: Sequence[str]


class Facts(Struct, frozen=True):
    """Labels, each with its value."""

    pairs: Sequence[tuple[str, str]]


class Table(Struct, frozen=True):
    """A table. `numeric` has the indices of the columns that are aligned to the right."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()


class Card(Struct, frozen=True):
    """A titled list of lines. `badge` is a short verdict beside the title, coloured by `tone`."""

    title: str
    badge: str
    tone: Tone
    lines: Sequence[str]


class Chart(Struct, frozen=True):
    """A plotly figure. Only HTML shows it."""

    title: str
    figure: dict[str, Any]


Block = Paragraph | Notice | Bullets | Facts | Table | Card | Chart


class Section(Struct, frozen=True):
    title: str
    blocks: Sequence[Block]
    in_terminal: bool = True


class Document(Struct, frozen=True):
    """A report or a page. `kicker` is the small line beside the title, and `banner` a warning above it."""

    language: str
    kicker: str
    title: str
    sections: Sequence[Section]
    banner: str = ""
    footer: str = ""
