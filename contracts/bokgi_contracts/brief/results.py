"""The briefs: what each agent answers, the calls that they make, and how those are marked."""

import datetime as dt
from typing import Literal

from msgspec import Struct

from bokgi_contracts.account.book import HeldReview
from bokgi_contracts.account.performance import Period
from bokgi_contracts.brief.facts import (
    CalendarEvent,
    Direction,
    Gauge,
    Lead,
    Material,
    OptionMood,
    OwnStock,
    Rates,
    SectorFlow,
    SessionFacts,
    StockFlow,
)
from bokgi_contracts.core.common import Confidence, Reason
from bokgi_contracts.core.opinions import Spend
from bokgi_contracts.core.phrases import Authored, Phrase
from bokgi_contracts.retro.prescriptions import InForce

Edition = Literal["evening", "morning", "intraday", "close"]
Mark = Literal["HIT", "PARTIAL", "MISS", "REVERSE", "UNSCORED"]
Outcome = Literal["WRITTEN", "DATA_UNAVAILABLE", "FAILED"]
Mood = Literal["RISK_ON", "RISK_OFF", "MIXED", "QUIET", "UNKNOWN"]
MoveSize = Literal["usual", "larger", "smaller"]
WatchState = Literal["ON_TRACK", "AGAINST", "UNDECIDED", "STOP_HIT", "NEAR_STOP", "LARGE_MOVE", "CALM", "NOT_WATCHED"]
RootCause = Literal[
    "new_material",
    "catalyst_timing_blind",
    "stale_material",
    "gap_faded",
    "narrow_leadership",
    "formulaic_reasoning",
    "transfer_failure",
    "noise",
]


class Signal(Lead, frozen=True, kw_only=True):
    """A call for one session.

    Beside the published signals, the record keeps what the `rules` would have called under the model, what would
    have been called `unshaped` by prescriptions, each `viewpoint`'s own call, and the closing brief's `outlook`.
    """

    confidence: Confidence
    why: Phrase = Phrase()
    role: Literal["signal", "rules", "unshaped", "viewpoint", "outlook"] = "signal"
    viewpoint: str | None = None
    shaped_by: tuple[str, ...] = ()
    judged_by: str = "rules"


class Marked(Signal, frozen=True, kw_only=True):
    """`actual` runs from the previous close to the close, and `at_open` is the part of it made at the open."""

    date: dt.date
    verdict: Mark
    actual: float | None
    at_open: float | None = None
    root_cause: RootCause | None = None


class Premise(Struct, frozen=True, kw_only=True):
    """About the coming US night. It is refuted if the subject's move is at or beyond `refuted_at`."""

    subject: str
    lens: Literal["sector", "macro"]
    direction: Direction
    refuted_at: float
    basis: Phrase
    judged_by: str = "rules"
    status: Literal["HELD", "WEAKENED", "STRENGTHENED", "UNCHECKED"] | None = None
    actual: float | None = None


class Side(Struct, frozen=True, kw_only=True):
    """One of a fork's two viewpoints. `focus` names whose it is."""

    focus: str
    direction: Direction
    says: Phrase


class Fork(Struct, frozen=True, kw_only=True):
    """One phenomenon, two viewpoints. The target's close, `threshold` either way, decides between them."""

    lead: Lead
    phenomenon: Phrase
    viewpoints: tuple[Side, Side]
    actual: float | None = None
    winner: str | None = None


class View(Authored, frozen=True, kw_only=True, tag_field="view"):
    """One agent's answer."""

    says: tuple[Phrase, ...] = ()


# The three observers have no field for a conclusion about the Korean market.
class GlobalView(View, frozen=True, kw_only=True, tag="global"):
    mood: Mood


class SectorView(View, frozen=True, kw_only=True, tag="sector"):
    into: tuple[str, ...] = ()
    out_of: tuple[str, ...] = ()


class Graded(Struct, frozen=True, kw_only=True):
    """A material that the observer kept."""

    id: str
    grade: Literal["A", "B"]
    direction: Direction | None


class MaterialView(View, frozen=True, kw_only=True, tag="material"):
    """A material that is not `kept` was dropped."""

    kept: tuple[Graded, ...] = ()


class PremiseView(View, frozen=True, kw_only=True, tag="premises"):
    premises: tuple[Premise, ...] = ()


class Stance(Struct, frozen=True, kw_only=True):
    """What one viewpoint expects of the lead with this id."""

    lead: str
    direction: Direction | None
    size: MoveSize = "usual"
    says: Phrase


class FocusView(View, frozen=True, kw_only=True, tag="viewpoint"):
    stances: tuple[Stance, ...] = ()


class CallsView(View, frozen=True, kw_only=True, tag="calls"):
    calls: tuple[Signal, ...] = ()
    forks: tuple[Fork, ...] = ()


class StocksView(View, frozen=True, kw_only=True, tag="stocks"):
    stocks: tuple[StockFlow, ...] = ()


AnyView = GlobalView | SectorView | MaterialView | PremiseView | FocusView | CallsView | StocksView


class Watched(Struct, frozen=True, kw_only=True):
    """A signal or a holding during the session. `covered` of its `members` have intraday bars."""

    name: str
    state: WatchState
    move: float | None = None
    direction: Direction | None = None
    threshold: float | None = None
    price: float | None = None
    stop: float | None = None
    covered: int = 0
    members: int = 1
    is_large: bool = False
    """The move is large, whether or not a stop has given the holding a graver state."""
    stop_hit_on: dt.date | None = None
    """The earlier day on which the holding reached `stop`."""


class Watch(Struct, frozen=True, kw_only=True):
    """The intraday brief's findings, from bars up to `through`."""

    through: dt.datetime | None
    signals: tuple[Watched, ...]
    holdings: tuple[Watched, ...]
    watchlist: tuple[Watched, ...] = ()
    kospi: float | None = None
    """KOSPI's move so far, estimated from the stocks that have bars."""


class Facts(Struct, frozen=True, kw_only=True):
    """Everything that a brief's agents may see. Each edition fills its own part."""

    edition: Edition
    date: dt.date
    notes: tuple[Reason, ...] = ()
    us_sessions: tuple[dt.date, ...] = ()
    gauges: tuple[Gauge, ...] = ()
    rates: Rates = Rates()
    sectors: tuple[SectorFlow, ...] = ()
    options: tuple[OptionMood, ...] = ()
    materials: tuple[Material, ...] = ()
    unlinked_headlines: int = 0
    calendar: tuple[CalendarEvent, ...] = ()
    holdings: tuple[HeldReview, ...] = ()
    """With their actions, which only the morning and the evening briefs give."""
    account: Period | None = None
    own_stocks: tuple[OwnStock, ...] = ()
    largest_fact: Phrase | None = None
    stress: Phrase | None = None
    overheated: dict[str, Phrase] = {}
    """By code, for the watched stocks and the companies of `materials`."""
    coming_us_sessions: int = 0
    premises: tuple[Premise, ...] = ()
    leads: tuple[Lead, ...] = ()
    stocks: tuple[StockFlow, ...] = ()
    prescriptions: tuple[InForce, ...] = ()
    session: SessionFacts | None = None
    scorecard: tuple[Marked, ...] = ()
    other_marks: tuple[Marked, ...] = ()
    forks: tuple[Fork, ...] = ()
    watch: Watch | None = None
    built_on: tuple[str, ...] = ()
    """The runs of the earlier briefs that it checks."""


class Brief(Facts, frozen=True, kw_only=True):
    """What `bokgi brief --json` prints. It is `replayed` unless it was written before the market could answer it."""

    run_id: str
    as_of: dt.datetime
    status: Outcome
    message: Phrase | None = None
    judge: str
    demo: bool
    replayed: bool = True
    signals: tuple[Signal, ...] = ()
    other_calls: tuple[Signal, ...] = ()
    agents: dict[str, AnyView] = {}
    lake_version: int | None = None
    spend: Spend | None = None
    reports: tuple[str, ...] = ()
