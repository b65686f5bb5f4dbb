"""Applies a gate's rule to packages, with the very expressions that run over whole frames, and cites its figures."""

import datetime as dt
from collections.abc import Sequence
from typing import Any, Literal, TypedDict

import polars as pl
from msgspec import Struct

from bokgi.domain.gates import Rule
from bokgi_contracts.core.common import Call, Check, Reason, Signal, StockPackage

# A package's blocks, flattened: each figure by its name.
Figures = dict[str, Any]


class StockVerdictFields(TypedDict):
    package_id_in: str
    date: dt.date
    code: str
    verdict: Call
    checks: tuple[Check, ...]


class Ruling(Struct, frozen=True):
    """What a rule makes of one package: the verdict, and each figure beside its threshold."""

    verdict: Call
    checks: tuple[Check, ...]

    def verdict_fields(self, package: StockPackage) -> StockVerdictFields:
        """Returns the fields that every verdict on this stock starts from."""
        return StockVerdictFields(
            package_id_in=package.package_id,
            date=package.date,
            code=package.code,
            verdict=self.verdict,
            checks=self.checks,
        )


def apply_rule(rule: Rule, figures: Sequence[Figures]) -> list[Ruling]:
    """Returns the rule's ruling on each package's figures."""
    numeric = {name: pl.Float64 for condition in rule.conditions for name in condition.holds.meta.root_names()}
    needed = {*numeric, *rule.verdict.meta.root_names()}
    frame = pl.DataFrame({name: [row[name] for row in figures] for name in needed}, schema_overrides=numeric)
    columns = [
        pl.struct(value=pl.col(condition.field), threshold=condition.threshold, passed=condition.holds).alias(str(n))
        for n, condition in enumerate(rule.conditions)
    ]
    rulings = []
    for verdict, *outcomes in frame.select(rule.verdict.alias("verdict"), *columns).iter_rows():
        checks = tuple(
            Check(name=condition.field, comparison=condition.comparison, **outcome)
            for condition, outcome in zip(rule.conditions, outcomes, strict=True)
        )
        rulings.append(Ruling(verdict, checks))
    return rulings


def reason_citing(key: str, figures: Figures, *names: str) -> Reason:
    """Returns a reason whose values are the figures with these names."""
    return Reason(key, {name: figures[name] for name in names})


def signal_reasons(signals: Sequence[Signal], measured_on: Literal["stock", "kospi"] = "stock") -> list[Reason]:
    """Returns a reason for each signal, followed by one for its measured record where it has one."""
    reasons = []
    for signal in signals:
        reasons.append(Reason(f"signal.{signal.name}_{signal.direction}", {"value": signal.value}))
        if signal.grade:
            reasons.append(
                Reason(
                    f"measured.{measured_on}",
                    {"hit": signal.rule_d20, "base": signal.base_d20, "n": signal.n, "grade": signal.grade},
                )
            )
    return reasons
