"""From what a person types to one listed stock.

The ways of reading a query are tried from the most literal to the loosest, and the first that finds anything
decides. Whatever that leaves in doubt is refused with the choices.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property

import polars as pl

from bokgi.domain.errors import BadInput
from bokgi.domain.instrument import Instrument, korean_instrument, us_instrument
from bokgi.domain.stock_names import NICKNAMES, bare_name, normalised, spoken_name
from bokgi.domain.stock_search import Match, StockSearch

# 005930, 5930 (its zeros lost), A005930 (brokers), 005930.KS (Yahoo), KRX:005930, KR7005930003 (its ISIN), 0126Z0
CODE_SPELLINGS = re.compile(r"(?:A|KRX:)?(\d[0-9A-Z]{0,5})(?:\.K[SQ])?|KR7(\d[0-9A-Z]{4}0)00\d")
# GS is a company in Seoul, and Goldman Sachs in New York.
US_SUFFIX = ".US"
NEAR_MATCHES = 5
Index = dict[str, list[Instrument]]


class UnknownStock(BadInput):
    """No listed stock goes by this code or name."""


def spelled_code(query: str) -> str | None:
    """Returns the KRX code that `query` spells, listed or not."""
    spelled = CODE_SPELLINGS.fullmatch(normalised(query))
    return (spelled[1] or spelled[2]).zfill(6) if spelled else None


def stock_label(stock: Instrument) -> str:
    """Returns the name and code as a user could type them back, as in 삼성전자 (005930)."""
    return f"{stock.display_name} ({stock.code}{'' if stock.is_korean else US_SUFFIX})"


class Resolver:
    """Finds a Korean or US stock by its code, name, nickname or former name."""

    def __init__(
        self,
        instruments: pl.DataFrame,
        us_instruments: pl.DataFrame | None = None,
        us_symbols: Iterable[str] = (),
        other_names: Callable[[], pl.DataFrame] = pl.DataFrame,
        market_values: Callable[[], Mapping[str, float]] = dict,
    ) -> None:
        """Indexes the listings, and `us_symbols`, which have bars: funds among them are missing from the SEC's list.

        `other_names` returns pairs of a code and a name that it has gone by. It is called only when today's names fail.
        `market_values` returns them by code, to rank suggestions.
        """
        self._other_names = cache(other_names)
        self._market_values = market_values
        korean = instruments.select("code", "name", "name_en", "market", "kind", "corp_code", "delisting_date")
        self.korean = {row[0]: korean_instrument(*row) for row in korean.iter_rows()}
        self.us = {symbol: us_instrument(symbol) for symbol in us_symbols}
        if us_instruments is not None:
            listed = us_instruments.select("symbol", "name", "exchange", "cik")
            self.us |= {row[0]: us_instrument(*row) for row in listed.iter_rows()}

    def find(self, query: str) -> Instrument:
        """Returns the one stock that the query names. A name that was reused means the company still listed.

        Raises UnknownStock if none matches, and BadInput if several do.
        """
        for found in filter(None, self._matches(query)):
            choices = [stock for stock in found if stock.delisting_date is None] or found
            if len(choices) == 1:
                return choices[0]
            raise BadInput("error.stock_ambiguous", query=query, choices=", ".join(map(stock_label, found)))
        near = ", ".join(stock_label(match.stock) for match in self.search(query, NEAR_MATCHES))
        if near:
            raise UnknownStock("error.stock_unknown_near", query=query, near=near)
        raise UnknownStock("error.stock_unknown", query=query)

    def _matches(self, query: str) -> Iterator[list[Instrument]]:
        """Yields the stocks that match under each way of reading the query, the most literal first."""
        wanted = normalised(query)
        yield self._with_code(wanted if wanted in self.korean else spelled_code(query))
        # Share classes are BRK-B at Yahoo and the SEC, and BRK.B or BRK/B elsewhere.
        symbol = wanted.removesuffix(US_SUFFIX)
        american = self._with_code(symbol) or self._with_code(re.sub(r"[./]", "-", symbol))
        yield list(dict.fromkeys([*self._by_listed_name.get(wanted, []), *american]))
        yield self._by_bare_name.get(bare_name(query), [])
        # Brokers' histories write 삼성전자보통주.
        yield self._by_bare_name.get(bare_name(query).removesuffix("보통주"), [])
        # An unknown US symbol must not turn into the Korean company whose name sounds like it.
        if not wanted.isascii():
            yield self._by_spoken_name.get(spoken_name(query), [])
        yield self._with_code(NICKNAMES.get(wanted))
        # As this resolver, and many a broker, prints it: 삼성전자 (005930).
        if labelled := re.fullmatch(r"(.+)\(([\w.-]+)\)", wanted):
            coded = self._with_code(labelled[2].removesuffix(US_SUFFIX))
            yield [stock for stock in coded if normalised(stock.display_name) == labelled[1]]
        # Last, since a name that one company gave up may be another's now.
        yield self.formerly_called(query)

    def formerly_called(self, name: str) -> list[Instrument]:
        """Returns the stocks that have gone by this name, whoever has it now."""
        spoken = "" if name.isascii() else spoken_name(name)
        return self._by_other_name.get(bare_name(name)) or self._by_other_name.get(spoken, [])

    def _with_code(self, code: str | None) -> list[Instrument]:
        """Returns the Korean and the US instrument with exactly this code or symbol, whichever exist."""
        return [listing[code] for listing in (self.korean, self.us) if code and code in listing]

    def search(self, query: str, limit: int) -> list[Match]:
        """Returns the stocks to suggest for a query that may be unfinished or mistyped, best first."""
        return self._search.search(query, limit, exact=next(filter(None, self._matches(query)), []))

    @cached_property
    def _search(self) -> StockSearch:
        stocks = [*self.korean.values(), *self.us.values()]
        return StockSearch(stocks, self._other_names().iter_rows(), self._market_values())

    @cached_property
    def _by_listed_name(self) -> Index:
        return _index(self.korean.values(), lambda stock: {normalised(stock.display_name)})

    @cached_property
    def _by_bare_name(self) -> Index:
        stocks = [*self.korean.values(), *self.us.values()]
        return _index(stocks, lambda stock: {bare_name(stock.display_name), bare_name(stock.name_en or "")})

    @cached_property
    def _by_spoken_name(self) -> Index:
        return _index(self.korean.values(), lambda stock: {spoken_name(stock.display_name)})

    @cached_property
    def _by_other_name(self) -> Index:
        names: dict[str, set[str]] = defaultdict(set)
        for code, name in self._other_names().iter_rows():
            names[code] |= {bare_name(name), spoken_name(name)}
        return _index((self.korean[code] for code in names if code in self.korean), lambda stock: names[stock.code])


def _index(stocks: Iterable[Instrument], names: Callable[[Instrument], set[str]]) -> Index:
    """Groups the stocks under each of their names."""
    index: Index = {}
    for stock in stocks:
        for name in sorted(names(stock) - {""}):
            index.setdefault(name, []).append(stock)
    return index
