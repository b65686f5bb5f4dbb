"""Cutting any JSON document into pages of a bounded size, each of which is JSON too.

An object's members are taken smallest first, so that a result's headline figures are on its first page and its long
tables after. A list is cut between items, in order. What is too large for a page of its own is cut in the same way.
A page says where its data goes: to put a document together, add each page's data to what is at its path.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from msgspec import Raw, json

# About 8,000 tokens of figures. Claude Code warns at 10,000.
PAGE_BYTES = 16_000
# A character takes at most this many bytes, as \u001f does.
WIDEST_CHARACTER = 6
Path = tuple[str | int, ...]
Key = TypeVar("Key", str, int)


@dataclass(frozen=True)
class Part:
    """Some members of the object at `path`, the next items of the list there, or the next piece of the text."""

    path: Path
    data: bytes
    members: tuple[str, ...]
    """The document's own members that it holds, whole or in part."""


def split(document: bytes, limit: int = PAGE_BYTES, path: Path = ()) -> Iterator[Part]:
    """Yields a compact JSON document in parts of `limit` bytes at most. Numbers keep their very digits."""
    owner = tuple(str(key) for key in path[:1])
    if document.startswith(b"{"):
        members = json.decode(document, type=dict[str, Raw])
        sizes = {name: len(json.encode(name)) + 1 + len(value) for name, value in members.items()}
        for names, is_too_large in _batches(sorted(members, key=sizes.__getitem__), sizes, limit):
            if is_too_large:
                yield from split(bytes(members[names[0]]), limit, (*path, names[0]))
            else:
                chosen = set(names)
                in_order = {name: value for name, value in members.items() if name in chosen}
                yield Part(path, json.encode(in_order), owner or tuple(in_order))
    elif document.startswith(b"["):
        items = json.decode(document, type=list[Raw])
        for places, is_too_large in _batches(range(len(items)), dict(enumerate(map(len, items))), limit):
            if is_too_large:
                yield from split(bytes(items[places[0]]), limit, (*path, places[0]))
            else:
                yield Part(path, json.encode([items[place] for place in places]), owner)
    elif document.startswith(b'"') and len(document) > limit:
        text = json.decode(document, type=str)
        step = (limit - 2) // WIDEST_CHARACTER
        for start in range(0, len(text), step):
            yield Part(path, json.encode(text[start : start + step]), owner)
    else:
        yield Part(path, document, owner)


def _batches(keys: Sequence[Key], sizes: dict[Key, int], limit: int) -> Iterator[tuple[list[Key], bool]]:
    """Yields the keys in runs that fit a page, and alone, with True, each that fits none.

    The first run may be empty: it is what opens the object or the list.
    """
    batch: list[Key] = []
    is_opened = False
    # One bracket, and then a comma or the other bracket after each.
    used = 1
    for key in keys:
        size = sizes[key] + 1
        if used + size > limit and (batch or not is_opened):
            yield batch, False
            batch = []
            is_opened = True
            used = 1
        if used + size > limit:
            yield [key], True
        else:
            batch.append(key)
            used += size
    if batch or not is_opened:
        yield batch, False


def page_of(parts: Sequence[Part], number: int, result_id: str) -> bytes:
    """Returns one page, counted from 1, with the total and the call that reads the next.

    The first also gives the first and last page of each member that it does not hold.
    """
    part = parts[number - 1]
    page: dict[str, object] = {"page": number, "pages": len(parts)}
    if number < len(parts):
        page["next"] = {"tool": "page", "arguments": {"result_id": result_id, "page": number + 1}}
    if number == 1 and len(parts) > 1:
        spans: dict[str, list[int]] = {}
        for place, later in enumerate(parts[1:], 2):
            for member in later.members:
                spans.setdefault(member, [place, place])[1] = place
        page["on_later_pages"] = spans
    return json.encode({**page, "path": part.path, "data": Raw(part.data)})
