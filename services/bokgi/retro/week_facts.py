"""The week's package: for each session what we saw and what happened, and then the week as a whole."""

import datetime as dt
import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import msgspec

from bokgi.domain.calendar import DAY, Calendar
from bokgi.domain.cycle import cutoff, week_cutoff
from bokgi.domain.errors import data_unavailable
from bokgi.domain.marking import case_of
from bokgi.domain.panels.paths import ThemePaths
from bokgi.domain.panels.series import average, compound, finite_or_none
from bokgi.lib.desk import Desk
from bokgi.lib.market.completeness import require_tables
from bokgi.lib.market.materials import Materials, read_materials, source_notes
from bokgi.lib.market.panels import LINK_SESSIONS, read_investors, read_korea, read_rates, read_us
from bokgi.lib.records.briefs import WEEKS_REMEMBERED
from bokgi.lib.records.run_inputs import RetroInputs
from bokgi.lib.store.lake.store import Snapshot
from bokgi.retro.big_moves import STILL_NEWS_SESSIONS, MoveSorter
from bokgi.retro.calls import marked_mornings
from bokgi.retro.defects import diagnose, review_prescription
from bokgi.retro.flows import WeekPanels
from bokgi.retro.oversteps import oversteps
from bokgi_contracts.brief.facts import Material
from bokgi_contracts.brief.results import Brief
from bokgi_contracts.core.common import Reason
from bokgi_contracts.retro.results import DayPackage, Flow, LensStage, MustCite, Tendency, Week, WhatHappened, WhatWeSaw

THEMES_A_DAY = 3
MATERIALS_A_THEME = 3
WEIGHTIEST = 4


@dataclass(frozen=True)
class WeekReader:
    """Reads the facts of a retrospective's week."""

    inputs: RetroInputs
    snapshot: Snapshot

    @property
    def monday(self) -> dt.date:
        return self.inputs.run.date

    @property
    def desk(self) -> Desk:
        return self.inputs.desk

    def week(self, notes: tuple[Reason, ...]) -> Week:
        """Returns the week's package. `notes` are those of the download, which come before its own."""
        panels = self.panels
        sunday = self.monday + 6 * DAY
        korea = panels.korea
        sessions = panels.korea.sessions[panels.rows]
        mornings = self.inputs.briefs("morning", self.monday, sunday)
        evenings = self.inputs.briefs("evening", korea.sessions[panels.start - 1], sessions[-1] - DAY)
        remembered = self.monday - (WEEKS_REMEMBERED - 1) * 7 * DAY
        history = marked_mornings(
            self.inputs.briefs("morning", remembered, sunday), self.inputs.briefs("close", remembered, sunday)
        )
        closes = {day: brief for day, brief in history.items() if day >= self.monday}
        registry = self.inputs.prescriptions
        flows = panels.flows()
        reviews = tuple(filter(None, (review_prescription(item, self.monday, closes.values()) for item in registry)))
        defects = diagnose(self.monday, history, registry, reviews)
        has_friday_close = panels.us.change("SPY", panels.us_rows_after) is not None
        return Week(
            monday=self.monday,
            finished=self._is_finished,
            notes=(*notes, *self._notes(closes, flows)),
            days=tuple(
                self._day(row, mornings.get(day), closes.get(day))
                for row, day in zip(panels.days, sessions, strict=True)
            ),
            kospi=compound(korea.index_returns("KOSPI")[panels.rows]),
            average_stock=compound(korea.average[panels.rows]),
            top_two_value_share=average(korea.value_share(range(2))[panels.rows]),
            top_two_returns={name: korea.stock_return(at, panels.rows) for at, name in enumerate(korea.names[:2])},
            friday_us_close=panels.us.sectors(panels.us_rows_after) if has_friday_close else None,
            flows=flows,
            investors=read_investors(self.snapshot, sessions),
            materials=tuple(dict.fromkeys(self._materials_behind(flows))),
            materials_held=sum(item.moves_theme for item in self.materials.found),
            moves=tuple(MoveSorter(panels, self.calendar, self.materials, mornings, evenings).moves()),
            last_lens=self._last_lens(),
            # Half a week is too little to prescribe on, or to judge a prescription by.
            defects=tuple(item if self._is_finished else msgspec.structs.replace(item, due=0) for item in defects),
            oversteps=tuple(oversteps([*evenings.values(), *mornings.values()])),
            reviews=reviews if self._is_finished else (),
        )

    @cached_property
    def calendar(self) -> Calendar:
        return self.desk.calendar()

    @cached_property
    def panels(self) -> WeekPanels:
        """The week's prices and the history before them. Reading them stops the run if the week has no bars."""
        require_tables(self.snapshot)
        last = self.snapshot.latest_day("bars", self.monday + 6 * DAY)
        if last is None or last < self.monday:
            raise data_unavailable(
                "lacks.no_bars", date=str(self.calendar.shift(self.monday - DAY, 1)), latest=str(last) if last else None
            )
        length = len(self.calendar.sessions(self.monday, last))
        before = self.calendar.shift(self.monday, -1)
        korea = read_korea(self.snapshot, self.calendar, last, LINK_SESSIONS + length, sized_on=before)
        us = read_us(self.snapshot, korea.sessions[0], min(self.snapshot.as_of, self.desk.clock()))
        return WeekPanels(korea, us, len(korea.sessions) - length)

    @cached_property
    def materials(self) -> Materials:
        """The headlines and filings of the week, and of the sessions just before it."""
        since = self.calendar.closes_at(self.panels.korea.sessions[self.panels.start - STILL_NEWS_SESSIONS])
        return read_materials(self.snapshot, self.calendar, ThemePaths(self.panels.korea), since)

    @cached_property
    def _is_finished(self) -> bool:
        """Whether the week is over, and the lake has its last session."""
        last = self.calendar.shift(self.monday + 7 * DAY, -1)
        ends = week_cutoff(self.monday)
        is_over = self.snapshot.as_of == ends and self.desk.clock() >= ends
        return self.panels.korea.sessions[-1] == last and is_over

    def _notes(self, closes: Mapping[dt.date, Brief], flows: tuple[Flow, ...]) -> Iterator[Reason]:
        """Yields a note on each thing that the week lacks: sessions, briefs, US prices or news sources."""
        sessions = self.panels.korea.sessions[self.panels.rows]
        if not self._is_finished:
            yield Reason("week.unfinished", {"date": str(sessions[-1])})
        elif len(sessions) < 5:
            yield Reason("week.short", {"count": len(sessions)})
        if missing := [day for day in sessions if day not in closes]:
            yield Reason(
                "week.no_briefs",
                {"count": len(missing), "total": len(sessions), "first": str(missing[0]), "last": str(missing[-1])},
            )
        if not any(flow.market == "US" for flow in flows):
            yield Reason("week.no_us")
        yield from source_notes(self.snapshot, self.calendar, sessions[-1])

    def _day(self, row: int, morning: Brief | None, close: Brief | None) -> DayPackage:
        """Returns one session's package, with the token and figures that an agent must cite to show it read the day."""
        korea = self.panels.korea
        night = self.panels.night(row)
        gaps = {}
        day = korea.sessions[row]
        happened = self._happened(row)
        sectors = tuple(sector for sector in self.panels.us.sectors(night) if sector.excess is not None)
        statuses = [premise.status for premise in (morning.premises if morning else ())]
        saw = WhatWeSaw(
            signals=tuple(map(case_of, close.scorecard)) if close else None,
            premises_held=statuses.count("HELD") + statuses.count("STRENGTHENED") if statuses else None,
            premises_weakened=statuses.count("WEAKENED") if statuses else None,
            replayed=morning.replayed if morning else None,
        )
        if saw.signals is None:
            gaps["signals"] = Reason("gap.no_morning" if morning is None else "gap.no_close")
        if not statuses:
            gaps["premises"] = Reason("gap.no_premises")
        if happened is None:
            gaps["what_happened"] = Reason("gap.no_bars")
        if not sectors:
            gaps["global_flow"] = Reason("gap.no_us_prices" if night else "gap.us_closed")
        morning_lake = Snapshot(self.snapshot.lake, self.snapshot.manifest, cutoff("morning", day, self.calendar))

        digest = hashlib.sha256(msgspec.json.encode((day, saw, happened, sectors))).hexdigest()[:8]
        must_cite = MustCite(
            token=f"RW-{day:%Y%m%d}-{digest}",
            strongest_us_sector=sectors[0].symbol if sectors else None,
            weakest_us_sector=sectors[-1].symbol if sectors else None,
            us_10y=read_rates(morning_lake).us_10y,
            strongest_theme=happened.strongest[0].theme if happened and happened.strongest else None,
        )
        return DayPackage(
            date=day,
            what_we_saw=saw,
            what_happened=happened,
            global_flow=sectors or None,
            gaps=gaps,
            must_cite=must_cite,
        )

    def _happened(self, row: int) -> WhatHappened | None:
        """Returns the market's move and its strongest and weakest themes on one session. None without bars."""
        korea = self.panels.korea
        if (market := finite_or_none(korea.average[row])) is None:
            return None
        strongest, weakest = (
            tuple(
                korea.theme_day(theme, row)
                for theme in islice(korea.distinct(korea.ranked(way * korea.theme_excess[row])), THEMES_A_DAY)
            )
            for way in (1, -1)
        )
        return WhatHappened(
            kospi=finite_or_none(korea.index_returns("KOSPI")[row]),
            average_stock=market,
            strongest=strongest,
            weakest=weakest,
        )

    def _materials_behind(self, flows: tuple[Flow, ...]) -> Iterator[Material]:
        """Yields the materials on the themes that moved, and the week's weightiest even if no theme followed."""
        weighty = sorted(self.materials.found, key=lambda item: (-item.weight, item.known_at, item.id))
        for flow in (flow for flow in flows if flow.market == "KR"):
            about = (
                item
                for item in weighty
                if item.code in flow.members or (item.themes and item.themes[0].theme == flow.subject)
            )
            yield from islice(about, MATERIALS_A_THEME)
        yield from islice((item for item in weighty if item.moves_theme and item.direction), WEIGHTIEST)

    def _last_lens(self) -> tuple[Tendency, ...] | None:
        """Returns last week's tendencies, scored against this week. None unless both weeks are finished."""
        earlier = self.inputs.last_week()
        lens = earlier.agents.get("forward_lens") if earlier and earlier.finished else None
        if not isinstance(lens, LensStage) or not self._is_finished:
            return None
        return tuple(map(self.panels.score_tendency, lens.tendencies))
