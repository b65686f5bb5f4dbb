"""A week's US sectors and Korean themes against their markets, and how the members of each went."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from math import sqrt

import numpy as np
from msgspec.structs import replace

from bokgi.domain.calendar import DAY
from bokgi.domain.marking import mark
from bokgi.domain.panels.america import UsPanel
from bokgi.domain.panels.korea import KoreanPanel
from bokgi.domain.panels.links import Follower, closest_followers, find_followers
from bokgi.domain.panels.series import compound, finite_or_none, mean, rms_move, spread_of, subtract
from bokgi.domain.us_market import SECTOR_MEMBERS
from bokgi_contracts.retro.results import Arrival, Flow, Tendency

THEMES_A_SIDE = 5
OUTCOMES = {"HIT": "CONFIRMED", "REVERSE": "REFUTED", "UNSCORED": "UNSCORED"}


@dataclass(frozen=True)
class WeekPanels:
    """The week is the Korean panel's rows from `start`. Its US side is the nights that led into those sessions."""

    korea: KoreanPanel
    us: UsPanel
    start: int

    @property
    def rows(self) -> slice:
        """The week's rows of the Korean panel, as a slice."""
        return slice(self.start, None)

    @property
    def days(self) -> range:
        """The week's rows of the Korean panel, one by one."""
        return range(self.start, len(self.korea.sessions))

    @property
    def us_rows(self) -> range:
        """The rows of the US panel for the nights that led into the week's sessions."""
        return self.us.rows(self.korea.sessions[self.start - 1], self.korea.sessions[-1])

    @property
    def us_rows_after(self) -> range:
        """The rows of the US panel that came after Korea's last close of the week."""
        return self.us.rows(self.korea.sessions[-1], self.us.sessions[-1] + DAY)

    def night(self, row: int) -> range:
        """Returns the rows of the US panel for the night before this Korean session."""
        return self.us.rows(self.korea.sessions[row - 1], self.korea.sessions[row])

    @cached_property
    def links(self) -> dict[str, dict[str, Follower]]:
        """The themes that follow each US sector, as that could have been measured before the week began."""
        return {sector: find_followers(self.korea, self.us, sector, self.start) for sector in SECTOR_MEMBERS}

    def flows(self) -> tuple[Flow, ...]:
        """Returns the week of each US sector, and then of the strongest and weakest Korean themes, best first."""
        sectors = sorted(filter(None, map(self._sector_flow, SECTOR_MEMBERS)), key=lambda flow: -flow.excess)
        return (*sectors, *self._theme_flows())

    def _sector_flow(self, symbol: str) -> Flow | None:
        """Returns a US sector's week, or None if it lacks prices."""
        us = self.us
        rows = self.us_rows
        week = us.sector(symbol, rows)
        if week.excess is None:
            return None
        members = {member: us.excess(member, rows) for member in SECTOR_MEMBERS[symbol]}
        return Flow(
            market="US",
            subject=symbol,
            excess=week.excess,
            week_before=us.excess(symbol, range(rows.start - 5, rows.start)),
            excess_20d=week.excess_20d,
            usual=_for_a_week(week.usual),
            money_ratio=week.volume_ratio,
            spread=spread_of(members),
            without_leader=_without_leader(members, week.excess),
            daily=tuple(us.excess(symbol, self.night(row)) for row in self.days),
            after_korea_closed=us.excess(symbol, self.us_rows_after),
            arrivals=tuple(map(self._arrival, closest_followers(self.korea, self.links[symbol]))),
        )

    def _arrival(self, follower: Follower) -> Arrival:
        """Returns this week's move of a theme that has followed a US sector."""
        members = self.korea.members_excess(self.korea.baskets[follower.theme], self.rows)
        largest, largest_excess = next(iter(members.items()))
        return Arrival(
            theme=follower.theme,
            link=follower.link,
            excess=self.korea.excess(follower.theme, self.rows),
            spread=spread_of(members),
            largest=largest,
            largest_excess=largest_excess,
        )

    def _theme_flows(self) -> Iterator[Flow]:
        """Yields the weeks of the themes that gained and lost most against the average stock."""
        korea = self.korea
        week = np.prod(1 + korea.theme_returns[self.rows], 0) - np.prod(1 + korea.average[self.rows])
        gains, losses = (np.where(way * week > 0, way * week, np.nan) for way in (1, -1))
        up, down = (list(islice(korea.distinct(korea.ranked(side)), THEMES_A_SIDE)) for side in (gains, losses))
        for theme in (*up, *reversed(down)):
            excess = korea.excess(theme, self.rows) or 0
            daily = korea.daily_excess(theme)
            members = korea.members_excess(korea.baskets[theme], self.rows)
            size = rms_move(daily[: self.start])
            yield Flow(
                market="KR",
                subject=theme,
                excess=excess,
                week_before=korea.excess(theme, slice(max(self.start - 5, 0), self.start)),
                excess_20d=korea.excess(theme, slice(-20, None)),
                usual=_for_a_week(size),
                money_ratio=korea.money_ratio(theme, self.rows),
                spread=spread_of(members),
                without_leader=_without_leader(members, excess),
                daily=tuple(map(finite_or_none, daily[self.rows])),
                members=korea.basket_codes(theme),
            )

    def score_tendency(self, tendency: Tendency) -> Tendency:
        """Returns last week's tendency with this week's outcome.

        A US tendency was made after Friday's close, so its week begins with Monday's session.
        """
        korea = self.korea
        monday = self.korea.sessions[self.start] - self.korea.sessions[self.start].weekday() * DAY
        if tendency.market == "US":
            actual = self.us.excess(tendency.subject, self.us.rows(monday, monday + 7 * DAY))
        else:
            basket = mean(korea.returns[self.rows][:, korea.places(tendency.members)])
            actual = subtract(compound(basket), compound(korea.average[self.rows]))
        outcome = OUTCOMES.get(mark(tendency.direction, abs(tendency.confirmed_at), actual), "NEITHER")
        return replace(tendency, outcome=outcome, actual=actual)


def _for_a_week(usual_day: float | None) -> float | None:
    """Scales a day's usual move to that of five sessions."""
    return None if usual_day is None else round(usual_day * sqrt(5), 6)


def _without_leader(members: Mapping[str, float | None], excess: float) -> float | None:
    """Returns the members' mean excess without the one that moved furthest in the direction of `excess`."""
    moves: Sequence[float] = sorted((move for move in members.values() if move is not None), reverse=excess > 0)
    return finite_or_none(np.mean(moves[1:])) if len(moves) > 1 else None
