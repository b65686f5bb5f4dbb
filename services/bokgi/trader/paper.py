"""The paper account: it follows one strategy, a session at a time, as far as the lake reaches."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from bokgi.domain import money
from bokgi.domain.calendar import DAY
from bokgi.domain.errors import BadInput, BokgiError
from bokgi.domain.features.prices import SCREEN_BARS
from bokgi.domain.fills import Bar
from bokgi.domain.reversals import entries_in_force
from bokgi.domain.strategy_file import parse_rules
from bokgi.lib.desk import Desk
from bokgi.lib.market.completeness import first_incomplete_session, require_tables
from bokgi.lib.market.features import Market
from bokgi.lib.records.account.entries import append_entries, entries_of
from bokgi.lib.records.account.statement import Account, account_of
from bokgi.lib.records.model_book import model_book
from bokgi.lib.risk.gate import RiskGate
from bokgi.lib.risk.tickets import OrderRequest
from bokgi.trader.orders import is_kill_switch_on, mark_entry, proposal_entries
from bokgi.trader.paper_broker import PaperBroker
from bokgi.trader.paper_strategy import follower_of
from bokgi_contracts.account.book import Entry, Fill, PaperPlan, SessionDone, Ticket, Transfer

MIN_CAPITAL_KRW = 10_000
MAX_CAPITAL_KRW = 10**14


def start(desk: Desk, strategy: str, capital: Decimal, first: dt.date | None, *, auto: bool, caps: bool) -> None:
    """Opens the paper account with this capital, to follow a strategy as its file now reads.

    `first` is the session whose picks it buys first, at the open after it.
    """
    day = desk.session(first)
    rules = desk.strategies.text(strategy)
    if not MIN_CAPITAL_KRW <= capital <= MAX_CAPITAL_KRW or capital % 1:
        raise BadInput("error.paper_capital_invalid", least=MIN_CAPITAL_KRW)
    _check_data(desk, day, day)

    def change(present: list[Entry]) -> list[Entry]:
        if present:
            raise BadInput("error.paper_already_started")
        # A portfolio has limits of its own, and is no set of trades with stops.
        has_caps = caps and parse_rules(rules).kind == "picks"
        plan = PaperPlan(id="plan", date=day, strategy=strategy, rules=rules, auto=auto, caps=has_caps)
        return [plan, Transfer(id="capital", date=day, amount=capital, currency="KRW")]

    append_entries(desk.journal, "paper", change)


def _check_data(desk: Desk, first: dt.date, last: dt.date) -> None:
    """Raises RunStop if the lake lacks any of these sessions, or of the warm-up before them."""
    snapshot = desk.snapshot(last)
    calendar = desk.calendar()
    require_tables(snapshot)
    if fault := first_incomplete_session(snapshot, calendar.sessions(calendar.shift(first, 1 - SCREEN_BARS), last)):
        raise fault[1]


def sessions_due(entries: Sequence[Entry], desk: Desk, until: dt.date | None = None) -> list[dt.date]:
    """Returns the sessions, up to `until`, that the lake has and the paper broker has yet to work."""
    plan = next((entry for entry in entries if isinstance(entry, PaperPlan)), None)
    if plan is None:
        return []
    first = max((entry.date + DAY for entry in entries if isinstance(entry, SessionDone)), default=plan.date)
    last = min(until or dt.date.max, desk.session(None))
    return desk.calendar().sessions(first, min(last, desk.snapshot(last).latest_day("bars") or dt.date.min))


def advance(desk: Desk, until: dt.date | None = None) -> list[dt.date]:
    """Works each session that is due, and returns them. A session is stored whole or not at all, and only once."""
    entries = entries_of(desk.journal, "paper")
    if not entries:
        raise BokgiError("error.paper_not_started")
    days = sessions_due(entries, desk, until)
    if not days:
        return []
    _check_data(desk, days[0], days[-1])
    plan = next(entry for entry in entries if isinstance(entry, PaperPlan))
    rules = parse_rules(plan.rules)
    market = Market.of(desk.snapshot(days[-1]), desk.calendar(), days[0], days[-1], [rules.universe])
    follower = follower_of(plan, rules, market, desk)
    codes = {entry.code for entry in entries if isinstance(entry, Ticket)} | follower.codes
    bars = _bars_by_code(replace(market, first=plan.date), codes)
    delistings = dict(market.instruments.drop_nulls("delisting_date").select("code", "delisting_date").iter_rows())
    priced = account_of(desk, "paper", entries, market.snapshot)

    for number, day in enumerate(days, 1):
        halted = is_kill_switch_on(desk)

        def change(present: list[Entry], day: dt.date = day, halted: bool = halted) -> list[Entry]:
            if any(isinstance(entry, SessionDone) and entry.date >= day for entry in present):
                return []
            session = PaperBroker(day, list(present), bars, market.calendar, delistings, halted)
            session.work()
            account = priced.with_entries([*session.entries, SessionDone(id=f"session/{day}", date=day)])
            for request in follower.requests(day, account):
                account = account.with_entries(
                    [*account.entries, *_ticket_entries(request, account, day, plan, halted)]
                )
            return list(account.entries[len(present) :])

        append_entries(desk.journal, "paper", change)
        desk.progress("paper", number / len(days))
    return days


def _bars_by_code(market: Market, codes: set[str]) -> dict[str, list[Bar]]:
    """Returns these stocks' bars over the market's range, with a short lead-in."""
    if not codes:
        return {}
    history = market.bars(2, sorted(codes)).select("code", *Bar._fields)
    return {code: list(map(Bar._make, rows)) for code, rows in history.rows_by_key("code").items()}


def advance_unattended(desk: Desk) -> None:
    """Works the paper sessions that are due, as a background job.

    The latest session waits for its decision, or for the next open: until then its data may be half fetched.
    """
    entries = entries_of(desk.journal, "paper")
    if days := sessions_due(entries, desk):
        plan = next(entry for entry in entries if isinstance(entry, PaperPlan))
        calendar = desk.calendar()
        last = days[-1]
        has_next_opened = desk.clock() >= calendar.opens_at(calendar.shift(last, 1))
        is_ready = has_next_opened or bool(model_book(desk.journal, plan.strategy, since=last))
        advance(desk, last if is_ready else last - DAY)


def _ticket_entries(
    request: OrderRequest, account: Account, day: dt.date, plan: PaperPlan, halted: bool
) -> Iterator[Entry]:
    """Yields a request's ticket, then its rejection or, if the plan is automatic, its approval."""
    gate = RiskGate(account, day, "KRW", halted, plan.caps, cash_due=_cash_due(account, day))
    ticket, *refusal = proposal_entries(request, gate)
    yield from (ticket, *refusal)
    if plan.auto and not refusal:
        yield mark_entry(ticket.id, "approved", day)


def _cash_due(account: Account, day: dt.date) -> Decimal:
    """Returns the cash expected at the next open: the cost of the lots that leave then.

    If they bring less, the broker buys less.
    """
    tomorrow = account.quotes.krx.shift(day, 1)
    in_force = entries_in_force(account.entries)
    leaving = {entry.id for entry in in_force if isinstance(entry, Ticket) and entry.exit_date == tomorrow}
    fills = [entry for entry in in_force if isinstance(entry, Fill) and entry.lot in leaving]
    sold = {fill.lot for fill in fills if fill.side == "sell"}
    return -sum((fill.cash for fill in fills if fill.lot not in sold), money.ZERO)
