"""The picks of a strategy's model book, each with what followed it. A query: nothing here is stored."""

import datetime as dt
from collections.abc import Callable, Sequence
from typing import Any, Literal

from bokgi.domain.calendar import DISCOVERY_CUTOFF, in_seoul
from bokgi.domain.features.strength import STEEP_RUN_UP
from bokgi.lib.desk import Desk
from bokgi.lib.market.forward_returns import ForwardReturns
from bokgi.lib.records.model_book import BookDay
from bokgi.lib.records.model_verdicts import cases_asked_in
from bokgi.lib.store.journal.store import Journal
from bokgi_contracts.core.windows import Window
from bokgi_contracts.discovery.agents.selection import Candidate
from bokgi_contracts.discovery.registry import DECIDING_AGENTS
from bokgi_contracts.discovery.results import Pick
from bokgi_contracts.retro.picks import PickOutcome, Timing

HORIZONS = {"d1": 1, "d5": 5, "d10": 10, "d20": 20}
# The horizon on which conclusions are drawn: the shortest that is more than one day's noise.
HEADLINE = "d5"


def pick_outcomes(
    desk: Desk, book: Sequence[BookDay], first: dt.date | None, last: dt.date | None, as_of: dt.datetime
) -> list[PickOutcome]:
    """Returns the picks from `first` to `last`, oldest first, with only what was known at `as_of`."""
    days = [day for day in book_days(book, first, last, as_of) if day.decision.picks]
    if not days:
        return []
    codes = (pick.code for day in days for pick in day.decision.picks)
    return picks_of(days, ForwardReturns(desk.lake.snapshot(as_of), desk.calendar(), codes, days[0].date), desk.journal)


def book_days(
    book: Sequence[BookDay], first: dt.date | None, last: dt.date | None, as_of: dt.datetime
) -> list[BookDay]:
    """Returns the model book's days from `first` to `last` that had been decided by `as_of`."""
    return [
        day
        for day in book
        if (first or day.date) <= day.date <= (last or day.date) and in_seoul(day.date, DISCOVERY_CUTOFF) <= as_of
    ]


def picks_of(
    days: Sequence[BookDay],
    after: ForwardReturns,
    journal: Journal,
    stocks: Callable[[BookDay], Sequence[Pick | Candidate]] = lambda day: day.decision.picks,
) -> list[PickOutcome]:
    """Returns what followed each day's picks, or whichever other `stocks` are taken from the day."""
    judges = {day.date: _judge(day, journal) for day in days if stocks(day)}
    return [
        PickOutcome(
            **outcome_fields(after, day.date, stock.code, stock.name),
            run_id=day.run_id,
            judge=judges[day.date],
            sealed=day.sealed,
        )
        for day in days
        for stock in stocks(day)
    ]


def outcome_fields(after: ForwardReturns, day: dt.date, code: str, name: str) -> dict[str, Any]:
    """Returns the fields of a `StockOutcome`: the stock's run-up before `day`, and each horizon after it."""
    windows = {horizon: after.of_stock(code, day, sessions) for horizon, sessions in HORIZONS.items()}
    run_up = after.run_up(code, day)
    return {
        "date": day,
        "code": code,
        "name": name,
        **{horizon: window.excess for horizon, window in windows.items()},
        "windows": windows,
        "run_up": run_up,
        "opening_gap": after.opening_gap(code, day),
        "timing": _timing(run_up, windows[HEADLINE]),
    }


def _timing(run_up: float | None, window: Window) -> Timing:
    """Returns whether the stock was picked fresh or after a steep run-up, and if the latter, whether that went on."""
    if run_up is None:
        return "UNKNOWN"
    if run_up < STEEP_RUN_UP:
        return "FRESH"
    if window.excess is None:
        return "PENDING" if window.is_pending else "UNKNOWN"
    return "CONTINUED" if window.excess > 0 else "PRICED_IN"


def _judge(day: BookDay, journal: Journal) -> Literal["rules", "model"]:
    """Returns "model" if a model gave any of the verdicts that led to the day's decision."""
    if not day.own_run or journal.run(day.run_id).judge == "rules":
        return "rules"
    by_model = any(item.opinion and item.agent in DECIDING_AGENTS for item in cases_asked_in(journal, day.run_id))
    return "model" if by_model else "rules"
