"""BOKGI_CLOCK starts the product's clock at another instant."""

import datetime as dt

import pytest

from bokgi.app.demo.world import with_world
from bokgi.app.submit import run_here
from bokgi.app.wiring import ROUTES
from bokgi.collector.sync.chains import Chains
from bokgi.domain.calendar import SEOUL, in_seoul
from bokgi.gateway.intake import accept
from bokgi.gateway.schedule.progress import is_schedule_on
from bokgi.lib.bus import local
from bokgi.lib.bus.sweeper import sweep
from bokgi.lib.clock import system_clock
from bokgi.lib.desk import Desk
from bokgi.lib.records.discoveries import discovery_result
from bokgi.lib.records.model_calls import billing_day
from bokgi.lib.records.recent import ended_since
from bokgi.lib.settings import load_settings
from bokgi_contracts.discovery.events import Trigger
from tests.research.support import bokgi
from tests.support.hand_made import day
from tests.support.markets import desk_at, load, small_market

EVENING = in_seoul(day(-1), dt.time(20, 30))


@pytest.fixture
def home(tmp_path):
    return load(desk_at(tmp_path / "home"), with_world(small_market(companies=16, sessions=100))).settings.home


def test_a_past_evening_can_be_tried_and_nothing_of_it_is_sealed(home, set_env):
    set_env({"BOKGI_CLOCK": EVENING.isoformat()})
    trial = bokgi("discover", "--json")
    assert (trial["date"], trial["status"], trial["sealed"]) == (str(day(-1)), "SELECTED", False)
    assert bokgi("brief", "close", "--json")["replayed"]
    bokgi("account", "deposit", "1억")
    assert bokgi("orders", "propose", "--force", "--json")["orders"][0]["ticket"]["session"] == str(day(0))
    assert not any(run["sealed"] for run in bokgi("runs", "--json")["runs"])


def test_a_trial_does_not_stand_in_for_the_run_that_is_sealed(home):
    trial = run_here(Trigger(), Desk(load_settings(clock=EVENING)))
    real = run_here(Trigger(), desk_at(home, lambda: EVENING))
    assert (trial.date, trial.sealed, real.date, real.sealed) == (day(-1), False, day(-1), True)


def test_a_trial_hides_no_recent_run_and_spends_from_the_real_days_budget(home):
    real = desk_at(home)
    run_here(Trigger(date=day(0)), real)
    trial = Desk(load_settings(clock=EVENING))
    run_here(Trigger(), trial)
    assert [run.key for run in ended_since(real.journal, real.clock())] == [f"discover.{day(0)}.v6.rules"]
    before = system_clock().astimezone(SEOUL).date()
    assert billing_day(trial.journal, trial.settings) >= before


@pytest.mark.parametrize("text", ["2026-06-23T20:30+09:00", "2026-06-23 20:30", "2026-06-23T11:30Z"])
def test_a_time_without_a_zone_is_seouls(set_env, text):
    set_env({"BOKGI_CLOCK": text})
    assert load_settings().clock == in_seoul(dt.date(2026, 6, 23), dt.time(20, 30))


@pytest.mark.parametrize("text", ["yesterday", "20:30", "0001-01-01", "9999-12-31T23:59"])
def test_a_wrong_clock_is_refused_by_name(set_env, text):
    set_env({"BOKGI_CLOCK": text})
    assert "BOKGI_CLOCK is wrong: it should" in bokgi("status", exits=2)


@pytest.mark.parametrize(("start", "asked"), [("2026-05-26T20:00", ["flows"]), ("2099-05-26T20:00", [])])
def test_no_real_vendors_present_is_stored_under_another_date(set_env, start, asked):
    set_env({"BOKGI_CLOCK": start})
    with Chains(Desk(load_settings())) as chains:
        assert [kind for kind in ("themes", "flows") if chains.asked(kind, "005930")] == asked
    set_env({"BOKGI_NAVER_URL": "http://127.0.0.1:9"})
    with Chains(Desk(load_settings())) as chains:
        assert [link.vendor.name for link in chains.asked("themes", "market")] == ["naver"]


def test_a_process_on_the_real_clock_neither_kills_nor_seals_a_trial(home):
    trial = Desk(load_settings(clock=EVENING))
    run_id = accept(Trigger(), trial)
    assert sweep(Desk(load_settings()), ROUTES) == []
    in_time = desk_at(home, lambda: EVENING)
    local.finish(run_id, in_time, ROUTES)
    assert (discovery_result(in_time.journal, run_id).status, discovery_result(in_time.journal, run_id).sealed) == (
        "SELECTED",
        False,
    )


def test_an_abandoned_trial_is_closed_by_the_real_time(home):
    accept(Trigger(), Desk(load_settings(clock=EVENING)))
    [ending] = sweep(desk_at(home, lambda: system_clock() + dt.timedelta(hours=1)), ROUTES)
    assert ending.status == "FAILED"


@pytest.mark.parametrize(("days_back", "kept"), [(-1, False), (3, False), (60, True)])
def test_a_trial_settles_no_real_slot_of_the_schedule(days_back, kept):
    start = system_clock() - dt.timedelta(days=days_back)
    assert is_schedule_on(Desk(load_settings(clock=start, schedule=True))) is kept
