"""A fact that a model may refer to, and the phrase that code writes in the reference's place."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bokgi.domain.features.earnings import GROWTH_CAP
from bokgi.lib.text.words import LANGUAGES, Words
from bokgi_contracts.core.evidence import Estimate
from bokgi_contracts.core.opinions import Citation
from bokgi_contracts.core.phrases import Phrase

NOTHING = Phrase()
# The value of a fact in these units is the whole of its phrase: a subject's name, or what an earlier agent cited.
WHOLE_PHRASES = ("name", "cited")


@dataclass(frozen=True, kw_only=True)
class Fact:
    """One value with all that gives it its meaning. A fact about the market at large has no `subject`."""

    id: str
    subject: Phrase = NOTHING
    label: Phrase = NOTHING
    value: Any
    unit: str
    """Names its wording under `measure` in the catalogue."""
    period: Phrase = NOTHING
    as_of: dt.date | None = None
    """Set where it is not of the case's own date."""
    currency: str = "KRW"

    def phrase(self, language: str) -> str:
        """Returns the fact as a noun phrase that says whose it is, what it is, when, and how much."""
        words = Words(language, self.currency)
        if self.unit in WHOLE_PHRASES:
            return self._dated(words.phrase(self.value), words)
        subject = words.phrase(self.subject)
        key = "fact.of_market"
        if subject:
            key = "fact.of_plural" if subject.endswith("s") else "fact.of_subject"
        text = words(
            key, subject=subject, label=words.phrase(self.label), period=self.when(words), value=self._measure(words)
        )
        return " ".join(text.split())

    @property
    def is_event(self) -> bool:
        """Whether it quotes a title, itself or inside a sentence of code's or a fact that was cited earlier."""
        if self.unit == "finding":
            return any("title" in reason.values for reason in self.value.reasons)
        return self.unit in ("title", "cited") and "“" in self.english

    @cached_property
    def english(self) -> str:
        """The phrase in English, by which two facts are told to be the same."""
        return self.phrase("en")

    def when(self, words: Words) -> str:
        """Returns the span that the value covers and the date on which it stood, or an empty string."""
        return self._dated(words.phrase(self.period), words)

    def citation(self) -> Citation:
        """Returns the fact as a result stores it, worded in every language."""
        value = Words("en", self.currency).fill_phrases(self.value)
        if isinstance(value, Estimate):
            value = value.mean
        plain = str(value) if isinstance(value, dt.date) else value
        return Citation(self.id, plain, {language: self.phrase(language) for language in LANGUAGES})

    def _dated(self, text: str, words: Words) -> str:
        return words("span.as_of", text=text, date=self.as_of).strip() if self.as_of else text

    def _measure(self, words: Words) -> str:
        """Returns the value with its sign and unit."""
        if self.value is None:
            return words("fact.unknown")
        if self.unit == "flag":
            return words("fact.yes" if self.value else "fact.no")
        if self.unit == "billion_dollars":
            return Words(words.language, "USD").format_field(self.value * 1e9, "amount")
        if self.unit == "capped_growth" and abs(self.value) < GROWTH_CAP:
            return words("measure.change", value=self.value)
        return words(f"measure.{self.unit}", value=words.fill_phrases(self.value))
