"""Telling what a reset was, from the number of listed shares.

A clean ratio in the price proves nothing: 2 also comes from a spin-off, a distribution or a reopening auction. So a
holder's count changes only where the listed shares moved with it, and the rest is left unexplained.

An action's `step` rests on its own day's bars alone, as signals read it. Only its `ratio` may rest on later ones.
"""

import datetime as dt
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from bokgi.domain.actions.resets import Reset
from bokgi.domain.market_rules import tick_size
from bokgi.domain.money import to_decimal
from bokgi_contracts.account.actions import Action, ActionKind, Evidence

# A base price is rounded to a tick, so a ratio of two prices is only this exact. A smaller step is no action at all.
PRICE_TOLERANCE = 0.004
# Listed shares differ from an exact ratio only by the fractions that were paid out.
COUNT_TOLERANCE = 0.001
# A few shares are often issued on the day that a split or a reduction lists.
SAME_RATIO = 0.02
SMALLEST_SPLIT = 1.45
# A reopening auction may multiply the price by up to this. More is a reduction that the listed shares do not show.
HIGHEST_REOPENING = 4
# An auction further than this from a reduction's ratio suggests that cash or another stock was handed out with it.
WIDEST_REDUCTION_GAP = 1.5
# A new company's par value may be its parent's divided by one of these.
PAR_RATIOS = (1, 2, 2.5, 5, 10, 25, 50, 0.5, 0.2, 0.1)
# Treasury shares get no bonus, so a holder's rate is above the rise in listed shares by up to this part of it.
MOST_TREASURY = 0.1
# The first digits of the rates that companies declare. From one new share for each, every whole number is usual too.
USUAL_RATES = ("1", "1.5", "2", "2.5", "3", "4", "5", "10")
EXACT_RATE = 2e-5
BONUS_SESSIONS = 45
# A stock dividend goes ex in December, and lists after the spring's general meeting.
STOCK_DIVIDEND_SESSIONS = 90
# Below this, conversions of bonds match a price step by chance too often, outside the season of stock dividends.
SMALLEST_BONUS = 1.095


class NewListing(NamedTuple):
    """A stock on its first day."""

    code: str
    name: str
    shares: float
    close: int


def clean_ratio(step: float, tolerance: float = PRICE_TOLERANCE) -> Decimal | None:
    """Returns the split ratio, such as 5, 1.5 or 0.1, that `step` is close to, or None if it is no split's."""
    larger = max(step, 1 / step)
    halves = round(larger * 2)
    if larger < SMALLEST_SPLIT or abs(larger / (halves / 2) - 1) > tolerance:
        return None
    return Decimal(halves) / 2 if step > 1 else Decimal(2) / halves


def is_material(action: Action) -> bool:
    """Returns whether the action matters to a holder. An unexplained step within a tick's rounding does not."""
    return action.kind != "unexplained" or abs(action.step - 1) > PRICE_TOLERANCE


def explain(reset: Reset, new_listings: Iterable[NewListing]) -> Action:
    """Returns the action that the reset's own day bears out. `new_listings` are the stocks that listed on it."""
    if spin_off := _spin_off(reset, new_listings):
        return spin_off
    if ratio := _share_ratio(reset):
        return _action(reset, "split" if ratio > 1 else "reduction", "listed_shares", float(ratio), ratio)
    if _is_repricing(reset):
        return _action(reset, "reopening", "auction" if reset.at_auction else "listed_shares", 1.0, Decimal(1))
    return _action(reset, "unexplained", "prices", reset.price_step, None)


def _action(reset: Reset, kind: ActionKind, evidence: Evidence, step: float, ratio: Decimal | None) -> Action:
    """Returns an action on the reset's day, with its closes."""
    close_before, close = reset.closes
    return Action(
        code=reset.code,
        date=reset.date,
        kind=kind,
        evidence=evidence,
        step=step,
        ratio=ratio,
        close_before=close_before,
        close=close,
    )


def may_be_spin_off(reset: Reset) -> bool:
    """Returns whether trading resumed with fewer listed shares."""
    return reset.after_halt and not reset.halted and reset.listed_ratio < 1 - COUNT_TOLERANCE


def _spin_off(reset: Reset, new_listings: Iterable[NewListing]) -> Action | None:
    """Returns a spin-off if a new stock listed with just the shares that this one lost, or else None."""
    if not may_be_spin_off(reset):
        return None
    lost = reset.shares_before - reset.shares
    for new in new_listings:
        if any(math.isclose(new.shares, lost * par, rel_tol=COUNT_TOLERANCE / 10) for par in PAR_RATIOS):
            ratio = _count_ratio(reset.listed_ratio)
            action = replace(
                _action(reset, "spin_off", "listed_shares", reset.price_step, ratio),
                new_code=new.code,
                new_name=new.name,
                new_ratio=_count_ratio(new.shares / reset.shares_before),
            )
            return with_new_stock(action, to_decimal(new.close))
    return None


def with_new_stock(spin_off: Action, new_close: Decimal | None) -> Action:
    """Returns a spin-off with its step and its cost share, from the new stock's first close.

    The step is what one old share is worth in the parent's shares. The cost follows the shares, as Korean tax has it,
    or else the two closes.
    """
    ratio = spin_off.ratio or Decimal(1)
    cost_share = 1 - ratio if ratio < 1 else None
    if not (new_close and spin_off.close and spin_off.new_ratio):
        return replace(spin_off, cost_share=cost_share)
    new_part = spin_off.new_ratio * new_close / spin_off.close
    return replace(
        spin_off,
        step=float(ratio + new_part),
        new_close=new_close,
        cost_share=cost_share or round(new_part / (ratio + new_part), 7),
    )


def _count_ratio(ratio: float) -> Decimal:
    """Returns a ratio of share counts to seven decimals, as filings state them."""
    return to_decimal(round(ratio, 7))


def _share_ratio(reset: Reset) -> Decimal | None:
    """Returns how many shares one became, if the listed shares moved with the price on the same day."""
    listed = reset.listed_ratio
    step = reset.price_step
    exact = clean_ratio(listed, COUNT_TOLERANCE)
    if math.isclose(step, listed, rel_tol=SAME_RATIO):
        # A rise by an odd ratio is an issue to somebody else, for which KRX marks a halted stock down.
        odd_reduction = _count_ratio(listed) if listed < 1 / SMALLEST_SPLIT else None
        return exact or clean_ratio(step) or odd_reduction
    if reset.at_auction and 1 / WIDEST_REDUCTION_GAP < step / listed < WIDEST_REDUCTION_GAP:
        return exact
    has_no_base = reset.base == reset.close_before
    return exact if has_no_base and listed < 1 else None


def _is_repricing(reset: Reset) -> bool:
    """Returns whether the new price is a real gain or loss: no share was cancelled, and the holder was given none."""
    listed = reset.listed_ratio
    if listed < 1 - COUNT_TOLERANCE or clean_ratio(listed, COUNT_TOLERANCE):
        return False
    if reset.at_auction:
        # A split that came with a spin-off or a reduction multiplies the listed shares by an odd ratio.
        may_be_split = min(listed, reset.price_step) >= SMALLEST_SPLIT
        return reset.price_step > 1 / HIGHEST_REOPENING and not may_be_split
    return reset.halted and reset.price_step > 1 and listed > 1 + COUNT_TOLERANCE


def bonus_sessions(action: Action) -> int:
    """Returns for how many sessions new listed shares could still explain this action. 0 if they never could."""
    if action.kind != "unexplained" or action.step < 1 + PRICE_TOLERANCE:
        return 0
    if action.date.month == 12:
        return STOCK_DIVIDEND_SESSIONS
    return BONUS_SESSIONS if action.step >= SMALLEST_BONUS else 0


def with_bonus_shares(action: Action, reset: Reset, rises: Sequence[tuple[dt.date, float]]) -> Action:
    """Returns the action as a bonus issue if one later rise in listed shares gives its base price, or else as it is.

    `rises` has each later day on which listed shares rose, with their ratio to the day before's.
    """
    tick = tick_size(reset.base, reset.date, reset.market)
    for listed_on, listed in rises:
        if abs(reset.close_before / listed - reset.base) <= tick and (rate := usual_rate(listed - 1)):
            return replace(action, kind="bonus", evidence="listed_shares", ratio=1 + rate, listed=listed_on)
    return action


def usual_rate(listed_rate: float) -> Decimal | None:
    """Returns the new shares for each one held: the listed rate if it is round, or a usual one just above it.

    None if there is neither, or both.
    """
    magnitude = math.floor(math.log10(listed_rate))
    usual = [Decimal(digits).scaleb(magnitude) for digits in USUAL_RATES]
    # The fractions that are not issued leave the listed rate a hair above or below the declared one.
    least = listed_rate * (1 - COUNT_TOLERANCE)
    above = min(rate for rate in (*usual, Decimal(math.ceil(least))) if rate >= least)
    rates = {above} if listed_rate / float(above) >= 1 - MOST_TREASURY else set()
    two_digits = Decimal(f"{listed_rate:.2g}")
    if math.isclose(two_digits, listed_rate, rel_tol=EXACT_RATE):
        rates.add(two_digits)
    return Decimal(f"{rates.pop().normalize():f}") if len(rates) == 1 else None
