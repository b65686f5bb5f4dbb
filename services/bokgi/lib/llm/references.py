"""References in a model's text, such as `{ret_20d}`, and the writing of their facts in their place."""

import re
from collections.abc import Mapping

from bokgi.lib.text.words import Words
from bokgi_contracts.core.opinions import Citation

REFERENCE = re.compile(r"\{([^{}]+)\}")
# A fact's phrase brings its own article, and decides the form of the Korean particle after it.
IN_A_SENTENCE = re.compile(
    rf"(?:\b[Tt]he )?{REFERENCE.pattern}((?:[은는이가을를](?![가-힣]))|[과와]|으?로)?",
)
SENTENCE_START = re.compile(r"(?:^|[.!?]\s+)$")
# After a final consonant, and after a vowel.
PARTICLES = (("은", "는"), ("이", "가"), ("을", "를"), ("과", "와"), ("으로", "로"))
FINAL_CONSONANTS = 28
RIEUL = 8


def references(text: str) -> list[str]:
    """Returns the ids that the text refers to, in order."""
    return REFERENCE.findall(text)


def free_text(text: str) -> str:
    """Returns the model's own words, with a placeholder for each reference so that they cannot join across one."""
    return REFERENCE.sub(" ~ ", text)


def write_out(text: str, cited: Mapping[str, Citation], language: str) -> str:
    """Returns the text with each fact's phrase in its reference's place. Text without words becomes a list of facts."""
    if not any(map(str.isalpha, free_text(text))):
        phrases = [cited[name].text[language] for name in dict.fromkeys(references(text))]
        return Words(language)("fact.only" if phrases else "fact.no_words", facts="; ".join(phrases))

    def written(match: re.Match[str]) -> str:
        phrase = cited[match[1]].text[language]
        if phrase.startswith("the ") and SENTENCE_START.search(text[: match.start()]):
            phrase = f"T{phrase[1:]}"
        return phrase + _fitted(match[2] or "", phrase)

    return IN_A_SENTENCE.sub(written, text)


def _fitted(particle: str, phrase: str) -> str:
    """Returns the particle in the form that follows this phrase. What is in brackets is not read aloud."""
    forms = next((pair for pair in PARTICLES if particle in pair), None)
    last = _before_brackets(phrase)[-1:]
    if forms is None or not "가" <= last <= "힣":
        return particle
    final = (ord(last) - ord("가")) % FINAL_CONSONANTS
    sounds_open = not final or (final == RIEUL and particle.endswith("로"))
    return forms[1] if sounds_open else forms[0]


def _before_brackets(phrase: str) -> str:
    """Returns the phrase without the bracketed part that ends it, if one does."""
    depth = 0
    for place in reversed(range(len(phrase))):
        depth += {")": 1, "(": -1}.get(phrase[place], 0)
        if not depth:
            return phrase[:place] if phrase[place] == "(" else phrase
    return phrase
