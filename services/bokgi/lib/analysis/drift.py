"""A holding today against its thesis. These are rules of thumb: no record of them has been measured."""

import datetime as dt
from collections.abc import Sequence

from bokgi.domain.holdings import holding_warnings
from bokgi.domain.phrases import joined, phrase
from bokgi.lib.analysis.thesis import Origin, Readings
from bokgi_contracts.account.book import Action, Held
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.reviews import Change, Reading, Review, View

RANKS = {"bearish": 0, "neutral": 1, "bullish": 2}
# A fall in score that weakens a view even within its stance, and one too small to weaken it even across two.
CLEAR_FALL = 10
NOISE = 5
# By then the price has taken a filing in.
FILING_LASTS = dt.timedelta(days=28)
OF_THE_MARKET = ("macro", "D1")
# Someone who holds for years does not sell on a chart.
OF_THE_COMPANY = ("fundamental", "D6")


def change_of(then: Reading[Phrase], now: Reading[Phrase]) -> Change:
    """Returns how a view has changed for someone who owns the stock. One that has improved counts as the same."""
    if then.stance is None or now.stance is None:
        return "unknown"
    steps = RANKS[then.stance] - RANKS[now.stance]
    if steps == 2:
        return "reversed"
    if then.score is None or now.score is None:
        return "weaker" if steps == 1 else "same"
    return "weaker" if then.score - now.score >= (NOISE if steps == 1 else CLEAR_FALL) else "same"


def review_of(held: Held, day: dt.date, origin: Origin, now: Readings, obstacles: Sequence[Reason]) -> Review[Phrase]:
    """Returns a holding against its thesis, with the action that the thesis alone calls for.

    With `obstacles`, today's figures cannot be trusted, and there is none.
    """
    views = []
    for name, then in origin.views.items():
        today = now.get(name, Reading())
        by_rules = origin.by_rules.get(name)
        views.append(
            View(view=name, change=change_of(by_rules or then, today), then=then, now=today, then_by_rules=by_rules)
        )
    unchecked = [] if held.filings_checked else [phrase("account.no_filings", names=held.name)]
    action: Action | None
    if obstacles:
        action = None
        rationale = Phrase(tuple(obstacles))
    elif day <= held.opened and origin.thesis.text.reasons[0].key != "thesis.undated":
        action = "keep"
        rationale = phrase("drift.just_bought")
    else:
        action, rationale = _action_by_views(views, held, day)
    return Review(
        **{name: getattr(held, name) for name in ("code", "name", "currency", "opened", "shares", "close", "stop")},
        date=day,
        unrealised_return=held.unrealised_return,
        thesis=origin.thesis,
        views=tuple(views),
        warnings=(*(Phrase((warning,)) for warning in holding_warnings(held)), *unchecked),
        action=action,
        rationale=rationale,
    )


def _action_by_views(views: Sequence[View[Phrase]], held: Held, day: dt.date) -> tuple[Action | None, Phrase]:
    """Returns keep, trim or exit by how the stock's own views have changed, and why. None if under half are known."""
    known = [view for view in views if view.change != "unknown"]
    if not views or len(known) * 2 < len(views):
        return None, phrase("drift.too_few", known=len(known), count=len(views)) if views else phrase("drift.no_thesis")
    counted = [view for view in known if _bears_on(view.view, held)]
    turned = [view for view in counted if view.change == "reversed"]
    weaker = [view for view in counted if view.change == "weaker"]
    supports = [view for view in views if (view.then_by_rules or view.then).stance == "bullish"]
    still_bullish = [view for view in supports if view.now.stance in ("bullish", None)]
    if turned:
        named = joined(*(phrase("drift.reversed", view=view.view) for view in turned))
        if len(turned) > 1 or not still_bullish:
            return "exit", named if still_bullish else joined(named, phrase("drift.no_support_left"))
        return "trim", named
    if len(weaker) > 1 and len(weaker) * 2 >= len(counted):
        return "trim", phrase("drift.most_weaker", weaker=len(weaker), count=len(counted))
    if held.filings and day - held.filings[-1].date <= FILING_LASTS and held.horizon != "long":
        return "trim", phrase("drift.filed", date=held.filings[-1].date, type=held.filings[-1].type)
    return "keep", phrase("drift.holds" if supports else "drift.never_supported")


def _bears_on(view: str, held: Held) -> bool:
    """Returns whether a change in this view is a reason to sell. One of the whole market's is none."""
    return view in OF_THE_COMPANY if held.horizon == "long" else view not in OF_THE_MARKET
