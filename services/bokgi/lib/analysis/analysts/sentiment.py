"""The mood: from a social source where there is one, and otherwise, saying so, from the tone of the news."""

from polars import col

from bokgi.domain.calendar import DAY
from bokgi.domain.headlines import classify
from bokgi.domain.phrases import phrase
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.notebook import Notebook, pull
from bokgi_contracts.core.news import NewsItem

DAYS = 7
FEWEST_MENTIONS = 20
FEWEST_ARTICLES = 3
# Where nearly everyone agrees, few are left to be won over.
CROWDED = 0.7


def fill_notebook(dossier: Dossier) -> Notebook:
    """Returns the sentiment analyst's notebook. It has no findings if there are too few mentions and articles."""
    note = Notebook("sentiment")
    hours = dossier.snapshot.scan("social", dossier.date - DAYS * DAY).filter(symbol=dossier.listing.code)
    social = hours.drop_nulls("score").collect()
    if (mentions := int(social["mentions"].sum())) >= FEWEST_MENTIONS:
        note.as_of = social.select(col("ts").max()).item().astimezone(dossier.calendar.zone).date()
        note.record("word", sentiment_source="social")
        note.record("count", mentions=mentions)
        note.record("z", tone=float((social["score"] * social["mentions"]).sum()) / mentions)
        note.summary = note.phrase_with("mood.social", "mentions", days=DAYS)
    else:
        note.add_gap("mood.no_social")
        note.record("word", sentiment_source="news-derived")
        articles = dossier.data.articles(DAYS).used
        tones = [tone for tone in map(_tone, articles) if tone is not None]
        if len(tones) < FEWEST_ARTICLES:
            note.add_gap("mood.too_few", count=len(tones), days=DAYS, needed=FEWEST_ARTICLES)
            return note
        assert articles[0].published_at
        note.as_of = articles[0].published_at.astimezone(dossier.calendar.zone).date()
        note.trust = 0.6
        note.record("count", toned_articles=len(tones))
        note.record("z", tone=sum(tones) / len(tones))
        note.summary = phrase("mood.news_derived", count=len(tones), days=DAYS)
        dated = ((article.published_at, article.title) for article in articles[:15])
        zone = dossier.calendar.zone
        note.detail = {"headlines": [(at.astimezone(zone).date(), title) for at, title in dated if at]}
    note.add_finding("mood.tone", pull(note["tone"], 0.5, 20), "tone", "sentiment_source")
    if note["tone"] >= CROWDED:
        note.add_finding("mood.crowded", -6)
    return note


def _tone(article: NewsItem) -> float | None:
    """Returns the vendor's score, or one from the headline's event. With neither it is None, and not neutral."""
    if article.sentiment is not None:
        return article.sentiment
    points = classify(article.title).pull
    return pull(points, 10, 0.6) if points else None
