"""Finding the line of a strategy's text that an error is about.

The TOML reader names the line of bad syntax. Any other error names a key, whose line is looked for.
"""

import re
from collections.abc import Iterator

from bokgi.domain.errors import BokgiError, Sentence

KEY = r"""[\w"'][\w"'. -]*"""
TABLE = re.compile(rf"\s*\[\s*({KEY})\]\s*(?:#.*)?")
ASSIGNMENT = re.compile(rf"\s*({KEY})=(?!=)")
SYNTAX = re.compile(r"\(at (?:line (\d+), column \d+|end of document)\)$")
GRID = "walk_forward.grid"


def line_of_mistake(error: BokgiError, text: str) -> int | None:
    """Returns the line's number, from 1. A key that is missing gets its table's line, and a missing table none."""
    if error.sentence.key == "error.strategy_not_toml":
        place = SYNTAX.search(str(error.sentence.values["cause"]))
        return int(place[1] or text.rstrip().count("\n") + 1) if place else None
    key = _key_in(error)
    if key is None:
        return None
    if error.sentence.key.startswith("error.grid_"):
        key = f"{GRID}.{key}"
    lines = list(_keys_by_line(text))
    within = [number for number, path in lines if f"{path}.".startswith(f"{key}.")]
    around = {path: number for number, path in lines if key.startswith(f"{path}.")}
    if within:
        return within[0]
    return around[max(around, key=len)] if around else None


def _key_in(problem: object) -> str | None:
    """Returns the first key that an error names, itself or through its causes."""
    sentence = problem.sentence if isinstance(problem, BokgiError) else problem
    if not isinstance(sentence, Sentence):
        return None
    if "key" in sentence.values:
        return str(sentence.values["key"])
    return next(filter(None, map(_key_in, sentence.values.values())), None)


def _keys_by_line(text: str) -> Iterator[tuple[int, str]]:
    """Yields the number and the whole dotted key of each line that opens a table or sets a value."""
    table = ""
    in_long_string = False
    for number, line in enumerate(text.split("\n"), 1):
        if not in_long_string:
            if header := TABLE.fullmatch(line):
                table = _bare(header[1])
                yield number, table
            elif assignment := ASSIGNMENT.match(line):
                yield number, f"{table}.{_bare(assignment[1])}".removeprefix(".")
        if (line.count('"""') + line.count("'''")) % 2:
            in_long_string = not in_long_string


def _bare(key: str) -> str:
    return re.sub(r"""["' ]""", "", key)
