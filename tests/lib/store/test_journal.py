"""One behaviour, on SQLite and on PostgreSQL."""

import datetime as dt
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlalchemy.event import listen

from bokgi.app.demo.market import LAST_DAY
from bokgi.app.wiring import ROUTES
from bokgi.domain.errors import BokgiError
from bokgi.gateway.intake import accept
from bokgi.lib.bus import local
from bokgi.lib.bus.delivery import Route, deliver
from bokgi.lib.bus.sweeper import sweep
from bokgi.lib.records.model_answers import Attempt, store_attempts, stored_attempts
from bokgi.lib.store.journal.database import SYNCHRONOUS
from bokgi.lib.store.journal.schema import REVISION, metadata
from bokgi.lib.store.journal.store import Write
from bokgi_contracts.core.messages import RunEnded
from bokgi_contracts.discovery.events import DataReady, RunStarted, Trigger
from tests.support.markets import desk_at
from tests.support.runs import desk_on_lake, rows
from tests.support.servers import eventually
from tests.support.stack import answer_of, environment, finish, start


@pytest.fixture(params=["sqlite", "postgresql"])
def desk(request, tmp_path, clock):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    desk = desk_at(tmp_path / "home", clock, journal_url=url)
    yield desk
    desk.journal.database.engine.dispose()


@pytest.fixture
def started(desk):
    return RunStarted(run_id=accept(Trigger(date=LAST_DAY), desk))


def ready(event, version):
    return DataReady(run_id=event.run_id, lake_version=version, data_dates={}, notes=())


def at_once(work, copies=6):
    line = threading.Barrier(copies)

    def racer(number):
        line.wait()
        return work(number)

    with ThreadPoolExecutor(copies) as pool:
        return list(pool.map(racer, range(copies)))


def test_first_stored_wins_among_racing_replicas(desk, started):
    outputs = at_once(lambda number: desk.journal.commit(started, "collector", [ready(started, number)]))
    stored = desk.journal.events(started.run_id, DataReady)
    assert len(stored) == 1
    assert outputs == [stored] * 6


def test_a_first_event_is_found_once_it_is_stored(desk, started):
    with pytest.raises(IndexError):
        desk.journal.first(started.run_id, DataReady)
    desk.journal.commit(started, "collector", [ready(started, 1)])
    assert desk.journal.first(started.run_id, DataReady) == ready(started, 1)


def test_a_failed_step_is_not_tried_again_once_another_has_answered_for_it(desk, started):
    tries = []

    def fail_after_the_other(event, desk):
        tries.append(event)
        desk.journal.commit(event, route.consumer, [])
        raise RuntimeError("planted fault")

    route = Route("collector", RunStarted, fail_after_the_other)
    local.finish(started.run_id, desk, [route])
    assert tries == [started]
    assert desk.journal.dead_letters() == []


def test_racing_triggers_share_one_run(desk):
    desk.journal.open_runs()
    assert len(set(at_once(lambda _: accept(Trigger(date=LAST_DAY), desk)))) == 1
    assert rows(desk, "SELECT (SELECT count(*) FROM triggers), (SELECT count(*) FROM events)") == [(6, 1)]


def test_redelivery_republishes_what_was_stored_without_handling_it_again(desk, started):
    versions = iter([1, 2])
    route = Route("collector", RunStarted, lambda event, _: [ready(event, next(versions))])
    assert deliver(route, started, desk) == deliver(route, started, desk) == [ready(started, 1)]
    assert list(versions) == [2]


def test_commit_that_fails_halfway_stores_nothing(desk, started):
    too_large = RunEnded(run_id=started.run_id, status="x" * 2**20)
    with pytest.raises(Exception, match=r"problem\.oversized"):
        desk.journal.commit(started, "collector", [ready(started, 1), too_large])
    assert desk.journal.unhandled(started.run_id) == [started]


def test_sweep_republishes_only_what_has_waited(desk, started, clock):
    assert sweep(desk, ROUTES) == []
    clock.now += dt.timedelta(seconds=desk.settings.sweep_seconds + 1)
    assert sweep(desk, ROUTES) == [started]


def test_racing_sweepers_end_an_overdue_run_once_and_a_late_result_never_reopens_it(desk, started, clock):
    clock.now = desk.journal.run(started.run_id).deadline
    at_once(lambda _: sweep(desk, ROUTES))
    (ending,) = desk.journal.events(started.run_id, RunEnded)
    assert (ending.status, ending.problem.values["service"]) == ("FAILED", "collector")
    local.finish(started.run_id, desk, ROUTES)

    assert desk.journal.commit(started, "collector", [ready(started, 1)]) == []
    assert desk.journal.events(started.run_id, DataReady) == []
    assert desk.journal.run_counts() == {"FAILED": 1}
    assert sweep(desk, ROUTES) == []


def test_dead_letter_keeps_any_bytes_and_its_instant(desk, clock):
    desk.journal.park("judge", "bokgi.v1.package.d2", b"\0\xff" + "복기".encode(), "bad \0 byte", None)
    (letter,) = desk.journal.dead_letters()
    assert (letter.body, letter.error, letter.parked_at) == ("\ufffd\ufffd복기", "bad \ufffd byte", clock.now)


def test_message_that_comes_again_unacknowledged_is_parked_once_and_one_sent_later_is_parked_too(desk, clock):
    for sent in (clock.now, clock.now, clock.now + dt.timedelta(seconds=1)):
        desk.journal.park("gateway", Trigger.subject(), b"{", "truncated", None, sent)
    assert len(desk.journal.dead_letters()) == 2


def test_only_one_replica_at_a_time_has_a_claim(desk):
    database = desk.journal.database
    with database.claiming("D2") as first, database.claiming("D2") as second, database.claiming("D3") as other:
        assert (first, second, other) == (True, bool(database.file), True)

    def is_free():
        with database.claiming("D2") as claimed:
            return claimed

    eventually(is_free, "the claim to lapse")


def test_answer_that_two_replicas_store_is_kept_once(desk):
    first, second = (Attempt(model="a", run_id="run", answer={"verdict": word}) for word in ("HOLD", "EXIT"))
    for said in (first, second):
        store_attempts(desk.journal, {"case": said})
    assert stored_attempts(desk.journal, ["case"]) == {"case": [first]}


def test_newer_format_is_refused_by_name(desk):
    with desk.journal.database.writing("schema") as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(BokgiError, match=f"has format 9999; this bokgi reads up to {REVISION}"):
        type(desk)(desk.settings).journal.open_runs()


def test_processes_that_start_together_set_the_journal_up_once(desk, tmp_path):
    # Each does its imports and then waits for the others, so that they reach the empty store together.
    script = (
        "import os, sys, time, alembic.command, filelock, psycopg\n"
        "from bokgi.lib.desk import Desk\n"
        "from bokgi.lib.settings import load_settings\n"
        "os.mkdir(f'{sys.argv[1]}/{os.getpid()}')\n"
        "while len(os.listdir(sys.argv[1])) < 3: time.sleep(0.002)\n"
        "print(Desk(load_settings()).journal.open_runs())"
    )
    (tmp_path / "waiting").mkdir()
    racers = [start(["python", "-c", script, tmp_path / "waiting"], environment(desk)) for _ in range(3)]
    assert [answer_of(done) for done in list(map(finish, racers))] == [[], [], []]
    assert rows(desk, "SELECT version_num FROM alembic_version") == [(REVISION,)]


def test_schema_is_what_the_migrations_make(desk):
    with desk.journal.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    assert rows(desk, "SELECT version_num FROM alembic_version") == [(REVISION,)]


@pytest.mark.parametrize(("nats_url", "step"), [(None, "NORMAL"), ("nats://unused.invalid", "FULL")])
def test_only_a_step_that_one_process_would_do_again_is_not_flushed(nats_url, step, tmp_path, lake, monkeypatch):
    # The real settings, imported before the suite turned flushing off.
    monkeypatch.setattr("bokgi.lib.store.journal.database.SYNCHRONOUS", SYNCHRONOUS)
    levels = []

    def note(connection):
        levels.append(["OFF", "NORMAL", "FULL"][connection.exec_driver_sql("PRAGMA synchronous").scalar()])

    with closing(desk_on_lake(tmp_path, lake, nats_url=nats_url)) as desk:
        journal = desk.journal
        listen(journal.database.engine, "commit", note)
        started = RunStarted(run_id=accept(Trigger(date=LAST_DAY), desk))
        journal.commit(started, "collector", [ready(started, 1)])
        journal.commit(ready(started, 1), "selector", [], [Write("other", lambda connection: None)])
        journal.commit(RunEnded(run_id=started.run_id, status="NO_CANDIDATE"), "gateway", [])
    assert levels == ["FULL", step, "FULL", "FULL"]
