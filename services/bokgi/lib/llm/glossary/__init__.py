"""What each field that a model is shown means: its label in every language, its unit and its period.

A table of these files is a *section*: the fields of one kind of thing, such as a theme's day. A field that its section
lacks is not shown. A label is a noun phrase that can follow "X's", and a Korean one ends in Hangul, so that a particle
can be fitted to it.
"""

from functools import cache
from importlib.resources import files

import msgspec

from bokgi.domain.phrases import phrase
from bokgi_contracts.core.phrases import Phrase


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One field. `period` is a key under `span` in the catalogue, followed by a count if that takes one."""

    unit: str
    en: str
    ko: str
    period: str | None = None
    """Left out, it is the period of the sheet. Empty, there is none."""

    @property
    def label(self) -> Phrase:
        return Phrase(text={"en": self.en, "ko": self.ko})

    def period_or(self, default: Phrase) -> Phrase:
        """Returns the field's own period, or else the sheet's."""
        if not self.period:
            return default if self.period is None else Phrase()
        key, _, count = self.period.partition(" ")
        return phrase(f"span.{key}", count=int(count) if count else None)


@cache
def sections() -> dict[str, dict[str, Entry]]:
    """Returns every section's entries, by the name of their field."""
    found: dict[str, dict[str, Entry]] = {}
    for path in files(__package__).iterdir():
        if path.name.endswith(".toml"):
            found |= msgspec.toml.decode(path.read_bytes(), type=dict[str, dict[str, Entry]])
    return found
