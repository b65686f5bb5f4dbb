"""Keeps restricted headlines out of a case, where a stored study, brief or lesson has quoted them.

A run that a model judges reads the lake without them. This is for what was written earlier, from the whole lake.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl
from polars import col

from bokgi.domain.phrases import phrase
from bokgi.lib.llm.cases import Case
from bokgi.lib.llm.facts import Fact
from bokgi.lib.market.articles import IS_RESTRICTED
from bokgi.lib.market.materials import PUBLISHER, TITLE_CHARACTERS
from bokgi.lib.store.lake.store import Snapshot

WITHHELD = phrase("fact.withheld")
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
        """Returns the case with each fact that quotes one replaced by a notice."""
        if self._headlines.is_empty():
            return case
        whole = "\n".join(fact.english for fact in case.facts.values())
        found = self._headlines.filter(pl.lit(whole).str.contains(col("title"), literal=True))["title"]
        quoted = [headline for headline in found if not self._has_another_source(headline)]
        withheld = {
            name: Fact(id=name, value=WITHHELD, unit="cited")
            for name, fact in case.facts.items()
            if any(headline in fact.english for headline in quoted)
        }
        return replace(case, facts={**case.facts, **withheld})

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
