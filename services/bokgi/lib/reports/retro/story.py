"""The market's week in one paragraph, led by its largest fact."""

import datetime as dt
from collections.abc import Iterator

from bokgi.lib.text.words import Words
from bokgi_contracts.retro.results import Flow, Retro

# A day of KOSPI's that the story must tell.
BIG_DAY = 0.03
# Between KOSPI and the average stock.
APART = 0.03


def week_story(retro: Retro, words: Words) -> str:
    """Returns the index's big days and its week, whichever is larger first, and then the themes."""
    days = [(day.date, day.what_happened.kospi) for day in retro.days if day.what_happened]
    big = [(date, move) for date, move in days if move is not None and abs(move) >= BIG_DAY]
    of_days = list(_big_days(big, words)) if len(retro.days) > 1 else []
    of_week = list(_whole_week(retro, words))
    week_size = max(abs(retro.kospi or 0), abs(_gap(retro)))
    day_leads = any(abs(move) > week_size for _, move in big)
    sentences = [*of_days, *of_week] if day_leads else [*of_week, *of_days]
    if not retro.finished:
        sentences.insert(0, words("week_story.so_far", date=retro.days[-1].date))
    return " ".join([*sentences, *_themes(retro, words)])


def _gap(retro: Retro) -> float:
    """Returns KOSPI's lead over the average stock, or 0 if either is not known."""
    return 0 if retro.kospi is None or retro.average_stock is None else retro.kospi - retro.average_stock


def _big_days(big: list[tuple[dt.date, float]], words: Words) -> Iterator[str]:
    """Yields a sentence on the largest day, and one on the other big ones."""
    if not big:
        return
    date, move = max(big, key=lambda day: abs(day[1]))
    yield words("week_story.rose_on" if move > 0 else "week_story.fell_on", day=day_name(date, words), size=abs(move))
    if others := [f"{day_name(other, words)} {change:+.1%}" for other, change in big if other != date]:
        yield words("week_story.other_days", days=", ".join(others))


def _whole_week(retro: Retro, words: Words) -> Iterator[str]:
    """Yields KOSPI's week beside the average stock's and, if they were far apart, which stocks did better."""
    if retro.kospi is not None and retro.average_stock is not None:
        yield words("week_story.week", kospi=retro.kospi, average=retro.average_stock)
    elif retro.kospi is not None:
        yield words("week_story.kospi_only", kospi=retro.kospi)
    elif retro.average_stock is not None:
        yield words("week_story.average_only", average=retro.average_stock)
    if abs(gap := _gap(retro)) >= APART:
        yield words("week_story.large_better" if gap > 0 else "week_story.small_better")
        if giants := [f"{name} {move:+z.1%}" for name, move in retro.top_two_returns.items() if move is not None]:
            yield words("week_story.giants", stocks=", ".join(giants))


def _themes(retro: Retro, words: Words) -> Iterator[str]:
    """Yields the best and the worst theme, each with its own return, since the best may have fallen too."""
    themes = [flow for flow in retro.flows if flow.market == "KR"]
    if len(themes) < 2 or retro.average_stock is None:
        return
    best = max(themes, key=lambda flow: flow.excess)
    worst = min(themes, key=lambda flow: flow.excess)
    yield words(
        "week_story.themes",
        best=best.subject,
        best_move=own_return(best, retro),
        worst=worst.subject,
        worst_move=own_return(worst, retro),
    )


def own_return(flow: Flow, retro: Retro) -> float | None:
    """Returns a Korean theme's own return over the week. None for a US sector, of which only the excess is kept."""
    return flow.excess + retro.average_stock if flow.market == "KR" and retro.average_stock is not None else None


def day_name(date: dt.date, words: Words) -> str:
    """Returns a day of the week with its date."""
    return words("week_story.day", weekday=words(f"week_story.weekday_{date.weekday()}"), date=date)
