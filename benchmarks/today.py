"""The web desk's front page, for an account of 50 holdings that has traded in every session of a year."""

import datetime as dt
import gc
import math
import shutil
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from litestar.testing import TestClient

from benchmarks.harness import BenchmarkError, Goal, Job, Sample, Timing, progress, run
from benchmarks.workspace import BOKGI, Workspace
from bokgi.app import recording
from bokgi.app.serving.run_starter import starter
from bokgi.lib.desk import Desk
from bokgi.lib.settings import Settings
from bokgi.web.site import WebDesk

HOLDINGS = 50
FIRST = dt.date(2025, 7, 1)
LAST = dt.date(2026, 6, 30)
CLOCK = f"{LAST}T20:30+09:00"
# The page shows only its last ten days. Replaying the earlier ones with the holdings too would take an hour and a half.
UNTIL_HELD = "2026-06-16"
HELD_FROM = "2026-06-17"
GOAL_MS = 200


def open_desk(home: Path) -> Desk:
    return Desk(Settings.model_construct(home=home, offline=True, clock=dt.datetime.fromisoformat(CLOCK)))


def prepare_home(home: Path) -> None:
    """Makes a year of runs, and buys the largest companies in turn, one in each of its sessions."""
    settings = {"BOKGI_HOME": str(home), "BOKGI_CLOCK": CLOCK, "BOKGI_OFFLINE": "1"}
    run(Job("replay", [BOKGI, "replay", "--from", str(FIRST), "--to", UNTIL_HELD], settings))
    with closing(open_desk(home)) as desk:
        bars = desk.snapshot(LAST).scan("bars", FIRST, LAST).collect()
        largest = bars.filter(date=FIRST).sort("market_cap", descending=True)["code"][:HOLDINGS].to_list()
        closes = {
            (code, day): close for code, day, close in bars["code", "date", "close"].iter_rows() if code in largest
        }
        recording.deposit(desk, "100억", date=str(FIRST))
        for number, day in enumerate(desk.calendar().sessions(FIRST, LAST)):
            code = largest[number % HOLDINGS]
            if (code, day) in closes:
                recording.buy(desk, code, "10", f"{closes[code, day]:.0f}", str(day), force=True)
    run(Job("replay", [BOKGI, "replay", "--from", HELD_FROM], settings))
    run(Job("plan", [BOKGI, "plan"], settings))


def time_pages(home: Path, rounds: int) -> list[Timing]:
    """Returns the page's times when nothing has changed, and when each request follows a new entry."""
    with closing(open_desk(home)) as desk:
        site = WebDesk(desk)
        with TestClient(site.app([], starter(desk, None)), "http://127.0.0.1") as client:
            client.cookies.set(site.access.cookie, site.access.issue("session"))

            def sample(prepare: Callable[[], object] = lambda: None) -> Sample:
                prepare()
                started = time.perf_counter()
                page = client.get("/")
                seconds = time.perf_counter() - started
                if page.text.count('href="/stocks/') < HOLDINGS or "data-figure" not in page.text:
                    raise BenchmarkError("Today lacks its holdings or its curve, so its time means nothing.")
                return Sample(seconds, math.nan, "")

            return [
                Timing("Today, a server's first", [sample()]),
                Timing("Today, again", [sample() for _ in range(rounds)]),
                Timing("Today, after an entry", [sample(lambda: recording.deposit(desk, "1")) for _ in range(rounds)]),
            ]


def measure(workspace: Workspace, rounds: int) -> tuple[list[Timing], list[Goal]]:
    home = shutil.copytree(workspace.imported_home, workspace.scratch / "today")
    progress("Replaying a year, and trading through it")
    prepare_home(home)
    # As in the command that serves.
    gc.set_threshold(200_000)
    first, usual, changed = time_pages(home, rounds)
    return [first, usual, changed], [
        Goal("Today again: milliseconds", usual.seconds * 1000, GOAL_MS),
        Goal("Today after an entry: milliseconds", changed.seconds * 1000, GOAL_MS),
    ]
