"""From a rating to a whole decision. Every price and size in it is code's."""

from collections.abc import Iterator
from dataclasses import dataclass

from bokgi.domain.market_rules import LIMIT_REFORM
from bokgi.domain.phrases import joined, phrase
from bokgi.lib.analysis.tally import Reports, voters
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.events import Assessed
from bokgi_contracts.study.results import HORIZON_SESSIONS, Decision, Horizon, Levels, Rating, Team, Turn

SIDES: dict[Rating, int] = {"BUY": 1, "OVERWEIGHT": 1, "HOLD": 0, "NO_TRADE": 0, "UNDERWEIGHT": -1, "SELL": -1}
STANCE_OF_SIDE = {1: "bullish", 0: "neutral", -1: "bearish"}
SHARE_OF_FULL_SIZE: dict[Rating, float] = {"BUY": 1.0, "OVERWEIGHT": 0.5}
SIZE_FACTORS = {"LARGER": 1.25, "AS_PLANNED": 1.0, "SMALLER": 0.5, "NONE": 0.0}
# A decision keeps this share of its confidence when like cases went against its side.
MEMORY_DISCOUNT = 0.8
FEWEST_LESSONS = 2
MOST_LISTED = 3


@dataclass(frozen=True)
class Table:
    """All that has been put before the team so far."""

    team: Team
    reports: Reports
    assessed: Assessed
    turns: tuple[Turn[Phrase], ...] = ()

    @property
    def latest_decision(self) -> Decision[Phrase] | None:
        """The latest decision that a voice has given, if any has."""
        return next((turn.decision for turn in reversed(self.turns) if turn.decision), None)

    @property
    def size_factor(self) -> float:
        """The mean of the size that each risk voice last asked for, as a multiple of the planned size.

        It can shrink a position, and never takes one past the risk budget.
        """
        last_words = {turn.voice: SIZE_FACTORS[turn.size] for turn in self.turns if turn.size}
        return sum(last_words.values()) / len(last_words) if last_words else 1.0

    def score_of(self, analyst: str) -> int | None:
        """Returns the analyst's score, or None if it gave none."""
        return next((report.score for report in self.reports if report.analyst == analyst), None)

    def cases_against(self, side: int) -> tuple[int, int]:
        """Returns how many of the recalled cases went against this side (1 or -1), and how many there are."""
        outcomes = [lesson.outcome.excess for lesson in self.assessed.lessons if lesson.outcome.excess is not None]
        return sum(excess * side < 0 for excess in outcomes), len(outcomes)

    def memory_warns_against(self, side: int) -> bool:
        """Returns whether most of the recalled cases, and at least two, went against this side (1 or -1)."""
        wrong, total = self.cases_against(side)
        return wrong >= FEWEST_LESSONS and wrong > total / 2


def size_for(rating: Rating, table: Table) -> float:
    """Returns the share of capital to buy at this rating, which is 0 unless it is BUY or OVERWEIGHT."""
    full = table.assessed.levels.full_size or 0
    return round(full * min(SHARE_OF_FULL_SIZE.get(rating, 0) * table.size_factor, 1), 4)


def sizing(rating: Rating, table: Table) -> tuple[Phrase, Phrase]:
    """Returns the sentences on the position's size and on its risk limits."""
    levels = table.assessed.levels
    size = size_for(rating, table)
    if size and levels.stop_distance:
        korean_gap = "plan.gap_kr" if levels.date >= LIMIT_REFORM else "plan.gap_kr_before_2015"
        gaps = phrase(korean_gap if table.assessed.korean else "plan.gap_us")
        loss = phrase("plan.loss_at_stop", loss=size * levels.stop_distance, budget=levels.risk_budget)
        return phrase("plan.size", size=size), joined(loss, gaps)
    key = {"SELL": "plan.size_none", "UNDERWEIGHT": "plan.size_half"}.get(rating, "plan.size_unchanged")
    return phrase(key), phrase("plan.no_new_risk")


def no_trade(blockers: tuple[Reason, ...], levels: Levels | None = None) -> Decision[Phrase]:
    """Returns the NO_TRADE decision, with the blockers as its rationale."""
    exit_logic = phrase("plan.no_view")
    # Where only the votes are lacking, the prices can still be trusted.
    if levels and levels.stop and blockers[0].key == "obstacle.no_quorum":
        exit_logic = phrase("plan.no_view_but_stop", stop=levels.stop, distance=levels.stop_distance)
    return Decision(
        rating="NO_TRADE",
        confidence=0,
        time_horizon="medium",
        rationale=Phrase(blockers),
        entry_logic=phrase("plan.no_entry"),
        exit_logic=exit_logic,
        position_sizing=phrase("plan.size_unchanged"),
        risk_limits=phrase("plan.no_new_risk"),
        catalysts=(),
        invalidators=(phrase("plan.when_resolved"),),
    )


def decide(rating: Rating, rationale: Phrase, table: Table) -> Decision[Phrase]:
    """Returns the rules' whole decision for a rating: confidence, horizon, entry, exit, size and what would undo it."""
    side = SIDES[rating]
    horizon: Horizon = "short" if table.assessed.situation.regime == "event_driven" else "medium"
    confidence = _confidence(side, table)
    if side and table.memory_warns_against(side):
        confidence *= MEMORY_DISCOUNT
        wrong, total = table.cases_against(side)
        rationale = joined(rationale, phrase("verdict.burnt", wrong=wrong, total=total))
    size, limits = sizing(rating, table)
    return Decision(
        rating=rating,
        confidence=round(confidence, 2),
        time_horizon=horizon,
        rationale=rationale,
        entry_logic=_entry_plan(side, table),
        exit_logic=_exit_plan(rating, horizon, table),
        position_sizing=size,
        risk_limits=limits,
        catalysts=tuple(_catalysts(table))[:MOST_LISTED],
        invalidators=tuple(_invalidators(side, table))[:MOST_LISTED],
        size=size_for(rating, table),
    )


def _confidence(side: int, table: Table) -> float:
    """Returns the analysts' mean confidence, less for each who is absent or takes another side.

    It is a rule of thumb, not a probability.
    """
    tally = table.assessed.tally
    stance = STANCE_OF_SIDE[side]
    present = voters(table.reports)
    mean_confidence = sum(tally.weights[report.analyst] * (report.confidence or 0) for report in present)
    agreeing = sum(tally.weights[report.analyst] for report in present if report.stance == stance)
    return mean_confidence * (0.6 + 0.4 * agreeing) * (0.5 + 0.5 * tally.weight_present)


def _entry_plan(side: int, table: Table) -> Phrase:
    """Returns the sentence on how to buy: at once, on a pullback, or not at all. Only a positive `side` buys."""
    levels = table.assessed.levels
    if side <= 0 or not table.size_factor:
        return phrase("plan.no_entry")
    if levels.pullback:
        return phrase("plan.enter_on_pullback", close=levels.close, pullback=levels.pullback)
    return phrase("plan.enter", close=levels.close)


def _exit_plan(rating: Rating, horizon: Horizon, table: Table) -> Phrase:
    """Returns the sentences on selling: the stop, the target and when to look again."""
    levels = table.assessed.levels
    side = SIDES[rating]
    parts = [phrase("plan.sell" if rating == "SELL" else "plan.reduce")] if side < 0 else []
    if levels.stop and rating != "SELL":
        parts.append(
            phrase("plan.stop" if side > 0 else "plan.stop_if_held", stop=levels.stop, distance=levels.stop_distance)
        )
    if side > 0:
        parts.append(
            phrase("plan.target", target=levels.target, ratio=levels.reward_to_risk)
            if levels.target
            else phrase("plan.no_target")
        )
    return joined(*parts, phrase("plan.review", sessions=HORIZON_SESSIONS[horizon]))


def _catalysts(table: Table) -> Iterator[Phrase]:
    """Yields the next earnings date, and then the events that point one way."""
    if date := table.assessed.next_earnings:
        yield phrase("plan.earnings_by" if table.assessed.korean else "plan.earnings_on", date=date)
    for event in (event for report in table.reports for event in report.events if event.direction != "unclear"):
        yield phrase("articles.event", date=event.date, type=event.type, title=event.title)


def _invalidators(side: int, table: Table) -> Iterator[Phrase]:
    """Yields what would undo the decision: price levels first, then the analysts behind it changing their stance."""
    levels = table.assessed.levels
    if levels.stop and side >= 0:
        yield phrase("plan.close_below", level=levels.stop)
    if levels.average_60 and side <= 0 and levels.close < levels.average_60:
        yield phrase("plan.regains_average", level=levels.average_60)
    elif levels.average_60 and side >= 0 and (levels.stop or 0) < levels.average_60 < levels.close:
        yield phrase("plan.loses_average", level=levels.average_60)
    weights = table.assessed.tally.weights
    leaning = [
        report
        for report in voters(table.reports)
        if report.stance != "neutral" and ((report.score or 0) - 50) * side >= 0
    ]
    for report in sorted(leaning, key=lambda report: -weights[report.analyst] * abs((report.score or 0) - 50)):
        yield phrase(f"turns.{report.analyst}_{report.stance}")
