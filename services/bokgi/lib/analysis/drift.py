"""A holding today against its thesis. These are rules of thumb: no record of them has been measured."""

import datetime as dt
from collections import Counter
from collections.abc import Sequence

from bokgi.domain.holdings import holding_warnings
from bokgi.domain.phrases import joined, phrase
from bokgi.lib.analysis.thesis import Origin, Readings
from bokgi_contracts.account.book import Held
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.reviews import Action, Change, Reading, Review, View

RANKS = {"bearish": 0, "neutral": 1, "bullish": 2}
# A fall in score that weakens a view even within its stance, and one too small to weaken it even across two.
CLEAR_FALL = 10
NOISE = 5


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
    """Returns the rules' review of a holding.

    With `obstacles`, today's figures cannot be trusted, and only the plan can still call for anything.
    """
    views = []
    for name, then in origin.views.items():
        today = now.get(name, Reading())
        by_rules = origin.by_rules.get(name)
        views.append(
            View(view=name, change=change_of(by_rules or then, today), then=then, now=today, then_by_rules=by_rules)
        )
    due = _planned_exit(held, day, origin)
    unchecked = [] if held.filings_checked else [phrase("account.no_filings", names=held.name)]
    action: Action | None
    if due:
        action = "exit"
        rationale = joined(due, Phrase(tuple(obstacles)))
    elif obstacles:
        action = None
        rationale = Phrase(tuple(obstacles))
    else:
        action, rationale = _action_by_views(views, held)
    return Review(
        **{name: getattr(held, name) for name in ("code", "name", "currency", "opened", "shares", "close", "stop")},
        date=day,
        unrealised_return=held.unrealised_return,
        thesis=origin.thesis,
        views=tuple(views),
        warnings=(*(Phrase((warning,)) for warning in holding_warnings(held)), *unchecked),
        action=action,
        rationale=rationale,
        plan_says_exit=due is not None,
    )


def _planned_exit(held: Held, day: dt.date, origin: Origin) -> Phrase | None:
    """Returns why the holder's own plan says to sell (the stop was hit, or the time is up), or None."""
    if held.stop_hit_on:
        return phrase("drift.stop_hit", date=held.stop_hit_on)
    planned = held.exit_date or origin.thesis.exit_date
    return phrase("drift.time_up", date=planned) if planned and planned <= day else None


def _action_by_views(views: Sequence[View[Phrase]], held: Held) -> tuple[Action | None, Phrase]:
    """Returns keep, trim or exit by how the views have changed, and why. No action if under half are known."""
    count = Counter(view.change for view in views)
    known = len(views) - count["unknown"]
    if not views or known * 2 < len(views):
        return None, phrase("drift.too_few", known=known, count=len(views)) if views else phrase("drift.no_thesis")
    tally = phrase("drift.tally", **{change: count[change] for change in ("same", "weaker", "reversed", "unknown")})
    supports = [view for view in views if (view.then_by_rules or view.then).stance == "bullish"]
    still_bullish = [view for view in supports if view.now.stance in ("bullish", None)]
    if count["reversed"] > 1 or (count["reversed"] and not still_bullish):
        return "exit", joined(tally, phrase("drift.broken" if still_bullish else "drift.no_support_left"))
    if count["reversed"]:
        return "trim", joined(tally, phrase("drift.one_reversed"))
    if count["weaker"] * 2 >= known:
        return "trim", joined(tally, phrase("drift.fading"))
    if held.filings:
        return "trim", joined(tally, phrase("drift.filing"))
    return "keep", joined(tally, phrase("drift.holds" if supports else "drift.never_supported"))
