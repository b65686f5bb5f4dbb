"""What an analyst has gathered and what the rules make of it. Each finding pulls the score away from 50."""

import datetime as dt
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from bokgi.domain.features.windows import DECIMALS
from bokgi.domain.phrases import Value, phrase, storable
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.results import Analyst, AnalystReport, Event, Figure, Finding, Grade, Stance, Unit

BULLISH_FROM = 58
BEARISH_TO = 42


def stance_of(score: float) -> Stance:
    """Returns the stance for a score from 0 to 100."""
    if score >= BULLISH_FROM:
        return "bullish"
    return "bearish" if score <= BEARISH_TO else "neutral"


def pull(value: float, full_at: float, points: float) -> float:
    """Returns points in proportion to `value`: all of `points` at `full_at`, and no more than that either way."""
    return points * max(-1.0, min(1.0, value / full_at))


@dataclass
class Notebook:
    """One analyst's figures, findings and data gaps. `note[name]` is a figure's value, or None."""

    analyst: Analyst
    as_of: dt.date | None = None
    grade: Grade = "single-source"
    """The grade that `record` gives to the figures that follow."""
    summary: Phrase | None = None
    trust: float = 1.0
    """Lowered where the evidence is old, thin or second-hand."""
    figures: dict[str, Figure] = field(default_factory=dict)
    findings: list[Finding[Phrase]] = field(default_factory=list)
    gaps: list[Phrase] = field(default_factory=list)
    events: list[Event[Phrase]] = field(default_factory=list)
    detail: dict[str, Any] = field(default_factory=dict)
    """More for a model to read: further figures by name, `quarters`, `headlines`, `excerpts` and `warnings`."""

    asides: set[str] = field(default_factory=set)
    """The figures that are only shown, and so have no bearing on the confidence."""

    def __getitem__(self, name: str) -> Any:
        return self.figures[name].value if name in self.figures else None

    def record(self, unit: Unit, **values: Value) -> None:
        """Records each value as a figure of this unit, with the notebook's current grade."""
        for name, value in values.items():
            plain = round(value, DECIMALS) if isinstance(value, float) else storable(value)
            self.figures[name] = Figure(name, plain, unit, "unconfirmed" if value is None else self.grade)

    def record_mixed(self, unit: Unit, **values: Value) -> None:
        """Records figures that also draw on other data, and so are not confirmed even if the rest are."""
        grade = self.grade
        self.grade = "single-source" if grade == "confirmed" else grade
        self.record(unit, **values)
        self.grade = grade

    def record_aside(self, unit: Unit, **values: Value) -> None:
        """Records figures that are shown beside the rest, and that the rules do not judge by."""
        self.record_mixed(unit, **values)
        self.asides.update(values)

    def has(self, *names: str) -> bool:
        """Returns whether all of these figures are known."""
        return all(self[name] is not None for name in names)

    def phrase_with(self, key: str, *figures: str, **values: Value) -> Phrase:
        """Returns the phrase for `key`, filled with the recorded `figures` and the other values."""
        return phrase(key, **{name: self[name] for name in figures}, **values)

    def add_finding(self, key: str, points: float, *figures: str, **values: Value) -> None:
        """Adds a finding that moves the score by `points`, worded by `key` with the recorded `figures` and values."""
        self.findings.append(Finding(self.phrase_with(key, *figures, **values), round(points, 1)))

    def add_gap(self, key: str, **values: Value) -> None:
        """Adds a sentence about data that is missing."""
        self.gaps.append(phrase(key, **values))

    def report(self) -> AnalystReport[Phrase]:
        """Returns the rules' report. With no finding there is nothing to vote on, and the analyst abstains."""
        abstention = AnalystReport(
            analyst=self.analyst,
            status="abstained",
            as_of=self.as_of,
            data_gaps=tuple(self.gaps),
            figures=tuple(self.figures.values()),
            events=tuple(self.events),
        )
        if not self.findings:
            return abstention
        findings = sorted(self.findings, key=lambda finding: -abs(finding.pull))
        net = sum(finding.pull for finding in findings)
        gross = sum(abs(finding.pull) for finding in findings)
        score = round(max(0, min(100, 50 + net)))
        judged = self.figures.keys() - self.asides
        coverage = sum(self.has(name) for name in judged) / len(judged) if judged else 1
        agreement = abs(net) / gross if gross else 0
        return replace(
            abstention,
            status="reported",
            stance=stance_of(score),
            score=score,
            confidence=round((0.2 + 0.3 * coverage + 0.35 * agreement) * self.trust, 2),
            summary=self.summary,
            key_points=tuple(finding.text for finding in findings if finding.pull >= 0),
            risks=tuple(finding.text for finding in findings if finding.pull < 0),
            findings=tuple(findings),
        )
