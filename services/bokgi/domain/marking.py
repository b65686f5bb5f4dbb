"""Marking a call against its own threshold, naming why it missed, and the habit of mind that a miss points to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from bokgi_contracts.brief.facts import Direction, Lead
from bokgi_contracts.brief.results import Mark, Marked, RootCause, Signal
from bokgi_contracts.retro.prescriptions import Case, Defect

RIGHT = ("HIT", "PARTIAL")
WRONG = ("MISS", "REVERSE")
# An index that moves less than this many usual moves has had a quiet day.
QUIET = 0.5
US_SOURCES = ("global", "sector")
FAR_LARGER = 4


def sign(direction: str) -> int:
    """Returns 1 for UP or IN, and -1 for any other direction."""
    return 1 if direction in ("UP", "IN") else -1


def direction_of(move: float) -> Direction:
    """Returns UP for a rise, and DOWN for a fall or no move."""
    return "UP" if move > 0 else "DOWN"


def opposite(direction: Direction) -> Direction:
    return direction_of(-sign(direction))


def mark(direction: Direction, threshold: float, actual: float | None) -> Mark:
    """Grades a call by how far the actual move went in its direction, measured against its threshold."""
    if actual is None:
        return "UNSCORED"
    along = actual * sign(direction)
    if along >= threshold:
        return "HIT"
    if along > 0:
        return "PARTIAL"
    return "MISS" if along > -threshold else "REVERSE"


def move_from_open(marked: Marked) -> float | None:
    """Returns the part of the target's move that came after the open, which alone could have been traded."""
    return None if marked.actual is None or marked.at_open is None else round(marked.actual - marked.at_open, 6)


def right_from_open(scorecard: Iterable[Marked]) -> list[bool]:
    """Returns, for each call whose move from the open is known, whether that move went the way that was called."""
    marks = (mark(marked.direction, marked.threshold, move_from_open(marked)) for marked in scorecard)
    return [verdict in RIGHT for verdict in marks if verdict != "UNSCORED"]


def repeats_yesterday(lead: Lead) -> bool:
    """Tells whether the lead only calls for more of yesterday's move, which was at least of the usual size."""
    return (lead.setting.yesterday or 0) * sign(lead.direction) >= lead.setting.usual


@dataclass(frozen=True)
class TargetOutcome:
    """What became of a signal's target."""

    actual: float | None
    at_open: float | None = None
    other_part: float | None = None
    """For a theme, its largest member's excess; for an index, its median stock's return."""
    new_material: Direction | None = None


def root_cause(signal: Signal, session: TargetOutcome) -> RootCause:
    """Returns why a signal missed.

    It is the first cause that fits, in order from what nobody could have known to what the desk should have.
    """
    along = sign(signal.direction)
    against = opposite(signal.direction)
    causes: dict[RootCause, bool] = {
        "new_material": session.new_material == against,
        "catalyst_timing_blind": signal.setting.catalyst == against,
        "stale_material": bool(signal.material_age),
        "gap_faded": (session.at_open or 0) * along >= signal.threshold / 2,
        "narrow_leadership": (session.other_part or 0) * along >= signal.threshold,
        "formulaic_reasoning": repeats_yesterday(signal),
        "transfer_failure": signal.source in US_SOURCES,
    }
    return next((cause for cause, fits in causes.items() if fits), "noise")


def defects_in(marked: Marked) -> Iterator[Defect]:
    """Yields the habits of reasoning that a marked call is evidence of."""
    cause = marked.root_cause
    if marked.source in US_SOURCES and cause in ("catalyst_timing_blind", "gap_faded", "transfer_failure"):
        yield "us_lag_overweight"
    if cause == "formulaic_reasoning":
        yield "recency_bias"
    if cause == "narrow_leadership":
        yield "index_sector_conflation"
    if cause not in (None, "new_material") and marked.confidence == "HIGH":
        yield "single_signal_confidence"
    if cause == "stale_material" or (marked.source == "material" and cause == "gap_faded"):
        yield "catalyst_decay_blind"
    if marked.verdict == "HIT" and marked.expected and marked.actual:
        unusual = abs(marked.actual) >= 2 * marked.setting.usual
        if unusual and abs(marked.actual) >= FAR_LARGER * abs(marked.expected):
            yield "magnitude_blind"


def is_prone_to(defect: Defect, lead: Lead) -> bool:
    """Tells whether a prescription for this defect applies to the lead."""
    match defect:
        case "us_lag_overweight":
            return lead.source in US_SOURCES
        case "recency_bias":
            return repeats_yesterday(lead)
        case "catalyst_decay_blind":
            return lead.source == "material"
    return True


def case_of(marked: Marked) -> Case:
    """Returns a marked call as a case that a prescription can cite."""
    copied = {name: getattr(marked, name) for name in Case.__struct_fields__}
    return replace(Case(**copied), id=f"{marked.date} {marked.target}")
