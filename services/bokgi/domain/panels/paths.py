"""From a headline or a company to the themes that it touches."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bokgi.domain.panels.korea import KoreanPanel
from bokgi.domain.panels.series import USUAL_SESSIONS, Floats, correlate, finite_or_none, mean
from bokgi_contracts.brief.facts import ThemePath

NAMED_COMPANIES = 300
THEME_LEADERS = 3
# The largest member of a theme of small companies is still one small company, and its news is its own.
LARGE_COMPANIES = 200
SHARED_MEMBERS = 0.3
# Korean joins particles and suffixes to a word. Anything else makes it another word: 조선 is not 조선일보.
WORD = r"(?<![가-힣A-Za-z0-9])({words})({suffixes})?(?:은|는|이|가|을|를|의|에|도|와|과)?(?![가-힣A-Za-z0-9])"
# These make a word the name of an industry or of its stocks. 게임 may be any game, but 게임주 is the theme.
INDUSTRY_SUFFIXES = r"주|株|업|\s?(?:업계|업종|산업|관련주|테마주?)"
GENERIC = re.compile(r"\(.*|\s(대표주|관련주|수혜|중소형|주요종목)|업종$|업체$")
# As words of a headline these say nothing of the theme that bears them.
EVERYDAY = frozenset(
    ("여름", "겨울", "교육", "전선", "안전", "재난", "일자리", "광고", "은행", "증권", "여행", "통신", "의류", "유심")
)


@dataclass(frozen=True)
class ThemePaths:
    """Finds the themes and companies that a text names, and the themes that each of them leads to."""

    korea: KoreanPanel
    _paths_by_theme: dict[str, tuple[ThemePath, ...]] = field(default_factory=dict)
    _theme_by_code: dict[str, str | None] = field(default_factory=dict)

    @cached_property
    def _recent_excess(self) -> Floats:
        """Each stock's return less the average stock's, over the latest sessions."""
        return self.korea.returns[-USUAL_SESSIONS:] - self.korea.average[-USUAL_SESSIONS:, None]

    @cached_property
    def _themes_of(self) -> dict[int, list[str]]:
        """Each stock's themes, by column."""
        themes = defaultdict(list)
        for theme in self.korea.themes:
            for place in self.korea.members[theme]:
                themes[place].append(theme)
        return themes

    @cached_property
    def _theme_words(self) -> dict[str, str]:
        """The theme that each word stands for.

        Where themes share a word, as the parts of one industry do, it means the one with the plainest name.
        """
        by_length = sorted(self.korea.themes, key=len, reverse=True)
        words = ((word.strip(), theme) for theme in by_length for word in GENERIC.sub("", theme).split("/"))
        return {word: theme for word, theme in words if len(word) > 1 and word not in EVERYDAY}

    @cached_property
    def _companies(self) -> dict[str, str]:
        """The codes of the largest companies, by name. A name of two letters would match too much."""
        largest = zip(self.korea.names[:NAMED_COMPANIES], self.korea.codes, strict=False)
        return {name: code for name, code in largest if len(name) > 2}

    @cached_property
    def _patterns(self) -> tuple[re.Pattern[str], ...]:
        """The patterns that find a theme's word and a company's name, in that order. The longest match wins."""
        choices = (sorted(words, key=len, reverse=True) for words in (self._theme_words, self._companies))
        alternatives = ("|".join(map(re.escape, words)) or "(?!)" for words in choices)
        return tuple(re.compile(WORD.format(words=words, suffixes=INDUSTRY_SUFFIXES)) for words in alternatives)

    def theme_named(self, text: str) -> str | None:
        """Returns the theme that the text is or first names, or None."""
        if text in self.korea.baskets:
            return text
        found = self._patterns[0].search(text)
        return self._theme_words[found[1]] if found else None

    def industry_named(self, text: str) -> str | None:
        """Returns the first theme that the text names as an industry or a group of stocks, or None."""
        matches = self._patterns[0].finditer(text)
        return next((self._theme_words[found[1]] for found in matches if found[2] or found[1].endswith("산업")), None)

    def company_named(self, text: str) -> str | None:
        """Returns the code of the first large company that the text names, or None."""
        found = self._patterns[1].search(text)
        return self._companies[found[1]] if found else None

    def of_theme(self, theme: str) -> tuple[ThemePath, ...]:
        """Returns the theme itself and, of those that share members with it, the one that it has moved with most."""
        if theme not in self._paths_by_theme:
            korea = self.korea
            recent = korea.theme_excess[-USUAL_SESSIONS:]
            correlations = correlate(korea.daily_excess(theme)[-USUAL_SESSIONS:], recent)[0]
            others = (other for other in korea.ranked(correlations) if other != theme)
            paths = [ThemePath(theme=theme, path="direct")]
            if shared := next((other for other in others if korea.overlap(theme, other) >= SHARED_MEMBERS), None):
                correlation = round(float(correlations[korea.themes.index(shared)]), 2)
                paths.append(ThemePath(theme=shared, path="indirect", correlation=correlation))
            self._paths_by_theme[theme] = tuple(paths)
        return self._paths_by_theme[theme]

    def of_company(self, code: str) -> tuple[ThemePath, ...]:
        """Returns the paths from a company's main theme. Empty if it is in no theme."""
        if code not in self._theme_by_code:
            self._theme_by_code[code] = self._closest_theme(self.korea.column[code])
        theme = self._theme_by_code[code]
        return self.of_theme(theme) if theme else ()

    def _closest_theme(self, place: int) -> str | None:
        """Returns the one of a company's themes whose other members it has moved with most."""
        themes = self._themes_of[place]
        excess = self._recent_excess
        if len(themes) < 2:
            return next(iter(themes), None)
        peers = [mean(excess[:, [at for at in self.korea.baskets[theme] if at != place]]) for theme in themes]
        correlations = correlate(excess[:, place], np.column_stack(peers))[0]
        return max(zip(themes, correlations, strict=True), key=lambda pair: finite_or_none(pair[1]) or -1)[0]

    def leads(self, code: str, theme: str) -> bool:
        """Returns whether the stock is one of the theme's three largest, and large in the whole market too."""
        place = self.korea.column[code]
        return place < LARGE_COMPANIES and place in self.korea.baskets[theme][:THEME_LEADERS]
