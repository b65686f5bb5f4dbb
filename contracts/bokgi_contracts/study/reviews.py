"""A holding or a closed trade, held against the reasons for which it was bought."""

import datetime as dt
from decimal import Decimal
from typing import Generic, Literal

from msgspec import Struct

from bokgi_contracts.account.book import Action, Currency, TeamRating
from bokgi_contracts.core.common import Number
from bokgi_contracts.core.phrases import Authored, Text
from bokgi_contracts.study.results import Rating, Score, Stance

UNDATED = "undated"
"""The `why` of shares that were brought in under a date which is not that of their purchase."""
Change = Literal["same", "weaker", "reversed", "unknown"]
Cause = Literal["stock", "market", "execution"]


class Reading(Struct, Generic[Text], frozen=True, kw_only=True):
    """What one analyst or gate made of a stock on one day. Without data it has no stance, and a gate has no score."""

    stance: Stance | None = None
    score: Score | None = None
    points: tuple[Text, ...] = ()
    figures: dict[str, float | str | None] = {}


class Thesis(Struct, Generic[Text], frozen=True, kw_only=True):
    """Why a stock was bought.

    `reconstructed` views were not on record: they are what the rules make of what was known on `date`.
    """

    source: Literal["study", "pick", "reconstructed"]
    date: dt.date
    text: Text
    views_reconstructed: bool
    run_id: str | None = None
    rating: Rating | None = None
    strategy: str | None = None
    exit_date: dt.date | None = None
    """Like `own_words`, it is the user's: from their intent, or from the ticket that they approved."""
    has_target: bool = False
    own_words: str | None = None


class View(Struct, Generic[Text], frozen=True, kw_only=True):
    """How one analyst's or gate's view has changed since the purchase.

    `same` includes better. `then_by_rules` is what `now` was compared with, where `then` was a model's.
    """

    view: str
    change: Change
    then: Reading[Text]
    now: Reading[Text]
    then_by_rules: Reading[Text] | None = None
    why: Text | None = None


class Review(Authored, Generic[Text], frozen=True, kw_only=True):
    """A holding against its thesis. Without an `action`, `rationale` says what is lacking."""

    code: str
    name: str
    currency: Currency
    date: dt.date
    opened: dt.date
    shares: Decimal
    close: Decimal | None
    stop: Decimal | None
    unrealised_return: float | None
    thesis: Thesis[Text]
    views: tuple[View[Text], ...]
    warnings: tuple[Text, ...]
    action: Action | None
    rationale: Text
    plan_says_exit: bool = False
    size: Decimal = Decimal(0)
    ratings: tuple[TeamRating, ...] = ()
    rules_action: Action | None = None
    """The same as `action`, where a model was asked."""
    model_action: Action | None = None
    """A model's opinion, which `model_rationale` explains. It changes no action."""
    model_rationale: Text | None = None


class Hindsight(Struct, Generic[Text], frozen=True, kw_only=True):
    """Whether a view held at the purchase proved right.

    `right` is null for a view that took no side, and for a trade that cannot be scored yet.
    """

    view: str
    then: Reading[Text]
    right: bool | None


class Check(Struct, Generic[Text], frozen=True):
    """One part of the plan. `kept` is null where it had none, or where nothing shows."""

    name: Literal["stop", "stop_moved", "exit_date", "rating"]
    kept: bool | None
    text: Text


class Postmortem(Authored, Generic[Text], frozen=True, kw_only=True):
    """A closed trade against its thesis and its plan.

    `net` is after fees and tax. The three returns that follow it run from close to close, before costs.
    """

    code: str
    name: str
    currency: Currency
    opened: dt.date
    closed: dt.date
    net: Decimal
    net_return: Number
    initial_risk: Decimal | None
    r_multiple: Decimal | None
    result: Text
    benchmark: str
    stock_return: Number | None
    benchmark_return: Number | None
    excess: Number | None
    thesis: Thesis[Text]
    views: tuple[Hindsight[Text], ...]
    plan: tuple[Check[Text], ...]
    plan_followed: bool | None
    cause: Cause | None
    rationale: Text
    lesson: Text | None
    memory: Literal["stored", "already_stored", "waiting"] = "waiting"
    rules_cause: Cause | None = None
