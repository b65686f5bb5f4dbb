"""Reading a strategy's file to edit it, and saving it only if it is valid and overwrites nothing unseen."""

import hashlib
import threading
from dataclasses import dataclass

from bokgi.domain.errors import BadInput
from bokgi.domain.strategy_file import parse_rules
from bokgi.lab.mistakes import line_of_mistake
from bokgi.lib.desk import Desk
from bokgi.lib.store.files import replacing
from bokgi.lib.store.strategy_files import MAX_FILE_BYTES, SHIPPED

QUOTED_LETTERS = 80
_saving = threading.Lock()


@dataclass(frozen=True)
class StrategyText:
    """A strategy's file. To save over it, give its `version` as `replaces`."""

    name: str
    rules: str
    version: str


def read_strategy_text(name: str, desk: Desk) -> StrategyText:
    """Returns the strategy's file, even if it has a mistake."""
    text = desk.strategies.source(name)
    return StrategyText(name, text, hashlib.sha256(text.encode()).hexdigest()[:16])


def check_rules(text: str) -> None:
    """Raises BadInput, which names the line where there is one, unless the text is a valid strategy."""
    if len(text.encode()) > MAX_FILE_BYTES:
        raise BadInput("error.strategy_file_too_big", limit=MAX_FILE_BYTES // 1024)
    try:
        parse_rules(text)
    except BadInput as error:
        number = line_of_mistake(error, text)
        if number is None:
            raise
        line = text.split("\n")[number - 1].strip()[:QUOTED_LETTERS]
        raise BadInput("error.strategy_line_wrong", number=number, line=line, cause=error) from None


def save_strategy_text(name: str, rules: str, replaces: str | None, desk: Desk) -> StrategyText:
    """Writes one of the user's own strategies. A file of that name has to be at the version that it `replaces`."""
    if name.lower() in SHIPPED:
        raise BadInput("error.strategy_is_shipped", name=name)
    path = desk.strategies.path(name)
    text = rules.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip() + "\n"
    check_rules(text)
    with _saving:
        desk.share_files()
        present = read_strategy_text(name, desk) if path.exists() else None
        if present and present.version != replaces and present.rules != text:
            raise BadInput("error.strategy_would_be_lost", name=name)
        with replacing(path) as file:
            file.write(text.encode())
        desk.share_files()
        return read_strategy_text(name, desk)


def name_for_copy(name: str, desk: Desk) -> str:
    """Returns a name that no strategy has, for a copy of this one."""
    taken = desk.strategies.names()
    names = (f"my-{name}", *(f"my-{name}-{number}" for number in range(2, len(taken) + 2)))
    return next(one for one in names if one not in taken)
