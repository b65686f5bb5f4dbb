"""The schedule inside serving processes, against local vendors."""

import asyncio
import shutil
import threading
from contextlib import contextmanager

import pytest
from polars import col

from bokgi.app.serving.background_jobs import run_jobs_alone
from bokgi.app.wiring import ROUTES, routes_of
from bokgi.collector.vendors.catalogue import VENDORS
from bokgi.gateway.schedule.keeper import keep_schedule
from bokgi.lib.desk import Desk
from bokgi.lib.records.discoveries import discovery_result
from tests.gateway.schedule.support import Clock, states
from tests.support.live_market import T0, Live, market
from tests.support.markets import desk_at
from tests.support.runs import rows, serving
from tests.support.servers import Nats, eventually


@pytest.fixture(autouse=True)
def unmeasured(monkeypatch):
    monkeypatch.setattr("bokgi.lab.handlers.is_measured", lambda desk: True)


@contextmanager
def alone(desk):
    loop, stop = asyncio.new_event_loop(), asyncio.Event()
    thread = threading.Thread(target=loop.run_until_complete, args=(run_jobs_alone(desk, stop),), daemon=True)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()
        loop.close()


def test_on_nats_two_gateways_sync_by_message_and_brief_once(vendors, set_env, tmp_path, world_lake, phone):
    shutil.copytree(world_lake, tmp_path / "home" / "lake")
    set_env({"BOKGI_VENDORS_OFF": ",".join(VENDORS)})
    with Nats("--jetstream") as server:
        settings = {"nats_url": server.url, "schedule": "online", "sweep_seconds": 0.5, **phone.settings("slack")}
        desk = desk_at(tmp_path / "home", Clock(f"{T0} 16:00", ticking=True), **settings)
        with (
            serving(desk, routes_of(["gateway", "collector", "briefing"])),
            serving(Desk(desk.settings, desk.clock), routes_of(["gateway"])),
        ):
            eventually(lambda: phone.titles("slack"), "the brief")
    assert states(desk) == {"sync-20260331-0730": "DONE", "close-20260331-1600": "DONE"}
    assert [title[:23] for title in phone.titles("slack")] == [f"{T0} close: KOSPI"]
    assert rows(desk, "SELECT request_id FROM triggers") == [("schedule-close-20260331-1600-1",)]


@pytest.mark.slow
def test_on_nats_an_empty_home_syncs_waits_for_late_bars_and_tells_the_pick_once(vendors, monkeypatch, tmp_path, phone):
    tables, clock = market(), Clock(f"{T0} 23:00", ticking=True)
    without_today = {**tables, "bars": tables["bars"].filter(col("date") < T0)}
    live = Live(vendors, monkeypatch, tmp_path / "home", without_today, now=f"{T0} 23:00")
    with Nats("--jetstream") as server:
        settings = {"nats_url": server.url, "schedule": "online", "history_years": 1, **phone.settings("slack")}
        desk = desk_at(live.home, clock, sweep_seconds=0.4, **settings)
        with serving(desk, ROUTES), serving(Desk(desk.settings, clock), routes_of(["gateway"])):
            eventually(lambda: phone.titles("slack"), "word that the pick is late")
            eventually(lambda: set(states(desk).values()) == {"WAITING"}, "the first tries")
            live.at(f"{T0} 23:20").serve(tables)
            clock.at(f"{T0} 23:20")
            eventually(lambda: set(states(desk).values()) == {"DONE"}, "the second tries")
            eventually(lambda: clock.skip(seconds=3) or len(phone.titles("slack")) == 3, "the results")

    result = discovery_result(desk.journal, f"discover.{T0}.v6.rules.2")
    assert result.sealed
    waiting, close, plan = phone.titles("slack")
    assert waiting == f"{T0}: no pick yet. It is tried again until 04-01 09:00."
    assert close.startswith(f"{T0} close: KOSPI")
    assert plan == f"{T0}: nothing to trade"
    assert result.selected.name in phone.read("slack")[-1]
    assert rows(desk, "SELECT count(*) FROM triggers") == [(6,)]


def test_in_one_process_a_sync_that_hangs_holds_up_neither_a_brief_nor_a_message(kept, phone, vendors, monkeypatch):
    hung, release = threading.Event(), threading.Event()
    monkeypatch.setattr(
        "bokgi.collector.sync.watched_stocks.sync_watched", lambda *what: hung.set() or release.wait() / 0
    )
    desk = kept("2026-03-31 10:00", ticking=True, offline=False, sweep_seconds=0.2, sync_deadline_seconds=30_000)
    with alone(desk):
        eventually(hung.is_set, "the sync to begin")
        desk.clock.at("2026-03-31 15:10")
        try:
            eventually(lambda: states(desk)["intraday-20260331-1455"] == "DONE", "the brief")
            assert states(desk, "sync") == {"sync-20260331-0730": "RUNNING"}
        finally:
            release.set()
        eventually(phone.titles, "the alert")
    assert states(desk, "sync") == {"sync-20260331-0730": "WAITING"}
    assert phone.titles() == ["Missed: intraday brief (2 runs, 03-31 10:55 – 03-31 12:55)."]


def test_a_collector_that_never_answers_fails_the_sync(tmp_path):
    desk = desk_at(tmp_path, Clock("2026-03-31 09:00"), schedule=True, offline=False, sync_deadline_seconds=60)
    asked = []
    for minutes in (0, 0.5, 1, 15, 1):
        desk.clock.skip(minutes=minutes)
        asked.append([trigger.request_id[-1] for trigger in keep_schedule(desk)])
    assert asked == [["1"], ["1"], [], ["2"], []]
    assert states(desk, "sync") == {"sync-20260331-0730": "FAILED"}
