"""Setting what a vendor, a file or a dividend says beside what the bars show."""

import datetime as dt
import math
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from bokgi.domain.actions.evidence import SAME_RATIO, with_new_stock
from bokgi.domain.actions.resets import Reset
from bokgi.domain.calendar import DAY
from bokgi_contracts.account.actions import Action, Dividend

# A schedule may give the record date, which follows the ex-date, or the start of the halt before the new price.
RESET_BEFORE = 5 * DAY
RESET_AFTER = 45 * DAY
BY_RATIO = ("split", "reduction", "bonus")
# These can happen with no change of base price. The others wait for theirs, or shares and price would part.
WITHOUT_RESET = ("merger", "rights", "distribution")
# An auction can move the price this far from what the ratio alone would make it.
WIDEST_GAP = 2.05
# A base price is rounded, and never falls below a floor, so it tells the cash paid out only this nearly.
AMOUNT_TOLERANCE = 0.1


def reset_of(report: Action, resets: Iterable[Reset]) -> Reset | None:
    """Returns the reset at which a reported action took effect, or None."""
    if report.kind == "merger":
        return None
    latest = report.date + (RESET_BEFORE if report.kind in WITHOUT_RESET else RESET_AFTER)
    near = [item for item in resets if item.code == report.code and report.date - RESET_BEFORE <= item.date <= latest]
    if report.kind not in BY_RATIO or not report.ratio:
        return min(near, key=lambda reset: abs(reset.date - report.date), default=None)
    ratio = float(report.ratio)
    if report.kind != "bonus":
        near = [reset for reset in near if not _contradicts(reset, ratio)]
    gaps = {reset: abs(math.log(reset.price_step / ratio)) for reset in near}
    nearest = min(gaps, key=gaps.__getitem__, default=None)
    return nearest if nearest and gaps[nearest] < math.log(WIDEST_GAP) else None


def _contradicts(reset: Reset, ratio: float) -> bool:
    """Returns whether listed shares moved, and neither they nor the price by this ratio: more happened than is told."""
    pairs = ((reset.listed_ratio, 1), (reset.listed_ratio, ratio), (reset.price_step, ratio))
    return not any(math.isclose(*pair, rel_tol=SAME_RATIO) for pair in pairs)


def at_reset(reports: Sequence[Action], reset: Reset) -> list[Action]:
    """Returns the reported actions of one reset, on its date and with its step shared among them.

    Those with a ratio take that much of the step, and the last of the others takes the rest.
    """
    close_before, close = reset.closes
    # Two sources may give one action under different dates.
    distinct = {(report.kind, report.new_code): report for report in reports}.values()
    ordered = sorted(distinct, key=lambda report: (report.kind not in BY_RATIO, report.kind == "bonus"))
    remaining = reset.price_step
    actions = []
    for report in ordered:
        takes_the_rest = report is ordered[-1] and report.kind not in ("split", "reduction")
        step = remaining if takes_the_rest else float(report.ratio or 1)
        action = replace(report, date=reset.date, step=step, close_before=close_before, close=close)
        actions.append(with_new_stock(action, action.new_close) if action.kind == "spin_off" else action)
        remaining /= step
    return actions


def with_distribution(action: Action, dividends: Iterable[Dividend]) -> Action:
    """Returns the action as a distribution if that day's dividend is what the price fell by, or else as it is."""
    if action.kind != "unexplained" or action.close_before is None:
        return action
    fall = float(action.close_before) * (1 - 1 / action.step)
    for dividend in dividends:
        is_same_day = (dividend.code, dividend.ex_date) == (action.code, action.date)
        if is_same_day and math.isclose(dividend.amount, fall, rel_tol=AMOUNT_TOLERANCE):
            return replace(action, kind="distribution", evidence="dividend", amount=dividend.amount)
    return action


def delisting(code: str, day: dt.date) -> Action:
    """Returns the action for a stock that left the exchange, with nothing said of what its holders got."""
    return Action(code=code, date=day, kind="delisting", evidence="listing", step=1.0)
