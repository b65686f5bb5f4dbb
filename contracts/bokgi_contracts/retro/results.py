"""The weekly retrospective: the week's package, each stage's answer, and the lens cards."""

import datetime as dt
from typing import Literal

from msgspec import Struct

from bokgi_contracts.account.performance import Period
from bokgi_contracts.brief.facts import (
    CalendarEvent,
    Direction,
    InvestorFlow,
    Link,
    Material,
    SectorFlow,
    Spread,
    ThemeDay,
)
from bokgi_contracts.brief.results import Outcome, View
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.evidence import Estimate
from bokgi_contracts.core.opinions import Spend
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.retro.own_week import ActionOutcome, LastPlan, PicksLesson, StockFlows
from bokgi_contracts.retro.prescriptions import Case, Defect, Prescription, Proposal, Review

Market = Literal["US", "KR"]
Axis = Literal["collection", "interpretation", "crossing"]
FlowDirection = Literal["IN", "OUT"]
ClaimCheck = Literal["BROAD", "CONCENTRATED", "CONTRADICTED", "UNCHECKED"]
LensGrade = Literal["SHARP", "OK", "DULL"]
DroppedBy = Literal["no_brief", "collection", "evening", "observer", "synthesizer"]
Grade = Literal["ADEQUATE", "WEAK", "FAILED"]


class MustCite(Struct, frozen=True, kw_only=True):
    """A day's token and key figures, which an agent cites to show that it read the day's package."""

    token: str
    strongest_us_sector: str | None
    weakest_us_sector: str | None
    us_10y: float | None
    strongest_theme: str | None


class WhatWeSaw(Struct, frozen=True, kw_only=True):
    """What the desk's briefs called for one session."""

    signals: tuple[Case, ...] | None
    premises_held: int | None
    premises_weakened: int | None
    replayed: bool | None


class WhatHappened(Struct, frozen=True, kw_only=True):
    """What the market did on one session."""

    kospi: float | None
    average_stock: float
    strongest: tuple[ThemeDay, ...]
    weakest: tuple[ThemeDay, ...]


class DayPackage(Struct, frozen=True, kw_only=True):
    """One session of the week.

    A part that is null has its reason in `gaps`.
    """

    date: dt.date
    what_we_saw: WhatWeSaw
    what_happened: WhatHappened | None
    global_flow: tuple[SectorFlow, ...] | None
    gaps: dict[str, Reason]
    must_cite: MustCite


class Arrival(Struct, frozen=True, kw_only=True):
    """A theme that had followed a US sector before this week, and what it did in it."""

    theme: str
    link: Link
    excess: float | None
    spread: Spread | None
    largest: str
    largest_excess: float | None


class Flow(Struct, frozen=True, kw_only=True):
    """A US sector's or a Korean theme's week. `spread` is of its members' excess."""

    market: Market
    subject: str
    excess: float
    week_before: float | None
    excess_20d: float | None
    usual: float | None
    """A week's usual excess."""
    money_ratio: float | None
    spread: Spread | None
    without_leader: float | None
    """The members' mean excess, less the one that moved most its way."""
    daily: tuple[float | None, ...]
    after_korea_closed: float | None = None
    members: tuple[str, ...] = ()
    arrivals: tuple[Arrival, ...] = ()


class BigMove(Struct, frozen=True, kw_only=True):
    """A theme's unusually large day. `dropped_by` is the stage at which the desk lost a cause that it could know."""

    id: str
    date: dt.date
    theme: str
    excess: float
    kind: Literal["knowable", "new_during_day", "market", "cannot_tell"]
    why: Reason
    material: str | None = None
    sector: str | None = None
    called: bool = False
    dropped_by: DroppedBy | None = None
    missed: Literal["material", "link"] | None = None


class Tendency(Struct, frozen=True, kw_only=True):
    """An expectation of next week's excess. It is scored by the retrospective after."""

    market: Market
    subject: str
    members: tuple[str, ...] = ()
    direction: Direction
    confirmed_at: float
    refuted_at: float
    why: Phrase
    outcome: Literal["CONFIRMED", "REFUTED", "NEITHER", "UNSCORED"] | None = None
    actual: float | None = None


class Diagnosed(Struct, frozen=True, kw_only=True):
    """A defect that showed this week.

    `weeks_seen` counts this week and those of the seven before in which it also showed.
    """

    defect: Defect
    cases: tuple[Case, ...]
    weeks_seen: int
    due: int = 0
    """The number of viewpoints to propose for it now."""
    after_failure_of: str | None = None


class Overstep(Struct, frozen=True, kw_only=True):
    """An observer's words on a subject that is not its own."""

    date: dt.date
    agent: str
    words: str


class Week(Struct, frozen=True, kw_only=True):
    """Everything that the retrospective's agents may see."""

    monday: dt.date
    finished: bool = False
    notes: tuple[Reason, ...] = ()
    days: tuple[DayPackage, ...] = ()
    kospi: float | None = None
    average_stock: float | None = None
    top_two_value_share: float | None = None
    top_two_returns: dict[str, float | None] = {}
    friday_us_close: tuple[SectorFlow, ...] | None = None
    flows: tuple[Flow, ...] = ()
    investors: tuple[InvestorFlow, ...] = ()
    materials: tuple[Material, ...] = ()
    materials_held: int = 0
    moves: tuple[BigMove, ...] = ()
    last_lens: tuple[Tendency, ...] | None = None
    defects: tuple[Diagnosed, ...] = ()
    oversteps: tuple[Overstep, ...] = ()
    reviews: tuple[Review, ...] = ()


class Claim(Struct, frozen=True, kw_only=True):
    """That a sector or a theme beat its market (IN) or lagged it (OUT).

    The agent gives the subject and the direction. Code checks it: `agreeing` of its `members` went that way.
    """

    market: Market
    subject: str
    direction: FlowDirection
    check: ClaimCheck
    agreeing: int
    members: int
    leader: str | None


class Stage(View, frozen=True, kw_only=True):
    """One agent's answer, with the days that it cites."""

    cited: tuple[MustCite, ...] = ()


class FlowStage(Stage, frozen=True, kw_only=True, tag="flow_tracker"):
    claims: tuple[Claim, ...] = ()


class Cause(Struct, frozen=True, kw_only=True):
    """The material or US sector behind a theme's week, if one was found."""

    theme: str
    material: str | None
    sector: str | None
    why: Phrase


class CauseStage(Stage, frozen=True, kw_only=True, tag="material_cause"):
    causes: tuple[Cause, ...] = ()


class LensStage(Stage, frozen=True, kw_only=True, tag="forward_lens"):
    tendencies: tuple[Tendency, ...] = ()


class AxisGrade(Struct, frozen=True, kw_only=True):
    """The week's grade on one axis.

    `cases` are ids of signals and big moves. There is no grade where there was nothing to judge.
    """

    axis: Axis
    grade: Grade | None
    cases: tuple[str, ...]
    why: Phrase


class DiagnosisStage(Stage, frozen=True, kw_only=True, tag="diagnoser"):
    axes: tuple[AxisGrade, ...] = ()
    proposals: tuple[Proposal, ...] = ()


AnyStage = FlowStage | CauseStage | LensStage | DiagnosisStage


class Record(Struct, frozen=True, kw_only=True):
    """How many of `n` scored calls were right. `right` counts HIT and PARTIAL."""

    n: int = 0
    hits: int = 0
    right: int = 0
    accuracy: Estimate = Estimate()


class LensCard(Record, frozen=True, kw_only=True):
    """The record of one source of calls over a span, with its grade and examples."""

    lens: str
    calls: int
    sealed: int
    grade: LensGrade | None
    read_well: tuple[Case, ...]
    missed: tuple[Case, ...]
    recurring: dict[str, int]
    by_claude: Record
    by_rules: Record
    baselines: dict[str, Record] = {}
    of_sealed: Record = Record()
    of_replayed: Record = Record()
    from_the_open: bool = False
    """Whether its calls are marked from the session's open, at which they could be traded."""
    part_of: str | None = None
    """The lens whose card also counts every one of these calls."""


class Retro(Week, frozen=True, kw_only=True):
    """What `bokgi retro week --json` prints."""

    run_id: str
    as_of: dt.datetime
    status: Outcome
    message: Phrase | None = None
    judge: str
    demo: bool
    agents: dict[str, AnyStage] = {}
    prescriptions: tuple[Prescription, ...] = ()
    lenses: tuple[LensCard, ...] = ()
    account: Period | None = None
    """Null if no account had any money."""
    actions: tuple[ActionOutcome, ...] | None = None
    """Null if no plan was written for any of the week's sessions."""
    stock_flows: StockFlows | None = None
    picks: tuple[PicksLesson, ...] = ()
    plan: LastPlan | None = None
    calendar: tuple[CalendarEvent, ...] = ()
    """Next week's."""
    lake_version: int | None = None
    spend: Spend | None = None
    reports: tuple[str, ...] = ()
