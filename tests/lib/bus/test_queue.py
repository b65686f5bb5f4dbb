"""A backlog waits its turn, and its waiting does not count against it."""

import datetime as dt

import pytest

from bokgi.app.demo.market import LAST_DAY
from bokgi.app.submit import open_run, run_here
from bokgi.app.wiring import ROUTES
from bokgi.domain.calendar import Calendar
from bokgi.gateway.intake import accept
from bokgi.lib.bus import local
from bokgi.lib.bus.sweeper import admit_queued, sweep
from bokgi.lib.desk import Desk
from bokgi.lib.records.discoveries import discovery_result
from bokgi.lib.settings import load_settings
from bokgi_contracts.core.messages import RunEnded
from bokgi_contracts.discovery.events import D1Packages, Trigger
from tests.support.markets import LATER
from tests.support.runs import desk_on_lake, failing, send, serving
from tests.support.servers import eventually
from tests.support.stack import bokgi_here

DAYS = [Calendar().shift(LAST_DAY, -back) for back in range(8)]


@pytest.fixture
def desk(tmp_path, lake, clock):
    return desk_on_lake(tmp_path / "home", lake, clock=clock, runs_at_once=2)


def queue(desk, days):
    return [open_run(Trigger(date=day), desk) for day in days]


def admitted(desk):
    return [event.run_id for event in admit_queued(desk)]


def test_runs_are_admitted_in_the_order_asked_as_room_is_made(desk):
    first, second, third, fourth = queue(desk, DAYS[:4])
    assert [admitted(desk), admitted(desk)] == [[first, second], []]
    assert "waiting for its turn" in bokgi_here({}, "runs", third, "--lang", "en").stdout
    local.finish(second, desk, ROUTES)
    assert [admitted(desk), admitted(desk)] == [[third], []]
    assert desk.journal.unhandled(fourth) == []


def test_the_deadline_starts_on_admission(desk):
    [run_id] = queue(desk, DAYS[:1])
    endings = []
    for seconds in (86_400, 299, 2):
        desk.clock.now += dt.timedelta(seconds=seconds)
        endings.append([event.run_id for event in sweep(desk, ROUTES) if isinstance(event, RunEnded)])
    assert endings == [[], [], [run_id]]


def test_a_trial_that_is_started_again_keeps_its_queue_and_the_time_waited(desk, monkeypatch):
    def restarted(minutes_later):
        monkeypatch.setattr("bokgi.lib.desk.system_clock", lambda: LATER + dt.timedelta(minutes=minutes_later))
        return Desk(load_settings(clock=LATER, runs_at_once=1))

    first, second = (open_run(Trigger(date=day), restarted(0)) for day in DAYS[:2])
    assert admitted(desk) == []
    assert admitted(restarted(10)) == [first]
    assert not any(isinstance(event, RunEnded) for event in sweep(restarted(11), ROUTES))
    assert [event.run_id for event in sweep(restarted(16), ROUTES)] == [first]
    assert desk.journal.unhandled(second) == []


def test_a_command_does_its_own_run_at_once_and_leaves_the_queue_alone(desk):
    waiting, wanted = queue(desk, DAYS[:2])
    desk.clock.now += dt.timedelta(days=1)
    result = run_here(Trigger(date=DAYS[1]), desk)
    assert (result.run_id, result.problem) == (wanted, None)
    assert admitted(desk) == [waiting]


def test_a_run_that_does_not_queue_begins_though_there_is_no_room(desk):
    queue(desk, DAYS[1:4])
    assert len(admitted(desk)) == 2
    assert desk.journal.unhandled(accept(Trigger(date=LAST_DAY), desk))


@pytest.mark.slow
def test_a_backlog_that_outlasts_the_deadline_is_worked_off_on_nats(nats_desk, clock):
    desk, under_way = nats_desk, []

    def take_long():
        clock.now += dt.timedelta(seconds=42)
        under_way.append(len(desk.journal.runs_under_way()))

    with serving(desk, failing(D1Packages, take_long)):
        run_ids = [send(desk, day, wait=False).run_id for day in DAYS]
        eventually(lambda: not desk.journal.open_runs(), "the backlog")
    assert len(under_way) * 42 > desk.settings.run_deadline_seconds
    assert max(under_way) <= desk.settings.runs_at_once
    assert "FAILED" not in {discovery_result(desk.journal, run_id).status for run_id in run_ids}
