"""Keeps restricted headlines out of a case, where a stored study, brief or lesson has quoted them.

A run that a model judges reads the lake without them. This is for what was written earlier, from the whole lake.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar, cast

import polars as pl
from polars import col

from bokgi.lib.llm.cases import Case
from bokgi.lib.market.articles import IS_RESTRICTED
from bokgi.lib.market.materials import PUBLISHER, TITLE_CHARACTERS
from bokgi.lib.store.lake.store import Snapshot

T = TypeVar("T")
WITHHELD = "(Withheld: it quotes a source whose terms keep it from you.)"
# Anything shorter may be no more than the name of a company or a theme.
SHORTEST_HEADLINE = 10
# The part of a title that every quotation of it has.
QUOTED_PART = (
    col("title").str.replace(PUBLISHER.pattern, "").str.head(TITLE_CHARACTERS).str.replace_all(r"\s+", " ")
).str.strip_chars()


@dataclass(frozen=True)
class RestrictedHeadlines:
    """The lake's headlines whose sources' terms keep them from a model."""

    snapshot: Snapshot

    def removed_from(self, case: Case) -> Case:
        """Returns the case with each text that quotes one replaced by a notice."""
        if self._headlines.is_empty():
            return case
        whole = "\n".join(_texts(case.data))
        found = self._headlines.filter(pl.lit(whole).str.contains(col("title"), literal=True))["title"]
        quoted = [headline for headline in found if not self._has_another_source(headline)]
        return replace(case, data=_redact(case.data, quoted))

    @cached_property
    def _lake(self) -> Snapshot:
        """The same version and instant with every row, even if the run's own snapshot leaves some out."""
        return Snapshot(self.snapshot.lake, self.snapshot.manifest, self.snapshot.as_of)

    @cached_property
    def _headlines(self) -> pl.DataFrame:
        """The quotable part of each restricted headline in the lake, without those too short to recognise."""
        titles = self._lake.scan("news").filter(IS_RESTRICTED).select(QUOTED_PART).unique()
        return titles.filter(col("title").str.len_chars() >= SHORTEST_HEADLINE).collect()

    def _has_another_source(self, headline: str) -> bool:
        """Returns whether a filing, or an article that is not restricted, has these words too."""
        others = [self._lake.scan("news").filter(~IS_RESTRICTED), self._lake.scan("disclosures")]
        titles = pl.concat(rows.select(col("title").str.replace_all(r"\s+", " ")) for rows in others)
        return not titles.filter(col("title").str.contains(headline, literal=True)).head(1).collect().is_empty()


def _texts(value: object) -> Iterator[str]:
    """Yields every string in JSON data, with its white space collapsed."""
    if isinstance(value, str):
        yield " ".join(value.split())
    elif isinstance(value, dict):
        yield from _texts(list(value.values()))
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner)


def _redact(value: T, headlines: list[str]) -> T:
    """Returns JSON data with each string that quotes one of the headlines replaced by a notice."""
    if isinstance(value, dict):
        return cast(T, {name: _redact(inner, headlines) for name, inner in value.items()})
    if isinstance(value, list):
        return cast(T, [_redact(inner, headlines) for inner in value])
    if any(headline in text for text in _texts(value) for headline in headlines):
        return cast(T, WITHHELD)
    return value
