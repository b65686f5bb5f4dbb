"""Every call that the figures suggest before the open. The synthesizer sees those that an observer's report opens."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from msgspec.structs import replace

from bokgi.domain.marking import direction_of
from bokgi.domain.panels.america import MARKET, UsPanel
from bokgi.domain.panels.korea import INDICES, KoreanPanel
from bokgi.domain.panels.links import closest_followers, find_followers, index_outlook
from bokgi_contracts.brief.facts import CalendarEvent, Direction, Lead, Link, Material, SectorFlow, Source

SMALLEST_THRESHOLD = 0.003
# In usual moves. Below this the figures suggest nothing.
WORTH_A_CALL = 0.25
SURGE = 1.5
SURGE_MONEY = 1.2
SURGES = 2
WEIGHTY = 6


def lead_on(
    korea: KoreanPanel,
    target: str,
    source: Source,
    driver: str | None,
    direction: Direction,
    *,
    expected: float | None = None,
    link: Link | None = None,
    material_age: int | None = None,
) -> Lead | None:
    """Returns a lead on an index or a theme, or None if the target's recent past cannot be measured.

    Its threshold is half the target's usual move, so that a hit asks as much of a quiet target as of a wild one.
    """
    is_index = target in INDICES
    setting = korea.index_setting(target) if is_index else korea.theme_setting(target)
    if setting is None:
        return None
    return Lead(
        id=f"{target}/{driver or source}",
        target=target,
        kind="index" if is_index else "theme",
        members=() if is_index else korea.basket_codes(target),
        source=source,
        driver=driver,
        direction=direction,
        threshold=max(round(setting.usual / 2, 3), SMALLEST_THRESHOLD),
        setting=setting,
        expected=expected,
        link=link,
        material_age=material_age,
    )


@dataclass(frozen=True)
class Morning:
    """What is known before the open, from which the leads are drawn."""

    day: dt.date
    korea: KoreanPanel
    us: UsPanel
    sectors: Sequence[SectorFlow]
    materials: Sequence[Material]
    imminent: Sequence[CalendarEvent]

    def leads(self) -> tuple[Lead, ...]:
        """Returns every lead that is strong enough to be worth a call, each with its catalyst."""
        found = filter(
            None, (*self._index_leads(), *self._sector_leads(), *self._material_leads(), *self._surge_leads())
        )
        worthwhile = (lead for lead in found if lead.expected is None or strength(lead) >= WORTH_A_CALL)
        return tuple(replace(lead, setting=replace(lead.setting, catalyst=self._catalyst(lead))) for lead in worthwhile)

    def _index_leads(self) -> Iterator[Lead | None]:
        """Yields a lead on each index, from how it has followed the US night."""
        for index in INDICES:
            if outlook := index_outlook(self.korea, self.us, index, self.day):
                expected, link = outlook
                yield lead_on(self.korea, index, "global", None, direction_of(expected), expected=expected, link=link)

    def _sector_leads(self) -> Iterator[Lead | None]:
        """Yields a lead on each theme that has closely followed a US sector which moved."""
        market = self.us.change(MARKET, self.us.rows(self.korea.sessions[-1], self.day))
        for sector in self.sectors:
            if not sector.excess or market is None:
                continue
            followers = find_followers(self.korea, self.us, sector.symbol, len(self.korea.sessions))
            for found in closest_followers(self.korea, followers):
                expected = found.expected(sector.excess, market)
                # Otherwise the sector only moved as its beta would have it.
                if expected * sector.excess > 0:
                    direction = direction_of(expected)
                    yield lead_on(
                        self.korea, found.theme, "sector", sector.symbol, direction, expected=expected, link=found.link
                    )

    def _material_leads(self) -> Iterator[Lead | None]:
        """Yields a lead on each theme that a material is about. Its direction is the material observer's to give."""
        for material in self.materials:
            if material.moves_theme:
                theme = material.themes[0].theme
                yield lead_on(self.korea, theme, "material", material.id, "UP", material_age=material.age)

    def _surge_leads(self) -> Iterator[Lead | None]:
        """Yields a lead on yesterday's strongest themes, if they surged on heavy trading."""
        korea = self.korea
        for theme in islice(korea.distinct(korea.ranked(korea.theme_excess[-1])), SURGES):
            lead = lead_on(korea, theme, "synthesizer", None, "UP")
            # A theme that only fell less than the rest has not surged, and nor has one that a few members lifted.
            day = korea.theme_day(theme, len(korea.sessions) - 1)
            rose = day.change > 0 and day.spread is not None and day.spread.rising * 2 > day.spread.members
            if lead and rose and (lead.setting.yesterday or 0) >= SURGE * lead.setting.usual:
                yield lead if (lead.setting.money_ratio or 0) >= SURGE_MONEY else None

    def _catalyst(self, lead: Lead) -> Direction | None:
        """Returns the direction of an imminent event, or of a fresh and weighty material, about the lead's target."""
        planned = (event.direction for event in self.imminent if event.theme == lead.target)
        fresh = (item for item in self.materials if item.moves_theme and not item.age and item.weight >= WEIGHTY)
        reported = (item.direction for item in fresh if item.themes[0].theme == lead.target)
        return next(filter(None, (*planned, *reported)), None)


def strength(lead: Lead) -> float:
    """Returns the expected move in usual moves. A lead with no measured link ranks with the weakest that have one."""
    return WORTH_A_CALL if lead.expected is None else abs(lead.expected) / lead.setting.usual
