"""The study of one stock. Stored, its sentences are `Phrase`s; on the way out they are text in one language."""

import datetime as dt
from typing import Annotated, Generic, Literal

from msgspec import Meta, Struct

from bokgi_contracts.account.book import Action, TeamRating
from bokgi_contracts.core.common import Count, Number, Rank, Share
from bokgi_contracts.core.opinions import Spend
from bokgi_contracts.core.phrases import Authored, Text

Analyst = Literal["technical", "fundamental", "news", "sentiment", "macro", "flow", "risk"]
Voice = Literal[
    "bull", "bear", "research_manager", "trader", "aggressive", "conservative", "neutral", "portfolio_manager", "chair"
]
Stance = Literal["bullish", "neutral", "bearish"]
Rating = Literal["BUY", "OVERWEIGHT", "HOLD", "UNDERWEIGHT", "SELL", "NO_TRADE"]
Horizon = Literal["short", "medium", "long"]
Regime = Literal["trending_up", "trending_down", "range", "high_volatility", "event_driven"]
Grade = Literal["confirmed", "single-source", "conflicting", "unconfirmed"]
Unit = Literal["price", "amount", "change", "share", "points", "ratio", "z", "count", "word"]
Direction = Literal["positive", "negative", "unclear"]
Size = Literal["LARGER", "AS_PLANNED", "SMALLER", "NONE"]
Score = Annotated[int, Meta(ge=0, le=100)]
HORIZON_SESSIONS: dict[Horizon, int] = {"short": 5, "medium": 20, "long": 60}


class Listing(Struct, frozen=True, kw_only=True):
    """The stock or fund under study."""

    display_name: str
    primary_symbol: str
    code: str
    exchange: str | None
    country: str
    currency: str
    timezone: str
    kind: str | None = None
    name_en: str | None = None
    dart_corp_code: str | None = None
    cik: int | None = None
    delisting_date: dt.date | None = None


class Stage(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A part of a team's debate. Its voices speak at once, each having heard every earlier round."""

    name: str
    voices: Annotated[tuple[Voice, ...], Meta(min_length=1)]
    rounds: Annotated[int, Meta(ge=1, le=6)] = 1


class Team(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The analysts with their weights, the way that they vote, and the stages that follow."""

    analysts: Annotated[dict[Analyst, Annotated[float, Meta(gt=0, le=1e6)]], Meta(min_length=1)]
    vote: Literal["weighted", "unanimous", "panel"] = "weighted"
    stages: tuple[Stage, ...] = ()
    tools: bool = False
    recall: Count = 3


class Figure(Struct, frozen=True):
    """One value that an analyst recorded, graded by how well its sources agree."""

    name: str
    value: float | str | None
    unit: Unit
    grade: Grade


class Event(Struct, Generic[Text], frozen=True, kw_only=True):
    """A filing or a headline. `date` is in the stock's own time zone."""

    date: dt.date
    kind: Literal["company_news", "disclosure", "macro_news"]
    type: str
    source: str
    title: str
    url: str | None = None
    direction: Direction
    why: Text


class Finding(Struct, Generic[Text], frozen=True):
    """One observation of the rules. `pull` is what it adds to the analyst's score, in points."""

    text: Text
    pull: Number


class AnalystReport(Authored, Generic[Text], frozen=True, kw_only=True):
    """One analyst's answer. Only a report whose status is `reported` has a stance, a score and a vote."""

    analyst: Analyst
    status: Literal["reported", "abstained", "failed"]
    stance: Stance | None = None
    score: Score | None = None
    confidence: Share | None = None
    as_of: dt.date | None = None
    summary: Text | None = None
    key_points: tuple[Text, ...] = ()
    risks: tuple[Text, ...] = ()
    data_gaps: tuple[Text, ...] = ()
    figures: tuple[Figure, ...] = ()
    events: tuple[Event[Text], ...] = ()
    findings: tuple[Finding[Text], ...] = ()
    rules_stance: Stance | None = None
    rules_score: Score | None = None


class Levels(Struct, frozen=True, kw_only=True):
    """The prices that a decision may speak of.

    In the stock's currency. `full_size` is the share of capital at which the stop costs `risk_budget` of it.
    """

    date: dt.date
    close: Number
    stop: Number | None
    stop_distance: Share | None
    pullback: Number | None
    average_60: Number | None
    target: Number | None
    reward_to_risk: Number | None
    risk_budget: Share
    full_size: Share | None


class DividendYield(Struct, frozen=True, kw_only=True):
    """The dividends that went ex from `first` to `last`, before tax.

    `amount` is for one of today's shares, in the stock's currency, and `share` is that over the latest close.
    """

    share: Number
    amount: Number
    first: dt.date
    last: dt.date


class Situation(Struct, frozen=True, kw_only=True):
    """What memory compares. `profile` holds numbers that are each scaled to about -1 to 1."""

    regime: Regime | None
    profile: dict[str, float]
    text: str


class Outcome(Struct, frozen=True, kw_only=True):
    """What followed a decision.

    From the next session's open to the end of the horizon, before costs. Null where it could not be bought.
    """

    known_at: dt.datetime
    entry_date: dt.date
    exit_date: dt.date
    stock_return: Number | None
    benchmark: str
    benchmark_return: Number | None
    excess: Number | None


class Lesson(Struct, Generic[Text], frozen=True, kw_only=True):
    """A scored decision or trade, kept to be recalled. `hit` is null for a rating that takes no side."""

    id: str
    code: str
    name: str
    country: str
    date: dt.date
    team: str
    rating: Rating
    hit: bool | None
    outcome: Outcome
    situation: Situation
    scores: dict[str, int]
    text: Text
    similarity: Share | None = None


class Holding(Struct, frozen=True, kw_only=True):
    """What the user's account held of the stock. `unrealised_return` is after the costs of selling."""

    shares: Number
    average_cost: Number
    opened: dt.date
    stop: Number | None
    stop_hit_on: dt.date | None
    unrealised_return: Number | None


class Decision(Authored, Generic[Text], frozen=True, kw_only=True):
    """A rating with its plan.

    Code always writes `position_sizing` and `risk_limits`. `size` is the share of capital that they speak of.
    """

    rating: Rating
    confidence: Share
    time_horizon: Horizon
    rationale: Text
    entry_logic: Text
    exit_logic: Text
    position_sizing: Text
    risk_limits: Text
    catalysts: tuple[Text, ...]
    invalidators: tuple[Text, ...]
    size: Share = 0
    rules_rating: Rating | None = None
    holding: Holding | None = None
    action: Action | None = None
    """The desk's one decision on the `holding`, which `holding_advice` words. Null if it could not be judged."""
    holding_advice: Text | None = None
    action_size: Number = 0
    other_ratings: tuple[TeamRating, ...] = ()
    """The other teams' of the same day, and this one's under another judge."""
    cautions: tuple[Text, ...] = ()
    """What speaks against buying it, whatever the rating: the guards, and KRX's designations."""


class Turn(Authored, Generic[Text], frozen=True, kw_only=True):
    """A debater argues, a risk voice also names a `size`, and the others give a `decision`."""

    voice: Voice
    stage: str
    round: Rank
    says: tuple[Text, ...] = ()
    argued: tuple[str, ...] = ()
    """The findings that the rules have put forward, as analyst/number."""
    size: Size | None = None
    case: Literal["STRONG", "FAIR", "WEAK"] | None = None
    """How a model that argued one side grades its own case."""
    decision: Decision[Text] | None = None


class Tally(Struct, Generic[Text], frozen=True, kw_only=True):
    """The count of the analysts' reports.

    `weights` are renormalised over the analysts who reported. A panel has an outcome, and no score.
    """

    weight_present: Share
    weights: dict[str, float]
    score: Number | None
    panel: Literal["Pass", "Fail", "Gray Zone"] | None = None
    disagreements: tuple[Text, ...] = ()


class Research(Struct, Generic[Text], frozen=True, kw_only=True):
    """What `bokgi research --json` prints. Without a `decision`, `message` says why."""

    run_id: str
    date: dt.date
    as_of: dt.datetime
    status: Literal["DECIDED", "DATA_UNAVAILABLE", "FAILED"]
    message: Text | None = None
    instrument: Listing
    team: str
    judge: str
    demo: bool
    decision: Decision[Text] | None = None
    tally: Tally[Text] | None = None
    levels: Levels | None = None
    dividend_yield: DividendYield | None = None
    analysts: tuple[AnalystReport[Text], ...] = ()
    turns: tuple[Turn[Text], ...] = ()
    lessons: tuple[Lesson[Text], ...] = ()
    notes: tuple[Text, ...] = ()
    spend: Spend | None = None
    lake_version: int | None = None
    reports: tuple[str, ...] = ()
