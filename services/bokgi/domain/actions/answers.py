"""Setting what the user says of a corporate action in place of what the market shows."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from math import isclose, prod

from msgspec.structs import replace

from bokgi.domain.actions.evidence import clean_ratio
from bokgi.domain.actions.holders import LEAVE_A_CLAIM
from bokgi.domain.calendar import DAY
from bokgi_contracts.account.actions import Action, ActionKind
from bokgi_contracts.account.book import Conversion, Entry, Split

# Bonus shares arrive some weeks after the price has fallen for them.
SAME_ACTION = 45 * DAY
# 0.3333 is as near as a person types a third.
TYPED_TOLERANCE = 2e-4
# The step of these is the exchange's, which says how far the price fell whatever the holder received.
STEP_FROM_PRICES = ("unexplained", "bonus", "rights", "distribution", "spin_off")


def is_answer(entry: Entry) -> bool:
    """Returns whether the entry is the user's word on an action. The paper broker's splits give their own shares."""
    return isinstance(entry, Conversion) or (isinstance(entry, Split) and entry.shares_added is None)


def with_answers(market: Sequence[Action], entries: Iterable[Entry]) -> list[Action]:
    """Returns the actions as they befell this book: the user's, and those of the market that these do not replace."""
    unanswered = list(market)
    answers: list[Action] = []
    for entry in entries:
        if isinstance(entry, Split | Conversion) and is_answer(entry):
            near = [action for action in unanswered if action.code == entry.code and _answers(entry, action)]
            # Of several actions on one day, such as a bonus issue with a rights issue, it answers its own kind.
            shown = [action for action in near if action.kind in _kinds_answered(entry)] or near
            unanswered = [action for action in unanswered if action not in shown]
            action = _as_action(entry, shown)
            # A spin-off's second new stock comes after the price has been adjusted for the first.
            is_further = any((done.code, done.date) == (action.code, action.date) for done in answers)
            answers.append(replace(action, step=1.0) if is_further and not shown else action)
    return [*answers, *unanswered]


def _answers(entry: Split | Conversion, action: Action) -> bool:
    """Returns whether an entry is about this action of its stock.

    Entered under another date before the lake had the prices, it is still the same action.
    """
    if action.kind in ("merger", "delisting"):
        return isinstance(entry, Conversion) and not entry.ratio
    is_near = abs(entry.date - action.date) <= SAME_ACTION
    if isinstance(entry, Conversion):
        return entry.date == action.date or (is_near and action.new_code == entry.new_code)
    is_alike = entry.ratio != 1 and isclose(entry.ratio, action.step, rel_tol=0.05)
    return entry.date == action.date or (is_near and is_alike)


def _kinds_answered(entry: Split | Conversion) -> tuple[ActionKind, ...]:
    """Returns the kinds of action that an entry is first of all about."""
    kind = _kind(entry)
    if kind == "split" and entry.ratio == 1:
        return LEAVE_A_CLAIM
    return ("split", "reduction") if kind in ("split", "reduction") else (kind,)


def _as_action(entry: Split | Conversion, shown: Sequence[Action]) -> Action:
    """Returns the user's entry as an action, with the prices of the market's actions that it replaces."""
    ratio = entry.ratio
    if isinstance(entry, Split) and ratio < 1:
        ratio = clean_ratio(float(ratio), TYPED_TOLERANCE) or ratio
    step = ratio or Decimal(1)
    if isinstance(entry, Conversion) and ratio:
        # Without prices, the value that a spin-off leaves in the parent is taken to be as its part of the cost.
        step /= 1 - entry.cost_share
    action = Action(code=entry.code, date=entry.date, kind=_kind(entry), evidence="user", step=float(step), ratio=ratio)
    if shown:
        action = replace(action, close_before=shown[0].close_before, close=shown[0].close, listed=shown[0].listed)
    if any(item.kind in STEP_FROM_PRICES for item in shown):
        action = replace(action, step=prod(item.step for item in shown))
    if isinstance(entry, Split):
        return action
    return replace(
        action,
        new_code=entry.new_code,
        new_name=entry.new_name,
        new_ratio=entry.new_ratio,
        cost_share=entry.cost_share,
    )


def _kind(entry: Split | Conversion) -> ActionKind:
    """Returns the kind of action that the entry tells of."""
    if isinstance(entry, Conversion):
        return "spin_off" if entry.ratio else "merger"
    if entry.bonus:
        return "bonus"
    return "split" if entry.ratio >= 1 else "reduction"
