"""The steps of a first run, each worked out from what the home holds, so that any process can tell how far it is."""

import datetime as dt
from dataclasses import dataclass

from bokgi.app.brokers import connected_books
from bokgi.app.notifications import channel_names
from bokgi.app.status import needs_first_fetch
from bokgi.collector.sync.scopes import user_scope
from bokgi.domain.errors import BadInput
from bokgi.gateway.schedule.syncs import latest_sync, request_sync
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.entries import entries_of
from bokgi.lib.records.account.statement import open_real_accounts
from bokgi.lib.records.following import followed
from bokgi.lib.records.notification_tests import has_delivered_test
from bokgi.lib.text.words import Words
from bokgi_contracts.account.book import PAPER


@dataclass(frozen=True)
class MarketFetch:
    """`sessions_held` of the `sessions_wanted` have prices. `rows` is by table."""

    is_done: bool
    is_running: bool
    can_fetch: bool
    """False while offline, and on the demo's invented market."""
    problem: str | None
    """What the last sync could not fetch."""
    sessions_held: int
    sessions_wanted: int
    latest_prices: dt.date | None
    rows: dict[str, int]


@dataclass(frozen=True)
class FirstRun:
    market: MarketFetch
    holdings: int
    has_cash: bool
    broker_connected: bool
    """This process can read an account at the broker."""
    followed: list[str]
    has_paper_account: bool
    channels: list[str]
    test_delivered: bool


def first_run(desk: Desk, words: Words) -> FirstRun:
    ledgers = [account.ledger() for account in open_real_accounts(desk)]
    return FirstRun(
        market=market_fetch(desk, words),
        holdings=len({code for ledger in ledgers for code in ledger.positions}),
        has_cash=any(amount for ledger in ledgers for amount in ledger.cash.values()),
        broker_connected=bool(connected_books(desk.settings)),
        followed=[one.strategy for one in followed(desk).values()],
        has_paper_account=bool(entries_of(desk.journal, PAPER)),
        channels=channel_names(desk.settings),
        test_delivered=has_delivered_test(desk.journal),
    )


def market_fetch(desk: Desk, words: Words) -> MarketFetch:
    """Returns how much of the market the lake holds, and how the latest sync stands."""
    sync = latest_sync(desk)
    manifest = desk.lake.manifest()
    calendar = desk.calendar()
    scope = user_scope(desk)
    wanted = set(calendar.sessions(scope.first, scope.session))
    spans = [(part.first, part.last) for part in manifest.tables.get("bars", {}).values() if part.first and part.last]
    held = {day for first, last in spans for day in calendar.sessions(first, last)}
    rows = {table: sum(part.rows for part in parts.values()) for table, parts in manifest.tables.items()}
    return MarketFetch(
        is_done=not needs_first_fetch(desk) and all(rows.get(table) for table in ("instruments", "bars", "indices")),
        is_running=bool(sync and sync.is_running),
        can_fetch=not (desk.settings.offline or manifest.demo),
        problem=words.reason(sync.problem) if sync and sync.problem else None,
        sessions_held=len(held & wanted),
        sessions_wanted=len(wanted),
        latest_prices=max(held, default=None),
        rows={table: count for table, count in rows.items() if count},
    )


def start_fetch(desk: Desk) -> bool:
    """Asks the serving collector for a sync. Returns False if one is under way. Raises BadInput if none can be."""
    if desk.lake.manifest().demo:
        raise BadInput("web.fetch_demo")
    if desk.settings.offline:
        raise BadInput("web.fetch_offline")
    return request_sync(desk)


def is_run_open(run_id: str, desk: Desk) -> bool:
    return any(run.id == run_id for run in desk.journal.open_runs())
