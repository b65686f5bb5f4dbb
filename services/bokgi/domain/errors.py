"""Errors, classified by what happens next. Each names a sentence in the catalogue, so it comes in either language."""

import difflib
from collections.abc import Iterable

from msgspec import Struct

from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.runs import Status


class Sentence(Struct, frozen=True):
    """A catalogue key with the values for its placeholders. A value may be another sentence, or an error."""

    key: str
    values: dict[str, object]


def sentence(key: str, /, **values: object) -> Sentence:
    """Returns a catalogue key with its values, to be put into the user's language later."""
    return Sentence(key, values)


class BokgiError(Exception):
    """No answer could be given. The sentence names the cause and the fix.

    `BadInput("error.no_team", name=name)` is worded by that key. Text that is no key is shown as it is.
    """

    exit_code = 1
    language = "en"
    """The language of `str(error)`."""

    def __init__(self, key: str, /, **values: object) -> None:
        super().__init__(key)
        self.sentence = Sentence(key, values)

    def __str__(self) -> str:
        return self.worded(self.language)

    def worded(self, language: str) -> str:
        """Returns the error's message in this language."""
        # The one import against the layers: an exception has to be able to print itself.
        from bokgi.lib.text.words import Words

        return Words(language).sentence(self.sentence)


class BadInput(BokgiError):
    """The request, a file or a setting is wrong; trying again will not help."""

    exit_code = 2


class RunStop(Exception):
    """Ends the run at once, without retries, for a reason that its report can state."""

    def __init__(self, status: Status, reason: Reason) -> None:
        super().__init__(status, reason)
        self.status: Status = status
        self.reason = reason


def data_unavailable(key: str, **values: str | int | float | None) -> RunStop:
    """Returns the exception that ends a run as DATA_UNAVAILABLE, for the reason that this catalogue key gives."""
    return RunStop("DATA_UNAVAILABLE", Reason(key, values))


def did_you_mean(word: str, choices: Iterable[str]) -> Sentence | str:
    """A sentence, beginning with a space, that names the nearest choice. Empty if none is near."""
    near = difflib.get_close_matches(word, list(choices), n=1)
    return sentence("error.did_you_mean", near=near[0]) if near else ""
