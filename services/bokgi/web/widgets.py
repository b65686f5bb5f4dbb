"""The blocks that only a web page can have: links and forms."""

import re
from collections.abc import Sequence
from urllib.parse import quote, urlencode

from msgspec import Struct
from msgspec.structs import replace

from bokgi.lib.reports.render.document import Block, Card, Table
from bokgi.lib.text.words import Words

NAME_AND_CODE = re.compile(r" \(([0-9A-Z.-]{1,10})\)( \*)?$")


class Link(str):
    """Text that leads somewhere. It can stand in a table's cell, or as a card's title."""

    href: str

    def __new__(cls, text: str, /, *path: object, **query: object) -> "Link":
        link = super().__new__(cls, text)
        link.href = address(*path, **query)
        return link


class Links(Struct, frozen=True):
    """A row of links, in which the one whose address is `current` is marked."""

    items: Sequence[Link]
    current: str = ""


class Headline(Struct, frozen=True):
    link: Link
    kicker: str = ""


class Field(Struct, frozen=True):
    name: str
    label: str
    type: str = "text"
    value: str = ""
    options: Sequence[tuple[str, str]] = ()
    """Each one's value and label."""
    required: bool = False
    folded: bool = False
    """It is under "More options"."""


class Form(Struct, frozen=True):
    """Under its button come the `problem` with what was sent, or else its `outcome`."""

    action: str
    button: str
    fields: Sequence[Field] = ()
    method: str = "post"
    note: str = ""
    quiet: bool = False
    """Its button is not the page's main one."""
    problem: str = ""
    outcome: Sequence["Widget"] = ()

    @property
    def needs_folded_fields(self) -> bool:
        """Whether the problem names a folded field."""
        return any(field.folded and field.label in self.problem for field in self.fields)


class Submit(Struct, frozen=True):
    """A button in a form's outcome, which sends the form again with `field` set."""

    label: str
    field: str


class Buttons(Struct, frozen=True):
    """A row of buttons: forms that act at once, and links."""

    items: Sequence[Form | Link]


class Pending(Struct, frozen=True):
    """A card with the buttons for what can be done about it."""

    card: Card
    buttons: Sequence[Form | Link]


class Working(Struct, frozen=True):
    """A line that says that work is going on, and any `share` of it that is done. Its page keeps itself up to date."""

    text: str
    share: float | None = None


Widget = Block | Headline | Links | Form | Submit | Buttons | Pending | Working


class Panel(Struct, frozen=True):
    """A part of a page. One that is `folded` shows only its title until it is tapped."""

    title: str
    blocks: Sequence[Widget]
    folded: bool = False


def address(*path: object, **query: object) -> str:
    """Returns the address of a page of the desk, escaped. Empty query values are left out."""
    given = urlencode({name: value for name, value in query.items() if value})
    return "/" + "/".join(quote(str(part), safe="") for part in path) + (f"?{given}" if given else "")


def with_stock_links(block: Widget, words: Words, date: object = None) -> Widget:
    """Returns the block with each `name (code)` in a table's stock column linked to that stock's page."""
    if not isinstance(block, Table):
        return block
    stock_headers = (words("column.stock"), words("account.column_stock"))

    def linked(header: str, cell: str) -> str:
        found = NAME_AND_CODE.search(cell) if header in stock_headers else None
        return Link(cell, "stocks", found[1], date=date) if found else cell

    return replace(block, rows=[list(map(linked, block.headers, row)) for row in block.rows])
