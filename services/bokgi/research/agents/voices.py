"""The debaters, the risk voices and the deciders, by rule. None adds a fact: each weighs what the analysts found."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict

from bokgi.domain.phrases import joined, phrase
from bokgi.lib.analysis.notebook import BEARISH_TO, BULLISH_FROM
from bokgi.lib.analysis.tally import rating_of, vote, voters
from bokgi.research.decision import SIDES, Table, decide
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.results import AnalystReport, Decision, Finding, Rating, Size, Voice

POINTS_A_TURN = 3
POOR_REWARD = 1.0
SHAKY_CONFIDENCE = 0.5


class Speech(TypedDict, total=False):
    """The fields of a turn that the voice itself fills."""

    says: tuple[Phrase, ...]
    argued: tuple[str, ...]
    size: Size
    decision: Decision[Phrase]


@dataclass(frozen=True)
class Point:
    """One analyst's finding, as an argument in the debate. Its `name` is analyst/number."""

    name: str
    report: AnalystReport[Phrase]
    finding: Finding[Phrase]
    force: float
    """Its pull on the team's score."""

    def cited(self, lead: str) -> Phrase:
        """Returns the finding's text, introduced by the catalogue's sentence `lead`, which names the analyst."""
        return joined(phrase(lead, analyst=self.report.analyst), self.finding.text)


def _points(table: Table) -> list[Point]:
    """Returns every finding of the analysts who vote, the most forceful first."""
    weights = table.assessed.tally.weights
    points = [
        Point(f"{report.analyst}/{number}", report, finding, finding.pull * weights[report.analyst])
        for report in voters(table.reports)
        for number, finding in enumerate(report.findings)
    ]
    return sorted(points, key=lambda point: -abs(point.force))


def _argued(table: Table) -> list[Point]:
    """Returns the points that a debater has already put forward, the most forceful first."""
    names = {name for turn in table.turns for name in turn.argued}
    return [point for point in _points(table) if point.name in names]


def _debater(side: int) -> Callable[[Table], Speech]:
    """Returns the bull (side 1) or the bear (-1), who answers the other's best point and brings unused ones."""

    def speak(table: Table) -> Speech:
        argued = _argued(table)
        unused = [point for point in _points(table) if point.force * side > 0 and point not in argued]
        says = []
        brought = unused[:POINTS_A_TURN]
        counter = None
        if theirs := [point for point in argued if point.force * side < 0]:
            attacked = theirs[0].report
            counter = next((point for point in unused if point.report is attacked), None)
            if counter:
                # On top of its best points: a weak rebuttal must not cost a side a strong argument.
                if counter not in brought:
                    brought.append(counter)
                says.append(counter.cited("voice.counter"))
            elif (attacked.confidence or 0) < SHAKY_CONFIDENCE:
                says.append(phrase("voice.shaky", analyst=attacked.analyst, confidence=attacked.confidence))
            else:
                says.append(theirs[0].cited("voice.concede"))
        says += [point.cited("voice.point") for point in brought if point is not counter]
        return {"says": tuple(says) or (phrase("voice.nothing"),), "argued": tuple(point.name for point in brought)}

    return speak


def _manager(table: Table) -> Speech:
    """Rates the stock on the points that were argued, each at its analyst's weight.

    With rounds enough, that is the weighted vote.
    """
    # The points are the rules' own, so they cannot stand for reports that a model wrote.
    by_model = any(report.judged_by != "rules" for report in table.reports)
    argued = _argued(table)
    if by_model or table.team.vote == "panel" or not argued:
        return _chair(table)
    bull, bear = (sum(abs(point.force) for point in argued if point.force * side > 0) for side in (1, -1))
    score = round(max(0.0, min(100.0, 50 + bull - bear)))
    weighing = phrase("verdict.weighed", bull=bull, bear=bear, score=score)
    if score != table.assessed.tally.score:
        weighing = joined(weighing, phrase("verdict.all_counted", score=table.assessed.tally.score))
    strongest = [
        next((point.cited(key) for point in argued if point.force * side > 0), Phrase())
        for side, key in ((1, "voice.best_for"), (-1, "voice.best_against"))
    ]
    rating = rating_of(score)
    if table.team.vote == "unanimous":
        voted, why = vote(table.reports, table.assessed.tally, table.team)
        if voted == "HOLD":
            rating = voted
            weighing = why
    return {"decision": decide(rating, joined(weighing, *strongest), table)}


def _chair(table: Table) -> Speech:
    """Rates the stock by the analysts' vote."""
    return {"decision": decide(*vote(table.reports, table.assessed.tally, table.team), table)}


def _rating_so_far(table: Table) -> Rating:
    """Returns the rating of the latest decision or, before there is one, that of the analysts' vote."""
    return (
        table.latest_decision.rating
        if table.latest_decision
        else vote(table.reports, table.assessed.tally, table.team)[0]
    )


def _trader(table: Table) -> Speech:
    """Keeps the rating so far, but lowers a BUY to OVERWEIGHT if the target is nearer than the stop."""
    rating = _rating_so_far(table)
    levels = table.assessed.levels
    if rating == "BUY" and (levels.reward_to_risk or POOR_REWARD) < POOR_REWARD:
        return {"decision": decide("OVERWEIGHT", phrase("verdict.poor_reward", ratio=levels.reward_to_risk), table)}
    return {"decision": decide(rating, phrase("verdict.planned", rating=rating), table)}


def _risk_voice(opening: Size) -> Callable[[Table], Speech]:
    """Returns a risk voice that first asks for the size `opening`, and from its second turn yields to the evidence."""

    def speak(table: Table) -> Speech:
        if SIDES[_rating_so_far(table)] <= 0:
            return {"size": "AS_PLANNED", "says": (phrase("voice.nothing_to_size"),)}
        points = _points(table)
        risk = table.score_of("risk")
        best = next((point for point in points if point.force > 0), None)
        dangers = sorted(
            (point for point in points if point.force < 0), key=lambda point: point.report.analyst != "risk"
        )
        alarmed = (risk is not None and risk <= BEARISH_TO) or table.memory_warns_against(1)
        reassured = risk is not None and risk >= BULLISH_FROM and not alarmed
        if not any(turn.size for turn in table.turns):
            openings = {
                "LARGER": best.cited("voice.press") if best else phrase("voice.nothing"),
                "SMALLER": dangers[0].cited("voice.protect") if dangers else phrase("voice.unknown_dangers"),
                "AS_PLANNED": phrase("voice.budget", budget=table.assessed.levels.risk_budget),
            }
            return {"size": opening, "says": (openings[opening],)}
        size = opening
        key = f"voice.unmoved_{opening}"
        if alarmed:
            size = "AS_PLANNED" if opening == "LARGER" else "SMALLER"
            key = "voice.burnt" if table.memory_warns_against(1) else "voice.alarmed"
        elif reassured:
            size = "AS_PLANNED" if opening == "SMALLER" else opening
            key = "voice.reassured"
        elif risk is None:
            key = "voice.no_risk_view"
        return {"size": size, "says": (phrase(key, score=risk, size=size),)}

    return speak


def _portfolio_manager(table: Table) -> Speech:
    """Gives the last word: the rating so far, lowered if no risk voice wants a position or the risk score is poor."""
    rating = _rating_so_far(table)
    risk = table.score_of("risk")
    first = next((turn.decision for turn in table.turns if turn.decision), None)
    case = (
        Phrase(tuple(reason for reason in first.rationale.reasons if reason.key != "verdict.burnt"))
        if first
        else Phrase()
    )
    verdict = phrase("verdict.approved", rating=rating)
    if SIDES[rating] > 0 and not table.size_factor:
        rating = "HOLD"
        verdict = phrase("verdict.no_size")
    elif rating == "BUY" and risk is not None and risk <= BEARISH_TO:
        rating = "OVERWEIGHT"
        verdict = phrase("verdict.tempered", score=risk)
    if first and table.latest_decision and first.rating != table.latest_decision.rating:
        verdict = joined(Phrase(table.latest_decision.rationale.reasons[:1]), verdict)
    sized = (
        phrase("verdict.sized", factor=table.size_factor) if SIDES[rating] > 0 and table.size_factor != 1 else Phrase()
    )
    return {"decision": decide(rating, joined(case, verdict, sized), table)}


VOICES: dict[Voice, Callable[[Table], Speech]] = {
    "bull": _debater(1),
    "bear": _debater(-1),
    "research_manager": _manager,
    "trader": _trader,
    "aggressive": _risk_voice("LARGER"),
    "conservative": _risk_voice("SMALLER"),
    "neutral": _risk_voice("AS_PLANNED"),
    "portfolio_manager": _portfolio_manager,
    "chair": _chair,
}
