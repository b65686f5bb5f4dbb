"""D9's package: the book's recent calls, each marked by code against what followed."""

import datetime as dt
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product
from typing import get_args

from msgspec.structs import replace

from bokgi.domain.calendar import Calendar
from bokgi.domain.strategy import Strategy
from bokgi.lib.market.features import Market
from bokgi.lib.market.forward_returns import ForwardReturns
from bokgi.lib.records.discoveries import verdicts_of
from bokgi.lib.records.model_book import MARKED_SESSIONS, BookDay
from bokgi.lib.store.journal.store import Journal
from bokgi.monitor.stored_verdicts import advice_given, verdicts_behind
from bokgi_contracts.core.evidence import Estimate
from bokgi_contracts.core.windows import Window
from bokgi_contracts.discovery.agents.self_check import WRONG, CallFacts, CallKind, D9Blocks, D9Input, Mark, Tally

WINDOW_SESSIONS = 5
# A smaller move than this, either way, is within an ordinary week's noise.
CLEAR_MOVE: dict[CallKind, float] = {"pick": 0.03, "hold": 0.03, "macro": 0.01}
# Keeps the package small, and the cases for a model within one call.
LISTED = 20
KINDS: tuple[CallKind, ...] = get_args(CallKind)
SCORED: tuple[Mark, ...] = ("HIT", "PARTIAL", "MISS", "REVERSE")
EXPECTED = {"SELECTED": "up", "POSITIVE": "up", "HOLD": "up", "NEGATIVE": "down", "WARN": "down", "EXIT": "down"}


def self_check_package(
    journal: Journal, earlier_days: Sequence[BookDay], strategy: Strategy, market: Market
) -> D9Input:
    """Builds D9's package from the recent calls among the strategy's earlier days."""
    today = market.last
    calendar = market.calendar
    since = calendar.shift(today, -MARKED_SESSIONS)
    book = {day.date: day for day in earlier_days if day.date >= since}
    made = [(day, *call) for day in book.values() for call in _calls_of(day, strategy, journal)]
    calls: list[CallFacts] = []
    finished: list[CallFacts] = []
    listed: list[CallFacts] = []
    if made:
        returns = ForwardReturns(market.snapshot, calendar, (code for *_, code, _ in made if code), min(book))
        calls = [_mark_call(returns, *call) for call in made]
        checked_on = max((day.date for day in book.values() if day.own_run), default=since)
        finished = [call for call in calls if call.window.known_on and call.window.known_on > checked_on]
        verdicts = cache(partial(verdicts_of, journal))

        def with_causes(call: CallFacts) -> CallFacts:
            """Returns a wrong call with what may explain it: the stock's run-up, and the verdicts behind it."""
            run_up = returns.run_up(call.code, call.date) if call.code and call.kind == "pick" else None
            return replace(call, run_up=run_up, verdicts=verdicts_behind(call, book[call.date], verdicts))

        listed = [
            with_causes(call) if call.outcome in WRONG else call for call in sorted(finished, key=_worst_first)[:LISTED]
        ]
    pending = [call for call in calls if call.outcome == "PENDING" and call.kind != "hold"]
    groups = ([call for call in calls if (call.sealed, call.kind) == key] for key in product((True, False), KINDS))
    blocks = D9Blocks(
        window_sessions=WINDOW_SESSIONS,
        since=since,
        calls=(*listed, *pending[-LISTED:]),
        finished=dict(Counter(call.outcome for call in finished)),
        record=tuple(map(partial(_tally, calendar=calendar), filter(None, groups))),
    )
    return D9Input(package_id=f"D9_input_{today}", date=today, blocks=blocks)


def mark_of(window: Window, gain: float | None, clear_move: float) -> Mark:
    """Returns a call's mark. `gain` is the move in the direction that it expected, or None if that is unknown."""
    if gain is None:
        return "PENDING" if window.is_pending else "UNSCORED"
    if gain > 0:
        return "HIT" if gain >= clear_move else "PARTIAL"
    return "REVERSE" if gain <= -clear_move else "MISS"


def _calls_of(
    day: BookDay, strategy: Strategy, journal: Journal
) -> Iterator[tuple[CallKind, str, str | None, str | None]]:
    """Yields the kind, verdict, code and name of each call of a day.

    NEUTRAL expects nothing, and so can be neither right nor wrong.
    """
    yield from (("pick", "SELECTED", pick.code, pick.name) for pick in day.decision.picks)
    if strategy.gates.D1 and day.macro.verdict in ("POSITIVE", "NEGATIVE"):
        yield "macro", day.macro.verdict, None, None
    if day.own_run:
        advice = advice_given(verdicts_of(journal, day.run_id, "D8"))
        yield from (("hold", held.status, held.code, held.name) for held in advice.values())


def _mark_call(
    returns: ForwardReturns, day: BookDay, kind: CallKind, call: str, code: str | None, name: str | None
) -> CallFacts:
    """Returns one call with the move that followed it, and its mark."""
    window = returns.of_stock(code, day.date, WINDOW_SESSIONS) if code else returns.of_kospi(day.date, WINDOW_SESSIONS)
    move = window.excess if code else window.kospi_return
    rises = EXPECTED[call] == "up"
    return CallFacts(
        kind=kind,
        date=day.date,
        sealed=day.sealed,
        code=code,
        name=name,
        call=call,
        expected="up" if rises else "down",
        window=window,
        move=move,
        outcome=mark_of(window, move if rises or move is None else -move, CLEAR_MOVE[kind]),
    )


def _worst_first(call: CallFacts) -> tuple[int, float, dt.date]:
    """Returns a sort key: by kind, and then the move that went most against the call."""
    move = call.move or 0
    return KINDS.index(call.kind), move if call.expected == "up" else -move, call.date


def _tally(calls: Sequence[CallFacts], calendar: Calendar) -> Tally:
    """Counts the marks of calls that are all of one kind, and all sealed or all not."""
    count = Counter(call.outcome for call in calls)
    return Tally(
        kind=calls[0].kind,
        sealed=calls[0].sealed,
        **{mark.lower(): count[mark] for mark in get_args(Mark)},
        hit_rate=_hit_rate([call for call in calls if call.outcome in SCORED], calendar),
    )


def _hit_rate(scored: Sequence[CallFacts], calendar: Calendar) -> Estimate:
    """Returns the share of these calls that were hits, with its interval."""
    if not scored:
        return Estimate()
    # numpy, which nothing else in a discovery loads.
    from bokgi.domain.estimates import estimate_by_date

    hits = [(call.date, float(call.outcome == "HIT")) for call in scored]
    return estimate_by_date(hits, calendar, WINDOW_SESSIONS, share=True)
