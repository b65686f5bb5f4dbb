"""A closed trade: its result, who saw it coming, how it was handled, and what to remember.

Nothing that became known after the evening of the sale is read, because the lesson counts as known from then.
"""

import datetime as dt
from collections.abc import Iterator, Sequence
from decimal import Decimal

from bokgi.domain.ledger import Position
from bokgi.domain.money import round_money
from bokgi.domain.phrases import Value, joined, phrase
from bokgi.domain.risk import CENT
from bokgi.domain.study_dates import cutoff
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.thesis import Origin, reports_of
from bokgi.lib.market.stock_data import index_bars
from bokgi.lib.records.account.statement import Account
from bokgi.lib.records.lessons import trade_lesson_id
from bokgi.lib.text.words import LANGUAGES, Words
from bokgi.research.memory import situation_of
from bokgi.research.reviews.conduct import checks_of
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.results import Lesson, Outcome, Situation
from bokgi_contracts.study.reviews import UNDATED, Cause, Check, Hindsight, Postmortem

TEAM = "postmortem"
# A stop that was kept can lose a little over 1 R through costs. Beyond this the price jumped past it.
GAPPED_BELOW_R = -1.25


def postmortem_of(trade: Position, origin: Origin, account: Account, at_exit: Dossier) -> Postmortem[Phrase]:
    """Returns the rules' postmortem. It has no cause and no lesson while a price is missing or a question open."""
    closed = trade.last_day
    thesis = origin.thesis
    since = max(thesis.date, at_exit.calendar.shift(trade.opened, -1))
    gain, market = _returns(at_exit, since)
    excess = None if gain is None or market is None else round(gain - market, 6)
    views = tuple(
        Hindsight(
            view=name,
            then=then,
            right=(then.stance == "bullish") == (excess > 0) if excess and then.stance != "neutral" else None,
        )
        for name, then in origin.views.items()
    )
    plan = tuple(checks_of(trade, thesis, account))
    judged = [check.kept for check in plan if check.kept is not None]
    risk = round_money(trade.initial_risk, trade.currency) if trade.initial_risk else None
    r_multiple = (trade.realised / trade.initial_risk).quantize(CENT) if trade.initial_risk else None
    net_return = round(float(trade.realised / trade.paid), 6) if trade.paid else 0.0
    undated = trade.fills[0].why == UNDATED
    result = phrase(
        "hindsight.result_undated" if undated else "hindsight.result",
        name=trade.name,
        opened=trade.opened,
        closed=closed,
        gain=net_return,
    )
    in_r = phrase("hindsight.no_r") if r_multiple is None else phrase("hindsight.in_r", r=float(r_multiple))
    cause = None
    lesson = None
    rationale = phrase("hindsight.unscored", first=since, last=closed, index=at_exit.benchmark_name)
    if asked := [claim.action.date for claim in account.ledger().claims_on(trade.code) if claim.action.date <= closed]:
        rationale = phrase("hindsight.unanswered", date=asked[-1])
    elif excess is not None and market is not None:
        cause = _cause(net_return, market, excess, plan, undated=undated)
        span: dict[str, Value] = {"first": since, "last": closed, "index": at_exit.benchmark_name}
        rationale = joined(phrase("hindsight.moves", **span, gain=gain, market=market), phrase(f"hindsight.by_{cause}"))
        lesson = joined(*_surest_views(views), *_advice(plan, r_multiple))
    return Postmortem(
        code=trade.code,
        name=trade.name,
        currency=trade.currency,
        opened=trade.opened,
        closed=closed,
        net=trade.realised,
        net_return=net_return,
        initial_risk=risk,
        r_multiple=r_multiple,
        result=joined(result, in_r),
        benchmark=at_exit.benchmark_name,
        stock_return=gain,
        benchmark_return=market,
        excess=excess,
        thesis=thesis,
        views=views,
        plan=plan,
        plan_followed=all(judged) if judged else None,
        cause=cause,
        rationale=rationale,
        lesson=lesson,
    )


def _returns(at_exit: Dossier, since: dt.date) -> tuple[float | None, float | None]:
    """Returns the stock's and its index's return, from the close of `since` to that of the sale."""
    days = (at_exit.snapshot.as_of.date() - since).days + 1
    moves = []
    for bars in (at_exit.data.bars(days), index_bars(at_exit.snapshot, at_exit.benchmark_name, days)):
        closes = dict(bars.select("date", "close").iter_rows())
        first = closes.get(since)
        last = closes.get(at_exit.date)
        moves.append(round(last / first - 1, 6) if first and last else None)
    return moves[0], moves[1]


def _cause(net_return: float, market: float, excess: float, plan: Sequence[Check[Phrase]], *, undated: bool) -> Cause:
    """Returns what mostly made the result: how the trade was handled, the market, or the stock itself."""
    if net_return < 0 and any(check.kept is False and check.name in ("stop", "stop_moved") for check in plan):
        return "execution"
    # The trade lost where the stock rose, or the reverse. An imported cost may be of years before, and tells nothing.
    if net_return * (market + excess) < 0 and not undated:
        return "execution"
    return "market" if abs(market) > abs(excess) else "stock"


def _surest_views(views: Sequence[Hindsight[Phrase]]) -> Iterator[Phrase]:
    """Yields a sentence on the most confident view that was right, and one on the most confident that was wrong."""
    for key, right in (("hindsight.right", True), ("hindsight.wrong", False)):
        alike = (view for view in views if view.right is right)
        if surest := max(alike, key=lambda view: abs((view.then.score or 0) - 50), default=None):
            yield phrase(key, view=surest.view, stance=surest.then.stance)


def _advice(plan: Sequence[Check[Phrase]], r_multiple: Decimal | None) -> Iterator[Phrase]:
    """Yields advice on each part of the plan that was broken, and on the stop."""
    broken = [check.name for check in plan if check.kept is False]
    yield from (phrase(f"advice.{name}") for name in broken)
    if r_multiple is None:
        yield phrase("advice.set_stop")
    elif not broken:
        yield phrase("advice.gap" if r_multiple < GAPPED_BELOW_R else "advice.one_trade")


def lesson_of(review: Postmortem[Phrase], trade: Position, at_entry: Dossier) -> Lesson[Phrase]:
    """Returns the trade's lesson, to be recalled in situations like the one in which the stock was bought."""
    assert review.lesson is not None
    assert review.excess is not None
    reports = reports_of(at_entry)
    text = joined(review.result, review.lesson)
    if model_text := review.lesson.text:
        worded = {name: f"{Words(name).phrase(review.result)} {model_text[name]}" for name in LANGUAGES}
        # The reader gets the words. A later model gets the result and the facts.
        text = Phrase(review.result.reasons, worded, review.lesson.evidence)
    return Lesson(
        id=trade_lesson_id(trade.fills),
        code=review.code,
        name=review.name,
        country=at_entry.listing.country,
        date=review.opened,
        team=TEAM,
        rating="BUY",
        hit=review.excess > 0,
        outcome=Outcome(
            known_at=cutoff(review.closed, at_entry.calendar),
            entry_date=review.opened,
            exit_date=review.closed,
            **{name: getattr(review, name) for name in ("stock_return", "benchmark", "benchmark_return", "excess")},
        ),
        situation=situation_of(at_entry, reports) if reports else Situation(regime=None, profile={}, text=review.name),
        scores={view.view: view.then.score for view in review.views if view.then.score is not None},
        text=text,
    )
