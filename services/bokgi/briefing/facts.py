"""The facts of each edition, from the lake as it stood at the brief's hour."""

import datetime as dt
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import msgspec
import numpy as np
from msgspec.structs import replace

from bokgi.briefing.leads import Morning, lead_on
from bokgi.briefing.opening import Opening
from bokgi.briefing.scorecard import Scorer, check_premise
from bokgi.briefing.session import session_facts
from bokgi.briefing.stock_flows import stock_flows
from bokgi.briefing.watch import watch
from bokgi.domain.calendar import DAY, Calendar
from bokgi.domain.cycle import US, cutoff, us_nights
from bokgi.domain.errors import data_unavailable
from bokgi.domain.panels.america import GAUGES, MARKET, UsPanel
from bokgi.domain.panels.korea import INDICES, KoreanPanel
from bokgi.domain.panels.paths import ThemePaths
from bokgi.domain.panels.series import FEWEST_FOR_LINK
from bokgi.domain.phrases import phrase
from bokgi.lib.desk import Desk
from bokgi.lib.market.completeness import board_counts, require_tables, thin_days
from bokgi.lib.market.materials import Materials, read_materials, source_notes
from bokgi.lib.market.panels import LINK_SESSIONS, read_korea, read_options, read_rates, read_us
from bokgi.lib.records.account.statement import holdings_at
from bokgi.lib.records.calendar_events import events_between, staleness_notes
from bokgi.lib.records.discoveries import discovery_result
from bokgi.lib.records.run_inputs import BriefInputs
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.account.book import StopSet
from bokgi_contracts.brief.facts import CalendarEvent, Material
from bokgi_contracts.brief.results import Brief, Edition, Facts
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.runs import Run
from bokgi_contracts.retro.prescriptions import InForce

OFFERED = 20
OFFERED_A_SUBJECT = 2
MATERIAL_SESSIONS = 3
CALENDAR_AHEAD = 7 * DAY
IMMINENT_SESSIONS = 2
PATH_SESSIONS = 70
OLDEST_BARS_SESSIONS = 5


@dataclass
class Gatherer:
    """Reads one brief's facts. On the way it collects `notes` on what is lacking, and the briefs it has `built_on`."""

    run: Run
    snapshot: Snapshot
    desk: Desk
    notes: list[Reason]
    built_on: list[str] = field(default_factory=list)

    @cached_property
    def inputs(self) -> BriefInputs:
        return BriefInputs(self.run, self.desk)

    @cached_property
    def opening(self) -> Opening:
        return Opening(self.inputs, self.snapshot, self.previous, self.last_closed)

    def facts(self) -> Facts:
        """Returns the facts of the run's edition, or stops the run if the bars that it needs are missing."""
        self._require_bars()
        gatherers = {
            "evening": self._evening,
            "morning": self._morning,
            "intraday": self._intraday,
            "close": self._close,
        }
        facts = self.opening.with_stress(gatherers[self.edition]())
        if self.desk.clock() < self.run.as_of:
            self.notes.append(Reason("lacks.early", {"time": f"{self.snapshot.as_of:%m-%d %H:%M}"}))
        return replace(facts, notes=tuple(self.notes), built_on=tuple(self.built_on))

    def _evening(self) -> Facts:
        """Returns the latest US session, the news and the options' mood."""
        latest = range(len(self.us.sessions) - 1, len(self.us.sessions))
        coming = us_nights(self.calendar.shift(self.day, 1), self.calendar)
        if not coming:
            self.notes.append(Reason("lacks.us_closed_tonight"))
        facts = self._with_news(self._us_facts(latest))
        return replace(
            self.opening.evening(facts, self.korea),
            options=tuple(read_options(self.snapshot)),
            coming_us_sessions=len(coming),
        )

    def _morning(self) -> Facts:
        """Returns the US night, the news, the holdings, last evening's premises as checked, and the leads."""
        night = self.us.rows(self.previous, self.day)
        facts = self._with_news(self._us_facts(night))
        if self.calendar.opens_late(self.day):
            opens = self.calendar.opens_at(self.day)
            self.notes.append(Reason("lacks.late_open", {"time": f"{opens:%H:%M}"}))
        self.notes += self._holiday_and_history(night)
        soon = self.calendar.shift(self.day, IMMINENT_SESSIONS)
        imminent = [event for event in facts.calendar if event.date <= soon]
        leads = Morning(self.day, self.korea, self.us, facts.sectors, facts.materials, imminent).leads()
        themes = dict.fromkeys(lead.target for lead in leads if lead.kind == "theme")
        evening = self._earlier_brief("evening", self.previous)
        measures = {"sector": self.us.excess, "macro": self.us.change}
        facts = self.opening.morning(facts)
        held = {held.code for held in facts.holdings}
        return replace(
            facts,
            premises=tuple(
                check_premise(item, measures[item.lens](item.subject, night))
                for item in (evening.premises if evening else ())
            ),
            leads=leads,
            stocks=tuple(stock_flows(self.korea, themes, self.snapshot, self._discovered(), held)),
            prescriptions=msgspec.json.decode(self.run.rules, type=tuple[InForce, ...]),
        )

    def _intraday(self) -> Facts:
        """Returns the morning's signals and the holdings, against the session so far."""
        morning = self._earlier_brief("morning", self.day)
        signals = morning.signals if morning else ()
        entries = self.inputs.account_entries
        watched = watch(
            self.snapshot,
            self.day,
            self.previous,
            signals,
            holdings_at(self.desk, entries, self.snapshot, self.day),
            watchlist=self.inputs.watchlist,
            new_stops={entry.code for entry in entries if isinstance(entry, StopSet) and entry.date == self.day},
        )
        largest = None if watched.kospi is None else phrase("opening.so_far", change=watched.kospi)
        return Facts(edition=self.edition, date=self.day, watch=watched, largest_fact=largest)

    def _close(self) -> Facts:
        """Returns the session, the marks of the earlier briefs' calls, and the leads for tomorrow's outlook."""
        # What came after the bell explains nothing of the day.
        bell = self.calendar.closes_at(self.day)
        korea = self.korea
        found = [item for item in self.materials.found if item.known_at <= bell]
        session = session_facts(korea, self.us, found, self.snapshot)
        moved = {day.index for day in session.indices if day.change is not None}
        self.notes += (Reason("lacks.index", {"index": index}) for index in INDICES if index not in moved)
        if not session.flows:
            self.notes.append(Reason("lacks.flows"))
        morning = self._earlier_brief("morning", self.day)
        yesterday = self.inputs.earlier_brief("close")
        scorer = Scorer(korea, found, cutoff("morning", self.day, self.calendar))
        others = [call for brief in (morning, yesterday) if brief for call in brief.other_calls]
        outlooks = [lead_on(korea, "KOSPI", "narrator", None, "UP")]
        outlooks += [lead_on(korea, day.theme, "ranker", None, "UP") for day in session.strongest]
        behind = {day.material for day in (*session.strongest, *session.weakest)}
        facts = replace(
            self._us_facts(self.us.rows(self.previous, self.day)),
            session=session,
            materials=tuple(item for item in found if item.id in behind),
            scorecard=tuple(map(scorer.mark_signal, morning.signals if morning else ())),
            other_marks=tuple(map(scorer.mark_signal, others)),
            forks=tuple(map(scorer.settle_fork, morning.forks if morning else ())),
            leads=tuple(filter(None, outlooks)),
            prescriptions=morning.prescriptions if morning else (),
        )
        return self.opening.close(facts, korea)

    @cached_property
    def edition(self) -> Edition:
        edition: Edition = msgspec.convert(self.run.strategy, Edition)
        return edition

    @property
    def day(self) -> dt.date:
        return self.run.date

    @cached_property
    def calendar(self) -> Calendar:
        return self.desk.calendar()

    @cached_property
    def previous(self) -> dt.date:
        """The session before the brief's day."""
        return self.calendar.shift(self.day, -1)

    @property
    def last_closed(self) -> dt.date:
        """The latest session that had closed at the brief's hour."""
        return self.day if self.edition in ("close", "evening") else self.previous

    @cached_property
    def korea(self) -> KoreanPanel:
        """The Korean market's panel up to the last close, over as many sessions as this edition needs."""
        # The close's begins where the morning's did, so that both read the same figure from the night.
        length = {"evening": PATH_SESSIONS, "close": LINK_SESSIONS + 1}.get(self.edition, LINK_SESSIONS)
        return read_korea(self.snapshot, self.calendar, self.last_closed, length, sized_on=self.previous)

    @cached_property
    def us(self) -> UsPanel:
        """The US market's panel, from the Korean panel's first session to the brief's hour."""
        return read_us(self.snapshot, self.korea.sessions[0], self.run.as_of)

    @cached_property
    def materials(self) -> Materials:
        """The headlines and filings of the last few sessions. Reading them notes any source that is lacking."""
        self.notes += source_notes(self.snapshot, self.calendar, self.day)
        since = self.calendar.closes_at(self.calendar.shift(self.day, -MATERIAL_SESSIONS))
        return read_materials(self.snapshot, self.calendar, ThemePaths(self.korea), since)

    def _require_bars(self) -> None:
        """Stops the run if the bars are too old, and notes it if they are a little old or partial.

        A closing brief is about its own day. The others can do without the last few.
        """
        require_tables(self.snapshot)
        latest = self.snapshot.latest_day("bars", self.last_closed)
        wanted = self.last_closed
        oldest = wanted if self.edition == "close" else self.calendar.shift(wanted, -OLDEST_BARS_SESSIONS)
        values: dict[str, str | int | float | None] = {"date": str(wanted), "latest": str(latest) if latest else None}
        if latest is None or latest < oldest:
            raise data_unavailable("lacks.no_bars", **values)
        if latest < wanted:
            self.notes.append(Reason("lacks.bars", values))
        counts = board_counts(self.snapshot.scan("bars", self.calendar.shift(latest, -1), latest))
        for thin in thin_days(counts).head(1).iter_rows(named=True):
            # Part of the market would pass for all of it, in the breadth and in every theme's mark.
            fault = data_unavailable("problem.partial_bars", **{**thin, "date": str(latest)})
            if self.edition == "close":
                raise fault
            self.notes.append(fault.reason)

    def _holiday_and_history(self, night: range) -> Iterator[Reason]:
        """Yields a note on a US holiday, and one on too short a history to measure links.

        Without these, an old night would pass for last night, and too little history for a quiet day.
        """
        weekdays = (self.previous + offset * DAY for offset in range((self.day - self.previous).days))
        closed = [day for day in weekdays if day.weekday() < 5 and not US.is_session(day)]
        if night and closed:
            yield Reason("lacks.us_holiday", {"date": str(closed[-1]), "last": str(self.us.sessions[night[-1]])})
        paired = np.isfinite(self.us.nights(MARKET, self.korea.sessions) + self.korea.average).sum()
        if paired < FEWEST_FOR_LINK:
            yield Reason("lacks.history", {"count": int(paired), "needed": FEWEST_FOR_LINK})

    def _earlier_brief(self, edition: Edition, day: dt.date) -> Brief | None:
        """Returns an earlier brief and records that this one builds on it, or notes that it is missing."""
        if brief := self.inputs.earlier_brief(edition):
            self.built_on.append(brief.run_id)
        else:
            self.notes.append(Reason(f"lacks.{edition}", {"date": str(day)}))
        return brief

    def _us_facts(self, rows: range) -> Facts:
        """Returns facts with the gauges, sectors and rates for these rows of the US panel. Notes what is lacking."""
        us = self.us
        days = tuple(self.us.sessions[rows.start : rows.stop])
        if not days:
            self.notes.append(Reason("lacks.us_closed"))
        elif us.change(MARKET, rows) is None:
            self.notes.append(Reason("lacks.us_prices", {"date": str(days[-1])}))
        elif len(days) > 1:
            self.notes.append(
                Reason("lacks.several", {"count": len(days), "first": str(days[0]), "last": str(days[-1])})
            )
        gauges = (us.gauge(symbol, rows) for symbol in GAUGES)
        sectors = us.sectors(rows)
        if not sectors and us.change(MARKET, rows) is not None:
            self.notes.append(Reason("lacks.us_sectors"))
        return Facts(
            edition=self.edition,
            date=self.day,
            us_sessions=days,
            gauges=tuple(gauge for gauge in gauges if gauge.change is not None or gauge.change_5d is not None),
            sectors=sectors,
            rates=read_rates(self.snapshot),
        )

    def _with_news(self, facts: Facts) -> Facts:
        """Returns the facts with the materials and the calendar added."""
        return replace(
            facts,
            materials=tuple(_few_per_subject(self.materials.found))[:OFFERED],
            unlinked_headlines=self.materials.unlinked_headlines,
            calendar=self._coming_events(),
        )

    def _coming_events(self) -> tuple[CalendarEvent, ...]:
        """Returns the events of the week ahead, the user's own among them."""
        user_events = self.inputs.user_events
        self.notes += staleness_notes(user_events, self.run.as_of)
        events = events_between(user_events, self.calendar, self.last_closed + DAY, self.day + CALENDAR_AHEAD)
        # A holiday that is over is no news, but the market has yet to trade on the user's event of that day.
        return tuple(event for event in events if event.id or event.date >= self.day)

    def _discovered(self) -> set[str]:
        """Returns the codes of last evening's candidates under the strategy that the user follows."""
        last = self.inputs.last_discovery
        if last is None:
            return set()
        result = discovery_result(self.desk.journal, last.run_id) if last.own_run else None
        return {item.code for item in (result.candidates if result else last.decision.picks)}


def _few_per_subject(materials: Sequence[Material]) -> Iterator[Material]:
    """Yields the first few materials on each stock or theme.

    One story is told in many headlines, and would crowd out the rest.
    """
    seen: Counter[str] = Counter()
    for material in materials:
        subject = material.code or material.themes[0].theme
        seen[subject] += 1
        if seen[subject] <= OFFERED_A_SUBJECT:
            yield material
