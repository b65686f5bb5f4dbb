"""Counting the analysts. One who has no data casts no vote: the others' weights grow to fill the gap."""

from collections.abc import Iterator, Sequence
from typing import Literal

from bokgi.domain.phrases import phrase
from bokgi.lib.analysis.notebook import BEARISH_TO, BULLISH_FROM
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.results import AnalystReport, Rating, Tally, Team

Reports = Sequence[AnalystReport[Phrase]]
QUORUM = 0.5
STRONG_FROM = 70
# On a panel, a risk analyst this alarmed fails the stock whatever the others think.
RISK_VETO_TO = 20


def voters(reports: Reports) -> list[AnalystReport[Phrase]]:
    """Returns the reports that have a vote: those that neither abstained nor failed."""
    return [report for report in reports if report.status == "reported"]


def count(reports: Reports, team: Team) -> Tally[Phrase]:
    """Returns the tally: each voter's weight, and the weighted score or the panel's outcome if there is a quorum."""
    present = voters(reports)
    weight = sum(team.analysts[report.analyst] for report in present)
    weights: dict[str, float] = {report.analyst: team.analysts[report.analyst] / weight for report in present}
    share = round(weight / sum(team.analysts.values()), 6)
    averaged = present and team.vote != "panel" and share >= QUORUM
    return Tally(
        weight_present=share,
        weights={name: round(value, 6) for name, value in weights.items()},
        score=round(sum(weights[report.analyst] * (report.score or 0) for report in present)) if averaged else None,
        panel=_panel_outcome(present) if team.vote == "panel" and share >= QUORUM else None,
        disagreements=tuple(_disagreements(present, team)),
    )


def no_quorum(reports: Reports, tally: Tally[Phrase], team: Team) -> Iterator[Reason]:
    """Yields the blockers that apply if less than half of the team's weight has reported."""
    if tally.weight_present < QUORUM:
        yield Reason(
            "obstacle.no_quorum", {"share": tally.weight_present, "count": len(reports) - len(voters(reports))}
        )
        if team.vote != "panel" and all(report.status != "failed" for report in reports):
            yield Reason("obstacle.try_panel")


def _panel_outcome(present: Reports) -> Literal["Pass", "Fail", "Gray Zone"]:
    """Returns Pass or Fail if two agree and none opposes, Fail on the risk analyst's veto, and else Gray Zone."""
    stances = [report.stance for report in present]
    bulls = stances.count("bullish")
    bears = stances.count("bearish")
    vetoed = any(report.analyst == "risk" and (report.score or 0) <= RISK_VETO_TO for report in present)
    if vetoed or (bears >= 2 and not bulls):
        return "Fail"
    return "Pass" if bulls >= 2 and not bears else "Gray Zone"


def _disagreements(present: Reports, team: Team) -> Iterator[Phrase]:
    """Yields a sentence for each bearish analyst, set against the most bullish one."""

    def name(report: AnalystReport[Phrase]) -> str:
        return "trend" if report.analyst == "technical" and team.vote == "panel" else report.analyst

    bulls, bears = ([report for report in present if report.stance == side] for side in ("bullish", "bearish"))
    if not bulls:
        return
    bull = max(bulls, key=lambda report: report.score or 0)
    for bear in bears:
        yield phrase("verdict.clash", bull=name(bull), bull_score=bull.score, bear=name(bear), bear_score=bear.score)


def rating_of(score: float) -> Rating:
    """Returns the rating for a score from 0 to 100."""
    if score >= BULLISH_FROM:
        return "BUY" if score >= STRONG_FROM else "OVERWEIGHT"
    if score <= BEARISH_TO:
        return "SELL" if score <= 100 - STRONG_FROM else "UNDERWEIGHT"
    return "HOLD"


def vote(reports: Reports, tally: Tally[Phrase], team: Team) -> tuple[Rating, Phrase]:
    """Returns the rating that the team's way of voting gives, and a sentence on the count."""
    stances = [report.stance for report in voters(reports)]
    sides = {side: stances.count(side) for side in ("bullish", "neutral", "bearish")}
    if tally.panel:
        unanimous = len(set(stances)) == 1
        ratings: dict[str, Rating] = {
            "Pass": "BUY" if unanimous else "OVERWEIGHT",
            "Fail": "SELL" if unanimous else "UNDERWEIGHT",
        }
        vetoed = tally.panel == "Fail" and (sides["bullish"] or sides["bearish"] < 2)
        return ratings.get(tally.panel, "HOLD"), phrase(
            "verdict.vetoed" if vetoed else "verdict.panel", outcome=tally.panel, **sides
        )
    assert tally.score is not None
    if team.vote == "unanimous" and len(set(stances)) > 1:
        return "HOLD", phrase("verdict.not_unanimous", **sides)
    return rating_of(tally.score), phrase("verdict.weighted", score=tally.score, **sides)
