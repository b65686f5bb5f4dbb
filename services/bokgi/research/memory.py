"""Learning from decisions whose horizon has passed, and recalling those that were most like today."""

import datetime as dt
import math
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from bokgi.domain.phrases import Value, joined, phrase
from bokgi.domain.study_dates import calendar_for
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.tally import Reports, voters
from bokgi.lib.desk import Desk
from bokgi.lib.records.lessons import store_lessons, unscored_decisions
from bokgi.research.decision import SIDES
from bokgi.research.outcomes import outcome_of
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.core.runs import Run
from bokgi_contracts.study.events import AnalystReported, Assessed, DecisionReached
from bokgi_contracts.study.order import order_of
from bokgi_contracts.study.results import HORIZON_SESSIONS, Lesson, Outcome, Rating, Situation

WEIGHTS = {"numbers": 0.4, "regime": 0.25, "text": 0.25, "outcome": 0.1}
LEAST_SIMILARITY = 0.4
# An excess return at which a case has all the weight that its outcome can give it.
FULL_WEIGHT_EXCESS = 0.15
WORD = re.compile(r"[가-힣]+|[a-z0-9_]+")


def situation_of(dossier: Dossier, reports: Reports) -> Situation:
    """Returns what memory compares cases by: the regime, scaled figures and scores, and key words."""
    last = dossier.last
    market = dossier.benchmark_return(60)
    # Each figure, and the size at which it counts as 1.
    figures: dict[str, tuple[float | None, float]] = {
        "rsi": (last["rsi_14"] - 50 if last["rsi_14"] else last["rsi_14"], 30),
        "month": (last["ret_20d"], 0.25),
        "quarter": (last["ret_60d"], 0.5),
        "from_high": (last["close"] / last["high_52w"] - 1 if last["high_52w"] else last["high_52w"], 0.5),
        "volatility": (last["volatility_20d"], 0.8),
        "market": (market, 0.2),
    }
    scaled = {name: value / scale for name, (value, scale) in figures.items() if value is not None}
    scaled |= {str(report.analyst): ((report.score or 0) - 50) / 30 for report in voters(reports)}
    findings = (
        reason.key.replace(".", "_")
        for report in reports
        for item in report.findings
        if item.pull
        for reason in item.text.reasons
    )
    titles = (event.title for report in reports for event in report.events if event.kind != "macro_news")
    words = (dossier.listing.display_name, dossier.industry, dossier.sector_name, *titles, *findings)
    profile = {name: round(math.tanh(value), 4) for name, value in scaled.items()}
    return Situation(regime=last["regime"], profile=profile, text=" ".join(filter(None, words)))


def tokens(text: str) -> list[str]:
    """Splits text into words for matching.

    Korean glues its particles and compounds together, so it is matched by pairs of syllables.
    """

    def pieces(word: str) -> Iterator[str]:
        return iter([word]) if word.isascii() or len(word) < 3 else (word[n : n + 2] for n in range(len(word) - 1))

    return [piece for word in WORD.findall(text.lower()) for piece in pieces(word)]


def text_scores(query: str, texts: Sequence[str]) -> list[float]:
    """Returns how well each text matches the query, from 0 to 1.

    The scale is the query's match with itself, so the best of a poor lot is still a poor match.
    """
    from rank_bm25 import BM25Plus

    asked = tokens(query)
    if not asked:
        return [0.0] * len(texts)
    *scores, itself = BM25Plus([*map(tokens, texts), asked], delta=0).get_scores(asked)
    return [min(float(score / itself), 1.0) for score in scores]


def recall(situation: Situation, lessons: Sequence[Lesson[Phrase]], count: int) -> tuple[Lesson[Phrase], ...]:
    """Returns up to `count` of the known lessons that are most like the situation, the closest first.

    A stock's move counts once, however many studies it followed.
    """
    cases = {(lesson.code, lesson.date): lesson for lesson in reversed(lessons) if lesson.outcome.excess is not None}
    if not cases or not count:
        return ()
    texts = text_scores(situation.text, [lesson.situation.text for lesson in cases.values()])
    scored = [
        replace(lesson, similarity=_similarity(situation, lesson, text))
        for lesson, text in zip(cases.values(), texts, strict=True)
    ]
    ranked = sorted(scored, key=lambda lesson: (lesson.similarity or 0, lesson.date, lesson.id), reverse=True)
    chosen: list[Lesson[Phrase]] = []
    for lesson in ranked:
        if len(chosen) == count or (lesson.similarity or 0) < LEAST_SIMILARITY:
            break
        if not any(_overlap(lesson, other) for other in chosen):
            chosen.append(lesson)
    return tuple(chosen)


def _overlap(one: Lesson[Phrase], other: Lesson[Phrase]) -> bool:
    """Returns whether two lessons are about the same stock over overlapping dates."""
    first = one.outcome
    second = other.outcome
    return one.code == other.code and first.entry_date < second.exit_date and second.entry_date < first.exit_date


def _similarity(today: Situation, lesson: Lesson[Phrase], text: float) -> float:
    """Returns a weighted score from 0 to 1 of how much the lesson bears on today. `text` is from `text_scores`."""
    then = lesson.situation
    shared = today.profile.keys() & then.profile.keys()
    distance = (
        math.sqrt(sum((today.profile[name] - then.profile[name]) ** 2 for name in sorted(shared)) / len(shared))
        if shared
        else 1
    )
    # A large move teaches more than a small one, and a miss more than a hit.
    outcome_weight = min(abs(lesson.outcome.excess or 0) / FULL_WEIGHT_EXCESS, 1) * (1 if lesson.hit is False else 0.5)
    parts = {
        "numbers": max(0, 1 - distance),
        "regime": today.regime is not None and today.regime == then.regime,
        "text": text,
        "outcome": outcome_weight,
    }
    return round(sum(WEIGHTS[name] * value for name, value in parts.items()), 4)


def store_new_lessons(desk: Desk) -> int:
    """Stores the new lessons at once, and returns how many. A run's handler returns them as a `Write` instead."""
    return store_lessons(desk.journal, new_lessons(desk))


def new_lessons(desk: Desk) -> list[Lesson[Phrase]]:
    """Returns a lesson for each decision that has none yet and that the lake can now score. Nothing is stored."""
    snapshot = desk.lake.snapshot(desk.clock())
    krx = desk.calendar()
    lessons = []
    latest = max(
        (period.last for table in ("indices", "us_bars") for period in snapshot.periods(table) if period.last),
        default=dt.date.min,
    )
    for run, decided in unscored_decisions(desk.journal):
        listing = order_of(run).listing
        calendar = calendar_for(listing, krx)
        sessions = HORIZON_SESSIONS[decided.decision.time_horizon]
        if calendar.shift(run.date, sessions + 1) > latest:
            continue
        if outcome := outcome_of(listing, run.date, sessions, snapshot, calendar):
            lessons.append(_lesson(run, decided, outcome, desk))
    return lessons


def is_hit(rating: Rating, excess: float | None) -> bool | None:
    """Returns whether the excess return went the rating's way. None if it took no side, or has no outcome."""
    return None if excess is None or not SIDES[rating] else excess * SIDES[rating] > 0


def _lesson(run: Run, decided: DecisionReached, outcome: Outcome, desk: Desk) -> Lesson[Phrase]:
    """Returns the lesson of a scored decision: what followed, and the surest analysts who were right and wrong."""
    listing = order_of(run).listing
    rating = decided.decision.rating
    excess = outcome.excess
    situation = desk.journal.first(run.id, Assessed).situation
    reports = voters([event.report for event in desk.journal.events(run.id, AnalystReported)])
    case: dict[str, Value] = {
        "name": listing.display_name,
        "date": run.date,
        "rating": rating,
        "regime": situation.regime,
    }
    parts = [phrase("lesson.unbuyable", **case)]
    if excess is not None:
        parts = [
            phrase(
                "lesson.outcome",
                **case,
                gain=outcome.stock_return,
                excess=excess,
                index=outcome.benchmark,
                exit_date=outcome.exit_date,
            )
        ]
        sided = [report for report in reports if report.stance != "neutral"]
        for key, was_right in (("lesson.right", True), ("lesson.wrong", False)):
            alike = [report for report in sided if ((report.stance == "bullish") == (excess > 0)) == was_right]
            if surest := max(alike, key=lambda report: (abs((report.score or 0) - 50), report.analyst), default=None):
                parts.append(phrase(key, analyst=surest.analyst, stance=surest.stance, score=surest.score))
    return Lesson(
        id=run.key,
        code=listing.code,
        name=listing.display_name,
        country=listing.country,
        date=run.date,
        team=run.strategy,
        rating=rating,
        hit=is_hit(rating, excess),
        outcome=outcome,
        situation=situation,
        scores={report.analyst: report.score or 0 for report in sorted(reports, key=lambda report: report.analyst)},
        text=joined(*parts),
    )
