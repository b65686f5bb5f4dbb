"""The shipped strategies, and the user's own in the home's strategies folder."""

from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from msgspec import Struct

from bokgi.domain.errors import BadInput, did_you_mean
from bokgi.domain.strategy import Portfolio, Strategy
from bokgi.domain.strategy_file import parse_rules
from bokgi.domain.strategy_name import checked_name

SHIPPED_PICKS = ("v6", "steady", "trend")
SHIPPED = (*SHIPPED_PICKS, "core")
MAX_FILE_BYTES = 64 * 1024


class Strategies(Struct, frozen=True):
    """The strategies that a home can use: the shipped ones, and the files in `folder`."""

    folder: Path

    def names(self) -> list[str]:
        """Returns every strategy's name, the shipped ones first."""
        return list(dict.fromkeys([*SHIPPED, *sorted(path.stem for path in self.folder.glob("[!.]*.toml"))]))

    def path(self, name: str) -> Path:
        """Returns where the strategy's file is, or would be."""
        folder = Path(str(files("bokgi.domain") / "strategies")) if name in SHIPPED else self.folder
        return folder / f"{checked_name(name)}.toml"

    def source(self, name: str) -> str:
        """Returns the file's text, whether or not it is a valid strategy."""
        path = self.path(name)
        if not path.is_file():
            known = self.names()
            near = did_you_mean(name, known)
            raise BadInput("error.strategy_file_missing", name=name, near=near, choices=", ".join(known), path=path)
        if path.stat().st_size > MAX_FILE_BYTES:
            cause = BadInput("error.strategy_file_too_big", limit=MAX_FILE_BYTES // 1024)
            raise BadInput("error.strategy_file_wrong", path=path, cause=cause)
        try:
            return path.read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise BadInput("error.toml_not_utf8", path=path) from None

    def text(self, name: str) -> str:
        """Returns the file's text, once it is known to be a valid strategy."""
        text = self.source(name)
        try:
            parse_rules(text)
        except BadInput as error:
            raise BadInput("error.strategy_file_wrong", path=self.path(name), cause=error) from None
        return text

    def rules(self, name: str) -> Strategy | Portfolio:
        """Reads and parses the strategy of this name, of either kind."""
        return parse_rules(self.text(name))

    def get(self, name: str) -> Strategy:
        """Reads and parses the strategy of daily picks of this name. Raises BadInput if it is a portfolio."""
        rules = self.rules(name)
        if isinstance(rules, Portfolio):
            raise BadInput("error.strategy_has_no_picks", name=name)
        return rules

    def names_with_picks(self) -> list[str]:
        """Returns the names of the strategies that can be read and make daily picks."""
        names = []
        for name in self.names():
            with suppress(BadInput):
                self.get(name)
                names.append(name)
        return names

    def shadowed(self) -> list[Path]:
        """Returns the user's files that are never read, because they have a shipped strategy's name."""
        return [path for name in SHIPPED if (path := self.folder / f"{name}.toml").exists()]
