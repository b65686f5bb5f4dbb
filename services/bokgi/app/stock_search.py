"""Suggesting stocks for what has been typed so far."""

from dataclasses import dataclass

from bokgi.app.studies import stock_query
from bokgi.domain.resolver import stock_label
from bokgi.domain.stock_search import Match
from bokgi.lib.desk import Desk
from bokgi.lib.records.instruments import search_instruments
from bokgi.lib.text.words import Words

SUGGESTED = 8


@dataclass(frozen=True)
class Suggestion:
    """`stock` and `label` each name this stock and no other, wherever a stock is asked for."""

    stock: str
    label: str
    name: str
    code: str
    detail: str
    """Its exchange, the former name that matched, and whether it is delisted."""
    delisted: bool


@dataclass(frozen=True)
class Suggestions:
    summary: str
    matches: list[Suggestion]


def suggest_stocks(desk: Desk, query: str, words: Words, limit: int = SUGGESTED) -> Suggestions:
    """Returns the stocks that the query may mean, best first."""
    matches = [_suggestion(match, words) for match in search_instruments(desk, query, limit)]
    summary = words("web.stocks_found", count=len(matches)) if matches else words("web.no_stocks_found")
    return Suggestions(summary, matches)


def _suggestion(match: Match, words: Words) -> Suggestion:
    stock = match.stock
    is_delisted = stock.delisting_date is not None
    details = [stock.exchange]
    if match.former_name:
        details.append(words("web.formerly", name=match.former_name))
    if is_delisted:
        details.append(words("web.delisted"))
    detail = " · ".join(filter(None, details))
    return Suggestion(stock_query(stock), stock_label(stock), stock.display_name, stock.code, detail, is_delisted)
