"""Values that every agent's package and verdict are made of."""

import datetime as dt
from typing import Annotated, Literal

from msgspec import Meta, Struct

from bokgi_contracts.core.evidence import SignalRecord
from bokgi_contracts.core.opinions import Opinion

# The bounds also refuse NaN and infinity, which JSON would silently turn into null.
Number = Annotated[float, Meta(ge=-1e30, le=1e30)]
Positive = Annotated[float, Meta(gt=0, le=1e30)]
NonNegative = Annotated[float, Meta(ge=0, le=1e30)]
Share = Annotated[float, Meta(ge=0, le=1)]
Return = Annotated[float, Meta(ge=-1, le=1e30)]
Drawdown = Annotated[float, Meta(ge=-1, le=0)]
Count = Annotated[int, Meta(ge=0)]
Rank = Annotated[int, Meta(ge=1)]
Code = Annotated[str, Meta(pattern=r"^[0-9A-Z]{6}$")]

# The names alone. Their order, and all else about each agent, is in discovery/registry.py.
Agent = Literal["D1", "D2", "D3", "D4", "D5", "D6", "D7", "D8", "D9"]
Gate = Literal["D1", "D2", "D3", "D4", "D5", "D6"]
Call = Literal["POSITIVE", "NEGATIVE", "NEUTRAL", "UNKNOWN", "UNAVAILABLE"]
Confidence = Literal["HIGH", "MED", "LOW"]
Level = Literal["LOW", "MID", "HIGH"]
Comparison = Literal[">", ">=", "<", "<="]


class Reason(Struct, frozen=True):
    """One statement, kept as values so that a catalogue can word it in any language."""

    key: str
    values: dict[str, str | int | float | None] = {}

    def __hash__(self) -> int:
        """Hashes by content, so that a decision which carries a reason can be the key of a cache."""
        return hash((self.key, frozenset(self.values.items())))


class Check(Struct, frozen=True, kw_only=True):
    """A figure beside its threshold. `passed` is null when either is missing."""

    name: str
    value: Number | None
    comparison: Comparison
    threshold: Number | None
    passed: bool | None


class Signal(Struct, frozen=True, kw_only=True):
    """A signal that fired. Its D+20 hit rate and grade are null until they have been measured."""

    name: str
    direction: Literal["HIGH", "LOW"]
    value: Number
    rule_d20: Share | None = None
    base_d20: Share | None = None
    n: Count | None = None
    grade: str | None = None


class ActiveSignals(Struct, frozen=True, kw_only=True):
    """The names of the signals that fired on each side, and the records of those that have been measured."""

    bull: tuple[str, ...]
    bear: tuple[str, ...]
    measured: tuple[SignalRecord, ...] = ()


class DataQuality(Struct, frozen=True, kw_only=True):
    """Which of a package's fields are null, and which of its series are too old to use."""

    missing_columns: tuple[str, ...] = ()
    stale_data: tuple[str, ...] = ()


class Package(Struct, frozen=True, kw_only=True):
    """Everything that one agent needs for one answer, computed beforehand."""

    package_id: str
    date: dt.date
    schema_version: int = 1


class StockPackage(Package, frozen=True, kw_only=True):
    """A package about one stock."""

    code: Code
    name: str


class RulesCall(Struct, frozen=True, kw_only=True):
    """What the rules said of a package that a model answered. `codes` are D7's picks."""

    verdict: Call
    confidence: Confidence
    codes: tuple[Code, ...] = ()


class Verdict(Struct, frozen=True, kw_only=True):
    """One agent's answer. `reasons` are always the rules'; `reasoning` is worded on the way out.

    Where a model's answer stands, `judged_by` names the model and `opinion` and `rules` are set. Where a model
    should have answered and the rules' verdict stands instead, `model_failure` says why.
    """

    atomic: str
    package_id_in: str
    date: dt.date
    verdict: Call
    confidence: Confidence
    judged_by: str = "rules"
    checks: tuple[Check, ...] = ()
    reasons: tuple[Reason, ...] = ()
    reasoning: str = ""
    tools_used: tuple[str, ...] = ()
    opinion: Opinion | None = None
    rules: RulesCall | None = None
    model_failure: Reason | None = None


class StockVerdict(Verdict, frozen=True, kw_only=True):
    """A verdict on one stock."""

    code: Code
