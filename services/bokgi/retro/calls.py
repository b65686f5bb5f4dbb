"""Every kind of call that the desk makes, as marked cases: signals, outlooks, premises, picks and the plan's actions.

A later brief marks the calls of an earlier one. Its marks count only while that earlier one has not been replaced.
"""

import datetime as dt
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from msgspec.structs import replace

from bokgi.domain.calendar import DAY, Calendar
from bokgi.domain.marking import WRONG, case_of, mark, move_from_open
from bokgi.lib.desk import Desk
from bokgi.lib.records.briefs import WEEKS_REMEMBERED
from bokgi.lib.records.model_book import BookDay
from bokgi.retro.picks.outcomes import HEADLINE, HORIZONS, pick_outcomes
from bokgi.retro.plan_calls import plan_calls, windows_after
from bokgi_contracts.brief.facts import Direction
from bokgi_contracts.brief.results import Brief, Edition, Marked
from bokgi_contracts.plan.results import Plan
from bokgi_contracts.retro.prescriptions import Case

SIGNAL_SOURCES = {"global": "L_global", "sector": "L_sector", "material": "L_material"}
OUTLOOK_SOURCES = {"narrator": "L_narrator", "ranker": "L_theme"}
# A pick or an action is marked by its lead over its index in so many sessions.
CALL_THRESHOLD = 0.02
CALL_SESSIONS = HORIZONS[HEADLINE]

# Each returns what counts from one date to another, by date.
BriefsBetween = Callable[[Edition, dt.date, dt.date], dict[dt.date, Brief]]
PlansBetween = Callable[[dt.date, dt.date], dict[dt.date, Plan]]


@dataclass(frozen=True)
class Call:
    """A marked call on one lens's card. It is `sealed` if it was stored before the market could answer it."""

    lens: str
    case: Case
    by_claude: bool
    sealed: bool
    published: bool = True
    """False for what the rules would have called in the model's place."""


def marked_mornings(mornings: Mapping[dt.date, Brief], closes: Mapping[dt.date, Brief]) -> dict[dt.date, Brief]:
    """Returns the closing briefs that marked the very morning brief that counts for their day."""
    return {day: close for day, close in closes.items() if day in mornings and mornings[day].run_id in close.built_on}


def case_from_open(marked: Marked) -> Case:
    """Returns a call marked by the move after the open. The gap before it is one that nobody could trade."""
    actual = move_from_open(marked)
    verdict = mark(marked.direction, marked.threshold, actual)
    cause = marked.root_cause if verdict in WRONG else None
    return replace(case_of(marked), actual=actual, verdict=verdict, root_cause=cause)


@dataclass(frozen=True)
class Briefs:
    """The briefs that count, by date: those that mark calls in a span from `first`, and those that made the calls."""

    first: dt.date
    calendar: Calendar
    evenings: Mapping[dt.date, Brief]
    mornings: Mapping[dt.date, Brief]
    closes: Mapping[dt.date, Brief]

    @classmethod
    def read(cls, briefs: BriefsBetween, calendar: Calendar, first: dt.date, last: dt.date) -> Self:
        eve = calendar.shift(first, -1)
        mornings = briefs("morning", first, last)
        return cls(first, calendar, briefs("evening", eve, last), mornings, briefs("close", eve, last))

    @cached_property
    def marked_mornings(self) -> dict[dt.date, Brief]:
        return marked_mornings(self.mornings, self.closes)

    def signal_calls(self) -> Iterator[Call]:
        """Yields each morning signal for the card of all signals, and again for that of its source."""
        for day, close in self.marked_mornings.items():
            sealed = not self.mornings[day].replayed
            for marked in (*close.scorecard, *close.other_marks):
                # The other roles are outlooks, or are kept only to judge prescriptions.
                if marked.role in ("signal", "rules"):
                    case = case_from_open(marked)
                    for lens in filter(None, ("L_signal", SIGNAL_SOURCES.get(marked.source))):
                        yield Call(lens, case, marked.judged_by != "rules", sealed, marked.role == "signal")

    def outlook_calls(self) -> Iterator[Call]:
        """Yields the closing briefs' outlooks, as the next closing brief marked them."""
        for close, earlier in self._with_day_before(self.closes, self.closes):
            # A closing brief does not record which one before it was read, so the calls themselves are compared.
            standing = {(call.id, call.direction, call.judged_by) for call in earlier.other_calls}
            for marked in close.other_marks:
                stands = (marked.id, marked.direction, marked.judged_by) in standing
                if stands and marked.role == "outlook" and marked.source in OUTLOOK_SOURCES:
                    lens = OUTLOOK_SOURCES[marked.source]
                    yield Call(lens, case_from_open(marked), marked.judged_by != "rules", not earlier.replayed)

    def premise_calls(self) -> Iterator[Call]:
        """Yields the evenings' premises about the US night, as the next morning checked them."""
        for morning, evening in self._with_day_before(self.mornings, self.evenings):
            if evening.run_id not in morning.built_on:
                continue
            for item in morning.premises:
                case = _case(morning.date, item.subject, item.direction, abs(item.refuted_at), item.actual, "premise")
                yield Call("L_macro", case, item.judged_by != "rules", not evening.replayed)

    def _with_day_before(
        self, later: Mapping[dt.date, Brief], earlier: Mapping[dt.date, Brief]
    ) -> Iterator[tuple[Brief, Brief]]:
        """Yields each of the span's `later` briefs with the `earlier` one of the session before, if there is one."""
        for day, brief in later.items():
            before = earlier.get(self.calendar.shift(day, -1))
            if day >= self.first and before:
                yield brief, before


def pick_calls(
    desk: Desk, book: Sequence[BookDay], first: dt.date, last: dt.date, as_of: dt.datetime
) -> Iterator[Call]:
    """Yields the picks whose fifth session fell in the span, and any later ones, which are still pending."""
    since = desk.calendar().shift(first, -CALL_SESSIONS)
    for pick in pick_outcomes(desk, book, since, last, as_of):
        due = pick.windows[HEADLINE].due <= last
        case = _case(pick.date, pick.name, "UP", CALL_THRESHOLD, pick.d5 if due else None, "discover")
        yield Call("L_discover", case, pick.judge == "model", pick.sealed)


def action_calls(desk: Desk, plans: PlansBetween, first: dt.date, last: dt.date, as_of: dt.datetime) -> Iterator[Call]:
    """Yields the plans' actions as the picks are yielded. `add` and `keep` expect a lead, `trim` and `exit` a lag."""
    # The weeks before tell a new action from one that is only repeated.
    calls = plan_calls(plans(first - WEEKS_REMEMBERED * 7 * DAY, last))
    for call, window in windows_after(calls, desk.lake.snapshot(as_of), desk.calendar(), CALL_SESSIONS):
        if window.due >= first:
            direction: Direction = "UP" if call.action in ("add", "keep") else "DOWN"
            excess = window.excess if window.due <= last else None
            case = _case(call.first, call.held.name, direction, CALL_THRESHOLD, excess, "plan")
            yield Call("L_plan", case, by_claude=False, sealed=call.sealed)


def _case(day: dt.date, target: str, direction: Direction, threshold: float, actual: float | None, source: str) -> Case:
    """Returns a premise, a pick or an action as a marked case, so that it is counted as a signal is."""
    return Case(
        id=f"{day} {target}",
        date=day,
        target=target,
        direction=direction,
        source=source,
        confidence="LOW",
        threshold=threshold,
        expected=None,
        actual=actual,
        verdict=mark(direction, threshold, actual),
        root_cause=None,
    )
