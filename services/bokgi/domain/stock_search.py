"""The stocks that a few typed letters may mean, best first. It only suggests: `Resolver.find` alone chooses."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct

from bokgi.domain.hangul import keystrokes, slips, spelt_out, typing_pattern
from bokgi.domain.instrument import Instrument
from bokgi.domain.stock_names import NICKNAMES, bare_name, spoken_name

# The fewest keys in which one slip is forgiven, and two.
KEYS_FOR_SLIPS = (4, 9)


class Quality(IntEnum):
    EXACT = 0
    BEGINS = 1
    NEARLY = 2
    """It begins so, given initial consonants or an unfinished syllable; or it is the whole name but for one slip."""
    FURTHER_ON = 3
    FORMER_NAME = 4
    BEGINS_WITH_ONE_SLIP = 5
    TWO_SLIPS = 6
    BEGINS_WITH_TWO_SLIPS = 7


class Match(Struct, frozen=True):
    stock: Instrument
    quality: Quality
    former_name: str | None = None
    """The name that matched, if the stock no longer has it."""


class _Name(NamedTuple):
    """One way to write one stock."""

    text: str
    spelt: str
    keys: str
    key_bits: int
    stock: Instrument
    former: str | None


def _bits(keys: str) -> int:
    """Returns the set of keys as bits. Two keys may share one, which only lets more names through to the real test."""
    return sum({1 << ord(key) % 128 for key in keys})


def _names(stock: Instrument, written: Iterable[str], former: str | None = None) -> Iterator[_Name]:
    for text in sorted(set(written) - {""}):
        keys = keystrokes(text)
        yield _Name(text, spelt_out(text), keys, _bits(keys), stock, former)


class StockSearch:
    """An index of codes, symbols, names, their Korean readings, nicknames and former names."""

    def __init__(
        self,
        stocks: Iterable[Instrument],
        former_names: Iterable[tuple[str, str]] = (),
        market_values: Mapping[str, float] | None = None,
    ) -> None:
        """`former_names` has pairs of a Korean code and a name. `market_values` is by Korean code."""
        self._market_values = market_values or {}
        self._names: list[_Name] = []
        by_code = {}
        for stock in stocks:
            by_code[stock.code] = stock
            written = [bare_name(stock.display_name), bare_name(stock.name_en or "")]
            written.append(spoken_name(stock.display_name) if stock.is_korean else bare_name(stock.code))
            self._names += _names(stock, written)
        self._korean = [stock for stock in by_code.values() if stock.is_korean]
        for nickname, code in NICKNAMES.items():
            if code in by_code:
                self._names += _names(by_code[code], [nickname])
        for code, name in former_names:
            if code in by_code and spoken_name(name) != spoken_name(by_code[code].display_name):
                self._names += _names(by_code[code], [bare_name(name), spoken_name(name)], name)

    def search(self, query: str, limit: int, exact: Sequence[Instrument] = ()) -> list[Match]:
        """Returns the best matches, by quality and then market value, with the delisted among them last.

        `exact` has the stocks that the query is known to name.
        """
        typed = bare_name(query)
        # A US symbol must not turn into the Korean company whose name sounds like it.
        readings = [typed] if typed.isascii() else list(dict.fromkeys([typed, spoken_name(query)]))
        found = [match for reading in readings if reading for match in self._literal_matches(reading)]
        formerly = {match.stock: match.former_name for match in found if match.former_name}
        current = {match.stock for match in found if not match.former_name}
        found += [Match(stock, Quality.EXACT, None if stock in current else formerly.get(stock)) for stock in exact]
        if not typed.isdigit() and not any(match.quality == Quality.EXACT for match in found):
            found += [match for reading in readings for match in self._slipped_matches(keystrokes(reading))]
        best: dict[Instrument, Match] = {}
        for match in sorted(found, key=self._rank):
            best.setdefault(match.stock, match)
            if len(best) == limit:
                break
        return sorted(best.values(), key=lambda match: match.stock.delisting_date is not None)

    def _rank(self, match: Match) -> tuple[int, bool, float, int, str]:
        stock = match.stock
        value = self._market_values.get(stock.code, 0)
        # A preferred share's name is its company's and more, so of two without a value the shorter is likelier meant.
        return match.quality, stock.delisting_date is not None, -value, len(stock.display_name), stock.code

    def _literal_matches(self, typed: str) -> Iterator[Match]:
        """Yields a match for each code that begins with what was typed, and each name that has it."""
        yield from (Match(stock, Quality.BEGINS) for stock in self._korean if stock.code.startswith(typed))
        pattern = re.compile(typing_pattern(typed))
        wanted = _bits(keystrokes(typed))
        # One letter is somewhere in most names.
        find = pattern.search if len(keystrokes(typed)) > 1 else pattern.match
        for name in self._names:
            if name.key_bits & wanted != wanted or not (found := find(name.spelt)):
                continue
            if name.former:
                quality = Quality.FORMER_NAME
            elif name.text == typed:
                quality = Quality.EXACT
            elif name.text.startswith(typed):
                quality = Quality.BEGINS
            else:
                quality = Quality.FURTHER_ON if found.start() else Quality.NEARLY
            yield Match(name.stock, quality, name.former)

    def _slipped_matches(self, keys: str) -> Iterator[Match]:
        """Yields a match for each name that is, or begins, within a slip or two of these keys."""
        most = sum(len(keys) >= fewest for fewest in KEYS_FOR_SLIPS)
        if not most:
            return
        wanted = _bits(keys)
        pressed = set(keys)
        for name in self._names:
            # Each key that the name lacks is a slip. That rules out most names cheaply.
            if (wanted & ~name.key_bits).bit_count() > most:
                continue
            if len(pressed.difference(name.keys[: len(keys) + most])) > most:
                continue
            whole, beginning = slips(keys, name.keys, most)
            if beginning <= most:
                qualities = (
                    (Quality.NEARLY, Quality.BEGINS_WITH_ONE_SLIP)
                    if beginning <= 1
                    else (Quality.TWO_SLIPS, Quality.BEGINS_WITH_TWO_SLIPS)
                )
                quality = qualities[0] if whole == beginning else qualities[1]
                yield Match(name.stock, max(quality, Quality.FORMER_NAME) if name.former else quality, name.former)
