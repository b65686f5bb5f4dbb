"""The few events that matter. Filings, company news and macro news stay apart, and only the first two can pull."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from polars import col

from bokgi.domain.calendar import DAY
from bokgi.domain.headlines import OTHER, EventType, classify
from bokgi.domain.phrases import phrase
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.notebook import Notebook
from bokgi.lib.market.articles import read_articles
from bokgi_contracts.core.news import NewsItem
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.results import Event

FILING_DAYS = 30
NEWS_DAYS = 14
MACRO_DAYS = 3
MOST_EVENTS = 5
FEWEST_EVENTS = 3
# A headline is somebody's account of an event; a filing is the event.
HEADLINE_SHARE = 0.6
EXCERPT_CHARACTERS = 400
Kind = Literal["company_news", "disclosure", "macro_news"]


@dataclass(frozen=True)
class Item:
    """A filing or a headline, with its classification and an excerpt for a model to read."""

    event: Event[Phrase]
    type: EventType
    original: bool
    """It is a filing, or a headline in the language of the stock's company_items market."""
    excerpt: str


def fill_notebook(dossier: Dossier) -> Notebook:
    """Returns the news analyst's notebook. A finding weighs less if it is older, or only a headline."""
    note = Notebook("news")
    articles = dossier.data.articles(NEWS_DAYS).used
    filings = list(_filing_items(dossier))
    company_items = [*filings, *(_article_item(article, "company_news", dossier) for article in articles)]
    note.record("count", filings=len(filings) or None, articles=len(articles) or None)
    if not articles:
        note.add_gap("articles.no_news", days=NEWS_DAYS)
    if not filings and not dossier.is_fund:
        note.add_gap("articles.no_filings_kr" if dossier.korean else "articles.no_filings_us", days=FILING_DAYS)

    chosen = _weightiest(company_items)
    scored = [item for item in chosen if item.event.kind == "company_news" or not item.type.doubted]
    if filings and not scored:
        note.add_gap("articles.routine", count=len(filings))
    for item in scored:
        event = item.event
        share = 1 if event.kind == "disclosure" else HEADLINE_SHARE
        age = 1 - (dossier.date - event.date).days / (2 * FILING_DAYS)
        note.add_finding(
            "articles.event", item.type.pull * share * age, date=event.date, type=event.type, title=event.title
        )
    shown = [*chosen, *_macro_items(dossier)[: max(1, FEWEST_EVENTS - len(chosen))]][:MOST_EVENTS]
    note.events = [item.event for item in shown]
    note.detail = {"excerpts": [item.excerpt for item in shown]}
    note.as_of = max((item.event.date for item in company_items), default=None)
    note.summary = phrase("articles.summary", filings=len(filings), articles=len(articles))
    note.trust = 0.8
    return note


def _weightiest(items: list[Item]) -> list[Item]:
    """Returns the weightiest item of each type and direction, so that a story told by twenty papers counts once."""

    def order(item: Item) -> tuple[bool, bool, int, bool, dt.date]:
        typed = item.type is not OTHER and not item.type.doubted
        return typed, item.original, item.type.weight, item.event.kind == "disclosure", item.event.date

    ranked = sorted(items, key=order, reverse=True)
    distinct: dict[tuple[str, str], Item] = {}
    for item in ranked:
        if item.type is not OTHER:
            distinct.setdefault((item.type.name, item.event.direction), item)
    plain = [item for item in ranked if item.type is OTHER and item.event.kind == "company_news"]
    return [*distinct.values(), *plain[: max(0, FEWEST_EVENTS - len(distinct))]][:MOST_EVENTS]


def _event(kind: Kind, date: dt.date, title: str, source: str, url: str | None, found: EventType) -> Event[Phrase]:
    """Returns the event as a report stores it, with the rules' sentence on why it matters."""
    topic = "doubted" if found.doubted else found.name
    if kind == "macro_news":
        topic = "macro"
    return Event(
        date=date,
        kind=kind,
        type="qualified" if found.doubted else found.name,
        source=source,
        title=" ".join(title.split())[:300],
        url=None if url is None else url[:500],
        direction=found.direction,
        why=phrase(f"why_it_matters.{topic}"),
    )


def _filing_items(dossier: Dossier) -> Iterator[Item]:
    """Yields the last month's filings, newest first."""
    source = "DART" if dossier.korean else "SEC"
    for filing in dossier.filings(FILING_DAYS):
        event = _event("disclosure", filing.date, filing.title, source, filing.url, filing.type)
        yield Item(event, filing.type, True, (filing.text or "")[:EXCERPT_CHARACTERS])


def _article_item(article: NewsItem, kind: Kind, dossier: Dossier) -> Item:
    """Returns the article as an item. Only company news is classified by its headline."""
    assert article.published_at
    found = classify(article.title) if kind == "company_news" else OTHER
    date = article.published_at.astimezone(dossier.calendar.zone).date()
    event = _event(kind, date, article.title, article.source or article.raw_vendor, article.url or None, found)
    in_korean = any("가" <= letter <= "힣" for letter in article.title)
    return Item(event, found, in_korean == dossier.korean, article.summary[:EXCERPT_CHARACTERS])


def _macro_items(dossier: Dossier) -> list[Item]:
    """Returns the last few days' macro news, those in the market's own language first."""
    snapshot = dossier.snapshot
    regions = ["kr" if dossier.korean else "us", "global"]
    articles = read_articles(snapshot, snapshot.as_of - MACRO_DAYS * DAY, col("region").is_in(regions)).used
    return sorted(
        (_article_item(article, "macro_news", dossier) for article in articles), key=lambda item: not item.original
    )
