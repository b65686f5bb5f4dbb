"""`bokgi demo --serve`: a demo home with weeks of history, an account, and decisions waiting to be made."""

import datetime as dt
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path

import polars as pl

from bokgi.app.demo.discovery import load_demo_market
from bokgi.app.demo.market import LAST_DAY, invent_market
from bokgi.app.demo.world import with_dividends, with_world
from bokgi.app.replay import Replay
from bokgi.app.submit import submit
from bokgi.domain.errors import BadInput
from bokgi.lab.backtest import BacktestRequest, backtest
from bokgi.lab.publishing import write_backtest_files
from bokgi.lib.advice.strategies import pick_share, requests_from_decision
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.entries import entries_of
from bokgi.lib.records.account.statement import open_account
from bokgi.lib.records.model_book import model_book
from bokgi.lib.settings import Settings, load_settings
from bokgi.lib.text.words import Words
from bokgi.trader import paper
from bokgi.trader.entries import Trade, record_trade, record_transfer
from bokgi.trader.proposals import Proposer
from bokgi_contracts.plan.events import PlanTrigger
from bokgi_contracts.study.events import ResearchTrigger

SESSIONS = 17
CAPITAL = Decimal(50_000_000)
STAKE = 4_000_000
HOLDINGS = 3


def demo_desk(home: Path, lang: str = "en", clock: dt.datetime | None = None) -> Desk:
    """Returns a desk on the demo's home. Without `clock` it keeps the demo's own time, as any command there does."""
    # Whatever the environment says, the demo stays out of the real journal, and calls nobody.
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    own = {"home": home, "lang": lang, "offline": True, "judge": "rules", "clock": clock}
    access = load_settings().model_dump(include={"gateway_token", "web_hosts"})
    desk = Desk(load_settings(**defaults | own | access))
    manifest = desk.lake.manifest()
    if manifest.tables and not (manifest.demo and "news" in manifest.tables):
        raise BadInput("error.not_a_demo_home", home=home)
    return desk


def seed_demo_history(desk: Desk, market: Mapping[str, pl.DataFrame] | None = None, sessions: int = SESSIONS) -> None:
    """Fills the home with replayed days, two accounts, a backtest, a study, a plan and a ticket.

    The ticket comes last, so a home that has one is complete, and an interrupted one is carried on.
    """
    if open_account(desk, "real").orders():
        return
    load_demo_market(desk, lambda: with_dividends(with_world(market or invent_market())))
    replay = Replay(desk, weekly=True)
    days = replay.sessions(desk.calendar().shift(LAST_DAY, 1 - sessions), LAST_DAY)
    for day in replay.days(days):
        # In time for the last day's reports to review the holdings.
        if day.morning.date == days[-2] and not entries_of(desk.journal, "real"):
            _open_account(desk, days[0], days[-2])
    for result in backtest(BacktestRequest(), desk):
        write_backtest_files(result, desk, Words(desk.settings.lang))
    if not entries_of(desk.journal, "paper"):
        paper.start(desk, "v6", CAPITAL, days[0], auto=True, caps=True)
    paper.advance(desk)
    latest = [day for day in model_book(desk.journal) if day.decision.picks][-1]
    submit(ResearchTrigger(stock=latest.decision.picks[0].code, team="debate"), desk)
    submit(PlanTrigger(date=LAST_DAY), desk)
    share = pick_share(desk.strategies.get("v6"), None, CAPITAL)
    Proposer(desk, force=True).write(requests_from_decision(latest.decision, latest.run_id, share))


def _open_account(desk: Desk, first: dt.date, last: dt.date) -> None:
    """Records a deposit, and purchases of the latest few picks, each at the next session's close."""
    record_transfer(CAPITAL, "KRW", first, desk)
    picks = {
        pick.code: (day.date, pick) for day in model_book(desk.journal, before=last) for pick in day.decision.picks
    }
    for picked_on, pick in sorted(picks.values(), key=lambda dated: dated[0])[-HOLDINGS:]:
        day = desk.calendar().shift(picked_on, 1)
        close = Decimal(desk.snapshot(day).scan("bars", day).filter(code=pick.code).collect()["close"].item())
        record_trade(Trade(pick.code, pick.name, "KRW", "buy", STAKE // close, close, day), desk)
