"""The headlines and filings of a span, each with its weight and its path to themes."""

import datetime as dt
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from msgspec.structs import replace
from polars import col

from bokgi.domain.calendar import DAY, SEOUL, Calendar
from bokgi.domain.headlines import OTHER, classify
from bokgi.domain.panels.paths import ThemePaths
from bokgi.domain.stated_amounts import stated_amount_krw
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.brief.facts import Direction, Material
from bokgi_contracts.core.common import Reason

LIGHTEST_FILING = 5
# A headline that names a theme is worth a look even when it reports no known kind of event.
NAMED_THEME_WEIGHT = 4
SIZE_BONUS = ((30, 2), (200, 1), (600, 0), (1200, -2))
SMALLEST_BONUS = -3
TITLE_CHARACTERS = 160
PUBLISHER = re.compile(r"(\s+-\s+[^-]{1,25}){1,2}$")
STALE_SESSIONS = 2
# A company's financing, lawsuits and listing say nothing of its peers' business, however large it is.
OWN_AFFAIRS = frozenset(
    (
        "distress",
        "halt",
        "market_warning",
        "bonus_issue",
        "dilution",
        "new_supply",
        "legal",
        "buyback",
        "deal",
        "dividend",
        "management",
    )
)


@dataclass(frozen=True)
class Materials:
    """The headlines and filings that bear on a stock or a theme, and how much news there was besides."""

    found: list[Material]
    """Weightiest first."""
    unlinked_headlines: int
    news_days: frozenset[dt.date]


def read_materials(snapshot: Snapshot, calendar: Calendar, paths: ThemePaths, since: dt.datetime) -> Materials:
    """Returns the Korean headlines and filings that became known after `since`, each story once."""
    first = since.astimezone(SEOUL).date() - DAY
    recent = col("known_at") > since
    news = snapshot.scan("news", first).filter(recent, col("symbol").is_null()).sort("ts", "title").collect()
    filings = snapshot.scan("disclosures", first).filter(recent).sort("date", "code", "title").collect()
    texts = snapshot.scan("filing_texts", first).select(rcept_no="filing_id", text="text").unique("rcept_no").collect()
    filings = filings.join(texts, on="rcept_no", how="left", maintain_order="left")
    closes = [calendar.closes_at(day) for day in calendar.sessions(first, snapshot.as_of.date())]

    def age(known_at: dt.datetime) -> int:
        """Counts the sessions that have closed since this instant."""
        return sum(known_at < close <= snapshot.as_of for close in closes)

    headlines = [_from_headline(row, paths, age(row["known_at"])) for row in news.iter_rows(named=True)]
    filed = (_from_filing(row, paths, age(row["known_at"])) for row in filings.iter_rows(named=True))
    # Of a story's copies the first counts, as that is when it became known.
    distinct = {material.id: material for material in reversed([*filter(None, headlines), *filter(None, filed)])}
    found = sorted(distinct.values(), key=lambda item: (-freshness(item), item.size_rank or 0, item.id))
    return Materials(found, headlines.count(None), frozenset(news["ts"].dt.date()))


def freshness(material: Material) -> int:
    """Returns the material's weight, less 2 for each session that has traded on it."""
    return material.weight - 2 * material.age


def title_with_company(material: Material) -> str:
    """Returns the material's title, with its company's name in front if the title lacks that."""
    return (
        f"{material.company}: {material.title}"
        if material.company and material.company not in material.title
        else material.title
    )


def source_notes(snapshot: Snapshot, calendar: Calendar, day: dt.date) -> Iterator[Reason]:
    """Yields a note for the news, and one for the filings, if that table is empty or stale on `day`."""
    for table in ("news", "disclosures"):
        if (latest := snapshot.latest_day(table)) is None:
            yield Reason(f"lacks.{table}")
        elif latest < calendar.shift(day, -STALE_SESSIONS):
            yield Reason("lacks.stale", {"table": table, "date": str(latest), "days": (day - latest).days})


def _from_headline(row: dict[str, Any], paths: ThemePaths, age: int) -> Material | None:
    """Returns a news row as a material, or None if it is about no known company or theme."""
    title = PUBLISHER.sub("", row["title"]).strip() or row["title"]
    code = row["code"] if row["code"] in paths.korea.column else paths.company_named(title)
    named = None if code else _theme_of_headline(title, paths)
    theme = named
    if row["theme"] and not (code or named) and _reports_business(title):
        # A source's own label is often that of the search that found the article, so it only earns a place.
        theme = paths.theme_named(row["theme"])
    if not (code or theme):
        return None
    identity = "".join(filter(str.isalnum, title))
    return _weigh("news", identity, row["ts"].date(), row["known_at"], title, code, theme, paths, age, bool(named))


def _theme_of_headline(title: str, paths: ThemePaths) -> str | None:
    """Returns the theme that a headline is about, or None.

    A theme's bare word is in many headlines on other things, so it counts only beside an event of business.
    """
    return paths.industry_named(title) or (paths.theme_named(title) if _reports_business(title) else None)


def _reports_business(title: str) -> bool:
    """Returns whether the title reports a known kind of event that may bear on a whole industry."""
    event = classify(title)
    return event is not OTHER and event.name not in OWN_AFFAIRS


def _from_filing(row: dict[str, Any], paths: ThemePaths, age: int) -> Material | None:
    """Returns a filing as a material, or None if it is routine or its stock is not in the panel."""
    title = " ".join(row["title"].split())
    code = row["code"]
    if code not in paths.korea.column or (event := classify(title)).weight < LIGHTEST_FILING:
        return None
    # A correction repeats what was filed before. Only trouble is worth hearing of again.
    if "정정" in title and event.name != "distress":
        return None
    identity = f"{code}/{row['date']}/{event.name}"
    material = _weigh("filing", identity, row["date"], row["known_at"], title, code, None, paths, age, False)
    return replace(material, amount_krw=stated_amount_krw(row["text"] or title))


def _weigh(
    kind: Literal["news", "filing"],
    identity: str,
    date: dt.date,
    known_at: dt.datetime,
    title: str,
    code: str | None,
    theme: str | None,
    paths: ThemePaths,
    age: int,
    names_theme: bool,
) -> Material:
    """Builds a material, weighing it by its kind of event, its company's size and whether it names a theme.

    `identity` is what a story's copies share, and makes its id.
    """
    event = classify(title)
    rank = paths.korea.column[code] + 1 if code else None
    themes = paths.of_company(code) if code else paths.of_theme(theme or "")
    weight = max(event.weight, NAMED_THEME_WEIGHT) + 2 if names_theme else event.weight
    if rank:
        weight += next((bonus for limit, bonus in SIZE_BONUS if rank <= limit), SMALLEST_BONUS)
    is_leader = bool(code and themes and paths.leads(code, themes[0].theme))
    direction: Direction | None = None
    if event.pull:
        direction = "UP" if event.pull > 0 else "DOWN"
    return Material(
        id="m-" + hashlib.sha256(identity.encode()).hexdigest()[:8],
        kind=kind,
        date=date,
        known_at=known_at,
        title=title[:TITLE_CHARACTERS],
        code=code,
        company=paths.korea.names[rank - 1] if rank else None,
        size_rank=rank,
        event=event.name,
        direction=direction,
        weight=weight,
        age=age,
        themes=themes,
        moves_theme=names_theme or (is_leader and event.name not in OWN_AFFAIRS),
        amount_krw=stated_amount_krw(title),
        market_cap_krw=float(paths.korea.market_caps[rank - 1]) if rank else None,
    )
