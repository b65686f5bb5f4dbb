"""A card for each lens: its calls over a span, with their record."""

import datetime as dt
from collections import Counter
from collections.abc import Sequence
from math import sqrt

import numpy as np
from msgspec.structs import asdict, replace

from bokgi.domain.estimates import Z_95, estimate, rounded, sum_by_session
from bokgi.domain.marking import RIGHT, WRONG, case_of, direction_of, sign
from bokgi.lib.desk import Desk
from bokgi.lib.records.model_book import BookDay
from bokgi.retro.calls import (
    CALL_SESSIONS,
    OUTLOOK_SOURCES,
    SIGNAL_SOURCES,
    Briefs,
    BriefsBetween,
    Call,
    PlansBetween,
    action_calls,
    case_from_open,
    pick_calls,
)
from bokgi_contracts.brief.facts import Direction
from bokgi_contracts.brief.results import Marked
from bokgi_contracts.core.evidence import Estimate
from bokgi_contracts.retro.prescriptions import Case
from bokgi_contracts.retro.results import LensCard, LensGrade, Record

LENSES = ("L_global", "L_sector", "L_material", "L_signal", "L_macro", "L_discover", "L_narrator", "L_theme", "L_plan")
FEWEST_TO_GRADE = 8
SHARP_FROM = 0.75
DULL_BELOW = 0.55
# Over a long span every cause comes up twice, so a pattern must also be a tenth of the calls.
PATTERN_CASES = 2
PATTERN_SHARE = 0.1
EXAMPLES = 2


def lens_cards(
    desk: Desk,
    briefs: BriefsBetween,
    plans: PlansBetween,
    book: Sequence[BookDay],
    first: dt.date,
    last: dt.date,
    as_of: dt.datetime,
) -> tuple[LensCard, ...]:
    """Returns a card for each lens, over the calls that were marked from `first` to `last`.

    `book` is the model book of the strategy that the user follows.
    """
    written = Briefs.read(briefs, desk.calendar(), first, last)
    calls = [
        *written.signal_calls(),
        *written.outlook_calls(),
        *written.premise_calls(),
        *pick_calls(desk, book, first, last, as_of),
        *action_calls(desk, plans, first, last, as_of),
    ]
    signals = [marked for brief in written.marked_mornings.values() for marked in brief.scorecard]
    cards = (_card(lens, [call for call in calls if call.lens == lens]) for lens in LENSES)
    return tuple(replace(card, baselines=_baselines(signals)) if card.lens == "L_signal" else card for card in cards)


def _card(lens: str, calls: Sequence[Call]) -> LensCard:
    """Returns one lens's card: its record and grade, its best and worst calls, and the causes that recur."""
    cases = [call.case for call in calls if call.published]
    whole = record(cases)
    causes = Counter(case.root_cause for case in cases if case.root_cause not in (None, "noise", "new_material"))
    least = max(PATTERN_CASES, PATTERN_SHARE * whole.n)
    recurring = {str(cause): count for cause, count in causes.most_common() if count >= least}
    ranked = sorted(
        (case for case in cases if case.actual is not None),
        key=lambda case: -(case.actual or 0) * sign(case.direction) / case.threshold,
    )
    return LensCard(
        **asdict(whole),
        lens=lens,
        calls=len(cases),
        sealed=sum(call.sealed for call in calls if call.published),
        grade=grade(whole, len(recurring)),
        read_well=tuple(case for case in ranked[:EXAMPLES] if case.verdict == "HIT"),
        missed=tuple(case for case in ranked[::-1][:EXAMPLES] if case.verdict in WRONG),
        recurring=recurring,
        by_claude=record([call.case for call in calls if call.by_claude]),
        by_rules=record([call.case for call in calls if not call.by_claude]),
        of_sealed=record([call.case for call in calls if call.published and call.sealed]),
        of_replayed=record([call.case for call in calls if call.published and not call.sealed]),
        from_the_open=lens in ("L_signal", *SIGNAL_SOURCES.values(), *OUTLOOK_SOURCES.values()),
        part_of="L_signal" if lens in SIGNAL_SOURCES.values() else None,
    )


def grade(whole: Record, patterns: int) -> LensGrade | None:
    """Returns the grade for a record and its number of recurring causes. None with too few calls to tell."""
    if whole.n < FEWEST_TO_GRADE:
        return None
    if whole.right / whole.n < DULL_BELOW or patterns >= 2:
        return "DULL"
    return "SHARP" if whole.right / whole.n >= SHARP_FROM and not patterns else "OK"


def record(cases: Sequence[Case]) -> Record:
    """Returns how many of the scored cases were right, with an interval for that share."""
    if not (scored := [case for case in cases if case.verdict != "UNSCORED"]):
        return Record()
    right = np.array([case.verdict in RIGHT for case in scored], dtype=float)
    days = np.unique([case.date.toordinal() for case in scored], return_inverse=True)[1]
    overlap = CALL_SESSIONS if scored[0].source in ("discover", "plan") else 1
    accuracy = estimate(*sum_by_session(days, right), overlap, share=True)
    if accuracy.low is None:
        accuracy = _wilson(float(right.mean()), int(days.max()) + 1, len(scored))
    return Record(
        n=len(scored), hits=sum(case.verdict == "HIT" for case in scored), right=int(right.sum()), accuracy=accuracy
    )


def _wilson(share: float, sessions: int, n: int) -> Estimate:
    """Returns the share with Wilson's interval, for a span too short for the usual one.

    One session's calls stand or fall together, so each session counts as one case.
    """
    pull = Z_95**2 / sessions
    middle = share + pull / 2
    margin = sqrt(pull * (share * (1 - share) + pull / 4))
    return Estimate(rounded(share), rounded((middle - margin) / (1 + pull)), rounded((middle + margin) / (1 + pull)), n)


def _baselines(signals: Sequence[Marked]) -> dict[str, Record]:
    """Returns records to compare the signals with, from the open: always up, and the same as yesterday.

    Beside them are the signals' own, from the open and from the close before.
    """

    def called(marked: Marked, direction: Direction) -> Case:
        return case_from_open(replace(marked, direction=direction))

    with_yesterday = [(item, item.setting.yesterday) for item in signals if item.setting.yesterday]
    return {
        "always_up": record([called(item, "UP") for item in signals]),
        "as_yesterday": record([called(item, direction_of(move)) for item, move in with_yesterday]),
        "from_the_open": record(list(map(case_from_open, signals))),
        "from_the_close": record(list(map(case_of, signals))),
    }
