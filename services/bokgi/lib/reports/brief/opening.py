"""The lines that every brief opens with, in its report and in its notification."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from bokgi.lib.market.materials import title_with_company
from bokgi.lib.reports.account.holdings import action_line, format_money, period_lines
from bokgi.lib.text.words import Words
from bokgi_contracts.brief.facts import OwnStock
from bokgi_contracts.brief.results import Brief

# A followed portfolio holds dozens of stocks. The largest moves are the news.
MOVES_SHOWN = 8
MATERIALS_SHOWN = 2


def money_summary(brief: Brief, words: Words) -> Iterator[str]:
    """Yields the parts of a title about the user's money: the day's profit, and how many holdings to act on."""
    if brief.account:
        yield words("opening.profit", amount=float(abs(brief.account.profit)), sign=_sign(brief.account.profit))
    if count := sum(held.action not in ("keep", None) for held in brief.holdings):
        yield words("opening.to_act_on", count=count)


def _sign(amount: Decimal) -> str:
    if not amount:
        return ""
    return "+" if amount > 0 else "-"


def own_lines(brief: Brief, words: Words) -> list[str]:
    """Returns the account's day, the holdings' actions or reached stops, and the moves of the user's stocks."""
    lines = period_lines(brief.account, words) if brief.account else []
    held = [stock for stock in brief.own_stocks if stock.held]
    watched = [stock for stock in brief.own_stocks if not stock.held]
    lines += _action_lines(brief, words) if brief.holdings else _stop_lines(held, words)
    for side, stocks in (("held", held), ("watched", watched)):
        if stocks:
            when = "before" if brief.edition == "morning" else "today"
            lines.append(words(f"opening.{side}_{when}", moves=_moves(stocks, words)))
    for stock in watched:
        if heat := brief.overheated.get(stock.code):
            lines.append(f"{stock.name} {words.phrase(heat)}")
    return lines


def _action_lines(brief: Brief, words: Words) -> Iterator[str]:
    """Yields a line for each holding to act on, and one for all that are kept."""
    kept = [held for held in brief.holdings if held.action == "keep"]
    yield from (action_line(held, words) for held in brief.holdings if held.action != "keep")
    if kept:
        yield words("opening.keep_rest" if len(kept) < len(brief.holdings) else "opening.keep_all", count=len(kept))


def _stop_lines(held: Sequence[OwnStock], words: Words) -> Iterator[str]:
    """Yields the fact that a stop was reached, for each such holding."""
    for stock in held:
        if stock.stop_hit_on:
            stop = format_money(stock.stop_hit_level, stock.currency, words)
            yield words("opening.stop_reached", name=stock.name, stop=stop, date=f"{stock.stop_hit_on:%m-%d}")


def _moves(stocks: Sequence[OwnStock], words: Words) -> str:
    """Returns the stocks with their moves, largest first. A US stock's session is named, as it is not Korea's."""

    def move(stock: OwnStock) -> str:
        if stock.change is None:
            return words("opening.halted" if stock.halted else "opening.unpriced", name=stock.name)
        key = "opening.move" if stock.currency == "KRW" else "opening.us_move"
        return words(key, name=stock.name, change=stock.change, date=f"{stock.date:%m-%d}")

    ranked = sorted(stocks, key=lambda stock: -abs(stock.change or 0))
    parts = [move(stock) for stock in ranked[:MOVES_SHOWN]]
    if len(ranked) > MOVES_SHOWN:
        parts.append(words("opening.more", count=len(ranked) - MOVES_SHOWN))
    return ", ".join(parts)


def own_news_lines(brief: Brief, words: Words) -> list[str]:
    """Returns the holdings' warnings, and the weightiest materials on the user's stocks that no session has seen."""
    # A holding's first warning is of its stop, which its action has named.
    warnings = [words.reason(alert) for held in brief.holdings for alert in held.warnings[held.basis == "stop" :]]
    own = {stock.code for stock in brief.own_stocks}
    fresh = [item for item in brief.materials if item.code in own and not item.age and item.event != "other"]
    return [*warnings, *(words("opening.news", title=title_with_company(item)) for item in fresh[:MATERIALS_SHOWN])]


def fact_lines(brief: Brief, words: Words) -> list[str]:
    """Returns the day's largest fact and the market's stress, where there is either."""
    return [words.phrase(fact) for fact in (brief.largest_fact, brief.stress) if fact]
