"""Articles as rows of the news table, and back."""

import datetime as dt
from collections.abc import Sequence

import polars as pl

from bokgi.domain.news import RESTRICTED_SOURCES, FilteredArticles, filter_articles
from bokgi.lib.store.lake.store import Snapshot
from bokgi.lib.store.lake.tables import TABLES
from bokgi_contracts.core.news import NewsItem

SHARED_FIELDS = ("title", "language", "country", "sentiment", "relevance", "reliability")
IS_RESTRICTED = pl.col("source").is_in(RESTRICTED_SOURCES)


class _ModelSnapshot(Snapshot):
    """A snapshot whose news lacks the articles of the restricted sources."""

    def scan(self, table: str, first: dt.date | None = None, last: dt.date | None = None) -> pl.LazyFrame:
        rows = super().scan(table, first, last)
        return rows.filter(~IS_RESTRICTED) if table == "news" else rows


def for_model(snapshot: Snapshot) -> Snapshot:
    """Returns the snapshot without the articles that no model may be given."""
    return _ModelSnapshot(snapshot.lake, snapshot.manifest, snapshot.as_of)


def for_judge(snapshot: Snapshot, judge: str) -> Snapshot:
    """Returns the snapshot that a run with this judge may read.

    Under a model its rules do without the restricted articles too, because their views are passed on.
    """
    return snapshot if judge == "rules" else for_model(snapshot)


def article_rows(articles: Sequence[NewsItem], **about: str) -> pl.DataFrame:
    """Returns the articles as rows of the news table.

    `about` is one of `code`, `symbol` and `region`: it keeps company news and macro news apart.
    """
    rows = [
        {
            **{name: getattr(article, name) for name in SHARED_FIELDS},
            **about,
            "ts": article.published_at,
            "publisher": article.source or None,
            "url": article.url or None,
            "summary": article.summary or None,
            "symbols": ",".join(article.symbols) or None,
            "topic_tags": ",".join(article.topic_tags) or None,
        }
        for article in articles
    ]
    return pl.DataFrame(rows, schema=TABLES["news"].columns)


def read_articles(snapshot: Snapshot, since: dt.datetime, about: pl.Expr) -> FilteredArticles:
    """Returns the articles that match `about` and were published from `since` to the snapshot's instant."""
    rows = snapshot.scan("news", since.date() - dt.timedelta(days=1)).filter(about).collect()
    articles = (
        NewsItem(
            **{name: row[name] for name in SHARED_FIELDS},
            source=row["publisher"] or "",
            published_at=row["ts"],
            url=row["url"] or "",
            summary=row["summary"] or "",
            symbols=tuple(filter(None, (row["symbols"] or "").split(","))),
            topic_tags=tuple(filter(None, (row["topic_tags"] or "").split(","))),
            raw_vendor=row["source"],
        )
        for row in rows.iter_rows(named=True)
    )
    return filter_articles(articles, since, snapshot.as_of)
