"""Which articles may be used at a cut-off, and a count of every one that may not."""

import datetime as dt
import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import parse_qsl, urlsplit

from msgspec import Struct

from bokgi_contracts.core.news import NewsItem

REGIONS = ("us", "kr", "global")
# The vendors whose terms forbid giving their articles to a model.
RESTRICTED_SOURCES = ("naver_news",)
TRACKING = re.compile(r"utm_|guc|fbclid|ncid|\.tsrc")


class FilteredArticles(Struct):
    """The articles that may be used, and how many were left out for each reason."""

    used: list[NewsItem] = []
    old: int = 0
    future: int = 0
    undated: int = 0
    duplicates: int = 0


def filter_articles(articles: Iterable[NewsItem], since: dt.datetime, as_of: dt.datetime) -> FilteredArticles:
    """Keeps the articles published from `since` to `as_of`, newest first, and counts the rest.

    Of several copies the earliest is kept, as that is when the story became known.
    """
    sifted = FilteredArticles()
    seen: set[object] = set()
    for article in sorted(articles, key=lambda article: article.published_at or as_of):
        if article.published_at is None:
            sifted.undated += 1
        elif article.published_at > as_of:
            sifted.future += 1
        elif article.published_at < since:
            sifted.old += 1
        else:
            identities = _identities(article, article.published_at)
            if seen.isdisjoint(identities):
                sifted.used.append(article)
            else:
                sifted.duplicates += 1
            seen |= identities
    sifted.used.reverse()
    return sifted


def _identities(article: NewsItem, published_at: dt.datetime) -> set[object]:
    """Returns the keys by which a copy of the article is recognised: its title with its day, and its address."""
    # Vendors spell publishers differently and stamp their own times, so a title and its day are enough.
    title = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", article.title).casefold()))
    identities: set[object] = {(title, published_at.astimezone(dt.UTC).date())}
    try:
        address = urlsplit(article.url)
    except ValueError:
        return identities
    query = tuple(sorted(pair for pair in parse_qsl(address.query) if not TRACKING.match(pair[0])))
    if (path := address.path.rstrip("/")) or query:
        identities.add((address.netloc.lower().removeprefix("www."), path, query))
    return identities
