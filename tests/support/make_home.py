"""Writes a small home as this version stores it, and what it showed: python -m tests.support.make_home NAME"""

import datetime as dt
import json
import os
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from unittest.mock import patch

from bokgi.app.demo.world import with_world
from bokgi.app.wiring import ROUTES
from bokgi.domain.calendar import in_seoul
from bokgi.gateway.notify.outbox import OUTBOX, Queued
from bokgi.lib.bus.delivery import deliver
from bokgi.lib.desk import Desk
from bokgi.lib.records.schedule import record
from bokgi.trader.actions import record_split
from bokgi_contracts.brief.events import BriefTrigger
from bokgi_contracts.discovery.events import Trigger
from bokgi_contracts.retro.events import RetroTrigger
from bokgi_contracts.schedule.events import Fired
from bokgi_contracts.study.events import ResearchTrigger
from tests.briefing.test_claude import scripted
from tests.research import support as research
from tests.research.support import bokgi
from tests.retro.test_gates import careful
from tests.support.hand_made import day
from tests.support.markets import desk_at, load, small_market
from tests.support.model_server import ModelServer, sound_answer
from tests.support.runs import Clock
from tests.support.stored import HOMES

HELD = "DM0003"
SOLD = "DM0005"
SHOWN = [
    f"account --date {day(0)}",
    f"account --date {day(-1)} --paper",
    f"account --date {day(0)} --all",
    "account entries",
    "account entries --account isa",
    "orders list",
    "orders list --paper",
    "memory",
    "prescriptions list",
    "events list",
    "watch list",
]
PAID_FOR = {
    "discover": f"discover {day(0)} --judge hybrid",
    "research": f"research {HELD} --date {day(0)} --team debate --judge llm",
    "brief": f"brief morning {day(0)} --judge llm",
    "retro": f"retro week {day(-4)} --judge llm",
}
CLOCK = Clock()


def run(command, at=None):
    """A command's JSON. `at` first moves the clock to that session's evening."""
    if at:
        CLOCK.now = in_seoul(at, dt.time(21, 30))
    return bokgi(*command.split(), "--json")


def close_of(code, session, desk):
    return desk.snapshot(session).scan("bars", session).filter(code=code).collect()["close"].item()


def keep_accounts(desk):
    """An entry of every kind, a closed trade, and orders that are filled, part-filled, rejected and sent."""
    run("account deposit 1억", at=day(-9))
    for code in (HELD, HELD, SOLD):
        price = close_of(code, day(-9), desk)
        run(f"account buy {code} 10 {price} --stop {price // 2} --separate")
    run("account reverse E3")
    run(f"account stop {HELD} 100", at=day(-8))
    run(f"account sell {SOLD} 10 {close_of(SOLD, day(-7), desk)}", at=day(-7))
    record_split(HELD, Decimal(2), day(-7), desk)
    for order in (f"{HELD} --sell 5", "DM0007 --buy 20", "DM0002 --buy 10", "DM0004 --buy 10"):
        run(f"orders propose {order}")
    for change in ("approve R1", "approve R2", "reject R3", "approve R4", "sent R1", "sent R2", "sent R4"):
        run(f"orders {change}")
    run(f"orders fill R1 5 {close_of(HELD, day(-6), desk)}", at=day(-6))
    run(f"orders fill R2 12 {close_of('DM0007', day(-6), desk)} --ref 8841")
    run(f"account dividend {HELD} 5000")
    run("account open isa --fee 0.01 --withholding 0")
    run(f"account deposit 100만 --date {day(-9)} --account isa")
    run(f"account buy {SOLD} 10 {close_of(SOLD, day(-9), desk)} --date {day(-9)} --account isa")
    run(f"account merger {SOLD} DM0002 0.45 --date {day(-6)} --account isa")
    run("account exchange 14만 100 --force --account isa")
    run("halt")
    run("resume")


def keep_cycle(desk):
    """Two weeks of replayed days with their retrospectives, a sealed pick, and an entry in each small table."""
    bokgi("events", "add", day(0), "꿈 통신 <발표>")
    run(f"watch add {SOLD}")
    run(f"replay --from {day(-11)} --no-discovery --retro", at=day(0))
    run(f"prescriptions approve {run('prescriptions list')[0]['id']}")
    for offset in (-3, -2, -1, 0):
        run(f"discover {day(offset)} --judge rules")
    run(f"paper start --capital 1억 --from {day(-3)} --auto")
    run(f"paper run --to {day(-1)}")
    now = desk.clock()
    record(desk.journal, Fired(id="stored-1", at=now, slot="stored", number=1, late=False))
    queued = Queued(part="stored/1", channel="slack", at=now, keys=("stored",), title="A", text="A&B", expires=now)
    OUTBOX.extend(desk.journal, lambda entries: [queued])


def keep_lessons():
    """Studies that are old enough to have been scored, and the closed trade's postmortem."""
    for code in (HELD, SOLD):
        run(f"research {code} --date {day(-30)} --team panel --judge rules")
    run("postmortem --judge rules")


def keep_model_answers(home):
    """A run of each kind, judged by a local model."""
    with closing(ModelServer()) as claude, patch.dict(os.environ, claude.environment()):
        scripts = {"research": research.answer, "brief": scripted(home, {})}
        for kind, command in PAID_FOR.items():
            claude.script = scripts.get(kind, lambda call: None)
            claude.answer = careful if kind == "retro" else sound_answer
            run(command)


def leave_open(trigger, steps, desk):
    """Starts a run, and abandons it after this many rounds of handlers."""
    routes = {route.takes: route for route in ROUTES}
    run_id = deliver(routes[type(trigger)], trigger, desk)[0].run_id
    for _ in range(steps):
        for event in desk.journal.unhandled(run_id):
            deliver(routes[type(event)], event, desk)


def shown_by(home):
    """What commands printed and reports held, without the paths."""
    reports = {path.name: path.read_text("utf-8") for path in sorted(home.glob("reports/*/*.en.md"))}
    shown = {"commands": {command: run(command) for command in SHOWN}, "reports": reports}
    return {**shown, "paid_for": PAID_FOR, "left_at": CLOCK.now.isoformat()}


def fill(home):
    with closing(desk_at(home, CLOCK)) as desk:
        load(desk, with_world(small_market(companies=16, sessions=100)))
        run("measure", at=day(-9))
        keep_accounts(desk)
        keep_cycle(desk)
        keep_lessons()
        keep_model_answers(home)
        leave_open(Trigger(date=day(-4)), 9, desk)
        leave_open(ResearchTrigger(stock=SOLD, date=day(-1), team="debate"), 6, desk)
        leave_open(BriefTrigger(edition="intraday", date=day(0), at=dt.time(11)), 1, desk)
        leave_open(RetroTrigger(date=day(0)), 4, desk)


def anonymous(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    # Reports are rebuilt from the journal, and the chart script alone is five megabytes.
    return None if member.name.endswith(("reports", ".lock", "-wal", "-shm")) else member


def main(name):
    with tempfile.TemporaryDirectory(prefix="bokgi-") as folder:
        home = Path(folder) / "home"
        shown = Path(folder) / "shown.json"
        os.environ.update(BOKGI_HOME=str(home), BOKGI_OFFLINE="1")
        start = Desk.__init__
        # Not BOKGI_CLOCK, under which nothing would be sealed.
        with patch.object(Desk, "__init__", lambda desk, settings, clock=None: start(desk, settings, CLOCK)):
            fill(home)
            shown.write_text(json.dumps(shown_by(home), ensure_ascii=False), "utf-8")
        with closing(sqlite3.connect(home / "journal.sqlite")) as journal:
            journal.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with tarfile.open(HOMES / f"{name}.tar.xz", "x:xz") as archive:
            for path in (home, shown):
                archive.add(path, path.name, filter=anonymous)


if __name__ == "__main__":
    main(sys.argv[1])
