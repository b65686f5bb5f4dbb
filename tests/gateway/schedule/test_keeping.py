"""The schedule on files, one look at a time."""

import datetime as dt
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal

import pytest
from msgspec.structs import replace
from polars import col

from bokgi.app.demo.market import LAST_DAY
from bokgi.app.serving import gauges
from bokgi.app.submit import submit
from bokgi.collector.files.importer import store_tables
from bokgi.domain.calendar import DAY
from bokgi.gateway.notify.notifier import NoteFinder
from bokgi.gateway.schedule import keeper
from bokgi.gateway.schedule.keeper import keep_schedule
from bokgi.gateway.schedule.progress import is_schedule_on
from bokgi.lib.desk import Desk
from bokgi.lib.records.briefs import brief_of
from bokgi.lib.records.discoveries import discovery_result
from bokgi.lib.text.words import catalogue
from bokgi.trader import handlers as trader
from bokgi.trader import paper
from bokgi.trader.entries import Trade, record_trade, record_transfer
from bokgi.trader.intents import follow
from bokgi_contracts.brief.events import BriefTrigger
from bokgi_contracts.brief.results import Watched
from bokgi_contracts.core.cycle import CycleStarted
from bokgi_contracts.discovery.events import DataReady
from tests.gateway.schedule.support import Clock, Phone, deliver, states, work
from tests.support.markets import desk_at, load, small_market
from tests.support.runs import desk_on_lake, failing, rows
from tests.support.stack import answer_of, bokgi_here

THURSDAY, FRIDAY = dt.date(2026, 3, 26), dt.date(2026, 3, 27)


def runs(desk):
    return rows(desk, "SELECT run_id, sealed FROM outcomes ORDER BY seq")


def samples(source, desk):
    return {tuple(sample.labels.values()): sample.value for metric in source(desk) for sample in metric.samples}


@pytest.fixture(scope="module")
def day(tmp_path_factory, world_lake):
    """From Thursday evening to Friday's close, kept by two gateways at once. Only read it, or copy it."""
    home, clock = tmp_path_factory.mktemp("day") / "home", Clock("2026-03-26 20:00")
    with closing(Phone()) as phone:
        desk = desk_on_lake(home, world_lake, clock=clock, schedule=True, **phone.settings())
        gateways = [desk, Desk(desk.settings, clock)]
        record_transfer(Decimal(10**9), "KRW", THURSDAY, desk)
        follow("v6", None, THURSDAY, desk)
        for time in ("26 20:00", "26 21:00", "27 08:30", "27 10:55", "27 12:55", "27 14:55", "27 16:00"):
            clock.at(f"2026-03-{time}")
            with ThreadPoolExecutor(2) as both:
                list(both.map(keep_schedule, gateways))
                work(desk)
                trader.run_background_jobs(desk)
                list(both.map(deliver, gateways))
        for gateway in gateways:
            gateway.close()
        desk.phone = phone
        yield desk


@pytest.fixture
def later(day, tmp_path, phone):
    def copy(now, **settings):
        home = shutil.copytree(day.settings.home, tmp_path / "home", symlinks=True)
        return desk_at(home, Clock(now), **{"schedule": True, **phone.settings("telegram"), **settings})

    return copy


def test_two_gateways_fire_each_slot_once_in_order_and_sealed(day):
    looks = [f"brief.2026-03-27.{time}.intraday.rules.1" for time in (1055, 1255, 1455)]
    assert [run_id for run_id, sealed in runs(day) if sealed] == [
        *("brief.2026-03-26.close.rules.1", "discover.2026-03-26.v6.rules.1", "plan.2026-03-26.day.rules.1"),
        "brief.2026-03-26.evening.rules.1",
        *("brief.2026-03-27.morning.rules.1", *looks, "brief.2026-03-27.close.rules.1"),
    ]
    assert rows(day, "SELECT count(*) FROM triggers") == [(9,)]
    assert set(states(day).values()) == {"DONE", "SKIPPED"}
    assert brief_of(day.journal, "morning", FRIDAY).built_on == ("brief.2026-03-26.evening.rules.1",)
    assert brief_of(day.journal, "close", FRIDAY).scorecard


def test_two_gateways_tell_each_result_and_ticket_once_to_each_app(day):
    pick = discovery_result(day.journal, "discover.2026-03-26.v6.rules.1").selected
    starts = ["2026-03-26 close", "2026-03-26: your strategy has orders", "Awaiting your approval: 1 ticket"]
    starts += ["2026-03-26 evening", "2026-03-27 morning", "2026-03-27 close"]
    assert [title[: len(start)] for title, start in zip(day.phone.titles(), starts, strict=True)] == starts
    assert day.phone.read("slack") == day.phone.read("telegram")
    _, picked, ticket, *_ = day.phone.read()
    assert "Your account: 0 won" in picked
    assert "From v6 (unmeasured), which you follow" in picked
    assert pick.name in picked
    assert f"{pick.name}: Buy" in ticket
    assert max(map(len, day.phone.read())) < 800


def test_backlog_is_replayed_oldest_first_by_rules_and_told_in_one_message(later, phone, claude):
    desk = later("2026-03-30 09:05", judge="llm", catch_up_days=3)
    by_hand = submit(BriefTrigger(edition="evening", date=FRIDAY, judge="rules"), desk)
    keep_schedule(desk)
    assert samples(gauges.schedule, desk)["morning",] == 1
    deliver(desk)
    work(desk)
    deliver(desk)

    replays = ["discover.2026-03-27.v6.rules.1", "plan.2026-03-27.day.rules.1"]
    replays += ["retro.2026-03-23.week.rules.1", "brief.2026-03-30.morning.rules.1"]
    assert runs(desk)[9:] == [(run_id, False) for run_id in (by_hand.run_id, *replays)]
    assert claude.requests == []
    assert states(desk, "evening")["evening-20260327-2100"] == "SKIPPED"
    assert phone.titles() == [
        "Missed, then replayed and not sealed: discovery, plan, retrospective, morning brief "
        "(4 runs, 03-27 20:00 – 03-30 08:30)."
    ]
    assert samples(gauges.schedule, desk)["discover", "LATE"] == 1


def test_what_is_too_old_to_catch_up_is_missed_and_said_in_korean(later, phone):
    desk = later("2026-03-30 15:45", catch_up_days=0, lang="ko")
    work(desk)
    deliver(desk)
    assert len(runs(desk)) == 9
    assert phone.titles() == [
        "놓침: 종목 발굴, 계획, 저녁 브리핑, 주간 복기, 아침 브리핑, 장중 브리핑 (8건, 03-27 20:00 – 03-30 14:55)."
    ]
    assert samples(gauges.schedule, desk)["intraday", "MISSED"] == 3


def test_a_morning_that_can_still_be_sealed_does_not_wait_for_the_backlog(later):
    desk = later("2026-03-30 08:35")
    keep_schedule(desk)
    assert [run.strategy for run in desk.journal.open_runs()] == ["v6"]
    desk.clock.at("2026-03-30 08:40")
    keep_schedule(desk)
    assert sorted(run.strategy for run in desk.journal.open_runs()) == ["day", "morning", "v6"]


def test_a_run_that_keeps_failing_gets_two_tries_and_then_an_alert(kept, phone):
    desk, broken = kept("2026-03-31 16:00"), failing(CycleStarted, lambda: True)
    for time, state in (("16:00", "WAITING"), ("16:14", "WAITING"), ("16:15", "FAILED"), ("17:00", "FAILED")):
        desk.clock.at(f"2026-03-31 {time}")
        work(desk, broken)
        deliver(desk)
        assert states(desk, "close") == {"close-20260331-1600": state}
    assert len(runs(desk)) == 2
    (alert,) = phone.read()
    assert alert.startswith("Failed: closing brief (03-31 16:00).")
    assert "planted fault" in alert
    assert samples(gauges.schedule, desk)["close", "FAILED"] == 1


def test_a_paper_account_that_falls_behind_is_a_failure(kept):
    desk = kept("2026-03-31 09:10")
    paper.start(desk, "v6", Decimal(10**8), FRIDAY, auto=True, caps=False)
    for time in ("09:10", "09:30", "09:45"):
        desk.clock.at(f"2026-03-31 {time}")
        work(desk)
    assert states(desk, "paper") == {"paper-20260331-0930": "FAILED"}


def test_a_large_move_of_a_holding_without_a_stop_is_told_once_and_again_when_it_doubles(later):
    finder = NoteFinder(later("2026-03-27 14:00"), "telegram")
    written = brief_of(finder.desk.journal, "intraday", FRIDAY)
    told = []
    for move in (-0.02, -0.06, -0.083, -0.11):
        is_large = move < -0.05
        held = Watched(name="가나", state="LARGE_MOVE" if is_large else "CALM", move=move, price=900, is_large=is_large)
        for note in finder._intraday_alerts(replace(written, watch=replace(written.watch, holdings=(held,)))):
            finder.queued_keys = {*finder.queued_keys, *note.keys}
            told.append(note.lines[0])
    assert told == ["가나: 900 won (-6.0%). A large fall.", "가나: 900 won (-11.0%). A large fall."]


def test_a_stop_is_told_once_in_the_session_and_once_at_its_close_and_so_is_one_that_nobody_watches(kept, phone):
    desk, tables = kept("2026-03-31 14:55"), small_market(companies=24)
    before = tables["bars"].filter(date=LAST_DAY - DAY).select("code", bought="close")
    lows = tables["intraday"].filter(col("ts").dt.date() == LAST_DAY, col("ts").dt.hour() < 14).select("code", "low")
    fallen = before.join(lows, on="code").filter(col("low") < col("bought") - 1).sort("code").row(0)
    unwatched = before.join(lows, on="code", how="anti").sort("code").row(0)
    stop = fallen[1] - 1
    for name, (code, price, *_), level in (("A&B <다라>", fallen, stop), ("가나", unwatched, 1_000)):
        record_trade(Trade(code, name, "KRW", "buy", Decimal(1), Decimal(price), LAST_DAY - DAY, Decimal(level)), desk)
    for time in ("14:55", "15:00", "15:31", "15:40"):
        desk.clock.at(f"2026-03-31 {time}")
        work(desk)
        deliver(desk)
    in_session, blind, at_close = phone.titles()
    assert in_session.startswith("A&B <다라>: ")
    assert in_session.endswith(f"It reached its stop of {stop:,} won today.")
    assert blind == "가나: no intraday prices, so its stop of 1,000 won is not being watched."
    assert at_close == f"A&B <다라> reached its stop of {stop:,} won on 2026-03-31, and is still held."


def test_late_bars_are_waited_for_and_the_brief_is_still_sealed(tmp_path):
    tables, desk = small_market(companies=24), desk_at(tmp_path, Clock("2026-03-31 16:00"), schedule=True)
    work(load(desk, {name: tables[name] for name in ("indices", "instruments")}))
    assert states(desk, "close") == {"close-20260331-1600": "WAITING"}
    desk.clock.skip(minutes=15)
    work(load(desk, {"bars": tables["bars"]}))
    assert states(desk, "close") == {"close-20260331-1600": "DONE"}
    assert runs(desk)[-1] == ("brief.2026-03-31.close.rules.2", True)


def test_a_pick_that_is_late_is_told_once_and_not_taken_for_no_candidate(tmp_path, phone):
    desk = desk_at(tmp_path, Clock("2026-03-31 23:00"), schedule=True, **phone.settings("telegram"))
    for _ in range(2):
        work(desk)
        deliver(desk)
        desk.clock.skip(minutes=15)
    assert runs(desk)[-2] == ("discover.2026-03-31.v6.rules.2", False)
    assert phone.titles() == ["2026-03-31: no pick yet. It is tried again until 04-01 09:00."]


def test_a_pick_that_came_after_the_plan_gets_a_message_of_its_own(kept, phone):
    desk = kept("2026-03-31 20:00")
    work(desk, failing(DataReady, lambda: True))
    desk.clock.skip(minutes=15)
    work(desk)
    deliver(desk)
    pick = discovery_result(desk.journal, "discover.2026-03-31.v6.rules.2").selected
    assert "2026-03-31: nothing to trade" in phone.titles()
    assert sum(pick.name in title for title in phone.titles()) == 1


def test_a_pick_is_left_to_a_plan_whose_next_try_is_due(tmp_path, phone, monkeypatch):
    tables = small_market(companies=24)
    desk = desk_at(tmp_path, Clock("2026-03-31 23:00"), schedule=True, **phone.settings("telegram"))
    work(desk)
    desk.clock.skip(minutes=20)
    start_try = keeper._start_try
    # The notifier has a thread of its own, so it may look between the discovery's end and the plan's start.
    monkeypatch.setattr(keeper, "_start_try", lambda *what, **how: deliver(desk) or start_try(*what, **how))
    work(load(desk, tables))
    deliver(desk)
    pick = discovery_result(desk.journal, "discover.2026-03-31.v6.rules.2").selected
    assert [text.partition("\n")[0] for text in phone.read() if pick.name in text] == ["2026-03-31: nothing to trade"]


def test_the_users_calendar_holds_at_once_and_a_broken_one_is_told_once(kept, phone):
    desk = kept("2026-03-31 16:00")
    calendar = desk.settings.home / "calendar.toml"
    assert "close-20260331-1600" in states(desk)
    calendar.write_text("closed = [2026-03-31]")
    assert "close-20260331-1600" not in states(desk)
    calendar.write_text("closed = [31 March]")
    deliver(desk)
    deliver(desk)
    (alert,) = phone.read()
    assert "calendar[.]toml is wrong" in alert


def test_nothing_fires_unless_asked_nor_offline_by_composes_default_nor_on_a_demo(tmp_path, world_lake):
    def keeps(**settings):
        return is_schedule_on(desk_at(world_lake.parent, **settings))

    assert [keeps(), keeps(schedule="online"), keeps(schedule="0", offline=False)] == [False] * 3
    assert [keeps(schedule="1"), keeps(schedule="online", offline=False)] == [True] * 2

    demo = desk_at(tmp_path / "demo", schedule=True)
    listing = small_market(companies=24)["instruments"]
    store_tables({"instruments": listing.with_columns(source=listing["code"])}, demo.lake, demo.calendar(), demo=True)
    assert (keep_schedule(demo), rows(demo, "SELECT * FROM schedule_entries")) == ([], [])


def test_the_command_shows_outcomes_and_next_firings_and_notices_that_nobody_keeps_them(later, monkeypatch, tmp_path):
    assert "Nothing has kept" in bokgi_here({"BOKGI_HOME": str(tmp_path / "new")}, "schedule").stdout
    desk = later("2026-03-27 16:30")
    monkeypatch.setattr(Desk.__init__, "__defaults__", (desk.clock,))
    shown = answer_of(bokgi_here({}, "schedule", "--json"))
    assert (shown["untended"], shown["recent"][-1]["run_id"]) == (False, "brief.2026-03-27.close.rules.1")
    assert [slot["due"] for slot in shown["next"]][:2] == ["2026-03-27T19:00:00+09:00", "2026-03-27T20:00:00+09:00"]
    desk.clock.at("2026-03-27 20:30")
    assert "밀린 작업" in bokgi_here({}, "schedule", "--lang", "ko").stdout
    assert "2026-03-27 morning" in bokgi_here({}, "notify", "list").stdout
    assert catalogue("ko", "schedule.").keys() == catalogue("en", "schedule.").keys()
