"""Separate processes on real servers, through a seeded plan of faults, against one undisturbed process."""

import os
import re
from collections import Counter
from contextlib import ExitStack, closing, contextmanager

import certifi
import pytest
from sqlalchemy import text

from bokgi.app.demo.world import with_world
from bokgi.lib.clock import system_clock
from tests.support.composed import Stack
from tests.support.markets import desk_at, load, small_market
from tests.support.model_server import ModelServer
from tests.support.runs import rows
from tests.support.servers import Postgres, Seaweed
from tests.support.tools import require
from tests.system.faults import plan as plans
from tests.system.faults.checker import differences, holdings, misparked
from tests.system.faults.scene import run_undisturbed
from tests.system.faults.storm import Storm

SEED = int(os.environ.get("FAULT_SEED") or 1)
# More than one batch holds, so that a gate has parts to join.
COMPANIES = 60
ONE_CERTIFICATE = "-----BEGIN.*?END CERTIFICATE-----"
SETTINGS = {
    # Nothing here is timed: a run must end by its answer, however slow the machine.
    "BOKGI_RUN_DEADLINE_SECONDS": "3600",
    "BOKGI_ANALYST_SECONDS": "3600",
    "BOKGI_BUDGET_DAY_USD": "1000",
    # So long is a dead process's call waited for.
    "BOKGI_MODEL_CALL_SECONDS": "30",
}


@contextmanager
def weathered(plan, market, folder):
    require("nats-server")
    require("initdb")
    with ExitStack() as parts:
        model = parts.enter_context(closing(ModelServer()))
        patch = parts.enter_context(pytest.MonkeyPatch.context())
        # The model speaks plain HTTP, and loading certificates would take longer than calling it.
        # The S3 client insists on having one.
        (folder / "certificates").mkdir()
        (folder / "certificates/one.pem").write_text(re.search(ONE_CERTIFICATE, certifi.contents(), re.DOTALL)[0])
        settings = SETTINGS | model.environment() | {"SSL_CERT_DIR": str(folder / "certificates"), "BOKGI_OFFLINE": "1"}
        for name in [name for name in os.environ if name.startswith(("BOKGI_", "ANTHROPIC_", "SSL_CERT_"))]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        undisturbed = parts.enter_context(closing(load(desk_at(folder / "undisturbed", system_clock), market)))
        run_undisturbed(undisturbed, plan)
        model.requests.clear()
        seaweed = parts.enter_context(Seaweed()) if plan.has_bucket else None
        stack = Stack(folder, undisturbed.lake.root, parts.enter_context(Postgres()), seaweed, **settings)
        storm = Storm(plan, parts.enter_context(stack), model, undisturbed)
        storm.run()
        for process in storm.processes:
            process.kill()
        yield storm


def problems(storm, planted=None):
    """`planted` is SQL that is undone afterwards."""
    with storm.undisturbed.journal.database.reading() as connection:
        expected = holdings(connection, storm.undisturbed, storm.interrupted)
    with storm.desk.journal.database.writing("planting") as connection:
        if planted:
            assert connection.execute(text(planted)).rowcount == 1
        found = holdings(connection, storm.desk, storm.interrupted)
        connection.rollback()
    return differences(expected, found)


def assert_unharmed(storm):
    harm = problems(storm) + storm.parking_problems()
    assert not harm, "\n".join(harm[:30])
    statuses = storm.desk.journal.run_counts()
    assert (sum(statuses.values()), statuses.keys() & {"OPEN", "FAILED"}) == (len(storm.plan.triggers), set())
    # The bill may hold a call that a killed judge never sent, but lacks none.
    assert 0 < len(storm.model.requests) <= rows(storm.desk, "SELECT count(*) FROM model_calls")[0][0]
    filled = rows(storm.desk, """SELECT DISTINCT book FROM book_entries WHERE body LIKE '{"entry":"fill"%'""")
    assert sorted(filled) == [("paper",), ("real",)]
    logs = "".join(process.earlier_logs + process.log.read_text("utf-8") for process in storm.processes)
    assert ("NATS connection error" in logs, "waiting for the journal" in logs) == (True, True)
    assert {secret in logs for secret in (*storm.stack.secrets, storm.stack.postgres.password)} == {False}


@pytest.fixture(scope="module")
def storm(tmp_path_factory):
    with weathered(plans.quick(SEED), small_market(companies=COMPANIES), tmp_path_factory.mktemp("faults")) as storm:
        yield storm


@pytest.mark.slow
def test_kills_a_wipe_and_an_outage_lose_and_double_nothing(storm):
    assert_unharmed(storm)


def last(table, condition="true"):
    return f"FROM {table} WHERE seq = (SELECT max(seq) FROM {table} WHERE {condition})"


def again(table, columns, values=None, condition="true"):
    return f"INSERT INTO {table} ({columns}) SELECT {values or columns} {last(table, condition)}"


FILL = "id LIKE '%/part%'"
DECISION = "subject LIKE '%decision.made'"
PLANTED = {
    "lost event": f"DELETE {last('events', DECISION)}",
    "changed run": f"DELETE {last('outcomes')}",
    "lost entry": f"DELETE {last('book_entries', FILL)}",
    "lost model answer": f"DELETE {last('model_answers')}",
    "doubled model answer": again("model_answers", "key, model, run_id, body, recorded_at"),
    "extra entry": again("book_entries", "book, id, recorded_at, body", "book, id || '#2', recorded_at, body", FILL),
    "changed event": f"UPDATE events SET body = body || ' ' WHERE seq = (SELECT seq {last('events', DECISION)})",
}


@pytest.mark.slow
@pytest.mark.parametrize("finding", PLANTED)
def test_checker_catches_a_planted_loss_double_or_change(storm, finding):
    (problem,) = problems(storm, PLANTED[finding])
    assert problem.startswith(finding)


@pytest.mark.slow
def test_checker_catches_junk_that_is_parked_twice_or_never(storm):
    first, *others = storm.desk.journal.dead_letters()
    assert len(misparked([first, first, *others], storm.junk, storm.maybe_wiped)) == 1
    assert len(misparked([first, *others], storm.junk | {"junk-999"}, storm.maybe_wiped)) == 1


@pytest.mark.storm
def test_two_hundred_triggers_lose_and_double_nothing_while_every_service_is_killed(tmp_path):
    market = with_world(small_market(companies=COMPANIES, sessions=300))
    plan = plans.full(SEED, market["instruments"]["code"][0])
    with weathered(plan, market, tmp_path) as storm:
        with storm.desk.journal.database.reading() as connection:
            compared = Counter(kind for kind, *_ in holdings(connection, storm.desk, storm.interrupted).elements())
        print(f"\nSeed {SEED}")
        for title, counts in (
            ("Faults", storm.done),
            ("Runs", storm.desk.journal.run_counts()),
            ("Compared", compared),
        ):
            print(f"{title}: {', '.join(f'{count:,} {name}' for name, count in sorted(counts.items()))}")
        print(f"Runs whose bill and reports are not compared: {len(storm.interrupted)}")
        assert_unharmed(storm)
        assert len({(run.date, run.strategy) for run in plan.triggers if hasattr(run, "strategy")}) == 200
        assert [name for name in plans.SERVICES if not storm.done[f"SIGKILL {name}"]] == []
