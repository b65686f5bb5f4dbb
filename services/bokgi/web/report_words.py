"""The catalogue as a report's page says it: without the codes that the files and the terminal keep.

The section `on_page` of the review catalogue holds sentences and words that take the place of those with the same key.
"""

import re
from typing import Any

from bokgi.lib.text.words import Words, catalogue
from bokgi.web.page_words import PageWords

GATE = re.compile(r"(?<![A-Za-z0-9{_.])D[1-9](?![A-Za-z0-9_])")
GATE_AND_PARTICLE = re.compile(f"({GATE.pattern})([는를가와]?)")
# The Korean for a gate ends in a consonant, which not every digit does.
PARTICLES = {"는": "은", "를": "을", "가": "이", "와": "과"}


class ReportWords(PageWords):
    """Words that call each gate and each status by its name alone."""

    def text(self, key: str) -> str | None:
        own = self._own(key)
        template = super().text(key) if own is None else own
        return None if template is None else self._with_gates_named(template)

    def _with_gates_named(self, template: str) -> str:
        for gate in set(GATE.findall(template)):
            name = self.word(gate)
            template = template.replace(f" ({gate})", "").replace(f"({gate})", "").replace(f"{gate} {name}", name)

        def named(found: re.Match[str]) -> str:
            return str(self._own("gate")).format(name=self.word(found[1])) + PARTICLES.get(found[2], "")

        return GATE_AND_PARTICLE.sub(named, template)

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec not in ("word", "term") or not isinstance(value, str):
            return super().format_field(value, format_spec)
        if GATE.fullmatch(value):
            return super().format_field(value, "word").removeprefix(f"{value} ")
        return self._own(f"word.{value}") or super().format_field(value, format_spec)

    def _own(self, key: str) -> str | None:
        return catalogue(self.language, "web/review.").get(f"on_page.{key}")


def report_words(words: Words) -> Words:
    """Returns a page's words as a report's page says them. A program's stay as they are."""
    return ReportWords(words.language, words.currency) if isinstance(words, PageWords) else words
