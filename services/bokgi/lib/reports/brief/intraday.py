"""The intraday brief's title and sections. It states facts, and gives no holding an action."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from bokgi.domain.calendar import SEOUL
from bokgi.domain.panels.korea import INDICES
from bokgi.lib.reports.brief.blocks import section
from bokgi.lib.reports.brief.opening import fact_lines
from bokgi.lib.reports.cycle_blocks import bullets
from bokgi.lib.reports.render.document import Notice, Paragraph, Section
from bokgi.lib.text.words import Words
from bokgi_contracts.brief.results import Brief, Watched

ALARMS = ("STOP_HIT", "NEAR_STOP", "LARGE_MOVE")
"""The states that are worth a notification, gravest first."""
ALARMS_IN_TITLE = 2


def intraday_summary(brief: Brief, words: Words) -> Iterator[str]:
    """Yields the parts of the title: the holdings' gravest alarms, KOSPI, and how much is not watched."""
    watch = brief.watch
    states = [item.state for item in (*watch.signals, *watch.holdings, *watch.watchlist)] if watch else []
    if not watch or not watch.through or (set(states) <= {"NOT_WATCHED"} and watch.kospi is None):
        yield words("brief.not_watching")
        return
    alarms = [item for item in _gravest_first(watch.holdings) if item.state in ALARMS]
    for item in alarms[:ALARMS_IN_TITLE]:
        # A stop that was reached on an earlier day is no news.
        state: str = item.state
        if item.stop_hit_on and item.is_large:
            state = "LARGE_MOVE"
        elif _is_still_under_stop(item):
            state = "under_stop"
        yield words(f"watch.title_{state}", **asdict(item))
    if len(alarms) > ALARMS_IN_TITLE:
        yield words("watch.more_alarms", count=len(alarms) - ALARMS_IN_TITLE)
    if not alarms and any(item.state == "CALM" for item in watch.holdings):
        yield words("watch.no_alarm")
    if unwatched := sum(item.state == "NOT_WATCHED" for item in watch.holdings):
        yield words("brief.unwatched_count", count=unwatched)
    if watch.kospi is not None:
        yield words("watch.title_kospi", change=watch.kospi)
    if "ON_TRACK" in states or "AGAINST" in states:
        yield words("watch.title_signals", good=states.count("ON_TRACK"), bad=states.count("AGAINST"))


def intraday_sections(brief: Brief, words: Words) -> Iterator[Section]:
    watch = brief.watch
    if not watch or not watch.through:
        yield Section("", [Notice(words("brief.no_intraday")), *bullets(fact_lines(brief, words))])
        return
    own = [holding_line(item, words) for item in _gravest_first(watch.holdings)]
    if watch.watchlist:
        moves = (
            words("opening.unpriced" if item.move is None else "opening.move", name=item.name, change=item.move)
            for item in watch.watchlist
        )
        own.append(words("opening.watched_today", moves=", ".join(moves)))
    yield section("own", bullets(own), words)
    through = Paragraph(words("brief.through", time=f"{watch.through.astimezone(SEOUL):%H:%M}"))
    yield section("story", [*bullets(fact_lines(brief, words)), through], words)
    yield section("signals", bullets(list(_signal_lines(watch.signals, words))), words)


def holding_line(item: Watched, words: Words) -> str:
    """Returns a holding's price and move, with its alarm and its stop if it has them."""
    values = asdict(item)
    parts = [words("brief.unwatched" if item.state == "NOT_WATCHED" else "watch.price", **values)]
    if item.is_large:
        parts.append(words("watch.rise" if (item.move or 0) > 0 else "watch.fall"))
    if item.stop_hit_on:
        key = "watch.stop_reached_again" if item.state == "STOP_HIT" else "watch.stop_reached_before"
        if _is_still_under_stop(item):
            key = "watch.under_stop"
        parts.append(words(key, stop=item.stop, date=f"{item.stop_hit_on:%m-%d}"))
    elif item.stop is not None:
        parts.append(words(f"watch.{item.state}" if item.state in ALARMS[:2] else "watch.stop", **values))
    return " ".join(parts)


def _is_still_under_stop(item: Watched) -> bool:
    """Returns whether the price is below a stop that was reached on an earlier day."""
    return bool(item.stop_hit_on and item.price and item.stop and item.price < item.stop)


def _signal_lines(signals: Sequence[Watched], words: Words) -> Iterator[str]:
    """Yields a line for each signal that is watched, and one for all that are not."""
    for item in signals:
        if item.state != "NOT_WATCHED":
            yield words("brief.watched_signal" if item.name in INDICES else "brief.watched_theme", **asdict(item))
    if names := [words.format_field(item.name, "term") for item in signals if item.state == "NOT_WATCHED"]:
        yield words("brief.unwatched", name=", ".join(names))


def _gravest_first(holdings: Sequence[Watched]) -> list[Watched]:
    order = (*ALARMS, "CALM", "NOT_WATCHED")
    return sorted(holdings, key=lambda item: (order.index(item.state), -abs(item.move or 0)))
