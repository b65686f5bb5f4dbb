"""Korea's common shares, themes and indices over a run of sessions.

A theme is measured against the average stock and not against KOSPI, which two companies can move alone.
"""

import datetime as dt
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bokgi.domain.features.themes import BASKET_SIZE
from bokgi.domain.panels.series import (
    Floats,
    average,
    compound,
    finite_or_none,
    mean,
    ratio,
    rms_move,
    spread_of,
    subtract,
)
from bokgi_contracts.brief.facts import Setting, ThemeDay

FEWEST_MEMBERS = 5
MONEY_SESSIONS = 20
SAME_THEME_OVERLAP = 0.4
INDICES = ("KOSPI", "KOSDAQ")


@dataclass(frozen=True)
class KoreanPanel:
    """Korean returns and trading values. Rows are `sessions`, and columns `codes`, largest company first.

    A halted stock has no return. `at_open` is each opening gap, and `members` each theme's columns. A "place" is a
    column's index.
    """

    sessions: Sequence[dt.date]
    codes: Sequence[str]
    names: Sequence[str]
    boards: Sequence[str]
    market_caps: Floats
    returns: Floats
    at_open: Floats
    values: Floats
    members: Mapping[str, Sequence[int]]
    index_closes: Mapping[str, Floats]

    @cached_property
    def column(self) -> dict[str, int]:
        """Each stock's column, by code."""
        return {code: place for place, code in enumerate(self.codes)}

    @cached_property
    def baskets(self) -> dict[str, list[int]]:
        """The columns of each theme's largest members, for the themes that have enough."""
        return {
            name: list(places[:BASKET_SIZE]) for name, places in self.members.items() if len(places) >= FEWEST_MEMBERS
        }

    @cached_property
    def themes(self) -> list[str]:
        """The themes that have a basket, in the order of the columns of `theme_returns`."""
        return list(self.baskets)

    @cached_property
    def _basket_sets(self) -> dict[str, frozenset[int]]:
        return {name: frozenset(basket) for name, basket in self.baskets.items()}

    @cached_property
    def average(self) -> Floats:
        """The average stock's return in each session."""
        return mean(self.returns)

    @cached_property
    def size_premium(self) -> Floats:
        """The mean return of the largest tenth of the stocks less the average stock's, in each session."""
        return mean(self.returns[:, : max(len(self.codes) // 10, 1)]) - self.average

    @cached_property
    def theme_returns(self) -> Floats:
        """Each basket's mean return, by session and theme. NaN where under half of it traded."""
        by_stock = np.ascontiguousarray(self.returns.T)
        moves = np.nan_to_num(by_stock)
        traded = np.isfinite(by_stock)
        means = np.full((len(self.sessions), len(self.themes)), np.nan)
        for place, basket in enumerate(self.baskets.values()):
            count = traded[basket].sum(0)
            np.divide(moves[basket].sum(0), count, out=means[:, place], where=2 * count >= len(basket))
        # Rounded, so that the order in which a library adds cannot decide a tie.
        return means.round(10)

    @cached_property
    def theme_excess(self) -> Floats:
        """Each theme's return less the average stock's, by session and theme."""
        return self.theme_returns - self.average[:, None]

    @cached_property
    def _market_value(self) -> Floats:
        """The whole market's trading value in each session."""
        total = np.nansum(self.values, 1)
        return np.where(total > 0, total, np.nan)

    def index_returns(self, index: str) -> Floats:
        """Returns an index's return in each session. The first is NaN."""
        closes = self.index_closes[index]
        return np.concatenate([[np.nan], closes[1:] / closes[:-1] - 1])

    def index_at_open(self, index: str) -> float | None:
        """Returns the index's gap at the last session's open, from its stocks' own openings.

        The published open is struck before the stocks that gap most have traded.
        """
        board = self.board(index)
        gaps = self.at_open[-1, board]
        sizes = self.market_caps[board]
        return ratio(finite_or_none(np.nansum(gaps * sizes)), float(np.nansum(sizes[np.isfinite(gaps)])))

    def board(self, index: str) -> list[int]:
        """Returns the columns of the stocks on this index's board."""
        return [place for place, board in enumerate(self.boards) if board.startswith(index)]

    def basket_codes(self, theme: str) -> tuple[str, ...]:
        return tuple(self.codes[place] for place in self.baskets[theme])

    def places(self, codes: Iterable[str]) -> list[int]:
        """Returns the columns of those of these codes that the panel has."""
        return [self.column[code] for code in codes if code in self.column]

    def daily_excess(self, theme: str) -> Floats:
        """Returns a theme's return less the average stock's, in each session."""
        return self.theme_excess[:, self.themes.index(theme)]

    def excess(self, theme: str, rows: slice) -> float | None:
        """Returns a theme's compound return over these rows less the average stock's."""
        return subtract(compound(self.theme_returns[rows, self.themes.index(theme)]), compound(self.average[rows]))

    def members_excess(self, places: Sequence[int], rows: slice) -> dict[str, float | None]:
        """Returns, by name, these stocks' compound returns over these rows less the average stock's."""
        market = compound(self.average[rows])
        return {self.names[place]: subtract(self.stock_return(place, rows), market) for place in places}

    def stock_return(self, place: int, rows: slice) -> float | None:
        """Returns a stock's compound return over those of these rows on which it traded."""
        returns = self.returns[rows, place]
        return compound(returns[np.isfinite(returns)])

    def value_share(self, places: Sequence[int]) -> Floats:
        """Returns these stocks' share of the market's trading value, in each session."""
        shares: Floats = np.nansum(self.values[:, list(places)], 1) / self._market_value
        return shares

    def money_ratio(self, theme: str, rows: slice) -> float | None:
        """Returns a theme's share of trading over these rows, as a multiple of its share in the 20 before."""
        shares = self.value_share(self.baskets[theme])
        start = rows.indices(len(self.sessions))[0]
        return ratio(average(shares[rows]), average(shares[max(start - MONEY_SESSIONS, 0) : start]))

    def overlap(self, first: str, second: str) -> float:
        """Returns the share of the smaller theme's basket that is in the other's too."""
        return overlap(self._basket_sets[first], self._basket_sets[second])

    def distinct(self, themes: Iterable[str]) -> Iterator[str]:
        """Yields the themes, without any that is largely an earlier one under another name."""
        yielded: list[str] = []
        for theme in themes:
            if all(self.overlap(theme, other) <= SAME_THEME_OVERLAP for other in yielded):
                yielded.append(theme)
                yield theme

    def ranked(self, scores: Floats) -> list[str]:
        """Returns the themes by their scores, highest first, without those whose score is NaN."""
        order = np.argsort(-scores, kind="stable")
        return [self.themes[place] for place in order[np.isfinite(scores[order])].tolist()]

    def theme_day(self, theme: str, row: int) -> ThemeDay:
        """Returns a theme's figures for one session."""
        place = self.themes.index(theme)
        day = slice(row, row + 1)
        return ThemeDay(
            theme=theme,
            change=round(float(self.theme_returns[row, place]), 6),
            excess=round(float(self.theme_excess[row, place]), 6),
            excess_5d=self.excess(theme, slice(max(row - 4, 0), row + 1)),
            money_ratio=self.money_ratio(theme, day),
            spread=spread_of({self.names[at]: finite_or_none(self.returns[row, at]) for at in self.baskets[theme]}),
        )

    def theme_setting(self, theme: str) -> Setting | None:
        """Returns how a theme has lately moved against the average stock, or None if its history is too short."""
        week = slice(-5, None)
        spans = (self.excess(theme, week), self.excess(theme, slice(-20, None)))
        members = self.members_excess(self.baskets[theme], week).values()
        return _setting(self.daily_excess(theme), spans, members, self.money_ratio(theme, slice(-1, None)))

    def index_setting(self, index: str) -> Setting | None:
        """Returns how an index has lately moved, or None if its history is too short."""
        moves = self.index_returns(index)
        week = self.returns[-5:, self.board(index)]
        members = np.nanprod(1 + week[:, np.isfinite(week).any(0)], 0) - 1
        return _setting(moves, (compound(moves[-5:]), compound(moves[-20:])), members.tolist(), None)


def overlap(first: Collection[object], second: Collection[object]) -> float:
    """Returns the share of the smaller collection that is in the other too."""
    return len(frozenset(first).intersection(second)) / max(min(len(first), len(second)), 1)


def _setting(
    moves: Floats, spans: tuple[float | None, float | None], members: Iterable[float | None], money: float | None
) -> Setting | None:
    """Sums up recent moves, or returns None if there are too few.

    `spans` are the returns over 5 and 20 sessions, `members` each member's over 5, and `money` the money ratio.
    """
    usual_move = rms_move(moves)
    if usual_move is None:
        return None
    rose = [move > 0 for move in members if move is not None]
    return Setting(
        usual=usual_move,
        yesterday=finite_or_none(moves[-1]),
        last_5d=spans[0],
        last_20d=spans[1],
        breadth_5d=ratio(sum(rose), len(rose)),
        money_ratio=money,
        range_ratio=ratio(finite_or_none(float(mean(moves[-5:] ** 2)) ** 0.5), usual_move),
    )
