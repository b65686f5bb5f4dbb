"""A service computes a run's figures before it is asked for them, and no result depends on that."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from msgspec.structs import replace

from bokgi.app.demo.market import LAST_DAY
from bokgi.app.submit import run_here
from bokgi.lib.bus.delivery import WarmUp
from bokgi.lib.store import wire
from bokgi.lib.store.lake.store import Snapshot
from bokgi.lib.store.once import once
from bokgi_contracts.discovery.events import RunStarted, Trigger, UniverseRequested
from tests.support.markets import desk_at
from tests.support.runs import DAILY_ROUTES, desk_on_lake, record, send, serving, with_client
from tests.support.servers import PATIENCE_SECONDS, eventually

OTHERS = [route for route in DAILY_ROUTES if route.service != "indicator"]


def indicator(note, **changes):
    def noting(route):
        def handler(message, desk):
            note(message)
            return route.handler(message, desk)

        return replace(route, handler=handler, **changes)

    return [noting(route) for route in DAILY_ROUTES if route.service == "indicator"]


def test_only_one_of_two_copies_warms_up_for_a_run(nats_desk):
    warmed = []
    routes = indicator(lambda message: None, ahead=WarmUp(RunStarted, lambda started, desk: warmed.append(started)))
    started = RunStarted(run_id=run_here(Trigger(date=LAST_DAY), nats_desk).run_id)
    with serving(nats_desk, routes), serving(nats_desk, routes):
        with_client(
            nats_desk.settings.nats_url.get_secret_value(),
            lambda client: client.publish(started.subject(), wire.encode(started)),
        )
        eventually(lambda: warmed, "the warm-up")
    assert [event.run_id for event in warmed] == [started.run_id]


def test_two_copies_give_the_result_of_one(nats_desk, undisturbed):
    with serving(nats_desk, DAILY_ROUTES), serving(nats_desk, indicator(lambda message: None)):
        send(nats_desk, LAST_DAY)
    assert record(nats_desk, LAST_DAY) == undisturbed()


def test_another_copy_finishes_the_run_of_one_that_stops(nats_desk, undisturbed):
    before, after, others = [], [], [route for route in OTHERS if route.service != "judge.d2"]
    with serving(nats_desk, others):
        with serving(nats_desk, indicator(before.append)):
            send(nats_desk, LAST_DAY, wait=False)
            eventually(lambda: any(isinstance(event, UniverseRequested) for event in before), "the universe")
        with serving(nats_desk, [*indicator(after.append), *(route for route in OTHERS if route not in others)]):
            send(nats_desk, LAST_DAY)
    assert after
    assert record(nats_desk, LAST_DAY) == undisturbed()


def test_a_fault_in_computing_ahead_changes_nothing(nats_desk, undisturbed):
    tried = []

    def fails(started, desk):
        tried.append(started.run_id)
        raise RuntimeError("planted fault")

    with serving(nats_desk, [*OTHERS, *indicator(lambda message: None, ahead=WarmUp(RunStarted, fails))]):
        run_id = send(nats_desk, LAST_DAY).run_id
    assert set(tried) == {run_id}
    assert record(nats_desk, LAST_DAY) == undisturbed()


def test_a_cue_that_the_journal_lacks_is_reported_and_not_followed(nats_desk, caplog):
    tried, stray = [], RunStarted(run_id="stray")
    ahead = WarmUp(RunStarted, lambda started, desk: tried.append(started))
    with serving(nats_desk, indicator(tried.append, ahead=ahead)):
        with_client(
            nats_desk.settings.nats_url.get_secret_value(),
            lambda client: client.publish(stray.subject(), wire.encode(stray)),
        )
        eventually(lambda: "could not compute ahead" in caplog.messages, "the warning")
    assert tried == []


@pytest.mark.parametrize("service", ["indicator", "monitor", "gateway"])
def test_what_is_computed_ahead_is_not_read_again(service, tmp_path, lake, monkeypatch):
    with closing(desk_on_lake(tmp_path, lake)) as desk:
        run_id = run_here(Trigger(date=LAST_DAY), desk).run_id
    routes = [route for route in DAILY_ROUTES if route.service == service and route.ahead]
    scans, scan = [], Snapshot.scan
    monkeypatch.setattr(Snapshot, "scan", lambda *asked, **named: scans.append(asked) or scan(*asked, **named))

    def handle(ahead):
        with closing(desk_at(tmp_path)) as desk:
            shutil.rmtree(desk.reports, ignore_errors=True)
            if ahead:
                ahead.compute(desk.journal.events(run_id, ahead.on)[0], desk)
            scans.clear()
            for route in routes:
                for event in desk.journal.events(run_id, route.takes):
                    route.handler(event, desk)
        return len(scans)

    assert handle(routes[0].ahead) < handle(None)


def test_threads_share_one_computation_and_two_objects_do_not_wait_for_each_other():
    both_inside, computed = threading.Barrier(2, timeout=PATIENCE_SECONDS), []

    class Figures:
        @once
        def frame(self):
            computed.append(self)
            both_inside.wait()
            return self

    asked = [Figures(), Figures()] * 3
    with ThreadPoolExecutor(len(asked)) as pool:
        assert list(pool.map(lambda figures: figures.frame, asked)) == asked
    assert len(computed) == 2
