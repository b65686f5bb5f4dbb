"""Parsing the TOML and JSON of files that a user can edit. Whatever is wrong with the text is a ValueError."""

import re
from typing import Any, TypeVar

import msgspec
import tomli

from bokgi.domain.errors import BokgiError

MAX_DEPTH = 32
KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
# The parser's memory grows with the square of a dotted key's length.
LONG_DOTTED_KEY = re.compile(rf"(?:\.[ \t]*+{KEY_PART}[ \t]*+){{{MAX_DEPTH}}}")

T = TypeVar("T")


class InvalidValue(BokgiError, ValueError):
    """A ValueError that the catalogue words: a clause for the caller to quote as the cause of its own error."""


def parse_toml(text: str) -> dict[str, Any]:
    """Returns the TOML document's tables. Raises ValueError if it is malformed or nested too deeply."""
    if LONG_DOTTED_KEY.search(text):
        raise InvalidValue("error.nested_too_deeply")
    try:
        document = tomli.loads(text)
    except RecursionError:
        raise InvalidValue("error.nested_too_deeply") from None
    _require_shallow(document, MAX_DEPTH)
    return document


def parse_json(text: bytes, shape: type[T]) -> T:
    """Decodes JSON into `shape`. Raises ValueError if it is malformed or does not fit."""
    try:
        return msgspec.json.decode(text, type=shape)
    except RecursionError:
        raise InvalidValue("error.nested_too_deeply") from None


def _require_shallow(value: object, levels_left: int) -> None:
    """Refuses what the parser could read, but the code that checks or prints it could not."""
    if not isinstance(value, dict | list):
        return
    if not levels_left:
        raise InvalidValue("error.nested_too_deeply")
    for inner in value.values() if isinstance(value, dict) else value:
        _require_shallow(inner, levels_left - 1)
